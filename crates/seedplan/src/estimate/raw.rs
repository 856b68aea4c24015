//! Raw hit rates: the share of a test's runs that hit a point.

use rayon::prelude::*;

use super::evidence::{Evidence, Samples};
use crate::base::Id;
use crate::estimate::model::Estimate;
use crate::history::RateList;

pub(super) fn estimate(evidence: &Evidence) -> Estimate<'static> {
    let rates_of = |counts: &mut Vec<u32>, test: &Samples| -> RateList {
        let rate = |(point, hits)| (Id::index(point) as u32, f64::from(hits) / evidence.trials(test, point) as f64);
        evidence.hit_counts(test, counts).into_iter().map(rate).collect()
    };
    let rates: Vec<_> = evidence.tests.par_iter().map_init(|| vec![0; evidence.points()], rates_of).collect();
    Estimate::exact(rates.into(), evidence.points())
}
