//! `seedplan plan`: how many seeds of which test?

use std::path::PathBuf;

use anyhow::{Result, bail};
use seedplan::plan::{self, Algorithm, Currency, Goal, Plan, Request};
use seedplan::store::Window;
use seedplan::{Cost, Error, Model, curve};
use serde::Serialize;

use super::compare::Comparison;
use super::curve::BudgetCurve;
use super::forecast::Forecast;
use super::present::Present;
use super::shortfall;
use crate::costs::Costs;
use crate::handover::HandoverArgs;
use crate::input::{Input, InputArgs, ModelArgs};
use crate::limits::PlanLimitArgs;
use crate::listed::Listed;
use crate::output::{Answer, OutputArgs};
use crate::progress::watched;
use crate::text::{amount, counted, percent};
use crate::values::{choice, percentage, probability};

#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("aim").args(["runs", "cost", "coverage", "each", "present", "tests", "curve"]).required(true).multiple(true)),
    // A promise about each point takes its rates as true, and cannot be made for points never hit.
    mut_arg("estimator", |arg| arg.default_value_if("each", clap::builder::ArgPredicate::IsPresent, "raw")),
    after_help = "Examples:\n  seedplan plan regression/ --runs 400\n  \
                  seedplan plan runs.csv --cost 8h --min-runs 1 -o plan.csv\n  \
                  seedplan plan regression/ --tests testlist.yaml --write-tests new.yaml\n  \
                  seedplan plan regression/ --runs 400 -- make TEST={test} SEED={seed} | parallel\n  \
                  seedplan plan regression/ --include user --coverage 75"
)]
pub struct Args {
    #[command(flatten)]
    aim: AimArgs,
    /// Show coverage against budget, where it flattens, and which tests have saturated
    #[arg(long, conflicts_with_all = ["compare", "coverage", "each"], help_heading = "Budget or goal")]
    curve: bool,
    /// Lay all algorithms side by side
    #[arg(long, conflicts_with_all = ["algorithm", "coverage", "each"], help_heading = "Algorithm")]
    compare: bool,

    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    handover: HandoverArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The flags that say what to plan for. `report` takes them too.
#[derive(clap::Args)]
pub struct AimArgs {
    /// The most runs in all
    #[arg(long, value_name = "N", help_heading = "Budget or goal")]
    runs: Option<u64>,
    /// The most cost in all: in the unit of the input's costs, or a duration such as 8h
    #[arg(long, value_name = "C", help_heading = "Budget or goal")]
    pub cost: Option<Cost>,
    /// Find the cheapest plan that is expected to cover this percentage of all points
    #[arg(long, value_name = "PCT", value_parser = percentage, conflicts_with = "each", help_heading = "Budget or goal")]
    coverage: Option<f64>,
    /// Find the cheapest plan that hits every reachable point with this probability, on raw hit rates
    #[arg(long, value_name = "PROB", value_parser = probability, help_heading = "Budget or goal")]
    each: Option<f64>,
    /// What "cheapest" counts [default: cost, where the input has costs]
    #[arg(long, value_name = "WHAT", value_parser = choice(&[("runs", Currency::Runs), ("cost", Currency::Cost)]))]
    #[arg(help_heading = "Budget or goal")]
    cheapest: Option<Currency>,

    /// The plan that you use today, to compare with. Its size is the default budget
    #[arg(long = "plan", value_name = "PLAN", help_heading = "Budget or goal")]
    present: Option<PathBuf>,
    /// Plan for the points that these recent runs missed
    #[arg(long, value_name = "INPUT", num_args = 1.., help_heading = "Budget or goal")]
    covered: Vec<PathBuf>,
    /// Plan for the points that the store's last N cycles missed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Budget or goal")]
    covered_last: Option<u32>,

    #[command(flatten)]
    pub limits: PlanLimitArgs,

    /// How to find the plan
    #[arg(long, default_value = "convex", help_heading = "Algorithm")]
    #[arg(value_parser = choice(&Algorithm::ALL.map(|algorithm| (algorithm.name(), algorithm))))]
    algorithm: Algorithm,
    /// Earlier plans, from which the learned algorithm takes the future
    #[arg(long, value_name = "PLAN", num_args = 1.., help_heading = "Algorithm")]
    earlier: Vec<PathBuf>,
}

/// What those flags ask for.
pub struct Aim {
    pub request: Request,
    /// The plan in use today, where `--plan` or `--tests` gives one.
    pub present: Option<Vec<u64>>,
    listed: Option<Listed>,
    /// The points that recent runs covered, which no longer count.
    pub already_covered: usize,
}

pub fn run(args: &Args) -> Result<()> {
    let mut input = args.input.load()?;
    let Aim { mut request, present, listed, already_covered } =
        args.aim.read(&args.input, &mut input, args.handover.writes_list())?;
    args.protect(&input)?;
    let model = input.model(&args.model)?;
    if args.aim.is_open() {
        // The budget is what is spent today, or else what the history took.
        let spent =
            present.clone().unwrap_or_else(|| input.samples().iter().map(|(runs, failed)| runs + failed).collect());
        request = with_budget_of(&spent, &model, &request);
        if present.is_none() && spent.iter().all(|&runs| runs == 0) {
            bail!("there are no past runs to take a budget from; give --runs or --cost");
        }
    }
    args.aim.limits.grant_trials(&mut input, &model, &mut request, present.as_deref().unwrap_or_default())?;
    if args.compare {
        let contenders = watched(|watch| plan::compare(&model, &request, watch))?;
        return args.output.show(&Comparison::new(&input, &model, &contenders), &input.notes);
    }
    if args.curve {
        let curve = watched(|watch| curve::curve(&model, &request, watch))?;
        return args.output.show(&BudgetCurve::new(&input, &model, &request, &curve), &input.notes);
    }
    let plan = match watched(|watch| plan::plan(&model, &request, watch)) {
        Err(Error::Unreachable(why)) => return shortfall::report(&input, request.goal, &why, &args.output),
        plan => plan?,
    };
    args.handover.deliver(&mut input, listed.as_ref(), &plan.runs)?;
    if args.handover.prints_commands() && args.output.path().is_none() {
        return Ok(());
    }
    let budget = budget_of(&plan, &model, &request);
    let mut forecast = Forecast::new(&input, &model, &plan.runs, &budget)?;
    let present = present.map(|present| {
        forecast.set_present(&present);
        watched(|watch| Present::new(&input, &model, &present, &plan.runs, &budget, watch))
    });
    let (algorithm, goal, proof) = (request.algorithm.name(), request.goal, proof(&plan, &request, forecast.costs));
    let Plan { bound, gap, optimal, .. } = plan;
    let planned = Planned { algorithm, bound, gap, optimal, already_covered, present, forecast, goal, proof };
    args.output.show(&planned, &input.notes)
}

impl Args {
    /// Refuses to write over anything that was read.
    fn protect(&self, input: &Input) -> Result<()> {
        let inputs = self.aim.paths(&self.input, input);
        self.output.protect(inputs.iter().cloned())?;
        self.handover.check(&self.output, &inputs)
    }
}

impl AimArgs {
    /// Whether neither a budget nor a goal is given.
    pub fn is_open(&self) -> bool {
        self.runs.is_none() && self.cost.is_none() && self.coverage.or(self.each).is_none()
    }

    /// Reads the files that these flags name, which may add tests to `input`.
    pub fn read(&self, source: &InputArgs, input: &mut Input, writes_list: bool) -> Result<Aim> {
        let already_covered = self.discount_covered(source, input)?;
        let present = self.present.as_ref().map(|path| input.read_plan(path)).transpose()?;
        let listed = self.limits.listed(input, writes_list)?;
        let present = present.or_else(|| listed.as_ref()?.present(input));
        Ok(Aim { request: self.request(source, input, listed.as_ref())?, present, listed, already_covered })
    }

    /// Takes the points that recent runs covered out of the goal, and returns how many they are.
    fn discount_covered(&self, source: &InputArgs, input: &mut Input) -> Result<usize> {
        let window = self.covered_last.map(|last| Window { since: None, last: Some(last as usize) });
        if self.covered.is_empty() && window.is_none() {
            return Ok(0);
        }
        let recent = source.read(&self.covered, window, &mut input.notes)?;
        Ok(input.selection.discount_covered(&input.history, &recent)?)
    }

    /// Every file that was read.
    pub fn paths(&self, source: &InputArgs, input: &Input) -> Vec<PathBuf> {
        [source.paths(), input.plan_files.clone(), self.limits.paths().collect(), self.covered.clone()].concat()
    }

    fn request(&self, source: &InputArgs, input: &mut Input, listed: Option<&Listed>) -> Result<Request> {
        let earlier = self.earlier.iter().map(|path| input.read_plan(path)).collect::<Result<_>>()?;
        let (min, max) = self.limits.read(input, listed, &source.files.tables())?;
        let unit = input.history.cost_unit();
        Ok(Request {
            goal: self.coverage.map(Goal::Coverage).or(self.each.map(Goal::Each)).unwrap_or_default(),
            currency: self.cheapest.unwrap_or(Currency::usual(unit)),
            algorithm: self.algorithm,
            runs: self.runs,
            cost: self.cost.map(|cost| cost.as_limit(unit)).transpose()?,
            min,
            max,
            earlier,
        })
    }
}

/// The budget on which a plan is compared with equal seeds: the one given, or else what its goal took.
pub fn budget_of(plan: &Plan, model: &Model, request: &Request) -> Request {
    if request.goal == Goal::Most { request.clone() } else { with_budget_of(&plan.runs, model, request) }
}

/// A request for the most coverage that the price of `spent` can buy.
pub fn with_budget_of(spent: &[u64], model: &Model, request: &Request) -> Request {
    let currency = request.currency;
    Request { goal: Goal::Most, ..request.clone() }.with_budget(currency, currency.price(model, spent))
}

/// How far from the best possible a plan can be, as a sentence.
pub fn proof(plan: &Plan, request: &Request, costs: Costs) -> String {
    let (bound, gap) = (plan.bound, percent(plan.gap));
    match (request.goal, request.currency) {
        (Goal::Most, _) if plan.optimal => "Proven: no plan within the budget does better.".into(),
        (Goal::Most, _) => format!("Proven: no plan within the budget expects over {}, a gap of {gap}.", amount(bound)),
        _ if plan.optimal => "Proven: no cheaper plan reaches the goal.".into(),
        (_, Currency::Runs) => {
            format!("Proven: the goal takes at least {}, a gap of {gap}.", counted(bound as u64, "run"))
        }
        (_, Currency::Cost) => format!("Proven: the goal costs at least {}, a gap of {gap}.", costs.text(bound)),
    }
}

#[derive(Serialize)]
struct Planned<'a> {
    algorithm: &'static str,
    bound: f64,
    gap: f64,
    optimal: bool,
    /// The points that recent runs covered. They are not among `points`.
    already_covered: usize,
    present: Option<Present<'a>>,
    #[serde(flatten)]
    forecast: Forecast<'a>,
    #[serde(skip)]
    goal: Goal,
    #[serde(skip)]
    proof: String,
}

impl Answer for Planned<'_> {
    fn text(&self) -> Vec<String> {
        let mut lines = self.forecast.headlines();
        if let Goal::Each(chance) = self.goal {
            let points = counted(self.forecast.points - self.forecast.unreachable_points, "reachable point");
            lines.insert(0, format!("This plan hits each of {points} with a chance of at least {}.", percent(chance)));
        }
        if self.already_covered > 0 {
            let points = counted(self.already_covered, "point");
            lines.insert(
                0,
                format!("Recent runs covered {points}. This plan is for the others, and counts only those."),
            );
        }
        lines.extend(self.present.iter().map(|present| present.headline(&self.forecast)));
        lines.push(self.proof.clone());
        [vec![lines.join("\n")], self.forecast.details(), self.present.iter().map(Present::risks).collect()].concat()
    }

    fn rows(&self) -> Vec<Vec<String>> {
        self.forecast.rows()
    }
}
