//! Gives JUnit's test cases the names and seeds of their runs, which other files spell differently.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use super::discover::Placed;
use super::{junit, siblings};
use crate::base::error::Result;
use crate::history::{Builder, Contents, RunRecord};

/// The test cases of one job. They wait until every run with coverage is known.
pub(super) struct Cases {
    pub path: PathBuf,
    pub cases: Vec<RunRecord>,
    pub place: RunRecord,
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
        let shared = RunRecord { cycle: place.cycle.clone(), time: place.time, ..RunRecord::default() };
        if !is_suite && (placed == Placed::AsStated || (placed == Placed::BySeed && regression)) {
            cases = Vec::from_iter((!cases.is_empty()).then(|| siblings::with_cases(place, &cases)));
        } else if !known.tests.is_empty() {
            known.rename(&mut cases);
            for case in &mut cases {
                let of_folder = place.seed.clone().filter(|_| is_suite);
                case.seed = of_folder.or(case.seed.take()).or_else(|| known.only_seed(case.test.as_deref()?));
            }
        }
        builder.add_files(&shared, vec![(path, Contents { results: cases, ..Contents::default() })], written)?;
    }
    Ok(())
}

/// The tests that have coverage, by their dotted names.
struct Known {
    tests: HashMap<String, Test>,
}

struct Test {
    name: String,
    runs: usize,
    seeds: HashSet<String>,
}

impl Known {
    fn new(builder: &Builder) -> Self {
        let mut tests = HashMap::default();
        for (name, seed) in builder.runs_with_coverage() {
            let unseen = || Test { name: name.to_owned(), runs: 0, seeds: HashSet::default() };
            let test = tests.entry(dotted(name)).or_insert_with(unseen);
            test.runs += 1;
            test.seeds.extend(seed.map(str::to_owned));
        }
        Self { tests }
    }

    /// The seed of a test's run, where it has just one.
    fn only_seed(&self, test: &str) -> Option<String> {
        self.tests.get(&dotted(test)).filter(|test| test.runs == 1)?.seeds.iter().next().cloned()
    }

    /// The test that a dotted name ends with, with or without its parameters.
    fn find(&self, name: &str) -> Option<&Test> {
        let function = without_parameters(name);
        let after_dots = function.match_indices('.').take(junit::MAX_NAME_PARTS).map(|(at, _)| at + 1);
        let starts = [0].into_iter().chain(after_dots);
        let mut endings = starts.clone().map(|at| &name[at..]).chain(starts.map(|at| &function[at..]));
        endings.find_map(|ending| self.tests.get(ending))
    }

    /// Takes the seed out of a name such as `alu.17` or `alu_17`, where that is a run of a known test.
    fn move_seed_from_name(&self, case: &mut RunRecord) {
        let (Some(name), None) = (&mut case.test, &case.seed) else { return };
        let Some((start, seed)) = junit::split_seed(name).filter(|_| self.find(&dotted(name)).is_none()) else {
            return;
        };
        let Some(test) = self.find(&dotted(start)) else { return };
        // A run that crashed left no coverage, so its seed is not known. Only a dot is sign enough then.
        let is_seed = test.seeds.contains(seed) || (!test.seeds.is_empty() && name[start.len()..].starts_with('.'));
        if is_seed {
            case.seed = Some(seed.to_owned());
            name.truncate(start.len());
        }
    }

    /// A test may be known by the end of a case's name, or without its parameters. Then the cases of one function
    /// are one run together, and a name that two functions could claim goes to neither.
    fn rename(&self, cases: &mut Vec<RunRecord>) {
        let mut claims = HashMap::<_, Vec<_>>::default();
        for (index, case) in cases.iter_mut().enumerate() {
            self.move_seed_from_name(case);
            let name = dotted(case.test.as_deref().unwrap_or_default());
            let function = without_parameters(&name);
            if let Some(test) = self.tests.get(&name) {
                case.test = Some(test.name.clone());
            }
            if let Some(test) = self.find(&name) {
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
                cases[*first] = RunRecord { test: Some(test.to_owned()), ..junit::together(&parts) };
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
