//! The convex relaxation: let runs be fractional, and minimise what is missed by spectral projected gradients.
//!
//! A column with hazard y and s certain runs is missed with chance (1 − s) exp(−(y + εs) / (1 − s)), and 0 from
//! s = 1 on. That is exact for whole runs, and convex because it is the perspective of the exponential. Treating a
//! certain hit as a large hazard would let a sliver of a run cover the point, and the bound would be far off.
//!
//! Every iterate proves a bound, because a convex function lies above its tangent.

use super::region::{Multipliers, Region};
use crate::base::kernel::{Row, decay, map_pairs};
use crate::estimate::Model;
use crate::estimate::matrix::Exposure;

/// ε above. It rounds the corner at s = 1, where gradients would otherwise jump.
const SMOOTHING: f64 = 0.05;
/// A step may be worse than the last, as long as it beats the worst of this many.
const MEMORY: usize = 8;
const MAX_ITERATIONS: usize = 2000;

/// The state of the search.
#[derive(Clone)]
pub(super) struct Relaxed {
    /// The best fractional plan so far.
    pub runs: Vec<f64>,
    /// The weight that it misses.
    pub missed: f64,
    /// No plan in the region misses less.
    pub floor: f64,
    /// How fast that floor may fall as the budgets grow.
    pub multipliers: Multipliers,
    /// By test: about the second derivative of what is missed.
    pub curvatures: Vec<f64>,
    pub iterations: usize,
    /// Visits to matrix entries so far.
    pub work: u64,
}

/// A fractional plan, and the slopes of what it misses by each column's hazard and certain runs.
struct Iterate {
    runs: Vec<f64>,
    exposure: Exposure,
    by_hazard: Vec<f64>,
    missed: f64,
}

impl Iterate {
    fn new(model: &Model, runs: Vec<f64>, exposure: Exposure) -> Self {
        let mut by_hazard = vec![0.0; model.matrix.columns()];
        map_pairs(&exposure.hazard, &exposure.certain, &mut by_hazard, |hazard, certain| {
            decay(exponent(hazard, certain))
        });
        Row::from(&model.weights[..]).update(&mut by_hazard, |weight, chance| weight * chance);
        let missed = Row::from(&by_hazard[..]).sum(&exposure.certain, |slope, certain| slope * (1.0 - certain));
        Self { runs, exposure, by_hazard, missed }
    }

    /// The point halfway to another. Exposure is linear, so the matrix is not needed.
    fn halfway_to(mut self, other: &Self, model: &Model) -> Self {
        let mine = [&mut self.runs, &mut self.exposure.hazard, &mut self.exposure.certain];
        for (mine, theirs) in mine.into_iter().zip([&other.runs, &other.exposure.hazard, &other.exposure.certain]) {
            Row::from(&theirs[..]).update(mine, |theirs, mine| 0.5 * (theirs + mine));
        }
        Self::new(model, self.runs, self.exposure)
    }

    /// By test: how fast more runs lower what is missed.
    fn slopes(&self, model: &Model) -> Vec<f64> {
        let (matrix, Exposure { hazard, certain }) = (&model.matrix, &self.exposure);
        let by_certain = |(column, _): (usize, f64)| match self.by_hazard[column] {
            0.0 => 0.0,
            slope => slope * (1.0 + SMOOTHING + exponent(hazard[column], certain[column])),
        };
        matrix.map_tests(|test| {
            matrix.hazards(test).dot(&self.by_hazard) + matrix.certain(test).entries().map(by_certain).sum::<f64>()
        })
    }

    fn curvatures(&self, model: &Model) -> Vec<f64> {
        let matrix = &model.matrix;
        matrix.map_tests(|test| {
            matrix.hazards(test).sum(&self.by_hazard, |hazard, slope| hazard * hazard * slope)
                + matrix.certain(test).dot(&self.by_hazard)
        })
    }
}

#[inline(always)]
fn exponent(hazard: f64, certain: f64) -> f64 {
    (hazard + SMOOTHING * certain) / (1.0 - certain).max(0.0)
}

/// Searches from near `start` until `enough` says so, or no step helps.
pub(super) fn solve(model: &Model, region: &Region, start: &[f64], enough: impl Fn(&Relaxed) -> bool) -> Relaxed {
    let (tests, costs) = (model.tests(), model.costs());
    let at = |runs: Vec<f64>| {
        let exposure = model.matrix.expose(&runs);
        Iterate::new(model, runs, exposure)
    };
    let start: Vec<f64> = (0..tests).map(|test| start[test].min(region.high[test]).max(region.low[test])).collect();
    let size: Vec<f64> = start.iter().map(|runs| runs + 1e-3).collect();
    let mut here = at(region.step(&start, &vec![0.0; tests], &size).0);
    let mut best = Relaxed {
        runs: here.runs.clone(),
        missed: here.missed,
        floor: 0.0,
        multipliers: Multipliers::default(),
        curvatures: Vec::new(),
        iterations: 0,
        work: 0,
    };
    let (mut recent, mut charges, mut before) = ([here.missed; MEMORY], Multipliers::default(), None);
    let mut length = 1.0;
    loop {
        let slopes = here.slopes(model);
        if best.iterations.is_multiple_of(16) || best.iterations == 4 {
            best.curvatures = here.curvatures(model);
        }
        // Where a test's points are all but covered it has no curvature, yet must not lose all its runs at once.
        let stiffness = |test: usize| {
            let pull = slopes[test].max(charges.charge(costs[test]));
            (best.curvatures[test] + 0.25 * pull / (here.runs[test] + 1.0)).max(1e-200)
        };
        let stiffness: Vec<f64> = (0..tests).map(stiffness).collect();
        if let Some((runs, old_slopes)) = before.replace((here.runs.clone(), slopes.clone())) {
            let moved = |test: usize| here.runs[test] - runs[test];
            let bend: f64 = (0..tests).map(|test| moved(test) * (old_slopes[test] - slopes[test])).sum();
            let distance: f64 = (0..tests).map(|test| moved(test).powi(2) * stiffness[test]).sum();
            length = if bend > 0.0 { (distance / bend).clamp(1e-6, 1e6) } else { 10.0 * length.min(1e5) };
        }
        let reach: Vec<f64> = stiffness.iter().map(|stiffness| length / stiffness).collect();
        let target;
        (target, charges) = region.step(&here.runs, &slopes, &reach);
        let (rise, multipliers) = region.most_rise(&here.runs, &slopes, charges);
        if here.missed - rise >= best.floor {
            (best.floor, best.multipliers) = (here.missed - rise, multipliers);
        }
        best.iterations += 1;
        best.work += 2 * model.matrix.work() + 4 * model.matrix.columns() as u64 + 100 * tests as u64;
        let mut promised: f64 = (0..tests).map(|test| slopes[test] * (target[test] - here.runs[test])).sum();
        if enough(&best) || best.iterations == MAX_ITERATIONS || promised <= 1e-15 * here.missed {
            return best;
        }
        let (worst, mut next) = (recent.into_iter().fold(0.0, f64::max), at(target));
        while next.missed > worst - 1e-4 * promised && promised > 1e-15 * here.missed {
            (next, promised) = (next.halfway_to(&here, model), promised / 2.0);
            best.work += 4 * model.matrix.columns() as u64;
        }
        here = next;
        recent[best.iterations % MEMORY] = here.missed;
        if here.missed < best.missed {
            (best.runs, best.missed) = (here.runs.clone(), here.missed);
        }
    }
}
