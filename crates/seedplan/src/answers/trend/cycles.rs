//! Each cycle's runs, failures and coverage.

use fixedbitset::FixedBitSet;
use serde::Serialize;

use super::{Cycle, Merged, Trend, recorded_coverage};
use crate::history::Status;
use crate::history::order::Timing;
use crate::io::store;

/// One cycle in figures. Those on points are `None` where none of its coverage counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CycleSummary {
    /// Its name, or `None` for the runs that name no cycle.
    pub cycle: Option<String>,
    /// The git revision that it ran on. Only a store knows that.
    pub revision: Option<String>,
    /// When its last run took place, in seconds since 1970.
    #[serde(skip)]
    pub time: i64,
    /// Its runs, with or without coverage.
    pub executions: u64,
    /// Those with coverage.
    pub runs: u64,
    /// Those that failed.
    pub failed: u64,
    /// Their cost, where any has one.
    pub cost: Option<f64>,
    /// The points of the design as it was then. `None` also where coverage lists only its hits.
    pub points: Option<usize>,
    /// The points that it hit.
    pub covered: Option<usize>,
    /// Those of them that no earlier cycle hit.
    pub new_points: Option<usize>,
    /// The share of the weight of `points` that it hit.
    pub coverage: Option<f64>,
    /// The share that it or an earlier cycle hit.
    pub cumulative_coverage: Option<f64>,
}

/// What a store knows of a cycle without reading its coverage.
impl From<store::Cycle> for CycleSummary {
    fn from(store::Cycle { name, revision, time, executions, runs, failed, cost, .. }: store::Cycle) -> Self {
        Self { cycle: Some(name), revision, time, executions, runs, failed, cost, ..Self::default() }
    }
}

impl<'a> Trend<'a> {
    /// Every cycle, oldest first.
    pub fn cycles(&self) -> Vec<CycleSummary> {
        let mut hit_so_far = FixedBitSet::with_capacity(self.weights.len());
        self.cycles.iter().map(|cycle| self.summarise(cycle, &mut hit_so_far)).collect()
    }

    fn summarise(&self, cycle: &Cycle<'a>, hit_so_far: &mut FixedBitSet) -> CycleSummary {
        let Merged { hit, declared, has_coverage } = self.merge(std::slice::from_ref(cycle));
        let new_points = hit.difference_count(hit_so_far);
        hit_so_far.union_with(&hit);
        let share_of = |hit: &FixedBitSet| {
            let declared = declared.as_ref().filter(|declared| !declared.is_clear())?;
            Some(self.weight_of((declared & hit).ones()) / self.weight_of(declared.ones()))
        };
        let runs = || cycle.runs.iter().copied();
        CycleSummary {
            cycle: self.name_of(cycle).map(String::from),
            revision: None,
            time: runs().map(Timing::of).fold(Timing::default(), Timing::or_later).seconds(),
            executions: cycle.runs.len() as u64,
            runs: runs().filter_map(recorded_coverage).count() as u64,
            failed: runs().filter(|run| run.status == Status::Failed).count() as u64,
            cost: runs().filter_map(|run| run.cost).reduce(|sum, cost| sum + cost),
            points: declared.as_ref().map(|declared| declared.count_ones(..)),
            covered: has_coverage.then(|| hit.count_ones(..)),
            new_points: has_coverage.then_some(new_points),
            coverage: share_of(&hit),
            cumulative_coverage: share_of(hit_so_far),
        }
    }
}
