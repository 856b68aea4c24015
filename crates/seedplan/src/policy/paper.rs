//! The paper's policies. They trust the model that they start with, and differ in which tests may come next.

use std::sync::Arc;

use super::Policy;
use super::budget::Budget;
use super::remaining::Remaining;
use crate::base::error::Result;
use crate::base::kernel::{add_scaled_rows, highest_product, visit_where};
use crate::base::watch::Watch;
use crate::estimate::Model;
use crate::estimate::matrix::Matrix;
use crate::solve::plan::{self, Algorithm, Request};

/// Gains are counted afresh once the best is this share of what it was, before rounding can decide a choice.
const RECOUNT_BELOW: f64 = 1e-6;

#[derive(Clone)]
pub(super) struct PaperPolicy {
    policy: Policy,
    gains: Gains,
    /// By test: the runs that the fixed plan still holds.
    plan: Vec<u64>,
    earlier: Vec<Vec<u64>>,
}

impl PaperPolicy {
    pub fn new(policy: Policy, model: &Model, request: &Request) -> Result<Self> {
        let best = || plan::runs_by(Algorithm::Convex, model, request, &Watch::default());
        let earlier = match policy {
            Policy::Learned if request.earlier.iter().flatten().all(|&runs| runs == 0) => vec![best()?],
            Policy::Learned => request.earlier.clone(),
            _ => Vec::new(),
        };
        let plan = if policy == Policy::Fixed { best()? } else { Vec::new() };
        Ok(Self { policy, gains: Gains::new(model), plan, earlier })
    }

    pub fn launch(&mut self, test: usize) {
        if let Some(runs) = self.plan.get_mut(test) {
            *runs = runs.saturating_sub(1);
        }
    }

    /// New coverage is known, so the plan is out of date.
    pub fn drop_plan(&mut self) {
        self.plan.clear();
    }

    pub fn choose(&mut self, remaining: &mut Remaining, budget: &Budget) -> Option<usize> {
        let algorithm = match self.policy {
            Policy::Pessimistic => Algorithm::Pessimistic,
            Policy::Learned => Algorithm::Learned,
            Policy::FirstGreedyFuture => Algorithm::GreedyFuture,
            Policy::FirstRollout => Algorithm::Rollout,
            Policy::FirstReverse => Algorithm::Reverse,
            Policy::HighestVariance => return highest_variance(remaining, budget),
            Policy::Fixed => match self.next_planned(remaining, budget) {
                None => Algorithm::Convex,
                planned => return planned,
            },
            _ => return self.gains.best(remaining.expected_holes(), budget.inverse_costs()),
        };
        let request = Request { earlier: self.earlier.clone(), ..budget.request_for_rest() };
        self.plan = plan::first_step(algorithm, &remaining.model_of_rest(budget)?, &request).ok()?;
        self.next_planned(remaining, budget)
    }

    /// The test of the plan that gains most now.
    fn next_planned(&mut self, remaining: &mut Remaining, budget: &Budget) -> Option<usize> {
        let planned = |test: usize| self.plan.get(test).is_some_and(|&runs| runs > 0);
        let if_planned = |(test, &inverse_cost): (usize, &f64)| if planned(test) { inverse_cost } else { 0.0 };
        let inverse_costs: Vec<f64> = budget.inverse_costs().iter().enumerate().map(if_planned).collect();
        self.gains.best(remaining.expected_holes(), &inverse_costs).or_else(|| budget.with_fewest_runs(planned))
    }
}

/// Of the tests in greedy's plan for the rest, the one whose new coverage varies most, and then the one that gains most.
fn highest_variance(remaining: &mut Remaining, budget: &Budget) -> Option<usize> {
    let rest = remaining.model_of_rest(budget)?;
    let plan = plan::sketch(&rest, &budget.request_for_rest()).ok()?;
    let score = |test: usize| {
        let variance = rest.matrix.rates(test).sum(&rest.weights, |rate, weight| weight * rate * (1.0 - rate));
        // Floats from 0 up order as their bits do.
        [variance, rest.matrix.gain(test, &rest.weights)].map(|value| (value * budget.inverse_costs()[test]).to_bits())
    };
    (0..plan.len())
        .rev()
        .filter(|&test| plan[test] > 0 && budget.inverse_costs()[test] > 0.0)
        .max_by_key(|&test| score(test))
}

/// What one run of each test would cover, kept up to date through the columns whose weight has changed.
#[derive(Clone)]
struct Gains {
    by_column: Arc<Matrix>,
    /// By column: the weight that `gains` holds.
    counted: Vec<f64>,
    gains: Vec<f64>,
    /// The highest gain when they were last counted from nothing.
    highest: f64,
}

impl Gains {
    fn new(model: &Model) -> Self {
        let (counted, gains) = (vec![0.0; model.weights.len()], vec![0.0; model.tests()]);
        let mut gains = Self { by_column: Arc::new(model.matrix.transposed()), counted, gains, highest: 0.0 };
        gains.recount(&model.weights);
        gains
    }

    fn best(&mut self, holes: &[f64], inverse_costs: &[f64]) -> Option<usize> {
        self.update(holes);
        let best = highest_product(&self.gains, inverse_costs);
        if best.is_some_and(|test| self.gains[test] > RECOUNT_BELOW * self.highest) {
            return best;
        }
        self.recount(holes);
        highest_product(&self.gains, inverse_costs)
    }

    fn update(&mut self, holes: &[f64]) {
        let mut dense = Vec::with_capacity(holes.len().min(64));
        let update = |column: usize| {
            let change = holes[column] - self.counted[column];
            for row in [self.by_column.rates(column), self.by_column.certain(column)] {
                match row.columns {
                    None => dense.push((change, row.values)),
                    Some([]) => {}
                    Some(_) => row.add_scaled(change, &mut self.gains),
                }
            }
        };
        visit_where(&self.counted, holes, |counted, weight| counted != weight, update);
        add_scaled_rows(&dense, &mut self.gains);
        self.counted.copy_from_slice(holes);
    }

    fn recount(&mut self, holes: &[f64]) {
        self.counted.fill(0.0);
        self.gains.fill(0.0);
        self.update(holes);
        self.highest = self.gains.iter().copied().fold(0.0, f64::max);
    }
}
