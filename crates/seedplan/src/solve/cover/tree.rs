//! Depth-first branch and bound, which can pause and resume.

use super::best::Best;
use super::lagrange::{Pace, Relaxation};
use super::problem::{Fate, Problem, Residual, gather};
use super::{greedy, reduce};
use crate::base::watch::Watch;

/// The bytes that open nodes may take. A tree so deep and wide would never close anyway.
const MEMORY: usize = 1 << 27;
/// A node starts from its parent's prices, so a short ascent shows whether it will close.
const PACE: Pace = Pace { steps: 100, patience: 15, least_progress: 0.2 };
/// One node in this many completes its fractional solution greedily.
const NODES_PER_COMPLETION: usize = 8;

/// Decisions on the root's sets, and the prices and bound inherited with them.
#[derive(Clone, Debug)]
struct Node {
    fates: Vec<Fate>,
    prices: Vec<f64>,
    bound: f64,
    depth: i32,
}

/// Every selection of the root that beats the best so far lies in an open node.
#[derive(Debug)]
pub(super) struct Tree {
    root: Residual,
    open: Vec<Node>,
    visits: usize,
}

impl Tree {
    pub fn new(root: Residual, relaxation: &Relaxation) -> Self {
        let (fates, prices) = (vec![Fate::Free; root.sets.len()], relaxation.prices.clone());
        Self { root, open: vec![Node { fates, prices, bound: relaxation.bound, depth: 0 }], visits: 0 }
    }

    /// The least loss in any open node; infinite once the tree is closed.
    pub fn bound(&self) -> f64 {
        self.open.iter().map(|node| node.bound).fold(f64::INFINITY, f64::min)
    }

    /// The part of the tree that is closed, if each branch halves it.
    pub fn progress(&self) -> f64 {
        1.0 - self.open.iter().map(|node| 0.5f64.powi(node.depth)).sum::<f64>()
    }

    /// Visits nodes for about `effort`, improving `best`, which is a selection of `original`.
    pub fn explore(&mut self, original: &Problem, best: &mut Best, effort: usize, watch: &Watch) {
        let node_bytes = self.root.sets.len() + 8 * self.root.points.len();
        let mut spent = 0;
        while spent < effort && self.open.len() * node_bytes < MEMORY && !watch.should_stop() {
            let Some(node) = self.open.pop() else { return };
            spent += self.root.problem.entries() + self.visit(node, original, best, watch);
        }
    }

    /// Closes a node or replaces it with narrower ones, and gives the effort that this took.
    fn visit(&mut self, mut node: Node, original: &Problem, best: &mut Best, watch: &Watch) -> usize {
        self.visits += 1;
        if node.bound >= best.cutoff() {
            return 0;
        }
        let Some(mut part) = self.root.problem.narrowed(&node.fates) else { return 0 };
        while let Some(fates) = reduce::forced(&part.problem) {
            let Some(smaller) = part.narrowed(&fates) else { return 0 };
            part = smaller;
        }
        let problem = &part.problem;
        let mut relaxation = Relaxation::at(problem, gather(&node.prices, &part.points));
        let steps = relaxation.ascend(problem, best.cutoff(), PACE, watch);
        let effort = (steps + 5) * (problem.entries() + 4 * (problem.points() + problem.sets.len()));
        node.bound = node.bound.max(relaxation.bound);
        if node.bound < best.cutoff() && (problem.sets.is_empty() || self.visits % NODES_PER_COMPLETION == 1) {
            let chosen = greedy::guided(problem, |set| relaxation.shares[set]);
            best.offer(original, self.root.lift(&part.lift(&chosen)));
        }
        if node.bound >= best.cutoff() || problem.sets.is_empty() {
            return effort;
        }

        let fates = relaxation.fates(best.cutoff());
        node.fates.fill(Fate::Drop);
        part.taken.iter().for_each(|&set| node.fates[set as usize] = Fate::Take);
        part.sets.iter().zip(&fates).for_each(|(&set, &fate)| node.fates[set as usize] = fate);
        part.points.iter().zip(&relaxation.prices).for_each(|(&point, &price)| node.prices[point as usize] = price);
        // Branch on a large, undecided set that is more in than out, and try taking it first.
        let promise = |set: usize| problem.size(set) * relaxation.shares[set].powi(2) * (1.0 - relaxation.shares[set]);
        let free = (0..fates.len()).filter(|&set| fates[set] == Fate::Free);
        if let Some(set) = free.max_by(|&a, &b| promise(a).total_cmp(&promise(b))) {
            let set = part.sets[set] as usize;
            node.depth += 1;
            node.fates[set] = Fate::Drop;
            self.open.push(node.clone());
            node.fates[set] = Fate::Take;
        }
        self.open.push(node);
        effort
    }
}
