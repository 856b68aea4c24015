//! The weights that put the most chosen tests strictly above all the others, with a proof.
//!
//! For a given set of tests that is a linear program (`basis`, `bar`). The `search` branches on whether a test is
//! elected or joins the rivals, and bounds each `node` by sets of tests that cannot all be elected. `local` search
//! finds good weights early, and `tidy` makes the best ones plain.
//!
//! Floating point only proposes. Every count is taken, and every conflict proven, on the scores as given.

mod bar;
mod basis;
mod block;
mod hopeless;
mod local;
mod node;
mod problem;
mod search;
mod tidy;

pub use self::hopeless::Hopeless;
pub(crate) use self::hopeless::hopeless;
use self::problem::Problem;
use crate::base::watch::Watch;
use crate::history::choice::Choice;

/// The best weights found from `start` on, and a bound on what any weights elect.
/// The search ends when `searching` says so, and the tidying of its answer when `tidying` does.
pub(crate) fn elect(choices: &[Choice], start: &[f64], searching: &Watch, tidying: &Watch) -> (Vec<f64>, usize) {
    let problem = Problem::new(choices);
    let found = search::search(&problem, start, searching);
    let bound = found.bound;
    (tidy::tidy(&problem, found, tidying), bound)
}
