//! The section on each test: its seeds today and as proposed, and whether more would still pay.

use anyhow::Result;
use seedplan::curve::FLAT;
use seedplan::planning::{Aim, FailingTest};

use super::page::{Block, Section};
use super::proposal::Proposal;
use super::table::{Column, Table};
use crate::commands::curve::BudgetCurve;
use crate::commands::forecast::plan_rows;
use crate::input::Input;
use crate::output;
use crate::text::{counted, number, signed};

const PAGE: usize = 50;

pub fn section(input: &Input, proposal: &Proposal, curve: &BudgetCurve) -> Result<Section> {
    let Proposal { model, plan, present, costs, answer, .. } = proposal;
    let planned = &answer.planned.forecast.tests;
    let mut order: Vec<usize> = (0..planned.len()).collect();
    order.sort_by_key(|&test| std::cmp::Reverse((plan.runs[test], present[test])));
    let (tests, past) = (|| order.iter().copied(), || order.iter().map(|&test| &curve.tests[test]));
    let change = |test: usize| plan.runs[test] as f64 - present[test] as f64;
    let most = plan.runs.iter().chain(*present).copied().max().unwrap_or(0) as f64;
    let saturated = past().map(|test| test.saturated.map_or("", |saturated| if saturated { "yes" } else { "no" }));
    let has_runs = input.history.probabilities().is_none();
    let columns = [
        Column::text("Test", tests().map(|test| planned[test].test.as_str())),
        Column::counts("Today", tests().map(|test| present[test])).with_bars("bar today", most),
        Column::counts("Proposed", tests().map(|test| plan.runs[test])).with_bars("bar ours", most),
        Column::numbers("Change", tests().map(change), |change| signed(change, 0)),
        Column::numbers("Cost per run", tests().map(|test| costs.known().then_some(model.costs()[test])), |cost| {
            costs.text(cost)
        }),
        Column::numbers("Past runs", past().map(|test| has_runs.then_some(test.past_runs as f64)), |runs| {
            number(runs, 0)
        }),
        Column::numbers("Next seed adds", past().map(|test| test.next_seed_adds), |adds| format!("{adds:.1}")),
        Column::numbers("Flat from", past().map(|test| test.flat_from.map(|seeds| seeds as f64)), |seeds| {
            number(seeds, 0)
        }),
        Column::text("Saturated", saturated).with_style("word"),
    ];

    let [more, fewer] = [1.0, -1.0].map(|sign| tests().filter(|&test| sign * change(test) > 0.0).count());
    let dropped = proposal.dropped_tests();
    let mut lead = format!(
        "Seeds rise for {}, fall for {}, and stop for {}.",
        counted(more, "test"),
        number((fewer - dropped) as f64, 0),
        number(dropped as f64, 0)
    );
    lead.extend(curve.saturation().map(|line| format!(" {line}")));
    let saturation = format!(
        "Saturation is of each test by itself: its coverage is flat from the seeds at which doubling them adds under \
         {}%. A test that has not saturated may still get few seeds, where others cover its points for less.",
        100.0 * FLAT
    );
    let keep = if dropped > 0 { " For a report that keeps every test running, add `--min-runs 1`." } else { "" };
    let flag = if answer.proposal.aim == Aim::Shrink { ", with `--shrink`" } else { ", with today's plan as `--plan`" };
    let repeat = format!("`seedplan plan` gives this plan from the same input and flags{flag}.");
    let mut blocks = vec![Block::Lead(lead)];
    blocks.extend(answer.guarantee().map(Block::Remark));
    blocks.extend(failing_tests(&proposal.beside_present.failing_tests_cut));
    blocks.extend([
        Block::Table(Table::new("tests", "Seeds for each test", columns).searchable("Search tests", PAGE)),
        Block::Remark(saturation),
        Block::Remark(format!("{repeat}{keep}")),
        Block::Download { name: "plan.csv", label: "Save the plan as CSV", csv: output::csv(plan_rows(planned))? },
    ]);
    Ok(Section::new("seeds", "Seeds", "Seeds for each test", blocks))
}

fn failing_tests(tests: &[FailingTest]) -> Option<Block> {
    let seeds = |heading, runs: fn(&FailingTest) -> f64| {
        Column::numbers(heading, tests.iter().map(runs), |runs| number(runs, 0))
    };
    let columns = [
        Column::text("Test", tests.iter().map(|test| test.test.as_str())),
        Column::counts("Failed runs", tests.iter().map(|test| test.failures)),
        seeds("Today", |test| test.present_runs),
        seeds("Proposed", |test| test.runs),
    ];
    (!tests.is_empty())
        .then(|| Block::Table(Table::new("failing", "Tests that have failed, and would lose seeds", columns)))
}
