//! Adds files to a store. The work depends on what is added, and not on what the store holds.

use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::blobs::Codec;
use super::known::{self, NEW_CYCLE, Row};
use super::{MAX_COUNT, Store, cost_unit};
use crate::base::error::{Fault, Result, invalid};
use crate::base::kernel::mix;
use crate::base::watch::Watch;
use crate::base::{BuildId, Cost, CostUnit, Id, PointId};
use crate::history::order::Timing;
use crate::history::same_run::RunFacts;
use crate::history::{Builder, History, Run};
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
    let gathered = gather(inputs, options, Builder::keeping_counts(1), watch)?;
    Ok(Imported { left_out: gathered.left_out, ..add(store, gathered.builder, cycle, watch)? })
}

/// Adds the runs of a builder that keeps its counts.
pub(super) fn add(store: &Path, builder: Builder, cycle: Option<&str>, watch: &Watch) -> Result<Imported> {
    let history = builder.finish_for_store();
    if history.probabilities().is_some() {
        invalid!("a store keeps runs, and a probability table has none; give the table to each command instead");
    }
    let add = |connection: &Connection| Writer { connection, history: &history }.add(cycle, &mut Vec::new(), watch);
    let imported = Store::create(store)?.write(add)?;
    Ok(Imported { history, ..imported })
}

/// What the store makes of one of a history's points.
pub(super) struct PointInStore {
    id: PointId,
    max_count: u16,
}

pub(super) struct Writer<'a> {
    pub connection: &'a Connection,
    pub history: &'a History,
}

impl<'a> Writer<'a> {
    /// `points` holds those of the history's first points that an earlier call has stored.
    pub fn add(
        &self,
        cycle: Option<&'a str>,
        points: &mut Vec<PointInStore>,
        watch: &Watch,
    ) -> Result<Imported, Fault> {
        let (mut rows, completed) = known::new_rows(self.connection, self.rows(cycle)?)?;
        // Oldest first, so that ids break ties in time.
        rows.sort_by_key(|row| row.run.recency);
        let cycles = if rows.is_empty() { Vec::new() } else { self.insert_all(&rows, points, watch)? };
        for (cycle, name) in self.history.cycles().iter() {
            if let Some(revision) = self.history.revision_of(cycle) {
                self.connection.execute("UPDATE cycles SET revision = ? WHERE name = ?", [revision, name])?;
            }
        }
        let known = self.history.runs().len() - rows.len();
        Ok(Imported { added: rows.len(), known, completed, cycles, ..Imported::default() })
    }

    /// Stores the tests, and describes the runs in the store's terms. Those that name no cycle get `cycle`.
    fn rows(&self, cycle: Option<&'a str>) -> Result<Vec<Row<'a>>, Fault> {
        let (history, scale) = (self.history, self.cost_scale()?);
        let tests = history.tests().iter().map(|(_, name)| self.named("tests", name)).collect::<Result<Vec<_>, _>>()?;
        for (test, cost) in history.stated_costs() {
            self.connection
                .execute("UPDATE tests SET cost = ? WHERE id = ?", params![cost * scale, tests[test.index()]])?;
        }
        let with_id = |name| Ok::<_, Fault>((name, self.id_of("cycles", name)?.unwrap_or(NEW_CYCLE)));
        let cycles = history.cycles().iter().map(|(_, name)| with_id(name)).collect::<Result<Vec<_>, _>>()?;
        let given_cycle = cycle.map(with_id).transpose()?;
        let row = |run: &'a Run| {
            let (name, id) = run.cycle.map(|cycle| cycles[cycle.index()]).or(given_cycle).unzip();
            let (test, cost) = (tests[run.test.index()], run.cost.map(|cost| cost * scale));
            Row { run, cycle: name, facts: RunFacts { test, cycle: id, cost, ..RunFacts::of(run) } }
        };
        Ok(history.runs().iter().map(row).collect())
    }

    /// Returns the cycles that the rows went into.
    fn insert_all(&self, rows: &[Row], points: &mut Vec<PointInStore>, watch: &Watch) -> Result<Vec<String>, Fault> {
        watch.begin("storing", rows.len() as u64);
        self.add_points(points)?;
        let (default_cycle, points) = (self.new_cycle_name(rows)?, &points[..]);
        let (mut cycle_names, mut cycles, mut builds) = (Vec::new(), HashMap::default(), HashMap::default());
        for rows in rows.chunks(RUNS_AT_ONCE) {
            let packed: Vec<_> =
                rows.par_iter().map_init(Codec::new, |codec, row| pack(codec, row.run, points)).collect();
            for (row, blobs) in rows.iter().zip(packed) {
                let name = row.cycle.unwrap_or(&default_cycle);
                if !cycles.contains_key(name) {
                    cycles.insert(name, self.named("cycles", name)?);
                    cycle_names.push(name.to_owned());
                }
                let build = row.run.coverage.as_ref().and_then(|coverage| coverage.build);
                if let Some(build) = build.filter(|build| !builds.contains_key(build)) {
                    builds.insert(build, self.build(build, points)?);
                }
                self.insert(row, cycles[name], build.map(|build| builds[&build]), blobs?)?;
            }
            watch.advance(rows.len() as u64);
        }
        Ok(cycle_names)
    }

    /// What the history's costs are multiplied by to be in the store's unit, which the first costs set.
    fn cost_scale(&self) -> Result<f64, Fault> {
        let Some(unit) = self.history.cost_unit() else { return Ok(1.0) };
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

    fn id_of(&self, table: &str, name: &str) -> Result<Option<i64>, Fault> {
        self.find(&format!("SELECT id FROM {table} WHERE name = ?"), [name])
    }

    /// The id of a test or cycle, which is added if it is new.
    fn named(&self, table: &str, name: &str) -> Result<i64, Fault> {
        match self.id_of(table, name)? {
            Some(id) => Ok(id),
            None => {
                Ok(self.connection.prepare_cached(&format!("INSERT INTO {table} (name) VALUES (?)"))?.insert([name])?)
            }
        }
    }

    /// The time of the last run that names no cycle, with a number after it if a cycle has that name.
    fn new_cycle_name(&self, rows: &[Row]) -> Result<String, Fault> {
        if let Some(name) = known::cycle_awaiting(self.connection, rows)? {
            return Ok(name);
        }
        let latest =
            rows.iter().filter(|row| row.cycle.is_none()).map(|row| Timing::of(row.run).seconds()).max().unwrap_or(0);
        let time = jiff::Timestamp::from_second(latest).unwrap_or_default().strftime(DEFAULT_NAME).to_string();
        let (mut name, mut number) = (time.clone(), 1);
        while self.id_of("cycles", &name)?.is_some() {
            number += 1;
            name = format!("{time}_{number}");
        }
        Ok(name)
    }

    /// Stores the points that `stored` does not have yet. Ids have no gaps.
    fn add_points(&self, stored: &mut Vec<PointInStore>) -> Result<(), Fault> {
        let history = self.history;
        let mut next = self.find("SELECT coalesce(max(id) + 1, 0) FROM points", [])?.unwrap_or(0);
        let mut select = self.connection.prepare("SELECT id, goal FROM points WHERE name = ?")?;
        let mut upsert = self.connection.prepare(
            "INSERT INTO points (id, name, kind, goal, file, line) VALUES (?, ?, ?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET goal = ?4, file = coalesce(?5, file), line = coalesce(?6, line)",
        )?;
        for (point, name) in history.points().iter().skip(stored.len()) {
            let (kind, goal) = (&history.kinds()[history.kind_of(point)], history.goal_of(point));
            let (file, line) = history.location_of(point).map(|location| (&location.file, location.line)).unzip();
            let (known_id, known_goal) =
                select.query_row([name], |row| <(i64, u16)>::try_from(row)).optional()?.unzip();
            let id = known_id.unwrap_or(next);
            if known_goal != Some(goal) || file.is_some() {
                upsert.execute(params![id, name, kind, goal, file, line])?;
            }
            next += i64::from(known_id.is_none());
            stored.push(PointInStore { id: PointId::at(id as usize), max_count: goal.max(MAX_COUNT) });
        }
        Ok(())
    }

    /// The id of a build, which is added if it is new.
    fn build(&self, build: BuildId, points: &[PointInStore]) -> Result<i64, Fault> {
        let dialect = self.history.dialect_of(build);
        let mut declared: Vec<_> =
            self.history.declared_by(build).iter().map(|point| points[point.index()].id).collect();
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
        let run = row.run;
        let knobs = run.knobs.as_ref().map(|knobs| serde_json::json!(knobs).to_string());
        let files = run.coverage.iter().flat_map(|coverage| &coverage.files);
        let files: Vec<_> =
            files.map(|file| std::path::absolute(file).as_ref().unwrap_or(file).display().to_string()).collect();
        let values = params![
            cycle,
            row.facts.test,
            run.seed,
            row.status(),
            row.facts.cost,
            run.time,
            run.origin.written,
            row.fingerprint(),
            build,
            files.join("\n"),
            run.defects,
            run.signature,
            knobs,
            row.uid(),
            run.is_listed_again.then_some(true)
        ];
        let insert = "INSERT INTO runs (cycle, test, seed, status, cost, time, written, fingerprint, build, files,
                                        defects, signature, knobs, uid, again)
                      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let id = self.connection.prepare_cached(insert)?.insert(values)?;
        if let Some([hits, counts]) = blobs {
            self.connection.prepare_cached("INSERT INTO hits VALUES (?, ?)")?.execute(params![id, hits])?;
            self.connection.prepare_cached("INSERT INTO counts VALUES (?, ?)")?.execute(params![id, counts])?;
        }
        Ok(())
    }
}

/// A run's hit points and their counts as blobs, in the store's numbering.
fn pack(codec: &mut Codec, run: &Run, points: &[PointInStore]) -> std::io::Result<Option<[Vec<u8>; 2]>> {
    let Some(counts) = run.coverage.as_ref().and_then(|coverage| coverage.counts.as_ref()) else { return Ok(None) };
    let in_store = |(point, count): (PointId, u16)| {
        let PointInStore { id, max_count } = points[point.index()];
        (id, count.min(max_count))
    };
    let mut counts: Vec<_> = counts.iter().map(in_store).collect();
    counts.sort_unstable_by_key(|&(point, _)| point);
    let (hit, counts): (Vec<_>, Vec<_>) = counts.into_iter().unzip();
    Ok(Some([codec.pack_points(&hit)?, codec.pack_counts(counts.into_iter())?]))
}
