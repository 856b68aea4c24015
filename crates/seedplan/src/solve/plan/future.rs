//! The paper's five future-aware algorithms (section 3).
//!
//! Three of them choose the test that maximises Σⱼ (1 − Sⱼ) Pᵢⱼ (1 − Fⱼ), and differ in how they estimate Fⱼ,
//! the chance that later runs will cover point j anyway. The other two look at the future by running greedy.

use rayon::prelude::*;

use super::greedy::{extend, finish, least_gain};
use super::problem::{Draft, Problem};
use super::state::State;
use crate::base::kernel::{Row, decay, hazard};
use crate::estimate::model::as_reals;

/// No future is quite certain. So where it covers everything, the plain gain still decides.
const LEAST_FUTURE_MISS: f64 = 1e-12;

/// Adds the run that `choose` picks until it picks none.
fn step_by_step(problem: &Problem, mut choose: impl FnMut(&State, &[usize]) -> Option<usize>) -> Vec<u64> {
    let (mut state, mut tests) = (State::new(problem, problem.start()), problem.candidates());
    let least_missed = least_gain(problem);
    loop {
        tests.retain(|&test| state.room(test) > 0);
        if state.total_missed() <= least_missed || problem.should_stop() {
            return finish(state);
        }
        let Some(test) = choose(&state, &tests) else { return finish(state) };
        state.add(test, 1);
        if problem.first_step_only {
            return state.draft.runs;
        }
        state.report();
    }
}

/// Equation 6, where `future_misses` writes each column's 1 − F.
fn discounted(problem: &Problem, mut future_misses: impl FnMut(&Draft, &mut [f64])) -> Vec<u64> {
    let matrix = &problem.model.matrix;
    let mut worth = vec![0.0; matrix.columns()];
    step_by_step(problem, |state, tests| {
        future_misses(&state.draft, &mut worth);
        Row::from(&state.missed[..]).update(&mut worth, |missed, later| missed * later.max(LEAST_FUTURE_MISS));
        let gains = matrix.map_tests(|test| if state.room(test) > 0 { matrix.gain(test, &worth) } else { 0.0 });
        let gaining = tests.iter().filter(|&&test| gains[test] > 0.0);
        first_highest(gaining.map(|&test| (test, gains[test] / problem.prices[test])))
    })
}

fn first_highest(scores: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    scores.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(test, _)| test)
}

/// How many times `runs` runs that cost `cost` together fit into what is left.
fn times_left(problem: &Problem, draft: &Draft, runs: f64, cost: f64) -> f64 {
    ((problem.runs - draft.total) as f64 / runs).min((problem.cost - draft.cost) / cost)
}

/// Fⱼ = 1 − (1 − Mⱼ)ᵏ, where Mⱼ is the lowest rate of any test, and k the runs that are sure to follow.
pub(super) fn pessimistic(problem: &Problem) -> Vec<u64> {
    let (matrix, tests) = (&problem.model.matrix, problem.candidates());
    let mut lowest = vec![(0, 1.0f64); matrix.columns()];
    for (column, rate) in tests.iter().flat_map(|&test| matrix.entries(test)) {
        lowest[column] = (lowest[column].0 + 1, lowest[column].1.min(rate));
    }
    let hazard_of = |&(count, rate): &(usize, f64)| match count == tests.len() {
        true => hazard(rate.min(1.0 - LEAST_FUTURE_MISS)),
        false => 0.0,
    };
    let hazards: Vec<f64> = lowest.iter().map(hazard_of).collect();
    let dearest = tests.iter().fold(0.0, |most: f64, &test| most.max(problem.model.costs()[test]));
    discounted(problem, |draft, misses| {
        let steps = (times_left(problem, draft, 1.0, dearest).floor() - 1.0).max(0.0);
        Row::from(&hazards[..]).update(misses, |hazard, _| decay(steps * hazard));
    })
}

/// Fⱼ is the mean over earlier plans of their chance of covering j, each scaled to the budget after this run.
pub(super) fn learned(problem: &Problem) -> Vec<u64> {
    let model = problem.model;
    let measure = |plan: &Vec<u64>| {
        let runs = as_reals(&plan[..plan.len().min(model.tests())]);
        (model.matrix.expose(&runs), runs.iter().sum::<f64>(), model.cost_of(plan))
    };
    let earlier: Vec<_> = problem.earlier.iter().map(measure).filter(|&(_, runs, _)| runs > 0.0).collect();
    let mut one = vec![0.0; model.matrix.columns()];
    discounted(problem, |draft, misses| {
        misses.fill(0.0);
        for (exposure, runs, cost) in &earlier {
            exposure.misses((times_left(problem, draft, *runs, *cost) - 1.0 / runs).max(0.0), &mut one);
            Row::from(&one[..]).add_scaled(1.0 / earlier.len() as f64, misses);
        }
    })
}

/// Fⱼ is the chance that plain greedy covers j with the runs that it chooses after this point of the budget.
pub(super) fn greedy_future(problem: &Problem) -> Vec<u64> {
    let (matrix, mut plain) = (&problem.model.matrix, State::new(problem, problem.start()));
    let (mut steps, mut later, mut before) = (Vec::new(), vec![0.0; matrix.tests()], problem.spent(&plain.draft));
    extend(&mut plain, &problem.candidates(), |state, test| {
        steps.push((test, std::mem::replace(&mut before, problem.spent(&state.draft))));
        later[test] += 1.0;
        true
    });
    let (mut steps, mut future) = (steps.into_iter().peekable(), matrix.expose(&later));
    discounted(problem, |draft, misses| {
        let now = problem.spent(draft);
        while let Some((test, _)) = steps.next_if(|&(test, start)| start < now + problem.prices[test] / 2.0) {
            matrix.add_exposure(test, -1.0, &mut future);
        }
        future.misses(1.0, misses);
    })
}

/// Tries each test as the next run, lets greedy finish, and keeps the test that ends best.
pub(super) fn rollout(problem: &Problem) -> Vec<u64> {
    step_by_step(problem, |state, tests| {
        let outcome = |&test: &usize| {
            let mut trial = (!problem.should_stop()).then(|| state.clone())?;
            (trial.gain(test) > 0.0).then(|| {
                trial.add(test, 1);
                extend(&mut trial, tests, |_, _| true);
                (test, -trial.total_missed())
            })
        };
        first_highest(tests.par_iter().filter_map(outcome).collect::<Vec<_>>().into_iter())
    })
}

/// Lets greedy finish, and keeps its last choice: the one made with the most knowledge.
pub(super) fn reverse(problem: &Problem) -> Vec<u64> {
    step_by_step(problem, |state, tests| {
        let mut last = None;
        extend(&mut state.clone(), tests, |_, test| {
            last = Some(test);
            true
        });
        last
    })
}
