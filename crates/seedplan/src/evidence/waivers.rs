//! What a list of waivers does to a history, and which of them may be out of date.

use fixedbitset::FixedBitSet;

use crate::base::{Id, PointId};

/// A point that would count but for a waiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaivedPoint {
    /// The point.
    pub point: PointId,
    /// The last waiver that matches it, by its place in the filter.
    pub waiver: usize,
    /// Whether a run has hit it all the same.
    pub is_hit: bool,
}

/// What waivers have left out.
#[derive(Clone, Debug, Default)]
pub struct Waived {
    /// Ascending.
    pub points: Vec<WaivedPoint>,
    /// The waivers that match no live point, by their place in the filter.
    pub unmatched: Vec<usize>,
}

impl Waived {
    /// `matches` is by waiver. `counted` are the points that would count, of those that are `live`.
    pub(super) fn new(matches: &[Vec<PointId>], live: &FixedBitSet, counted: &FixedBitSet, hit: &FixedBitSet) -> Self {
        let (mut points, mut left) = (Vec::new(), counted.clone());
        for (waiver, matched) in matches.iter().enumerate().rev() {
            for &point in matched {
                if left.contains(point.index()) {
                    left.remove(point.index());
                    points.push(WaivedPoint { point, waiver, is_hit: hit.contains(point.index()) });
                }
            }
        }
        points.sort_unstable_by_key(|waived| waived.point);
        let is_unmatched = |&waiver: &usize| !matches[waiver].iter().any(|point| live.contains(point.index()));
        Self { points, unmatched: (0..matches.len()).filter(is_unmatched).collect() }
    }
}
