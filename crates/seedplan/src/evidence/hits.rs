//! The points that each test has hit.

use fixedbitset::FixedBitSet;

use crate::base::{Id, PointSet, TestId};
use crate::history::{History, Run};

/// What each test of a history has hit in the runs that count, or has a probability of hitting.
pub(crate) struct TestHits<'a> {
    history: &'a History,
    /// By test.
    runs: Vec<Vec<&'a PointSet>>,
}

impl<'a> TestHits<'a> {
    pub fn new(history: &'a History, counts: impl Fn(&Run) -> bool) -> Self {
        let mut runs = vec![Vec::new(); history.tests().len()];
        for run in history.runs().iter().filter(|run| counts(run)) {
            runs[run.test.index()].extend(run.coverage.as_ref().map(|coverage| &coverage.hits));
        }
        Self { history, runs }
    }

    /// Marks a test's points in a set that has room for all of the history's.
    pub fn add_to(&self, test: TestId, points: &mut FixedBitSet) {
        self.runs[test.index()].iter().for_each(|hits| hits.add_to(points));
        if let Some(rates) = self.history.probabilities().and_then(|table| table.get(test.index())) {
            points.extend(rates.columns.iter().map(|point| point.index()));
        }
    }
}
