//! How well the default policy knows one test.

use super::habit::{Habit, STRANGE_RUNS};
use super::past::Past;
use crate::{CycleId, PointId};

/// A test that has failed this often since it last gave coverage is taken to be broken.
const BROKEN: usize = 3;

#[derive(Clone, Default)]
pub(super) struct Knowledge {
    pub family: usize,
    /// Whether it has given coverage, and has not been found broken since. If not, it is on trial.
    pub works: bool,
    /// Its runs in the history that still count.
    pub past_runs: f64,
    /// Those, and its runs that have finished since.
    pub runs: f64,
    /// The recency of its newest run, if the history's newest cycle lacks it.
    pub idle_since: Option<u32>,
    /// Whether a run of it has ended in this regression.
    pub has_ended: bool,
    /// Its runs without coverage since the last with some.
    failures: usize,
    /// What the history expects of it, until this regression has borne that out or refuted it.
    habit: Option<Habit>,
    /// Its runs in this regression, as long as all are strange.
    strange: usize,
}

impl Knowledge {
    pub fn new(family: usize, Past { runs, habit, failures, newest }: Past, newest_cycle: Option<CycleId>) -> Self {
        Self {
            works: !runs.is_empty() && failures < BROKEN,
            past_runs: runs.len() as f64,
            runs: runs.len() as f64,
            idle_since: newest.filter(|run| run.cycle != newest_cycle).map(|run| run.recency),
            has_ended: false,
            strange: 0,
            family,
            failures,
            habit,
        }
    }

    /// Takes in a run. Tells whether that shows the test to have changed, whereupon its history no longer counts.
    pub fn observe(&mut self, hits: Option<&[PointId]>, comparable: impl Fn(PointId) -> bool) -> bool {
        (self.runs, self.has_ended, self.failures) = (self.runs + 1.0, true, self.failures + 1);
        let Some(hits) = hits else { return false };
        (self.works, self.failures) = (true, 0);
        let Some(habit) = self.habit.take() else { return false };
        self.strange = if habit.finds_strange(&hits.to_vec().into(), comparable) { self.strange + 1 } else { 0 };
        if self.has_changed() {
            (self.runs, self.past_runs) = (self.runs - self.past_runs, 0.0);
        } else if self.strange > 0 {
            self.habit = Some(habit);
        }
        self.has_changed()
    }

    pub fn is_broken(&self) -> bool {
        self.failures >= BROKEN
    }

    /// Whether it needs another run to tell a change from luck.
    pub fn is_suspect(&self) -> bool {
        self.strange > 0 && !self.has_changed() && !self.is_broken()
    }

    pub fn has_changed(&self) -> bool {
        self.strange == STRANGE_RUNS
    }
}
