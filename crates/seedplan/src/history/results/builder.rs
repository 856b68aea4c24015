//! Gathers executions from tables, stores and histories. Threads fill parts, which are joined in input order.

use foldhash::{HashMap, HashSet};

use super::{Cycle, Execution, Recurrence, Results, cycles};
use crate::base::error::Fault;
use crate::base::{Cost, CostUnit, CycleId, Id, Names, TestId};
use crate::history::order::{self, Timing};
use crate::history::same_run::{RunFacts, find_copies, hash_seed};
use crate::history::{History, Run, Status};

/// The part of a run's record that a ranking needs. It borrows its text, as a table may have millions of rows.
pub(crate) struct Entry<'a> {
    pub test: &'a str,
    pub cycle: Option<&'a str>,
    pub defects: Option<&'a str>,
    pub time: Option<i64>,
    pub cost: Option<Cost>,
    pub status: Status,
    pub seed: Option<&'a str>,
    pub is_listed_again: bool,
}

pub(crate) struct Builder {
    results: Results,
    cycle_names: Names<CycleId>,
    /// The executions that name no cycle, and then those of each cycle.
    lists: Vec<List>,
    /// By source: when its file was written, as in [`Timing`].
    written: Vec<i64>,
    /// The cycles whose source says when they ran.
    timings: HashMap<CycleId, Timing>,
    /// The named cycles that only say what was imported together.
    batches: HashSet<CycleId>,
    source: u16,
}

#[derive(Default)]
struct List {
    executions: Vec<Execution>,
    /// A hash of each one's seed, up to the last that has one.
    seeds: Vec<u64>,
}

/// Executions on their way into a builder, which must not change until they have joined it.
#[derive(Default)]
pub(crate) struct Part {
    executions: Vec<(Option<CycleId>, Execution)>,
    /// A hash for each execution that has a seed.
    seeds: Vec<u64>,
    tests: NewNames<TestId>,
    cycles: NewNames<CycleId>,
    defects: NewNames<u32>,
    cost_unit: Option<CostUnit>,
}

/// The names that were not known yet. Their ids follow the `known` ones.
#[derive(Default)]
struct NewNames<I> {
    known: usize,
    names: Names<I>,
    last: Option<I>,
    /// Whether the last id followed the one before it.
    is_in_step: bool,
}

impl<I: Id> NewNames<I> {
    #[inline]
    fn id(&mut self, known: &Names<I>, name: &str) -> I {
        self.known = known.len();
        // Cycles mostly list their tests in one order, and a guess spares the hash table's cache misses.
        let next = self.last.map(|last| last.index() + 1);
        let guess = next.filter(|&next| self.is_in_step && next < known.len()).map(I::at);
        let found = guess.filter(|&guess| known[guess] == *name).or_else(|| known.find(name));
        let id = found.unwrap_or_else(|| I::at(self.known + self.names.intern(name).index()));
        (self.last, self.is_in_step) = (Some(id), next == Some(id.index()));
        id
    }

    /// Makes the names known, and returns what turns an id of [`Self::id`] into its final one.
    fn settle(self, known: &mut Names<I>) -> impl Fn(I) -> I + use<I> {
        let ids: Vec<I> = self.names.iter().map(|(_, name)| known.intern(name)).collect();
        move |id| id.index().checked_sub(self.known).map_or(id, |new| ids[new])
    }
}

impl Part {
    /// Gives a cycle its place in input order before any of its executions.
    pub fn add_cycle(&mut self, builder: &Builder, name: &str) {
        self.cycles.id(&builder.cycle_names, name);
    }

    pub fn is_empty(&self) -> bool {
        self.tests.last.is_none()
    }

    #[inline]
    pub fn add(&mut self, builder: &Builder, entry: Entry) -> Result<(), &'static str> {
        let test = self.tests.id(&builder.results.tests, entry.test);
        if entry.status == Status::Skipped {
            return Ok(());
        }
        let execution = Execution {
            test,
            status: entry.status,
            cost: entry.cost.map_or(Ok(f64::NAN), |cost| cost.in_common(&mut self.cost_unit))?,
            time: entry.time.map_or(0, |time| time.clamp(1, u32::MAX.into()) as u32),
            defects: entry.defects.map_or(0, |list| self.defects.id(&builder.results.defect_lists, list)),
            source: builder.source,
            recurrence: match entry.seed {
                Some(_) => Recurrence::Seeded,
                None if entry.is_listed_again => Recurrence::ListedAgain,
                None => Recurrence::Unseeded,
            },
        };
        self.seeds.extend(entry.seed.map(hash_seed));
        self.executions.push((entry.cycle.map(|cycle| self.cycles.id(&builder.cycle_names, cycle)), execution));
        Ok(())
    }
}

impl Builder {
    pub fn new() -> Self {
        let mut results = Results::default();
        results.defect_lists.intern("");
        let (cycle_names, timings, batches) = Default::default();
        Self { results, cycle_names, lists: vec![List::default()], written: vec![0], timings, batches, source: 0 }
    }

    /// What follows comes from another file, which was `written` at this time.
    pub fn next_source(&mut self, written: i64) {
        self.source = self.source.wrapping_add(1);
        self.written.push(written);
    }

    /// Takes out the executions of the last file.
    pub fn drop_source(&mut self) {
        for List { executions, seeds } in &mut self.lists {
            while executions.pop_if(|execution| execution.source == self.source).is_some() {}
            seeds.truncate(executions.len());
        }
    }

    pub fn join(&mut self, part: Part) -> Result<(), Fault> {
        let one = part.cost_unit.map(|unit| Cost { amount: 1.0, unit });
        let scale = one.map_or(Ok(1.0), |one| one.in_common(&mut self.results.cost_unit))?;
        let test = part.tests.settle(&mut self.results.tests);
        let defects = part.defects.settle(&mut self.results.defect_lists);
        let cycle = part.cycles.settle(&mut self.cycle_names);
        self.lists.resize_with(1 + self.cycle_names.len(), List::default);
        let mut seeds = part.seeds.into_iter();
        for (named, mut execution) in part.executions {
            (execution.test, execution.cost) = (test(execution.test), scale * execution.cost);
            if execution.defects != 0 {
                execution.defects = defects(execution.defects);
            }
            let list = &mut self.lists[named.map_or(0, |named| 1 + cycle(named).index())];
            if execution.recurrence == Recurrence::Seeded {
                list.seeds.resize(list.executions.len(), 0);
                list.seeds.extend(seeds.next());
            }
            list.executions.push(execution);
        }
        Ok(())
    }

    /// Says when a cycle ran, where the dates of its executions do not tell.
    pub fn set_timing(&mut self, cycle: &str, timing: Timing) {
        if let Some(cycle) = self.cycle_names.find(cycle) {
            self.timings.entry(cycle).and_modify(|known| *known = known.or_later(timing)).or_insert(timing);
        }
    }

    /// Says that a cycle's executions named none themselves, and so may be of several.
    pub fn mark_as_batch(&mut self, cycle: &str) {
        self.batches.extend(self.cycle_names.find(cycle));
    }

    /// Gives a test a cost of its own.
    pub fn state_cost(&mut self, test: &str, cost: Cost) -> Result<(), Fault> {
        let test = self.results.add_test(test);
        Ok(self.results.state_cost(test, cost)?)
    }

    pub fn add_history(&mut self, history: &History) -> Result<(), Fault> {
        let cost = |amount| Cost { amount, unit: history.cost_unit().unwrap_or(CostUnit::Plain) };
        let mut runs: Vec<&Run> = history.runs().iter().collect();
        runs.sort_by_key(|run| run.recency);
        let mut part = Part::default();
        for run in runs {
            let entry = Entry {
                test: &history.tests()[run.test],
                cycle: run.cycle.map(|cycle| &history.cycles()[cycle]),
                defects: run.defects.as_deref(),
                time: run.time,
                cost: run.cost.map(cost),
                status: run.status,
                seed: run.seed.as_deref(),
                is_listed_again: run.is_listed_again,
            };
            part.add(self, entry)?;
        }
        self.join(part)?;
        for ((_, cycle), timing) in history.cycles().iter().zip(order::timings(history.runs(), history.cycles().len()))
        {
            self.set_timing(cycle, timing);
        }
        history.stated_costs().try_for_each(|(test, amount)| self.state_cost(&history.tests()[test], cost(amount)))
    }

    /// The results, and the number of executions that were in two files and are counted once.
    pub fn finish(mut self) -> (Results, usize) {
        let copies = self.merge_copies();
        let mut lists = std::mem::take(&mut self.lists).into_iter().map(|list| list.executions);
        let nameless = lists.next().unwrap_or_default();
        let mut timed = Vec::new();
        for ((id, name), executions) in self.cycle_names.iter().zip(lists).filter(|(_, list)| !list.is_empty()) {
            let cycle = Cycle { name: Some(name.to_owned()), executions };
            let timing = self.timings.get(&id).copied().unwrap_or_else(|| self.timing_of(&cycle));
            if self.batches.contains(&id) {
                timed.extend(inferred(cycle.executions, timing.written));
            } else {
                timed.push((cycle, timing));
            }
        }
        timed.extend(inferred(nameless, 0));
        let order =
            order::oldest_first(&Vec::from_iter(timed.iter().map(|(cycle, timing)| (cycle.name.as_deref(), *timing))));
        let cycles = order.into_iter().map(|at| std::mem::take(&mut timed[at].0)).collect();
        (Results { cycles, ..self.results }, copies)
    }

    fn timing_of(&self, cycle: &Cycle) -> Timing {
        let written = cycle.executions.iter().map(|execution| self.written[usize::from(execution.source)]).max();
        Timing { date: cycle.end(), written: written.unwrap_or(0) }
    }

    /// Merges the executions that several files have. Returns how many were copies.
    fn merge_copies(&mut self) -> usize {
        let mut sources = self.lists.iter().flat_map(|list| &list.executions).map(|execution| execution.source);
        if sources.next().is_none_or(|first| sources.all(|source| source == first)) {
            return 0;
        }
        // Named cycles come first, so that it is the record without a cycle that gives way.
        let place = |list: usize, index: usize| (list == 0, list as u32, index as u32);
        let lists = self.lists.iter().enumerate();
        let places = lists.flat_map(|(at, list)| (0..list.executions.len()).map(move |index| place(at, index)));
        let pairs = find_copies(places, |(_, list, index)| self.describe(list.index(), index.index()));
        let mut copies = vec![HashSet::default(); self.lists.len()];
        for &((_, list, index), (_, original_list, original_index)) in &pairs {
            let copy = self.lists[list.index()].executions[index.index()];
            let original = &mut self.lists[original_list.index()].executions[original_index.index()];
            original.cost = original.cost().unwrap_or(copy.cost);
            original.defects = original.defects.max(copy.defects);
            copies[list.index()].insert(index);
        }
        for (list, copies) in self.lists.iter_mut().zip(copies).filter(|(_, copies)| !copies.is_empty()) {
            let mut indices = 0..;
            list.executions.retain(|_| indices.next().is_some_and(|index| !copies.contains(&index)));
        }
        pairs.len()
    }

    fn describe(&self, list: usize, index: usize) -> (u64, RunFacts) {
        let List { executions, seeds } = &self.lists[list];
        let execution = &executions[index];
        let facts = RunFacts {
            uid: None,
            test: execution.test.index() as i64,
            seed: (execution.recurrence == Recurrence::Seeded).then(|| seeds[index]),
            fingerprint: None,
            cycle: (list > 0).then_some(list as i64),
            date: execution.time(),
            status: Some(execution.status),
            cost: execution.cost(),
        };
        (execution.source.into(), facts)
    }
}

fn inferred(executions: Vec<Execution>, written: i64) -> impl Iterator<Item = (Cycle, Timing)> {
    cycles::infer(executions).into_iter().map(move |cycle| {
        let timing = Timing { date: cycle.end(), written };
        (cycle, timing)
    })
}
