//! Input past a limit, and names that are meant to be more than text.

use std::io::Write;

use crate::sandbox::{Sandbox, each};

#[test]
fn what_unpacks_out_of_all_proportion_is_refused() {
    let sandbox = Sandbox::with(&[]);
    for (name, start) in [("a.csv", "test,point\n"), ("a.info", "SF:a.c\n"), ("a.xml", "<coverage>"), ("a.json", "{")] {
        let mut packer = zstd::Encoder::new(Vec::new(), 1).unwrap();
        packer.write_all(start.as_bytes()).unwrap();
        (0..24).for_each(|_| packer.write_all(&[b'\n'; 1 << 20]).unwrap());
        sandbox.write(name, packer.finish().unwrap());
        let command = if start == "{" { "evaluate EXAMPLE --plan" } else { "summary" };
        sandbox.fails(2, &format!("{command} {name}"), &[name, "1000 times its size"]);
    }
}

#[test]
fn long_lines_and_names_are_refused() {
    let (long, lines) = ("x".repeat(1 << 20), (1..100).map(|line| format!("DA:{line},1\n")).collect::<String>());
    let sandbox = Sandbox::with(&[
        ("line.info", &format!("SF:a.c\nDA:1,1,{}", long.repeat(17))),
        ("path.info", &format!("SF:{long}\n{lines}end_of_record\n")),
        ("point.csv", &format!("test,point\na,{long}y\n")),
        ("test.csv", &format!("test,point\n{long}y,a\n")),
        ("seed.xml", &format!("<testsuite><property name='seed' value='{long}'/></testsuite>")),
        ("path.xml", &format!("<UCIS>{}</UCIS>", format!("<fsm name='{long}'>").repeat(2))),
        ("row.txt", &format!("COVERGROUP COVERAGE:\nbin a\n{}", "b\n".repeat(100))),
    ]);
    sandbox.fails(2, "summary line.info", &["line.info:2", "limit of 16 MiB"]);
    sandbox.fails(2, "summary path.info", &["2048 bytes on average"]);
    for file in ["point.csv", "test.csv", "seed.xml", "path.xml"] {
        sandbox.fails(2, &format!("summary {file}"), &[file, "xxx…` is longer than the limit"]);
    }
    sandbox.fails(2, "summary row.txt", &["is not a row that ends with its numbers"]);
}

#[test]
fn a_bitmap_cannot_imply_lines_without_end() {
    let sandbox = Sandbox::with(&[]);
    let tables = "CREATE TABLE coverage_schema (version); INSERT INTO coverage_schema VALUES (7);
        CREATE TABLE context (id, context); INSERT INTO context VALUES (1, ''); CREATE TABLE file (id, path);
        CREATE TABLE arc (context_id, file_id, fromno, tono); CREATE TABLE line_bits (context_id, file_id, numbits);
        INSERT INTO line_bits VALUES (1, 1, zeroblob(600000));";
    rusqlite::Connection::open(sandbox.path("c.db")).unwrap().execute_batch(tables).unwrap();
    sandbox.fails(2, "summary c.db", &["more lines than the limit"]);
}

#[test]
fn an_open_quote_does_not_hide_the_rows_after_it() {
    let table = "test,seed,a,notes\nx,1,1,\"two\nlines\"\nx,2,1,\"open\ny,1,1,\n";
    let sandbox = Sandbox::with(&[("open.csv", table), ("closed.csv", &table.replace("open", "shut\""))]);
    sandbox.fails(2, "summary open.csv", &["open.csv:4", "never closed"]);
    assert_eq!(sandbox.counts("closed.csv"), [3, 1, 1]);
}

#[test]
fn a_missing_value_is_not_taken_for_zero_or_a_pass() {
    let sandbox = Sandbox::with(&[
        ("cut.csv", "test,cycle,status\na,1,failed\nb,1"),
        ("rates.csv", "test,x\na,0.5\n"),
        ("plan.csv", "test,runs\na,#N/A\n"),
        ("plan.json", r#"{"tests": [{"test": "a", "runs": 2.0}]}"#),
    ]);
    sandbox.fails(2, "summary cut.csv", &["cut.csv:3", "truncated"]);
    sandbox.fails(2, "evaluate rates.csv --plan plan.csv", &["plan.csv:2", "`#N/A`"]);
    assert_eq!(sandbox.json("evaluate rates.csv --plan plan.json")["expected_covered"], 0.75);
}

#[test]
fn a_store_that_was_changed_by_hand_is_damaged() {
    for change in [
        "UPDATE runs SET cost = -1",
        "UPDATE tests SET cost = 9e999",
        "UPDATE settings SET cost_seconds = 0",
        "UPDATE points SET id = 7 WHERE id = 0",
        "DELETE FROM counts",
        "DROP TABLE settings; CREATE VIEW settings AS
         WITH RECURSIVE all_of(n) AS (SELECT 1 UNION ALL SELECT n FROM all_of) SELECT max(n) AS cost_seconds FROM all_of",
    ] {
        let sandbox = Sandbox::with(&[("t.csv", "test,seed,seconds,x,y\na,1,3,2,0\n")]);
        sandbox.text("import t.csv");
        rusqlite::Connection::open(sandbox.path(".seedplan/history.db")).unwrap().execute_batch(change).unwrap();
        sandbox.fails(2, "summary --at-least 2", &["the store is damaged"]);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_only_where_the_user_names_it() {
    let sandbox =
        Sandbox::with(&[("r/a/1/coverage.csv", "point\nx\n"), ("m.csv", "path,test\nr/a/1/coverage.dat,a\n")]);
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path("r/a/1/coverage.dat")).status().unwrap().success());
    assert_eq!(sandbox.counts("r"), [1, 1, 1]);
    sandbox.fails(2, "summary m.csv", &["m.csv:2", "is a pipe"]);
    sandbox.fails(2, "summary --store r/a/1/coverage.dat", &["not a file"]);
}

#[test]
fn names_stay_text_in_a_spreadsheet_and_on_a_screen() {
    let names = ["=1+1", "'=2", "-inf", "＠x", "a\u{1b}[2J\u{9b}\u{202e}b"];
    let row = |(test, name)| format!(r#"<testcase name="{name}"><property name="seed" value="{test}"/></testcase>"#);
    let sandbox = Sandbox::with(&[(
        "j.xml",
        &format!("<testsuite>{}</testsuite>", (0..).zip(names).map(row).collect::<String>()),
    )]);
    let csv = sandbox.text("summary j.xml --csv");
    assert!(csv.lines().skip(1).take(4).all(|row| row.starts_with('\'')), "{csv}");
    assert!(sandbox.text("summary j.xml").contains(r"a\u{1b}[2J\u{9b}\u{202e}b"));
    sandbox.text("import j.xml");
    sandbox.text("export tables");
    assert_eq!(each(&sandbox.json("summary tables"), "test"), names);
}
