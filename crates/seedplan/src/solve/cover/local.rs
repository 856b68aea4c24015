//! Local searches. Both hold the selection within a budget, and swap sets to cover more.

use fastrand::Rng;

use super::grain::Grain;
use super::greedy;
use super::problem::{Aim, Budget, Problem};
use super::state::State;
use crate::base::watch::Watch;

/// How many chosen sets are weighed for removal. Larger selections are sampled.
const WINDOW: usize = 400;
/// The most steps for which a removed set stays out.
const REST: u64 = 3;
/// The head start in worth that row weighting gives a point of average price.
const HEAD_START: f64 = 4.0;
/// The first temperature of annealing, as a part of what the added set brings.
const HEAT: f64 = 0.15;

/// When a search must end.
#[derive(Clone, Copy)]
pub(super) struct Limits<'a> {
    pub effort: usize,
    pub watches: [&'a Watch; 2],
}

/// A selection, with the memory that keeps a search from undoing its last moves.
struct Walk<'a> {
    state: State<'a>,
    inverse_sizes: Vec<f64>,
    /// The step at which each set last moved.
    moved: Vec<u64>,
    step: u64,
    rng: Rng,
    limits: Limits<'a>,
    /// Only a loss below this is an improvement.
    cutoff: f64,
    grain: Grain,
    found: Option<Vec<u32>>,
}

/// Searches from `start` for a loss below `cutoff`, and gives the best such selection found.
pub(super) fn improve(
    problem: &Problem,
    start: &[u32],
    prices: &[f64],
    (cutoff, grain): (f64, Grain),
    seed: u64,
    limits: Limits,
) -> Option<Vec<u32>> {
    let full_cover = problem.is_full_cover();
    let mean = (prices.iter().sum::<f64>() / prices.len() as f64).max(f64::MIN_POSITIVE);
    let penalties: Vec<f64> = prices.iter().map(|price| 1.0 + (HEAD_START * price / mean).round()).collect();
    let mut state = State::new(problem, if full_cover { &penalties } else { &problem.weights }, start);
    greedy::fill(&mut state, |set| problem.size(set), usize::MAX);
    let inverse_sizes = (0..problem.sets.len()).map(|set| 1.0 / problem.size(set).max(1e-200)).collect();
    let (moved, rng) = (vec![0; problem.sets.len()], Rng::with_seed(seed));
    let mut walk = Walk { state, inverse_sizes, moved, step: REST, rng, limits, cutoff, grain, found: None };
    if full_cover {
        walk.weigh_rows()
    } else {
        walk.anneal()
    };
    walk.found
}

impl Walk<'_> {
    /// Row weighting (Gao, Yao, Weise and Li): stay just cheaper than the best cover, and make each point worth
    /// more for every step that it is left short. Ends early if no set is left to move.
    fn weigh_rows(&mut self) -> Option<()> {
        while self.next_step() {
            while self.state.has_enough() {
                self.record();
                self.drop_weakest()?;
            }
            let set = self.best_holder()?;
            self.flip(set);
            while self.is_over_budget() {
                self.drop_weakest()?;
            }
            self.state.raise_short_points();
        }
        None
    }

    /// Simulated annealing, for aims that leave points out: there, raising short points would chase the very
    /// ones that are best given up.
    fn anneal(&mut self) -> Option<()> {
        let mut flips = Vec::new();
        while self.next_step() {
            self.record();
            while self.is_over_budget() || self.state.has_enough() {
                self.drop_weakest()?;
                self.record();
            }
            let before = self.state.missed;
            let Some(set) = self.best_holder() else { continue };
            self.flip(set);
            flips.clear();
            flips.push(set);
            while self.is_over_budget() {
                flips.push(self.drop_weakest()?);
            }
            while let Some(filler) = self.best_filler() {
                self.flip(filler);
                flips.push(filler);
            }
            let left = 1.0 - self.state.effort as f64 / self.limits.effort as f64;
            let temperature = HEAT * left.max(0.0) * self.state.losses[set];
            if self.state.missed - before > -temperature * self.rng.f64().ln() {
                flips.iter().rev().for_each(|&set| self.flip(set));
            }
        }
        self.record();
        None
    }

    fn next_step(&mut self) -> bool {
        self.step += 1;
        self.state.effort += 30;
        let stopped = self.step.is_multiple_of(16) && self.limits.watches.iter().any(|watch| watch.should_stop());
        self.state.effort < self.limits.effort && !stopped
    }

    /// The aim's own budget, or else just less than the best cost.
    fn budget(&self) -> Budget {
        match self.state.problem.aim {
            Aim::Cheapest { .. } => Budget { count: f64::INFINITY, cost: self.cutoff - self.state.problem.sunk },
            Aim::Most(budget) => budget,
        }
    }

    fn is_over_budget(&self) -> bool {
        !self.budget().allows(self.state.chosen.list().len(), self.state.cost)
    }

    /// Notes the selection if it is the best so far.
    fn record(&mut self) {
        let loss = match self.state.problem.aim {
            Aim::Cheapest { .. } if self.state.has_enough() => self.state.cost,
            Aim::Most(_) if !self.is_over_budget() => self.state.missed,
            _ => return,
        };
        if self.state.problem.sunk + loss < self.cutoff {
            self.cutoff = self.grain.cutoff(self.state.problem.sunk + loss);
            self.found = Some(self.state.chosen.list().to_vec());
        }
    }

    fn flip(&mut self, set: usize) {
        if self.state.chosen.contains(set) {
            self.state.remove(set)
        } else {
            self.state.add(set)
        }
        self.moved[set] = self.step;
    }

    /// The candidate with the highest score for its size; among equals, the one that has been still for longest.
    fn pick(
        &self,
        candidates: impl Iterator<Item = usize>,
        score: impl Fn(usize) -> f64,
        eligible: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let (mut best, mut best_rate, mut best_moved) = (None, f64::NEG_INFINITY, 0);
        for set in candidates {
            let rate = score(set) * self.inverse_sizes[set];
            if rate >= best_rate && (rate > best_rate || self.moved[set] < best_moved) && eligible(set) {
                (best, best_rate, best_moved) = (Some(set), rate, self.moved[set]);
            }
        }
        best
    }

    /// The best set to add for a random short point, passing over those that were just removed.
    fn best_holder(&mut self) -> Option<usize> {
        let holders = &self.state.holders[self.state.short.random(&mut self.rng)?];
        let rested = self.step - self.rng.u64(1..=REST);
        self.state.effort += holders.len();
        let (state, holders) = (&self.state, holders.iter().map(|&set| set as usize));
        self.pick(
            holders.clone(),
            |set| state.gains[set],
            |set| !state.chosen.contains(set) && self.moved[set] < rested,
        )
        .or_else(|| self.pick(holders, |set| state.gains[set], |set| !state.chosen.contains(set)))
    }

    /// The best set that fits in what is left of the budget.
    fn best_filler(&mut self) -> Option<usize> {
        let (budget, count) = (self.budget(), self.state.chosen.list().len() + 1);
        if !budget.allows(count, self.state.cost) {
            return None;
        }
        self.state.effort += self.moved.len();
        let state = &self.state;
        let fits = |set: &usize| budget.allows(count, state.cost + state.problem.costs[*set]);
        let useful = |set: usize| state.gains[set] > 0.0 && !state.chosen.contains(set);
        self.pick((0..self.moved.len()).filter(fits), |set| state.gains[set], useful)
    }

    /// Removes the chosen set that loses least for its size; one that was just added only as a last resort.
    fn drop_weakest(&mut self) -> Option<usize> {
        let chosen = self.state.chosen.list();
        let (window, relieved) = match chosen.len().checked_sub(WINDOW) {
            Some(excess @ 1..) => (&chosen[self.rng.usize(..=excess)..][..WINDOW], &self.state.relieved[..]),
            _ => (chosen, &[][..]),
        };
        let candidates = window.iter().chain(relieved).map(|&set| set as usize);
        let (state, score) = (&self.state, |set: usize| -self.state.losses[set]);
        let weakest = self
            .pick(candidates.clone(), score, |set| state.chosen.contains(set) && self.moved[set] < self.step)
            .or_else(|| self.pick(candidates, score, |set| state.chosen.contains(set)))?;
        self.state.effort += window.len();
        self.flip(weakest);
        Some(weakest)
    }
}
