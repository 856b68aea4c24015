//! Where the lines of a file went.

use std::ops::Range;

/// Stretches of old lines, ascending, each with how far it moved. A line in none of them is gone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LineMap(Vec<(Range<u32>, i64)>);

impl LineMap {
    /// From stretches in any order, which overlap neither before nor after their move.
    pub fn new(mut stretches: Vec<(Range<u32>, i64)>) -> Self {
        stretches.retain(|(lines, _)| !lines.is_empty());
        stretches.sort_unstable_by_key(|(lines, _)| lines.start);
        Self(stretches)
    }

    pub fn shifted(offset: i64) -> Self {
        Self(vec![(0..u32::MAX, offset)])
    }

    pub fn is_unmoved(&self) -> bool {
        self.0 == [(0..u32::MAX, 0)]
    }

    pub fn new_line(&self, line: u32) -> Option<u32> {
        let (lines, offset) = self.0.get(self.0.partition_point(|(lines, _)| lines.end <= line))?;
        u32::try_from(i64::from(line) + offset).ok().filter(|_| lines.contains(&line))
    }

    /// Where the new lines came from.
    pub fn inverse(&self) -> Self {
        let moved = |line: u32, offset: i64| (i64::from(line) + offset).clamp(0, u32::MAX.into()) as u32;
        let back =
            |(lines, offset): &(Range<u32>, i64)| (moved(lines.start, *offset)..moved(lines.end, *offset), -offset);
        Self::new(self.0.iter().map(back).collect())
    }
}
