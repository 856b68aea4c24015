//! The paper's Definition 2.1: the cheapest plan that hits every reachable point with a given probability E.
//!
//! In hazards that is the covering integer program Σᵢ wᵢ aᵢⱼ ≥ −ln(1 − E) for every j.

mod covering;
mod exact;
mod fractional;

use self::covering::Covering;
use super::problem::Problem;
use super::{Algorithm, Currency, MAX_RUNS, NAMED_OBSTACLES, Plan, Request, Shortfall};
use crate::base::Id;
use crate::base::error::{Error, Remedy, Result, invalid};
use crate::base::watch::Watch;
use crate::estimate::Model;
use crate::estimate::model::price_of;
use crate::estimate::outlook::hardest;

/// Lets two runs at 0.9 meet a goal of 0.99, whatever the rounding.
const TOLERANCE: f64 = 1e-9;

pub(super) fn reach(model: &Model, request: &Request, chance: f64, watch: &Watch) -> Result<Plan> {
    if ![Algorithm::Convex, Algorithm::Greedy, Algorithm::Uniform].contains(&request.algorithm) {
        invalid!(Remedy::Algorithm =>
            "the {} algorithm needs to know its budget; for a chance at each point, use convex, greedy or uniform",
            request.algorithm.name()
        );
    }
    if model.forecast_error.is_some() {
        invalid!(Remedy::RawRates => "a promise for each point needs rates that are taken as true; use raw hit rates");
    }
    watch.begin("covering", 0);
    let budget = Problem::new(model, request, request.runs, request.cost)?;
    let limits = Problem::new(model, request, None, None)?.watched_by(watch);
    let shortfall = |runs: &[u64], needed| {
        let chances = model.chances(runs);
        let reachable = || model.points().filter(|&point| model.is_reachable(point));
        let obstacles = || reachable().filter(|point| chances[point.index()] < chance * (1.0 - TOLERANCE));
        Error::Unreachable(Box::new(Shortfall {
            reachable: reachable().map(|point| chances[point.index()]).fold(1.0, f64::min),
            needed,
            obstacles: obstacles().count(),
            worst: hardest(model, &chances, obstacles(), NAMED_OBSTACLES),
        }))
    };
    // No number of runs makes an uncertain hit certain, so for E = 1 one run of each test shows all that can be done.
    let fullest_plan: Vec<u64> =
        limits.max.iter().map(|&max| max.min(if chance < 1.0 { MAX_RUNS } else { 1 })).collect();
    let covering = Covering::new(&limits, chance).ok_or_else(|| shortfall(&fullest_plan, None))?;

    let ones = vec![1.0; model.tests()];
    let (first, second) = match request.currency {
        Currency::Cost => (model.costs(), &ones[..]),
        Currency::Runs => (&ones[..], model.costs()),
    };
    let (cheapest, bound) = solve(&covering, first, &limits, request.algorithm);
    if budget.allows(&budget.draft(cheapest.clone())) {
        return Ok(Plan::cheapest(model, cheapest, request.currency, bound));
    }
    // The limit on the other resource may be met by giving that resource a price too.
    let exchange_rate = first.iter().sum::<f64>().max(1.0) / second.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let within_limits = [0.1, 0.3, 1.0, 3.0, 10.0, 1e4].into_iter().find_map(|weight| {
        let prices: Vec<f64> = first.iter().zip(second).map(|(a, b)| a + weight * exchange_rate * b).collect();
        Some(solve(&covering, &prices, &limits, request.algorithm).0)
            .filter(|runs| budget.allows(&budget.draft(runs.clone())))
    });
    if within_limits.is_none() {
        // A search that was cut short does not show that the goal is out of reach.
        watch.check()?;
    }
    within_limits.map(|runs| Plan::cheapest(model, runs, request.currency, bound)).ok_or_else(|| {
        let needed = budget.draft(cheapest);
        shortfall(&scaled_to_fit(&budget, &needed.runs), Some((needed.total, needed.cost)))
    })
}

/// A plan, and a price below which there is none.
fn solve(covering: &Covering, prices: &[f64], limits: &Problem, algorithm: Algorithm) -> (Vec<u64>, f64) {
    let (relaxed, mut bound) = fractional::solve(covering, prices, || limits.should_stop());
    let finished = |runs: Vec<u64>| covering.pruned(covering.completed(runs, prices), prices);
    let extra = match algorithm {
        Algorithm::Uniform => None,
        Algorithm::Greedy => Some(covering.completed(vec![0; prices.len()], prices)),
        _ => {
            let starts = [0.0, 0.5, 0.99].map(|up| relaxed.iter().map(|runs| (runs + up) as u64).collect());
            let starts = starts.into_iter().chain([vec![0; prices.len()]]).map(finished);
            let best = starts.min_by(|a, b| price_of(a, prices).total_cmp(&price_of(b, prices))).unwrap_or_default();
            let (best, proven) = exact::search(covering, prices, best, bound, || limits.should_stop());
            bound = bound.max(proven);
            Some(best)
        }
    };
    if prices.iter().all(|price| price.fract() == 0.0) {
        bound = (bound - 1e-6).ceil().max(0.0);
    }
    let runs = match extra {
        Some(extra) => extra.iter().zip(&covering.forced).map(|(extra, forced)| extra + forced).collect(),
        None => covering.level(limits),
    };
    (runs, bound + price_of(&covering.forced, prices))
}

/// The largest share of a plan that the budget allows.
fn scaled_to_fit(budget: &Problem, runs: &[u64]) -> Vec<u64> {
    let (start, full) = (budget.start(), budget.draft(runs.to_vec()));
    let by_runs = (budget.runs - start.total) as f64 / (full.total - start.total) as f64;
    let share = by_runs.min((budget.cost - start.cost) / (full.cost - start.cost));
    runs.iter().zip(&budget.min).map(|(&runs, &min)| min + ((runs - min) as f64 * share) as u64).collect()
}
