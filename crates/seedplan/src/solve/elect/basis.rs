//! A small linear program: the least total weight under which some tests lead others by 1.
//!
//! There is one unknown for each criterion and a constraint for each pair of tests, so the dual simplex method takes
//! in one violated pair at a time. It works in floating point and is not trusted: [`Basis::conflict`] proves that a
//! program has no solution, or admits that it cannot.

use std::cmp::Ordering;

use super::problem::{Problem, Test};
use crate::base::exact::{Demand, dot, separate, sure_sign};

/// The room that a proof leaves for rounding.
const NUDGE: f64 = 1e-9;

/// A test that must outscore another.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub winner: Test,
    pub loser: Test,
}

/// The constraint at which the method gave up: a pair's difference in scores, or the floor of a weight.
pub(super) struct Unmet {
    row: Vec<f64>,
    pair: Option<Pair>,
}

/// The constraints that hold with equality, and the weights where they meet.
#[derive(Clone)]
pub(super) struct Basis {
    pub weights: Vec<f64>,
    /// A pair, or `None` for a weight that is held at 0.
    tight: Vec<Option<Pair>>,
    /// For each tight constraint, the direction that loosens it by 1 and keeps the others.
    edges: Vec<f64>,
}

impl Basis {
    pub fn new(width: usize) -> Self {
        Self::over(&vec![true; width])
    }

    /// A basis in which only the `allowed` criteria can gain weight.
    pub fn over(allowed: &[bool]) -> Self {
        let width = allowed.len();
        let mut edges = vec![0.0; width * width];
        (0..width).filter(|&k| allowed[k]).for_each(|k| edges[k * width + k] = 1.0);
        Self { weights: vec![0.0; width], tight: vec![None; width], edges }
    }

    /// Takes in pairs until `violated` finds none.
    pub fn solve(&mut self, problem: &Problem, mut violated: impl FnMut(&[f64]) -> Option<Pair>) -> Result<(), Unmet> {
        let width = problem.width;
        let (mut row, mut scratch) = (vec![0.0; width], vec![0.0; 2 * width]);
        // Rounding can make the method cycle.
        for _ in 0..100 + 50 * width {
            let floor = -noise(&self.weights);
            let negative = (0..width).filter(|&k| self.weights[k] < floor);
            let pair = match negative.min_by(|&j, &k| self.weights[j].total_cmp(&self.weights[k])) {
                Some(k) => {
                    row.fill(0.0);
                    row[k] = 1.0;
                    None
                }
                None => {
                    let Some(pair) = violated(&self.weights) else { return Ok(()) };
                    let (winner, loser) = (problem.scaled(pair.winner), problem.scaled(pair.loser));
                    row.iter_mut().zip(winner.iter().zip(loser)).for_each(|(entry, (a, b))| *entry = a - b);
                    Some(pair)
                }
            };
            if !self.pivot(&row, pair, &mut scratch) {
                return Err(Unmet { row, pair });
            }
        }
        Err(Unmet { row, pair: None })
    }

    /// Makes `row` tight in place of the constraint that is cheapest to loosen. Fails where none helps.
    fn pivot(&mut self, row: &[f64], pair: Option<Pair>, scratch: &mut [f64]) -> bool {
        let width = row.len();
        let (rates, along) = scratch.split_at_mut(width);
        let (mut leaving, mut cheapest) = (None, f64::INFINITY);
        for (r, edge) in self.edges.chunks_exact(width).enumerate() {
            rates[r] = dot(edge, row);
            let cost = edge.iter().sum::<f64>() / rates[r];
            if rates[r] > 0.0 && cost < cheapest && rates[r] > noise(edge) {
                (leaving, cheapest) = (Some(r), cost);
            }
        }
        let Some(leaving) = leaving else { return false };
        let inverse = rates[leaving].recip();
        along.iter_mut().zip(&self.edges[leaving * width..]).for_each(|(step, old)| *step = old * inverse);
        let slack = dot(&self.weights, row) - f64::from(u8::from(pair.is_some()));
        let vectors = self.edges.chunks_exact_mut(width).zip(rates.iter().copied());
        for (vector, rate) in vectors.chain([(&mut self.weights[..], slack)]) {
            vector.iter_mut().zip(&*along).for_each(|(entry, step)| *entry -= rate * step);
        }
        self.edges[leaving * width..][..width].copy_from_slice(along);
        self.tight[leaving] = pair;
        true
    }

    /// After a failure, pairs that provably cannot all hold.
    ///
    /// The proof is a positive sum of the pairs in which the winners lead on no criterion (Ville's theorem).
    pub fn conflict(&self, problem: &Problem, Unmet { row, pair: unmet }: &Unmet) -> Option<Vec<Pair>> {
        let width = problem.width;
        let tight = self.tight.iter().zip(self.edges.chunks_exact(width));
        let involved = tight.filter(|(_, edge)| dot(edge, row) < -noise(edge));
        let involved: Vec<_> = involved.filter_map(|(pair, edge)| Some(((*pair)?, edge))).collect();
        let pairs: Vec<_> = involved.iter().map(|&(pair, _)| pair).chain(*unmet).collect();
        let given = |pair: &Pair| (&problem.given(pair.winner).scores[..], &problem.given(pair.loser).scores[..]);
        // The sum is 0 on the criteria with weight. Aim a little below, except where every pair ties and it is exact.
        let differs = |k: usize| pairs.iter().map(given).any(|(winner, loser)| winner[k] != loser[k]);
        let nudged: Vec<_> = (0..width).map(|k| row[k] + if differs(k) { NUDGE } else { 0.0 }).collect();
        let factors: Vec<_> = involved.iter().map(|(_, edge)| -dot(edge, &nudged)).chain([1.0]).collect();
        let trails = |k: usize| {
            let terms = pairs.iter().map(given).zip(&factors).map(|((winner, loser), &by)| (by, winner[k], loser[k]));
            sure_sign(terms).is_some_and(Ordering::is_le)
        };
        if !pairs.is_empty() && factors.iter().all(|&factor| factor > 0.0) && (0..width).all(trails) {
            return Some(pairs);
        }
        let demands =
            pairs.iter().map(given).map(|(winner, loser)| Demand { winners: vec![winner], losers: vec![loser] });
        separate(&demands.collect::<Vec<_>>(), width).is_none().then_some(pairs)
    }
}

/// A product of `vector` with scores that is smaller than this is taken for rounding.
pub(super) fn noise(vector: &[f64]) -> f64 {
    1e-12 * vector.iter().map(|entry| entry.abs()).sum::<f64>()
}
