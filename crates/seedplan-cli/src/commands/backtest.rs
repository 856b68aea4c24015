//! `seedplan backtest`: would this have worked on my own history?

use std::path::PathBuf;

use anyhow::Result;
use seedplan::backtest::{self, Backtest, ENOUGH_RUNS, Method, Options, Score};
use seedplan::plan::Currency;
use seedplan::{Cost, read};
use serde::Serialize;

use super::replay::Replayed;
use crate::costs::Costs;
use crate::flags::{Typed, keys_of};
use crate::input::{InputArgs, ModelArgs};
use crate::output::{self, Answer, OutputArgs};
use crate::progress::watched;
use crate::results::{CriteriaArgs, HistoryArgs, RankByArgs, WHEN_RANKING};
use crate::text::{self, amount, counted, number, percent};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seedplan backtest regression/ --plan nightly.csv\n  \
                        seedplan backtest results.csv --rank-by weights.toml")]
pub struct Args {
    /// The most runs of each plan that is compared [default: the present plan's, or a third of the held-out runs]
    #[arg(long, value_name = "N", conflicts_with = "cost")]
    runs: Option<u64>,
    /// The most cost of each plan that is compared: in the unit of the input's costs, or a duration such as 8h
    #[arg(long, value_name = "C")]
    cost: Option<Cost>,
    /// The plan that you use today, to compare with
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    /// Plan from this many runs of each test [default: a third of them]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    plan_from: Option<u32>,
    /// Decides which runs are held out, and breaks ties
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Judge the order of `rank`, and not plans [default: if there is no coverage]
    #[arg(long, conflicts_with_all = ["runs", "cost", "plan", "plan_from"], help_heading = "Criteria")]
    ranking: bool,
    /// Judge a ranking only on cycles of at least this many tests
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(2..))]
    #[arg(help_heading = "Criteria")]
    min_tests: u32,
    #[command(flatten)]
    rank_by: RankByArgs,
    #[command(flatten)]
    criteria: CriteriaArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args, typed: &Typed) -> Result<()> {
    args.output
        .protect(args.input.paths().into_iter().chain(args.criteria.catalogue.clone()).chain(args.rank_by.path()))?;
    let of_ranking = keys_of::<CriteriaArgs>(&["ranking", "rank-by", "min-tests"]);
    let sources = args.input.sources();
    if args.ranking || read::holds_only_results(sources.inputs, &sources.options())? {
        typed.refuse_all_but(
            &[of_ranking, keys_of::<HistoryArgs>(&["seed"]), keys_of::<OutputArgs>(&[])].concat(),
            WHEN_RANKING,
        )?;
        let weighting = args.rank_by.weighting()?;
        let mut suite = args.criteria.load(sources, weighting.is_some())?;
        let replayed = Replayed::new(&mut suite, weighting.as_ref(), args.min_tests as usize, args.seed)?;
        return args.output.show(&replayed, &suite.notes);
    }
    typed.refuse(&of_ranking, "where plans are judged; give --ranking, or leave it out")?;
    let mut input = args.input.load()?;
    let unit = input.history.cost_unit();
    let currency = args.cost.map(|_| Currency::Cost).or(args.runs.map(|_| Currency::Runs));
    let currency = currency.unwrap_or(Currency::usual(unit));
    let options = Options {
        plan_from: args.plan_from.map(|runs| runs as usize),
        currency,
        budget: args.cost.map(|cost| cost.as_limit(unit)).transpose()?.or(args.runs.map(|runs| runs as f64)),
        present: args.plan.as_ref().map(|path| input.read_plan(path)).transpose()?,
        estimator: args.model.estimator,
        seed: args.seed,
    };
    args.output.protect(input.plan_files.clone())?;
    let result = watched(|watch| backtest::backtest(&input.history, &input.selection, &options, watch))?;
    if result.left_out > 0 && !result.scores.is_empty() {
        input.notes.add(format!("left out {} with only one run", counted(result.left_out, "test")));
    }
    if result.budget_was_cut && !result.scores.is_empty() {
        input.notes.add("cut the budget to half of the held-out runs, which is the most that they can judge".into());
    }
    args.output.show(&Evidence::new(&result, currency == Currency::Cost, Costs::of(&input)), &input.notes)
}

#[derive(Serialize)]
pub struct Evidence {
    /// Whether the history is long enough for the figures to be more than luck.
    pub enough_history: bool,
    pub typical_runs: usize,
    planned_from: usize,
    pub splits: usize,
    budget: f64,
    budget_is_cost: bool,
    #[serde(flatten)]
    costs: Costs,
    /// The mean of what seedplan forecast for its own plans.
    forecast: Option<f64>,
    /// The splits in which seedplan covered more than the present plan.
    pub wins_over_present: Option<usize>,
    pub methods: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Outcome {
    method: &'static str,
    pub covered: f64,
    /// The geometric mean over the splits.
    pub compression: f64,
    pub least_compression: f64,
    pub most_compression: f64,
    #[serde(skip)]
    pub description: &'static str,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl Evidence {
    pub fn new(result: &Backtest, budget_is_cost: bool, costs: Costs) -> Self {
        let outcome = |Score { method, covered, compression }: &Score| {
            let (method, description) = match method {
                Method::Seedplan => ("seedplan", "seedplan"),
                Method::Greedy => ("greedy", "greedy on raw hit rates"),
                Method::Ranking => ("ranking", "in proportion to a ranking"),
                Method::Present => ("present", "your present plan"),
                Method::Equal => ("equal", "equal seeds"),
            };
            Outcome {
                method,
                description,
                covered: mean(covered.iter().copied()),
                compression: mean(compression.iter().map(|ratio| ratio.ln())).exp(),
                least_compression: compression.iter().copied().fold(f64::INFINITY, f64::min),
                most_compression: compression.iter().copied().fold(0.0, f64::max),
            }
        };
        let wins_over = |rival: &Score| {
            result.scores[0].covered.iter().zip(&rival.covered).filter(|(ours, theirs)| ours > theirs).count()
        };
        Self {
            wins_over_present: result.scores.iter().find(|score| score.method == Method::Present).map(wins_over),
            enough_history: result.typical_runs >= ENOUGH_RUNS && !result.scores.is_empty(),
            typical_runs: result.typical_runs,
            planned_from: result.planned_from,
            splits: result.forecasts.len(),
            budget: result.budget,
            budget_is_cost,
            costs,
            forecast: Some(mean(result.forecasts.iter().copied())).filter(|forecast| forecast.is_finite()),
            methods: result.scores.iter().map(outcome).collect(),
        }
    }

    /// How the figures came about, where there are any.
    pub fn method(&self) -> Option<String> {
        let (ours, forecast) = (self.methods.first()?, self.forecast?);
        let budget = match self.budget_is_cost {
            true => format!("a cost of {}", self.costs.text(self.budget)),
            false => counted(self.budget as u64, "run"),
        };
        Some(format!(
            "Each method planned {budget} from {} of a typical test's {}, and was judged on the others, in {} splits.\n\
             Compression is what equal seeds needed to cover as much, over that budget.\n\
             seedplan forecast {} for its own plan, and covered {}.",
            self.planned_from,
            counted(self.typical_runs, "run"),
            self.splits,
            amount(forecast),
            amount(ours.covered)
        ))
    }

    pub fn verdict(&self) -> String {
        match self.methods.first().filter(|_| self.enough_history) {
            None if self.typical_runs >= ENOUGH_RUNS => "The budget is too small to judge.".into(),
            None => format!(
                "The history is too short to judge: a typical test has {}, and a verdict needs {ENOUGH_RUNS}.",
                counted(self.typical_runs, "run")
            ),
            Some(_) if self.methods.iter().all(|outcome| outcome.covered == 0.0) => {
                "There is nothing to judge: no held-out run covers a point that counts.".into()
            }
            Some(ours) if ours.least_compression > 1.0 => format!(
                "It would have worked: on runs that it never saw, seedplan saved {} of the compute of equal seeds ({}×).",
                percent(1.0 - 1.0 / ours.compression),
                number(ours.compression, 2)
            ),
            Some(ours) if ours.most_compression < 1.0 => {
                "It would not have worked: equal seeds did better in every split.".into()
            }
            Some(_) => "No clear difference: seedplan did not beat equal seeds in every split.".into(),
        }
    }
}

impl Answer for Evidence {
    fn text(&self) -> Vec<String> {
        let Some(method) = self.method() else { return vec![self.verdict()] };
        let row = |outcome: &Outcome| {
            let [mean, least, most] = [outcome.compression, outcome.least_compression, outcome.most_compression];
            vec![
                outcome.description.into(),
                amount(outcome.covered),
                format!("{mean:.2}×"),
                format!("{least:.2} to {most:.2}"),
            ]
        };
        vec![
            self.verdict(),
            text::table(&["seeds by", ">covered", ">compression", ">range"], self.methods.iter().map(row)),
            method,
        ]
    }

    fn rows(&self) -> Vec<Vec<String>> {
        let row = |outcome: &Outcome| {
            let values = [outcome.covered, outcome.compression, outcome.least_compression, outcome.most_compression];
            [outcome.method.to_owned()].into_iter().chain(values.map(|value| value.to_string())).collect()
        };
        let header = ["method", "covered", "compression", "least_compression", "most_compression"];
        output::with_header(&header, self.methods.iter().map(row))
    }
}
