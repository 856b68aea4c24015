//! Tables in CSV, TSV or xlsx. The header decides the shape, and each shape has a file of its own.

mod catalogue;
mod cells;
mod choices;
mod columns;
mod dates;
mod grid;
mod header;
mod lists;
mod long;
mod records;
mod results;
mod sheets;
mod wide;
mod workbook;

use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;

pub(super) use self::cells::Numbers;
pub use self::cells::{Decimal, StatusName};
pub use self::choices::{ChoiceTables, name_of, read_choices, read_marks};
pub use self::columns::ColumnName;
use self::columns::Role;
pub use self::dates::{DayOrder, parse_date};
use self::header::Header;
pub(super) use self::lists::ManifestRow;
pub use self::lists::{RunLimits, read_limits, read_plan, read_weights};
use self::records::{Records, Row};
pub use self::records::{as_text, is_like_formula};
pub(super) use self::sheets::{Kind, Sheet};
pub use self::wide::{point_heading, with_dialect};
use super::formats::Parsed;
use super::source::{Source, plain_name};
use crate::base::error::{Fault, quoted};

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

/// What a table's header makes it.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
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
    /// Opens a file's only table.
    fn open(source: Source, options: &TableOptions) -> Result<Option<Self>, Fault> {
        let mut tables = Self::open_all(source, options, " ")?;
        if let [(first, _), (second, _), ..] = &tables[..] {
            let (first, second) = (quoted(first), quoted(second));
            return Err(format!("sheets {first} and {second} both hold a table; choose one with --sheet").into());
        }
        Ok(tables.pop().map(|(_, table)| table))
    }

    /// Opens a file's tables, each with the name of its sheet. A line break in a workbook's cell becomes `line_break`.
    fn open_all(source: Source, options: &TableOptions, line_break: &str) -> Result<Vec<(String, Self)>, Fault> {
        let (path, open) = (source.path().to_owned(), |source| Self::open_text(source, options));
        let mut tables = tables_in(source, options, line_break, open)?;
        for (sheet, table) in &mut tables {
            let (path, options) = (path.clone(), TableOptions { sheet: Some(sheet.clone()), ..options.clone() });
            // A pipe cannot be read a second time.
            let reopen = move || Self::open(path.is_file().then(|| Source::open(&path))?.ok()?, &options).ok()?;
            table.header.shown_order = Some(LazyLock::new(Box::new(move || reopen()?.shown_order())));
        }
        Ok(tables)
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

/// What `open` makes of a file's text, or of each sheet of a workbook, with that sheet's name.
fn tables_in(
    source: Source,
    options: &TableOptions,
    line_break: &str,
    open: impl Fn(Source) -> Result<Option<Table>, Fault>,
) -> Result<Vec<(String, Table)>, Fault> {
    match workbook::recognises(source.head()) {
        true => workbook::open(source, options.sheet.as_deref(), line_break, open),
        false => Ok(Vec::from_iter(open(source)?.map(|table| (String::new(), table)))),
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

fn kind_of(point: &str) -> &str {
    super::verilator::kind_in(point).unwrap_or(DEFAULT_KIND)
}
