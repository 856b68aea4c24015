//! The list of cycles, as text, JSON and rows.

use seedplan::trend::{Closure, CycleSummary};
use serde::Serialize;

use super::closure;
use crate::costs::Costs;
use crate::output::{self, Answer};
use crate::text::{self, HIDDEN, counted, number, percent};

#[derive(Serialize)]
pub struct Listing {
    removed: Option<Row>,
    #[serde(flatten)]
    costs: Costs,
    /// Oldest first.
    cycles: Vec<Row>,
    closure: Option<Closure>,
    /// Where the plan of the closure comes from.
    #[serde(skip)]
    plan_source: String,
    #[serde(skip)]
    is_store: bool,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    summary: CycleSummary,
    date: String,
}

impl From<CycleSummary> for Row {
    fn from(summary: CycleSummary) -> Self {
        Self { date: text::date(summary.time), summary }
    }
}

/// What a cycle is called in text.
pub fn name_of(cycle: &Option<String>) -> &str {
    cycle.as_deref().unwrap_or("(no cycle)")
}

/// The newest cycle with coverage in a sentence, where there are several.
pub fn newest_coverage(cycles: &[&CycleSummary]) -> Option<String> {
    let mut with_coverage = cycles.iter().filter_map(|cycle| Some((cycle, cycle.covered?, cycle.new_points?)));
    let (newest, covered, new) = with_coverage.next_back()?;
    with_coverage.next()?;
    let name = text::shortened(name_of(&newest.cycle));
    let covers = newest.coverage.map_or_else(|| counted(covered, "point"), percent);
    let together = newest.cumulative_coverage.map(|share| format!(" All cycles together cover {}.", percent(share)));
    let (new, together) = (counted(new, "point"), together.unwrap_or_default());
    Some(format!("Cycle {name} covered {covers}, with {new} hit for the first time.{together}"))
}

impl Listing {
    pub fn new(cycles: Vec<CycleSummary>, costs: Costs, is_store: bool) -> Self {
        let cycles = cycles.into_iter().map(Row::from).collect();
        Self { removed: None, costs, cycles, closure: None, plan_source: String::new(), is_store }
    }

    pub fn after_removing(self, removed: CycleSummary) -> Self {
        Self { removed: Some(removed.into()), ..self }
    }

    /// Adds a forecast, with where its plan comes from.
    pub fn with_closure(self, forecast: Option<(Closure, String)>) -> Self {
        let (closure, plan_source) = forecast.unzip();
        Self { closure, plan_source: plan_source.unwrap_or_default(), ..self }
    }

    fn table(&self) -> String {
        let row = |Row { summary: cycle, date }: &Row| {
            let counts = [cycle.executions, cycle.runs, cycle.failed].map(|count| number(count as f64, 0));
            let cost = cycle.cost.map_or(String::new(), |cost| self.costs.text(cost));
            let count = |points: Option<usize>| points.map_or(String::new(), |points| number(points as f64, 0));
            let share = |share: Option<f64>| share.map_or(String::new(), percent);
            let coverage = [
                count(cycle.covered),
                share(cycle.coverage),
                count(cycle.new_points),
                share(cycle.cumulative_coverage),
            ];
            [&[name_of(&cycle.cycle).to_owned(), date.clone()][..], &counts, &[cost], &coverage].concat()
        };
        let shown_if = |has: fn(&CycleSummary) -> bool, heading| {
            if self.cycles.iter().any(|row| has(&row.summary)) { heading } else { HIDDEN }
        };
        let headings = [
            "cycle",
            "last run",
            ">runs",
            shown_if(|cycle| cycle.runs != cycle.executions, ">with coverage"),
            ">failed",
            self.costs.heading(">cost"),
            shown_if(|cycle| cycle.covered.is_some(), ">covered"),
            shown_if(|cycle| cycle.coverage.is_some(), ">coverage"),
            shown_if(|cycle| cycle.covered.is_some(), ">new"),
            shown_if(|cycle| cycle.coverage.is_some(), ">cumulative"),
        ];
        text::table(&headings, self.cycles.iter().map(row))
    }
}

impl Answer for Listing {
    fn text(&self) -> Vec<String> {
        let cycles: Vec<_> = self.cycles.iter().map(|row| &row.summary).collect();
        let held = format!(
            "The {} holds {} in {}.",
            if self.is_store { "store" } else { "input" },
            counted(cycles.iter().map(|cycle| cycle.executions).sum::<u64>(), "run"),
            counted(cycles.len(), "cycle")
        );
        if let Some(Row { summary: CycleSummary { cycle, executions, .. }, .. }) = &self.removed {
            let name = text::printable(name_of(cycle));
            return vec![format!("Removed cycle {name} with {}. {held}", counted(*executions, "run"))];
        }
        let forecast = self.closure.as_ref().map(|forecast| closure::sentences(forecast, &self.plan_source).join("\n"));
        let overview = [held].into_iter().chain(newest_coverage(&cycles)).collect::<Vec<_>>().join("\n");
        forecast.into_iter().chain([overview]).chain((!cycles.is_empty()).then(|| self.table())).collect()
    }

    fn rows(&self) -> Vec<Vec<String>> {
        let row = |Row { summary: cycle, date }: &Row| {
            let counts = [cycle.executions, cycle.runs, cycle.failed].map(|count| count.to_string());
            let points = [cycle.points, cycle.covered, cycle.new_points].map(|count| count.map(|count| count as f64));
            let figures = [&[cycle.cost][..], &points, &[cycle.coverage, cycle.cumulative_coverage]].concat();
            let names = [cycle.cycle.clone().unwrap_or_default(), date.clone()];
            names.into_iter().chain(counts).chain(figures.into_iter().map(output::cell)).collect()
        };
        let header = [
            ["cycle", "date", "executions", "runs", "failed", "cost"].as_slice(),
            &["points", "covered", "new_points", "coverage", "cumulative_coverage"],
        ];
        output::with_header(&header.concat(), self.cycles.iter().map(row))
    }
}
