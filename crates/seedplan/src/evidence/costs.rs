//! What a fresh run of each test will cost, and how sure that is.

use crate::base::Id;
use crate::history::{History, Status};

/// A test's own spread of costs is pooled with the suite's, which counts as this many of its runs.
const SPREAD_PRIOR_RUNS: f64 = 10.0;

/// The cost of one run of a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RunCost {
    pub mean: f64,
    /// The variance between runs, over the square of the mean.
    pub relative_spread: f64,
    /// The variance of the estimate, over its square.
    pub relative_error: f64,
}

impl RunCost {
    pub fn exact(mean: f64) -> Self {
        Self { mean, relative_spread: 0.0, relative_error: 0.0 }
    }
}

/// A test whose cost is the mean of some runs.
struct Measured {
    test: usize,
    runs: f64,
    /// The sum of the squared deviations of its runs' log costs.
    log_squares: f64,
}

/// By test. A cost of 0 only says that a run was too quick to time, so such a test costs as much as the next cheapest.
pub(crate) fn run_costs(history: &History) -> Vec<RunCost> {
    let means = history.costs();
    let cheapest = means.iter().copied().filter(|&mean| mean > 0.0).reduce(f64::min).unwrap_or(1.0);
    let mut costs: Vec<_> = means.iter().map(|mean| RunCost::exact(mean.max(cheapest))).collect();

    let measured = measured_tests(history);
    let degrees_of_freedom: f64 = measured.iter().map(|test| test.runs - 1.0).sum();
    let suite_variance = measured.iter().map(|test| test.log_squares).sum::<f64>() / degrees_of_freedom.max(1.0);
    if suite_variance < 1e-20 {
        return costs;
    }
    for &Measured { test, runs, log_squares } in &measured {
        let log_variance = (SPREAD_PRIOR_RUNS * suite_variance + log_squares) / (SPREAD_PRIOR_RUNS + runs - 1.0);
        // Beyond this the log-normal law gives spreads that no farm has, and soon overflows.
        costs[test].relative_spread = log_variance.min(4.0).exp_m1();
        costs[test].relative_error = costs[test].relative_spread / runs;
    }
    costs
}

fn measured_tests(history: &History) -> Vec<Measured> {
    let mut log_costs = vec![Vec::new(); history.tests().len()];
    for run in history.runs().iter().filter(|run| run.status != Status::Skipped) {
        log_costs[run.test.index()].extend(run.cost.filter(|&cost| cost > 0.0).map(f64::ln));
    }
    history.stated_costs().for_each(|(test, _)| log_costs[test.index()].clear());
    let measured = |(test, logs): (usize, &Vec<f64>)| {
        let runs = logs.len() as f64;
        let mean = logs.iter().sum::<f64>() / runs;
        Measured { test, runs, log_squares: logs.iter().map(|log| (log - mean).powi(2)).sum() }
    };
    log_costs.iter().enumerate().filter(|(_, logs)| !logs.is_empty()).map(measured).collect()
}
