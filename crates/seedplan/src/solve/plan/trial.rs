//! Runs for tests that the model knows nothing about. No solver would give them any, and so they would stay unknown.

use super::problem::Problem;
use super::{Goal, Request};
use crate::base::error::Result;
use crate::base::{Id, TestId};
use crate::estimate::Model;

/// Fixes the runs of each test in `wanted`, within its own limits. Where that would take more than half of what the
/// budget has free, the largest allowances are cut first. Returns the runs granted in all.
pub fn grant_trials(model: &Model, request: &mut Request, wanted: &[(TestId, u64)]) -> Result<u64> {
    let mut problem = Problem::new(model, request, request.runs, request.cost)?;
    let mut draft = problem.start();
    if request.goal == Goal::Most && (request.runs.is_some() || request.cost.is_some()) {
        problem.runs = draft.total + (problem.runs - draft.total) / 2;
        problem.cost = problem.cost.midpoint(draft.cost);
    }
    let tests: Vec<usize> = wanted.iter().map(|(test, _)| test.index()).collect();
    for &(test, runs) in wanted {
        let limit = request.max.get(test.index()).copied().unwrap_or(u64::MAX);
        problem.max[test.index()] = runs.min(limit).max(problem.min[test.index()]);
    }
    problem.spread(&mut draft, &tests);
    request.max.resize(model.tests(), u64::MAX);
    tests.iter().for_each(|&test| request.max[test] = draft.runs[test]);
    request.min = draft.runs;
    Ok(tests.iter().map(|&test| request.min[test]).sum())
}
