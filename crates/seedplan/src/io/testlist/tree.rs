//! A YAML or Hjson document whose values know where they are written.

use std::rc::Rc;

use super::Entry;
use super::edit::Edit;
use super::files::{LINE_ENDS, Parsed, Span};
use crate::base::error::quoted;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub span: Span,
    pub value: Value,
    /// For an alias: where the value that it stands for is written.
    pub source: Option<Span>,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(Rc<str>),
    List(Vec<Node>),
    Map { fields: Vec<Field>, style: Style },
}

/// What separates the fields of a map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    Lines,
    Commas,
    Either,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub key: Node,
    pub value: Node,
    /// Whether it comes from another map, by YAML's `<<`.
    pub merged: bool,
}

impl Node {
    pub fn new(span: Span, value: Value) -> Self {
        Self { span, value, source: None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// Its text, where it must be `what`.
    pub fn text(&self, what: &str) -> Parsed<&str> {
        self.as_text().filter(|text| !text.is_empty()).ok_or_else(|| self.is_not(what))
    }

    /// Its items, where it must be `what`.
    pub fn items(&self, what: &str) -> Parsed<&[Node]> {
        if let Value::List(items) = &self.value { Ok(items) } else { Err(self.is_not(what)) }
    }

    pub fn is_not(&self, what: &str) -> crate::base::error::BadFile {
        let start = self.span.file.text[self.span.range.start..].split(LINE_ENDS).next().unwrap_or_default();
        self.span.error(format!("expected {what}, but found {}; correct it", quoted(start)))
    }

    /// None unless it is a map. Where a key repeats, the last one counts, as it does in Python.
    pub fn fields(&self) -> &[Field] {
        if let Value::Map { fields, .. } = &self.value { fields } else { &[] }
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields().iter().rfind(|field| field.key.as_text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.field(key).map(|field| &field.value)
    }

    /// The items under a key, which may be absent.
    pub fn list(&self, key: &str) -> Parsed<&[Node]> {
        self.get(key).map_or(Ok(&[]), |list| list.items(&format!("a list under `{key}`")))
    }

    pub fn count(&self) -> Parsed<u64> {
        self.span.count(self.text("a count of runs")?)
    }

    /// The entry of a map that has its count under `key`, or else runs once.
    pub fn entry(&self, name: &str, key: &str) -> Parsed<Entry> {
        self.span.check_name(name)?;
        let Some(Field { value, merged, .. }) = self.field(key) else {
            return Ok(Entry::new(name, 1, vec![self.adding(key, self.fields())?]));
        };
        let edit = if *merged { self.adding(key, self.fields())? } else { Edit::replace(value.span.clone()) };
        let inherits = value.source.clone().or(merged.then(|| value.span.clone()));
        Ok(Entry { inherits, ..Entry::new(name, value.count()?, vec![edit]) })
    }

    /// Adds `key` to a map: on a new line below the last of `beside` that ends its line, or else before the first.
    pub fn adding(&self, key: &str, beside: &[Field]) -> Parsed<Edit> {
        let mut own = beside.iter().filter(|field| !field.merged);
        let (Value::Map { style, .. }, Some(first)) = (&self.value, own.clone().next()) else {
            return Err(self.is_not("a test's settings"));
        };
        let (file, start) = (&first.key.span.file, first.key.span.range.start);
        Ok(match (style, own.rfind(|field| field.ends_its_line())) {
            (Style::Lines | Style::Either, Some(Field { key: above, value, .. })) => {
                let end = file.at(file.line_end(value.span.range.end));
                Edit::insert(end, format!("{}{key}: ", file.break_to(above.span.range.start)), "")
            }
            (Style::Lines, None) => Edit::insert(file.at(start), format!("{key}: "), file.break_to(start)),
            _ => Edit::insert(file.at(start), format!("{key}: "), ", "),
        })
    }
}

impl Field {
    /// Whether it is on one line, with at most a comment after it.
    fn ends_its_line(&self) -> bool {
        let (text, end) = (&self.key.span.file.text, self.value.span.range.end);
        let rest = text[end..].trim_start_matches([' ', '\t', ',']);
        self.value.as_text().is_some_and(|value| !value.is_empty())
            && text.get(self.key.span.range.start..end).is_some_and(|field| !field.contains(LINE_ENDS))
            && (rest.is_empty() || rest.starts_with(['\r', '\n', '#']) || rest.starts_with("//"))
    }
}
