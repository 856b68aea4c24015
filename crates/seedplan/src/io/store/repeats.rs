//! Tells the runs that a store has already from new ones that only look the same.
//!
//! A directed test covers the same under the same folder index every night, so equal content is not enough.
//! A stored run is the very same run if its content is equal and
//!
//! - it is in the cycle that the new run names; or, where that names none,
//! - it has the same date, or its file was written at the same instant; or
//! - its whole cycle is among the new runs, or all the new runs are in its cycle: a copy, a part, or a grown whole.

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OptionalExtension, params};

use super::{WHEN, status_named};
use crate::base::error::Fault;
use crate::history::{Draft, Status};

/// A run on its way into the store.
pub(super) struct Row<'a> {
    pub draft: &'a Draft,
    pub test: i64,
    pub cycle: Option<&'a str>,
    /// In the store's unit.
    pub cost: Option<f64>,
}

impl Row<'_> {
    pub fn status(&self) -> Option<&'static str> {
        self.draft.has_status.then(|| self.draft.run.status.name())
    }

    pub fn fingerprint(&self) -> Option<i64> {
        self.draft.run.coverage.as_ref().map(|_| self.draft.fingerprint as i64)
    }

    /// Whether a stored run says nothing that this one contradicts.
    fn agrees_with(&self, stored: &Stored) -> bool {
        let Draft { run, has_status, .. } = self.draft;
        // The manifest of `run` lists a seed that passed without coverage as skipped.
        let status =
            Some(run.status).filter(|&status| *has_status && (status != Status::Skipped || run.seed.is_none()));
        status.zip(stored.status).is_none_or(|(a, b)| a == b)
            && self.cost.zip(stored.cost).is_none_or(|(a, b)| (a - b).abs() <= 1e-12 * a)
    }
}

struct Stored {
    id: i64,
    cycle: i64,
    written: i64,
    status: Option<Status>,
    cost: Option<f64>,
}

/// The rows that are new, and how many stored runs gained a status, a cost or defects from the others.
pub(super) fn sort_out<'a>(connection: &Connection, rows: Vec<Row<'a>>) -> Result<(Vec<Row<'a>>, usize), Fault> {
    let alike = rows.iter().map(|row| alike(connection, row)).collect::<Result<Vec<_>, _>>()?;
    let whole = whole_cycles(connection, &rows, &alike)?;
    // Beside coverage, a result without any is a run that crashed, and not news of an older run.
    let only_results = rows.iter().all(|row| row.fingerprint().is_none());
    let (mut new, mut taken, mut completed) = (Vec::new(), HashSet::default(), 0);
    let mut complete = connection.prepare(
        "UPDATE runs SET status = coalesce(status, ?2), cost = coalesce(cost, ?3), defects = coalesce(?4, defects)
         WHERE id = ?1 AND (status ISNULL AND ?2 NOT NULL OR cost ISNULL AND ?3 NOT NULL
                            OR ?4 NOT NULL AND defects IS NOT ?4)",
    )?;
    for (row, alike) in rows.into_iter().zip(alike) {
        let is_placed = row.cycle.is_some() || row.draft.run.time.is_some();
        let is_same =
            |stored: &&Stored| is_placed || stored.written == row.draft.written || whole.contains(&stored.cycle);
        let same = match alike.iter().filter(is_same).find(|stored| taken.insert(stored.id)) {
            Some(stored) => Some(stored.id),
            None if only_results => run_awaiting(connection, &row)?.filter(|&id| taken.insert(id)),
            None => None,
        };
        match same {
            Some(id) => completed += complete.execute(params![id, row.status(), row.cost, row.draft.run.defects])?,
            None => new.push(row),
        }
    }
    Ok((new, completed))
}

fn stored(row: &rusqlite::Row) -> rusqlite::Result<Stored> {
    let (id, cycle, written, status, cost): (_, _, _, Option<String>, _) = row.try_into()?;
    Ok(Stored { id, cycle, written, status: status_named(status.as_deref()), cost })
}

/// The stored runs with a row's content, within its cycle if it names one.
fn alike(connection: &Connection, row: &Row) -> Result<Vec<Stored>, Fault> {
    let in_cycle = if row.cycle.is_some() { "cycle = (SELECT id FROM cycles WHERE name = ?5)" } else { "?5 ISNULL" };
    let select = format!(
        "SELECT id, cycle, written, status, cost FROM runs INDEXED BY runs_by_content
         WHERE test = ?1 AND seed IS ?2 AND fingerprint IS ?3 AND {in_cycle}"
    );
    // An export dates the runs that had no date by their files.
    let mut statement = connection
        .prepare_cached(&format!("{select} AND time IS ?4 UNION ALL {select} AND time ISNULL AND {WHEN} = ?4"))?;
    let key = params![row.test, row.draft.run.seed, row.fingerprint(), row.draft.run.time, row.cycle];
    let mut alike = statement.query_map(key, stored)?.collect::<Result<Vec<_>, _>>()?;
    alike.retain(|stored| row.agrees_with(stored));
    Ok(alike)
}

/// The cycles that hold all the rows which name none, or that lie wholly among those rows.
fn whole_cycles(connection: &Connection, rows: &[Row], alike: &[Vec<Stored>]) -> Result<HashSet<i64>, Fault> {
    let unnamed = || rows.iter().zip(alike).filter(|(row, _)| row.cycle.is_none());
    let (mut shared, mut paired) = (HashMap::<i64, i64>::default(), HashSet::default());
    for (_, alike) in unnamed() {
        // A row pairs with at most one run of each cycle, and a run with at most one row.
        for same_cycle in alike.chunk_by(|a, b| a.cycle == b.cycle) {
            if let Some(stored) = same_cycle.iter().find(|stored| paired.insert(stored.id)) {
                *shared.entry(stored.cycle).or_default() += 1;
            }
        }
    }
    let mut has_more = connection.prepare("SELECT 1 FROM runs WHERE cycle = ? LIMIT 1 OFFSET ?")?;
    let (all, mut whole) = (unnamed().count() as i64, HashSet::default());
    for (cycle, shared) in shared {
        if shared == all || !has_more.exists([cycle, shared])? {
            whole.insert(cycle);
        }
    }
    Ok(whole)
}

/// For a result with a seed: the last run of that seed whose coverage was imported, in its cycle if it names one.
fn run_awaiting(connection: &Connection, row: &Row) -> Result<Option<i64>, Fault> {
    let mut statement = connection.prepare_cached(
        "SELECT id, cycle, written, status, cost FROM runs INDEXED BY runs_by_content
         WHERE test = ?1 AND seed = ?2 AND fingerprint NOT NULL
           AND (?3 ISNULL OR cycle = (SELECT id FROM cycles WHERE name = ?3)) ORDER BY id DESC",
    )?;
    let run = statement.query_row(params![row.test, row.draft.run.seed, row.cycle], stored).optional()?;
    Ok(run.filter(|run| row.agrees_with(run)).map(|run| run.id))
}

/// The last cycle imported, if it holds only results, and some are of these runs: their coverage has come later.
pub(super) fn cycle_awaiting(connection: &Connection, rows: &[Row]) -> Result<Option<String>, Fault> {
    let last = "SELECT id, name FROM (SELECT * FROM cycles ORDER BY id DESC LIMIT 1) AS last
                WHERE NOT EXISTS (SELECT 1 FROM runs WHERE cycle = last.id AND fingerprint NOT NULL)";
    let Some((cycle, name)) = connection.query_row(last, [], |row| <(i64, String)>::try_from(row)).optional()? else {
        return Ok(None);
    };
    let mut has_result = connection.prepare("SELECT 1 FROM runs WHERE test = ? AND seed = ? AND cycle = ?")?;
    for row in rows.iter().filter(|row| row.cycle.is_none() && row.fingerprint().is_some() && row.status().is_none()) {
        if has_result.exists(params![row.test, row.draft.run.seed, cycle])? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
