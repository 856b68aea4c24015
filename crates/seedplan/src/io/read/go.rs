//! Go's cover profiles: `mode: set`, then `file:line.column,line.column statements count` for each block.

use super::listing::{Kind, Listing, Lists, Repeats};
use super::source::Source;
use super::text::{self, TRUNCATED, is_digits, malformed, rsplit};
use crate::base::error::Fault;
use crate::history::{Contents, RunRecord};

pub(super) fn recognises(head: &[u8]) -> bool {
    is_mode(text::first_line(head))
}

fn is_mode(line: &[u8]) -> bool {
    matches!(line, b"mode: set" | b"mode: count" | b"mode: atomic")
}

pub(super) fn read(source: Source, lists: &Lists) -> Result<Contents, Fault> {
    let mut listing = Listing::default();
    let is_whole = text::lines(source, |line| {
        // Joined profiles repeat the mode.
        if !is_mode(line) {
            let (block, count) =
                block_and_count(line).ok_or_else(|| malformed(line, "a block like a.go:3.1,4.2 1 0"))?;
            let count = listing.count(count)?;
            listing.add(Kind::Block, &[block], count);
        }
        Ok(())
    })?;
    // With -coverpkg, every test binary lists every block.
    if is_whole { listing.finish(RunRecord::default(), Repeats::AddUp, lists) } else { Err(TRUNCATED.into()) }
}

fn block_and_count(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, count) = rsplit(line, b' ')?;
    let (block, statements) = rsplit(rest, b' ')?;
    is_digits(statements).then_some((block, count))
}
