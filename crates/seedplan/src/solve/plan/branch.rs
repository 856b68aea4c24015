//! Branch and bound on the relaxation. It proves small problems optimal, and narrows the gap of the others.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::best::{Incumbent, STAGE_WORK};
use super::problem::Problem;
use super::region::Region;
use super::relax::{self, Relaxed};
use super::{greedy, improve};

const NODE_ITERATIONS: usize = 25;
/// With room for fewer iterations than this, the tree would not get past its root.
const USEFUL_ITERATIONS: u64 = 500;

pub(super) fn search(problem: &Problem, root: Relaxed, best: &mut Incumbent) {
    if root.work / root.iterations as u64 * USEFUL_ITERATIONS > STAGE_WORK || best.rules_out(best.floor) {
        return;
    }
    let mut region = Region::new(problem);
    region.tighten();
    // Lowest floor first, and among equals the newest. Floors are not negative, so they order as their bits do.
    let mut open = BTreeMap::from([((root.floor.to_bits(), Reverse(0)), (region, root))]);
    let (mut work, mut nodes, mut closed_floor) = (0, 0, best.missed());
    while work < STAGE_WORK
        && !problem.should_stop()
        && let Some(entry) = open.first_entry().filter(|entry| !best.rules_out(entry.get().1.floor))
    {
        let (region, parent) = entry.remove();
        for mut child in halves(region, &parent) {
            if !child.tighten() {
                continue;
            }
            let mut relaxed = relax::solve(problem.model, &child, &parent.runs, |now| {
                let undecided = now.missed - now.floor > 0.1 * (best.missed() - now.missed).abs();
                best.rules_out(now.floor) || now.iterations == NODE_ITERATIONS || !undecided
            });
            relaxed.floor = relaxed.floor.max(parent.floor);
            work += relaxed.work;
            if !best.rules_out(relaxed.floor) {
                let rounded = improve::round(problem, &relaxed.runs);
                work += 2 * rounded.work;
                best.offer(greedy::finish(rounded));
            }
            if best.rules_out(relaxed.floor) || child.low == child.high {
                closed_floor = closed_floor.min(relaxed.floor);
            } else {
                nodes += 1;
                open.insert((relaxed.floor.to_bits(), Reverse(nodes)), (child, relaxed));
            }
        }
    }
    let open_floor = open.first_key_value().map_or(f64::INFINITY, |(_, (_, relaxed))| relaxed.floor);
    best.floor = best.floor.max(open_floor.min(closed_floor).min(best.missed()));
}

/// Splits a region at the test whose rounding costs most. A region of one plan has no halves.
fn halves<'a>(region: Region<'a>, relaxed: &Relaxed) -> Vec<Region<'a>> {
    let harm = |test: usize| {
        let fraction = relaxed.runs[test].fract();
        fraction * (1.0 - fraction) * (relaxed.curvatures[test] + 1e-9 * relaxed.missed)
    };
    let open = (0..region.low.len()).filter(|&test| region.low[test] < region.high[test]);
    let Some(test) = open.max_by(|&a, &b| harm(a).total_cmp(&harm(b))) else { return Vec::new() };
    let cut = relaxed.runs[test].floor().clamp(region.low[test], region.high[test] - 1.0);
    let (mut below, mut above) = (region.clone(), region);
    (below.high[test], above.low[test]) = (cut, cut + 1.0);
    vec![below, above]
}
