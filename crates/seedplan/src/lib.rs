//! Plans random regressions: how many seeds of which test cover the most for a budget.
//!
//! Data flows one way. [`read`] turns files into a [`History`](history::History), a [`Selection`] says what in it
//! counts, [`estimate`] turns that into a [`Model`] of hit probabilities, and [`plan`] spends a budget on the model.
//! Nothing here prints or exits.
//!
//! ```
//! use seedplan::plan::{Request, plan};
//! use seedplan::{Model, watch::Watch};
//!
//! // Two tests, two points: the first test is better at the easy point, but only the second reaches the hard one.
//! let model = Model::from_table(&[[0.8, 0.0], [0.3, 0.05]], &[1.0, 1.0])?;
//! let best = plan(&model, &Request { runs: Some(10), ..Request::default() }, &Watch::default())?;
//! assert_eq!(best.runs, [0, 10]);
//! assert!(best.optimal);
//! # Ok::<(), seedplan::Error>(())
//! ```

pub mod backtest;
mod cost;
pub mod cover;
pub mod curve;
mod error;
pub mod estimate;
pub mod hierarchy;
pub mod history;
mod kernel;
pub mod limits;
mod matrix;
pub mod minimize;
mod model;
mod names;
pub mod outlook;
pub mod plan;
mod point_set;
pub mod policy;
pub mod rank;
pub mod read;
pub mod results;
mod root;
#[cfg(unix)]
pub mod run;
pub mod script;
pub mod seeds;
mod selection;
pub mod simulate;
pub mod sparse;
pub mod store;
pub mod testlist;
pub mod watch;
mod weighting;

pub use cost::{Cost, CostUnit};
pub use error::{BadFile, Error, Result};
pub use model::Model;
pub use names::{BuildId, CycleId, Id, KindId, Names, PointId, RunId, TestId, natural_key};
pub use point_set::PointSet;
pub use selection::{Filter, Selection, names_matching};
pub use weighting::Weighting;
