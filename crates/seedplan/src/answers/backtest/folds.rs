//! How a history is split into runs to plan from and runs to judge on.

use super::Options;
use crate::base::{CycleId, Id};
use crate::evidence::{Changes, Selection};
use crate::history::{History, Run};

/// The most splits. At random, three splits plan from every run once, and this is two such rounds.
const FOLDS: usize = 6;
/// With fewer cycles, time cannot be split in more than one way.
const FEWEST_CYCLES: usize = 3;

/// One split. Both lists are by test, and a test has runs in both or in neither.
pub(super) struct Fold<'a> {
    pub shown: Vec<Vec<&'a Run>>,
    pub held_out: Vec<Vec<&'a Run>>,
}

/// The samples of each test, the oldest first.
pub(super) fn by_test<'a>(history: &History, samples: impl Iterator<Item = &'a Run>) -> Vec<Vec<&'a Run>> {
    let mut runs_of = vec![Vec::new(); history.tests().len()];
    samples.for_each(|run| runs_of[run.test.index()].push(run));
    runs_of.iter_mut().for_each(|runs| runs.sort_by_key(|run| run.recency));
    runs_of
}

/// The median of the lengths that are not 0.
pub(super) fn typical_runs(runs_of: &[Vec<&Run>]) -> usize {
    let mut sizes: Vec<usize> = runs_of.iter().map(Vec::len).filter(|&runs| runs > 0).collect();
    sizes.sort_unstable();
    sizes.get(sizes.len() / 2).copied().unwrap_or(0)
}

/// Splits at several cycles, up to the last. Each plans from all before it, and is judged on the next quarter of the cycles.
/// `None` where there are too few cycles.
pub(super) fn forward_in_time<'a>(
    history: &'a History,
    selection: &Selection,
    options: &Options,
) -> Option<Vec<Fold<'a>>> {
    let mut samples: Vec<&Run> = history.runs().iter().filter(|run| selection.is_sample(run)).collect();
    samples.sort_by_key(|run| run.recency);
    let cycles: Vec<Option<CycleId>> = samples.chunk_by(|a, b| a.cycle == b.cycle).map(|runs| runs[0].cycle).collect();
    if cycles.len() < FEWEST_CYCLES || cycles.contains(&None) {
        return None;
    }
    let mut starts: Vec<usize> = vec![0];
    starts.extend(samples.chunk_by(|a, b| a.cycle == b.cycle).scan(0, |end, runs| {
        *end += runs.len();
        Some(*end)
    }));
    let window = cycles.len().div_ceil(4);
    let (first, last) = (cycles.len().div_ceil(3), cycles.len() - window);
    let mut origins: Vec<usize> = (0..FOLDS).map(|fold| first + fold * (last - first) / (FOLDS - 1)).collect();
    origins.dedup();

    let fold = |origin: usize| {
        let before = || samples[..starts[origin]].iter().copied();
        // The planner knows only of the changes that had shown by then.
        let changes = Changes::among(history, selection, before());
        let mut shown = by_test(history, before().filter(|run| changes.is_current(run)));
        let mut held_out = by_test(history, samples[starts[origin]..starts[origin + window]].iter().copied());
        for (shown, held_out) in shown.iter_mut().zip(&mut held_out) {
            shown.drain(..shown.len().saturating_sub(options.plan_from.unwrap_or(usize::MAX)));
            if shown.is_empty() || held_out.is_empty() {
                (*shown, *held_out) = Default::default();
            }
        }
        Fold { shown, held_out }
    };
    let folds: Vec<Fold> = origins.into_iter().map(fold).collect();
    folds.iter().all(|fold| typical_runs(&fold.held_out) > 0).then_some(folds)
}

/// Splits each test's runs at random. A test with one run is left out.
pub(super) fn at_random<'a>(runs_of: &[Vec<&'a Run>], options: &Options) -> Vec<Fold<'a>> {
    let fold = |fold: usize| {
        let mut random = fastrand::Rng::with_seed(options.seed);
        (0..fold / 3).for_each(|_| random = random.fork());
        let split = |runs: &Vec<&'a Run>| {
            let (mut runs, count) = (runs.clone(), runs.len());
            if count < 2 {
                return Default::default();
            }
            let shown = options.plan_from.unwrap_or((count + 1) / 3).clamp(1, count - 1);
            random.shuffle(&mut runs);
            runs.rotate_left(fold % 3 * shown % count);
            let held_out = runs.split_off(shown);
            (runs, held_out)
        };
        let (shown, held_out) = runs_of.iter().map(split).unzip();
        Fold { shown, held_out }
    };
    (0..FOLDS).map(fold).collect()
}

impl Fold<'_> {
    /// The price of the held-out runs. A test counts with no more than a typical one has.
    pub fn held_out_price(&self, prices: &[f64]) -> f64 {
        let typical = typical_runs(&self.held_out);
        self.held_out.iter().zip(prices).map(|(runs, price)| runs.len().min(typical) as f64 * price).sum()
    }
}
