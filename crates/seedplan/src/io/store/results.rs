//! Reads a window of a store as results alone, without touching its coverage.

use foldhash::HashMap;

use super::import::is_default_name;
use super::load::{empty_window, test_costs};
use super::{Store, Window, adapted, all, cost_unit, sound_cost, status_named, within};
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
            let names = |table: &str| {
                let pairs = all(connection, &format!("SELECT id, name FROM {table}"), |row| row.try_into())?;
                Ok::<HashMap<i64, String>, Fault>(pairs.into_iter().collect())
            };
            let (tests, cycles) = (names("tests")?, names("cycles")?);
            let unit = cost_unit(connection)?.unwrap_or(CostUnit::Plain);
            let select = format!(
                "SELECT test, cycle, runs.defects, time, cost, status, seed, runs.again, written
                 FROM runs NOT INDEXED WHERE {} ORDER BY id",
                within(connection, window)?
            );
            let mut statement = connection.prepare(&adapted(connection, &select)?)?;
            let (mut rows, mut part, mut count) = (statement.query([])?, Part::default(), 0);
            let mut timings = HashMap::<i64, Timing>::default();
            while let Some(row) = rows.next()? {
                let text = |column| row.get_ref(column)?.as_str_or_null().map_err(rusqlite::Error::from);
                let (cycle, timing) = (row.get(1)?, Timing { date: row.get(3)?, written: row.get(8)? });
                timings.entry(cycle).and_modify(|known| *known = known.or_later(timing)).or_insert(timing);
                let entry = Entry {
                    test: tests.get(&row.get(0)?).ok_or(rusqlite::Error::QueryReturnedNoRows)?,
                    cycle: cycles.get(&cycle).map(String::as_str),
                    defects: text(2)?,
                    time: Some(timing.seconds()),
                    cost: sound_cost(row.get(4)?)?.map(|amount| Cost { amount, unit }),
                    status: status_named(text(5)?).unwrap_or_default(),
                    seed: text(6)?,
                    is_listed_again: row.get::<_, Option<_>>(7)?.unwrap_or(false),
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
            for (name, timing) in timings.iter().filter_map(|(cycle, &timing)| Some((cycles.get(cycle)?, timing))) {
                builder.set_timing(name, timing);
                if is_default_name(name) {
                    builder.mark_as_batch(name);
                }
            }
            let stated = test_costs(connection)?;
            stated.into_iter().try_for_each(|(test, amount)| builder.state_cost(&test, Cost { amount, unit }))
        })
    }
}
