//! Every algorithm and bound against brute force, on small random problems.

use fastrand::Rng;

use super::state::State;
use super::*;
use crate::base::Id;
use crate::base::error::Error;
use crate::history::RateList;

/// A problem that can be enumerated, with its own plain arithmetic.
#[derive(Debug)]
struct Case {
    rates: Vec<Vec<f64>>,
    costs: Vec<f64>,
    weights: Vec<f64>,
    request: Request,
}

impl Case {
    fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (tests, points) = (random.usize(1..5), random.usize(1..9));
        let rate = |random: &mut Rng| [0.0, 0.0, 1.0, 0.5, random.f64(), 0.1 * random.f64()][random.usize(..6)];
        let rates = (0..tests).map(|_| (0..points).map(|_| rate(&mut random)).collect()).collect();
        let costs: Vec<f64> =
            (0..tests).map(|_| [0.0, 1.0, 2.0, 3.0, 0.3 + 4.0 * random.f64()][random.usize(..5)]).collect();
        let weights = (0..points).map(|_| [1.0, 1.0, 1.0, 2.5, 0.0][random.usize(..5)]).collect();
        let min: Vec<u64> = (0..tests).map(|_| u64::from(random.u8(..6) == 0)).collect();
        let max = min.iter().map(|min| min + [0, 2, 7, 7, 7][random.usize(..5)]).collect();
        let spent: f64 = min.iter().zip(&costs).map(|(&min, cost)| min as f64 * cost).sum();
        let (runs, cost) = (min.iter().sum::<u64>() + random.u64(..9), spent + f64::from(random.u8(..14)));
        let (runs, cost) = [(Some(runs), None), (None, Some(cost)), (Some(runs), Some(cost))][random.usize(..3)];
        let earlier = vec![(0..tests).map(|_| random.u64(1..4)).collect()];
        Self { rates, costs, weights, request: Request { runs, cost, min, max, earlier, ..Request::default() } }
    }

    fn model(&self) -> Model {
        let lists: Vec<RateList> = self.rates.iter().map(|row| (0..).zip(row.iter().copied()).collect()).collect();
        Model::from_lists(&lists, &self.costs, &self.weights).unwrap()
    }

    fn solve(&self, request: &Request) -> Result<Plan> {
        plan(&self.model(), request, &Watch::default())
    }

    fn chance(&self, runs: &[u64], point: usize) -> f64 {
        1.0 - self.rates.iter().zip(runs).map(|(row, &runs)| (1.0 - row[point]).powi(runs as i32)).product::<f64>()
    }

    fn value(&self, runs: &[u64]) -> f64 {
        self.weights.iter().enumerate().map(|(point, weight)| weight * self.chance(runs, point)).sum()
    }

    fn price(&self, runs: &[u64], currency: Currency) -> f64 {
        runs.iter()
            .zip(&self.costs)
            .map(|(&runs, &cost)| runs as f64 * if currency == Currency::Cost { cost } else { 1.0 })
            .sum()
    }

    /// Every plan within a request's limits.
    fn plans(&self, request: &Request) -> Vec<Vec<u64>> {
        let mut plans = vec![Vec::new()];
        for (&min, &max) in request.min.iter().zip(&request.max) {
            plans = plans.iter().flat_map(|plan| (min..=max).map(move |runs| [plan, &[runs][..]].concat())).collect();
        }
        plans.retain(|plan| {
            request.runs.is_none_or(|runs| plan.iter().sum::<u64>() <= runs)
                && request.cost.is_none_or(|cost| self.price(plan, Currency::Cost) <= cost + 1e-12)
        });
        plans
    }

    /// Checks a goal against the cheapest of all plans that `meets` it.
    fn check_goal(&self, request: &Request, meets: impl Fn(&[u64]) -> bool) {
        let plans = self.plans(request);
        let cheapest =
            plans.iter().filter(|plan| meets(plan)).map(|plan| self.price(plan, request.currency)).reduce(f64::min);
        match (self.solve(request), cheapest) {
            (Ok(plan), Some(cheapest)) => {
                let price = self.price(&plan.runs, request.currency);
                assert!(plans.contains(&plan.runs) && meets(&plan.runs), "{plan:?} {request:?} {self:?}");
                assert!(plan.bound <= cheapest + 1e-6, "{plan:?} {cheapest} {request:?} {self:?}");
                if request.algorithm == Algorithm::Convex {
                    assert!(price <= cheapest + 1e-9, "{plan:?} {cheapest} {request:?} {self:?}");
                }
            }
            (Err(Error::Unreachable(_)), None) => {}
            (answer, _) => panic!("{answer:?} {cheapest:?} {request:?} {self:?}"),
        }
    }
}

#[test]
fn every_algorithm_keeps_its_limits_and_the_default_is_optimal() {
    for case in (0..1500).map(Case::random) {
        let plans = case.plans(&case.request);
        let best = plans.iter().map(|plan| case.value(plan)).fold(0.0, f64::max);
        for algorithm in Algorithm::ALL {
            let plan = case.solve(&Request { algorithm, ..case.request.clone() }).unwrap();
            assert!(plans.contains(&plan.runs), "{algorithm:?} {plan:?} {case:?}");
            assert!((plan.expected - case.value(&plan.runs)).abs() < 1e-12, "{algorithm:?} {plan:?} {case:?}");
            assert!(plan.bound >= best - 1e-12, "{algorithm:?} {plan:?} {best} {case:?}");
            if algorithm == Algorithm::Convex {
                assert!(plan.expected >= best - 1e-8 && plan.optimal, "{plan:?} {best} {case:?}");
            }
        }
    }
}

#[test]
fn lazy_greedy_chooses_as_plain_greedy_does() {
    for case in (0..500).map(Case::random).filter(|case| case.request.cost.is_none()) {
        let mut runs = case.request.min.clone();
        while runs.iter().sum::<u64>() < case.request.runs.unwrap() {
            let with =
                |test: usize| (0..runs.len()).map(|other| runs[other] + u64::from(other == test)).collect::<Vec<_>>();
            let next = (0..runs.len()).filter(|&test| runs[test] < case.request.max[test]).map(with);
            let Some(next) = next.reduce(|a, b| if case.value(&b) > case.value(&a) + 1e-13 { b } else { a }) else {
                break;
            };
            runs = next;
        }
        let plan = case.solve(&Request { algorithm: Algorithm::Greedy, ..case.request.clone() }).unwrap();
        assert!((plan.expected - case.value(&runs)).abs() < 1e-9, "{plan:?} {runs:?} {case:?}");
    }
}

#[test]
fn annealed_and_best_single_reach_their_own_optima() {
    for case in (0..500).map(Case::random) {
        let (model, plans) = (case.model(), case.plans(&case.request));
        let problem = Problem::with_budget(&model, &case.request).unwrap();
        let values = baselines::annealed_values(&problem);
        let linear = |plan: &Vec<u64>| plan.iter().zip(&values).map(|(&runs, value)| runs as f64 * value).sum::<f64>();
        let allowed = plans.iter().filter(|plan| plan.iter().zip(&problem.max).all(|(runs, max)| runs <= max));
        assert!(linear(&baselines::annealed(&problem)) >= allowed.map(linear).fold(0.0, f64::max) - 1e-6, "{case:?}");

        let single = |plan: &&Vec<u64>| plan.iter().zip(&problem.min).filter(|(runs, min)| runs != min).count() <= 1;
        let best = plans.iter().filter(single).map(|plan| case.value(plan)).fold(0.0, f64::max);
        assert!((case.value(&baselines::best_single(&problem)) - best).abs() < 1e-8, "{case:?}");
    }
}

#[test]
fn coverage_goals_are_met_at_the_least_price() {
    for seed in 0..600 {
        let (case, share) = (Case::random(seed), [0.0, 0.31, 0.62, 0.83, 1.0][seed as usize % 5]);
        let total: f64 = case.weights.iter().sum();
        let currency = [Currency::Runs, Currency::Cost][seed as usize % 2];
        let mut request = Request { goal: Goal::Coverage(share), currency, ..case.request.clone() };
        if seed % 3 > 0 {
            (request.runs, request.cost) = (None, None);
        }
        let is_certain =
            |plan: &[u64], point: usize| case.rates.iter().zip(plan).any(|(row, &runs)| runs > 0 && row[point] == 1.0);
        case.check_goal(&request, |plan| match share {
            1.0 => (0..case.weights.len()).all(|point| case.weights[point] == 0.0 || is_certain(plan, point)),
            _ => case.value(plan) >= share * total - 1e-9,
        });
    }
}

#[test]
fn every_point_gets_its_probability_at_the_least_price() {
    for seed in 0..900 {
        let (case, chance) = (Case::random(seed), [0.0, 0.2, 0.5, 0.75, 1.0][seed as usize % 5]);
        let currency = [Currency::Runs, Currency::Cost][seed as usize % 2];
        let algorithm = [Algorithm::Convex, Algorithm::Greedy, Algorithm::Uniform][seed as usize % 3];
        let request =
            Request { goal: Goal::Each(chance), currency, algorithm, runs: None, cost: None, ..case.request.clone() };
        case.check_goal(&request, |plan| {
            (0..case.weights.len()).all(|point| {
                let rates = || case.rates.iter().map(|row| row[point]);
                let is_certain = rates().zip(plan).any(|(rate, &runs)| runs > 0 && rate == 1.0);
                case.weights[point] == 0.0
                    || rates().all(|rate| rate == 0.0)
                    || if chance < 1.0 { case.chance(plan, point) >= chance - 1e-9 } else { is_certain }
            })
        });
    }
}

#[test]
fn incremental_state_matches_a_recount() {
    for seed in 0..200 {
        let (case, mut random) = (Case::random(seed), Rng::with_seed(seed));
        let model = case.model();
        let problem = Problem::with_budget(&model, &case.request).unwrap();
        let mut state = State::new(&problem, problem.start());
        for _ in 0..30 {
            let test = random.usize(problem.tests());
            let change = random.i64(-(state.draft.runs[test].min(3) as i64)..=3);
            let before = case.value(&state.draft.runs);
            let promised = if change < 0 { -state.loss(test) } else { state.gain(test) };
            state.add(test, change);
            let after = case.value(&state.draft.runs);
            assert!((model.reachable_weight() - state.total_missed() - after).abs() < 1e-9, "{case:?}");
            assert!(change.abs() != 1 || (after - before - promised).abs() < 1e-9, "{case:?}");
            assert!((state.draft.cost - model.cost_of(&state.draft.runs)).abs() < 1e-9);
        }
    }
}

/// Too large to enumerate: skewed rates, some of them certain, and costs 20 times apart.
fn middling(seed: u64, tests: usize, points: usize) -> Model {
    let mut random = Rng::with_seed(seed);
    let density = 0.05 + 0.5 * random.f64();
    let rate = |random: &mut Rng| if random.f64() < density { (1.05 * random.f64().powi(4)).min(1.0) } else { 0.0 };
    let rates: Vec<Vec<f64>> = (0..tests).map(|_| (0..points).map(|_| rate(&mut random)).collect()).collect();
    Model::from_table(&rates, &(0..tests).map(|_| 20f64.powf(random.f64()).round()).collect::<Vec<_>>()).unwrap()
}

#[test]
fn no_algorithm_beats_the_default_on_middling_problems() {
    for seed in 0..12 {
        let (model, runs) = (middling(seed, 30, 100), 5 + 3 * seed);
        let (runs, cost) = [(Some(runs), None), (None, Some(5.0 * runs as f64)), (Some(runs), Some(4.0 * runs as f64))]
            [seed as usize % 3];
        let contenders = compare(&model, &Request { runs, cost, ..Request::default() }, &Watch::default()).unwrap();
        let expected = |contender: &Contender| contender.outcome.as_ref().unwrap().0.expected;
        for rival in &contenders[1..] {
            assert!(expected(rival) <= expected(&contenders[0]) + 1e-9, "seed {seed}: {:?}", rival.algorithm);
        }
    }
}

#[test]
fn huge_budgets_are_spent_and_free_tests_stop() {
    let model = middling(1, 30, 100);
    let huge = plan(&model, &Request { runs: Some(MAX_RUNS), ..Request::default() }, &Watch::default()).unwrap();
    assert!(huge.total_runs() == MAX_RUNS && huge.optimal);

    let model = Model::from_table(&[[0.5, 0.0], [0.0, 0.5]], &[0.0, 1.0]).unwrap();
    let free = plan(&model, &Request { cost: Some(2.0), ..Request::default() }, &Watch::default()).unwrap();
    assert_eq!(free.runs, [34, 2]);
    assert!(free.bound >= 1.75);
}

#[test]
fn the_thread_count_does_not_change_the_plan() {
    let model = middling(3, 300, 4000);
    let request = Request { cost: Some(300.0), ..Request::default() };
    let [one, many] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| plan(&model, &request, &Watch::default()).unwrap())
    });
    assert_eq!(one, many);
}

#[test]
fn a_cancelled_search_gives_a_valid_plan_and_a_bound_that_holds() {
    let (watch, mut goals_met) = (Watch::default(), 0);
    watch.cancel();
    for case in (0..200).map(Case::random) {
        let (model, plans) = (case.model(), case.plans(&case.request));
        let best = plans.iter().map(|runs| case.value(runs)).fold(0.0, f64::max);
        for algorithm in Algorithm::ALL {
            let plan = plan(&model, &Request { algorithm, ..case.request.clone() }, &watch).unwrap();
            assert!(plans.contains(&plan.runs) && plan.bound >= best - 1e-6, "{algorithm:?} {plan:?} {case:?}");
        }
        for goal in [Goal::Coverage(0.4), Goal::Each(0.6)] {
            let request = Request { goal, ..case.request.clone() };
            match (plan(&model, &request, &watch), case.solve(&request)) {
                (Ok(cut_short), Ok(finished)) => {
                    let meets_goal = match goal {
                        Goal::Coverage(share) => cut_short.expected >= share * model.total_weight() - 1e-6,
                        _ => (model.points().filter(|&point| model.is_reachable(point)))
                            .all(|point| case.chance(&cut_short.runs, point.index()) >= 0.6 - 1e-6),
                    };
                    assert!(meets_goal && plans.contains(&cut_short.runs), "{goal:?} {cut_short:?} {case:?}");
                    assert!(cut_short.bound <= finished.cost + 1e-6, "{goal:?} {cut_short:?} {case:?}");
                    goals_met += 1;
                }
                (Err(Error::Cancelled), _) | (Err(Error::Unreachable(_)), Err(Error::Unreachable(_))) => {}
                answers => panic!("{goal:?} {answers:?} {case:?}"),
            }
        }
    }
    assert!(goals_met > 50, "{goals_met}");
}
