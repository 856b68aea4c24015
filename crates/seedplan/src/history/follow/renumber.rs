//! Makes one point of all the names that it has had in a history.

use std::hash::BuildHasher;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::place::gone;
use super::{Follower, KnownPoints, Occasion, Place, Version, versions};
use crate::base::{BuildId, Id, Names, PointId, PointSet};
use crate::history::History;

impl History {
    /// Its first so many points, as what later lists are compared with.
    pub(crate) fn known_points(&self, count: usize) -> KnownPoints {
        KnownPoints::new(self.points.ids().take(count).map(|point| self.name_and_kind(point)), &self.last_seen)
    }

    /// The versions of the runs that are still to be followed, unless that could change nothing.
    pub(crate) fn versions_to_follow(&self) -> Option<Vec<Version>> {
        let is_unfollowed =
            |&run: &usize| self.runs[run].coverage.as_ref().is_some_and(|coverage| !coverage.is_followed);
        let versions = versions(self, (0..self.runs.len()).filter(is_unfollowed));
        let first = versions.first()?.build;
        let is_one_list = versions[1..].iter().all(|version| version.build.is_some() && version.build == first);
        let has_place = |point| {
            let (name, kind) = self.name_and_kind(point);
            Place::of(name, kind).is_some()
        };
        ((self.followed_points > 0 || !is_one_list) && self.points.ids().any(has_place)).then_some(versions)
    }

    /// Follows the points of the runs that came from files. The runs must be in order already.
    pub(crate) fn follow_edits(&mut self) {
        let Some(versions) = self.versions_to_follow() else { return };
        let mut newest_in = vec![0; self.cycles.len()];
        for (cycle, recency) in self.runs.iter().filter_map(|run| Some((run.cycle?, run.recency))) {
            newest_in[cycle.index()] = recency.max(newest_in[cycle.index()]);
        }
        let follow = |follower: &mut Follower, version: &Version, points: &PointSet| {
            let precedes = |cycle: &str| {
                let other = self.cycles.find(cycle).filter(|&other| Some(other) != version.cycle);
                other.is_some_and(|other| version.recency < newest_in[other.index()])
            };
            let cycle = version.cycle.map(|cycle| &self.cycles[cycle]);
            let occasion = Occasion { cycle, is_one_cycle: cycle.is_some(), precedes: &precedes, ..Occasion::UNKNOWN };
            follower.follow(self, points, version.build.is_some(), occasion)
        };
        // Builds may differ without any edit. A first pass finds that out, without the work of translating every run.
        let mut follower = Follower::new(self.known_points(self.followed_points));
        let finds_edits = |version: &Version| {
            follow(&mut follower, version, &version.points(self));
            follower.has_found_edits()
        };
        if !versions.iter().any(finds_edits) {
            return;
        }

        let mut follower = Follower::new(self.known_points(self.followed_points));
        // By new point: the old one whose kind and goal it takes.
        let mut origins: Vec<_> = self.points.ids().take(self.followed_points).collect();
        let (mut translated, mut listed) = (Vec::new(), FixedBitSet::with_capacity(self.points.len()));
        for version in versions {
            let points = version.points(self);
            origins.extend(follow(&mut follower, &version, &points));
            points.add_to(&mut listed);
            let hits_of = |&run: &usize| Some(follower.translate(&self.runs[run].coverage.as_ref()?.hits));
            let hits: Vec<_> = version.runs.par_iter().filter_map(hits_of).collect();
            translated.push((follower.translate(&points), hits, version));
        }
        let unlisted = listed.zeroes().skip_while(|&point| point < self.followed_points).map(PointId::at).collect();
        self.replace_points(&follower.known, origins, unlisted);
        self.replace_coverage(translated);
    }

    /// The points of this history that some runs of another have hit, under whatever names they have there.
    pub(crate) fn points_hit_in(&self, other: &Self, runs: impl Iterator<Item = usize>) -> FixedBitSet {
        let (mut follower, mut hit) = (Follower::new(self.known_points(self.points.len())), FixedBitSet::new());
        for version in versions(other, runs) {
            follower.follow(other, &version.points(other), version.build.is_some(), Occasion::UNKNOWN);
            let coverages = version.runs.iter().flat_map(|&run| &other.runs[run].coverage);
            coverages.for_each(|coverage| follower.translate(&coverage.hits).add_to(&mut hit));
        }
        hit
    }

    fn replace_points(&mut self, known: &KnownPoints, mut origins: Vec<PointId>, unlisted: Vec<PointId>) {
        let mut names = distinct(known.names());
        for point in unlisted {
            if names.intern(&self.points[point]).index() == origins.len() {
                origins.push(point);
            }
        }
        self.kind_of = origins.iter().map(|origin| self.kind_of[origin.index()]).collect();
        self.goals = origins.iter().map(|origin| self.goals[origin.index()]).collect();
        let location_of = |(point, origin)| Some((point, self.locations.get(origin)?.clone()));
        self.locations = names.ids().zip(&origins).filter_map(location_of).collect();
        self.last_seen = known.last_seen().map(|(path, seen)| (path.to_owned(), seen.clone())).collect();
        (self.followed_points, self.points, self.has_moved_points) = (names.len(), names, true);
    }

    /// Takes each version's points, and the hits of each of its runs.
    fn replace_coverage(&mut self, versions: Vec<(PointSet, Vec<PointSet>, Version)>) {
        let (old_builds, mut ids) = (std::mem::take(&mut self.builds), HashMap::default());
        let mut intern = |declared: Arc<PointSet>, like: BuildId| {
            *ids.entry((declared, old_builds[like.index()].1.clone())).or_insert_with_key(|build| {
                self.builds.push(build.clone());
                BuildId::at(self.builds.len() - 1)
            })
        };
        let mut kept = HashMap::default();
        for coverage in self.runs.iter_mut().flat_map(|run| &mut run.coverage).filter(|coverage| coverage.is_followed) {
            let keep =
                |old: BuildId| *kept.entry(old).or_insert_with(|| intern(old_builds[old.index()].0.clone(), old));
            coverage.build = coverage.build.map(keep);
        }
        for (points, hits, version) in versions {
            let build = version.build.map(|old| intern(Arc::new(points), old));
            for (&run, hits) in version.runs.iter().zip(hits) {
                if let Some(coverage) = &mut self.runs[run].coverage {
                    (coverage.hits, coverage.build, coverage.counts, coverage.is_followed) = (hits, build, None, true);
                }
            }
        }
    }

    /// A fingerprint holds names. Where those have changed, only its hits can show that a seed repeats an earlier run.
    pub(crate) fn fingerprint_by_hits(&mut self) {
        let seeded = self.runs.par_iter_mut().filter(|run| run.seed.is_some());
        seeded.flat_map_iter(|run| &mut run.coverage).for_each(|coverage| {
            coverage.fingerprint = FixedState::default().hash_one(&coverage.hits);
        });
    }
}

/// Today's names as a table. Should two points have come to share a name, the later one is marked as gone.
pub(crate) fn distinct(names: &[impl AsRef<str>]) -> Names<PointId> {
    let mut distinct = Names::<PointId>::default();
    for (index, name) in names.iter().enumerate() {
        let mut name = std::borrow::Cow::from(name.as_ref());
        while distinct.intern(&name).index() != index {
            name = gone(&name, PointId::at(index)).into();
        }
    }
    distinct
}
