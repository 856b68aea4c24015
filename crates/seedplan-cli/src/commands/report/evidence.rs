//! The sections on how far the proposal can be trusted: coverage against budget, and the backtest.

use seedplan::backtest::{self, Options, Outcome};
use seedplan::estimate::Objective;
use seedplan::plan::Currency;

use super::chart::{Axis, Chart, ends_of};
use super::page::{Block, Section};
use super::proposal::Proposal;
use super::table::{Column, Table};
use crate::commands::backtested::{Backtested, names_of};
use crate::commands::curve::{BudgetCurve, Step};
use crate::input::Input;
use crate::progress::watched;
use crate::text::{amount, counted, number, percent, whole_percent};

/// The most hits of all runs together that are backtested unasked, as that estimates and plans twelve times.
const BACKTEST_HITS: usize = 10_000_000;

pub fn budget(proposal: &Proposal, curve: &BudgetCurve) -> Section {
    let answer = &proposal.answer;
    let mut blocks = vec![Block::Lead(format!(
        "{} {}",
        answer.wording.beside_equal_seeds(&answer.planned.forecast).join(" "),
        curve.verdict()
    ))];
    blocks.extend(chart(proposal, &curve.curve).map(|chart| Block::Charts(vec![chart])));
    let proof = answer.proof();
    blocks.push(Block::Remark(format!("{proof} The proof takes the estimated hit rates as true.")));
    if proposal.options.objective == Objective::Bugs {
        blocks.push(Block::Remark(
            "The line is of plans for coverage alone. The proposal is for bugs too, so it may lie below.".into(),
        ));
    } else if proposal.has_many_tests() {
        blocks.push(Block::Remark("With so many tests the line is greedy's, so the proposal may lie above it.".into()));
    }
    let (steps, costs) = (|| curve.curve.iter(), proposal.costs);
    let end = |end: usize| steps().map(move |step| step.interval.map(|ends| ends[end]));
    let columns = [
        Column::counts("Runs", steps().map(|step| step.runs)),
        Column::numbers("Cost", steps().map(|step| costs.known().then_some(step.cost)), |cost| costs.text(cost)),
        Column::numbers("Expected", steps().map(|step| step.expected_covered), amount),
        Column::numbers("Low", end(0), amount),
        Column::numbers("High", end(1), amount),
        Column::numbers("Equal seeds", steps().map(|step| step.equal_seeds), amount),
        Column::numbers("Doubling adds", steps().map(|step| step.doubling_adds), percent),
    ];
    blocks.push(Block::Figures(Table::new("curve", "Points covered at each budget", columns)));
    Section::new("budget", "Budget", "Coverage against budget", blocks)
}

/// `None` where the proposal or today's regression costs nothing, which a log scale has no place for.
fn chart(proposal: &Proposal, steps: &[Step]) -> Option<Chart> {
    let Proposal { model, plan, present, budget, costs, .. } = proposal;
    let present_runs = present.iter().sum::<u64>();
    let (asked, today, name) = match proposal.budget.budget_currency() {
        Currency::Cost => {
            (budget.cost?, model.cost_of(present), format!("cost of {}", costs.text(model.cost_of(present))))
        }
        Currency::Runs => (budget.runs? as f64, present_runs as f64, counted(present_runs, "run")),
    };
    let offset = Some((asked / today).log2()).filter(|offset| offset.is_finite())?;
    // The smallest budgets would squeeze the part that matters.
    let steps = &steps[steps.partition_point(|step| step.scale < (today / asked).min(1.0) / 4.0 - 1e-9)..];
    let share = |covered: f64| 100.0 * covered / model.total_weight();
    let line = |value: &dyn Fn(&Step) -> Option<f64>| -> Vec<[f64; 2]> {
        steps.iter().filter_map(|step| Some([offset + step.scale.log2(), share(value(step)?)])).collect()
    };
    let (planned, equal) = (line(&|step| Some(step.expected_covered)), line(&|step| Some(step.equal_seeds)));
    let [low, high] = [0, 1].map(|end| line(&|step| Some(step.interval?[end])));
    let (now, proposed) = ([0.0, share(model.expected(present))], [offset, share(plan.expected)]);

    let all = || [&planned, &equal, &low, &high].into_iter().flatten().chain([&now]);
    let ends = ends_of(all().map(|point| point[0]));
    let stride = ((ends[1] - ends[0]) / 8.5).ceil().max(1.0) as i32;
    let ticks = (ends[0].ceil() as i32..=ends[1] as i32).filter(|doublings| doublings % stride == 0).map(|doublings| {
        let times = number(2f64.powi(doublings.abs()), 0);
        (f64::from(doublings), if doublings < 0 { format!("1/{times}") } else { format!("{times}×") })
    });
    let x = Axis::new(format!("Budget, as a multiple of today's {name}"), ends, ticks);
    let y = Axis::around("", all().map(|point| point[1]), |tick| format!("{}%", number(tick, 3)));
    let description = format!(
        "The proposal covers {} with {} of today's budget, and today's regression {}. The figures follow as a table.",
        percent(proposed[1] / 100.0),
        whole_percent(asked / today),
        percent(now[1] / 100.0)
    );
    let mut chart = Chart::new("Expected coverage", description, x, y);
    if let Some(last) = high.last() {
        chart.label("band", "9 times in 10", last[1]);
        chart.path("area band", low.iter().chain(high.iter().rev()).copied());
    }
    for (style, name, line) in [("equal", "Equal seeds", equal), ("ours", "Planned seeds", planned)] {
        chart.label(style, name, line.last()?[1]);
        chart.path(style, line);
    }
    chart.path("link", [now, proposed]);
    chart.dot("today", format!("Today {}", percent(now[1] / 100.0)), now);
    chart.dot("ours", format!("Proposed {}", percent(proposed[1] / 100.0)), proposed);
    Some(chart)
}

/// A backtest, or why there is none.
pub type Replayed = Result<Backtested, String>;

pub fn replay(input: &Input, proposal: &Proposal) -> Replayed {
    let Input { history, selection, .. } = input;
    let hits: usize = history.runs().iter().filter_map(|run| Some(selection.coverage_of(run)?.hits.len())).sum();
    if hits > BACKTEST_HITS {
        return Err("The input is too large to backtest in passing; `seedplan backtest` does it.".into());
    }
    if history.probabilities().is_some() {
        return Err("A backtest needs runs with their seeds, and the input has only probabilities.".into());
    }
    let (currency, present) = (proposal.budget.budget_currency(), Some(proposal.present.to_vec()));
    let (estimator, objective) = (proposal.options.estimator, proposal.options.objective);
    let options = Options { currency, present, estimator, objective, ..Options::default() };
    let result = watched(|watch| backtest::backtest(history, selection, &options, watch));
    let result = result.map_err(|error| format!("There is no backtest: {}.", crate::remedies::with_flags(&error)))?;
    Ok(Backtested::new(result.summary(), currency, proposal.costs))
}

/// The backtest in a line, where the rival is today's regression. `is_cut` says that the proposal shrinks that.
pub fn verdict(backtest: &Replayed, is_cut: bool) -> String {
    let Ok(backtest) = backtest else { return "There is no backtest.".into() };
    let summary = &backtest.summary;
    match (backtest.cut().filter(|_| is_cut), summary.wins_over_present) {
        (Some(cut), _) => {
            let failures = cut.failures_kept.map(|kept| format!(" and {} of the failures", whole_percent(kept)));
            let kept = format!("{} of today's coverage{}", percent(cut.coverage_kept), failures.unwrap_or_default());
            format!("On held-out runs, a cut made the same way kept {kept}.")
        }
        (_, Some(wins)) if summary.enough_history => {
            format!(
                "On held-out runs, planning covered more than today's mix in {wins} of {} backtests.",
                summary.splits
            )
        }
        _ if summary.typical_runs >= backtest::ENOUGH_RUNS => backtest.verdict(),
        _ => format!("Not confirmed: a backtest needs {} runs of a typical test.", backtest::ENOUGH_RUNS),
    }
}

pub fn backtest(backtest: &Replayed) -> Section {
    let blocks = match backtest {
        Err(why) => vec![Block::Remark(why.clone())],
        Ok(evidence) => match evidence.method() {
            None => vec![Block::Remark(evidence.verdict())],
            Some(method) => {
                let remark =
                    format!("{method} Plans from part of the history gain less. These ignore limits on tests.");
                let lead = [Some(evidence.verdict()), evidence.failures(), evidence.cut_in_words()];
                let lead = lead.into_iter().flatten().collect::<Vec<_>>().join(" ");
                vec![Block::Lead(lead), methods(evidence), Block::Remark(remark)]
            }
        },
    };
    Section::new("backtest", "Backtest", "Would it have worked on this history?", blocks)
}

fn methods(backtest: &Backtested) -> Block {
    let (methods, has_failures) = (&backtest.summary.methods, backtest.has_failures());
    let times = |heading, value: fn(&Outcome) -> f64| {
        Column::numbers(heading, methods.iter().map(value), |times| format!("{times:.2}×"))
    };
    let most = ends_of(methods.iter().map(|outcome| outcome.compression))[1];
    let columns = [
        Column::text("Seeds by", methods.iter().map(|outcome| names_of(outcome.method)[1])),
        Column::numbers(
            "Failures found",
            methods.iter().map(|outcome| has_failures.then_some(outcome.failures_found)),
            |found| format!("{found:.2}"),
        ),
        times("Compression", |outcome| outcome.compression).with_bars("bar ours", most),
        times("Worst split", |outcome| outcome.least_compression),
        times("Best split", |outcome| outcome.most_compression),
        Column::numbers("Covered", methods.iter().map(|outcome| outcome.covered), amount),
    ];
    Block::Table(Table::new("methods", "Ways to choose seeds, judged on held-out runs", columns))
}
