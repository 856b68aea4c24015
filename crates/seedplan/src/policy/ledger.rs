//! What a regression has launched and spent, and which tests still fit.

use crate::base::cost::median;
use crate::base::{Cost, Id};
use crate::history::{History, Status};
use crate::solve::plan::{COST_TOLERANCE, MAX_RUNS, Request};

#[derive(Clone)]
pub(super) struct Ledger {
    runs: Option<u64>,
    cost: Option<f64>,
    accounts: Vec<Account>,
    total: u64,
    /// What the finished runs cost.
    paid: f64,
    // The rest follows from the above, and is brought up to date when `stale`.
    stale: bool,
    /// By test: what its next run is expected to cost.
    costs: Vec<f64>,
    /// By test: one over the share of the scarcer resource that a run takes, or 0 where no run fits.
    appeal: Vec<f64>,
    /// What is paid, and what the runs in flight are expected to cost.
    committed: f64,
    owes: bool,
}

#[derive(Clone, Default)]
struct Account {
    min: u64,
    max: u64,
    launched: u64,
    in_flight: u64,
    mean_cost: f64,
    /// How many costs the mean is taken over.
    measured: f64,
}

impl Ledger {
    pub fn new(history: &History, request: &Request) -> Self {
        let account = |(test, cost): (usize, Option<f64>)| Account {
            min: request.min.get(test).copied().unwrap_or(0),
            max: request.max.get(test).copied().unwrap_or(u64::MAX),
            mean_cost: cost.unwrap_or(0.0),
            ..Account::default()
        };
        let mut accounts: Vec<_> = history.known_costs().into_iter().enumerate().map(account).collect();
        for run in history.runs().iter().filter(|run| run.cost.is_some() && run.status != Status::Skipped) {
            accounts[run.test.index()].measured += 1.0;
        }
        history.stated_costs().for_each(|(test, _)| accounts[test.index()].measured += 1.0);
        let (total, paid, stale, costs, appeal, committed, owes) = Default::default();
        let Request { runs, cost, .. } = *request;
        let mut ledger = Self { runs, cost, accounts, total, paid, stale, costs, appeal, committed, owes };
        ledger.update();
        ledger
    }

    fn update(&mut self) {
        // A test without a cost gets the median. A free one gets the lowest, or a cost limit would never be reached.
        let mut known: Vec<f64> = self.accounts.iter().map(|test| test.mean_cost).filter(|&cost| cost > 0.0).collect();
        let lowest = known.iter().copied().reduce(f64::min).unwrap_or(1.0);
        let median = median(&mut known).unwrap_or(1.0);
        let cost_of = |test: &Account| if test.measured > 0.0 { test.mean_cost.max(lowest) } else { median };
        self.costs = self.accounts.iter().map(cost_of).collect();

        let tests = || self.accounts.iter().zip(&self.costs);
        self.committed = tests().fold(self.paid, |sum, (test, cost)| sum + test.in_flight as f64 * cost);
        // Until some cost is known, 1 stands in, in a unit that may have nothing to do with the limit's.
        let fits = |cost: f64, limit: f64| match known.is_empty() {
            true => self.paid < limit,
            false => self.committed + cost <= limit * (1.0 + COST_TOLERANCE),
        };
        let appeal = |(test, &cost): (&Account, &f64)| match (self.runs, self.cost) {
            _ if test.launched >= test.max || self.cost.is_some_and(|limit| !fits(cost, limit)) => 0.0,
            (Some(_), None) => 1.0,
            (Some(runs), Some(limit)) => (runs as f64).min(limit / cost),
            (None, _) => lowest / cost,
        };
        self.appeal = tests().map(appeal).collect();
        self.owes = self.accounts.iter().any(|test| test.launched < test.min);
        self.stale = false;
    }

    /// Whether the limit on runs allows another. Call it before any other question.
    pub fn has_room(&mut self) -> bool {
        if self.stale {
            self.update();
        }
        self.total < self.runs.unwrap_or(MAX_RUNS)
    }

    pub fn launch(&mut self, test: usize) {
        let account = &mut self.accounts[test];
        (account.launched, account.in_flight) = (account.launched + 1, account.in_flight + 1);
        self.total += 1;
        self.stale |= self.cost.is_some() || account.launched >= account.max || account.launched == account.min;
    }

    pub fn finish(&mut self, test: usize, cost: Option<f64>) {
        let (account, cost) = (&mut self.accounts[test], cost.filter(|cost| (0.0..=Cost::MAX).contains(cost)));
        account.in_flight = account.in_flight.saturating_sub(1);
        if let Some(cost) = cost {
            account.measured += 1.0;
            account.mean_cost += (cost - account.mean_cost) / account.measured;
        }
        self.paid += cost.filter(|&cost| cost > 0.0).unwrap_or(self.costs[test]);
        self.stale |= cost.is_some() || self.cost.is_some();
    }

    pub fn abandon(&mut self, test: usize) {
        let account = &mut self.accounts[test];
        if account.in_flight > 0 {
            (account.launched, account.in_flight) = (account.launched - 1, account.in_flight - 1);
            (self.total, self.stale) = (self.total - 1, true);
        }
    }

    pub fn retire(&mut self, test: usize) {
        (self.accounts[test].min, self.accounts[test].max, self.stale) = (0, 0, true);
    }

    pub fn appeal(&self) -> &[f64] {
        &self.appeal
    }

    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    pub fn launched(&self, test: usize) -> u64 {
        self.accounts[test].launched
    }

    /// The runs that each test would have had by now, had all that may run been treated alike, and at least 1.
    pub fn equal_share(&self) -> u64 {
        (self.total / self.accounts.iter().filter(|test| test.max > 0).count().max(1) as u64).max(1)
    }

    /// A test that is still short of its fewest runs.
    pub fn owed(&self) -> Option<usize> {
        self.owes.then(|| self.least_run(|test| self.launched(test) < self.accounts[test].min))?
    }

    /// Of the wanted tests that fit, the one with the fewest runs.
    pub fn least_run(&self, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let tests = (0..self.accounts.len()).filter(|&test| self.appeal[test] > 0.0 && wanted(test));
        tests.min_by_key(|&test| self.launched(test))
    }

    /// The share of the budget that is not yet committed, if there is a budget.
    pub fn share_left(&self) -> Option<f64> {
        let used = [self.runs.map(|runs| self.total as f64 / runs as f64), self.cost.map(|cost| self.committed / cost)];
        used.into_iter().flatten().reduce(f64::max).map(|used| (1.0 - used).max(0.0))
    }

    /// The runs of every test that the rest of the budget would buy. Without a budget there is no end to them.
    pub fn seeds_left(&self) -> f64 {
        let costs = || self.accounts.iter().zip(&self.costs).filter(|(test, _)| test.max > 0).map(|(_, cost)| cost);
        let by_runs = self.runs.map(|runs| runs.saturating_sub(self.total) as f64 / costs().count() as f64);
        let by_cost = self.cost.map(|cost| (cost - self.committed).max(0.0) / costs().sum::<f64>());
        by_runs.into_iter().chain(by_cost).fold(f64::INFINITY, f64::min)
    }

    /// The request for what is left of the budget.
    pub fn rest(&self) -> Request {
        Request {
            runs: self.runs.map(|runs| runs.saturating_sub(self.total)),
            cost: self.cost.map(|cost| (cost - self.committed).max(0.0)),
            max: self.accounts.iter().map(|test| test.max.saturating_sub(test.launched)).collect(),
            ..Request::default()
        }
    }
}
