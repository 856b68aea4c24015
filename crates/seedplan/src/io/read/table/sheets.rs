//! The tables of a file as results and catalogues. A workbook may have several of each.

use std::path::Path;

use super::columns::Role;
use super::grid::{self, CycleColumn};
use super::header::Header;
use super::open::{Shape, Table, located};
use super::options::TableOptions;
use super::{catalogue, results};
use crate::base::error::BadFile;
use crate::base::names::plain;
use crate::history::results::{Builder, Results};
use crate::io::read::source::Source;

/// What a catalogue's own `status` column says of a test.
const STAGES: [&str; 12] = [
    "draft",
    "new",
    "design",
    "review",
    "inreview",
    "ready",
    "approved",
    "active",
    "inactive",
    "automated",
    "deprecated",
    "obsolete",
];

pub(in crate::io::read) struct Sheet {
    /// Where the file has other tables.
    name: Option<String>,
    table: Table,
    verdicts: Verdicts,
}

enum Verdicts {
    None,
    InRows,
    InGrid(Vec<CycleColumn>),
}

/// What a table is good for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::io::read) enum Kind {
    /// Or else, without results beside it, a table of probabilities.
    Catalogue,
    Results,
    /// One with a status for each run.
    Manifest,
    Coverage,
}

impl Sheet {
    pub fn all_in(path: &Path, options: &TableOptions) -> Result<Vec<Self>, BadFile> {
        // Steps are told apart by line breaks, and this one does not end a row.
        let tables = Source::open(path).and_then(|source| Table::open_all(source, options, "\u{2028}"));
        let tables = tables.map_err(|fault| fault.in_file(path))?;
        let has_several = tables.len() > 1;
        let sheet =
            |(name, table)| Self { name: Some(name).filter(|_| has_several), verdicts: verdicts_in(&table), table };
        Ok(tables.into_iter().map(sheet).collect())
    }

    pub fn kind(&self) -> Kind {
        match (self.table.shape(), &self.verdicts) {
            (_, Verdicts::InGrid(_)) | (Shape::Results, Verdicts::InRows) => Kind::Results,
            (Shape::Manifest, Verdicts::InRows) => Kind::Manifest,
            (Shape::Results | Shape::Probabilities | Shape::Plan, Verdicts::None) => Kind::Catalogue,
            _ => Kind::Coverage,
        }
    }

    /// Whether it has a row for each execution, and not for each test.
    pub fn lists_executions(&self) -> bool {
        matches!(self.verdicts, Verdicts::InRows)
    }

    /// Adds the results of a file's sheets. Returns the headings that were taken for cycles.
    pub fn read_results(sheets: Vec<Self>, path: &Path, builder: &mut Builder) -> Result<Vec<String>, BadFile> {
        let has_campaigns = sheets.iter().filter(|sheet| sheet.lists_executions()).count() > 1;
        let mut headings = Vec::new();
        for Self { name, table, verdicts } in sheets {
            let read = match verdicts {
                Verdicts::None => Ok(()),
                Verdicts::InRows => results::read(table, name.as_deref().filter(|_| has_campaigns), builder),
                Verdicts::InGrid(columns) => grid::read(table, &columns, builder).map(|more| headings.extend(more)),
            };
            read.map_err(|fault| located(fault, path, name.as_deref()))?;
        }
        Ok(headings)
    }

    /// Takes what it says of the tests. One that is `of_results` says little, and not which tests exist.
    pub fn describe(self, path: &Path, of_results: bool, results: &mut Results) -> Result<(), BadFile> {
        let locate = |fault| located(fault, path, self.name.as_deref());
        catalogue::read(self.table, &locate, of_results, results).map_err(locate)
    }
}

/// Judged from the first rows. What is wrong with those is found when they are read.
fn verdicts_in(table: &Table) -> Verdicts {
    let (Table { header, records }, mut first_status) = (table, None);
    let status = header.labels[Role::Status as usize];
    _ = records.peek().rows(|row, _| {
        first_status = first_status.take().or_else(|| Header::text(row, status).map(plain));
        Ok(())
    });
    let has_verdicts = status.is_some() && first_status.is_none_or(|word| !STAGES.contains(&word.as_str()));
    let has_rows = [Role::Seed, Role::Point].iter().any(|&role| header.columns.has(role))
        || has_verdicts && [Role::Cycle, Role::Date].iter().any(|&role| header.columns.has(role));
    let columns = if has_rows || !header.columns.has(Role::Test) { Vec::new() } else { grid::cycle_columns(table) };
    // Beside several columns of verdicts, a `result` sums them up.
    match columns.iter().filter(|column| column.is_sure).count() {
        0 if !has_verdicts => Verdicts::None,
        0 | 1 if has_verdicts => Verdicts::InRows,
        _ => Verdicts::InGrid(columns),
    }
}
