//! The points of a regression under way: which the design has now, and how each run's files number them.

use fixedbitset::FixedBitSet;

use crate::base::error::Result;
use crate::base::{BuildId, CycleId, Id, Names, PointId, PointSet, TestId};
use crate::evidence::{Filter, LivePoints, Selection, Sighting, TestHits};
use crate::history::{Coverage, History};

/// The history's points, followed by those that runs have brought.
pub(super) struct Points {
    names: Names<PointId>,
    /// By point: its weight while it is live.
    weights: Vec<f64>,
    live_points: LivePoints,
    live: FixedBitSet,
    /// By test: the points that it hit in the history. A test that may not run has none, as it cannot confirm them.
    hits_of: Vec<PointSet>,
    /// One that the history does not have.
    cycle: CycleId,
    /// By point and by build of the regression's own runs, which are numbered as they come: ours.
    our_points: Vec<PointId>,
    our_builds: Vec<BuildId>,
}

/// How a run has changed the points that count.
pub(super) struct Changes {
    /// The weights of the points that were not known.
    pub added: Vec<f64>,
    /// Known points that are back, with their weights, or gone, with 0.
    pub reweighed: Vec<(PointId, f64)>,
}

impl Points {
    /// `most_runs` is by test.
    pub fn new(history: &History, selection: &Selection, filter: &Filter, most_runs: &[u64]) -> Result<Self> {
        let hits = TestHits::new(history, |run| filter.counts(run.status));
        let hits_of = |test: TestId| {
            let mut points = FixedBitSet::with_capacity(history.points().len());
            if most_runs.get(test.index()) != Some(&0) {
                hits.add_to(test, &mut points);
            }
            points.ones().map(PointId::at).collect()
        };
        Ok(Self {
            names: history.points().clone(),
            weights: filter.weights_in(history)?,
            live_points: filter.live_points_in(history),
            live: selection.points().clone(),
            hits_of: history.tests().ids().map(hits_of).collect(),
            cycle: CycleId::at(history.cycles().len()),
            our_points: Vec::new(),
            our_builds: Vec::new(),
        })
    }

    /// Takes in what a run of the regression declares. `own` holds the names and builds of that run.
    pub fn update(&mut self, own: &History, test: TestId, coverage: &Coverage, filter: &Filter) -> Result<Changes> {
        let known = self.names.len();
        self.catch_up_with(own, filter)?;
        let build = coverage.build.map(|build| self.our_builds[build.index()]);
        let mut live = self.live.clone();
        if self.live_points.observe(Sighting { test, cycle: Some(self.cycle), build, was_launched: true }) {
            let add_hits = |test: TestId, points: &mut _| self.hits_of[test.index()].add_to(points);
            live = self.live_points.design(self.names.len(), add_hits).points;
        } else {
            self.live_points.add_declared(build, &mut live);
        }
        let mut changed = std::mem::replace(&mut self.live, live);
        changed.symmetric_difference_with(&self.live);
        let reweighed = changed.ones().filter(|&point| point < known && self.weights[point] > 0.0);
        Ok(Changes {
            added: (known..self.names.len()).map(|point| self.weight(point)).collect(),
            reweighed: reweighed.map(|point| (PointId::at(point), self.weight(point))).collect(),
        })
    }

    /// Numbers the points and builds that `own` has gained.
    fn catch_up_with(&mut self, own: &History, filter: &Filter) -> Result<()> {
        if self.our_points.len() < own.points().len() {
            let weights = filter.weights_in(own)?;
            for (point, name) in own.points().iter().skip(self.our_points.len()) {
                self.our_points.push(self.names.intern(name));
                self.weights.resize(self.names.len(), weights[point.index()]);
            }
            self.live.grow(self.names.len());
        }
        for build in own.builds().skip(self.our_builds.len()) {
            let declared = own.declared_by(build).iter().map(|point| self.our_points[point.index()]).collect();
            self.our_builds.push(self.live_points.build_of(declared));
        }
        Ok(())
    }

    fn weight(&self, point: usize) -> f64 {
        if self.live.contains(point) { self.weights[point] } else { 0.0 }
    }

    /// The hits of a run of the regression in our numbering, ascending.
    pub fn renumber(&self, hits: impl Iterator<Item = PointId>) -> Vec<PointId> {
        let mut hits: Vec<_> = hits.map(|point| self.our_points[point.index()]).collect();
        hits.sort_unstable();
        hits.dedup();
        hits
    }

    /// How many of the points that counted at the start are gone.
    pub fn gone(&self, at_start: &Selection) -> usize {
        at_start.points().difference_count(&self.live)
    }
}
