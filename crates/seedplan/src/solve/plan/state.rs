//! A plan under construction, with what it still misses. Adding or removing a run touches one row.

use super::problem::{Draft, PROGRESS_STEPS, Problem};
use crate::base::kernel::{self, decay};
use crate::estimate::model::as_reals;

/// Smaller chances become 0, because subnormal numbers are slow.
const NEGLIGIBLE: f64 = 1e-250;

#[derive(Clone)]
pub(super) struct State<'a> {
    pub problem: &'a Problem<'a>,
    pub draft: Draft,
    /// By column: its weight times the chance that it is missed.
    pub missed: Vec<f64>,
    /// By column: the same if no hit were certain, so that a certain hit can be taken back.
    uncertain: Vec<f64>,
    /// By column: the runs that are certain to hit it.
    certain: Vec<f64>,
    /// Visits to matrix entries so far.
    pub work: u64,
}

impl<'a> State<'a> {
    pub fn new(problem: &'a Problem<'a>, draft: Draft) -> Self {
        let model = problem.model;
        let exposure = model.matrix.expose(&as_reals(&draft.runs));
        let mut uncertain = vec![0.0; model.matrix.columns()];
        kernel::map_pairs(&exposure.hazard, &model.weights, &mut uncertain, |hazard, weight| weight * decay(hazard));
        let missed = uncertain.iter().zip(&exposure.certain).map(|(&missed, &runs)| unless_hit(missed, runs)).collect();
        Self { problem, draft, missed, uncertain, certain: exposure.certain, work: model.matrix.work() }
    }

    pub fn total_missed(&self) -> f64 {
        kernel::total(&self.missed)
    }

    /// Says that one more step is done.
    pub fn report(&self) {
        if let Some(watch) = self.problem.watch {
            watch.reach((self.problem.spent(&self.draft) * PROGRESS_STEPS as f64) as u64);
        }
        if let Some(trace) = self.problem.trace {
            trace.record(self);
        }
    }

    pub fn room(&self, test: usize) -> u64 {
        self.problem.room(&self.draft, test)
    }

    /// What one more run of a test would cover.
    pub fn gain(&mut self, test: usize) -> f64 {
        let matrix = &self.problem.model.matrix;
        self.work += matrix.row_work(test);
        matrix.gain(test, &self.missed)
    }

    /// What one run less of a test would lose.
    pub fn loss(&mut self, test: usize) -> f64 {
        let matrix = &self.problem.model.matrix;
        self.work += 2 * matrix.row_work(test);
        let alone = matrix.certain(test).entries().filter(|&(column, _)| self.certain[column] == 1.0);
        alone.map(|(column, _)| self.uncertain[column]).sum::<f64>()
            + matrix.rates(test).sum(&self.missed, |rate, missed| missed * rate / (1.0 - rate))
    }

    /// Adds runs of a test, or with a negative number takes them out.
    pub fn add(&mut self, test: usize, runs: i64) {
        let matrix = &self.problem.model.matrix;
        self.problem.add(&mut self.draft, test, runs);
        self.work += 2 * matrix.row_work(test);
        let flushed = |missed: f64| if missed < NEGLIGIBLE { 0.0 } else { missed };
        let times = runs.unsigned_abs() as f64;
        for chances in [&mut self.missed, &mut self.uncertain] {
            match runs {
                1 => matrix.rates(test).update(chances, |rate, missed| flushed(missed * (1.0 - rate))),
                -1 => matrix.rates(test).update(chances, |rate, missed| missed / (1.0 - rate)),
                0.. => matrix.hazards(test).update(chances, |hazard, missed| flushed(missed * decay(times * hazard))),
                _ => matrix
                    .hazards(test)
                    .update(chances, |hazard, missed| missed / decay(times * hazard).max(NEGLIGIBLE)),
            }
        }
        for (column, _) in matrix.certain(test).entries() {
            self.certain[column] += runs as f64;
            self.missed[column] = unless_hit(self.uncertain[column], self.certain[column]);
        }
    }
}

fn unless_hit(missed: f64, certain_runs: f64) -> f64 {
    if certain_runs > 0.0 { 0.0 } else { missed }
}
