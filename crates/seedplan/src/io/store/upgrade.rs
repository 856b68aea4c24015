//! Follows the edits in a store of format 1 or 2, which has a point for every name. Its runs are renumbered once.

use rusqlite::{Connection, params};

use super::blobs::Codec;
use super::import::is_default_name;
use super::load::unfollowed_history;
use super::points::StoredPoints;
use super::{all, damaged};
use crate::base::error::Fault;
use crate::history::follow::Occasion;

pub(super) fn follow_stored_runs(connection: &Connection) -> Result<(), Fault> {
    let history = unfollowed_history(connection)?;
    let Some(versions) = history.versions_to_follow() else { return Ok(()) };
    let run_ids: Vec<i64> = all(connection, "SELECT id FROM runs ORDER BY id", |row| row.get(0))?;
    if run_ids.len() != history.runs().len() {
        return Err(damaged("some of its tests or cycles are missing"));
    }
    connection.execute("DELETE FROM points", [])?;
    let (mut points, mut codec) = (StoredPoints::default(), Codec::new());
    for version in versions {
        let cycle = version.cycle.map(|cycle| &history.cycles()[cycle]);
        let build = points.add(
            connection,
            &history,
            &version,
            Occasion { cycle, is_one_cycle: !cycle.is_some_and(is_default_name), sources: None, precedes: &|_| false },
        )?;
        if version.points(&history).iter().all(|point| points.follower.id_of(point) == point) {
            continue;
        }
        for (id, coverage) in
            version.runs.iter().filter_map(|&run| Some((run_ids[run], history.runs()[run].coverage.as_ref()?)))
        {
            let blob: Vec<u8> =
                connection.query_row("SELECT counts FROM counts WHERE run = ?", [id], |row| row.get(0))?;
            let counts = codec.counts(&blob, &coverage.hits).map_err(damaged)?;
            let [hits, counts] = points.pack(&mut codec, coverage.hits.iter().zip(counts))?;
            connection.execute("UPDATE hits SET points = ? WHERE run = ?", params![hits, id])?;
            connection.execute("UPDATE counts SET counts = ? WHERE run = ?", params![counts, id])?;
            connection.execute("UPDATE runs SET build = ? WHERE id = ?", params![build, id])?;
        }
    }
    connection.execute("DELETE FROM builds WHERE id NOT IN (SELECT build FROM runs WHERE build NOT NULL)", [])?;
    points.save(connection)
}
