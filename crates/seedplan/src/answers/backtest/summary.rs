//! The splits of a backtest as means, and the verdict that they give.

use serde::Serialize;

use super::split::Judged;
use super::{Backtest, ENOUGH_RUNS, Method, Score};
use crate::answers::planning::FailingTest;

/// A cut holds if it keeps these shares of today's coverage and failures.
const COVERAGE_KEPT: f64 = 0.995;
const FAILURES_KEPT: f64 = 0.98;
/// Compressions that are closer to 1 are a tie.
const TIE: f64 = 1e-3;

/// The answer of `backtest`.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// How seedplan did beside equal seeds.
    pub verdict: Verdict,
    /// Whether the history is long enough for the figures to be more than luck.
    pub enough_history: bool,
    /// The runs of the median test.
    pub typical_runs: usize,
    /// How many of those were planned from.
    pub planned_from: usize,
    /// The ways in which the runs were split.
    pub splits: usize,
    /// Whether each plans from earlier cycles and is judged on later ones.
    pub forward_in_time: bool,
    /// The budget of every method.
    pub budget: f64,
    /// The mean of what seedplan forecast for its own plans.
    pub forecast: Option<f64>,
    /// The splits in which seedplan covered more than the present plan.
    pub wins_over_present: Option<usize>,
    /// Seedplan first.
    pub methods: Vec<Outcome>,
    /// How shrinking the present plan did.
    pub cut: Option<Cut>,
    /// The tests that have failed, and got fewer seeds from seedplan than from the present plan, or else equal seeds.
    pub failing_tests_cut: Vec<FailingTest>,
}

/// How seedplan did beside equal seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// A typical test has too few runs to judge.
    HistoryTooShort,
    /// The budget buys no run.
    BudgetTooSmall,
    /// No held-out run covers a point that counts.
    NothingCovered,
    /// It covered more in every split, and found as many failures.
    Better,
    /// It found fewer failures, whatever it covered.
    FewerFailures,
    /// It covered less in every split, and found no more failures.
    Worse,
    /// Anything else.
    Unclear,
}

/// One method's means over the splits.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Outcome {
    /// The method.
    pub method: Method,
    /// The weight that it covered.
    pub covered: f64,
    /// The distinct failures of the held-out runs that it found.
    pub failures_found: f64,
    /// The geometric mean of what equal seeds needed to cover as much, over the budget.
    pub compression: f64,
    /// The same in the worst split.
    pub least_compression: f64,
    /// And in the best.
    pub most_compression: f64,
}

/// The cheapest plan that seemed as good as the present one, judged on held-out runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cut {
    /// The share of the present plan's price that it saved.
    pub saved: f64,
    /// What it covered, over what the present plan did.
    pub coverage_kept: f64,
    /// The same in distinct failures, where the present plan found any.
    pub failures_kept: Option<f64>,
    /// Whether it kept 99.5% of the coverage and 98% of the failures.
    pub holds: bool,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl Backtest {
    /// The means over the splits, and their verdict.
    pub fn summary(&self) -> Summary {
        let methods: Vec<Outcome> = self.scores.iter().map(Score::outcome).collect();
        let wins_over = |rival: &Score| {
            self.scores[0].covered.iter().zip(&rival.covered).filter(|(ours, theirs)| ours > theirs).count()
        };
        Summary {
            verdict: self.verdict(&methods),
            enough_history: self.typical_runs >= ENOUGH_RUNS && !methods.is_empty(),
            typical_runs: self.typical_runs,
            planned_from: self.planned_from,
            splits: self.forecasts.len(),
            forward_in_time: self.is_forward_in_time,
            budget: self.budget,
            forecast: (!self.forecasts.is_empty()).then(|| mean(self.forecasts.iter().copied())),
            wins_over_present: self.scores.iter().find(|score| score.method == Method::Present).map(wins_over),
            cut: self.cut(),
            failing_tests_cut: self.failing_tests_cut.clone(),
            methods,
        }
    }

    fn verdict(&self, methods: &[Outcome]) -> Verdict {
        match methods {
            _ if self.typical_runs < ENOUGH_RUNS => Verdict::HistoryTooShort,
            [] | [_] => Verdict::BudgetTooSmall,
            _ if methods.iter().all(|outcome| outcome.covered == 0.0) => Verdict::NothingCovered,
            [ours, .., equal] if ours.failures_found < FAILURES_KEPT * equal.failures_found => Verdict::FewerFailures,
            [ours, ..] if ours.least_compression > 1.0 + TIE => Verdict::Better,
            [ours, .., equal]
                if ours.most_compression < 1.0 - TIE && FAILURES_KEPT * ours.failures_found <= equal.failures_found =>
            {
                Verdict::Worse
            }
            _ => Verdict::Unclear,
        }
    }

    fn cut(&self) -> Option<Cut> {
        let ratio = |figure: fn(&Judged) -> f64| {
            let [present, cut] = [0, 1].map(|plan| self.cuts.iter().map(|plans| figure(&plans[plan])).sum::<f64>());
            (present > 0.0).then(|| cut / present)
        };
        let (coverage_kept, failures_kept) = (ratio(|plan| plan.covered)?, ratio(|plan| plan.failures_found));
        let holds = coverage_kept >= COVERAGE_KEPT && failures_kept.is_none_or(|kept| kept >= FAILURES_KEPT);
        Some(Cut { saved: 1.0 - ratio(|plan| plan.price)?, coverage_kept, failures_kept, holds })
    }
}

impl Score {
    fn outcome(&self) -> Outcome {
        let compressions = || self.compression.iter().copied();
        Outcome {
            method: self.method,
            covered: mean(self.covered.iter().copied()),
            failures_found: mean(self.failures_found.iter().copied()),
            compression: mean(compressions().map(f64::ln)).exp(),
            least_compression: compressions().fold(f64::INFINITY, f64::min),
            most_compression: compressions().fold(0.0, f64::max),
        }
    }
}
