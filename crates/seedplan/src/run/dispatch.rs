//! Decides what runs next, and takes in what has ended. It starts no process itself.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::executor::{End, Executor, Exit, Job, Message, Reporter};
use super::journal::{Entry, Identity, Journal};
use super::local::{self, Local};
use super::manifest::Manifest;
use super::points::{News, Points};
use super::slurm::{self, Slurm};
use super::stops::Referee;
use super::{Event, Farm, FinishedRun, LOG, Outcome, Regression, Stop, Tally};
use crate::base::error::{Remedy, Result, invalid, quoted};
use crate::base::seeds::FreshSeeds;
use crate::base::watch::Watch;
use crate::base::{Cost, CostUnit, Id, Names, PointSet, TestId};
use crate::evidence::Selection;
use crate::history::{History, Label, Status};
use crate::io::read::{RunFiles, RunReader};
use crate::io::script::shell_line;
use crate::io::store::Feed;
use crate::policy::{Finished, Pilot, Setup};
use crate::solve::plan;

/// How soon an interrupt or the deadline is noticed.
const TICK: Duration = Duration::from_millis(50);
/// A commit waits for the disk, so runs that end within this time of the last one share the next.
const COMMIT_PAUSE: Duration = Duration::from_millis(250);

pub(super) fn run(
    regression: &Regression,
    mut history: History,
    watch: &Watch,
    listen: &mut dyn FnMut(Event, &Tally),
) -> Result<(Stop, Tally)> {
    let began = Instant::now();
    match regression.farm {
        Farm::Local => local::check_program(&regression.command.as_words()[0])?,
        Farm::Slurm(_) => slurm::check_controller()?,
    }
    let unit = history.cost_unit_or(CostUnit::Seconds(1.0));
    // A request that the policy refuses must leave no store or output folder behind, so new ones are made last.
    let resumed = regression.resume.then(|| Journal::open(regression)).transpose()?;
    let earlier = resumed.as_ref().map_or(&[][..], |(_, _, entries)| entries);
    let own_seeds = adopt(&mut history, earlier);
    let selection = Selection::new(&history, &regression.filter)?;
    let request = &request(regression, &history, earlier, unit);
    for (_, name) in history.tests().iter().filter(|(test, _)| request.max.get(test.index()) != Some(&0)) {
        regression.command.check_name(name)?;
    }
    let Regression { estimator, policy, checkpoint, .. } = *regression;
    let pilot =
        Pilot::new(&Setup { history: &history, selection: &selection, estimator, request, policy, checkpoint })?;
    let feed = Feed::open(&regression.store)?;
    let (journal, identity, earlier) = resumed.map_or_else(|| Journal::open(regression), Ok)?;

    let stored = feed.seeds()?;
    let known = history.runs().iter().filter_map(|run| run.seed.as_deref());
    let tally = Tally { cost_unit: Some(unit), ..Tally::default() };
    let mut is_new = vec![true; history.tests().len()];
    history.runs().iter().for_each(|run| is_new[run.test.index()] = false);
    is_new.iter_mut().take(history.probabilities().map_or(0, <[_]>::len)).for_each(|is_new| *is_new = false);
    let mut dispatcher = Dispatcher {
        seeds: FreshSeeds::new(identity.seed, known.chain(stored.iter().chain(&own_seeds).map(String::as_str))),
        points: Points::new(&history, &selection, &regression.filter, &request.max)?,
        tests: history.tests().clone(),
        most_runs: request.max.clone(),
        usual_costs: history.costs(),
        launches: vec![0; history.tests().len()],
        in_flight: HashMap::default(),
        reader: RunReader::new(&regression.tables, regression.at_least),
        referee: Referee::new(&regression.stops),
        units: [unit, feed.cost_unit()?.unwrap_or(unit)],
        manifest: Manifest::new(&journal.state(), &identity.cycle, unit)?,
        journal: Arc::new(journal),
        last_commit: began,
        stop: None,
        began,
        regression,
        identity,
        pilot,
        feed,
        tally,
        watch,
        listen,
    };
    drop(history);
    dispatcher.points.count(&mut dispatcher.tally);
    let stop = dispatcher.run(&earlier)?;
    if matches!(stop, Stop::Runs | Stop::Cost | Stop::Deadline | Stop::Coverage | Stop::Plateau) {
        dispatcher.note_untried(&is_new);
    }
    if let gone @ 1.. = dispatcher.points.gone(&selection) {
        dispatcher
            .tell(Event::Note(format!("left out {gone} of the history's points, which the runs no longer declare")));
    }
    Ok((stop, dispatcher.tally))
}

/// Takes a resumed regression's own runs out of the history, since they are replayed. Returns their seeds.
fn adopt(history: &mut History, earlier: &[Entry]) -> HashSet<String> {
    let mut seeds = HashSet::default();
    for entry in earlier {
        if let Entry::Launched { test, seed } = entry {
            history.add_test(test);
            seeds.insert(seed.to_string());
        }
    }
    history.retain_runs(|run| run.seed.as_deref().is_none_or(|seed| !seeds.contains(seed)));
    seeds
}

/// The policy's budget. A deadline alone is one too: the time of all slots until then.
fn request(regression: &Regression, history: &History, earlier: &[Entry], unit: CostUnit) -> plan::Request {
    let mut request = regression.request.clone();
    if !request.max.is_empty() {
        // Tests that only the journal knows are no longer wanted.
        request.max.resize(history.tests().len(), 0);
    }
    if let (None, None, Some(deadline)) = (request.runs, request.cost, regression.stops.deadline) {
        let spent = earlier.iter().map(|entry| if let Entry::Ended(end) = entry { end.seconds } else { 0.0 });
        request.cost =
            Cost::seconds(spent.sum::<f64>() + deadline.as_secs_f64() * regression.jobs as f64).converted(unit);
    }
    request
}

/// A run in flight.
struct Flight {
    test: TestId,
    words: Vec<String>,
}

/// When a run ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Now,
    /// Before the regression was resumed. The store may know that it passed with coverage.
    Earlier {
        has_coverage: bool,
    },
}

struct Dispatcher<'a> {
    regression: &'a Regression,
    identity: Identity,
    journal: Arc<Journal>,
    manifest: Manifest,
    pilot: Pilot,
    referee: Referee,
    seeds: FreshSeeds,
    tests: Names<TestId>,
    /// By test.
    usual_costs: Vec<f64>,
    /// By test.
    most_runs: Vec<u64>,
    /// By test.
    launches: Vec<u64>,
    /// By seed.
    in_flight: HashMap<u32, Flight>,
    reader: RunReader<'a>,
    points: Points,
    feed: Feed,
    /// The units of cost of the history and of the store.
    units: [CostUnit; 2],
    last_commit: Instant,
    tally: Tally,
    stop: Option<Stop>,
    began: Instant,
    watch: &'a Watch,
    listen: &'a mut dyn FnMut(Event, &Tally),
}

impl Dispatcher<'_> {
    fn run(&mut self, earlier: &[Entry]) -> Result<Stop> {
        self.tell(Event::Began { cycle: self.identity.cycle.clone(), seed: self.identity.seed });
        self.replay(earlier)?;
        let (messages, inbox) = channel();
        let mut executor = self.executor(Reporter { journal: self.journal.clone(), messages }, earlier)?;
        let result = self.steer(executor.as_mut(), &inbox);
        if result.is_err() {
            // The journal takes these ends, so a regression that is resumed has them.
            executor.cancel();
            while !self.in_flight.is_empty() {
                match inbox.recv() {
                    Ok(Message::Ended(end)) => _ = self.in_flight.remove(&end.seed),
                    Ok(Message::Gone(error)) => return Err(error),
                    Ok(_) => {}
                    Err(_) => break,
                }
            }
        }
        let committed = self.commit();
        result.and_then(|stop| committed.map(|()| stop))
    }

    /// A test that has never run, here or in the history, must not pass for one that works.
    fn note_untried(&mut self, is_new: &[bool]) {
        let is_untried =
            |&test: &TestId| is_new[test.index()] && self.launches[test.index()] == 0 && self.may_run(test);
        let untried: Vec<_> = self.tests.ids().filter(is_untried).map(|test| self.tests[test].to_owned()).collect();
        if !untried.is_empty() {
            self.tell(Event::NeverRan(untried));
        }
    }

    /// Goes through what happened before. The store takes only the runs that it lacks.
    fn replay(&mut self, earlier: &[Entry]) -> Result<()> {
        let stored = self.feed.runs_of(&self.identity.cycle)?;
        for entry in earlier {
            match entry {
                Entry::Launched { test, seed } => {
                    let test = self.tests.intern(test);
                    self.pilot.launch(test);
                    self.take_off(test, *seed);
                }
                Entry::Ended(end) => match stored.get(&end.seed.to_string()) {
                    Some(&has_coverage) => {
                        // Its files may have changed since, and would then pass for another run's.
                        self.commit()?;
                        self.land(end, Ending::Earlier { has_coverage })?;
                        self.reader.hand_over(|_| ());
                    }
                    None => self.land(end, Ending::Earlier { has_coverage: false })?,
                },
                Entry::Began(_) | Entry::Array(_) => {}
            }
            self.commit_if_due()?;
        }
        self.referee.forgive();
        self.manifest.publish(self.journal.out())
    }

    fn executor(&self, reporter: Reporter, earlier: &[Entry]) -> Result<Box<dyn Executor>> {
        let (in_flight, timeout) = (self.in_flight.keys().copied(), self.regression.timeout);
        Ok(match &self.regression.farm {
            Farm::Slurm(options) => {
                Box::new(Slurm::new(reporter, self.identity.mark, options, timeout, earlier, in_flight)?)
            }
            Farm::Local => {
                in_flight.for_each(|seed| reporter.ended(seed, Exit::Cancelled, 0.0));
                Box::new(Local::new(reporter, timeout)?)
            }
        })
    }

    fn steer(&mut self, executor: &mut dyn Executor, inbox: &Receiver<Message>) -> Result<Stop> {
        let (mut is_cancelled, mut has_news) = (false, true);
        loop {
            if let Some(stop) = self.emergency().filter(|_| !is_cancelled) {
                is_cancelled = true;
                self.halt(stop);
                executor.cancel();
            }
            if self.stop.is_none() && has_news {
                match self.referee.verdict(&self.tally, self.regression.jobs) {
                    Some(stop) => self.halt(stop),
                    None => self.fill(executor)?,
                }
            }
            if self.in_flight.is_empty() {
                return Ok(self.stop.unwrap_or_else(|| self.why_idle()));
            }
            self.commit_if_due()?;
            has_news = false;
            // Everything that has ended is learnt from before the next choice.
            for message in inbox.recv_timeout(TICK).into_iter().chain(inbox.try_iter()) {
                has_news = true;
                match message {
                    Message::Ended(end) => self.land(&end, Ending::Now)?,
                    Message::Note(note) => self.tell(Event::Note(note)),
                    Message::Broke(error) => return Err(error),
                    Message::Gone(error) => {
                        self.in_flight.clear();
                        return Err(error);
                    }
                }
            }
        }
    }

    /// A reason to end even the runs in flight.
    fn emergency(&self) -> Option<Stop> {
        let is_late = self.regression.stops.deadline.is_some_and(|deadline| self.began.elapsed() >= deadline);
        self.watch.should_stop().then_some(Stop::Interrupted).or(is_late.then_some(Stop::Deadline))
    }

    fn halt(&mut self, stop: Stop) {
        self.stop = Some(stop);
        self.tell(Event::Stopping(stop));
    }

    /// Why nothing is in flight, where no rule has said stop.
    fn why_idle(&self) -> Stop {
        let plan::Request { runs, cost, .. } = self.regression.request;
        if self.referee.suspects_command(&self.tally) {
            Stop::NothingWorks
        } else if runs.is_some_and(|runs| self.tally.runs >= runs) {
            Stop::Runs
        } else if !self.tests.ids().any(|test| self.may_run(test)) {
            Stop::Exhausted
        } else if cost.is_some() {
            Stop::Cost
        } else {
            // The policy took the deadline for its budget.
            Stop::Deadline
        }
    }

    /// Launches runs until every slot is busy, or none fits the budget.
    fn fill(&mut self, executor: &mut dyn Executor) -> Result<()> {
        let (mut jobs, mut result) = (Vec::new(), Ok(()));
        while self.in_flight.len() < self.regression.jobs && result.is_ok() && self.emergency().is_none() {
            if self.referee.suspects_command(&self.tally) {
                break;
            }
            let Some(test) = self.pilot.choose() else { break };
            result = self.prepare(test).map(|job| jobs.push(job));
        }
        if !jobs.is_empty() {
            executor.launch(jobs);
            self.tell(Event::Launched);
        }
        result
    }

    fn may_run(&self, test: TestId) -> bool {
        let most = self.most_runs.get(test.index());
        !self.referee.has_given_up(test) && most.is_none_or(|&most| self.launches[test.index()] < most)
    }

    fn prepare(&mut self, test: TestId) -> Result<Job> {
        let Some(seed) = self.seeds.next() else { invalid!("every seed has been used; begin another store") };
        let log = self.journal.launch(&self.tests[test], seed)?.join(LOG);
        Ok(Job { seed, words: self.take_off(test, seed), log })
    }

    /// Counts a run as in flight, and returns its command.
    fn take_off(&mut self, test: TestId, seed: u32) -> Vec<String> {
        let (name, launches) = (&self.tests[test], &mut self.launches[test.index()]);
        let folder = self.journal.folder_of(name, seed);
        let words = self.regression.command.words_in(&folder.to_string_lossy(), name, seed, *launches);
        *launches += 1;
        self.in_flight.insert(seed, Flight { test, words: words.clone() });
        self.tally.in_flight = self.in_flight.len();
        words
    }

    fn land(&mut self, end: &End, ending: Ending) -> Result<()> {
        let Some(Flight { test, words }) = self.in_flight.remove(&end.seed) else { return Ok(()) };
        self.tally.in_flight = self.in_flight.len();
        let (name, covered) = (self.tests[test].to_owned(), self.tally.covered);
        let folder = self.journal.folder_of(&name, end.seed);
        let has_verdict = !matches!(end.exit, Exit::Lost(_) | Exit::Cancelled);
        let files = if has_verdict { self.reader.read(&folder) } else { RunFiles::default() };
        if ending == (Ending::Earlier { has_coverage: true }) && !files.has_coverage() {
            invalid!(
                Remedy::Resume =>
                "{} no longer holds its coverage; put the files back, or begin in another folder and do not resume",
                folder.display()
            );
        }
        let (outcome, is_earlier) = (Outcome::of(&end.exit, &files), ending != Ending::Now);
        self.manifest.add(&name, end, &outcome, files.cost)?;
        match outcome.status() {
            Some(status) => self.learn(test, end, status, files)?,
            None => self.pilot.abandon(test),
        }
        self.tally.passed += u64::from(outcome == Outcome::Passed);
        self.tally.failed += u64::from(outcome.is_failure());
        self.tally.lost += u64::from(matches!(outcome, Outcome::Lost(_)));

        let (&End { seed, seconds, .. }, new_points) = (end, self.tally.covered - covered);
        let (gives_up, command) = (self.referee.observe(test, &outcome, new_points), shell_line(&words));
        let run = FinishedRun { test: name.clone(), seed, folder, command, outcome, seconds, new_points, is_earlier };
        self.tell(Event::Finished(run));
        if gives_up {
            self.pilot.retire(test);
            self.tell(Event::Retired(name));
        }
        Ok(())
    }

    /// Gives a run with a verdict to the store, the tally and the policy.
    fn learn(&mut self, test: TestId, end: &End, status: Status, files: RunFiles) -> Result<()> {
        // Time is measured. A cost in another unit, such as clock cycles, only the run's own files can state.
        let [cost, stored_cost] = self.units.map(|unit| {
            let amount = Cost::seconds(end.seconds).converted(unit).or_else(|| files.cost?.converted(unit))?;
            Some(Cost { amount, unit })
        });
        let label = Label {
            test: Some(self.tests[test].to_owned()),
            seed: Some(end.seed.to_string()),
            cycle: Some(self.identity.cycle.clone()),
            time: Some(end.time),
            cost: stored_cost,
            status: Some(status),
            defects: None,
        };
        let (is_first, lists_misses) = (self.tally.points == 0, files.lists_misses());
        let hits = self.reader.keep(files, label)?;
        let filter = &self.regression.filter;
        let hits = hits.filter(|_| status == Status::Passed || (status == Status::Failed && filter.include_failed));
        let reporter = Some(test).filter(|_| lists_misses && hits.is_some());
        let News { added, reweighed } = self.points.update(self.reader.names(), reporter, filter)?;
        if !added.is_empty() || !reweighed.is_empty() {
            self.points.count(&mut self.tally);
            self.pilot.add_points(&added);
            self.pilot.reweigh(&reweighed);
        }
        if is_first && !added.is_empty() {
            self.check_first_points(test, lists_misses)?;
        }
        let hits: Option<PointSet> = hits.map(|hits| self.points.cover(&hits, &mut self.tally));
        let cost = cost.map(|cost| cost.amount);
        self.pilot.observe(Finished { test, cost, hits: hits.as_ref() });
        self.tally.runs += 1;
        self.tally.cost += cost.unwrap_or(self.usual_costs[test.index()]);
        Ok(())
    }

    /// Without history, these are the first points that the filter and the goal can be checked against.
    fn check_first_points(&mut self, test: TestId, lists_misses: bool) -> Result<()> {
        if let Err(error) = Selection::new(self.reader.names(), &self.regression.filter) {
            self.tell(Event::Note(format!("in the first coverage, {error}")));
        }
        if self.regression.stops.coverage.is_some() && !lists_misses {
            invalid!(
                Remedy::Plateau =>
                "the coverage of {} lists only what it hit, so a percentage has no meaning; \
                 give history, or stop at a plateau",
                quoted(&self.tests[test])
            );
        }
        Ok(())
    }

    fn commit_if_due(&mut self) -> Result<()> {
        if self.last_commit.elapsed() >= COMMIT_PAUSE { self.commit() } else { Ok(()) }
    }

    fn commit(&mut self) -> Result<()> {
        if let Some(added) = self.reader.hand_over(|batch| self.feed.add(batch)) {
            self.last_commit = Instant::now();
            added?;
        }
        Ok(())
    }

    fn tell(&mut self, event: Event) {
        (self.listen)(event, &self.tally);
    }
}
