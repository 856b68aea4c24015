//! The one rule for whether two records are of the same run.
//!
//! Where both have an id, that decides. Otherwise they must have the same test, seed and coverage, and disagree
//! on nothing that both state. Even then a directed test may simply have run again, so they are surely the same
//! run only if they share a cycle or a date.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Run, RunUid, Status};
use crate::base::Id;

/// Costs that were converted between units differ in their last digits.
const COST_TOLERANCE: f64 = 1e-12;
/// How many records of one test on one occasion are tried as a copy's original. It bounds the work.
const MAX_CANDIDATES: usize = 256;

/// What the rule looks at. Tests and cycles may be in any numbering that both records share.
#[derive(Clone, Copy)]
pub(crate) struct RunFacts {
    pub uid: Option<RunUid>,
    pub test: i64,
    /// From [`hash_seed`].
    pub seed: Option<u64>,
    /// `None` without coverage.
    pub fingerprint: Option<u64>,
    pub cycle: Option<i64>,
    pub date: Option<i64>,
    pub status: Option<Status>,
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Likeness {
    Different,
    /// Nothing tells them apart, and nothing shows that they ran at the same time.
    Alike,
    Same,
}

impl RunFacts {
    pub fn of(run: &Run) -> Self {
        Self {
            uid: run.uid,
            test: run.test.index() as i64,
            seed: run.seed.as_deref().map(hash_seed),
            fingerprint: run.coverage.as_ref().map(|coverage| coverage.fingerprint),
            cycle: run.cycle.map(|cycle| cycle.index() as i64),
            date: run.time,
            status: run.has_status.then_some(run.status),
            cost: run.cost,
        }
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        if let Some(have_same_uid) = agree(self.uid, other.uid) {
            return if have_same_uid && self.test == other.test { Likeness::Same } else { Likeness::Different };
        }
        let (cycle, date) = (agree(self.cycle, other.cycle), agree(self.date, other.date));
        let cost = self.cost.zip(other.cost).map(|(one, other)| (one - other).abs() <= COST_TOLERANCE * one);
        let disagree = [cycle, date, cost, agree(self.status, other.status)].contains(&Some(false));
        if disagree || self.content() != other.content() {
            Likeness::Different
        } else if cycle.is_some() || date.is_some() {
            Likeness::Same
        } else {
            Likeness::Alike
        }
    }

    fn content(&self) -> (i64, Option<u64>, Option<u64>) {
        (self.test, self.seed, self.fingerprint)
    }
}

/// Whether two values are equal, if both are known.
fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<bool> {
    Some(one? == other?)
}

pub(crate) fn hash_seed(seed: &str) -> u64 {
    FixedState::default().hash_one(seed)
}

/// What two records must share to be surely of the same run.
#[derive(Clone, Copy)]
enum Link {
    Uid,
    Date,
    Cycle,
}

impl Link {
    fn value(self, facts: &RunFacts) -> Option<i64> {
        match self {
            Self::Uid => facts.uid.map(|uid| uid.0.get() as i64),
            Self::Date => facts.date,
            Self::Cycle => facts.cycle,
        }
    }

    /// Equal for any two records that this link makes the same run.
    fn bucket(self, facts: &RunFacts) -> u64 {
        let content = (!matches!(self, Self::Uid)).then(|| facts.content());
        FixedState::default().hash_one((self.value(facts), content))
    }
}

/// Finds the records that another file has too, as overlapping exports do. Returns pairs of a copy and its original.
///
/// `describe` gives a record's file and facts. Two records in one file are two runs, so they need two originals.
pub(super) fn find_copies<I: Copy + Ord + Hash + Send>(
    records: impl Iterator<Item = I> + Clone,
    describe: impl Fn(I) -> (u64, RunFacts),
) -> Vec<(I, I)> {
    let (mut pairs, mut copies, mut copied_in) = (Vec::new(), HashSet::default(), HashSet::default());
    for (link, shared) in shared_links(records.clone().map(&describe)) {
        let bucket_of = |record: I| {
            let (_, facts) = describe(record);
            let is_candidate = shared.contains(&link.value(&facts)?) && !copies.contains(&record);
            is_candidate.then(|| (link.bucket(&facts), record))
        };
        let mut buckets: Vec<_> = records.clone().filter_map(bucket_of).collect();
        buckets.par_sort_unstable();
        for bucket in buckets.chunk_by(|a, b| a.0 == b.0).filter(|bucket| bucket.len() > 1) {
            let mut originals = VecDeque::new();
            for &(_, record) in bucket {
                let (file, facts) = describe(record);
                let is_its_original = |&original: &I| {
                    let (other_file, other_facts) = describe(original);
                    other_file != file
                        && facts.compare(&other_facts) == Likeness::Same
                        && !copied_in.contains(&(original, file))
                };
                let Some(place) = originals.iter().take(MAX_CANDIDATES).position(is_its_original) else {
                    originals.push_back(record);
                    continue;
                };
                pairs.push((record, originals[place]));
                copied_in.insert((originals[place], file));
                copies.insert(record);
                // Copies come in the order of their originals, so the next search starts after this one.
                originals.rotate_left(place + 1);
            }
        }
    }
    pairs
}

/// Each link with those of its values that several files have. Mostly there are none, and no search is needed.
fn shared_links(records: impl Iterator<Item = (u64, RunFacts)>) -> impl Iterator<Item = (Link, HashSet<i64>)> {
    #[derive(Default)]
    struct Values {
        previous: Option<(i64, u64)>,
        first_file: HashMap<i64, u64>,
        shared: HashSet<i64>,
    }
    let mut links = [Link::Uid, Link::Date, Link::Cycle].map(|link| (link, Values::default()));
    for (file, facts) in records {
        for (link, values) in &mut links {
            let Some(value) = link.value(&facts) else { continue };
            let is_news = values.previous.replace((value, file)) != Some((value, file));
            if is_news && *values.first_file.entry(value).or_insert(file) != file {
                values.shared.insert(value);
            }
        }
    }
    links.into_iter().map(|(link, values)| (link, values.shared)).filter(|(_, shared)| !shared.is_empty())
}
