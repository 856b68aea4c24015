//! Reads a window of a store: into a history, or run by run with hit counts.

use std::path::PathBuf;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;
use rusqlite::Connection;

use super::blobs::Codec;
use super::{MAX_COUNT, Store, WHEN, Window, cost_unit, damaged, defects_column, sound_cost, status_named, within};
use crate::base::error::{Fault, Remedy, Result, invalid};
use crate::base::watch::Watch;
use crate::base::{Cost, CostUnit, Id, PointId, PointSet};
use crate::history::{Builder, Label, PointList, Status};

/// How many runs are decompressed at once.
const RUNS_AT_ONCE: usize = 4096;

pub(super) fn empty_window() -> Fault {
    Fault::mended_by(Remedy::Window, "it has no runs in this window; import some, or widen the window")
}

/// What a store's runs refer to.
#[derive(Debug)]
pub struct Catalogue {
    /// By [`PointId`]. It may hold points that no run of the window has.
    pub points: Vec<StoredPoint>,
    /// The unit of every cost.
    pub cost_unit: Option<CostUnit>,
    /// Costs that were given for a test itself, and not for one of its runs.
    pub test_costs: Vec<(String, f64)>,
    /// Whether some run names defects.
    pub has_defects: bool,
    builds: HashMap<i64, (PointSet, Option<String>)>,
}

/// A point in a store.
#[derive(Clone, Debug)]
pub struct StoredPoint {
    /// Its name.
    pub name: String,
    /// Its kind.
    pub kind: String,
    /// The hits that cover it.
    pub goal: u16,
}

/// A run in a store.
#[derive(Clone, Debug)]
pub struct StoredRun {
    /// The test.
    pub test: String,
    /// The seed.
    pub seed: Option<String>,
    /// The cycle.
    pub cycle: String,
    /// When it took place, or else when its file was written, in seconds since 1970.
    pub time: i64,
    /// How it ended, where that is known.
    pub status: Option<Status>,
    /// What it cost.
    pub cost: Option<f64>,
    /// The defects that it found, as they were written.
    pub defects: Option<String>,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
    /// The points that it hit at all, where it has coverage.
    pub hits: Option<PointSet>,
    /// How often it hit each of them, up to [`MAX_COUNT`].
    pub counts: Vec<u16>,
    written: i64,
    fingerprint: u64,
    build: Option<i64>,
}

impl Catalogue {
    /// The number of a run's build and the points that it declares, or `None` where it lists only its hits or has no coverage.
    pub fn declared_by(&self, run: &StoredRun) -> Option<(i64, &PointSet)> {
        self.builds.get_key_value(&run.build?).map(|(&build, (points, _))| (build, points))
    }

    /// What wrote a run's files, where coverage from different writers must not be added up.
    pub fn dialect_of(&self, run: &StoredRun) -> Option<&str> {
        self.builds.get(&run.build?)?.1.as_deref()
    }

    fn read(connection: &Connection) -> Result<Self, Fault> {
        let point = |row: &rusqlite::Row| row.try_into().map(|(name, kind, goal)| StoredPoint { name, kind, goal });
        let points = all(connection, "SELECT name, kind, goal FROM points ORDER BY id", point)?;
        let ends = "SELECT coalesce(min(id), 0), coalesce(max(id), -1) FROM points";
        if connection.query_row(ends, [], |row| <(i64, i64)>::try_from(row))? != (0, points.len() as i64 - 1) {
            return Err(damaged("some of its points are missing"));
        }
        let mut builds = HashMap::default();
        let build = |row: &rusqlite::Row| <(i64, Vec<u8>, _)>::try_from(row);
        for (id, blob, dialect) in all(connection, "SELECT id, points, dialect FROM builds", build)? {
            builds.insert(id, (Codec::new().points(&blob, points.len()).map_err(damaged)?, dialect));
        }
        let with_defects = format!("SELECT 1 FROM runs WHERE {} NOT NULL", defects_column(connection)?);
        let has_defects = connection.prepare(&with_defects)?.exists([])?;
        Ok(Self { points, cost_unit: cost_unit(connection)?, test_costs: test_costs(connection)?, has_defects, builds })
    }

    /// Hands over the runs of a window in the order of their import, a few thousand at a time.
    fn runs(
        &self,
        connection: &Connection,
        window: Window,
        with_counts: bool,
        mut take: impl FnMut(Vec<StoredRun>) -> bool,
    ) -> Result<(), Fault> {
        let mut statement = connection.prepare(&format!(
            "SELECT tests.name, seed, cycles.name, {WHEN}, status, runs.cost, files, written, fingerprint, build,
                    (SELECT points FROM hits WHERE run = runs.id), iif(?1, (SELECT counts FROM counts WHERE run = runs.id), NULL), {}
             FROM runs NOT INDEXED CROSS JOIN tests ON tests.id = test CROSS JOIN cycles ON cycles.id = cycle
             WHERE {} ORDER BY runs.id",
            defects_column(connection)?,
            within(connection, window)?
        ))?;
        let mut rows = statement.query_map([with_counts], |row| {
            let (test, seed, cycle, time, status, cost, files, written, fingerprint, build, hits, counts, defects): Columns =
                row.try_into()?;
            let (status, files) = (status_named(status.as_deref()), files.lines().map(PathBuf::from).collect());
            let fingerprint = fingerprint.unwrap_or(0) as u64;
            let run = StoredRun {
                test,
                seed,
                cycle,
                time,
                status,
                cost,
                defects,
                files,
                hits: None,
                counts: Vec::new(),
                written,
                fingerprint,
                build,
            };
            Ok((run, hits, counts))
        })?;
        let unpack = |codec: &mut Codec, (mut run, hits, counts): (StoredRun, Blob, Blob)| {
            run.cost = sound_cost(run.cost)?;
            run.hits = hits.map(|blob| codec.points(&blob, self.points.len())).transpose().map_err(damaged)?;
            if let Some(hits) = run.hits.as_ref().filter(|_| with_counts) {
                run.counts = codec.counts(&counts.unwrap_or_default(), hits).map_err(damaged)?;
            }
            Ok(run)
        };
        loop {
            let packed = rows.by_ref().take(RUNS_AT_ONCE).collect::<Result<Vec<_>, _>>()?;
            let runs = packed.into_par_iter().map_init(Codec::new, unpack).collect::<Result<Vec<_>, Fault>>()?;
            if runs.is_empty() || !take(runs) {
                return Ok(());
            }
        }
    }
}

type Blob = Option<Vec<u8>>;
type Columns = (
    String,
    Option<String>,
    String,
    i64,
    Option<String>,
    Option<f64>,
    String,
    i64,
    Option<i64>,
    Option<i64>,
    Blob,
    Blob,
    Option<String>,
);

pub(super) fn test_costs(connection: &Connection) -> Result<Vec<(String, f64)>, Fault> {
    let select = "SELECT name, cost FROM tests WHERE cost NOT NULL ORDER BY id";
    let costs: Vec<(String, f64)> = all(connection, select, |row| row.try_into())?;
    costs.iter().try_for_each(|&(_, cost)| sound_cost(Some(cost)).map(drop))?;
    Ok(costs)
}

pub(super) fn all<T>(
    connection: &Connection,
    select: &str,
    convert: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Fault> {
    Ok(connection.prepare(select)?.query_map([], convert)?.collect::<Result<_, _>>()?)
}

impl Store {
    /// Shows `visit` the runs of a window with their hit counts, a few thousand at a time, until it fails.
    pub fn visit<E>(
        &self,
        window: Window,
        mut visit: impl FnMut(&Catalogue, &[StoredRun]) -> Result<(), E>,
    ) -> Result<Result<Catalogue, E>> {
        self.read(|connection| {
            let (catalogue, mut result) = (Catalogue::read(connection)?, Ok(()));
            catalogue.runs(connection, window, true, |runs| {
                result = visit(&catalogue, &runs);
                result.is_ok()
            })?;
            Ok(result.map(|()| catalogue))
        })
    }

    /// Starts a history with the runs of a window. `builder` must be empty.
    pub(crate) fn load(&self, window: Window, at_least: u16, builder: &mut Builder, watch: &Watch) -> Result<()> {
        if at_least > MAX_COUNT {
            invalid!(
            Remedy::HitThreshold =>
            "a store keeps hit counts up to {MAX_COUNT}; read the files themselves, or ask for fewer hits"
            );
        }
        watch.begin("reading the store", 0);
        self.read(|connection| {
            let (catalogue, mut runs) = (Catalogue::read(connection)?, Vec::new());
            let goal = |point: PointId| catalogue.points[point.index()].goal.max(at_least);
            let needs_counts = at_least > 1 || catalogue.points.iter().any(|point| point.goal > 1);
            let mut used = FixedBitSet::with_capacity(catalogue.points.len());
            catalogue.runs(connection, window, needs_counts, |mut more| {
                more.iter().flat_map(|run| &run.hits).for_each(|hits| hits.add_to(&mut used));
                more.par_iter_mut().filter(|_| needs_counts).for_each(|StoredRun { hits, counts, .. }| {
                    let enough = |(point, count)| (count >= goal(point)).then_some(point);
                    *hits =
                        hits.as_ref().map(|hits| hits.iter().zip(std::mem::take(counts)).filter_map(enough).collect());
                });
                runs.extend(more);
                true
            })?;
            if runs.is_empty() {
                return Err(empty_window());
            }
            restore(&catalogue, runs, used, builder)
        })
    }
}

/// `used` holds the points that the runs hit.
fn restore(
    catalogue: &Catalogue,
    mut runs: Vec<StoredRun>,
    mut used: FixedBitSet,
    builder: &mut Builder,
) -> Result<(), Fault> {
    let mut builds: Vec<_> = runs.iter().filter_map(|run| catalogue.builds.get_key_value(&run.build?)).collect();
    builds.sort_unstable_by_key(|&(id, _)| id);
    builds.dedup_by_key(|&mut (id, _)| id);
    builds.iter().for_each(|(_, (declared, _))| declared.add_to(&mut used));

    // Points of other windows are left out. Mostly there is none, and then every set keeps its numbers.
    let (mut list, mut renumbered) = (PointList::default(), vec![PointId::default(); catalogue.points.len()]);
    for point in used.ones() {
        let StoredPoint { name, kind, goal } = &catalogue.points[point];
        renumbered[point] = list.add_with_goal(name, kind, (*goal).into());
    }
    let renumber = |set: &PointSet| set.iter().map(|point| renumbered[point.index()]).collect::<PointSet>();
    if !used.contains_all_in_range(..list.len()) {
        runs.par_iter_mut().for_each(|run| run.hits = run.hits.as_ref().map(renumber));
    }
    builder.add_points(Arc::new(list));
    let builds: HashMap<_, _> = builds
        .into_iter()
        .map(|(&id, (declared, dialect))| (id, builder.add_build(renumber(declared), dialect.as_deref())))
        .collect();

    let cost = |amount: f64| Cost { amount, unit: catalogue.cost_unit.unwrap_or(CostUnit::Plain) };
    for StoredRun {
        test,
        seed,
        cycle,
        time,
        status,
        cost: amount,
        defects,
        files,
        hits,
        written,
        fingerprint,
        build,
        ..
    } in runs
    {
        let label = Label {
            test: Some(test),
            seed,
            cycle: Some(cycle),
            time: Some(time),
            cost: amount.map(cost),
            status,
            defects,
        };
        let build = build.and_then(|build| builds.get(&build).copied());
        builder.add_finished(
            label,
            hits.map(|hits| crate::history::Coverage { hits, build, files }),
            written,
            fingerprint,
        )?;
    }
    for (test, amount) in &catalogue.test_costs {
        builder.state_known_cost(test, cost(*amount))?;
    }
    Ok(())
}
