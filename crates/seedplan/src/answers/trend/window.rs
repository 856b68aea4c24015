//! The cycles that a user names: one, or all from one to another as `FIRST..LAST`.

use std::ops::RangeInclusive;

use super::Trend;
use crate::base::error::{Result, invalid, quoted};

impl Trend<'_> {
    /// The places of a window's cycles. A name that itself holds `..` goes before any other reading.
    pub(super) fn window(&self, text: &str) -> Result<RangeInclusive<usize>> {
        let Some(newest) = self.cycles.len().checked_sub(1).filter(|&newest| newest > 0) else {
            invalid!("there are not two cycles to compare; import another, or give the runs a `cycle` column");
        };
        if let Some(only) = self.place_of(text) {
            return Ok(only..=only);
        }
        let end = |name: &str, open: usize| if name.is_empty() { Some(open) } else { self.place_of(name) };
        let mut splits = text.match_indices("..").map(|(at, dots)| (&text[..at], &text[at + dots.len()..]));
        match splits.find_map(|(first, last)| Some((end(first, 0)?, end(last, newest)?))) {
            Some((first, last)) if first <= last => Ok(first..=last),
            Some(_) => invalid!("the window {} ends before it starts; put the older cycle first", quoted(text)),
            None => {
                let ends =
                    text.split_once("..").map(|(first, last)| if end(first, 0).is_none() { first } else { last });
                invalid!(
                    "no cycle is named {}; give a name from the list of cycles, `newest`, `previous`, or FIRST..LAST",
                    quoted(ends.unwrap_or(text))
                )
            }
        }
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        let from_the_end = || ["newest", "previous"].iter().position(|&word| word == name);
        let named = self.cycles.iter().position(|cycle| self.name_of(cycle) == Some(name));
        named.or_else(|| self.cycles.len().checked_sub(1 + from_the_end()?))
    }
}
