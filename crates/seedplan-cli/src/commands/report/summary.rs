//! The first screen: what is proposed, what is saved, what is lost, and how sure that is.

use seedplan::plan::Currency;

use super::evidence::{self, Backtested};
use super::page::{Card, Summary};
use super::points::{Points, Standing};
use super::proposal::Proposal;
use crate::commands::forecast::Forecast;
use crate::input::Input;
use crate::text::{amount, counted, number, percent};

/// A change of the price by less than this share is not worth a headline.
const SAME_PRICE: f64 = 0.005;
/// Nor is a change of the coverage by less than this share of all points.
const SAME_COVERAGE: f64 = 0.0005;

pub fn of_plan(
    input: &Input,
    proposal: &Proposal,
    forecast: &Forecast,
    points: &Points,
    backtest: &Backtested,
) -> Summary {
    let Proposal { model, plan, present, costs, .. } = proposal;
    let (present_runs, present_cost, covered) =
        (present.iter().sum::<u64>(), model.cost_of(present), model.expected(present));
    let (what, before, after) = match proposal.request.currency {
        Currency::Cost => ("compute", present_cost, plan.cost),
        Currency::Runs => ("runs", present_runs as f64, plan.total_runs() as f64),
    };
    let saving = Some(1.0 - after / before).filter(|saving| saving.is_finite());
    let unit = if input.selection.is_weighted() { "weighted points" } else { "points" };
    let change = plan.expected - covered;
    let outcome = match change / forecast.total_weight {
        share if share < -SAME_COVERAGE => format!("cover {} fewer {unit}", rough(-change)),
        share if share > SAME_COVERAGE => format!("cover {} more {unit}", rough(change)),
        _ => "cover as much".into(),
    };
    let headline = match saving {
        _ if plan.runs == *present => "Keep the regression as it is".into(),
        Some(saving) if saving > SAME_PRICE => {
            format!("Cut {} of the {what}, and {outcome}", whole(saving))
        }
        Some(saving) if saving < -SAME_PRICE => {
            format!("Add {} to the {what}, and {outcome}", whole(-saving))
        }
        Some(_) => format!("Move seeds between tests, and {outcome} for the same {what}"),
        None => format!("Start with {}, and {outcome}", counted(plan.total_runs(), "run")),
    };
    let [planned, today] = [plan.expected, covered].map(|covered| forecast.share(covered));
    let today =
        if today == planned { "as is today's regression".into() } else { format!("and today's regression {today}") };
    let mut lede = format!(
        "On fresh seeds, the proposal is expected to cover {planned} of {} {unit}, {today}. Today is {}.",
        amount(forecast.total_weight),
        proposal.present_source
    );
    if proposal.already_covered > 0 {
        lede += &format!(" The {} that recent runs covered do not count.", counted(proposal.already_covered, "point"));
    }

    let tests = |plan: &[u64]| plan.iter().filter(|&&runs| runs > 0).count();
    let proposed = Card {
        question: "Proposed",
        figure: number(plan.total_runs() as f64, 0),
        unit: if plan.total_runs() == 1 { "run" } else { "runs" }.into(),
        details: vec![
            format!("Of {}.", counted(tests(&plan.runs), "test")),
            format!("Today: {} of {}.", counted(present_runs, "run"), counted(tests(present), "test")),
        ],
        section: "seeds",
    };
    let saved = Card {
        question: if after > before { "Added" } else { "Saved" },
        figure: saving.map_or_else(|| costs.text(after), |saving| whole(saving.abs())),
        unit: format!("of {what}"),
        details: [costs.in_place_of(plan.cost, present_cost)]
            .into_iter()
            .chain(evidence::saving(backtest).filter(|_| 0.0 < after && after < before))
            .collect(),
        section: "budget",
    };
    let at_risk = points.count(Standing::AtRisk);
    let mut lost = Card {
        question: "Lost",
        figure: number(at_risk as f64, 0),
        unit: if at_risk == 1 { "point at risk" } else { "points at risk" }.into(),
        details: vec![format!(
            "Lower chances cost about {} {unit}, and higher ones add {}.",
            rough(points.lost),
            rough(points.lost + change)
        )],
        section: "points",
    };
    lost.details.retain(|_| points.lost > 0.0 || change > 0.0);
    let dropped = proposal.dropped_tests();
    lost.details.extend((dropped > 0).then(|| format!("{} would no longer run.", counted(dropped, "test"))));
    Summary { headline, lede, cards: vec![proposed, saved, lost, sureness(forecast, unit, backtest)] }
}

fn sureness(forecast: &Forecast, unit: &str, backtest: &Backtested) -> Card {
    let (figure, unit, range) = match forecast.interval {
        Some([low, high]) => (
            format!("±{}", rough((high - low) / 2.0)),
            unit.into(),
            format!("Nine times in ten, it covers {} to {}.", amount(low), amount(high)),
        ),
        None => ("Assumed".into(), String::new(), "The hit rates are taken as true, so there is no interval.".into()),
    };
    let details = vec![range, evidence::verdict(backtest)];
    Card { question: "How sure", figure, unit, details, section: "backtest" }
}

/// A share as a whole percentage, unless that would read as none or all.
pub fn whole(share: f64) -> String {
    if share < 0.0095 || (0.995..1.0).contains(&share) {
        percent(share)
    } else {
        format!("{}%", number(100.0 * share, 0))
    }
}

/// An expected number of points, with no more digits than a forecast can bear.
fn rough(points: f64) -> String {
    number(points, if points < 1.0 { 2 } else { usize::from(points < 10.0) })
}
