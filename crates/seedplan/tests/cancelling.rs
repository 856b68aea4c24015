//! Long work stops when its watch is cancelled. Nothing here is timed: work that ignored the watch would take days.

use seedplan::estimate::Estimator;
use seedplan::history::History;
use seedplan::plan::{self, Algorithm, Request};
use seedplan::policy::{Policy, Setup};
use seedplan::read::{ReadOptions, read};
use seedplan::watch::Watch;
use seedplan::{Error, Filter, Model, Selection, backtest, curve, simulate};

/// Runs `work`, and cancels it from another thread once it has begun a stage.
fn cancelled_midway<T: Send>(work: impl FnOnce(&Watch) -> T + Send) -> T {
    let watch = Watch::default();
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| work(&watch));
        while watch.progress().stage.is_empty() && !worker.is_finished() {
            std::thread::yield_now();
        }
        watch.cancel();
        worker.join().unwrap()
    })
}

/// Its rates are so low that every run of the budget gains something.
fn endless_problem(algorithm: Algorithm) -> (Model, Request) {
    let model = Model::from_table(&[[1e-11, 0.0], [0.0, 2e-11]], &[1.0; 2]).unwrap();
    (model, Request { runs: Some(plan::MAX_RUNS), algorithm, earlier: vec![vec![1, 1]], ..Request::default() })
}

/// Two tests with six runs each.
fn history() -> (History, Selection) {
    let rows = (0..12).map(|run| format!("t{},{run},p{}\n", run % 2, run / 3));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.csv");
    std::fs::write(&path, "test,seed,point\n".to_owned() + &rows.collect::<String>()).unwrap();
    let history = read(&[path], &ReadOptions::default(), &Watch::default()).unwrap().history;
    let selection = Selection::new(&history, &Filter::default()).unwrap();
    (history, selection)
}

#[test]
fn every_algorithm_returns_a_plan_that_spends_the_budget() {
    for algorithm in Algorithm::ALL {
        let (model, request) = endless_problem(algorithm);
        let plan = cancelled_midway(|watch| plan::plan(&model, &request, watch)).unwrap();
        assert_eq!(plan.total_runs(), plan::MAX_RUNS, "{algorithm:?}");
        assert!(plan.bound >= model.expected(&[plan::MAX_RUNS / 2; 2]) - 1e-9, "{algorithm:?} {plan:?}");
    }
}

#[test]
fn a_curve_ends_with_an_error() {
    let (model, request) = endless_problem(Algorithm::Greedy);
    let curve = cancelled_midway(|watch| curve::curve(&model, &request, watch));
    assert!(matches!(curve, Err(Error::Cancelled)), "{curve:?}");
}

#[test]
fn a_simulation_ends_with_an_error() {
    let ((history, selection), request) = (&history(), &Request { runs: Some(4), ..Request::default() });
    let (estimator, policy) = (Estimator::default(), Policy::default());
    let setup = Setup { history, selection, estimator, request, policy, checkpoint: None };
    let options = simulate::Options { trials: simulate::MAX_TRIALS, seed: 0, jobs: 1, first: None, plan_from: None };
    let outcome = cancelled_midway(|watch| simulate::simulate(&setup, &options, watch));
    assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
}

#[test]
fn a_backtest_and_a_comparison_end_with_an_error() {
    let ((history, selection), watch) = (history(), Watch::default());
    watch.cancel();
    let backtest = backtest::backtest(&history, &selection, &backtest::Options::default(), &watch);
    assert!(matches!(backtest, Err(Error::Cancelled)), "{backtest:?}");
    let (model, request) = endless_problem(Algorithm::Convex);
    assert!(matches!(plan::compare(&model, &request, &watch), Err(Error::Cancelled)));
}
