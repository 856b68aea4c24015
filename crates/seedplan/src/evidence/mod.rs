//! What in a history still counts: which points, which runs, and for how much.

mod directed;
mod selection;
mod summary;

use self::directed::directed_tests;
pub use self::selection::{Filter, Selection, names_matching};
pub use self::summary::{Summary, Tally, TestSummary};
