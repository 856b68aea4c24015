//! The first screen: what is proposed, what is saved, what is lost, and how sure that is.

use seedplan::backtest::Verdict;
use seedplan::estimate::Objective;
use seedplan::plan::Currency;
use seedplan::planning::{Aim, Forecast};

use super::evidence::{self, Replayed};
use super::page::{Card, Summary};
use super::points::{Points, Standing};
use super::proposal::Proposal;
use crate::commands::forecast::share;
use crate::input::Input;
use crate::text::{amount, counted, number, printable, whole_percent};

/// A change of the price by less than this share is not worth a headline.
const SAME_PRICE: f64 = 0.005;
/// Nor is a change of the coverage by less than this share of all points.
const SAME_COVERAGE: f64 = 0.0005;
/// How many failing tests the first screen names.
const NAMED_TESTS: usize = 3;

struct FirstScreen<'a> {
    proposal: &'a Proposal<'a>,
    forecast: &'a Forecast,
    backtest: &'a Replayed,
    /// What coverage counts.
    unit: &'static str,
    /// Whether the proposal is the cheapest plan that is as good as today's.
    is_shrunk: bool,
    /// The share by which its price is above today's, unless today costs nothing.
    price_change: Option<f64>,
    /// What it covers more than today.
    coverage_change: f64,
}

pub fn of_plan(input: &Input, proposal: &Proposal, points: &Points, backtest: &Replayed) -> Summary {
    let Proposal { plan, beside_present, answer, .. } = proposal;
    let price_ratio = match answer.wording.currency {
        Currency::Cost => plan.cost / beside_present.cost,
        Currency::Runs => plan.total_runs() as f64 / beside_present.runs as f64,
    };
    let screen = FirstScreen {
        forecast: &answer.planned.forecast,
        unit: if input.selection.is_weighted() { "weighted points" } else { "points" },
        is_shrunk: answer.proposal.aim == Aim::Shrink,
        price_change: Some(price_ratio - 1.0).filter(|change| change.is_finite()),
        coverage_change: plan.expected - proposal.beside_present.expected_covered,
        proposal,
        backtest,
    };
    let cards = vec![screen.proposed(), screen.price(), screen.lost(points), screen.sureness()];
    Summary { headline: screen.headline(), lede: screen.lede(), cards }
}

impl FirstScreen<'_> {
    fn headline(&self) -> String {
        let Proposal { plan, present, beside_present, answer, .. } = self.proposal;
        let (what, unit, change) = (answer.wording.resource(), self.unit, self.coverage_change);
        let outcome = match change / self.forecast.total_weight {
            _ if self.is_shrunk && self.proposal.options.objective == Objective::Bugs => {
                "expect as many bugs and as much coverage".into()
            }
            _ if self.may_find_fewer_bugs() => "risk finding fewer bugs".into(),
            share if share < -SAME_COVERAGE => format!("cover {} fewer {unit}", rough(-change)),
            share if share > SAME_COVERAGE => format!("cover {} more {unit}", rough(change)),
            _ => "cover as much".into(),
        };
        let advice = match self.price_change {
            _ if plan.runs == **present => return "Keep the regression as it is".into(),
            Some(change) if change < -SAME_PRICE && (beside_present.saved.is_some() || !self.is_shrunk) => {
                format!("Cut {} of the {what}, and {outcome}", whole_percent(-change))
            }
            Some(change) if change > SAME_PRICE => {
                format!("Add {} to the {what}, and {outcome}", whole_percent(change))
            }
            Some(_) => format!("Move seeds between tests, and {outcome} for the same {what}"),
            None => format!("Start with {}, and {outcome}", counted(plan.total_runs(), "run")),
        };
        if self.backtest_disagrees() { advice + "; but the backtest disagrees" } else { advice }
    }

    /// Whether it spends less than today, and less than any plan that is as good in bugs.
    fn may_find_fewer_bugs(&self) -> bool {
        let Proposal { plan, beside_present, answer, .. } = self.proposal;
        let is_below_shrunk = match answer.wording.currency {
            Currency::Cost => beside_present.cost_to_match.is_none_or(|cost| plan.cost < cost),
            Currency::Runs => beside_present.runs_to_match.is_none_or(|runs| plan.total_runs() < runs),
        };
        let is_cut = self.price_change.is_some_and(|change| change < -SAME_PRICE);
        answer.planned.objective == Objective::Bugs && is_cut && is_below_shrunk
    }

    fn backtest_disagrees(&self) -> bool {
        self.backtest.as_ref().is_ok_and(|backtest| match backtest.cut().filter(|_| self.is_shrunk) {
            Some(cut) => !cut.holds,
            None => matches!(backtest.summary.verdict, Verdict::Worse | Verdict::FewerFailures),
        })
    }

    fn lede(&self) -> String {
        let Proposal { plan, beside_present, present_source, answer, .. } = self.proposal;
        let [planned, today] =
            [plan.expected, beside_present.expected_covered].map(|covered| share(self.forecast, covered));
        let today = if today == planned {
            "as is today's regression".into()
        } else {
            format!("and today's regression {today}")
        };
        let mut lede = format!(
            "On fresh seeds, the proposal is expected to cover {planned} of {} {}, {today}. Today is {present_source}.",
            amount(self.forecast.total_weight),
            self.unit
        );
        if answer.already_covered > 0 {
            lede +=
                &format!(" The {} that recent runs covered do not count.", counted(answer.already_covered, "point"));
        }
        if self.proposal.options.objective == Objective::Coverage {
            lede += " This plan is for coverage alone, and may find fewer bugs.";
        }
        lede.extend(answer.guarantee().map(|guarantee| format!(" {guarantee}")));
        lede
    }

    fn proposed(&self) -> Card {
        let Proposal { plan, present, beside_present, .. } = self.proposal;
        let tests = |plan: &[u64]| counted(plan.iter().filter(|&&runs| runs > 0).count(), "test");
        Card {
            question: "Proposed",
            figure: number(plan.total_runs() as f64, 0),
            unit: if plan.total_runs() == 1 { "run" } else { "runs" }.into(),
            details: vec![
                format!("Of {}.", tests(&plan.runs)),
                format!("Today: {} of {}.", counted(beside_present.runs, "run"), tests(present)),
            ],
            section: "seeds",
        }
    }

    /// Only a plan that is as good as today's saves anything. Another merely spends more or less.
    fn price(&self) -> Card {
        let Proposal { plan, beside_present, costs, answer, .. } = self.proposal;
        let question = match self.price_change {
            _ if beside_present.saved.is_some() => "Saved",
            Some(change) if change <= 0.0 => "Cut",
            _ => "Added",
        };
        let costs_in_words =
            [Some(costs.in_place_of(plan.cost, beside_present.cost)), answer.wording.cost_range(self.forecast)];
        Card {
            question,
            figure: self.price_change.map_or_else(|| costs.text(plan.cost), |change| whole_percent(change.abs())),
            unit: format!("of today's {}", answer.wording.resource()),
            details: costs_in_words.into_iter().flatten().collect(),
            section: "budget",
        }
    }

    fn lost(&self, points: &Points) -> Card {
        let (at_risk, mut details) = (points.count(Standing::AtRisk), Vec::new());
        if points.lost >= 0.005 {
            let (lost, gained) = (rough(points.lost), rough(points.lost + self.coverage_change));
            details.push(format!(
                "About {lost} {} that today's regression hits would be missed, and {gained} others gained.",
                self.unit
            ));
        }
        if let dropped @ 1.. = self.proposal.dropped_tests() {
            details.push(format!("{} would no longer run.", counted(dropped, "test")));
        }
        if let failing @ [_, ..] = &self.proposal.beside_present.failing_tests_cut[..] {
            let mut names: Vec<_> = failing.iter().take(NAMED_TESTS).map(|test| printable(&test.test)).collect();
            names.extend((failing.len() > NAMED_TESTS).then(|| format!("and {} more", failing.len() - NAMED_TESTS)));
            details.push(format!("Tests that have failed would lose seeds: {}.", names.join(", ")));
        }
        let unit = if at_risk == 1 { "point at risk" } else { "points at risk" }.into();
        Card { question: "Lost", figure: number(at_risk as f64, 0), unit, details, section: "points" }
    }

    fn sureness(&self) -> Card {
        let (figure, unit, range) = match self.forecast.interval {
            Some([low, high]) => (
                format!("±{}", rough((high - low) / 2.0)),
                self.unit.into(),
                format!("Nine times in ten, it covers {} to {}.", amount(low), amount(high)),
            ),
            None => {
                ("Assumed".into(), String::new(), "The hit rates are taken as true, so there is no interval.".into())
            }
        };
        let details = vec![range, evidence::verdict(self.backtest, self.is_shrunk)];
        Card { question: "How sure", figure, unit, details, section: "backtest" }
    }
}

/// An expected number of points, with no more digits than a forecast can bear.
fn rough(points: f64) -> String {
    number(points, if points < 1.0 { 2 } else { usize::from(points < 10.0) })
}
