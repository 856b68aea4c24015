//! A selection that changes one set at a time, with what each change would gain or lose.

use super::problem::{Aim, Problem};
use crate::base::kernel::sum_at;
use crate::base::sparse::Rows;

/// A subset of `0..n` with constant-time insertion, removal and random choice.
#[derive(Clone, Debug)]
pub(super) struct Members {
    list: Vec<u32>,
    places: Vec<u32>,
}

impl Members {
    fn none_of(len: usize) -> Self {
        Self { list: Vec::new(), places: vec![u32::MAX; len] }
    }

    pub fn list(&self) -> &[u32] {
        &self.list
    }

    pub fn contains(&self, item: usize) -> bool {
        self.places[item] != u32::MAX
    }

    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<usize> {
        (!self.list.is_empty()).then(|| self.list[rng.u32(..self.list.len() as u32) as usize] as usize)
    }

    fn insert(&mut self, item: usize) {
        self.places[item] = self.list.len() as u32;
        self.list.push(item as u32);
    }

    fn remove(&mut self, item: usize) {
        let place = std::mem::replace(&mut self.places[item], u32::MAX);
        self.list.swap_remove(place as usize);
        if let Some(&moved) = self.list.get(place as usize) {
            self.places[moved as usize] = place;
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Point {
    /// Chosen holders beyond the demand; negative while the point is short.
    surplus: i32,
    /// The exclusive or of the chosen holders, which names the holder when there is just one.
    holders: u32,
    worth: f64,
}

/// Scores are in *worth*, which a heuristic assigns to points and may differ from their weight.
#[derive(Clone, Debug)]
pub(super) struct State<'a> {
    pub problem: &'a Problem,
    pub holders: &'a Rows<u32>,
    pub chosen: Members,
    /// The points whose demand is not met.
    pub short: Members,
    /// For each set, the worth of its short points.
    pub gains: Vec<f64>,
    /// For each chosen set, the worth of its points that have no surplus.
    pub losses: Vec<f64>,
    /// The chosen sets whose loss fell in the last addition.
    pub relieved: Vec<u32>,
    pub cost: f64,
    pub missed: f64,
    /// Entries visited so far: a clock that reads the same on every machine.
    pub effort: usize,
    points: Vec<Point>,
    single_demands: bool,
}

impl<'a> State<'a> {
    pub fn new(problem: &'a Problem, worth: &[f64], chosen: &[u32]) -> Self {
        // On a binary grid sums are exact, so scores never drift and a zero means none.
        let grid = (worth.iter().sum::<f64>().log2().ceil() - 44.0).max(-1000.0).exp2();
        let worth: Vec<f64> = worth.iter().map(|worth| (worth / grid).round().max(1.0) * grid).collect();
        let point = |(&demand, &worth): (&u32, &f64)| Point { surplus: -(demand as i32), holders: 0, worth };
        let mut state = Self {
            problem,
            holders: problem.holders(),
            chosen: Members::none_of(problem.sets.len()),
            short: Members::none_of(problem.points()),
            gains: problem.sets.iter().map(|points| sum_at(&worth, points)).collect(),
            losses: vec![0.0; problem.sets.len()],
            relieved: Vec::new(),
            cost: 0.0,
            missed: problem.missed(&[]),
            effort: 0,
            points: problem.demands.iter().zip(&worth).map(point).collect(),
            single_demands: problem.demands.iter().all(|&demand| demand == 1),
        };
        (0..problem.points()).for_each(|point| state.short.insert(point));
        chosen.iter().for_each(|&set| state.add(set as usize));
        state
    }

    /// Whether the aim asks for no more coverage, even with `more` weight missed.
    pub fn can_miss(&self, more: f64) -> bool {
        matches!(self.problem.aim, Aim::Cheapest { spare } if spare > 0.0 && self.missed + more <= spare)
    }

    pub fn has_enough(&self) -> bool {
        self.short.list.is_empty() || self.can_miss(0.0)
    }

    pub fn add(&mut self, set: usize) {
        let problem = self.problem;
        self.relieved.clear();
        self.losses[set] = self.gains[set];
        for &index in &problem.sets[set] {
            let (index, point) = (index as usize, &mut self.points[index as usize]);
            let before = *point;
            point.surplus += 1;
            point.holders ^= set as u32;
            if before.surplus < 0 {
                self.missed -= problem.weights[index];
                if before.surplus == -1 {
                    self.short.remove(index);
                    self.shift_gains(index, -before.worth);
                }
            } else if before.surplus == 0 {
                self.shift_losses(index, before.holders, -before.worth);
            }
        }
        self.chosen.insert(set);
        self.cost += problem.costs[set];
        self.effort += problem.sets[set].len();
    }

    pub fn remove(&mut self, set: usize) {
        let problem = self.problem;
        self.chosen.remove(set);
        self.cost -= problem.costs[set];
        self.effort += problem.sets[set].len();
        for &index in &problem.sets[set] {
            let (index, point) = (index as usize, &mut self.points[index as usize]);
            point.surplus -= 1;
            point.holders ^= set as u32;
            let after = *point;
            if after.surplus < 0 {
                self.missed += problem.weights[index];
                if after.surplus == -1 {
                    self.short.insert(index);
                    self.shift_gains(index, after.worth);
                }
            } else if after.surplus == 0 {
                self.shift_losses(index, after.holders, after.worth);
            }
        }
    }

    /// Adds one to the worth of every short point.
    pub fn raise_short_points(&mut self) {
        for place in 0..self.short.list.len() {
            let index = self.short.list[place] as usize;
            self.points[index].worth += 1.0;
            self.shift_gains(index, 1.0);
            if !self.single_demands {
                self.shift_losses(index, 0, 1.0);
            }
        }
    }

    fn shift_gains(&mut self, point: usize, change: f64) {
        let holders = &self.holders[point];
        holders.iter().for_each(|&set| self.gains[set as usize] += change);
        self.effort += holders.len();
    }

    /// Changes the loss of a point's chosen holders: just `sole`, unless demands go above one.
    #[inline]
    fn shift_losses(&mut self, point: usize, sole: u32, change: f64) {
        let holders = if self.single_demands { &[sole] } else { &self.holders[point] };
        for &set in holders {
            if self.single_demands || self.chosen.contains(set as usize) {
                self.losses[set as usize] += change;
                if change < 0.0 {
                    self.relieved.push(set);
                }
            }
        }
        self.effort += holders.len();
    }
}
