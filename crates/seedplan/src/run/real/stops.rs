//! When a regression stops before its budget is spent, and when a test does.

use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::{Outcome, Tally};
use crate::base::TestId;

/// A command is taken to be wrong once this many tests have had twice as many runs, and none has worked.
const SUSPECT_TESTS: usize = 5;
/// A farm is taken to be broken once it has lost everything in flight this many times over, and ten runs more.
const LOST_WAVES: usize = 3;

/// The reasons to stop that a user may ask for, beside the budget.
#[derive(Clone, Debug, Default)]
pub struct Stops {
    /// The time from the start at which runs in flight are ended.
    pub deadline: Option<Duration>,
    /// The share of all weight to cover, from 0 to 1.
    pub coverage: Option<f64>,
    /// Whether to stop at the first failure.
    pub first_failure: bool,
    /// How many runs in a row may cover nothing new, beside each test's first since the last new point.
    pub plateau: Option<u64>,
    /// After how many runs a test that has never passed with coverage gets no more. `None` never gives up.
    pub give_up: Option<u64>,
}

/// Why a regression stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It made all its runs.
    Runs,
    /// No more runs fit its cost.
    Cost,
    /// Its time was up.
    Deadline,
    /// It reached its coverage goal.
    Coverage,
    /// A run failed.
    Failure,
    /// Runs had stopped covering anything new.
    Plateau,
    /// Every test has had its most runs, or was given up.
    Exhausted,
    /// Its first runs all went wrong, so the command probably is.
    NothingWorks,
    /// The farm loses every run.
    FarmLosesRuns,
    /// It was interrupted.
    Interrupted,
}

impl Stop {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Runs => "runs",
            Self::Cost => "cost",
            Self::Deadline => "deadline",
            Self::Coverage => "coverage",
            Self::Failure => "failure",
            Self::Plateau => "plateau",
            Self::Exhausted => "exhausted",
            Self::NothingWorks => "nothing-works",
            Self::FarmLosesRuns => "farm-loses-runs",
            Self::Interrupted => "interrupted",
        }
    }
}

/// Follows the outcomes, and applies the [`Stops`] to them.
#[derive(Default)]
pub(super) struct StopRules {
    stops: Stops,
    /// By test: its runs so far, or `None` once one has passed with coverage.
    runs_without_success: HashMap<TestId, Option<u64>>,
    given_up: HashSet<TestId>,
    /// The tests that have run since the last new point, with the one that found it.
    plateau_tests: HashSet<TestId>,
    /// Their runs since then, beside the first of each.
    plateau_runs: u64,
    /// Since the regression began, or was resumed.
    verdicts: usize,
    lost_in_a_row: usize,
    has_failure: bool,
    has_unstarted: bool,
}

impl StopRules {
    pub fn new(stops: &Stops) -> Self {
        Self { stops: stops.clone(), ..Self::default() }
    }

    /// Takes in a run. Returns whether its test is now to be given up.
    pub fn observe(&mut self, test: TestId, outcome: &Outcome, new_points: usize) -> bool {
        if outcome.status().is_none() {
            self.lost_in_a_row += usize::from(*outcome != Outcome::Cancelled);
            return false;
        }
        (self.lost_in_a_row, self.verdicts) = (0, self.verdicts + 1);
        self.has_failure |= outcome.is_failure();
        self.has_unstarted |= *outcome == Outcome::NotStarted;
        if new_points > 0 {
            (self.plateau_tests, self.plateau_runs) = Default::default();
        }
        // Many dull tests in a row, as in the trials, say nothing of the others.
        self.plateau_runs += u64::from(!self.plateau_tests.insert(test));
        let runs = self.runs_without_success.entry(test).or_insert(Some(0));
        *runs = runs.filter(|_| *outcome != Outcome::Passed).map(|runs| runs + 1);
        let gives_up = runs.is_some() && *runs == self.stops.give_up;
        gives_up && self.given_up.insert(test)
    }

    pub fn has_given_up(&self, test: TestId) -> bool {
        self.given_up.contains(&test)
    }

    /// A user who resumes has seen the trouble so far, and wants to go on.
    pub fn forget_failures(&mut self) {
        (self.verdicts, self.lost_in_a_row, self.has_failure, self.has_unstarted) = (0, 0, false, false);
    }

    pub fn reason_to_stop(&self, tally: &Tally, jobs: usize) -> Option<Stop> {
        let reasons = [
            (self.stops.first_failure && self.has_failure, Stop::Failure),
            (tally.points > 0 && self.stops.coverage.is_some_and(|goal| tally.coverage() >= goal), Stop::Coverage),
            (self.stops.plateau.is_some_and(|runs| self.plateau_runs >= runs), Stop::Plateau),
            (self.lost_in_a_row >= LOST_WAVES * jobs + 10, Stop::FarmLosesRuns),
        ];
        reasons.into_iter().find_map(|(holds, stop)| holds.then_some(stop))
    }

    /// Whether the command looks wrong. Bad runs end first, so a run in flight may yet prove it right.
    pub fn suspects_command(&self, tally: &Tally) -> bool {
        let is_widespread = self.runs_without_success.len() >= SUSPECT_TESTS && self.verdicts >= 2 * SUSPECT_TESTS;
        self.stops.give_up.is_some() && tally.passed == 0 && (self.has_unstarted || is_widespread)
    }
}
