//! The fewest runs that each test keeps, whatever the model thinks of it.
//!
//! The chance of finding a bug is concave in the runs. So if every test keeps a share of its runs, every bug keeps at
//! least that share of its chance, even one that the model knows nothing of.

use super::Request;
use super::problem::Problem;
use crate::base::error::Result;
use crate::estimate::Model;

/// The runs that a plan for bugs leaves a test that would otherwise have so many: a fifth, rounded up.
pub fn floor_of(runs: u64) -> u64 {
    runs.div_ceil(5)
}

/// Raises each test's fewest runs to its place in `floor`, within its own most. Where the budget cannot pay for all of
/// that, it raises them to one run. Where it cannot pay for that either, nothing changes.
pub fn raise_to_floor(model: &Model, request: &mut Request, floor: &[u64]) -> Result<()> {
    let problem = Problem::new(model, request, request.runs, request.cost)?;
    let raised = |most: u64| {
        let runs = problem.tests().map(|test| floor[test].min(most).clamp(problem.min[test], problem.max[test]));
        Some(problem.draft(runs.collect())).filter(|draft| problem.allows(draft))
    };
    if let Some(least) = raised(u64::MAX).or_else(|| raised(1)) {
        request.min = least.runs;
    }
    Ok(())
}
