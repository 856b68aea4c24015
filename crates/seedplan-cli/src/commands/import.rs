//! `seedplan import`: keep this history.

use std::path::PathBuf;

use anyhow::Result;
use seedplan::Summary;
use seedplan::{Filter, Selection, store};
use serde::Serialize;

use super::summary::Overview;
use crate::files::{FileArgs, StoreArgs};
use crate::output::{Answer, Notes, OutputArgs};
use crate::progress::watched;
use crate::text::counted;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seedplan import regression/ --cycle nightly-412")]
pub struct Args {
    /// Coverage files, tables, manifests, or folders laid out as TEST/SEED/FILE
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The regression that these runs belong to, where the input does not say [default: the time of the files]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    cycle: Option<String>,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (path, mut notes) = (args.store.path(), Notes::default());
    args.output.protect(args.inputs.iter().cloned().chain([path.to_owned()]))?;
    let imported =
        watched(|watch| store::import(path, &args.inputs, &args.files.options(), args.cycle.as_deref(), watch))
            .map_err(|error| args.files.explain(error, &args.inputs, path))?;
    args.files.note_left_out(&imported.left_out, &mut notes);
    let store::Imported { added, known, completed, cycles, history, .. } = &imported;
    let read = Overview::new(history, &Summary::new(history, &Selection::new(history, &Filter::default())?));
    let is_named = args.cycle.is_some() || !history.cycles().is_empty();
    let store = path.display().to_string();
    args.output
        .show(&Import { added: *added, known: *known, completed: *completed, cycles, store, read, is_named }, &notes)
}

#[derive(Serialize)]
struct Import<'a> {
    added: usize,
    /// The runs that the store had already.
    known: usize,
    /// Those of them that gained a status or cost.
    completed: usize,
    cycles: &'a [String],
    store: String,
    #[serde(flatten)]
    read: Overview<'a>,
    #[serde(skip)]
    is_named: bool,
}

impl Answer for Import<'_> {
    fn text(&self) -> Vec<String> {
        let cycles = match self.cycles {
            [one] => format!("cycle {}", crate::text::printable(one)),
            many => counted(many.len(), "cycle"),
        };
        let mut lines = vec![match self.added {
            0 => format!("Added no run to {}.", self.store),
            added => format!("Added {} to {} as {cycles}.", counted(added, "run"), self.store),
        }];
        if self.known > 0 {
            let hint = if self.is_named || self.added + self.completed > 0 {
                ""
            } else {
                " If they ran again, name the new cycle with --cycle."
            };
            lines.push(format!("It had {} already.{hint}", counted(self.known, "run")));
        }
        if self.completed > 0 {
            lines.push(format!("Filled in the status or cost of {}.", counted(self.completed, "run")));
        }
        vec![lines.join("\n"), format!("In these files: {}", self.read.headlines())]
    }

    fn rows(&self) -> Vec<Vec<String>> {
        self.read.rows()
    }
}
