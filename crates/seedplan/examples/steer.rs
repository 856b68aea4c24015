//! Steers a regression from a launcher of your own, with no history. Here dice stand in for the simulator.
//!
//! `cargo run --example steer`

use seedplan::estimate::Estimator;
use seedplan::history::History;
use seedplan::plan::Request;
use seedplan::policy::{Finished, Pilot, Policy, Setup};
use seedplan::{Filter, Id, PointId, PointSet, Result, Selection};

const POINTS: usize = 500;
/// Each test, with how many points it can reach. A run hits 20 of them.
const TESTS: [(&str, usize); 3] = [("smoke", 10), ("directed", 40), ("random", POINTS)];

fn main() -> Result<()> {
    TESTS.iter().zip(steer(40)?).for_each(|((name, _), runs)| println!("{name} {runs}"));
    Ok(())
}

/// Returns the runs that each test got.
fn steer(budget: u64) -> Result<[u64; 3]> {
    let mut history = History::default();
    for (name, _) in TESTS {
        history.add_test(name);
    }
    let mut pilot = Pilot::new(&Setup {
        history: &history,
        selection: &Selection::new(&history, &Filter::default())?,
        estimator: Estimator::default(),
        request: &Request { runs: Some(budget), ..Request::default() },
        policy: Policy::Learning,
        checkpoint: None,
    })?;
    pilot.add_points(&[1.0; POINTS]);

    let (mut dice, mut runs) = (fastrand::Rng::with_seed(1), [0; 3]);
    while let Some(test) = pilot.choose() {
        let (_, reach) = TESTS[test.index()];
        let hits: PointSet = (0..20).map(|_| PointId::at(dice.usize(..reach))).collect();
        pilot.observe(Finished { test, cost: None, hits: Some(&hits) });
        runs[test.index()] += 1;
    }
    Ok(runs)
}

#[test]
fn favours_the_test_that_keeps_finding_points() {
    let [smoke, directed, random] = steer(40).unwrap();
    assert_eq!(smoke + directed + random, 40);
    assert!(random > 25, "{random}");
}
