//! The flags that say which tests may run, and how often.

use std::path::PathBuf;

use anyhow::{Result, bail};
use seedplan::history::Status;
use seedplan::plan::{self, Request};
use seedplan::read::{self, TableOptions};
use seedplan::{Id, Model, names_matching};

use crate::input::Input;
use crate::listed::{Listed, RunRange};
use crate::text::counted;

#[derive(clap::Args)]
#[command(next_help_heading = "Each test")]
pub struct LimitArgs {
    /// The tests that may run: one name a line, or the list of riscv-dv, Ibex, CORE-V, dvsim or vManager
    #[arg(long, value_name = "FILE")]
    pub tests: Option<PathBuf>,
    /// The fewest runs of each test
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_runs: u64,
    /// The most runs of each test
    #[arg(long, value_name = "N")]
    max_runs: Option<u64>,
    /// A table `test,min,max` of limits that replace those two; * stands for any text
    #[arg(long, value_name = "FILE")]
    limits: Option<PathBuf>,
    /// Keep the runs of this plan, and add to them
    #[arg(long, value_name = "PLAN")]
    start: Option<PathBuf>,
}

/// Those limits, and the flags that only a plan made ahead has use for.
#[derive(clap::Args)]
#[command(next_help_heading = "Each test")]
pub struct PlanLimitArgs {
    #[command(flatten)]
    pub each: LimitArgs,
    /// Change the counts in files that the list imports too
    #[arg(long, requires = "tests")]
    edit_imports: bool,
    /// Let the plan disable tests of the list, where its flow can
    #[arg(long, requires = "tests")]
    allow_zero: bool,
    /// The runs of a test without history, unless the present plan has a count for it
    #[arg(long, value_name = "N", default_value_t = 3)]
    trial_runs: u64,
}

impl LimitArgs {
    /// The files that these flags name.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        [&self.tests, &self.limits].into_iter().flatten().cloned()
    }

    /// The fewest and most runs of each test under feedback, where a list only names the tests.
    pub fn for_feedback(&self, input: &mut Input, tables: &TableOptions) -> Result<(Vec<u64>, Vec<u64>)> {
        let listed = self.tests.as_ref().map(|path| Listed::read(input, path, false, false)).transpose()?;
        self.read(input, listed.map(Listed::without_counts).as_ref(), tables, false)
    }

    fn read(
        &self,
        input: &mut Input,
        listed: Option<&Listed>,
        tables: &TableOptions,
        allow_zero: bool,
    ) -> Result<(Vec<u64>, Vec<u64>)> {
        let start = self.start.as_ref().map(|path| input.read_plan(path)).transpose()?.unwrap_or_default();
        let tests = input.history.tests();
        let mut ranges =
            vec![RunRange { min: self.min_runs, max: self.max_runs.unwrap_or(u64::MAX), by_row: false }; tests.len()];
        if let Some(path) = &self.limits {
            for row in read::read_limits(path, tables)? {
                let matching = names_matching(tests, &row.tests)?;
                if matching.is_empty() {
                    bail!(
                        "{}: `{}` matches no test of the input; correct or remove the row",
                        path.display(),
                        row.tests
                    );
                }
                // One limit alone also moves the other out of its way.
                for test in matching {
                    let RunRange { min, max, by_row } = &mut ranges[test.index()];
                    *by_row = true;
                    *min = row.min.unwrap_or(row.max.map_or(*min, |max| max.min(*min)));
                    *max = row.max.unwrap_or((*max).max(*min));
                }
            }
        }
        if let Some(listed) = listed {
            ranges = listed.narrow(input, &ranges, allow_zero)?;
        }
        ranges.iter_mut().zip(start).for_each(|(range, start)| range.min = range.min.max(start));
        let mut tests = input.history.tests().iter().zip(&ranges);
        if let Some(((_, name), RunRange { min, max, .. })) = tests.find(|(_, range)| range.min > range.max) {
            bail!("`{name}` must have at least {min} runs and at most {max}; change one of these limits");
        }
        Ok(ranges.iter().map(|range| (range.min, range.max)).unzip())
    }
}

impl PlanLimitArgs {
    /// The files that these flags name.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.each.paths()
    }

    /// The list of tests, which `is_written` back or only read.
    pub fn listed(&self, input: &mut Input, is_written: bool) -> Result<Option<Listed>> {
        self.each.tests.as_ref().map(|path| Listed::read(input, path, self.edit_imports, is_written)).transpose()
    }

    /// The fewest and most runs of each test. Other files that may add tests must be read first.
    pub fn read(
        &self,
        input: &mut Input,
        listed: Option<&Listed>,
        tables: &TableOptions,
    ) -> Result<(Vec<u64>, Vec<u64>)> {
        self.each.read(input, listed, tables, self.allow_zero)
    }

    /// Sets the runs of tests without history, and says so.
    pub fn grant_trials(&self, input: &mut Input, model: &Model, request: &mut Request, present: &[u64]) -> Result<()> {
        // A test that the history only ever skipped was switched off, unless a list asks for it.
        let mut only_skipped = vec![None; model.tests()];
        for run in input.history.runs().iter().filter(|_| self.each.tests.is_none()) {
            *only_skipped[run.test.index()].get_or_insert(true) &= run.status == Status::Skipped;
        }
        let mut unknown = input.unknown_tests();
        unknown.retain(|test| request.max[test.index()] > 0 && only_skipped[test.index()] != Some(true));
        let allowance = |test: usize| present.get(test).copied().unwrap_or(self.trial_runs);
        let wanted: Vec<_> = unknown.iter().map(|&test| (test, allowance(test.index()))).collect();
        if !wanted.is_empty() {
            let granted = counted(plan::grant_trials(model, request, &wanted)?, "run");
            input.note_tests(&unknown, |tests| {
                format!(
                    "no coverage is known for {tests}; the plan has {granted} as a trial, and expects nothing of them"
                )
            });
        }
        Ok(())
    }
}
