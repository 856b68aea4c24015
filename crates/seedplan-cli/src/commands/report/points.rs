//! The section on points: which are at risk and which are holes, by hierarchy and one by one.

use std::cmp::Reverse;

use rayon::prelude::*;
use seedplan::hierarchy::Hierarchy;
use seedplan::leads::Leads;
use seedplan::outlook::{self, Prospect};
use seedplan::planning::RISK;
use seedplan::sparse::Rows;
use seedplan::{Id, PointId};

use super::page::{Block, Section};
use super::proposal::Proposal;
use super::table::{Column, Table};
use crate::input::Input;
use crate::text::{counted, number, percent, signed};

const PAGE: usize = 15;

/// What the proposal means for a point. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    AtRisk,
    Unlikely,
    NeverHit,
    Likely,
}

const STANDINGS: [&str; 4] = ["at risk", "unlikely", "never hit", "likely"];

struct Point {
    standing: Standing,
    present: f64,
    planned: Prospect,
}

pub struct Points<'a> {
    input: &'a Input,
    /// The worst first.
    points: Vec<Point>,
    /// The weight by which the chances of points fall, in all.
    pub lost: f64,
}

/// The sums over a scope and all that it holds.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// By standing.
    counts: [u64; 4],
    present: f64,
    planned: f64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        (self.present, self.planned) = (self.present + other.present, self.planned + other.planned);
    }

    fn points(&self) -> u64 {
        self.counts.iter().sum()
    }
}

impl<'a> Points<'a> {
    pub fn new(input: &'a Input, Proposal { model, plan, present, .. }: &Proposal) -> Self {
        let (before, after) = (model.chances(present), model.chances(&plan.runs));
        let ids: Vec<PointId> = model.points().collect();
        let point = |planned: Prospect| {
            let present = before[planned.point.index()];
            let standing = match planned.chance {
                _ if !model.is_reachable(planned.point) => Standing::NeverHit,
                chance if chance - present <= -RISK => Standing::AtRisk,
                ..0.5 => Standing::Unlikely,
                _ => Standing::Likely,
            };
            Point { standing, present, planned }
        };
        let mut points: Vec<_> = outlook::prospects(model, &after, &ids).into_iter().map(point).collect();
        let key = |point: &Point| match point.standing {
            Standing::AtRisk => point.planned.chance - point.present,
            Standing::NeverHit => 0.0,
            Standing::Unlikely | Standing::Likely => point.planned.chance,
        };
        points.par_sort_by(|a, b| a.standing.cmp(&b.standing).then(key(a).total_cmp(&key(b))));
        let falls = before.iter().zip(&after).map(|(before, after)| (before - after).max(0.0));
        let lost = falls.zip(input.selection.weights()).map(|(fall, weight)| fall * weight).sum();
        Self { input, points, lost }
    }

    pub fn count(&self, standing: Standing) -> usize {
        self.points.iter().filter(|point| point.standing == standing).count()
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        self.points.iter().map(|point| &self.input.history.points()[point.planned.point])
    }

    pub fn section(&self) -> Section {
        let [unlikely, never_hit] =
            [Standing::Unlikely, Standing::NeverHit].map(|standing| number(self.count(standing) as f64, 0));
        let mut blocks = vec![Block::Lead(format!(
            "At risk: {}, whose chance of a hit falls by {} percentage points or more. Holes: {unlikely} that \
             the proposal is unlikely to hit, and {never_hit} that no test is known to hit.",
            counted(self.count(Standing::AtRisk), "point"),
            100.0 * RISK
        ))];
        let (tree, mut places) = self.tree();
        match tree {
            Some(tree) => {
                blocks.extend([Block::Heading("By hierarchy"), Block::Table(tree), Block::Heading("Point by point")])
            }
            None => places.clear(),
        }
        let table = self.table().searchable("Search points and tests", PAGE).following_tree(places, "Standing");
        let remark = "A point's best test is the one whose single run is most likely to hit it. For a point never \
                      hit, it is a guess from the points declared around it. The chances of a point that was hit once \
                      or twice are rough. Protect a point with `--weights`, or its test with `--limits`.";
        blocks.extend([Block::Table(table), Block::Remark(remark.into())]);
        Section::new("points", "Points", "Points at risk, and holes", blocks)
    }

    fn table(&self) -> Table {
        let (points, tests) = (|| self.points.iter(), self.input.history.tests());
        // What is forecast for points never hit holds for them together, and says nothing of any one.
        let known = |chance: fn(&Point) -> f64| {
            points().map(move |point| (point.standing != Standing::NeverHit).then(|| chance(point)))
        };
        let standing = points().map(|point| f64::from(point.standing as u8));
        let leads = Leads::new(&self.input.history, &self.input.selection);
        let best = |Point { planned, .. }: &Point| planned.best_test.or_else(|| Some((leads.of(planned.point)?, 0.0)));
        let best: Vec<_> = self.points.par_iter().map(best).collect();
        let per_run = |chance: f64| if chance > 0.0 { percent(chance) } else { "a guess".into() };
        let columns = [
            Column::text("Point", self.names()).with_style("name long"),
            Column::numbers("Standing", standing, |index| STANDINGS[index as usize].into()).with_style("word"),
            Column::numbers("Today", known(|point| point.present), percent),
            Column::numbers("Proposed", known(|point| point.planned.chance), percent),
            Column::text("Best test", best.iter().map(|best| best.map_or("", |(test, _)| &tests[test]))),
            Column::numbers("Per run", best.iter().map(|best| best.map(|(_, chance)| chance)), per_run),
        ];
        Table::new("point-list", "Every point, with its chance of a hit", columns)
    }

    /// The scopes with the worst first, unless the names show none. Beside them, each point's row.
    fn tree(&self) -> (Option<Table>, Vec<u32>) {
        let Hierarchy { scopes, scope_of } = Hierarchy::new(self.names());
        let mut tallies = vec![Tally::default(); scopes.len()];
        for (point, &scope) in self.points.iter().zip(&scope_of) {
            let counts = std::array::from_fn(|standing| u64::from(standing == point.standing as usize));
            tallies[scope].add(Tally { counts, present: point.present, planned: point.planned.chance });
        }
        for scope in (1..scopes.len()).rev() {
            let tally = tallies[scope];
            tallies[scopes[scope].parent].add(tally);
        }
        let mut worst_first: Vec<usize> = (1..scopes.len()).collect();
        worst_first.sort_by_key(|&scope| Reverse(tallies[scope].counts));
        let children = Rows::grouped(scopes.len(), worst_first.iter().map(|&scope| (scopes[scope].parent, scope)));
        let (mut rows, mut depths, mut row_of, mut waiting) = (vec![], vec![], vec![0; scopes.len()], vec![(0, 0)]);
        while let Some((scope, depth)) = waiting.pop() {
            row_of[scope] = rows.len() as u32;
            rows.push(scope);
            depths.push(depth);
            waiting.extend(children[scope].iter().rev().map(|&child| (child, depth + 1)));
        }

        let name = |&scope: &usize| match &scopes[scope].levels[..] {
            [] => "All points".into(),
            levels => levels.join(" › "),
        };
        let tallies = || rows.iter().map(|&scope| &tallies[scope]);
        let count = |heading, standing: Standing| {
            Column::counts(heading, tallies().map(|tally| tally.counts[standing as usize]))
        };
        let mean = |sum: fn(&Tally) -> f64| tallies().map(move |tally| sum(tally) / tally.points().max(1) as f64);
        let columns = [
            Column::text("Scope", rows.iter().map(name)),
            count("At risk", Standing::AtRisk).with_bars("bar risk", self.count(Standing::AtRisk) as f64),
            count("Unlikely", Standing::Unlikely),
            count("Never hit", Standing::NeverHit),
            Column::counts("Points", tallies().map(Tally::points)),
            Column::numbers("Today", mean(|tally| tally.present), percent),
            Column::numbers("Proposed", mean(|tally| tally.planned), percent),
            Column::numbers("Net points", tallies().map(|tally| tally.planned - tally.present), |net| signed(net, 1)),
        ];
        let tree = (scopes.len() > 1).then(|| Table::new("scopes", "Points by hierarchy", columns).tree(depths));
        (tree, scope_of.into_iter().map(|scope| row_of[scope]).collect())
    }
}
