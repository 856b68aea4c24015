//! What a history of results gives: the order of tests with its weights and reasons, and failures found against time.

use anyhow::Result;
use seedplan::rank::{CURVE_STEPS, SIGNALS};

use super::chart::{Axis, Chart, ends_of};
use super::page::{Block, Card, Section, Summary};
use super::table::{Column, Table};
use crate::commands::ranking::{Standing, Standings};
use crate::commands::replay::{Outcome, Replayed};
use crate::output;
use crate::text::{counted, number, percent, signed, whole_percent};

const PAGE: usize = 25;
/// Classes of `report.css`, by order of the replay.
const STYLES: [&str; 4] = ["ours", "fourth", "equal", "third"];

pub fn missing(why: &str) -> Section {
    section_of(vec![Block::Remark(why.into())])
}

fn section_of(blocks: Vec<Block>) -> Section {
    Section::new("ranking", "Ranking", "Which tests first?", blocks)
}

pub fn section(standings: &Standings, replayed: &Replayed) -> Result<Section> {
    let mut blocks = vec![Block::Lead(replayed.verdict())];
    if !replayed.methods.is_empty() {
        blocks.extend([Block::Charts(vec![chart(replayed)]), Block::Remark(replayed.method()), figures(replayed)]);
    }
    if !replayed.methods.is_empty() && !standings.remainder.is_empty() {
        blocks
            .push(Block::Remark("These figures judge the order of all tests by score, and not the selection.".into()));
    }
    let score = match standings.fitted_to {
        Some(_) => "A risk of 1 is that of the average test, and each reason multiplies it.",
        None => "A score is a weighted average, and the reasons are its largest parts.",
    };
    let names = output::with_header(&["test"], standings.tests.iter().map(|test| vec![test.test.into()]));
    blocks.extend([
        Block::Heading("The weights"),
        weights(standings),
        Block::Heading("The order, with each test's reasons"),
        order(standings),
        Block::Remark(format!("{score} In the last cycles, oldest first, F is a failure.")),
        Block::Download { name: "order.csv", label: "Save the proposed tests as CSV", csv: output::csv(names)? },
    ]);
    Ok(section_of(blocks))
}

fn chart(replayed: &Replayed) -> Chart {
    let (x, y) = (Axis::shares(format!("Share of a cycle's {}", replayed.spent())), Axis::shares(""));
    let description = format!("{} The figures follow as a table.", replayed.verdict());
    let mut chart = Chart::new("Failures found", description, x, y);
    let line = |outcome: &Outcome| -> Vec<[f64; 2]> {
        replayed.time_spent.iter().zip(&outcome.failures_found).map(|(&time, &found)| [time, found]).collect()
    };
    // The lines all end in one corner, so each leads down to its name, in the space below the diagonal.
    for ((outcome, style), tenths) in replayed.methods.iter().zip(STYLES).zip([4, 5, 6, 3]) {
        let [time, found] = line(outcome)[CURVE_STEPS * tenths / 10];
        let end = [time, 0.8 * time - 0.19];
        chart.path(style, line(outcome));
        chart.path(format!("leader {style}"), [[time, found], end]);
        chart.name(style, outcome.description, end);
    }
    chart
}

fn figures(replayed: &Replayed) -> Block {
    let methods = || replayed.methods.iter();
    let found = |heading, share: usize| {
        Column::numbers(heading, methods().map(|outcome| outcome.failures_found[CURVE_STEPS * share / 100]), percent)
    };
    let columns = [
        Column::text("Order", methods().map(|outcome| outcome.description)),
        Column::numbers("APFD", methods().map(|outcome| outcome.apfd), |apfd| format!("{apfd:.3}")),
        found("Found in 10%", 10),
        found("In 25%", 25),
        found("In half", 50),
        found("In 75%", 75),
    ];
    Block::Figures(Table::new("found", "Failures found by each order", columns))
}

fn weights(standings: &Standings) -> Block {
    let mut weights = standings.weights.clone();
    weights.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let is_risk = standings.fitted_to.is_some();
    let meaning = |name: &str| SIGNALS.iter().find(|signal| is_risk && signal.name == name).map(|signal| signal.high);
    let text = |weight: f64| if is_risk { signed(weight, 2) } else { percent(weight) };
    let most = ends_of(weights.iter().map(|(_, weight)| weight.abs()))[1];
    let columns = [
        Column::text(if is_risk { "Signal" } else { "Criterion" }, weights.iter().map(|(name, _)| name)),
        Column::numbers("Weight", weights.iter().map(|&(_, weight)| weight), text).with_bars("bar ours", most),
        Column::text("A high value means", weights.iter().map(|(name, _)| meaning(name).unwrap_or_default())),
    ];
    Block::Table(Table::new("weights", "What the order is made of", columns))
}

fn order(standings: &Standings) -> Block {
    let all: Vec<&Standing> = standings.tests.iter().chain(&standings.remainder).collect();
    let selected = (0..all.len()).map(|place| match place < standings.tests.len() {
        _ if standings.remainder.is_empty() => "",
        true => "yes",
        false => "no",
    });
    let (heading, decimals) = if standings.fitted_to.is_some() { ("Risk", 2) } else { ("Score", 3) };
    let (tests, most) = (|| all.iter(), ends_of(all.iter().map(|test| test.score))[1]);
    let score = Column::numbers(heading, tests().map(|test| test.score), |score| format!("{score:.decimals$}"));
    let columns = [
        Column::counts("Place", 1..=all.len() as u64).with_style("word"),
        Column::text("Test", tests().map(|test| test.test)),
        Column::text("Selected", selected).with_style("word"),
        score.with_bars("bar ours", most),
        Column::numbers("Cost", tests().map(|test| test.cost), |cost| standings.costs.text(cost)),
        Column::text("Last cycles", tests().map(|test| &test.verdicts)).with_style("word verdicts"),
        Column::text("Why", tests().map(|test| test.why.join(", "))).with_style("name long"),
    ];
    Block::Table(Table::new("order", "Tests, best first", columns).searchable("Search tests and reasons", PAGE))
}

/// The first screen of a report that has no coverage.
pub fn summary(standings: &Standings, replayed: &Replayed) -> Summary {
    let card = |question, figure, unit: &str, detail: String| Card {
        question,
        figure,
        unit: unit.into(),
        details: vec![detail],
        section: "ranking",
    };
    let (selected, left_out, spent) = (standings.tests.len(), standings.remainder.len(), replayed.spent());
    let price = |tests: &[Standing]| tests.iter().fold(0.0, |sum, test| sum + test.cost.unwrap_or(1.0));
    let (kept, cut) = (price(&standings.tests), price(&standings.remainder));
    let (all, saving) =
        (counted(selected + left_out, "test"), whole_percent(if cut > 0.0 { cut / (kept + cut) } else { 0.0 }));
    let in_half = |outcome: &Outcome| whole_percent(outcome.failures_found[CURVE_STEPS / 2]);
    let judged = match &replayed.methods[..] {
        [ours, _, random, ..] if replayed.enough_history => Some((ours, random)),
        _ => None,
    };
    let headline = match (left_out, judged) {
        (1.., _) => format!("Run {} of {all}, and save {saving} of the {spent}", number(selected as f64, 0)),
        (0, Some((ours, _))) => {
            format!("Reorder the tests: half of the {spent} found {} of the failures", in_half(ours))
        }
        (0, None) => format!("Run {all} in this order"),
    };
    let among = if left_out > 0 { format!("The best of {all}.") } else { "All of them, best first.".into() };
    let proposed = card("Proposed", number(selected as f64, 0), if selected == 1 { "test" } else { "tests" }, among);
    let saved = match judged.filter(|_| left_out == 0) {
        Some((ours, random)) => {
            let detail = format!("In the first half of the {spent}. A random order found {}.", in_half(random));
            card("Found early", in_half(ours), "of failures", detail)
        }
        None => {
            let detail = standings.costs.in_place_of(kept, kept + cut);
            card("Saved", saving, &format!("of the {spent}"), detail)
        }
    };
    let lost = match standings.expected_share_of_failures {
        _ if left_out == 0 => {
            card("Lost", "0".into(), "tests", "Every test still runs. Only the order changes.".into())
        }
        Some(share) => {
            let detail = format!("Those expected among the {} left out.", counted(left_out, "test"));
            card("Lost", whole_percent(1.0 - share), "of failures", detail)
        }
        None => card("Lost", number(left_out as f64, 0), "left out", "Weights say nothing of their failures.".into()),
    };
    let sure = match judged {
        Some((ours, random)) => {
            format!("Each from its past alone. APFD {:.3}, and {:.3} at random.", ours.apfd, random.apfd)
        }
        None => "Not confirmed: too few cycles had a failure.".into(),
    };
    let sure = card("How sure", number(replayed.cycles as f64, 0), "cycles replayed", sure);
    Summary { headline, lede: standings.headline(), cards: vec![proposed, saved, lost, sure] }
}
