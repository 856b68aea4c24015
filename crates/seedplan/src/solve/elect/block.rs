//! A set of tests, laid out to be scored eight at a time.

use super::problem::{Problem, Test};

const LANES: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Block {
    pub tests: Vec<Test>,
    /// For each eight tests, their scores on each criterion in turn.
    tiles: Vec<[f64; LANES]>,
}

impl Block {
    pub fn of(problem: &Problem, tests: impl IntoIterator<Item = Test>) -> Self {
        let mut block = Self::default();
        tests.into_iter().for_each(|test| block.push(problem, test));
        block
    }

    pub fn push(&mut self, problem: &Problem, test: Test) {
        let (lane, scores) = (self.tests.len() % LANES, problem.scaled(test));
        if lane == 0 {
            // Spare lanes repeat the first, so they never win.
            self.tiles.extend(scores.iter().map(|&score| [score; LANES]));
        }
        self.tiles.iter_mut().rev().zip(scores.iter().rev()).for_each(|(tile, &score)| tile[lane] = score);
        self.tests.push(test);
    }

    /// The highest score, and the first test that has it. The block must not be empty.
    pub fn top(&self, weights: &[f64]) -> (f64, Test) {
        let (mut best, mut place) = (f64::NEG_INFINITY, 0);
        for (tile, columns) in self.tiles.chunks_exact(weights.len()).enumerate() {
            let mut scores = [0.0; LANES];
            for (column, weight) in columns.iter().zip(weights) {
                scores.iter_mut().zip(column).for_each(|(sum, score)| *sum += weight * score);
            }
            if scores.iter().fold(false, |any, &score| any | (score > best)) {
                for (lane, score) in scores.into_iter().enumerate() {
                    if score > best {
                        (best, place) = (score, tile * LANES + lane);
                    }
                }
            }
        }
        (best, self.tests[place])
    }
}
