//! Which points and runs count, and how much each point matters. Every command selects through here.

use std::sync::OnceLock;

use fixedbitset::FixedBitSet;
use regex::Regex;

use super::directed::{SingleRuns, single_runs};
use super::{Changes, CurrentBuild, Design, LivePoints, TestHits};
use crate::base::error::{Remedy, Result, invalid, quoted};
use crate::base::{Id, Names, PointId, TestId};
use crate::history::{Coverage, History, Run, Status};

/// The largest weight. Sums of weights below it cannot overflow.
const MAX_WEIGHT: f64 = 1e15;

/// A user's choice of points and runs.
///
/// A pattern is a kind, or a whole name in which `*` stands for any text and `?` for one character.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// If there are any, only points that match one of these patterns count.
    pub include: Vec<String>,
    /// Points that match one of these patterns do not count.
    pub exclude: Vec<String>,
    /// Patterns with weights. The last match wins, the default is 1, and 0 excludes.
    pub weights: Vec<(String, f64)>,
    /// Whether the coverage of failed runs counts.
    pub include_failed: bool,
    /// Whether only the points of the newest build count, and not those of every test's newest run.
    pub newest_build: bool,
}

impl Filter {
    /// Whether the coverage of a run that ended so counts. One that crashed may have written only part of it.
    pub(crate) fn counts(&self, status: Status) -> bool {
        match status {
            Status::Passed | Status::Flaky => true,
            Status::Failed => self.include_failed,
            Status::Skipped => false,
        }
    }

    /// What the runs of a history that count say of its design.
    pub(crate) fn live_points_in(&self, history: &History) -> LivePoints {
        let mut live = LivePoints::new(history, |run| self.counts(run.status));
        if self.newest_build {
            live.keep_newest_build();
        }
        live
    }

    /// By point: how much it matters, or 0 where it does not count.
    pub(crate) fn weights_in(&self, history: &History) -> Result<Vec<f64>> {
        let count = history.points().len();
        let (mut counts, mut weights) = (vec![self.include.is_empty(); count], vec![1.0; count]);
        for (patterns, verdict) in [(&self.include, true), (&self.exclude, false)] {
            for pattern in patterns {
                points_matching(history, pattern)?.into_iter().for_each(|point| counts[point.index()] = verdict);
            }
        }
        for (pattern, weight) in &self.weights {
            if !(0.0..=MAX_WEIGHT).contains(weight) {
                invalid!("the weight of {} is {weight}; give a number from 0 to {MAX_WEIGHT:e}", quoted(pattern));
            }
            points_matching(history, pattern)?.into_iter().for_each(|point| weights[point.index()] = *weight);
        }
        Ok(weights.into_iter().zip(counts).map(|(weight, counts)| if counts { weight } else { 0.0 }).collect())
    }
}

/// The numbers of one test's runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunCounts {
    /// Those whose coverage counts.
    pub covering: u64,
    /// Those that count as covering nothing, because they failed.
    pub discarded: u64,
    /// Those that failed, whether or not their coverage counts.
    pub failed: u64,
}

/// A [`Filter`] applied to a history.
#[derive(Clone, Debug)]
pub struct Selection {
    points: FixedBitSet,
    weights: Vec<f64>,
    include_failed: bool,
    builds: Vec<CurrentBuild>,
    retired: usize,
    single_runs: SingleRuns,
    /// Found when first asked for, as that takes a pass over all coverage.
    changes: OnceLock<Changes>,
}

impl Selection {
    /// Applies a filter. A pattern that matches nothing is an error: it is nearly always a typo.
    ///
    /// A point that the design no longer has does not count.
    pub fn new(history: &History, filter: &Filter) -> Result<Self> {
        let (count, mut weights) = (history.points().len(), filter.weights_in(history)?);
        let patterns = filter.include.iter().chain(&filter.exclude).chain(filter.weights.iter().map(|(name, _)| name));
        for pattern in patterns.filter(|_| count > 0) {
            check_pattern(history, pattern)?;
        }
        let mut points = FixedBitSet::with_capacity(count);
        points.extend((0..count).filter(|&point| weights[point] > 0.0));
        let (counts, chosen) = (|run: &Run| filter.counts(run.status), points.count_ones(..));
        let hits = TestHits::new(history, counts);
        let Design { points: live, builds } =
            filter.live_points_in(history).design(count, |test, set| hits.add_to(test, set));
        points.intersect_with(&live);
        let retired = chosen - points.count_ones(..);
        points.zeroes().for_each(|point| weights[point] = 0.0);
        if count > 0 && points.is_clear() {
            invalid!("the filters and weights leave none of the {count} points; loosen them");
        }
        let single_runs = single_runs(history, counts);
        Ok(Self {
            points,
            weights,
            include_failed: filter.include_failed,
            builds,
            retired,
            single_runs,
            changes: OnceLock::new(),
        })
    }

    /// The builds whose points count, newest first. Empty where the input does not declare its points.
    pub fn builds(&self) -> &[CurrentBuild] {
        &self.builds
    }

    /// How many points would count, had those builds not dropped them.
    pub fn retired(&self) -> usize {
        self.retired
    }

    /// The tests with only one distinct run that are taken not to be random, ascending.
    pub fn directed(&self) -> &[TestId] {
        &self.single_runs.directed
    }

    /// Those of them that no second seed could show to be random.
    pub fn surely_directed(&self) -> impl Iterator<Item = TestId> {
        self.directed().iter().copied().filter(|test| self.unproven().binary_search(test).is_err())
    }

    /// The tests with only one run, of which only a second seed can tell whether they are random, ascending.
    pub fn unproven(&self) -> &[TestId] {
        &self.single_runs.unproven
    }

    /// Makes the points that `recent` runs covered worth nothing, so that a plan goes after the others.
    /// They stay evidence for the estimator. Returns how many they are.
    pub fn discount_covered(&mut self, history: &History, recent: &History) -> Result<usize> {
        let mut hit = FixedBitSet::new();
        recent
            .runs()
            .iter()
            .filter_map(|run| self.coverage_of(run))
            .for_each(|coverage| coverage.hits.add_to(&mut hit));
        let ours = hit.ones().filter_map(|point| history.points().find(&recent.points()[PointId::at(point)]));
        let covered: Vec<_> = ours.filter(|point| self.points.contains(point.index())).collect();
        if covered.is_empty() {
            invalid!(
Remedy::CoveredRuns =>
"the recent runs hit none of the points that count; give runs of the same design");
        }
        if covered.len() == self.points.count_ones(..) {
            invalid!(
                Remedy::CoveredRuns =>
            "the recent runs hit every point, so nothing is left to plan for; give fewer of them"
            );
        }
        covered.iter().for_each(|point| self.weights[point.index()] = 0.0);
        Ok(covered.len())
    }

    /// The points that count, by index.
    pub fn points(&self) -> &FixedBitSet {
        &self.points
    }

    /// Whether a point counts.
    pub fn counts(&self, point: PointId) -> bool {
        self.points.contains(point.index())
    }

    /// The tests that have changed in the history that this selects from.
    pub fn changes(&self, history: &History) -> &Changes {
        self.changes.get_or_init(|| Changes::among(history, self, history.runs().iter()))
    }

    /// How much each point matters, by index: 0 for one that does not count.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Whether some point counts for more or less than 1.
    pub fn is_weighted(&self) -> bool {
        self.weights.iter().any(|&weight| weight != 1.0 && weight != 0.0)
    }

    /// Whether a run is one whose coverage is thrown away.
    pub fn discards(&self, run: &Run) -> bool {
        run.status == Status::Failed && !self.include_failed
    }

    /// Whether a run shows what a fresh seed may do: it has coverage that counts, or it failed and has none.
    pub(crate) fn is_sample(&self, run: &Run) -> bool {
        self.coverage_of(run).is_some() || self.discards(run)
    }

    /// By test: how many of its runs are of each use.
    pub fn run_counts(&self, history: &History) -> Vec<RunCounts> {
        let mut counts = vec![RunCounts::default(); history.tests().len()];
        for run in history.runs() {
            let counts = &mut counts[run.test.index()];
            counts.covering += u64::from(self.coverage_of(run).is_some());
            counts.discarded += u64::from(self.discards(run));
            counts.failed += u64::from(run.status == Status::Failed);
        }
        counts
    }

    /// The tests of which nothing says what they cover, ascending.
    pub fn unknown_tests(&self, history: &History) -> Vec<TestId> {
        let (counts, with_rates) = (self.run_counts(history), history.probabilities().map_or(0, <[_]>::len));
        let is_unknown = |test: usize| test >= with_rates && counts[test].covering + counts[test].discarded == 0;
        history.tests().ids().filter(|test| is_unknown(test.index())).collect()
    }

    /// A run's coverage, if it has some and it counts. Its hits still hold the points that do not.
    pub fn coverage_of<'a>(&self, run: &'a Run) -> Option<&'a Coverage> {
        run.coverage.as_deref().filter(|_| run.status != Status::Skipped && !self.discards(run))
    }
}

fn points_matching(history: &History, pattern: &str) -> Result<Vec<PointId>> {
    let mut points = names_matching(history.points(), pattern)?;
    if let Some((kind, _)) = history.kinds().iter().find(|(_, kind)| kind.eq_ignore_ascii_case(pattern)) {
        points.extend(history.points().ids().filter(|&point| history.kind_of(point) == kind));
    }
    Ok(points)
}

fn check_pattern(history: &History, pattern: &str) -> Result<()> {
    if points_matching(history, pattern)?.is_empty() {
        let kinds: Vec<_> = history.kinds().iter().map(|(_, kind)| kind).collect();
        invalid!(
            "{} matches no point; give a kind ({}), a whole name, or part of a name between stars, as in '*alu*'",
            quoted(pattern),
            kinds.join(", ")
        );
    }
    Ok(())
}

/// The names that match a pattern in which `*` stands for any text and `?` for one character.
/// A pattern that is itself a name matches that name alone.
pub fn names_matching<I: Id>(names: &Names<I>, pattern: &str) -> Result<Vec<I>> {
    let exact = names.find(pattern);
    if exact.is_some() || !pattern.contains(['*', '?']) {
        return Ok(exact.into_iter().collect());
    }
    let wildcards = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
    let Ok(regex) = Regex::new(&format!("(?s)^{wildcards}$")) else {
        invalid!("the pattern {} is too long; shorten it", quoted(pattern));
    };
    Ok(names.iter().filter(|(_, name)| regex.is_match(name)).map(|(id, _)| id).collect())
}
