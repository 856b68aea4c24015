//! `seedplan cycles`: which regressions does the store hold?

use anyhow::Result;
use seedplan::store::{self, Store};
use serde::Serialize;

use crate::costs::Costs;
use crate::files::StoreArgs;
use crate::output::{self, Answer, Notes, OutputArgs};
use crate::text::{self, counted, number};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seedplan cycles\n  seedplan cycles --remove nightly-412")]
pub struct Args {
    /// Remove this cycle and its runs for good
    #[arg(long, value_name = "NAME")]
    remove: Option<String>,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<()> {
    args.output.protect([args.store.path().to_owned()])?;
    let mut store = Store::open(args.store.path())?;
    let removed = args.remove.as_ref().map(|name| store.remove_cycle(name)).transpose()?.map(Cycle::from);
    let cycles = store.cycles()?.into_iter().map(Cycle::from).collect();
    args.output.show(&Cycles { removed, costs: Costs::in_unit(store.cost_unit()?), cycles }, &Notes::default())
}

#[derive(Serialize)]
struct Cycles {
    removed: Option<Cycle>,
    #[serde(flatten)]
    costs: Costs,
    /// Oldest first.
    cycles: Vec<Cycle>,
}

#[derive(Serialize)]
struct Cycle {
    cycle: String,
    date: String,
    revision: Option<String>,
    executions: u64,
    /// Those with coverage.
    runs: u64,
    failed: u64,
    cost: Option<f64>,
}

impl From<store::Cycle> for Cycle {
    fn from(store::Cycle { name, revision, time, executions, runs, failed, cost, .. }: store::Cycle) -> Self {
        Self { cycle: name, date: text::date(time), revision, executions, runs, failed, cost }
    }
}

impl Answer for Cycles {
    fn text(&self) -> Vec<String> {
        let runs: u64 = self.cycles.iter().map(|cycle| cycle.executions).sum();
        let held = format!("The store holds {} in {}.", counted(runs, "run"), counted(self.cycles.len(), "cycle"));
        if let Some(Cycle { cycle, executions, .. }) = &self.removed {
            return vec![format!(
                "Removed cycle {} with {}. {held}",
                text::printable(cycle),
                counted(*executions, "run")
            )];
        }
        let row = |cycle: &Cycle| {
            let counts = [cycle.executions, cycle.runs, cycle.failed].map(|count| number(count as f64, 0));
            let cost = cycle.cost.map_or(String::new(), |cost| self.costs.text(cost));
            [&[cycle.cycle.clone(), cycle.date.clone()][..], &counts, &[cost]].concat()
        };
        let headings = ["cycle", "last run", ">runs", ">with coverage", ">failed", self.costs.heading(">cost")];
        vec![held, text::table(&headings, self.cycles.iter().map(row))]
    }

    fn rows(&self) -> Vec<Vec<String>> {
        let row = |cycle: &Cycle| {
            let counts = [cycle.executions, cycle.runs, cycle.failed].map(|count| count.to_string());
            [&[cycle.cycle.clone(), cycle.date.clone()][..], &counts, &[output::cell(cycle.cost)]].concat()
        };
        output::with_header(&["cycle", "date", "executions", "runs", "failed", "cost"], self.cycles.iter().map(row))
    }
}
