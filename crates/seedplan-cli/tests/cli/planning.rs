//! `plan` and `evaluate`: the paper's examples, limits, goals and output.

use std::process::Stdio;

use crate::sandbox::{Sandbox, assert_near, each};

fn papers() -> Sandbox {
    Sandbox::with(&[
        ("1.csv", "test,T1,T2\nH1,0.8,0\nH2,0.3,0.05\n"),
        ("2.csv", "test,T1,T2,T3\nH1,1,0,0\nH2,0,1,0\nH3,0.1,0.1,0.1\n"),
        ("costs.csv", "test,cost\nH1,1\nH2,10\n"),
        ("present.csv", "test,runs\nH1,5\nH2,5\n"),
        ("best.csv", "test,runs\nH2,10\n"),
    ])
}

#[test]
fn the_papers_tables_come_out_exactly() {
    let sandbox = papers();
    for (flags, runs, covered) in [
        ("--runs 10", [0, 10], 1.373016),
        ("--runs 10 --algorithm greedy", [2, 8], 1.334274),
        ("--runs 10 --algorithm rollout", [2, 8], 1.334274),
        ("--runs 10 --algorithm pessimistic", [0, 10], 1.373016),
        ("--runs 10 --algorithm greedy-future", [0, 10], 1.373016),
        ("--runs 10 --algorithm reverse", [0, 10], 1.373016),
        ("--runs 10 --algorithm learned --earlier best.csv", [0, 10], 1.373016),
        ("--runs 10 --algorithm annealed", [10, 0], 1.0),
        ("--runs 10 --algorithm uniform", [5, 5], 1.226165),
        ("--runs 10 --algorithm best-single", [0, 10], 1.373016),
        ("--runs 12 --algorithm greedy --start present.csv", [5, 7], 1.301636),
        ("--each 0.9", [0, 45], 1.900560),
        ("--coverage 68", [0, 10], 1.373016),
        ("--runs 0", [0, 0], 0.0),
    ] {
        let plan = sandbox.json(&format!("plan 1.csv {flags}"));
        assert_eq!(each(&plan, "runs"), runs, "{flags}");
        assert_near(&plan["expected_covered"], covered);
    }
    let plan = sandbox.json("plan 2.csv --runs 3");
    assert_eq!(each(&plan, "runs"), [1, 1, 1]);
    assert_near(&plan["bound"], 2.1);
}

#[test]
fn limits_hold_alone_and_together() {
    let sandbox = papers();
    sandbox.write("limits.csv", "test,min,max\nH*,,8\nH1,,0\n");
    for (flags, runs) in [
        ("costs.csv --runs 10", [0, 10]),
        ("costs.csv --cost 23", [3, 2]),
        ("costs.csv --cost 23 --runs 3", [2, 1]),
        ("--runs 10 --min-runs 1", [1, 9]),
        ("--runs 10 --max-runs 6", [4, 6]),
        ("--runs 10 --min-runs 1 --limits limits.csv", [0, 8]),
    ] {
        assert_eq!(each(&sandbox.json(&format!("plan 1.csv {flags}")), "runs"), runs, "{flags}");
    }
    sandbox.fails(2, "plan 1.csv --runs 3 --min-runs 2", &["over the budget"]);
    sandbox.fails(2, "plan 1.csv --runs 9 --min-runs 3 --max-runs 2", &["`H1`"]);
    sandbox.fails(2, "plan 1.csv costs.csv --cost 8h", &["duration"]);
    sandbox.fails(2, "plan 1.csv --runs 3 --algorithm learned", &["--earlier"]);
}

#[test]
fn an_unreachable_goal_says_what_stands_in_the_way() {
    let sandbox = papers();
    sandbox.write("holes.csv", "test,T1,T2,never\nH1,0.8,0,0\nH2,0.3,0.05,0\n");
    sandbox.fails(3, "plan holes.csv --coverage 90", &["expected is 66.7%", "never"]);
    sandbox.fails(3, "plan 1.csv --coverage 100", &["never reached"]);
    sandbox.fails(3, "plan 1.csv --coverage 68 --runs 5", &["It takes 10 runs"]);
    sandbox.fails(3, "plan 1.csv --each 0.9 --max-runs 10", &["40.1% can", "T2"]);
    sandbox.fails(3, "plan 1.csv --each 0.9 --runs 10", &["It takes 45 runs", "T2"]);
    sandbox.write("free.csv", "test,cost\nH1,1\nH2,0\n");
    assert_eq!(each(&sandbox.json("plan 1.csv free.csv --coverage 68"), "runs"), [0, 10]);
    assert_eq!(each(&sandbox.json("plan holes.csv --each 90%"), "runs"), [0, 45]);
}

#[test]
fn filters_and_weights_steer_the_plan() {
    let sandbox = papers();
    sandbox.write("weights.csv", "point,weight\nT?,1\nT1,1000\n");
    assert_eq!(each(&sandbox.json("plan 1.csv --runs 2 --include T2"), "runs"), [0, 2]);
    assert_eq!(each(&sandbox.json("plan 1.csv --runs 2 --exclude *2"), "runs"), [2, 0]);
    assert_eq!(each(&sandbox.json("plan 1.csv --runs 10 --weights weights.csv"), "runs"), [5, 5]);
    assert_near(&sandbox.json("plan 1.csv --runs 1 --weights T2=100")["expected_covered"], 5.3);
    sandbox.fails(2, "plan 1.csv --runs 2 --include T", &["`T` matches no point"]);
}

#[test]
fn a_plan_is_read_back_from_csv_and_json() {
    let sandbox = Sandbox::with(&[("t.csv", "test,a,b\n=1+1,0.5,0\n\"x\x1b[2J\",0,0.5\n")]);
    for file in ["plan.csv", "plan.json"] {
        assert_eq!(sandbox.text(&format!("plan t.csv --runs 4 -o {file}")), "");
        assert_near(&sandbox.json(&format!("evaluate t.csv --plan {file}"))["expected_covered"], 1.5);
    }
    assert!(sandbox.read("plan.csv").starts_with("test,runs,cost\n'=1+1,2,2\n"));
    assert!(!sandbox.text("plan t.csv --runs 4").contains('\x1b'));
    sandbox.fails(2, "plan t.csv --runs 4 -o t.csv", &["overwrite"]);
}

#[test]
fn answers_lead_with_what_matters() {
    let sandbox = papers();
    insta::assert_snapshot!("plan", sandbox.text("plan 1.csv --runs 10"));
    insta::assert_snapshot!("evaluate", sandbox.text("evaluate 1.csv costs.csv --plan present.csv"));
    let comparison = sandbox.json("plan 1.csv --runs 10 --compare --earlier best.csv");
    assert_eq!(comparison["algorithms"].as_array().unwrap().len(), 10);
}

#[test]
fn runs_saved_are_not_sold_as_compute_saved() {
    let text = papers().text("plan 1.csv costs.csv --runs 10");
    assert!(text.contains("18 runs (1.8× this budget)") && text.contains("runs cost 1.8× as much each"), "{text}");
}

#[test]
fn the_example_plans_alike_on_any_thread_count() {
    let sandbox = Sandbox::with(&[]);
    let [one, many] = ["1", "7"].map(|threads| {
        sandbox.command("plan EXAMPLE --runs 400 --json").env("RAYON_NUM_THREADS", threads).output().unwrap().stdout
    });
    assert_eq!(one, many);
    let plan: serde_json::Value = serde_json::from_slice(&one).unwrap();
    assert_eq!([&plan["runs"], &plan["points"]], [400, 9956]);
    assert!(plan["gap"].as_f64().unwrap() < 1e-3 && plan["equal_seeds"]["compression"].as_f64().unwrap() > 1.0);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = papers();
    let output = sandbox.command("plan 1.csv --runs 10").stdout(Stdio::from(writer)).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
