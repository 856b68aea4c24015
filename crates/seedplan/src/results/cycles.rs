//! Sorts executions into cycles where the input names none, and cycles by age.

use foldhash::HashMap;

use super::{Cycle, Execution, day_of};
use crate::Id;
use crate::history::Status;
use crate::names::natural_key;

/// Takes out the executions that another file has too, as overlapping exports do, and returns how many.
/// Outside a named cycle, only its date can show that an execution is a copy.
pub(super) fn drop_copies(executions: &mut Vec<Execution>, in_one_cycle: bool) -> usize {
    let before = executions.len();
    if executions.windows(2).any(|pair| pair[0].source != pair[1].source) {
        let mut first_sources = HashMap::default();
        executions.retain(|one| {
            let key = (one.test, one.time, one.status, one.cost.to_bits());
            let may_be_copy = !one.has_seed && (in_one_cycle || one.time().is_some());
            !may_be_copy || *first_sources.entry(key).or_insert(one.source) == one.source
        });
    }
    before - executions.len()
}

/// Makes cycles of executions that name none.
pub(super) fn infer(mut dated: Vec<Execution>, tests: usize) -> Vec<Cycle> {
    let undated: Vec<Execution> = dated.extract_if(.., |execution| execution.time().is_none()).collect();
    dated.sort_by_key(|execution| execution.time);
    let cycles = by_occurrence(&undated).into_iter().chain(by_time(&dated, tests));
    cycles.map(|executions| Cycle { name: None, executions }).collect()
}

/// Within each file, every test's first execution makes a cycle, then every test's second. Seeds share one.
fn by_occurrence(executions: &[Execution]) -> Vec<Vec<Execution>> {
    let mut cycles = Vec::new();
    for file in executions.chunk_by(|a, b| a.source == b.source) {
        let (first, mut seen) = (cycles.len(), HashMap::<_, usize>::default());
        for &execution in file {
            let earlier = seen.entry(execution.test).or_default();
            cycles.resize_with(cycles.len().max(first + *earlier + 1), Vec::new);
            cycles[first + *earlier].push(execution);
            *earlier += usize::from(!execution.has_seed);
        }
    }
    cycles
}

/// A cycle ends when a test comes again, unless that is another seed or the retry of a failure, on the same day.
fn by_time(executions: &[Execution], tests: usize) -> Vec<Vec<Execution>> {
    let mut cycles: Vec<Vec<Execution>> = Vec::new();
    // By test: its last execution, and the number of cycles then.
    let mut last = vec![None::<(usize, Execution)>; tests];
    for at_once in executions.chunk_by(|a, b| a.time == b.time) {
        let comes_again = |now: &Execution| {
            last[now.test.index()].is_some_and(|(count, before)| {
                let same_day = day_of(before.time.into()) == day_of(now.time.into());
                count == cycles.len() && !(same_day && (now.has_seed || before.status == Status::Failed))
            })
        };
        let ends = at_once.iter().any(comes_again);
        match cycles.last_mut().filter(|_| !ends) {
            Some(cycle) => cycle.extend(at_once),
            None => cycles.push(at_once.to_vec()),
        }
        at_once.iter().for_each(|&execution| last[execution.test.index()] = Some((cycles.len(), execution)));
    }
    cycles
}

/// Dates decide, where every cycle has one; then numbers, where the names differ in nothing else; then input order.
pub(super) fn oldest_first(mut cycles: Vec<Cycle>) -> Vec<Cycle> {
    let dated = cycles.iter().all(|cycle| cycle.executions.iter().any(|execution| execution.time().is_some()));
    let words =
        |cycle: &Cycle| cycle.name.as_ref().map(|name| name.replace(|c: char| c.is_ascii_digit() || c == '.', ""));
    let numbered = cycles.windows(2).all(|pair| words(&pair[0]) == words(&pair[1]));
    cycles.sort_by_cached_key(|cycle| {
        (cycle.start().filter(|_| dated), cycle.name.as_deref().filter(|_| numbered).map(natural_key))
    });
    cycles
}
