//! YAML as a [`Node`] tree, with aliases and `<<` resolved.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use regex::Regex;
use saphyr_parser::{Event, Parser, StrInput};

use super::files::{ListFile, Parsed, Span};
use super::tree::{Field, Node, Style, Value};
use crate::base::limits::ALIASED_VALUES;

/// A text counts as one more value for every so many bytes.
const VALUE_BYTES: usize = 256;

/// The anchor and tag before a value, which stay when the value changes.
static PROPERTIES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[&!]\S*(?:\s|#[^\r\n]*)+)+").expect("the pattern is valid"));

pub(super) fn parse(file: &Arc<ListFile>) -> Parsed<Node> {
    let offsets = file.text.char_indices().map(|(offset, _)| offset as u32).collect();
    let mut reader =
        Reader { file, events: Parser::new_from_str(&file.text), offsets, anchors: HashMap::default(), aliased: 0 };
    let root = reader.node(0)?.unwrap_or_else(|| Node::new(file.at(0), Value::List(Vec::new())));
    match reader.node(0)? {
        Some(second) => Err(second.span.error("a second YAML document, which flows do not read; remove it")),
        None => Ok(root),
    }
}

struct Reader<'a> {
    file: &'a Arc<ListFile>,
    events: Parser<'a, StrInput<'a>>,
    /// By character, which is what the parser counts: its first byte.
    offsets: Vec<u32>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

impl Reader<'_> {
    fn offset(&self, character: usize) -> usize {
        self.offsets.get(character).map_or(self.file.text.len(), |&offset| offset as usize)
    }

    /// The next value, or `None` at the end of what holds it.
    fn node(&mut self, depth: usize) -> Parsed<Option<Node>> {
        let (event, place) = loop {
            match self.events.next_event().transpose() {
                Ok(Some((Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _))) => {}
                Ok(Some(next)) => break next,
                Ok(None) => return Ok(None),
                Err(error) => {
                    let at = self.file.at(self.offset(error.marker().index()));
                    return Err(at.error(format!("not valid YAML ({}); correct it", error.info())));
                }
            }
        };
        let start = self.offset(place.start.index());
        let start = start + PROPERTIES.find(&self.file.text[start..]).map_or(0, |found| found.len());
        let mut span = self.file.span(start..self.offset(place.end.index()).max(start));
        span.check_depth(depth)?;
        let (value, anchor) = match event {
            Event::Scalar(text, _, anchor, _) => {
                // A quoted value's span takes in the blanks and the comment after it.
                if ['"', '\''].iter().any(|quote| span.text().starts_with(&format!("{quote}{text}{quote}"))) {
                    span.range.end = start + text.len() + 2;
                }
                (Value::Text(text.into()), anchor)
            }
            Event::SequenceStart(anchor, _) => (Value::List(self.children(depth)?), anchor),
            Event::MappingStart(anchor, _) => {
                let style = if self.file.text[start..].starts_with('{') { Style::Commas } else { Style::Lines };
                (Value::Map { fields: fields(self.children(depth)?), style }, anchor)
            }
            Event::Alias(anchor) => return self.alias(anchor, span, depth).map(Some),
            _ => return Ok(None),
        };
        let node = Node::new(span, value);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Parsed<Vec<Node>> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Parsed<Node> {
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(span.error("this alias is inside its own anchor; write its value out"));
        };
        let (size, height) = measure(node);
        span.check_depth(depth + height)?;
        self.aliased += size;
        if self.aliased > ALIASED_VALUES {
            return Err(
                span.error(format!("aliases stand for more than the limit of {ALIASED_VALUES} values; use fewer"))
            );
        }
        Ok(Node { span, value: node.value.clone(), source: Some(node.span.clone()) })
    }
}

/// How many values a node holds, and how deeply.
fn measure(node: &Node) -> (usize, usize) {
    let items = if let Value::List(items) = &node.value { &items[..] } else { &[] };
    let children = items.iter().chain(node.fields().iter().flat_map(|field| [&field.key, &field.value]));
    children
        .map(measure)
        .fold((1 + node.as_text().map_or(0, str::len) / VALUE_BYTES, 0), |(size, height), (more, below)| {
            (size + more, height.max(below + 1))
        })
}

/// Pairs keys with values. Merged fields go first, so that the map's own replace them.
fn fields(children: Vec<Node>) -> Vec<Field> {
    let (mut children, mut merged, mut own) = (children.into_iter(), Vec::new(), Vec::new());
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        if key.span.text() == "<<" {
            let maps = match std::mem::replace(&mut value.value, Value::Text("".into())) {
                Value::List(maps) => maps.into_iter().rev().map(|map| map.value).collect(),
                map => vec![map],
            };
            for map in maps {
                if let Value::Map { fields, .. } = map {
                    merged.extend(fields.into_iter().map(|field| Field { merged: true, ..field }));
                }
            }
        }
        own.push(Field { key, value, merged: false });
    }
    merged.extend(own);
    merged
}
