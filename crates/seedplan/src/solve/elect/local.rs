//! Local search for weights that elect many: force one more test in, then take whichever others still fit.

use std::sync::Arc;

use super::bar::{Bar, Witness};
use super::basis::Basis;
use super::problem::{Problem, Test};

/// After this many new tests in a row do not fit, the rest are unlikely to.
const MAX_MISSES: usize = 12;

pub(super) struct Climber<'a> {
    problem: &'a Problem<'a>,
    bar: Bar<'a>,
    random: fastrand::Rng,
    pub at: Arc<Witness>,
}

impl<'a> Climber<'a> {
    pub fn new(problem: &'a Problem, weights: &[f64]) -> Self {
        let mut bar = Bar::new(problem, &[]);
        let at = Arc::new(bar.witness(problem.candidates(), weights));
        Self { problem, bar, random: fastrand::Rng::with_seed(0), at }
    }

    /// Tries one neighbour, and moves there unless it is worse.
    pub fn step(&mut self) {
        if let Some(next) = self.neighbour().filter(|next| next.count >= self.at.count) {
            self.at = Arc::new(next);
        }
    }

    fn neighbour(&mut self) -> Option<Witness> {
        let order: Vec<Test> = self.bar.highest_first(self.problem.candidates().collect(), &self.at.weights).collect();
        let others: Vec<_> = order.iter().copied().filter(|&test| !self.at.elected[test]).collect();
        // Near misses are the likeliest to pay.
        let mut taken = vec![*others.get((self.random.f64().powi(2) * others.len() as f64) as usize)?];
        let (mut basis, mut misses) = (Basis::new(self.problem.width), 0);
        self.bar.clear(&mut basis, &[&taken]).ok()?;
        for test in order {
            if !self.bar.is_cleared(test, &basis.weights) {
                let mut tried = basis.clone();
                if self.bar.clear(&mut tried, &[&[test], &taken]).is_err() {
                    misses += usize::from(!self.at.elected[test]);
                    if misses > MAX_MISSES {
                        break;
                    }
                    self.bar.set(&basis.weights);
                    continue;
                }
                (basis, misses) = (tried, 0);
            }
            taken.push(test);
        }
        Some(self.bar.witness(self.problem.candidates(), &basis.weights))
    }
}
