//! The files of a list, places in them, and how imports are found.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ListOptions, MAX_COUNT};
use crate::base::error::{BadFile, Fault, Remedy, quoted};
use crate::base::limits::{self, LABEL_BYTES, LIST_BYTES, LIST_DEPTH, LIST_IMPORTS};

pub(super) const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// The result of reading part of a list.
pub(super) type Parsed<T> = Result<T, BadFile>;

#[derive(Debug)]
pub(super) struct ListFile {
    pub path: PathBuf,
    /// The same for every path to this file.
    identity: PathBuf,
    pub bytes: Vec<u8>,
    /// Decoded, without a byte order mark.
    pub text: String,
    /// What ends its first line.
    pub newline: &'static str,
}

impl ListFile {
    pub fn read(path: &Path) -> Parsed<Arc<Self>> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(LIST_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| Fault::from(error).in_file(path))?;
        let file = Self::new(path, bytes);
        file.check_size(file.bytes.len())?;
        Ok(file)
    }

    pub fn new(path: &Path, bytes: Vec<u8>) -> Arc<Self> {
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        let first_end = &text[text.find(LINE_ENDS).unwrap_or(text.len())..];
        let newline = ["\r\n", "\r"].into_iter().find(|end| first_end.starts_with(end)).unwrap_or("\n");
        Arc::new(Self { path: path.to_owned(), identity: identity(path), bytes, text, newline })
    }

    pub fn check_size(&self, bytes: usize) -> Parsed<()> {
        match bytes > LIST_BYTES {
            true => Err(self.error(format!("the list goes past the limit of {} MiB; split it", LIST_BYTES >> 20))),
            false => Ok(()),
        }
    }

    pub fn error(&self, problem: impl Into<String>) -> BadFile {
        Fault::from(problem.into()).in_file(&self.path)
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span { file: self.clone(), range }
    }

    /// The empty span at an offset.
    pub fn at(self: &Arc<Self>, offset: usize) -> Span {
        self.span(offset..offset)
    }

    pub fn folder(&self) -> PathBuf {
        let path = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        path.parent().map(Path::to_owned).unwrap_or_default()
    }

    /// Where the line that holds `offset` ends, before its line break.
    pub fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find(LINE_ENDS).map_or(self.text.len(), |length| offset + length)
    }

    /// A line break, and the blanks that reach the column of `offset`.
    pub fn break_to(&self, offset: usize) -> String {
        let before = self.text[..offset].rsplit(LINE_ENDS).next().unwrap_or_default();
        self.newline.chars().chain(before.chars().map(|each| if each == '\t' { each } else { ' ' })).collect()
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Some bytes of a file's text.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub file: Arc<ListFile>,
    pub range: Range<usize>,
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file) && self.range == other.range
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.range.hash(state);
    }
}

impl Span {
    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }

    pub fn error(&self, problem: impl Into<String>) -> BadFile {
        let line_break = if self.file.newline == "\r" { '\r' } else { '\n' };
        let line = 1 + self.file.text[..self.range.start].matches(line_break).count();
        Fault::at(line as u64, problem.into()).in_file(&self.file.path)
    }

    /// Refuses what nests too deeply here.
    pub fn check_depth(&self, depth: usize) -> Parsed<()> {
        match depth > LIST_DEPTH {
            true => Err(self.error(format!("nested deeper than the limit of {LIST_DEPTH} levels; flatten the list"))),
            false => Ok(()),
        }
    }

    /// Refuses a name that is given here, if it is too long.
    pub fn check_name(&self, name: &str) -> Parsed<()> {
        limits::check_name(name, LABEL_BYTES).map_err(|problem| self.error(problem))
    }

    /// Reads the count that is given here. Flows take a negative one as they take 0.
    pub fn count(&self, text: &str) -> Parsed<u64> {
        // Printing it again rules out `010`, which YAML reads as octal and Hjson as text.
        match text.parse::<i32>().ok().filter(|count| count.to_string() == text) {
            Some(count) => Ok(count.max(0) as u64),
            None => Err(self.error(format!(
                "{} is not a count of runs; write a plain whole number up to {MAX_COUNT}",
                quoted(text)
            ))),
        }
    }
}

/// The files that have been read, the list's own first.
#[derive(Debug)]
pub(super) struct Files {
    all: Vec<Arc<ListFile>>,
    pub options: ListOptions,
    pub imports_by_folder: bool,
    /// The imports that are being read, from the outermost.
    chain: Vec<Arc<ListFile>>,
    imports: usize,
    bytes: usize,
}

impl Files {
    /// Starts from the list's own file. The others stand in for what their paths hold.
    pub fn new(all: Vec<Arc<ListFile>>, options: ListOptions) -> Self {
        let (chain, bytes) = (vec![all[0].clone()], all[0].bytes.len());
        Self { all, options, imports_by_folder: false, chain, imports: 0, bytes }
    }

    pub fn top(&self) -> Arc<ListFile> {
        self.all[0].clone()
    }

    pub fn all(&self) -> &[Arc<ListFile>] {
        &self.all
    }

    pub fn may_change(&self, file: &Arc<ListFile>) -> bool {
        self.options.edit_imports || Arc::ptr_eq(file, &self.all[0])
    }

    /// Finds a path from the flow's root: the one given, or the nearest folder above the list that has it, itself or
    /// in one of `vendored`.
    pub fn under_root(&self, at: &Span, path: &str, vendored: &[&str]) -> Parsed<PathBuf> {
        let path = path.trim_start_matches('/');
        if let Some(root) = &self.options.root {
            return Ok(root.join(path));
        }
        let folder = identity(&self.all[0].folder());
        let roots = folder.ancestors().flat_map(|above| [""].iter().chain(vendored).map(|inner| above.join(inner)));
        roots.map(|root| root.join(path)).find(|path| path.is_file()).ok_or_else(|| {
            let problem = format!("the import {} is in no folder above the list; name the flow's root", quoted(path));
            BadFile { remedy: Some(Remedy::TestsRoot), ..at.error(problem) }
        })
    }

    /// Reads a file that is imported `at` some place.
    pub fn open(&mut self, at: &Span, path: &Path) -> Parsed<Arc<ListFile>> {
        self.imports += 1;
        if self.imports > LIST_IMPORTS {
            return Err(at.error(format!("more imports than the limit of {LIST_IMPORTS}; join some files")));
        }
        let wanted = identity(path);
        let file = match self.all.iter().find(|file| file.identity == wanted) {
            Some(file) => file.clone(),
            None if !path.is_file() => {
                return Err(at.error(format!("the import {} is not a file; correct its path", path.display())));
            }
            None => ListFile::read(path).inspect(|file| self.all.push(file.clone()))?,
        };
        self.bytes += file.bytes.len();
        self.all[0].check_size(self.bytes)?;
        Ok(file)
    }

    /// Calls `read` on an imported file, which may import others, but not one that led to it.
    pub fn nested<T>(
        &mut self,
        at: &Span,
        path: &Path,
        read: impl FnOnce(&mut Self, &Arc<ListFile>) -> Parsed<T>,
    ) -> Parsed<T> {
        at.check_depth(self.chain.len())?;
        let file = self.open(at, path)?;
        if self.chain.iter().any(|outer| Arc::ptr_eq(outer, &file)) {
            return Err(at.error(format!("importing {} makes a cycle; remove this import", path.display())));
        }
        self.chain.push(file.clone());
        let result = read(self, &file);
        self.chain.pop();
        result
    }
}
