//! Guesses where lines went, from nothing but the points that two builds list for a file.
//!
//! An edit moves all later lines by one offset. So an alignment earns a reward for each pair of lines that look alike,
//! and pays for each change of offset or of indentation. A pair counts only if no alignment as good disputes it.

use imara_diff::{Algorithm, Diff, InternedInput};

use super::lines::LineMap;

/// The reward of two lines that have some label in common. Equal labels double it.
const SHARED_LABEL: i64 = 1;
/// The same for lines that have columns.
const COLUMN: i64 = 1;
/// The reward of two lines that declare the same signal, bin or cover point.
const SAME_NAME: i64 = 16;
/// The price of a change of offset. Four bare lines outweigh it, or two with their columns.
const EDIT: i64 = 7;
/// The price of a change of indentation alone. One edit often changes both, and then pays once.
const INDENT: i64 = 3;
/// A line is tried at so many of the offsets that a plain diff finds, on each side of it.
const NEARBY_OFFSETS: usize = 4;

/// A line that has points.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Line {
    pub number: u32,
    /// A bit for the label of each point that has no name.
    pub labels: u64,
    /// That of the first such point.
    pub column: Option<u32>,
    /// For an old line: the new line of a named point on it.
    pub anchor: Option<u32>,
}

/// An old and a new line that may be the same, by index.
#[derive(Clone, Copy)]
struct Pair {
    old: usize,
    new: usize,
    offset: i64,
    indent: i64,
    reward: i64,
}

/// Both lists are ascending.
pub(super) fn align(old: &[Line], new: &[Line]) -> LineMap {
    let pairs = certain(&candidates(old, new), old.len(), new.len());
    // Between two lines that moved alike, nothing was added or deleted.
    let stretch = |alike: &[Pair]| (old[alike[0].old].number..old[alike[alike.len() - 1].old].number, alike[0].offset);
    let mut stretches: Vec<_> = pairs.chunk_by(|a, b| a.offset == b.offset).map(stretch).collect();
    stretches.iter_mut().for_each(|(lines, _)| lines.end = lines.end.saturating_add(1));
    if let Some((lines, 0)) = stretches.first_mut() {
        lines.start = 0;
    }
    match stretches.last_mut() {
        Some((lines, _)) => lines.end = u32::MAX,
        None => return LineMap::shifted(0),
    }
    LineMap::new(stretches)
}

/// The offset by which every line has moved, if the lists differ in nothing else.
pub(super) fn common_offset(old: &[Line], new: &[Line]) -> Option<i64> {
    let common = offset(old.first()?, new.first()?);
    let is_alike = |(old, new): (&Line, &Line)| {
        offset(old, new) == common && old.labels == new.labels && old.anchor.is_none_or(|line| line == new.number)
    };
    (old.len() == new.len() && old.iter().zip(new).all(is_alike)).then_some(common)
}

fn offset(old: &Line, new: &Line) -> i64 {
    i64::from(new.number) - i64::from(old.number)
}

fn reward(old: &Line, new: &Line) -> i64 {
    let named = SAME_NAME * i64::from(old.anchor == Some(new.number));
    if old.labels & new.labels == 0 {
        return named;
    }
    let column = old.column.zip(new.column).map_or(0, |(old, new)| COLUMN * (1 + i64::from(old == new)));
    named + column + SHARED_LABEL * (1 + i64::from(old.labels == new.labels))
}

/// The pairs worth trying, by old line. Trying all would take quadratic time.
fn candidates(old: &[Line], new: &[Line]) -> Vec<Pair> {
    let (found, mut pairs, mut offsets) = (offsets_of_diff(old, new), Vec::new(), Vec::new());
    for (index, line) in old.iter().enumerate() {
        let next = found.partition_point(|&(start, _)| start <= index);
        let nearby = &found[next.saturating_sub(NEARBY_OFFSETS)..found.len().min(next + NEARBY_OFFSETS)];
        offsets.extend(nearby.iter().map(|&(_, offset)| offset).chain([0]));
        offsets.extend(line.anchor.map(|anchor| i64::from(anchor) - i64::from(line.number)));
        offsets.sort_unstable();
        offsets.dedup();
        pairs.extend(offsets.drain(..).filter_map(|offset| {
            let at = new.binary_search_by_key(&offset, |other| self::offset(line, other)).ok()?;
            let indent = line.column.zip(new[at].column).map_or(0, |(old, new)| i64::from(new) - i64::from(old));
            Some(Pair { old: index, new: at, offset, indent, reward: reward(line, &new[at]) })
                .filter(|pair| pair.reward > 0)
        }));
    }
    pairs
}

/// Each offset at which a diff finds lines with the same labels and spacing, with the first old line that has it.
fn offsets_of_diff(old: &[Line], new: &[Line]) -> Vec<(usize, i64)> {
    let tokens = |lines: &[Line]| -> Vec<_> {
        let gaps = lines.windows(2).map(|pair| pair[1].number - pair[0].number).chain([0]);
        lines.iter().map(|line| line.labels).zip(gaps).collect()
    };
    let mut input = InternedInput::default();
    input.update_before(tokens(old).into_iter());
    input.update_after(tokens(new).into_iter());
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_old = (0..old.len()).filter(|&index| !diff.is_removed(index as u32));
    let kept_new = (0..new.len()).filter(|&index| !diff.is_added(index as u32));
    let mut found: Vec<_> = kept_old.zip(kept_new).map(|(one, other)| (one, offset(&old[one], &new[other]))).collect();
    found.dedup_by_key(|&mut (_, offset)| offset);
    found
}

/// The pairs of the best alignment, without those that another as good disputes.
fn certain(pairs: &[Pair], old_lines: usize, new_lines: usize) -> Vec<Pair> {
    // A file starts unmoved, so any other first offset is an edit. It may end at any offset.
    let up_to = best_chains(pairs, new_lines, |offset| if offset == 0 { 0 } else { -EDIT });
    let mirrored: Vec<_> = pairs.iter().rev().map(|&pair| Pair { new: new_lines - 1 - pair.new, ..pair }).collect();
    let from = best_chains(&mirrored, new_lines, |_| 0).into_iter().rev();
    let through: Vec<_> = pairs.iter().zip(up_to).zip(from).map(|((pair, a), b)| a + b - pair.reward).collect();

    let best = through.iter().copied().max().unwrap_or(0).max(1);
    let mut chosen: Vec<_> =
        pairs.iter().zip(through).filter(|&(_, score)| score == best).map(|(&pair, _)| pair).collect();
    let (mut old_uses, mut new_uses) = (vec![0; old_lines], vec![0; new_lines]);
    for pair in &chosen {
        old_uses[pair.old] += 1;
        new_uses[pair.new] += 1;
    }
    chosen.retain(|pair| old_uses[pair.old] == 1 && new_uses[pair.new] == 1);
    // Pairs that cross belong to two alignments that are as good as each other.
    let mut crosses = vec![false; chosen.len()];
    let (mut highest, mut lowest) = (0, usize::MAX);
    for (ahead, behind) in (0..chosen.len()).zip((0..chosen.len()).rev()) {
        (highest, lowest) = (highest.max(chosen[ahead].new), lowest.min(chosen[behind].new));
        crosses[ahead] |= chosen[ahead].new < highest;
        crosses[behind] |= chosen[behind].new > lowest;
    }
    chosen.into_iter().zip(crosses).filter(|&(_, crosses)| !crosses).map(|(pair, _)| pair).collect()
}

/// For each pair, the score of the best alignment that ends with it. `start` is the score of beginning at an offset.
fn best_chains(pairs: &[Pair], new_lines: usize, start: impl Fn(i64) -> i64) -> Vec<i64> {
    let (mut by_offset, mut by_new_line) = (foldhash::HashMap::<i64, i64>::default(), PrefixMaximum::new(new_lines));
    let mut by_offset_and_indent = foldhash::HashMap::default();
    let mut scores = Vec::with_capacity(pairs.len());
    for of_line in pairs.chunk_by(|a, b| a.old == b.old) {
        let first = scores.len();
        for pair in of_line {
            let unedited = by_offset_and_indent.get(&(pair.offset, pair.indent)).copied().unwrap_or(start(pair.offset));
            let indented = by_offset.get(&pair.offset).map_or(i64::MIN, |score| score - INDENT);
            scores.push(pair.reward + unedited.max(indented).max(by_new_line.before(pair.new) - EDIT));
        }
        for (pair, &score) in of_line.iter().zip(&scores[first..]) {
            by_offset_and_indent.insert((pair.offset, pair.indent), score);
            by_offset.entry(pair.offset).and_modify(|best| *best = score.max(*best)).or_insert(score);
            by_new_line.raise(pair.new, score);
        }
    }
    scores
}

/// A Fenwick tree of values that start at 0.
struct PrefixMaximum(Vec<i64>);

impl PrefixMaximum {
    fn new(length: usize) -> Self {
        Self(vec![0; length])
    }

    fn raise(&mut self, mut index: usize, value: i64) {
        while let Some(maximum) = self.0.get_mut(index) {
            *maximum = value.max(*maximum);
            index |= index + 1;
        }
    }

    fn before(&self, mut end: usize) -> i64 {
        let mut maximum = 0;
        while end > 0 {
            maximum = maximum.max(self.0[end - 1]);
            end &= end - 1;
        }
        maximum
    }
}
