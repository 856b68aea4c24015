//! Which weights on the criteria explain the tests that an architect chose?
//!
//! A test's score is the sum of its criteria times their weights, and no weight is negative. A chosen test is
//! *elected* if it scores strictly above every test that was not chosen.
//!
//! ```
//! use seedplan::learn::{Choice, Choices, Objective, Offered, Request, learn};
//! use seedplan::watch::Watch;
//!
//! let rows = [("login", true, [0.9, 0.1]), ("search", true, [0.6, 0.3]), ("export", false, [0.4, 1.0])];
//! let tests = rows.map(|(name, chosen, scores)| Offered { name: name.into(), chosen, scores: scores.into() });
//! let choice = Choice { name: "Ana".into(), tests: tests.into() };
//! let choices = Choices::new(vec!["failure_rate".into(), "recency".into()], vec![choice])?;
//! let request = Request { objective: Objective::Elected, ..Request::default() };
//! let learned = learn(&choices, request, &Watch::default()).together;
//! assert_eq!(learned.weights, [1.0, 0.0]);
//! assert!(learned.elected == ["login", "search"] && learned.is_optimal());
//! # Ok::<(), seedplan::Error>(())
//! ```

mod fit;
mod history;
mod logistic;
mod smt;
#[cfg(test)]
mod tests;

use std::slice;
use std::time::{Duration, Instant};

pub use self::fit::Agreement;
use self::fit::Fit;
pub use self::history::{Pick, Picks};
use crate::base::watch::Watch;
pub use crate::history::choice::{Choice, Choices, Offered, Overlap};
use crate::solve::elect;
pub use crate::solve::elect::Hopeless;

/// What the weights should do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// Make the whole choice likely, by logistic regression. These weights predict the next choice better.
    #[default]
    Fit,
    /// Elect the most tests.
    Elected,
}

/// What to learn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// What the weights should do.
    pub objective: Objective,
    /// The time that all the searches for [`Objective::Elected`] share.
    pub time_limit: Option<Duration>,
}

/// The weights for one choice, or for several together.
#[derive(Clone, Debug, PartialEq)]
pub struct Learned<'a> {
    /// Each criterion's weight. All are 0 where no weights help.
    pub weights: Vec<f64>,
    /// Each criterion's weight times its standard deviation, as a share of the sum, which does not depend on its unit.
    pub shares: Vec<f64>,
    /// How many tests were chosen.
    pub chosen: usize,
    /// The tests that the weights elect, counted exactly. A test appears once for each choice that it is elected in.
    pub elected: Vec<&'a str>,
    /// No weights elect more.
    pub bound: usize,
    /// Whether the criteria fit the choice better than they fit shuffled ones, at the 5% level.
    pub beats_chance: bool,
    /// How well the fit predicts tests that it has not seen. Only for [`Objective::Fit`].
    pub agreement: Option<Agreement>,
    /// The criteria whose weight could be chance. Only for [`Objective::Fit`].
    pub doubtful: Vec<usize>,
    /// The criteria on which the chosen tests score clearly lower, which no weight can express.
    pub opposed: Vec<usize>,
}

/// Everything that was learned from some choices.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome<'a> {
    /// One set of weights for all the choices. Each test competes only within its own.
    pub together: Learned<'a>,
    /// Each choice's own weights.
    pub each: Vec<Learned<'a>>,
    /// For each choice, the chosen tests that no weights elect.
    pub hopeless: Vec<Vec<Hopeless<'a>>>,
}

impl Learned<'_> {
    /// Whether it is proven that no weights elect more.
    pub fn is_optimal(&self) -> bool {
        self.elected.len() == self.bound
    }
}

/// Learns from each choice, and from all together.
pub fn learn<'a>(choices: &'a Choices, request: Request, watch: &Watch) -> Outcome<'a> {
    watch.begin("learning", 0);
    let (start, all) = (Instant::now(), choices.each());
    // Each search gets an equal part of the time that is left.
    let part_of = |searches: usize| {
        request.time_limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()) / searches as u32)
    };
    let hopeless: Vec<_> = all.iter().map(elect::hopeless).collect();
    let alone = all.iter().zip(&hopeless).enumerate().map(|(done, (choice, hopeless))| {
        let time = part_of(all.len() - done + usize::from(all.len() > 1));
        learn_from(slice::from_ref(choice), choice.chosen().count() - hopeless.len(), request.objective, time, watch)
    });
    let each: Vec<_> = alone.collect();
    let together = match &each[..] {
        [only] => only.clone(),
        _ => learn_from(all, each.iter().map(|learned| learned.bound).sum(), request.objective, part_of(1), watch),
    };
    Outcome { together, each, hopeless }
}

fn learn_from<'a>(
    choices: &'a [Choice],
    bound: usize,
    objective: Objective,
    time: Duration,
    watch: &Watch,
) -> Learned<'a> {
    let (searching, tidying) = (watch.with_time_limit(time - time / 10), watch.with_time_limit(time));
    let fit = Fit::new(choices);
    let ((weights, proven), agreement, doubtful) = match objective {
        Objective::Fit => ((fit.weights(), bound), Some(fit.agreement()), fit.doubtful()),
        Objective::Elected => (elect::elect(choices, &fit.weights(), &searching, &tidying), None, Vec::new()),
    };
    Learned {
        shares: fit.shares(&weights),
        chosen: choices.iter().flat_map(Choice::chosen).count(),
        elected: choices.iter().flat_map(|choice| choice.elected(&weights)).map(|test| test.name.as_str()).collect(),
        bound: bound.min(proven),
        beats_chance: fit.beats_chance(),
        opposed: fit.opposed(),
        weights,
        agreement,
        doubtful,
    }
}
