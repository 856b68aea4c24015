//! The table in the output folder that says what the runs' own files do not: each one's test, verdict and cost.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::Outcome;
use super::executor::End;
use super::journal::{cannot_write, run_path};
use crate::base::error::Result;
use crate::base::{Cost, CostUnit};
use crate::history::Status;
use crate::io::read::as_text;

pub(super) const MANIFEST: &str = "manifest.csv";

pub(super) struct Manifest {
    path: PathBuf,
    table: csv::Writer<File>,
    cycle: String,
    unit: CostUnit,
}

impl Manifest {
    /// Begins the table afresh in a folder out of sight. A resumed regression adds its earlier runs again.
    pub fn new(hidden: &Path, cycle: &str, unit: CostUnit) -> Result<Self> {
        let path = hidden.join(MANIFEST);
        let table = csv::Writer::from_writer(File::create(&path).map_err(cannot_write(&path))?);
        let mut manifest = Self { path, table, cycle: cycle.to_owned(), unit };
        let cost = if matches!(unit, CostUnit::Seconds(_)) { "seconds" } else { "cost" };
        manifest.write(["path", "test", "seed", "status", cost, "cycle", "date"])?;
        Ok(manifest)
    }

    /// Puts it in the place of any earlier one, once it holds as much.
    pub fn publish(&mut self, out: &Path) -> Result<()> {
        let draft = std::mem::replace(&mut self.path, out.join(MANIFEST));
        std::fs::rename(draft, &self.path).map_err(cannot_write(&self.path))
    }

    /// A run that neither passed with coverage nor failed is listed as skipped, so that what it left behind does not count.
    pub fn add(&mut self, test: &str, end: &End, outcome: &Outcome, stated: Option<Cost>) -> Result<()> {
        let status = match outcome.status() {
            _ if *outcome == Outcome::Passed => "passed",
            Some(Status::Failed) => "failed",
            _ => "skipped",
        };
        let date = jiff::Timestamp::from_second(end.time).unwrap_or_default().to_string();
        let cost = match self.unit {
            CostUnit::Seconds(_) => Some(end.seconds),
            unit => stated.and_then(|cost| cost.converted(unit)),
        };
        let cost = cost.filter(|_| status != "skipped").map_or(String::new(), |cost| cost.to_string());
        let (path, cycle) = (run_path(test, end.seed), self.cycle.clone());
        self.write([&path, test, &end.seed.to_string(), status, &cost, &cycle, &date])
    }

    fn write(&mut self, row: [&str; 7]) -> Result<()> {
        let written = self.table.write_record(row.map(as_text)).map_err(std::io::Error::from);
        written.and_then(|()| self.table.flush()).map_err(cannot_write(&self.path))
    }
}
