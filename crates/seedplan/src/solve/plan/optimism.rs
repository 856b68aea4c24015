//! The winner's curse in costs: a planner favours the tests whose few runs happened to be quick, and so overspends.
//!
//! How much depends on the plan, so it is measured by a parametric bootstrap. The estimated costs are taken as true,
//! plans are made on noisy copies of them, and each plan's true price is compared with the price that it seemed to have.

use std::f64::consts::TAU;

use rayon::prelude::*;

use super::{Request, sketch};
use crate::base::error::Result;
use crate::estimate::Model;
use crate::evidence::RunCost;

/// Pairs of opposite errors are drawn until they cover about this many tests in all.
const TESTS_DRAWN: usize = 256;
const MOST_PAIRS: usize = 4;

/// What the best plan for a request's limit on cost will really cost, over its price at the estimated costs.
pub(crate) fn cost_optimism(model: &Model, costs: &[RunCost], request: &Request) -> Result<f64> {
    let Some(budget) = request.cost.filter(|_| costs.iter().any(|cost| cost.relative_error > 0.0)) else {
        return Ok(1.0);
    };
    let prices = |draw: usize| -> Result<(f64, f64)> {
        let (mut random, sign) =
            (fastrand::Rng::with_seed(draw as u64 / 2), if draw.is_multiple_of(2) { 1.0 } else { -1.0 });
        let noisy = |cost: &RunCost| {
            let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
            let log_variance = cost.relative_error.ln_1p();
            cost.mean * (sign * normal * log_variance.sqrt() - log_variance / 2.0).exp()
        };
        let misled = model.reweighted(model.weights.clone(), costs.iter().map(noisy).collect());
        let cost = Some(budget.max(misled.cost_of(&request.min)));
        let runs = sketch(&misled, &Request { cost, ..request.clone() })?;
        Ok((model.cost_of(&runs), misled.cost_of(&runs)))
    };
    let draws = 2 * (TESTS_DRAWN / costs.len()).clamp(1, MOST_PAIRS);
    let prices: Vec<(f64, f64)> = (0..draws).into_par_iter().map(prices).collect::<Result<_>>()?;
    let (real, seeming) = prices.iter().fold((0.0, 0.0), |sums, price| (sums.0 + price.0, sums.1 + price.1));
    Ok(if real > seeming { real / seeming } else { 1.0 })
}
