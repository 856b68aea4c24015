//! The solvers against brute force, and on choices whose answer is known.

use microlp::{ComparisonOp, OptimizationDirection, Problem};
use proptest::prelude::*;

use super::*;
use crate::base::exact::{Demand, compare, dot, separate};

const ELECTED: Request = Request { objective: Objective::Elected, time_limit: None };

fn choice(rows: impl IntoIterator<Item = (bool, Vec<f64>)>) -> Choice {
    let test = |(row, (chosen, scores))| Offered { name: format!("t{row}"), chosen, scores };
    Choice { name: "architect".into(), tests: rows.into_iter().enumerate().map(test).collect() }
}

fn choices(each: Vec<Choice>) -> Choices {
    Choices::new((0..each[0].tests[0].scores.len()).map(|k| format!("c{k}")).collect(), each).unwrap()
}

fn table<const N: usize>(chosen: &[[f64; N]], others: &[[f64; N]]) -> Choices {
    let rows = chosen.iter().map(|row| (true, row.to_vec())).chain(others.iter().map(|row| (false, row.to_vec())));
    choices(vec![choice(rows)])
}

fn elect(choices: &Choices) -> Learned<'_> {
    learn(choices, ELECTED, &Watch::default()).together
}

/// An architect who takes the top third by `weights`, with some `noise`.
fn simulated(tests: usize, weights: &[f64], noise: f64, seed: u64) -> Choice {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rows: Vec<_> = (0..tests).map(|_| weights.iter().map(|_| random.f64()).collect::<Vec<_>>()).collect();
    rows.sort_by_cached_key(|row| (-1e9 * (dot(weights, row) + noise * random.f64())) as i64);
    choice(rows.into_iter().enumerate().map(|(place, row)| (place < tests / 3, row)))
}

/// Whether weights on the `criteria` elect the chosen tests in `subset`, by another solver. Scores must be small.
fn is_electable(choices: &Choices, subset: u32, criteria: u32) -> bool {
    let mut program = Problem::new(OptimizationDirection::Minimize);
    let top = |k| if criteria >> k & 1 == 1 { 1e6 } else { 0.0 };
    let weights: Vec<_> = (0..choices.criteria().len()).map(|k| program.add_var(1.0, (0.0, top(k)))).collect();
    let chosen = choices.each().iter().flat_map(|choice| choice.chosen().map(move |test| (choice, test)));
    for (_, (choice, test)) in chosen.enumerate().filter(|(place, _)| subset >> place & 1 == 1) {
        for rival in choice.passed_over() {
            let lead = weights.iter().enumerate().map(|(k, &weight)| (weight, test.scores[k] - rival.scores[k]));
            program.add_constraint(lead.collect::<Vec<_>>(), ComparisonOp::Ge, 1.0);
        }
    }
    program.solve().is_ok()
}

/// Up to eight chosen tests in one or two choices. Few levels make ties and duplicates common.
fn small_choices() -> impl Strategy<Value = Choices> {
    (1..=4usize, 2..12u8, 1..=2usize).prop_flat_map(|(width, levels, groups)| {
        // Tenths are not exact in binary.
        let row = prop::collection::vec((0..levels).prop_map(|level| f64::from(i16::from(level) - 2) / 10.0), width);
        let rows = (prop::collection::vec(row.clone(), 1..=8 / groups), prop::collection::vec(row, 1..5));
        let one = rows.prop_map(|(chosen, others)| {
            choice(chosen.into_iter().map(|row| (true, row)).chain(others.into_iter().map(|row| (false, row))))
        });
        prop::collection::vec(one, groups).prop_map(choices)
    })
}

proptest! {
    #[test]
    fn the_most_are_elected_with_the_fewest_criteria(choices in small_choices()) {
        let (learned, all) = (elect(&choices), (1u32 << choices.criteria().len()) - 1);
        let electable: Vec<_> = (0..1u32 << learned.chosen).filter(|&subset| is_electable(&choices, subset, all)).collect();
        let most = electable.iter().map(|subset| subset.count_ones()).max().unwrap();
        prop_assert_eq!((learned.elected.len(), learned.bound), (most as usize, most as usize));

        let best = || electable.iter().filter(|subset| subset.count_ones() == most);
        let enough = (0..=all).filter(|&criteria| best().any(|&subset| is_electable(&choices, subset, criteria)));
        let used = learned.weights.iter().filter(|&&weight| weight > 0.0).count() as u32;
        prop_assert_eq!(Some(used), enough.map(u32::count_ones).min());
        prop_assert!(learned.weights.iter().all(|weight| weight.fract() == 0.0 && weight.is_sign_positive()));
    }

    #[test]
    fn hopeless_tests_are_those_that_no_weights_elect(choices in small_choices()) {
        let hopeless = learn(&choices, Request::default(), &Watch::default()).hopeless.swap_remove(0);
        let first = &choices.each()[0];
        for (place, test) in first.chosen().enumerate() {
            let found = hopeless.iter().find(|hopeless| hopeless.test == test.name);
            prop_assert_eq!(found.is_none(), is_electable(&choices, 1 << place, u32::MAX));
            let Some(found) = found else { continue };
            let named = first.passed_over().filter(|rival| found.outscored_by.contains(&rival.name.as_str()));
            let few = Choice { name: String::new(), tests: named.chain([test]).cloned().collect() };
            prop_assert!(!is_electable(&self::choices(vec![few]), 1, u32::MAX));
        }
    }

    #[test]
    fn whole_numbers_agree_with_another_solver(choices in small_choices()) {
        let demands = choices.each().iter().map(|choice| Demand {
            winners: choice.chosen().map(|test| &test.scores[..]).collect(),
            losers: choice.passed_over().map(|test| &test.scores[..]).collect(),
        });
        let weights = separate(&demands.collect::<Vec<_>>(), choices.criteria().len());
        prop_assert_eq!(weights.is_some(), is_electable(&choices, u32::MAX, u32::MAX));
        for (choice, weights) in choices.each().iter().zip(weights.iter().cycle()) {
            prop_assert_eq!(choice.elected(weights).count(), choice.chosen().count());
        }
    }

    /// Rows that nearly lie on one plane, as whole numbers, leave only slivers of weights.
    #[test]
    fn slivers_are_neither_missed_nor_invented(rows in prop::collection::vec((0..9i64, 0..9i64, -2..3i64), 4..9), power in 3..14u32) {
        let row = |&(a, b, off): &(i64, i64, i64)| [a, b, 20 - a - b].map(|x| x * 10i64.pow(power) + off * (x % 3)).map(|x| x as f64);
        let rows: Vec<_> = rows.iter().map(row).collect();
        let (others, chosen) = rows.split_at(3);
        let can_elect = |subset: &u32| {
            let winners = (0..chosen.len()).filter(|place| subset >> place & 1 == 1).map(|place| &chosen[place][..]);
            separate(&[Demand { winners: winners.collect(), losers: others.iter().map(|row| &row[..]).collect() }], 3).is_some()
        };
        let most = (0..1 << chosen.len()).filter(can_elect).map(u32::count_ones).max().unwrap() as usize;
        let choices = table(chosen, others);
        let learned = elect(&choices);
        prop_assert_eq!(learned.bound, most);
        prop_assert!(learned.is_optimal() || power > 4, "only weights of over 17 digits may stay unproven");
    }
}

#[test]
fn numbers_are_compared_as_the_decimals_that_they_print_as() {
    assert!(compare(&[1.0, 1.0], &[0.1, 0.2], &[0.3, 0.0]).is_eq());
    assert!(compare(&[1.0, 1.0], &[1e30, 1e-300], &[1e30, 0.0]).is_gt());
    assert!(compare(&[1e-300, 1.0], &[-1e-300, 5.0], &[0.0, 5.0]).is_lt());
}

#[test]
fn a_tie_is_not_a_lead() {
    // Under any weights, the chosen test is the mean of the other two.
    let choices = table(&[[0.2, 0.2]], &[[0.1, 0.3], [0.3, 0.1]]);
    let outcome = learn(&choices, ELECTED, &Watch::default());
    assert_eq!((outcome.together.bound, outcome.together.weights), (0, vec![0.0, 0.0]));
    assert_eq!((outcome.hopeless[0][0].outscored_by.len(), outcome.hopeless[0][0].on_every_criterion), (2, false));
}

#[test]
fn a_lead_in_the_fifteenth_digit_counts() {
    let choices = table(&[[0.2, 0.200000000000001]], &[[0.1, 0.3], [0.3, 0.1]]);
    assert_eq!((elect(&choices).weights, elect(&choices).elected), (vec![1.0, 1.0], vec!["t0"]));
}

#[test]
fn units_do_not_matter() {
    let choices = table(&[[2e25, 2.2e-9], [1e25, 3.1e-9]], &[[0.0, 3.9e-9], [3.9e25, 0.0]]);
    assert_eq!(elect(&choices).elected, ["t0", "t1"]);
}

#[test]
fn the_margin_is_wide() {
    // Any ratio from 1:3 to 3:1 elects it.
    assert_eq!(elect(&table(&[[3.0, 3.0]], &[[4.0, 0.0], [0.0, 4.0]])).weights, [1.0, 1.0]);
}

#[test]
fn a_search_that_is_cut_short_still_brackets_the_optimum() {
    let choices = choices(vec![simulated(150, &[3.0, 2.0, 1.0, 1.0, 0.0], 2.0, 1)]);
    let (whole, request) = (elect(&choices), Request { time_limit: Some(Duration::ZERO), ..ELECTED });
    let cut = learn(&choices, request, &Watch::default()).together;
    assert!(whole.is_optimal() && !cut.is_optimal());
    assert!((1..=whole.bound).contains(&cut.elected.len()) && whole.bound <= cut.bound);
}

#[test]
fn threads_do_not_change_the_answer() {
    let choices = choices((0..2).map(|seed| simulated(200, &[1.0; 6], 1.5, seed)).collect());
    for request in [ELECTED, Request::default()] {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| learn(&choices, request, &Watch::default()))
        };
        assert_eq!(on(1), on(3));
    }
}

#[test]
fn the_fit_finds_the_hidden_weights() {
    let choices = choices(vec![simulated(2000, &[1.0, 0.5, 0.0, -0.5], 0.5, 2)]);
    let learned = learn(&choices, Request::default(), &Watch::default()).together;
    let (weights, agreement) = (&learned.weights, learned.agreement.unwrap());
    assert!(
        weights[0] == 1.0 && (weights[1] - 0.5).abs() < 0.1 && weights[2] < 0.1 && weights[3] == 0.0,
        "{weights:?}"
    );
    assert!(agreement.cross_validated > 0.7 && (agreement.chance - 0.333).abs() < 1e-9, "{agreement:?}");
    assert!(learned.beats_chance && learned.opposed == [3] && learned.doubtful.iter().all(|&k| k == 2));
}

#[test]
fn the_fit_copes_with_a_clean_choice_and_with_a_tiny_one() {
    let clean = choices(vec![simulated(90, &[1.0, 0.0], 0.0, 3)]);
    let learned = learn(&clean, Request::default(), &Watch::default()).together;
    assert!(learned.weights[1] < 0.1 && learned.agreement.unwrap().cross_validated > 0.9, "{learned:?}");
    let tiny = table(&[[1.0, 5.0]], &[[0.0, 5.0]]);
    let learned = learn(&tiny, Request::default(), &Watch::default()).together;
    assert!(learned.weights == [1.0, 0.0] && !learned.beats_chance && tiny.constant().eq(["c1"]), "{learned:?}");
}

#[test]
fn random_choices_rarely_seem_explained() {
    let (mut explained, mut agreement) = (0, 0.0);
    for seed in 0..40 {
        let choices = choices(vec![simulated(60, &[0.0; 4], 1.0, seed)]);
        let learned = learn(&choices, Request::default(), &Watch::default()).together;
        explained += usize::from(learned.beats_chance);
        agreement += learned.agreement.unwrap().cross_validated / 40.0;
    }
    assert!(explained <= 5 && (0.2..0.38).contains(&agreement), "{explained} {agreement}");
}
