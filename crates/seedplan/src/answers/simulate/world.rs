//! Where simulated runs come from: a probability table, or recorded runs.
//!
//! Recorded runs are split afresh for each trial. The policy starts from a few of each test, and the others are drawn
//! without replacement, which covers on average exactly what fresh seeds would.

use crate::base::error::{Remedy, Result, invalid};
use crate::base::kernel::{mix, visit_where};
use crate::base::{Id, PointId, TestId};
use crate::evidence::Selection;
use crate::history::{RateList, Run};
use crate::policy::{Pilot, Setup};

/// The most runs of a test that the policy starts from, unless told otherwise.
const USUAL_HISTORY: usize = 3;
const COVERED: u32 = u32::MAX;

pub(super) enum World<'a> {
    /// Every trial starts from the same pilot. `dense` has each test's rate for every point, unless most are 0.
    Table { rates: &'a [RateList], dense: Option<Vec<Vec<f64>>>, pilot: Box<Pilot> },
    /// By test: its runs.
    Recorded { runs: Vec<Vec<&'a Run>>, plan_from: Option<usize> },
}

/// The draws of one trial.
pub(super) enum Night<'a> {
    /// A run draws the points that its test can hit.
    Sparse { rates: &'a [RateList], random: fastrand::Rng },
    /// A run draws the points that are `left`: each has its number there, or [`COVERED`].
    Dense { rates: &'a [Vec<f64>], left: Vec<u32>, random: fastrand::Rng },
    /// By test: its held-out runs, and how many were launched.
    Recorded { runs: Vec<(Vec<&'a Run>, usize)>, selection: &'a Selection },
}

impl<'a> World<'a> {
    pub fn new(setup: &Setup<'a>, plan_from: Option<usize>) -> Result<Self> {
        let Setup { history, selection, .. } = *setup;
        if let Some(rates) = history.probabilities() {
            if plan_from.is_some() {
                invalid!(Remedy::PlanFrom => "a probability table has no runs to plan from; give runs, or plan from none");
            }
            let (points, entries) = (history.points().len(), rates.iter().map(|row| row.rates.len()).sum::<usize>());
            let spread_out = |row: &RateList| {
                let mut dense = vec![0.0; points];
                row.iter().for_each(|(point, rate)| dense[point.index()] = rate);
                dense
            };
            let dense = (2 * entries > rates.len() * points).then(|| rates.iter().map(spread_out).collect());
            return Ok(Self::Table { rates, dense, pilot: Box::new(Pilot::new(setup)?) });
        }
        let mut runs = vec![Vec::new(); history.tests().len()];
        history
            .runs()
            .iter()
            .filter(|run| selection.is_sample(run) && selection.changes(history).is_current(run))
            .for_each(|run| runs[run.test.index()].push(run));
        let most = runs.iter().map(Vec::len).max().unwrap_or(0);
        if most == 0 || history.points().is_empty() {
            invalid!("the input has no coverage to replay; give runs with their coverage, or a probability table");
        }
        if most == 1 && plan_from.is_none() && setup.policy.needs_history() {
            invalid!(Remedy::PlanFrom => "no test has a run to plan from and another to replay; give more runs, or plan from 0");
        }
        if plan_from.is_some_and(|shown| shown >= most) {
            invalid!("no test has more than {most} runs, which leaves none to replay; plan from fewer");
        }
        Ok(Self::Recorded { runs, plan_from })
    }

    pub fn begin(&'a self, setup: &Setup<'a>, seed: u64) -> Result<(Pilot, Night<'a>)> {
        let mut random = fastrand::Rng::with_seed(seed);
        let (runs, plan_from) = match self {
            Self::Table { rates, dense, pilot } => {
                let night = match dense {
                    Some(rates) => {
                        Night::Dense { rates, left: (0..setup.history.points().len() as u32).collect(), random }
                    }
                    None => Night::Sparse { rates, random },
                };
                return Ok((Pilot::clone(pilot), night));
            }
            Self::Recorded { runs, plan_from } => (runs, plan_from),
        };
        let (mut past, mut held_out, mut request) = (Vec::new(), Vec::new(), setup.request.clone());
        request.min.resize(runs.len(), 0);
        request.max.resize(runs.len(), u64::MAX);
        for (test, mut runs) in runs.iter().cloned().enumerate() {
            let shown = plan_from.unwrap_or(USUAL_HISTORY.min((runs.len() + 1) / 3)).min(runs.len().saturating_sub(1));
            random.shuffle(&mut runs);
            // Shuffled runs no longer make up their cycles.
            past.extend(runs.drain(..shown).map(|run| Run { cycle: None, ..run.clone() }));
            request.max[test] = request.max[test].min(runs.len() as u64);
            request.min[test] = request.min[test].min(runs.len() as u64);
            held_out.push((runs, 0));
        }
        let pilot = Pilot::new(&Setup { history: &setup.history.with_runs(past), request: &request, ..*setup })?;
        Ok((pilot, Night::Recorded { runs: held_out, selection: setup.selection }))
    }
}

impl Night<'_> {
    /// Which draw a new run of a test is, and its cost where that was recorded.
    pub fn launch(&mut self, test: TestId) -> (usize, Option<f64>) {
        let Self::Recorded { runs, .. } = self else { return (0, None) };
        let (runs, launched) = &mut runs[test.index()];
        *launched += 1;
        (*launched - 1, runs[*launched - 1].cost)
    }

    /// What a run hits, unless it fails. Nothing is learned about a table's rates, so only its `open` points are listed.
    pub fn hits<'h>(
        &mut self,
        test: TestId,
        draw: usize,
        open: &[bool],
        hits: &'h mut Vec<PointId>,
    ) -> Option<&'h [PointId]> {
        hits.clear();
        match self {
            Self::Dense { rates, left, random } => {
                let (rates, seed) = (rates.get(test.index())?, random.u64(..));
                let is_hit = |point: u32, rate: f64| (point != COVERED) & (uniform(seed, point) < rate);
                visit_where(left, rates, is_hit, |point| hits.push(PointId::at(point)));
                hits.iter().for_each(|point| left[point.index()] = COVERED);
            }
            Self::Sparse { rates, random } => {
                let (RateList { columns: points, rates }, seed) = (rates.get(test.index())?, random.u64(..));
                let is_hit = |point: u32, rate: f64| uniform(seed, point) < rate;
                visit_where(points, rates, is_hit, |place| {
                    // A branch here would be mispredicted half of the time.
                    hits.push(PointId::at(points[place].index()));
                    hits.truncate(hits.len() - usize::from(!open[points[place].index()]));
                });
            }
            Self::Recorded { runs, selection } => {
                hits.extend(selection.coverage_of(runs[test.index()].0[draw])?.hits.iter())
            }
        }
        Some(hits)
    }

    /// How many tests have launched every one of their held-out runs.
    pub fn exhausted(&self) -> usize {
        let Self::Recorded { runs, .. } = self else { return 0 };
        runs.iter().filter(|(runs, launched)| *launched > 0 && *launched == runs.len()).count()
    }
}

/// SplitMix64's number in [0, 1) for one place in the sequence of a seed. Places can be worked out side by side.
#[inline(always)]
fn uniform(seed: u64, place: u32) -> f64 {
    let bits = mix(seed.wrapping_add(u64::from(place).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    f64::from_bits(1_f64.to_bits() | bits >> 12) - 1.0
}
