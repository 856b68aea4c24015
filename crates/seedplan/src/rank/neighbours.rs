//! How the tests with names like a test's own have done. Sorted by name, tests of one part mostly stand together.

use super::past::Track;
use crate::base::names::natural_key;
use crate::base::{Id, Names, TestId};

/// What a test counts that is so many places away.
const PLACE_WEIGHTS: [f64; 9] = [0.0, 0.78, 0.61, 0.47, 0.37, 0.29, 0.22, 0.17, 0.14];
/// Farther off, tests are taken in blocks of this many.
const BLOCK: usize = 32;
/// What a block counts that is so many blocks away.
const BLOCK_WEIGHTS: [f64; 5] = [0.85, 0.61, 0.37, 0.22, 0.14];
/// Draws a mean over little evidence towards 0, by as much as one cycle of one test weighs.
const SHRINKAGE: f64 = 0.3;

/// Sums of [`Track::excess_failures`] and [`Track::evidence`].
type Sums = [f64; 2];

pub(super) struct Neighbours {
    /// By test: its place in order of name.
    places: Vec<u32>,
    by_place: Vec<Sums>,
    by_block: Vec<Sums>,
}

impl Neighbours {
    pub fn new(names: &Names<TestId>) -> Self {
        let mut order: Vec<TestId> = names.ids().collect();
        order.sort_by_cached_key(|&test| natural_key(&names[test]));
        let mut places = vec![0; names.len()];
        (0..).zip(order).for_each(|(place, test)| places[test.index()] = place);
        Self { places, by_place: vec![[0.0; 2]; names.len()], by_block: vec![[0.0; 2]; names.len().div_ceil(BLOCK)] }
    }

    pub fn update(&mut self, test: TestId, track: &Track) {
        let (place, now) = (self.places[test.index()] as usize, [track.excess_failures, track.evidence]);
        let (before, block) = (std::mem::replace(&mut self.by_place[place], now), &mut self.by_block[place / BLOCK]);
        *block = [0, 1].map(|at| block[at] + now[at] - before[at]);
    }

    /// How much more than others the few tests on either side have failed.
    pub fn nearest(&self, test: TestId) -> f64 {
        let [excess_failures, evidence] = around(&self.by_place, self.places[test.index()] as usize, &PLACE_WEIGHTS);
        excess_failures / (evidence + SHRINKAGE)
    }

    /// The same for a hundred or so on either side.
    pub fn area(&self, test: TestId) -> f64 {
        let place = self.places[test.index()] as usize;
        let all = around(&self.by_block, place / BLOCK, &BLOCK_WEIGHTS);
        let [excess_failures, evidence] = [0, 1].map(|at| all[at] - BLOCK_WEIGHTS[0] * self.by_place[place][at]);
        excess_failures / (evidence + SHRINKAGE)
    }
}

/// The sums around a place, weighted by their distance.
fn around(sums: &[Sums], place: usize, weights: &[f64]) -> Sums {
    let near = place.saturating_sub(weights.len() - 1)..sums.len().min(place + weights.len());
    near.fold([0.0; 2], |total, other| [0, 1].map(|at| total[at] + weights[other.abs_diff(place)] * sums[other][at]))
}
