//! Chooses the runs of a regression one at a time, from what the finished ones covered (the paper's section 4).
//!
//! A [`Pilot`] keeps a `ledger` of the budget and a `belief` about what is left to cover, and asks its [`Policy`]:
//! `learning` has the two that need no history, and `paper` has the paper's.
//! Nothing here does I/O, so a real regression and a simulated one are steered by the same code.

mod backlog;
mod belief;
mod deep_bugs;
mod knowledge;
mod learning;
mod ledger;
mod novelty;
mod paper;
#[cfg(test)]
mod tests;

use self::belief::Belief;
use self::learning::Learner;
use self::ledger::Ledger;
use self::paper::Follower;
use crate::base::error::{Remedy, Result, invalid};
use crate::base::{Id, PointId, PointSet, TestId};
use crate::estimate::{Estimator, Evidence, Model, Objective, estimate, model_of};
use crate::evidence::{Selection, recent_runs};
use crate::history::{History, RateList};
use crate::solve::plan::{self, Algorithm, Request};

/// One choice visits about this many entries of a matrix at a time: under 1 ms.
const CHOICE_WORK: u64 = 400_000;

/// A way to choose the next run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Like [`Self::Learning`], but goes after bugs: it keeps every test running, hits points again and again, and
    /// favours tests that find distinct failures. On a table of probabilities the two are the same.
    #[default]
    Bugs,
    /// Learns rates and costs as results arrive, and goes after points not yet seen. It needs no history.
    Learning,
    /// The run that is expected to cover most of what is left, for its price.
    Greedy,
    /// Greedy, expecting later runs to hit each point at its lowest rate.
    Pessimistic,
    /// Greedy, expecting later runs to cover what earlier plans did, or else what the best plan would.
    Learned,
    /// Plans the rest of the budget, and starts with the test whose outcome is least certain.
    HighestVariance,
    /// Plans the rest of the budget with this algorithm, and takes its first step.
    FirstStep(Algorithm),
    /// The best plan without feedback, or with a checkpoint the best plan from each checkpoint on.
    Fixed,
    /// Every test in turn.
    Equal,
}

impl Policy {
    /// Every policy, the default first.
    pub fn all() -> Vec<Self> {
        use Policy::{Bugs, Equal, Fixed, Greedy, HighestVariance, Learned, Learning, Pessimistic};
        let mut all = vec![Bugs, Learning, Greedy, Pessimistic, Learned, HighestVariance, Fixed, Equal];
        all.extend(Algorithm::ALL.map(Self::FirstStep).into_iter().filter(|&policy| policy.plain() == policy));
        all
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bugs => "bugs",
            Self::Learning => "learning",
            Self::Greedy | Self::FirstStep(Algorithm::Greedy) => "greedy",
            Self::Pessimistic | Self::FirstStep(Algorithm::Pessimistic) => "pessimistic",
            Self::Learned | Self::FirstStep(Algorithm::Learned) => "learned",
            Self::HighestVariance => "highest-variance",
            Self::Fixed => "fixed",
            Self::Equal | Self::FirstStep(Algorithm::Uniform) => "equal",
            Self::FirstStep(Algorithm::Convex) => "first-convex",
            Self::FirstStep(Algorithm::Annealed) => "first-annealed",
            Self::FirstStep(Algorithm::GreedyFuture) => "first-greedy-future",
            Self::FirstStep(Algorithm::Rollout) => "first-rollout",
            Self::FirstStep(Algorithm::Reverse) => "first-reverse",
            Self::FirstStep(Algorithm::BestSingle) => "first-best-single",
        }
    }

    /// Whether it must be given rates, or runs to estimate them from.
    pub fn needs_history(self) -> bool {
        !self.learns() && self.plain() != Self::Equal
    }

    /// Whether it makes its own estimate, from the history and from each run that ends.
    pub fn learns(self) -> bool {
        matches!(self, Self::Bugs | Self::Learning)
    }

    /// The first step of some algorithms is a policy with a name of its own.
    fn plain(self) -> Self {
        match self {
            Self::FirstStep(Algorithm::Greedy) => Self::Greedy,
            Self::FirstStep(Algorithm::Pessimistic) => Self::Pessimistic,
            Self::FirstStep(Algorithm::Learned) => Self::Learned,
            Self::FirstStep(Algorithm::Uniform) => Self::Equal,
            other => other,
        }
    }
}

/// What a regression starts from.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// Holds every test that may run. It may have no runs and no points.
    pub history: &'a History,
    /// What counts in it.
    pub selection: &'a Selection,
    /// How rates are estimated from runs. A policy that [learns](Policy::learns) makes its own estimate.
    pub estimator: Estimator,
    /// The limits on runs and cost, of which both may be absent, each test's limits, and earlier plans.
    pub request: &'a Request,
    /// How to choose.
    pub policy: Policy,
    /// Coverage is looked at only after every so many finished runs.
    pub checkpoint: Option<u64>,
}

/// A run that has ended.
#[derive(Clone, Copy)]
pub struct Finished<'a> {
    /// Its test.
    pub test: TestId,
    /// As measured, in the history's unit. Without it, the run is charged its test's usual cost.
    pub cost: Option<f64>,
    /// `None` where no coverage counts: it failed, crashed, hung or wrote none.
    pub hits: Option<&'a PointSet>,
}

/// Steers one regression. The same calls give the same choices on any number of threads.
#[derive(Clone)]
pub struct Pilot {
    ledger: Ledger,
    belief: Belief,
    chooser: Chooser,
    /// `None` where coverage is never looked at.
    checkpoint: Option<u64>,
    /// The tests and hits of the runs that ended since the last checkpoint. The belief has them as still in flight.
    unread: Vec<(usize, Option<Vec<PointId>>)>,
}

#[derive(Clone)]
enum Chooser {
    Learner(Box<Learner>),
    Follower(Follower),
    InTurn,
}

impl Pilot {
    /// It is an error if the policy needs history or a budget that the setup lacks.
    pub fn new(setup: &Setup) -> Result<Self> {
        let &Setup { history, selection, request, checkpoint, .. } = setup;
        let (policy, name) = (setup.policy.plain(), setup.policy.name());
        let has_coverage = history.runs().iter().any(|run| selection.coverage_of(run).is_some());
        let has_rates = !history.points().is_empty() && (has_coverage || history.probabilities().is_some());
        if checkpoint == Some(0) {
            invalid!("a checkpoint after every 0 runs makes no sense; give 1 or more");
        }
        if policy.needs_history() && !has_rates {
            invalid!(Remedy::Policy => "the {name} policy needs the coverage of earlier runs; give some, or use a policy that learns");
        }
        if policy.needs_history() && policy != Policy::Greedy && request.runs.is_none() && request.cost.is_none() {
            invalid!(Remedy::Budget => "the {name} policy plans ahead, so it needs a budget; give one");
        }
        let pasts = if policy.learns() { recent_runs(history, selection) } else { Vec::new() };
        let evidence = Evidence::new(history, selection, pasts.iter().flat_map(|past| past.runs.iter().copied()));
        let model = match has_rates && policy != Policy::Equal {
            true if policy.learns() && history.probabilities().is_none() => {
                model_of(&evidence, Estimator::Raw, Objective::Coverage)?
            }
            true => estimate(history, selection, setup.estimator)?,
            false => Model::from_lists(&vec![RateList::default(); history.tests().len()], &history.costs(), &[])?,
        };
        plan::check(&model, request)?;
        let (ledger, belief) = (Ledger::new(history, request), Belief::new(model));
        let chooser = match policy {
            Policy::Bugs | Policy::Learning => {
                Chooser::Learner(Box::new(Learner::new(setup, pasts, &evidence, belief.model(), &ledger)))
            }
            Policy::Equal => Chooser::InTurn,
            _ => Chooser::Follower(Follower::new(policy, belief.model(), request)?),
        };
        let checkpoint = match policy {
            Policy::Equal => None,
            Policy::Fixed => checkpoint,
            _ => checkpoint.or(Some(1)),
        };
        Ok(Self { ledger, belief, chooser, checkpoint, unread: Vec::new() })
    }

    /// Points first met during the regression. Their ids follow those known so far. Weight 0 filters one out.
    pub fn add_points(&mut self, weights: &[f64]) {
        if let Chooser::Learner(learner) = &mut self.chooser {
            learner.add_points(weights);
        }
    }

    /// Known points that the design no longer has, with weight 0, or that it has again after all, with their weights.
    pub fn reweigh(&mut self, points: &[(PointId, f64)]) {
        points.iter().for_each(|&(point, weight)| self.belief.set_gone(point, weight == 0.0));
        if let Chooser::Learner(learner) = &mut self.chooser {
            learner.reweigh(points);
        }
    }

    /// The next test, which now counts as launched and in flight. `None` when no run fits the budget and the limits.
    pub fn choose(&mut self) -> Option<TestId> {
        let Self { ledger, belief, chooser, .. } = self;
        if !ledger.has_room() {
            return None;
        }
        // Runs that must happen come first, so that the free choices know their results.
        let wanted = ledger.owed().or_else(|| match chooser {
            Chooser::Learner(learner) => learner.choose(belief, ledger),
            Chooser::Follower(follower) => follower.choose(belief, ledger),
            Chooser::InTurn => None,
        });
        // Where nothing is expected to gain, fresh seeds still find bugs.
        let test = TestId::at(wanted.or_else(|| ledger.least_run(|_| true))?);
        self.launch(test);
        Some(test)
    }

    /// Counts a run as launched without choosing it, as when resuming.
    pub fn launch(&mut self, test: TestId) {
        self.ledger.launch(test.index());
        self.belief.launch(test.index());
        if let Chooser::Follower(follower) = &mut self.chooser {
            follower.launch(test.index());
        }
    }

    /// Launches a run of this test if one fits, and tells whether it did.
    pub(crate) fn try_launch(&mut self, test: TestId) -> bool {
        let fits = self.ledger.has_room() && self.ledger.appeal()[test.index()] > 0.0;
        if fits {
            self.launch(test);
        }
        fits
    }

    /// Takes in the result of a launched run.
    pub fn observe(&mut self, run: Finished) {
        let hits: Option<Vec<_>> = run.hits.map(|hits| hits.iter().collect());
        self.observe_list(run.test, run.cost, hits.as_deref());
    }

    /// Says that a run failed, and which defects it names, if any. Call [`Self::observe`] for it too.
    pub fn observe_failure(&mut self, test: TestId, defects: Option<&str>) {
        if let Chooser::Learner(learner) = &mut self.chooser {
            learner.add_failure(test, defects);
        }
    }

    /// [`Self::observe`] with the hits as a list.
    pub(crate) fn observe_list(&mut self, test: TestId, cost: Option<f64>, hits: Option<&[PointId]>) {
        self.ledger.finish(test.index(), cost);
        let Some(checkpoint) = self.checkpoint else { return };
        if (self.unread.len() as u64) < checkpoint - 1 {
            return self.unread.push((test.index(), hits.map(<[_]>::to_vec)));
        }
        std::mem::take(&mut self.unread).into_iter().for_each(|(test, hits)| self.read(test, hits.as_deref()));
        self.read(test.index(), hits);
    }

    fn read(&mut self, test: usize, hits: Option<&[PointId]>) {
        match &mut self.chooser {
            Chooser::Learner(learner) => learner.observe(&self.belief, test, hits),
            Chooser::Follower(follower) => follower.drop_plan(),
            Chooser::InTurn => {}
        }
        self.belief.land(test, hits);
    }

    /// A launched run will never finish. Its budget is given back.
    pub fn abandon(&mut self, test: TestId) {
        self.ledger.abandon(test.index());
        self.belief.land(test.index(), None);
    }

    /// Never chooses this test again.
    pub fn retire(&mut self, test: TestId) {
        self.ledger.retire(test.index());
    }
}
