//! The regression that a history shows, for when the user gives no plan.

use crate::base::{CycleId, Id, TestId};
use crate::evidence::Selection;
use crate::history::{History, Run, Status};

/// The regression that a history shows.
#[derive(Clone, Debug)]
pub struct Today {
    /// By test: its runs in the newest cycle, or in all the history if that has no cycles. One each in a table of rates.
    pub runs: Vec<u64>,
    /// That cycle, where there are several.
    pub cycle: Option<CycleId>,
    /// The tests with coverage in other cycles only.
    pub absent: Vec<TestId>,
}

/// The regression that a history shows.
pub fn today_in(history: &History, selection: &Selection) -> Today {
    let with_coverage = history.runs().iter().filter(|run| run.coverage.is_some());
    let Some(newest) = with_coverage.max_by_key(|run| run.recency) else {
        return Today { runs: vec![1; history.tests().len()], cycle: None, absent: Vec::new() };
    };
    let unknown = selection.unknown_tests(history);
    // A test whose coverage is not known runs today all the same.
    let counts = |run: &&Run| match unknown.binary_search(&run.test) {
        Ok(_) => run.status != Status::Skipped,
        Err(_) => selection.is_sample(run),
    };
    let mut runs = vec![0; history.tests().len()];
    for run in history.runs().iter().filter(counts).filter(|run| newest.cycle.is_none() || run.cycle == newest.cycle) {
        runs[run.test.index()] += 1;
    }
    let past = selection.run_counts(history);
    let absent =
        history.tests().ids().filter(|test| runs[test.index()] == 0 && past[test.index()].covering > 0).collect();
    Today { runs, cycle: newest.cycle.filter(|_| history.cycles().len() > 1), absent }
}
