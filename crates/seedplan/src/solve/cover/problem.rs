//! A covering problem, and what is left of one after some of its sets are decided.

use std::sync::{Arc, OnceLock};

use crate::base::kernel::renumber;
use crate::base::sparse::Rows;

/// What to optimise. Either way the solver minimises a *loss*.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Aim {
    /// The loss is the cost. At most `spare` weight may be missed.
    Cheapest { spare: f64 },
    /// The loss is the missed weight.
    Most(Budget),
}

/// Upper limits on a selection, infinite where there is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Budget {
    pub count: f64,
    pub cost: f64,
}

impl Budget {
    pub fn allows(self, count: usize, cost: f64) -> bool {
        count as f64 <= self.count && cost <= self.cost
    }

    /// The parts of the two limits that one set uses up.
    pub fn shares(self, cost: f64) -> (f64, f64) {
        (1.0 / self.count.max(1.0), if cost > 0.0 { (cost / self.cost).min(1.0) } else { 0.0 })
    }
}

/// What has been decided about a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Free,
    Take,
    Drop,
}

/// Sets with costs, and points that each demand some number of sets. Clones share the sets.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    /// Each set's points, ascending.
    pub sets: Arc<Rows<u32>>,
    pub costs: Vec<f64>,
    pub demands: Vec<u32>,
    /// What each unit of a point's demand is worth.
    pub weights: Vec<f64>,
    pub aim: Aim,
    /// The loss that earlier decisions have already incurred.
    pub sunk: f64,
    /// Built on first use, as most nodes of the search tree never need it.
    holders: Arc<OnceLock<Rows<u32>>>,
}

impl Problem {
    pub fn new(sets: Rows<u32>, costs: Vec<f64>, demands: Vec<u32>, weights: Vec<f64>, aim: Aim) -> Self {
        Self { sets: Arc::new(sets), costs, demands, weights, aim, sunk: 0.0, holders: Arc::default() }
    }

    pub fn points(&self) -> usize {
        self.demands.len()
    }

    /// The number of (set, point) pairs: the effort of one pass over the problem.
    pub fn entries(&self) -> usize {
        self.sets.items().len()
    }

    /// Each point's sets, ascending.
    pub fn holders(&self) -> &Rows<u32> {
        self.holders.get_or_init(|| self.sets.transposed(self.points()))
    }

    /// How many sets hold each point.
    pub fn degrees(&self) -> Vec<u32> {
        tally(&self.sets, 0..self.sets.len(), self.points())
    }

    /// Whether every feasible selection meets this point's whole demand.
    pub fn is_mandatory(&self, point: usize) -> bool {
        matches!(self.aim, Aim::Cheapest { spare } if self.weights[point] > spare)
    }

    /// Whether this is plain set cover, where no point may be missed.
    pub fn is_full_cover(&self) -> bool {
        (0..self.points()).all(|point| self.is_mandatory(point))
    }

    /// How much of what is scarce a set uses: its cost, or its share of the budget.
    pub fn size(&self, set: usize) -> f64 {
        match self.aim {
            Aim::Cheapest { .. } => self.costs[set],
            Aim::Most(budget) => {
                let (of_count, of_cost) = budget.shares(self.costs[set]);
                of_count + of_cost
            }
        }
    }

    pub fn cost(&self, chosen: &[u32]) -> f64 {
        chosen.iter().fold(0.0, |sum, &set| sum + self.costs[set as usize])
    }

    /// The weight that a selection misses, counted from scratch.
    pub fn missed(&self, chosen: &[u32]) -> f64 {
        let counts = tally(&self.sets, chosen.iter().map(|&set| set as usize), self.points());
        (0..self.points()).map(|p| self.weights[p] * f64::from(self.demands[p].saturating_sub(counts[p]))).sum()
    }

    /// A selection's loss, counted from scratch; `None` if it is not feasible.
    pub fn loss(&self, chosen: &[u32]) -> Option<f64> {
        let (cost, missed) = (self.cost(chosen), self.missed(chosen));
        match self.aim {
            Aim::Cheapest { spare } => (missed <= spare).then_some(self.sunk + cost),
            Aim::Most(budget) => budget.allows(chosen.len(), cost).then_some(self.sunk + missed),
        }
    }

    /// What is left to decide given these fates; `None` if they rule out every feasible selection.
    pub fn narrowed(&self, fates: &[Fate]) -> Option<Residual> {
        let with = |fate| (0..fates.len()).filter(move |&set| fates[set] == fate);
        if !self.demands.contains(&0) && with(Fate::Free).all(|set| !self.sets[set].is_empty()) && all_free(fates) {
            return Some(Residual::whole(self.clone()));
        }
        let met = tally(&self.sets, with(Fate::Take), self.points());
        // No point demands more sets than hold it, so only dropping one can leave a demand short.
        let available = fates.contains(&Fate::Drop).then(|| tally(&self.sets, with(Fate::Free), self.points()));

        let (mut points, mut demands, mut missed) = (Vec::new(), Vec::new(), 0.0);
        let mut renumbered = vec![u32::MAX; self.points()];
        for point in 0..self.points() {
            let wanted = self.demands[point].saturating_sub(met[point]);
            let demand = available.as_ref().map_or(wanted, |available| wanted.min(available[point]));
            missed += self.weights[point] * f64::from(wanted - demand);
            if demand > 0 {
                renumbered[point] = points.len() as u32;
                points.push(point as u32);
                demands.push(demand);
            }
        }

        let taken: Vec<u32> = with(Fate::Take).map(|set| set as u32).collect();
        let spent = self.cost(&taken);
        let (aim, loss) = match self.aim {
            Aim::Cheapest { spare } if missed <= spare => (Aim::Cheapest { spare: spare - missed }, spent),
            Aim::Most(budget) if budget.allows(taken.len(), spent) => {
                (Aim::Most(Budget { count: budget.count - taken.len() as f64, cost: budget.cost - spent }), missed)
            }
            _ => return None,
        };

        let (mut sets, mut rows, mut row) = (Vec::new(), Rows::default(), Vec::new());
        for set in with(Fate::Free) {
            renumber(&self.sets[set], &renumbered, &mut row);
            if !row.is_empty() {
                sets.push(set as u32);
                rows.push(row.iter().copied());
            }
        }
        let mut problem = Self::new(rows, gather(&self.costs, &sets), demands, gather(&self.weights, &points), aim);
        problem.sunk = self.sunk + loss;
        Some(Residual { problem, sets, points, taken })
    }
}

/// A smaller problem, and how it maps back to the one that it came from.
#[derive(Clone, Debug)]
pub(super) struct Residual {
    pub problem: Problem,
    /// The original index of each set, ascending.
    pub sets: Vec<u32>,
    /// The original index of each point, ascending.
    pub points: Vec<u32>,
    /// The original sets that are already taken.
    pub taken: Vec<u32>,
}

impl Residual {
    /// A problem with nothing decided.
    pub fn whole(problem: Problem) -> Self {
        let (sets, points) = ((0..problem.sets.len() as u32).collect(), (0..problem.points() as u32).collect());
        Self { problem, sets, points, taken: Vec::new() }
    }

    /// As [`Problem::narrowed`], but still mapping back to the original.
    pub fn narrowed(&self, fates: &[Fate]) -> Option<Self> {
        Some(self.compose(self.problem.narrowed(fates)?))
    }

    /// Makes a residual of this one map back to the original.
    pub fn compose(&self, inner: Self) -> Self {
        let (sets, points) = (gather(&self.sets, &inner.sets), gather(&self.points, &inner.points));
        Self { problem: inner.problem, sets, points, taken: self.lift(&inner.taken) }
    }

    /// A selection here, as a selection in the original.
    pub fn lift(&self, chosen: &[u32]) -> Vec<u32> {
        [self.taken.clone(), gather(&self.sets, chosen)].concat()
    }

    /// Those sets of an original selection that are still free here.
    pub fn lower(&self, chosen: &[u32]) -> Vec<u32> {
        chosen.iter().filter_map(|set| Some(self.sets.binary_search(set).ok()? as u32)).collect()
    }
}

pub(super) fn all_free(fates: &[Fate]) -> bool {
    fates.iter().all(|&fate| fate == Fate::Free)
}

/// How many of the `chosen` sets hold each point.
pub(super) fn tally(sets: &Rows<u32>, chosen: impl Iterator<Item = usize>, points: usize) -> Vec<u32> {
    let mut counts = vec![0; points];
    chosen.for_each(|set| sets[set].iter().for_each(|&point| counts[point as usize] += 1));
    counts
}

pub(super) fn gather<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| values[index as usize]).collect()
}
