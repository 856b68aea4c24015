//! What a plan is expected to buy. `plan` and `evaluate` both answer with it.

use seedplan::outlook::{self, Prospect};
use seedplan::plan::{self, Algorithm, Currency, Request};
use seedplan::watch::Watch;
use seedplan::{Id, Model};
use serde::Serialize;

use crate::costs::Costs;
use crate::input::Input;
use crate::text::{self, amount, counted, number, percent};

/// How many of the hardest points are shown.
pub const HARDEST: usize = 10;

#[derive(Serialize)]
pub struct Forecast<'a> {
    /// In weighted points, as `total_weight` is.
    pub expected_covered: f64,
    /// Holds what one execution covers, nine times in ten. `None` where rates are taken as true.
    pub interval: Option<[f64; 2]>,
    /// The part of `expected_covered` that no run has hit so far.
    expected_new: f64,
    pub points: usize,
    pub total_weight: f64,
    /// The points that no test is known to hit.
    pub unreachable_points: usize,
    /// The points that only older builds declare. They are not among `points`.
    retired_points: usize,
    pub runs: u64,
    pub cost: f64,
    #[serde(flatten)]
    pub costs: Costs,
    /// Whether more runs would add nothing.
    saturated: bool,
    equal_seeds: EqualSeeds,
    pub tests: Vec<TestRuns<'a>>,
    hardest: Vec<HardPoint<'a>>,
    #[serde(skip)]
    weighted: bool,
    #[serde(skip)]
    total_is_estimated: bool,
    #[serde(skip)]
    currency: Currency,
}

#[derive(Serialize)]
struct EqualSeeds {
    /// Within the same budget.
    expected_covered: f64,
    /// What they need to cover as much as the plan, if they ever do.
    runs_to_match: Option<f64>,
    cost_to_match: Option<f64>,
    /// That need over what the plan spends, in whichever of the two the budget counts.
    compression: Option<f64>,
}

#[derive(Serialize)]
pub struct TestRuns<'a> {
    pub test: &'a str,
    pub runs: u64,
    pub cost: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    present_runs: Option<u64>,
}

impl<'a> TestRuns<'a> {
    pub fn of(input: &'a Input, model: &Model, runs: &[u64]) -> Vec<Self> {
        let tests = input.history.tests().iter().zip(runs).zip(model.costs());
        tests
            .map(|(((_, test), &runs), each)| Self { test, runs, cost: runs as f64 * each, present_runs: None })
            .collect()
    }

    /// A plan as a table that `--plan` reads.
    pub fn rows(tests: &[Self]) -> Vec<Vec<String>> {
        let row = |test: &Self| vec![test.test.into(), test.runs.to_string(), test.cost.to_string()];
        crate::output::with_header(&["test", "runs", "cost"], tests.iter().map(row))
    }
}

#[derive(Serialize)]
pub struct HardPoint<'a> {
    point: &'a str,
    chance: f64,
    best_test: Option<&'a str>,
    chance_per_run: f64,
}

impl<'a> HardPoint<'a> {
    pub fn new(input: &'a Input, Prospect { point, chance, best_test }: Prospect) -> Self {
        Self {
            point: &input.history.points()[point],
            chance,
            best_test: best_test.map(|(test, _)| &input.history.tests()[test]),
            chance_per_run: best_test.map_or(0.0, |(_, chance)| chance),
        }
    }

    pub fn row(&self) -> Vec<String> {
        let (test, per_run) =
            self.best_test.map_or(("none", String::new()), |test| (test, percent(self.chance_per_run)));
        vec![percent(self.chance), test.into(), per_run, self.point.into()]
    }

    pub fn table(points: &[Self]) -> String {
        text::table(&[">chance", "best test", ">per run", "point"], points.iter().map(Self::row))
    }
}

impl<'a> Forecast<'a> {
    /// `request` holds the budget that equal seeds get, and the limits of each test.
    pub fn new(input: &'a Input, model: &Model, runs: &[u64], request: &Request) -> seedplan::Result<Self> {
        let (total_runs, cost) = (runs.iter().sum(), model.cost_of(runs));
        let currency = request.budget_currency();
        let uniform = plan::runs_by(Algorithm::Uniform, model, request, &Watch::default())?;
        let enabled = input.history.tests().ids().filter(|test| request.max.get(test.index()) != Some(&0));
        let matching = outlook::equal_seeds_to_match(model, runs, enabled);
        let chances = model.chances(runs);
        let at_risk = model.points().filter(|&point| model.is_reachable(point) && chances[point.index()] < 0.9995);
        Ok(Self {
            expected_covered: model.expected(runs),
            interval: model.interval(runs),
            expected_new: model.expected_new(runs),
            points: model.points().count(),
            total_weight: model.total_weight(),
            unreachable_points: model.points().filter(|&point| !model.is_reachable(point)).count(),
            retired_points: input.selection.retired(),
            runs: total_runs,
            cost,
            costs: Costs::of(input),
            saturated: total_runs > 0 && outlook::is_saturated(model, runs),
            equal_seeds: EqualSeeds {
                expected_covered: model.expected(&uniform),
                runs_to_match: matching.map(|equal| equal.runs),
                cost_to_match: matching.map(|equal| equal.cost),
                compression: matching
                    .map(
                        |equal| {
                            if currency == Currency::Cost { equal.cost / cost } else { equal.runs / total_runs as f64 }
                        },
                    )
                    .filter(|compression| compression.is_finite()),
            },
            tests: TestRuns::of(input, model, runs),
            hardest: outlook::hardest(model, &chances, at_risk, HARDEST)
                .into_iter()
                .map(|point| HardPoint::new(input, point))
                .collect(),
            weighted: input.selection.is_weighted(),
            total_is_estimated: model.undeclared_weight() >= 0.5,
            currency,
        })
    }

    /// Shows the present plan's runs beside each test's.
    pub fn set_present(&mut self, present: &[u64]) {
        let runs = present.iter().copied().chain(std::iter::repeat(0));
        self.tests.iter_mut().zip(runs).for_each(|(test, runs)| test.present_runs = Some(runs));
    }

    /// `8,712 (87.5%)`.
    pub fn share(&self, covered: f64) -> String {
        format!("{} ({})", amount(covered), percent(covered / self.total_weight))
    }

    /// The short answer: coverage, then how equal seeds compare.
    pub fn headlines(&self) -> Vec<String> {
        let points = match self.weighted {
            true => format!("{} weighted points", amount(self.total_weight)),
            false if self.total_is_estimated => format!("an estimated {} points", number(self.total_weight, 0)),
            false => counted(self.points, "point"),
        };
        let mut lines = vec![format!(
            "Expected coverage: {} of {points} ({}) from {}.",
            amount(self.expected_covered),
            percent(self.expected_covered / self.total_weight),
            self.costs.spending(self.runs, self.cost)
        )];
        if let Some([low, high]) = self.interval.filter(|[low, high]| high - low >= 1.0) {
            let (low, high) = (number(low.floor(), 0), number(high.ceil().min(self.total_weight), 0));
            lines.push(format!("Fresh seeds should cover {low} to {high}, nine times in ten."));
        }
        lines.extend(self.beside_equal_seeds());
        if self.saturated {
            lines.push("That is all that these tests are known to reach; a smaller budget may do as well.".into());
        }
        lines
    }

    pub fn beside_equal_seeds(&self) -> Vec<String> {
        let EqualSeeds { expected_covered, runs_to_match, cost_to_match, compression } = self.equal_seeds;
        let covers = format!("Equal seeds for every test would cover {}", self.share(expected_covered));
        // Where both cover everything, a ratio of budgets means nothing.
        let both_saturated = self.saturated && expected_covered >= self.expected_covered * (1.0 - 1e-6);
        let (Some(runs), Some(cost), Some(compression), false) =
            (runs_to_match, cost_to_match, compression, both_saturated)
        else {
            return vec![covers + "."];
        };
        let (need, what) = match self.currency {
            Currency::Cost => (format!("a cost of {}", self.costs.text(cost)), "compute"),
            Currency::Runs => (counted(runs.round() as u64, "run"), "runs"),
        };
        let mut lines = vec![format!("{covers}, and need {need} to match.")];
        if compression >= 1.01 {
            lines.push(format!(
                "So this plan saves {} of the {what} ({}×).",
                percent(1.0 - 1.0 / compression),
                number(compression, 2)
            ));
        }
        // Runs saved are not compute saved: a budget in runs favours long tests.
        if self.currency == Currency::Runs && self.costs.known() && cost / self.cost < 0.9 * compression {
            let share = percent(self.cost / cost);
            lines.push(format!(
                "But it costs {share} of what those runs do, as it favours long tests; --cost plans for compute."
            ));
        }
        lines
    }

    /// Seeds for each test, the tests without any, the hardest points, and what was assumed.
    pub fn details(&self) -> Vec<String> {
        let (mut used, unused): (Vec<_>, Vec<_>) = self.tests.iter().partition(|test| test.runs > 0);
        used.sort_by_key(|test| std::cmp::Reverse(test.runs));
        let present = if self.tests.iter().any(|test| test.present_runs.is_some()) { ">present" } else { text::HIDDEN };
        let headings = ["test", present, ">seeds", self.costs.heading(">cost")];
        let row = |test: &&TestRuns| {
            let [present, runs] = [test.present_runs.unwrap_or(0), test.runs].map(|runs| number(runs as f64, 0));
            vec![test.test.into(), present, runs, self.costs.text(test.cost)]
        };
        let mut paragraphs = Vec::new();
        if !used.is_empty() {
            paragraphs.push(text::table(&headings, used.iter().map(row)));
        }
        if !unused.is_empty() {
            let names: Vec<_> = unused.iter().map(|test| test.test).collect();
            paragraphs.push(format!("No seeds for {}:\n{}", counted(names.len(), "test"), text::list(&names)));
        }
        if !self.hardest.is_empty() {
            paragraphs.push(format!("The hardest points that a test can reach:\n{}", HardPoint::table(&self.hardest)));
        }
        let mut remarks = Vec::new();
        if self.unreachable_points > 0 {
            remarks.push(format!("No test is known to hit {}.", counted(self.unreachable_points, "point")));
        }
        if self.expected_new >= 0.5 {
            let new = number(self.expected_new, 0);
            remarks.push(format!("About {new} of the expected coverage is points that no run has hit so far."));
        }
        remarks.extend(self.costs.remark());
        paragraphs.extend((!remarks.is_empty()).then(|| remarks.join("\n")));
        paragraphs
    }

    pub fn rows(&self) -> Vec<Vec<String>> {
        TestRuns::rows(&self.tests)
    }
}
