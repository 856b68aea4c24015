//! Slurm's commands. Jobs are found by name, so an answer of `sbatch` that never arrives loses none of them.
//!
//! `sbatch --wait` is late and takes a cancelled job for a success, and `sacct` needs accounting. Neither is used.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::super::executor::Exit;

/// The jobs of one regression.
pub(super) struct Client {
    pub name: String,
    pub options: Vec<String>,
}

/// One task of a job array, as the controller knows it.
#[derive(Debug, PartialEq)]
pub(super) struct Task {
    /// The seed that its script is named by.
    pub array: u32,
    pub index: usize,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    /// It waits or runs.
    Active,
    /// Its script ran to the end, so it has left a verdict.
    Completed,
    /// Slurm ended it, which means this, after so many seconds.
    Ended(Exit, f64),
}

impl Client {
    pub fn submit(&self, script: &Path, tasks: usize) -> Result<(), String> {
        // The last of an option counts, so users may choose another output, but no other name or array.
        let ours = [format!("--job-name={}", self.name), format!("--array=0-{}", tasks - 1), "--no-requeue".into()];
        let options = self.options.iter().chain(&ours).map(OsStr::new);
        call("sbatch", [OsStr::new("--output=/dev/null")].into_iter().chain(options).chain([script.as_ref()])).map(drop)
    }

    /// The tasks that the controller remembers. It forgets those that ended some minutes ago.
    pub fn tasks(&self) -> Result<Vec<Task>, String> {
        let options = ["--noheader", "--all", "--array", "--states=all", "--format=%K %T %M %o", "--name", &self.name];
        Ok(call("squeue", options)?.lines().flat_map(parse_tasks).collect())
    }

    pub fn cancel(&self) -> Result<(), String> {
        call("scancel", ["--name", &self.name]).map(drop)
    }
}

/// A command's output, or its complaint.
fn call(program: &str, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String, String> {
    let mut command = Command::new(program);
    // A user's defaults for these commands would hide jobs, or wait for them.
    let is_default = |name: &str| name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name == "SBATCH_WAIT";
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_default)) {
        command.env_remove(name);
    }
    // In a group of its own, Ctrl-C cannot cut it short.
    let output = command.args(words).process_group(0).output();
    let output = output.map_err(|error| format!("cannot start {program} ({error})"))?;
    let [answer, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    match output.status.success() {
        true => Ok(answer.into_owned()),
        false => Err(complaint.split_whitespace().collect::<Vec<_>>().join(" ")),
    }
}

/// A line `INDICES STATE TIME SCRIPT`. Tasks that were cancelled while they waited can share one, as in `3-5,8`.
fn parse_tasks(line: &str) -> Vec<Task> {
    let [indices, state, time, script] = line.trim().splitn(4, ' ').collect::<Vec<_>>()[..] else { return Vec::new() };
    let Some(array) = Path::new(script).file_stem().and_then(|stem| stem.to_str()?.parse().ok()) else {
        return Vec::new();
    };
    // `days-hours:minutes:seconds`, of which the first two may be missing.
    let parts = time.rsplit([':', '-']).zip([1.0, 60.0, 3600.0, 86400.0]);
    let seconds = parts.map(|(part, unit)| f64::from(part.parse::<u32>().unwrap_or(0)) * unit).sum();
    let state = match state {
        "COMPLETED" => State::Completed,
        "TIMEOUT" => State::Ended(Exit::TimedOut, seconds),
        "OUT_OF_MEMORY" => State::Ended(Exit::Signal(nix::sys::signal::SIGKILL as i32), seconds),
        "CANCELLED" | "FAILED" | "NODE_FAIL" | "BOOT_FAIL" | "PREEMPTED" | "DEADLINE" | "REVOKED" => {
            State::Ended(Exit::Lost(format!("Slurm says {state}")), seconds)
        }
        _ => State::Active,
    };
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse::<usize>().ok()?.min(super::MAX_ARRAY))
    };
    let ranges = indices.split('%').take(1).flat_map(|list| list.split(',')).filter_map(range);
    ranges.flatten().map(|index| Task { array, index, state: state.clone() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_the_queue_name_tasks() {
        let task = |index, state| Task { array: 77, index, state };
        assert_eq!(parse_tasks("4 COMPLETING 0:03 /a b/77.sh"), [task(4, State::Active)]);
        assert_eq!(parse_tasks("0 TIMEOUT 1-02:00:05 /a/77.sh"), [task(0, State::Ended(Exit::TimedOut, 93605.0))]);
        let lost = [1, 2, 5].map(|index| task(index, State::Ended(Exit::Lost("Slurm says CANCELLED".into()), 0.0)));
        assert_eq!(parse_tasks("1-2,5 CANCELLED 0:00 /a/77.sh"), lost);
        assert_eq!(
            [parse_tasks(""), parse_tasks("N/A RUNNING 0:01 /a/77.sh"), parse_tasks("1 RUNNING 0:01 (null)")],
            [[], [], []]
        );
    }
}
