//! The default estimator: hit rates pooled between similar points, with a tail of points not yet seen.
//!
//! `classes` counts hits, `events` groups points, `regions` and `tail` say how rare they are, `donors` says which
//! tests may reach them, `draws` turns both into columns, and `calibrate` holds each test to its own record.
//! `docs/estimation.md` has the reasoning and the measurements.

mod calibrate;
mod classes;
mod donors;
mod draws;
mod events;
mod regions;
mod tail;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use self::calibrate::{Entry, Observed, calibrated, observe};
use self::classes::Classes;
use self::draws::{Column, draw_common, draw_rare};
use self::events::Events;
use self::regions::{REGIONS, Regions};
use super::doubt::Doubt;
use super::evidence::Evidence;
use crate::base::names::natural_key;
use crate::base::sparse::Rows;
use crate::base::{Id, PointId};
use crate::estimate::model::Estimate;
use crate::history::RateList;

/// Points that share a mixture, and its columns.
struct Group<'a> {
    points: &'a [PointId],
    columns: Vec<Column>,
}

pub(super) fn estimate(evidence: &Evidence) -> Estimate<'static> {
    let mut points: Vec<_> = evidence.selection.points().ones().map(PointId::at).collect();
    let declared = evidence.tests.iter().flat_map(|test| &test.runs).any(|run| run.build.is_some());
    if !declared {
        // Lists of hits come in order of discovery. Names say more about which points belong together.
        points.sort_by_cached_key(|&point| natural_key(&evidence.history.points()[point]));
    }
    let classes = Classes::gather(evidence);
    let events = Events::find(&classes, &points);
    let regions = Regions::fit(&classes, &events, &points, declared);

    // The first groups are the points never hit, one for each region. The events follow.
    let mut rare: Vec<_> = regions.never_hit.iter().map(|points| Group { points, columns: Vec::new() }).collect();
    for (place, (seen, unseen)) in draw_rare(&classes, &events, &regions).into_iter().enumerate() {
        rare[regions.region_of[place]].columns.extend(unseen);
        rare.push(Group { points: &events.rare[place].points, columns: seen });
    }
    let common = events.common.iter().zip(draw_common(&classes, &events));
    let common: Vec<_> = common.map(|(event, columns)| Group { points: &event.points, columns }).collect();

    let mut estimate = Estimate {
        rates: vec![RateList::default(); evidence.tests.len()].into(),
        columns: 0,
        group_of: vec![0; evidence.points()],
        mixtures: Rows::default(),
        undeclared: Vec::new(),
        doubt: Some(doubt(&classes, &events, &regions)),
    };
    append(&mut estimate, &rare, &observe(&classes, &events.rare), regions.event_size);
    append(&mut estimate, &common, &observe(&classes, &events.common), regions.event_size);
    estimate
}

/// Adds groups, with rates calibrated to what each test was observed to do to their points.
fn append(estimate: &mut Estimate, groups: &[Group], observed: &[Observed], event_size: f64) {
    let first = estimate.columns as u32;
    for Group { points, columns } in groups {
        let (group, listed) = (estimate.mixtures.len() as u32, points.len() as f64);
        let size = columns.iter().map(|column| column.weight).sum::<f64>().max(listed);
        if size > listed * (1.0 + 1e-9) {
            estimate.undeclared.push((group, size - listed));
        }
        points.iter().for_each(|point| estimate.group_of[point.index()] = group);
        estimate.mixtures.push((estimate.columns as u32..).zip(columns).map(|(id, column)| (id, column.weight / size)));
        estimate.columns += columns.len();
    }

    let entries = (first..).zip(groups.iter().flat_map(|group| &group.columns)).flat_map(|(id, column)| {
        let entry = move |rates| Entry { column: id, band: column.band, weight: column.weight, rates };
        column.rates.iter().map(move |&(test, rates)| (test.index(), entry(rates)))
    });
    let entries = Rows::grouped(observed.len(), entries);
    estimate.rates.to_mut().par_iter_mut().enumerate().for_each(|(test, list)| {
        let rates = calibrated(&entries[test], observed[test], event_size);
        for (entry, rate) in entries[test].iter().zip(rates).filter(|&(_, rate)| rate > 0.0) {
            list.columns.push(entry.column);
            list.rates.push(rate);
        }
    });
}

fn doubt(classes: &Classes, events: &Events, regions: &Regions) -> Doubt {
    let tests = &classes.evidence.tests;
    let shown = events.rare.iter().chain(&events.common).map(|event| {
        let counts = classes.counts[event.class.index()].iter();
        counts.map(|count| (count.test, (count.rate() * tests[count.test.index()].yield_rate) as f32))
    });
    let singles = events.rare.iter().zip(&regions.unseen).filter(|(_, unseen)| **unseen > 0.0);
    Doubt {
        unseen_groups: REGIONS,
        raw_rates: shown.collect(),
        runs: tests.iter().map(|test| test.runs.len()).collect(),
        singles: singles.map(|(event, _)| event.size()).sum(),
        burst_size: classes.burst_size(),
    }
}
