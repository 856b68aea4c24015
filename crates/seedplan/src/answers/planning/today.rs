//! The regression that a history shows, for when the user gives no plan.

use crate::base::{CycleId, Id, TestId};
use crate::evidence::Selection;
use crate::history::{History, Run, Status};

/// The regression that a history shows.
#[derive(Clone, Debug)]
pub struct Today {
    /// By test: its runs in the newest cycle of each testbench, or in all the history if that has no cycles.
    /// One each in a table of rates.
    pub runs: Vec<u64>,
    /// Those cycles, newest first, where the history has several.
    pub cycles: Vec<CycleId>,
    /// The tests with coverage in other cycles only.
    pub absent: Vec<TestId>,
}

/// The regression that a history shows.
pub fn today_in(history: &History, selection: &Selection) -> Today {
    let with_coverage = history.runs().iter().filter(|run| run.coverage.is_some());
    let Some(newest) = with_coverage.max_by_key(|run| run.recency) else {
        return Today { runs: vec![1; history.tests().len()], cycles: Vec::new(), absent: Vec::new() };
    };
    let unknown = selection.unknown_tests(history);
    // A test whose coverage is not known runs today all the same.
    let counts = |run: &&Run| match unknown.binary_search(&run.test) {
        Ok(_) => run.status != Status::Skipped,
        Err(_) => selection.is_sample(run),
    };
    let mut runs = vec![0; history.tests().len()];
    let mut cycles = selection.newest_cycles();
    // The newest runs may all have failed, which a selection does not see. They are today's all the same.
    match newest.cycle {
        Some(cycle) if cycles.len() < 2 => cycles = vec![cycle],
        Some(cycle) if !cycles.contains(&cycle) => cycles.insert(0, cycle),
        Some(_) => {}
        None => cycles.clear(),
    }
    let is_today = |run: &&Run| cycles.is_empty() || run.cycle.is_some_and(|cycle| cycles.contains(&cycle));
    for run in history.runs().iter().filter(counts).filter(is_today) {
        runs[run.test.index()] += 1;
    }
    let past = selection.run_counts(history);
    let absent =
        history.tests().ids().filter(|test| runs[test.index()] == 0 && past[test.index()].covering > 0).collect();
    cycles.retain(|_| history.cycles().len() > 1);
    Today { runs, cycles, absent }
}
