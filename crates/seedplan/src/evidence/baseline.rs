//! What the runs of one test agree on, and whether another run is an outlier beside them.
//!
//! A test's runs agree on most points: all hit them, or none does. By Good and Turing, a fresh run breaks about as many
//! of those agreements as a past run was alone in breaking. One that breaks far more is an outlier. So is one whose design
//! lacks most of the points on which they differ.

use std::sync::Arc;

use foldhash::HashMap;

use super::Selection;
use crate::base::{PointId, PointSet};
use crate::history::{Coverage, History};

/// So many outliers in a row show a change. One may be luck.
pub(crate) const OUTLIERS_FOR_CHANGE: usize = 2;
/// An outlier breaks this many times the usual agreements, and a few more.
const FACTOR: f64 = 2.5;
const MARGIN: f64 = 3.0;

/// What some runs of one test agree on, among the points that all of them declare.
#[derive(Clone)]
pub(crate) struct Baseline {
    first: PointSet,
    runs: u32,
    builds: Vec<Arc<PointSet>>,
    /// By point: the runs that differ from the first, where any does.
    differing_runs: HashMap<PointId, u32>,
}

impl Baseline {
    /// One of the runs is to be `first`.
    pub fn new(first: &PointSet) -> Self {
        Self { first: first.clone(), runs: 0, builds: Vec::new(), differing_runs: HashMap::default() }
    }

    /// Takes in a run of a history.
    pub fn add(&mut self, coverage: &Coverage, history: &History, selection: &Selection) {
        let build = coverage.build.map(|build| history.shared_build(build));
        self.add_hits(&coverage.hits, build, |point| selection.counts(point));
    }

    /// Takes in a run's hits on each point that `counts`.
    fn add_hits(&mut self, hits: &PointSet, build: Option<Arc<PointSet>>, counts: impl Fn(PointId) -> bool) {
        self.runs += 1;
        if let Some(build) = build.filter(|build| !self.builds.iter().any(|known| Arc::ptr_eq(known, build))) {
            self.differing_runs.retain(|&point, _| build.contains(point));
            self.builds.push(build);
        }
        hits.changes_from(&self.first, |point, _| {
            if let Some(runs) = self.differing_runs.get_mut(&point) {
                *runs += 1;
            } else if counts(point) && all_declare(&self.builds, point) {
                self.differing_runs.insert(point, 1);
            }
        });
    }

    /// Judges a run by the points that count and that it `has`. Nothing is an outlier beside a single run.
    pub fn is_outlier(&self, hits: &PointSet, has: impl Fn(PointId) -> bool) -> bool {
        // The points that the runs differ on, those that one run alone differs on, and the agreements that this one breaks.
        let (mut shared, mut alone, mut broken) = (0.0, 1.0, 0.0);
        for (_, &runs) in self.differing_runs.iter().filter(|&(&point, _)| has(point)) {
            (shared, alone) = (shared + 1.0, alone + f64::from(runs == 1) + f64::from(runs + 1 == self.runs));
        }
        hits.changes_from(&self.first, |point, _| {
            broken +=
                f64::from(has(point) && !self.differing_runs.contains_key(&point) && all_declare(&self.builds, point));
        });
        let is_elsewhere = self.differing_runs.len() as f64 > 2.0 * shared + MARGIN;
        is_elsewhere || self.runs > 1 && broken > FACTOR * alone / f64::from(self.runs) + MARGIN
    }
}

fn all_declare(builds: &[Arc<PointSet>], point: PointId) -> bool {
    builds.iter().all(|build| build.contains(point))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Id;

    #[test]
    fn a_run_is_an_outlier_only_beside_runs_that_vary_less() {
        let run = |from: usize, to: usize| (from..to).map(PointId::at).collect::<PointSet>();
        let baseline = |runs: &[PointSet]| {
            let mut baseline = Baseline::new(&runs[0]);
            runs.iter().for_each(|run| baseline.add_hits(run, None, |_| true));
            baseline
        };
        let (steady, wild) =
            (baseline(&[run(0, 50), run(0, 51), run(1, 50)]), baseline(&[run(0, 50), run(0, 90), run(9, 50)]));
        for other in [run(0, 20), run(0, 100)] {
            assert!(steady.is_outlier(&other, |_| true) && !wild.is_outlier(&other, |_| true));
            assert!(!baseline(&[run(0, 50)]).is_outlier(&other, |_| true));
        }
        assert!(!steady.is_outlier(&run(0, 100), |point| point.index() < 53));
        assert!(wild.is_outlier(&run(0, 50), |point| point.index() < 53));
        let mut smaller = steady;
        smaller.add_hits(&run(0, 50), Some(run(0, 53).into()), |_| true);
        assert!(!smaller.is_outlier(&run(0, 100), |_| true));
    }
}
