//! Hjson as a [`Node`] tree, by the rules of the Python package that dvsim reads it with.
//!
//! The Hjson crates keep no positions, which writing needs.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::files::{LINE_ENDS, ListFile, Parsed};
use super::tree::{Field, Node, Style, Value};
use crate::base::error::quoted;

/// A number or keyword ends before punctuation or a comment. Other text without quotes takes its whole line.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)[ \t]*(?:[,\]}#\r\n]|//|/\*|$)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The root's span ends with its closing brace, or with the file where it has none.
pub(super) fn parse(file: &Arc<ListFile>) -> Parsed<Node> {
    let mut reader = Reader { file, at: 0 };
    let root = match reader.peek()? {
        Some('{') => reader.value(0)?,
        _ => Node::new(file.span(0..file.text.len()), reader.map(None, 0)?),
    };
    if reader.peek()?.is_some() { Err(reader.expected("the end of the file")) } else { Ok(root) }
}

struct Reader<'a> {
    file: &'a Arc<ListFile>,
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.file.text[self.at..]
    }

    fn expected(&self, what: &str) -> crate::base::error::BadFile {
        let line = &self.file.text[self.at..self.file.line_end(self.at)];
        let found = if self.rest().is_empty() { "the end of the file".into() } else { quoted(line) };
        self.file.at(self.at).error(format!("not valid Hjson: expected {what}, but found {found}; correct it"))
    }

    /// Goes past blanks and comments, and returns the next character.
    fn peek(&mut self) -> Parsed<Option<char>> {
        loop {
            self.at = self.file.text.len() - self.rest().trim_start().len();
            if self.rest().starts_with('#') || self.rest().starts_with("//") {
                self.at = self.file.line_end(self.at);
            } else if self.rest().starts_with("/*") {
                self.between("/*", "*/")?;
            } else {
                return Ok(self.rest().chars().next());
            }
        }
    }

    fn take(&mut self, wanted: char) -> Parsed<bool> {
        let found = self.peek()? == Some(wanted);
        self.at += usize::from(found);
        Ok(found)
    }

    fn between(&mut self, opening: &str, closing: &str) -> Parsed<&'a str> {
        let inside = self.rest()[opening.len()..].split_once(closing).map(|(inside, _)| inside);
        let inside = inside.ok_or_else(|| self.expected(&format!("a closing {closing}")))?;
        self.at += opening.len() + inside.len() + closing.len();
        Ok(inside)
    }

    fn value(&mut self, depth: usize) -> Parsed<Node> {
        let (first, start) = (self.peek()?, self.at);
        self.file.at(start).check_depth(depth)?;
        let value = match first {
            None | Some('}' | ']' | ',' | ':') => return Err(self.expected("a value")),
            Some('{') => {
                self.at += 1;
                self.map(Some('}'), depth)?
            }
            Some('[') => {
                self.at += 1;
                Value::List(self.until(Some(']'), |reader| reader.value(depth + 1))?)
            }
            Some('\'') if self.rest().starts_with("'''") => Value::Text(self.between("'''", "'''")?.trim().into()),
            Some(quote @ ('"' | '\'')) => self.string(quote)?,
            Some(_) => {
                let literal = LITERAL.captures(self.rest()).and_then(|found| found.get(1));
                let line = || self.file.text[start..self.file.line_end(start)].trim_end();
                let text = literal.map_or_else(line, |literal| literal.as_str());
                self.at += text.len();
                Value::Text(if text == "null" { "" } else { text }.into())
            }
        };
        Ok(Node::new(self.file.span(start..self.at), value))
    }

    /// Reads items, with or without commas, up to a closing bracket or else the end of the file.
    fn until<T>(&mut self, closing: Option<char>, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.peek()? != closing {
            if let (Some(closing), "") = (closing, self.rest()) {
                return Err(self.expected(&format!("a closing {closing}")));
            }
            items.push(item(self)?);
            self.take(',')?;
        }
        self.at += usize::from(closing.is_some());
        Ok(items)
    }

    fn map(&mut self, closing: Option<char>, depth: usize) -> Parsed<Value> {
        let field =
            |reader: &mut Self| Ok(Field { key: reader.key()?, value: reader.value(depth + 1)?, merged: false });
        Ok(Value::Map { fields: self.until(closing, field)?, style: Style::Either })
    }

    /// Reads a key and its colon.
    fn key(&mut self) -> Parsed<Node> {
        let start = self.at;
        let key = match self.rest().chars().next() {
            Some(quote @ ('"' | '\'')) => self.string(quote)?,
            _ => {
                let ends_key = |each: char| each.is_whitespace() || ":,{}[]".contains(each);
                let key = self.rest().split(ends_key).next().unwrap_or_default();
                self.at += key.len();
                Value::Text(key.into())
            }
        };
        let span = self.file.span(start..self.at);
        if span.range.is_empty() || !self.take(':')? {
            self.at = start;
            return Err(self.expected("a key and a colon"));
        }
        Ok(Node::new(span, key))
    }

    /// Reads a string in quotes, by respelling it as JSON.
    fn string(&mut self, quote: char) -> Parsed<Value> {
        let (mut json, mut characters) = (String::from('"'), self.rest()[1..].chars());
        loop {
            match characters.next().filter(|each| !LINE_ENDS.contains(each)) {
                None => return Err(self.expected(&format!("a closing {quote}"))),
                Some(each) if each == quote => break,
                Some('\\') => match characters.next() {
                    Some('\'') => json.push('\''),
                    escaped => json.extend(['\\'].into_iter().chain(escaped)),
                },
                Some(each @ ('"' | '\t')) => json.extend(each.escape_default()),
                Some(each) => json.push(each),
            }
        }
        let text: String = serde_json::from_str(&(json + "\"")).map_err(|_| self.expected("JSON's escapes"))?;
        self.at = self.file.text.len() - characters.as_str().len();
        Ok(Value::Text(text.into()))
    }
}
