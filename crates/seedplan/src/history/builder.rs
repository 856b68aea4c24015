//! Joins the contents of many files into one history.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::matching::{drop_repeats, with_results};
use super::{Contents, Coverage, History, Hits, Label, Listed, PointList, RateRow, Record, Run, Status};
use crate::base::error::{Fault, Result, invalid, quoted};
use crate::base::kernel::mix;
use crate::base::names::natural_key;
use crate::base::{BuildId, Cost, Id, PointId, PointSet};
use crate::io::store::MAX_COUNT;

/// How many point lists stay mapped. A regression has about one for each testbench.
const REMEMBERED_LISTS: usize = 64;

const NANOSECONDS: i64 = 1_000_000_000;

/// A history under construction.
#[derive(Default)]
pub(crate) struct Builder {
    history: History,
    /// By point: the hits that cover it.
    goals: Vec<u16>,
    /// By point: a hash of its name.
    marks: Vec<u64>,
    at_least: u16,
    keeps_counts: bool,
    mappings: VecDeque<Rc<Mapping>>,
    builds: HashMap<(PointSet, Option<String>), BuildId>,
    /// By point: the counts of the run in hand. All zero between runs.
    counts: Vec<u16>,
    covering: Vec<Draft>,
    results: Vec<Draft>,
}

/// From a file's numbering of points to the history's.
struct Mapping {
    list: Arc<PointList>,
    points: Vec<PointId>,
    build: std::cell::OnceCell<BuildId>,
}

/// A run that may still gain a result, or turn out to be a repeat.
pub(crate) struct Draft {
    pub run: Run,
    pub has_status: bool,
    /// When its file was written, in nanoseconds since 1970.
    pub written: i64,
    /// A hash of its points' names and hit counts. Stores keep it, so its formula must never change.
    pub fingerprint: u64,
    /// Its hit counts, where the builder keeps them.
    pub counts: Option<Box<Hits>>,
}

/// Runs on their way into a store. The history holds their names and builds, and no runs.
pub(crate) struct Batch {
    pub history: History,
    pub drafts: Vec<Draft>,
    /// By point: the hits that cover it.
    pub goals: Vec<u16>,
}

impl Batch {
    pub fn into_history(self) -> History {
        History { runs: self.drafts.into_iter().map(|draft| draft.run).collect(), ..self.history }
    }
}

impl Builder {
    pub fn new(at_least: u16) -> Self {
        Self { at_least, ..Self::default() }
    }

    /// A builder for [`Self::into_batch`].
    pub fn keeping_counts() -> Self {
        Self { keeps_counts: true, ..Self::default() }
    }

    /// Whether no test is known yet.
    pub fn is_empty(&self) -> bool {
        self.history.tests.is_empty()
    }

    /// Whether some point is known.
    pub fn has_points(&self) -> bool {
        !self.history.points.is_empty()
    }

    /// Whether a point of this name is known.
    pub fn knows_point(&self, name: &str) -> bool {
        self.history.points.find(name).is_some()
    }

    /// Numbers the points of a list, in its order if they are the first.
    pub fn add_points(&mut self, list: Arc<PointList>) {
        self.mapping(&list);
    }

    /// Adds a run whose coverage is in the history's own numbering already.
    pub fn add_finished(
        &mut self,
        label: Label,
        coverage: Option<Coverage>,
        written: i64,
        fingerprint: u64,
    ) -> Result<(), Fault> {
        let mut draft = Draft { fingerprint, ..self.draft(label, written)? };
        draft.run.coverage = coverage.map(Box::new);
        if draft.run.coverage.is_some() { &mut self.covering } else { &mut self.results }.push(draft);
        Ok(())
    }

    /// Gives a test a cost of its own, if the test is known.
    pub fn state_known_cost(&mut self, test: &str, cost: Cost) -> Result<(), Fault> {
        match self.history.tests.find(test) {
            Some(_) => self.add_result(Label { test: Some(test.to_owned()), cost: Some(cost), ..Label::default() }, 0),
            None => Ok(()),
        }
    }

    /// Adds files that belong together. Records that name no test are the parts of one run, which `place` labels.
    pub fn add(&mut self, place: &Label, files: Vec<(PathBuf, Contents)>, written: i64) -> Result<()> {
        let (mut parts, mut paths, mut label) = (Vec::new(), Vec::new(), place.clone());
        for (path, contents) in files {
            let mapping = self.mapping(&contents.points);
            let located = |fault: Fault| fault.in_file(&path);
            for record in contents.runs {
                if record.label.test.is_some() {
                    let label = record.label.clone().priced_as(place).or(&Label { cost: None, ..place.clone() });
                    self.add_run(label, &[(mapping.clone(), record)], Vec::new(), written).map_err(located)?;
                } else {
                    label = label.or(&record.label.clone().priced_as(place));
                    parts.push((mapping.clone(), record));
                    paths.push(path.clone());
                }
            }
            for row in contents.rates {
                self.add_rates(row, &mapping).map_err(located)?;
            }
            for result in contents.results {
                self.add_result(result.priced_as(place).or(place), written).map_err(located)?;
            }
        }
        paths.dedup();
        let path = paths.first().cloned().unwrap_or_default();
        if !parts.is_empty() {
            self.add_run(label, &parts, paths, written).map_err(|fault| fault.in_file(&path))?;
        }
        Ok(())
    }

    /// Adds a run that left no coverage.
    pub fn add_bare(&mut self, label: Label, source: &Path) -> Result<()> {
        Ok(self.add_result(label, 0).map_err(|fault| fault.in_file(source))?)
    }

    /// The test and seed of each run with coverage so far.
    pub fn covering_runs(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.covering.iter().map(|Draft { run, .. }| (&self.history.tests[run.test], run.seed.as_deref()))
    }

    /// Takes out the run that a file is part of.
    pub fn remove(&mut self, file: &PathBuf) {
        self.covering
            .retain(|draft| !draft.run.coverage.as_ref().is_some_and(|coverage| coverage.files.contains(file)));
    }

    fn mapping(&mut self, list: &Arc<PointList>) -> Rc<Mapping> {
        if let Some(known) = self.mappings.iter().find(|known| Arc::ptr_eq(&known.list, list)) {
            return known.clone();
        }
        let History { points, kinds, kind_of, .. } = &mut self.history;
        // The first list's numbering becomes the history's, so its names need no search.
        let is_first = points.is_empty();
        if is_first {
            *points = list.names.clone();
        }
        let intern =
            |(local, name)| {
                let point = if is_first { local } else { points.intern(name) };
                if point.index() == kind_of.len() {
                    let kind = kind_of.last().copied().filter(|_| is_first && list.continues_kind(local));
                    kind_of.push(kind.unwrap_or_else(|| kinds.intern(list.kind(local))));
                    self.goals.push(list.goal(local).max(self.at_least));
                    // FNV-1a.
                    self.marks.push(str::bytes(name).fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
                        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
                    }));
                }
                point
            };
        let points = list.names.iter().map(intern).collect();
        let mapping = Rc::new(Mapping { list: list.clone(), points, build: Default::default() });
        self.counts.resize(self.goals.len(), 0);
        // A list that nobody else holds cannot come again.
        self.mappings.retain(|known| Arc::strong_count(&known.list) > 1);
        self.mappings.truncate(REMEMBERED_LISTS);
        self.mappings.push_front(mapping.clone());
        mapping
    }

    fn add_run(
        &mut self,
        label: Label,
        parts: &[(Rc<Mapping>, Record)],
        files: Vec<PathBuf>,
        written: i64,
    ) -> Result<(), Fault> {
        PointList::check_dialects(parts.iter().map(|(mapping, _)| &*mapping.list))?;
        let mut draft = self.draft(label, written)?;
        let mut hits = Vec::new();
        for (mapping, record) in parts {
            record.hits.iter().for_each(|(local, count)| {
                let point = mapping.points[local.index()];
                let total = &mut self.counts[point.index()];
                if *total == 0 {
                    hits.push(point);
                }
                *total = total.saturating_add(count);
            });
        }
        if self.keeps_counts {
            draft.counts = Some(Box::new(Hits::from_pairs(
                hits.iter().map(|&point| (point, self.counts[point.index()])).collect(),
            )));
        }
        hits.retain(|point| {
            let count = std::mem::take(&mut self.counts[point.index()]);
            // Only as much of a count as a store keeps, so that a run is still itself after an export.
            let mark = self.marks[point.index()] ^ u64::from(count.min(MAX_COUNT)) << 48;
            draft.fingerprint = draft.fingerprint.wrapping_add(mix(mark));
            count >= self.goals[point.index()]
        });
        draft.run.coverage = Some(Box::new(Coverage { hits: hits.into(), build: self.build_of(parts), files }));
        self.covering.push(draft);
        Ok(())
    }

    fn build_of(&mut self, parts: &[(Rc<Mapping>, Record)]) -> Option<BuildId> {
        let dialect = parts.iter().find_map(|(mapping, _)| mapping.list.dialect);
        if let [(mapping, Record { listed: Listed::All, .. })] = parts {
            return Some(*mapping.build.get_or_init(|| self.add_build(mapping.points.clone().into(), dialect)));
        }
        let mut declared = Vec::new();
        for (mapping, record) in parts {
            match &record.listed {
                Listed::All => declared.extend(&mapping.points),
                Listed::Some(listed) => declared.extend(listed.iter().map(|local| mapping.points[local.index()])),
                Listed::HitsOnly => return None,
            }
        }
        Some(self.add_build(declared.into(), dialect))
    }

    pub fn add_build(&mut self, declared: PointSet, dialect: Option<&str>) -> BuildId {
        let next = BuildId::at(self.builds.len());
        *self.builds.entry((declared, dialect.map(str::to_owned))).or_insert(next)
    }

    fn draft(&mut self, label: Label, written: i64) -> Result<Draft, Fault> {
        let cost = label.cost.map(|cost| cost.in_common(&mut self.history.cost_unit));
        let run = Run {
            test: self.history.tests.intern(label.test.as_deref().unwrap_or_default()),
            seed: label.seed.map(Into::into),
            cycle: label.cycle.map(|cycle| self.history.cycles.intern(&cycle)),
            time: label.time,
            cost: cost.transpose()?,
            status: label.status.unwrap_or_default(),
            defects: label.defects.map(Into::into),
            recency: 0,
            is_repeat: false,
            coverage: None,
        };
        Ok(Draft { run, has_status: label.status.is_some(), written, fingerprint: 0, counts: None })
    }

    fn add_result(&mut self, label: Label, written: i64) -> Result<(), Fault> {
        let draft = self.draft(label, written)?;
        if draft.has_status || draft.run.seed.is_some() {
            self.results.push(draft);
        } else {
            self.state_cost(&draft.run);
        }
        Ok(())
    }

    fn state_cost(&mut self, run: &Run) {
        self.history.stated_costs.resize(self.history.tests.len(), None);
        let stated = &mut self.history.stated_costs[run.test.index()];
        *stated = run.cost.or(*stated);
    }

    fn add_rates(&mut self, row: RateRow, mapping: &Mapping) -> Result<(), Fault> {
        let (run, mut rates) = (self.draft(row.label, 0)?.run, row.rates);
        self.state_cost(&run);
        rates.columns.iter_mut().for_each(|column| *column = mapping.points[column.index()].index() as u32);
        self.history.probabilities.resize_with(self.history.tests.len(), Default::default);
        let row = &mut self.history.probabilities[run.test.index()];
        if row.columns.is_empty() {
            *row = rates;
            return Ok(());
        }
        let known: HashMap<u32, f64> = row.iter().collect();
        for (point, rate) in rates.iter() {
            match known.get(&point) {
                None => row.push(point, rate),
                Some(&before) if before == rate => {}
                Some(before) => {
                    let (test, point) =
                        (&self.history.tests[run.test], &self.history.points[PointId::at(point.index())]);
                    return Err(conflicting_rates(test, point, *before, rate).into());
                }
            }
        }
        Ok(())
    }

    /// The history, and the number of repeated runs that were counted once.
    pub fn finish(self) -> Result<(History, usize)> {
        if !self.history.probabilities.is_empty() && !self.covering.is_empty() {
            invalid!(
                "the input mixes runs with a probability table (a table without a `seed` column); \
                 give one or the other, or add the `seed` column"
            );
        }
        let (batch, repeats) = self.settle(false);
        Ok((batch.into_history(), repeats))
    }

    /// The runs for a store, where each cycle must be whole by itself.
    pub fn into_batch(self) -> Batch {
        self.settle(true).0
    }

    /// The names so far. The runs are not among them yet.
    pub fn names(&self) -> &History {
        &self.history
    }

    /// The points that the last run with coverage hit often enough, and `at_least` times, where counts are kept.
    pub fn last_covered(&self, at_least: u16) -> Option<Vec<PointId>> {
        let counts = self.covering.last()?.counts.as_ref()?.iter();
        let covered = counts.filter(|&(point, count)| count >= self.goals[point.index()].max(at_least));
        Some(covered.map(|(point, _)| point).collect())
    }

    /// Lends the runs so far as they are, if there are any, and then forgets them. Names keep their numbers.
    pub fn hand_over<T>(&mut self, take: impl FnOnce(&Batch) -> T) -> Option<T> {
        let drafts: Vec<_> = self.covering.drain(..).chain(self.results.drain(..)).collect();
        if drafts.is_empty() {
            return None;
        }
        self.list_builds();
        let batch =
            Batch { history: std::mem::take(&mut self.history), drafts, goals: std::mem::take(&mut self.goals) };
        let taken = take(&batch);
        (self.history, self.goals) = (batch.history, batch.goals);
        Some(taken)
    }

    /// Gives the history the builds that it lacks.
    fn list_builds(&mut self) {
        let listed = self.history.builds.len();
        let mut builds: Vec<_> = self.builds.iter().filter(|(_, build)| build.index() >= listed).collect();
        builds.sort_unstable_by_key(|&(_, build)| build);
        self.history
            .builds
            .extend(builds.into_iter().map(|((declared, dialect), _)| (declared.clone().into(), dialect.clone())));
    }

    fn settle(mut self, by_cycle: bool) -> (Batch, usize) {
        let mut drafts = with_results(std::mem::take(&mut self.covering), std::mem::take(&mut self.results));
        self.order_by_age(&mut drafts);
        let repeats = drop_repeats(&mut drafts, by_cycle);
        self.list_builds();
        (Batch { history: self.history, drafts, goals: self.goals }, repeats)
    }

    /// Dates decide; else numbered cycles; else when the files were written; else input order.
    fn order_by_age(&self, drafts: &mut [Draft]) {
        let cycles = &self.history.cycles;
        let numbered = cycles.iter().all(|(_, name)| name.contains(|c: char| c.is_ascii_digit()));
        let keys: Vec<_> = cycles.iter().map(|(_, name)| natural_key(if numbered { name } else { "" })).collect();
        let by_cycle = drafts.iter().all(|draft| draft.run.cycle.is_some())
            && drafts.iter().any(|draft| draft.run.time.is_none())
            && numbered;
        let mut order: Vec<usize> = (0..drafts.len()).collect();
        order.sort_by_key(|&index| {
            let Draft { run, written, .. } = &drafts[index];
            let (time, cycle) = (run.time.map_or(*written, |time| time.saturating_mul(NANOSECONDS)), run.cycle);
            let cycle = cycle.map(|cycle| &keys[cycle.index()]);
            (cycle.filter(|_| by_cycle), time, *written, cycle)
        });
        for (recency, index) in order.into_iter().enumerate() {
            drafts[index].run.recency = recency as u32;
        }
    }
}

pub(crate) fn conflicting_rates(test: &str, point: &str, first: f64, second: f64) -> String {
    format!("test {} has two probabilities for point {}, {first} and {second}; keep one", quoted(test), quoted(point))
}

impl Draft {
    /// When it ran, or else when its file was written, in seconds since 1970.
    pub fn when(&self) -> i64 {
        self.run.time.unwrap_or(self.written / NANOSECONDS)
    }

    /// Takes what another record of the same run knows. A failure is never overruled.
    pub(super) fn learn(&mut self, other: &Run, has_status: bool) {
        let run = &mut self.run;
        run.seed = run.seed.take().or_else(|| other.seed.clone());
        run.defects = run.defects.take().or_else(|| other.defects.clone());
        (run.cost, run.cycle, run.time) = (run.cost.or(other.cost), run.cycle.or(other.cycle), run.time.or(other.time));
        if has_status && run.status != Status::Failed {
            (run.status, self.has_status) = (other.status, true);
        }
    }
}
