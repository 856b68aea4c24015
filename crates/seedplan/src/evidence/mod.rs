//! What in a history still counts: which points, which runs, and for how much.

mod directed;
mod hits;
mod live;
mod selection;
mod summary;

use self::directed::directed_tests;
pub(crate) use self::hits::TestHits;
pub use self::live::CurrentBuild;
use self::live::Design;
pub(crate) use self::live::{LivePoints, Sighting};
pub use self::selection::{Filter, Selection, names_matching};
pub use self::summary::{Summary, Tally, TestSummary};
