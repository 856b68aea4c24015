//! The default policy: greedy on what the history's model and this regression's own finds say together.
//!
//! `docs/policies.md` has the reasoning and the measurements.

use super::Setup;
use super::belief::Belief;
use super::families::families;
use super::ledger::Ledger;
use super::novelty::{Finds, Novelty};
use crate::{Id, PointId, kernel};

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
/// The model's gain counts as this many runs for each that it was fitted to, since the count knows them too.
const MODEL_TRUST: f64 = 0.5;
/// One choice visits at most twice this many entries of the matrix: 1 to 2 ms.
const CHOICE_WORK: u64 = 400_000;

#[derive(Clone)]
pub(super) struct Learner {
    tests: Vec<Knowledge>,
    /// `None` for a probability table, which is taken as exact.
    novelty: Option<Novelty>,
    /// `None` when a run has ended since they were counted.
    finds: Option<Finds>,
    /// By test: what the model expected of it when that was last worked out.
    gains: Vec<f64>,
    /// The test whose gain has waited longest.
    stalest: usize,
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
    pub fn new(&Setup { history, selection, .. }: &Setup, belief: &mut Belief) -> Self {
        let (worth, matrix) = belief.worth_in_matrix();
        let gains = matrix.map_tests(|test| matrix.gain(test, worth));
        let families = families(history.tests().iter().map(|(_, name)| name));
        let mut tests: Vec<_> = families.into_iter().map(|family| Knowledge { family, ..Default::default() }).collect();
        if let Some(rates) = history.probabilities() {
            tests.iter_mut().zip(rates).for_each(|(test, _)| (test.reported, test.runs) = (true, f64::INFINITY));
            return Self { tests, novelty: None, finds: None, gains, stalest: 0 };
        }
        let mut learner = Self { novelty: Some(Novelty::new(tests.len())), tests, finds: None, gains, stalest: 0 };
        learner.add_points(selection.weights());
        for run in history.runs().iter().filter(|run| selection.is_sample(run)) {
            learner.observe(run.test.index(), selection.coverage_of(run).map(|coverage| coverage.hits.iter()));
        }
        learner.tests.iter_mut().for_each(|test| test.past_runs = test.runs);
        learner.novelty.iter_mut().for_each(Novelty::begin);
        learner
    }

    pub fn add_points(&mut self, weights: &[f64]) {
        self.novelty.iter_mut().for_each(|novelty| novelty.add_points(weights));
    }

    pub fn observe(&mut self, test: usize, hits: Option<impl Iterator<Item = PointId>>) {
        self.tests[test].runs += 1.0;
        self.tests[test].reported |= hits.is_some();
        if let (Some(novelty), Some(hits)) = (&mut self.novelty, hits) {
            novelty.add_run(test, hits);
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
            let leader = self.most_promising(belief, ledger.appeal())?;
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

    /// The test with the most promise for its price. Where the matrix is too large to go through for every choice,
    /// the stalest gains are worked out again, and then those of the leaders.
    fn most_promising(&mut self, belief: &mut Belief, appeal: &[f64]) -> Option<usize> {
        let Self { tests, novelty, finds, gains, stalest } = self;
        let finds = novelty.as_mut().map(|novelty| &*finds.get_or_insert_with(|| novelty.count()));
        let pending: Vec<f64> = (0..tests.len()).map(|test| belief.pending(test) as f64).collect();
        let promise = |test: usize, gain: f64| {
            let (Some(finds), &Knowledge { past_runs, runs, .. }) = (finds, &tests[test]) else { return gain };
            // The model allows for runs in flight. The count takes them to have found nothing.
            let (trust, counted) =
                (MODEL_TRUST * past_runs, finds.weights[test] * runs / (runs + pending[test]).max(1.0));
            let found = trust * gain + counted;
            // One standard error more, so that a few unlucky runs do not end a test.
            (found + (found * finds.dispersion).sqrt()) / (trust + runs).max(1.0)
        };

        let ((worth, matrix), count, mut work) = (belief.worth_in_matrix(), tests.len(), 0);
        let mut fresh = vec![false; count];
        for test in (*stalest..count).chain(0..*stalest).filter(|&test| appeal[test] > 0.0) {
            if work > CHOICE_WORK {
                *stalest = test;
                break;
            }
            (gains[test], fresh[test]) = (matrix.gain(test, worth), true);
            work += matrix.row_work(test);
        }
        let mut promises: Vec<f64> = (0..count).map(|test| promise(test, gains[test])).collect();
        while work <= 2 * CHOICE_WORK {
            let leader = kernel::highest_product(&promises, appeal).filter(|&leader| !fresh[leader]);
            let Some(test) = leader else { break };
            (gains[test], fresh[test]) = (matrix.gain(test, worth), true);
            promises[test] = promise(test, gains[test]);
            work += matrix.row_work(test) + count as u64;
        }
        promises.iter_mut().zip(fresh).filter(|(_, fresh)| !fresh).for_each(|(promise, _)| *promise = 0.0);
        kernel::highest_product(&promises, appeal)
    }
}
