//! Sorts executions into cycles where the input names none.

use foldhash::{HashMap, HashSet};

use super::{Cycle, Execution, Recurrence, day_of};
use crate::base::TestId;
use crate::history::Status;

/// A failure that is tried again within this many seconds is still in its cycle.
const RETRY_SECONDS: u32 = 3600;

/// Makes cycles of executions that name none.
pub(super) fn infer(mut dated: Vec<Execution>) -> Vec<Cycle> {
    let undated: Vec<Execution> = dated.extract_if(.., |execution| execution.time().is_none()).collect();
    dated.sort_by_key(|execution| execution.time);
    let cycles = by_occurrence(&undated).into_iter().chain(by_time(&dated));
    cycles.map(|executions| Cycle { name: None, executions }).collect()
}

/// Within each file, every test's first execution makes a cycle, then every test's second. Seeds share one.
fn by_occurrence(executions: &[Execution]) -> Vec<Vec<Execution>> {
    let mut cycles = Vec::new();
    for file in executions.chunk_by(|a, b| a.source == b.source) {
        let (first, mut seen) = (cycles.len(), HashMap::<_, usize>::default());
        for &execution in file {
            let next = seen.entry(execution.test).or_default();
            let cycle = first + next.saturating_sub(usize::from(execution.recurrence == Recurrence::ListedAgain));
            cycles.resize_with(cycles.len().max(cycle + 1), Vec::new);
            cycles[cycle].push(execution);
            *next += usize::from(execution.recurrence == Recurrence::Unseeded);
        }
    }
    cycles
}

/// A cycle ends when a test comes again, unless that is the retry of a failure, or another seed on the same day.
fn by_time(executions: &[Execution]) -> Vec<Vec<Execution>> {
    // The last execution of each test in the open cycle.
    let (mut cycles, mut last) = (Vec::<Vec<Execution>>::new(), HashMap::<TestId, Execution>::default());
    for at_once in executions.chunk_by(|a, b| a.time == b.time).flat_map(rounds) {
        let comes_again = |now: &Execution| {
            last.get(&now.test).is_some_and(|before| match now.recurrence {
                Recurrence::ListedAgain => false,
                Recurrence::Seeded => day_of(before.time.into()) != day_of(now.time.into()),
                Recurrence::Unseeded => before.status != Status::Failed || now.time - before.time > RETRY_SECONDS,
            })
        };
        if cycles.is_empty() || at_once.iter().any(comes_again) {
            cycles.push(Vec::new());
            last.clear();
        }
        last.extend(at_once.iter().map(|&execution| (execution.test, execution)));
        cycles.last_mut().into_iter().for_each(|cycle| cycle.extend(at_once.iter()));
    }
    cycles
}

/// Executions with one date are several cycles if a test that passed comes again.
fn rounds(at_once: &[Execution]) -> Vec<Vec<Execution>> {
    let mut passed = HashSet::default();
    let comes_again = |one: &Execution| {
        one.recurrence == Recurrence::Unseeded && one.status == Status::Passed && !passed.insert(one.test)
    };
    if at_once.len() > 1 && at_once.iter().any(comes_again) { by_occurrence(at_once) } else { vec![at_once.to_vec()] }
}
