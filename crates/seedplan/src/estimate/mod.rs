//! From runs to a [`Model`]: how likely is a fresh seed of each test to hit each point?

mod doubt;
mod evidence;
pub(crate) mod matrix;
pub(crate) mod model;
pub mod outlook;
mod pooled;
mod raw;

use std::borrow::Cow;

pub(crate) use self::doubt::Doubt;
pub(crate) use self::evidence::{Evidence, Samples};
use self::model::Estimate;
pub use self::model::Model;
use crate::base::error::{Result, invalid};
use crate::evidence::Selection;
use crate::history::History;

/// How hit probabilities are estimated from runs. Probability tables are always taken as exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Estimator {
    /// Pools the hits of similar points, and allows for points not yet seen. It fits itself to the runs.
    #[default]
    Pooled,
    /// The share of a test's runs that hit the point.
    Raw,
}

/// The model of a history's selected points.
pub fn estimate(history: &History, selection: &Selection, estimator: Estimator) -> Result<Model> {
    if history.points().is_empty() {
        invalid!("the input has results but no coverage; add the coverage files or a table of hits");
    }
    match history.probabilities() {
        Some(rates) => {
            let estimate = Estimate::exact(Cow::Borrowed(rates), history.points().len());
            Ok(Model::new(estimate, history.costs(), selection.weights().to_vec()))
        }
        None => model_of(&Evidence::new(history, selection, history.runs()).with_directed_repeated(), estimator),
    }
}

/// The model of some of a history's runs.
pub(crate) fn model_of(evidence: &Evidence, estimator: Estimator) -> Result<Model> {
    let Evidence { history, selection, .. } = evidence;
    let mut dialects =
        selection.builds().iter().filter_map(|current| Some((history.dialect_of(current.build)?, current.tests[0])));
    if let Some((ours, test)) = dialects.next()
        && let Some((theirs, other)) = dialects.find(|&(dialect, _)| dialect != ours)
    {
        invalid!(
            "the newest run of `{}` comes from {ours}, and that of `{}` from {theirs}. Their points differ, so the design \
             would count twice; run the older tests again, or give --newest-build",
            &history.tests()[test],
            &history.tests()[other]
        );
    }
    let mut estimate = match estimator {
        Estimator::Pooled => pooled::estimate(evidence),
        Estimator::Raw => raw::estimate(evidence),
    };
    // Estimators see only the runs that count. A fresh seed may also fail, and then it covers nothing.
    for (row, test) in estimate.rates.to_mut().iter_mut().zip(&evidence.tests).filter(|(_, test)| test.yield_rate < 1.0)
    {
        *row = row.iter().map(|(column, rate)| (column, rate * test.yield_rate)).collect();
    }
    Ok(Model::new(estimate, history.costs(), selection.weights().to_vec()))
}
