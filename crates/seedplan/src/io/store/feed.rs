//! Keeps a store open for a regression that is under way. It is locked only while runs are added.

use std::path::Path;

use foldhash::HashSet;

use super::Store;
use super::import::{PointInStore, Writer};
use crate::base::CostUnit;
use crate::base::error::Result;
use crate::base::watch::Watch;
use crate::history::History;

pub(crate) struct Feed {
    store: Store,
    /// What the store has made of the builder's points. It never drops or renumbers one, so each is looked up once.
    points: Vec<PointInStore>,
}

impl Feed {
    /// Opens a store, which is made if need be.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { store: Store::create(path)?, points: Vec::new() })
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
    pub fn add(&mut self, history: &History) -> Result<()> {
        let known = self.points.len();
        let added = self
            .store
            .write(|connection| Writer { connection, history }.add(None, &mut self.points, &Watch::default()));
        added.map(drop).inspect_err(|_| self.points.truncate(known))
    }
}
