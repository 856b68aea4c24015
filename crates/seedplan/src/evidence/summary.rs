//! Counts of what a history holds.

use fixedbitset::FixedBitSet;

use super::{Selection, TestHits};
use crate::base::{Id, PointId};
use crate::history::{History, Status};

/// Points, and how many of them are covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The points that count.
    pub points: usize,
    /// Those that some run hit, or that some test has a probability of hitting.
    pub covered: usize,
}

/// What is known of one test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TestSummary {
    /// Its runs that have coverage.
    pub runs: usize,
    /// All its runs, with or without coverage.
    pub executions: usize,
    /// Those that failed.
    pub failed: usize,
    /// Those that passed only on a retry.
    pub flaky: usize,
    /// Those that were skipped.
    pub skipped: usize,
    /// The points that it covered.
    pub covered: usize,
}

/// Counts of what a history holds.
#[derive(Clone, Debug)]
pub struct Summary {
    /// All points.
    pub total: Tally,
    /// The points that only older builds declare.
    pub retired: usize,
    /// By kind.
    pub kinds: Vec<Tally>,
    /// By test.
    pub tests: Vec<TestSummary>,
}

impl Summary {
    /// Counts the selected points and runs.
    pub fn new(history: &History, selection: &Selection) -> Self {
        let mut tests = vec![TestSummary::default(); history.tests().len()];
        for run in history.runs() {
            let test = &mut tests[run.test.index()];
            test.runs += usize::from(run.coverage.is_some() || run.is_repeat);
            test.executions += 1;
            test.failed += usize::from(run.status == Status::Failed);
            test.flaky += usize::from(run.status == Status::Flaky);
            test.skipped += usize::from(run.status == Status::Skipped);
        }
        let mut covered = FixedBitSet::with_capacity(history.points().len());
        let mut own = covered.clone();
        let hits = TestHits::new(history, |run| selection.coverage_of(run).is_some());
        for (id, test) in history.tests().ids().zip(&mut tests) {
            own.clear();
            hits.add_to(id, &mut own);
            test.covered = own.intersection_count(selection.points());
            covered.union_with(&own);
        }
        let (mut total, mut kinds) = (Tally::default(), vec![Tally::default(); history.kinds().len()]);
        for point in selection.points().ones() {
            for tally in [&mut total, &mut kinds[history.kind_of(PointId::at(point)).index()]] {
                tally.points += 1;
                tally.covered += usize::from(covered.contains(point));
            }
        }
        Self { total, retired: selection.retired(), kinds, tests }
    }

    /// The sum of one count over all tests.
    pub fn sum(&self, count: impl Fn(&TestSummary) -> usize) -> usize {
        self.tests.iter().map(count).sum()
    }
}
