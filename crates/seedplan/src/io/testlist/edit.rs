//! Splices counts into a file's text.

use std::sync::Arc;

use super::files::{ListFile, Parsed, Span};
use crate::base::limits::LIST_BYTES;

/// Puts a count in place of a span, which is empty where the text has no count yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Edit {
    pub span: Span,
    pub form: Form,
    /// What goes before and after all edits at this place, once.
    pub around: [String; 2],
}

/// How a count is spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// In digits, between two texts.
    Number(String, String),
    /// As that many lines: the span's text, and then so many of its first bytes. For none, as a comment.
    Lines(usize),
    /// Not at all: another edit spells it.
    Nothing,
}

impl Edit {
    pub fn new(span: Span, form: Form) -> Self {
        Self { span, form, around: Default::default() }
    }

    /// Replaces a count.
    pub fn replace(span: Span) -> Self {
        Self::insert(span, "", "")
    }

    /// Adds a count between two texts.
    pub fn insert(span: Span, before: impl Into<String>, after: impl Into<String>) -> Self {
        Self::new(span, Form::Number(before.into(), after.into()))
    }

    fn spell(&self, count: u64) -> String {
        match &self.form {
            Form::Number(before, after) => format!("{before}{count}{after}"),
            Form::Lines(_) if count == 0 => format!("# {}", self.span.text()),
            Form::Lines(repeated) => {
                let line = format!("{}{}", self.span.file.newline, &self.span.text()[..*repeated]);
                // Just enough lines to be refused, where all of them would not fit in memory.
                let more = (count - 1).min((LIST_BYTES / line.len() + 1) as u64);
                self.span.text().to_owned() + &line.repeat(more as usize)
            }
            Form::Nothing => String::new(),
        }
    }
}

/// A file with those of `changes` that are in it.
pub(super) fn apply(file: &Arc<ListFile>, changes: &[(&Edit, u64)]) -> Parsed<Arc<ListFile>> {
    let mut changes: Vec<_> = changes.iter().filter(|(edit, _)| Arc::ptr_eq(&edit.span.file, file)).collect();
    if changes.is_empty() {
        return Ok(file.clone());
    }
    let Some(byte_order_mark) = file.bytes.strip_suffix(file.text.as_bytes()) else {
        return Err(file.error("not in UTF-8, so writing it would change more than its counts; save it as UTF-8"));
    };
    changes.sort_by_key(|(edit, _)| (edit.span.range.start, edit.span.range.end));
    let (mut text, mut copied) = (String::new(), 0);
    for together in changes.chunk_by(|(one, _), (other, _)| one.span == other.span) {
        let Edit { span, around: [opening, closing], .. } = together[0].0;
        text += file.text.get(copied..span.range.start).unwrap_or_default();
        text += opening;
        text.extend(together.iter().map(|(edit, count)| edit.spell(*count)));
        text += closing;
        copied = span.range.end;
        file.check_size(text.len())?;
    }
    Ok(ListFile::new(&file.path, [byte_order_mark, text.as_bytes(), &file.text.as_bytes()[copied..]].concat()))
}
