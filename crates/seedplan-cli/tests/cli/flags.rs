//! One idea has one flag, and no typed flag is ignored.

use crate::sandbox::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::with(&[
        ("results.csv", "test,cycle,status\na,1,failed\nb,1,passed\na,2,failed\nb,2,passed\nb,3,passed\n"),
        ("runs.csv", "test,seed,p,q\na,1,1,0\na,2,1,1\nb,1,0,1\nb,2,0,1\n"),
    ])
}

#[test]
fn a_typed_flag_that_can_have_no_effect_is_an_error() {
    let sandbox = sandbox();
    sandbox.text("import runs.csv");
    for (line, flag, remedy) in [
        ("backtest results.csv", "--include nosuch", "without coverage"),
        ("backtest results.csv", "--runs 5", "without coverage"),
        ("backtest results.csv", "--weights recency=1", "--rank-by"),
        ("backtest runs.csv --ranking", "--estimator raw", "--ranking"),
        ("backtest runs.csv", "--min-tests 3", "give --ranking"),
        ("backtest runs.csv", "--rank-by equal", "give --ranking"),
        ("report results.csv -o r.html", "--min-runs 1", "without coverage"),
        ("report runs.csv -o r.html", "--top 1", "give --ranking"),
        ("plan runs.csv --runs 2", "--seed 1", "a command after `--`"),
        ("plan runs.csv --runs 2", "--tests-root .", "--tests or --plan"),
        ("summary runs.csv", "--tests-root .", "on summary"),
        ("summary", "--pattern {test}/*", "an INPUT"),
        ("rank results.csv", "--remainder", "--top or --cost"),
    ] {
        sandbox.text(line);
        let refusal = format!("{} has no effect", flag.split(' ').next().unwrap());
        sandbox.fails(2, &format!("{line} {flag}"), &[&refusal, remedy]);
    }
    sandbox.fails(2, "learn runs.csv --change pay", &["--change has no effect without --chosen"]);
}

#[test]
fn one_file_of_settings_serves_plans_and_rankings() {
    let sandbox = sandbox();
    sandbox
        .write("seedplan.toml", "weights = 'p=9'\nrank-by = 'executions=1'\nexclude = 'q'\nseed = 3\nmin-tests = 2\n");
    assert_eq!(sandbox.json("plan runs.csv --runs 1 --estimator raw")["expected_covered"], 9.0);
    assert_eq!(sandbox.json("rank results.csv")["weights"]["executions"], 1.0);
    for line in
        ["backtest results.csv", "backtest runs.csv", "report results.csv -o r.html", "report runs.csv -o r.html"]
    {
        sandbox.text(line);
    }
    assert_eq!(sandbox.json("rank results.csv --weights failure_rate=1")["weights"]["failure_rate"], 1.0);
}
