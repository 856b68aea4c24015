//! Today's regression, and the plan that is proposed in its place.

use std::time::Duration;

use anyhow::{Result, bail};
use seedplan::estimate::Estimator;
use seedplan::history::{Run, Status};
use seedplan::plan::{self, Algorithm, Goal, Plan, Request};
use seedplan::{Error, Id, Model, TestId};

use crate::commands::plan::{Aim, AimArgs, budget_of, with_budget_of};
use crate::commands::shortfall;
use crate::costs::Costs;
use crate::input::{Input, ModelArgs};
use crate::progress::watched;
use crate::text::{counted, number, printable};

/// The default goal is today's coverage, cut to this many decimals of a percent so that `plan` can be given the same.
const GOAL_DECIMALS: usize = 6;
/// How long the cheapest cover of directed tests is searched for.
const COVER_TIME: Duration = Duration::from_secs(3);
/// With more, a proven plan for each budget of the curve may take minutes.
const MANY_TESTS: usize = 1000;

pub struct Proposal {
    pub model: Model,
    pub estimator: Estimator,
    pub costs: Costs,
    pub request: Request,
    /// The same, with what the plan may spend in place of any goal.
    pub budget: Request,
    pub plan: Plan,
    /// By test: its runs today.
    pub present: Vec<u64>,
    /// Where those come from, to follow "Today is".
    pub present_source: String,
    /// How to get this plan again, as a sentence.
    pub repeat: String,
    pub already_covered: usize,
}

impl Proposal {
    pub fn new(args: &AimArgs, aim: Aim, model_args: &ModelArgs, input: &mut Input) -> Result<Self> {
        let Aim { mut request, present: given, already_covered, .. } = aim;
        // Pooled rates are fitted, and a set cover needs hits that are exactly certain.
        let estimator = if args.is_open() && is_all_directed(input) { Estimator::Raw } else { model_args.estimator };
        let model = input.model(&ModelArgs { estimator })?;
        if model.reachable_weight() == 0.0 {
            bail!("there is no coverage to report on; check the filters, or count failed runs with --include-failed");
        }
        if estimator != model_args.estimator {
            input
                .notes
                .add("took every test to cover the same in every run; one that is random needs two seeds".into());
        }
        let (mut present, present_source) =
            given.clone().map_or_else(|| shown_by(input), |given| (given, "the plan or test list given".into()));
        present.resize(model.tests(), 0);
        if given.is_none() && args.limits.each.tests.is_some() {
            // Tests that a list of names leaves out are no part of today's regression either.
            present.iter_mut().zip(&request.max).filter(|(_, max)| **max == 0).for_each(|(runs, _)| *runs = 0);
        } else if given.is_none() {
            let samples = input.samples();
            let is_absent = |test: &TestId| present[test.index()] == 0 && samples[test.index()].0 > 0;
            input.note_tests(&input.history.tests().ids().filter(is_absent).collect::<Vec<_>>(), |tests| {
                format!("the newest cycle lacks {tests}; if it is not a whole regression, give today's with --plan")
            });
        }
        if args.is_open() {
            request.goal = Goal::Coverage(just_below(model.expected(&present) / model.total_weight()));
        }
        // A list without counts may name new tests, which get the usual trial.
        let known = if given.is_none() && args.limits.each.tests.is_some() { &[] } else { &present[..] };
        args.limits.grant_trials(input, &model, &mut request, known)?;
        let cover = match args.is_open() && request.algorithm == Algorithm::default() {
            true => watched(|watch| {
                plan::cheapest_of_directed(&model, &request, &present, &watch.with_time_limit(COVER_TIME))
            })?,
            false => None,
        };
        let is_cover = cover.is_some();
        let solve = |request: &Request| watched(|watch| plan::plan(&model, request, watch));
        let plan = match cover.map_or_else(|| solve(&request), Ok) {
            Err(Error::Unreachable(_)) if args.is_open() => {
                input.notes.add("no plan within the limits covers as much as today, so its budget is kept".into());
                request = with_budget_of(&present, &model, &request);
                solve(&request)?
            }
            Err(Error::Unreachable(why)) => return Err(shortfall::explain(input, request.goal, &why).into()),
            plan => plan?,
        };
        let with = |flag: String| format!("`seedplan plan` gives this plan from the same input and flags{flag}.");
        let repeat = match (request.goal, request.runs) {
            _ if is_cover => {
                "No test varies, so `seedplan minimize` finds such plans, and says why each test stays.".into()
            }
            _ if !args.is_open() => with(String::new()),
            (Goal::Coverage(share), _) => with(format!(", with `--coverage {}`", number(100.0 * share, GOAL_DECIMALS))),
            (_, Some(runs)) => with(format!(", with `--runs {runs}`")),
            (_, None) => with(format!(", with `--cost {}`", model.cost_of(&present))),
        };
        let (budget, costs) = (budget_of(&plan, &model, &request), Costs::of(input));
        Ok(Self { model, estimator, costs, request, budget, plan, present, present_source, repeat, already_covered })
    }

    pub fn has_many_tests(&self) -> bool {
        self.model.tests() > MANY_TESTS
    }

    /// The tests that run today, and no longer would.
    pub fn dropped_tests(&self) -> usize {
        self.present.iter().zip(&self.plan.runs).filter(|&(&present, &planned)| present > 0 && planned == 0).count()
    }
}

fn is_all_directed(input: &Input) -> bool {
    let sampled = input.samples().iter().filter(|&&(runs, _)| runs > 0).count();
    sampled > 0 && input.selection.directed().len() == sampled
}

/// The regression that the input shows: its newest cycle, or else all of it.
fn shown_by(input: &Input) -> (Vec<u64>, String) {
    let Input { history, selection, .. } = input;
    let unknown = input.unknown_tests();
    // A test whose coverage is not known runs today all the same.
    let counts = |run: &&Run| match unknown.binary_search(&run.test) {
        Ok(_) => run.status != Status::Skipped,
        Err(_) => selection.coverage_of(run).is_some() || selection.discards(run),
    };
    let with_coverage = history.runs().iter().filter(|run| run.coverage.is_some());
    let Some(newest) = with_coverage.max_by_key(|run| run.recency) else {
        return (vec![1; history.tests().len()], "taken to be one run of each test, as the input has no runs".into());
    };
    let mut present = vec![0; history.tests().len()];
    let runs = history.runs().iter().filter(counts).filter(|run| newest.cycle.is_none() || run.cycle == newest.cycle);
    runs.for_each(|run| present[run.test.index()] += 1);
    let source = match newest.cycle.filter(|_| history.cycles().len() > 1) {
        Some(cycle) => format!("the input's newest cycle, {}", printable(&history.cycles()[cycle])),
        None => format!("the {} of the input", counted(present.iter().sum::<u64>(), "run")),
    };
    (present, source)
}

/// A goal that can be reached even where today's plan only approaches all that there is to cover.
fn just_below(share: f64) -> f64 {
    let scale = 10f64.powi(GOAL_DECIMALS as i32);
    ((100.0 * share * scale - 0.5).floor() / scale / 100.0).max(0.0)
}
