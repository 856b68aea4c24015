//! The election as an SMT-LIB script for Z3, in the encoding of Magalhães, Mota and Maia.

use super::Choices;
use crate::base::error::{Result, invalid};

/// The script compares every chosen test with every other test, and takes about 30 bytes for each.
const MAX_COMPARISONS: usize = 10_000_000;

impl Choices {
    /// A script on which `z3` prints the most tests that one set of weights elects, and then those weights.
    ///
    /// Symbols are numbered, and users' names appear only in comments, escaped.
    pub fn to_smt2(&self) -> Result<String> {
        let comparisons: usize = self.each().iter().map(|choice| choice.chosen().count() * choice.tests.len()).sum();
        if comparisons > MAX_COMPARISONS {
            invalid!(
                "the Z3 script would compare {comparisons} pairs of tests, over the limit of 10 million; give fewer tests"
            );
        }
        let mut lines = vec!["; Whole weights from 0 up, one for each criterion.".to_owned()];
        for (k, name) in (1..).zip(self.criteria()) {
            lines.push(format!("(declare-const w{k} Int) (assert (>= w{k} 0)) ; {name:?}"));
        }
        let for_criteria = |term: fn(usize) -> String| spaced((1..=self.criteria().len()).map(term));
        let (scores, terms) =
            (for_criteria(|k| format!("(c{k} Real)")), for_criteria(|k| format!("(* c{k} (to_real w{k}))")));
        lines.push(format!("(define-fun f ({scores}) Real (+ 0.0 {terms}))"));

        let (mut first, mut flags) = (1, Vec::new());
        for choice in self.each() {
            let tests = (first..).zip(&choice.tests);
            lines.push(format!("\n; The score of each test in {:?}.", choice.name));
            for (i, test) in tests.clone() {
                let scores = spaced(test.scores.iter().copied().map(real));
                lines.push(format!("(declare-const r{i} Real) (assert (= r{i} (f {scores}))) ; {:?}", test.name));
            }
            lines.push("\n; A chosen test whose flag is 1 is elected, and outscores every test that is not.".into());
            let chosen: Vec<_> = tests.clone().filter(|(_, test)| test.chosen).map(|(i, _)| i).collect();
            lines.extend(
                chosen.iter().map(|i| format!("(declare-const FlTC{i} Int) (assert (or (= FlTC{i} 0) (= FlTC{i} 1)))")),
            );
            for &i in &chosen {
                let leads = tests.clone().filter(|&(j, _)| j != i).map(|(j, other)| match other.chosen {
                    true => format!("(or (= FlTC{j} 1) (> r{i} r{j}))"),
                    false => format!("(> r{i} r{j})"),
                });
                lines.push(format!("(assert (ite (= FlTC{i} 1) (and true {}) true))", spaced(leads)));
            }
            flags.extend(chosen.iter().map(|i| format!("FlTC{i}")));
            first += choice.tests.len();
        }
        lines.push(format!("\n(define-fun elected () Int (+ 0 {}))", flags.join(" ")));
        let weights = for_criteria(|k| format!("w{k}"));
        lines.push(format!("(maximize elected)\n(check-sat)\n(get-value (elected))\n(get-value ({weights}))\n"));
        Ok(lines.join("\n"))
    }
}

fn spaced(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}

/// SMT-LIB has neither signs nor exponents in its numbers.
fn real(number: f64) -> String {
    let digits = format!("{}{}", number.abs(), if number.fract() == 0.0 { ".0" } else { "" });
    if number < 0.0 { format!("(- {digits})") } else { digits }
}
