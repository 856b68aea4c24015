//! Runs jobs as Slurm job arrays. The nodes must see the output folder under the same path.
//!
//! A job leaves its verdict in a file, so success is seen at once and without the controller. The queue is asked
//! only now and then, to tell a test that failed from a job that was cancelled or lost.

mod client;

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use self::client::{Client, State};
use super::executor::{Executor, Exit, GRACE, Job, Message, Reporter};
use super::journal::{Entry, cannot_write};
use crate::base::error::{Error, Remedy, Result, invalid};
use crate::io::script::shell_line;

/// Slurm's default limit on an array's indices.
const MAX_ARRAY: usize = 1000;
/// How often verdicts are looked for.
const TICK: Duration = Duration::from_millis(200);
/// The least time between two submissions, or two looks at the queue. Everyone on a farm shares its controller.
const PAUSE: Duration = Duration::from_secs(1);
/// The time between looks at the queue while no run awaits one, and after a command has failed.
const LONG_PAUSE: Duration = Duration::from_secs(10);
/// How long a network file system may hide a new file, and how long cancelled jobs may take to go.
const LAG: Duration = Duration::from_secs(70);
/// How long submissions may keep failing.
const PATIENCE: Duration = Duration::from_secs(3600);

/// How a job ended, and after how many seconds.
type Verdict = (Exit, f64);

enum Order {
    Launch(Vec<Job>),
    Cancel,
}

/// The dispatcher's handle. Slurm's commands can block for long, so a thread of its own calls them.
pub(super) struct Slurm(Sender<Order>);

/// Refuses a machine on which Slurm does not answer.
pub(super) fn check_controller() -> Result<()> {
    match (Client { name: "seedplan".into(), options: Vec::new() }).tasks() {
        Ok(_) => Ok(()),
        Err(complaint) => invalid!("Slurm does not answer: {complaint}; check that `squeue` works here"),
    }
}

impl Slurm {
    /// Takes over the runs `in_flight`, as far as `earlier` entries of the journal say that they were submitted.
    pub fn new(
        reporter: Reporter,
        mark: u64,
        options: &[String],
        timeout: Option<Duration>,
        earlier: &[Entry],
        in_flight: impl Iterator<Item = u32>,
    ) -> Result<Self> {
        let state = reporter.journal.state();
        for folder in ["arrays", "claimed", "ended"] {
            fs::create_dir_all(state.join(folder)).map_err(cannot_write(&state))?;
        }
        let arrays = earlier.iter().filter_map(|entry| match entry {
            Entry::Array(seeds) => Some((*seeds.first()?, seeds.clone())),
            _ => None,
        });
        let arrays: HashMap<_, _> = arrays.collect();
        let in_arrays: HashSet<_> = arrays.values().flatten().copied().collect();
        let (submitted, unsent): (Vec<_>, _) = in_flight.partition(|seed| in_arrays.contains(seed));
        unsent.into_iter().for_each(|seed| reporter.ended(seed, Exit::Cancelled, 0.0));
        let manager = Manager {
            client: Client { name: format!("seedplan-{mark:016x}"), options: options.to_vec() },
            arrays,
            submitted: submitted.into_iter().map(|seed| (seed, Submitted::default())).collect(),
            waiting: Vec::new(),
            has_submitted: false,
            refused_since: None,
            is_away: false,
            next_submission: Instant::now(),
            last_look: None,
            reporter,
            state,
            timeout,
        };
        let (orders, inbox) = channel();
        thread::spawn(move || manager.serve(&inbox));
        Ok(Self(orders))
    }
}

impl Executor for Slurm {
    fn launch(&mut self, jobs: Vec<Job>) {
        // A manager that has left has said why.
        _ = self.0.send(Order::Launch(jobs));
    }

    fn cancel(&mut self) {
        _ = self.0.send(Order::Cancel);
    }
}

#[derive(Default)]
struct Submitted {
    /// What its file says.
    verdict: Option<Verdict>,
    /// When it was first seen to be over without a file.
    missed: Option<Instant>,
}

struct Manager {
    client: Client,
    reporter: Reporter,
    state: PathBuf,
    timeout: Option<Duration>,
    /// The seeds of each array, by the first of them.
    arrays: HashMap<u32, Vec<u32>>,
    submitted: HashMap<u32, Submitted>,
    waiting: Vec<Job>,
    has_submitted: bool,
    refused_since: Option<Instant>,
    is_away: bool,
    next_submission: Instant,
    last_look: Option<Instant>,
}

impl Manager {
    fn serve(mut self, inbox: &Receiver<Order>) {
        loop {
            let first = inbox.recv_timeout(TICK);
            let mut is_cancelled = matches!(first, Err(RecvTimeoutError::Disconnected));
            for order in first.into_iter().chain(inbox.try_iter()) {
                match order {
                    Order::Launch(jobs) => self.waiting.extend(jobs),
                    Order::Cancel => is_cancelled = true,
                }
            }
            if is_cancelled {
                return self.cancel();
            }
            if !self.waiting.is_empty() && Instant::now() >= self.next_submission {
                let submitted = self.submit();
                self.reporter.check(submitted);
            }
            self.read_verdicts();
            let is_awaited = !self.is_away && self.submitted.values().any(|job| job.verdict.is_some());
            let pause = if is_awaited { PAUSE } else { LONG_PAUSE };
            if !self.submitted.is_empty() && self.last_look.is_none_or(|last| last.elapsed() >= pause) {
                self.look_at_queue();
            }
        }
    }

    /// Submits one array. The jobs of one that is refused wait for another try.
    fn submit(&mut self) -> Result<()> {
        self.next_submission = Instant::now() + LONG_PAUSE;
        let jobs = &self.waiting[..self.waiting.len().min(MAX_ARRAY)];
        let seeds: Vec<_> = jobs.iter().map(|job| job.seed).collect();
        // Jobs only join the end of the line, so a second try gives each the same index.
        let script = self.state.join(format!("arrays/{}.sh", seeds[0]));
        fs::write(&script, self.script(jobs)).map_err(cannot_write(&script))?;
        self.reporter.journal.add(&Entry::Array(seeds.clone()))?;
        self.arrays.insert(seeds[0], seeds.clone());

        let mut answer = self.client.submit(&script, seeds.len());
        // A controller that answers, and still refuses the very first array, will never take these options.
        if answer.is_err() && !self.has_submitted && self.client.tasks().is_ok() {
            answer = self.client.submit(&script, seeds.len());
            if let Err(complaint) = &answer {
                invalid!(
                Remedy::SlurmOptions =>
                "Slurm refuses the jobs: {complaint}; correct the options for sbatch, or run fewer at once"
                );
            }
        }
        let Err(complaint) = answer else {
            self.submitted.extend(self.waiting.drain(..seeds.len()).map(|job| (job.seed, Submitted::default())));
            (self.has_submitted, self.refused_since, self.next_submission) = (true, None, Instant::now() + PAUSE);
            return Ok(());
        };
        if self.refused_since.is_none() {
            self.reporter.send(Message::Note(format!("cannot submit, and will keep trying: {complaint}")));
        }
        if self.refused_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            invalid!(Remedy::Resume => "Slurm has taken no job for an hour: {complaint}; resume when it is back");
        }
        Ok(())
    }

    fn script(&self, jobs: &[Job]) -> String {
        let limit = self.timeout.map(|limit| {
            ["timeout".into(), format!("--kill-after={}", GRACE.as_secs()), limit.as_secs_f64().to_string()]
        });
        let mut script = format!("{}case $SLURM_ARRAY_TASK_ID in\n", include_str!("job.sh"));
        for (index, job) in jobs.iter().enumerate() {
            let places = [self.state.display().to_string(), job.seed.to_string(), job.log.display().to_string()];
            let words = places.iter().chain(limit.iter().flatten()).chain(&job.words);
            _ = writeln!(script, "{index}) run {} ;;", shell_line(words));
        }
        script + "esac\n"
    }

    /// Ends the runs that passed. Any other status may be the work of a cancellation, so it waits for the queue's word.
    fn read_verdicts(&mut self) {
        // Listing the folder sees new files sooner on NFS than asking for each, whose absence is cached.
        for entry in fs::read_dir(self.state.join("ended")).into_iter().flatten().flatten() {
            let Some(seed) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
            let Some(job) = self.submitted.get_mut(&seed).filter(|job| job.verdict.is_none()) else { continue };
            job.verdict = fs::read_to_string(entry.path()).ok().and_then(|text| parse_verdict(&text, self.timeout));
            if let Some((Exit::Status(0), seconds)) = job.verdict {
                self.end(seed, (Exit::Status(0), seconds));
            }
        }
    }

    fn look_at_queue(&mut self) {
        let states = self.states();
        self.last_look = Some(Instant::now());
        let was_away = std::mem::replace(&mut self.is_away, states.is_err());
        match states {
            Ok(states) => self.settle(&states),
            Err(_) if was_away => {}
            Err(complaint) => {
                self.reporter.send(Message::Note(format!("cannot see the queue, and will keep trying: {complaint}")));
            }
        }
    }

    /// By seed. A run that was submitted twice is active while either task is.
    fn states(&self) -> Result<HashMap<u32, State>, String> {
        let mut tasks = self.client.tasks()?;
        tasks.sort_by_key(|task| task.state == State::Active);
        Ok(tasks
            .into_iter()
            .filter_map(|task| Some((*self.arrays.get(&task.array)?.get(task.index)?, task.state)))
            .collect())
    }

    /// Ends the runs that are over.
    fn settle(&mut self, states: &HashMap<u32, State>) {
        self.read_verdicts();
        let verdict_of = |(&seed, job): (&u32, &mut Submitted)| {
            let verdict = match (states.get(&seed), &job.verdict) {
                (Some(State::Active), _) => None,
                (Some(State::Ended(exit, seconds)), _) => Some((exit.clone(), *seconds)),
                (_, Some(verdict)) => Some(verdict.clone()),
                // A task that is cancelled while it waits leaves no record, and looks like one whose file is late.
                (_, None) => (job.missed.get_or_insert_with(Instant::now).elapsed() > LAG)
                    .then(|| (Exit::Lost("its job is gone, and left no verdict".into()), 0.0)),
            };
            Some((seed, verdict?))
        };
        for (seed, verdict) in self.submitted.iter_mut().filter_map(verdict_of).collect::<Vec<_>>() {
            self.end(seed, verdict);
        }
    }

    fn end(&mut self, seed: u32, (exit, seconds): Verdict) {
        self.submitted.remove(&seed);
        self.reporter.ended(seed, exit, seconds);
        // The journal has it now. A file that stays only makes the listing longer.
        _ = fs::remove_file(self.state.join(format!("ended/{seed}")));
    }

    /// Cancels every job, and waits until they have gone. Runs that ended before keep their verdicts.
    fn cancel(mut self) {
        if self.submitted.is_empty() && self.waiting.is_empty() {
            return;
        }
        self.read_verdicts();
        let verdicts = self.submitted.iter().filter_map(|(&seed, job)| Some((seed, job.verdict.clone()?)));
        let (failed, began): (HashMap<_, _>, _) = (verdicts.collect(), Instant::now());
        loop {
            let states = self.client.cancel().and_then(|()| self.states());
            match states {
                Ok(states) if began.elapsed() > LAG || !states.values().any(|state| *state == State::Active) => break,
                Err(complaint) if began.elapsed() > LAG => {
                    let name = &self.client.name;
                    let problem =
                        format!("cannot cancel the jobs: {complaint}; run `scancel --name {name}`, or resume");
                    return self.reporter.send(Message::Gone(Error::Invalid { problem, remedy: Some(Remedy::Resume) }));
                }
                _ => thread::sleep(PAUSE),
            }
        }
        for seed in self.submitted.keys().copied().chain(self.waiting.iter().map(|job| job.seed)).collect::<Vec<_>>() {
            self.end(seed, failed.get(&seed).cloned().unwrap_or((Exit::Cancelled, 0.0)));
        }
    }
}

/// Reads `STATUS BEGAN ENDED`.
fn parse_verdict(text: &str, timeout: Option<Duration>) -> Option<Verdict> {
    let [status, began, ended] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let (status, seconds) = (status.parse().ok()?, (ended.parse::<f64>().ok()? - began.parse::<f64>().ok()?).max(0.0));
    // `timeout` ends with 124, or with 137 where it had to kill. A test may use these too.
    let is_late = matches!(status, 124 | 137) && timeout.is_some_and(|limit| seconds >= limit.as_secs_f64());
    Some((if is_late { Exit::TimedOut } else { Exit::Status(status) }, seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_late_run_has_timed_out() {
        let limit = Some(Duration::from_secs(2));
        assert_eq!(parse_verdict("124 10.0 12.5\n", limit), Some((Exit::TimedOut, 2.5)));
        assert_eq!(parse_verdict("124 10.0 10.5\n", limit), Some((Exit::Status(124), 0.5)));
        assert_eq!(parse_verdict("137 10.0 99.0\n", None), Some((Exit::Status(137), 89.0)));
        assert_eq!(parse_verdict("0 10.0", limit), None);
    }
}
