//! The history together with the runs of this regression, to which the model is fitted again and again.

use super::Setup;
use super::novelty::Novelty;
use crate::estimate::{Estimator, estimate};
use crate::history::{Coverage, History, Run, Status};
use crate::{Id, Model, PointId, Selection, TestId};

/// A covered point with this many hits is far from rare, and tells the estimator nothing about the points left.
/// Forgetting such points keeps the record small and the fits quick.
const SETTLED_HITS: usize = 32;

#[derive(Clone)]
pub(super) struct Record {
    history: History,
    /// Covered points weigh nothing in it.
    selection: Selection,
    estimator: Estimator,
    pub novelty: Novelty,
}

impl Record {
    pub fn new(&Setup { history, selection, estimator, .. }: &Setup) -> Self {
        let samples = history.runs().iter().filter(|run| selection.is_sample(run));
        let runs: Vec<Run> = samples.map(|run| sample(run.test, selection.coverage_of(run).cloned())).collect();
        let mut novelty = Novelty::new(history.tests().len());
        novelty.add_points(selection.weights());
        for (test, coverage) in runs.iter().filter_map(|run| Some((run.test.index(), run.coverage.as_ref()?))) {
            coverage.hits.iter().for_each(|point| _ = novelty.add_hit(test, point));
        }
        Self { history: history.with_runs(runs), selection: selection.without_failed(), estimator, novelty }
    }

    /// Every run, as its test and whether its coverage counts.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = (usize, bool)> {
        self.history.runs().iter().map(|run| (run.test.index(), run.coverage.is_some()))
    }

    pub fn add_points(&mut self, weights: &[f64]) {
        self.history.add_nameless_points(weights.len());
        weights.iter().for_each(|&weight| self.selection.push(weight));
        self.novelty.add_points(&self.selection.weights()[self.history.points().len() - weights.len()..]);
    }

    /// Adds a run of this regression.
    pub fn add_run(&mut self, test: usize, hits: Option<&[PointId]>) {
        let coverage = hits.map(|hits| {
            let hits: Vec<_> =
                hits.iter().copied().filter(|point| self.selection.points().contains(point.index())).collect();
            hits.iter()
                .for_each(|&point| self.selection.discount(point, self.novelty.add_hit(test, point) < SETTLED_HITS));
            Coverage { hits: hits.into(), build: None, files: Vec::new() }
        });
        self.history.runs_mut().push(sample(TestId::at(test), coverage));
    }

    /// The model of the points that this regression has not covered, if there are any points yet.
    pub fn fit(&mut self) -> Option<Model> {
        let counts = |point: &PointId| self.selection.points().contains(point.index());
        for coverage in self.history.runs_mut().iter_mut().filter_map(|run| run.coverage.as_mut()) {
            coverage.hits = coverage.hits.iter().filter(counts).collect();
        }
        estimate(&self.history, &self.selection, self.estimator).ok()
    }
}

/// A run as an estimator needs it: failed, unless it has coverage.
fn sample(test: TestId, coverage: Option<Coverage>) -> Run {
    let status = if coverage.is_some() { Status::Passed } else { Status::Failed };
    Run {
        test,
        seed: None,
        cycle: None,
        time: None,
        cost: None,
        status,
        recency: 0,
        defects: None,
        is_repeat: false,
        coverage: coverage.map(Box::new),
    }
}
