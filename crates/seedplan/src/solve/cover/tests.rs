//! Answers and bounds against brute force, and incremental state against a recount.

use std::time::Duration;

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::best::Best;
use super::lagrange::{Pace, Relaxation, first_prices};
use super::tree::Tree;
use super::*;
use crate::base::error::Error;

#[derive(Clone, Debug)]
struct Case {
    sets: Rows<u32>,
    costs: Vec<f64>,
    weights: Vec<f64>,
    pinned: Vec<u32>,
    times: u32,
    goal: Goal,
}

impl Case {
    fn instance(&self) -> Instance<'_> {
        let Self { sets, costs, weights, pinned, times, .. } = self;
        Instance { sets, costs, weights, pinned, times: *times }
    }

    fn covered(&self, chosen: &[u32]) -> f64 {
        let holders = |point: u32| chosen.iter().filter(|&&set| self.sets[set as usize].contains(&point)).count();
        (0..).zip(&self.weights).map(|(point, weight)| weight * holders(point).min(self.times as usize) as f64).sum()
    }

    /// The cost, or the negated coverage, of a selection that meets the goal.
    fn objective(&self, chosen: &[u32]) -> Option<f64> {
        let spent: f64 = chosen.iter().map(|&set| self.costs[set as usize]).sum();
        let (feasible, objective) = match self.goal {
            Goal::Cheapest { part } => {
                let all: Vec<u32> = (0..self.sets.len() as u32).collect();
                (self.covered(chosen) >= part * self.covered(&all) - 1e-9, spent)
            }
            Goal::Most { count, cost } => (
                count.is_none_or(|count| chosen.len() <= count) && cost.is_none_or(|cost| spent <= cost + 1e-9),
                -self.covered(chosen),
            ),
        };
        (feasible && self.pinned.iter().all(|set| chosen.contains(set))).then_some(objective)
    }

    fn brute_force(&self) -> Option<f64> {
        let subset = |mask: u32| (0..self.sets.len() as u32).filter(|set| mask >> set & 1 == 1).collect::<Vec<_>>();
        (0..1 << self.sets.len()).filter_map(|mask| self.objective(&subset(mask))).min_by(f64::total_cmp)
    }

    /// The problem as the searches get it, with no reduction.
    fn unreduced(&self) -> Problem {
        let mut problem = self.instance().problem(self.goal).narrowed(&vec![Fate::Free; self.sets.len()]).unwrap();
        problem.problem.sunk = 0.0;
        problem.problem
    }
}

/// Equal, whole, decimal or arbitrary numbers, some of them zero.
fn numbers(len: usize) -> impl Strategy<Value = Vec<f64>> {
    prop_oneof![
        Just(vec![1.0; len]),
        vec((0..12).prop_map(f64::from), len),
        vec((0..40).prop_map(|tenths| f64::from(tenths) / 10.0), len),
        vec(0.5..3.0, len),
    ]
}

fn cases() -> impl Strategy<Value = Case> {
    let halves = (0..24).prop_map(|halves| f64::from(halves) / 2.0);
    let goal = prop_oneof![
        Just(Goal::Cheapest { part: 1.0 }),
        (0..20).prop_map(|twentieths| Goal::Cheapest { part: f64::from(twentieths) / 20.0 }),
        (prop::option::of(0..6usize), prop::option::of(halves)).prop_map(|(count, cost)| Goal::Most { count, cost }),
    ];
    (1..=11usize, 1..=14usize, goal).prop_flat_map(|(sets, points, goal)| {
        let rows = vec(btree_set(0..points as u32, 0..=points.min(6)), sets);
        let pinned = prop_oneof![3 => Just(Vec::new()), 1 => vec(0..sets as u32, 1..3)];
        let times = prop_oneof![2 => Just(1u32), 1 => 2..4u32];
        (rows, numbers(sets), numbers(points), pinned, times).prop_map(move |(rows, costs, weights, pinned, times)| {
            Case { sets: rows.into_iter().collect(), costs, weights, pinned, times, goal }
        })
    })
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn answers_and_bounds_agree_with_brute_force(case in cases()) {
        let (running, cancelled) = (Watch::default(), Watch::default());
        cancelled.cancel();
        let optimum = case.brute_force();
        for (algorithm, watch, must_prove) in [
            (Algorithm::Exact, &running, true),
            (Algorithm::Exact, &cancelled, false),
            (Algorithm::Greedy, &running, false),
            (Algorithm::FutureAware, &running, false),
        ] {
            let answer = solve(case.instance(), case.goal, algorithm, 0, watch);
            let Some(optimum) = optimum else {
                prop_assert!(matches!(answer, Err(Error::Invalid { .. })), "{:?}", answer);
                continue;
            };
            let solution = answer.unwrap();
            let objective = case.objective(&solution.chosen).expect("the answer meets the goal");
            let bound = if matches!(case.goal, Goal::Most { .. }) { -solution.bound } else { solution.bound };
            prop_assert!((solution.covered - case.covered(&solution.chosen)).abs() < 1e-9);
            prop_assert!(bound <= optimum + 1e-8, "{:?} against {}", solution, optimum);
            prop_assert!(solution.optimal || !must_prove);
            prop_assert!(!solution.optimal || objective <= optimum + 1e-8, "{:?} against {}", solution, optimum);
        }
    }

    /// Small problems rarely get past the reductions and heuristics, so the tree is also tested without them.
    #[test]
    fn the_tree_alone_finds_the_optimum(case in cases()) {
        let case = Case { pinned: Vec::new(), ..case };
        let problem = case.unreduced();
        let mut best = Best::trivial(&problem);
        let mut tree = Tree::new(Residual::whole(problem.clone()), &Relaxation::at(&problem, first_prices(&problem)));
        tree.explore(&problem, &mut best, usize::MAX, &Watch::default());
        let offset = if matches!(case.goal, Goal::Most { .. }) { problem.missed(&[]) } else { 0.0 };
        prop_assert_eq!(tree.bound(), f64::INFINITY);
        prop_assert!((best.loss - offset - case.brute_force().unwrap()).abs() < 1e-8);
    }

    #[test]
    fn reduced_costs_bound_every_selection(case in cases()) {
        let problem = case.unreduced();
        let mut relaxation = Relaxation::at(&problem, first_prices(&problem));
        let pace = Pace { steps: 60, patience: 60, least_progress: 0.0 };
        relaxation.ascend(&problem, Best::trivial(&problem).loss, pace, &Watch::default());
        for mask in 0..1u32 << problem.sets.len() {
            let chosen: Vec<u32> = (0..problem.sets.len() as u32).filter(|set| mask >> set & 1 == 1).collect();
            let against = (0..).zip(&relaxation.reduced_costs).filter(|(set, cost)| chosen.contains(set) == (**cost > 0.0));
            let bound = relaxation.bound + against.map(|(_, cost)| cost.abs()).sum::<f64>();
            prop_assert!(problem.loss(&chosen).is_none_or(|loss| loss >= bound - 1e-9));
        }
    }

    #[test]
    fn incremental_scores_match_a_recount(case in cases(), moves in vec((0..100usize, any::<bool>()), 1..40)) {
        let problem = case.unreduced();
        let mut worth = vec![1.0; problem.points()];
        let mut state = State::new(&problem, &worth, &[]);
        for (set, raise) in moves.into_iter().filter_map(|(n, raise)| Some((n.checked_rem(problem.sets.len())?, raise))) {
            if state.chosen.contains(set) { state.remove(set) } else { state.add(set) }
            if raise {
                state.short.list().iter().for_each(|&point| worth[point as usize] += 1.0);
                state.raise_short_points();
            }
            let chosen = state.chosen.list();
            let counts = tally(&problem.sets, chosen.iter().map(|&set| set as usize), problem.points());
            let worth_below = |set: usize, extra: u32| -> f64 {
                let points = problem.sets[set].iter().map(|&point| point as usize);
                points.filter(|&point| counts[point] < problem.demands[point] + extra).map(|point| worth[point]).sum()
            };
            for set in 0..problem.sets.len() {
                prop_assert_eq!(state.gains[set], worth_below(set, 0));
                prop_assert!(!state.chosen.contains(set) || state.losses[set] == worth_below(set, 1));
            }
            prop_assert!((0..problem.points()).all(|p| state.short.contains(p) == (counts[p] < problem.demands[p])));
            prop_assert!((state.missed - problem.missed(chosen)).abs() + (state.cost - problem.cost(chosen)).abs() < 1e-9);
        }
    }
}

/// Large enough to need local search and branching.
fn random_case(seed: u64, goal: Goal) -> Case {
    let mut rng = fastrand::Rng::with_seed(seed);
    let sets = (0..90).map(|_| (0..70).filter(|_| rng.u32(..9) == 0).collect::<Vec<u32>>()).collect();
    let costs = (0..90).map(|_| 2.0 + rng.f64()).collect();
    Case { sets, costs, weights: vec![1.0; 70], pinned: Vec::new(), times: 1, goal }
}

#[test]
fn sweeps_reach_the_bound_of_a_long_ascent() {
    let (watch, pace) = (Watch::default(), Pace { steps: 3000, patience: 3000, least_progress: 0.0 });
    for times in [1, 2] {
        let problem = Case { times, ..random_case(4, Goal::Cheapest { part: 1.0 }) }.unreduced();
        let mut swept = Relaxation::at(&problem, first_prices(&problem));
        let mut ascended = swept.clone();
        ascended.ascend(&problem, problem.cost(&greedy::plain(&problem)), pace, &watch);
        (0..4).for_each(|_| swept.sweep(&problem, 15, &watch));
        assert!((swept.bound / ascended.bound - 1.0).abs() < 0.03, "{} and {}", swept.bound, ascended.bound);
    }
}

#[test]
fn the_answer_does_not_depend_on_the_thread_count() {
    for goal in [Goal::Cheapest { part: 1.0 }, Goal::Cheapest { part: 0.7 }, Goal::Most { count: Some(6), cost: None }]
    {
        let case = random_case(1, goal);
        let [alone, together] = [1, 4].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| solve(case.instance(), goal, Algorithm::Exact, 7, &Watch::default()).unwrap())
        });
        assert!(alone.optimal);
        assert_eq!(alone, together);
    }
}

#[test]
fn a_time_limit_ends_a_hard_search_with_a_cover() {
    // The lines of the affine space AG(4, 3) are a Steiner triple system, whose cover is famously hard to prove.
    let third = |a: u32, b: u32| (0..4).map(|d| 3u32.pow(d)).map(|p| (6 - a / p % 3 - b / p % 3) % 3 * p).sum::<u32>();
    let pairs = (0..81).flat_map(|a| (a + 1..81).map(move |b| (a, b)));
    let lines: Rows<u32> = pairs.map(|(a, b)| [a, b, third(a, b)]).filter(|line| line[2] > line[1]).collect();
    let (sets, weights) = (lines.transposed(81), vec![1.0; lines.len()]);
    let instance = Instance { sets: &sets, costs: &[1.0; 81], weights: &weights, pinned: &[], times: 1 };
    let watch = Watch::default().with_time_limit(Duration::from_millis(100));
    let solution = solve(instance, Goal::Cheapest { part: 1.0 }, Algorithm::Exact, 0, &watch).unwrap();
    assert_eq!((solution.covered, solution.optimal), (1080.0, false));
    assert!(solution.bound <= 61.0 && solution.cost >= 61.0, "the published optimum is 61");
}

#[test]
fn looking_ahead_avoids_the_trap_that_greedy_falls_into() {
    // Greedy starts with the widest set, and then needs three more for what it left.
    let sets: Rows<u32> = [vec![1, 2, 3, 5, 6, 7], vec![0, 1, 2, 8], vec![4, 5, 6, 9], vec![3, 7, 10, 11], vec![3, 7]]
        .into_iter()
        .collect();
    let instance = Instance { sets: &sets, costs: &[1.0; 5], weights: &[1.0; 12], pinned: &[], times: 1 };
    let covered = |algorithm| {
        solve(instance, Goal::Most { count: Some(3), cost: None }, algorithm, 0, &Watch::default()).unwrap().covered
    };
    assert_eq!([Algorithm::Greedy, Algorithm::FutureAware].map(covered), [10.0, 12.0]);
}

#[test]
fn a_budget_that_buys_everything_is_not_all_spent() {
    let case = random_case(2, Goal::Most { count: Some(80), cost: None });
    let cost = |goal| solve(case.instance(), goal, Algorithm::Exact, 0, &Watch::default()).unwrap().cost;
    assert_eq!(cost(case.goal), cost(Goal::Cheapest { part: 1.0 }));
}

#[test]
fn bad_instances_are_refused() {
    let good = random_case(3, Goal::Cheapest { part: 1.0 });
    let cases = [
        Case { costs: vec![f64::NAN; 90], ..good.clone() },
        Case { costs: vec![1.0], ..good.clone() },
        Case { weights: vec![-1.0; 70], ..good.clone() },
        Case { weights: vec![1.0], ..good.clone() },
        Case { pinned: vec![90], ..good.clone() },
        Case { goal: Goal::Cheapest { part: f64::NAN }, ..good },
    ];
    for case in cases {
        let answer = solve(case.instance(), case.goal, Algorithm::Exact, 0, &Watch::default());
        assert!(matches!(answer, Err(Error::Invalid { .. })), "{answer:?}");
    }
}
