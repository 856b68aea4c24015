//! Pairs the points that a build lists for one file with those that are known in it.

use foldhash::HashMap;

use super::align::{Line, align, common_offset};
use super::lines::LineMap;
use super::place::Place;

/// The share of two lists of lines that must agree before a doubtful map of them is believed.
const AGREEMENT: f64 = 0.9;
/// Fewer lines agree by chance, where a list holds only those that ran.
const MIN_HIT_LINES: usize = 8;

/// What is known of a file's edits, apart from its points.
pub(super) enum Edits {
    Unknown,
    /// Both lists come from one cycle, and so from the same sources.
    None,
    /// What version control says.
    Diff(LineMap),
}

pub(super) struct Pairing {
    pub lines: LineMap,
    /// By new point: the old one that it is.
    pub old_of: Vec<Option<usize>>,
}

/// `lists_misses` is false where `new` holds only the points that were hit.
pub(super) fn pair(old: &[Place], new: &[Place], edits: Edits, lists_misses: bool) -> Pairing {
    let identities = [old, new].map(|places| places.iter().map(Place::identity).collect::<Vec<_>>());
    let mut old_of = by_name([old, new], &identities);
    let mut anchors = vec![None; old.len()];
    for (place, known) in new.iter().zip(&old_of) {
        known.iter().for_each(|&known| anchors[known] = place.line);
    }
    let lines = line_map(&lines_of(old, &anchors), &lines_of(new, &[]), edits, lists_misses);
    by_line([old, new], &identities, &lines, &mut old_of);
    Pairing { lines, old_of }
}

/// Pairs the named points whose name is unique in both lists.
fn by_name(lists: [&[Place]; 2], identities: &[Vec<u64>; 2]) -> Vec<Option<usize>> {
    let [old, new] = [0, 1].map(|side| {
        let mut unique = HashMap::<u64, Option<usize>>::default();
        for (index, _) in lists[side].iter().enumerate().filter(|(_, place)| place.is_named) {
            unique.entry(identities[side][index]).and_modify(|index| *index = None).or_insert(Some(index));
        }
        unique
    });
    identities[1].iter().map(|identity| (*new.get(identity)?).and(*old.get(identity)?)).collect()
}

/// The lines that have points, ascending. `anchors` holds each point's new line, where its name tells it.
fn lines_of(places: &[Place], anchors: &[Option<u32>]) -> Vec<Line> {
    let line_of = |(index, place): (usize, &Place)| {
        let anchor = anchors.get(index).copied().flatten();
        let (labels, column) = if place.is_named { (0, None) } else { (place.label_bit(), place.column) };
        Some(Line { number: place.line?, labels, column, anchor })
    };
    let mut lines: Vec<_> = places.iter().enumerate().filter_map(line_of).collect();
    lines.sort_unstable_by_key(|line| (line.number, line.column.is_none(), line.column));
    lines.dedup_by(|next, kept| {
        if next.number == kept.number {
            (kept.labels, kept.anchor) = (kept.labels | next.labels, kept.anchor.max(next.anchor));
        }
        next.number == kept.number
    });
    lines
}

fn line_map(old: &[Line], new: &[Line], edits: Edits, lists_misses: bool) -> LineMap {
    let landed = |map: &LineMap| {
        let is_listed = |line: &u32| new.binary_search_by_key(line, |other| other.number).is_ok();
        old.iter().filter_map(|line| map.new_line(line.number)).filter(is_listed).count()
    };
    let agrees = |map: &LineMap, lines: usize| landed(map) as f64 >= AGREEMENT * lines as f64;
    let kept = |lines: &[Line], map: &LineMap| lines.iter().filter_map(|line| map.new_line(line.number)).count();
    let guess = || match common_offset(old, new) {
        // One bare line looks like any other.
        Some(offset) if old.len() > 1 || old[0].column.is_some() => LineMap::shifted(offset),
        _ => align(old, new),
    };
    // Other lines may simply have run, so among hits a map must explain nearly all lines.
    let lines = old.len().min(new.len());
    let is_credible = |map: &LineMap| lists_misses || lines >= MIN_HIT_LINES && agrees(map, lines);
    let guess_or =
        |map: LineMap| Some(guess()).filter(|guess| is_credible(guess) && landed(guess) > landed(&map)).unwrap_or(map);
    match edits {
        Edits::Diff(map) if agrees(&map, kept(old, &map).min(kept(new, &map.inverse()))) => map,
        // Coverage that does not fit the diff may not have been measured at that revision.
        Edits::Diff(map) => guess_or(map),
        Edits::None if old.iter().all(|line| line.anchor.is_none_or(|new| new == line.number)) => LineMap::shifted(0),
        _ if lists_misses => guess(),
        _ => guess_or(LineMap::shifted(0)),
    }
}

/// Pairs the remaining points that have the same identity on the same line.
fn by_line(lists: [&[Place]; 2], identities: &[Vec<u64>; 2], lines: &LineMap, old_of: &mut [Option<usize>]) {
    let mut is_paired = [vec![false; lists[0].len()], old_of.iter().map(Option::is_some).collect()];
    old_of.iter().flatten().for_each(|&old| is_paired[0][old] = true);
    let entry = |side: usize, index: usize| {
        let place = &lists[side][index];
        let now = |line: u32| if side == 0 { lines.new_line(line) } else { Some(line) };
        // An arc is known by both of its ends, and a block, which has a column, by its start.
        let target = place.last_line.filter(|_| place.column.is_none()).map_or(Some(0), now)?;
        Some(((now(place.line?)?, identities[side][index], target), side, place.column, index))
    };
    let unpaired = [0, 1].into_iter().flat_map(|side| (0..lists[side].len()).map(move |index| (side, index)));
    let mut entries: Vec<_> = unpaired
        .filter(|&(side, index)| !is_paired[side][index])
        .filter_map(|(side, index)| entry(side, index))
        .collect();
    entries.sort_unstable();
    for alike in entries.chunk_by(|a, b| a.0 == b.0) {
        let (mut old, new) = alike.split_at(alike.partition_point(|&(_, side, ..)| side == 0));
        // Indentation changes the columns of a line's points, but not their order or their number.
        let ignores_columns = old.len() == new.len();
        for &(_, _, column, index) in new {
            old = &old[old.partition_point(|&(_, _, known, _)| !ignores_columns && known < column)..];
            if let Some(&(.., known)) = old.first().filter(|&&(_, _, known, _)| ignores_columns || known == column) {
                (old_of[index], old) = (Some(known), &old[1..]);
            }
        }
    }
}
