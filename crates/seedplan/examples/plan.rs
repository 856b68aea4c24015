//! Plans a regression through the library, and times each stage.
//!
//! `cargo run --release --example plan -- examples/picorv32.csv.gz 400`

use std::time::Instant;

use seedplan::estimate::{Estimator, estimate};
use seedplan::plan::{Request, plan};
use seedplan::read::{ReadOptions, read};
use seedplan::watch::Watch;
use seedplan::{Filter, Id, Selection};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, runs] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: plan INPUT RUNS".into());
    };
    plan_from(input, runs.parse()?)?.iter().for_each(|(test, runs)| println!("{test} {runs}"));
    Ok(())
}

/// The tests that get runs, and how many.
fn plan_from(input: &str, runs: u64) -> seedplan::Result<Vec<(String, u64)>> {
    let (watch, mut since) = (Watch::default(), Instant::now());
    let mut lap =
        |stage| eprintln!("{stage} {:.3} s", std::mem::replace(&mut since, Instant::now()).elapsed().as_secs_f64());

    let history = read(&[input], &ReadOptions::default(), &watch)?.history;
    lap("read");
    let model = estimate(&history, &Selection::new(&history, &Filter::default())?, Estimator::default())?;
    lap("estimate");
    let best = plan(&model, &Request { runs: Some(runs), ..Request::default() }, &watch)?;
    lap("plan");

    println!("expected {:.1}, and no plan expects over {:.1}", best.expected, best.bound);
    let tests = history.tests().iter().map(|(test, name)| (name.to_owned(), best.runs[test.index()]));
    Ok(tests.filter(|&(_, runs)| runs > 0).collect())
}

#[test]
fn spends_the_budget_on_the_random_tests() {
    let (tests, runs): (Vec<_>, Vec<_>) = plan_from("examples/runs.csv", 10).unwrap().into_iter().unzip();
    assert_eq!(tests, ["alu", "memory"]);
    assert_eq!(runs.iter().sum::<u64>(), 10);
}
