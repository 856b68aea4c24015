//! Tables in CSV, TSV or xlsx. The header decides the shape, and each shape has a file of its own.

mod cells;
mod columns;
mod dates;
mod header;
mod lists;
mod long;
mod records;
mod wide;
mod workbook;

use std::path::Path;

use rayon::prelude::*;

pub use self::cells::Decimal;
pub(super) use self::cells::Numbers;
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

/// Settles what a table's text leaves open.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Whether `1,234` is a fraction.
    pub decimal: Option<Decimal>,
    /// Whether `01/02/2026` is in January.
    pub day_order: Option<DayOrder>,
    /// What an export calls its columns.
    pub columns: Vec<ColumnName>,
    /// The sheet to read, where a workbook has several tables.
    pub sheet: Option<String>,
}

/// The kind of a point whose file gives none.
const DEFAULT_KIND: &str = "point";

/// An open table.
struct Table {
    header: Header,
    records: Records,
}

impl Table {
    fn open(source: Source, options: &TableOptions) -> Result<Option<Self>, Fault> {
        if workbook::recognises(source.head()) {
            return workbook::open(source, options.sheet.as_deref(), |sheet| Self::open_text(sheet, options));
        }
        Self::open_text(source, options)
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
    let columns = &table.header.columns;
    let has = |role| columns.has(role);
    let has_no_points = columns.others().all(|column| columns.names[column].is_empty());
    let contents = if columns.lists_points() {
        if has(Role::Weight) && !has(Role::Test) && !has(Role::Count) {
            return other("this is a table of weights, not coverage; give it with --weights");
        }
        long::read(table)?
    } else if !has(Role::Test) {
        return unless_expected(
            Parsed::UnknownTable,
            "the header has no `test` or `point` column; add one, or name it with --column test=NAME",
        );
    } else if has(Role::Path) {
        return lists::manifest(table).map(Parsed::Manifest);
    } else if !has(Role::Seed) && (has(Role::Runs) || has(Role::Min) || has(Role::Max)) {
        return other("this is a plan or a table of limits, not coverage; give it with --plan, --start or --limits");
    } else if has_no_points || (has(Role::Status) && !has(Role::Seed)) {
        lists::results(table)?
    } else {
        wide::read(table)?
    };
    if expected && contents.runs.is_empty() && contents.rates.is_empty() && contents.results.is_empty() {
        return Err("the table has a header but no rows; write it again, or remove it".into());
    }
    Ok(Parsed::Contents(contents))
}

fn kind_of(point: &str) -> &str {
    super::verilator::kind_in(point).unwrap_or(DEFAULT_KIND)
}
