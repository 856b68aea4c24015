//! Prices for a large full cover, by coordinate descent on the augmented Lagrangian of its linear relaxation.
//!
//! Each point charges its price, plus a penalty times its unmet demand. A sweep moves each set's share towards where
//! it earns its cost, and the charges then become the prices. Any prices give a bound, so nothing here must be exact.

use super::problem::Problem;
use crate::base::kernel::total;
use crate::base::watch::Watch;

/// A point's penalty, over the price that is usual for it. On random covers 15 was slower, and 40 could diverge.
const STIFFNESS: f64 = 5.0;

/// Kept side by side, so that an entry takes one cache miss.
#[derive(Clone, Copy)]
struct Point {
    /// Negative where the point has so much more than it needs that it charges nothing.
    charge: f64,
    penalty: f64,
}

/// Improves `shares` and `start`, and gives the new prices. `usual` says roughly how points' prices compare.
pub(super) fn prices(
    problem: &Problem,
    usual: &[f64],
    start: &[f64],
    shares: &mut [f64],
    sweeps: usize,
    watch: &Watch,
) -> Vec<f64> {
    let (mut prices, mut points) = (start.to_vec(), Vec::new());
    let mut unmet: Vec<f64> = problem.demands.iter().map(|&demand| f64::from(demand)).collect();
    for (set, &share) in problem.sets.iter().zip(&*shares).filter(|(_, share)| **share > 0.0) {
        set.iter().for_each(|&point| unmet[point as usize] -= share);
    }
    for _ in (0..sweeps).take_while(|_| !watch.should_stop()) {
        let scale = STIFFNESS * (total(&prices) / total(usual)).max(1.0);
        points.clear();
        points.extend((0..prices.len()).map(|point| {
            let penalty = (scale * usual[point]).max(f64::MIN_POSITIVE);
            Point { charge: prices[point] + penalty * unmet[point], penalty }
        }));
        for ((set, &cost), share) in problem.sets.iter().zip(&problem.costs).zip(&mut *shares) {
            settle(set, cost, share, &mut points);
        }
        for ((price, unmet), Point { charge, penalty }) in prices.iter_mut().zip(&mut unmet).zip(&points) {
            (*price, *unmet) = (charge.max(0.0), (charge - *price) / penalty);
        }
    }
    prices
}

/// One Newton step on a set's share.
fn settle(set: &[u32], cost: f64, share: &mut f64, points: &mut [Point]) {
    let (mut earning, mut curvature, mut all_penalties) = (0.0, 0.0, 0.0);
    for &point in set {
        let Point { charge, penalty } = points[point as usize];
        let charging = f64::from(charge > 0.0);
        earning += charging * charge;
        curvature += charging * penalty;
        all_penalties += penalty;
    }
    // One more point may start to charge on the way.
    let wanted = *share + (earning - cost) / (curvature + all_penalties / set.len() as f64);
    let change = wanted.clamp(0.0, 1.0) - *share;
    if change.is_normal() {
        *share += change;
        for &point in set {
            let point = &mut points[point as usize];
            point.charge -= point.penalty * change;
        }
    }
}
