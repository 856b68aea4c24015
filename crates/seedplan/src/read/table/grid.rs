//! A sheet as testers keep one: a row for each test, and a column of verdicts for each cycle.

use super::dates::AMBIGUOUS;
use super::header::Header;
use super::{Role, Table};
use crate::error::{Fault, quoted};
use crate::history::Status;
use crate::results::{Builder, Entry, Part};

/// The columns whose cells are mostly verdicts, judged from up to `waves` of rows.
pub(super) fn verdict_columns(Table { header, mut records }: Table, waves: usize) -> Result<Vec<usize>, Fault> {
    // By column: its cells that say passed or failed, less those that are no status at all.
    let mut leads: Vec<(usize, i64)> = header.columns.others().map(|column| (column, 0)).collect();
    for _ in 0..waves {
        let blocks @ [_, ..] = &records.wave()?[..] else { break };
        for block in blocks {
            block.rows(|row, _| {
                for (column, lead) in &mut leads {
                    *lead += match Header::text(row, Some(*column)).map(|text| header.status(text)) {
                        None | Some(Ok(Status::Skipped)) => 0,
                        Some(Ok(_)) => 1,
                        Some(Err(_)) => -1,
                    };
                }
                Ok(())
            })?;
        }
    }
    Ok(leads.into_iter().filter(|&(_, lead)| lead > 0).map(|(column, _)| column).collect())
}

pub(super) fn read(
    Table { header, mut records }: Table,
    columns: &[usize],
    builder: &mut Builder,
) -> Result<(), Fault> {
    let (test, names) = (header.require(Role::Test)?, &header.columns.names);
    let date = |&column: &usize| match header.date(&names[column]) {
        Err(AMBIGUOUS) => Err(Fault::at(header.line, format!("the heading {} {AMBIGUOUS}", quoted(&names[column])))),
        // A number such as 20412 is a build's.
        date => Ok(date.ok().filter(|_| names[column].len() > 5)),
    };
    let dates = columns.iter().map(date).collect::<Result<Vec<_>, _>>()?;
    while let blocks @ [_, ..] = &records.wave()?[..] {
        let mut part = Part::default();
        columns.iter().for_each(|&column| part.add_cycle(builder, &names[column]));
        for block in blocks {
            block.rows(|row, _| {
                for (&column, &time) in columns.iter().zip(&dates).filter(|_| header.is_data(row, 1) == Ok(true)) {
                    let Some(status) = header.optional(row, Some(column), |text| header.status(text))? else {
                        continue;
                    };
                    let (test, cycle) = (header.name(row, test)?, Some(names[column].as_str()));
                    part.add(builder, Entry { test, cycle, defects: None, time, cost: None, status, has_seed: false })?;
                }
                Ok(())
            })?;
        }
        builder.join(part)?;
    }
    Ok(())
}
