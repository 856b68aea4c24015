//! What each test has done so far, brought up to date one cycle at a time.

use foldhash::HashSet;

use crate::base::cost::median;
use crate::base::{Id, Names, TestId};
use crate::history::Status;
use crate::history::results::{Cycle, Execution, Fact, Results};

/// The weight of the newest cycle in a test's decayed failure rate.
const DECAY: f64 = 0.3;
/// A test's cost is the mean of about this many of its last cycles.
const COST_MEMORY: u32 = 10;

/// One test's record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Track {
    /// How often it ran.
    pub executions: u32,
    /// How often it failed. A flaky execution did, at first.
    pub failures: u32,
    /// The distinct defects that it found.
    pub defects: u32,
    /// The cycles that it ran in.
    pub cycles: u32,
    /// Whether it failed in each of the last 32 of those, with the newest in the lowest bit.
    pub verdicts: u32,
    /// When it last ran, in seconds since 1970.
    pub last_run: Option<i64>,
    pub(super) first_run: Option<i64>,
    pub(super) failing_cycles: u32,
    /// The cycles whose verdict differed from the one before, or that had both.
    pub(super) flips: u32,
    /// The last cycle that it ran in, counted from 1.
    pub last_cycle: u32,
    /// The weight that its decayed sums have gathered: from 0 for a test that never ran, towards 1.
    pub(super) evidence: f64,
    pub(super) decayed: f64,
    /// Whether its last cycle ended with a failure, and not with a retry that passed.
    pub(super) ended_failing: bool,
    /// A fast-decaying sum of that.
    pub(super) unresolved: f64,
    /// The share of the tests that failed in its last cycle.
    pub(super) last_rate: f64,
    /// A decayed sum of how much more it failed than the other tests of its cycles.
    pub(super) excess_failures: f64,
    cost: f64,
    costed_cycles: u32,
}

/// What one test did in one cycle.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub test: TestId,
    executions: u32,
    failures: u32,
    has_passed: bool,
    ended_failing: bool,
    first_run: Option<i64>,
    last_run: Option<i64>,
    cost: f64,
    costed: u32,
}

impl Outcome {
    pub fn failed(&self) -> bool {
        self.failures > 0
    }

    /// The mean cost of its executions.
    pub fn cost(&self) -> Option<f64> {
        (self.costed > 0).then(|| self.cost / f64::from(self.costed))
    }

    fn add(&mut self, execution: &Execution) {
        let time = execution.time();
        self.executions += 1;
        self.failures += u32::from(execution.status != Status::Passed);
        self.has_passed |= execution.status != Status::Failed;
        if time >= self.last_run {
            (self.last_run, self.ended_failing) = (time, execution.status == Status::Failed);
        }
        self.first_run = earlier(self.first_run, time);
        self.cost += execution.cost().unwrap_or(0.0);
        self.costed += u32::from(execution.cost().is_some());
    }
}

fn earlier(one: Option<i64>, other: Option<i64>) -> Option<i64> {
    one.into_iter().chain(other).min()
}

pub(super) struct Past<'a> {
    pub results: &'a Results,
    /// Executions on later days are not seen.
    until: i64,
    tracks: Vec<Track>,
    /// The cycles so far.
    pub cycles: u32,
    /// Sums over the tests of all cycles.
    failing: f64,
    ran: f64,
    /// The sum of the logarithms of the tests' first costs, and their number.
    log_costs: (f64, f64),
    pub has_dates: bool,
    defect_names: Names<u32>,
    defects: HashSet<(TestId, u32)>,
    /// By test: where its outcome was last put.
    places: Vec<u32>,
}

impl<'a> Past<'a> {
    /// Before the first cycle.
    pub fn new(results: &'a Results, until: i64) -> Self {
        let (cycles, failing, ran, log_costs, has_dates, defect_names, defects) = Default::default();
        let (tracks, places) = (vec![Track::default(); results.tests().len()], vec![0; results.tests().len()]);
        Self { results, until, tracks, cycles, failing, ran, log_costs, has_dates, defect_names, defects, places }
    }

    pub fn track(&self, test: TestId) -> &Track {
        &self.tracks[test.index()]
    }

    /// How often a test fails in a cycle, over all tests. Never 0 or 1.
    pub fn base_rate(&self) -> f64 {
        (self.failing + 0.5) / (self.ran + 1.0)
    }

    /// A failure rate in which each older cycle counts less, and which starts from the base rate.
    pub fn decayed_rate(&self, test: TestId) -> f64 {
        self.track(test).decayed + (1.0 - self.track(test).evidence) * self.base_rate()
    }

    /// What the catalogue says that a test costs, or else what it has cost lately.
    pub fn cost(&self, test: TestId) -> Option<f64> {
        let track = self.track(test);
        self.results.catalogue.fact(Fact::Cost).get(test).or((track.costed_cycles > 0).then_some(track.cost))
    }

    /// The geometric mean of the costs that tests had when they first ran.
    pub fn usual_cost(&self) -> Option<f64> {
        (self.log_costs.1 > 0.0).then(|| (self.log_costs.0 / self.log_costs.1).exp())
    }

    /// The cost of each test. One without a cost gets the median of the others.
    pub fn costs(&self, tests: &[TestId]) -> Vec<f64> {
        let median = median(&mut Vec::from_iter(tests.iter().filter_map(|&test| self.cost(test))));
        tests.iter().map(|&test| self.cost(test).or(median).or(self.usual_cost()).unwrap_or(1.0)).collect()
    }

    /// What each test did in a cycle.
    pub fn outcomes(&mut self, cycle: &Cycle) -> Vec<Outcome> {
        let mut outcomes: Vec<Outcome> = Vec::with_capacity(cycle.executions.len());
        for execution in cycle.executions.iter().filter(|execution| execution.is_known_at(self.until)) {
            let (test, place) = (execution.test, &mut self.places[execution.test.index()]);
            if outcomes.get(*place as usize).is_none_or(|outcome| outcome.test != test) {
                *place = outcomes.len() as u32;
                outcomes.push(Outcome { test, ..Outcome::default() });
            }
            outcomes[*place as usize].add(execution);
        }
        outcomes
    }

    /// Moves past a cycle, given its [`Self::outcomes`].
    pub fn take(&mut self, cycle: &Cycle, outcomes: &[Outcome]) {
        let (failing, ran) = (outcomes.iter().filter(|outcome| outcome.failed()).count() as f64, outcomes.len() as f64);
        // A cycle of a few tests says little about how hard it was.
        let rate = (failing + 2.0 * self.base_rate()) / (ran + 2.0);
        self.cycles += u32::from(!outcomes.is_empty());
        (self.failing, self.ran) = (self.failing + failing, self.ran + ran);
        for outcome in outcomes {
            let track = &mut self.tracks[outcome.test.index()];
            if let Some(cost) = outcome.cost().filter(|&cost| cost > 0.0 && track.costed_cycles == 0) {
                self.log_costs = (self.log_costs.0 + cost.ln(), self.log_costs.1 + 1.0);
            }
            track.take(outcome, rate);
            track.last_cycle = self.cycles;
            self.has_dates |= outcome.last_run.is_some();
        }
        for execution in
            cycle.executions.iter().filter(|execution| execution.has_defects() && execution.is_known_at(self.until))
        {
            for defect in self.results.defects_of(execution) {
                let is_new = self.defects.insert((execution.test, self.defect_names.intern(&defect.to_lowercase())));
                self.tracks[execution.test.index()].defects += u32::from(is_new);
            }
        }
    }
}

impl Track {
    /// `rate` is the share of the cycle's tests that failed.
    fn take(&mut self, outcome: &Outcome, rate: f64) {
        let (bit, failed) = (u32::from(outcome.failed()), f64::from(outcome.failed()));
        let has_changed = self.cycles > 0 && self.verdicts & 1 != bit;
        self.flips += u32::from(has_changed || outcome.failed() && outcome.has_passed);
        self.executions += outcome.executions;
        self.failures += outcome.failures;
        self.cycles += 1;
        self.failing_cycles += bit;
        self.verdicts = self.verdicts << 1 | bit;
        self.first_run = earlier(self.first_run, outcome.first_run);
        self.last_run = self.last_run.max(outcome.last_run);
        // Sums that decay for ever would become subnormal numbers, which are slow.
        let flushed = |sum: f64| if sum.abs() < 1e-100 { 0.0 } else { sum };
        self.evidence += DECAY * (1.0 - self.evidence);
        self.decayed = flushed(self.decayed + DECAY * (failed - self.decayed));
        self.excess_failures += DECAY * (failed - rate - self.excess_failures);
        self.ended_failing = outcome.ended_failing;
        self.unresolved = flushed(0.5 * (self.unresolved + f64::from(outcome.ended_failing)));
        self.last_rate = rate;
        if let Some(cost) = outcome.cost() {
            self.costed_cycles += 1;
            self.cost += (cost - self.cost) / f64::from(self.costed_cycles.min(COST_MEMORY));
        }
    }
}
