//! What every command agrees on: the order of cycles, which records are one run, and which points are live.

use std::time::{Duration, SystemTime};

use crate::sandbox::{Sandbox, each, has_note};

fn backdate(sandbox: &Sandbox, path: &str) {
    let file = std::fs::File::options().append(true).open(sandbox.path(path)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(30 * 86_400)).unwrap();
}

#[test]
fn every_command_takes_the_same_cycle_for_the_newest() {
    for (old, new, older_file) in [
        ("30-Nov-2026", "1-Dec-2026", "new.csv"),
        ("Q4 2025", "Q1 2026", "new.csv"),
        ("nightly-9", "nightly-10", "new.csv"),
        ("f3a9c21", "1b7e4d0", "old.csv"),
    ] {
        let sandbox = Sandbox::with(&[
            ("old.csv", &format!("test,seed,cycle,a,gone\nx,1,{old},1,1\n")),
            ("new.csv", &format!("test,seed,cycle,a,new\nx,2,{new},1,1\n")),
        ]);
        backdate(&sandbox, older_file);
        sandbox.text("import new.csv");
        sandbox.text("import old.csv");
        assert_eq!(sandbox.json("cycles")["cycles"][1]["cycle"], new);
        for input in [" new.csv old.csv", "", " --last 1"] {
            assert_eq!(sandbox.json(&format!("rank{input}"))["newest_cycle"], new, "{input}");
            assert_eq!(sandbox.json(&format!("minimize{input}"))["keep"][0]["seed"], "2", "{new}{input}");
        }
    }
}

#[test]
fn a_result_that_two_files_have_counts_once_everywhere() {
    // The rows without a seed are two runs. `more.csv` has one of them, one seed again, and one new seed.
    let sandbox = Sandbox::with(&[
        ("all.csv", "test,seed,cycle,status\na,1,n1,passed\nb,,n1,failed\nb,,n1,failed\n"),
        ("more.csv", "test,seed,cycle,status\na,1,n1,passed\na,2,n1,passed\nb,,n1,failed\n"),
    ]);
    let summary = sandbox.json("summary all.csv more.csv");
    assert!(summary["executions"]["total"] == 4 && has_note(&summary, "2 results that another file has"), "{summary}");
    assert_eq!(sandbox.json("import all.csv more.csv --store once.db")["added"], 4);
    assert_eq!(["import all.csv", "import more.csv"].map(|line| sandbox.json(line)["added"].clone()), [3, 1]);
    for input in ["all.csv more.csv", "more.csv --store once.db", "--store once.db"] {
        assert_eq!(each(&sandbox.json(&format!("rank {input}")), "executions"), [2, 2], "{input}");
    }
}

#[test]
fn a_point_is_retired_once_a_later_cycle_shows_that_it_is_gone() {
    let sandbox = Sandbox::with(&[
        ("1.csv", "test,seed,cycle,a,shared,idles,unhit\nidle,1,n1,1,1,1,0\nbusy,1,n1,1,1,0,0\n"),
        ("2.csv", "test,seed,cycle,a,new\nbusy,2,n2,1,1\n"),
        ("3.csv", "test,seed,cycle,a,new\nidle,2,n3,1,0\n"),
        ("other.csv", "test,seed,cycle,a,new\nbusy,2,n1,1,1\n"),
    ]);
    // Only `idle` can show that the point which it alone hit is gone.
    assert_eq!([sandbox.counts("1.csv 2.csv")[1], sandbox.counts("1.csv 2.csv --include idles")[1]], [3, 1]);
    assert_eq!(sandbox.counts("1.csv 2.csv 3.csv")[1], 2);
    // Within one cycle, another build is another testbench.
    assert_eq!(sandbox.counts("1.csv other.csv")[1], 5);
}
