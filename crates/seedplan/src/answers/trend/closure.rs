//! How many more cycles of a plan it takes until all cycles together reach a coverage goal.

use serde::Serialize;

use super::Trend;
use crate::base::error::{Result, invalid};
use crate::estimate::Model;

/// The cycles to look ahead where nothing else is asked for: a year of nights.
pub const DEFAULT_HORIZON: usize = 365;
/// The most cycles to look ahead.
pub const MAX_HORIZON: usize = 10_000;
/// Coverage this close below a goal differs from it only by rounding.
const ROUNDING: f64 = 1e-12;

/// The coverage of today's points by all cycles together, as more cycles of one plan are run on fresh seeds.
#[derive(Clone, Debug, Serialize)]
pub struct Closure {
    /// The weight of today's points.
    pub total_weight: f64,
    /// The part of it that some run has hit.
    pub covered: f64,
    /// The runs of one cycle.
    pub runs_per_cycle: u64,
    /// The goal, if there is one, and when it is reached.
    #[serde(flatten)]
    pub goal: Option<Goal>,
    /// By the number of further cycles, from 0 to the horizon.
    pub forecast: Vec<Step>,
}

/// The coverage after some more cycles, as a share of the total weight.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Step {
    /// How many more.
    pub cycles: usize,
    /// What is expected.
    pub coverage: f64,
    /// Holds it nine times in ten.
    pub interval: [f64; 2],
}

/// When a goal is reached. A number of cycles is `None` where it lies beyond the horizon.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Goal {
    /// The share of the total weight to cover.
    pub goal: f64,
    /// The answer in a word.
    pub verdict: Verdict,
    /// The further cycles after which the expected coverage reaches it.
    pub cycles_needed: Option<usize>,
    /// Holds the true number nine times in ten.
    pub interval: [Option<usize>; 2],
}

/// Whether more seeds reach a goal within the horizon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The history has reached it.
    Reached,
    /// Even the bottom of the interval does.
    Likely,
    /// The expected coverage does, but the bottom of the interval does not.
    Uncertain,
    /// Only the top of the interval does.
    Unlikely,
    /// Not even that does.
    OutOfReach,
}

impl Trend<'_> {
    /// Forecasts up to `horizon` cycles of `plan`, which has the runs of each test. `goal` is a share from 0 to 1.
    ///
    /// `model` must be the pooled estimate for the trend's selection: raw rates know nothing of points not yet hit.
    pub fn closure(&self, model: &Model, plan: &[u64], goal: Option<f64>, horizon: usize) -> Result<Closure> {
        if !(1..=MAX_HORIZON).contains(&horizon) {
            invalid!("cannot look {horizon} cycles ahead; give a number from 1 to {MAX_HORIZON}");
        }
        if let Some(goal) = goal.filter(|goal| !(0.0..=1.0).contains(goal)) {
            invalid!("the coverage goal is {goal}; give a share from 0 to 1");
        }
        let (all, today) = (self.merge(&self.cycles), self.selection.points());
        if !all.has_coverage {
            invalid!(
                "no run has coverage that counts, so closure cannot be forecast; add the coverage of passing runs"
            );
        }
        if self.selection.builds().is_empty() {
            invalid!(
                "the coverage lists only the points that were hit, so a percentage of all points is not known; \
                 give files or a table that list the missed points too"
            );
        }
        let (total_weight, covered) = (self.weight_of(today.ones()), self.weight_of(today.intersection(&all.hit)));
        let share = |new: f64| ((covered + new) / total_weight).min(1.0);
        let growth = [Default::default()].into_iter().chain(model.growth(plan, horizon));
        let forecast: Vec<_> = (growth.enumerate())
            .map(|(cycles, new)| Step { cycles, coverage: share(new.expected), interval: new.interval.map(share) })
            .collect();
        let goal = goal.map(|goal| Goal::new(goal, &forecast));
        Ok(Closure { total_weight, covered, runs_per_cycle: plan.iter().sum(), goal, forecast })
    }
}

impl Goal {
    fn new(goal: f64, forecast: &[Step]) -> Self {
        let first = |coverage: fn(&Step) -> f64| forecast.iter().position(|step| coverage(step) >= goal - ROUNDING);
        let cycles_needed = first(|step| step.coverage);
        let interval = [first(|step| step.interval[1]), first(|step| step.interval[0])];
        let verdict = match (cycles_needed, interval) {
            (Some(0), _) => Verdict::Reached,
            (Some(_), [_, Some(_)]) => Verdict::Likely,
            (Some(_), [_, None]) => Verdict::Uncertain,
            (None, [Some(_), _]) => Verdict::Unlikely,
            (None, [None, _]) => Verdict::OutOfReach,
        };
        Self { goal, verdict, cycles_needed, interval }
    }
}
