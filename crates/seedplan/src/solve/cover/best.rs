//! The best selection found so far.

use super::grain::Grain;
use super::problem::{Aim, Problem};

/// A feasible selection for one problem. Heuristics only make offers, and each offer is recounted.
#[derive(Clone, Debug)]
pub(super) struct Best {
    pub chosen: Vec<u32>,
    pub loss: f64,
    pub grain: Grain,
}

impl Best {
    /// The selection that is always feasible: every set, or none under a budget.
    pub fn trivial(problem: &Problem) -> Self {
        match problem.aim {
            Aim::Cheapest { .. } => {
                let chosen: Vec<u32> = (0..problem.sets.len() as u32).collect();
                Self { loss: problem.cost(&chosen), chosen, grain: Grain::of(&problem.costs) }
            }
            Aim::Most(_) => Self { chosen: Vec::new(), loss: problem.missed(&[]), grain: Grain::of(&problem.weights) },
        }
    }

    /// Only a loss below this is an improvement.
    pub fn cutoff(&self) -> f64 {
        self.grain.cutoff(self.loss)
    }

    /// Keeps a selection if it is feasible and better.
    pub fn offer(&mut self, problem: &Problem, chosen: Vec<u32>) {
        if let Some(loss) = problem.loss(&chosen).filter(|&loss| loss < self.cutoff()) {
            (self.chosen, self.loss) = (chosen, loss);
        }
    }
}
