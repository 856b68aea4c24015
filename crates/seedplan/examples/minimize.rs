//! Finds the cheapest of the exact runs in some files that keep all their coverage.
//!
//! `cargo run --release --example minimize -- examples/picorv32.csv.gz`

use std::time::Duration;

use seedplan::minimize::{Request, Rules, Suite, minimize};
use seedplan::read::{ReadOptions, read};
use seedplan::watch::Watch;
use seedplan::{Filter, Result, Selection};

fn main() -> Result<()> {
    let inputs: Vec<_> = std::env::args().skip(1).collect();
    runs_to_keep(&inputs)?.iter().for_each(|run| println!("{run}"));
    Ok(())
}

fn runs_to_keep(inputs: &[String]) -> Result<Vec<String>> {
    let watch = Watch::default();
    let history = read(inputs, &ReadOptions::default(), &watch)?.history;
    let selection = Selection::new(&history, &Filter::default())?;
    let suite = Suite::new(&history, &selection, &Rules::default())?;
    let smaller = minimize(&suite, Request::default(), &watch.with_time_limit(Duration::from_secs(10)))?;
    eprintln!("these cost {}, and no subset costs less than {}", smaller.value, smaller.bound);

    let runs = smaller.kept.iter().flat_map(|kept| &suite.members[kept.member].runs).map(|&run| history.run(run));
    Ok(runs.map(|run| format!("{} {}", &history.tests()[run.test], run.seed.as_deref().unwrap_or_default())).collect())
}

#[test]
fn keeps_the_runs_with_rare_points() {
    assert_eq!(runs_to_keep(&["examples/runs.csv".into()]).unwrap(), ["alu 2", "memory 3"]);
}
