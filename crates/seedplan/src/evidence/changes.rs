//! Which tests have changed, so that their older runs no longer say what they will cover.
//!
//! Each test's history is read in order, cycle by cycle. Its runs so far form a `Baseline`, and the test has changed
//! where the next runs are outliers beside that.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::Selection;
use super::baseline::{Baseline, OUTLIERS_FOR_CHANGE};
use crate::base::{Id, PointId, TestId};
use crate::history::{Coverage, History, Run};

/// A change must be borne out by most of this many runs, so that two unlucky ones do not end a history for good.
const CONFIRMING_RUNS: usize = 6;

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
    let with_coverage = runs.iter().rev().filter_map(|&run| Some((run, selection.coverage_of(run)?)));
    let covering: Vec<(&Run, &Coverage)> = with_coverage.collect();
    let (mut baseline, mut first_new, mut next) = (None::<Baseline>, None, 0);
    for cycle in covering.chunk_by(|a, b| a.0.cycle == b.0.cycle) {
        let upcoming = &covering[next..covering.len().min(next + CONFIRMING_RUNS)];
        if baseline.take_if(|baseline| is_change(baseline, upcoming, history, selection)).is_some() {
            first_new = Some(cycle[0].0);
        }
        for (_, coverage) in cycle {
            baseline.get_or_insert_with(|| Baseline::new(&coverage.hits)).add(coverage, history, selection);
        }
        next += cycle.len();
    }
    // The failed runs of that cycle are of the new test too.
    let first_new = first_new?;
    let older = &runs[runs.iter().rposition(|run| run.cycle == first_new.cycle)? + 1..];
    Some(ChangedTest { test: first_new.test, older_runs: older.len(), until: older.first()?.recency })
}

fn is_change(baseline: &Baseline, upcoming: &[(&Run, &Coverage)], history: &History, selection: &Selection) -> bool {
    let is_outlier = |(_, coverage): &&(&Run, &Coverage)| {
        let declared = coverage.build.map(|build| history.declared_by(build));
        let counts = |point: PointId| selection.counts(point) && declared.is_none_or(|points| points.contains(point));
        baseline.is_outlier(&coverage.hits, counts)
    };
    let Some((first, later)) = upcoming.split_at_checked(OUTLIERS_FOR_CHANGE) else { return false };
    first.iter().all(|run| is_outlier(&run))
        && 2 * (first.len() + later.iter().filter(is_outlier).count()) > upcoming.len()
}
