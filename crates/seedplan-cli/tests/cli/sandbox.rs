//! A scratch folder to run the binary in.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// The example that ships with the repository.
pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/picorv32.csv.gz");

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    /// The binary with arguments split at spaces. `EXAMPLE` stands for the shipped example.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seedplan"));
        command.args(line.split(' ').map(|word| if word == "EXAMPLE" { EXAMPLE } else { word })).current_dir(&self.0);
        command.env_remove("SEEDPLAN_CONFIG");
        command
    }

    /// The standard output of a bash script that finds the binary on its path, and in which nothing may fail.
    pub fn script(&self, script: &str) -> String {
        let folder = Path::new(env!("CARGO_BIN_EXE_seedplan")).parent().unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", script]).current_dir(&self.0).env_remove("SEEDPLAN_CONFIG");
        bash.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
        let Output { status, stdout, stderr } = bash.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{script}\n{stdout}\n{stderr}");
        stdout
    }

    /// The names of the commands that the help lists.
    pub fn commands(&self) -> Vec<String> {
        let help = self.text("--help");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        names.filter(|name| !["", "help"].contains(name)).map(String::from).collect()
    }

    /// The standard output and error of a command that must end with this status.
    pub fn ending_with(&self, status: i32, line: &str) -> (String, String) {
        let Output { status: actual, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(actual.code(), Some(status), "{line}\n{stdout}\n{stderr}");
        (stdout, stderr)
    }

    /// The standard output of a command that must succeed.
    pub fn text(&self, line: &str) -> String {
        self.ending_with(0, line).0
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// Checks that a command ends with this status, and that its message holds all of `parts`.
    pub fn fails(&self, status: i32, line: &str, parts: &[&str]) {
        let message = self.ending_with(status, line).1;
        parts.iter().for_each(|part| assert!(message.contains(part), "`{part}` is not in: {message}"));
    }

    /// The runs, points and covered points of some input.
    pub fn counts(&self, input: &str) -> [u64; 3] {
        let summary = self.json(&format!("summary {input}"));
        ["runs", "points", "covered"].map(|field| summary[field].as_u64().unwrap())
    }

    /// Checks that a file is refused wherever it is cut between `from` and the start of `to`.
    pub fn refuses_cuts(&self, path: &str, from: &str, to: &str) {
        let whole = self.read(path);
        for end in (whole.find(from).unwrap() + 1..whole.rfind(to).unwrap()).step_by(13) {
            self.write("cut", &whole[..end]);
            self.fails(2, "summary cut", &["cut"]);
        }
    }
}

/// One field of each test in an answer.
pub fn each<'a>(answer: &'a Value, field: &str) -> Vec<&'a Value> {
    answer["tests"].as_array().unwrap().iter().map(|test| &test[field]).collect()
}

pub fn assert_near(value: &Value, wanted: f64) {
    assert!((value.as_f64().unwrap() - wanted).abs() < 1e-6, "{value} is not {wanted}");
}

pub fn has_note(answer: &Value, part: &str) -> bool {
    answer["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(part))
}

/// A Verilator file with one line point for each count.
pub fn dat(counts: &[u64]) -> String {
    let record = |(line, count)| {
        format!("C '\x01f\x02a.v\x01l\x02{line}\x01n\x021\x01page\x02v_line/a\x01o\x02block\x01h\x02TOP' {count}\n")
    };
    ["# SystemC::Coverage-3\n".to_owned()].into_iter().chain((1..).zip(counts).map(record)).collect()
}
