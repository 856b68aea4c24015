//! The list of algorithms: their names, what they cost, and which code runs them.

use super::greedy::{self, GreedyWork};
use super::problem::{PROGRESS_STEPS, Problem};
use super::{baselines, best, future};

/// A way to spend a budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    /// Solves the convex relaxation, rounds, and improves.
    #[default]
    Convex,
    /// Adds the run that gains most, again and again.
    Greedy,
    /// Minimises the sum of the points' log chances of being missed.
    Annealed,
    /// Greedy, expecting later runs to hit each point at its lowest rate.
    Pessimistic,
    /// Greedy, expecting later runs to cover what earlier plans did.
    Learned,
    /// Greedy, expecting later runs to be those that plain greedy chooses.
    GreedyFuture,
    /// Tries each test next, finishes with greedy, and keeps the test that ends best.
    Rollout,
    /// Runs greedy to the end and keeps its last choice, again and again.
    Reverse,
    /// Gives every test the same number of runs.
    Uniform,
    /// Gives the whole budget to the one test that does most with it.
    BestSingle,
}

impl Algorithm {
    /// Every algorithm, the default first.
    pub const ALL: [Self; 10] = [
        Self::Convex,
        Self::Greedy,
        Self::Annealed,
        Self::Pessimistic,
        Self::Learned,
        Self::GreedyFuture,
        Self::Rollout,
        Self::Reverse,
        Self::Uniform,
        Self::BestSingle,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Convex => "convex",
            Self::Greedy => "greedy",
            Self::Annealed => "annealed",
            Self::Pessimistic => "pessimistic",
            Self::Learned => "learned",
            Self::GreedyFuture => "greedy-future",
            Self::Rollout => "rollout",
            Self::Reverse => "reverse",
            Self::Uniform => "uniform",
            Self::BestSingle => "best-single",
        }
    }

    pub(super) fn applies_to(self, problem: &Problem) -> bool {
        self != Self::Learned || !problem.earlier.is_empty()
    }

    /// A plan, and the least that any plan misses if the algorithm proves that.
    pub(super) fn solve(self, problem: &Problem) -> (Vec<u64>, Option<f64>) {
        if let Some(watch) = problem.watch {
            watch.begin(self.name(), if self == Self::Convex { 0 } else { PROGRESS_STEPS });
        }
        let runs = match self {
            Self::Convex => {
                let (runs, floor) = best::solve(problem);
                return (runs, Some(floor));
            }
            Self::Greedy => greedy::solve(problem),
            Self::Annealed => baselines::annealed(problem),
            Self::Pessimistic => future::pessimistic(problem),
            Self::Learned => future::learned(problem),
            Self::GreedyFuture => future::greedy_future(problem),
            Self::Rollout => future::rollout(problem),
            Self::Reverse => future::reverse(problem),
            Self::Uniform => baselines::uniform(problem),
            Self::BestSingle => baselines::best_single(problem),
        };
        (runs, None)
    }

    /// About how long it takes, in visits to a matrix entry, given the work of plain greedy if that is bearable.
    pub(super) fn work(self, problem: &Problem, greedy_work: Option<GreedyWork>) -> u64 {
        let matrix = &problem.model.matrix;
        let pass = (matrix.work() + 4 * matrix.columns() as u64) as f64;
        let (steps, greedy) = greedy_work
            .map_or((f64::INFINITY, f64::INFINITY), |greedy_work| (greedy_work.steps as f64, greedy_work.work as f64));
        let work = match self {
            Self::Convex => 0.0,
            Self::Uniform => pass,
            Self::Annealed | Self::BestSingle => 8.0 * pass,
            Self::Greedy => greedy,
            Self::Pessimistic | Self::Learned | Self::GreedyFuture => greedy + steps * pass,
            Self::Reverse => steps * (pass + greedy / 2.0),
            Self::Rollout => steps * (pass + greedy / 2.0) * matrix.tests() as f64,
        };
        work as u64
    }
}
