//! Gives tests their scores, by a user's weights or by the fitted risk, as a history goes by.

use super::criteria::{Criteria, RELEVANCE, Scores, Setting};
use super::past::{Outcome, Past};
use super::risk::{RiskModel, SIGNALS};
use crate::base::TestId;
use crate::base::error::{Result, invalid};
use crate::history::results::{Cycle, Results};
use crate::rank::Weighting;

/// The test that fits a change best is taken to be e³, or 20, times as likely to fail as one that does not fit.
/// No history says what each past change was, so this cannot be fitted.
const RELEVANCE_WEIGHT: f64 = 3.0;

/// Something that scores are made of.
#[derive(Clone, Debug)]
pub struct Term {
    /// A criterion, or one of [`SIGNALS`].
    pub name: String,
    /// A criterion's share of the weights, or a signal's fitted weight.
    pub weight: f64,
    /// By test: its score by the criterion, or its signal less that of a test of average risk.
    pub values: Vec<f64>,
}

/// A criterion that has a weight and no data.
#[derive(Clone, Debug)]
pub struct Missing {
    /// Its name.
    pub name: String,
    /// What the input lacks.
    pub needs: &'static str,
}

pub(super) struct Scored {
    pub scores: Vec<f64>,
    pub terms: Vec<Term>,
    pub missing: Vec<Missing>,
}

pub(super) struct Scorer<'a> {
    pub criteria: Criteria<'a>,
    pub method: Method<'a>,
}

pub(super) enum Method<'a> {
    Weights(&'a Weighting),
    Risk(RiskModel),
}

impl<'a> Scorer<'a> {
    /// Before the first cycle.
    pub fn new(results: &'a Results, setting: &Setting, weighting: Option<&'a Weighting>) -> Self {
        let level_points = setting.level_points.or(weighting.and_then(|weighting| weighting.level_points));
        let criteria = Criteria::before_any_cycle(results, &Setting { level_points, ..setting.clone() });
        let method = weighting.map_or_else(|| Method::Risk(RiskModel::new(&criteria.past)), Method::Weights);
        Self { criteria, method }
    }

    pub fn past(&self) -> &Past<'a> {
        &self.criteria.past
    }

    /// Moves beyond a cycle, and may `learn` from it.
    pub fn take(&mut self, cycle: &Cycle, outcomes: &[Outcome], learn: bool) {
        let past = &mut self.criteria.past;
        let Method::Risk(model) = &mut self.method else { return past.take(cycle, outcomes) };
        if learn {
            model.add_example(past, outcomes);
        }
        model.take(past, cycle, outcomes);
    }

    pub fn fit(&mut self) {
        if let Method::Risk(model) = &mut self.method {
            model.fit();
        }
    }

    pub fn score(&self, tests: &[TestId]) -> Result<Scored> {
        let (mut terms, missing) = match &self.method {
            Method::Weights(weighting) => self.weighted(weighting, tests)?,
            Method::Risk(model) => (self.signals(model, tests)?, Vec::new()),
        };
        let sum = |at: usize| terms.iter().fold(0.0, |sum, term| sum + term.weight * term.values[at]);
        let mut scores: Vec<f64> = (0..tests.len()).map(sum).collect();
        if let Method::Risk(_) = self.method {
            let mean = scores.iter().map(|score| score.exp()).sum::<f64>() / tests.len() as f64;
            scores.iter_mut().for_each(|score| *score = score.exp() / mean);
            centre_on_average_risk(&mut terms, &scores, mean.ln());
        }
        Ok(Scored { scores, terms, missing })
    }

    fn weighted(&self, weighting: &Weighting, tests: &[TestId]) -> Result<(Vec<Term>, Vec<Missing>)> {
        let (mut terms, mut missing) = (Vec::new(), Vec::new());
        let scores = if weighting.as_written { Criteria::as_written } else { Criteria::scores };
        for (name, weight) in weighting.weights.iter().filter(|(_, weight)| *weight > 0.0).cloned() {
            match scores(&self.criteria, &name, tests)? {
                Scores::Known(values) => terms.push(Term { name, weight, values }),
                Scores::Missing(needs) => missing.push(Missing { name, needs }),
            }
        }
        let sum = |terms: &[Term]| terms.iter().map(|term| term.weight).sum::<f64>();
        if weighting.weights.iter().all(|(name, _)| !name.eq_ignore_ascii_case(RELEVANCE)) {
            terms.extend(self.relevance(if terms.is_empty() { 1.0 } else { sum(&terms) }, tests)?);
        }
        if let ([], [Missing { name, needs }, ..]) = (&terms[..], &missing[..]) {
            invalid!("no criterion that has a weight has data: `{name}` needs {needs}; add that, or weigh another");
        }
        let total = sum(&terms);
        terms.iter_mut().for_each(|term| term.weight /= total);
        Ok((terms, missing))
    }

    /// A change that was described must count, even where no weight says how much.
    fn relevance(&self, weight: f64, tests: &[TestId]) -> Result<Option<Term>> {
        let scores = self.criteria.setting.change.as_ref().map(|_| self.criteria.scores(RELEVANCE, tests));
        let Some(Scores::Known(values)) = scores.transpose()? else { return Ok(None) };
        Ok(Some(Term { name: RELEVANCE.into(), weight, values }))
    }

    fn signals(&self, model: &RiskModel, tests: &[TestId]) -> Result<Vec<Term>> {
        let signals: Vec<_> = tests.iter().map(|&test| model.signals(self.past(), test)).collect();
        let term = |at: usize| Term {
            name: SIGNALS[at].name.into(),
            weight: model.weights[at],
            values: signals.iter().map(|signals| signals[at]).collect(),
        };
        let mut terms: Vec<Term> = (0..SIGNALS.len()).map(term).collect();
        terms.extend(self.relevance(RELEVANCE_WEIGHT, tests)?);
        for Term { values, .. } in &mut terms {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            values.iter_mut().for_each(|value| *value -= mean);
        }
        Ok(terms)
    }
}

/// Measures the signals from those of a test of average risk, so that their factors multiply to each test's risk.
///
/// A test with the mean signals is `log_mean` below that. The test of average risk lies on the way from it to the
/// risk-weighted mean, so a signal that all tests share keeps its factor of 1.
fn centre_on_average_risk(terms: &mut [Term], risks: &[f64], log_mean: f64) {
    let weighted_mean =
        |term: &Term| term.values.iter().zip(risks).map(|(value, risk)| value * risk).sum::<f64>() / risks.len() as f64;
    let towards: Vec<f64> = terms.iter().map(weighted_mean).collect();
    let whole_way: f64 = terms.iter().zip(&towards).map(|(term, step)| term.weight * step).sum();
    if whole_way > 1e-12 {
        for (term, step) in terms.iter_mut().zip(towards) {
            term.values.iter_mut().for_each(|value| *value -= step * log_mean / whole_way);
        }
    }
}

/// Places in order of falling score, or of falling score for cost. Ties stay as they are.
pub(super) fn best_first(scores: &[f64], costs: Option<&[f64]>) -> Vec<usize> {
    // A test too short for the clock is not infinitely good.
    let least = costs.map_or(0.0, |costs| 1e-4 * costs.iter().sum::<f64>() / costs.len() as f64).max(1e-30);
    let keys: Vec<f64> =
        (0..scores.len()).map(|at| scores[at] / costs.map_or(1.0, |costs| costs[at].max(least))).collect();
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| keys[b].total_cmp(&keys[a]));
    order
}
