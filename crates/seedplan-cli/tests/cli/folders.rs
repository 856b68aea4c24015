//! Verilator files, layouts and manifests.

use std::io::Write;

use crate::sandbox::{Sandbox, assert_near, dat, each, has_note};

fn regression() -> Sandbox {
    Sandbox::with(&[
        ("r/alu/1/coverage.dat", &dat(&[5, 0, 0, 0])),
        ("r/alu/1/sim.log", "test, seed\nall is well\n"),
        ("r/alu/1/memory.dat", "deadbeef\n"),
        ("r/alu/2/coverage.dat", &dat(&[1, 70000, 0, 0])),
        ("r/mul/1/coverage.dat", &dat(&[2, 0, 1, 0])),
    ])
}

#[test]
fn a_folder_becomes_a_plan_and_logs_are_passed_over() {
    let sandbox = regression();
    assert_eq!(sandbox.counts("r"), [3, 4, 3]);
    let plan = sandbox.json("plan r --runs 3 --estimator raw");
    assert_eq!(each(&plan, "test"), ["alu", "mul"]);
    assert_eq!(each(&plan, "runs"), [2, 1]);
    assert_near(&plan["expected_covered"], 2.75);
    assert!(sandbox.text("plan r --runs 3").contains("every run costs 1"));
    assert_eq!(sandbox.counts("r/alu/1/coverage.dat r/alu/2/coverage.dat r r"), [3, 4, 3]);
}

#[test]
fn records_are_read_as_verilator_writes_them() {
    let sandbox = Sandbox::with(&[(
        "c.dat",
        "# SystemC::Coverage-3\r\n\
         C '\x01f\x02%FFFFFFC3%FFFFFFA9.v\x01l\x021\x01n\x022\x01t\x02expr\x01page\x02v_expr/m\x01o\x02a%25 1' b0\x01h\x02T' 1\r\n\
         C '\x01t\x02covergroup\x01page\x02v_covergroup/g\x01bin\x02lo\x01h\x02g.lo' 18446744073709551615\r\n\
         C '\x01t\x02covergroup\x01page\x02v_covergroup/g\x01bin\x02hi\x01s\x023\x01h\x02g.hi' 2\r\n\
         C '\x01t\x02covergroup\x01page\x02v_covergroup/g\x01bin\x02no\x01bin_type\x02ignore\x01h\x02g.no' 4\r\n\
         C '\x01t\x02covergroup\x01page\x02v_covergroup/g\x01bin\x02bad\x01bin_type\x02illegal\x01h\x02g.bad' 0\r\n",
    )]);
    assert_eq!(sandbox.counts("c.dat"), [1, 3, 2]);
    assert_eq!(sandbox.json("summary c.dat")["kinds"]["covergroup"]["points"], 2);
    assert_eq!(sandbox.counts("c.dat --include v_expr/m|é.v:1:2|a%?1'?b0|T"), [1, 1, 1]);
}

#[test]
fn compressed_files_are_read_and_cut_ones_are_not() {
    let (sandbox, text) = (regression(), dat(&[0, 0, 0, 1]));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();
    let (gzip, zstd) = (gzip.finish().unwrap(), zstd::encode_all(text.as_bytes(), 0).unwrap());
    sandbox.write("r/div/1/coverage.dat.gz", &gzip);
    sandbox.write("r/div/2/coverage.dat.zst", &zstd);
    assert_eq!(sandbox.counts("r"), [5, 4, 4]);
    sandbox.write("r/div/1/coverage.dat.gz", &gzip[..gzip.len() - 12]);
    sandbox.write("r/div/2/coverage.dat.zst", &zstd[..zstd.len() - 5]);
    sandbox.fails(2, "summary r", &["2 files", "coverage.dat.gz", "coverage.dat.zst"]);
}

#[test]
fn every_bad_file_is_named_and_can_be_skipped() {
    let (sandbox, whole) = (regression(), dat(&[1, 1, 1, 12]));
    sandbox.write("r/bad/1/coverage.dat", &whole[..whole.len() - 2]);
    sandbox.write("r/bad/2/coverage.dat", whole.replace("' 12", "' lots"));
    sandbox.write("r/bad/3/coverage.dat", "");
    sandbox.write("r/bad/4/coverage.dat", dat(&[1, 1]));
    sandbox.write("r/bad/5/coverage.dat", "\0\0\0\0");
    let places = ["1/coverage.dat:5: the file is truncated", "2/coverage.dat:5:", "3/coverage.dat: the file is empty"];
    sandbox.fails(2, "plan r --runs 1", &places);
    sandbox.fails(
        2,
        "plan r --runs 1",
        &["5 files", "4/coverage.dat: the file is truncated", "5/coverage.dat", "--skip-bad"],
    );
    assert_eq!(sandbox.counts("r --skip-bad"), [3, 4, 3]);
    assert!(has_note(&sandbox.json("summary r --skip-bad"), "bad/4"));
}

#[test]
fn a_repeated_seed_is_one_sample_unless_its_coverage_differs() {
    let sandbox = regression();
    sandbox.write("again/alu/1/coverage.dat", dat(&[5, 0, 0, 0]));
    sandbox.write("again/alu/2/coverage.dat", dat(&[1, 0, 0, 1]));
    assert_eq!(sandbox.counts("r again"), [4, 4, 4]);
    assert!(has_note(&sandbox.json("summary r again"), "1 run with the same test, seed and coverage"));
}

#[test]
fn the_files_of_a_run_add_up_before_the_threshold() {
    let sandbox = regression();
    sandbox.write("r/mul/1/more.dat", dat(&[0, 0, 2, 2]));
    sandbox.write("r/mul/1/bins.csv", "point,count\nfull,3\nempty,0\n");
    assert_eq!(sandbox.counts("r"), [3, 6, 5]);
    assert_eq!(sandbox.counts("r --at-least 3"), [3, 6, 4]);
}

#[test]
fn other_layouts_need_a_pattern() {
    let sandbox = Sandbox::with(&[
        ("r/mon/alu.1/out/cov.dat", &dat(&[1, 0])),
        ("r/tue/alu.1/out/cov.dat", &dat(&[0, 1])),
        ("r/merged.dat", &dat(&[1, 1])),
    ]);
    sandbox.fails(2, "summary r", &["does not fit {test}/{seed}/*", "--pattern"]);
    sandbox.fails(2, "summary r --pattern {test}/x.dat", &["does not fit"]);
    let summary = sandbox.json("summary r --pattern */{test}.{seed}/**");
    assert_eq!((each(&summary, "test"), each(&summary, "runs")), (vec![&"alu".into()], vec![&2.into()]));
    assert!(has_note(&summary, "merged.dat"));
}

#[test]
fn a_failed_run_covers_nothing_but_still_costs() {
    let sandbox = regression();
    sandbox.write(
        "r/manifest.csv",
        "path,test,seed,cost,status\nalu/1/coverage.dat,alu,1,10,pass\nalu/2,alu,2,30,FAIL\n,alu,3,50,crashed\nmul/1,mul,1,7,\n",
    );
    for input in ["r", "r/manifest.csv"] {
        let summary = sandbox.json(&format!("summary {input}"));
        assert_eq!(each(&summary, "mean_cost"), [30.0, 7.0]);
        assert_eq!([&summary["covered"], &summary["executions"]["total"], &summary["executions"]["failed"]], [2, 4, 2]);
    }
    assert_eq!(sandbox.counts("r --include-failed"), [3, 4, 3]);
    sandbox.write("one.csv", "test,runs\nalu,1\n");
    assert_near(&sandbox.json("evaluate r --plan one.csv --estimator raw")["expected_covered"], 1.0 / 3.0);
    sandbox.write("r/manifest.csv", "path,test\nnowhere.dat,alu\n");
    sandbox.fails(2, "summary r", &["manifest.csv:2", "nowhere.dat"]);
}

#[test]
fn a_table_of_results_gives_runs_their_cost_and_status() {
    let sandbox = regression();
    sandbox.write("r/results.csv", "test,seed,duration,status\nalu,1,1m,passed\nalu,2,2m,failed\nmul,1,30,passed\n");
    sandbox.write("r/plan.csv", "test,runs\nalu,7\n");
    assert_eq!(sandbox.counts("r"), [3, 4, 2]);
    assert_eq!(each(&sandbox.json("plan r --runs 2 --estimator raw --max-runs 1"), "cost"), [90.0, 30.0]);
}

#[test]
fn further_numbers_in_a_table_of_results_are_not_points() {
    let sandbox = regression();
    sandbox.text("minimize r -o r/keep.csv");
    sandbox.write("r/results.csv", "test,seed,status,errors\nalu,1,passed,0\nalu,2,failed,3\n");
    let summary = sandbox.json("summary r");
    assert!(summary["points"] == 4 && summary["covered"] == 2 && has_note(&summary, "results.csv as the results"));
}

#[test]
fn results_reach_their_runs_in_cycle_folders_or_are_noted() {
    let sandbox = Sandbox::with(&[
        ("r/n1/a/seed_0/coverage.dat", &dat(&[1, 0, 0])),
        ("r/n2/a/seed_0/coverage.dat", &dat(&[0, 1, 1])),
        ("r/n2/results.csv", "test,seed,status\na,0,failed\nb,5,passed\n"),
    ]);
    let summary = sandbox.json("summary r --pattern {cycle}/{test}/{seed}/*");
    assert!(summary["covered"] == 1 && has_note(&summary, "1 result, such as b 5"), "{summary}");
}

#[test]
fn an_answer_never_replaces_a_run_or_the_store() {
    let sandbox = regression();
    sandbox.fails(2, "plan r --runs 2 -o r/alu/1/coverage.dat", &["overwrite"]);
    sandbox.fails(2, "import r --store new.db -o new.db", &["overwrite"]);
}

#[test]
fn a_table_that_names_no_test_or_point_is_noted() {
    let sandbox = regression();
    sandbox.write("r/results.csv", "name,seed,status\nalu,1,failed\n");
    assert!(has_note(&sandbox.json("summary r"), "1 table without a `test` or `point` column, such as r/results.csv"));
    sandbox.write("only/results.csv", sandbox.read("r/results.csv"));
    sandbox.fails(2, "summary only", &["only/results.csv", "--column"]);
}

#[test]
fn a_file_cut_between_records_is_caught_among_the_files_of_its_input() {
    let sandbox = regression();
    sandbox.write("smaller/alu/9/coverage.dat", dat(&[0, 1]));
    assert_eq!(sandbox.counts("r smaller")[..2], [4, 4]);
    sandbox.write("r/alu/9/coverage.dat", dat(&[0, 1]));
    sandbox.fails(2, "import r", &["r/alu/9/coverage.dat: the file is truncated"]);
}

#[test]
fn an_export_keeps_two_verilators_apart() {
    let sandbox = regression();
    sandbox.write("r/new/1/coverage.dat", dat(&[1, 0]).replace("\x01o\x02block", "\x01t\x02line\x01o\x02other"));
    sandbox.text("import r");
    sandbox.text("export tables");
    assert_eq!(sandbox.counts("tables"), sandbox.counts("r"));
    sandbox.fails(2, "plan tables --runs 3", &["5.006", "5.052", "--newest-build"]);
    assert_eq!(sandbox.json("import tables")["added"], 0);
}

#[cfg(unix)]
#[test]
fn links_lead_to_each_folder_once_and_never_upwards() {
    let sandbox = regression();
    sandbox.write("far/3/coverage.dat", dat(&[0, 0, 0, 1]));
    for (link, target) in
        [("r/alu/1/loop", "../.."), ("r/alu/1/up", "../../.."), ("r/mul/3", "../../far/3"), ("r/mul/4", "3")]
    {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    assert_eq!(sandbox.counts("r"), [4, 4, 4]);
}
