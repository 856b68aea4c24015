//! The paper's incremental greedy algorithm, evaluated lazily: gains only fall, so a stale gain is an upper bound.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::problem::Problem;
use super::state::State;

/// A gain below this share of the reachable weight is no gain.
const NO_GAIN: f64 = 1e-18;
/// In batches, a test gets this part of its room at once.
const BATCH_PARTS: u64 = 64;

/// A test's gain for its price. Floats from 0 up order as their bits do, and ties go to the first test.
type Entry = (u64, Reverse<usize>);

/// Yields the test with the most gain for its price, each time it is asked.
pub(super) struct Greedy {
    queue: BinaryHeap<Entry>,
    least_gain: f64,
    /// The share by which the test that it yields may fall short of the best.
    pub slack: f64,
}

impl Greedy {
    pub fn new(state: &mut State, tests: &[usize]) -> Self {
        let mut greedy = Self { queue: BinaryHeap::new(), least_gain: least_gain(state.problem), slack: 0.0 };
        greedy.queue = tests.iter().filter_map(|&test| greedy.entry(state, test)).collect();
        greedy
    }

    fn entry(&self, state: &mut State, test: usize) -> Option<Entry> {
        let gain = (state.room(test) > 0).then(|| state.gain(test)).filter(|&gain| gain > self.least_gain)?;
        Some(((gain / state.problem.prices[test]).to_bits(), Reverse(test)))
    }

    /// The best test that fits, or `None` where none gains anything. Between calls, runs may only be added.
    pub fn best(&mut self, state: &mut State) -> Option<usize> {
        let entry @ (_, Reverse(test)) = self.pop(state)?;
        self.queue.push(entry);
        Some(test)
    }

    /// The same, but the test is then out of the running.
    pub fn take_best(&mut self, state: &mut State) -> Option<usize> {
        self.pop(state).map(|(_, Reverse(test))| test)
    }

    fn pop(&mut self, state: &mut State) -> Option<Entry> {
        loop {
            let (_, Reverse(test)) = self.queue.pop()?;
            if let Some(entry @ (bits, order)) = self.entry(state, test) {
                let lenient = ((f64::from_bits(bits) * (1.0 + self.slack)).to_bits(), order);
                if self.queue.peek().is_none_or(|&next| lenient > next) {
                    return Some(entry);
                }
                self.queue.push(entry);
            }
        }
    }
}

pub(super) fn least_gain(problem: &Problem) -> f64 {
    NO_GAIN * problem.model.reachable_weight()
}

/// Adds runs one at a time while any gains, and while `go_on` agrees after seeing each. It stops when cancelled.
pub(super) fn extend(state: &mut State, tests: &[usize], mut go_on: impl FnMut(&State, usize) -> bool) {
    if state.problem.should_stop() {
        return;
    }
    let mut greedy = Greedy::new(state, tests);
    while let Some(test) = greedy.best(state) {
        state.add(test, 1);
        if !go_on(state, test) || state.problem.should_stop() {
            return;
        }
    }
}

/// Like [`extend`], but in batches where much room is left, so that the budget hardly affects the time.
/// Returns what it added, and the gain of that, counting a batch by its last run.
pub(super) fn fill(state: &mut State, tests: &[usize]) -> (Vec<(usize, i64)>, f64) {
    let (mut greedy, mut added, mut gain) = (Greedy::new(state, tests), Vec::new(), 0.0);
    while let Some(test) = greedy.best(state) {
        let runs = (state.room(test) / BATCH_PARTS).max(1) as i64;
        if runs > 1 {
            state.add(test, runs - 1);
        }
        gain += runs as f64 * state.gain(test);
        state.add(test, 1);
        added.push((test, runs));
    }
    (added, gain)
}

/// The runs of a state, with whatever budget is left spread evenly: fresh seeds still find bugs.
pub(super) fn finish(mut state: State) -> Vec<u64> {
    state.problem.spread(&mut state.draft, &state.problem.candidates());
    state.draft.runs
}

pub(super) fn solve(problem: &Problem) -> Vec<u64> {
    let mut state = State::new(problem, problem.start());
    extend(&mut state, &problem.candidates(), |state, _| {
        state.report();
        true
    });
    finish(state)
}

/// How long greedy takes on a problem, from which the time of the algorithms built on it follows.
#[derive(Clone, Copy)]
pub(super) struct GreedyWork {
    pub steps: u64,
    pub work: u64,
}

impl GreedyWork {
    /// The work and the plan of greedy, unless it takes more than `allowance`.
    pub fn measure(problem: &Problem, allowance: u64) -> Option<(Self, Vec<u64>)> {
        let (mut state, mut steps) = (State::new(problem, problem.start()), 0);
        let (spent, mut setup, mut on_course) = (problem.spent(&state.draft), None, true);
        extend(&mut state, &problem.candidates(), |state, _| {
            steps += 1;
            // Give up as soon as the rate so far shows that it will not finish.
            let setup = *setup.get_or_insert(state.work);
            let share = (problem.spent(&state.draft) - spent) / (1.0 - spent);
            on_course =
                state.work <= allowance && (state.work - setup) as f64 <= allowance as f64 * (0.02 + 2.0 * share);
            on_course
        });
        on_course.then(|| (Self { steps, work: state.work }, finish(state)))
    }
}
