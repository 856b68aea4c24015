//! Which tests have changed, so that their older runs no longer say what they will cover.
//!
//! Each test's history is read backwards, cycle by cycle. The newer runs form a `Baseline`, and the test changed where
//! the runs just before them are outliers.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::Selection;
use super::baseline::{Baseline, OUTLIERS_FOR_CHANGE};
use crate::base::{Id, PointId, TestId};
use crate::history::{Coverage, History, Run};

/// A baseline stops growing at so many runs, so that a slow drift shows too.
pub(super) const BASELINE_RUNS: usize = 60;

/// A test whose older runs are set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangedTest {
    /// The test.
    pub test: TestId,
    /// How many runs are set aside.
    pub older_runs: usize,
    /// The recency of the newest of them.
    until: u32,
}

/// The tests that have changed.
#[derive(Clone, Debug, Default)]
pub struct Changes(Vec<ChangedTest>);

impl Changes {
    /// Looks only at some `runs` of a history.
    pub(crate) fn among<'a>(history: &History, selection: &Selection, runs: impl Iterator<Item = &'a Run>) -> Self {
        if history.cycles().len() < 2 {
            return Self::default();
        }
        let by_test = newest_first(history, runs.filter(|run| selection.is_sample(run)));
        Self(by_test.par_iter().filter_map(|runs| last_change(history, selection, runs)).collect())
    }

    /// Ascending by test.
    pub fn tests(&self) -> &[ChangedTest] {
        &self.0
    }

    /// Whether a run is of its test as that is now.
    pub fn is_current(&self, run: &Run) -> bool {
        let place = self.0.binary_search_by_key(&run.test, |changed| changed.test);
        place.ok().is_none_or(|place| run.recency > self.0[place].until)
    }
}

/// By test: its runs, the newest first.
pub(super) fn newest_first<'a>(history: &History, runs: impl Iterator<Item = &'a Run>) -> Vec<Vec<&'a Run>> {
    let mut by_test = vec![Vec::new(); history.tests().len()];
    runs.for_each(|run| by_test[run.test.index()].push(run));
    by_test.par_iter_mut().for_each(|runs| runs.sort_unstable_by_key(|run| Reverse(run.recency)));
    by_test
}

/// `runs` are the samples of one test, the newest first.
fn last_change(history: &History, selection: &Selection, runs: &[&Run]) -> Option<ChangedTest> {
    let covering: Vec<(&Run, &Coverage)> =
        runs.iter().filter_map(|&run| Some((run, selection.coverage_of(run)?))).collect();
    let (mut baseline, mut newer) = (Baseline::new(&covering.first()?.1.hits), 0);
    for cycle in covering.chunk_by(|a, b| a.0.cycle == b.0.cycle) {
        if newer < BASELINE_RUNS {
            cycle.iter().for_each(|(_, coverage)| baseline.add(coverage, history, selection));
        }
        newer += cycle.len();
        let just_before = covering.get(newer..newer + OUTLIERS_FOR_CHANGE)?;
        let is_outlier = |(_, coverage): &(&Run, &Coverage)| {
            let declared = coverage.build.map(|build| history.declared_by(build));
            let counts =
                |point: PointId| selection.counts(point) && declared.is_none_or(|points| points.contains(point));
            baseline.is_outlier(&coverage.hits, counts)
        };
        if just_before.iter().all(is_outlier) {
            // Failed runs of the cycle before the change go with it.
            let (last_old, _) = just_before[0];
            let first_old = runs.iter().position(|run| run.cycle == last_old.cycle)?;
            return Some(ChangedTest {
                test: last_old.test,
                older_runs: runs.len() - first_old,
                until: runs[first_old].recency,
            });
        }
    }
    None
}
