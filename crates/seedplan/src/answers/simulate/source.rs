//! Where simulated runs come from: a probability table, or recorded runs.
//!
//! Recorded runs are split afresh for each trial. The policy starts from a few of each test, and the others are drawn
//! without replacement, which covers on average exactly what fresh seeds would.

use super::Options;
use crate::base::Id;
use crate::base::error::{Remedy, Result, invalid};
use crate::history::{RateList, Run};
use crate::policy::Setup;
use crate::run::Scheduler;
use crate::run::simulated::Draws;

/// The most runs of a test that the policy starts from, unless told otherwise.
const USUAL_HISTORY: usize = 3;

pub(super) enum RunSource<'a> {
    /// Every trial starts from the same scheduler. `dense` has each test's rate for every point, unless most are 0.
    Table { rates: &'a [RateList], dense: Option<Vec<Vec<f64>>>, scheduler: Box<Scheduler> },
    /// By test: its runs.
    Recorded(Vec<Vec<&'a Run>>),
}

impl<'a> RunSource<'a> {
    pub fn new(setup: &Setup<'a>, options: &Options) -> Result<Self> {
        let Some(rates) = setup.history.probabilities() else {
            return recorded_runs(setup, options.plan_from).map(Self::Recorded);
        };
        if options.plan_from.is_some() {
            invalid!(Remedy::PlanFrom => "a probability table has no runs to plan from; give runs, or plan from none");
        }
        let dense = dense_rates(rates, setup.history.points().len());
        Ok(Self::Table { rates, dense, scheduler: Box::new(Scheduler::new(setup, options.jobs)?) })
    }

    /// The scheduler of one trial, and the draws of its runs.
    pub fn begin_trial(&'a self, setup: &Setup<'a>, options: &Options, seed: u64) -> Result<(Scheduler, Draws<'a>)> {
        let random = fastrand::Rng::with_seed(seed);
        match self {
            Self::Table { rates, dense: None, scheduler } => {
                Ok((Scheduler::clone(scheduler), Draws::Sparse { rates, random }))
            }
            Self::Table { dense: Some(rates), scheduler, .. } => {
                let lanes = (0..setup.history.points().len() as u32).collect();
                Ok((Scheduler::clone(scheduler), Draws::Dense { rates, lanes, random }))
            }
            Self::Recorded(runs) => hold_out(runs.clone(), setup, options, random),
        }
    }
}

/// Each test's rate for every point, unless most are 0.
fn dense_rates(rates: &[RateList], points: usize) -> Option<Vec<Vec<f64>>> {
    let entries: usize = rates.iter().map(|row| row.rates.len()).sum();
    let spread_out = |row: &RateList| {
        let mut dense = vec![0.0; points];
        row.iter().for_each(|(point, rate)| dense[point.index()] = rate);
        dense
    };
    (2 * entries > rates.len() * points).then(|| rates.iter().map(spread_out).collect())
}

/// By test: its runs. It is an error if they are too few to plan from some and replay others.
fn recorded_runs<'a>(setup: &Setup<'a>, plan_from: Option<usize>) -> Result<Vec<Vec<&'a Run>>> {
    let Setup { history, selection, .. } = *setup;
    let mut runs = vec![Vec::new(); history.tests().len()];
    let changes = selection.changes(history);
    let is_replayed = |run: &&Run| selection.is_sample(run) && changes.is_current(run);
    history.runs().iter().filter(is_replayed).for_each(|run| runs[run.test.index()].push(run));
    let most = runs.iter().map(Vec::len).max().unwrap_or(0);
    if most == 0 || history.points().is_empty() {
        invalid!("the input has no coverage to replay; give runs with their coverage, or a probability table");
    }
    if most == 1 && plan_from.is_none() && setup.policy.needs_history() {
        invalid!(Remedy::PlanFrom => "no test has a run to plan from and another to replay; give more runs, or plan from 0");
    }
    if plan_from.is_some_and(|shown| shown >= most) {
        invalid!("no test has more than {most} runs, which leaves none to replay; plan from fewer");
    }
    Ok(runs)
}

/// Gives the scheduler a few random runs of each test as its history, and holds out the others to be drawn.
fn hold_out<'a>(
    mut runs_of: Vec<Vec<&'a Run>>,
    setup: &Setup<'a>,
    options: &Options,
    mut random: fastrand::Rng,
) -> Result<(Scheduler, Draws<'a>)> {
    let (mut past, mut request) = (Vec::new(), setup.request.clone());
    request.min.resize(runs_of.len(), 0);
    request.max.resize(runs_of.len(), u64::MAX);
    for (test, runs) in runs_of.iter_mut().enumerate() {
        let usual = USUAL_HISTORY.min((runs.len() + 1) / 3);
        let shown = options.plan_from.unwrap_or(usual).min(runs.len().saturating_sub(1));
        random.shuffle(runs);
        // Shuffled runs no longer make up their cycles.
        past.extend(runs.drain(..shown).map(|run| Run { cycle: None, ..run.clone() }));
        request.max[test] = request.max[test].min(runs.len() as u64);
        request.min[test] = request.min[test].min(runs.len() as u64);
    }
    let history = &setup.history.with_runs(past);
    let scheduler = Scheduler::new(&Setup { history, request: &request, ..*setup }, options.jobs)?;
    Ok((scheduler, Draws::Recorded { launched: vec![0; runs_of.len()], runs: runs_of, selection: setup.selection }))
}
