//! Lower bounds by Lagrangian relaxation.
//!
//! Give each point a price u ≥ 0 and drop the demands. A set then earns the prices of its points, and what is
//! left is easy: take each set that earns more than it costs, or fill a fractional knapsack. That optimum is a
//! lower bound whatever the prices, so the proof never depends on how well the ascent converges.

use super::descent;
use super::problem::{Aim, Budget, Fate, Problem, Residual, gather};
use crate::base::kernel::sum_at;
use crate::base::watch::Watch;

/// The newest subgradient's part in the running average, except where that is young or very old.
const NEWEST: f64 = 0.03;
/// The step aims a little past the cutoff, or it would shrink to nothing on the way there.
const OVERSHOOT: f64 = 0.002;

/// How hard an ascent tries.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub steps: usize,
    /// The ascent ends early when this many steps close less than `least_progress` of the gap.
    pub patience: usize,
    pub least_progress: f64,
}

/// The relaxed optimum at one vector of prices.
#[derive(Clone, Debug)]
pub(super) struct Relaxation {
    pub prices: Vec<f64>,
    /// No selection has a smaller loss.
    pub bound: f64,
    /// How far the bound rises if a set is taken (where positive) or dropped (where negative).
    pub reduced_costs: Vec<f64>,
    /// How much of each set is taken. After an ascent, an average that approaches the linear optimum.
    pub shares: Vec<f64>,
    /// The demand that the shares leave unmet: a subgradient of the bound.
    shortfalls: Vec<f64>,
    /// The next step, as a part of the one that would close the gap.
    boldness: f64,
    /// The steps averaged so far.
    age: f64,
}

/// Prices to start from: each point's part of the cheapest set that holds it.
pub(super) fn first_prices(problem: &Problem) -> Vec<f64> {
    let rates: Vec<f64> =
        problem.sets.iter().zip(&problem.costs).map(|(points, cost)| cost / sum_at(&problem.weights, points)).collect();
    let rate = |holders: &[u32]| match problem.aim {
        Aim::Cheapest { .. } => holders.iter().map(|&set| rates[set as usize]).fold(f64::INFINITY, f64::min),
        Aim::Most(_) => 1.0 / holders.len() as f64,
    };
    problem.holders().iter().zip(&problem.weights).map(|(holders, weight)| weight * rate(holders)).collect()
}

impl Relaxation {
    pub fn at(problem: &Problem, prices: Vec<f64>) -> Self {
        let (sets, points) = (vec![0.0; problem.sets.len()], vec![0.0; problem.points()]);
        let mut relaxation = Self {
            prices,
            bound: 0.0,
            reduced_costs: sets.clone(),
            shares: sets,
            shortfalls: points,
            boldness: 0.1,
            age: 0.0,
        };
        relaxation.solve(problem);
        relaxation
    }

    /// Raises the bound towards `cutoff` by the volume algorithm (Barahona and Anbil), which steps along an
    /// average of subgradients. Gives the number of steps made.
    pub fn ascend(&mut self, problem: &Problem, cutoff: f64, pace: Pace, watch: &Watch) -> usize {
        let mut trial = self.clone();
        let scales = step_scales(problem);
        let unbounded = vec![f64::INFINITY; problem.points()];
        let ceilings = if matches!(problem.aim, Aim::Most(_)) { &problem.weights } else { &unbounded };
        let mut direction = vec![0.0; problem.points()];
        let mut checkpoint = self.bound;
        for step in 0..pace.steps {
            if self.bound >= cutoff || watch.should_stop() {
                return step;
            }
            if step % pace.patience == pace.patience - 1 {
                if self.bound - checkpoint < pace.least_progress * (cutoff - self.bound) {
                    return step;
                }
                checkpoint = self.bound;
            }
            let mut norm = 0.0;
            for (point, direction) in direction.iter_mut().enumerate() {
                let (slope, price) = (self.shortfalls[point], self.prices[point]);
                let blocked = (slope < 0.0) & (price <= 0.0) | (slope > 0.0) & (price >= ceilings[point]);
                *direction = if blocked { 0.0 } else { slope * scales[point] };
                norm += *direction * slope;
            }
            let length = self.boldness * (cutoff - self.bound + OVERSHOOT * cutoff) / norm;
            if !length.is_finite() {
                return step;
            }
            for (point, price) in trial.prices.iter_mut().enumerate() {
                *price = (self.prices[point] + length * direction[point]).max(0.0).min(ceilings[point]);
            }
            trial.solve(problem);
            self.age += 1.0;
            let weight = NEWEST.clamp(1.0 / (self.age + 2.0), 8.0 / (self.age + 2.0));
            blend(&mut self.shares, &trial.shares, weight);
            blend(&mut self.shortfalls, &trial.shortfalls, weight);
            if trial.bound > self.bound {
                self.bound = trial.bound;
                std::mem::swap(&mut self.prices, &mut trial.prices);
                std::mem::swap(&mut self.reduced_costs, &mut trial.reduced_costs);
                self.boldness = (self.boldness * 1.2).min(2.0);
            } else {
                self.boldness = (self.boldness * 0.9).max(1e-4);
            }
        }
        pace.steps
    }

    /// Raises the bound of a full cover by so many sweeps of [`descent`], which gets near the best in far fewer
    /// passes than an ascent does, but settles more slowly.
    pub fn sweep(&mut self, problem: &Problem, sweeps: usize, watch: &Watch) {
        let prices = descent::prices(problem, &first_prices(problem), &self.prices, &mut self.shares, sweeps, watch);
        let swept = Self::at(problem, prices);
        if swept.bound > self.bound {
            *self = Self { shares: std::mem::take(&mut self.shares), ..swept };
        }
    }

    /// Carries the ascent over to a narrower problem.
    pub fn narrowed(&self, to: &Residual) -> Self {
        let (shares, shortfalls) = (gather(&self.shares, &to.sets), gather(&self.shortfalls, &to.points));
        let fresh = Self::at(&to.problem, gather(&self.prices, &to.points));
        Self { shares, shortfalls, boldness: self.boldness, age: self.age, ..fresh }
    }

    /// Decides each set whose other fate would push the bound to the cutoff.
    pub fn fates(&self, cutoff: f64) -> Vec<Fate> {
        let fate = |&reduced: &f64| match reduced {
            _ if self.bound + reduced.abs() < cutoff => Fate::Free,
            ..0.0 => Fate::Take,
            _ => Fate::Drop,
        };
        self.reduced_costs.iter().map(fate).collect()
    }

    fn solve(&mut self, problem: &Problem) {
        self.shortfalls.iter_mut().zip(&problem.demands).for_each(|(short, &demand)| *short = f64::from(demand));
        let owed: f64 = self.prices.iter().zip(&self.shortfalls).map(|(price, demand)| price * demand).sum();
        let earnings = problem.sets.iter().map(|points| sum_at(&self.prices, points));
        let relief = match problem.aim {
            Aim::Cheapest { spare } => {
                for (set, earning) in earnings.enumerate() {
                    self.reduced_costs[set] = problem.costs[set] - earning;
                    self.shares[set] = f64::from(problem.costs[set] < earning);
                }
                if spare > 0.0 { self.waive_points(problem, spare) } else { 0.0 }
            }
            Aim::Most(budget) => self.spend(problem, budget, &earnings.collect::<Vec<_>>()),
        };
        let mut profit = 0.0;
        for (set, &share) in self.shares.iter().enumerate() {
            profit -= self.reduced_costs[set].min(0.0);
            if share > 0.0 {
                problem.sets[set].iter().for_each(|&point| self.shortfalls[point as usize] -= share);
            }
        }
        let rounding = 1e-12 * (owed + relief + profit);
        let bound = problem.sunk + owed - relief - profit - rounding;
        self.bound = if bound.is_finite() { bound } else { f64::MIN };
    }

    /// Spends the spare weight on the dearest points, and gives the prices that this saves.
    fn waive_points(&mut self, problem: &Problem, spare: f64) -> f64 {
        let by_demand = |values: &[f64]| values.iter().zip(&self.shortfalls).map(|(v, d)| v * d).collect::<Vec<_>>();
        let (values, sizes) = (by_demand(&self.prices), by_demand(&problem.weights));
        let mut waived = vec![0.0; values.len()];
        let (_, saved) = pack(&values, &sizes, spare, &mut waived);
        self.shortfalls.iter_mut().zip(waived).for_each(|(short, waived)| *short *= 1.0 - waived);
        saved
    }

    /// Fills the budget with the sets that earn most, and gives the budget's worth at the going rate.
    fn spend(&mut self, problem: &Problem, budget: Budget, earnings: &[f64]) -> f64 {
        // Any blend of two limits is a valid single limit. Bisection leans towards the one that is broken.
        let (mut low, mut high) = (f64::from(budget.cost.is_infinite()), f64::from(budget.count.is_finite()));
        loop {
            let lean = f64::midpoint(low, high);
            let size = |(of_count, of_cost)| lean * of_count + (1.0 - lean) * of_cost;
            let sizes: Vec<f64> = problem.costs.iter().map(|&cost| size(budget.shares(cost))).collect();
            let (rate, _) = pack(earnings, &sizes, 1.0, &mut self.shares);
            let count = self.shares.iter().sum::<f64>() / budget.count;
            let cost = self.shares.iter().zip(&problem.costs).map(|(s, c)| s * c).sum::<f64>() / budget.cost;
            if high - low < 0.002 {
                (0..sizes.len()).for_each(|set| self.reduced_costs[set] = rate * sizes[set] - earnings[set]);
                return rate;
            }
            *(if count > cost { &mut low } else { &mut high }) = lean;
        }
    }
}

/// How fast each price moves. Where points can be missed, the price of a heavy point is higher, and the
/// subgradient of a common one swings more widely.
fn step_scales(problem: &Problem) -> Vec<f64> {
    if problem.is_full_cover() {
        return vec![1.0; problem.points()];
    }
    problem.weights.iter().zip(problem.degrees()).map(|(weight, degree)| weight / f64::from(degree)).collect()
}

fn blend(average: &mut [f64], newest: &[f64], weight: f64) {
    average.iter_mut().zip(newest).for_each(|(average, newest)| *average += weight * (newest - *average));
}

/// Solves a fractional knapsack in linear time. Gives the value per size at the margin, and the total value.
fn pack(values: &[f64], sizes: &[f64], room: f64, shares: &mut [f64]) -> (f64, f64) {
    shares.fill(0.0);
    let mut items: Vec<(f64, usize)> =
        (0..values.len()).filter(|&item| values[item] > 0.0).map(|item| (values[item] / sizes[item], item)).collect();
    let (mut undecided, mut left, mut rate) = (&mut items[..], room, 0.0);
    while !undecided.is_empty() {
        let (better, &mut (middle_rate, middle), worse) =
            undecided.select_nth_unstable_by(undecided.len() / 2, |a, b| b.0.total_cmp(&a.0));
        let size: f64 = better.iter().map(|&(_, item)| sizes[item]).sum();
        if size > left {
            (undecided, rate) = (better, middle_rate);
            continue;
        }
        better.iter().for_each(|&(_, item)| shares[item] = 1.0);
        left -= size;
        if sizes[middle] > left {
            (shares[middle], rate) = (left / sizes[middle], middle_rate);
            break;
        }
        shares[middle] = 1.0;
        (undecided, left) = (worse, left - sizes[middle]);
    }
    // The dual value, which bounds the knapsack at any rate.
    (rate, rate * room + values.iter().zip(sizes).map(|(value, size)| (value - rate * size).max(0.0)).sum::<f64>())
}
