//! What there is to learn from: the tests that were chosen, the ones that were not, and their scores.

use foldhash::HashSet;

use crate::base::error::{Result, invalid, quoted};
use crate::base::exact::{compare, dot};
use crate::base::limits::{CHOICES, CRITERIA};
use crate::base::names::plain;

/// Before the name of any criterion, it turns that criterion upside down.
pub const REVERSE: &str = "reverse_";

/// The largest score, either side of 0.
const MAX_SCORE: f64 = 1e30;

/// A test that was there to choose.
#[derive(Clone, Debug, PartialEq)]
pub struct Offered {
    /// Its name.
    pub name: String,
    /// Whether it was chosen.
    pub chosen: bool,
    /// Its score on each criterion. Higher is better.
    pub scores: Vec<f64>,
}

/// The tests that one architect, or one campaign, chose from.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// Whose choice it is.
    pub name: String,
    /// The tests, chosen or not.
    pub tests: Vec<Offered>,
}

/// One or more choices, scored on the same criteria.
#[derive(Clone, Debug, PartialEq)]
pub struct Choices {
    criteria: Vec<String>,
    each: Vec<Choice>,
}

/// How far two choices agree.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Overlap<'a> {
    /// Their names.
    pub between: [&'a str; 2],
    /// How many tests both chose.
    pub both: usize,
    /// How many tests either chose.
    pub either: usize,
}

impl Choices {
    /// Checks that every test has a score for each criterion, and that every choice took some tests and left others.
    pub fn new(criteria: Vec<String>, each: Vec<Choice>) -> Result<Self> {
        if !(1..=CRITERIA).contains(&criteria.len()) {
            invalid!("there are {} criteria; give from 1 to {CRITERIA}", criteria.len());
        }
        if !(1..=CHOICES).contains(&each.len()) {
            invalid!("there are {} architects or campaigns; give from 1 to {CHOICES}", each.len());
        }
        let mut seen = HashSet::default();
        if let Some(again) = criteria.iter().find(|name| !seen.insert(plain(name))) {
            invalid!("criterion {} is named twice; keep one", quoted(again));
        }
        for choice in &each {
            let (name, width) = (quoted(&choice.name), criteria.len());
            let is_sound =
                |scores: &[f64]| scores.len() == width && scores.iter().all(|score| score.abs() <= MAX_SCORE);
            if let Some(test) = choice.tests.iter().find(|test| !is_sound(&test.scores)) {
                invalid!("test {} in {name} needs {width} scores from -1e30 to 1e30", quoted(&test.name));
            } else if choice.chosen().next().is_none() {
                invalid!("no test is chosen in {name}, so there is nothing to learn; mark the chosen tests");
            } else if choice.passed_over().next().is_none() {
                invalid!(
                    "every test is chosen in {name}, so there is nothing to learn; add those that were passed over"
                );
            }
        }
        Ok(Self { criteria, each })
    }

    /// The same choices by some of the criteria. A name may start with [`REVERSE`], which negates the scores.
    pub fn by_criteria(mut self, names: Vec<String>) -> Result<Self> {
        let find = |name: &str| self.criteria.iter().position(|known| plain(known) == plain(name));
        let source = |name: &String| match (find(name), name.strip_prefix(REVERSE).and_then(find)) {
            (Some(k), _) => Ok((self.criteria[k].clone(), (k, 1.0))),
            (None, Some(k)) => Ok(([REVERSE, &self.criteria[k]].concat(), (k, -1.0))),
            _ => invalid!("no column of numbers is named {}; choose from {}", quoted(name), self.criteria.join(", ")),
        };
        let (names, sources): (_, Vec<_>) = names.iter().map(source).collect::<Result<_>>()?;
        for test in self.each.iter_mut().flat_map(|choice| &mut choice.tests) {
            test.scores = sources.iter().map(|&(k, sign)| sign * test.scores[k]).collect();
        }
        Self::new(names, self.each)
    }

    /// The names of the criteria.
    pub fn criteria(&self) -> &[String] {
        &self.criteria
    }

    /// Each architect's or campaign's choice.
    pub fn each(&self) -> &[Choice] {
        &self.each
    }

    /// The criteria that tell no two tests of a choice apart, and so never get a weight.
    pub fn constant(&self) -> impl Iterator<Item = &str> {
        let varies = |k: usize, tests: &[Offered]| tests.iter().any(|test| test.scores[k] != tests[0].scores[k]);
        let constant =
            (0..self.criteria.len()).filter(move |&k| !self.each.iter().any(|choice| varies(k, &choice.tests)));
        constant.map(|k| self.criteria[k].as_str())
    }

    /// The overlap of every two choices.
    pub fn overlaps(&self) -> Vec<Overlap<'_>> {
        let sets: Vec<HashSet<_>> =
            self.each.iter().map(|choice| choice.chosen().map(|test| &test.name).collect()).collect();
        let pairs = (0..sets.len()).flat_map(|a| (a + 1..sets.len()).map(move |b| (a, b)));
        let overlap = |(a, b): (usize, usize)| {
            let both = sets[a].intersection(&sets[b]).count();
            let between = [a, b].map(|choice| self.each[choice].name.as_str());
            Overlap { between, both, either: sets[a].len() + sets[b].len() - both }
        };
        pairs.map(overlap).collect()
    }
}

impl Offered {
    /// The weighted average of its scores.
    pub fn average(&self, weights: &[f64]) -> f64 {
        dot(weights, &self.scores) / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Whether it scores at least as high as `other` on every criterion.
    pub(crate) fn dominates(&self, other: &Self) -> bool {
        self.scores.iter().zip(&other.scores).all(|(ours, theirs)| ours >= theirs)
    }
}

impl Choice {
    /// The chosen tests that score strictly above every test that was not chosen, in exact arithmetic.
    pub fn elected(&self, weights: &[f64]) -> impl Iterator<Item = &Offered> {
        let bar = self.passed_over().max_by(|a, b| compare(weights, &a.scores, &b.scores));
        self.chosen().filter(move |test| bar.is_none_or(|bar| compare(weights, &test.scores, &bar.scores).is_gt()))
    }

    /// The tests that were chosen.
    pub fn chosen(&self) -> impl Iterator<Item = &Offered> {
        self.tests.iter().filter(|test| test.chosen)
    }

    /// The tests that were not.
    pub fn passed_over(&self) -> impl Iterator<Item = &Offered> {
        self.tests.iter().filter(|test| !test.chosen)
    }
}

/// How many tests `weights` elect in all.
pub(crate) fn count_elected(choices: &[Choice], weights: &[f64]) -> usize {
    choices.iter().map(|choice| choice.elected(weights).count()).sum()
}

/// Each criterion's lowest score, and the distance from that to its highest, or 1 where all are the same.
pub(crate) fn spans(choices: &[Choice]) -> Vec<(f64, f64)> {
    let mut ends = Vec::new();
    for test in choices.iter().flat_map(|choice| &choice.tests) {
        ends.resize(test.scores.len(), (f64::INFINITY, f64::NEG_INFINITY));
        ends.iter_mut().zip(&test.scores).for_each(|(ends, &score)| *ends = (ends.0.min(score), ends.1.max(score)));
    }
    ends.into_iter().map(|(low, high)| (low, if high - low > 1e-200 { high - low } else { 1.0 })).collect()
}

/// The same weights, with the largest 1.
pub(crate) fn over_largest(weights: Vec<f64>) -> Vec<f64> {
    let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    weights.into_iter().map(|weight| weight / largest).collect()
}
