//! The bar that elected tests must clear, and the questions that a search asks about it.

use fixedbitset::FixedBitSet;

use super::basis::{Basis, Pair, Unmet, noise};
use super::block::Block;
use super::problem::{Problem, Test};

/// A lead that is enough to show that weights exist. The linear program aims at 1.
const ANY_LEAD: f64 = 0.01;
const FULL_LEAD: f64 = 1.0 - 1e-7;

/// Weights for scaled scores, with the candidates that they seem to elect.
pub(super) struct Witness {
    pub weights: Vec<f64>,
    pub elected: FixedBitSet,
    pub count: usize,
}

/// The rivals, joined by any chosen tests that a search has given up.
pub(super) struct Bar<'a> {
    problem: &'a Problem<'a>,
    /// For each choice, the tests that were given up or have set the bar so far. Few ever do, so they are tried first.
    near: Vec<Block>,
    /// For each choice, the bar under the latest weights, and the test that set it.
    heights: Vec<(f64, Test)>,
    lead: f64,
}

impl<'a> Bar<'a> {
    pub fn new(problem: &'a Problem, given_up: &[Test]) -> Self {
        let mut near: Vec<_> = problem.rivals.iter().map(|rivals| Block::of(problem, [rivals.tests[0]])).collect();
        given_up.iter().for_each(|&test| near[problem.group(test)].push(problem, test));
        let heights = near.iter().map(|near| (0.0, near.tests[0])).collect();
        Self { problem, heights, near, lead: ANY_LEAD }
    }

    /// A bar that is cleared by the widest margin, and not just by some.
    pub fn widest(problem: &'a Problem) -> Self {
        Self { lead: FULL_LEAD, ..Self::new(problem, &[]) }
    }

    /// Moves `basis` to weights that elect every test of `tiers`. Earlier tiers are served first, which keeps later
    /// ones out of a conflict where it can.
    pub fn clear(&mut self, basis: &mut Basis, tiers: &[&[Test]]) -> Result<(), Unmet> {
        basis.solve(self.problem, |weights| {
            let violated = |bar: &Self| tiers.iter().find_map(|tests| bar.most_violated(tests, weights));
            self.set_near(weights);
            violated(self).or_else(|| self.raise(weights).then(|| violated(self))?)
        })
    }

    /// Notes which of `tests` some weights elect.
    pub fn witness(&mut self, tests: impl Iterator<Item = Test>, weights: &[f64]) -> Witness {
        self.set(weights);
        let (mut elected, tie) = (self.problem.no_candidates(), noise(weights));
        elected.extend(tests.filter(|&test| self.lead_of(test, weights) > tie));
        Witness { weights: weights.to_vec(), count: self.problem.count(elected.ones()), elected }
    }

    /// The least lead of `tests`, as a share of the total weight.
    pub fn margin(&mut self, tests: &[Test], weights: &[f64]) -> f64 {
        self.set(weights);
        let least = tests.iter().map(|&test| self.lead_of(test, weights)).fold(f64::INFINITY, f64::min);
        least / weights.iter().sum::<f64>()
    }

    pub fn highest_first(&mut self, tests: Vec<Test>, weights: &[f64]) -> impl Iterator<Item = Test> + use<> {
        self.set(weights);
        let mut leads: Vec<_> = tests.into_iter().map(|test| (self.lead_of(test, weights), test)).collect();
        leads.sort_by(|a, b| b.0.total_cmp(&a.0));
        leads.into_iter().map(|(_, test)| test)
    }

    /// Whether a test clears the bar, which must have been set with the same weights.
    pub fn is_cleared(&self, test: Test, weights: &[f64]) -> bool {
        self.lead_of(test, weights) >= self.lead
    }

    pub fn set(&mut self, weights: &[f64]) {
        self.set_near(weights);
        self.raise(weights);
    }

    #[inline]
    fn lead_of(&self, test: Test, weights: &[f64]) -> f64 {
        self.problem.score(test, weights) - self.heights[self.problem.group(test)].0
    }

    fn set_near(&mut self, weights: &[f64]) {
        self.heights.iter_mut().zip(&self.near).for_each(|(height, near)| *height = near.top(weights));
    }

    /// Takes in the rivals that outscore the near ones, and says whether there were any.
    fn raise(&mut self, weights: &[f64]) -> bool {
        let mut raised = false;
        for ((height, near), rivals) in self.heights.iter_mut().zip(&mut self.near).zip(&self.problem.rivals) {
            let top = rivals.top(weights);
            if top.0 > height.0 {
                near.push(self.problem, top.1);
                (*height, raised) = (top, true);
            }
        }
        raised
    }

    fn most_violated(&self, tests: &[Test], weights: &[f64]) -> Option<Pair> {
        let (mut least, mut winner) = (self.lead, None);
        for &test in tests {
            let lead = self.lead_of(test, weights);
            if lead < least {
                (least, winner) = (lead, Some(test));
            }
        }
        winner.map(|winner| Pair { winner, loser: self.heights[self.problem.group(winner)].1 })
    }
}
