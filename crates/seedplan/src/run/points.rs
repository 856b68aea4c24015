//! The points that count in a regression: those that its runs have met, and those of the history's builds.
//!
//! A build counts until a test that once had it reports again. If the design is the same, that run has met all of the
//! build's points. If not, the rest are *gone*, even where some other test has not run since.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::Tally;
use crate::error::Result;
use crate::history::History;
use crate::{Filter, Id, Names, PointId, PointSet, Selection, TestId};

/// The history's points, followed by those that runs have brought.
pub(super) struct Points {
    names: Names<PointId>,
    /// By point: its weight while it counts.
    weights: Vec<f64>,
    /// By point: the builds that count and declare it, and one more once a run has met it.
    holders: Vec<u32>,
    /// The builds that still count, each with the tests that ever had it.
    builds: Vec<(Arc<PointSet>, FixedBitSet)>,
    /// By point of the reader, which numbers them as they come.
    ours: Vec<PointId>,
    covered: FixedBitSet,
}

/// What a run's files say of the design.
#[derive(Default)]
pub(super) struct News {
    /// The weights of the points that were not known.
    pub added: Vec<f64>,
    /// Known points that are now gone, or else back.
    pub moved: Vec<(PointId, bool)>,
}

impl Points {
    pub fn new(history: &History, selection: &Selection, filter: &Filter, tally: &mut Tally) -> Result<Self> {
        let (count, current) = (history.points().len(), selection.builds());
        let (mut holders, mut builds) = (vec![u32::from(current.is_empty()); count], Vec::new());
        for build in current.iter().map(|current| current.build) {
            let (declared, mut tests) =
                (history.shared_build(build), FixedBitSet::with_capacity(history.tests().len()));
            declared.iter().for_each(|point| holders[point.index()] += 1);
            tests.extend(history.runs().iter().filter(|run| run.is_of(build)).map(|run| run.test.index()));
            builds.push((declared, tests));
        }
        let (names, weights) = (history.points().clone(), filter.weights_in(history)?);
        let points =
            Self { names, weights, holders, builds, ours: Vec::new(), covered: FixedBitSet::with_capacity(count) };
        points.count(tally);
        Ok(points)
    }

    /// Catches up with the points that the reader has `met`, after a run in which a `reporter` listed all of its own.
    pub fn update(
        &mut self,
        met: &History,
        reporter: Option<TestId>,
        filter: &Filter,
        tally: &mut Tally,
    ) -> Result<News> {
        let (known, mut moved) = (self.weights.len(), Vec::new());
        if self.ours.len() < met.points().len() {
            let weights = filter.weights_in(met)?;
            for (point, name) in met.points().iter().skip(self.ours.len()) {
                let ours = self.names.intern(name);
                self.ours.push(ours);
                self.weights.resize(self.names.len(), weights[point.index()]);
                self.holders.resize(self.names.len(), 0);
                self.holders[ours.index()] += 1;
                moved.extend((ours.index() < known && self.holders[ours.index()] == 1).then_some((ours, false)));
            }
            self.covered.grow(self.weights.len());
        }
        let is_left = |(_, tests): &mut (_, FixedBitSet)| reporter.is_some_and(|test| tests.contains(test.index()));
        for (declared, _) in self.builds.extract_if(.., is_left) {
            for point in declared.iter() {
                self.holders[point.index()] -= 1;
                moved.extend((self.holders[point.index()] == 0).then_some((point, true)));
            }
        }
        if known < self.weights.len() || !moved.is_empty() {
            self.count(tally);
        }
        Ok(News { added: self.weights[known..].to_vec(), moved })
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

    /// How many of the points that counted at the start are gone.
    pub fn gone(&self, at_start: &Selection) -> usize {
        at_start.points().ones().filter(|&point| self.holders[point] == 0).count()
    }

    fn count(&self, tally: &mut Tally) {
        let counting =
            self.weights.iter().zip(&self.holders).filter(|&(&weight, &holders)| weight > 0.0 && holders > 0);
        (tally.points, tally.weight) = counting.fold((0, 0.0), |(points, sum), (weight, _)| (points + 1, sum + weight));
    }
}
