//! The points of a regression under way: which the design has now, and how each run's files number them.

use fixedbitset::FixedBitSet;

use crate::base::error::Result;
use crate::base::{BuildId, CycleId, Id, PointId, PointSet, TestId};
use crate::evidence::{Filter, LivePoints, Selection, Sighting, TestHits};
use crate::history::follow::{Follower, Occasion, is_gone};
use crate::history::{Coverage, History};

/// The history's points, followed by those that runs have brought.
pub(super) struct Points {
    follower: Follower,
    /// By point: its weight while it is live.
    weights: Vec<f64>,
    live_points: LivePoints,
    live: FixedBitSet,
    /// By test: the points that it hit in the history. A test that may not run has none, as it cannot confirm them.
    hits_of: Vec<PointSet>,
    /// One that the history does not have.
    cycle: CycleId,
    /// The build of the last run, as the regression's own runs number it and as we do.
    last_build: Option<(BuildId, BuildId)>,
    /// By point of the regression's own runs.
    own_weights: Vec<f64>,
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
        let mut weights = filter.weights_in(history)?;
        let gone = history.points().iter().filter(|&(point, name)| is_gone(name) && !selection.points()[point.index()]);
        gone.for_each(|(point, _)| weights[point.index()] = 0.0);
        Ok(Self {
            follower: Follower::new(history.known_points(history.points().len())),
            weights,
            live_points: filter.live_points_in(history),
            live: selection.points().clone(),
            hits_of: history.tests().ids().map(hits_of).collect(),
            cycle: CycleId::at(history.cycles().len()),
            last_build: None,
            own_weights: Vec::new(),
        })
    }

    /// Takes in what a run of the regression declares. `own` holds the names and builds of that run.
    pub fn update(
        &mut self,
        own: &History,
        (test, coverage): (TestId, &Coverage),
        filter: &Filter,
        occasion: Occasion,
    ) -> Result<Changes> {
        let (known, mut weights_before) = (self.weights.len(), None);
        if coverage.build.is_none() || coverage.build != self.last_build.map(|(own, _)| own) {
            let listed = coverage.build.map_or(&coverage.hits, |build| own.declared_by(build));
            weights_before = self.follow(own, listed, coverage.build.is_some(), filter, occasion)?;
            self.last_build =
                coverage.build.map(|own| (own, self.live_points.build_of(self.follower.translate(listed))));
        }
        let build = self.last_build.map(|(_, ours)| ours);
        let mut live = self.live.clone();
        if self.live_points.observe(Sighting { test, cycle: Some(self.cycle), build, was_launched: true }) {
            let add_hits = |test: TestId, points: &mut _| self.hits_of[test.index()].add_to(points);
            live = self.live_points.design(self.weights.len(), add_hits).points;
        } else {
            self.live_points.add_declared(build, &mut live);
        }
        let was_live = std::mem::replace(&mut self.live, live);
        let before = weights_before.as_deref().unwrap_or(&self.weights);
        let has_changed =
            |&point: &usize| self.weight(point) != if was_live.contains(point) { before[point] } else { 0.0 };
        let suspects: Vec<_> = match weights_before {
            Some(_) => (0..known).collect(),
            None => was_live.symmetric_difference(&self.live).filter(|&point| point < known).collect(),
        };
        Ok(Changes {
            added: (known..self.weights.len()).map(|point| self.weight(point)).collect(),
            reweighed: suspects
                .into_iter()
                .filter(has_changed)
                .map(|point| (PointId::at(point), self.weight(point)))
                .collect(),
        })
    }

    /// Finds the points that a run lists among ours. Where some have moved, returns the weights as they were.
    fn follow(
        &mut self,
        own: &History,
        listed: &PointSet,
        lists_misses: bool,
        filter: &Filter,
        occasion: Occasion,
    ) -> Result<Option<Vec<f64>>> {
        if self.own_weights.len() < own.points().len() {
            self.own_weights = filter.weights_in(own)?;
        }
        let edits = self.follower.known.followed;
        let added = self.follower.follow(own, listed, lists_misses, occasion);
        self.weights.extend(added.iter().map(|point| self.own_weights[point.index()]));
        self.live.grow(self.weights.len());
        if edits == self.follower.known.followed {
            return Ok(None);
        }
        // Patterns apply to today's names.
        let before = self.weights.clone();
        listed
            .iter()
            .for_each(|point| self.weights[self.follower.id_of(point).index()] = self.own_weights[point.index()]);
        let named = self.weights.iter_mut().zip(self.follower.known.names());
        named.filter(|(_, name)| is_gone(name)).for_each(|(weight, _)| *weight = 0.0);
        Ok(Some(before))
    }

    fn weight(&self, point: usize) -> f64 {
        if self.live.contains(point) { self.weights[point] } else { 0.0 }
    }

    /// The hits of a run of the regression in our numbering, ascending.
    pub fn renumber(&self, hits: impl Iterator<Item = PointId>) -> Vec<PointId> {
        let mut hits: Vec<_> = hits.map(|point| self.follower.id_of(point)).collect();
        hits.sort_unstable();
        hits.dedup();
        hits
    }

    /// How many of the points that counted at the start are gone.
    pub fn gone(&self, at_start: &Selection) -> usize {
        at_start.points().ones().filter(|&point| self.weight(point) == 0.0).count()
    }
}
