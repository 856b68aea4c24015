//! Takes whatever was read on to the solvers, so that odd values reach them too.

use std::time::Duration;

use seedplan::Summary;
use seedplan::estimate::{Estimator, estimate};
use seedplan::history::History;
use seedplan::learn::{self, Choices, Objective};
use seedplan::minimize::{self, Rules, Suite};
use seedplan::plan::{Goal, Request, plan};
use seedplan::rank::{self, PAPER, RELEVANCE, Setting};
use seedplan::results::Results;
use seedplan::watch::Watch;
use seedplan::{Filter, Selection, Weighting};

/// Larger problems would only slow the fuzzer down.
const MAX_TESTS: usize = 12;
const MAX_POINTS: usize = 300;
const MAX_SCORES: usize = 100;

/// Asks one question of a history. `choice` says which.
pub fn ask(history: &History, choice: usize) {
    let Ok(selection) = Selection::new(history, &Filter::default()) else { return };
    let summary = Summary::new(history, &selection);
    assert!(summary.total.covered <= summary.total.points);
    if history.tests().len() > MAX_TESTS || history.points().len() > MAX_POINTS {
        return;
    }
    let watch = Watch::default().with_time_limit(Duration::from_millis(20));
    let request = match choice % 5 {
        0 => Request { runs: Some(5), ..Request::default() },
        1 => Request { cost: Some(100.0), ..Request::default() },
        2 => Request { goal: Goal::Coverage(0.3), ..Request::default() },
        3 => Request { goal: Goal::Each(0.5), ..Request::default() },
        _ => {
            let suite = Suite::new(history, &selection, &Rules::default());
            if let Ok(kept) = suite.and_then(|suite| minimize::minimize(&suite, Default::default(), &watch)) {
                assert!(kept.value.is_finite() && kept.bound <= kept.value * (1.0 + 1e-6), "{kept:?}");
            }
            return;
        }
    };
    let estimator = if choice.is_multiple_of(2) { Estimator::Pooled } else { Estimator::Raw };
    if let Ok(best) = estimate(history, &selection, estimator).and_then(|model| plan(&model, &request, &watch)) {
        assert!((0.0..f64::INFINITY).contains(&best.expected), "{best:?}");
        assert!(!best.bound.is_nan() && best.total_runs() <= request.runs.unwrap_or(u64::MAX), "{best:?}");
    }
}

/// Ranks the tests, and replays their history. `choice` says how.
pub fn rank(results: &Results, choice: usize) {
    let has = |bit: usize| choice >> bit & 1 == 1;
    let weights = PAPER.into_iter().chain([RELEVANCE]).map(|name| (name.to_owned(), 1.0)).collect();
    let request = rank::Request {
        tests: results.current_tests(),
        weighting: has(0).then_some(Weighting { weights, as_written: false, level_points: None }),
        cost: has(1).then_some(10.0),
        per_cost: has(2),
        drop_prefixes: has(3),
        ..rank::Request::default()
    };
    let setting = Setting { now: 1_800_000_000, change: Some("open the door".into()), ..Setting::default() };
    if let Ok(ranking) = rank::rank(results, &setting, &request) {
        assert!(ranking.selected.iter().all(|ranked| ranked.score.is_finite()), "{ranking:?}");
        assert_eq!(ranking.selected.len() + ranking.remainder.len() + ranking.dropped.len(), request.tests.len());
    }
    if let Ok(replay) = rank::replay(results, &setting, request.weighting.as_ref(), 2, 0, &Watch::default()) {
        assert!(replay.orders.iter().all(|order| (0.0..=1.0 + 1e-9).contains(&order.apfd)), "{replay:?}");
    }
}

/// Learns weights. `choice` says for which objective.
pub fn learn(choices: &Choices, choice: usize) {
    if choices.each().iter().map(|each| each.tests.len() * choices.criteria().len()).sum::<usize>() > MAX_SCORES {
        return;
    }
    let objective = [Objective::Fit, Objective::Elected][choice % 2];
    let request = learn::Request { objective, time_limit: Some(Duration::from_millis(20)) };
    let learned = learn::learn(choices, request, &Watch::default()).together;
    assert!(learned.weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight)), "{learned:?}");
    assert!(learned.elected.len() <= learned.bound, "{learned:?}");
    _ = choices.to_smt2();
}
