//! Points keep their history while the design is edited, from files, from the store and in a regression.

use serde_json::Value;

use crate::sandbox::{Sandbox, has_note};

/// A Verilator file of toggles, so many lines down, in some folder. The first `hit` of them are hit.
fn toggles(folder: &str, moved: usize, signals: &[&str], hit: usize) -> String {
    let record = |(index, signal): (usize, &&str)| {
        let (line, count) = (10 + index + moved, u8::from(index < hit));
        format!(
            "C '\x01f\x02{folder}/a.v\x01l\x02{line}\x01n\x025\x01page\x02v_toggle/a\x01o\x02{signal}\x01h\x02TOP' {count}\n"
        )
    };
    ["# SystemC::Coverage-3\n".to_owned()].into_iter().chain(signals.iter().enumerate().map(record)).collect()
}

fn lcov(counts: &[(u32, u32)]) -> String {
    let lines: String = counts.iter().map(|(line, count)| format!("DA:{line},{count}\n")).collect();
    format!("SF:/ci/src/a.c\n{lines}end_of_record\n")
}

/// Each point as `name hits/runs`, sorted.
fn records(sandbox: &Sandbox, input: &str) -> Vec<String> {
    let answer = sandbox.json(format!("points {input}").trim_end());
    let record = |point: &Value| format!("{} {}/{}", point["point"].as_str().unwrap(), point["hits"], point["runs"]);
    let mut records: Vec<_> = answer["points"].as_array().unwrap().iter().map(record).collect();
    records.sort();
    records
}

fn two_nights() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::with(&[
        ("r/n1/t/1/coverage.dat", &toggles("/ci/1", 0, &["a", "b", "old"], 2)),
        ("r/n2/t/2/coverage.dat", &toggles("/ci/2", 1, &["a", "new", "b"], 1)),
    ]);
    let wanted = ["11:5|a|TOP 2/2", "12:5|new|TOP 0/1", "13:5|b|TOP 1/2"];
    (sandbox, wanted.map(|point| format!("v_toggle/a|/ci/2/a.v:{point}")).into())
}

#[test]
fn files_the_store_and_both_together_follow_points_alike() {
    let (sandbox, wanted) = two_nights();
    assert_eq!(records(&sandbox, "r --pattern {cycle}/{test}/{seed}/*"), wanted);
    sandbox.text("import r/n1 --cycle n1");
    assert_eq!(records(&sandbox, "r/n2 --store .seedplan/history.db"), wanted);
    let changes = &sandbox.json("import r/n2 --cycle n2")["point_changes"];
    assert_eq!(["carried_over", "moved", "new"].map(|field| &changes[field]), [2, 2, 1]);
    assert_eq!(records(&sandbox, ""), wanted);
    let summary = sandbox.json("summary");
    assert_eq!(["carried_over_points", "added_points", "retired_points"].map(|field| &summary[field]), [2, 1, 1]);
}

#[test]
fn an_older_night_that_comes_late_leaves_todays_names() {
    let (sandbox, wanted) = two_nights();
    sandbox.text("import r/n2 --cycle n2");
    sandbox.text("import r/n1 --cycle n1");
    assert_eq!(records(&sandbox, ""), wanted);
}

#[test]
fn files_and_exports_add_nothing_again_after_points_have_moved() {
    let (sandbox, wanted) = two_nights();
    sandbox.text("import r --pattern {cycle}/{test}/{seed}/*");
    sandbox.text("export tables");
    assert_eq!([&sandbox.json("import r/n1 --cycle n1")["added"], &sandbox.json("import tables")["added"]], [0, 0]);
    assert_eq!(records(&sandbox, "tables"), wanted);
}

#[test]
fn recent_runs_of_another_checkout_count_as_covered() {
    assert_eq!(two_nights().0.json("plan r/n1 --covered r/n2 --runs 1")["already_covered"], 1);
}

#[test]
fn a_seed_that_repeats_on_moved_lines_is_one_sample() {
    let file = |moved| toggles("/ws", moved, &["a", "b"], 1);
    let sandbox = Sandbox::with(&[("r/n1/t/7/coverage.dat", &file(0)), ("r/n2/t/7/coverage.dat", &file(3))]);
    assert!(records(&sandbox, "r --pattern {cycle}/{test}/{seed}/*")[0].ends_with("13:5|a|TOP 1/1"));
}

#[test]
fn a_released_store_is_followed_as_it_is_read_and_when_it_is_upgraded() {
    let (sandbox, wanted) = two_nights();
    let released = include_bytes!("../stores/format-2-edited.db.zst");
    sandbox.write(".seedplan/history.db", zstd::decode_all(&released[..]).unwrap());
    assert_eq!(records(&sandbox, ""), wanted);
    assert_eq!(sandbox.json("import r/n2 --cycle n2")["added"], 0);
    assert_eq!(records(&sandbox, ""), wanted);
    sandbox.write("n3/t/3/coverage.dat", toggles("/ci/3", 5, &["a", "new", "b"], 3));
    sandbox.text("import n3 --cycle n3");
    assert_eq!(records(&sandbox, "")[2], "v_toggle/a|/ci/3/a.v:17:5|b|TOP 2/3");
}

/// A repository whose `src/a.c` gains a line at the top, and has its second line rewritten, after the first import.
#[cfg(unix)]
fn edited_under_git() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("n1/t/1/c.info", &lcov(&[(1, 1), (2, 1), (3, 0)])),
        ("n2/t/2/c.info", &lcov(&[(1, 0), (2, 0), (3, 0), (4, 0)])),
        ("src/a.c", "one;\ntwo;\nthree;\n"),
    ]);
    let commit = "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git -c user.name=a -c user.email=a commit -qam edit";
    sandbox.script(&format!(
        "git init -q; git add src; {commit}; seedplan import n1 --cycle n1
         printf 'zero;\\n  one;\\nother;\\nthree;\\n' >src/a.c; {commit}"
    ));
    sandbox
}

#[cfg(unix)]
const BY_GIT: [&str; 4] = ["/ci/src/a.c:1 0/1", "/ci/src/a.c:2 1/2", "/ci/src/a.c:3 0/1", "/ci/src/a.c:4 0/2"];

#[cfg(unix)]
#[test]
fn git_says_where_lines_went_and_a_rewritten_line_inherits_nothing() {
    let sandbox = edited_under_git();
    sandbox.fails(2, "import n2 --revision nowhere", &["nowhere"]);
    assert!(sandbox.text("import n2 --cycle n2").contains("Carried over 2 points, 2 of them moved. New: 2. Gone: 1."));
    assert_eq!(records(&sandbox, ""), BY_GIT);
    assert_eq!(sandbox.json("cycles")["cycles"][1]["revision"], sandbox.script("git rev-parse HEAD").trim());
    sandbox.text("cycles --remove n2");
    assert_eq!(sandbox.json("summary")["points"], 3);
}

#[cfg(unix)]
#[test]
fn a_regression_follows_lines_as_an_import_does() {
    let sandbox = edited_under_git();
    let answer = sandbox.script("seedplan run --runs 1 --cycle n2 --json -- cp n2/t/2/c.info {dir}/{test}.{seed}.info");
    assert_eq!(serde_json::from_str::<Value>(&answer).unwrap()["points"], 4);
    assert_eq!(records(&sandbox, ""), BY_GIT);
}

#[cfg(unix)]
#[test]
fn coverage_that_does_not_fit_the_revision_is_aligned_instead() {
    let sandbox = edited_under_git();
    let at = |moved: u32| lcov(&[10, 12, 15, 19, 24].map(|line| (line + moved, 1)));
    for (night, moved) in [(2, 0), (3, 20)] {
        sandbox.write(&format!("m{night}/t/{night}/c.info"), at(moved).replace("a.c", "b.c"));
        sandbox.write("src/b.c", "unchanged;\n");
        sandbox.script("git add src; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git -c user.name=a -c user.email=a commit -qm b --allow-empty");
        sandbox.text(&format!("import m{night} --cycle n{night}"));
    }
    assert_eq!(records(&sandbox, "--include *b.c*")[0], "/ci/src/b.c:30 2/2");
}

#[test]
fn a_test_that_was_dropped_or_only_fails_keeps_no_point_alive() {
    let old = "test,seed,cycle,a,b,idles\nidle,1,n1,1,0,1\nbusy,1,n1,1,1,0\n";
    let night = |night: u32| format!("test,seed,cycle,a,b,new\nbusy,{night},n{night},1,1,1\n");
    let sandbox = Sandbox::with(&[("1.csv", old), ("failed.csv", "test,seed,cycle,status\nidle,2,n2,failed\n")]);
    (2..=4).for_each(|number| sandbox.write(&format!("{number}.csv"), night(number)));
    let points = ["1.csv 2.csv 3.csv", "1.csv 2.csv 3.csv 4.csv", "1.csv 2.csv failed.csv"]
        .map(|input| sandbox.counts(input)[1]);
    assert_eq!(points, [4, 3, 3]);
}

#[test]
fn testbenches_share_a_store_even_where_their_tests_have_one_name() {
    let sandbox = Sandbox::with(&[]);
    let import = |block: &str, night: u32, cost: u32| {
        let rows = format!("smoke,{night},{cost},1,0,0\n{block}_all,{night},{cost},1,1,0\n");
        sandbox.write("runs.csv", format!("test,seed,cost,{block}.a,{block}.b,{block}.hole\n{rows}"));
        sandbox.text(&format!("import runs.csv --cycle {night}"));
    };
    for night in 0..3 {
        import("uart", 10 + 2 * night, 1);
        import("dma", 11 + 2 * night, 100);
    }
    let summary = sandbox.json("summary");
    assert!(summary["points"] == 6 && has_note(&summary, "2 testbenches"), "{summary}");
    sandbox.text("report -o report.html");
    assert!(sandbox.read("report.html").contains("the newest cycle of each testbench"));
    (16..19).for_each(|night| import("dma", night, 100));
    assert_eq!(sandbox.json("summary")["points"], 3);
}
