//! Why each member is kept, and what stands in for each one that is not.

use rayon::prelude::*;

use super::Suite;
use crate::base::point_set::is_sparse;
use crate::base::sparse::Rows;
use crate::base::{Id, PointId, PointSet};

/// How many of a dropped member's rarest points vote for its stand-ins, and for how many holders each.
const VOTERS: usize = 32;
/// How many holders can be looked at in the time of one binary search in a member's points.
const SEARCH_COST: usize = 64;

/// A member that is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Kept {
    /// Its place in [`Suite::members`].
    pub member: usize,
    /// How many points it covers that none before it does.
    pub added: usize,
    /// The points that no other kept member covers.
    pub unique: Vec<PointId>,
}

/// A member that is not needed, or does not fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropped {
    /// Its place in [`Suite::members`].
    pub member: usize,
    /// A few kept members that together cover all its points but the lost ones, as places among the kept.
    /// Empty unless the request asks for them.
    pub stand_ins: Vec<usize>,
    /// How many of its points no kept member covers.
    pub lost: usize,
}

/// Describes the `chosen` members, in their order, and then the others that are not set apart.
pub(super) fn explain(suite: &Suite, chosen: &[u32], with_stand_ins: bool) -> (Vec<Kept>, Vec<Dropped>) {
    let rows: Rows<u32> = chosen.iter().map(|member| suite.points[member.index()].iter().copied()).collect();
    let holders = rows.transposed(suite.weights.len());
    let describe = |(place, member): (usize, &u32)| {
        let points = rows[place].iter().map(|point| point.index());
        let added = points.clone().filter(|&point| holders[point][0].index() == place).count();
        let unique = points.filter(|&point| holders[point].len() == 1).map(PointId::at).collect();
        Kept { member: member.index(), added, unique }
    };
    let kept = chosen.par_iter().enumerate().map(describe).collect();

    let ids = |place: usize| rows[place].iter().map(|point| PointId::at(point.index())).collect();
    let lookup_cost = if is_sparse(rows.items().len(), rows.len() * holders.len()) { SEARCH_COST } else { 1 };
    let cast = Cast { sets: (0..rows.len()).into_par_iter().map(ids).collect(), holders, lookup_cost };
    let mut is_listed = suite.is_apart.clone();
    chosen.iter().for_each(|member| is_listed[member.index()] = true);
    let others = (0..suite.members.len()).into_par_iter().filter(|&member| !is_listed[member]);
    let replace = |votes: &mut Vec<u32>, member: usize| match with_stand_ins {
        true => cast.replace(member, suite, votes),
        false => {
            let lost = suite.points[member].iter().filter(|point| cast.holders[point.index()].is_empty()).count();
            Dropped { member, stand_ins: Vec::new(), lost }
        }
    };
    let dropped = others.map_init(|| vec![0; chosen.len()], replace);
    (kept, dropped.collect())
}

/// The kept members, by their places.
struct Cast {
    sets: Vec<PointSet>,
    holders: Rows<u32>,
    /// What asking one of `sets` about a point takes, in holders looked at.
    lookup_cost: usize,
}

impl Cast {
    /// Covers a member's points in one pass, rarest first, as those leave the least choice. Each uncovered point
    /// brings in the holder that most of the rare points vote for. `votes` is scratch space, zero before and after.
    fn replace(&self, member: usize, suite: &Suite, votes: &mut [u32]) -> Dropped {
        const CHOSEN: u32 = u32::MAX;
        // Fetching every first holder now lets the cache misses overlap, which the loop below would take one by one.
        let held = |&point: &u32| {
            let holders = &self.holders[point.index()];
            Some((holders, *holders.first()?, point))
        };
        let mut points: Vec<(&[u32], u32, u32)> = suite.points[member].iter().filter_map(held).collect();
        let (lost, voters) = (suite.points[member].len() - points.len(), points.len().min(VOTERS));
        let rarity = |&(holders, _, point): &(&[u32], u32, u32)| (holders.len(), point);
        if voters < points.len() {
            points.select_nth_unstable_by_key(voters, rarity);
        }
        points[..voters].sort_unstable_by_key(rarity);
        let ballots =
            points[..voters].iter().flat_map(|(holders, ..)| holders.iter().take(VOTERS).map(|place| place.index()));
        ballots.clone().for_each(|place| votes[place] += 1);

        let mut stand_ins: Vec<usize> = Vec::new();
        for &(holders, first, point) in &points {
            let places = holders.iter().map(|place| place.index());
            let is_covered = match stand_ins.len() * self.lookup_cost < holders.len() {
                _ if votes[first.index()] == CHOSEN => true,
                true => stand_ins.iter().any(|&place| self.sets[place].contains(PointId::at(point.index()))),
                false => places.clone().any(|place| votes[place] == CHOSEN),
            };
            if !is_covered && let Some(place) = places.rev().max_by_key(|&place| votes[place]) {
                votes[place] = CHOSEN;
                stand_ins.push(place);
            }
        }
        ballots.chain(stand_ins.iter().copied()).for_each(|place| votes[place] = 0);
        Dropped { member, stand_ins, lost }
    }
}
