//! A sheet as testers keep one: a row for each test, and a column of verdicts for each cycle.

use super::columns::Role;
use super::header::Header;
use super::open::Table;
use crate::base::error::{Complaint, Fault, quoted};
use crate::history::Status;
use crate::history::results::{Builder, Entry, Part};

/// A column of verdicts, or one that is blank in the first rows and so may turn out to be one.
pub(super) struct CycleColumn {
    at: usize,
    pub is_sure: bool,
}

/// A verdict, with any defects after it, as in `Failed (BUG-12)`.
fn verdict<'a>(header: &Header, text: &'a str) -> Result<(Status, Option<&'a str>), Complaint> {
    header.status(text).map(|status| (status, None)).or_else(|complaint| {
        let (word, rest) = text.split_once([' ', '(', ':', ',']).ok_or(complaint)?;
        let defects = rest.trim_matches([' ', '(', ')', '-', ':']);
        Ok((header.status(word)?, Some(defects).filter(|defects| defects.contains(|c: char| c.is_ascii_digit()))))
    })
}

/// What the first rows of a column hold. Blank and skipped cells say nothing.
#[derive(Default)]
struct Sample {
    verdicts: u32,
    others: u32,
    says_more_than_ok: bool,
}

pub(super) fn cycle_columns(Table { header, records }: &Table) -> Vec<CycleColumn> {
    let mut samples: Vec<_> = header.columns.others().map(|at| (at, Sample::default())).collect();
    _ = records.peek().rows(|row, _| {
        for (at, sample) in &mut samples {
            let Some(text) = Header::text(row, Some(*at)) else { continue };
            match verdict(header, text) {
                Ok((Status::Skipped, _)) => {}
                Ok(_) => {
                    sample.verdicts += 1;
                    sample.says_more_than_ok |= !text.eq_ignore_ascii_case("ok");
                }
                Err(_) => sample.others += 1,
            }
        }
        Ok(())
    });
    let column = |(at, Sample { verdicts, others, says_more_than_ok }): (usize, Sample)| {
        // `OK` under `Review` is no cycle, but under `Sprint 4` it is.
        let is_numbered = header.columns.names[at].contains(|c: char| c.is_ascii_digit());
        let is_sure = verdicts >= others.max(1) && (says_more_than_ok || is_numbered);
        (is_sure || verdicts + others == 0).then_some(CycleColumn { at, is_sure })
    };
    samples.into_iter().filter_map(column).collect()
}

/// Returns the headings of the columns that had verdicts.
pub(super) fn read(table: Table, columns: &[CycleColumn], builder: &mut Builder) -> Result<Vec<String>, Fault> {
    let Table { header, mut records } = table;
    let (test, headings) = (header.require(Role::Test)?, &header.columns.names);
    let (mut cycles, mut seen) = (Vec::new(), foldhash::HashMap::<&str, u32>::default());
    for CycleColumn { at, is_sure } in columns {
        let heading = headings[*at].as_str();
        let time = match header.date(heading) {
            Err(complaint @ Complaint::AmbiguousDate) if *is_sure => {
                return Err(Fault::at(header.line, complaint.about(format!("the heading {}", quoted(heading)))));
            }
            // A number such as 20412 is a build's.
            date => date.ok().filter(|_| heading.len() > 5),
        };
        let name = match *seen.entry(heading).and_modify(|count| *count += 1).or_insert(1) {
            1 => heading.to_owned(),
            count => format!("{heading} ({count})"),
        };
        cycles.push((name, time, false));
    }
    while let blocks @ [_, ..] = &records.wave()?[..] {
        let mut part = Part::default();
        cycles.iter().for_each(|(name, ..)| part.add_cycle(builder, name));
        for block in blocks {
            block.rows(|row, _| {
                if !header.is_data(row, 2)? {
                    return Ok(());
                }
                for (&CycleColumn { at, is_sure }, (name, time, is_used)) in columns.iter().zip(&mut cycles) {
                    let (status, defects) = match Header::text(row, Some(at)).map(|text| verdict(&header, text)) {
                        Some(Ok(verdict)) => verdict,
                        Some(Err(complaint)) if is_sure => return Err(header.complain(at, row.cell(at), complaint)),
                        _ => continue,
                    };
                    *is_used |= status != Status::Skipped;
                    let (test, cycle, time) = (header.name(row, test)?, Some(name.as_str()), *time);
                    let (cost, seed, is_listed_again) = (None, None, false);
                    part.add(builder, Entry { test, cycle, defects, time, cost, status, seed, is_listed_again })?;
                }
                Ok(())
            })?;
        }
        builder.join(part)?;
    }
    Ok(cycles.into_iter().filter_map(|(name, _, is_used)| is_used.then_some(name)).collect())
}
