//! What a plan means: what it saves over equal seeds, and which points stay hard.

use crate::base::kernel::{Row, decay, hazard, map_pairs, total};
use crate::base::root::first_crossing;
pub use crate::base::shortfall::Prospect;
use crate::base::{Id, PointId, TestId};
use crate::estimate::Model;

/// Missing less than this share of the reachable weight counts as missing nothing.
const SATURATED: f64 = 1e-9;
/// Equal seeds that would need more of each test than this never get there.
const MAX_SEEDS: f64 = 1e12;

/// What giving every test the same number of seeds takes to cover as much as a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EqualSeeds {
    /// Seeds of each test. A fraction means that some tests get one more.
    pub seeds: f64,
    /// The runs in all.
    pub runs: f64,
    /// Their cost.
    pub cost: f64,
}

/// The equal seeds for all `tests` that match a plan, or `None` where it covers nothing or they never do.
pub fn equal_seeds_to_match(model: &Model, plan: &[u64], tests: impl Iterator<Item = TestId>) -> Option<EqualSeeds> {
    let mut once = vec![0.0; model.tests()];
    tests.for_each(|test| once[test.index()] = 1.0);
    let exposure = model.matrix.expose(&once);
    let target = model.missed(plan).max(SATURATED * model.reachable_weight()) * (1.0 + 1e-12);
    let mut misses = vec![0.0; model.matrix.columns()];
    let mut excess = |seeds: f64| {
        // Less than one seed each means running that share of the tests.
        let certain = if seeds < 1.0 { hazard(seeds) } else { f64::MAX };
        map_pairs(&exposure.hazard, &exposure.certain, &mut misses, |hazard, tests| {
            decay(seeds * hazard + certain * tests)
        });
        (Row::from(&model.weights[..]).dot(&misses) / target).max(1e-9).ln()
    };
    let runs = total(&once);
    let (mut low, mut high) = (0.0, (plan.iter().sum::<u64>() as f64 / runs).max(1.0));
    while excess(high) > 0.0 {
        (low, high) = (high, Some(4.0 * high).filter(|&high| high < MAX_SEEDS)?);
    }
    let seeds = first_crossing(low, high, 1e-5, excess);
    (seeds > 0.0).then(|| EqualSeeds {
        seeds,
        runs: seeds * runs,
        cost: seeds * Row::from(&once[..]).dot(model.costs()),
    })
}

/// Whether a plan is expected to cover all that can be covered, so that more runs add nothing.
pub fn is_saturated(model: &Model, plan: &[u64]) -> bool {
    model.missed(plan) <= SATURATED * model.reachable_weight()
}

/// The `limit` points among `points` with the lowest `chances`, lowest first.
pub fn hardest(model: &Model, chances: &[f64], points: impl Iterator<Item = PointId>, limit: usize) -> Vec<Prospect> {
    prospects(model, chances, &lowest(points, |point| chances[point.index()], limit))
}

/// The points whose chance falls by `least` or more from `before` to `after`: how many, and the `limit` that fall most.
pub fn at_risk(model: &Model, before: &[f64], after: &[f64], least: f64, limit: usize) -> (usize, Vec<Prospect>) {
    let change = |point: PointId| after[point.index()] - before[point.index()];
    let falling = || model.points().filter(|&point| model.is_reachable(point) && change(point) <= -least);
    (falling().count(), prospects(model, after, &lowest(falling(), change, limit)))
}

/// The prospects of some points, given the `chances` of all.
pub fn prospects(model: &Model, chances: &[f64], points: &[PointId]) -> Vec<Prospect> {
    let prospect = |(&point, best_test): (&PointId, _)| Prospect {
        point,
        chance: chances[point.index()],
        best_test: Option::filter(best_test, |_| model.is_reachable(point)),
    };
    points.iter().zip(model.best_tests(points)).map(prospect).collect()
}

/// The `limit` points with the lowest keys, lowest first.
fn lowest(points: impl Iterator<Item = PointId>, key: impl Fn(PointId) -> f64, limit: usize) -> Vec<PointId> {
    let order = |a: &PointId, b: &PointId| key(*a).total_cmp(&key(*b)).then(a.cmp(b));
    let mut points: Vec<_> = points.collect();
    if limit < points.len() {
        points.select_nth_unstable_by(limit, order);
        points.truncate(limit);
    }
    points.sort_unstable_by(order);
    points
}
