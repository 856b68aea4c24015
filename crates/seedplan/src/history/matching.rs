//! Decides which records are of the same run: a result and its coverage, or one sample seen twice.

use std::cmp::Reverse;
use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::{Draft, Run};
use crate::base::TestId;

/// Gives each result to the next run of its test and seed. Results without a run become runs without coverage.
pub(super) fn with_results(runs: Vec<Draft>, results: Vec<Draft>) -> Vec<Draft> {
    // A run may have its verdict in one table and its cost in another.
    let (verdicts, costs) = results.into_iter().partition(|result| result.has_status);
    matched(matched(runs, verdicts), costs)
}

fn matched(mut runs: Vec<Draft>, results: Vec<Draft>) -> Vec<Draft> {
    if results.is_empty() || runs.is_empty() {
        return if runs.is_empty() { results } else { runs };
    }
    let mut waiting: HashMap<(TestId, Option<Box<str>>), VecDeque<usize>> = HashMap::default();
    for (index, Draft { run, .. }) in runs.iter().enumerate() {
        waiting.entry((run.test, bare_seed(run))).or_default().push_back(index);
    }
    for draft in results {
        let result = &draft.run;
        let same_cycle = |&index: &usize| runs[index].run.cycle.zip(result.cycle).is_none_or(|(a, b)| a == b);
        // Coverage that has no seed takes it from the result.
        let seed = bare_seed(result).filter(|seed| waiting.contains_key(&(result.test, Some(seed.clone()))));
        let candidates = waiting.get_mut(&(result.test, seed));
        match candidates.and_then(|candidates| candidates.remove(candidates.iter().position(same_cycle)?)) {
            Some(index) => runs[index].learn(result, draft.has_status),
            None => runs.push(draft),
        }
    }
    runs
}

/// A seed without what a folder's name puts before it, as in `seed_12`.
fn bare_seed(run: &Run) -> Option<Box<str>> {
    let seed = run.seed.as_deref()?;
    Some(seed.strip_prefix("seed").map_or(seed, |rest| rest.trim_start_matches(['_', '-', '='])).into())
}

fn in_other_cycles(one: &Run, other: &Run) -> bool {
    one.cycle.zip(other.cycle).is_some_and(|(one, other)| one != other)
}

/// The same test, seed and coverage is one sample, and the newest stands for it. Returns how many were repeats.
/// With `by_cycle`, runs of different cycles never repeat each other.
pub(super) fn drop_repeats(drafts: &mut Vec<Draft>, by_cycle: bool) -> usize {
    let mut order: Vec<usize> = (0..drafts.len()).filter(|&index| drafts[index].run.coverage.is_some()).collect();
    let unseeded = tests_with_idle_seeds(drafts, &mut order);
    let key = |Draft { run, fingerprint, .. }: &Draft| {
        let each_cycle_is_fresh = by_cycle || run.seed.is_none() || unseeded.contains(&run.test);
        (run.test, *fingerprint, run.cycle.filter(|_| each_cycle_is_fresh))
    };
    order.sort_unstable_by_key(|&index| {
        (key(&drafts[index]), &drafts[index].run.seed, Reverse(drafts[index].run.recency))
    });
    let (mut dropped, mut repeats, mut newest) = (vec![false; drafts.len()], 0, None);
    for index in order {
        let repeated = newest.and_then(|newest| drafts.get_disjoint_mut([newest, index]).ok()).filter(|[kept, old]| {
            let verdicts_differ = kept.has_status && old.has_status && kept.run.status != old.run.status;
            key(kept) == key(old) && kept.run.seed == old.run.seed && !verdicts_differ
        });
        let Some([kept, old]) = repeated else {
            newest = Some(index);
            continue;
        };
        repeats += 1;
        (old.run.coverage, old.run.is_repeat) = (None, true);
        // In another cycle it is the same sample, but another execution.
        dropped[index] = !in_other_cycles(&kept.run, &old.run);
        if dropped[index] {
            kept.learn(&old.run, old.has_status);
        }
    }
    let mut dropped = dropped.into_iter();
    drafts.retain(|_| dropped.next() == Some(false));
    repeats
}

/// The tests whose seeds evidently do not decide their coverage, because they are only a folder's index.
/// For them, equal coverage in another cycle is a sample of its own. `order` lists the runs with coverage.
///
/// A test shows that by covering differently under one seed and build. One that always covers the same cannot show
/// anything, and is taken to be like those that do.
fn tests_with_idle_seeds(drafts: &[Draft], order: &mut [usize]) -> HashSet<TestId> {
    let key = |index: usize| {
        let run = &drafts[index].run;
        (run.test, &run.seed, run.coverage.as_ref().map(|coverage| coverage.build))
    };
    order.sort_unstable_by_key(|&index| (key(index), index));
    let (mut varying, mut constant) = (HashSet::default(), Vec::new());
    for runs in order.chunk_by(|&a, &b| key(a).0 == key(b).0) {
        let differ = |pair: &[usize]| drafts[pair[0]].fingerprint != drafts[pair[1]].fingerprint;
        let recur = |pair: &[usize]| {
            key(pair[0]) == key(pair[1]) && in_other_cycles(&drafts[pair[0]].run, &drafts[pair[1]].run)
        };
        if runs.windows(2).any(|pair| recur(pair) && differ(pair)) {
            varying.insert(key(runs[0]).0);
        } else if !runs.windows(2).any(differ) {
            constant.push(key(runs[0]).0);
        }
    }
    if !varying.is_empty() {
        varying.extend(constant);
    }
    varying
}
