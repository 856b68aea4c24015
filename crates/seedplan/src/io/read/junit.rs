//! JUnit XML: a result for each `testcase`. The suites' own totals are not trusted, since some count attempts.

use foldhash::{HashMap, HashSet};

use super::source::Source;
use super::table::{Decimal, Numbers, TableOptions};
use super::xml::{self, Element, Node};
use crate::base::Cost;
use crate::base::dates::parse_date;
use crate::base::error::{Fault, quoted};
use crate::base::limits::{self, LABEL_BYTES};
use crate::history::{Contents, Label, Status};

/// How many parts of a case's name are tried as the start or end of another name. Each try hashes the name.
pub(super) const MAX_NAME_PARTS: usize = 64;

pub(super) fn recognises(head: &[u8]) -> bool {
    xml::has_root(head, |name, _| matches!(name, "testsuites" | "testsuite"))
}

pub(super) fn read(source: Source, options: &TableOptions) -> Result<Contents, Fault> {
    let numbers = Numbers { stated: options.decimal, usual: Decimal::Comma };
    let mut reader = Reader { numbers, producer: Producer::Other, open: Vec::new(), in_case: false, cases: Vec::new() };
    xml::walk(source, |node| match node {
        Node::Open(name, element) => reader.open(name, element),
        Node::Close(name @ ("testsuites" | "testsuite" | "testcase")) => {
            reader.cases.extend(reader.open.pop().filter(|_| name == "testcase"));
            reader.in_case = false;
            Ok(())
        }
        _ => Ok(()),
    })?;
    if reader.producer == Producer::Go {
        drop_subtests(&mut reader.cases);
    }
    Ok(Contents { results: with_retries_joined(reader.cases, reader.producer), ..Contents::default() })
}

/// Producers differ in what a repeated name means.
#[derive(Clone, Copy, PartialEq)]
enum Producer {
    Pytest,
    Jest,
    Go,
    Other,
}

struct Reader {
    numbers: Numbers,
    producer: Producer,
    /// The open suites and case. Each inherits its seed and time.
    open: Vec<Label>,
    in_case: bool,
    cases: Vec<Label>,
}

impl Reader {
    fn open(&mut self, tag: &str, element: Element) -> Result<(), Fault> {
        let status = match tag {
            "testsuites" | "testsuite" | "testcase" => return self.open_suite_or_case(tag, element),
            "property" => {
                let [name, value] = element.texts(["name", "value"])?;
                let is_seed = ["seed", "random_seed", "sv_seed"].iter().any(|seed| name.eq_ignore_ascii_case(seed));
                let is_defect = ["defect", "defects", "bug"].iter().any(|defect| name.eq_ignore_ascii_case(defect));
                match self.open.last_mut() {
                    Some(label) if is_seed && !value.is_empty() => {
                        limits::check_name(&value, LABEL_BYTES)?;
                        label.seed = Some(value.into());
                    }
                    Some(label) if is_defect && self.in_case => {
                        label.defects =
                            Some(label.defects.take().map_or(value.to_string(), |list| list + "," + &value));
                    }
                    _ if name == "go.version" => self.producer = Producer::Go,
                    _ => {}
                }
                return Ok(());
            }
            "failure" | "error" | "rerunFailure" | "rerunError" => Status::Failed,
            "flakyFailure" | "flakyError" => Status::Flaky,
            // An expected failure did run.
            "skipped" if element.texts(["type"])?[0] != "pytest.xfail" => Status::Skipped,
            _ => return Ok(()),
        };
        let is_attempt = tag.starts_with("rerun") || tag.starts_with("flaky");
        let attempt = if is_attempt { self.duration(&element.texts(["time"])?[0])? } else { None };
        if let Some(case) = self.open.last_mut().filter(|_| self.in_case) {
            case.cost = sum(case.cost, attempt);
            case.status = Some(if case.status == Some(Status::Failed) { Status::Failed } else { status });
        }
        Ok(())
    }

    fn open_suite_or_case(&mut self, tag: &str, element: Element) -> Result<(), Fault> {
        let [name, class, duration, timestamp, status] =
            element.texts(["name", "classname", "time", "timestamp", "status"])?;
        let (seed, time) = self.open.last().map_or((None, None), |parent| (parent.seed.clone(), parent.time));
        let own_time = (!timestamp.is_empty()).then(|| parse_date(&timestamp.replace("T ", "T"), None).ok());
        let mut label = Label { seed, time: own_time.flatten().or(time), ..Label::default() };
        self.in_case = tag == "testcase";
        match &*name {
            "" if self.in_case && class.is_empty() => return Err("a testcase has no name; give it one".into()),
            _ if self.in_case => {
                (label.test, label.cost) = (Some(self.test_name(&class, &name)), self.duration(&duration)?);
                // GoogleTest and CTest say here that a test is disabled.
                let ran = !matches!(&*status, "notrun" | "disabled" | "skipped");
                label.status = Some(if ran { Status::Passed } else { Status::Skipped });
            }
            "pytest" | "pytest tests" => self.producer = Producer::Pytest,
            "jest tests" => self.producer = Producer::Jest,
            _ => {}
        }
        self.open.push(label);
        Ok(())
    }

    fn test_name(&self, class: &str, name: &str) -> String {
        match self.producer {
            _ if class.is_empty() || class == name => name.to_owned(),
            _ if name.is_empty() => class.to_owned(),
            Producer::Pytest => pytest_id(class, name),
            _ => [class, ".", name].concat(),
        }
    }

    /// Java writes times in the machine's locale: `1,024.12` and `0,160` both occur.
    fn duration(&mut self, text: &str) -> Result<Option<Cost>, Fault> {
        let seconds = match fast_float2::parse::<f64, _>(text.trim()) {
            _ if text.is_empty() => return Ok(None),
            Ok(seconds) => {
                if text.contains('.') {
                    self.numbers.usual = Decimal::Point;
                }
                seconds
            }
            Err(_) => {
                self.numbers.amount(text).map_err(|complaint| complaint.about(format!("the time {}", quoted(text))))?
            }
        };
        // A clock that was set back gives a negative time.
        Ok((0.0..=Cost::MAX).contains(&seconds).then(|| Cost::seconds(seconds)))
    }
}

/// `tests/test_a.py::TestB::test_c` from `tests.test_a.TestB` and `test_c`. Capitals are taken to start the classes.
fn pytest_id(class: &str, name: &str) -> String {
    let (mut id, mut module) = (String::with_capacity(class.len() + name.len() + 6), class);
    while let Some((outer, _)) = module.rsplit_once('.').filter(|(_, last)| last.starts_with(char::is_uppercase)) {
        module = outer;
    }
    id.extend([&module.replace('.', "/"), ".py", &class[module.len()..].replace('.', "::"), "::", name]);
    id
}

fn sum(first: Option<Cost>, second: Option<Cost>) -> Option<Cost> {
    first.into_iter().chain(second).reduce(|first, second| Cost::seconds(first.amount + second.amount))
}

/// A Go test's status and time already include those of its subtests.
fn drop_subtests(cases: &mut Vec<Label>) {
    let tests: HashSet<String> = cases.iter().filter_map(|case| case.test.clone()).collect();
    let is_subtest =
        |test: &String| test.match_indices('/').take(MAX_NAME_PARTS).any(|(at, _)| tests.contains(&test[..at]));
    cases.retain(|case| !case.test.as_ref().is_some_and(is_subtest));
}

/// Makes one result of a test's attempts, with the cost of them all.
fn with_retries_joined(mut cases: Vec<Label>, producer: Producer) -> Vec<Label> {
    let mut latest = HashMap::with_capacity_and_hasher(cases.len(), Default::default());
    let mut retries = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        // pytest writes properties on the last attempt alone.
        let seed = case.seed.as_ref().filter(|_| producer != Producer::Pytest);
        let Some(before) = latest.insert((&case.test, seed), index) else { continue };
        let follows_failure = cases[before].status == Some(Status::Failed);
        let is_retry = match producer {
            // pytest-rerunfailures writes a failed attempt as an empty case, and a tear-down's error is a case too.
            Producer::Pytest => true,
            Producer::Jest => false,
            // `-count` repeats failures too.
            Producer::Go => follows_failure && case.status == Some(Status::Passed),
            Producer::Other => follows_failure && case.status != Some(Status::Skipped),
        };
        retries.extend(is_retry.then_some((before, index)));
    }
    for (before, index) in retries {
        let (attempt, case) = (std::mem::take(&mut cases[before]), &mut cases[index]);
        (case.cost, case.time) = (sum(attempt.cost, case.cost), attempt.time);
        case.status = case.status.map(|status| if status == Status::Passed { Status::Flaky } else { status });
    }
    cases.retain(|case| case.test.is_some());
    cases.shrink_to_fit();
    cases
}

/// The one result of a run that is made of these cases.
pub(super) fn together(cases: &[Label]) -> Label {
    let worst_first = [Status::Failed, Status::Flaky, Status::Passed, Status::Skipped];
    let mut seeds = cases.iter().filter_map(|case| case.seed.as_ref());
    Label {
        seed: seeds.next().filter(|&first| seeds.all(|seed| seed == first)).cloned(),
        time: cases.iter().filter_map(|case| case.time).min(),
        cost: cases.iter().map(|case| case.cost).fold(None, sum),
        status: worst_first.into_iter().find(|&status| cases.iter().any(|case| case.status == Some(status))),
        defects: cases.iter().filter_map(|case| case.defects.clone()).reduce(|list, more| list + "," + &more),
        ..Label::default()
    }
}
