//! The search on one component: a bound and column fixing first, then rounds of local search and branching.
//!
//! Rounds are measured in entries visited, not in seconds, and their two lanes exchange results only at the end.
//! So the answer depends on neither the machine nor the number of threads.

use super::best::Best;
use super::greedy;
use super::lagrange::{self, Pace, Relaxation};
use super::local::{self, Limits};
use super::problem::{Fate, Problem, Residual, all_free, gather};
use super::tree::Tree;
use crate::base::watch::Watch;

/// The effort of the first round, about a millisecond, and how it grows.
const FIRST_EFFORT: f64 = 300_000.0;
const GROWTH: f64 = 1.5;
const MOST_EFFORT: f64 = 4e9;
/// The tree streams through memory, so it visits this many entries while a local search visits one.
const TREE_SPEED: usize = 4;
/// The effort after which tightening gives way to searching.
const TIGHTENING_EFFORT: usize = 200_000_000;
/// From this many entries on, that effort pays for too few steps of an ascent, and a full cover is swept instead.
const LARGE: usize = 1_000_000;
const SWEEPS: usize = 10;
/// The widths of core that local searches take in turn.
const WIDTHS: [f64; 3] = [2.0, 4.0, 8.0];

/// The state of the search between rounds.
pub(super) struct Search<'a> {
    problem: &'a Problem,
    pub best: Best,
    /// Holds every selection that beats the best.
    rest: Residual,
    relaxation: Relaxation,
    tree: Option<Tree>,
    /// No selection that beats the best has a smaller loss.
    floor: f64,
    rng: fastrand::Rng,
}

impl<'a> Search<'a> {
    pub fn new(problem: &'a Problem, seed: u64, watch: &Watch) -> Self {
        let relax = || {
            let mut relaxation = Relaxation::at(problem, lagrange::first_prices(problem));
            if is_swept(problem) {
                relaxation.sweep(problem, SWEEPS, watch);
            }
            relaxation
        };
        let (mut best, (relaxation, chosen)) = (Best::trivial(problem), rayon::join(relax, || greedy::plain(problem)));
        best.offer(problem, chosen);
        let (rest, floor) = (Residual::whole(problem.clone()), relaxation.bound.max(0.0));
        Self { problem, best, rest, relaxation, tree: None, floor, rng: fastrand::Rng::with_seed(seed) }
    }

    pub fn is_solved(&self) -> bool {
        self.floor >= self.best.cutoff()
    }

    /// No selection has a smaller loss.
    pub fn bound(&self) -> f64 {
        if self.is_solved() { self.best.loss } else { self.best.grain.round_up(self.floor).min(self.best.loss) }
    }

    /// Raises the bound and removes the sets that it rules out, for as long as either makes headway.
    pub fn tighten(&mut self, watch: &Watch) {
        let mut effort = 0;
        while effort < TIGHTENING_EFFORT && !self.is_solved() && !watch.should_stop() {
            let (problem, before) = (&self.rest.problem, self.relaxation.bound);
            let entries = problem.entries().max(1);
            let guide = |shares: &[f64]| greedy::guided(problem, |set| shares[set]);
            let chosen = if is_swept(problem) {
                let shares = self.relaxation.shares.clone();
                effort += 4 * SWEEPS * entries;
                Some(rayon::join(|| guide(&shares), || self.relaxation.sweep(problem, SWEEPS, watch)).0)
            } else {
                // The first ascent is short, since a rough bound often removes most sets.
                let steps = if effort == 0 { 40 } else { 150 }.min(20 + TIGHTENING_EFFORT / entries);
                let pace = Pace { steps, patience: 50, least_progress: 0.002 };
                effort += (1 + self.relaxation.ascend(problem, self.best.cutoff(), pace, watch)) * entries;
                (!watch.should_stop()).then(|| guide(&self.relaxation.shares))
            };
            self.floor = self.floor.max(self.relaxation.bound);
            let Some(chosen) = chosen else { return };
            self.best.offer(self.problem, self.rest.lift(&chosen));
            let rose = self.relaxation.bound - before > 0.02 * (self.best.cutoff() - self.relaxation.bound);
            self.fix_sets();
            if !rose && self.rest.problem.entries() >= entries - entries / 10 {
                return;
            }
        }
    }

    fn fix_sets(&mut self) {
        let fates = self.relaxation.fates(self.best.cutoff());
        if self.is_solved() || all_free(&fates) {
            return;
        }
        let Some(smaller) = self.rest.problem.narrowed(&fates) else {
            self.floor = f64::INFINITY;
            return;
        };
        self.relaxation = self.relaxation.narrowed(&smaller);
        self.rest = self.rest.compose(smaller);
    }

    /// Runs one round. Each is longer than the one before.
    pub fn advance(&mut self, round: u32, watch: &Watch) {
        let entries = self.rest.problem.entries();
        let effort = (FIRST_EFFORT * GROWTH.powf(round.into())).min(MOST_EFFORT) as usize + 10 * entries;
        let seeds = [self.rng.u64(..), self.rng.u64(..)];
        // The first rounds still shrink the root so much that a fresh tree soon overtakes the old.
        let tree = self.tree.take().filter(|_| round > 2);
        let mut tree = tree.unwrap_or_else(|| Tree::new(self.rest.clone(), &self.relaxation));
        // A tree that shows no sign of closing lends its lane to a second local search, three rounds in four.
        let branch = effort > 20 * entries && (round < 6 || round.is_multiple_of(4) || tree.progress() > 0.001);
        let closed = Watch::default();
        let walk = |lane: usize| {
            let width = WIDTHS[(round as usize + lane) % WIDTHS.len()];
            self.walk(width, seeds[lane], Limits { effort, watches: [watch, &closed] })
        };
        let explore = || {
            let mut best = self.best.clone();
            tree.explore(self.problem, &mut best, TREE_SPEED * effort, watch);
            // A closed tree has the optimum, so cutting the other lane short cannot change the answer.
            if tree.bound() >= best.cutoff() {
                closed.cancel();
            }
            Some(best.chosen)
        };
        let found = if branch { rayon::join(explore, || walk(0)) } else { rayon::join(|| walk(1), || walk(0)) };

        let before = self.best.loss;
        [found.0, found.1].into_iter().flatten().for_each(|chosen| self.best.offer(self.problem, chosen));
        self.floor = self.floor.max(tree.bound());
        self.tree = Some(tree);
        if self.best.loss < before || round.is_multiple_of(3) {
            self.tighten(watch);
        }
    }

    /// Searches locally in a core: the sets whose reduced cost is within `width` times their even part of the gap,
    /// with the best selection and each point's most promising holders.
    fn walk(&self, width: f64, seed: u64, limits: Limits) -> Option<Vec<u32>> {
        if limits.watches.iter().any(|watch| watch.should_stop()) {
            return None;
        }
        let (problem, reduced) = (&self.rest.problem, &self.relaxation.reduced_costs);
        let start = self.rest.lower(&self.best.chosen);
        let ceiling = width * (self.best.loss - self.relaxation.bound) / start.len().max(1) as f64;
        let mut fates: Vec<Fate> =
            reduced.iter().map(|&r| if r <= ceiling { Fate::Free } else { Fate::Drop }).collect();
        start.iter().for_each(|&set| fates[set as usize] = Fate::Free);
        for (holders, &demand) in problem.holders().iter().zip(&problem.demands) {
            let (mut holders, wanted) = (holders.to_vec(), demand as usize + 1);
            if wanted < holders.len() {
                holders.select_nth_unstable_by(wanted, |&a, &b| reduced[a as usize].total_cmp(&reduced[b as usize]));
            }
            holders.iter().take(wanted).for_each(|&set| fates[set as usize] = Fate::Free);
        }
        let core = problem.narrowed(&fates)?;
        let prices = gather(&self.relaxation.prices, &core.points);
        let target = (self.best.cutoff(), self.best.grain);
        let found = local::improve(&core.problem, &core.lower(&start), &prices, target, seed, limits)?;
        Some(self.rest.lift(&core.lift(&found)))
    }
}

fn is_swept(problem: &Problem) -> bool {
    problem.entries() >= LARGE && problem.is_full_cover()
}
