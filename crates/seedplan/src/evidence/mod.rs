//! What in a history still counts: which points, which runs, and for how much.

mod costs;
mod declaring;
mod directed;
mod failures;
mod hits;
mod live;
mod selection;
mod summary;

pub(crate) use self::costs::{RunCost, run_costs};
pub(crate) use self::declaring::{Declaring, RunsByBuild};
pub(crate) use self::failures::{Failure, Failures};
pub(crate) use self::hits::TestHits;
pub use self::live::CurrentBuild;
use self::live::Design;
pub(crate) use self::live::{LivePoints, Sighting};
pub use self::selection::{Filter, RunCounts, Selection, names_matching};
pub use self::summary::{Summary, Tally, TestSummary};
