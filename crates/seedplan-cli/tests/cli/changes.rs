//! Tests that change between cycles.

use crate::sandbox::{Sandbox, each, has_note};

/// Twelve nights of three seeds. `rich` hits a few of 200 rare points in each run, and `dull` none.
/// From night `swap` on, each does what the other did.
fn nights(swap: usize) -> Sandbox {
    let mut table = String::from("test,seed,cycle,point\n");
    for (run, test) in (0..36).flat_map(|run| [(run, "rich"), (run, "dull")]) {
        let is_rich = (test == "rich") != (run / 3 >= swap);
        let common = if is_rich { 0..30 } else { 30..60 };
        let rare = (0..3 * usize::from(is_rich)).map(|draw| 100 + (run * 37 + draw * 71) % 200);
        common.chain(rare).for_each(|point| table += &format!("{test},{run},n{},p{point}\n", run / 3));
    }
    Sandbox::with(&[("runs.csv", &table)])
}

#[test]
fn a_plan_follows_the_tests_as_they_are_now_and_names_those_that_changed() {
    let (steady, changed) = (nights(12), nights(10));
    let plan = "plan runs.csv --runs 20 --optimize coverage";
    assert_eq!(each(&steady.json(plan), "runs"), [19, 1]);
    assert_eq!(each(&changed.json(plan), "runs"), [1, 19]);
    assert!(!has_note(&steady.json(plan), "set aside"));
    for command in [plan, "minimize runs.csv", "backtest runs.csv", "simulate runs.csv --runs 2"] {
        let answer = changed.json(command);
        assert!(
            has_note(&answer, "set aside 60 older runs of 2 tests whose coverage has changed: rich, dull"),
            "{answer}"
        );
    }
    let kept = changed.json("minimize runs.csv")["keep"].clone();
    assert!(
        kept.as_array().unwrap().iter().all(|run| run["seed"].as_str().unwrap().parse::<u32>().unwrap() >= 30),
        "{kept}"
    );
}

#[test]
fn a_backtest_goes_forward_in_time_and_so_meets_a_change_unprepared() {
    let verdict = |swap| {
        let answer = nights(swap).json("backtest runs.csv --optimize coverage");
        assert_eq!(answer["forward_in_time"], true);
        answer["verdict"].clone()
    };
    assert_eq!(verdict(12), "better");
    assert_ne!(verdict(9), "better");
}
