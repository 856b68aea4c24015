//! Branch and bound over which tests are elected.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::local::Climber;
use super::node::Node;
use super::problem::{Problem, Test};
use crate::base::exact::{Demand, separate};
use crate::base::watch::Watch;
use crate::history::choice::count_elected;

/// Local search starts the tree off once this many steps in a row have gained nothing.
const IDLE_STEPS: usize = 20;
/// The most nodes that are tightened side by side. It does not depend on the threads, so neither does the answer.
const MAX_BATCH: usize = 16;
/// With this many nodes waiting, the search turns depth-first, which bounds its memory.
const MAX_WAITING: usize = 4096;
/// After the proof, other optima are sought in as many nodes again, and this many more.
const TIE_NODES: usize = 200;

/// What a search has found.
pub(super) struct Found {
    /// Weights for the scores as given.
    pub weights: Vec<f64>,
    /// How many tests they elect, in exact arithmetic.
    pub count: usize,
    /// No weights elect more.
    pub bound: usize,
    /// Sets of `count` tests that seem electable.
    pub ties: Vec<Vec<Test>>,
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    found: Found,
    climber: Climber<'a>,
    /// Nodes by their bound, then by their age.
    waiting: BTreeMap<(usize, usize), Node>,
    /// The nodes that `waiting` had no room for.
    diving: Vec<Node>,
    born: usize,
}

/// Searches from the weights `start`, until the best are proven or `watch` says to stop.
pub(super) fn search(problem: &Problem, start: &[f64], watch: &Watch) -> Found {
    let found = Found { weights: vec![0.0; problem.width], count: 0, bound: 0, ties: Vec::new() };
    let climber = Climber::new(problem, &problem.for_scaled(start));
    let mut search = Search { problem, found, climber, waiting: BTreeMap::new(), diving: Vec::new(), born: 0 };
    search.offer(start.to_vec());
    search.wait(Node::root(problem));
    let mut idle = 0;
    while idle < IDLE_STEPS && !watch.should_stop() {
        idle = if search.climb() { 0 } else { idle + 1 };
    }
    let mut last_birth = TIE_NODES;
    while !watch.should_stop() && search.bound() >= search.found.count.max(1) && search.born < last_birth {
        let is_proving = search.bound() > search.found.count;
        search.expand_batch(watch);
        if is_proving {
            search.climb();
            last_birth = 2 * search.born + TIE_NODES;
        }
    }
    Found { bound: search.bound().max(search.found.bound).max(search.found.count), ..search.found }
}

impl Search<'_> {
    /// The most that the nodes which are left could elect.
    fn bound(&self) -> usize {
        self.waiting.values().next_back().into_iter().chain(&self.diving).map(|node| node.bound).max().unwrap_or(0)
    }

    /// Keeps weights that elect more than any so far, and says whether these did.
    fn offer(&mut self, weights: Vec<f64>) -> bool {
        let count = count_elected(self.problem.choices, &weights);
        let is_better = count > self.found.count;
        if is_better {
            self.found = Found { weights, count, bound: self.found.bound, ties: Vec::new() };
            self.waiting = self.waiting.split_off(&(count, 0));
        }
        is_better
    }

    fn climb(&mut self) -> bool {
        self.climber.step();
        self.climber.at.count > self.found.count && self.offer(self.problem.for_given(&self.climber.at.weights))
    }

    fn wait(&mut self, node: Node) {
        self.born += 1;
        if self.waiting.len() < MAX_WAITING {
            self.waiting.insert((node.bound, self.born), node);
        } else if node.bound > self.found.count {
            self.diving.push(node);
        }
    }

    fn expand_batch(&mut self, watch: &Watch) {
        let size = (self.born / 32).clamp(1, MAX_BATCH);
        let next = || self.diving.pop().or_else(|| Some(self.waiting.pop_last()?.1));
        let mut batch: Vec<_> = std::iter::from_fn(next).take(size).collect();
        // A node that can only tie is kept, as it may tie with fewer criteria.
        let needed = self.found.count.max(1);
        batch.par_iter_mut().for_each(|node| node.tighten(self.problem, needed, watch));
        watch.advance(batch.len() as u64);
        for node in batch {
            if let Some(best) = node.best().filter(|best| best.count > self.found.count)
                && self.offer(self.problem.for_given(&best.weights))
            {
                self.climber.at = best.clone();
            }
            if watch.should_stop() {
                self.wait(node);
            } else if node.bound >= self.found.count.max(1) && !self.settle(&node) {
                node.split(self.problem).into_iter().flatten().for_each(|child| self.wait(child));
            }
        }
    }

    /// Ends a node in which all tests that are left can be elected together, and says whether it is one.
    fn settle(&mut self, node: &Node) -> bool {
        if node.bound < self.problem.count(node.tests()) {
            return false;
        }
        // Floating point found neither a conflict nor weights that hold up, so whole numbers decide.
        if node.bound > self.found.count {
            let Some(weights) = separate(&self.demands(node), self.problem.width) else { return false };
            self.offer(weights);
        }
        match node.bound > self.found.count {
            // The weights exist, but 17 digits cannot hold them.
            true => self.found.bound = self.found.bound.max(node.bound),
            false if node.bound == self.found.count => self.found.ties.push(node.tests().collect()),
            false => {}
        }
        true
    }

    fn demands(&self, node: &Node) -> Vec<Demand<'_>> {
        let problem = self.problem;
        let scores_in = |group: usize, tests: &mut dyn Iterator<Item = Test>| {
            tests.filter(|&test| problem.group(test) == group).map(|test| &problem.given(test).scores[..]).collect()
        };
        let demands = problem.rivals.iter().enumerate().map(|(group, rivals)| Demand {
            winners: scores_in(group, &mut node.tests()),
            losers: scores_in(group, &mut rivals.tests.iter().chain(&node.given_up).copied()),
        });
        demands.collect()
    }
}
