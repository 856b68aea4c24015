//! What the runs of one simulated regression hit: drawn from a probability table, or replayed from recorded runs.

use crate::base::kernel::{mix, visit_where};
use crate::base::{Id, PointId, TestId};
use crate::evidence::Selection;
use crate::history::{RateList, Run};
use crate::policy::CoverageState;

const DRAWN: u32 = u32::MAX;

pub(crate) enum Draws<'a> {
    /// A run draws the points that its test can hit.
    Sparse { rates: &'a [RateList], random: fastrand::Rng },
    /// A run draws all points side by side. `lanes` has each point's number, or [`DRAWN`] to mask it out.
    Dense { rates: &'a [Vec<f64>], lanes: Vec<u32>, random: fastrand::Rng },
    /// By test: its held-out runs, and how many of them were launched.
    Recorded { runs: Vec<Vec<&'a Run>>, launched: Vec<usize>, selection: &'a Selection },
}

impl<'a> Draws<'a> {
    /// Which draw a new run of a test is.
    pub(super) fn next_of(&mut self, test: TestId) -> usize {
        let Self::Recorded { launched, .. } = self else { return 0 };
        launched[test.index()] += 1;
        launched[test.index()] - 1
    }

    /// The run that a draw replays.
    pub(super) fn recorded(&self, test: TestId, draw: usize) -> Option<&'a Run> {
        let Self::Recorded { runs, .. } = self else { return None };
        Some(runs[test.index()][draw])
    }

    /// What a run hits, unless its coverage does not count.
    /// Nothing is learned about a table's rates, so points that are already covered are left out of its runs.
    pub(super) fn hits<'h>(
        &mut self,
        test: TestId,
        draw: usize,
        coverage: &CoverageState,
        hits: &'h mut Vec<PointId>,
    ) -> Option<&'h [PointId]> {
        hits.clear();
        match self {
            Self::Dense { rates, lanes, random } => {
                let (rates, seed) = (rates.get(test.index())?, random.u64(..));
                let is_hit = |point: u32, rate: f64| (point != DRAWN) & (uniform(seed, point) < rate);
                visit_where(lanes, rates, is_hit, |point| hits.push(PointId::at(point)));
                hits.iter().for_each(|point| lanes[point.index()] = DRAWN);
            }
            Self::Sparse { rates, random } => {
                let (RateList { columns: points, rates }, seed) = (rates.get(test.index())?, random.u64(..));
                let is_hit = |point: u32, rate: f64| uniform(seed, point) < rate;
                visit_where(points, rates, is_hit, |place| {
                    let point = PointId::at(points[place].index());
                    // A branch here would be mispredicted half of the time.
                    hits.push(point);
                    hits.truncate(hits.len() - usize::from(!coverage.is_hole(point)));
                });
            }
            Self::Recorded { runs, selection, .. } => {
                hits.extend(selection.coverage_of(runs[test.index()][draw])?.hits.iter());
            }
        }
        Some(hits)
    }

    /// How many tests have launched every one of their held-out runs.
    pub(super) fn exhausted(&self) -> usize {
        let Self::Recorded { runs, launched, .. } = self else { return 0 };
        runs.iter().zip(launched).filter(|&(runs, &launched)| launched > 0 && launched == runs.len()).count()
    }
}

/// SplitMix64's number in [0, 1) for one place in the sequence of a seed. Places can be worked out side by side.
#[inline(always)]
fn uniform(seed: u64, place: u32) -> f64 {
    let bits = mix(seed.wrapping_add(u64::from(place).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    f64::from_bits(1_f64.to_bits() | bits >> 12) - 1.0
}
