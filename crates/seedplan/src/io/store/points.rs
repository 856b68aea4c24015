//! The points of a store. Each keeps its id for life, so an edit changes names and leaves every run's blobs alone.

use std::cell::OnceCell;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, params};

use super::blobs::Codec;
use super::format::follows_edits;
use super::{MAX_COUNT, adapted, all, cycles, damaged};
use crate::base::error::Fault;
use crate::base::kernel::mix;
use crate::base::{Id, PointId};
use crate::history::follow::{Followed, Follower, KnownPoints, LastSeen, Occasion, Version, distinct};
use crate::history::order::{Timing, oldest_first};
use crate::history::{History, Location, Point};

/// The points, by id and under today's names, and whether any of them has had another name.
pub(super) fn read_points(connection: &Connection) -> Result<(Vec<Point>, bool), Fault> {
    let select = adapted(connection, "SELECT name, kind, goal, points.file, points.line FROM points ORDER BY id")?;
    let mut points = all(connection, &select, |row| {
        let (name, kind, goal, file, line): (_, _, _, Option<_>, Option<_>) = row.try_into()?;
        Ok(Point { name, kind, goal, location: file.zip(line).map(|(file, line)| Location { file, line }) })
    })?;
    let ends = "SELECT coalesce(min(id), 0), coalesce(max(id), -1) FROM points";
    if connection.query_row(ends, [], |row| <(i64, i64)>::try_from(row))? != (0, points.len() as i64 - 1) {
        return Err(damaged("some of its points are missing"));
    }
    let blob: Option<Vec<u8>> = match follows_edits(connection)? {
        true => connection.query_row("SELECT names FROM renamed", [], |row| row.get(0)).optional()?,
        false => None,
    };
    if let Some(blob) = &blob {
        let names = Codec::names(blob, points.len()).map_err(damaged)?;
        points.iter_mut().zip(names).for_each(|(point, name)| point.name = name);
    }
    Ok((points, blob.is_some()))
}

/// By source file.
pub(super) fn read_last_seen(connection: &Connection) -> Result<HashMap<String, LastSeen>, Fault> {
    let file = |row: &rusqlite::Row| Ok((row.get(0)?, LastSeen { cycle: row.get(1)?, revision: row.get(2)? }));
    Ok(all(connection, "SELECT path, cycle, revision FROM sources", file)?.into_iter().collect())
}

/// A store's points while runs are added to it.
#[derive(Default)]
pub(super) struct StoredPoints {
    pub follower: Follower,
    /// By id.
    goals: Vec<u16>,
    /// What the tables `renamed` and `sources` hold.
    saved: (Followed, HashMap<String, LastSeen>),
}

impl StoredPoints {
    pub fn read(connection: &Connection) -> Result<Self, Fault> {
        let ((points, _), last_seen) = (read_points(connection)?, read_last_seen(connection)?);
        let known = KnownPoints::new(points.iter().map(|point| (&*point.name, &*point.kind)), &last_seen);
        let goals = points.iter().map(|point| point.goal).collect();
        Ok(Self { follower: Follower::new(known), goals, saved: (Followed::default(), last_seen) })
    }

    pub fn len(&self) -> usize {
        self.goals.len()
    }

    /// Finds the points of a version, and stores those that are new. Returns the id of its build, if it has one.
    pub fn add(
        &mut self,
        connection: &Connection,
        history: &History,
        version: &Version,
        occasion: Occasion,
    ) -> Result<Option<i64>, Fault> {
        let listed = version.points(history);
        let mut insert = connection.prepare_cached(
            // A point that has moved away may still have this name in the table. `renamed` then has the true one.
            "INSERT INTO points (id, name, kind, goal)
             VALUES (?1, iif(EXISTS (SELECT 1 FROM points WHERE name = ?2), ?2 || ' #' || ?1, ?2), ?3, ?4)",
        )?;
        for point in self.follower.follow(history, &listed, version.build.is_some(), occasion) {
            let ((name, kind), goal) = (history.name_and_kind(point), history.goal_of(point));
            insert.execute(params![self.goals.len() as i64, name, kind, goal])?;
            self.goals.push(goal);
        }
        let mut update = connection.prepare_cached(
            "UPDATE points SET goal = ?, file = coalesce(?, file), line = coalesce(?, line) WHERE id = ?",
        )?;
        for point in listed.iter() {
            let (id, goal) = (self.follower.id_of(point).index(), history.goal_of(point));
            let (file, line) = history.stated_location(point).map(|location| (&location.file, location.line)).unzip();
            if std::mem::replace(&mut self.goals[id], goal) != goal || file.is_some() {
                update.execute(params![goal, file, line, id as i64])?;
            }
        }
        let declared = || self.follower.translate(&listed).iter().collect::<Vec<_>>();
        version.build.map(|build| add_build(connection, &declared(), history.dialect_of(build))).transpose()
    }

    /// Writes today's names, and when each source file was last seen.
    pub fn save(&mut self, connection: &Connection) -> Result<(), Fault> {
        let (known, (saved_edits, saved_files)) = (&self.follower.known, &mut self.saved);
        let has_other_names = || Ok::<_, Fault>(self.follower.has_found_edits() || has_renamed(connection)?);
        let named: Option<i64> = connection.query_row("SELECT points FROM renamed", [], |row| row.get(0)).optional()?;
        if has_other_names()? && (known.followed != *saved_edits || named != Some(self.goals.len() as i64)) {
            let blob = Codec::new().pack_names(distinct(known.names()).iter().map(|(_, name)| name))?;
            connection.execute("REPLACE INTO renamed VALUES (1, ?, ?)", params![self.goals.len() as i64, blob])?;
            *saved_edits = known.followed;
        }
        let files: HashMap<_, _> = known.last_seen().map(|(path, seen)| (path.to_owned(), seen.clone())).collect();
        if files != *saved_files {
            connection.execute("DELETE FROM sources", [])?;
            let mut insert = connection.prepare("INSERT INTO sources VALUES (?, ?, ?)")?;
            for (path, LastSeen { cycle, revision }) in known.last_seen() {
                insert.execute(params![path, cycle, revision])?;
            }
            *saved_files = files;
        }
        Ok(())
    }

    /// A run's hit points and their counts as blobs. It must be of the version that was added last.
    pub fn pack(
        &self,
        codec: &mut Codec,
        counts: impl Iterator<Item = (PointId, u16)>,
    ) -> std::io::Result<[Vec<u8>; 2]> {
        let in_store = |(point, count): (PointId, u16)| {
            let id = self.follower.id_of(point);
            (id, count.min(self.goals.get(id.index()).map_or(MAX_COUNT, |&goal| goal.max(MAX_COUNT))))
        };
        let mut counts: Vec<_> = counts.map(in_store).collect();
        // After edits the ids still come in long ascending stretches, which this sort merges.
        counts.sort_by_key(|&(point, _)| point);
        let (hit, counts): (Vec<_>, Vec<_>) = counts.into_iter().unzip();
        Ok([codec.pack_points(&hit)?, codec.pack_counts(counts.into_iter())?])
    }
}

/// Whether some point has had another name.
pub(super) fn has_renamed(connection: &Connection) -> Result<bool, Fault> {
    Ok(follows_edits(connection)? && connection.prepare("SELECT 1 FROM renamed")?.exists([])?)
}

/// The id of a build, which is added if it is new. `declared` is ascending.
fn add_build(connection: &Connection, declared: &[PointId], dialect: Option<&str>) -> Result<i64, Fault> {
    let ids = declared.iter().map(|point| point.index() as u64);
    let words = dialect.unwrap_or_default().bytes().map(u64::from).chain(ids);
    let digest = words.fold(1, |digest, word| mix(digest ^ word).wrapping_add(1)) as i64;
    let mut select = connection.prepare_cached("SELECT id FROM builds WHERE digest = ?")?;
    match select.query_row([digest], |row| row.get(0)).optional()? {
        Some(id) => Ok(id),
        None => {
            let mut insert = connection.prepare_cached("INSERT INTO builds VALUES (NULL, ?, ?, ?)")?;
            Ok(insert.insert(params![digest, dialect, Codec::new().pack_points(declared)?])?)
        }
    }
}

/// The order of a store's cycles, with those that are being added. It is worked out only if it is asked for.
pub(super) struct CycleOrder<'a> {
    connection: &'a Connection,
    added: Vec<(&'a str, Timing)>,
    places: OnceCell<HashMap<String, usize>>,
}

impl<'a> CycleOrder<'a> {
    /// `added` holds the cycle and time of each new run.
    pub fn new(connection: &'a Connection, added: Vec<(&'a str, Timing)>) -> Self {
        Self { connection, added, places: OnceCell::new() }
    }

    pub fn precedes(&self, one: &str, other: &str) -> bool {
        let place = |cycle| self.places.get_or_init(|| self.places()).get(cycle);
        one != other && place(one).zip(place(other)).is_some_and(|(one, other)| one < other)
    }

    fn places(&self) -> HashMap<String, usize> {
        // A store that cannot list its cycles fails the import at its next step.
        let stored = cycles(self.connection).unwrap_or_default();
        let (mut cycles, mut indices) = (Vec::new(), HashMap::default());
        for (name, timing) in stored.iter().map(|cycle| (&*cycle.name, cycle.timing)).chain(self.added.iter().copied())
        {
            let index = *indices.entry(name).or_insert(cycles.len());
            cycles.resize(indices.len(), (Some(name), timing));
            cycles[index].1 = cycles[index].1.or_later(timing);
        }
        let name = |index: usize| cycles[index].0.unwrap_or_default().to_owned();
        oldest_first(&cycles).into_iter().map(name).zip(0..).collect()
    }
}
