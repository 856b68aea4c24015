//! Tells when a test has changed, so that its older runs no longer say what it will cover.
//!
//! A test's runs agree on most points: all hit them, or none does. By Good and Turing, a fresh run breaks about as many
//! of those agreements as a past run was alone in breaking. One that breaks far more is *strange*. So is one whose design
//! lacks most of the points on which they differ.

use std::sync::Arc;

use foldhash::HashMap;

use crate::base::{PointId, PointSet};

/// So many strange runs in a row show a change. One may be luck.
pub(super) const STRANGE_RUNS: usize = 2;
/// A strange run breaks this many times the usual agreements, and a few more.
const FACTOR: f64 = 2.5;
const MARGIN: f64 = 3.0;

/// What some runs of one test agree on, among the points that all of them declare.
#[derive(Clone)]
pub(super) struct Habit {
    first: PointSet,
    runs: u32,
    builds: Vec<Arc<PointSet>>,
    /// By point: the runs that differ from the first, where any does.
    dissent: HashMap<PointId, u32>,
}

impl Habit {
    /// One of the runs is to be `first`.
    pub fn new(first: &PointSet) -> Self {
        Self { first: first.clone(), runs: 0, builds: Vec::new(), dissent: HashMap::default() }
    }

    /// Takes in a run's hits on each point that `counts`.
    pub fn add(&mut self, hits: &PointSet, build: Option<Arc<PointSet>>, counts: impl Fn(PointId) -> bool) {
        self.runs += 1;
        if let Some(build) = build.filter(|build| !self.builds.iter().any(|known| Arc::ptr_eq(known, build))) {
            self.dissent.retain(|&point, _| build.contains(point));
            self.builds.push(build);
        }
        hits.changes_from(&self.first, |point, _| {
            if let Some(runs) = self.dissent.get_mut(&point) {
                *runs += 1;
            } else if counts(point) && all_declare(&self.builds, point) {
                self.dissent.insert(point, 1);
            }
        });
    }

    /// Judges a run by the points that count and that it `has`. Nothing is strange beside a single run.
    pub fn finds_strange(&self, hits: &PointSet, has: impl Fn(PointId) -> bool) -> bool {
        let (mut shared, mut alone, mut broken) = (0.0, 1.0, 0.0);
        for (_, &runs) in self.dissent.iter().filter(|&(&point, _)| has(point)) {
            (shared, alone) = (shared + 1.0, alone + f64::from(runs == 1) + f64::from(runs + 1 == self.runs));
        }
        hits.changes_from(&self.first, |point, _| {
            broken += f64::from(has(point) && !self.dissent.contains_key(&point) && all_declare(&self.builds, point));
        });
        let is_elsewhere = self.dissent.len() as f64 > 2.0 * shared + MARGIN;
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
    fn a_run_is_strange_only_beside_runs_that_vary_less() {
        let run = |from: usize, to: usize| (from..to).map(PointId::at).collect::<PointSet>();
        let habit = |runs: &[PointSet]| {
            let mut habit = Habit::new(&runs[0]);
            runs.iter().for_each(|run| habit.add(run, None, |_| true));
            habit
        };
        let (steady, wild) =
            (habit(&[run(0, 50), run(0, 51), run(1, 50)]), habit(&[run(0, 50), run(0, 90), run(9, 50)]));
        for other in [run(0, 20), run(0, 100)] {
            assert!(steady.finds_strange(&other, |_| true) && !wild.finds_strange(&other, |_| true));
            assert!(!habit(&[run(0, 50)]).finds_strange(&other, |_| true));
        }
        assert!(!steady.finds_strange(&run(0, 100), |point| point.index() < 53));
        assert!(wild.finds_strange(&run(0, 50), |point| point.index() < 53));
        let mut smaller = steady;
        smaller.add(&run(0, 50), Some(run(0, 53).into()), |_| true);
        assert!(!smaller.finds_strange(&run(0, 100), |_| true));
    }
}
