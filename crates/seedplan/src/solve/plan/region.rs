//! The plans that the limits allow once runs need not be whole: a box cut by one or two budgets.

use super::problem::Problem;
use crate::base::root::first_crossing;
use crate::estimate::model::as_reals;

const PRECISION: f64 = 1e-12;

#[derive(Clone)]
pub(super) struct Region<'a> {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub runs: f64,
    pub cost: f64,
    costs: &'a [f64],
}

/// What one more unit of each budget is worth.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Multipliers {
    pub runs: f64,
    pub cost: f64,
}

impl Multipliers {
    /// What a run with this cost must gain to be worth its share of the budgets.
    pub fn charge(self, cost: f64) -> f64 {
        self.runs + self.cost * cost
    }
}

impl<'a> Region<'a> {
    /// The region of a problem. Tests that reach nothing stay at their minimum.
    pub fn new(problem: &Problem<'a>) -> Self {
        let (low, mut high) = (as_reals(&problem.min), as_reals(&problem.min));
        problem.candidates().into_iter().for_each(|test| high[test] = problem.max[test] as f64);
        Self { low, high, runs: problem.runs as f64, cost: problem.cost, costs: problem.model.costs() }
    }

    /// Lowers each test's limit to the whole runs that fit. Returns whether the region has any plan.
    pub fn tighten(&mut self) -> bool {
        let (runs, cost) = self.left(&self.low);
        for ((high, low), each) in self.high.iter_mut().zip(&self.low).zip(self.costs) {
            *high = high.min(low + runs.min(cost / each).floor());
        }
        runs >= 0.0 && cost >= 0.0
    }

    /// What a plan leaves of each budget.
    fn left(&self, plan: &[f64]) -> (f64, f64) {
        let spend = |(runs, cost): (f64, f64), (count, each): (&f64, &f64)| (runs - count, cost - count * each);
        plan.iter().zip(self.costs).fold((self.runs, self.cost), spend)
    }

    /// The plan that maximises Σᵢ slopeᵢ dᵢ − dᵢ² / (2 reachᵢ), where d is the step from `from`.
    pub fn step(&self, from: &[f64], slopes: &[f64], reach: &[f64]) -> (Vec<f64>, Multipliers) {
        let mut plan = from.to_vec();
        let mut left_at = |multipliers: Multipliers| {
            for test in 0..plan.len() {
                let wanted = from[test] + reach[test] * (slopes[test] - multipliers.charge(self.costs[test]));
                plan[test] = wanted.min(self.high[test]).max(self.low[test]);
            }
            self.left(&plan)
        };
        // At these charges every test that pays them is at its minimum.
        let (mut most_runs, mut most_cost) = (0.0f64, 0.0f64);
        for test in (0..from.len()).filter(|&test| self.low[test] < self.high[test]) {
            let prohibitive = 1.001 * (slopes[test] + (from[test] - self.low[test]) / reach[test]);
            most_runs = most_runs.max(prohibitive);
            most_cost = most_cost.max(if self.costs[test] > 0.0 { prohibitive / self.costs[test] } else { 0.0 });
        }
        let mut with_cost_charge = |cost| {
            let runs = first_crossing(0.0, most_runs, PRECISION, |runs| -left_at(Multipliers { runs, cost }).0);
            (Multipliers { runs, cost }, left_at(Multipliers { runs, cost }).1)
        };
        let cost = match self.cost.is_finite() {
            true => first_crossing(0.0, most_cost, PRECISION, |cost| -with_cost_charge(cost).1),
            false => 0.0,
        };
        let multipliers = with_cost_charge(cost).0;
        (plan, multipliers)
    }

    /// An upper bound on Σᵢ slopeᵢ (wᵢ − fromᵢ) over the region, and the multipliers that prove it.
    ///
    /// The budgets are merged into one in the proportion of `guess`, which leaves a fractional knapsack.
    pub fn most_rise(&self, from: &[f64], slopes: &[f64], guess: Multipliers) -> (f64, Multipliers) {
        let mix = match guess.runs > 0.0 || guess.cost > 0.0 {
            true => guess,
            false => Multipliers { runs: 1.0 / self.runs.max(1.0), cost: 1.0 / self.cost.max(1e-100) },
        };
        let worth = |multipliers: Multipliers, (runs, cost): (f64, f64)| {
            multipliers.runs * runs + if multipliers.cost > 0.0 { multipliers.cost * cost } else { 0.0 }
        };
        let open = (0..from.len()).filter(|&test| self.low[test] < self.high[test] && slopes[test] > 0.0);
        let mut ratios: std::collections::BinaryHeap<_> =
            open.map(|test| ((slopes[test] / mix.charge(self.costs[test])).to_bits(), test)).collect();
        let (mut left, mut ratio) = (worth(mix, self.left(&self.low)), 0.0);
        while let Some((bits, test)) = ratios.pop() {
            left -= mix.charge(self.costs[test]) * (self.high[test] - self.low[test]);
            if left <= 0.0 && f64::from_bits(bits).is_finite() {
                ratio = f64::from_bits(bits);
                break;
            }
        }
        // By Lagrangian duality this is a bound for any multipliers, however they were found.
        let multipliers = Multipliers { runs: ratio * mix.runs, cost: ratio * mix.cost };
        let rise = |test: usize| {
            let profit = slopes[test] - multipliers.charge(self.costs[test]);
            profit * (if profit > 0.0 { self.high[test] } else { self.low[test] } - from[test])
        };
        (worth(multipliers, self.left(from)) + (0..from.len()).map(rise).sum::<f64>(), multipliers)
    }
}
