//! Among weights that elect equally many, the plainest: fewest criteria, then the widest margin, as small whole numbers.

use super::bar::Bar;
use super::basis::{Basis, noise};
use super::problem::{Problem, Test};
use super::search::Found;
use crate::base::watch::Watch;
use crate::history::choice::count_elected;

/// The linear programs that may go into dropping criteria: enough for every subset of twelve.
const MAX_PROGRAMS: usize = 4096;
/// Whole numbers up to here read the same in binary and in decimal.
const MAX_WHOLE: f64 = 1e15;

struct Tidier<'a> {
    problem: &'a Problem<'a>,
    bar: Bar<'a>,
    watch: &'a Watch,
    programs: usize,
    count: usize,
    /// The best weights for the scores as given, with their tests and their margin.
    weights: Vec<f64>,
    tests: Vec<Test>,
    margin: f64,
}

pub(super) fn tidy(problem: &Problem, Found { weights, count, ties, .. }: Found, watch: &Watch) -> Vec<f64> {
    if count == 0 {
        return weights;
    }
    let (mut bar, scaled) = (Bar::widest(problem), problem.for_scaled(&weights));
    let tests: Vec<_> = bar.witness(problem.candidates(), &scaled).elected.ones().collect();
    // Weights whose margin is lost in rounding seem to elect too few.
    let margin = if problem.count(tests.iter().copied()) == count { bar.margin(&tests, &scaled) } else { 0.0 };
    let mut tidier = Tidier { problem, bar, watch, programs: 0, count, weights, tests: tests.clone(), margin };
    for tests in [tests].into_iter().chain(ties) {
        tidier.narrow(&tests, vec![true; problem.width], Vec::new());
    }
    tidier.rounded()
}

fn used(weights: &[f64]) -> usize {
    weights.iter().filter(|&&weight| weight > 0.0).count()
}

impl Tidier<'_> {
    /// Tries to elect `tests` with subsets of the `allowed` criteria that hold all of `kept`.
    fn narrow(&mut self, tests: &[Test], allowed: Vec<bool>, mut kept: Vec<usize>) {
        let is_spent = self.programs >= MAX_PROGRAMS || self.programs > 0 && self.watch.should_stop();
        if is_spent || kept.len() > used(&self.weights) {
            return;
        }
        self.programs += 1;
        let mut basis = Basis::over(&allowed);
        if self.bar.clear(&mut basis, &[tests]).is_err() {
            return;
        }
        let (scaled, weights) = (&basis.weights, self.problem.for_given(&basis.weights));
        let margin = self.bar.margin(tests, scaled);
        if (used(&weights), -margin) < (used(&self.weights), -self.margin) && self.elects_all(&weights) {
            (self.weights, self.tests, self.margin) = (weights, tests.to_vec(), margin);
        }
        // A smaller subset lacks one of the criteria in use. Each is dropped in turn, the lightest first.
        let mut spare: Vec<_> = (0..scaled.len()).filter(|k| scaled[*k] > noise(scaled) && !kept.contains(k)).collect();
        spare.sort_by(|&j, &k| scaled[j].total_cmp(&scaled[k]));
        for k in spare {
            let mut fewer = allowed.clone();
            fewer[k] = false;
            self.narrow(tests, fewer, kept.clone());
            kept.push(k);
        }
    }

    fn elects_all(&self, weights: &[f64]) -> bool {
        count_elected(self.problem.choices, weights) >= self.count
    }

    /// The smallest whole numbers that keep half the margin.
    fn rounded(mut self) -> Vec<f64> {
        let largest = std::iter::successors(Some(1.0), |&last: &f64| Some((last * 1.03).ceil()));
        for largest in largest.take_while(|&largest| largest <= MAX_WHOLE) {
            let whole: Vec<_> = self.weights.iter().map(|weight| (weight * largest).round()).collect();
            let margin = self.bar.margin(&self.tests, &self.problem.for_scaled(&whole));
            if margin >= 0.5 * self.margin - noise(&[1.0]) && self.elects_all(&whole) {
                return whole;
            }
        }
        self.weights
    }
}
