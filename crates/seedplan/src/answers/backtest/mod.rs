//! Would planning have worked on this history? Plans from some runs of each test, and judges on the others.

mod replay;

use rayon::prelude::*;

use self::replay::Replay;
use crate::base::Id;
use crate::base::error::{Result, invalid};
use crate::base::kernel::Row;
use crate::base::root::first_crossing;
use crate::base::sparse::Rows;
use crate::base::watch::Watch;
use crate::estimate::model::{as_reals, price_of};
use crate::estimate::{Estimator, Evidence, Objective, model_of};
use crate::evidence::Selection;
use crate::history::{History, Run};
use crate::solve::cover;
use crate::solve::plan::{self, Algorithm, Currency, Request};

/// With fewer runs of a typical test, the verdict is mostly luck.
pub const ENOUGH_RUNS: usize = 6;
/// With fewer, there is nothing to split.
const FEWEST_RUNS: usize = 3;
/// A third of the runs is planned from, so three splits plan from every run once. This is two such rounds.
const SPLITS: usize = 6;

/// How to split, and what to compare.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The runs of each test to plan from. The default is a third of them.
    pub plan_from: Option<usize>,
    /// What the budget counts.
    pub currency: Currency,
    /// The budget. It is cut to half of the held-out runs, and the default is the present plan's, or a third of them.
    pub budget: Option<f64>,
    /// The plan in use today.
    pub present: Option<Vec<u64>>,
    /// The estimator under test.
    pub estimator: Estimator,
    /// Decides which runs are held out.
    pub seed: u64,
}

/// A way to choose seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The default algorithm on the chosen estimator.
    Seedplan,
    /// The paper's greedy algorithm on raw hit rates.
    Greedy,
    /// Seeds in proportion to how many of a test's past runs a greedy ranking keeps.
    Ranking,
    /// The present plan, scaled to the budget.
    Present,
    /// The same number of seeds for every test.
    Equal,
}

/// How a method did in each split.
#[derive(Clone, Debug)]
pub struct Score {
    /// The method.
    pub method: Method,
    /// The weight that it covered with the held-out runs.
    pub covered: Vec<f64>,
    /// What equal seeds needed to cover as much, over the budget.
    pub compression: Vec<f64>,
}

/// The evidence.
#[derive(Clone, Debug, Default)]
pub struct Backtest {
    /// The runs of the median test that has any.
    pub typical_runs: usize,
    /// How many of those were planned from.
    pub planned_from: usize,
    /// The tests that were left out because their one run cannot be split.
    pub left_out: usize,
    /// The budget of every method.
    pub budget: f64,
    /// Whether that is less than was asked for, because too few runs are held out to judge more.
    pub budget_was_cut: bool,
    /// What seedplan forecast for its own plan, in each split.
    pub forecasts: Vec<f64>,
    /// Seedplan first. Empty where the history is too short to split.
    pub scores: Vec<Score>,
}

/// Splits a history several ways, and judges every method in each.
pub fn backtest(history: &History, selection: &Selection, options: &Options, watch: &Watch) -> Result<Backtest> {
    if history.probabilities().is_some() || history.points().is_empty() {
        invalid!("a backtest replays the coverage of runs, and the input has none; give runs with their seeds");
    }
    let mut runs_of = vec![Vec::new(); history.tests().len()];
    let samples = history.runs().iter().filter(|run| selection.is_sample(run));
    samples.for_each(|run| runs_of[run.test.index()].push(run));
    let mut sizes: Vec<usize> = runs_of.iter().map(Vec::len).filter(|&runs| runs > 0).collect();
    sizes.sort_unstable();
    let (typical_runs, left_out) =
        (sizes.get(sizes.len() / 2).map_or(0, |&runs| runs), sizes.partition_point(|&runs| runs < 2));
    let shown = |runs: usize| options.plan_from.unwrap_or((runs + 1) / 3).max(1).min(runs.saturating_sub(1));
    let mut result = Backtest { typical_runs, planned_from: shown(typical_runs), left_out, ..Backtest::default() };
    if typical_runs < FEWEST_RUNS {
        return Ok(result);
    }
    if options.plan_from.is_some_and(|runs| runs >= typical_runs) {
        invalid!("a typical test has {typical_runs} runs, which leaves none to judge on; plan from fewer");
    }
    runs_of.iter_mut().filter(|runs| runs.len() < 2).for_each(Vec::clear);

    let prices = if options.currency == Currency::Cost { history.costs() } else { vec![1.0; runs_of.len()] };
    let judged = |runs: &Vec<&Run>| (runs.len() - shown(runs.len())).min(typical_runs - result.planned_from) as f64;
    let held_out: f64 = runs_of.iter().zip(&prices).map(|(runs, price)| judged(runs) * price).sum();
    let asked = options.budget.or(options.present.as_ref().map(|plan| price_of(plan, &prices)));
    result.budget_was_cut = asked.is_some_and(|asked| asked > held_out / 2.0);
    result.budget = asked.unwrap_or(held_out / 3.0).min(held_out / 2.0);
    if options.currency == Currency::Runs {
        result.budget = result.budget.floor();
    }
    if result.budget <= 0.0 {
        return Ok(result);
    }

    watch.begin("backtest", SPLITS as u64);
    let judge_split = |split: usize| {
        let (mut random, mut past, mut future) = (fastrand::Rng::with_seed(options.seed), Vec::new(), Vec::new());
        (0..split / 3).for_each(|_| random = random.fork());
        for mut runs in runs_of.iter().filter(|runs| !runs.is_empty()).cloned() {
            let (count, shown) = (runs.len(), shown(runs.len()));
            random.shuffle(&mut runs);
            runs.rotate_left(split % 3 * shown % count);
            future.extend(runs.split_off(shown));
            past.extend(runs);
        }
        let replay = Replay::new(&Evidence::new(history, selection, future));
        let split =
            Split { past: Evidence::new(history, selection, past), replay, prices: &prices, budget: result.budget };
        split.judge(options).inspect(|_| watch.advance(1))
    };
    for (forecast, scores) in (0..SPLITS).into_par_iter().map(judge_split).collect::<Result<Vec<_>>>()? {
        result.forecasts.push(forecast);
        for (place, score) in scores.into_iter().enumerate() {
            match result.scores.get_mut(place) {
                Some(all) => {
                    all.covered.extend(score.covered);
                    all.compression.extend(score.compression);
                }
                None => result.scores.push(score),
            }
        }
    }
    Ok(result)
}

struct Split<'a> {
    past: Evidence<'a>,
    replay: Replay<'a>,
    prices: &'a [f64],
    budget: f64,
}

impl Split<'_> {
    /// Seedplan's forecast, and every method's score.
    fn judge(&self, options: &Options) -> Result<(f64, Vec<Score>)> {
        let request = Request { max: self.replay.limits(), ..Request::default() };
        let request = request.with_budget(options.currency, self.budget);
        let (model, quiet) = (model_of(&self.past, options.estimator, Objective::Coverage)?, Watch::default());
        let ours = plan::runs_by(Algorithm::Convex, &model, &request, &quiet)?;
        let greedy = plan::runs_by(
            Algorithm::Greedy,
            &model_of(&self.past, Estimator::Raw, Objective::Coverage)?,
            &request,
            &quiet,
        )?;
        let ones = vec![1.0; self.prices.len()];
        let plans = [
            Some((Method::Seedplan, as_reals(&ours))),
            Some((Method::Greedy, as_reals(&greedy))),
            Some((Method::Ranking, self.scaled(&self.ranked_runs()?, self.budget))),
            options.present.as_ref().map(|plan| (Method::Present, self.scaled(&as_reals(plan), self.budget))),
            Some((Method::Equal, self.scaled(&ones, self.budget))),
        ];
        let everything = price_of(&request.max, self.prices);
        let score = |(method, plan): (Method, Vec<f64>)| {
            let covered = self.replay.covered(&plan);
            let lacking = |budget| covered * (1.0 - 1e-12) - self.replay.covered(&self.scaled(&ones, budget));
            let needed = first_crossing(0.0, everything, 1e-4, lacking);
            Score { method, covered: vec![covered], compression: vec![needed / self.budget] }
        };
        Ok((model.expected(&ours), plans.into_iter().flatten().map(score).collect()))
    }

    /// Runs in proportion to `shares` that spend a budget, as far as the held-out runs go.
    fn scaled(&self, shares: &[f64], budget: f64) -> Vec<f64> {
        let limits = as_reals(&self.replay.limits());
        let at = |scale: f64| {
            shares.iter().zip(&limits).map(|(share, limit)| (scale * share).min(*limit)).collect::<Vec<_>>()
        };
        let most = limits.iter().fold(0.0, |most: f64, &limit| most.max(limit));
        at(first_crossing(0.0, most, 1e-9, |scale| budget - Row::from(self.prices).dot(&at(scale))))
    }

    /// By test: how many of its past runs a greedy ranking needs to keep all coverage.
    fn ranked_runs(&self) -> Result<Vec<f64>> {
        let runs = || {
            self.past
                .tests
                .iter()
                .enumerate()
                .flat_map(|(test, samples)| samples.runs.iter().map(move |run| (test, run)))
        };
        let sets: Rows<u32> = runs().map(|(_, run)| run.hits.iter().map(|point| point.index() as u32)).collect();
        let (tests, costs): (Vec<_>, Vec<_>) = runs().map(|(test, _)| (test, 1.0)).unzip();
        let instance = cover::Instance {
            sets: &sets,
            costs: &costs,
            weights: self.past.selection.weights(),
            pinned: &[],
            times: 1,
        };
        let ranking = cover::solve(
            instance,
            cover::Goal::Cheapest { part: 1.0 },
            cover::Algorithm::Greedy,
            0,
            &Watch::default(),
        )?;
        let mut kept = vec![0.0; self.prices.len()];
        ranking.chosen.iter().for_each(|&run| kept[tests[run.index()]] += 1.0);
        Ok(kept)
    }
}
