//! The covering program that is left once the runs that every answer needs are taken out, and greedy moves on it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::TOLERANCE;
use crate::base::kernel::{Row, hazard};
use crate::base::root::least_whole;
use crate::base::sparse::Rows;
use crate::solve::plan::problem::Problem;

/// Choose 0 ≤ x ≤ `room` so that Σᵢ xᵢ supplyᵢⱼ ≥ 1 for every need j. The plan is `forced` + x.
pub(super) struct Covering {
    pub forced: Vec<u64>,
    /// By test: the most extra runs that are allowed and can be of use.
    pub room: Vec<u64>,
    pub needs: usize,
    columns: Rows<u32>,
    /// By test, beside `columns`. No supply is above 1, which tightens the relaxation and changes nothing else.
    supplies: Rows<f64>,
}

impl Covering {
    /// The program for a probability, or `None` where the tests' own limits rule it out.
    pub fn new(limits: &Problem, chance: f64) -> Option<Self> {
        let matrix = &limits.model.matrix;
        let need = if chance < 1.0 { hazard(chance) * (1.0 - TOLERANCE) } else { f64::INFINITY };
        // Each entry as a share of the need.
        let shares = |test: usize| {
            let uncertain =
                matrix.hazards(test).entries().map(move |(column, hazard)| (column, (hazard / need).min(1.0)));
            uncertain.chain(matrix.certain(test).entries()).filter(|&(_, share)| share > 0.0)
        };
        let lacking = |runs: &[u64]| {
            let mut lacking = vec![if chance > 0.0 { 1.0 } else { 0.0 }; matrix.columns()];
            for (test, &runs) in runs.iter().enumerate().filter(|&(_, &runs)| runs > 0) {
                shares(test).for_each(|(column, share)| lacking[column] -= runs as f64 * share);
            }
            lacking
        };
        if lacking(&limits.max).iter().any(|&lacking| lacking > 0.0) {
            return None;
        }
        // A need that only one test can supply forces that test's runs.
        let (mut forced, mut suppliers) = (limits.min.clone(), vec![0; matrix.columns()]);
        let (open, at_start) = (limits.candidates(), lacking(&limits.min));
        open.iter().flat_map(|&test| shares(test)).for_each(|(column, _)| suppliers[column] += 1);
        for &test in &open {
            let alone = shares(test).filter(|&(column, _)| suppliers[column] == 1);
            let runs = alone.map(|(column, share)| (at_start[column] / share).ceil() as u64).max().unwrap_or(0);
            forced[test] = forced[test].saturating_add(runs).min(limits.max[test]);
        }
        let lacking = lacking(&forced);
        let (mut number, mut needs) = (vec![0; lacking.len()], 0);
        for column in (0..lacking.len()).filter(|&column| lacking[column] > 0.0) {
            (number[column], needs) = (needs as u32, needs + 1);
        }
        let (mut columns, mut supplies, mut room) = (Rows::default(), Rows::default(), Vec::new());
        for test in limits.tests() {
            let allowed = limits.max[test] - forced[test];
            let useful = || shares(test).filter(|&(column, _)| allowed > 0 && lacking[column] > 0.0);
            columns.push(useful().map(|(column, _)| number[column]));
            supplies.push(useful().map(|(column, share)| (share / lacking[column]).min(1.0)));
            room.push(allowed.min(supplies[test].iter().map(|supply| (1.0 / supply).ceil() as u64).max().unwrap_or(0)));
        }
        Some(Self { forced, room, needs, columns, supplies })
    }

    pub fn tests(&self) -> std::ops::Range<usize> {
        0..self.room.len()
    }

    pub fn entries(&self) -> usize {
        self.supplies.items().len()
    }

    pub fn row(&self, test: usize) -> Row<'_> {
        Row { columns: Some(&self.columns[test]), values: &self.supplies[test] }
    }

    /// What each need lacks after these extra runs. It is negative where there is more than enough.
    pub fn lacking(&self, runs: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut lacking = vec![1.0; self.needs];
        for (test, runs) in runs.into_iter().enumerate().filter(|&(_, runs)| runs != 0.0) {
            self.row(test).add_scaled(-runs, &mut lacking);
        }
        lacking
    }

    /// Adds the runs that supply most of what is lacking for their price, until nothing is.
    pub fn completed(&self, mut runs: Vec<u64>, prices: &[f64]) -> Vec<u64> {
        runs.iter_mut().zip(&self.room).for_each(|(runs, &room)| *runs = room.min(*runs));
        let mut lacking = self.lacking(runs.iter().map(|&runs| runs as f64));
        let mut queue: BinaryHeap<_> = self.tests().map(|test| (u64::MAX, Reverse(test))).collect();
        while let Some((_, Reverse(test))) = queue.pop() {
            let gain = self.row(test).sum(&lacking, |supply, lacking| supply.min(lacking).max(0.0));
            if gain == 0.0 || runs[test] == self.room[test] {
                continue;
            }
            let entry = ((gain / prices[test]).to_bits(), Reverse(test));
            if queue.peek().is_none_or(|next| entry >= *next) {
                // The gain stays the same until some need is nearly met.
                let open = self.row(test).entries().filter(|&(need, _)| lacking[need] > 0.0);
                let steady = open.map(|(need, supply)| (lacking[need] / supply) as u64).min().unwrap_or(0);
                let more = steady.clamp(1, self.room[test] - runs[test]);
                runs[test] += more;
                self.row(test).add_scaled(-(more as f64), &mut lacking);
            }
            queue.push(entry);
        }
        runs
    }

    /// Takes out every run that is not needed, dearest first.
    pub fn pruned(&self, mut runs: Vec<u64>, prices: &[f64]) -> Vec<u64> {
        let mut lacking = self.lacking(runs.iter().map(|&runs| runs as f64));
        let mut tests: Vec<usize> = self.tests().filter(|&test| runs[test] > 0).collect();
        tests.sort_by(|&a, &b| prices[b].total_cmp(&prices[a]));
        for test in tests {
            let spare = self.row(test).entries().map(|(need, supply)| (-lacking[need] / supply) as u64);
            let fewer = spare.fold(runs[test], u64::min);
            runs[test] -= fewer;
            self.row(test).add_scaled(fewer as f64, &mut lacking);
        }
        runs
    }

    /// The plan with the fewest equal seeds that meets every need.
    pub fn level(&self, limits: &Problem) -> Vec<u64> {
        let at = |level: u64| limits.tests().map(move |test| level.clamp(limits.min[test], limits.max[test]));
        let is_enough = |level: u64| {
            let extra =
                at(level).zip(&self.forced).map(|(runs, &forced)| runs.checked_sub(forced).map(|extra| extra as f64));
            extra
                .collect::<Option<Vec<_>>>()
                .is_some_and(|extra| self.lacking(extra).iter().all(|&lacking| lacking <= 0.0))
        };
        let most = self.tests().map(|test| self.forced[test] + self.room[test]).max().unwrap_or(0);
        at(least_whole(0, most, is_enough)).collect()
    }
}
