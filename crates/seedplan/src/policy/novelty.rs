//! How fast each test finds points that no run has hit, counted without a model.
//!
//! Good and Turing: a test's next run finds about as many as a past run had to itself. That count is small and noisy for
//! one test, so only its total is taken as it is. Tests share the total by votes, which their hits on rare points cast.

use crate::base::kernel::{self, mix};
use crate::base::{Id, PointId};

/// A point with more hits than this is not rare.
const RARE_HITS: usize = 10;
/// A hit of the history covers nothing, so it takes only this share as much from the vote of another.
const PAST_HIT: f64 = 0.3;
/// How many rare points on each side make up a point's surroundings.
const SURROUNDINGS: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Novelty {
    /// By point.
    weights: Vec<f64>,
    /// By point.
    hits: Vec<Hits>,
    /// The points that count and were still rare at the last count, ascending.
    rare: Vec<PointId>,
    /// By run with coverage: its test.
    runs: Vec<usize>,
    /// The first so many runs are the history's.
    past_runs: u32,
    /// By test.
    varieties: Vec<Variety>,
    /// By test: whether it has changed since the history.
    has_changed: Vec<bool>,
}

/// The runs that hit a point, as long as it is rare.
#[derive(Clone, Copy, Default, PartialEq)]
struct Hits {
    count: u32,
    runs: [u32; RARE_HITS],
}

/// Whether a test's runs differ. Those that do not are known by a hash of their hits.
#[derive(Clone, Copy, Default)]
enum Variety {
    #[default]
    Unknown,
    Once(u64),
    Repeats(u64),
    Varies,
}

/// What the runs so far say of each test.
#[derive(Clone)]
pub(super) struct Finds {
    /// By test: the weight that its next run is expected to find, times its runs.
    pub weights: Vec<f64>,
    /// The variance of such a figure, over the figure.
    pub dispersion: f64,
}

impl Novelty {
    pub fn new(tests: usize) -> Self {
        Self { varieties: vec![Variety::default(); tests], has_changed: vec![false; tests], ..Self::default() }
    }

    pub fn add_points(&mut self, weights: &[f64]) {
        let counting = (self.weights.len()..).zip(weights).filter(|(_, weight)| **weight > 0.0);
        self.rare.extend(counting.map(|(point, _)| PointId::at(point)));
        self.weights.extend(weights);
        self.hits.resize(self.weights.len(), Hits::default());
    }

    pub fn reweigh(&mut self, points: &[(PointId, f64)]) {
        let Self { weights, rare, .. } = self;
        for &(point, weight) in points {
            let Some(known) = weights.get_mut(point.index()) else { continue };
            rare.extend((std::mem::replace(known, weight) == 0.0).then_some(point));
        }
        rare.retain(|point| weights[point.index()] > 0.0);
        rare.sort();
        rare.dedup();
    }

    /// Hits on points that do not count are not kept, so a retired point that comes back is like a new one.
    pub fn add_run(&mut self, test: usize, points: impl Iterator<Item = PointId>) {
        let mut hash = 0;
        for point in points {
            if self.counts(point) {
                let Hits { count, runs } = &mut self.hits[point.index()];
                runs.get_mut(count.index()).into_iter().for_each(|run| *run = self.runs.len() as u32);
                (*count, hash) = (count.saturating_add(1), hash ^ mix(point.index() as u64 + 1));
            }
        }
        self.runs.push(test);
        self.varieties[test] = match self.varieties[test] {
            Variety::Unknown => Variety::Once(hash),
            Variety::Once(first) | Variety::Repeats(first) if first == hash => Variety::Repeats(hash),
            _ => Variety::Varies,
        };
    }

    /// By point.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn counts(&self, point: PointId) -> bool {
        self.weights.get(point.index()).is_some_and(|&weight| weight > 0.0)
    }

    /// Takes the runs so far as the history.
    pub fn begin(&mut self) {
        self.past_runs = self.runs.len() as u32;
    }

    /// Takes the votes from a test's runs in the history.
    pub fn disown_past(&mut self, test: usize) {
        self.has_changed[test] = true;
    }

    /// Whether a test's runs are all alike, so that it has nothing left to find.
    pub fn is_spent(&self, test: usize) -> bool {
        matches!(self.varieties[test], Variety::Repeats(_))
    }

    pub fn count(&mut self) -> Finds {
        self.rare.retain(|point| self.hits[point.index()].count.index() <= RARE_HITS);
        let Self { hits, rare, .. } = &*self;
        let mut unhit_before = vec![0; rare.len() + 1];
        for (place, point) in rare.iter().enumerate() {
            unhit_before[place + 1] = unhit_before[place] + u32::from(hits[point.index()].count == 0);
        }
        let (mut votes, mut end) = (vec![0.0; self.varieties.len()], 0_usize);
        let (mut found, mut squares) = (0.0, 0.0);
        // Neighbours that the same runs hit have one cause, and so say less than their number.
        for event in rare.chunk_by(|a, b| hits[a.index()] == hits[b.index()]) {
            let around = [end.saturating_sub(SURROUNDINGS), rare.len().min(end + event.len() + SURROUNDINGS)];
            end += event.len();
            let Hits { count: count @ 1.., runs } = &hits[event[0].index()] else { continue };
            let weight: f64 = event.iter().map(|point| self.weights[point.index()]).sum();
            // A find among points never hit stands for more like it than one among covered points.
            let emptiness = f64::from(1 + unhit_before[around[1]] - unhit_before[around[0]]);
            let strength = weight * (emptiness / event.len() as f64).sqrt();
            // A hit votes less with each other run that hit its point. Only without any is it a find.
            let runs = &runs[..count.index()];
            let (past, own) = runs.split_at(runs.partition_point(|&run| run < self.past_runs));
            let crowd = own.len() as f64 + PAST_HIT * past.len() as f64;
            for (voters, others, is_own) in [(past, crowd - PAST_HIT, false), (own, crowd - 1.0, true)] {
                let vote = strength / (1.0 + others).powi(2);
                let may_vote = |&test: &usize| !self.is_spent(test) && (is_own || !self.has_changed[test]);
                for test in voters.iter().map(|run| self.runs[run.index()]).filter(may_vote) {
                    votes[test] += vote;
                    (found, squares) = (found + weight * f64::from(*count == 1), squares + vote * vote);
                }
            }
        }
        let all = kernel::total(&votes);
        let per_vote = |amount: f64| if all > 0.0 { amount / all } else { 0.0 };
        votes.iter_mut().for_each(|votes| *votes *= per_vote(found));
        Finds { weights: votes, dispersion: per_vote(squares) * per_vote(found) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(runs: &[(usize, &[usize])]) -> Vec<f64> {
        let mut novelty = Novelty::new(2);
        novelty.add_points(&[1.0, 1.0, 3.0, 0.0]);
        runs.iter().for_each(|(test, hits)| novelty.add_run(*test, hits.iter().map(|&point| PointId::at(point))));
        novelty.count().weights.iter().map(|weight| (weight * 1e9).round() / 1e9).collect()
    }

    #[test]
    fn tests_share_what_runs_had_to_themselves() {
        assert_eq!(finds(&[(0, &[0, 3]), (1, &[2])]), [1.0, 3.0]);
        assert_eq!(finds(&[(0, &[0]), (1, &[0])]), [0.0, 0.0]);
        // One vote for the find, and a quarter of its weight for each hit on the shared point.
        assert_eq!(finds(&[(0, &[0, 2]), (1, &[2])]), [0.7, 0.3]);
        assert_eq!(finds(&[(0, &[0]), (0, &[0]), (1, &[2])]), [0.0, 3.0]);
    }
}
