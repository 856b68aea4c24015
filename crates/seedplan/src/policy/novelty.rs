//! How fast each test finds points that no run has hit, counted without a model.
//!
//! Good and Turing: a test's next run finds about as many as a past run had to itself. That count is small and noisy for
//! one test, so only its total is taken as it is. Tests share the total by votes, which their hits on rare points cast.

use super::CoverageState;
use crate::base::kernel::{self, mix};
use crate::base::{Id, PointId};

/// A point with more hits than this is not rare.
const RARE_HITS: usize = 10;
/// A hit of the history covers nothing, so it takes only this share as much from the vote of another.
const PAST_HIT_WEIGHT: f64 = 0.3;
/// How many rare points on each side make up a point's surroundings.
const SURROUNDINGS: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Novelty {
    /// By point.
    hits: Vec<Hits>,
    /// The points that count and were still rare at the last count, ascending.
    rare: Vec<PointId>,
    /// By run with coverage: its test.
    runs: Vec<usize>,
    /// The first so many runs are the history's.
    past_runs: u32,
    /// By test.
    repeatability: Vec<Repeatability>,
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
enum Repeatability {
    #[default]
    Unknown,
    Once(u64),
    Repeats(u64),
    Varies,
}

/// What the runs so far say of each test.
#[derive(Clone)]
pub(super) struct Discoveries {
    /// By test: the weight that its next run is expected to find, times its runs.
    pub weights: Vec<f64>,
    /// The variance of such a figure, over the figure.
    pub dispersion: f64,
}

impl Novelty {
    pub fn new(tests: usize) -> Self {
        Self {
            repeatability: vec![Repeatability::default(); tests],
            has_changed: vec![false; tests],
            ..Self::default()
        }
    }

    /// Catches up with the points that the coverage has gained.
    pub fn add_points(&mut self, coverage: &CoverageState) {
        let added = (self.hits.len()..coverage.weights().len()).map(PointId::at);
        self.rare.extend(added.filter(|&point| coverage.counts(point)));
        self.hits.resize(coverage.weights().len(), Hits::default());
    }

    /// Catches up with points whose weights have changed in the coverage.
    pub fn reweigh(&mut self, coverage: &CoverageState, points: impl Iterator<Item = PointId>) {
        self.rare.extend(points);
        self.rare.retain(|&point| coverage.counts(point));
        self.rare.sort();
        self.rare.dedup();
    }

    /// Takes in a run's hits on the points that count. So a point that was gone and comes back is like a new one.
    pub fn add_run(&mut self, test: usize, points: impl Iterator<Item = PointId>) {
        let mut hash = 0;
        for point in points {
            let hits = &mut self.hits[point.index()];
            if let Some(slot) = hits.runs.get_mut(hits.count.index()) {
                *slot = self.runs.len() as u32;
            }
            hits.count = hits.count.saturating_add(1);
            hash ^= mix(point.index() as u64 + 1);
        }
        self.runs.push(test);
        self.repeatability[test] = match self.repeatability[test] {
            Repeatability::Unknown => Repeatability::Once(hash),
            Repeatability::Once(first) | Repeatability::Repeats(first) if first == hash => Repeatability::Repeats(hash),
            _ => Repeatability::Varies,
        };
    }

    /// Takes the runs so far as the history.
    pub fn end_history(&mut self) {
        self.past_runs = self.runs.len() as u32;
    }

    /// A test has changed, so its runs in the history no longer vote.
    pub fn forget_history(&mut self, test: usize) {
        self.has_changed[test] = true;
    }

    /// Whether a test's runs are all alike, so that it has nothing left to find.
    pub fn always_repeats(&self, test: usize) -> bool {
        matches!(self.repeatability[test], Repeatability::Repeats(_))
    }

    /// Counts the votes. `weights` are by point.
    pub fn discoveries(&mut self, weights: &[f64]) -> Discoveries {
        self.rare.retain(|point| self.hits[point.index()].count.index() <= RARE_HITS);
        let (mut votes, mut squared_votes) = (vec![0.0; self.repeatability.len()], 0.0);
        // The weight of the points that only one run hit.
        let mut discovered = 0.0;
        self.for_each_event(weights, |hits, weight, strength| {
            for (test, vote) in self.votes_of(hits, strength) {
                votes[test] += vote;
                squared_votes += vote * vote;
                discovered += weight * f64::from(hits.count == 1);
            }
        });
        let all_votes = kernel::total(&votes);
        let per_vote = |amount: f64| if all_votes > 0.0 { amount / all_votes } else { 0.0 };
        votes.iter_mut().for_each(|votes| *votes *= per_vote(discovered));
        Discoveries { weights: votes, dispersion: per_vote(squared_votes) * per_vote(discovered) }
    }

    /// An event is a stretch of rare points that the same runs hit. They have one cause, and so say less than their
    /// number. `visit` gets each event's hits, its weight, and the strength of its votes.
    fn for_each_event(&self, weights: &[f64], mut visit: impl FnMut(&Hits, f64, f64)) {
        let Self { hits, rare, .. } = self;
        let mut unhit_before = vec![0; rare.len() + 1];
        for (place, point) in rare.iter().enumerate() {
            unhit_before[place + 1] = unhit_before[place] + u32::from(hits[point.index()].count == 0);
        }
        let mut end = 0_usize;
        for event in rare.chunk_by(|a, b| hits[a.index()] == hits[b.index()]) {
            let (start, hits) = (end, &hits[event[0].index()]);
            end += event.len();
            if hits.count == 0 {
                continue;
            }
            let weight: f64 = event.iter().map(|point| weights[point.index()]).sum();
            // A hit among points never hit stands for more like it than one among covered points.
            let unhit_nearby =
                unhit_before[rare.len().min(end + SURROUNDINGS)] - unhit_before[start.saturating_sub(SURROUNDINGS)];
            visit(hits, weight, weight * (f64::from(1 + unhit_nearby) / event.len() as f64).sqrt());
        }
    }

    /// The test and the vote of each run that hit an event. A run votes less with each other run that hit it too.
    fn votes_of(&self, hits: &Hits, strength: f64) -> impl Iterator<Item = (usize, f64)> {
        let runs = &hits.runs[..hits.count.index()];
        let past = runs.partition_point(|&run| run < self.past_runs);
        let all_hits = (runs.len() - past) as f64 + PAST_HIT_WEIGHT * past as f64;
        let vote = |own_hit: f64| strength / (1.0 + (all_hits - own_hit)).powi(2);
        let (past_vote, new_vote) = (vote(PAST_HIT_WEIGHT), vote(1.0));
        runs.iter().filter_map(move |&run| {
            let (test, is_past) = (self.runs[run.index()], run < self.past_runs);
            let is_outdated = is_past && self.has_changed[test];
            (!self.always_repeats(test) && !is_outdated).then_some((test, if is_past { past_vote } else { new_vote }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(runs: &[(usize, &[usize])]) -> Vec<f64> {
        let (mut novelty, coverage) = (Novelty::new(2), CoverageState::new(&[1.0, 1.0, 3.0, 0.0]));
        novelty.add_points(&coverage);
        runs.iter().for_each(|(test, hits)| novelty.add_run(*test, hits.iter().map(|&point| PointId::at(point))));
        novelty.discoveries(coverage.weights()).weights.iter().map(|weight| (weight * 1e9).round() / 1e9).collect()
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
