//! Cobertura XML: `line` elements under a `class` that names their file.

use super::listing::{Kind, Listing, Lists, Repeats};
use super::source::Source;
use super::text::{contains, is_digits, malformed};
use super::xml::{self, Node};
use crate::base::error::Fault;
use crate::history::{Contents, RunRecord};

pub(super) fn recognises(head: &[u8]) -> bool {
    // Clover has the same root.
    xml::has_root(head, |name, _| name == "coverage") && !contains(head, "<project")
}

pub(super) fn read(source: Source, lists: &Lists) -> Result<Contents, Fault> {
    let mut listing = Listing::default();
    xml::walk(source, |node| {
        match node {
            Node::Open("class", class) => {
                let [file, name] = class.get(["filename", "name"])?;
                listing.scope(&[&*file.or(name).unwrap_or_default(), ":"])?;
            }
            Node::Open("line", line) => {
                let [number, hits, conditions] = line.texts(["number", "hits", "condition-coverage"])?;
                if !is_digits(number.as_bytes()) {
                    return Err(malformed(number.as_bytes(), "a line's number"));
                }
                let count = listing.count(hits.as_bytes())?;
                listing.add(Kind::Line, &[&*number], count);
                if let Some((taken, all)) = fraction(&conditions) {
                    listing.add_branches(&number, taken, all)?;
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    // A line stands under its method, its class or both, and under every class of its file that shares it.
    listing.finish(RunRecord::default(), Repeats::Overlap, lists)
}

/// The two numbers in `50% (1/2)`.
fn fraction(conditions: &str) -> Option<(u64, u64)> {
    let (taken, all) = conditions.strip_suffix(')')?.split_once('(')?.1.split_once('/')?;
    Some((taken.trim().parse().ok()?, all.trim().parse().ok()?))
}
