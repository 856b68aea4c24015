//! What changed between two cycles, or two windows of cycles.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use serde::Serialize;

use super::{Cycle, Merged, Trend, runs_of};
use crate::base::error::{Result, invalid, quoted};
use crate::base::{Id, PointId};
use crate::history::Status;

/// Two windows of cycles side by side. Points come with the most often hit first, and tests with the most failures.
///
/// The lists of points are empty unless both windows have coverage.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The older window.
    pub old: Side,
    /// The newer one.
    pub new: Side,
    /// The points that only the new window hit, though the old one had them.
    pub gained: Vec<ChangedPoint>,
    /// The points that only the old window hit, though the design still has them.
    pub lost: Vec<ChangedPoint>,
    /// The points that came into the design, hit or not.
    pub added: Vec<ChangedPoint>,
    /// The points that left it.
    pub removed: Vec<ChangedPoint>,
    /// The tests that failed in the new window, and not in the old.
    pub newly_failing: Vec<ChangedTest>,
    /// The tests that failed in the old window, and ran in the new without a failure.
    pub mended: Vec<ChangedTest>,
    /// The tests that failed in both.
    pub still_failing: Vec<ChangedTest>,
    /// The tests that failed in the old window, and did not run in the new.
    pub not_rerun: Vec<ChangedTest>,
}

/// One window of a comparison.
#[derive(Clone, Debug, Serialize)]
pub struct Side {
    /// Its cycles, oldest first. `None` stands for the runs that name no cycle.
    pub cycles: Vec<Option<String>>,
    /// Their runs, with or without coverage.
    pub executions: u64,
    /// Those that failed.
    pub failed: u64,
    /// The points that they hit. `None` where none of their coverage counts.
    pub covered: Option<usize>,
    /// The points that they declare. `None` also where coverage lists only its hits.
    pub points: Option<usize>,
}

/// A point that differs between the windows.
#[derive(Clone, Debug, Serialize)]
pub struct ChangedPoint {
    /// Its name.
    pub point: String,
    /// The runs that hit it, in the one window that did. Few suggest the luck of seeds, and many a real change.
    pub hits: u32,
    /// The test of the last of them.
    pub test: Option<String>,
}

/// A test that failed in either window.
#[derive(Clone, Debug, Serialize)]
pub struct ChangedTest {
    /// Its name.
    pub test: String,
    /// Its runs in the old window, without skipped ones.
    pub old_runs: u64,
    /// Those that failed.
    pub old_failed: u64,
    /// Its runs in the new window.
    pub new_runs: u64,
    /// Those that failed.
    pub new_failed: u64,
    /// The seed of its last failure.
    pub seed: Option<String>,
}

/// One test's runs in a window.
#[derive(Clone, Copy, Default)]
struct Verdicts<'a> {
    runs: u64,
    failed: u64,
    failing_seed: Option<&'a str>,
}

impl<'a> Trend<'a> {
    /// Compares two windows. Each is a cycle's name, `newest`, `previous`, or `FIRST..LAST` with either end optional.
    pub fn compare(&self, old: &str, new: &str) -> Result<Comparison> {
        let (old_places, new_places) = (self.window(old)?, self.window(new)?);
        if new_places.end() < old_places.start() {
            invalid!("{} is newer than {}; put the older first", quoted(old), quoted(new));
        } else if new_places.start() <= old_places.end() {
            invalid!("{} and {} share a cycle; end the first before the second starts", quoted(old), quoted(new));
        }
        let (old, new) = (&self.cycles[old_places], &self.cycles[new_places]);
        let (before, after) = (self.merge(old), self.merge(new));
        let [gained, lost, added, removed] = self.changed_points(&before, &after);

        let failing = self.failing_tests(old, new);
        let tests_where = |holds: fn(&&ChangedTest) -> bool| failing.iter().filter(holds).cloned().collect();
        Ok(Comparison {
            old: self.side(old, &before),
            new: self.side(new, &after),
            gained: self.with_hits(&gained, new),
            lost: self.with_hits(&lost, old),
            added: self.with_hits(&added, new),
            removed: self.with_hits(&removed, old),
            newly_failing: tests_where(|test| test.old_failed == 0),
            mended: tests_where(|test| test.new_failed == 0 && test.new_runs > 0),
            still_failing: tests_where(|test| test.old_failed > 0 && test.new_failed > 0),
            not_rerun: tests_where(|test| test.new_runs == 0),
        })
    }

    fn side(&self, cycles: &[Cycle<'a>], merged: &Merged) -> Side {
        Side {
            cycles: cycles.iter().map(|cycle| self.name_of(cycle).map(String::from)).collect(),
            executions: runs_of(cycles).count() as u64,
            failed: runs_of(cycles).filter(|run| run.status == Status::Failed).count() as u64,
            covered: merged.has_coverage.then(|| merged.hit.count_ones(..)),
            points: merged.declared.as_ref().map(|declared| declared.count_ones(..)),
        }
    }

    /// The points gained, lost, added and removed.
    fn changed_points(&self, old: &Merged, new: &Merged) -> [FixedBitSet; 4] {
        if !old.has_coverage || !new.has_coverage {
            return Default::default();
        }
        let without = |points: &FixedBitSet, others: &FixedBitSet| points.difference(others).collect::<FixedBitSet>();
        let (added, removed) = match (&old.declared, &new.declared) {
            // A point that today's design has did not leave it: the new window only ran none of its tests.
            (Some(old), Some(new)) => (without(new, old), without(&without(old, new), self.selection.points())),
            _ => Default::default(),
        };
        [without(&without(&new.hit, &old.hit), &added), without(&without(&old.hit, &new.hit), &removed), added, removed]
    }

    fn with_hits(&self, points: &FixedBitSet, cycles: &[Cycle<'a>]) -> Vec<ChangedPoint> {
        if points.is_clear() {
            return Vec::new();
        }
        let mut hits = vec![(0, None); points.len()];
        for run in runs_of(cycles) {
            let hit = self.coverage_of(run).into_iter().flat_map(|coverage| coverage.hits.iter()).map(Id::index);
            hit.filter(|&point| points.contains(point))
                .for_each(|point| hits[point] = (hits[point].0 + 1, Some(run.test)));
        }
        let named = |point: usize| ChangedPoint {
            point: self.history.points()[PointId::at(point)].to_owned(),
            hits: hits[point].0,
            test: hits[point].1.map(|test| self.history.tests()[test].to_owned()),
        };
        let mut changed: Vec<_> = points.ones().map(named).collect();
        changed.sort_by_key(|point| Reverse(point.hits));
        changed
    }

    fn failing_tests(&self, old: &[Cycle<'a>], new: &[Cycle<'a>]) -> Vec<ChangedTest> {
        let [old, new] = [old, new].map(|cycles| {
            let mut verdicts = vec![Verdicts::default(); self.history.tests().len()];
            for run in runs_of(cycles).filter(|run| run.status != Status::Skipped) {
                let test = &mut verdicts[run.test.index()];
                test.runs += 1;
                if run.status == Status::Failed {
                    (test.failed, test.failing_seed) = (test.failed + 1, run.seed.as_deref());
                }
            }
            verdicts
        });
        let if_failing = |((_, name), (old, new)): ((_, &str), (Verdicts, Verdicts))| {
            (old.failed + new.failed > 0).then(|| ChangedTest {
                test: name.to_owned(),
                old_runs: old.runs,
                old_failed: old.failed,
                new_runs: new.runs,
                new_failed: new.failed,
                seed: (if new.failed > 0 { new } else { old }).failing_seed.map(String::from),
            })
        };
        let mut tests: Vec<_> =
            self.history.tests().iter().zip(old.into_iter().zip(new)).filter_map(if_failing).collect();
        tests.sort_by_key(|test| Reverse((test.new_failed, test.old_failed)));
        tests
    }
}
