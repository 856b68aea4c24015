//! Reads the folders of runs one at a time, as they finish. Points that come again are not looked up again.

use std::path::{Path, PathBuf};

use super::discover::{Job, Placed, files_in};
use super::formats::Parser;
use super::gather::written;
use super::parsed::Parsed;
use super::siblings::{self, Settled};
use super::{TableOptions, vendor};
use crate::base::error::{BadFile, Fault, Result};
use crate::base::{Cost, PointId};
use crate::history::{Batch, Builder, Contents, History, Label, Listed, PointList, Status};

const NOT_A_RUN: &str = "it reads as a table of probabilities; add a `seed` column, or write rows of `point,count`";

pub(crate) struct RunReader<'a> {
    parser: Parser<'a>,
    builder: Builder,
    at_least: u16,
}

/// What one run wrote. All of it is that run's, whatever tests the files name.
#[derive(Default)]
pub(crate) struct RunFiles {
    /// Whether its results hold a failure. cocotb, for one, exits with 0 all the same.
    pub says_failed: bool,
    /// The cost that it states.
    pub cost: Option<Cost>,
    /// Why it has no coverage, where it has tried to write some.
    pub bad: Vec<BadFile>,
    parts: Vec<(PathBuf, Contents)>,
    written: i64,
}

impl RunFiles {
    pub fn has_coverage(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Whether its coverage also lists the points that it missed.
    pub fn lists_misses(&self) -> bool {
        self.parts.iter().flat_map(|(_, contents)| &contents.runs).all(|run| !matches!(run.listed, Listed::HitsOnly))
    }
}

impl<'a> RunReader<'a> {
    pub fn new(tables: &'a TableOptions, at_least: u16) -> Self {
        Self { parser: Parser::new(tables), builder: Builder::keeping_counts(), at_least }
    }

    /// Parses every file below a folder.
    pub fn read(&self, folder: &Path) -> RunFiles {
        let (mut run, mut tables, mut reports) = (RunFiles::default(), Vec::new(), Vec::new());
        let files = files_in(folder, &mut run.bad);
        for path in &files {
            match self.parser.parse(path, false) {
                Ok(Parsed::Other | Parsed::UnknownTable | Parsed::Manifest(_)) => continue,
                Ok(Parsed::Contents(contents)) => tables.push((path.clone(), contents)),
                Ok(Parsed::Report(report)) => reports.push((path.clone(), report)),
                Err(fault) => run.bad.push(fault.in_file(path)),
            }
            run.written = run.written.max(written(path));
        }
        let job = Job { label: Label::default(), files, named: false, input: 0, placed: Placed::AsStated };
        let Settled { mut parts, cases, .. } = siblings::settle(&job, tables, reports);
        let mut labels = cases.map(|(_, cases)| cases).unwrap_or_default();
        let rates = parts.iter().find(|(_, contents)| !contents.rates.is_empty()).map(|(path, _)| path.clone());
        for (_, contents) in &mut parts {
            contents.rates.clear();
            labels.append(&mut contents.results);
            labels.extend(contents.runs.iter_mut().map(|record| std::mem::take(&mut record.label)));
        }
        run.says_failed = labels.iter().any(|label| label.status == Some(Status::Failed));
        run.cost = labels.iter().rev().find_map(|label| label.cost);
        let mixed = PointList::check_dialects(parts.iter().map(|(_, contents)| &*contents.points));
        run.bad.extend(mixed.err().map(|fault| fault.in_file(folder)));
        // Part of a run would pass for a run that covered little.
        parts.retain(|(_, contents)| run.bad.is_empty() && !contents.runs.is_empty());
        if parts.is_empty() {
            run.bad.extend(rates.map(|path| Fault::from(NOT_A_RUN).in_file(&path)));
            run.bad.extend(job.files.iter().find_map(|path| Some(Fault::from(vendor::advice(path)?).in_file(path))));
        }
        RunFiles { parts, ..run }
    }

    /// Keeps a run until it is handed over. Returns the points that it covered, if it has coverage.
    pub fn keep(&mut self, files: RunFiles, label: Label) -> Result<Option<Vec<PointId>>> {
        if !files.has_coverage() {
            return self.builder.add_bare(label, Path::new("")).map(|()| None);
        }
        self.builder.add(&label, files.parts, files.written)?;
        Ok(self.builder.last_covered(self.at_least))
    }

    /// The points of all runs that were kept, in the numbering that [`Self::keep`] uses.
    pub fn names(&self) -> &History {
        self.builder.names()
    }

    /// Lends the runs that were kept since the last call, if there are any, and forgets them.
    pub fn hand_over<T>(&mut self, take: impl FnOnce(&Batch) -> T) -> Option<T> {
        self.builder.hand_over(take)
    }
}
