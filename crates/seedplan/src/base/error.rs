//! What can go wrong, in words that name the place, the value and the remedy.

use std::fmt;
use std::path::{Path, PathBuf};

use super::shortfall::Shortfall;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Files that cannot be read: every one of them.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    BadFiles(Vec<BadFile>),
    /// A request that makes no sense, alone or for this input.
    #[error("{0}")]
    Invalid(String),
    /// A goal that no plan within the limits meets.
    #[error("the goal cannot be reached")]
    Unreachable(Box<Shortfall>),
}

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => { return Err($crate::base::error::Error::Invalid(format!($($message)*))) };
}
pub(crate) use invalid;

/// A file that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadFile {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1, where one is to blame.
    pub line: Option<u64>,
    /// What is wrong, and what to do about it.
    pub problem: String,
}

impl fmt::Display for BadFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}: {}", self.path.display(), self.problem),
            None => write!(out, "{}: {}", self.path.display(), self.problem),
        }
    }
}

impl From<BadFile> for Error {
    fn from(file: BadFile) -> Self {
        Self::BadFiles(vec![file])
    }
}

/// A fault in some file, as a parser that knows no paths reports it.
#[derive(Debug)]
pub(crate) struct Fault {
    line: Option<u64>,
    problem: String,
}

impl Fault {
    pub fn at(line: u64, problem: impl Into<String>) -> Self {
        Self { line: Some(line), problem: problem.into() }
    }

    pub fn in_file(self, path: &Path) -> BadFile {
        BadFile { path: path.to_owned(), line: self.line, problem: self.problem }
    }
}

impl From<String> for Fault {
    fn from(problem: String) -> Self {
        Self { line: None, problem }
    }
}

impl From<&str> for Fault {
    fn from(problem: &str) -> Self {
        problem.to_owned().into()
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, NotFound, PermissionDenied, UnexpectedEof};
        match error.kind() {
            FileTooLarge => error.to_string().into(),
            NotFound => "no such file or folder; check the path".into(),
            PermissionDenied => "permission denied; make it readable".into(),
            UnexpectedEof => "the compressed data is truncated; copy or write the file again".into(),
            _ => format!("cannot be read ({error}); copy or write the file again").into(),
        }
    }
}

/// A user's value in quotes and on one line, cut short where it is long.
pub(crate) fn quoted(value: &str) -> String {
    let end = value.char_indices().nth(60).map_or(value.len(), |(end, _)| end);
    format!("`{}{}`", value[..end].replace('\n', r"\n"), if end < value.len() { "…" } else { "" })
}
