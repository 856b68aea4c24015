//! `seedplan learn`.

use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_near, has_note};
use crate::tables::workbook;

const EXAMPLE: &str = include_str!("../../../../examples/choices.csv");
/// `a` and `b` are elected where risk counts a little over twice as much as age. Nothing explains `c` or `d`.
const SMALL: &str =
    "test,chosen,risk,age\na,1,0.9,0.2\nb,1,0.6,0.9\nc,1,0.1,0.1\nd,1,0.6,0.5\ne,0,0.8,0.3\nf,0,0.4,0.9\n";

fn elected(table: &str, flags: &str) -> Value {
    Sandbox::with(&[("t.csv", table)]).json(&format!("learn t.csv --objective elected{flags}"))
}

fn names(answer: &Value) -> Vec<&str> {
    answer["each"].as_array().unwrap().iter().map(|choice| choice["name"].as_str().unwrap()).collect()
}

#[test]
fn the_example_reads_well() {
    let sandbox = Sandbox::with(&[("choices.csv", EXAMPLE)]);
    insta::assert_snapshot!("fit", sandbox.text("learn choices.csv"));
    insta::assert_snapshot!("elected", sandbox.text("learn choices.csv --objective elected"));
}

#[test]
fn it_proves_the_most_and_says_what_stands_in_the_way() {
    let answer = elected(SMALL, "");
    assert_eq!(
        [&answer["elected"], &answer["optimal"], &answer["match"]],
        [&json!(["a", "b"]), &json!(true), &json!(0.5)]
    );
    let unexplained = &answer["each"][0]["unexplained"];
    assert_eq!([&unexplained[0]["test"], &unexplained[1]["test"]], ["c", "d"]);
    assert_eq!([&unexplained[0]["on_every_criterion"], &unexplained[1]["on_every_criterion"]], [true, false]);
}

#[test]
fn a_table_is_read_as_people_type_it() {
    let typed = "Campaign 7\n\nID;Test case;Owner;Selected?;Duration;Time;Priority\n1;a;Ana;Yes;90%;0,2;-1\n\
                 2;b;Ana;x;0,6;0,9;-1\n3;c;Bo;TRUE;0,1;;-1\n4;d;Bo;1,0;0,6;0,5;-1\n5;e;Bo;;0,8;0,3;-1\n6;f;Bo;no;0,4;0,9;-1\n";
    let (answer, plain) = (elected(typed, ""), elected(SMALL, ""));
    let weights = json!({"Duration": plain["weights"]["risk"], "Time": plain["weights"]["age"], "Priority": 0.0});
    assert_eq!((&answer["weights"], &answer["elected"]), (&weights, &plain["elected"]));
    assert!(
        ["numbers: `Owner`", "as 0 in: `Time`", "every test: `Priority`"].iter().all(|note| has_note(&answer, note))
    );
}

#[test]
fn architects_may_be_files_columns_or_rows() {
    let sandbox = Sandbox::with(&[
        ("Ana.csv", "test,chosen,x,y\na,1,3,0\nb,1,2,2\nc,0,0,3\nd,0,1,1\n"),
        ("Bo.csv", "y,x,chosen,test\n0,3,0,a\n2,2,1,b\n3,0,1,c\n1,1,0,d\n"),
        ("columns.csv", "test,Chosen (Ana),Bo chosen,x,y\na,x,,3,0\nb,x,x,2,2\nc,,x,0,3\nd,,,1,1\n"),
        ("named.csv", "test,Ana,Bo,x,y\na,x,,3,0\nb,x,x,2,2\nc,,x,0,3\nd,,,1,1\n"),
        (
            "rows.csv",
            "architect,test,chosen,x,y\nAna,a,1,3,0\nBo,a,0,3,0\nAna,b,1,2,2\nBo,b,1,2,2\nAna,c,0,0,3\nBo,c,1,0,3\n\
                      Ana,d,0,1,1\nBo,d,0,1,1\n",
        ),
    ]);
    let answer = sandbox.json("learn Ana.csv Bo.csv --objective elected");
    assert_eq!(
        (names(&answer), &answer["bound"], &answer["each"][1]["bound"]),
        (vec!["Ana", "Bo"], &json!(3), &json!(2))
    );
    assert_eq!(answer["overlaps"], json!([{"between": ["Ana", "Bo"], "both": 1, "either": 3}]));
    for input in ["columns.csv", "rows.csv", "named.csv --column chosen=Ana --column chosen=Bo"] {
        assert_eq!(sandbox.json(&format!("learn {input} --objective elected")), answer, "{input}");
    }
}

#[test]
fn each_sheet_of_a_workbook_is_a_choice() {
    let (sandbox, ana) = (Sandbox::with(&[]), ["Test|Chosen|Risk", "a|x|High", "b||Low"]);
    let save =
        |bo| sandbox.write("t.xlsx", workbook(&[("Ana", &ana), ("Key", &["x|chosen"]), ("Bo", &[ana[0], bo, "b||1"])]));
    save("a|1|2");
    let answer = sandbox.json("learn t.xlsx");
    assert_eq!((names(&answer), &answer["elected"]), (vec!["Ana", "Bo"], &json!(["a", "a"])));
    save("a|perhaps|2");
    sandbox.fails(2, "learn t.xlsx", &["t.xlsx:2: in sheet `Bo`", "`perhaps`"]);
}

#[test]
fn it_says_when_the_criteria_explain_nothing() {
    let rows: String = (0..40).map(|test| format!("t{test},{},{test}\n", test < 12)).collect();
    let sandbox = Sandbox::with(&[("t.csv", &format!("test,chosen,minutes\n{rows}"))]);
    for objective in ["fit", "elected"] {
        let (text, notes) = sandbox.ending_with(3, &format!("learn t.csv --objective {objective} --save w.toml"));
        assert!(text.starts_with("The criteria explain nothing") && text.contains("No weights elect any"), "{text}");
        assert!(notes.contains("lower on: `minutes`") && notes.contains("nothing to save"), "{notes}");
        assert!(!sandbox.path("w.toml").exists());
    }
}

#[test]
fn a_time_limit_gives_a_bound() {
    let (whole, cut) = (elected(EXAMPLE, ""), elected(EXAMPLE, " --time-limit 0"));
    assert!(cut["optimal"] == false && has_note(&cut, "--time-limit"), "{cut}");
    assert!(cut["bound"].as_u64() >= whole["bound"].as_u64() && whole["optimal"] == true);
}

#[test]
fn a_blank_never_becomes_the_best_score() {
    let sandbox = Sandbox::with(&[("own.csv", "test,chosen,Priority\na,1,1\nb,0,\nc,0,3\n")]);
    for flag in ["--reverse priority", "--criteria reverse_priority"] {
        sandbox.fails(2, &format!("learn own.csv {flag}"), &["`Priority` has blank cells"]);
    }
}

#[test]
fn bad_tables_are_refused_by_line_and_value() {
    for (table, parts) in [
        ("test,chosen,x\na,1,1\nb,maybe,2\n", ["t.csv:3", "`maybe`", "yes or no"]),
        ("test,chosen,x\na,1,1\nb,0,2\nc,0,2o\n", ["t.csv:4", "`2o`", "column `x`"]),
        ("test,chosen,x\na,1,1e40\nb,0,-1e40\n", ["t.csv:2", "`1e40`", "1e30"]),
        ("test;chosen;x\na;1;1.250\nb;0;2.500\n", ["t.csv:2", "`1.250`", "--decimal"]),
        ("test,chosen,x\na,1,1\nb,0,2\nc,", ["t.csv:4", "`c`", "truncated"]),
        ("test,chosen,x\na,1,1\na,0,2\n", ["t.csv:3", "`a`", "`architect`"]),
        ("test,chosen,x,X\na,1,1,1\nb,0,2,2\n", ["t.csv:1", "`X`", "rename"]),
        ("test,chosen,note\na,1,new\nb,0,old\n", ["t.csv:1", "no column holds numbers", "--chosen"]),
        ("test,status\na,passed\n", ["t.csv", "--column chosen=NAME", "--chosen"]),
        ("test,chosen,x\na,0,1\nb,0,2\n", ["`t`", "no test is chosen", "mark"]),
        ("test,chosen,x\na,1,1\nb,1,2\n", ["`t`", "every test is chosen", "add"]),
    ] {
        Sandbox::with(&[("t.csv", table)]).fails(2, "learn t.csv", &parts);
    }
    let sandbox = Sandbox::with(&[("t.csv", SMALL), ("u.csv", "test,chosen,risk\na,1,1\nb,0,0\n")]);
    sandbox.fails(2, "learn t.csv u.csv", &["u.csv", "`age`", "--column ignore="]);
    sandbox.fails(2, "learn t.csv --save t.csv", &["--save would overwrite"]);
    sandbox.fails(2, "learn t.csv --save out --smt2 out", &["--smt2"]);
}

/// Checks that `rank`, with the weights that `learn` saved, gives each test of the first choice the same score.
fn assert_rank_agrees(sandbox: &Sandbox, learning: &str, ranking: &str) {
    for objective in ["fit", "elected"] {
        let learned = sandbox.json(&format!("learn {learning} --objective {objective} --save w.toml"));
        let ranked = sandbox.json(&format!("rank {ranking} --rank-by w.toml"));
        let (learned, ranked) = (learned["each"][0]["tests"].as_array().unwrap(), ranked["tests"].as_array().unwrap());
        assert_eq!(learned.len(), ranked.len());
        for test in ranked {
            let same = learned.iter().find(|learned| learned["test"] == test["test"]).unwrap();
            assert_near(&same["score"], test["score"].as_f64().unwrap());
        }
    }
}

#[test]
fn rank_takes_weights_from_a_table() {
    let own = "test;chosen;Priority;Duration;Risk %\na;x;1;30;90%\nb;x;2;90;40%\nc;;1;20;\nd;;3;95;50%\ne;;2;60;-10%\n";
    let sandbox = Sandbox::with(&[("choices.csv", EXAMPLE), ("own.csv", own)]);
    assert_rank_agrees(&sandbox, "choices.csv", "choices.csv");
    assert_rank_agrees(&sandbox, "own.csv --reverse priority", "own.csv");
    assert!(sandbox.read("w.toml").contains("reverse_Priority = "));
    let few = sandbox.json("learn choices.csv --criteria Recency,defects");
    assert_eq!(few["weights"].as_object().unwrap().keys().collect::<Vec<_>>(), ["defects", "recency"]);
    sandbox.fails(2, "learn own.csv --criteria risc", &["`risc`", "Priority, Duration"]);
}

/// Twelve tests that run in May, of which the first four fail often. June's campaign runs those, and a new test follows.
fn with_history() -> Sandbox {
    let status =
        |test: u32, day: u32| if test < 4 && day.is_multiple_of(2) || test + day == 12 { "failed" } else { "passed" };
    let may =
        (0..12).flat_map(|test| (1..=6).map(move |day| format!("t{test},2026-05-0{day},{}\n", status(test, day))));
    let may = format!("test,date,status\n{}", may.collect::<String>());
    let june: String = ["t0", "t1", "t2", "t3", "late"].map(|test| format!("{test},2026-06-01,failed\n")).concat();
    let levels: String = (0..12).map(|test| format!("t{test},{}\n", 1 + test * 5 / 12)).collect();
    let marks: String = (0..9).map(|test| format!("t{test},{}\n", test < 4)).collect();
    Sandbox::with(&[
        ("may.csv", &may),
        ("all.csv", &(may.clone() + &june)),
        ("levels.csv", &format!("test,level\n{levels}")),
        ("marks.csv", &format!("test,chosen\n{marks}")),
        ("june.txt", "t0\nt1\nt2\nt3\n"),
        ("typos.txt", "T-0\n"),
    ])
}

#[test]
fn a_dated_choice_sees_only_what_came_before() {
    let sandbox = with_history();
    let dated = sandbox.json("learn all.csv --chosen june.txt@2026-06-01");
    assert_eq!(dated, sandbox.json("learn may.csv --chosen june.txt --now 2026-06-01"));
    assert!(dated["weights"]["recency"] == 0.0 && dated["offered"] == 12 && dated["match"] == 1.0, "{dated}");
    let leaky = sandbox.json("learn all.csv --chosen june.txt");
    assert!(has_note(&leaky, "FILE@DATE") && leaky["offered"] == 13 && leaky["weights"]["recency"] != 0.0, "{leaky}");

    let two = sandbox.json("learn all.csv --chosen june.txt@2026-06-01 --chosen marks.csv@2026-05-04");
    assert_eq!(
        (names(&two), &two["each"][1]["offered"], &two["chosen"]),
        (vec!["june", "marks"], &json!(9), &json!(8))
    );
    sandbox.fails(2, "learn all.csv --chosen typos.txt", &["`typos`", "`T-0`"]);
    sandbox.fails(2, "learn all.csv --chosen june.txt@2026-01-01", &["earlier results"]);
    sandbox.fails(2, "learn all.csv --chosen june.txt --criteria duration", &["`duration` column"]);
}

#[test]
fn rank_takes_weights_from_a_history() {
    let sandbox = with_history();
    let input = "may.csv --catalogue levels.csv --now 2026-06-01";
    assert_rank_agrees(&sandbox, &format!("{input} --chosen june.txt --level-points 9,3,2,1,0"), input);
    assert!(sandbox.read("w.toml").contains("level_points = [9, 3, 2, 1, 0]"));
    assert_rank_agrees(&sandbox, "all.csv --now 2026-05-31 --chosen june.txt", "all.csv --now 2026-05-31");
    assert_rank_agrees(
        &sandbox,
        "all.csv --catalogue levels.csv --chosen june.txt@2026-06-01 --reverse flakiness",
        input,
    );
}

#[test]
#[ignore = "needs z3"]
fn z3_reaches_the_same_optimum() {
    let mut tables = vec![SMALL.replace("risk", "\"risk\n(assert false)\"").replace("\na,", "\n\"a|)\n(exit)\",")];
    let mut state = 1u32;
    let mut below = |limit: u32| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) % limit
    };
    for case in 0..24 {
        let row = |test: u32| {
            let scores = [(); 3].map(|()| ((f64::from(below(4 + case)) - 2.0) / 10.0).to_string());
            format!("t{test},{},{},{}\n", test / 8 * (case % 2), test % 8 < 5, scores.join(","))
        };
        tables.push(format!("test,campaign,chosen,x,y,z\n{}", (0..16).map(row).collect::<String>()));
    }
    for table in tables {
        let sandbox = Sandbox::with(&[("t.csv", &table)]);
        let ours = sandbox.json("learn t.csv --objective elected --smt2 t.smt2");
        let theirs = Command::new("z3").arg("-T:60").arg(sandbox.path("t.smt2")).output().unwrap();
        let theirs = String::from_utf8(theirs.stdout).unwrap();
        assert!(
            ours["optimal"] == true && theirs.starts_with(&format!("sat\n((elected {}))", ours["bound"])),
            "{table}{theirs}"
        );
    }
}
