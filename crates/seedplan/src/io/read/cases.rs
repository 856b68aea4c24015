//! Gives JUnit's test cases the names and seeds of their runs, which other files spell differently.

use std::path::PathBuf;

use foldhash::HashMap;

use super::discover::Placed;
use super::{junit, siblings};
use crate::base::error::Result;
use crate::history::{Builder, Contents, Label};

/// The test cases of one job. They wait until every run with coverage is known.
pub(super) struct Cases {
    pub path: PathBuf,
    pub cases: Vec<Label>,
    pub place: Label,
    pub placed: Placed,
    /// Whether coverage beside them names its own tests.
    pub is_suite: bool,
    pub written: i64,
}

/// Adds the cases as results. In a `regression` of run folders, a folder without coverage is one run that left none.
pub(super) fn add(waiting: Vec<Cases>, regression: bool, builder: &mut Builder) -> Result<()> {
    if waiting.is_empty() {
        return Ok(());
    }
    let known = Known::new(builder);
    for Cases { path, mut cases, place, placed, is_suite, written } in waiting {
        let shared = Label { cycle: place.cycle.clone(), time: place.time, ..Label::default() };
        if !is_suite && (placed == Placed::AsStated || (placed == Placed::BySeed && regression)) {
            cases = Vec::from_iter((!cases.is_empty()).then(|| siblings::with_cases(place, &cases)));
        } else if !known.tests.is_empty() {
            known.rename(&mut cases);
            for case in &mut cases {
                let of_folder = place.seed.clone().filter(|_| is_suite);
                case.seed = of_folder.or(case.seed.take()).or_else(|| known.only_seed(case.test.as_deref()?));
            }
        }
        builder.add(&shared, vec![(path, Contents { results: cases, ..Contents::default() })], written)?;
    }
    Ok(())
}

/// The tests that have coverage, by their dotted names.
struct Known {
    tests: HashMap<String, Test>,
}

struct Test {
    name: String,
    /// The seed of its run, where it has just one.
    only_seed: Option<String>,
}

impl Known {
    fn new(builder: &Builder) -> Self {
        let mut tests = HashMap::<_, Test>::default();
        for (name, seed) in builder.covering_runs() {
            let first = || Test { name: name.to_owned(), only_seed: seed.map(str::to_owned) };
            tests.entry(dotted(name)).and_modify(|test| test.only_seed = None).or_insert_with(first);
        }
        Self { tests }
    }

    fn only_seed(&self, test: &str) -> Option<String> {
        self.tests.get(&dotted(test))?.only_seed.clone()
    }

    /// A test may be known by the end of a case's name, or without its parameters. Then the cases of one function
    /// are one run together, and a name that two functions could claim goes to neither.
    fn rename(&self, cases: &mut Vec<Label>) {
        let mut claims = HashMap::<_, Vec<_>>::default();
        for (index, case) in cases.iter_mut().enumerate() {
            let name = dotted(case.test.as_deref().unwrap_or_default());
            let function = without_parameters(&name);
            let starts =
                || [0].into_iter().chain(function.match_indices('.').take(junit::MAX_NAME_PARTS).map(|(at, _)| at + 1));
            let mut shorter = starts().map(|at| &name[at..]).chain(starts().map(|at| &function[at..]));
            if let Some(test) = self.tests.get(&name) {
                case.test = Some(test.name.clone());
            }
            if let Some(test) = shorter.find_map(|name| self.tests.get(name)) {
                claims.entry((test.name.as_str(), case.seed.clone())).or_default().push((index, function.to_owned()));
            }
        }
        for ((test, _), claims) in claims {
            let (first, function) = &claims[0];
            if claims.iter().any(|(_, other)| other != function) {
                continue;
            }
            if claims.iter().any(|&(index, _)| cases[index].test != cases[*first].test) {
                let parts: Vec<_> = claims.iter().map(|&(index, _)| std::mem::take(&mut cases[index])).collect();
                cases[*first] = Label { test: Some(test.to_owned()), ..junit::together(&parts) };
            } else {
                claims.iter().for_each(|&(index, _)| cases[index].test = Some(test.to_owned()));
            }
        }
        cases.retain(|case| case.test.is_some());
    }
}

fn without_parameters(test: &str) -> &str {
    test.split_once('[').map_or(test, |(function, _)| function)
}

/// `tests.a.T.x[1]` from `tests/a.py::T::x[1]`.
fn dotted(test: &str) -> String {
    let function = without_parameters(test);
    function.replace(".py::", ".").replace("::", ".").replace('/', ".") + &test[function.len()..]
}
