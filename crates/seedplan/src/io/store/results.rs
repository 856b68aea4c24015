//! Reads a window of a store as results alone, without touching its coverage.

use foldhash::HashMap;
use rusqlite::Connection;

use super::import::is_default_name;
use super::load::{empty_window, test_costs};
use super::{Store, Window, adapted, all, cost_unit, damaged, sound_cost, status_named, within};
use crate::base::error::{Fault, Result};
use crate::base::{Cost, CostUnit};
use crate::history::order::Timing;
use crate::history::results::{Builder, Entry, Part};

const RUNS_IN_A_PART: usize = 1 << 16;

impl Store {
    pub(crate) fn has_coverage(&self) -> Result<bool> {
        self.read(|connection| Ok(connection.prepare("SELECT 1 FROM hits")?.exists([])?))
    }

    pub(crate) fn load_results(&self, window: Window, builder: &mut Builder) -> Result<()> {
        self.read(|connection| {
            let tests: HashMap<i64, String> = names_in(connection, "tests")?.collect();
            let unseen = |(id, name)| (id, (name, Timing::default()));
            let mut cycles: HashMap<i64, (String, Timing)> = names_in(connection, "cycles")?.map(unseen).collect();
            let unit = cost_unit(connection)?.unwrap_or(CostUnit::Plain);
            let select = format!(
                "SELECT test, cycle, time, written, status, cost, seed, runs.defects, runs.again
                 FROM runs NOT INDEXED {} ORDER BY id",
                within(connection, window)?
            );
            let mut statement = connection.prepare(&adapted(connection, &select)?)?;
            let (mut rows, mut part, mut count) = (statement.query([])?, Part::default(), 0);
            while let Some(row) = rows.next()? {
                let text = |column| row.get_ref(column)?.as_str_or_null().map_err(rusqlite::Error::from);
                let (Some(test), Some((cycle, of_cycle))) = (tests.get(&row.get(0)?), cycles.get_mut(&row.get(1)?))
                else {
                    return Err(damaged("a run's test or cycle is missing"));
                };
                let timing = Timing { date: row.get(2)?, written: row.get(3)? };
                *of_cycle = of_cycle.or_later(timing);
                let entry = Entry {
                    test,
                    cycle: Some(cycle),
                    time: Some(timing.seconds()),
                    status: status_named(text(4)?).unwrap_or_default(),
                    cost: sound_cost(row.get(5)?)?.map(|amount| Cost { amount, unit }),
                    seed: text(6)?,
                    defects: text(7)?,
                    is_listed_again: row.get::<_, Option<_>>(8)?.unwrap_or(false),
                };
                part.add(builder, entry)?;
                count += 1;
                if count % RUNS_IN_A_PART == 0 {
                    builder.join(std::mem::take(&mut part))?;
                }
            }
            if count == 0 {
                return Err(empty_window());
            }
            builder.join(part)?;
            for (name, timing) in cycles.values() {
                builder.set_timing(name, *timing);
                if is_default_name(name) {
                    builder.mark_as_batch(name);
                }
            }
            let stated = test_costs(connection)?;
            stated.into_iter().try_for_each(|(test, amount)| builder.state_cost(&test, Cost { amount, unit }))
        })
    }
}

fn names_in(connection: &Connection, table: &str) -> Result<impl Iterator<Item = (i64, String)>, Fault> {
    Ok(all(connection, &format!("SELECT id, name FROM {table}"), |row| row.try_into())?.into_iter())
}
