//! `rank`, and `backtest` on results.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_near, each, has_note};

const RESULTS: &str = "\
test,cycle,date,status,duration,defects
login,R1,2026-03-01,Passed,1m,
export,R1,2026-03-01,FAIL,4m,BUG-1
search,R1,2026-03-01,Passed,2m,
login,R2,2026-03-21,Passed,1m,
export,R2,2026-03-21,Failed,4m,\"BUG-1, BUG-2\"
search,R2,2026-03-21,Blocked,,
export,R3,2026-03-29,Passed,4m,
login,R3,2026-03-31,failed,60s,BUG-3
";
const CATALOGUE: &str = "\
Test,Title,Regression level,Created,Priority,Steps
login,Sign in with a password,1,2026-01-20,1,\"1. Open the app\n2. Sign in\"
export,Export the orders,L3,2026-02-19,3,\"1. Open the app\n2. Sign in\n3. Export\"
search,Search for a product,5,,2,Open the app; Search
refund,Refund a payment,2,2026-03-26,,
";

fn sandbox() -> Sandbox {
    Sandbox::with(&[("results.csv", RESULTS), ("tests.csv", CATALOGUE)])
}

fn names(answer: &Value) -> Vec<&str> {
    each(answer, "test").into_iter().map(|name| name.as_str().unwrap()).collect()
}

/// The scores of login, export, search and refund.
fn scores(answer: &Value) -> [&Value; 4] {
    let place = |test| names(answer).iter().position(|&name| name == test).unwrap();
    ["login", "export", "search", "refund"].map(|test| each(answer, "score")[place(test)])
}

#[test]
fn each_criterion_matches_a_count_by_hand() {
    let sandbox = sandbox();
    for (weights, wanted) in [
        ("executions=1", [1.0 / 3.0, 1.0 / 3.0, 1.0, 1.0]),
        ("failure_rate=1", [0.5, 1.0, 0.0, 0.0]),
        ("defects=1", [0.5, 1.0, 0.0, 0.0]),
        ("regression_level=1", [1.0, 0.6, 0.2, 0.8]),
        ("regression_level=1 --level-points 0,1,2,3,4", [0.0, 0.5, 1.0, 0.25]),
        // 70, 40 and 5 days old; search counts from its first execution.
        ("newness=1", [5.0 / 70.0, 5.0 / 40.0, 5.0 / 30.0, 1.0]),
        // Today counts as a day ago.
        ("recency=1", [1.0, 0.5, 1.0 / 30.0, 0.0]),
        ("flakiness=1", [1.0, 1.0, 0.0, 0.0]),
        // The mean cost is 135 s, with the median for refund.
        ("duration=1", [1.0, 195.0 / 375.0, 195.0 / 255.0, 195.0 / 255.0]),
        ("priority=1", [1.0 / 3.0, 1.0, 2.0 / 3.0, 0.0]),
        ("reverse_priority=1", [1.0, 0.0, 0.5, 0.0]),
        ("failure_rate=3,regression_level=1", [0.625, 0.9, 0.05, 0.2]),
    ] {
        let answer =
            sandbox.json(&format!("rank results.csv --catalogue tests.csv --now 2026-03-31 --rank-by {weights}"));
        scores(&answer).into_iter().zip(wanted).for_each(|(score, wanted)| assert_near(score, wanted));
    }
}

#[test]
fn the_answer_says_why() {
    let sandbox = sandbox();
    let lines = ["--rank-by equal --top 2 --remainder", "--cost 5m"];
    let answers = lines.map(|line| sandbox.text(&format!("rank results.csv tests.csv --now 2026-03-31 {line}")));
    insta::assert_snapshot!(answers.join("\n"));
}

#[test]
fn every_source_gives_the_same_ranking() {
    let sandbox = sandbox();
    let ranked = |input: &str| {
        sandbox.json(&format!("rank {input} --catalogue tests.csv --now 2026-04-01 --rank-by equal"))["tests"].clone()
    };
    let wanted = ranked("results.csv");
    sandbox.text("import results.csv");
    assert_eq!(ranked("--last 9"), wanted);

    let saved = RESULTS.replace("\"BUG-1, BUG-2\"", "BUG-1 BUG-2").replace(',', ";").replace("4m", "0:04:00");
    let saved = ["01", "21", "29", "31"]
        .iter()
        .fold(saved, |text, day| text.replace(&format!("2026-03-{day}"), &format!("{day}/03/2026")));
    sandbox.write("saved.csv", format!("\u{feff}Spring release;;\r\n\r\n{}", saved.replace("test;", "Test Case;")));
    assert_eq!(ranked("saved.csv"), wanted);
    // Two exports that overlap.
    sandbox.write("part.csv", RESULTS.lines().take(5).collect::<Vec<_>>().join("\n"));
    assert_eq!(ranked("part.csv results.csv"), wanted);
}

#[test]
fn junit_files_make_a_cycle_each() {
    let report = |hour: u32, failing: &str| {
        let case = |name| {
            format!("<testcase name='{name}' time='1'>{}</testcase>", if name == failing { "<failure/>" } else { "" })
        };
        format!("<testsuite timestamp='2026-03-01T{hour:02}:00:00'>{}</testsuite>", ["a", "b", "c"].map(case).concat())
    };
    let sandbox =
        Sandbox::with(&[("ci/z.xml", &report(1, "a")), ("ci/y.xml", &report(2, "c")), ("ci/x.xml", &report(3, "c"))]);
    let answer = sandbox.json("rank ci");
    assert_eq!(names(&answer), ["c", "a", "b"]);
    assert_eq!(each(&answer, "verdicts"), [".FF", "F..", "..."]);
    // So they do when they are imported together, and the store's copies count once.
    sandbox.text("import ci --store db");
    for line in ["rank --store db", "rank ci --store db"] {
        assert_eq!(sandbox.json(line)["tests"], answer["tests"]);
    }
}

#[test]
fn a_sheet_may_have_a_column_for_each_cycle() {
    let sheet = "Test,Level,Notes,Nov 26,Dec 26,Jan 27\na,1,ok,,Pass,Blocked\nb,2,slow,Pass,Pass,FAIL (BUG-1)\nc,3,odd,Fail,Pass,Pass\n";
    let sandbox = Sandbox::with(&[("grid.csv", sheet), ("typo.csv", &sheet.replace("Pass,FAIL", "Pas,FAIL"))]);
    let answer = sandbox.json("rank grid.csv --rank-by regression_level=1");
    assert_eq!(each(&answer, "verdicts"), [".", "..F", "F.."]);
    assert!(has_note(&answer, "3 columns for cycles: Nov 26, Dec 26, Jan 27"));
    assert_eq!(sandbox.text("rank grid.csv --rank-by defects=1 --top 1 --list tests"), "b\n");
    assert_eq!(sandbox.json("backtest grid.csv")["cycles"], 1);
    sandbox.fails(2, "rank typo.csv", &["typo.csv:3", "`Pas`", "Dec 26"]);
    sandbox.write("dated.csv", "test,25/02/2026,03/02/2026\na,passed,failed\n");
    let answer = sandbox.json("rank dated.csv");
    assert_eq!([each(&answer, "verdicts"), each(&answer, "last_run")], [["F."], ["2026-02-25"]]);
}

#[test]
fn a_sheet_of_sums_needs_no_results() {
    let sheet = "test,executions,failures,defects,last run\na,4,1,1,2026-03-30\nb,2,2,4,2026-03-21\nc,0,0,0,never\n";
    let answer = Sandbox::with(&[("sums.csv", sheet)]).json("rank sums.csv --now 2026-03-31");
    assert_eq!(names(&answer), ["b", "a", "c"]);
    assert_near(each(&answer, "score")[0], (0.5 + 1.0 + 1.0 + 0.1) / 4.0);
    let answer = sandbox().json("rank results.csv --rank-by equal");
    assert!(has_note(&answer, "`regression_level`, which needs a `level` column"));
}

#[test]
fn a_selection_keeps_its_limits_and_its_kept_tests() {
    let sandbox = sandbox();
    let list = |line: &str| {
        sandbox.text(&format!("rank results.csv tests.csv --rank-by failure_rate=9,regression_level=1 {line}"))
    };
    assert_eq!(list("--top 2 --list tests"), "export\nlogin\n");
    assert_eq!(list("--top 2 --keep sea* --list tests"), "export\nsearch\n");
    assert_eq!(list("--top 2 --keep sea* --list remainder"), "login\nrefund\n");
    assert_eq!(list("--cost 3m --list tests"), "login\nrefund\n");
    assert_eq!(list("--cost 4m --list tests"), "export\n");
    assert_eq!(list("--cost 5m --per-cost --list tests"), "login\nexport\n");
    // A budget that does not bind changes nothing.
    assert_eq!(list("--top 1 --cost 1h --per-cost --list tests"), "export\n");
    // The prefix comes back where the longer test does not fit.
    assert_eq!(list("--cost 1m --drop-prefixes --list tests"), "login\n");
    sandbox.fails(3, "rank results.csv --cost 3m --keep export", &["4m 00s", "--cost"]);
    sandbox.fails(3, "rank results.csv --top 1 --keep *", &["3 tests", "--top"]);
    sandbox.fails(2, "rank results.csv --keep nothing", &["matches no test"]);
}

#[test]
fn a_change_and_the_steps_count() {
    let sandbox = sandbox();
    for weights in ["", " --rank-by equal"] {
        let line = format!("rank results.csv tests.csv --change searchProducts --top 1 --list tests{weights}");
        assert_eq!(sandbox.text(&line), "search\n");
    }
    let answer = sandbox.json("rank results.csv tests.csv --rank-by regression_level=1 --drop-prefixes");
    assert_eq!(names(&answer), ["export", "refund", "search"]);
    assert_eq!(answer["dropped"], serde_json::json!([{"test": "login", "prefix_of": "export"}]));
    assert_eq!(names(&sandbox.json("rank results.csv tests.csv --drop-prefixes --keep login")).len(), 4);
}

#[test]
fn later_results_are_not_seen() {
    let sandbox = sandbox();
    sandbox.write("early.csv", RESULTS.lines().take(7).collect::<Vec<_>>().join("\n"));
    let [all, early] = ["results", "early"].map(|name| sandbox.json(&format!("rank {name}.csv --now 2026-03-21")));
    assert_eq!(all["tests"], early["tests"]);
    assert!(has_note(&all, "2 results dated after 2026-03-21"));
}

#[test]
fn bad_input_is_named() {
    let sandbox = sandbox();
    sandbox.write("days.csv", "test,date,status\na,01/02/2026,1\n");
    sandbox.fails(2, "rank days.csv", &["days.csv:2", "`1`", "--status"]);
    sandbox.fails(2, "rank days.csv --status failed=1", &["days.csv:2", "01/02/2026", "--dates"]);
    assert_eq!(each(&sandbox.json("rank days.csv --status failed=1 --dates day-first"), "last_run"), ["2026-02-01"]);
    sandbox.fails(2, "rank results.csv --now 01/02/2026", &["--now", "--dates"]);

    sandbox.write("typo.csv", CATALOGUE.replace("L3", "7").replace("5,,2", "5,,two"));
    sandbox.text("rank results.csv typo.csv --rank-by newness=1");
    sandbox.fails(2, "rank results.csv typo.csv --rank-by equal", &["typo.csv:4", "`7`", "1 to 5"]);
    sandbox.fails(2, "rank results.csv typo.csv --rank-by priority=1", &["typo.csv:7", "`two`"]);
    sandbox.fails(2, "rank results.csv tests.csv --rank-by prio=1", &["`prio`", "Priority"]);
    sandbox.fails(2, "rank results.csv --rank-by regression_level=1", &["`level` column"]);
    sandbox.write("other.csv", "test,level\nTC-1,1\n");
    sandbox.fails(2, "rank results.csv other.csv", &["`TC-1`", "`login`"]);
}

/// Forty cycles of twelve tests, in which `fails` says by cycle and test what failed.
fn history(fails: impl Fn(u32, u32) -> bool) -> Sandbox {
    let row = |cycle, test| format!("t{test},{cycle},{},1s\n", if fails(cycle, test) { "failed" } else { "passed" });
    let rows: String = (0..40).flat_map(|cycle| (0..12).map(move |test| row(cycle, test))).collect();
    Sandbox::with(&[("history.csv", &format!("test,cycle,status,duration\n{rows}"))])
}

fn apfd(answer: &Value, method: usize) -> f64 {
    answer["methods"][method]["apfd"].as_f64().unwrap()
}

#[test]
fn the_risk_fits_itself_to_the_history() {
    // Two tests take turns to fail, so the last failure is the wrong guess.
    let turns = history(|cycle, test| test == cycle % 2);
    assert_eq!(names(&turns.json("rank history.csv"))[..2], ["t0", "t1"]);
    let answer = turns.json("backtest history.csv");
    assert!(apfd(&answer, 0) > 0.85 && apfd(&answer, 1) < 0.6, "{answer}");
    assert_near(&answer["methods"][3]["apfd"], 1.0 - 0.5 / 12.0);
    assert_eq!(answer["cycles"], 39);
    insta::assert_snapshot!(turns.text("backtest history.csv"));
}

#[test]
fn a_backtest_cannot_see_the_cycle_that_it_judges() {
    let noise = history(|cycle, test| BuildHasherDefault::<DefaultHasher>::new().hash_one((cycle, test)) % 4 == 0);
    for weights in ["", " --rank-by decayed_failure_rate=1"] {
        let answer = noise.json(&format!("backtest history.csv{weights}"));
        assert!((apfd(&answer, 0) - 0.5).abs() < 0.09 && apfd(&answer, 3) > 0.8, "{answer}");
    }

    let sandbox = Sandbox::with(&[
        ("own.csv", "test,cycle,status,severity\na,1,passed,\nb,1,passed,\na,2,failed,3\nb,2,passed,\n"),
        ("rates.csv", "test,failure rate\na,0.5\nb,0\n"),
        (
            "late.csv",
            "test,cycle,date,status\nb,1,2026-03-01,passed\na,1,2026-03-20,failed\na,2,2026-03-05,failed\nb,2,2026-03-05,passed\n",
        ),
    ]);
    sandbox.fails(2, "backtest own.csv --rank-by severity=1", &["`severity`", "may have changed"]);
    sandbox.fails(2, "backtest own.csv rates.csv --rank-by failure_rate=1", &["`failure_rate`", "may have changed"]);
    assert_eq!(sandbox.json("backtest late.csv")["cycles"], 0);
    assert!(self::sandbox().text("backtest results.csv").starts_with("The history is too short"));
}
