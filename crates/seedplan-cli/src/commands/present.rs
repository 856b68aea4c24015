//! A plan beside the one in use today: what is gained, and which points become less likely.

use seedplan::plan::{self, Goal, Request};
use seedplan::watch::Watch;
use seedplan::{Id, Model, outlook};
use serde::Serialize;

use super::forecast::{Forecast, HARDEST, HardPoint};
use crate::input::Input;
use crate::text::{self, counted, percent};

/// A point is at risk where its chance falls by this much.
pub const RISK: f64 = 0.05;
/// How many of those the JSON names.
const NAMED: usize = 1000;

#[derive(Serialize)]
pub struct Present<'a> {
    expected_covered: f64,
    runs: u64,
    cost: f64,
    /// The cheapest plan that is expected to cover as much.
    runs_to_match: Option<u64>,
    cost_to_match: Option<f64>,
    points_at_risk: usize,
    at_risk: Vec<AtRisk<'a>>,
}

#[derive(Serialize)]
struct AtRisk<'a> {
    present_chance: f64,
    #[serde(flatten)]
    planned: HardPoint<'a>,
}

impl<'a> Present<'a> {
    pub fn new(
        input: &'a Input,
        model: &Model,
        present: &[u64],
        planned: &[u64],
        request: &Request,
        watch: &Watch,
    ) -> Self {
        let (expected_covered, before) = (model.expected(present), model.chances(present));
        let (points_at_risk, worst) = outlook::at_risk(model, &before, &model.chances(planned), RISK, NAMED);
        let at_risk = |point: outlook::Prospect| AtRisk {
            present_chance: before[point.point.index()],
            planned: HardPoint::new(input, point),
        };
        let currency = request.budget_currency();
        let goal = Goal::Coverage(expected_covered / model.total_weight());
        let cheapest =
            Request { goal, currency, runs: None, cost: None, algorithm: Default::default(), ..request.clone() };
        let matching = plan::plan(model, &cheapest, watch).ok();
        Self {
            expected_covered,
            runs: present.iter().sum(),
            cost: model.cost_of(present),
            runs_to_match: matching.as_ref().map(|plan| plan.total_runs()),
            cost_to_match: matching.map(|plan| plan.cost),
            points_at_risk,
            at_risk: worst.into_iter().map(at_risk).collect(),
        }
    }

    pub fn headline(&self, forecast: &Forecast) -> String {
        let spending = forecast.costs.spending(self.runs, self.cost);
        let mut line = format!("Your present plan covers {} from {spending}.", forecast.share(self.expected_covered));
        if let Some((runs, cost)) =
            self.runs_to_match.zip(self.cost_to_match).filter(|&(runs, cost)| runs < self.runs || cost < self.cost)
        {
            line += &format!("\nThe same coverage can be had from {}.", forecast.costs.spending(runs, cost));
        }
        line
    }

    pub fn risks(&self) -> String {
        let by = format!("by {} percentage points or more", 100.0 * RISK);
        if self.at_risk.is_empty() {
            return format!("No point becomes less likely {by}.");
        }
        let rows = self
            .at_risk
            .iter()
            .take(HARDEST)
            .map(|point| [vec![percent(point.present_chance)], point.planned.row()].concat());
        let table = text::table(&[">present", ">planned", "best test", ">per run", "point"], rows);
        format!("Less likely than today, {by}: {}. The worst:\n{table}", counted(self.points_at_risk, "point"))
    }
}
