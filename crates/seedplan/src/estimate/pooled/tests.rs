//! The estimator against simulated regressions whose true rates are known.

use std::fmt::Write;

use proptest::prelude::*;

use crate::base::watch::Watch;
use crate::base::{Id, PointId};
use crate::estimate::{Estimator, Model, estimate};
use crate::evidence::{Filter, Selection};
use crate::io::read::{ReadOptions, read};
use crate::solve::plan::{Request, plan};

fn model_of(tables: &[&str], filter: &Filter, estimator: Estimator) -> Model {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..tables.len()).map(|table| folder.path().join(format!("{table}.csv"))).collect();
    paths.iter().zip(tables).for_each(|(path, table)| std::fs::write(path, table).unwrap());
    let history = read(&paths, &ReadOptions::default(), &Watch::default()).unwrap().history;
    estimate(&history, &Selection::new(&history, filter).unwrap(), estimator).unwrap()
}

fn pooled(table: &str) -> Model {
    model_of(&[table], &Filter::default(), Estimator::Pooled)
}

/// True hit rates, by test and point.
struct Design {
    rates: Vec<Vec<f64>>,
    costs: Vec<f64>,
}

impl Design {
    /// Each test reaches the blocks of 200 points that `strength` gives it. Hazards span four powers of ten.
    fn new(tests: usize, blocks: usize, strength: impl Fn(usize, usize) -> f64) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let hazards: Vec<f64> =
            (0..blocks * 200).map(|_| 10_f64.powf(1.0 - 2.0 * (random.f64() + random.f64()))).collect();
        let rate = |test, point: usize| 1.0 - (-hazards[point] * strength(test, point / 200)).exp();
        let rates = (0..tests).map(|test| (0..hazards.len()).map(|point| rate(test, point)).collect()).collect();
        Self { rates, costs: vec![1.0; tests] }
    }

    /// Test 0 is long and broad. Each other test has a block of its own, and touches the next.
    fn mixed() -> Self {
        Self::new(12, 16, |test, block| match test {
            0 if block >= 6 => 2.0,
            1.. if block == test - 1 => 1.0,
            1.. if block == test || block > 11 => 0.1,
            _ => 0.0,
        })
    }

    fn run(&self, test: usize, random: &mut fastrand::Rng) -> Vec<bool> {
        self.rates[test].iter().map(|&rate| random.f64() < rate).collect()
    }

    /// A wide table with so many runs of each test, and each point repeated `burst` times.
    fn history(&self, runs: &[u64], burst: usize, seed: u64) -> String {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut table = String::from("test,seed,cost");
        (0..self.rates[0].len() * burst).for_each(|point| write!(table, ",p{point}").unwrap());
        for (test, seed) in runs.iter().enumerate().flat_map(|(test, &runs)| (0..runs).map(move |seed| (test, seed))) {
            write!(table, "\nt{test},{seed},{}", self.costs[test]).unwrap();
            table.extend(self.run(test, &mut random).iter().map(|&hit| if hit { ",1" } else { ",0" }.repeat(burst)));
        }
        table + "\n"
    }

    fn truth(&self) -> Model {
        Model::from_table(&self.rates, &self.costs).unwrap()
    }
}

fn best(model: &Model, cost: f64) -> Vec<u64> {
    plan(model, &Request { cost: Some(cost), ..Request::default() }, &Watch::default()).unwrap().runs
}

#[track_caller]
fn assert_near(value: f64, wanted: f64, tolerance: f64) {
    assert!((value / wanted - 1.0).abs() <= tolerance, "{value} is not within {tolerance} of {wanted}");
}

#[test]
fn three_seeds_give_better_plans_and_forecasts_than_raw_rates() {
    let design = Design::mixed();
    let (truth, mut regrets) = (design.truth(), [0.0; 2]);
    for seed in 0..4 {
        let table = design.history(&[3; 12], 1, seed);
        let models =
            [Estimator::Pooled, Estimator::Raw].map(|estimator| model_of(&[&table], &Filter::default(), estimator));
        let plans = models.each_ref().map(|model| best(model, 100.0));
        for (regret, plan) in regrets.iter_mut().zip(&plans) {
            *regret += truth.expected(&best(&truth, 100.0)) - truth.expected(plan);
        }
        assert_near(models[0].expected(&plans[0]), truth.expected(&plans[0]), 0.08);
        assert!(models[1].expected(&plans[1]) < 0.8 * truth.expected(&plans[1]));
    }
    assert!(regrets[0] < 0.7 * regrets[1], "{regrets:?}");
}

#[test]
fn one_run_is_forecast_to_cover_what_a_run_did_on_average() {
    let table = Design::mixed().history(&[1, 2, 3, 3, 3, 3, 3, 3, 3, 10, 30, 200], 1, 0);
    let (model, raw) = (pooled(&table), model_of(&[&table], &Filter::default(), Estimator::Raw));
    for test in 0..12 {
        let once: Vec<u64> = (0..12).map(|other| u64::from(other == test)).collect();
        assert_near(model.expected(&once), raw.expected(&once), 0.01);
    }
}

#[test]
fn uneven_history_gives_a_good_plan() {
    let design = Design::mixed();
    let truth = design.truth();
    let table = design.history(&[2, 300, 1, 3, 50, 1, 3, 3, 10, 2, 100, 3], 1, 0);
    let model = pooled(&table);
    let ours = best(&model, 100.0);
    assert!(
        truth.expected(&ours) > truth.expected(&best(&model_of(&[&table], &Filter::default(), Estimator::Raw), 100.0))
    );
    assert_near(truth.expected(&ours), truth.expected(&best(&truth, 100.0)), 0.03);
    assert_near(model.expected(&ours), truth.expected(&ours), 0.1);
}

#[test]
fn a_long_history_converges_on_the_truth() {
    let design = Design::new(3, 4, |test, block| [1.0, 0.2, 0.0][(test + block) % 3]);
    let (model, truth) = (pooled(&design.history(&[400; 3], 1, 0)), design.truth());
    for plan in [[1, 1, 1], [20, 0, 0], [5, 50, 200]] {
        assert_near(model.expected(&plan), truth.expected(&plan), 0.02);
    }
}

#[test]
fn tests_that_never_meet_lend_each_other_nothing() {
    let model = pooled(&Design::new(4, 4, |test, block| f64::from(test == block)).history(&[3; 4], 1, 0));
    let chances = model.chances(&[1000, 0, 0, 0]);
    let seen: Vec<_> = model.points().filter(|&point| model.is_reachable(point)).collect();
    assert!(seen.len() > 200);
    assert!(seen.iter().all(|point| (chances[point.index()] > 0.0) == (point.index() < 200)));
}

#[test]
fn a_cheap_test_that_reaches_nothing_rare_does_not_drain_the_budget() {
    let mut design = Design::mixed();
    design.rates[11] = design.rates[0].iter().map(|&rate| if rate > 0.3 { rate } else { 0.0 }).collect();
    design.costs[11] = 0.01;
    let runs = best(&pooled(&design.history(&[3; 12], 1, 0)), 100.0);
    assert!(runs[11] as f64 * design.costs[11] < 10.0, "{runs:?}");
}

#[test]
fn the_only_test_that_is_sure_of_a_point_is_not_traded_for_a_cheap_one() {
    // Test 0 is dear, and alone in hitting the first ten points. It shares the others with test 1, which varies.
    let mut design = Design::new(2, 2, |_, _| 1.0);
    (0..10).for_each(|point| (design.rates[0][20 * point], design.rates[1][20 * point]) = (1.0, 0.0));
    design.costs[0] = 20.0;
    for runs in [3, 10] {
        let model = pooled(&design.history(&[runs; 2], 1, 0));
        assert!(best(&model, 1000.0)[0] > 0, "from {runs} runs");
        assert!(model.chances(&[0, 100_000])[0] <= 0.9 + 1e-9, "from {runs} runs");
    }
}

#[test]
fn directed_tests_keep_their_exact_coverage() {
    let mut design = Design::mixed();
    design.rates.iter_mut().flatten().for_each(|rate| *rate = f64::from(*rate > 0.1));
    let (model, truth) = (pooled(&design.history(&[2; 12], 1, 0)), design.truth());
    for plan in [&[1; 12][..], &[1000; 12], &[0, 1000, 0, 1]] {
        assert_near(model.expected(plan), truth.expected(plan), 1e-3);
        let [low, high] = model.interval(plan).unwrap();
        assert!(high - low < 2.0, "{low} to {high}");
    }
}

#[test]
fn one_sample_is_directed_where_the_history_shows_that_it_repeats() {
    let new_points = |header: &str, labels: &[(&str, usize)]| {
        let rows = labels.iter().map(|&(label, block)| {
            (10 * block..10 * block + 10).map(|point| format!("{label},p{point}\n")).collect::<String>()
        });
        pooled(&format!("{header},point\n{}", rows.collect::<String>())).expected_new(&[100; 3])
    };
    assert!(new_points("test,seed", &[("a,1", 0), ("b,1", 1)]) > 1.0);
    assert_eq!(new_points("test", &[("a", 0), ("b", 1)]), 0.0);
    assert_eq!(new_points("test,seed,cycle", &[("a,1,x", 0), ("b,1,x", 1), ("a,1,y", 0), ("b,1,y", 1)]), 0.0);
    let mostly_repeated = [("a,1", 0), ("a,2", 0), ("b,1", 1), ("b,2", 1), ("c,1", 2)];
    assert_eq!(new_points("test,seed", &mostly_repeated), 0.0);
    assert!(new_points("test,seed", &mostly_repeated[2..]) > 1.0);
}

#[test]
fn the_interval_allows_for_all_that_one_run_cannot_show_of_a_test() {
    let design = Design::mixed();
    let (model, truth) = (pooled(&design.history(&[1; 12], 1, 0)), design.truth());
    let holds = |test: &usize| {
        let plan: Vec<u64> = (0..12).map(|other| 5 * u64::from(other == *test)).collect();
        let [low, high] = model.interval(&plan).unwrap();
        (low..=high).contains(&truth.expected(&plan))
    };
    assert!((0..12).filter(holds).count() >= 10);
}

#[test]
fn declared_points_cap_the_forecast_and_lists_of_hits_do_not() {
    let runs = [("a", 1, [0, 1, 2]), ("a", 2, [0, 3, 4]), ("b", 1, [0, 5, 6]), ("b", 2, [0, 5, 7])];
    let (mut wide, mut long) =
        (String::from("test,seed,p0,p1,p2,p3,p4,p5,p6,p7,p8\n"), String::from("test,seed,point\n"));
    for (test, seed, hits) in runs {
        let cells: String = (0..9).map(|point| if hits.contains(&point) { ",1" } else { ",0" }).collect();
        writeln!(wide, "{test},{seed}{cells}").unwrap();
        hits.iter().for_each(|point| writeln!(long, "{test},{seed},p{point}").unwrap());
    }
    let (wide, long, endless) = (pooled(&wide), pooled(&long), [1_000_000; 2]);
    assert_eq!((wide.total_weight(), wide.undeclared_weight()), (9.0, 0.0));
    assert!((8.5..=9.0 + 1e-9).contains(&wide.expected(&endless)));
    assert!(!wide.is_reachable(PointId::at(8)));
    assert!(long.expected_new(&endless) > 2.0);
    assert_near(long.total_weight(), 8.0 + long.expected_new(&endless), 1e-6);
}

#[test]
fn a_run_that_does_not_declare_a_point_is_no_evidence_about_it() {
    let old: String = (0..20).map(|seed| format!("a,{seed},1\nb,{seed},1\n")).collect();
    let tables = [&format!("test,seed,old\n{old}"), "test,seed,old,new\na,20,1,1\na,21,1,1\na,22,1,1\n"];
    let model = model_of(&tables, &Filter::default(), Estimator::Pooled);
    assert!(model.chances(&[1, 0])[1] > 0.99);
    assert_eq!(model.chances(&[0, 1000])[1], 0.0);
}

#[test]
fn the_interval_allows_for_common_points_that_a_varied_test_has_yet_to_hit() {
    // One test always hits all 100 points. Each of the other's three runs hits ten, `step` further on than the last.
    let high_end = |step: usize| {
        let broad = (0..30).flat_map(|seed| (0..100).map(move |point| format!("broad,{seed},p{point}\n")));
        let narrow = (0..3).flat_map(|seed| (0..10).map(move |at| format!("narrow,{seed},p{}\n", seed * step + at)));
        let table = String::from("test,seed,point\n") + &broad.chain(narrow).collect::<String>();
        pooled(&table).interval(&[0, 30]).unwrap()[1]
    };
    // Thirty runs that each hit a random tenth cover 96 points.
    assert!(high_end(10) >= 96.0, "{}", high_end(10));
    assert!(high_end(0) < 15.0, "{}", high_end(0));
}

#[test]
fn the_interval_holds_fresh_executions_even_when_points_come_in_bursts() {
    let design = Design::mixed();
    for burst in [1, 8] {
        let (mut random, mut held) = (fastrand::Rng::with_seed(9), 0);
        for seed in 0..20 {
            let [low, high] = pooled(&design.history(&[10; 12], burst, seed)).interval(&[4; 12]).unwrap();
            let runs: Vec<_> = (0..48).map(|run| design.run(run % 12, &mut random)).collect();
            let covered =
                (burst * (0..runs[0].len()).filter(|&point| runs.iter().any(|run| run[point])).count()) as f64;
            assert!(high - low < 0.2 * covered, "{low} to {high}");
            held += usize::from((low..=high).contains(&covered));
        }
        assert!(held >= 16, "{held} of 20 with bursts of {burst}");
    }
}

#[test]
fn weights_scale_the_forecast_and_its_interval() {
    let table = Design::mixed().history(&[3; 12], 1, 0);
    let filter = Filter { weights: vec![("*".into(), 5.0)], ..Filter::default() };
    let (plain, heavy) = (pooled(&table), model_of(&[&table], &filter, Estimator::Pooled));
    for (heavy, plain) in heavy.interval(&[9; 12]).unwrap().into_iter().zip(plain.interval(&[9; 12]).unwrap()) {
        assert_near(heavy, 5.0 * plain, 1e-9);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let table = Design::mixed().history(&[3; 12], 1, 0);
    let answer = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let model = pool.install(|| pooled(&table));
        (model.chances(&[7; 12]), model.interval(&[7; 12]))
    };
    assert_eq!(answer(1), answer(5));
}

proptest! {
    #[test]
    fn any_small_history_gives_a_sound_model(
        runs in prop::collection::vec((0..4_u8, prop::array::uniform6(any::<bool>()), prop::bool::weighted(0.2)), 1..40),
        plan in prop::array::uniform4(0..50_u64),
    ) {
        let mut table = String::from("test,seed,status,a,b,c,d,e,f\n");
        for (seed, (test, hits, failed)) in runs.iter().enumerate() {
            let cells: String = hits.iter().map(|&hit| if hit { ",1" } else { ",0" }).collect();
            writeln!(table, "t{test},{seed},{}{cells}", if *failed { "failed" } else { "passed" }).unwrap();
        }
        let model = pooled(&table);
        let ([low, high], expected) = (model.interval(&plan).unwrap(), model.expected(&plan));
        prop_assert!(0.0 <= low && low <= expected && expected <= high && high <= 6.0 + 1e-9, "{low} {expected} {high}");
        prop_assert!(model.chances(&plan).iter().all(|chance| (0.0..=1.0 + 1e-9).contains(chance)));
    }
}
