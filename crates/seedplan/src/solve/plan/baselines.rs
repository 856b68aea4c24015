//! Plans that ignore overlap between tests: equal seeds, one test alone, and the paper's annealed approximation.

use microlp::{ComparisonOp, OptimizationDirection, SolveOptions};

use super::problem::Problem;
use super::state::State;
use crate::estimate::model::price_of;

/// The hazard that stands in for a certain hit in the annealed sum: a miss once in 10¹² runs.
const CERTAIN_HAZARD: f64 = 27.631;
const KNAPSACK_NODES: u64 = 500;
const KNAPSACK_TESTS: usize = 500;

pub(super) fn uniform(problem: &Problem) -> Vec<u64> {
    let mut draft = problem.start();
    problem.spread(&mut draft, &problem.tests().collect::<Vec<_>>());
    draft.runs
}

pub(super) fn best_single(problem: &Problem) -> Vec<u64> {
    let (matrix, state) = (&problem.model.matrix, State::new(problem, problem.start()));
    let gains = matrix.map_tests(|test| matrix.gain_of_runs(test, state.room(test), &state.missed));
    let mut runs = problem.min.clone();
    if let Some(best) = problem.candidates().into_iter().rev().max_by(|&a, &b| gains[a].total_cmp(&gains[b])) {
        runs[best] += state.room(best);
    }
    runs
}

/// What one run of each test takes from Σⱼ ln(chance that j is missed).
pub(super) fn annealed_values(problem: &Problem) -> Vec<f64> {
    let (matrix, weights) = (&problem.model.matrix, &problem.model.weights);
    matrix.map_tests(|test| matrix.hazards(test).dot(weights) + CERTAIN_HAZARD * matrix.certain(test).dot(weights))
}

/// Equation 2: a linear integer program. Filling by value for price solves it unless there is a cost limit.
pub(super) fn annealed(problem: &Problem) -> Vec<u64> {
    let (values, mut tests, mut draft) = (annealed_values(problem), problem.candidates(), problem.start());
    tests.sort_by(|&a, &b| (values[b] / problem.prices[b]).total_cmp(&(values[a] / problem.prices[a])));
    for &test in &tests {
        let room = problem.room(&draft, test);
        problem.add(&mut draft, test, room as i64);
    }
    tests.truncate(KNAPSACK_TESTS);
    let exact = problem.cost.is_finite().then(|| knapsack(problem, &tests, &values)).flatten();
    exact.filter(|runs| price_of(runs, &values) > price_of(&draft.runs, &values)).unwrap_or(draft.runs)
}

fn knapsack(problem: &Problem, tests: &[usize], values: &[f64]) -> Option<Vec<u64>> {
    let (mut program, start) = (microlp::Problem::new(OptimizationDirection::Maximize), problem.start());
    let add = |&test: &usize| (test, program.add_integer_var(values[test], (0.0, problem.room(&start, test) as f64)));
    let variables: Vec<_> = tests.iter().map(add).collect();
    let costs = variables.iter().map(|&(test, variable)| (variable, problem.model.costs()[test]));
    program.add_constraint(costs, ComparisonOp::Le, problem.cost - start.cost);
    let ones = variables.iter().map(|&(_, variable)| (variable, 1.0));
    program.add_constraint(ones, ComparisonOp::Le, (problem.runs - start.total) as f64);
    let mut options = SolveOptions::default();
    options.node_limit = Some(KNAPSACK_NODES);
    let solution = program.solve_with(options).ok()?.into_solution().ok()?;
    let mut draft = start;
    for (test, variable) in variables {
        let runs = (solution.var_value(variable).round() as u64).min(problem.room(&draft, test));
        problem.add(&mut draft, test, runs as i64);
    }
    Some(draft.runs)
}
