//! `seedplan evaluate`: what does the regression that I run today buy?

use std::path::PathBuf;

use anyhow::Result;
use seedplan::Id;
use seedplan::plan::{self, Currency, Request};
use serde::Serialize;

use super::forecast::Forecast;
use crate::input::{InputArgs, ModelArgs};
use crate::output::{Answer, OutputArgs};
use crate::progress::watched;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seedplan evaluate regression/ --plan nightly.csv")]
pub struct Args {
    /// The plan that you use today: your flow's test list, a table `test,runs`, or the JSON of `seedplan plan`
    #[arg(long, value_name = "PLAN")]
    plan: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<()> {
    args.output.protect(args.input.paths())?;
    let mut input = args.input.load()?;
    let runs = input.read_plan(&args.plan)?;
    args.output.protect(input.plan_files.clone())?;
    let model = input.model(&args.model)?;
    let mut unknown = input.unknown_tests();
    unknown.retain(|test| runs[test.index()] > 0);
    input.note_tests(&unknown, |tests| format!("no coverage is known for {tests}, so none is expected"));
    let currency = Currency::usual(input.history.cost_unit());
    let mut budget = Request::default().with_budget(currency, currency.price(&model, &runs));
    // A fair rival also pays for the tests that cannot be judged.
    budget.min = vec![0; runs.len()];
    unknown.iter().for_each(|test| budget.min[test.index()] = runs[test.index()]);
    let best = watched(|watch| plan::plan(&model, &budget, watch))?;
    let forecast = Forecast::new(&input, &model, &runs, &budget)?;
    let best_expected_covered = best.expected.max(forecast.expected_covered);
    args.output.show(
        &Evaluation { best_expected_covered, bound: best.bound.max(best_expected_covered), forecast },
        &input.notes,
    )
}

#[derive(Serialize)]
struct Evaluation<'a> {
    /// What `plan` expects from the same budget.
    best_expected_covered: f64,
    bound: f64,
    #[serde(flatten)]
    forecast: Forecast<'a>,
}

impl Answer for Evaluation<'_> {
    fn text(&self) -> Vec<String> {
        let Forecast { runs, cost, costs, expected_covered, .. } = self.forecast;
        let budget =
            if costs.known() { format!("--cost {}", (cost * 1e3).ceil() / 1e3) } else { format!("--runs {runs}") };
        let mut lines = self.forecast.headlines();
        lines.push(match self.best_expected_covered > expected_covered * (1.0 + 1e-9) {
            true => {
                format!("`seedplan plan {budget}` would cover {}.", self.forecast.share(self.best_expected_covered))
            }
            false => format!("`seedplan plan {budget}` finds nothing better."),
        });
        [vec![lines.join("\n")], self.forecast.details()].concat()
    }

    fn rows(&self) -> Vec<Vec<String>> {
        self.forecast.rows()
    }
}
