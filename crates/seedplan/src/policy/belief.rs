//! What is left to cover, given the runs that have ended and those still in flight.
//!
//! A point that was hit is worth nothing more. One that was missed keeps its weight, but if its rates are uncertain,
//! Bayes' rule moves that weight to the columns of its mixture that explain the misses best.

use std::sync::Arc;

use super::ledger::Ledger;
use crate::base::kernel::Row;
use crate::base::{Id, PointId};
use crate::estimate::Model;
use crate::estimate::matrix::{Exposure, Matrix};

/// What remains of a weight below this share of it is rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone)]
pub(super) struct Belief {
    model: Arc<Model>,
    /// By point of the model: whether it was hit since the model was made.
    covered: Vec<bool>,
    /// By point of the model: whether the design no longer has it.
    gone: Vec<bool>,
    /// By column: the weight of its points that no finished run hit.
    open: Vec<f64>,
    /// `None` where the rates are taken as true.
    posterior: Option<Posterior>,
    /// By test: the runs whose coverage is not yet known.
    pending: Vec<u64>,
    all_pending: u64,
    /// `pending` as it was when last needed, and its exposure.
    flight: Option<(Vec<u64>, Exposure)>,
    worth: Vec<f64>,
}

#[derive(Clone)]
struct Posterior {
    /// By group: the weight of its points that no run hit.
    left: Vec<f64>,
    /// By column: the chance that the finished runs would all miss it.
    misses: Vec<f64>,
    stale: bool,
}

impl Belief {
    pub fn new(model: Model) -> Self {
        let posterior =
            |_| Posterior { left: model.group_weights.clone(), misses: vec![1.0; model.weights.len()], stale: false };
        Self {
            covered: vec![false; model.point_span()],
            gone: vec![false; model.point_span()],
            open: model.weights.clone(),
            posterior: model.forecast_error.as_ref().map(posterior),
            pending: vec![0; model.tests()],
            all_pending: 0,
            flight: None,
            worth: Vec::new(),
            model: Arc::new(model),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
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

    /// Takes a run out of flight, with its hits if they count.
    pub fn land(&mut self, test: usize, hits: Option<&[PointId]>) {
        let landed = self.pending[test].min(1);
        (self.pending[test], self.all_pending) = (self.pending[test] - landed, self.all_pending - landed);
        let Some(hits) = hits else { return };
        for &point in hits {
            let is_new = self.covered.get_mut(point.index()).is_some_and(|seen| !std::mem::replace(seen, true));
            if is_new && !self.gone[point.index()] {
                self.take(point, 1.0);
            }
        }
        if let Some(Posterior { misses, stale, .. }) = &mut self.posterior {
            for row in [self.model.matrix.rates(test), self.model.matrix.certain(test)] {
                row.update(misses, |rate, miss| miss * (1.0 - rate));
            }
            *stale = true;
        }
    }

    pub fn set_gone(&mut self, point: PointId, is_gone: bool) {
        let is_news = self.gone.get_mut(point.index()).is_some_and(|was| std::mem::replace(was, is_gone) != is_gone);
        if is_news && !self.covered[point.index()] {
            self.take(point, if is_gone { 1.0 } else { -1.0 });
        }
    }

    /// Whether a point counts in the model, and is not gone.
    pub fn knows(&self, point: PointId) -> bool {
        self.model.membership(point).is_some_and(|(_, weight)| weight > 0.0 && !self.gone[point.index()])
    }

    /// Takes so many times a point's weight from what is left.
    #[inline]
    fn take(&mut self, point: PointId, times: f64) {
        let (Some((group, weight)), model) = (self.model.membership(point), &*self.model) else { return };
        let take = |left: &mut f64, share: f64, whole: f64| {
            let rest = *left - times * weight * share;
            *left = if rest > ROUNDING * whole { rest } else { 0.0 };
        };
        match &mut self.posterior {
            Some(Posterior { left, stale, .. }) => {
                take(&mut left[group], 1.0, model.group_weights[group]);
                *stale = true;
            }
            None => model.mixtures[group].iter().for_each(|&(column, share)| {
                take(&mut self.open[column.index()], share, model.weights[column.index()]);
            }),
        }
    }

    /// By column: the weight that the finished runs have left.
    pub fn open(&mut self) -> &[f64] {
        if let Some(posterior) = self.posterior.as_mut().filter(|posterior| posterior.stale) {
            posterior.spread(&self.model, &mut self.open);
        }
        &self.open
    }

    /// By column: the weight that the runs in flight are expected to leave too.
    pub fn worth(&mut self) -> &[f64] {
        self.open();
        if self.all_pending == 0 {
            return &self.open;
        }
        let matrix = &self.model.matrix;
        let (counted, exposure) = self.flight.get_or_insert_with(|| (vec![0; matrix.tests()], matrix.expose(&[])));
        for (test, (counted, &pending)) in counted.iter_mut().zip(&self.pending).enumerate() {
            if *counted != pending {
                matrix.add_exposure(test, pending as f64 - *counted as f64, exposure);
                *counted = pending;
            }
        }
        self.worth.resize(self.open.len(), 0.0);
        exposure.misses(1.0, &mut self.worth);
        Row::from(&self.open[..]).update(&mut self.worth, |open, miss| open * miss);
        &self.worth
    }

    /// [`Self::worth`], and the rates that it goes with.
    pub fn worth_in_matrix(&mut self) -> (&[f64], &Matrix) {
        self.worth();
        (if self.all_pending == 0 { &self.open } else { &self.worth }, &self.model.matrix)
    }

    /// What a planner should make of the rest of the regression, unless nothing is left to cover.
    pub fn rest(&mut self, ledger: &Ledger) -> Option<Model> {
        let worth = self.worth().to_vec();
        worth.iter().any(|&worth| worth > 0.0).then(|| self.model.reweighted(worth, ledger.costs().to_vec()))
    }
}

impl Posterior {
    /// Spreads each group's weight over its columns.
    fn spread(&mut self, model: &Model, open: &mut [f64]) {
        let unseen_groups = model.forecast_error.as_ref().map_or(0, |forecast_error| forecast_error.unseen_groups);
        open.fill(0.0);
        for (group, mixture) in model.mixtures.iter().enumerate().filter(|&(group, _)| self.left[group] > 0.0) {
            let likelihoods =
                || mixture.iter().map(|&(column, share)| (column.index(), share * self.misses[column.index()]));
            // The number of unseen points is itself a guess, so finding some says nothing of how many are left.
            let scale = if group < unseen_groups {
                model.group_weights[group]
            } else {
                let unreachable = 1.0 - mixture.iter().map(|(_, share)| share).sum::<f64>();
                let evidence = unreachable.max(0.0) + likelihoods().map(|(_, likelihood)| likelihood).sum::<f64>();
                self.left[group] / evidence.max(ROUNDING)
            };
            likelihoods().for_each(|(column, likelihood)| open[column] += scale * likelihood);
        }
        self.stale = false;
    }
}
