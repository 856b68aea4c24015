//! A model with its limits, and the bookkeeping of a plan against them.

use super::race::Trace;
use super::{Currency, MAX_RUNS, Request};
use crate::base::Cost;
use crate::base::error::{Remedy, Result, invalid};
use crate::base::root::least_whole;
use crate::base::watch::Watch;
use crate::estimate::Model;

/// Lets three runs at 0.1 fit a limit of 0.3.
pub(crate) const COST_TOLERANCE: f64 = 1e-13;
/// A test that no limit bounds stops where it misses each of its points with this chance.
const FREE_MISS: f64 = 1e-10;
/// Progress is counted in this many parts of the budget.
pub(super) const PROGRESS_STEPS: u64 = 1000;

/// Maximise expected coverage subject to Σ wᵢ ≤ `runs`, Σ cᵢ wᵢ ≤ `cost` and `min` ≤ w ≤ `max`.
#[derive(Clone)]
pub(super) struct Problem<'a> {
    pub model: &'a Model,
    pub runs: u64,
    /// Infinite where there is no limit.
    pub cost: f64,
    pub min: Vec<u64>,
    pub max: Vec<u64>,
    /// By test: the share of the scarcer resource that one run takes. Always positive.
    pub prices: Vec<f64>,
    pub earlier: &'a [Vec<u64>],
    /// What free tests could still cover beyond their `max`. Bounds allow for it.
    pub slack: f64,
    /// Whether the future-aware algorithms stop after their first choice.
    pub first_step_only: bool,
    /// Where it only matters whether some plan misses at most this, the default algorithm stops once it knows.
    pub enough: Option<f64>,
    /// Where the algorithms that go step by step record their progress.
    pub trace: Option<&'a Trace>,
    /// Where solvers show their progress, and learn that they are to stop.
    pub watch: Option<&'a Watch>,
}

/// A plan with its totals.
#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub runs: Vec<u64>,
    pub total: u64,
    pub cost: f64,
}

impl<'a> Problem<'a> {
    /// The problem of a request that must have a budget.
    pub fn with_budget(model: &'a Model, request: &'a Request) -> Result<Self> {
        if request.runs.is_none() && request.cost.is_none() {
            invalid!(Remedy::Budget => "there is neither a budget nor a goal to plan for; give one");
        }
        Self::new(model, request, request.runs, request.cost)
    }

    /// The problem of a request, with these limits in place of its own.
    pub fn new(model: &'a Model, request: &'a Request, runs: Option<u64>, cost: Option<f64>) -> Result<Self> {
        if let Some(runs) = runs.into_iter().chain(request.min.iter().copied()).find(|&runs| runs > MAX_RUNS) {
            invalid!("{runs} runs are more than the limit of {MAX_RUNS}; ask for fewer");
        }
        if let Some(cost) = cost.filter(|cost| !(0.0..=Cost::MAX * MAX_RUNS as f64).contains(cost)) {
            invalid!("the cost limit is {cost}; give a number from 0 to {:e}", Cost::MAX);
        }
        let by_test = |limits: &[u64], absent| -> Vec<u64> {
            (0..model.tests()).map(|test| limits.get(test).map_or(absent, |&limit| limit.min(MAX_RUNS))).collect()
        };
        let (min, mut max) = (by_test(&request.min, 0), by_test(&request.max, MAX_RUNS));
        if let Some(test) = (0..model.tests()).find(|&test| min[test] > max[test]) {
            invalid!("test {test} must have at least {} runs and at most {}; change one limit", min[test], max[test]);
        }
        let mut slack = 0.0;
        for test in (0..model.tests()).filter(|&test| runs.is_none() && cost.is_some() && model.costs()[test] == 0.0) {
            let slowest = model.matrix.hazards(test).entries().fold(f64::INFINITY, |least, (_, a)| least.min(a));
            max[test] = ((-FREE_MISS.ln() / slowest).ceil() as u64).max(1).clamp(min[test], max[test]);
            slack = FREE_MISS * model.reachable_weight();
        }
        let (runs, cost) = (runs.unwrap_or(MAX_RUNS), cost.map_or(f64::INFINITY, |cost| cost * (1.0 + COST_TOLERANCE)));
        let price = |each: &f64| (1.0 / runs.max(1) as f64).max(each / cost).min(f64::MAX);
        let prices = model.costs().iter().map(price).collect();
        let problem = Self {
            model,
            runs,
            cost,
            min,
            max,
            prices,
            earlier: &request.earlier,
            slack,
            first_step_only: false,
            enough: None,
            trace: None,
            watch: None,
        };
        let start = problem.start();
        if !problem.allows(&start) {
            invalid!(
                "the runs that must be kept number {} and cost {}, which is over the budget; \
                 raise the budget, or lower the minimum runs",
                start.total,
                start.cost
            );
        }
        Ok(problem)
    }

    /// The same, with solvers that report to `watch` and stop when it says so.
    pub fn watched_by(self, watch: &'a Watch) -> Self {
        Self { watch: Some(watch), ..self }
    }

    /// Whether solvers are to return the best plan that they have.
    pub fn should_stop(&self) -> bool {
        self.watch.is_some_and(Watch::should_stop)
    }

    /// The same, with each run priced in one currency, whatever the limits.
    pub fn priced_in(mut self, currency: Currency) -> Self {
        let price = |cost: &f64| if currency == Currency::Cost { cost.max(f64::MIN_POSITIVE) } else { 1.0 };
        self.prices = self.model.costs().iter().map(price).collect();
        self
    }

    pub fn tests(&self) -> std::ops::Range<usize> {
        0..self.model.tests()
    }

    /// The tests that can hit something and have a choice of runs.
    pub fn candidates(&self) -> Vec<usize> {
        self.tests().filter(|&test| self.model.matrix.reaches(test) && self.min[test] < self.max[test]).collect()
    }

    /// The least plan.
    pub fn start(&self) -> Draft {
        self.draft(self.min.clone())
    }

    pub fn draft(&self, runs: Vec<u64>) -> Draft {
        let total = runs.iter().fold(0, |total: u64, &runs| total.saturating_add(runs));
        Draft { total, cost: self.model.cost_of(&runs), runs }
    }

    /// Whether a plan is within the budget.
    pub fn allows(&self, draft: &Draft) -> bool {
        draft.total <= self.runs && draft.cost <= self.cost
    }

    /// How many more runs of a test fit.
    pub fn room(&self, draft: &Draft, test: usize) -> u64 {
        let each = self.model.costs()[test];
        let affordable = if each > 0.0 { ((self.cost - draft.cost) / each) as u64 } else { u64::MAX };
        affordable.min(self.runs.saturating_sub(draft.total)).min(self.max[test].saturating_sub(draft.runs[test]))
    }

    /// Adds runs of a test, or with a negative number takes them out.
    pub fn add(&self, draft: &mut Draft, test: usize, runs: i64) {
        draft.runs[test] = draft.runs[test].saturating_add_signed(runs);
        draft.total = draft.total.saturating_add_signed(runs);
        draft.cost += runs as f64 * self.model.costs()[test];
    }

    /// Spends what is left on raising `tests` to one level, as far as it goes.
    pub fn spread(&self, draft: &mut Draft, tests: &[usize]) {
        let raised = |level: u64| {
            let mut runs = draft.runs.clone();
            tests.iter().for_each(|&test| runs[test] = runs[test].max(level.min(self.max[test])));
            self.draft(runs)
        };
        if tests.iter().all(|&test| self.room(draft, test) == 0) {
            return;
        }
        let level = least_whole(0, self.runs, |level| !self.allows(&raised(level + 1)));
        *draft = raised(level);
        for &test in tests {
            if draft.runs[test] == level && self.room(draft, test) > 0 {
                self.add(draft, test, 1);
            }
        }
    }

    /// The share of the budget that a plan has used.
    pub fn spent(&self, draft: &Draft) -> f64 {
        (draft.total as f64 / self.runs as f64).max(draft.cost / self.cost)
    }
}
