//! `afl-showmap`'s maps: a line `edge:count` for each edge that an input hit.

use super::listing::{Kind, Listing, Lists, Repeats};
use super::source::Source;
use super::text::{self, TRUNCATED, is_digits, malformed, split};
use crate::base::error::Fault;
use crate::history::{Contents, RunRecord};

/// Edges are padded with zeros to this width.
const EDGE_DIGITS: usize = 6;

pub(super) fn recognises(head: &[u8]) -> bool {
    edge_and_count(text::first_line(head)).is_some()
}

fn edge_and_count(line: &[u8]) -> Option<(&[u8], &[u8])> {
    split(line, b':').filter(|(edge, count)| edge.len() >= EDGE_DIGITS && is_digits(edge) && is_digits(count))
}

pub(super) fn read(source: Source, lists: &Lists) -> Result<Contents, Fault> {
    let mut listing = Listing::default();
    listing.lacks_misses = true;
    let is_whole = text::lines(source, |line| {
        let (edge, count) = edge_and_count(line).ok_or_else(|| malformed(line, "an edge like 000012:3"))?;
        let count = listing.count(count)?;
        listing.add(Kind::Edge, &[edge], count);
        Ok(())
    })?;
    if is_whole { listing.finish(RunRecord::default(), Repeats::AddUp, lists) } else { Err(TRUNCATED.into()) }
}
