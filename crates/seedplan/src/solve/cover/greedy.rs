//! Constructions that add the best set, one at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::problem::{Aim, Problem};
use super::state::State;
use crate::base::watch::Watch;

/// The most added weight for its size, and then without the sets that later ones made redundant.
pub(super) fn plain(problem: &Problem) -> Vec<u32> {
    guided(problem, |_| 0.0)
}

/// As [`plain`], but favouring each set by its share in a fractional solution.
pub(super) fn guided(problem: &Problem, share: impl Fn(usize) -> f64) -> Vec<u32> {
    let mut state = State::new(problem, &problem.weights, &[]);
    fill(&mut state, |set| problem.size(set) * (1.01 - share(set)), usize::MAX);
    trim(&mut state, |_| true);
    state.chosen.list().to_vec()
}

/// Greedy, with each point discounted by the chance that the steps still to come cover it anyway
/// ("Future Aware Algorithms for Probabilistic Regression Suites", end of section 3).
///
/// The paper leaves the estimate open. Here plain greedy gives the number of steps, and each future step is a
/// random set, drawn in inverse proportion to its size. Once `watch` says stop, plain greedy finishes the job.
pub(super) fn future_aware(problem: &Problem, watch: &Watch) -> Vec<u32> {
    let odds = |set: usize| Some(1.0 / problem.size(set)).filter(|odds| odds.is_finite()).unwrap_or(0.0);
    let all_odds = (0..problem.sets.len()).map(odds).sum::<f64>().max(f64::MIN_POSITIVE);
    let miss = |holders: &[u32]| (1.0 - holders.iter().map(|&set| odds(set as usize)).sum::<f64>() / all_odds).max(0.0);
    let misses: Vec<f64> = problem.holders().iter().map(miss).collect();
    let (steps, mut chosen) = (plain(problem).len(), Vec::new());
    loop {
        let future = if watch.should_stop() { 0 } else { steps.saturating_sub(chosen.len() + 1) };
        let worth: Vec<f64> = misses.iter().zip(&problem.weights).map(|(m, w)| w * m.powf(future as f64)).collect();
        let mut state = State::new(problem, &worth, &chosen);
        // New discounts take a pass over the problem, and hardly change until the future is a tenth shorter.
        let stride = if future == 0 { usize::MAX } else { future.div_ceil(10).max(steps / 50) };
        fill(&mut state, |set| problem.size(set), stride);
        if state.chosen.list().len() == chosen.len() {
            let mut state = State::new(problem, &problem.weights, &chosen);
            trim(&mut state, |_| true);
            return state.chosen.list().to_vec();
        }
        chosen = state.chosen.list().to_vec();
    }
}

/// Adds up to `steps` sets by gain over size, until the aim is met or nothing useful fits.
pub(super) fn fill(state: &mut State, size: impl Fn(usize) -> f64, mut steps: usize) {
    let problem = state.problem;
    // Non-negative floats order as their bits do. The gain breaks ties between sets of size zero.
    let rank = |state: &State, set: usize| {
        let wanted = match problem.aim {
            Aim::Cheapest { spare } if spare > 0.0 => (state.missed - spare).max(0.0),
            _ => f64::INFINITY,
        };
        ((state.gains[set].min(wanted) / size(set)).to_bits(), state.gains[set].to_bits(), Reverse(set))
    };
    let candidates = (0..problem.sets.len()).filter(|&set| !state.chosen.contains(set) && state.gains[set] > 0.0);
    let mut heap: BinaryHeap<_> = candidates.map(|set| rank(state, set)).collect();
    // Gains only fall, so a rank needs refreshing only when it reaches the top.
    while let Some(stale @ (.., Reverse(set))) = heap.pop().filter(|_| steps > 0 && !state.has_enough()) {
        let (count, cost) = (state.chosen.list().len() + 1, state.cost + problem.costs[set]);
        if state.gains[set] == 0.0 || matches!(problem.aim, Aim::Most(budget) if !budget.allows(count, cost)) {
            continue;
        }
        let fresh = rank(state, set);
        if fresh == stale {
            state.add(set);
            steps -= 1;
        } else {
            heap.push(fresh);
        }
    }
}

/// Removes the `removable` sets that the aim can do without, dearest first. Worth must be weight.
pub(super) fn trim(state: &mut State, removable: impl Fn(usize) -> bool) {
    let costs = &state.problem.costs;
    let mut chosen: Vec<usize> = state.chosen.list().iter().map(|&set| set as usize).collect();
    chosen.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
    for set in chosen {
        if removable(set) && (state.losses[set] == 0.0 || state.can_miss(state.losses[set])) {
            state.remove(set);
        }
    }
}
