//! The linear relaxation of a covering program, by primal-dual hybrid gradients.
//!
//! Steps are preconditioned by row and column sums (Pock and Chambolle, 2011), and the search restarts from the mean
//! of its iterates. It needs only passes over the matrix, so it suits any size.

use super::covering::Covering;

const ROUND_STEPS: usize = 50;
const MAX_ROUNDS: usize = 60;
/// In visits to a matrix entry: a few seconds.
const MAX_WORK: usize = 4_000_000_000;
const GAP: f64 = 1e-3;

/// Nearly feasible fractional runs, and a price below which no plan meets the needs.
pub(super) fn solve(covering: &Covering, prices: &[f64], should_stop: impl Fn() -> bool) -> (Vec<f64>, f64) {
    let (tests, needs) = (covering.tests(), covering.needs);
    let least_price = 1e-9 * prices.iter().fold(f64::MIN_POSITIVE, |most, &price| most.max(price));
    let paid: Vec<f64> = prices.iter().map(|price| price.max(least_price)).collect();
    // Runs are scaled by their price, and each need by the least that meeting it alone would cost.
    let (mut scales, mut column_sums) = (vec![f64::INFINITY; needs], vec![0.0; needs]);
    for test in tests.clone() {
        covering.row(test).update(&mut scales, |supply, scale| scale.min(paid[test] / supply));
        covering.row(test).add_scaled(1.0 / paid[test], &mut column_sums);
    }
    let dual_steps: Vec<f64> = scales.iter().zip(&column_sums).map(|(scale, sum)| scale / sum).collect();
    let primal_steps: Vec<f64> =
        tests.clone().map(|test| 1.0 / (paid[test] * covering.row(test).dot(&scales)).max(f64::MIN_POSITIVE)).collect();
    let size = |values: &[f64], from: &[f64], steps: &[f64]| {
        (0..values.len()).map(|at| (values[at] - from[at]).powi(2) / steps[at]).sum::<f64>().sqrt()
    };

    let (mut runs, mut duals) = (vec![0.0; prices.len()], vec![0.0; needs]);
    let (mut balance, mut bound) = (scales.iter().fold(least_price, |most, &scale| most.max(scale)), 0.0f64);
    for _ in 0..(MAX_WORK / (2 * ROUND_STEPS * (covering.entries() + needs + 1))).clamp(2, MAX_ROUNDS) {
        if should_stop() {
            break;
        }
        let (mut mean_runs, mut mean_duals) = (vec![0.0; runs.len()], vec![0.0; needs]);
        let (first_runs, first_duals) = (runs.clone(), duals.clone());
        for _ in 0..ROUND_STEPS {
            let lacking = covering.lacking(tests.clone().map(|test| {
                let (before, profit) = (runs[test], covering.row(test).dot(&duals) - paid[test]);
                runs[test] = (before + balance * primal_steps[test] * profit).clamp(0.0, covering.room[test] as f64);
                mean_runs[test] += runs[test] / ROUND_STEPS as f64;
                2.0 * runs[test] - before
            }));
            for need in 0..needs {
                duals[need] = (duals[need] + dual_steps[need] / balance * lacking[need]).max(0.0);
                mean_duals[need] += duals[need] / ROUND_STEPS as f64;
            }
        }
        bound = bound.max(proven(covering, prices, &duals)).max(proven(covering, prices, &mean_duals));
        (runs, duals) = (mean_runs, mean_duals);
        let ratio = size(&runs, &first_runs, &primal_steps) / size(&duals, &first_duals, &dual_steps);
        if ratio.is_normal() {
            balance = (balance * ratio).sqrt();
        }
        let short = covering.lacking(runs.iter().copied()).into_iter().fold(0.0, f64::max);
        if runs.iter().zip(prices).map(|(runs, price)| runs * price).sum::<f64>() * (1.0 - GAP) <= bound * (1.0 - short)
            && short < 1.0
        {
            break;
        }
    }
    (runs, bound)
}

/// The Lagrangian bound of these multipliers, as they are or shrunk until no test makes a profit.
fn proven(covering: &Covering, prices: &[f64], duals: &[f64]) -> f64 {
    let (mut shrunk, mut profits) = (duals.to_vec(), 0.0);
    for test in covering.tests() {
        profits += (covering.row(test).dot(duals) - prices[test]).max(0.0) * covering.room[test] as f64;
        let load = covering.row(test).dot(&shrunk);
        if load > prices[test] {
            covering.row(test).update(&mut shrunk, |_, dual| dual * (prices[test] / load));
        }
    }
    (duals.iter().sum::<f64>() - profits).max(shrunk.iter().sum())
}
