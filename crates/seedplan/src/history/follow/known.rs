//! Every point that has been seen, under today's name, and how the points of the next build are found among them.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::checkouts::{Agreement, moved_files};
use super::lines::LineMap;
use super::pairing::{Edits, Pairing, pair};
use super::place::{Place, gone};
use crate::base::{Id, PointId};

/// The sources that a build was made from, under version control.
pub(crate) trait Sources {
    fn revision(&self) -> &str;
    /// The path under which a file that coverage names is tracked.
    fn tracked_path(&self, file: &str) -> Option<&str>;
    /// Whether a tracked file differs from the revision.
    fn is_modified(&self, path: &str) -> bool;
    /// Where the lines that a tracked file had at another revision are now.
    fn lines_since(&self, revision: &str, path: &str) -> Option<LineMap>;
}

/// Where a list of points comes from.
#[derive(Clone, Copy)]
pub(crate) struct Occasion<'a> {
    pub cycle: Option<&'a str>,
    /// False where the cycle is only a name for whatever was imported together.
    pub is_one_cycle: bool,
    pub sources: Option<&'a dyn Sources>,
    /// Whether it came before the cycle of this name.
    pub precedes: &'a dyn Fn(&str) -> bool,
}

impl Occasion<'_> {
    /// Nothing is known of it, but that it is the newest.
    pub const UNKNOWN: Self = Self { cycle: None, is_one_cycle: false, sources: None, precedes: &|_| false };
}

/// When a file's points were last listed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LastSeen {
    pub cycle: Option<String>,
    /// The revision that their lines are counted in.
    pub revision: Option<String>,
}

/// What edits did to the points that were known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Followed {
    /// How often a point took a new name, and kept its history.
    pub moved: usize,
    /// The points whose line was deleted or rewritten.
    pub gone: usize,
}

#[derive(Clone, Debug, Default)]
struct File {
    /// Those that are not gone. A point that a build lacks stays here until its line does go.
    points: Vec<PointId>,
    last_seen: LastSeen,
}

#[derive(Debug, Default)]
pub(crate) struct KnownPoints {
    names: Vec<Arc<str>>,
    /// The points that lie in no file, or are gone. Their names never change.
    unplaced: HashMap<Arc<str>, PointId>,
    files: BTreeMap<String, File>,
    pub followed: Followed,
    /// How many files were listed as they were before their last edit.
    pub backdated: usize,
}

/// The points that a build lists in one file, each with its position in the whole list.
#[derive(Default)]
struct Listed<'a> {
    positions: Vec<usize>,
    names: Vec<&'a str>,
    places: Vec<Place<'a>>,
}

impl KnownPoints {
    /// From each point's name and kind.
    pub fn new<'a>(points: impl Iterator<Item = (&'a str, &'a str)>, last_seen: &HashMap<String, LastSeen>) -> Self {
        let mut known = Self::default();
        for (name, kind) in points {
            let point = known.add(name);
            match Place::of(name, kind) {
                Some(Place { file, .. }) => match known.files.get_mut(file) {
                    Some(file) => file.points.push(point),
                    None => {
                        let last_seen = last_seen.get(file).cloned().unwrap_or_default();
                        known.files.insert(file.to_owned(), File { points: vec![point], last_seen });
                    }
                },
                None => _ = known.unplaced.insert(known.names[point.index()].clone(), point),
            }
        }
        known
    }

    /// Today's names, by point.
    pub fn names(&self) -> &[Arc<str>] {
        &self.names
    }

    pub fn last_seen(&self) -> impl Iterator<Item = (&str, &LastSeen)> {
        self.files.iter().map(|(path, file)| (path.as_str(), &file.last_seen))
    }

    /// Finds the points of a build, given by name and kind, and adds those that are new in the order of the list.
    pub fn follow(&mut self, points: &[(&str, &str)], lists_misses: bool, occasion: Occasion) -> Vec<PointId> {
        let (mut found, mut files) = (vec![None; points.len()], BTreeMap::<_, Listed>::new());
        let places: Vec<_> = points.par_iter().map(|(name, kind)| Place::of(name, kind)).collect();
        for (position, (&(name, _), place)) in points.iter().zip(&places).enumerate() {
            match place {
                Some(place) => {
                    let listed = files.entry(place.file).or_default();
                    listed.positions.push(position);
                    listed.names.push(name);
                    listed.places.push(*place);
                }
                None => found[position] = self.unplaced.get(name).copied(),
            }
        }

        let old_paths = self.old_paths(&files, lists_misses, occasion);
        let work: Vec<_> = (files.iter().zip(&old_paths))
            .map(|((path, listed), old_path)| (old_path, listed, self.edits(old_path, path, occasion)))
            .collect();
        let pair_file = |(old_path, listed, edits): (&String, _, _)| self.pair(old_path, listed, edits, lists_misses);
        let pairings: Vec<_> = work.into_par_iter().map(pair_file).collect();
        for ((listed, old_path), pairing) in files.values().zip(&old_paths).zip(&pairings) {
            for (&position, old) in listed.positions.iter().zip(&pairing.old_of) {
                found[position] = old.map(|old| self.points_in(old_path)[old]);
            }
        }

        let mut ids = Vec::with_capacity(points.len());
        for ((found, (name, _)), place) in found.into_iter().zip(points).zip(&places) {
            let point = found.unwrap_or_else(|| self.add(name));
            if found.is_none() && place.is_none() {
                self.unplaced.insert(self.names[point.index()].clone(), point);
            }
            ids.push(point);
        }
        for (((path, listed), old_path), pairing) in files.iter().zip(&old_paths).zip(&pairings) {
            let points: Vec<_> = listed.positions.iter().map(|&position| ids[position]).collect();
            let last_cycle = self.files.get(old_path).and_then(|file| file.last_seen.cycle.as_deref());
            if last_cycle.is_some_and(occasion.precedes) {
                self.add_from_the_past(old_path, listed, &points, pairing);
            } else {
                self.update(old_path, (path, listed), points, pairing, occasion);
            }
        }
        ids
    }

    fn add(&mut self, name: &str) -> PointId {
        self.names.push(name.into());
        PointId::at(self.names.len() - 1)
    }

    fn points_in(&self, path: &str) -> &[PointId] {
        self.files.get(path).map_or(&[], |file| &file.points)
    }

    fn place_of(&self, point: PointId) -> Place<'_> {
        Place::parse(&self.names[point.index()]).unwrap_or_default()
    }

    /// The path under which each listed file is known. A new file keeps its own.
    fn old_paths(&self, files: &BTreeMap<&str, Listed>, lists_misses: bool, occasion: Occasion) -> Vec<String> {
        let listed: Vec<_> = files.keys().copied().collect();
        let mut moved = HashMap::default();
        if !listed.iter().all(|&path| self.files.contains_key(path)) {
            let mut known: Vec<_> = self.files.iter().collect();
            known.sort_by_cached_key(|(_, file)| std::cmp::Reverse(file.points.iter().max()));
            let known: Vec<_> = known.into_iter().map(|(path, _)| path.as_str()).collect();
            moved = moved_files(&known, &listed, lists_misses, |old_path, path| {
                let (listed, old) = (&files[path], self.points_in(old_path));
                let tracked = |path| occasion.sources?.tracked_path(path);
                let is_one_file = tracked(old_path).zip(tracked(path)).map(|(old, new)| old == new);
                let instance = self.place_of(*old.first()?).instance_in_file();
                if is_one_file == Some(false) || instance != listed.places[0].instance_in_file() {
                    return None;
                }
                let pairing = self.pair(old_path, listed, self.edits(old_path, path, occasion), lists_misses);
                let paired = || listed.places.iter().zip(&pairing.old_of).filter(|(_, old)| old.is_some());
                Some(Agreement {
                    old: old.len(),
                    new: listed.names.len(),
                    paired: paired().count(),
                    named: paired().filter(|(place, _)| place.is_named).count(),
                    is_proven: is_one_file == Some(true),
                })
            });
        }
        listed.into_iter().map(|path| moved.get(path).map_or(path, |old_path| old_path).to_owned()).collect()
    }

    fn edits(&self, old_path: &str, path: &str, occasion: Occasion) -> Edits {
        let Some(File { last_seen, .. }) = self.files.get(old_path) else { return Edits::None };
        let diff = || {
            let sources = occasion.sources?;
            sources.lines_since(last_seen.revision.as_deref()?, sources.tracked_path(path)?)
        };
        let is_same_cycle = old_path == path && occasion.is_one_cycle && last_seen.cycle.as_deref() == occasion.cycle;
        let revisions = occasion.sources.map(Sources::revision).zip(last_seen.revision.as_deref());
        if is_same_cycle && revisions.is_none_or(|(now, before)| now == before) {
            Edits::None
        } else {
            diff().map_or(Edits::Unknown, Edits::Diff)
        }
    }

    fn pair(&self, old_path: &str, listed: &Listed, edits: Edits, lists_misses: bool) -> Pairing {
        let old = self.points_in(old_path);
        if old.is_empty() {
            return Pairing { lines: LineMap::shifted(0), old_of: vec![None; listed.names.len()] };
        }
        // Most files have not changed, and then names are enough.
        let has_diff = matches!(&edits, Edits::Diff(lines) if !lines.is_unmoved());
        if !has_diff && self.place_of(old[0]).file == listed.places[0].file {
            let by_name: HashMap<&str, _> = old.iter().map(|point| &*self.names[point.index()]).zip(0..).collect();
            let old_of: Vec<_> = listed.names.iter().map(|name| by_name.get(name).copied()).collect();
            if old_of.iter().all(Option::is_some) && (old_of.len() == old.len() || !lists_misses) {
                return Pairing { lines: LineMap::shifted(0), old_of };
            }
        }
        let old: Vec<_> = old.iter().map(|&point| self.place_of(point)).collect();
        pair(&old, &listed.places, edits, lists_misses)
    }

    /// Makes a build's list the present state of a file. `points` are the listed ones.
    fn update(
        &mut self,
        old_path: &str,
        (path, listed): (&str, &Listed),
        mut points: Vec<PointId>,
        pairing: &Pairing,
        occasion: Occasion,
    ) {
        let old = self.files.remove(old_path).unwrap_or_default().points;
        points.iter().zip(&listed.names).for_each(|(&point, name)| self.rename(point, name));
        let mut is_listed = vec![false; old.len()];
        pairing.old_of.iter().flatten().for_each(|&index| is_listed[index] = true);
        for (point, _) in old.into_iter().zip(is_listed).filter(|&(_, is_listed)| !is_listed) {
            points.extend(self.carry(point, path, &pairing.lines));
        }
        let is_committed =
            |sources: &&dyn Sources| sources.tracked_path(path).is_some_and(|path| !sources.is_modified(path));
        let revision = occasion.sources.filter(is_committed).map(|sources| sources.revision().to_owned());
        let last_seen = LastSeen { cycle: occasion.cycle.map(str::to_owned), revision };
        self.files.insert(path.to_owned(), File { points, last_seen });
    }

    /// Leaves a file as its newer list has it, and gives the points that only the older one has today's names.
    fn add_from_the_past(&mut self, path: &str, listed: &Listed, points: &[PointId], pairing: &Pairing) {
        self.backdated += usize::from(!pairing.lines.is_unmoved() || listed.places[0].file != path);
        let to_today = pairing.lines.inverse();
        for (&point, _) in points.iter().zip(&pairing.old_of).filter(|(_, old)| old.is_none()) {
            let carried = self.carry(point, path, &to_today);
            self.files.entry(path.to_owned()).or_default().points.extend(carried);
        }
    }

    /// Moves a point that the newest list lacks along with its line. Returns it, unless that line is gone.
    fn carry(&mut self, point: PointId, path: &str, lines: &LineMap) -> Option<PointId> {
        if let Some(name) = self.place_of(point).renamed(path, |line| lines.new_line(line)) {
            self.rename(point, &name);
            return Some(point);
        }
        let name: Arc<str> = gone(&self.names[point.index()], point).into();
        self.names[point.index()] = name.clone();
        self.unplaced.insert(name, point);
        self.followed.gone += 1;
        None
    }

    fn rename(&mut self, point: PointId, name: &str) {
        if *self.names[point.index()] != *name {
            self.names[point.index()] = name.into();
            self.followed.moved += 1;
        }
    }
}
