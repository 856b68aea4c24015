//! Adds files to a store. The work depends on what is added, and not on what the store holds.

use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::blobs::Codec;
use super::repeats::{self, Row};
use super::{MAX_COUNT, Store, cost_unit};
use crate::base::error::{Fault, Result, invalid};
use crate::base::kernel::mix;
use crate::base::watch::Watch;
use crate::base::{BuildId, Cost, CostUnit, Id, PointId};
use crate::history::{Batch, Builder, Draft, History};
use crate::io::read::{LeftOut, ReadOptions, gather};

/// How many runs are compressed at once.
const RUNS_AT_ONCE: usize = 1024;

/// The name of a cycle whose runs name none, from their time.
const DEFAULT_NAME: &str = "%Y-%m-%d_%H%M";

pub(super) fn is_default_name(cycle: &str) -> bool {
    jiff::fmt::strtime::BrokenDownTime::parse_prefix(DEFAULT_NAME, cycle).is_ok()
}

/// What an import did.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    /// The runs that are new, with or without coverage.
    pub added: usize,
    /// The runs that the store had already.
    pub known: usize,
    /// Those of them that gained a status, a cost or defects.
    pub completed: usize,
    /// The cycles that runs were added to.
    pub cycles: Vec<String>,
    /// The files that were not read.
    pub left_out: LeftOut,
    /// What was read.
    pub history: History,
}

/// Reads files and folders, and adds their runs to the store at `store`, which is made if need be.
///
/// Runs whose input names no cycle go into `cycle`, or else into a new one named for the time of their files.
pub fn import(
    store: &Path,
    inputs: &[impl AsRef<Path>],
    options: &ReadOptions,
    cycle: Option<&str>,
    watch: &Watch,
) -> Result<Imported> {
    if store.exists() {
        // A file that will be refused is refused before the long work.
        Store::connect(store)?;
    }
    let gathered = gather(inputs, options, Builder::keeping_counts(), watch)?;
    let batch = gathered.builder.into_batch();
    if batch.history.probabilities().is_some() {
        invalid!("a store keeps runs, and a probability table has none; give the table to each command instead");
    }
    let add = |connection: &Connection| Writer { connection, batch: &batch }.add(cycle, &mut Vec::new(), watch);
    let imported = Store::create(store)?.write(add)?;
    Ok(Imported { left_out: gathered.left_out, history: batch.into_history(), ..imported })
}

pub(super) struct Writer<'a> {
    pub connection: &'a Connection,
    pub batch: &'a Batch,
}

impl Writer<'_> {
    /// `points` is what [`Self::add_points`] has made of the first points of the batch.
    pub fn add(&self, cycle: Option<&str>, points: &mut Vec<(PointId, u16)>, watch: &Watch) -> Result<Imported, Fault> {
        let Batch { history, drafts, .. } = self.batch;
        let (scale, tests) = (self.cost_scale()?, history.tests());
        let tests: Vec<i64> = tests.iter().map(|(_, name)| self.named("tests", name)).collect::<Result<_, _>>()?;
        for (test, cost) in history.stated_costs() {
            self.connection
                .execute("UPDATE tests SET cost = ? WHERE id = ?", params![cost * scale, tests[test.index()]])?;
        }
        let rows = drafts.iter().map(|draft| Row {
            draft,
            test: tests[draft.run.test.index()],
            cycle: draft.run.cycle.map(|cycle| &history.cycles()[cycle]).or(cycle),
            cost: draft.run.cost.map(|cost| cost * scale),
        });
        let (mut rows, completed) = repeats::sort_out(self.connection, rows.collect())?;
        // Oldest first, so that ids break ties in time.
        rows.sort_by_key(|row| row.draft.run.recency);
        let mut imported =
            Imported { added: rows.len(), known: drafts.len() - rows.len(), completed, ..Imported::default() };
        if rows.is_empty() {
            return Ok(imported);
        }

        watch.begin("storing", rows.len() as u64);
        self.add_points(points)?;
        let (unnamed, points) = (self.new_cycle_name(&rows)?, &points[..]);
        let (mut cycles, mut builds) = (HashMap::default(), HashMap::default());
        for rows in rows.chunks(RUNS_AT_ONCE) {
            let pack = |codec: &mut Codec, row: &Row| pack(codec, row.draft, points);
            for (row, blobs) in rows.iter().zip(rows.par_iter().map_init(Codec::new, pack).collect::<Vec<_>>()) {
                let name = row.cycle.unwrap_or(&unnamed);
                if !cycles.contains_key(name) {
                    cycles.insert(name, self.named("cycles", name)?);
                    imported.cycles.push(name.to_owned());
                }
                let build = row.draft.run.coverage.as_ref().and_then(|coverage| coverage.build);
                if let Some(build) = build.filter(|build| !builds.contains_key(build)) {
                    builds.insert(build, self.build(build, points)?);
                }
                self.insert(row, cycles[name], build.map(|build| builds[&build]), blobs?)?;
            }
            watch.advance(rows.len() as u64);
        }
        Ok(imported)
    }

    /// What the batch's costs are multiplied by to be in the store's unit, which the first costs set.
    fn cost_scale(&self) -> Result<f64, Fault> {
        let Some(unit) = self.batch.history.cost_unit() else { return Ok(1.0) };
        let seconds = if let CostUnit::Seconds(seconds) = unit { Some(seconds) } else { None };
        self.connection.execute("INSERT OR IGNORE INTO settings VALUES (1, ?)", [seconds])?;
        let scale = Cost { amount: 1.0, unit }.converted(cost_unit(self.connection)?.unwrap_or(unit));
        scale.ok_or_else(|| match seconds {
            Some(_) => "the store's costs are bare numbers, and these are durations; name the column `cost`, or use another store".into(),
            None => "the store's costs are durations, and these are bare numbers; name the column `seconds`, or use another store".into(),
        })
    }

    /// The id that `select` finds, if it finds one.
    fn find(&self, select: &str, key: impl Params) -> Result<Option<i64>, Fault> {
        Ok(self.connection.prepare_cached(select)?.query_row(key, |row| row.get(0)).optional()?)
    }

    /// The id of a test or cycle, which is added if it is new.
    fn named(&self, table: &str, name: &str) -> Result<i64, Fault> {
        match self.find(&format!("SELECT id FROM {table} WHERE name = ?"), [name])? {
            Some(id) => Ok(id),
            None => {
                Ok(self.connection.prepare_cached(&format!("INSERT INTO {table} (name) VALUES (?)"))?.insert([name])?)
            }
        }
    }

    /// The time of the last run that names no cycle, with a number after it if a cycle has that name.
    fn new_cycle_name(&self, rows: &[Row]) -> Result<String, Fault> {
        if let Some(name) = repeats::cycle_awaiting(self.connection, rows)? {
            return Ok(name);
        }
        let latest = rows.iter().filter(|row| row.cycle.is_none()).map(|row| row.draft.when()).max().unwrap_or(0);
        let time = jiff::Timestamp::from_second(latest).unwrap_or_default().strftime(DEFAULT_NAME).to_string();
        let (mut name, mut number) = (time.clone(), 1);
        while self.find("SELECT id FROM cycles WHERE name = ?", [&name])?.is_some() {
            number += 1;
            name = format!("{time}_{number}");
        }
        Ok(name)
    }

    /// Completes `ids`, by point of the batch: its id in the store, and its highest count. Ids have no gaps.
    fn add_points(&self, ids: &mut Vec<(PointId, u16)>) -> Result<(), Fault> {
        let history = &self.batch.history;
        let mut next = self.find("SELECT coalesce(max(id) + 1, 0) FROM points", [])?.unwrap_or(0);
        let mut select = self.connection.prepare("SELECT id, goal FROM points WHERE name = ?")?;
        let mut upsert = self
            .connection
            .prepare("INSERT INTO points VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET goal = ?4")?;
        for ((point, name), &goal) in history.points().iter().zip(&self.batch.goals).skip(ids.len()) {
            let known: Option<(i64, u16)> = select.query_row([name], |row| row.try_into()).optional()?;
            let id = known.map_or(next, |(id, _)| id);
            if known.is_none_or(|(_, before)| before != goal) {
                upsert.execute(params![id, name, &history.kinds()[history.kind_of(point)], goal])?;
            }
            next += i64::from(known.is_none());
            ids.push((PointId::at(id as usize), goal.max(MAX_COUNT)));
        }
        Ok(())
    }

    fn build(&self, build: BuildId, points: &[(PointId, u16)]) -> Result<i64, Fault> {
        let (history, dialect) = (&self.batch.history, self.batch.history.dialect_of(build));
        let mut declared: Vec<_> = history.declared_by(build).iter().map(|point| points[point.index()].0).collect();
        declared.sort_unstable();
        let words =
            dialect.unwrap_or_default().bytes().map(u64::from).chain(declared.iter().map(|point| point.index() as u64));
        let digest = words.fold(1, |digest, word| mix(digest ^ word).wrapping_add(1)) as i64;
        match self.find("SELECT id FROM builds WHERE digest = ?", [digest])? {
            Some(id) => Ok(id),
            None => {
                let mut insert = self.connection.prepare_cached("INSERT INTO builds VALUES (NULL, ?, ?, ?)")?;
                Ok(insert.insert(params![digest, dialect, Codec::new().pack_points(&declared)?])?)
            }
        }
    }

    fn insert(&self, row: &Row, cycle: i64, build: Option<i64>, blobs: Option<[Vec<u8>; 2]>) -> Result<(), Fault> {
        let Draft { run, written, .. } = row.draft;
        let files = run.coverage.iter().flat_map(|coverage| &coverage.files);
        let files: Vec<_> =
            files.map(|file| std::path::absolute(file).as_ref().unwrap_or(file).display().to_string()).collect();
        let values = params![
            cycle,
            row.test,
            run.seed,
            row.status(),
            row.cost,
            run.time,
            written,
            row.fingerprint(),
            build,
            files.join("\n"),
            run.defects
        ];
        let id = self
            .connection
            .prepare_cached("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
            .insert(values)?;
        for (insert, blob) in
            ["INSERT INTO hits VALUES (?, ?)", "INSERT INTO counts VALUES (?, ?)"].iter().zip(blobs.iter().flatten())
        {
            self.connection.prepare_cached(insert)?.execute(params![id, blob])?;
        }
        Ok(())
    }
}

/// A run's hit points and their counts as blobs, in the store's numbering.
fn pack(codec: &mut Codec, draft: &Draft, points: &[(PointId, u16)]) -> std::io::Result<Option<[Vec<u8>; 2]>> {
    let Some(counts) = &draft.counts else { return Ok(None) };
    let renumber = |(point, count): (PointId, u16)| (points[point.index()].0, count.min(points[point.index()].1));
    let mut counts: Vec<_> = counts.iter().map(renumber).collect();
    counts.sort_unstable_by_key(|&(point, _)| point);
    let (hit, counts): (Vec<_>, Vec<_>) = counts.into_iter().unzip();
    Ok(Some([codec.pack_points(&hit)?, codec.pack_counts(counts.into_iter())?]))
}
