//! The chosen tests that no weights elect, even alone, and the tests that stand in their way.

use std::slice;

use foldhash::HashMap;

use super::bar::Bar;
use super::basis::Basis;
use super::problem::Problem;
use crate::history::choice::{Choice, Offered};

/// How many of the tests that beat a chosen one everywhere are named.
const MAX_NAMED: usize = 3;

/// A chosen test that no weights put above all the tests that were passed over.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Hopeless<'a> {
    /// The test.
    pub test: &'a str,
    /// Tests that were passed over. Whatever the weights, one of them scores at least as high.
    pub outscored_by: Vec<&'a str>,
    /// Whether each of those alone scores at least as high on every criterion.
    pub on_every_criterion: bool,
}

/// Every such test of a choice, in its order.
pub(crate) fn hopeless(choice: &Choice) -> Vec<Hopeless<'_>> {
    let problem = Problem::new(slice::from_ref(choice));
    let key = |test: &Offered| test.scores.iter().map(|score| (score + 0.0).to_bits()).collect::<Vec<_>>();
    let (mut bar, mut possible, mut blocked) = (Bar::new(&problem, &[]), problem.no_candidates(), HashMap::default());
    for test in problem.candidates().rev() {
        if possible[test] {
            continue;
        }
        let mut basis = Basis::new(problem.width);
        match bar.clear(&mut basis, &[&[test]]) {
            Ok(()) => possible.union_with(&bar.witness(problem.candidates(), &basis.weights).elected),
            Err(unmet) => {
                blocked.extend(basis.conflict(&problem, &unmet).map(|pairs| (key(problem.given(test)), pairs)))
            }
        }
    }
    let explained = choice.chosen().filter_map(|test| {
        let rivals = problem.rivals[0].tests.iter().map(|&rival| problem.given(rival));
        let mut above: Vec<_> = rivals.filter(|rival| rival.dominates(test)).take(MAX_NAMED).collect();
        let on_every_criterion = !above.is_empty();
        if !on_every_criterion {
            above = blocked.get(&key(test))?.iter().map(|pair| problem.given(pair.loser)).collect();
        }
        let outscored_by = above.into_iter().map(|rival| rival.name.as_str()).collect();
        Some(Hopeless { test: &test.name, outscored_by, on_every_criterion })
    });
    explained.collect()
}
