//! cocotb-coverage's exports, in XML and in YAML. Both give a bin the same name.

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::listing::{Kind, Listing, Lists, Repeats};
use super::source::Source;
use super::text::{TRUNCATED, contains, malformed};
use super::xml::{self, Node};
use crate::base::error::Fault;
use crate::history::{Contents, RunRecord};

/// A cover point, cross or check, or else a group of them, which has no bins.
#[derive(Default)]
struct Item {
    name: String,
    size: u64,
    weight: Option<u64>,
    at_least: u64,
    /// For a check: the counts of `PASS` and `FAIL`.
    verdicts: [Option<u64>; 2],
}

impl Item {
    fn start(&self, listing: &mut Listing) -> Result<(), String> {
        // XML puts every name under `top`, and YAML only those that the user did.
        listing.scope(&[self.name.strip_prefix("top.").unwrap_or(&self.name), "."])
    }

    fn add_bin(&mut self, listing: &mut Listing, bin: &str, count: u64) {
        // A check has two bins, but the size of one.
        match (bin, self.weight == Some(self.size)) {
            _ if self.weight == Some(0) => {}
            ("PASS", true) => self.verdicts[0] = Some(count),
            ("FAIL", true) => self.verdicts[1] = Some(count),
            _ => listing.add_with_goal(Kind::Covergroup, &[bin], self.at_least, count),
        }
    }

    fn end(&mut self, listing: &mut Listing) {
        if let [Some(passes), failures] = std::mem::take(&mut self.verdicts) {
            let count = if failures.unwrap_or(0) == 0 { passes } else { 0 };
            listing.add_with_goal(Kind::Assertion, &["PASS"], self.at_least, count);
        }
    }
}

pub(super) fn recognises_xml(head: &[u8]) -> bool {
    xml::has_root(head, |_, root| matches!(root.get(["abs_name", "cover_percentage"]), Ok([Some(_), Some(_)])))
}

pub(super) fn read_xml(source: Source, lists: &Lists) -> Result<Contents, Fault> {
    let (mut listing, mut item) = (Listing::default(), Item::default());
    xml::walk(source, |node| {
        // Tags are the user's own names, so only attributes tell a bin.
        let Node::Open(_, element) = node else { return Ok(()) };
        if let [Some(bin), Some(hits)] = element.get(["bin", "hits"])? {
            let count = listing.count(hits.as_bytes())?;
            item.add_bin(&mut listing, &bin, count);
            return Ok(());
        }
        item.end(&mut listing);
        let [name, size, weight, at_least] = element.get(["abs_name", "size", "weight", "at_least"])?;
        let [size, weight, at_least] =
            [size, weight, at_least].map(|text| text.map(|text| listing.count(text.as_bytes())).transpose());
        (item.name, item.size) = (name.unwrap_or_default().into(), size?.unwrap_or(0));
        (item.weight, item.at_least) = (weight?, at_least?.unwrap_or(1));
        item.start(&mut listing)
    })?;
    item.end(&mut listing);
    listing.finish(RunRecord::default(), Repeats::AddUp, lists)
}

pub(super) fn recognises_yaml(head: &[u8]) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let first_field = lines.find(|line| line.ends_with(b":")).and_then(|_| lines.next()).unwrap_or_default();
    first_field.starts_with(b"cover_percentage:")
        || (first_field.starts_with(b"at_least:") && contains(head, "bins:_hits:"))
}

/// Reads a mapping from each item's name to its fields, one of which maps bins to counts.
pub(super) fn read_yaml(source: Source, lists: &Lists) -> Result<Contents, Fault> {
    let mut buffer = Vec::new();
    let text = String::from_utf8_lossy(source.read_whole(&mut buffer)?);
    let (mut listing, mut item, mut bins) = (Listing::default(), Item::default(), Vec::<(String, u64)>::new());
    // The sizes of the outermost items and of the innermost agree in a whole file.
    let (mut depth, mut key, mut outer, mut inner) = (0, None::<String>, 0u64, 0u64);
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| {
            Fault::at(error.marker().line() as u64, format!("not valid YAML ({}); export it again", error.info()))
        })?;
        let located = |problem| Fault::at(span.start.line() as u64, problem);
        match (event, key.take()) {
            (Event::MappingStart(..), name) if depth < 3 => {
                depth += 1;
                if depth == 2 {
                    item = Item { name: name.unwrap_or_default(), ..Item::default() };
                }
            }
            (Event::MappingEnd, _) => {
                depth -= 1;
                if depth == 1 {
                    outer = outer.saturating_add(if item.name.contains('.') { 0 } else { item.size });
                    inner = inner.saturating_add(item.weight.map_or(0, |_| item.size));
                    item.start(&mut listing).map_err(located)?;
                    bins.drain(..).for_each(|(bin, count)| item.add_bin(&mut listing, &bin, count));
                    item.end(&mut listing);
                }
            }
            (Event::Scalar(name, style, ..), None) => key = Some(as_python_prints(&name, style).to_owned()),
            (Event::Scalar(value, ..), Some(key)) => {
                let mut number = || listing.count(value.as_bytes()).map_err(located);
                match (depth, key.as_str()) {
                    (3, _) => bins.push((key, number()?)),
                    (2, "size") => item.size = number()?,
                    (2, "weight") => item.weight = Some(number()?),
                    (2, "at_least") => item.at_least = number()?,
                    _ => {}
                }
            }
            (Event::MappingStart(..) | Event::SequenceStart(..) | Event::Alias(_), _) => {
                return Err(located(malformed(item.name.as_bytes(), "an item with plain bins, as XML exports have")));
            }
            _ => {}
        }
    }
    if inner < outer || !text.ends_with('\n') {
        return Err(TRUNCATED.into());
    }
    listing.finish(RunRecord::default(), Repeats::AddUp, lists)
}

fn as_python_prints(scalar: &str, style: ScalarStyle) -> &str {
    match (scalar, style) {
        ("true", ScalarStyle::Plain) => "True",
        ("false", ScalarStyle::Plain) => "False",
        ("null", ScalarStyle::Plain) => "None",
        _ => scalar,
    }
}
