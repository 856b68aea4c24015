//! Gathers executions from tables, stores and histories. Threads fill parts, which are joined in input order.

use foldhash::HashSet;

use super::{Cycle, Execution, Results, cycles};
use crate::base::error::Fault;
use crate::base::{Cost, CostUnit, CycleId, Id, Names, TestId};
use crate::history::{History, Run, Status};

/// An execution as its source spells it.
pub(crate) struct Entry<'a> {
    pub test: &'a str,
    pub cycle: Option<&'a str>,
    pub defects: Option<&'a str>,
    pub time: Option<i64>,
    pub cost: Option<Cost>,
    pub status: Status,
    pub has_seed: bool,
}

pub(crate) struct Builder {
    results: Results,
    cycle_names: Names<CycleId>,
    /// By cycle.
    named: Vec<Vec<Execution>>,
    unnamed: Vec<Execution>,
    /// The named cycles that only say what was imported together.
    batches: HashSet<CycleId>,
    source: u16,
}

/// Executions on their way into a builder, which must not change until they have joined it.
#[derive(Default)]
pub(crate) struct Part {
    executions: Vec<(Option<CycleId>, Execution)>,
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
    /// The last id, and whether it followed the one before.
    last: Option<(I, bool)>,
}

impl<I: Id> NewNames<I> {
    #[inline]
    fn id(&mut self, known: &Names<I>, name: &str) -> I {
        self.known = known.len();
        // Cycles mostly list their tests in one order, and a guess spares the hash table's cache misses.
        let next = self.last.map(|(last, in_step)| (I::at(last.index() + 1), in_step));
        let guess = next.filter(|&(next, in_step)| in_step && next.index() < known.len() && known[next] == *name);
        let id = (guess.map(|(next, _)| next).or_else(|| known.find(name)))
            .unwrap_or_else(|| I::at(self.known + self.names.intern(name).index()));
        self.last = Some((id, next.is_some_and(|(next, _)| next.index() == id.index())));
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
            has_seed: entry.has_seed,
        };
        self.executions.push((entry.cycle.map(|cycle| self.cycles.id(&builder.cycle_names, cycle)), execution));
        Ok(())
    }
}

impl Builder {
    pub fn new() -> Self {
        let mut results = Results::default();
        results.defect_lists.intern("");
        let (cycle_names, named, unnamed, batches, source) = Default::default();
        Self { results, cycle_names, named, unnamed, batches, source }
    }

    /// What follows comes from another file.
    pub fn next_source(&mut self) {
        self.source = self.source.wrapping_add(1);
    }

    /// Takes out the executions of the last file.
    pub fn drop_source(&mut self) {
        for executions in self.named.iter_mut().chain([&mut self.unnamed]) {
            while executions.pop_if(|execution| execution.source == self.source).is_some() {}
        }
    }

    pub fn join(&mut self, part: Part) -> Result<(), Fault> {
        let one = part.cost_unit.map(|unit| Cost { amount: 1.0, unit });
        let scale = one.map_or(Ok(1.0), |one| one.in_common(&mut self.results.cost_unit))?;
        let test = part.tests.settle(&mut self.results.tests);
        let defects = part.defects.settle(&mut self.results.defect_lists);
        let cycle = part.cycles.settle(&mut self.cycle_names);
        self.named.resize_with(self.cycle_names.len(), Vec::new);
        for (named, mut execution) in part.executions {
            (execution.test, execution.cost) = (test(execution.test), scale * execution.cost);
            if execution.defects != 0 {
                execution.defects = defects(execution.defects);
            }
            named.map_or(&mut self.unnamed, |named| &mut self.named[cycle(named).index()]).push(execution);
        }
        Ok(())
    }

    /// Says that a cycle's executions named none themselves, and so may be several.
    pub fn loosen(&mut self, cycle: &str) {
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
                has_seed: run.seed.is_some(),
            };
            part.add(self, entry)?;
        }
        self.join(part)?;
        history.stated_costs().try_for_each(|(test, amount)| self.state_cost(&history.tests()[test], cost(amount)))
    }

    /// The results, and the number of executions that were in two files and are counted once.
    pub fn finish(mut self) -> (Results, usize) {
        let mut copies =
            cycles::drop_named(&mut self.unnamed, &self.named) + cycles::drop_copies(&mut self.unnamed, false);
        let mut cycles = Vec::new();
        for ((cycle, name), mut executions) in self.cycle_names.iter().zip(self.named) {
            copies += cycles::drop_copies(&mut executions, true);
            match self.batches.contains(&cycle) {
                true => cycles.extend(cycles::infer(executions)),
                false => cycles.push(Cycle { name: Some(name.to_owned()), executions }),
            }
        }
        cycles.retain(|cycle| !cycle.executions.is_empty());
        cycles.extend(cycles::infer(self.unnamed));
        (Results { cycles: cycles::oldest_first(cycles), ..self.results }, copies)
    }
}
