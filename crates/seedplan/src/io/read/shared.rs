//! What the threads of a reading have parsed already. The runs of a build list the same points, so it is used again.

use std::sync::{Arc, PoisonError, RwLock};

/// How many values are kept. A regression has about one for each testbench.
const KEPT: usize = 64;

/// The newest values, first.
pub(super) struct Shared<T>(RwLock<Vec<Arc<T>>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Shared<T> {
    pub fn find<R>(&self, matching: impl Fn(&Arc<T>) -> Option<R>) -> Option<R> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).iter().find_map(matching)
    }

    /// Keeps a value, unless another thread has added the `same` meanwhile. Returns the one that is kept.
    pub fn add(&self, new: T, same: impl Fn(&T, &T) -> bool) -> Arc<T> {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        known.iter().find(|known| same(known, &new)).cloned().unwrap_or_else(|| {
            known.truncate(KEPT);
            known.insert(0, Arc::new(new));
            known[0].clone()
        })
    }
}
