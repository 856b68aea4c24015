//! What an error says about a goal that no plan meets.

use super::{PointId, TestId};

/// Why a goal cannot be reached.
#[derive(Clone, Debug)]
pub struct Shortfall {
    /// What can be reached instead, in the goal's own terms: a share of all points, or a probability for each.
    pub reachable: f64,
    /// The runs and cost of a plan that would meet the goal if the budget allowed it.
    pub needed: Option<(u64, f64)>,
    /// How many points stand in the way.
    pub obstacles: usize,
    /// The worst of them.
    pub worst: Vec<Prospect>,
}

/// A point's prospects under a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prospect {
    /// The point.
    pub point: PointId,
    /// The chance that the plan covers it.
    pub chance: f64,
    /// The test whose single run is most likely to hit it, and that chance. `None` where none is known to.
    pub best_test: Option<(TestId, f64)>,
}
