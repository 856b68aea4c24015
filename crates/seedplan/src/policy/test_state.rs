//! What a policy that learns knows of one test: whether it works, has stopped gaining, or has changed.

use crate::base::{CycleId, PointId};
use crate::evidence::{Baseline, OUTLIERS_FOR_CHANGE, RecentRuns};

/// A test that has failed this often since it last gave coverage is taken to be broken.
const FAILURES_WHEN_BROKEN: usize = 3;
/// A test's score begins to decay after so many runs in a row that cover nothing new.
const RUNS_BEFORE_DECAY: usize = 10;
/// Each further such run leaves this share of the score.
const DECAY: f64 = 0.8;

#[derive(Clone, Default)]
pub(super) struct TestState {
    /// Whether it is known to do the same in every run.
    pub is_directed: bool,
    /// Whether it has given coverage, and the history does not end with it broken. If not, it is on trial.
    pub works: bool,
    /// Its runs in the history that still count.
    pub past_runs: f64,
    /// Those, and its runs that have finished since.
    pub runs: f64,
    /// The recency of its newest run, if the history's newest cycle lacks it.
    pub idle_since: Option<u32>,
    /// Whether a run of it has ended in this regression.
    pub has_ended: bool,
    /// Its runs since the last that covered something new.
    runs_without_gain: usize,
    /// Its runs without coverage since the last with some.
    failures: usize,
    /// What the history expects of it, until this regression has borne that out or refuted it.
    baseline: Option<Baseline>,
    /// Its runs in this regression, as long as all are outliers.
    outliers: usize,
}

impl TestState {
    pub fn new(RecentRuns { runs, baseline, failures, newest }: RecentRuns, newest_cycle: Option<CycleId>) -> Self {
        Self {
            works: !runs.is_empty() && failures < FAILURES_WHEN_BROKEN,
            past_runs: runs.len() as f64,
            runs: runs.len() as f64,
            idle_since: newest.filter(|run| run.cycle != newest_cycle).map(|run| run.recency),
            has_ended: false,
            runs_without_gain: 0,
            outliers: 0,
            is_directed: false,
            failures,
            baseline,
        }
    }

    /// Takes in a run. If that shows the test to have changed, its history no longer counts.
    pub fn observe(&mut self, hits: Option<&[PointId]>, covered_new: bool, comparable: impl Fn(PointId) -> bool) {
        self.runs_without_gain = if covered_new { 0 } else { self.runs_without_gain + 1 };
        self.runs += 1.0;
        self.has_ended = true;
        let Some(hits) = hits else {
            self.failures += 1;
            return;
        };
        self.works = true;
        self.failures = 0;
        let Some(baseline) = self.baseline.take() else { return };
        self.outliers = if baseline.is_outlier(&hits.to_vec().into(), comparable) { self.outliers + 1 } else { 0 };
        if self.has_changed() {
            self.runs -= self.past_runs;
            self.past_runs = 0.0;
        } else if self.outliers > 0 {
            self.baseline = Some(baseline);
        }
    }

    /// What its score is multiplied by, from 0 to 1. Each failure of a broken test halves it.
    pub fn score_factor(&self) -> f64 {
        let beyond = |runs: usize, grace: usize| runs.saturating_sub(grace).min(100) as i32;
        f64::from(self.works)
            * 0.5_f64.powi(beyond(self.failures, FAILURES_WHEN_BROKEN - 1))
            * DECAY.powi(beyond(self.runs_without_gain, RUNS_BEFORE_DECAY))
    }

    pub fn is_broken(&self) -> bool {
        self.failures >= FAILURES_WHEN_BROKEN
    }

    /// Whether it needs another run to tell a change from luck.
    pub fn may_have_changed(&self) -> bool {
        self.outliers > 0 && !self.has_changed() && !self.is_broken()
    }

    pub fn has_changed(&self) -> bool {
        self.outliers == OUTLIERS_FOR_CHANGE
    }
}
