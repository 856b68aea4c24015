//! What each point weighs, and whether a regression's own runs have covered it.

use crate::base::{Id, PointId};

/// The coverage of a regression under way. A point *counts* while its weight is above 0.
#[derive(Clone)]
pub(crate) struct CoverageState {
    /// By point.
    weights: Vec<f64>,
    /// By point: the runs that hit it, up to 255. Hits are kept whether or not the point counts, as it may come back.
    hit_counts: Vec<u8>,
    totals: Totals,
}

/// Sums over the points that count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    pub points: usize,
    pub weight: f64,
    pub covered: usize,
    pub covered_weight: f64,
}

impl CoverageState {
    /// Nothing is covered yet.
    pub fn new(weights: &[f64]) -> Self {
        let mut state = Self { weights: Vec::new(), hit_counts: Vec::new(), totals: Totals::default() };
        state.add_points(weights);
        state
    }

    /// Adds points whose ids follow those known so far.
    pub fn add_points(&mut self, weights: &[f64]) {
        self.weights.extend(weights);
        self.hit_counts.resize(self.hit_counts.len().max(self.weights.len()), 0);
        self.recount();
    }

    /// Gives known points new weights.
    pub fn reweigh(&mut self, points: &[(PointId, f64)]) {
        for &(point, weight) in points {
            if let Some(known) = self.weights.get_mut(point.index()) {
                *known = weight;
            }
        }
        self.recount();
    }

    /// Takes in a run's hits, and calls `on_new` with each point that counts and was not covered, and its weight.
    #[inline]
    pub fn add_run(&mut self, hits: &[PointId], mut on_new: impl FnMut(PointId, f64)) {
        for &point in hits {
            if point.index() >= self.hit_counts.len() {
                self.hit_counts.resize(point.index() + 1, 0);
            }
            let before = self.hit_counts[point.index()];
            self.hit_counts[point.index()] = before.saturating_add(1);
            if before == 0 && self.counts(point) {
                let weight = self.weights[point.index()];
                self.totals.covered += 1;
                self.totals.covered_weight += weight;
                on_new(point, weight);
            }
        }
    }

    /// By point.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn counts(&self, point: PointId) -> bool {
        self.weights.get(point.index()).is_some_and(|&weight| weight > 0.0)
    }

    /// The runs that hit a point, up to 255.
    pub fn hit_count(&self, point: PointId) -> u8 {
        self.hit_counts.get(point.index()).copied().unwrap_or(0)
    }

    /// Whether a point counts and no run has hit it.
    #[inline]
    pub fn is_hole(&self, point: PointId) -> bool {
        self.counts(point) & (self.hit_count(point) == 0)
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    fn recount(&mut self) {
        let mut totals = Totals::default();
        for (&weight, &hits) in self.weights.iter().zip(&self.hit_counts).filter(|(weight, _)| **weight > 0.0) {
            totals.points += 1;
            totals.weight += weight;
            if hits > 0 {
                totals.covered += 1;
                totals.covered_weight += weight;
            }
        }
        self.totals = totals;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_counts_while_it_has_weight_and_keeps_its_hits_meanwhile() {
        let (mut state, mut new) = (CoverageState::new(&[1.0, 2.0, 0.0]), Vec::new());
        for hits in [[0, 2], [0, 3]] {
            state.add_run(&hits.map(PointId::at), |point, weight| new.push((point.index(), weight)));
        }
        assert_eq!(new, [(0, 1.0)]);
        assert_eq!(state.totals(), Totals { points: 2, weight: 3.0, covered: 1, covered_weight: 1.0 });
        assert_eq!([0, 1, 2].map(|point| state.is_hole(PointId::at(point))), [false, true, false]);

        state.add_points(&[8.0, 16.0]);
        state.reweigh(&[(PointId::at(0), 0.0), (PointId::at(2), 4.0)]);
        assert_eq!(state.totals(), Totals { points: 4, weight: 30.0, covered: 2, covered_weight: 12.0 });
    }
}
