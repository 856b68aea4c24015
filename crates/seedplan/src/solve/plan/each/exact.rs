//! Solves a covering program of few tests exactly. Needs join the integer program only once a solution neglects them.

use microlp::{ComparisonOp, OptimizationDirection, SolveOptions};

use super::covering::Covering;
use crate::estimate::model::price_of;

const MAX_TESTS: usize = 200;
const MAX_NEEDS: usize = 600;
const NEEDS_PER_ROUND: usize = 30;
/// Branch and bound nodes over all rounds.
const MAX_NODES: u64 = 3000;

/// The best of `best` and what the search finds, and a price below which no plan meets the needs.
pub(super) fn search(
    covering: &Covering,
    prices: &[f64],
    mut best: Vec<u64>,
    mut bound: f64,
    should_stop: impl Fn() -> bool,
) -> (Vec<u64>, f64) {
    let tests: Vec<usize> = covering.tests().filter(|&test| covering.room[test] > 0).collect();
    let (mut chosen, mut nodes, mut whole) = (Vec::new(), 0, false);
    let mut runs = vec![0.0; prices.len()];
    while tests.len() <= MAX_TESTS
        && chosen.len() < MAX_NEEDS
        && nodes < MAX_NODES
        && bound < price_of(&best, prices)
        && !should_stop()
    {
        let lacking = covering.lacking(runs.iter().copied());
        let mut neglected: Vec<usize> = (0..covering.needs).filter(|need| lacking[*need] > 1e-6).collect();
        if neglected.is_empty() && std::mem::replace(&mut whole, true) {
            break;
        }
        neglected.sort_by(|&a, &b| lacking[b].total_cmp(&lacking[a]));
        chosen.extend(neglected.into_iter().take(NEEDS_PER_ROUND));

        let mut program = microlp::Problem::new(OptimizationDirection::Minimize);
        let mut rows = vec![Vec::new(); covering.needs];
        let mut variables = Vec::new();
        for &test in &tests {
            let range = (0.0, covering.room[test] as f64);
            let variable =
                if whole { program.add_integer_var(prices[test], range) } else { program.add_var(prices[test], range) };
            covering.row(test).entries().for_each(|(need, supply)| rows[need].push((variable, supply)));
            variables.push((test, variable));
        }
        chosen.iter().for_each(|&need| _ = program.add_constraint(&rows[need], ComparisonOp::Ge, 1.0));
        let mut options = SolveOptions::default();
        options.node_limit = Some(MAX_NODES - nodes);
        let Some(solution) = program.solve_with(options).ok().and_then(|outcome| outcome.into_solution().ok()) else {
            break;
        };
        nodes += solution.stats().nodes_solved;
        variables.iter().for_each(|&(test, variable)| runs[test] = solution.var_value(variable));
        // The solver's plan is only a hint: it is completed and checked here.
        let found = covering.completed(runs.iter().map(|runs| runs.round() as u64).collect(), prices);
        let found = covering.pruned(found, prices);
        if price_of(&found, prices) < price_of(&best, prices) {
            best = found;
        }
        let proven = if whole { solution.stats().best_bound } else { Some(solution.objective()) };
        bound = bound.max(proven.unwrap_or(0.0));
    }
    (best, bound)
}
