//! The criteria that tests are ranked by. The first six are those of Magalhães, Mota and Maia.

use super::past::{Past, Track};
use super::relevance::relevance;
use crate::base::TestId;
use crate::base::error::{Remedy, Result, invalid, quoted};
use crate::base::names::plain;
use crate::history::choice::REVERSE;
use crate::history::results::{Column, DAY, Fact, Results, day_of};

/// The names of the paper's six criteria.
pub const PAPER: [&str; 6] = ["executions", "failure_rate", "defects", "regression_level", "newness", "recency"];

/// The name of the criterion that matches tests to a change.
pub const RELEVANCE: &str = "relevance";

/// What criteria depend on, beside the results.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// Today, in seconds since 1970. Executions on later days are not seen.
    pub now: i64,
    /// The points for regression levels 1 to 5. The default is 5, 4, 3, 2 and 1.
    pub level_points: Option<[f64; 5]>,
    /// Words that describe what has changed.
    pub change: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Builtin {
    Executions,
    FailureRate,
    Defects,
    Level,
    Newness,
    Recency,
    Decayed,
    Duration,
    Flakiness,
    Relevance,
}

/// Each with its name, the catalogue's columns that it may use, and what it needs.
const BUILTINS: [(Builtin, &str, &[Fact], &str); 10] = [
    (Builtin::Executions, PAPER[0], &[Fact::Executions], "results, or an `executions` column"),
    (
        Builtin::FailureRate,
        PAPER[1],
        &[Fact::Executions, Fact::Failures],
        "results, or `executions` and `failures` columns",
    ),
    (Builtin::Defects, PAPER[2], &[Fact::Defects], "a `defects` column that names each defect, as in BUG-12"),
    (Builtin::Level, PAPER[3], &[Fact::Level], "a `level` column"),
    (Builtin::Newness, PAPER[4], &[Fact::Created], "a `created` column, or results with dates"),
    (Builtin::Recency, PAPER[5], &[Fact::LastRun], "results with dates, or a `last run` column"),
    (Builtin::Decayed, "decayed_failure_rate", &[], "results"),
    (Builtin::Duration, "duration", &[Fact::Cost], "a `duration` column"),
    (Builtin::Flakiness, "flakiness", &[], "results"),
    (Builtin::Relevance, RELEVANCE, &[], "a description of the change"),
];

fn builtin_named(name: &str) -> Option<(Builtin, &'static str, &'static [Fact], &'static str)> {
    BUILTINS
        .into_iter()
        .find(|&(builtin, own, ..)| plain(own) == plain(name) || builtin == Builtin::Level && plain(name) == "level")
}

/// A criterion's verdict on some tests.
#[derive(Clone, Debug, PartialEq)]
pub enum Scores {
    /// A score for each. The highest is the best.
    Known(Vec<f64>),
    /// The input lacks this, which the criterion needs.
    Missing(&'static str),
}

/// Scores tests by any criterion.
pub struct Criteria<'a> {
    pub(super) past: Past<'a>,
    pub(super) setting: Setting,
    /// Whether to use a catalogue's counts and last runs, which in a replay would tell the future.
    pub(super) uses_sums: bool,
    names_defects: bool,
}

impl<'a> Criteria<'a> {
    /// The criteria as they stand at `setting.now`.
    pub fn new(results: &'a Results, setting: &Setting) -> Self {
        Self::before_any_cycle(results, setting).after_every_cycle()
    }

    /// The criteria as they stood when the day of `setting.now` began, so without what was run on that day.
    pub fn before_today(results: &'a Results, setting: &Setting) -> Self {
        let (past, uses_sums) = (Past::new(results, setting.now.saturating_sub(DAY)), results.cycles().is_empty());
        Self { past, uses_sums, ..Self::before_any_cycle(results, setting) }.after_every_cycle()
    }

    fn after_every_cycle(mut self) -> Self {
        for cycle in self.past.results.cycles() {
            let outcomes = self.past.outcomes(cycle);
            self.past.take(cycle, &outcomes);
        }
        self
    }

    pub(super) fn before_any_cycle(results: &'a Results, setting: &Setting) -> Self {
        let names_defects = results.names_defects();
        Self { past: Past::new(results, setting.now), setting: setting.clone(), uses_sums: true, names_defects }
    }

    /// The built-in criteria that the input has data for, in the paper's order.
    pub fn builtin_names(&self) -> Vec<&'static str> {
        let is_known = |builtin, name| self.has_data(builtin) || self.own_column(name).is_some();
        BUILTINS.iter().filter(|&&(builtin, name, ..)| is_known(builtin, name)).map(|&(_, name, ..)| name).collect()
    }

    /// The user's own columns of numbers. Each is a criterion in which more is better.
    pub fn own_names(&self) -> Vec<&str> {
        let columns = self.past.results.catalogue.column_names();
        columns.filter(|&(name, is_own)| is_own && builtin_named(name).is_none()).map(|(name, _)| name).collect()
    }

    /// A test's record.
    pub fn track(&self, test: TestId) -> &Track {
        self.past.track(test)
    }

    /// The tests' scores by a criterion, scaled so that none is below 0 and the best has 1.
    pub fn scores(&self, name: &str, tests: &[TestId]) -> Result<Scores> {
        let builtin = builtin_named(name);
        self.check_timeless(name.strip_prefix(REVERSE).unwrap_or(name), false)?;
        let scores = match (self.own_column(name), builtin, name.strip_prefix(REVERSE)) {
            (Some(column), ..) => {
                column.whole().map(|column| scaled(tests.iter().map(|&test| column.get(test)), false))?
            }
            (None, Some((builtin, _, facts, needs)), _) => {
                facts.iter().try_for_each(|&fact| self.past.results.catalogue.fact(fact).whole().map(drop))?;
                if !self.has_data(builtin) {
                    return Ok(Scores::Missing(needs));
                }
                scaled(self.values(builtin, tests).into_iter().map(Some), false)
            }
            (None, None, Some(reversed)) if !reversed.starts_with(REVERSE) => match self.own_column(reversed) {
                // A blank cell is the worst either way.
                Some(column) => {
                    column.whole().map(|column| scaled(tests.iter().map(|&test| column.get(test)), true))?
                }
                None => match self.scores(reversed, tests)? {
                    Scores::Known(scores) => scaled(scores.into_iter().map(Some), true),
                    missing => return Ok(missing),
                },
            },
            _ => {
                let names = BUILTINS.iter().map(|&(_, name, ..)| name).chain(self.own_names()).collect::<Vec<_>>();
                invalid!(
                    "no criterion or column of numbers is named {}; choose from {}",
                    quoted(name),
                    names.join(", ")
                );
            }
        };
        Ok(Scores::Known(scores))
    }

    /// The tests' numbers in a column, as they are written, or negated after [`REVERSE`].
    /// A blank cell is 0, or where negated, the worst.
    pub fn as_written(&self, name: &str, tests: &[TestId]) -> Result<Scores> {
        self.check_timeless(name.strip_prefix(REVERSE).unwrap_or(name), true)?;
        let signed = |name, sign: f64| Some((self.past.results.catalogue.column(name)?.0, sign));
        let Some((column, sign)) = signed(name, 1.0).or_else(|| signed(name.strip_prefix(REVERSE)?, -1.0)) else {
            invalid!(
                "these weights were learned from a table of scores, and the input has no column of numbers named {}; \
                 give such a table",
                quoted(name.strip_prefix(REVERSE).unwrap_or(name))
            );
        };
        let column = column.whole()?;
        let scores = tests.iter().map(|&test| column.get(test).map(|number| sign * number));
        let blank = if sign < 0.0 { scores.clone().flatten().fold(0.0, f64::min) } else { 0.0 };
        Ok(Scores::Known(scores.map(|score| score.unwrap_or(blank)).collect()))
    }

    /// In a replay, refuses a column that may have been worked out from the very results that are replayed.
    fn check_timeless(&self, name: &str, as_written: bool) -> Result<()> {
        let column = self.past.results.catalogue.column(name).filter(|&(_, is_own)| is_own || as_written);
        let is_sum =
            builtin_named(name).is_some_and(|(builtin, ..)| !matches!(builtin, Builtin::Level | Builtin::Duration));
        if !self.uses_sums && column.is_some_and(|(column, _)| column.is_of_results || is_sum) {
            invalid!(
                Remedy::IgnoreColumn =>
                "column {} may have changed since the results were made, so it cannot be used to predict them; \
                 if it never changed, put it in a catalogue under another name, or else leave it out",
                quoted(name)
            );
        }
        Ok(())
    }

    fn own_column(&self, name: &str) -> Option<&Column> {
        self.past.results.catalogue.column(name).filter(|&(_, is_own)| is_own).map(|(column, _)| column)
    }

    fn is_usable(&self, fact: Fact) -> bool {
        self.uses_sums || matches!(fact, Fact::Created | Fact::Level | Fact::Cost)
    }

    fn has_data(&self, builtin: Builtin) -> bool {
        let has = |fact| self.is_usable(fact) && !self.past.results.catalogue.fact(fact).is_empty();
        let has_results = self.past.cycles > 0;
        match builtin {
            Builtin::Executions => has_results || has(Fact::Executions),
            Builtin::FailureRate => has_results || has(Fact::Executions) && has(Fact::Failures),
            Builtin::Defects => self.names_defects || has(Fact::Defects),
            Builtin::Level => has(Fact::Level),
            Builtin::Newness => self.past.has_dates || has(Fact::Created),
            Builtin::Recency => self.past.has_dates || has(Fact::LastRun),
            Builtin::Decayed | Builtin::Flakiness => has_results,
            Builtin::Duration => self.past.results.cost_unit().is_some(),
            Builtin::Relevance => self.setting.change.is_some(),
        }
    }

    /// A criterion before it is scaled.
    fn values(&self, builtin: Builtin, tests: &[TestId]) -> Vec<f64> {
        let (past, Setting { now, level_points, change }) = (&self.past, &self.setting);
        let fact = |fact, test| past.results.catalogue.fact(fact).get(test).filter(|_| self.is_usable(fact));
        // Results say more than a catalogue's sums, which serve the tests that have none.
        let count = |test, counted: u32, stated| match past.track(test).executions {
            0 => fact(stated, test).unwrap_or(0.0),
            _ => counted.into(),
        };
        // Today counts as one day ago.
        let per_day = |time: i64| 1.0 / (day_of(*now) - day_of(time)).max(1) as f64;
        let each =
            |value: &dyn Fn(TestId, &Track) -> f64| tests.iter().map(|&test| value(test, past.track(test))).collect();
        let executions = |test, track: &Track| count(test, track.executions, Fact::Executions).max(1.0);
        match builtin {
            Builtin::Executions => each(&|test, track| 1.0 / executions(test, track)),
            Builtin::FailureRate => {
                each(&|test, track| (count(test, track.failures, Fact::Failures) / executions(test, track)).min(1.0))
            }
            Builtin::Defects => each(&|test, track| {
                let named = if self.names_defects { track.defects } else { 0 };
                fact(Fact::Defects, test).unwrap_or(0.0).max(named.into())
            }),
            Builtin::Level => {
                let points = level_points.unwrap_or([5.0, 4.0, 3.0, 2.0, 1.0]);
                each(&|test, _| fact(Fact::Level, test).map_or(0.0, |level| points[level as usize - 1]))
            }
            Builtin::Newness => each(&|test, track| {
                let never_ran = count(test, track.executions, Fact::Executions) == 0.0 && past.has_dates;
                let created = fact(Fact::Created, test).map(|time| time as i64).or(track.first_run);
                created.or(never_ran.then_some(*now)).map_or(0.0, per_day)
            }),
            Builtin::Recency => each(&|test, track| {
                track.last_run.max(fact(Fact::LastRun, test).map(|time| time as i64)).map_or(0.0, per_day)
            }),
            Builtin::Decayed => each(&|test, _| past.decayed_rate(test)),
            Builtin::Flakiness => each(&|_, track| f64::from(track.flips) / f64::from(track.cycles.max(1))),
            Builtin::Duration => {
                let costs = past.costs(tests);
                let mean = costs.iter().sum::<f64>() / costs.len() as f64;
                costs.iter().map(|cost| if mean > 0.0 { mean / (mean + cost) } else { 1.0 }).collect()
            }
            Builtin::Relevance => relevance(past.results, tests, change.as_deref().unwrap_or_default()),
        }
    }
}

/// Values over the largest. Those that are reversed, or go below zero, start from the worst. A blank is 0.
fn scaled(values: impl Iterator<Item = Option<f64>> + Clone, reversed: bool) -> Vec<f64> {
    let values = values.map(|value| value.map(|value| if reversed { -value } else { value }));
    let worst = values.clone().flatten().fold(if reversed { f64::INFINITY } else { 0.0 }, f64::min);
    let best = values.clone().flatten().fold(worst, f64::max);
    values.map(|value| value.filter(|_| best > worst).map_or(0.0, |value| (value - worst) / (best - worst))).collect()
}
