//! The points that the history hit and this regression has yet to cover.
//!
//! There are two estimates of what a test's next run will cover of them. The history's rates know which points are left.
//! The test's *unique hits*, the points that only one run of this regression has hit, know the design as it is now.

use super::{CHOICE_WORK, CoverageState};
use crate::base::kernel::{self, Row};
use crate::base::{Id, PointId};
use crate::estimate::Model;
use crate::estimate::matrix::Matrix;

/// The odds that a point of the history can no longer be hit, because the design or a test has changed.
const ODDS_OF_GONE: f64 = 0.001;
/// A smaller chance is taken as none, so that repeated products never reach the slow subnormal numbers.
const IMPOSSIBLE: f64 = 1e-12;

#[derive(Clone)]
pub(super) struct Backlog {
    /// By column: the hits that it gets from one run of every test.
    hit_rates: Vec<f64>,
    /// By column: the chance that this regression's runs would all miss it, if the history still holds.
    misses: Vec<f64>,
    /// The points that only one run had hit when they were last counted.
    unique_hits: Vec<UniqueHit>,
    /// By test: what the history's rates expected of it when that was last worked out.
    gains: Vec<f64>,
    /// The test whose gain has waited longest.
    stalest: usize,
}

#[derive(Clone, Copy)]
struct UniqueHit {
    point: PointId,
    test: usize,
    weight: f64,
    hit_rate: f64,
}

/// What it is worth to cover a point now, when `horizon` more runs of every test would often do so anyway.
fn discounted(weight: f64, hit_rate: f64, horizon: f64) -> f64 {
    weight / (1.0 + horizon * hit_rate)
}

impl Backlog {
    /// The model has at most one column for a point, as raw rates and tables do.
    pub fn new(model: &Model) -> Self {
        let matrix = &model.matrix;
        let mut hit_rates = vec![0.0; matrix.columns()];
        let rows = (0..matrix.tests()).flat_map(|test| [matrix.rates(test), matrix.certain(test)]);
        rows.for_each(|row| row.add_scaled(1.0, &mut hit_rates));
        let gains = matrix.map_tests(|test| matrix.gain(test, &model.weights));
        let misses = vec![1.0; hit_rates.len()];
        Self { hit_rates, misses, unique_hits: Vec::new(), gains, stalest: 0 }
    }

    /// Takes in a run of a test whose rates come from `past_runs` runs, with the points that it was the first to hit.
    pub fn add_run(&mut self, model: &Model, test: usize, past_runs: f64, first_hits: impl Iterator<Item = PointId>) {
        // A hit in each of a few runs is not yet certain.
        let trust = 1.0 - 1.0 / (past_runs + 1.0);
        let unless_tiny = |miss: f64| if miss < IMPOSSIBLE { 0.0 } else { miss };
        for row in [model.matrix.rates(test), model.matrix.certain(test)] {
            row.update(&mut self.misses, |rate, miss| unless_tiny(miss * (1.0 - trust * rate)));
        }
        for point in first_hits {
            if let Some((_, weight)) = model.membership(point)
                && let [(column, _)] = model.mixture(point)
            {
                self.unique_hits.push(UniqueHit { point, test, weight, hit_rate: self.hit_rates[column.index()] });
            }
        }
    }

    /// By test: the discounted weight of its unique hits.
    pub fn unique_weights(&mut self, coverage: &CoverageState, horizon: f64) -> Vec<f64> {
        self.unique_hits.retain(|hit| coverage.hit_count(hit.point) == 1);
        let mut weights = vec![0.0; self.gains.len()];
        for hit in &self.unique_hits {
            weights[hit.test] += discounted(hit.weight, hit.hit_rate, horizon);
        }
        weights
    }

    /// The test with the highest score for its price. `score` is given a test and its gain, which is what the history's
    /// rates expect its next run to cover of the `holes`.
    ///
    /// A large matrix cannot be gone through for every choice. So the stalest gains are worked out again, and then those
    /// of the leading tests, and only a test with a fresh gain can win.
    pub fn best_test(
        &mut self,
        (holes, matrix): (&[f64], &Matrix),
        horizon: f64,
        inverse_costs: &[f64],
        score: impl Fn(usize, f64) -> f64,
    ) -> Option<usize> {
        let (values, tests) = (self.values(holes, horizon), self.gains.len());
        let (mut is_fresh, mut work) = (vec![false; tests], 0);
        for test in (self.stalest..tests).chain(0..self.stalest).filter(|&test| inverse_costs[test] > 0.0) {
            if work > CHOICE_WORK {
                self.stalest = test;
                break;
            }
            self.gains[test] = matrix.gain(test, &values);
            is_fresh[test] = true;
            work += matrix.row_work(test);
        }
        let mut scores: Vec<f64> = (0..tests).map(|test| score(test, self.gains[test])).collect();
        while work <= 2 * CHOICE_WORK
            && let Some(leader) = kernel::highest_product(&scores, inverse_costs)
            && !is_fresh[leader]
        {
            self.gains[leader] = matrix.gain(leader, &values);
            is_fresh[leader] = true;
            scores[leader] = score(leader, self.gains[leader]);
            work += matrix.row_work(leader) + tests as u64;
        }
        (0..tests).filter(|&test| !is_fresh[test]).for_each(|test| scores[test] = 0.0);
        kernel::highest_product(&scores, inverse_costs)
    }

    /// By column: what covering its holes now is worth.
    fn values(&self, holes: &[f64], horizon: f64) -> Vec<f64> {
        let mut values = vec![0.0; holes.len()];
        kernel::map_pairs(holes, &self.hit_rates, &mut values, |weight, rate| discounted(weight, rate, horizon));
        // By Bayes' rule, a point that should have been hit by now is probably gone.
        Row::from(&self.misses[..]).update(&mut values, |miss, value| value * miss / (miss + ODDS_OF_GONE));
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unique_hits_are_the_known_points_that_only_one_run_hit() {
        let model = Model::from_table(&[[1.0, 0.5, 0.25, 0.0], [1.0, 0.5, 0.0, 0.0]], &[1.0; 2]).unwrap();
        let (mut backlog, mut coverage) = (Backlog::new(&model), CoverageState::new(&[1.0; 4]));
        // The history never hit point 3, and has not heard of point 4.
        let hits = [0, 1, 3, 4].map(PointId::at);
        coverage.add_run(&hits, |_, _| {});
        backlog.add_run(&model, 0, 4.0, hits.into_iter());
        assert_eq!(backlog.unique_weights(&coverage, 0.0), [2.0, 0.0]);
        coverage.add_run(&[0, 2].map(PointId::at), |_, _| {});
        backlog.add_run(&model, 1, 4.0, [PointId::at(2)].into_iter());
        assert_eq!(backlog.unique_weights(&coverage, 0.0), [1.0, 1.0]);
        assert_eq!(backlog.unique_weights(&coverage, 4.0), [0.2, 0.5]);
    }
}
