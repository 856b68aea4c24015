//! What `plan`, `evaluate` and `report` answer: a plan for a history, with all the rules that the commands apply.
//!
//! A [`Planner`] estimates the model once. It then takes [`Question`]s, and adds to the user's [`Limits`] those that
//! the evidence calls for: a floor under every test, trials for tests without history, and few runs for tests that may
//! be directed. [`plan`](crate::plan) is the solver beneath, which knows none of that.
//!
//! ```
//! use seedplan::planning::{Options, Planner, Question};
//! use seedplan::read::{ReadOptions, read};
//! use seedplan::{Filter, Selection, plan::Request, watch::Watch};
//!
//! let watch = Watch::default();
//! let history = read(&["examples/runs.csv"], &ReadOptions::default(), &watch)?.history;
//! let selection = Selection::new(&history, &Filter::default())?;
//! let planner = Planner::new(&history, &selection, Options::default())?;
//! let request = Request { runs: Some(30), ..Request::default() };
//! let proposal = planner.propose(&Question { request, ..Question::default() }, &watch)?;
//! let answer = planner.explain(&proposal, &watch)?;
//! assert!(answer.forecast.tests.iter().all(|test| test.runs > 0));
//! # Ok::<(), seedplan::Error>(())
//! ```

mod explain;
mod forecast;
mod limits;
mod propose;
mod today;

pub use self::explain::{AtRisk, Evaluation, FailingTest, Guarantee, Planned, Present, RISK};
pub use self::forecast::{BugOutlook, EqualSeeds, Forecast, HARDEST, HardPoint, TestRuns, ToMatch};
pub use self::limits::{Limits, ListedTests, Ranges};
pub use self::propose::{Aim, Proposal, Question};
pub use self::today::{Today, today_in};
use crate::base::error::Result;
use crate::base::{Id, TestId};
use crate::estimate::{Estimator, Model, Objective, estimate_for};
use crate::evidence::{RunCounts, Selection};
use crate::history::History;

/// What to estimate, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// What budgets are spent on. A table of probabilities is always planned for coverage.
    pub objective: Objective,
    /// How hit probabilities are estimated.
    pub estimator: Estimator,
}

/// A history with its model.
pub struct Planner<'a> {
    history: &'a History,
    selection: &'a Selection,
    estimator: Estimator,
    model: Model,
    /// `None` where the objective is coverage.
    bugs: Option<Model>,
    /// By test.
    counts: Vec<RunCounts>,
}

/// What a model had to assume of some tests. Each list is ascending.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// No cost is known, so the median stands in.
    pub unpriced: Vec<TestId>,
    /// The cost is 0, so that of the next cheapest test stands in.
    pub free: Vec<TestId>,
    /// The only run will repeat exactly.
    pub directed: Vec<TestId>,
    /// The only run may or may not repeat.
    pub unproven: Vec<TestId>,
    /// Every run failed, so no coverage is expected.
    pub only_failed: Vec<TestId>,
}

impl<'a> Planner<'a> {
    /// Estimates the model. Tests that only a plan or a list names must have been added to the history.
    pub fn new(history: &'a History, selection: &'a Selection, options: Options) -> Result<Self> {
        let counts = selection.run_counts(history);
        // Pooling is for tests that vary, and a set cover needs hits that are exactly certain.
        let sampled = counts.iter().filter(|counts| counts.covering > 0).count();
        let is_all_directed = sampled > 0 && selection.surely_directed().count() == sampled;
        let estimator = if is_all_directed { Estimator::Raw } else { options.estimator };
        let model = estimate_for(options.objective, history, selection, estimator)?;
        Ok(Self::with_model(history, selection, estimator, model))
    }

    pub(super) fn with_model(
        history: &'a History,
        selection: &'a Selection,
        estimator: Estimator,
        model: Model,
    ) -> Self {
        Self { history, selection, estimator, bugs: model.bugs(), model, counts: selection.run_counts(history) }
    }

    /// The model of coverage.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What its plans are for, and how their rates were estimated. Both may differ from what was asked for.
    pub fn options(&self) -> Options {
        let objective = if self.bugs.is_some() { Objective::Bugs } else { Objective::Coverage };
        Options { objective, estimator: self.estimator }
    }

    /// What the model had to assume.
    pub fn assumptions(&self) -> Assumptions {
        let (costs, has_costs) = (self.history.known_costs(), self.history.cost_unit().is_some());
        let tests_where =
            |holds: &dyn Fn(usize) -> bool| self.history.tests().ids().filter(|test| holds(test.index())).collect();
        Assumptions {
            unpriced: tests_where(&|test| has_costs && costs[test].is_none()),
            free: tests_where(&|test| costs[test] == Some(0.0)),
            directed: self.selection.surely_directed().collect(),
            unproven: if self.estimator == Estimator::Pooled { self.selection.unproven().to_vec() } else { Vec::new() },
            only_failed: tests_where(&|test| self.counts[test].covering == 0 && self.counts[test].discarded > 0),
        }
    }
}
