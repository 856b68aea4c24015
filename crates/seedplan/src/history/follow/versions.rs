//! Sorts runs by the version of the design that they name their points after.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::place::Place;
use crate::base::{BuildId, CycleId, Id, Names, PointId, PointSet};
use crate::history::{Coverage, History};

/// Runs in which one name means one point.
pub(crate) struct Version {
    /// By index in the history.
    pub runs: Vec<usize>,
    pub cycle: Option<CycleId>,
    /// `None` where the runs list only their hits.
    pub build: Option<BuildId>,
    /// That of the newest run.
    pub recency: u32,
}

impl Version {
    /// The points that its runs list.
    pub fn points(&self, history: &History) -> PointSet {
        if let Some(build) = self.build {
            return history.declared_by(build).clone();
        }
        let mut points = FixedBitSet::with_capacity(history.points().len());
        let coverages = self.runs.iter().filter_map(|&run| history.runs()[run].coverage.as_deref());
        coverages.for_each(|coverage| listed_hits(coverage).add_to(&mut points));
        points.ones().map(PointId::at).collect()
    }
}

/// A store keeps even the hits that fall short of a point's goal.
fn listed_hits(coverage: &Coverage) -> &PointSet {
    coverage.counts.as_ref().map_or(&coverage.hits, |counts| counts.points())
}

/// The versions of some runs, oldest first. Runs without coverage have none.
///
/// A version is a build in one cycle. Runs that list only their hits have no build. They belong together if they come
/// from one report, or else if they name the same source file.
pub(crate) fn versions(history: &History, runs: impl Iterator<Item = usize>) -> Vec<Version> {
    let covering: Vec<_> = runs
        .filter_map(|index| Some((index, &history.runs()[index], history.runs()[index].coverage.as_deref()?)))
        .collect();
    let mut runs_in_report = HashMap::<u64, usize>::default();
    for (_, run, _) in covering.iter().filter(|(_, run, coverage)| coverage.build.is_none() && run.origin.file != 0) {
        *runs_in_report.entry(run.origin.file).or_default() += 1;
    }
    let (mut versions, mut places, mut checkouts) = (Vec::new(), HashMap::default(), Checkouts::default());
    for (index, run, coverage) in covering {
        let group = match coverage.build {
            Some(_) => 0,
            None if runs_in_report.get(&run.origin.file) > Some(&1) => run.origin.file,
            None => checkouts.of(history, run.cycle, listed_hits(coverage)),
        };
        let place = *places.entry((run.cycle, coverage.build, group)).or_insert_with(|| {
            versions.push(Version { runs: Vec::new(), cycle: run.cycle, build: coverage.build, recency: 0 });
            versions.len() - 1
        });
        versions[place].runs.push(index);
        versions[place].recency = versions[place].recency.max(run.recency);
    }
    versions.sort_by_key(|version| version.recency);
    versions
}

/// Numbers the groups of runs that have source files in common.
#[derive(Default)]
struct Checkouts {
    files: Names<u32>,
    /// By point, as far as needed so far.
    file_of: Vec<Option<u32>>,
    group_of: HashMap<(Option<CycleId>, u32), u64>,
}

impl Checkouts {
    fn of(&mut self, history: &History, cycle: Option<CycleId>, hits: &PointSet) -> u64 {
        for point in (self.file_of.len()..hits.span()).map(PointId::at) {
            let (name, kind) = history.name_and_kind(point);
            self.file_of.push(Place::of(name, kind).map(|place| self.files.intern(place.file)));
        }
        if self.files.is_empty() {
            return 0;
        }
        let mut files: Vec<_> = hits.iter().filter_map(|point| self.file_of[point.index()]).collect();
        files.dedup();
        let known = files.iter().find_map(|&file| self.group_of.get(&(cycle, file)).copied());
        let group = known.unwrap_or(self.group_of.len() as u64);
        files.into_iter().for_each(|file| _ = self.group_of.entry((cycle, file)).or_insert(group));
        group
    }
}
