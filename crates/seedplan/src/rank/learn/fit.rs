//! Weights by logistic regression, and how far they can be believed.

use rayon::prelude::*;

use super::logistic::{Design, Fitted};
use crate::base::exact::dot;
use crate::history::choice::{Choice, over_largest};

const FOLDS: usize = 10;
/// A fit is no better than chance if more than 2 of 59 shuffled choices fit as well: a test at the 5% level.
const SHUFFLES: usize = 59;
const MAX_BETTER_SHUFFLES: usize = 2;
/// The log-likelihood that a criterion of no worth gains one time in twenty.
const CHANCE_GAIN: f64 = 1.353;
/// A criterion is opposed if the chosen tests' mean lies this many standard errors below that of all tests.
const OPPOSED_ERRORS: f64 = 3.0;

/// How many of the chosen tests a ranking also takes, when it takes as many as were chosen.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Agreement {
    /// The share of chosen tests taken under weights that were fitted without them.
    pub cross_validated: f64,
    /// The share that a random ranking takes.
    pub chance: f64,
}

pub(super) struct Fit {
    design: Design,
    whole: Fitted,
}

impl Fit {
    pub fn new(choices: &[Choice]) -> Self {
        let design = Design::new(choices);
        Self { whole: design.fit(|row| Some(design.chosen[row]), None), design }
    }

    /// The weights for the scores as given, to three digits. The largest is 1.
    pub fn weights(&self) -> Vec<f64> {
        let weights = self.whole.coefficients.iter().zip(&self.design.deviations).map(|(weight, by)| weight / by);
        over_largest(weights.collect()).iter().map(|weight| format!("{weight:.2e}").parse().unwrap_or(0.0)).collect()
    }

    /// Each criterion's share of the spread of the scores under `weights`.
    pub fn shares(&self, weights: &[f64]) -> Vec<f64> {
        let total = dot(weights, &self.design.deviations).max(f64::MIN_POSITIVE);
        weights.iter().zip(&self.design.deviations).map(|(weight, deviation)| weight * deviation / total).collect()
    }

    /// Whether the criteria fit this choice better than they fit random ones.
    pub fn beats_chance(&self) -> bool {
        // By the chi-squared distribution, chance gains this much less than one time in a thousand.
        if self.whole.gain > 5.0 + self.design.width as f64 {
            return true;
        }
        let (mut labels, mut random) = (self.design.chosen.clone(), fastrand::Rng::with_seed(0));
        let mut better = (0..SHUFFLES).filter(|_| {
            self.design.groups.iter().for_each(|rows| random.shuffle(&mut labels[rows.clone()]));
            self.design.fit(|row| Some(labels[row]), None).gain >= self.whole.gain - 1e-6
        });
        better.nth(MAX_BETTER_SHUFFLES).is_none()
    }

    /// The criteria with a weight that the fit would hardly miss.
    pub fn doubtful(&self) -> Vec<usize> {
        let loss = |k| self.whole.gain - self.design.fit(|row| Some(self.design.chosen[row]), Some(k)).gain;
        (0..self.design.width)
            .into_par_iter()
            .filter(|&k| self.whole.coefficients[k] > 0.0 && loss(k) < CHANCE_GAIN)
            .collect()
    }

    /// The criteria without a weight on which chosen tests clearly score lower than the others.
    pub fn opposed(&self) -> Vec<usize> {
        let Design { chosen, width, .. } = &self.design;
        let rows: Vec<_> = (0..chosen.len()).filter(|&row| chosen[row]).collect();
        let error = (rows.len() as f64 * (1.0 - rows.len() as f64 / chosen.len() as f64)).sqrt();
        let sum = |k: usize| rows.iter().map(|&row| self.design.row(row)[k]).sum::<f64>();
        (0..*width).filter(|&k| self.whole.coefficients[k] == 0.0 && sum(k) < -OPPOSED_ERRORS * error).collect()
    }

    pub fn agreement(&self) -> Agreement {
        let Design { chosen, groups, .. } = &self.design;
        // Dealing the shuffled tests out in order of kind gives every fold its share of each kind.
        let (mut folds, mut order) = (vec![0; chosen.len()], Vec::from_iter(0..chosen.len()));
        fastrand::Rng::with_seed(0).shuffle(&mut order);
        order.sort_by_key(|&row| (chosen[row], groups.partition_point(|rows| rows.end <= row)));
        order.into_iter().enumerate().for_each(|(place, row)| folds[row] = place % FOLDS);

        let places: Vec<_> = groups.iter().map(|rows| rows.clone().filter(|&row| chosen[row]).count()).collect();
        let taken_in = |fold: usize| -> f64 {
            let fitted = self.design.fit(|row| (folds[row] != fold).then_some(chosen[row]), None);
            let score = |row| dot(&fitted.coefficients, self.design.row(row));
            let taken = groups.iter().zip(&places).map(|(rows, &places)| {
                let chance_of = top_places(rows.clone().map(score).collect(), places);
                rows.clone().filter(|&row| chosen[row] && folds[row] == fold).map(score).map(chance_of).sum::<f64>()
            });
            taken.sum()
        };
        let taken: Vec<_> = (0..FOLDS).into_par_iter().map(taken_in).collect();
        let by_chance = groups.iter().zip(&places).map(|(rows, &places)| places.pow(2) as f64 / rows.len() as f64);
        let all = places.iter().sum::<usize>() as f64;
        Agreement { cross_validated: taken.iter().sum::<f64>() / all, chance: by_chance.sum::<f64>() / all }
    }
}

/// The chance that a score is among the top `places` of `scores`, when ties are broken at random.
fn top_places(mut scores: Vec<f64>, places: usize) -> impl Fn(f64) -> f64 {
    let last = *scores.select_nth_unstable_by(places - 1, |a, b| b.total_cmp(a)).1;
    let above = scores.iter().filter(|&&score| score > last).count();
    let tie = (places - above) as f64 / scores.iter().filter(|&&score| score == last).count() as f64;
    move |score| if score == last { tie } else { f64::from(u8::from(score > last)) }
}
