//! The part of a history that still says something of each test.

use rayon::prelude::*;

use super::habit::{Habit, STRANGE_RUNS};
use crate::base::{Id, PointId};
use crate::evidence::Selection;
use crate::history::{Coverage, History, Run, Status};

/// No older cycle is looked at once a test has so many runs, so that a slow drift is forgotten too.
const MEMORY: usize = 60;

/// One test's runs.
#[derive(Default)]
pub(super) struct Past<'a> {
    /// Its samples since it last changed, the newest first. A cycle in which it only failed says nothing of its rates.
    pub runs: Vec<&'a Run>,
    pub habit: Option<Habit>,
    /// Its failures in the cycles since it last gave coverage.
    pub failures: usize,
    /// Its newest run, whatever came of that.
    pub newest: Option<&'a Run>,
}

/// By test.
pub(super) fn pasts<'a>(history: &'a History, selection: &Selection) -> Vec<Past<'a>> {
    let mut runs = vec![Vec::new(); history.tests().len()];
    history.runs().iter().filter(|run| run.status != Status::Skipped).for_each(|run| runs[run.test.index()].push(run));
    runs.into_par_iter().map(|runs| Past::new(runs, history, selection)).collect()
}

impl<'a> Past<'a> {
    fn new(mut runs: Vec<&'a Run>, history: &History, selection: &Selection) -> Self {
        runs.sort_unstable_by_key(|run| std::cmp::Reverse(run.recency));
        let mut past = Self { newest: runs.first().copied(), ..Self::default() };
        runs.retain(|run| selection.is_sample(run));
        let coverages: Vec<&Coverage> = runs.iter().filter_map(|run| selection.coverage_of(run)).collect();
        let counts = |point: PointId| selection.points().contains(point.index());
        let counts_in = |run: &Coverage, point: PointId| {
            counts(point) && run.build.is_none_or(|build| history.declared_by(build).contains(point))
        };
        let mut older = &coverages[..];
        for cycle in runs.chunk_by(|a, b| a.cycle == b.cycle) {
            let passes = cycle.iter().filter(|run| selection.coverage_of(run).is_some()).count();
            if passes == 0 {
                past.failures += if past.runs.is_empty() { cycle.len() } else { 0 };
                continue;
            }
            let has_changed = past.habit.as_ref().zip(older.get(..STRANGE_RUNS)).is_some_and(|(habit, before)| {
                before.iter().all(|run| habit.finds_strange(&run.hits, |point| counts_in(run, point)))
            });
            if has_changed || past.runs.len() >= MEMORY {
                break;
            }
            past.runs.extend(cycle);
            for run in &older[..passes] {
                let habit = past.habit.get_or_insert_with(|| Habit::new(&run.hits));
                habit.add(&run.hits, run.build.map(|build| history.shared_build(build)), counts);
            }
            older = &older[passes..];
        }
        past
    }
}
