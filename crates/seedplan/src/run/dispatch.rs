//! Decides what runs next, and takes in what has ended. It starts no process itself.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::executor::{End, Executor, Exit, Job, Message, Reporter};
use super::journal::{Entry, Identity, Journal, run_path};
use super::local::{self, Local};
use super::manifest::Manifest;
use super::points::{Changes, Points};
use super::slurm::{self, Slurm};
use super::stops::StopRules;
use super::{Event, Farm, FinishedRun, LOG, Outcome, Regression, Stop, Tally};
use crate::base::error::{Remedy, Result, invalid, quoted};
use crate::base::seeds::FreshSeeds;
use crate::base::watch::Watch;
use crate::base::{Cost, CostUnit, Id, Names, PointSet, TestId};
use crate::evidence::Selection;
use crate::history::follow::{Occasion, Sources};
use crate::history::{Builder, History, RunRecord, Status};
use crate::io::git::Checkout;
use crate::io::read::{RunFolder, RunReader};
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
    if let Some((_, identity, earlier)) = &resumed {
        remove_own_runs(&mut history, identity, earlier);
    }
    let selection = Selection::new(&history, &regression.filter)?;
    let request = &request(regression, &history, resumed.as_ref().map_or(&[], |(_, _, earlier)| earlier), unit);
    for (_, name) in history.tests().iter().filter(|(test, _)| request.max.get(test.index()) != Some(&0)) {
        regression.command.check_name(name)?;
    }
    let Regression { estimator, policy, checkpoint, .. } = *regression;
    let pilot =
        Pilot::new(&Setup { history: &history, selection: &selection, estimator, request, policy, checkpoint })?;
    let feed = Feed::open(&regression.store)?;
    let (journal, identity, earlier) = resumed.map_or_else(|| Journal::open(regression), Ok)?;

    let (has_history, store_unit) = (tests_with_history(&history), feed.cost_unit()?.unwrap_or(unit));
    let mut dispatcher = Dispatcher {
        seeds: fresh_seeds(&identity, &history, &feed, &earlier)?,
        points: Points::new(&history, &selection, &regression.filter, &request.max)?,
        tests: history.tests().clone(),
        most_runs: request.max.clone(),
        usual_costs: history.costs(),
        launches: vec![0; history.tests().len()],
        in_flight: HashMap::default(),
        reader: RunReader::new(&regression.tables),
        unstored: Builder::keeping_counts(regression.at_least),
        stop_rules: StopRules::new(&regression.stops),
        manifest: Manifest::new(&journal.state(), store_unit)?,
        journal: Arc::new(journal),
        tally: Tally {
            cost_unit: Some(unit),
            has_total: history.probabilities().is_some() || !selection.builds().is_empty(),
            ..Tally::default()
        },
        checkout: Checkout::of(Path::new(".")),
        last_commit: began,
        stop: None,
        began,
        regression,
        identity,
        pilot,
        feed,
        unit,
        store_unit,
        watch,
        listen,
    };
    drop(history);
    dispatcher.points.count(&mut dispatcher.tally);
    let stop = dispatcher.run(&earlier)?;
    if matches!(stop, Stop::Runs | Stop::Cost | Stop::Deadline | Stop::Coverage | Stop::Plateau) {
        dispatcher.note_untried(&has_history);
    }
    if let gone @ 1.. = dispatcher.points.gone(&selection) {
        dispatcher
            .tell(Event::Note(format!("left out {gone} of the history's points, which the runs no longer declare")));
    }
    Ok((stop, dispatcher.tally))
}

/// The test and seed of each run that a journal records.
fn launches(earlier: &[Entry]) -> impl Iterator<Item = (&str, u32)> {
    earlier
        .iter()
        .filter_map(|entry| if let Entry::Launched { test, seed } = entry { Some((&**test, *seed)) } else { None })
}

/// Takes a resumed regression's own runs out of the history, since they are replayed. Their tests stay.
fn remove_own_runs(history: &mut History, identity: &Identity, earlier: &[Entry]) {
    launches(earlier).for_each(|(test, _)| _ = history.add_test(test));
    let own: HashSet<_> = launches(earlier).map(|(_, seed)| identity.uid(seed)).collect();
    history.retain_runs(|run| run.uid.is_none_or(|uid| !own.contains(&uid)));
}

/// Seeds that neither the history, nor the store, nor the regression itself has used.
fn fresh_seeds(identity: &Identity, history: &History, feed: &Feed, earlier: &[Entry]) -> Result<FreshSeeds> {
    let mut used = feed.seeds()?;
    used.extend(launches(earlier).map(|(_, seed)| seed.to_string()));
    let in_history = history.runs().iter().filter_map(|run| run.seed.as_deref());
    Ok(FreshSeeds::new(identity.seed, in_history.chain(used.iter().map(String::as_str))))
}

/// By test: whether it has runs or probabilities.
fn tests_with_history(history: &History) -> Vec<bool> {
    let with_rates = history.probabilities().map_or(0, <[_]>::len);
    let mut has_history: Vec<_> = (0..history.tests().len()).map(|test| test < with_rates).collect();
    history.runs().iter().for_each(|run| has_history[run.test.index()] = true);
    has_history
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

/// Time is measured. A cost in another unit, such as clock cycles, only the run's own files can state.
fn cost_in(unit: CostUnit, end: &End, files: &RunFolder) -> Option<Cost> {
    match unit {
        CostUnit::Seconds(_) => Some(Cost::seconds(end.seconds)),
        CostUnit::Plain => files.stated.cost.filter(|cost| cost.unit == CostUnit::Plain),
    }
}

/// A run in flight.
struct Launch {
    test: TestId,
    words: Vec<String>,
}

/// When a run ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Now,
    /// Before the regression was resumed. The store may know that it had coverage.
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
    stop_rules: StopRules,
    seeds: FreshSeeds,
    tests: Names<TestId>,
    /// By test.
    usual_costs: Vec<f64>,
    /// By test.
    most_runs: Vec<u64>,
    /// By test.
    launches: Vec<u64>,
    /// By seed.
    in_flight: HashMap<u32, Launch>,
    reader: RunReader<'a>,
    points: Points,
    feed: Feed,
    /// What is checked out where the commands run.
    checkout: Option<Checkout>,
    /// The runs that have ended since the last commit, with the points and builds of all that have ended.
    unstored: Builder,
    /// The units of cost of the history and of the store.
    unit: CostUnit,
    store_unit: CostUnit,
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
    fn note_untried(&mut self, has_history: &[bool]) {
        let is_untried =
            |&test: &TestId| !has_history[test.index()] && self.launches[test.index()] == 0 && self.may_run(test);
        let untried: Vec<_> = self.tests.ids().filter(is_untried).map(|test| self.tests[test].to_owned()).collect();
        if !untried.is_empty() {
            self.tell(Event::NeverRan(untried));
        }
    }

    /// Goes through what happened before. The store takes only the runs that it lacks.
    fn replay(&mut self, earlier: &[Entry]) -> Result<()> {
        let with_coverage = self.feed.seeds_with_coverage(&self.identity.cycle)?;
        for entry in earlier {
            match entry {
                Entry::Launched { test, seed } => {
                    let test = self.tests.intern(test);
                    self.pilot.launch(test);
                    self.record_launch(test, *seed);
                }
                Entry::Ended(end) => {
                    let has_coverage = with_coverage.contains(&end.seed.to_string());
                    self.record_end(end, Ending::Earlier { has_coverage })?;
                }
                Entry::Began(_) | Entry::Array(_) => {}
            }
            self.commit_if_due()?;
        }
        self.stop_rules.forget_failures();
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
            if let Some(stop) = self.reason_to_cancel().filter(|_| !is_cancelled) {
                is_cancelled = true;
                self.halt(stop);
                executor.cancel();
            }
            if self.stop.is_none() && has_news {
                match self.stop_rules.reason_to_stop(&self.tally, self.regression.jobs) {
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
                    Message::Ended(end) => self.record_end(&end, Ending::Now)?,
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
    fn reason_to_cancel(&self) -> Option<Stop> {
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
        if self.stop_rules.suspects_command(&self.tally) {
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
        while self.in_flight.len() < self.regression.jobs && result.is_ok() && self.reason_to_cancel().is_none() {
            if self.stop_rules.suspects_command(&self.tally) {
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
        !self.stop_rules.has_given_up(test) && most.is_none_or(|&most| self.launches[test.index()] < most)
    }

    fn prepare(&mut self, test: TestId) -> Result<Job> {
        let Some(seed) = self.seeds.next() else { invalid!("every seed has been used; begin another store") };
        let log = self.journal.launch(&self.tests[test], seed)?.join(LOG);
        Ok(Job { seed, words: self.record_launch(test, seed), log })
    }

    /// Counts a run as in flight, and returns its command.
    fn record_launch(&mut self, test: TestId, seed: u32) -> Vec<String> {
        let (name, launches) = (&self.tests[test], &mut self.launches[test.index()]);
        let folder = self.journal.folder_of(name, seed);
        let words = self.regression.command.words_in(&folder.to_string_lossy(), name, seed, *launches);
        *launches += 1;
        self.in_flight.insert(seed, Launch { test, words: words.clone() });
        self.tally.in_flight = self.in_flight.len();
        words
    }

    fn record_end(&mut self, end: &End, ending: Ending) -> Result<()> {
        let Some(Launch { test, words }) = self.in_flight.remove(&end.seed) else { return Ok(()) };
        self.tally.in_flight = self.in_flight.len();
        let name = self.tests[test].to_owned();
        let folder = self.journal.folder_of(&name, end.seed);
        let has_verdict = !matches!(end.exit, Exit::Lost(_) | Exit::Cancelled);
        let files = if has_verdict { self.reader.read(&folder) } else { RunFolder::default() };
        if ending == (Ending::Earlier { has_coverage: true }) && !files.has_coverage() {
            invalid!(
                Remedy::Resume =>
                "{} no longer holds its coverage; put the files back, or begin in another folder and do not resume",
                folder.display()
            );
        }
        let (outcome, is_earlier) = (Outcome::of(&end.exit, &files), ending != Ending::Now);
        let new_points = match outcome.status() {
            Some(status) => self.learn(test, end, status, files)?,
            None => {
                self.pilot.abandon(test);
                0
            }
        };
        self.tally.passed += u64::from(outcome == Outcome::Passed);
        self.tally.failed += u64::from(outcome.is_failure());
        self.tally.lost += u64::from(matches!(outcome, Outcome::Lost(_)));

        let (&End { seed, seconds, .. }, uid) = (end, self.identity.uid(end.seed));
        let (gives_up, command) = (self.stop_rules.observe(test, &outcome, new_points), shell_line(&words));
        let run =
            FinishedRun { test: name.clone(), seed, uid, folder, command, outcome, seconds, new_points, is_earlier };
        self.tell(Event::Finished(run));
        if gives_up {
            self.pilot.retire(test);
            self.tell(Event::Retired(name));
        }
        Ok(())
    }

    /// Gives a run with a verdict to the manifest, the store, the tally and the policy. Returns its new points.
    fn learn(&mut self, test: TestId, end: &End, status: Status, files: RunFolder) -> Result<usize> {
        let record = self.record_of(test, end, status, &files);
        let cost = cost_in(self.unit, end, &files).and_then(|cost| cost.converted(self.unit));
        let counts = self.regression.filter.counts(record.status.unwrap_or(status));
        self.manifest.add(&run_path(&self.tests[test], end.seed), &record)?;
        if record.status.unwrap_or(status) == Status::Failed {
            self.pilot.observe_failure(test, record.defects.as_deref());
        }
        files.add_to(&mut self.unstored, record)?;

        let (hits, new_points) = if counts { self.take_coverage(test)?.unzip() } else { (None, None) };
        self.pilot.observe(Finished { test, cost, hits: hits.as_ref() });
        self.tally.runs += 1;
        self.tally.cost += cost.unwrap_or(self.usual_costs[test.index()]);
        Ok(new_points.unwrap_or(0))
    }

    /// What the manifest and the store both keep of a run whose process ended with `status`.
    fn record_of(&self, test: TestId, end: &End, status: Status, files: &RunFolder) -> RunRecord {
        RunRecord {
            seed: Some(end.seed.to_string()),
            cycle: Some(self.identity.cycle.clone()),
            time: Some(end.time),
            cost: cost_in(self.store_unit, end, files),
            status: files.stated.status.filter(|_| status == Status::Passed).or(Some(status)),
            defects: files.stated.defects.clone(),
            uid: Some(self.identity.uid(end.seed)),
            ..RunRecord::of(&self.tests[test])
        }
    }

    /// Takes in the coverage of the run that has just ended, if it has any. Returns its hits, and how many are new.
    fn take_coverage(&mut self, test: TestId) -> Result<Option<(PointSet, usize)>> {
        let own = self.unstored.so_far();
        let Some(coverage) = own.runs().last().and_then(|run| run.coverage.as_deref()) else { return Ok(None) };
        let (is_first, lists_misses) = (self.tally.points == 0, coverage.build.is_some());
        self.tally.has_total |= lists_misses;
        let sources = self.checkout.as_ref().map(|checkout| checkout as &dyn Sources);
        let occasion =
            Occasion { cycle: Some(&self.identity.cycle), is_one_cycle: true, sources, precedes: &|_| false };
        let Changes { added, reweighed } =
            self.points.update(own, (test, coverage), &self.regression.filter, occasion)?;
        if !added.is_empty() || !reweighed.is_empty() {
            self.points.count(&mut self.tally);
            self.pilot.add_points(&added);
            self.pilot.reweigh(&reweighed);
        }
        let covered_before = self.tally.covered;
        let hits = self.points.cover(coverage.hits.iter(), &mut self.tally);
        if is_first && !added.is_empty() {
            self.check_first_points(test, lists_misses)?;
        }
        Ok(Some((hits, self.tally.covered - covered_before)))
    }

    /// Without history, these are the first points that the filter and the goal can be checked against.
    fn check_first_points(&mut self, test: TestId, lists_misses: bool) -> Result<()> {
        let filter = &self.regression.filter;
        let notes = match Selection::new(self.unstored.so_far(), filter) {
            Ok(selection) => {
                let (waived, unmatched) = (selection.waived().points.len(), &selection.waived().unmatched);
                let first = unmatched.first().map(|&waiver| quoted(&filter.waivers[waiver].0));
                let idle =
                    first.map(|first| format!("{} of the waivers match no point, such as {first}", unmatched.len()));
                (waived > 0).then(|| format!("waived {waived} of the points")).into_iter().chain(idle).collect()
            }
            Err(error) => vec![error.to_string()],
        };
        notes.into_iter().for_each(|note| self.tell(Event::Note(format!("in the first coverage, {note}"))));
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
        if self.unstored.so_far().runs().is_empty() {
            return Ok(());
        }
        let added = self.feed.add(self.unstored.so_far(), self.checkout.as_ref());
        self.unstored.retain_runs(|_| false);
        self.last_commit = Instant::now();
        added
    }

    fn tell(&mut self, event: Event) {
        (self.listen)(event, &self.tally);
    }
}
