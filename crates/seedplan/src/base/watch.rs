//! How a caller follows long work and cuts it short. The library itself never prints.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::error::{Error, Result};

/// A handle shared between a piece of work and whoever watches it. Clones share progress and cancellation.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    shared: Arc<Shared>,
    deadline: Option<Instant>,
}

#[derive(Debug, Default)]
struct Shared {
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    cancelled: Arc<AtomicBool>,
}

/// How far the work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// What is being done, such as `reading`.
    pub stage: &'static str,
    /// Steps finished.
    pub done: u64,
    /// Steps in this stage, or 0 where that is not known.
    pub total: u64,
}

impl Watch {
    /// A handle on the same work that also asks it to stop `limit` from now.
    pub fn with_time_limit(&self, limit: Duration) -> Self {
        let deadline = [self.deadline, Instant::now().checked_add(limit)].into_iter().flatten().min();
        Self { shared: self.shared.clone(), deadline }
    }

    /// A handle for a part of the work. It is cancelled with the whole, and its progress is not shown.
    pub fn quiet(&self) -> Self {
        let shared = Shared { cancelled: self.cancellation(), ..Shared::default() };
        Self { shared: Arc::new(shared), deadline: self.deadline }
    }

    /// Asks searches to return the best that they have found. Work that has no such answer ends with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// The flag that [`Self::cancel`] sets, for a signal handler.
    pub fn cancellation(&self) -> Arc<AtomicBool> {
        self.shared.cancelled.clone()
    }

    /// Whether the work was cancelled or its time is up.
    pub fn should_stop(&self) -> bool {
        self.shared.cancelled.load(Relaxed) || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// For work that is of no use unless it is finished.
    pub(crate) fn check(&self) -> Result<()> {
        if self.should_stop() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// The present stage and its progress.
    pub fn progress(&self) -> Progress {
        let (stage, total) = *self.shared.stage.lock().unwrap_or_else(PoisonError::into_inner);
        Progress { stage, done: self.shared.done.load(Relaxed), total }
    }

    /// Starts a stage of `total` steps, or of unknown length with 0.
    pub fn begin(&self, stage: &'static str, total: u64) {
        *self.shared.stage.lock().unwrap_or_else(PoisonError::into_inner) = (stage, total);
        self.shared.done.store(0, Relaxed);
    }

    /// Says how many steps are finished.
    pub fn reach(&self, done: u64) {
        self.shared.done.store(done, Relaxed);
    }

    /// Counts finished steps.
    pub fn advance(&self, steps: u64) {
        self.shared.done.fetch_add(steps, Relaxed);
    }
}
