//! Logistic regression whose coefficients may not be negative.
//!
//! A test is chosen with probability `1 / (1 + exp(-(w·x + b)))`, where `x` holds its scores in standard deviations
//! and each choice has its own `b`. A normal prior on `w` keeps it finite where the criteria separate the choice fully.

use super::Choice;
use crate::base::exact::dot;
use crate::history::choice::spans;

/// The prior's precision: a standard deviation of 2.5 for each coefficient.
const RIDGE: f64 = 0.16;
const MAX_STEPS: usize = 50;
const MAX_SWEEPS: usize = 200;
/// Newton's method ends when a step gains less log-likelihood than this.
const CONVERGED: f64 = 1e-7;

/// The tests of all choices, with each score as its distance from its choice's mean in standard deviations.
pub(super) struct Design {
    pub width: usize,
    pub deviations: Vec<f64>,
    /// The rows of each choice.
    pub groups: Vec<std::ops::Range<usize>>,
    /// Whether each row was chosen.
    pub chosen: Vec<bool>,
    scores: Vec<f64>,
}

/// Coefficients, and how much log-likelihood they gain over having none.
#[derive(Clone)]
pub(super) struct Fitted {
    pub coefficients: Vec<f64>,
    pub gain: f64,
}

impl Design {
    pub fn new(choices: &[Choice]) -> Self {
        let spans = spans(choices);
        let (width, mut groups, mut chosen, mut scores) = (spans.len(), Vec::new(), Vec::new(), Vec::new());
        for Choice { tests, .. } in choices {
            // Measured from the first test, a criterion that never varies is exactly 0.
            let offset = |test: &super::Offered, k: usize| (test.scores[k] - tests[0].scores[k]) / spans[k].1;
            let mean = |k| tests.iter().map(|test| offset(test, k)).sum::<f64>() / tests.len() as f64;
            let means: Vec<_> = (0..width).map(mean).collect();
            groups.push(chosen.len()..chosen.len() + tests.len());
            chosen.extend(tests.iter().map(|test| test.chosen));
            tests.iter().for_each(|test| scores.extend((0..width).map(|k| offset(test, k) - means[k])));
        }
        let standardise = |k: usize| {
            let squares: f64 = scores.iter().skip(k).step_by(width).map(|score| score * score).sum();
            let deviation = if squares > 0.0 { (squares / chosen.len() as f64).sqrt() } else { 1.0 };
            scores.iter_mut().skip(k).step_by(width).for_each(|score| *score /= deviation);
            deviation * spans[k].1
        };
        Self { width, deviations: (0..width).map(standardise).collect(), groups, chosen, scores }
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.scores[row * self.width..][..self.width]
    }

    /// Fits to the rows that have a `label`, holding the criterion `without` at 0.
    pub fn fit(&self, label: impl Fn(usize) -> Option<bool>, without: Option<usize>) -> Fitted {
        let labelled =
            |rows: &std::ops::Range<usize>| rows.clone().filter_map(|row| Some((row, label(row)?))).collect();
        let groups: Vec<Vec<(usize, bool)>> = self.groups.iter().map(labelled).collect();
        let log_odds = |rows: &Vec<(usize, bool)>| {
            let chosen = rows.iter().filter(|(_, chosen)| *chosen).count() as f64;
            (chosen.max(0.01) / (rows.len() as f64 - chosen).max(0.01)).ln()
        };
        let mut at: Vec<_> = vec![0.0; self.width].into_iter().chain(groups.iter().map(log_odds)).collect();
        let mut here = self.expand(&groups, &at);
        let null_loss = here.loss;
        for _ in 0..MAX_STEPS {
            let target = self.lowest_point(&here, &at, without);
            let mut shares = (0..20).map(|halvings| 0.5f64.powi(halvings));
            let step = shares.find_map(|share| {
                let tried: Vec<_> = at.iter().zip(&target).map(|(from, to)| from + share * (to - from)).collect();
                Some((self.expand(&groups, &tried), tried)).filter(|(there, _)| there.loss <= here.loss + CONVERGED)
            });
            let Some((there, tried)) = step else { break };
            let gained = here.loss - there.loss;
            (here, at) = (there, tried);
            if gained < CONVERGED {
                break;
            }
        }
        at.truncate(self.width);
        Fitted { coefficients: at, gain: null_loss - here.loss }
    }

    /// The loss and its first two derivatives `at` the coefficients and then the intercepts.
    fn expand(&self, groups: &[Vec<(usize, bool)>], at: &[f64]) -> Quadratic {
        let (width, size, coefficients) = (self.width, at.len(), &at[..self.width]);
        let (mut slope, mut curvature) = (vec![0.0; size], vec![vec![0.0; size]; size]);
        let mut loss = 0.5 * RIDGE * dot(coefficients, coefficients);
        for (intercept, rows) in (width..).zip(groups) {
            for &(row, chosen) in rows {
                let (scores, sign) = (self.row(row), if chosen { 1.0 } else { -1.0 });
                let margin = sign * (dot(coefficients, scores) + at[intercept]);
                let odds = (-margin.abs()).exp();
                let wrong = if margin > 0.0 { odds } else { 1.0 } / (1.0 + odds);
                loss += odds.ln_1p() - margin.min(0.0);
                for (j, &score) in scores.iter().enumerate().chain([(intercept, &1.0)]) {
                    slope[j] -= sign * wrong * score;
                    let bend = wrong * (1.0 - wrong) * score;
                    curvature[j].iter_mut().zip(scores).for_each(|(sum, other)| *sum += bend * other);
                    curvature[j][intercept] += bend;
                }
            }
        }
        for k in 0..width {
            slope[k] += RIDGE * at[k];
            curvature[k][k] += RIDGE;
        }
        Quadratic { loss, slope, curvature }
    }

    /// Where the quadratic model around `at` is lowest, by coordinate descent.
    fn lowest_point(&self, model: &Quadratic, at: &[f64], without: Option<usize>) -> Vec<f64> {
        let (mut point, mut slope) = (at.to_vec(), model.slope.clone());
        for _ in 0..MAX_SWEEPS {
            let mut moved = 0.0;
            for (j, curvature) in model.curvature.iter().enumerate().filter(|&(j, _)| Some(j) != without) {
                let floor = if j < self.width { -point[j] } else { f64::NEG_INFINITY };
                let step = (-slope[j] / curvature[j].max(1e-9)).max(floor);
                point[j] += step;
                slope.iter_mut().zip(curvature).for_each(|(slope, bend)| *slope += step * bend);
                moved += step.abs();
            }
            if moved < 1e-6 {
                break;
            }
        }
        point
    }
}

struct Quadratic {
    loss: f64,
    slope: Vec<f64>,
    curvature: Vec<Vec<f64>>,
}
