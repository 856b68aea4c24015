//! A proposal as an answer: its forecast and proof, what it guarantees, and how it differs from today's plan.

use serde::Serialize;

use super::{Aim, BugOutlook, Forecast, HardPoint, Planner, Proposal, Question};
use crate::base::Id;
use crate::base::error::Result;
use crate::base::watch::Watch;
use crate::estimate::Objective;
use crate::estimate::model::as_reals;
use crate::estimate::outlook::{self, Prospect};
use crate::evidence::Selection;
use crate::history::History;
use crate::solve::plan::{self, Algorithm, Currency, Goal, Plan, Request};

/// A point is at risk where its chance falls by this much.
pub const RISK: f64 = 0.05;
/// How many of those are named.
const NAMED_AT_RISK: usize = 1000;

/// The answer of `plan`.
#[derive(Clone, Debug, Serialize)]
pub struct Planned {
    /// What the plan is for.
    pub objective: Objective,
    /// The algorithm's name.
    pub algorithm: &'static str,
    /// With a budget, no plan expects more points, or a higher score in bugs. With a goal, no plan is cheaper.
    pub bound: f64,
    /// The share that lies between the plan and its bound. For bugs it is a share of those that the plan misses.
    pub gap: f64,
    /// Whether that is 0.
    pub optimal: bool,
    /// What holds whatever the model has got wrong. `None` in a plan for coverage.
    pub guarantee: Option<Guarantee>,
    /// Today's plan beside this one.
    pub present: Option<Present>,
    /// What the plan buys.
    #[serde(flatten)]
    pub forecast: Forecast,
}

/// Every test keeps `share` of its runs under some rival, so every bug keeps that share of its chance to be found.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Guarantee {
    /// From 0 to 1.
    pub share: f64,
    /// Whether the rival is today's plan, and not equal seeds within the same budget.
    pub of_present: bool,
}

/// Today's plan, beside another.
#[derive(Clone, Debug, Serialize)]
pub struct Present {
    /// What it covers.
    pub expected_covered: f64,
    /// Its runs.
    pub runs: u64,
    /// Their cost.
    pub cost: f64,
    /// The runs of the cheapest plan that is as good.
    pub runs_to_match: Option<u64>,
    /// The cost of that plan.
    pub cost_to_match: Option<f64>,
    /// The share of its price that this plan saves. `None` unless that is more than the error of the estimated costs.
    pub saved: Option<f64>,
    /// The tests that have failed, and get fewer seeds than today.
    pub failing_tests_cut: Vec<FailingTest>,
    /// The points whose chance falls by [`RISK`] or more.
    pub points_at_risk: usize,
    /// The worst of them.
    pub at_risk: Vec<AtRisk>,
}

/// A test that has failed, and would lose seeds.
#[derive(Clone, Debug, Serialize)]
pub struct FailingTest {
    /// Its name.
    pub test: String,
    /// Its failed runs in the history.
    pub failures: u64,
    /// Its seeds without the plan.
    pub present_runs: f64,
    /// Its seeds in the plan.
    pub runs: f64,
}

impl FailingTest {
    /// The tests that have failed, and have fewer runs `after` than `before`. Those with most failures come first.
    pub(crate) fn that_lose_seeds(
        history: &History,
        selection: &Selection,
        before: &[f64],
        after: &[f64],
    ) -> Vec<Self> {
        let counts = selection.run_counts(history);
        let test = |(test, (_, name)): (usize, (_, &str))| {
            let (failures, present_runs, runs) = (counts[test].failed, before[test], after[test]);
            (failures > 0 && runs < present_runs).then(|| Self { test: name.to_owned(), failures, present_runs, runs })
        };
        let mut tests: Vec<_> = history.tests().iter().enumerate().filter_map(test).collect();
        tests.sort_by_key(|test| std::cmp::Reverse(test.failures));
        tests
    }
}

/// A point whose chance falls.
#[derive(Clone, Debug, Serialize)]
pub struct AtRisk {
    /// Its chance today.
    pub present_chance: f64,
    /// Its prospects under the plan.
    #[serde(flatten)]
    pub planned: HardPoint,
}

/// The answer of `evaluate`.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// What the rival plan is for.
    pub objective: Objective,
    /// What the planner's own plan covers for the same price.
    pub best_expected_covered: f64,
    /// That plan by the model of bugs.
    pub best_bugs: Option<BugOutlook>,
    /// That plan's bound.
    pub bound: f64,
    /// What the given plan buys.
    #[serde(flatten)]
    pub forecast: Forecast,
}

impl Planner<'_> {
    /// All that there is to say of a proposal.
    pub fn explain(&self, proposal: &Proposal, watch: &Watch) -> Result<Planned> {
        let Proposal { plan, request, budget, today, .. } = proposal;
        let mut forecast = self.forecast(&plan.runs, plan.cost, budget)?;
        for (test, &runs) in forecast.tests.iter_mut().zip(today.iter().flatten()) {
            test.present_runs = Some(runs);
        }
        let objective = if request.goal == Goal::Most { self.options().objective } else { Objective::Coverage };
        Ok(Planned {
            objective,
            algorithm: request.algorithm.name(),
            bound: plan.bound,
            gap: plan.gap,
            optimal: plan.optimal,
            guarantee: (objective == Objective::Bugs).then(|| self.guarantee(proposal)).transpose()?,
            present: today.as_ref().map(|today| self.present(proposal, today, watch)).transpose()?,
            forecast,
        })
    }

    /// What a plan buys, and what the planner would make of its price.
    pub fn evaluate(&self, runs: &[u64], watch: &Watch) -> Result<Evaluation> {
        let request = Request { currency: Currency::usual(self.history.cost_unit()), ..Request::default() };
        // A fair rival also pays for the tests that cannot be judged.
        let mut min = vec![0; self.model.tests()];
        for test in self.selection.unknown_tests(self.history).into_iter().map(Id::index) {
            min[test] = runs.get(test).copied().unwrap_or(0);
        }
        let question =
            Question { request: Request { min, ..request }, today: Some(runs.to_vec()), ..Question::default() };
        let Proposal { plan: best, budget, today, .. } = self.propose(&question, watch)?;
        let forecast = self.forecast(&today.unwrap_or_default(), self.model.cost_of(runs), &budget)?;
        let at_least = if self.bugs.is_some() { 0.0 } else { forecast.expected_covered };
        Ok(Evaluation {
            objective: self.options().objective,
            best_expected_covered: best.expected.max(at_least),
            best_bugs: self.bug_outlook(&best.runs, best.cost, &budget),
            bound: best.bound.max(at_least),
            forecast,
        })
    }

    fn guarantee(&self, Proposal { plan, budget, today, .. }: &Proposal) -> Result<Guarantee> {
        let equal_seeds = || plan::runs_by(Algorithm::Uniform, &self.model, budget, &Watch::default());
        let mut rival = today.clone().map_or_else(equal_seeds, Ok)?;
        if today.is_none() {
            // Equal seeds favour no test, even on a budget too small for all.
            for (test, runs) in rival.iter_mut().enumerate() {
                let is_in_use = self.counts[test].covering + self.counts[test].discarded > 0 || plan.runs[test] > 0;
                *runs = if is_in_use { (*runs).max(budget.max[test].min(1)) } else { 0 };
            }
        }
        // One run of a directed test finds all that more would.
        self.selection.surely_directed().for_each(|test| rival[test.index()] = rival[test.index()].min(1));
        let kept = plan
            .runs
            .iter()
            .zip(&rival)
            .filter(|(_, rival)| **rival > 0)
            .map(|(&ours, &rival)| ours as f64 / rival as f64);
        Ok(Guarantee { share: kept.fold(1.0, f64::min), of_present: today.is_some() })
    }

    fn present(&self, proposal: &Proposal, today: &[u64], watch: &Watch) -> Result<Present> {
        let (model, runs) = (&self.model, &proposal.plan.runs);
        let before = model.chances(today);
        let (points_at_risk, worst) = outlook::at_risk(model, &before, &model.chances(runs), RISK, NAMED_AT_RISK);
        let at_risk = |planned: Prospect| AtRisk {
            present_chance: before[planned.point.index()],
            planned: HardPoint::new(self.history, planned),
        };
        let (price, todays_price, margin) = match proposal.budget.budget_currency() {
            Currency::Cost => (proposal.plan.cost, model.cost_of(today), model.cost_margin(runs, today)),
            Currency::Runs => (proposal.plan.total_runs() as f64, today.iter().sum::<u64>() as f64, 0.0),
        };
        let cheapest = self.cheapest_as_good(proposal, watch)?;
        Ok(Present {
            expected_covered: model.expected(today),
            runs: today.iter().sum(),
            cost: model.cost_of(today),
            runs_to_match: cheapest.as_ref().map(Plan::total_runs),
            cost_to_match: cheapest.map(|plan| plan.cost),
            saved: (proposal.aim == Aim::Shrink && price + margin < todays_price).then(|| 1.0 - price / todays_price),
            failing_tests_cut: FailingTest::that_lose_seeds(
                self.history,
                self.selection,
                &as_reals(today),
                &as_reals(runs),
            ),
            points_at_risk,
            at_risk: worst.into_iter().map(at_risk).collect(),
        })
    }

    fn cheapest_as_good(&self, proposal: &Proposal, watch: &Watch) -> Result<Option<Plan>> {
        if proposal.aim == Aim::Shrink {
            return Ok(Some(proposal.plan.clone()));
        }
        let currency = proposal.budget.budget_currency();
        let request = Request { currency, algorithm: Algorithm::Convex, ..proposal.question.request.clone() };
        let shrunk = self.shrink(&Question { request, aim: Aim::Shrink, ..proposal.question.clone() }, watch)?;
        Ok(shrunk.map(|proposal| proposal.plan))
    }
}
