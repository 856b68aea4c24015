//! `seedplan export`: the store as tables, which every command reads again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use seedplan::read::as_text;
use seedplan::store::{Catalogue, Store, StoredPoint, StoredRun, Window};
use seedplan::{CostUnit, Id, PointId};

use crate::files::{StoreArgs, WindowArgs};
use crate::output;
use crate::progress::watched;
use crate::text::{self, counted};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seedplan export tables/ --last 30")]
pub struct Args {
    /// The folder to make
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    window: WindowArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (store, folder) = (Store::open(args.store.path())?, &args.folder);
    if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        bail!("{} exists, and is not an empty folder; choose another", folder.display());
    }
    // The folder appears whole or not at all.
    let attempt = || {
        let parent = std::path::absolute(folder)?.parent().map(Path::to_owned).unwrap_or_default();
        fs::create_dir_all(&parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let tables = scratch.path().join("tables");
        fs::create_dir(&tables)?;
        let runs = export(&store, args.window.window(), &tables)?;
        fs::rename(tables, folder)?;
        anyhow::Ok(runs)
    };
    let runs = attempt().with_context(|| format!("cannot export to {}", folder.display()))?;
    output::print(format!("Wrote {} to {}.\n", counted(runs, "run"), folder.display()).as_bytes())
}

/// Returns the number of runs.
fn export(store: &Store, window: Window, folder: &Path) -> Result<usize> {
    let (mut tables, mut total) = (Tables { folder, open: HashMap::new() }, 0);
    let catalogue = watched(|watch| {
        watch.begin("exporting", 0);
        store.visit(window, |catalogue, runs| {
            total += runs.len();
            runs.iter().try_for_each(|run| tables.add(catalogue, run))
        })
    })??;
    let (cost, scale) = cost_column(&catalogue);
    for (test, amount) in &catalogue.test_costs {
        tables
            .table("costs.csv", || ["test", cost].map(String::from).into())?
            .write_record([as_text(test), (amount * scale).to_string()])?;
    }
    tables.open.into_values().try_for_each(|table| anyhow::Ok(table.into_inner()?.sync_all()?))?;
    Ok(total)
}

fn heading(point: &StoredPoint) -> String {
    as_text(&seedplan::read::point_heading(&point.name, &point.kind, point.goal))
}

/// The name of the cost column, and what stored costs are multiplied by for it.
fn cost_column(catalogue: &Catalogue) -> (&'static str, f64) {
    if let Some(CostUnit::Seconds(seconds)) = catalogue.cost_unit { ("seconds", seconds) } else { ("cost", 1.0) }
}

/// Tables that are made when their first row comes.
struct Tables<'a> {
    folder: &'a Path,
    open: HashMap<String, csv::Writer<File>>,
}

impl Tables<'_> {
    fn table(&mut self, name: &str, header: impl FnOnce() -> Vec<String>) -> Result<&mut csv::Writer<File>> {
        if !self.open.contains_key(name) {
            let mut table = csv::Writer::from_path(self.folder.join(name))?;
            table.write_record(header())?;
            self.open.insert(name.to_owned(), table);
        }
        self.open.get_mut(name).context("the table was just made")
    }

    /// A run that declares its points is a row of its build's wide table. One that lists only hits goes in a long table.
    fn add(&mut self, catalogue: &Catalogue, run: &StoredRun) -> Result<()> {
        let (cost, scale) = cost_column(catalogue);
        let header = |more: Vec<String>| {
            let names = ["test", "seed", "cycle", "date", "status", cost].into_iter();
            names.chain(catalogue.has_defects.then_some("defects")).map(String::from).chain(more).collect()
        };
        let mut label = vec![
            as_text(&run.test),
            as_text(run.seed.as_deref().unwrap_or_default()),
            as_text(&run.cycle),
            text::date(run.time),
            run.status.map_or("", |status| status.name()).to_owned(),
            output::cell(run.cost.map(|cost| cost * scale)),
        ];
        label.extend(catalogue.has_defects.then(|| as_text(run.defects.as_deref().unwrap_or_default())));
        let Some(hits) = run.hits.as_ref().filter(|hits| !hits.is_empty() || catalogue.declared_by(run).is_some())
        else {
            return Ok(self.table("results.csv", || header(Vec::new()))?.write_record(label)?);
        };
        let point = |point: PointId| &catalogue.points[point.index()];
        let mut counts = hits.iter().zip(&run.counts).peekable();
        let Some((build, declared)) = catalogue.declared_by(run) else {
            let table = self.table("hits.csv", || header(["point", "kind", "count"].map(String::from).into()))?;
            for (hit, count) in counts {
                table.write_record(label.iter().chain(&[
                    as_text(&point(hit).name),
                    as_text(&point(hit).kind),
                    count.to_string(),
                ]))?;
            }
            return Ok(());
        };
        let names = || {
            let mut names: Vec<_> = declared.iter().map(|declared| heading(point(declared))).collect();
            if let Some((first, dialect)) = names.first_mut().zip(catalogue.dialect_of(run)) {
                *first = seedplan::read::with_dialect(first, dialect);
            }
            header(names)
        };
        let count = |declared| counts.next_if(|&(hit, _)| hit == declared).map_or(0, |(_, &count)| count).to_string();
        Ok(self
            .table(&format!("build-{build}.csv"), names)?
            .write_record(label.into_iter().chain(declared.iter().map(count)))?)
    }
}
