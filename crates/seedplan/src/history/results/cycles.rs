//! Sorts executions into cycles where the input names none, and cycles by age.

use foldhash::{HashMap, HashSet};

use super::{Cycle, Execution, day_of};
use crate::base::TestId;
use crate::base::dates::parse_date;
use crate::base::names::natural_key;
use crate::history::Status;

/// A failure that is tried again within this many seconds is still in its cycle.
const RETRY_SECONDS: u32 = 3600;

/// Takes out the executions that another file has too, as overlapping exports do, and returns how many.
/// Outside a named cycle, only its date can show that an execution is a copy.
pub(super) fn drop_copies(executions: &mut Vec<Execution>, in_one_cycle: bool) -> usize {
    let before = executions.len();
    if executions.windows(2).any(|pair| pair[0].source != pair[1].source) {
        let (mut firsts, mut kept) = (HashMap::default(), Vec::<Execution>::new());
        for one in executions.drain(..) {
            let first = *firsts.entry(likeness(&one)).or_insert(kept.len());
            let may_be_copy = !one.has_seed && (in_one_cycle || one.time().is_some());
            match kept.get_mut(first).filter(|first| may_be_copy && first.source != one.source) {
                Some(first) => {
                    (first.cost, first.defects) = (first.cost().unwrap_or(one.cost), first.defects.max(one.defects))
                }
                None => kept.push(one),
            }
        }
        *executions = kept;
    }
    before - executions.len()
}

/// Takes out the dated executions without a cycle that a named cycle has too, and returns how many.
pub(super) fn drop_named(unnamed: &mut Vec<Execution>, named: &[Vec<Execution>]) -> usize {
    if named.is_empty() || unnamed.is_empty() {
        return 0;
    }
    let dated = unnamed.iter().filter(|one| one.time().is_some());
    let mut is_named: HashMap<_, bool> = dated.map(|one| (likeness(one), false)).collect();
    named.iter().flatten().for_each(|one| _ = is_named.entry(likeness(one)).and_modify(|is_named| *is_named = true));
    unnamed.extract_if(.., |one| is_named.get(&likeness(one)) == Some(&true)).count()
}

fn likeness(execution: &Execution) -> (TestId, u32, Status) {
    (execution.test, execution.time, execution.status)
}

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
            let earlier = seen.entry(execution.test).or_default();
            cycles.resize_with(cycles.len().max(first + *earlier + 1), Vec::new);
            cycles[first + *earlier].push(execution);
            *earlier += usize::from(!execution.has_seed);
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
            last.get(&now.test).is_some_and(|before| match now.has_seed {
                true => day_of(before.time.into()) != day_of(now.time.into()),
                false => before.status != Status::Failed || now.time - before.time > RETRY_SECONDS,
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
    let comes_again = |one: &Execution| !one.has_seed && one.status == Status::Passed && !passed.insert(one.test);
    if at_once.len() > 1 && at_once.iter().any(comes_again) { by_occurrence(at_once) } else { vec![at_once.to_vec()] }
}

/// Dates decide, where every cycle has one; then what names say; then input order, with cycles without a date last.
pub(super) fn oldest_first(mut cycles: Vec<Cycle>) -> Vec<Cycle> {
    let names: Option<Vec<&str>> = cycles.iter().map(|cycle| cycle.name.as_deref()).collect();
    let keys = names.and_then(|names| ages(&names)).unwrap_or_default();
    let starts: Vec<_> = cycles.iter().map(Cycle::start).collect();
    let by_date = keys.is_empty() || starts.iter().all(Option::is_some);
    let mut order: Vec<usize> = (0..cycles.len()).collect();
    order.sort_by_key(|&at| (by_date.then(|| starts[at].unwrap_or(i64::MAX)), keys.get(at)));
    order.into_iter().map(|at| std::mem::take(&mut cycles[at])).collect()
}

/// Keys that sort names by age, if they are all dates, or differ in nothing but their numbers.
fn ages(names: &[&str]) -> Option<Vec<(i64, Vec<u8>)>> {
    // Shorter numbers are those of builds.
    let dates = names.iter().map(|name| Some((parse_date(name, None).ok().filter(|_| name.len() > 7)?, Vec::new())));
    if let Some(dates) = dates.collect() {
        return Some(dates);
    }
    let words = |name: &str| name.replace(|c: char| c.is_ascii_digit() || c == '.', "");
    let numbers = |name: &str| name.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect();
    let numbers: Vec<Vec<i64>> = names.iter().map(|name| numbers(name)).collect();
    let year = |numbers: &Vec<i64>| numbers.last().copied().filter(|year| (1990..2100).contains(year));
    // `Q4 2025` comes before `Q1 2026`, but nothing says whether `01/02/2026` comes before `02/01/2026`.
    let years: Vec<i64> = numbers.iter().map(year).collect::<Option<_>>().unwrap_or_default();
    let is_ordered = names.windows(2).all(|pair| words(pair[0]) == words(pair[1]))
        && (years.is_empty() || numbers.iter().all(|numbers| numbers.len() <= 2));
    is_ordered
        .then(|| (0..names.len()).map(|at| (years.get(at).copied().unwrap_or(0), natural_key(names[at]))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_an_order_only_where_they_are_clear() {
        for names in
            [["9", "10"], ["v1.9", "v1.10.1"], ["30.11.2026", "01.12.2026"], ["Q4 2025", "Q1 2026"], ["1989", "1990"]]
        {
            assert!(ages(&names).is_some_and(|keys| keys[0] < keys[1]), "{names:?}");
        }
        for names in [["Nov 26", "Jan 27"], ["02/01/2026", "01/02/2026"], ["f3a1", "9be0"]] {
            assert_eq!(ages(&names), None);
        }
    }
}
