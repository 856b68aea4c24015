//! One node of the search: a convex set of weights, and a bound on what any of them elect.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::bar::{Bar, Witness};
use super::basis::Basis;
use super::problem::{Problem, Test};
use crate::base::watch::Watch;

/// The weights that elect all of `taken` and none of `given_up`.
#[derive(Clone)]
pub(super) struct Node {
    /// None of them elects more tests than this.
    pub bound: usize,
    pub taken: Vec<Test>,
    pub given_up: Vec<Test>,
    /// The other candidates that they may elect.
    pub open: Vec<Test>,
    /// Some of them, which spare linear programs and guide the branching.
    witnesses: Vec<Arc<Witness>>,
}

impl Node {
    pub fn root(problem: &Problem) -> Self {
        let (open, bound) = (problem.candidates().collect(), problem.count(problem.candidates()));
        Self { bound, taken: Vec::new(), given_up: Vec::new(), open, witnesses: Vec::new() }
    }

    /// The candidates that are taken or open.
    pub fn tests(&self) -> impl Iterator<Item = Test> {
        self.taken.iter().chain(&self.open).copied()
    }

    pub fn best(&self) -> Option<&Arc<Witness>> {
        self.witnesses.iter().max_by_key(|witness| witness.count)
    }

    /// Lowers the bound, until it is below `needed` or `watch` says to stop. Only proven conflicts lower it.
    pub fn tighten(&mut self, problem: &Problem, needed: usize, watch: &Watch) {
        let (mut bar, mut base) = (Bar::new(problem, &self.given_up), Basis::new(problem.width));
        if let Err(unmet) = bar.clear(&mut base, &[&self.taken]) {
            if base.conflict(problem, &unmet).is_some() {
                self.bound = 0;
                return;
            }
            base = Basis::new(problem.width);
        }
        let is_over = |reach: usize| reach < needed || watch.should_stop();
        self.close_hopeless(problem, &mut bar, &base, is_over);
        self.bound = self.bound.min(self.pack_conflicts(problem, &mut bar, &base, is_over));
    }

    /// Drops the open tests that cannot be elected together with the taken ones.
    fn close_hopeless(&mut self, problem: &Problem, bar: &mut Bar, base: &Basis, is_over: impl Fn(usize) -> bool) {
        let (mut possible, mut hopeless) = (problem.no_candidates(), problem.no_candidates());
        self.witnesses.iter().for_each(|witness| possible.union_with(&witness.elected));
        let mut reach = problem.count(self.tests());
        // The weakest come first: they fail most often, and weights that elect them elect many others.
        for test in self.open.clone().into_iter().rev() {
            if possible[test] || is_over(reach) {
                continue;
            }
            let mut basis = base.clone();
            match bar.clear(&mut basis, &[&[test], &self.taken]) {
                Ok(()) => possible.union_with(self.add_witness(bar, &basis)),
                Err(unmet) if basis.conflict(problem, &unmet).is_some() => {
                    hopeless.insert(test);
                    reach -= problem.copies[test];
                }
                Err(_) => {}
            }
        }
        self.open.retain(|&test| !hopeless[test]);
    }

    /// A bound from disjoint sets of open tests that cannot all be elected: each such set loses one.
    ///
    /// It starts from the tests of the best witness, and adds the others, farthest first, since those conflict
    /// with the fewest. A candidate that stands for several tests can be in as many sets.
    fn pack_conflicts(
        &mut self,
        problem: &Problem,
        bar: &mut Bar,
        base: &Basis,
        is_over: impl Fn(usize) -> bool,
    ) -> usize {
        let (mut reach, mut left) = (problem.count(self.tests()), problem.copies.clone());
        let (mut kept, mut others) = (Vec::new(), self.open.clone());
        if let Some(best) = self.best() {
            (kept, others) = bar.highest_first(others, &best.weights).partition(|&test| best.elected[test]);
        }
        for test in others.into_iter().rev() {
            while left[test] > 0 && !is_over(reach) {
                let mut basis = base.clone();
                let conflict = match bar.clear(&mut basis, &[&[test], &self.taken, &kept]) {
                    Ok(()) => {
                        self.add_witness(bar, &basis);
                        None
                    }
                    Err(unmet) => basis.conflict(problem, &unmet),
                };
                let Some(conflict) = conflict else {
                    kept.push(test);
                    break;
                };
                let mut members: Vec<_> = conflict.iter().map(|pair| pair.winner).collect();
                members.retain(|member| !self.taken.contains(member));
                members.sort_unstable();
                members.dedup();
                let Some(loss) = members.iter().map(|&member| left[member]).min() else { return 0 };
                reach -= loss;
                members.iter().for_each(|&member| left[member] -= loss);
                kept.retain(|&test| left[test] > 0);
            }
        }
        reach
    }

    fn add_witness(&mut self, bar: &mut Bar, basis: &Basis) -> &FixedBitSet {
        let witness = Arc::new(bar.witness(self.tests(), &basis.weights));
        &self.witnesses.push_mut(witness).elected
    }

    /// Gives up or takes the open test that does worst when taken, so that the second child soon ends.
    pub fn split(mut self, problem: &Problem) -> Option<[Self; 2]> {
        let mut most = vec![0; problem.copies.len()];
        for witness in &self.witnesses {
            witness.elected.ones().for_each(|test| most[test] = most[test].max(witness.count));
        }
        let test = self.open.iter().copied().rev().min_by_key(|&test| most[test])?;
        self.open.retain(|&other| other != test);
        let (with, without) =
            std::mem::take(&mut self.witnesses).into_iter().partition(|witness| witness.elected[test]);
        let mut children = [Self { witnesses: without, ..self.clone() }, Self { witnesses: with, ..self }];
        children[0].given_up.push(test);
        children[1].taken.push(test);
        Some(children)
    }
}
