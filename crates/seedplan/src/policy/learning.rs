//! The default policy: greedy on the history's `backlog` and the `novelty` of each test together.
//!
//! `docs/policies.md` has the reasoning and the measurements.

use super::Setup;
use super::backlog::Backlog;
use super::belief::Belief;
use super::families::families;
use super::knowledge::Knowledge;
use super::ledger::Ledger;
use super::novelty::{Finds, Novelty};
use super::past::Past;
use crate::base::{Id, PointId};
use crate::estimate::Model;

/// Once trials have taken this share of the budget, a test waits for its own until a relative shows promise.
const TRIAL_SHARE: f64 = 0.125;
/// A test that may hang gets no more runs while it holds more than this share of those in flight.
const DOUBTFUL_SLOTS: f64 = 0.25;
/// This share of the budget goes to the tests that have been idle longest, in case they have changed.
const RECHECK_SHARE: f64 = 1.0 / 32.0;
/// Changes come together, so each that is found earns so many rechecks.
const RECHECKS_BY_CHANGE: usize = 8;
/// Each time that the regression grows by this factor, every family is owed one more run.
const SECOND_LOOK: u64 = 4;
/// With less than this share of the budget left, a second look or a recheck comes too late to pay.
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

impl Learner {
    pub fn new(&Setup { history, selection, .. }: &Setup, pasts: Vec<Past>, model: &Model) -> Self {
        let mut novelty = Novelty::new(pasts.len());
        novelty.add_points(selection.weights());
        for run in pasts.iter().flat_map(|past| &past.runs) {
            selection.coverage_of(run).inspect(|coverage| novelty.add_run(run.test.index(), coverage.hits.iter()));
        }
        novelty.begin();
        let newest_cycle =
            pasts.iter().filter_map(|past| past.newest).max_by_key(|run| run.recency).and_then(|run| run.cycle);
        let families = families(history.tests().iter().map(|(_, name)| name));
        let mut tests: Vec<_> =
            families.into_iter().zip(pasts).map(|(family, past)| Knowledge::new(family, past, newest_cycle)).collect();
        let table = history.probabilities();
        for known in tests.iter_mut().take(table.map_or(0, <[_]>::len)) {
            (known.works, known.past_runs, known.runs) = (true, f64::INFINITY, f64::INFINITY);
        }
        Self { tests, backlog: Backlog::new(model), novelty: table.is_none().then_some(novelty), finds: None }
    }

    pub fn add_points(&mut self, weights: &[f64]) {
        self.novelty.iter_mut().for_each(|novelty| novelty.add_points(weights));
    }

    pub fn reweigh(&mut self, points: &[(PointId, f64)]) {
        self.novelty.iter_mut().for_each(|novelty| novelty.reweigh(points));
        self.finds = None;
    }

    pub fn observe(&mut self, belief: &Belief, test: usize, hits: Option<&[PointId]>) {
        let Self { tests, backlog, novelty, finds } = self;
        let is_fruitful = hits.is_some_and(|hits| backlog.add_run(belief.model(), test, tests[test].past_runs, hits));
        tests[test].observe(hits, is_fruitful, |point| belief.knows(point));
        if let (Some(novelty), Some(hits)) = (novelty, hits) {
            if tests[test].has_changed() {
                novelty.disown_past(test);
            }
            novelty.add_run(test, hits.iter().copied());
            *finds = None;
        }
    }

    pub fn choose(&mut self, belief: &mut Belief, ledger: &Ledger) -> Option<usize> {
        let left = ledger.share_left().unwrap_or(1.0);
        // By family: its runs, launched ones too, and whether any of its tests works.
        let mut families = vec![(0.0, false); self.tests.len()];
        for (test, known) in self.tests.iter().enumerate() {
            let (runs, works) = &mut families[known.family];
            (*runs, *works) = (*runs + known.runs + belief.pending(test) as f64, *works || known.works);
        }
        let trials = self.trials(belief, ledger, &families);
        let is_urgent = |&&test: &&usize| left > 1.0 - TRIAL_SHARE || !families[self.tests[test].family].1;
        if let Some(test) = trials.iter().find(is_urgent).copied().or_else(|| self.recheck(belief, ledger, left)) {
            return Some(test);
        }
        // One unlucky run must not hide a whole family.
        let owed = if left > LOOK_UNTIL { f64::from(1 + ledger.equal_share().ilog(SECOND_LOOK)) } else { 0.0 };
        let is_neglected = |known: &Knowledge| known.works && families[known.family].0 < owed;
        ledger.least_run(|test| is_neglected(&self.tests[test])).or_else(|| {
            let Some(leader) = self.most_promising(belief, ledger) else {
                return ledger.least_run(|test| !may_hang(&self.tests[test], belief, test));
            };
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
            let allowance = if known.is_broken() { 1 } else { share };
            let has_room = ledger.launched(test) < allowance && ledger.appeal()[test] > 0.0;
            !known.works && has_room && !may_hang(known, belief, test)
        };
        let mut due: Vec<_> = (0..self.tests.len()).filter(is_due).collect();
        due.sort_by_key(|&test| (ledger.launched(test), families[self.tests[test].family].0 as u64));
        due
    }

    /// A test whose history may no longer hold.
    fn recheck(&self, belief: &Belief, ledger: &Ledger, left: f64) -> Option<usize> {
        ledger.least_run(|test| self.tests[test].is_suspect() && belief.pending(test) == 0).or_else(|| {
            let idle = || self.tests.iter().enumerate().filter_map(|(test, known)| Some((known.idle_since?, test)));
            let earned = RECHECKS_BY_CHANGE * self.tests.iter().filter(|known| known.has_changed()).count();
            let done = idle().filter(|&(_, test)| ledger.launched(test) > 0).count();
            let is_due = left > 1.0 - RECHECK_SHARE || left > LOOK_UNTIL && done < earned;
            let waiting =
                idle().filter(|&(_, test)| is_due && ledger.launched(test) == 0 && ledger.appeal()[test] > 0.0);
            waiting.min().map(|(_, test)| test)
        })
    }

    /// The test with the most promise for its price.
    fn most_promising(&mut self, belief: &mut Belief, ledger: &Ledger) -> Option<usize> {
        let Self { tests, backlog, novelty, finds } = self;
        let is_safe = |test: usize| !may_hang(&tests[test], belief, test);
        let has_choice = ledger.least_run(is_safe).is_some();
        let is_open = |test: usize| tests[test].works && (is_safe(test) || !has_choice);
        let appeal: Vec<f64> = (0..tests.len())
            .map(|test| f64::from(is_open(test)) * tests[test].credit() * ledger.appeal()[test])
            .collect();
        let Some(novelty) = novelty else {
            return backlog.leader(belief.worth_in_matrix(), 0.0, &appeal, |_, gain| gain);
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
        backlog.leader(belief.worth_in_matrix(), horizon, &appeal, promise)
    }
}

/// Whether a test holds many slots, though it has yet to show in this regression that it ends and works.
fn may_hang(known: &Knowledge, belief: &Belief, test: usize) -> bool {
    !(known.has_ended && known.works) && belief.pending(test) as f64 > DOUBTFUL_SLOTS * belief.all_pending() as f64
}
