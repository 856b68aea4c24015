//! The weight that is left to cover in each column of a model, given the runs that have ended and those in flight.
//!
//! A point that was hit is worth nothing more. One that was missed keeps its weight, but if its rates are uncertain,
//! Bayes' rule moves that weight to the columns of its mixture that explain the misses best.

use std::sync::Arc;

use super::CoverageState;
use super::budget::Budget;
use crate::base::kernel::Row;
use crate::base::{Id, PointId};
use crate::estimate::Model;
use crate::estimate::matrix::{Exposure, Matrix};

/// What remains of a weight below this share of it is rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone)]
pub(super) struct Remaining {
    model: Arc<Model>,
    coverage: CoverageState,
    holes: Holes,
    /// By test: the runs whose coverage is not yet known.
    pending: Vec<u64>,
    all_pending: u64,
    /// `pending` as it was when last needed, and its exposure.
    pending_exposure: Option<(Vec<u64>, Exposure)>,
    /// The buffer of [`Self::expected_holes`].
    expected_holes: Vec<f64>,
}

/// The weight of the points that no finished run hit.
#[derive(Clone)]
struct Holes {
    by_column: Vec<f64>,
    /// `None` where the rates are taken as true.
    posterior: Option<Posterior>,
}

#[derive(Clone)]
struct Posterior {
    /// By group: the weight of its points that no run hit.
    by_group: Vec<f64>,
    /// By column: the chance that the finished runs would all miss it.
    misses: Vec<f64>,
    /// Whether the columns have yet to follow a change of the above.
    is_stale: bool,
}

impl Remaining {
    pub fn new(model: Model, coverage: CoverageState) -> Self {
        let posterior = model.forecast_error.is_some().then(|| Posterior {
            by_group: model.group_weights.clone(),
            misses: vec![1.0; model.weights.len()],
            is_stale: false,
        });
        Self {
            coverage,
            holes: Holes { by_column: model.weights.clone(), posterior },
            pending: vec![0; model.tests()],
            all_pending: 0,
            pending_exposure: None,
            expected_holes: Vec::new(),
            model: Arc::new(model),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The coverage of the runs that are no longer pending.
    pub fn coverage(&self) -> &CoverageState {
        &self.coverage
    }

    /// A test's runs whose coverage is not yet known.
    pub fn pending(&self, test: usize) -> u64 {
        self.pending[test]
    }

    /// Those of all tests.
    pub fn all_pending(&self) -> u64 {
        self.all_pending
    }

    pub fn launch(&mut self, test: usize) {
        self.pending[test] += 1;
        self.all_pending += 1;
    }

    /// Takes in a run that is no longer pending, with its hits if they count.
    pub fn finish(&mut self, test: usize, hits: Option<&[PointId]>) {
        if self.pending[test] > 0 {
            self.pending[test] -= 1;
            self.all_pending -= 1;
        }
        let Some(hits) = hits else { return };
        let model = &*self.model;
        self.coverage.add_run(hits, |point, _| self.holes.subtract(model, point, 1.0));
        if let Some(posterior) = &mut self.holes.posterior {
            for row in [model.matrix.rates(test), model.matrix.certain(test)] {
                row.update(&mut posterior.misses, |rate, miss| miss * (1.0 - rate));
            }
            posterior.is_stale = true;
        }
    }

    /// The model has no columns for new points, so only the coverage takes them.
    pub fn add_points(&mut self, weights: &[f64]) {
        self.coverage.add_points(weights);
    }

    /// A point that is gone stops being a hole, and one that is back becomes one again.
    pub fn reweigh(&mut self, points: &[(PointId, f64)]) {
        for &(point, weight) in points.iter().filter(|(point, _)| self.coverage.hit_count(*point) == 0) {
            match (self.coverage.counts(point), weight > 0.0) {
                (true, false) => self.holes.subtract(&self.model, point, 1.0),
                (false, true) => self.holes.subtract(&self.model, point, -1.0),
                _ => {}
            }
        }
        self.coverage.reweigh(points);
    }

    /// Whether a point counted when the model was made, and still does.
    pub fn is_modelled(&self, point: PointId) -> bool {
        self.model.membership(point).is_some_and(|(_, weight)| weight > 0.0) && self.coverage.counts(point)
    }

    /// By column: the weight that is expected to be uncovered once the pending runs have ended too.
    pub fn expected_holes(&mut self) -> &[f64] {
        self.expected_holes_and_rates().0
    }

    /// [`Self::expected_holes`], and the rates that go with its columns.
    pub fn expected_holes_and_rates(&mut self) -> (&[f64], &Matrix) {
        let (holes, matrix) = (self.holes.by_column(&self.model), &*self.model.matrix);
        if self.all_pending == 0 {
            return (holes, matrix);
        }
        let (counted, exposure) =
            self.pending_exposure.get_or_insert_with(|| (vec![0; matrix.tests()], matrix.expose(&[])));
        for (test, (counted, &pending)) in counted.iter_mut().zip(&self.pending).enumerate() {
            if *counted != pending {
                matrix.add_exposure(test, pending as f64 - *counted as f64, exposure);
                *counted = pending;
            }
        }
        self.expected_holes.resize(holes.len(), 0.0);
        exposure.misses(1.0, &mut self.expected_holes);
        Row::from(holes).update(&mut self.expected_holes, |weight, miss| weight * miss);
        (&self.expected_holes, matrix)
    }

    /// The model on which to plan the rest of the regression, unless nothing is left to cover.
    pub fn model_of_rest(&mut self, budget: &Budget) -> Option<Model> {
        let holes = self.expected_holes().to_vec();
        holes.iter().any(|&weight| weight > 0.0).then(|| self.model.reweighted(holes, budget.costs().to_vec()))
    }
}

impl Holes {
    /// Subtracts so many times a point's weight in the model.
    #[inline]
    fn subtract(&mut self, model: &Model, point: PointId, times: f64) {
        let Some((group, weight)) = model.membership(point) else { return };
        let subtract = |left: &mut f64, share: f64, whole: f64| {
            let rest = *left - times * weight * share;
            *left = if rest > ROUNDING * whole { rest } else { 0.0 };
        };
        if let Some(posterior) = &mut self.posterior {
            subtract(&mut posterior.by_group[group], 1.0, model.group_weights[group]);
            posterior.is_stale = true;
        } else {
            for &(column, share) in &model.mixtures[group] {
                subtract(&mut self.by_column[column.index()], share, model.weights[column.index()]);
            }
        }
    }

    fn by_column(&mut self, model: &Model) -> &[f64] {
        if let Some(posterior) = self.posterior.as_mut().filter(|posterior| posterior.is_stale) {
            posterior.spread(model, &mut self.by_column);
        }
        &self.by_column
    }
}

impl Posterior {
    /// Spreads each group's weight over its columns.
    fn spread(&mut self, model: &Model, by_column: &mut [f64]) {
        let unseen_groups = model.forecast_error.as_ref().map_or(0, |error| error.unseen_groups);
        by_column.fill(0.0);
        for (group, mixture) in model.mixtures.iter().enumerate().filter(|&(group, _)| self.by_group[group] > 0.0) {
            let likelihoods =
                || mixture.iter().map(|&(column, share)| (column.index(), share * self.misses[column.index()]));
            // The number of unseen points is itself a guess, so finding some says nothing of how many are left.
            let scale = if group < unseen_groups {
                model.group_weights[group]
            } else {
                let unreachable = 1.0 - mixture.iter().map(|(_, share)| share).sum::<f64>();
                let evidence = unreachable.max(0.0) + likelihoods().map(|(_, likelihood)| likelihood).sum::<f64>();
                self.by_group[group] / evidence.max(ROUNDING)
            };
            likelihoods().for_each(|(column, likelihood)| by_column[column] += scale * likelihood);
        }
        self.is_stale = false;
    }
}
