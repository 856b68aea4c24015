//! The winner's curse in costs: a planner favours the tests whose few runs happened to be quick, and so overspends.
//!
//! How much depends on the plan, so it is measured by a parametric bootstrap. Plausible true costs are given errors, a
//! plan is made on those, and its true price is compared with the price that it seemed to have.

use std::f64::consts::TAU;

use rayon::prelude::*;

use super::{Request, sketch};
use crate::base::error::Result;
use crate::estimate::Model;
use crate::estimate::model::price_of;
use crate::evidence::RunCost;

/// Pairs of opposite errors are drawn until they cover about this many tests in all.
const TESTS_DRAWN: usize = 256;
const MOST_PAIRS: usize = 4;

/// What the best plan for a request's limit on cost will really cost, over its price at the estimated costs.
pub(crate) fn cost_optimism(model: &Model, costs: &[RunCost], request: &Request) -> Result<f64> {
    let Some(budget) = request.cost.filter(|_| costs.iter().any(|cost| cost.relative_error > 0.0)) else {
        return Ok(1.0);
    };
    let truth = without_noise(costs);
    let prices = |draw: usize| -> Result<(f64, f64)> {
        let (mut random, sign) =
            (fastrand::Rng::with_seed(draw as u64 / 2), if draw.is_multiple_of(2) { 1.0 } else { -1.0 });
        let noisy = |(cost, truth): (&RunCost, &f64)| {
            let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
            let log_variance = cost.relative_error.ln_1p();
            truth * (sign * normal * log_variance.sqrt() - log_variance / 2.0).exp()
        };
        let misled = model.reweighted(model.weights.clone(), costs.iter().zip(&truth).map(noisy).collect());
        let cost = Some(budget.max(misled.cost_of(&request.min)));
        let runs = sketch(&misled, &Request { cost, ..request.clone() })?;
        Ok((price_of(&runs, &truth), misled.cost_of(&runs)))
    };
    let draws = 2 * (TESTS_DRAWN / costs.len()).clamp(1, MOST_PAIRS);
    let prices: Vec<(f64, f64)> = (0..draws).into_par_iter().map(prices).collect::<Result<_>>()?;
    let (real, seeming) = prices.iter().fold((0.0, 0.0), |sums, price| (sums.0 + price.0, sums.1 + price.1));
    Ok(if real > seeming { real / seeming } else { 1.0 })
}

/// Costs that are as far apart as the true ones. Estimates are further apart, by their own errors.
fn without_noise(costs: &[RunCost]) -> Vec<f64> {
    let mean_of = |value: &dyn Fn(&RunCost) -> f64| costs.iter().map(value).sum::<f64>() / costs.len() as f64;
    let centre = mean_of(&|cost| cost.mean.ln());
    let (observed, noise) =
        (mean_of(&|cost| (cost.mean.ln() - centre).powi(2)), mean_of(&|cost| cost.relative_error.ln_1p()));
    let contraction = if observed > noise { (1.0 - noise / observed).sqrt() } else { 0.0 };
    let drawn_in = |cost: &RunCost| {
        // A test that is far from the others really is.
        let limit = 3.0 * cost.relative_error.ln_1p().sqrt();
        cost.mean * ((1.0 - contraction) * (centre - cost.mean.ln())).clamp(-limit, limit).exp()
    };
    costs.iter().map(drawn_in).collect()
}
