//! The policies that learn as they go. Each takes the test whose next run scores most for its price.
//!
//! For coverage, the score is what the run should take from the history's `backlog`, plus its `novelty`. For bugs, its
//! gain in `deep_bugs` is added. Tests that have never run, or may have changed, go first.
//! `docs/policies.md` has the reasoning and the measurements.

use super::backlog::Backlog;
use super::belief::Belief;
use super::deep_bugs::DeepBugs;
use super::knowledge::Knowledge;
use super::ledger::Ledger;
use super::novelty::{Finds, Novelty};
use super::{Policy, Setup};
use crate::base::{Id, PointId, TestId};
use crate::estimate::{Evidence, Model};
use crate::evidence::RecentRuns;
use crate::solve::plan::floor_of;

/// A test that may hang gets no more runs while it holds more than this share of those in flight.
const DOUBTFUL_SLOTS: f64 = 0.25;
/// This share of the budget goes to the tests that have been idle longest, in case they have changed.
const RECHECK_SHARE: f64 = 1.0 / 32.0;
/// Changes come together, so each that is found earns so many rechecks.
const RECHECKS_BY_CHANGE: usize = 8;
/// Each time that the regression grows by this factor, every test is owed one more run.
const SECOND_LOOK: u64 = 4;
/// With less than this share of the budget left, a second look or a recheck comes too late to pay.
const LOOK_UNTIL: f64 = 0.5;
/// The rest of a regression counts as at most so many runs of every test, since it may end before its budget does.
const MAX_HORIZON: f64 = 3.0;
/// A bug, or a point that no run has hit, counts for more than a known point, which other tests may cover anyway.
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
    /// `None` where only coverage counts.
    deep_bugs: Option<DeepBugs>,
    /// Whether every test keeps a share of equal seeds. It does for bugs, if the budget has a run for each.
    has_floor: bool,
}

impl Learner {
    /// `evidence` holds the runs of the `pasts`, and `model` is made from it.
    pub fn new(setup: &Setup, pasts: Vec<RecentRuns>, evidence: &Evidence, model: &Model, ledger: &Ledger) -> Self {
        let &Setup { history, selection, policy, .. } = setup;
        let mut novelty = Novelty::new(pasts.len());
        novelty.add_points(selection.weights());
        for run in pasts.iter().flat_map(|past| &past.runs) {
            selection.coverage_of(run).inspect(|coverage| novelty.add_run(run.test.index(), coverage.hits.iter()));
        }
        novelty.begin();

        let newest_run = pasts.iter().filter_map(|past| past.newest).max_by_key(|run| run.recency);
        let newest_cycle = newest_run.and_then(|run| run.cycle);
        let mut tests: Vec<_> = pasts.into_iter().map(|past| Knowledge::new(past, newest_cycle)).collect();
        let table = history.probabilities();
        for known in tests.iter_mut().take(table.map_or(0, <[_]>::len)) {
            (known.works, known.past_runs, known.runs) = (true, f64::INFINITY, f64::INFINITY);
        }
        selection.surely_directed().for_each(|test| tests[test.index()].is_directed = true);

        let is_for_bugs = policy == Policy::Bugs && table.is_none();
        Self {
            tests,
            backlog: Backlog::new(model),
            novelty: table.is_none().then_some(novelty),
            finds: None,
            deep_bugs: is_for_bugs.then(|| DeepBugs::new(evidence)),
            has_floor: is_for_bugs && ledger.seeds_left() >= 1.0,
        }
    }

    pub fn add_points(&mut self, weights: &[f64]) {
        self.novelty.iter_mut().for_each(|novelty| novelty.add_points(weights));
    }

    pub fn reweigh(&mut self, points: &[(PointId, f64)]) {
        self.novelty.iter_mut().for_each(|novelty| novelty.reweigh(points));
        self.finds = None;
    }

    pub fn observe(&mut self, belief: &Belief, test: usize, hits: Option<&[PointId]>) {
        let Self { tests, backlog, novelty, finds, deep_bugs, .. } = self;
        let known = &mut tests[test];
        let is_fruitful = hits.is_some_and(|hits| backlog.add_run(belief.model(), test, known.past_runs, hits));
        let had_changed = known.has_changed();
        known.observe(hits, is_fruitful, |point| belief.knows(point));
        let Some(novelty) = novelty else { return };
        if known.has_changed() && !had_changed {
            novelty.disown_past(test);
            deep_bugs.iter_mut().for_each(|bugs| bugs.forget(test));
        }
        if let Some(hits) = hits {
            novelty.add_run(test, hits.iter().copied());
            *finds = None;
        }
        if let Some(bugs) = deep_bugs {
            let counted: Vec<_> = hits.into_iter().flatten().copied().filter(|&point| novelty.counts(point)).collect();
            bugs.add_run(test, &counted);
        }
    }

    pub fn add_failure(&mut self, test: TestId, defects: Option<&str>) {
        self.deep_bugs.iter_mut().for_each(|bugs| bugs.add_failure(test, defects));
    }

    pub fn choose(&mut self, belief: &mut Belief, ledger: &Ledger) -> Option<usize> {
        let left = ledger.share_left().unwrap_or(1.0);
        (self.trial(belief, ledger))
            .or_else(|| self.below_floor(belief, ledger))
            .or_else(|| self.recheck(belief, ledger, left))
            .or_else(|| self.second_look(belief, ledger, left))
            .or_else(|| self.best_for_its_price(belief, ledger))
            .or_else(|| ledger.least_run(|test| !self.may_hang(belief, test)))
    }

    /// A test that has yet to show any coverage. It keeps an equal share of the runs, or one run if it is broken.
    fn trial(&self, belief: &Belief, ledger: &Ledger) -> Option<usize> {
        let share = ledger.equal_share();
        ledger.least_run(|test| {
            let known = &self.tests[test];
            let allowance = if known.is_broken() { 1 } else { share };
            !known.works && ledger.launched(test) < allowance && !self.may_hang(belief, test)
        })
    }

    /// A test that has had less than its guaranteed share of equal seeds.
    fn below_floor(&self, belief: &Belief, ledger: &Ledger) -> Option<usize> {
        let floor = self.has_floor.then(|| floor_of(ledger.equal_share()))?;
        ledger.least_run(|test| {
            let floor = if self.tests[test].is_directed { 1 } else { floor };
            ledger.launched(test) < floor && !self.may_hang(belief, test)
        })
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

    /// A test that is known from too few runs for the size of the regression. One unlucky run must not hide it.
    fn second_look(&self, belief: &Belief, ledger: &Ledger, left: f64) -> Option<usize> {
        let owed = (left > LOOK_UNTIL).then(|| f64::from(1 + ledger.equal_share().ilog(SECOND_LOOK)))?;
        ledger.least_run(|test| {
            let known = &self.tests[test];
            known.works && !known.is_directed && known.runs + (belief.pending(test) as f64) < owed
        })
    }

    /// The test whose next run scores most for its price.
    fn best_for_its_price(&mut self, belief: &mut Belief, ledger: &Ledger) -> Option<usize> {
        let has_safe_choice = ledger.least_run(|test| !self.may_hang(belief, test)).is_some();
        let unless_unsafe =
            |(test, &appeal): (usize, &f64)| if has_safe_choice && self.may_hang(belief, test) { 0.0 } else { appeal };
        let appeal: Vec<f64> = ledger.appeal().iter().enumerate().map(unless_unsafe).collect();
        let Self { tests, backlog, novelty, finds, deep_bugs, .. } = self;
        let credits: Vec<f64> = tests.iter().map(Knowledge::credit).collect();
        let Some(novelty) = novelty else {
            return backlog.leader(belief.worth_in_matrix(), 0.0, &appeal, |test, gain| credits[test] * gain);
        };
        let horizon = ledger.seeds_left().min(MAX_HORIZON);
        let (unseen, taken) = &*finds.get_or_insert_with(|| (novelty.count(), backlog.taken(horizon)));
        let pending: Vec<f64> = (0..tests.len()).map(|test| belief.pending(test) as f64).collect();
        let in_coverage = |test: usize, gain: f64| {
            let Knowledge { past_runs, runs, .. } = tests[test];
            // The history's rates allow for runs in flight. The counts take them to have found nothing.
            let landed = if novelty.is_spent(test) { 0.0 } else { runs / (runs + pending[test]).max(1.0) };
            let found = landed * unseen.weights[test];
            // One standard error more, so that a few unlucky runs do not end a test.
            let hoped = found + (found * unseen.dispersion).sqrt();
            (past_runs * gain + TAKEN_WORTH * landed * taken[test] + UNSEEN_WORTH * hoped) / runs.max(1.0)
        };
        let bug_gains = deep_bugs.as_mut().map(|bugs| bugs.gains(novelty.weights(), ledger));
        let in_bugs = |test: usize| bug_gains.filter(|_| !tests[test].is_directed).map_or(0.0, |gains| gains[test]);
        let score = |test: usize, gain: f64| credits[test] * in_coverage(test, gain) + UNSEEN_WORTH * in_bugs(test);
        backlog.leader(belief.worth_in_matrix(), horizon, &appeal, score)
    }

    /// Whether a test holds many slots, though it has yet to show in this regression that it ends and works.
    fn may_hang(&self, belief: &Belief, test: usize) -> bool {
        let known = &self.tests[test];
        !(known.has_ended && known.works) && belief.pending(test) as f64 > DOUBTFUL_SLOTS * belief.all_pending() as f64
    }
}
