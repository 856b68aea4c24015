//! Replays a history: each cycle's tests are ordered from the cycles before it, and judged by what then failed.

use std::collections::BTreeMap;

use super::criteria::Setting;
use super::past::Outcome;
use super::scorer::{Missing, Scorer, best_first};
use crate::base::error::Result;
use crate::base::watch::Watch;
use crate::history::results::{Results, day_of};
use crate::rank::Weighting;

/// A curve has a point at each of this many equal steps of a cycle's time, and one at its start.
pub const CURVE_STEPS: usize = 20;
/// The risk is fitted again when the failing cycles have grown by one part in this many.
const REFIT_GROWTH: usize = 32;

/// A way to order a cycle's tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As [`rank`](super::rank) does. Against time, a fitted risk is taken for its cost.
    Seedplan,
    /// The tests that failed when they last ran, then the others.
    FailedLastTime,
    /// At random.
    Random,
    /// The failing tests, shortest first. No order does better.
    Perfect,
}

/// How an order did, as means over the cycles.
#[derive(Clone, Debug)]
pub struct Performance {
    /// The order.
    pub order: Order,
    /// The average percentage of faults detected, from 0 to 1, with each failing test taken as one fault.
    pub apfd: f64,
    /// The standard error of how far that is from seedplan's.
    pub standard_error: f64,
    /// The share of the failures that is found after each of [`CURVE_STEPS`] of the time.
    pub found: [f64; CURVE_STEPS + 1],
}

/// What a replay showed.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The cycles that were judged: those after the first that have a failure and enough tests.
    pub cycles: usize,
    /// Their failing tests.
    pub failures: usize,
    /// Each order, seedplan's first. Empty if no cycle was judged.
    pub orders: Vec<Performance>,
    /// The criteria that have a weight and no data.
    pub missing: Vec<Missing>,
}

/// Judges each cycle that has a failure and at least `min_tests` tests. `seed` breaks ties.
pub fn replay(
    results: &Results,
    setting: &Setting,
    weighting: Option<&Weighting>,
    min_tests: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Replay> {
    let orders = [Order::Seedplan, Order::FailedLastTime, Order::Random, Order::Perfect];
    let mut sums = orders.map(|order| Performance { order, apfd: 0.0, standard_error: 0.0, found: [0.0; _] });
    let mut replay = Replay { cycles: 0, failures: 0, orders: Vec::new(), missing: Vec::new() };
    let (mut scorer, mut random) = (Scorer::new(results, setting, weighting), fastrand::Rng::with_seed(seed));
    scorer.criteria.uses_sums = false;
    let (mut failing_cycles, mut fitted_at) = (0, 0);
    watch.begin("replaying", results.cycles().len() as u64);
    // Cycles may overlap, so each waits here until the day of its end has come.
    let mut running = BTreeMap::<_, Vec<Outcome>>::new();
    for (at, cycle) in results.cycles().iter().enumerate() {
        let start = cycle.start();
        while let Some(ended) =
            running.first_entry().filter(|first| start.is_none_or(|start| first.key() <= &(day_of(start), at)))
        {
            let ((_, earlier), outcomes) = ended.remove_entry();
            failing_cycles += usize::from(outcomes.iter().any(Outcome::failed));
            scorer.take(&results.cycles()[earlier], &outcomes, true);
        }
        let outcomes = scorer.criteria.past.outcomes(cycle);
        let failures = outcomes.iter().filter(|outcome| outcome.failed()).count();
        if failures > 0 && outcomes.len() >= min_tests.max(2) && scorer.past().cycles > 0 {
            if failing_cycles > fitted_at + fitted_at / REFIT_GROWTH {
                scorer.fit();
                fitted_at = failing_cycles;
            }
            // The order of a cycle's rows may itself tell what failed.
            let mut shuffled = outcomes.clone();
            random.shuffle(&mut shuffled);
            scorer.criteria.setting.now = start.unwrap_or(setting.now);
            replay.missing = judge(&scorer, &shuffled, weighting.is_none(), &mut sums)?;
            (replay.cycles, replay.failures) = (replay.cycles + 1, replay.failures + failures);
        }
        running.insert((cycle.end().map_or(i64::MIN, day_of), at), outcomes);
        watch.advance(1);
    }
    let (count, ours) = (replay.cycles as f64, sums[0].apfd);
    let mean = |Performance { order, apfd, standard_error: squares, found }| {
        let variance = (squares - (apfd - ours).powi(2) / count).max(0.0) / (count - 1.0).max(1.0);
        Performance {
            order,
            apfd: apfd / count,
            standard_error: (variance / count).sqrt(),
            found: found.map(|sum| sum / count),
        }
    };
    replay.orders.extend(sums.into_iter().filter(|_| count > 0.0).map(mean));
    Ok(replay)
}

/// Adds one cycle to the sums, in which `standard_error` holds squared differences. Returns the missing criteria.
fn judge(scorer: &Scorer, outcomes: &[Outcome], per_cost: bool, sums: &mut [Performance]) -> Result<Vec<Missing>> {
    let (past, tests): (_, Vec<_>) = (scorer.past(), outcomes.iter().map(|outcome| outcome.test).collect());
    let (scored, expected) = (scorer.score(&tests)?, past.costs(&tests));
    let mut costs: Vec<f64> =
        outcomes.iter().zip(&expected).map(|(outcome, &cost)| outcome.cost().unwrap_or(cost)).collect();
    if costs.iter().all(|&cost| cost == 0.0) {
        costs.fill(1.0);
    }
    let (failed, mut ours): (Vec<bool>, _) = (outcomes.iter().map(Outcome::failed).collect(), 0.0);
    for sum in sums {
        let measure =
            |by_place: &[usize], in_time: &[usize]| (apfd(by_place, &failed), found(in_time, &failed, &costs));
        let by = |scores: &[f64], costs: Option<&[f64]>| {
            let order = best_first(scores, None);
            measure(&order, costs.map(|costs| best_first(scores, Some(costs))).as_ref().unwrap_or(&order))
        };
        let (value, found) = match sum.order {
            Order::Seedplan => by(&scored.scores, per_cost.then_some(&expected)),
            Order::FailedLastTime => {
                by(&Vec::from_iter(tests.iter().map(|&test| f64::from(past.track(test).verdicts & 1))), None)
            }
            Order::Perfect => by(&Vec::from_iter(failed.iter().map(|&failed| f64::from(failed))), Some(&costs)),
            // Taking the shuffled order both ways cancels most of its luck.
            Order::Random => {
                let (forth, back) = (Vec::from_iter(0..tests.len()), Vec::from_iter((0..tests.len()).rev()));
                let (forth, back) = (measure(&forth, &forth), measure(&back, &back));
                (0.5 * (forth.0 + back.0), std::array::from_fn(|step| 0.5 * (forth.1[step] + back.1[step])))
            }
        };
        ours = if sum.order == Order::Seedplan { value } else { ours };
        sum.apfd += value;
        sum.standard_error += (value - ours).powi(2);
        sum.found.iter_mut().zip(found).for_each(|(sum, found)| *sum += found);
    }
    Ok(scored.missing)
}

fn apfd(order: &[usize], failed: &[bool]) -> f64 {
    let places = (1..).zip(order).filter(|&(_, &at)| failed[at]).map(|(place, _)| f64::from(place));
    let (sum, count) = places.fold((0.0, 0.0), |(sum, count), place| (sum + place, count + 1.0));
    1.0 - (sum / count - 0.5) / order.len() as f64
}

/// The share of the failing tests that has finished after each step of the time.
fn found(order: &[usize], failed: &[bool], costs: &[f64]) -> [f64; CURVE_STEPS + 1] {
    let (total, mut spent, mut counts) = (costs.iter().sum::<f64>(), 0.0, [0.0; CURVE_STEPS + 1]);
    for &at in order {
        spent += costs[at];
        let step = (spent / total * CURVE_STEPS as f64 - 1e-9).ceil() as usize;
        counts[step.min(CURVE_STEPS)] += f64::from(failed[at]);
    }
    (1..=CURVE_STEPS).for_each(|step| counts[step] += counts[step - 1]);
    counts.map(|count| count / counts[CURVE_STEPS])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_measures_match_a_count_by_hand() {
        // Failures at places 1 and 3 of 4: 1 - (1 + 3) / (4 × 2) + 1 / (2 × 4).
        let (order, failed) = ([2, 0, 3, 1], [false, false, true, true]);
        assert_eq!(apfd(&order, &failed), 0.625);
        // They end after 10% and 70% of the time.
        let curve = found(&order, &failed, &[2.0, 3.0, 1.0, 4.0]);
        assert_eq!([1, 2, 13, 14, 20].map(|step| curve[step]), [0.0, 0.5, 0.5, 1.0, 1.0]);
    }
}
