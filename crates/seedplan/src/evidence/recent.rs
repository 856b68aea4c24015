//! The newest runs of each test since it last changed. A policy starts from these.

use rayon::prelude::*;

use super::Selection;
use super::baseline::Baseline;
use super::changes::newest_first;
use crate::history::{History, Run, Status};

/// No older cycle is looked at once a test has so many runs, so that a slow drift is forgotten too.
const MOST_RUNS: usize = 60;

/// One test's runs.
#[derive(Default)]
pub(crate) struct RecentRuns<'a> {
    /// Its samples, the newest first. A cycle in which it only failed says nothing of its rates, and is left out.
    pub runs: Vec<&'a Run>,
    /// What those agree on.
    pub baseline: Option<Baseline>,
    /// Its failures in the cycles since it last gave coverage.
    pub failures: usize,
    /// Its newest run, whatever came of that.
    pub newest: Option<&'a Run>,
}

/// By test.
pub(crate) fn recent_runs<'a>(history: &'a History, selection: &Selection) -> Vec<RecentRuns<'a>> {
    let changes = selection.changes(history);
    let runs = history.runs().iter().filter(|run| run.status != Status::Skipped && changes.is_current(run));
    newest_first(history, runs).into_par_iter().map(|runs| RecentRuns::new(runs, history, selection)).collect()
}

impl<'a> RecentRuns<'a> {
    fn new(mut runs: Vec<&'a Run>, history: &History, selection: &Selection) -> Self {
        let mut recent = Self { newest: runs.first().copied(), ..Self::default() };
        runs.retain(|run| selection.is_sample(run));
        for cycle in runs.chunk_by(|a, b| a.cycle == b.cycle) {
            let coverages: Vec<_> = cycle.iter().filter_map(|run| selection.coverage_of(run)).collect();
            if recent.runs.len() >= MOST_RUNS {
                break;
            } else if coverages.is_empty() {
                recent.failures += if recent.runs.is_empty() { cycle.len() } else { 0 };
                continue;
            }
            recent.runs.extend(cycle);
            for coverage in coverages {
                recent.baseline.get_or_insert_with(|| Baseline::new(&coverage.hits)).add(coverage, history, selection);
            }
        }
        recent
    }
}
