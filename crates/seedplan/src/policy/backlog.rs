//! The points that the history hit and this regression has yet to cover.
//!
//! Two things say what a test's next run will take from them. The history's rates know which points are left. The
//! regression's own runs know the design as it is now, and each took the points that it alone has covered.

use super::CHOICE_WORK;
use crate::base::kernel::{self, Row};
use crate::base::{Id, PointId};
use crate::estimate::Model;
use crate::estimate::matrix::Matrix;

/// The odds that a point of the history can no longer be hit, because the design or a test has changed.
const GONE: f64 = 0.001;
/// A smaller chance is taken as none, so that repeated products never reach the slow subnormal numbers.
const IMPOSSIBLE: f64 = 1e-12;

#[derive(Clone)]
pub(super) struct Backlog {
    /// By column: the hits that it gets from one run of every test.
    ease: Vec<f64>,
    /// By column: the chance that this regression's runs would all miss it, if the history still holds.
    misses: Vec<f64>,
    /// By point: the runs of this regression that hit it.
    covers: Vec<u8>,
    /// The points that one run had to itself when they were last counted.
    takings: Vec<Taking>,
    /// By test: what the history's rates expected of it when that was last worked out.
    gains: Vec<f64>,
    /// The test whose gain has waited longest.
    stalest: usize,
}

#[derive(Clone, Copy)]
struct Taking {
    point: PointId,
    test: usize,
    weight: f64,
    ease: f64,
}

/// What it is worth to cover a point now, when `horizon` more runs of every test would often do so anyway.
fn discounted(weight: f64, ease: f64, horizon: f64) -> f64 {
    weight / (1.0 + horizon * ease)
}

impl Backlog {
    /// The model has at most one column for a point, as raw rates and tables do.
    pub fn new(model: &Model) -> Self {
        let matrix = &model.matrix;
        let mut ease = vec![0.0; matrix.columns()];
        let rows = (0..matrix.tests()).flat_map(|test| [matrix.rates(test), matrix.certain(test)]);
        rows.for_each(|row| row.add_scaled(1.0, &mut ease));
        let gains = matrix.map_tests(|test| matrix.gain(test, &model.weights));
        let misses = vec![1.0; ease.len()];
        Self { ease, misses, covers: Vec::new(), takings: Vec::new(), gains, stalest: 0 }
    }

    /// Takes in a run of a test whose rates come from `past_runs` runs. Tells whether it covered any point first.
    pub fn add_run(&mut self, model: &Model, test: usize, past_runs: f64, hits: &[PointId]) -> bool {
        // A hit in each of a few runs is not yet certain.
        let trust = 1.0 - 1.0 / (past_runs + 1.0);
        let unless_tiny = |miss: f64| if miss < IMPOSSIBLE { 0.0 } else { miss };
        for row in [model.matrix.rates(test), model.matrix.certain(test)] {
            row.update(&mut self.misses, |rate, miss| unless_tiny(miss * (1.0 - trust * rate)));
        }
        let mut is_fruitful = false;
        for &point in hits {
            self.covers.resize(self.covers.len().max(point.index() + 1), 0);
            let covers = &mut self.covers[point.index()];
            *covers = covers.saturating_add(1);
            is_fruitful |= *covers == 1;
            if *covers == 1
                && let Some((_, weight)) = model.membership(point)
                && let [(column, _)] = model.mixture(point)
            {
                self.takings.push(Taking { point, test, weight, ease: self.ease[column.index()] });
            }
        }
        is_fruitful
    }

    /// By test: the worth of the points that one of its runs alone has covered.
    pub fn taken(&mut self, horizon: f64) -> Vec<f64> {
        self.takings.retain(|taking| self.covers[taking.point.index()] == 1);
        let mut taken = vec![0.0; self.gains.len()];
        for &Taking { test, weight, ease, .. } in &self.takings {
            taken[test] += discounted(weight, ease, horizon);
        }
        taken
    }

    /// The test with the most `promise` for its price, given what the history's rates expect it to take of the weight
    /// that is `left`. Where the matrix is too large to go through for every choice, the stalest gains are worked out
    /// again, and then those of the leaders.
    pub fn leader(
        &mut self,
        (left, matrix): (&[f64], &Matrix),
        horizon: f64,
        appeal: &[f64],
        promise: impl Fn(usize, f64) -> f64,
    ) -> Option<usize> {
        let Self { ease, misses, gains, stalest, .. } = self;
        let mut worth = vec![0.0; left.len()];
        kernel::map_pairs(left, ease, &mut worth, |weight, ease| discounted(weight, ease, horizon));
        // By Bayes' rule, a point that should have been hit by now is probably gone.
        Row::from(&misses[..]).update(&mut worth, |miss, worth| worth * miss / (miss + GONE));
        let (count, mut work) = (gains.len(), 0);
        let mut fresh = vec![false; count];
        for test in (*stalest..count).chain(0..*stalest).filter(|&test| appeal[test] > 0.0) {
            if work > CHOICE_WORK {
                *stalest = test;
                break;
            }
            (gains[test], fresh[test]) = (matrix.gain(test, &worth), true);
            work += matrix.row_work(test);
        }
        let mut promises: Vec<f64> = (0..count).map(|test| promise(test, gains[test])).collect();
        while work <= 2 * CHOICE_WORK {
            let leader = kernel::highest_product(&promises, appeal).filter(|&leader| !fresh[leader]);
            let Some(test) = leader else { break };
            (gains[test], fresh[test]) = (matrix.gain(test, &worth), true);
            promises[test] = promise(test, gains[test]);
            work += matrix.row_work(test) + count as u64;
        }
        promises.iter_mut().zip(fresh).filter(|(_, fresh)| !fresh).for_each(|(promise, _)| *promise = 0.0);
        kernel::highest_product(&promises, appeal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_takes_the_known_points_that_it_has_to_itself() {
        let model = Model::from_table(&[[1.0, 0.5, 0.25, 0.0], [1.0, 0.5, 0.0, 0.0]], &[1.0; 2]).unwrap();
        let mut backlog = Backlog::new(&model);
        // The history never hit point 3, and has not heard of point 4.
        backlog.add_run(&model, 0, 4.0, &[0, 1, 3, 4].map(PointId::at));
        assert_eq!(backlog.taken(0.0), [2.0, 0.0]);
        backlog.add_run(&model, 1, 4.0, &[0, 2].map(PointId::at));
        assert_eq!(backlog.taken(0.0), [1.0, 1.0]);
        assert_eq!(backlog.taken(4.0), [0.2, 0.5]);
    }
}
