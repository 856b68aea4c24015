//! What the dispatcher and the executors know of each other.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::journal::{Entry, Journal};
use crate::base::error::{Error, Result};

/// How long a run has between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(5);

/// Runs commands. It reports the end of every job exactly once, through its [`Reporter`].
pub(super) trait Executor {
    /// Starts jobs without waiting for them.
    fn launch(&mut self, jobs: Vec<Job>);
    /// Ends every job that is in flight. No more are launched afterwards.
    fn cancel(&mut self);
}

/// A command to run. No two runs of a regression share a seed, so the seed names the job.
pub(super) struct Job {
    pub seed: u32,
    pub words: Vec<String>,
    pub log: PathBuf,
}

/// How a job's process ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Exit {
    Status(i32),
    Signal(i32),
    TimedOut,
    Lost(String),
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct End {
    pub seed: u32,
    pub exit: Exit,
    pub seconds: f64,
    /// In seconds since 1970.
    pub time: i64,
}

pub(super) enum Message {
    Ended(End),
    Note(String),
    /// The regression cannot go on.
    Broke(Error),
    /// The executor has given up on its jobs, and will say no more.
    Gone(Error),
}

/// An executor's way back to the dispatcher.
#[derive(Clone)]
pub(super) struct Reporter {
    pub journal: Arc<Journal>,
    pub messages: Sender<Message>,
}

impl Reporter {
    /// The end is on disk before the dispatcher, which may be busy, hears of it. So a kill cannot lose it.
    pub fn ended(&self, seed: u32, exit: Exit, seconds: f64) {
        let end = End { seed, exit, seconds, time: jiff::Timestamp::now().as_second() };
        self.check(self.journal.add(&Entry::Ended(end.clone())));
        self.send(Message::Ended(end));
    }

    pub fn check(&self, result: Result<()>) {
        if let Err(error) = result {
            self.send(Message::Broke(error));
        }
    }

    pub fn send(&self, message: Message) {
        // A dispatcher that has left needs no news.
        _ = self.messages.send(message);
    }
}
