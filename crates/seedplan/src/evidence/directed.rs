//! Tells which tests are directed, where their runs leave only one sample.
//!
//! Two equal samples show an estimator that a test does not vary. One cannot, so the rest of the history must say.

use crate::base::{Id, TestId};
use crate::history::{History, Run, Status};

/// The tests whose coverage is known from exactly one run. Both lists are ascending.
#[derive(Clone, Debug, Default)]
pub(super) struct SingleRuns {
    /// Those of which a fresh run is taken to cover the same.
    pub directed: Vec<TestId>,
    /// Those of which only a second seed can tell. Where most tests have several runs, they are taken to be directed
    /// until then. Where most have one, as after a first regression, they are taken to be random.
    pub unproven: Vec<TestId>,
}

#[derive(Clone, Default)]
struct Seen {
    /// Its runs whose coverage counts.
    samples: usize,
    /// Whether such a run has no seed, or other cycles had the same seed and coverage.
    repeats: bool,
    /// Whether another seed failed, which shows that seeds matter to it.
    has_failed_seed: bool,
}

pub(super) fn single_runs(history: &History, coverage_counts: impl Fn(&Run) -> bool) -> SingleRuns {
    let mut tests = vec![Seen::default(); history.tests().len()];
    for run in history.runs() {
        let (seen, is_sample) = (&mut tests[run.test.index()], run.coverage.is_some() && coverage_counts(run));
        seen.samples += usize::from(is_sample);
        seen.repeats |= run.is_repeat || is_sample && run.seed.is_none();
        seen.has_failed_seed |= !is_sample && run.status == Status::Failed && run.seed.is_some();
    }
    let with_samples = |least: usize| tests.iter().filter(|seen| seen.samples >= least).count();
    let most_have_several = 2 * with_samples(2) > with_samples(1);
    let mut single = SingleRuns::default();
    for (test, seen) in history.tests().ids().zip(&tests).filter(|(_, seen)| seen.samples == 1) {
        let is_unproven = !seen.repeats && !seen.has_failed_seed;
        single.unproven.extend(is_unproven.then_some(test));
        single.directed.extend((seen.repeats || is_unproven && most_have_several).then_some(test));
    }
    single
}
