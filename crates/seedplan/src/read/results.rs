//! From files, folders and the store to [`Results`].
//!
//! Tables of results can have millions of rows, so they are read directly. Everything else becomes a history first.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::discover::{files_in, identity};
use super::formats::{Holds, Parser};
use super::table::{self, Shape, TableOptions, Wanted};
use super::{Gathered, LeftOut, ReadOptions, gather};
use crate::error::{BadFile, Error, Fault, Result, invalid, quoted};
use crate::results::{Builder, Results};
use crate::store::Store;
use crate::watch::Watch;
use crate::{Id, history};

/// Where to find what describes the tests.
#[derive(Clone, Debug, Default)]
pub struct Describe {
    /// Catalogues. An input table without a `status` column is one too.
    pub catalogues: Vec<PathBuf>,
    /// The sheet of a catalogue, where its workbook has several that could be it.
    pub sheet: Option<String>,
    /// Whether to take the further columns of tables of results, such as `level`, which costs a second pass.
    pub by_results: bool,
}

/// Results, and what was left out of them.
#[derive(Debug)]
pub struct ResultsReading {
    /// What was read.
    pub results: Results,
    /// What was not.
    pub left_out: LeftOut,
    /// Executions that two files both have, and that were counted once.
    pub copies: usize,
}

/// Reads the results in any mix of files and folders, and the catalogues.
pub fn results(
    inputs: &[impl AsRef<Path>],
    describe: &Describe,
    options: &ReadOptions,
    watch: &Watch,
) -> Result<ResultsReading> {
    let (mut builder, mut left_out) = (Builder::new(), LeftOut::default());
    if let Some((path, window)) = &options.store {
        watch.begin("reading the store", 0);
        Store::open(path)?.load_results(*window, &mut builder)?;
    }
    let Sorted { mut tables, others } = Sorted::new(inputs, options);
    if !others.is_empty() {
        let Gathered { builder: gathered, left_out: of_others } =
            gather(&others, options, history::Builder::new(0), watch)?;
        builder.next_source();
        builder.add_history(&gathered.finish()?.0).map_err(|fault| fault.in_file(&others[0]))?;
        left_out = of_others;
    }

    watch.begin("reading", tables.len() as u64);
    let mut bad = Vec::new();
    for (path, _) in tables.iter().filter(|(_, has_results)| *has_results) {
        builder.next_source();
        if let Err(fault) = table::read_results(path, &options.tables, &mut builder) {
            builder.drop_source();
            bad.push(fault.in_file(path));
        }
        watch.advance(1);
    }
    if !bad.is_empty() && !options.skip_bad {
        return Err(Error::BadFiles(bad));
    }
    let (mut results, copies) = builder.finish();
    let with_history = results.tests().len();
    tables.retain(|(path, _)| bad.iter().all(|file| file.path != *path));
    // Without its catalogue a ranking would be another, so this is no bad file to skip.
    describe.read(&tables, &options.tables, &mut results).map_err(|file| Error::Invalid(file.to_string()))?;
    check(&results, with_history, &bad)?;
    left_out.skipped.extend(bad);
    Ok(ResultsReading { results, left_out, copies })
}

impl Describe {
    /// Catalogues come last, so that they overrule what results say in passing.
    fn read(&self, tables: &[(PathBuf, bool)], options: &TableOptions, results: &mut Results) -> Result<(), BadFile> {
        let mut read = |path: &Path, options: &TableOptions, wanted| {
            table::read_catalogue(path, options, wanted, results).map_err(|fault| fault.in_file(path))
        };
        for (path, _) in tables.iter().filter(|(_, has_results)| *has_results && self.by_results) {
            read(path, options, Wanted::WithStatus)?;
        }
        // A workbook may have a sheet of each kind.
        let is_stated = |path: &PathBuf| self.sheet.is_some() && self.catalogues.contains(path);
        for (path, _) in tables.iter().filter(|(path, _)| !is_stated(path)) {
            read(path, options, Wanted::WithoutStatus)?;
        }
        let options = TableOptions { sheet: self.sheet.clone(), ..options.clone() };
        for path in
            self.catalogues.iter().filter(|&path| is_stated(path) || tables.iter().all(|(other, _)| other != path))
        {
            // A catalogue may have a status of its own, such as `draft`.
            if !read(path, &options, Wanted::WithoutStatus)? && !read(path, &options, Wanted::Any)? {
                let problem =
                    "not a table whose header has a `test` column; add one, or name it with --column test=NAME";
                return Err(Fault::from(problem).in_file(path));
            }
        }
        Ok(())
    }
}

/// `with_history` tests were known before the catalogues.
fn check(results: &Results, with_history: usize, bad: &[BadFile]) -> Result<()> {
    let (tests, current) = (results.tests(), results.current_tests());
    let (Some((_, known)), Some(&first)) = (tests.iter().next(), current.first()) else {
        if bad.is_empty() {
            invalid!("the input has no results; give a table `test,status,date`, JUnit files or a catalogue");
        }
        return Err(Error::BadFiles(bad.to_vec()));
    };
    if with_history > 0 && first.index() >= with_history {
        let (listed, known) = (quoted(&tests[first]), quoted(known));
        invalid!(
            "the catalogue names no test of the results: it has {listed} where they have {known}; make the names agree"
        );
    }
    Ok(())
}

/// The inputs, by the way that they are read.
#[derive(Default)]
struct Sorted {
    /// Tables of results and catalogues, each with whether it has results.
    tables: Vec<(PathBuf, bool)>,
    others: Vec<PathBuf>,
}

impl Sorted {
    fn new(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Self {
        let (mut sorted, mut seen) = (Self::default(), HashSet::default());
        for input in inputs.iter().map(AsRef::as_ref).filter(|input| seen.insert(identity(input))) {
            let tables = contents(input, options).map(|(path, kind)| match kind {
                Kind::Results | Kind::Manifest => Some((path, true)),
                Kind::Catalogue => Some((path, false)),
                Kind::JUnit | Kind::Other => None,
            });
            match tables.collect::<Option<Vec<_>>>().filter(|tables| !tables.is_empty()) {
                Some(tables) if options.layout.is_none() || !input.is_dir() => sorted.tables.extend(tables),
                _ => sorted.others.push(input.to_owned()),
            }
        }
        sorted
    }
}

enum Kind {
    Results,
    /// One with a status for each run.
    Manifest,
    /// Or else, without results beside it, a table of probabilities.
    Catalogue,
    JUnit,
    Other,
}

/// The files of an input that hold anything, judged one by one from their starts.
fn contents<'a>(input: &Path, options: &'a ReadOptions) -> impl Iterator<Item = (PathBuf, Kind)> + use<'a> {
    let (parser, is_named) = (Parser::new(&options.tables), !input.is_dir());
    let files = if is_named { vec![input.to_owned()] } else { files_in(input, &mut Vec::new()) };
    files.into_iter().filter_map(move |path| {
        let is_table = table::is_named_like(&path);
        // A pipe can be read only once.
        let holds = if path.is_file() { (!is_table).then(|| parser.holds(&path)).flatten() } else { Some(Holds::Run) };
        let kind = match holds {
            Some(Holds::Results) => Kind::JUnit,
            Some(_) => Kind::Other,
            None if !is_named && !is_table => return None,
            None => match table::shape_of(&path, &options.tables) {
                Some((Shape::Results, true)) => Kind::Results,
                Some((Shape::Manifest, true)) => Kind::Manifest,
                Some((Shape::Results | Shape::Probabilities | Shape::Plan, false)) => Kind::Catalogue,
                _ => Kind::Other,
            },
        };
        Some((path, kind))
    })
}

/// Whether the input has results and no coverage, as far as a quick look at each file tells.
pub fn holds_only_results(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<bool> {
    let mut has_results = options.store.is_some();
    if let Some((path, _)) = &options.store
        && Store::open(path)?.has_coverage()?
    {
        return Ok(false);
    }
    for (_, kind) in inputs.iter().flat_map(|input| contents(input.as_ref(), options)) {
        match kind {
            Kind::Results | Kind::JUnit => has_results = true,
            Kind::Catalogue => {}
            Kind::Manifest | Kind::Other => return Ok(false),
        }
    }
    Ok(has_results)
}
