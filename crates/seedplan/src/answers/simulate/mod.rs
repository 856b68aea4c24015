//! Runs a policy over many imagined regressions, and averages what they cover (the paper's section 5).
//!
//! The loop and the policy are those of a real regression. Only the runs are made up: their `source` is a probability
//! table, or recorded runs that the policy has not seen.

mod means;
mod source;

use rayon::prelude::*;

use self::means::Batch;
use self::source::RunSource;
use crate::base::error::{Remedy, Result, invalid};
use crate::base::kernel::mix;
use crate::base::watch::Watch;
use crate::base::{Id, TestId};
use crate::policy::Setup;
pub use crate::run::simulated::MAX_RUNS;
use crate::run::simulated::Trial;

/// The most trials.
pub const MAX_TRIALS: u64 = 1_000_000_000;
/// Trials are summed in this many batches, whatever the number of threads.
const BATCHES: u64 = 32;

/// How to simulate.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many regressions to average over.
    pub trials: u64,
    /// Decides every draw.
    pub seed: u64,
    /// How many runs are in flight at once. A run takes as long as it costs.
    pub jobs: usize,
    /// The test of the first run, whatever the policy would choose.
    pub first: Option<TestId>,
    /// How many recorded runs of each test the policy starts from. The default is a third of them, and at most 3.
    pub plan_from: Option<usize>,
}

/// Means over the trials.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The weight covered.
    pub covered: f64,
    /// Its standard error, unless there was one trial.
    pub standard_error: Option<f64>,
    /// The cost spent.
    pub cost: f64,
    /// By test: its runs.
    pub runs: Vec<f64>,
    /// The weight covered once 1, 2, … runs have finished.
    pub progress: Vec<f64>,
    /// By point: the share of trials that covered it.
    pub chances: Vec<f64>,
    /// The mean number of tests that used up their recorded runs, and so could get no more.
    pub exhausted: f64,
}

/// Simulates the policy of a setup. The same options give the same outcome on any number of threads.
///
/// Cancelling `watch` ends it with [`Error::Cancelled`](crate::Error::Cancelled).
pub fn simulate(setup: &Setup, options: &Options, watch: &Watch) -> Result<Outcome> {
    check(setup, options)?;
    let (source, costs) = (RunSource::new(setup, options)?, setup.history.costs());
    let (trials, progress_step) = (options.trials, (options.trials / 1000).max(1));
    watch.begin(setup.policy.name(), trials);
    let run_batch = |place: u64| {
        let mut batch = Batch::new(setup.history);
        for number in place * trials / BATCHES..(place + 1) * trials / BATCHES {
            watch.check()?;
            let (mut scheduler, draws) = source.begin_trial(setup, options, mix(mix(options.seed) ^ number))?;
            let mut trial = Trial::new(draws, &costs, &mut batch.sums, watch);
            if let Some(test) = options.first
                && !trial.force(&mut scheduler, test)?
            {
                let name = &setup.history.tests()[test];
                invalid!(
                    "`{name}` cannot come first: no run of it fits the budget and the limits; choose another test"
                );
            }
            let covered = trial.run(&mut scheduler)?;
            batch.add_trial(covered);
            if number % progress_step == 0 {
                watch.advance(progress_step);
            }
        }
        Ok(batch)
    };
    let batches: Vec<Result<Batch>> = (0..BATCHES).into_par_iter().map(run_batch).collect();
    let mut all = Batch::new(setup.history);
    for batch in batches {
        all.merge(&batch?);
    }
    Ok(all.means())
}

fn check(setup: &Setup, options: &Options) -> Result<()> {
    let Options { trials, jobs, first, .. } = *options;
    if setup.request.runs.is_none() && setup.request.cost.is_none() {
        invalid!(Remedy::Budget => "nothing says how long a regression is; give a budget");
    }
    if let Some(runs) = setup.request.runs.filter(|&runs| runs > MAX_RUNS) {
        invalid!("{runs} runs are more than the {MAX_RUNS} that a trial may have; ask for fewer");
    }
    if !(1..=MAX_TRIALS).contains(&trials) || jobs == 0 {
        invalid!(
            "{trials} trials with {jobs} jobs cannot be simulated; give 1 to {MAX_TRIALS} trials and 1 job or more"
        );
    }
    if first.is_some_and(|test| test.index() >= setup.history.tests().len()) {
        invalid!("the first test is not one of the history's; choose another");
    }
    Ok(())
}
