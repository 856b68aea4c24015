//! Reductions: they shrink a problem and keep at least one of its optimal selections.

use foldhash::HashMap;

use super::problem::{Aim, Fate, Problem, Residual, all_free, gather};
use crate::base::kernel::mix;
use crate::base::sparse::Rows;
use crate::base::watch::Watch;

/// The comparisons that a search for dominance starts with, and earns by each find. A fruitless one soon ends.
const FIRST_CREDIT: isize = 8_000_000;
const CREDIT_PER_FIND: isize = 1_000;
/// Below this many entries a pass is so quick that any progress is worth another.
const SMALL: usize = 20_000;

/// Applies every reduction until they stop paying.
pub(super) fn reduce(mut residual: Residual, watch: &Watch) -> Residual {
    loop {
        let before = residual.problem.entries();
        for rule in [twins_and_forced, dominated] {
            if watch.should_stop() {
                return residual;
            }
            if let Some(smaller) = rule(&mut residual.problem, watch).and_then(|fates| residual.narrowed(&fates)) {
                residual = smaller;
            }
        }
        let after = residual.problem.entries();
        if after == before || (after > SMALL && before - after < before / 20) {
            return residual;
        }
    }
}

/// Takes the sets that a point cannot do without or that use up nothing, and drops those over the budget.
pub(super) fn forced(problem: &Problem) -> Option<Vec<Fate>> {
    let available = problem.degrees();
    let tight: Vec<bool> =
        (0..problem.points()).map(|p| available[p] == problem.demands[p] && problem.is_mandatory(p)).collect();
    let any_tight = tight.contains(&true);
    let fate = |set: usize| match problem.aim {
        Aim::Most(budget) if !budget.allows(1, problem.costs[set]) => Fate::Drop,
        _ if problem.size(set) == 0.0 => Fate::Take,
        _ if any_tight && problem.sets[set].iter().any(|&point| tight[point as usize]) => Fate::Take,
        _ => Fate::Free,
    };
    if_any_decided((0..problem.sets.len()).map(fate).collect())
}

fn if_any_decided(fates: Vec<Fate>) -> Option<Vec<Fate>> {
    (!all_free(&fates)).then_some(fates)
}

/// Both rules share one narrowing, and neither needs each point's holders, which are slow to list.
fn twins_and_forced(problem: &mut Problem, _: &Watch) -> Option<Vec<Fate>> {
    let twins = merge_twin_points(problem);
    without_points(problem, &twins, forced(problem))
}

/// Each kind of dominance still holds once the other has been used, so both are sought at once.
fn dominated(problem: &mut Problem, watch: &Watch) -> Option<Vec<Fate>> {
    problem.holders();
    let (fates, points) = rayon::join(|| dominated_sets(problem, watch), || dominated_points(problem, watch));
    without_points(problem, &points, fates)
}

/// Clears the demands of points that no longer matter, so that narrowing to the fates given back removes them.
fn without_points(problem: &mut Problem, points: &[usize], fates: Option<Vec<Fate>>) -> Option<Vec<Fate>> {
    points.iter().for_each(|&point| problem.demands[point] = 0);
    fates.or_else(|| (!points.is_empty()).then(|| vec![Fate::Free; problem.sets.len()]))
}

/// Finds the points with the same holders and demand as an earlier one, and adds their weights to its.
fn merge_twin_points(problem: &mut Problem) -> Vec<usize> {
    // A sum of 128-bit hashes of the holders will not collide.
    let mut sums: Vec<u128> = problem.demands.iter().map(|&demand| demand.into()).collect();
    for (set, points) in (1..).zip(problem.sets.iter()) {
        let hash = u128::from(mix(set)) << 64 | u128::from(mix(!set));
        points.iter().for_each(|&point| sums[point as usize] = sums[point as usize].wrapping_add(hash));
    }
    let (mut firsts, mut twins) = (HashMap::default(), Vec::new());
    for (point, sum) in sums.into_iter().enumerate() {
        let first = *firsts.entry(sum).or_insert(point);
        if first != point {
            problem.weights[first] += problem.weights[point];
            twins.push(point);
        }
    }
    twins
}

/// Drops a set when supersets that cost no more can meet every demand on it.
fn dominated_sets(problem: &Problem, watch: &Watch) -> Option<Vec<Fate>> {
    let mut fates = vec![Fate::Free; problem.sets.len()];
    let mut inclusion = Inclusion::new(&problem.sets, problem.holders());
    // From the last, so that the first of several equal sets is the one to stay.
    for set in (0..problem.sets.len()).rev() {
        if inclusion.is_spent(set, watch) {
            break;
        }
        let needed = problem.sets[set].iter().map(|&point| problem.demands[point as usize]).max().unwrap_or(0) as usize;
        let eligible = |other: usize| problem.costs[other] <= problem.costs[set] && fates[other] == Fate::Free;
        if inclusion.supersets(set, eligible).take(needed).count() == needed {
            fates[set] = Fate::Drop;
        }
    }
    if_any_decided(fates)
}

/// The points whose demand is always met once that of some mandatory point is.
fn dominated_points(problem: &Problem, watch: &Watch) -> Vec<usize> {
    let mut implied = vec![false; problem.points()];
    let mut inclusion = Inclusion::new(problem.holders(), &problem.sets);
    for point in 0..problem.points() {
        if inclusion.is_spent(point, watch) {
            break;
        }
        if !implied[point] && problem.is_mandatory(point) {
            let eligible = |other: usize| !implied[other] && problem.demands[other] <= problem.demands[point];
            let found: Vec<usize> = inclusion.supersets(point, eligible).collect();
            found.into_iter().for_each(|other| implied[other] = true);
        }
    }
    (0..problem.points()).filter(|&point| implied[point]).collect()
}

/// Finds the rows that include a given row.
struct Inclusion<'a> {
    rows: &'a Rows<u32>,
    columns: &'a Rows<u32>,
    /// Each row folded into 256 bits, which rules out most pairs at a glance.
    signatures: Vec<[u64; 4]>,
    credit: isize,
}

impl<'a> Inclusion<'a> {
    fn new(rows: &'a Rows<u32>, columns: &'a Rows<u32>) -> Self {
        let signature = |row: &[u32]| {
            let mut bits = [0; 4];
            row.iter().for_each(|&item| bits[item as usize / 64 % 4] |= 1 << (item % 64));
            bits
        };
        Self { rows, columns, signatures: rows.iter().map(signature).collect(), credit: FIRST_CREDIT }
    }

    fn is_spent(&self, row: usize, watch: &Watch) -> bool {
        self.credit < 0 || (row.is_multiple_of(256) && watch.should_stop())
    }

    fn supersets(&mut self, row: usize, eligible: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
        let (rows, columns, signature) = (self.rows, self.columns, self.signatures[row]);
        // Every superset holds the row's rarest item.
        let candidates = rows[row].iter().map(|&item| &columns[item as usize]).min_by_key(|column| column.len());
        candidates.unwrap_or_default().iter().map(|&other| other as usize).filter(move |&other| {
            self.credit -= 1;
            let lacking = signature.iter().zip(self.signatures[other]).fold(0, |bits, (own, its)| bits | own & !its);
            if lacking != 0 || other == row || rows[other].len() < rows[row].len() || !eligible(other) {
                return false;
            }
            let mut rest = rows[other].iter();
            let included = rows[row].iter().all(|item| rest.find(|&its| its >= item) == Some(item));
            self.credit += if included { CREDIT_PER_FIND } else { -((rows[other].len() - rest.len()) as isize) / 4 };
            included
        })
    }
}

/// Splits a full cover into parts that share no point. Other aims tie all sets together, and stay whole.
pub(super) fn components(problem: &Problem) -> Vec<Residual> {
    let mut parts = Vec::new();
    let mut whole = problem.clone();
    whole.sunk = 0.0;
    if !problem.is_full_cover() {
        return vec![Residual::whole(whole)];
    }
    let (mut seen_sets, mut seen_points) = (vec![false; problem.sets.len()], vec![false; problem.points()]);
    let mut renumbered = vec![0; problem.points()];
    for start in 0..problem.points() {
        if std::mem::replace(&mut seen_points[start], true) {
            continue;
        }
        let (mut sets, mut points, mut next) = (Vec::new(), vec![start as u32], 0);
        while let Some(&point) = points.get(next).filter(|_| points.len() < problem.points()) {
            next += 1;
            for &set in &problem.holders()[point as usize] {
                if !std::mem::replace(&mut seen_sets[set as usize], true) {
                    sets.push(set);
                    let row = problem.sets[set as usize].iter();
                    points.extend(row.filter(|&&other| !std::mem::replace(&mut seen_points[other as usize], true)));
                }
            }
        }
        if points.len() == problem.points() {
            (whole.weights, whole.aim) = (vec![1.0; points.len()], Aim::Cheapest { spare: 0.0 });
            return vec![Residual::whole(whole)];
        }
        sets.sort_unstable();
        points.sort_unstable();
        points.iter().zip(0..).for_each(|(&point, index)| renumbered[point as usize] = index);
        let rows = sets.iter().map(|&set| problem.sets[set as usize].iter().map(|&p| renumbered[p as usize])).collect();
        let (costs, demands) = (gather(&problem.costs, &sets), gather(&problem.demands, &points));
        let part = Problem::new(rows, costs, demands, vec![1.0; points.len()], Aim::Cheapest { spare: 0.0 });
        parts.push(Residual { problem: part, sets, points, taken: Vec::new() });
    }
    parts
}
