//! Tables in CSV, TSV or xlsx. The header decides the shape, and each shape has a file of its own.

mod catalogue;
mod cells;
mod columns;
mod dates;
mod grid;
mod header;
mod lists;
mod long;
mod records;
mod results;
mod wide;
mod workbook;

use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;

pub(super) use self::cells::Numbers;
pub use self::cells::{Decimal, StatusName};
pub use self::columns::ColumnName;
use self::columns::Role;
pub use self::dates::{DayOrder, parse_date};
use self::header::Header;
pub(super) use self::lists::ManifestRow;
pub use self::lists::{RunLimits, read_limits, read_plan, read_weights};
pub use self::records::is_like_formula;
use self::records::{Records, Row};
pub use self::wide::{point_heading, with_dialect};
use super::formats::Parsed;
use super::source::{Source, plain_name};
use crate::error::Fault;
use crate::results::{Builder, Results};

/// Settles what a table's text leaves open.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Whether `1,234` is a fraction.
    pub decimal: Option<Decimal>,
    /// Whether `01/02/2026` is in January.
    pub day_order: Option<DayOrder>,
    /// What an export calls its columns.
    pub columns: Vec<ColumnName>,
    /// What an export calls its statuses.
    pub statuses: Vec<StatusName>,
    /// The sheet to read, where a workbook has several tables.
    pub sheet: Option<String>,
}

/// The kind of a point whose file gives none.
const DEFAULT_KIND: &str = "point";
const NO_ROWS: &str = "the table has a header but no rows; write it again, or remove it";

/// An open table.
struct Table {
    header: Header,
    records: Records,
}

/// Which table of a file to open.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Any,
    WithStatus,
    WithoutStatus,
}

/// What a table's header makes it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Weights,
    Long,
    Nameless,
    Manifest,
    Plan,
    Results,
    Probabilities,
    Runs,
}

impl Table {
    fn open(source: Source, options: &TableOptions) -> Result<Option<Self>, Fault> {
        Self::open_wanted(source, options, Wanted::Any, " ")
    }

    fn open_wanted(
        source: Source,
        options: &TableOptions,
        wanted: Wanted,
        line_break: &str,
    ) -> Result<Option<Self>, Fault> {
        let is_wanted = |table: &Self| {
            wanted == Wanted::Any || table.header.columns.has(Role::Status) == (wanted == Wanted::WithStatus)
        };
        let open = |source| Ok(Self::open_text(source, options)?.filter(is_wanted));
        let (path, again) = (source.path().to_owned(), options.clone());
        let mut table = match workbook::recognises(source.head()) {
            true => workbook::open(source, options.sheet.as_deref(), line_break, open)?,
            false => open(source)?,
        };
        // A pipe cannot be read a second time.
        let reopen =
            move || Self::open_wanted(path.is_file().then(|| Source::open(&path))?.ok()?, &again, wanted, " ").ok()?;
        if let Some(table) = &mut table {
            table.header.shown_order = Some(LazyLock::new(Box::new(move || reopen()?.shown_order())));
        }
        Ok(table)
    }

    /// The order of day and month, where some dates have only one reading and these agree.
    fn shown_order(mut self) -> Option<DayOrder> {
        let mut shown: Vec<_> =
            self.header.columns.names.iter().filter_map(|name| dates::order_shown_by(name)).collect();
        while let blocks @ [_, ..] = &self.records.wave().ok()?[..] {
            for block in blocks {
                let note = |row: Row, _| {
                    shown.extend(row.cells().filter_map(dates::order_shown_by));
                    Ok(())
                };
                block.rows(note).ok()?;
                shown.dedup();
            }
        }
        shown.first().copied().filter(|first| shown.iter().all(|order| order == first))
    }

    fn shape(&self) -> Shape {
        let columns = &self.header.columns;
        let has = |role| columns.has(role);
        let has_no_points = columns.others().all(|column| columns.names[column].is_empty());
        match columns.lists_points() {
            true if has(Role::Weight) && !has(Role::Test) && !has(Role::Count) => Shape::Weights,
            true => Shape::Long,
            _ if !has(Role::Test) => Shape::Nameless,
            _ if has(Role::Path) => Shape::Manifest,
            _ if !has(Role::Seed) && (has(Role::Runs) || has(Role::Min) || has(Role::Max)) => Shape::Plan,
            _ if has_no_points || (has(Role::Status) && !has(Role::Seed)) => Shape::Results,
            _ if has(Role::Seed) => Shape::Runs,
            _ => Shape::Probabilities,
        }
    }

    fn open_text(source: Source, options: &TableOptions) -> Result<Option<Self>, Fault> {
        let Some((records, columns, line)) = Records::open(source, &options.columns)? else { return Ok(None) };
        Ok(Some(Self { header: Header::new(columns, line, records.delimiter, options)?, records }))
    }

    /// Converts every row of data, in parallel. A row must have `needed` cells.
    fn map<T: Send>(
        &mut self,
        needed: usize,
        convert: impl Fn(&Header, Row) -> Result<T, String> + Sync,
    ) -> Result<Vec<T>, Fault> {
        let (header, mut all) = (&self.header, Vec::new());
        loop {
            let blocks = self.records.wave()?;
            if blocks.is_empty() {
                return Ok(all);
            }
            let convert_block = |block: &records::Block| {
                let mut converted = Vec::new();
                block.rows(|row, _| {
                    if header.is_data(row, needed)? {
                        converted.push(convert(header, row)?);
                    }
                    Ok(())
                })?;
                Ok::<_, Fault>(converted)
            };
            for converted in blocks.par_iter().map(convert_block).collect::<Vec<_>>() {
                all.extend(converted?);
            }
        }
    }
}

pub(super) fn is_named_like(path: &Path) -> bool {
    let name = plain_name(path);
    // Excel keeps a lock file `~$name.xlsx` beside a workbook that is open.
    [".csv", ".tsv", ".tab", ".xlsx", ".xlsm"].iter().any(|ending| name.ends_with(ending)) && !name.starts_with("~$")
}

/// Whether a table is a long list of points.
pub(super) fn lists_points(source: Source, options: &TableOptions) -> bool {
    Table::open(source, options).is_ok_and(|table| table.is_some_and(|table| table.header.columns.has(Role::Point)))
}

/// Reads a table of any shape. One of no known shape is an error if it was `expected` to be input.
pub(super) fn read(source: Source, options: &TableOptions, expected: bool) -> Result<Parsed, Fault> {
    let unless_expected = |parsed, problem: &str| if expected { Err(problem.into()) } else { Ok(parsed) };
    let other = |problem| unless_expected(Parsed::Other, problem);
    let Some(table) = Table::open(source, options)? else {
        return unless_expected(
            Parsed::UnknownTable,
            "neither coverage in a known format, nor a table whose header has a `test` or `point` column; \
             add that column, or name it with --column test=NAME",
        );
    };
    let contents = match table.shape() {
        Shape::Weights => return other("this is a table of weights, not coverage; give it with --weights"),
        Shape::Nameless => {
            return unless_expected(
                Parsed::UnknownTable,
                "the header has no `test` or `point` column; add one, or name it with --column test=NAME",
            );
        }
        Shape::Plan => {
            return other(
                "this is a plan or a table of limits, not coverage; give it with --plan, --start or --limits",
            );
        }
        Shape::Manifest => return lists::manifest(table).map(Parsed::Manifest),
        Shape::Long => long::read(table)?,
        Shape::Results => lists::results(table)?,
        Shape::Probabilities | Shape::Runs => wide::read(table)?,
    };
    if expected && contents.runs.is_empty() && contents.rates.is_empty() && contents.results.is_empty() {
        return Err(NO_ROWS.into());
    }
    Ok(Parsed::Contents(contents))
}

/// A table's shape, and whether it has statuses. In a workbook, a sheet that has them comes first.
pub(super) fn shape_of(path: &Path, options: &TableOptions) -> Option<(Shape, bool)> {
    let open = |wanted| Table::open_wanted(Source::open(path).ok()?, options, wanted, " ").ok();
    let table = open(Wanted::WithStatus)?.or_else(|| open(Wanted::Any)?)?;
    Some(match table.shape() {
        shape if table.header.columns.has(Role::Status) => (shape, true),
        Shape::Probabilities if !grid::verdict_columns(table, 1).ok()?.is_empty() => (Shape::Results, true),
        shape => (shape, false),
    })
}

pub(super) fn read_results(path: &Path, options: &TableOptions, builder: &mut Builder) -> Result<(), Fault> {
    let open = |wanted| Table::open_wanted(Source::open(path)?, options, wanted, " ");
    if let Some(table) = open(Wanted::WithStatus)? {
        return results::read(table, builder);
    }
    let (Some(first), Some(again)) = (open(Wanted::Any)?, open(Wanted::Any)?) else { return Ok(()) };
    grid::read(again, &grid::verdict_columns(first, usize::MAX)?, builder)
}

/// Returns whether the file has such a table.
pub(super) fn read_catalogue(
    path: &Path,
    options: &TableOptions,
    wanted: Wanted,
    results: &mut Results,
) -> Result<bool, Fault> {
    // Steps are told apart by line breaks, and this one does not end a row.
    let Some(table) = Table::open_wanted(Source::open(path)?, options, wanted, "\u{2028}")? else { return Ok(false) };
    catalogue::read(table, path, wanted == Wanted::WithStatus, results).map(|()| true)
}

fn kind_of(point: &str) -> &str {
    super::verilator::kind_in(point).unwrap_or(DEFAULT_KIND)
}
