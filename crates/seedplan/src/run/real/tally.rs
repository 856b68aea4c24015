//! What a regression has done so far.

use crate::base::CostUnit;
use crate::policy::CoverageState;

/// The counts of a regression. Coverage is by its own runs alone.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The runs that ended with a verdict.
    pub runs: u64,
    /// Those that passed with coverage.
    pub passed: u64,
    /// Those that failed, in any way.
    pub failed: u64,
    /// The runs that were lost.
    pub lost: u64,
    /// The runs that are launched and have not ended.
    pub in_flight: usize,
    /// What the runs cost.
    pub cost: f64,
    /// The unit of that.
    pub cost_unit: Option<CostUnit>,
    /// The points that count: the history's that the design still has, and those that runs have brought.
    pub points: usize,
    /// Whether those are all the points of the design. If files list only hits, they are just the points hit so far.
    pub has_total: bool,
    /// Those that are covered.
    pub covered: usize,
    /// The weight of the points that count.
    pub weight: f64,
    /// The weight of those that are covered.
    pub covered_weight: f64,
}

impl Tally {
    pub(super) fn copy_totals(&mut self, coverage: &CoverageState) {
        let totals = coverage.totals();
        self.points = totals.points;
        self.weight = totals.weight;
        self.covered = totals.covered;
        self.covered_weight = totals.covered_weight;
    }

    /// The covered share of all weight, from 0 to 1.
    pub fn coverage(&self) -> f64 {
        // Sums in different orders may differ in their last digit.
        if self.covered == self.points { self.points.min(1) as f64 } else { self.covered_weight / self.weight }
    }
}
