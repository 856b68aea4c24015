//! Adds up trials, and turns their sums into means.

use super::Outcome;
use crate::base::kernel::Row;
use crate::history::History;
use crate::run::simulated::Sums;

/// What some trials have done.
pub(super) struct Batch {
    pub sums: Sums,
    /// Of the weight that each trial covered.
    covered: Moments,
}

impl Batch {
    pub fn new(history: &History) -> Self {
        let (runs, hits) = (vec![0.0; history.tests().len()], vec![0.0; history.points().len()]);
        Self { sums: Sums { cost: 0.0, runs, gains: Vec::new(), hits, exhausted: 0.0 }, covered: Moments::default() }
    }

    /// Counts a trial that has added itself to the sums.
    pub fn add_trial(&mut self, covered: f64) {
        self.covered = self.covered.plus(Moments { count: 1.0, mean: covered, squares: 0.0 });
    }

    pub fn merge(&mut self, other: &Self) {
        let (ours, theirs) = (&mut self.sums, &other.sums);
        ours.gains.resize(ours.gains.len().max(theirs.gains.len()), 0.0);
        Row::from(&theirs.gains[..]).add_scaled(1.0, &mut ours.gains);
        Row::from(&theirs.runs[..]).add_scaled(1.0, &mut ours.runs);
        Row::from(&theirs.hits[..]).add_scaled(1.0, &mut ours.hits);
        ours.cost += theirs.cost;
        ours.exhausted += theirs.exhausted;
        self.covered = self.covered.plus(other.covered);
    }

    pub fn means(self) -> Outcome {
        let Self { sums, covered: Moments { count, mean, squares } } = self;
        let means = |sums: Vec<f64>| sums.into_iter().map(|sum| sum / count).collect();
        let covered_so_far = sums.gains.iter().scan(0.0, |sum, gain| {
            *sum += gain;
            Some(*sum)
        });
        Outcome {
            covered: mean,
            standard_error: (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt()),
            cost: sums.cost / count,
            runs: means(sums.runs),
            progress: means(covered_so_far.collect()),
            chances: means(sums.hits),
            exhausted: sums.exhausted / count,
        }
    }
}

/// A mean, and the squared deviations from it, which keep their precision where the values are large and alike.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn plus(self, more: Self) -> Self {
        let (count, step) = (self.count + more.count, more.mean - self.mean);
        let share = more.count / count.max(1.0);
        Self {
            count,
            mean: self.mean + share * step,
            squares: self.squares + more.squares + self.count * share * step * step,
        }
    }
}
