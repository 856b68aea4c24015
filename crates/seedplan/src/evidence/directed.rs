//! Tells which tests are directed, where their runs leave only one sample.
//!
//! Two equal samples show an estimator that a test does not vary. One cannot, so the rest of the history must say.

use crate::base::{Id, TestId};
use crate::history::{Coverage, History, Run};

/// The tests with one sample that a fresh run will evidently repeat, ascending: the run has no seed, or other cycles
/// had the same seed and coverage, or most tests have several samples and none of them varies.
pub(crate) fn directed_tests<'a>(
    history: &'a History,
    coverage_of: impl Fn(&'a Run) -> Option<&'a Coverage>,
) -> Vec<TestId> {
    #[derive(Clone, Default)]
    struct Seen<'a> {
        first: Option<&'a Coverage>,
        samples: usize,
        has_no_fresh_seed: bool,
    }
    let (mut tests, mut any_varies) = (vec![Seen::default(); history.tests().len()], false);
    for run in history.runs() {
        let seen = &mut tests[run.test.index()];
        seen.has_no_fresh_seed |= run.is_repeat;
        if let Some(coverage) = coverage_of(run) {
            let first = *seen.first.get_or_insert(coverage);
            any_varies = any_varies || seen.samples > 0 && first.hits != coverage.hits;
            seen.samples += 1;
            seen.has_no_fresh_seed |= run.seed.is_none();
        }
    }
    let with_samples = |least: usize| tests.iter().filter(|seen| seen.samples >= least).count();
    let all_directed = !any_varies && 2 * with_samples(2) > with_samples(1);
    let is_directed = |seen: &Seen| seen.samples == 1 && (seen.has_no_fresh_seed || all_directed);
    history.tests().ids().filter(|test| is_directed(&tests[test.index()])).collect()
}
