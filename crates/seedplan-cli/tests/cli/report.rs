//! What the report says. How it behaves in a browser is tested in `browser/`.

use crate::sandbox::Sandbox;

/// The paper's Table 1.
const RATES: &str = "test,easy,hard\nh1,0.8,0\nh2,0.3,0.05\n";

/// Writes a report, checks that it holds all of `parts`, and returns it.
fn says(sandbox: &Sandbox, flags: &str, parts: &[&str]) -> String {
    sandbox.text(&format!("report {flags} -o report.html"));
    let html = sandbox.read("report.html").replace("&#39;", "'");
    parts.iter().for_each(|part| assert!(html.contains(part), "`{part}` is not in the report of {flags}"));
    assert!(!html.contains("NaN%") && !html.contains(">NaN") && !html.contains("inf%"), "{flags}");
    html
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

#[test]
fn by_default_it_proposes_the_cheapest_plan_that_is_as_good_and_plan_repeats_it() {
    let row = |run: usize| {
        let (test, seed) = (run / 8, run % 8);
        let hits = (0..40).map(|point| if (point * 7 + seed * 3) % (2 + 3 * test) == 0 { ",1" } else { ",0" });
        format!("t{test},{seed},{}{}\n", 1 + test, hits.collect::<String>())
    };
    let points: String = (0..40).map(|point| format!(",top.cg{}.bin{point}", point % 3)).collect();
    let runs = format!("test,seed,cost{points}\n{}", (0..32).map(row).collect::<String>());
    let sandbox = Sandbox::with(&[("runs.csv", &runs)]);
    let parts =
        ["<h1>Cut ", "Today: 32 runs of 4 tests.", "a cut made the same way", "By hierarchy", "<code>--shrink</code>"];
    for (objective, outcome) in [("bugs", "expect as many bugs and as much coverage"), ("coverage", "cover as much")] {
        let html = says(&sandbox, &format!("runs.csv --optimize {objective}"), &parts);
        assert!(html.contains(&format!("% of the compute, and {outcome}")), "{objective}");
        let plan = sandbox.json(&format!("plan runs.csv --shrink --optimize {objective}"));
        assert_eq!(between(&html, "<strong>", "<"), plan["runs"].to_string());
    }
    says(&sandbox, "runs.csv --cost 12", &["% of the compute, and risk finding fewer bugs"]);
}

#[test]
fn budgets_goals_and_the_present_plan_are_those_of_plan() {
    let sandbox = Sandbox::with(&[("rates.csv", RATES), ("today.csv", "test,runs\nh1,10\n")]);
    let with = |flags: &str, parts: &[&str]| says(&sandbox, &format!("rates.csv --plan today.csv {flags}"), parts);
    with("--runs 10", &["Move seeds between tests, and cover 0.37 more points for the same runs", "1 test would no"]);
    with("--runs 20", &["Add 100% to the runs"]);
    with("--runs 1", &["Cut 90% of the runs, and cover 0.2 fewer points", "<strong>1</strong> point at risk"]);
    with("--runs 10 --algorithm annealed", &["Keep the regression as it is"]);
    with("--each 0.9", &["<strong>45</strong> runs"]);
    with("--max-runs 1", &["no plan within the limits is as good as today", "<code>--plan</code>"]);
    with("--runs 0", &["<strong>0</strong> runs"]);
    assert_eq!(sandbox.json("report rates.csv --runs 7 -o report.html")["cards"][0]["figure"], "7");
    sandbox.fails(3, "report rates.csv --coverage 99 --runs 2 -o never.html", &["99.0% coverage cannot be reached"]);
    assert!(!sandbox.path("never.html").exists());
    sandbox.fails(2, "report rates.csv --plan today.csv -o today.csv", &["would overwrite"]);
}

#[test]
fn a_missing_section_says_what_would_fill_it() {
    let sandbox = Sandbox::with(&[("rates.csv", RATES), ("short.csv", "test,seed,a,b\nt,1,0,1\nt,2,0,1\n")]);
    says(&sandbox, "rates.csv", &["one run of each test", "A backtest needs runs with their seeds", "no interval"]);
    says(&sandbox, "short.csv", &["a verdict needs 6", "never hit"]);
}

#[test]
fn today_is_the_newest_cycle() {
    let runs = "test,seed,cycle,a,b\nt,1,mon,1,0\nt,2,mon,0,1\nu,1,mon,1,1\nt,3,tue,1,1\nt,4,tue,1,0\n";
    says(&Sandbox::with(&[("runs.csv", runs)]), "runs.csv", &["newest cycle, tue.", "Today: 2 runs of 1 test."]);
}

#[test]
fn tests_without_seeds_are_run_once_or_not_at_all() {
    let sandbox = Sandbox::with(&[("suite.csv", "test,point\nt,a\nt,b\nu,b\nv,c\n")]);
    says(&sandbox, "suite.csv", &["Keep the regression as it is"]);
    let parts = ["Cut 33% of the runs, and cover as much", "<strong>0</strong> points at risk", "may find fewer bugs"];
    says(&sandbox, "suite.csv --optimize coverage", &parts);
}

/// Eight cycles in which `fragile` always fails.
fn results(columns: &str, cells: fn(usize) -> String) -> String {
    let row = |(cycle, test)| {
        let (name, status) = if test == 3 { ("fragile".into(), "failed") } else { (format!("t{test}"), "passed") };
        format!("{name},{cycle},{status},10{}\n", cells(cycle))
    };
    let rows = (1..=8).flat_map(|cycle| (0..4).map(move |test| (cycle, test))).map(row);
    format!("test,cycle,status,duration{columns}\n{}", rows.collect::<String>())
}

#[test]
fn results_without_coverage_give_a_ranking_alone() {
    let sandbox = Sandbox::with(&[("results.csv", &results("", |_| String::new()))]);
    let html = says(&sandbox, "results.csv", &["found 100% of the failures</h1>", "Failures found", "The weights"]);
    assert!(!html.contains("id=\"budget\"") && between(&html, "id=\"order\"", "t0").contains("fragile"));
    says(&sandbox, "results.csv --top 1", &["Run 1 of 4 tests, and save 75% of the time"]);
    says(&sandbox, "results.csv --rank-by failure_rate=3,executions=1 --cost 20", &["Run 2 of 4 tests", "75.0%"]);
}

#[test]
fn coverage_with_failures_gives_a_plan_and_a_ranking() {
    let runs = results(",seed,a,b", |cycle| format!(",{cycle},1,{}", cycle % 2));
    says(&Sandbox::with(&[("runs.csv", &runs)]), "runs.csv", &["Coverage against budget", "Failures found"]);
}

#[test]
fn the_same_input_gives_the_same_file_and_names_stay_text() {
    let runs = "test,seed,<i>.a,<i>.b\n</script>,1,1,0\n</script>,2,0,1\n<b>,1,1,1\n";
    let sandbox = Sandbox::with(&[("runs.csv", runs)]);
    let html = says(&sandbox, "runs.csv --title <u>", &["&#60;/script&#62;", "default-src 'none'"]);
    assert!(["<i>", "<b>", "<u>"].iter().all(|tag| !html.contains(tag)));
    assert_eq!(html, says(&sandbox, "runs.csv --title <u>", &[]));
}

#[test]
fn a_report_that_would_mislead_is_refused() {
    let sandbox = Sandbox::with(&[
        ("failed.csv", "test,seed,status,a,b\nx,1,failed,1,0\ny,1,failed,0,1\n"),
        ("runs.csv", "test,seed,a,b\nx,1,1,0\ny,1,0,1\n"),
    ]);
    sandbox.fails(2, "report failed.csv -o page.html", &["no coverage", "--include-failed"]);
    sandbox.fails(2, "report runs.csv --keep x -o page.html", &["--keep", "--limits"]);
    assert!(!sandbox.path("page.html").exists());
}
