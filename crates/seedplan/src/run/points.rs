//! The points that count in a regression: those that its runs have met, and those that the history still vouches for.
//!
//! A build vouches for its points until a test that once had it reports again. If the design is the same, that run has
//! met them all. If not, the tests that have yet to report may be on another testbench, so a point that they hit stays
//! until one of them has reported too. The policy then has a reason to run it.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::Tally;
use crate::base::error::Result;
use crate::base::{Id, Names, PointId, PointSet, TestId};
use crate::evidence::{Filter, Selection};
use crate::history::{Coverage, History};

/// The history's points, followed by those that runs have brought.
pub(super) struct Points {
    names: Names<PointId>,
    /// By point: its weight while it counts.
    weights: Vec<f64>,
    /// By point: the builds that vouch for it, one more while it is `awaited`, and one more once a run has met it.
    reasons: Vec<u32>,
    /// The builds that still vouch, each with the tests that ever had it.
    builds: Vec<(Arc<PointSet>, FixedBitSet)>,
    /// By test that may run, until it reports: the points that it has hit.
    once_hit: Vec<PointSet>,
    /// Those of these points that no test which has reported ever hit.
    awaited: FixedBitSet,
    /// By point of the reader, which numbers them as they come.
    ours: Vec<PointId>,
    covered: FixedBitSet,
}

/// What a run's files say of the design.
pub(super) struct News {
    /// The weights of the points that were not known.
    pub added: Vec<f64>,
    /// Known points that are back, with their weights, or gone, with 0.
    pub reweighed: Vec<(PointId, f64)>,
}

impl Points {
    /// `most_runs` is by test.
    pub fn new(history: &History, selection: &Selection, filter: &Filter, most_runs: &[u64]) -> Result<Self> {
        let (builds, once_hit) = (builds(history, selection), once_hit(history, selection, most_runs));
        let (mut reasons, mut awaited) = (vec![0; history.points().len()], FixedBitSet::new());
        once_hit.iter().for_each(|hits| hits.add_to(&mut awaited));
        awaited.intersect_with(selection.points());
        awaited.ones().for_each(|point| reasons[point] += 1);
        builds.iter().flat_map(|(declared, _)| declared.iter()).for_each(|point| reasons[point.index()] += 1);
        let (names, weights) = (history.points().clone(), filter.weights_in(history)?);
        let covered = FixedBitSet::with_capacity(weights.len());
        Ok(Self { names, weights, reasons, builds, once_hit, awaited, ours: Vec::new(), covered })
    }

    /// Catches up with the points that the reader has `met`, after a run in which a `reporter` listed all of its own.
    pub fn update(&mut self, met: &History, reporter: Option<TestId>, filter: &Filter) -> Result<News> {
        let (known, mut reweighed) = (self.weights.len(), Vec::new());
        if self.ours.len() < met.points().len() {
            let weights = filter.weights_in(met)?;
            for (point, name) in met.points().iter().skip(self.ours.len()) {
                let ours = self.names.intern(name);
                self.ours.push(ours);
                self.weights.resize(self.names.len(), weights[point.index()]);
                self.reasons.resize(self.names.len(), 0);
                self.reasons[ours.index()] += 1;
                if ours.index() < known && self.reasons[ours.index()] == 1 {
                    reweighed.push((ours, self.weights[ours.index()]));
                }
            }
            self.covered.grow(self.weights.len());
        }
        if let Some(test) = reporter.map(Id::index) {
            let left: Vec<_> = self.builds.extract_if(.., |(_, tests)| tests.contains(test)).collect();
            let hits = std::mem::take(&mut self.once_hit[test]);
            let witnessed = hits.iter().filter(|point| self.awaited.contains(point.index())).collect::<Vec<_>>();
            witnessed.iter().for_each(|point| self.awaited.remove(point.index()));
            for point in left.iter().flat_map(|(declared, _)| declared.iter()).chain(witnessed) {
                self.reasons[point.index()] -= 1;
                reweighed.extend((self.reasons[point.index()] == 0).then_some((point, 0.0)));
            }
        }
        Ok(News { added: self.weights[known..].to_vec(), reweighed })
    }

    /// Marks the reader's points as covered, and returns them in our numbering.
    pub fn cover(&mut self, hits: &[PointId], tally: &mut Tally) -> PointSet {
        let hits: Vec<_> = hits.iter().map(|point| self.ours[point.index()]).collect();
        for point in &hits {
            let weight = self.weights[point.index()];
            if !self.covered.put(point.index()) && weight > 0.0 {
                tally.covered += 1;
                tally.covered_weight += weight;
            }
        }
        hits.into()
    }

    /// Gives the tally the points that count now.
    pub fn count(&self, tally: &mut Tally) {
        let counting =
            self.weights.iter().zip(&self.reasons).filter(|&(&weight, &reasons)| weight > 0.0 && reasons > 0);
        (tally.points, tally.weight) = counting.fold((0, 0.0), |(points, sum), (weight, _)| (points + 1, sum + weight));
    }

    /// How many of the points that counted at the start are gone.
    pub fn gone(&self, at_start: &Selection) -> usize {
        at_start.points().ones().filter(|&point| self.reasons[point] == 0).count()
    }
}

/// The current builds, each with the tests that ever had it. A history without any is one build that all tests had.
fn builds(history: &History, selection: &Selection) -> Vec<(Arc<PointSet>, FixedBitSet)> {
    if selection.builds().is_empty() {
        return vec![(Arc::new(history.points().ids().collect()), (0..history.tests().len()).collect())];
    }
    let tests_of = |build| history.runs().iter().filter(|run| run.is_of(build)).map(|run| run.test.index()).collect();
    selection.builds().iter().map(|current| (history.shared_build(current.build), tests_of(current.build))).collect()
}

/// By test that may run: the points that it has hit, or has a probability for.
fn once_hit(history: &History, selection: &Selection, most_runs: &[u64]) -> Vec<PointSet> {
    let mut hits = vec![Vec::new(); history.tests().len()];
    history.runs().iter().for_each(|run| hits[run.test.index()].extend(selection.coverage_of(run)));
    let union = |(test, runs): (usize, Vec<&Coverage>)| {
        let rates = history.probabilities().and_then(|table| table.get(test));
        let mut union: FixedBitSet = rates.iter().flat_map(|rates| &rates.columns).map(|point| point.index()).collect();
        runs.iter().for_each(|run| run.hits.add_to(&mut union));
        union.ones().filter(|_| most_runs.get(test) != Some(&0)).map(PointId::at).collect()
    };
    hits.into_iter().enumerate().map(union).collect()
}
