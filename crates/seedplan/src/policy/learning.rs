//! The default policy: greedy on the history's `backlog` and the `novelty` of each test together.
//!
//! `docs/policies.md` has the reasoning and the measurements.

use super::Setup;
use super::backlog::Backlog;
use super::belief::Belief;
use super::families::families;
use super::ledger::Ledger;
use super::novelty::{Finds, Novelty};
use crate::{Id, Model, PointId};

/// A test that has failed this often without ever giving coverage gets one trial run in a regression.
const TRIAL_FAILURES: f64 = 3.0;
/// Once trials have taken this share of the budget, a test waits for its own until a relative shows promise.
const TRIAL_SHARE: f64 = 0.125;
/// A test on trial that holds more than this share of the runs in flight gets no more, since it may hang.
const TRIAL_SLOTS: f64 = 0.25;
/// Each time that the regression grows by this factor, every family is owed one more run.
const SECOND_LOOK: u64 = 4;
/// With less than this share of the budget left, a second look comes too late to pay.
const LOOK_UNTIL: f64 = 0.5;
/// The rest of a regression counts as at most so many runs of every test, since it may end before its budget does.
const MAX_HORIZON: f64 = 3.0;
/// A point that no run has hit counts for more than a known one: other tests are less likely to cover it anyway.
const UNSEEN_WORTH: f64 = 3.0;
/// What a test took from the backlog counts for less than the history's rates, which know what is left of it.
const TAKEN_WORTH: f64 = 0.5;

#[derive(Clone)]
pub(super) struct Learner {
    tests: Vec<Knowledge>,
    backlog: Backlog,
    /// `None` for a probability table, which has no runs to count.
    novelty: Option<Novelty>,
    /// Of unseen points and of the backlog. `None` when a run has ended since they were counted.
    finds: Option<(Finds, Vec<f64>)>,
}

/// How well a test is known.
#[derive(Clone, Default)]
struct Knowledge {
    family: usize,
    /// Whether some run of it has given coverage.
    reported: bool,
    /// Its runs in the history.
    past_runs: f64,
    /// Those, and its runs that have finished since.
    runs: f64,
}

impl Learner {
    pub fn new(&Setup { history, selection, .. }: &Setup, model: &Model) -> Self {
        let backlog = Backlog::new(model);
        let families = families(history.tests().iter().map(|(_, name)| name));
        let mut tests: Vec<_> = families.into_iter().map(|family| Knowledge { family, ..Default::default() }).collect();
        if let Some(rates) = history.probabilities() {
            for known in tests.iter_mut().take(rates.len()) {
                (known.reported, known.past_runs, known.runs) = (true, f64::INFINITY, f64::INFINITY);
            }
            return Self { tests, backlog, novelty: None, finds: None };
        }
        let mut novelty = Novelty::new(tests.len());
        novelty.add_points(selection.weights());
        for run in history.runs().iter().filter(|run| selection.is_sample(run)) {
            let known = &mut tests[run.test.index()];
            (known.past_runs, known.runs) = (known.past_runs + 1.0, known.runs + 1.0);
            if let Some(coverage) = selection.coverage_of(run) {
                known.reported = true;
                novelty.add_run(run.test.index(), coverage.hits.iter());
            }
        }
        novelty.begin();
        Self { tests, backlog, novelty: Some(novelty), finds: None }
    }

    pub fn add_points(&mut self, weights: &[f64]) {
        self.novelty.iter_mut().for_each(|novelty| novelty.add_points(weights));
    }

    pub fn observe(&mut self, model: &Model, test: usize, hits: Option<&[PointId]>) {
        self.tests[test].runs += 1.0;
        self.tests[test].reported |= hits.is_some();
        if let Some(hits) = hits {
            self.novelty.iter_mut().for_each(|novelty| novelty.add_run(test, hits.iter().copied()));
            self.backlog.add_run(model, test, self.tests[test].past_runs, hits);
            self.finds = None;
        }
    }

    pub fn choose(&mut self, belief: &mut Belief, ledger: &Ledger) -> Option<usize> {
        let left = ledger.share_left().unwrap_or(1.0);
        // By family: its runs, launched ones too, and whether any has given coverage.
        let mut families = vec![(0.0, false); self.tests.len()];
        for (test, known) in self.tests.iter().enumerate() {
            let (runs, reported) = &mut families[known.family];
            (*runs, *reported) = (*runs + known.runs + belief.pending(test) as f64, *reported || known.reported);
        }
        let trials = self.trials(belief, ledger, &families);
        let is_urgent = |&&test: &&usize| left > 1.0 - TRIAL_SHARE || !families[self.tests[test].family].1;
        if let Some(&test) = trials.iter().find(is_urgent) {
            return Some(test);
        }
        // One unlucky run must not hide a whole family.
        let owed = if left > LOOK_UNTIL { f64::from(1 + ledger.equal_share().ilog(SECOND_LOOK)) } else { 0.0 };
        let is_neglected = |known: &Knowledge| known.reported && families[known.family].0 < owed;
        ledger.least_run(|test| is_neglected(&self.tests[test])).or_else(|| {
            let leader = self.most_promising(belief, ledger)?;
            // A relative that has not run may be better still.
            trials.into_iter().find(|&test| self.tests[test].family == self.tests[leader].family).or(Some(leader))
        })
    }

    /// The tests that are due a trial, in their order. One that has yet to show any coverage keeps an equal share of the
    /// runs, and families take turns.
    fn trials(&self, belief: &Belief, ledger: &Ledger, families: &[(f64, bool)]) -> Vec<usize> {
        let share = ledger.equal_share();
        let is_due = |&test: &usize| {
            let known = &self.tests[test];
            let allowance = if known.runs < TRIAL_FAILURES { share } else { 1 };
            let hogs = belief.pending(test) as f64 > TRIAL_SLOTS * belief.all_pending() as f64;
            !known.reported && !hogs && ledger.launched(test) < allowance && ledger.appeal()[test] > 0.0
        };
        let mut due: Vec<_> = (0..self.tests.len()).filter(is_due).collect();
        due.sort_by_key(|&test| (ledger.launched(test), families[self.tests[test].family].0 as u64));
        due
    }

    /// The test with the most promise for its price.
    fn most_promising(&mut self, belief: &mut Belief, ledger: &Ledger) -> Option<usize> {
        let Self { tests, backlog, novelty, finds } = self;
        let Some(novelty) = novelty else {
            return backlog.leader(belief.worth_in_matrix(), 0.0, ledger.appeal(), |_, gain| gain);
        };
        let horizon = ledger.seeds_left().min(MAX_HORIZON);
        let (unseen, taken) = &*finds.get_or_insert_with(|| (novelty.count(), backlog.taken(horizon)));
        let pending: Vec<f64> = (0..tests.len()).map(|test| belief.pending(test) as f64).collect();
        let promise = |test: usize, gain: f64| {
            let Knowledge { past_runs, runs, .. } = tests[test];
            // The history's rates allow for runs in flight. The counts take them to have found nothing.
            let landed = if novelty.is_spent(test) { 0.0 } else { runs / (runs + pending[test]).max(1.0) };
            let found = landed * unseen.weights[test];
            // One standard error more, so that a few unlucky runs do not end a test.
            let hoped = found + (found * unseen.dispersion).sqrt();
            (past_runs * gain + TAKEN_WORTH * landed * taken[test] + UNSEEN_WORTH * hoped) / runs.max(1.0)
        };
        backlog.leader(belief.worth_in_matrix(), horizon, ledger.appeal(), promise)
    }
}
