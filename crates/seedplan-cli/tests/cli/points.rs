//! Holes, rare points and waivers.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, each, has_note};

fn sandbox() -> Sandbox {
    let row = |seed: u32| {
        let (test, own) = if seed < 20 { ("alu", 1) } else { ("mem", 0) };
        format!("{test},{seed},n{},1,{own},{},0,{}\n", seed % 3, u8::from(seed == 4), 1 - own)
    };
    let rows: String = (0..40).map(row).collect();
    Sandbox::with(&[
        ("runs.csv", &format!("test,seed,cycle,top.clk,alu.add,alu.carry,alu.tied,mem.read\n{rows}")),
        ("waivers.csv", "Point;Reason\n*.tied;tied off\nmem.*;not in this chip\n*gone*;\n"),
    ])
}

#[test]
fn holes_come_first_with_a_guess_and_rare_points_with_their_last_hit() {
    let sandbox = sandbox();
    let answer = sandbox.json("points runs.csv");
    let fields =
        |point: &Value| json!(["point", "standing", "runs", "hits", "test", "is_guess"].map(|field| &point[field]));
    assert_eq!(fields(&answer["points"][0]), json!(["alu.tied", "hole", 40, 0, "alu", true]));
    assert_eq!(fields(&answer["points"][1]), json!(["alu.carry", "rare", 40, 1, "alu", false]));
    assert_eq!([&answer["points"][1]["last_hit"]["cycle"], &answer["points"][1]["last_hit"]["seed"]], ["n1", "4"]);
    assert_eq!(answer["scopes"]["alu"], json!({"points": 3, "holes": 1, "rare": 1}));
    assert_eq!(sandbox.json("points runs.csv --only rare --rare 60")["points"].as_array().unwrap().len(), 3);
    insta::assert_snapshot!(sandbox.text("points runs.csv --by scope"));
    sandbox.fails(2, "points runs.csv --rare 101", &["0 to 100"]);
}

#[test]
fn waived_points_count_nowhere_and_stale_waivers_get_a_note() {
    let sandbox = sandbox();
    let summary = sandbox.json("summary runs.csv --waivers waivers.csv");
    assert_eq!([&summary["points"], &summary["waived_points"], &summary["retired_points"]], [3, 2, 0]);
    assert!(has_note(&summary, "`*gone*` matches no point") && has_note(&summary, "hit 1 point that `mem.*` waives"));
    let plan = sandbox.json("plan runs.csv --waivers waivers.csv --runs 4 --estimator raw --optimize coverage");
    assert!(each(&plan, "runs") == [4, 0] && plan["waived_points"] == 2, "{plan}");
    assert_eq!(sandbox.json("points runs.csv --waivers waivers.csv")["waived"][0]["reason"], "tied off");

    sandbox.fails(2, "summary runs.csv --waivers waivers.csv -o waivers.csv", &["is an input"]);
    sandbox.write("waivers.csv", "point,reason\n,blank\n");
    sandbox.fails(2, "summary runs.csv --waivers waivers.csv", &["waivers.csv:2"]);
}

#[cfg(unix)]
#[test]
fn a_regression_leaves_waived_points_out() {
    let sandbox = sandbox();
    sandbox.write("one.csv", "point,count\nalu.add,1\nalu.tied,0\n");
    sandbox.write("tests.txt", "alu\n");
    let answer = sandbox.script(
        "seedplan run --tests tests.txt --waivers waivers.csv --runs 1 --json -- cp one.csv {dir}/{test}.{seed}.csv",
    );
    let answer: Value = serde_json::from_str(&answer).unwrap();
    assert!(answer["points"] == 1 && has_note(&answer, "waived 1"), "{answer}");
}
