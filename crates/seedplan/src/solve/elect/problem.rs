//! The tests that matter to an election: chosen ones that might be elected, and rivals that might set the bar.

use fixedbitset::FixedBitSet;

use super::block::Block;
use crate::base::exact::dot;
use crate::history::choice::{Choice, Offered, over_largest, spans};

/// A distinct row of scores in one choice. Candidates come first, then rivals.
pub(super) type Test = usize;

/// A test is compared with no more of the strongest rivals than this, to see whether one beats it everywhere.
const MAX_DOMINATORS: usize = 512;

pub(super) struct Problem<'a> {
    pub choices: &'a [Choice],
    /// The number of criteria.
    pub width: usize,
    /// How many of the chosen tests each candidate stands for.
    pub copies: Vec<usize>,
    /// The rivals in each choice.
    pub rivals: Vec<Block>,
    /// Each test's choice, and one of its rows as given. Proofs use these.
    given: Vec<(usize, &'a Offered)>,
    /// Each test's scores, scaled to lie from 0 to 1. The search uses these.
    scaled: Vec<f64>,
    /// What each criterion was divided by.
    ranges: Vec<f64>,
}

impl<'a> Problem<'a> {
    /// Leaves out every test that a rival equals or beats on all criteria: it is never elected, and never the bar.
    pub fn new(choices: &'a [Choice]) -> Self {
        let (lowest, ranges): (Vec<_>, Vec<_>) = spans(choices).into_iter().unzip();
        let scale =
            |test: &'a Offered| test.scores.iter().zip(&lowest).zip(&ranges).map(|((x, low), by)| (x - low) / by);
        let (mut given, mut copies, mut fronts) = (Vec::new(), Vec::new(), Vec::new());
        for (group, choice) in choices.iter().enumerate() {
            let mut tests: Vec<_> = choice.tests.iter().map(|test| (scale(test).sum::<f64>(), test)).collect();
            // Whatever beats a test everywhere comes before it. Equal rows come together, a rival first.
            tests.sort_by(|(a_sum, a), (b_sum, b)| {
                (b_sum, &b.scores, a.chosen).partial_cmp(&(a_sum, &a.scores, b.chosen)).expect("scores are finite")
            });
            let mut front: Vec<&Offered> = Vec::new();
            for same in tests.chunk_by(|(_, a), (_, b)| a.scores == b.scores) {
                let test = same[0].1;
                if front.iter().take(MAX_DOMINATORS).any(|rival| rival.dominates(test)) {
                    continue;
                } else if test.chosen {
                    given.push((group, test));
                    copies.push(same.len());
                } else {
                    front.push(test);
                }
            }
            fronts.push(front);
        }
        let place = |(group, front): (usize, Vec<&'a Offered>)| {
            let first = given.len();
            given.extend(front.into_iter().map(|rival| (group, rival)));
            first..given.len()
        };
        let fronts: Vec<_> = fronts.into_iter().enumerate().map(place).collect();
        let scaled = given.iter().flat_map(|(_, test)| scale(test)).collect();
        let mut problem = Self { choices, width: ranges.len(), copies, rivals: Vec::new(), given, scaled, ranges };
        problem.rivals = fronts.into_iter().map(|front| Block::of(&problem, front)).collect();
        problem
    }

    /// An empty set of candidates.
    pub fn no_candidates(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.copies.len())
    }

    pub fn candidates(&self) -> std::ops::Range<Test> {
        0..self.copies.len()
    }

    /// How many chosen tests some candidates stand for.
    pub fn count(&self, tests: impl IntoIterator<Item = Test>) -> usize {
        tests.into_iter().map(|test| self.copies[test]).sum()
    }

    /// The choice that a test belongs to.
    #[inline]
    pub fn group(&self, test: Test) -> usize {
        self.given[test].0
    }

    pub fn given(&self, test: Test) -> &'a Offered {
        self.given[test].1
    }

    #[inline]
    pub fn scaled(&self, test: Test) -> &[f64] {
        &self.scaled[test * self.width..][..self.width]
    }

    #[inline]
    pub fn score(&self, test: Test, weights: &[f64]) -> f64 {
        dot(weights, self.scaled(test))
    }

    /// Turns weights for scaled scores into weights for the given ones, of which the largest is 1.
    pub fn for_given(&self, weights: &[f64]) -> Vec<f64> {
        let noise = super::basis::noise(weights);
        let each = weights.iter().zip(&self.ranges);
        over_largest(each.map(|(&weight, range)| if weight > noise { weight / range } else { 0.0 }).collect())
    }

    /// The reverse of [`Self::for_given`].
    pub fn for_scaled(&self, weights: &[f64]) -> Vec<f64> {
        weights.iter().zip(&self.ranges).map(|(weight, range)| weight * range).collect()
    }
}
