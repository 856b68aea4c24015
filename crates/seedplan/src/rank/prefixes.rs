//! Finds the tests whose steps are the start of another test's.

use crate::base::{Names, TestId};
use crate::history::results::Results;

/// For each of `tests`, the place of a test that holds all of its steps and that no other holds in turn.
/// Of tests with the very same steps and expected results, the one with the highest of `scores` holds the others.
pub(super) fn holders(results: &Results, tests: &[TestId], scores: &[f64]) -> Vec<Option<usize>> {
    let mut known = Names::<u32>::default();
    let number = |&test: &TestId| steps(results.catalogue.steps(test)).map(|step| known.intern(&step)).collect();
    let steps: Vec<Vec<u32>> = tests.iter().map(number).collect();
    let mut order: Vec<usize> = (0..tests.len()).filter(|&at| !steps[at].is_empty()).collect();
    // In this order, a test is a prefix of some other exactly if it is one of the next.
    order.sort_by(|&a, &b| steps[a].cmp(&steps[b]).then(scores[a].total_cmp(&scores[b])).then(b.cmp(&a)));
    let mut holders = vec![None; tests.len()];
    let holds = |one: usize, other: usize| match steps[one] == steps[other] {
        true => results.catalogue.expected(tests[one]) == results.catalogue.expected(tests[other]),
        false => steps[one].starts_with(&steps[other]),
    };
    for pair in order.windows(2).rev().filter(|pair| holds(pair[1], pair[0])) {
        holders[pair[0]] = holders[pair[1]].or(Some(pair[1]));
    }
    holders
}

/// Steps without their numbers, bullets, letter case, spacing or full stops.
fn steps(text: &str) -> impl Iterator<Item = String> {
    text.split(['\n', '\r', '\u{2028}', ';']).flat_map(|line| {
        let line = line.to_lowercase();
        let mut words: Vec<&str> = line.split_whitespace().collect();
        if words.len() > 1 && words[0] == "step" && words[1].starts_with(|c: char| c.is_ascii_digit()) {
            words.drain(..2);
        }
        // `1. Open 2. Close` on one line is two steps, but `Enter 2. Then wait` is not.
        let mut next = words.first().and_then(|word| number_of(word));
        let is_number = |word: &&str| {
            let is_next = next.is_some() && number_of(word) == next;
            next = next.map(|next| next.saturating_add(is_next.into()));
            is_next
        };
        let tidy = |words: &[&str]| {
            words.join(" ").trim_start_matches(['-', '*', '•', ' ']).trim_end_matches(['.', ',']).to_owned()
        };
        words.split(is_number).map(tidy).filter(|step| !step.is_empty()).collect::<Vec<_>>()
    })
}

/// The number in `2.`, `2)` or `2:`.
fn number_of(word: &str) -> Option<u32> {
    word.strip_suffix(['.', ')', ':'])?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_the_same_however_they_are_listed() {
        let spellings = [
            "1. Open the app\n2. Log in.",
            "open the app; log in",
            "- Open  the app\r\n- Log in",
            "1) Open the app 2) Log in",
            "Step 1: Open the app\u{2028}Step 2: Log in",
        ];
        for text in spellings {
            assert_eq!(steps(text).collect::<Vec<_>>(), ["open the app", "log in"], "{text}");
        }
        assert_eq!(steps("Enter 2. Then wait").count(), 1);
    }
}
