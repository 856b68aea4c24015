//! The interval around a forecast: luck in one execution, luck in the history, and what the history cannot show.

use crate::base::sparse::Rows;
use crate::estimate::Model;
use crate::evidence::RunCost;

/// Standard deviations that hold 90% of a normal distribution.
pub(super) const NINETY_PERCENT: f64 = 1.645;
// No history measures how wrong an extrapolation from it is. These relative errors come from real and synthetic
// regressions, where fresh seeds could be run; `bench/intervals.py` checks them.
/// The error of what is forecast for points never hit.
const UNSEEN_ERROR: f64 = 0.15;
/// The same, from tests with one run, which cannot show what repeats.
const UNSEEN_ERROR_FROM_ONE_RUN: f64 = 0.5;
/// The error of what the estimator adds to raw rates, or takes from them, for points that were hit.
const BORROWED_ERROR: f64 = 0.5;
/// The error of all that a test with one run is forecast to add to that run. It averages out over a plan's tests.
const GROWTH_ERROR_FROM_ONE_RUN: f64 = 1.0;

/// What an estimator knows about its own errors.
#[derive(Debug)]
pub(crate) struct Doubt {
    /// How many of the model's groups, at the start, hold points never hit.
    pub unseen_groups: usize,
    /// By later group: tests, with their raw hit rates.
    pub raw_rates: Rows<(u32, f32)>,
    /// By test: its runs in the history.
    pub runs: Vec<usize>,
    /// How many points were hit only once. The forecast for points never hit rests on them.
    pub singles: f64,
    /// How many points come and go together.
    pub burst_size: f64,
}

impl Model {
    /// The part of [`Self::expected`] that is points which no run has hit so far.
    pub fn expected_new(&self, plan: &[u64]) -> f64 {
        let misses = self.misses(plan);
        let covered = |group: usize| self.group_weights[group] * self.group_chance(group, &misses);
        (0..self.doubt.as_ref().map_or(0, |doubt| doubt.unseen_groups)).fold(0.0, |sum, group| sum + covered(group))
    }

    /// The range that holds what one execution of a plan costs, nine times in ten. `None` where no cost varies.
    pub fn cost_interval(&self, plan: &[u64]) -> Option<[f64; 2]> {
        let (cost, variance) = (self.cost_of(plan), self.cost_variance(plan, &[]));
        // A sum of skewed costs is close to log-normal, which also keeps the low end above 0.
        let log_variance = (variance / (cost * cost)).ln_1p();
        let end = |deviations: f64| cost * (deviations * log_variance.sqrt() - log_variance / 2.0).exp();
        (variance > 0.0).then(|| [end(-NINETY_PERCENT), end(NINETY_PERCENT).max(cost)])
    }

    /// The least difference between the costs of two plans that is more than their error.
    pub fn cost_margin(&self, plan: &[u64], rival: &[u64]) -> f64 {
        NINETY_PERCENT * self.cost_variance(plan, rival).sqrt()
    }

    /// The variance of what the runs cost in which two plans differ.
    fn cost_variance(&self, plan: &[u64], rival: &[u64]) -> f64 {
        let runs_of = |plan: &[u64], test: usize| plan.get(test).copied().unwrap_or(0);
        let of_test = |(test, cost): (usize, &RunCost)| {
            let runs = runs_of(plan, test).abs_diff(runs_of(rival, test)) as f64;
            cost.mean.powi(2) * (runs * cost.relative_spread + runs * runs * cost.relative_error)
        };
        self.run_costs.iter().enumerate().map(of_test).sum()
    }

    /// The range that holds the weight covered by one execution of a plan, nine times in ten.
    /// `None` where the model takes its rates as true.
    pub fn interval(&self, plan: &[u64]) -> Option<[f64; 2]> {
        let doubt = self.doubt.as_ref()?;
        let (expected, misses, group_weights) = (self.expected(plan), self.misses(plan), &self.group_weights);

        let unseen = self.expected_new(plan);
        let runs_of = |test: u32| plan.get(test as usize).map_or(0.0, |&runs| runs as f64);
        let on_raw_rates = |(rates, weight): (&[(u32, f32)], &f64)| {
            weight
                * (1.0 - rates.iter().map(|&(test, rate)| (1.0 - f64::from(rate)).powf(runs_of(test))).product::<f64>())
        };
        let raw: f64 = doubt.raw_rates.iter().zip(&group_weights[doubt.unseen_groups..]).map(on_raw_rates).sum();

        let tests = plan.iter().zip(&doubt.runs).filter(|&(&planned, &past)| planned > 0 && past > 0);
        let total = tests.clone().map(|(&planned, _)| planned as f64).sum::<f64>().max(1.0);
        let mean_over_runs = |value: fn(f64, f64) -> f64| {
            tests.clone().map(|(&planned, &past)| planned as f64 * value(planned as f64, past as f64)).sum::<f64>()
                / total
        };
        let independent: f64 =
            self.weights.iter().zip(&misses.by_column).map(|(weight, miss)| weight * miss * (1.0 - miss)).sum();
        let execution = independent * self.mean_weight;
        // The history was one execution too, and its luck counts for as much as it is short beside the plan.
        let history = execution * mean_over_runs(|planned, past| (planned / past).min(1.0))
            + unseen.powi(2) / (doubt.singles + 1.0);
        let unseen_error = mean_over_runs(|_, past| if past > 1.0 { UNSEEN_ERROR } else { UNSEEN_ERROR_FROM_ONE_RUN });
        // The sum of the squared shares of the plan that tests with one run have.
        let concentration = mean_over_runs(|planned, past| if past > 1.0 { 0.0 } else { planned }) / total;
        let extrapolation = (unseen_error * unseen).powi(2)
            + (BORROWED_ERROR * (expected - unseen - raw)).powi(2)
            + (GROWTH_ERROR_FROM_ONE_RUN * (expected - raw)).powi(2) * concentration;

        let margin = NINETY_PERCENT * (doubt.burst_size * (execution + history) + extrapolation).sqrt();
        // Tests with one run may all be directed, and then they add nothing to it.
        let if_directed = (expected - raw) * mean_over_runs(|_, past| if past > 1.0 { 0.0 } else { 1.0 });
        Some([
            (expected - margin.max(if_directed)).max(0.0),
            (expected + margin).min(self.total_weight()).max(expected),
        ])
    }
}
