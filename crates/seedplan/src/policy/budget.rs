//! What a regression has launched and spent, and which tests still fit.

use crate::base::cost::median;
use crate::base::{Cost, Id};
use crate::history::{History, Status};
use crate::solve::plan::{COST_TOLERANCE, MAX_RUNS, Request};

#[derive(Clone, Default)]
pub(super) struct Budget {
    /// The limits on runs and on cost.
    runs: Option<u64>,
    cost: Option<f64>,
    tests: Vec<TestBudget>,
    /// The runs of all tests, finished or in flight.
    launched: u64,
    /// What the finished runs cost.
    spent: f64,
    // The rest follows from the above, and is brought up to date when `is_stale`.
    is_stale: bool,
    /// By test: what its next run is expected to cost.
    costs: Vec<f64>,
    /// By test: one over the share of the scarcer resource that a run takes, or 0 where no run fits.
    inverse_costs: Vec<f64>,
    /// What is spent, and what the runs in flight are expected to cost.
    committed: f64,
    has_test_below_minimum: bool,
}

#[derive(Clone, Default)]
struct TestBudget {
    min: u64,
    max: u64,
    launched: u64,
    in_flight: u64,
    mean_cost: f64,
    /// How many costs the mean is taken over.
    measured: f64,
}

impl Budget {
    pub fn new(history: &History, request: &Request) -> Self {
        let test_budget = |(test, cost): (usize, Option<f64>)| TestBudget {
            min: request.min.get(test).copied().unwrap_or(0),
            max: request.max.get(test).copied().unwrap_or(u64::MAX),
            mean_cost: cost.unwrap_or(0.0),
            ..TestBudget::default()
        };
        let mut tests: Vec<_> = history.known_costs().into_iter().enumerate().map(test_budget).collect();
        for run in history.runs().iter().filter(|run| run.cost.is_some() && run.status != Status::Skipped) {
            tests[run.test.index()].measured += 1.0;
        }
        history.stated_costs().for_each(|(test, _)| tests[test.index()].measured += 1.0);
        let mut budget = Self { runs: request.runs, cost: request.cost, tests, ..Self::default() };
        budget.update();
        budget
    }

    fn update(&mut self) {
        // A test without a cost gets the median. A free one gets the lowest, or a cost limit would never be reached.
        let mut known: Vec<f64> = self.tests.iter().map(|test| test.mean_cost).filter(|&cost| cost > 0.0).collect();
        let lowest = known.iter().copied().reduce(f64::min).unwrap_or(1.0);
        let median = median(&mut known).unwrap_or(1.0);
        let cost_of = |test: &TestBudget| if test.measured > 0.0 { test.mean_cost.max(lowest) } else { median };
        self.costs = self.tests.iter().map(cost_of).collect();

        let tests = || self.tests.iter().zip(&self.costs);
        self.committed = tests().fold(self.spent, |sum, (test, cost)| sum + test.in_flight as f64 * cost);
        // Until some cost is known, 1 stands in, in a unit that may have nothing to do with the limit's.
        let fits = |cost: f64, limit: f64| match known.is_empty() {
            true => self.spent < limit,
            false => self.committed + cost <= limit * (1.0 + COST_TOLERANCE),
        };
        let inverse_cost = |(test, &cost): (&TestBudget, &f64)| match (self.runs, self.cost) {
            _ if test.launched >= test.max || self.cost.is_some_and(|limit| !fits(cost, limit)) => 0.0,
            (Some(_), None) => 1.0,
            (Some(runs), Some(limit)) => (runs as f64).min(limit / cost),
            (None, _) => lowest / cost,
        };
        self.inverse_costs = tests().map(inverse_cost).collect();
        self.has_test_below_minimum = self.tests.iter().any(|test| test.launched < test.min);
        self.is_stale = false;
    }

    /// Whether the limit on runs allows another. Call it before any other question.
    pub fn has_room(&mut self) -> bool {
        if self.is_stale {
            self.update();
        }
        self.launched < self.runs.unwrap_or(MAX_RUNS)
    }

    pub fn launch(&mut self, test: usize) {
        let test_budget = &mut self.tests[test];
        test_budget.launched += 1;
        test_budget.in_flight += 1;
        self.launched += 1;
        self.is_stale |=
            self.cost.is_some() || test_budget.launched >= test_budget.max || test_budget.launched == test_budget.min;
    }

    pub fn finish(&mut self, test: usize, cost: Option<f64>) {
        let (test_budget, cost) = (&mut self.tests[test], cost.filter(|cost| (0.0..=Cost::MAX).contains(cost)));
        test_budget.in_flight = test_budget.in_flight.saturating_sub(1);
        if let Some(cost) = cost {
            test_budget.measured += 1.0;
            test_budget.mean_cost += (cost - test_budget.mean_cost) / test_budget.measured;
        }
        self.spent += cost.filter(|&cost| cost > 0.0).unwrap_or(self.costs[test]);
        self.is_stale |= cost.is_some() || self.cost.is_some();
    }

    pub fn abandon(&mut self, test: usize) {
        let test_budget = &mut self.tests[test];
        if test_budget.in_flight > 0 {
            test_budget.launched -= 1;
            test_budget.in_flight -= 1;
            self.launched -= 1;
            self.is_stale = true;
        }
    }

    pub fn retire(&mut self, test: usize) {
        self.tests[test].min = 0;
        self.tests[test].max = 0;
        self.is_stale = true;
    }

    /// By test: what turns a gain into a gain for its price. It is 0 where no run fits.
    pub fn inverse_costs(&self) -> &[f64] {
        &self.inverse_costs
    }

    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    pub fn launched(&self, test: usize) -> u64 {
        self.tests[test].launched
    }

    /// The runs that each test would have had by now, had all that may run been treated alike, and at least 1.
    pub fn equal_share(&self) -> u64 {
        (self.launched / self.tests.iter().filter(|test| test.max > 0).count().max(1) as u64).max(1)
    }

    /// A test that is still short of its fewest runs.
    pub fn below_minimum(&self) -> Option<usize> {
        self.has_test_below_minimum.then(|| self.with_fewest_runs(|test| self.launched(test) < self.tests[test].min))?
    }

    /// Of the wanted tests that fit, the one with the fewest runs.
    pub fn with_fewest_runs(&self, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let tests = (0..self.tests.len()).filter(|&test| self.inverse_costs[test] > 0.0 && wanted(test));
        tests.min_by_key(|&test| self.launched(test))
    }

    /// The share of the budget that is not yet committed, if there is a budget.
    pub fn share_left(&self) -> Option<f64> {
        let used =
            [self.runs.map(|runs| self.launched as f64 / runs as f64), self.cost.map(|cost| self.committed / cost)];
        used.into_iter().flatten().reduce(f64::max).map(|used| (1.0 - used).max(0.0))
    }

    /// The runs of every test that the rest of the budget would buy. Without a budget there is no end to them.
    pub fn seeds_left(&self) -> f64 {
        let costs = || self.tests.iter().zip(&self.costs).filter(|(test, _)| test.max > 0).map(|(_, cost)| cost);
        let by_runs = self.runs.map(|runs| runs.saturating_sub(self.launched) as f64 / costs().count() as f64);
        let by_cost = self.cost.map(|cost| (cost - self.committed).max(0.0) / costs().sum::<f64>());
        by_runs.into_iter().chain(by_cost).fold(f64::INFINITY, f64::min)
    }

    /// The request for what is left of the budget.
    pub fn request_for_rest(&self) -> Request {
        Request {
            runs: self.runs.map(|runs| runs.saturating_sub(self.launched)),
            cost: self.cost.map(|cost| (cost - self.committed).max(0.0)),
            max: self.tests.iter().map(|test| test.max.saturating_sub(test.launched)).collect(),
            ..Request::default()
        }
    }
}
