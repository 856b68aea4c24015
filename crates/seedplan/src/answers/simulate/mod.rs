//! Runs a policy over many imagined regressions, and averages what they cover (the paper's section 5).
//!
//! The policy is the [`Pilot`] that steers real regressions. Only the runs are made up: a `world` draws them from a
//! probability table, or replays recorded ones that the policy has not seen.

mod world;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use self::world::{Night, World};
use crate::base::error::{Remedy, Result, invalid};
use crate::base::kernel::{Row, mix};
use crate::base::watch::Watch;
use crate::base::{Id, PointId, TestId};
use crate::policy::{Pilot, Setup};

/// The most runs of one trial.
pub const MAX_RUNS: u64 = 1_000_000;
/// The most trials.
pub const MAX_TRIALS: u64 = 1_000_000_000;
/// Trials are summed in this many parts, whatever the number of threads.
const PARTS: u64 = 32;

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
pub fn simulate(setup: &Setup, options: &Options, watch: &Watch) -> Result<Outcome> {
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
    let (world, costs) = (World::new(setup, options.plan_from)?, setup.history.costs());
    let trial = Trial { setup, options, costs: &costs };
    watch.begin(setup.policy.name(), trials);
    let part = |part: u64| {
        let (mut sums, numbers) = (Sums::new(setup), part * trials / PARTS..(part + 1) * trials / PARTS);
        let stride = (trials / 1000).max(1);
        for number in numbers {
            let (pilot, night) = world.begin(setup, mix(mix(options.seed) ^ number))?;
            trial.run(pilot, night, &mut sums)?;
            if number % stride == 0 {
                watch.advance(stride);
            }
        }
        Ok(sums)
    };
    let parts: Vec<Result<Sums>> = (0..PARTS).into_par_iter().map(part).collect();
    parts.into_iter().try_fold(Sums::new(setup), |all, part| Ok(all.plus(&part?))).map(Sums::means)
}

struct Trial<'a> {
    setup: &'a Setup<'a>,
    options: &'a Options,
    /// By test: what a run without a recorded cost costs.
    costs: &'a [f64],
}

impl Trial<'_> {
    fn run(&self, mut pilot: Pilot, mut night: Night, sums: &mut Sums) -> Result<()> {
        let weights = self.setup.selection.weights();
        let (mut open, mut hits): (Vec<bool>, Vec<PointId>) =
            (weights.iter().map(|&weight| weight > 0.0).collect(), Vec::with_capacity(64));
        // By the time at which they end, then by launch. Floats from 0 up order as their bits do.
        let mut in_flight = BinaryHeap::new();
        let (mut now, mut launched, mut finished, mut covered) = (0.0, 0, 0, 0.0);
        let mut first = self.options.first;
        if let Some(test) = first.filter(|&test| !pilot.try_launch(test)) {
            let name = &self.setup.history.tests()[test];
            invalid!("`{name}` cannot come first: no run of it fits the budget and the limits; choose another test");
        }
        loop {
            while in_flight.len() < self.options.jobs
                && let Some(test) = first.take().or_else(|| pilot.choose())
            {
                let (draw, measured) = night.launch(test);
                let cost = measured.unwrap_or(self.costs[test.index()]);
                in_flight.push(Reverse((f64::to_bits(now + cost), launched, test, draw, measured.map(f64::to_bits))));
                (sums.runs[test.index()], sums.cost) = (sums.runs[test.index()] + 1.0, sums.cost + cost);
                launched += 1;
                if launched > MAX_RUNS {
                    invalid!(Remedy::Budget => "the budget buys more than the {MAX_RUNS} runs that a trial may have; limit the runs too");
                }
            }
            let Some(Reverse((end, _, test, draw, measured))) = in_flight.pop() else { break };
            let hits = night.hits(test, draw, &open, &mut hits);
            let mut gain = 0.0;
            for point in hits.unwrap_or_default().iter().map(|point| point.index()) {
                if std::mem::take(&mut open[point]) {
                    gain += weights[point];
                    sums.hits[point] += 1.0;
                }
            }
            pilot.observe_list(test, measured.map(f64::from_bits), hits);
            sums.gains.resize(sums.gains.len().max(finished + 1), 0.0);
            sums.gains[finished] += gain;
            (now, finished, covered) = (f64::from_bits(end), finished + 1, covered + gain);
        }
        sums.exhausted += night.exhausted() as f64;
        sums.covered = sums.covered.plus(Moments { count: 1.0, mean: covered, squares: 0.0 });
        Ok(())
    }
}

/// Totals over some trials.
#[derive(Default)]
struct Sums {
    covered: Moments,
    cost: f64,
    exhausted: f64,
    runs: Vec<f64>,
    /// By step.
    gains: Vec<f64>,
    /// By point.
    hits: Vec<f64>,
}

impl Sums {
    fn new(Setup { history, .. }: &Setup) -> Self {
        Self { runs: vec![0.0; history.tests().len()], hits: vec![0.0; history.points().len()], ..Self::default() }
    }

    fn plus(mut self, more: &Self) -> Self {
        self.gains.resize(self.gains.len().max(more.gains.len()), 0.0);
        for (ours, theirs) in
            [(&mut self.runs, &more.runs), (&mut self.gains, &more.gains), (&mut self.hits, &more.hits)]
        {
            Row::from(&theirs[..]).add_scaled(1.0, ours);
        }
        let (cost, exhausted) = (self.cost + more.cost, self.exhausted + more.exhausted);
        Self { covered: self.covered.plus(more.covered), cost, exhausted, ..self }
    }

    fn means(self) -> Outcome {
        let Moments { count, mean, squares } = self.covered;
        let means = |sums: Vec<f64>| sums.into_iter().map(|sum| sum / count).collect();
        let so_far = self.gains.iter().scan(0.0, |sum, gain| {
            *sum += gain;
            Some(*sum)
        });
        Outcome {
            covered: mean,
            standard_error: (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt()),
            cost: self.cost / count,
            runs: means(self.runs),
            progress: means(so_far.collect()),
            chances: means(self.hits),
            exhausted: self.exhausted / count,
        }
    }
}

/// A mean, and the squared deviations from it, which keep their precision where the values are large and alike.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn plus(self, more: Self) -> Self {
        let (count, step) = (self.count + more.count, more.mean - self.mean);
        let share = more.count / count.max(1.0);
        Self {
            count,
            mean: self.mean + share * step,
            squares: self.squares + more.squares + self.count * share * step * step,
        }
    }
}
