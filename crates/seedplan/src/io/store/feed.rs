//! Keeps a store open for a regression that is under way. It is locked only while runs are added.

use std::path::Path;

use foldhash::HashSet;

use super::Store;
use super::import::Writer;
use super::points::StoredPoints;
use crate::base::CostUnit;
use crate::base::error::Result;
use crate::base::watch::Watch;
use crate::history::History;
use crate::io::git::Checkout;

pub(crate) struct Feed {
    store: Store,
    /// Kept from one write to the next, so that the builder's points are followed once.
    points: Option<StoredPoints>,
    /// SQLite changes this when another process writes, which may have moved the points.
    data_version: i64,
}

impl Feed {
    /// Opens a store, which is made if need be.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { store: Store::create(path)?, points: None, data_version: 0 })
    }

    pub fn cost_unit(&self) -> Result<Option<CostUnit>> {
        self.store.cost_unit()
    }

    /// The seeds of all its runs.
    pub fn seeds(&self) -> Result<Vec<String>> {
        self.store.read(|connection| {
            let mut select = connection.prepare("SELECT seed FROM runs WHERE seed NOT NULL")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// The seeds of a cycle's runs that have coverage.
    pub fn seeds_with_coverage(&self, cycle: &str) -> Result<HashSet<String>> {
        self.store.read(|connection| {
            let mut select = connection.prepare(
                "SELECT seed FROM runs
                 WHERE seed NOT NULL AND fingerprint NOT NULL AND cycle = (SELECT id FROM cycles WHERE name = ?)",
            )?;
            Ok(select.query_map([cycle], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// Adds the runs that the store lacks. Every history must come from the same builder.
    pub fn add(&mut self, history: &History, checkout: Option<&Checkout>) -> Result<()> {
        let added = self.store.write(|connection| {
            let version = connection.query_row("PRAGMA data_version", [], |row| row.get(0))?;
            if std::mem::replace(&mut self.data_version, version) != version {
                self.points = None;
            }
            Writer { connection, history, checkout }.add(None, &mut self.points, &Watch::default())
        });
        added.map(drop).inspect_err(|_| self.points = None)
    }
}
