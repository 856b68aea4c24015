//! Hands a plan to the user's flow: as its own list with new counts, or as one command for each run.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use seedplan::history::History;
use seedplan::planning::ListedTests;
use seedplan::script::Template;
use seedplan::seeds::FreshSeeds;
use seedplan::testlist::Rewritten;

use crate::output::{self, Notes, OutputArgs, protect, resolved};
use crate::text::counted;

#[derive(clap::Args)]
#[command(next_help_heading = "Your flow")]
pub struct HandoverArgs {
    /// Write the list of --tests to this file, with only its counts changed
    #[arg(long, value_name = "FILE", requires = "tests")]
    #[arg(conflicts_with_all = ["in_place", "edit_imports", "compare", "curve"])]
    write_tests: Option<PathBuf>,
    /// Change the counts in the list of --tests itself
    #[arg(long, requires = "tests", conflicts_with_all = ["compare", "curve"])]
    in_place: bool,
    /// Write the commands to this file, and print the answer
    #[arg(long, value_name = "FILE", requires = "command")]
    commands: Option<PathBuf>,
    /// Decides the commands' seeds [default: a new one each time]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Pass the command even names that a shell would run, or that start with a dash
    #[arg(long)]
    allow_any_name: bool,
    /// Print this once for each run, with {test}, {seed} and {index} filled in
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["compare", "curve"])]
    command: Vec<String>,
}

impl HandoverArgs {
    pub fn writes_list(&self) -> bool {
        self.in_place || self.write_tests.is_some()
    }

    /// Whether commands go to standard output, which then has no room for the answer.
    pub fn prints_commands(&self) -> bool {
        !self.command.is_empty() && self.commands.is_none()
    }

    fn template(&self) -> Result<Option<Template>> {
        if self.command.is_empty() {
            return Ok(None);
        }
        Ok(Some(Template::new(self.command.clone())?.allow_any_name(self.allow_any_name)))
    }

    /// Refuses, before any planning, what would overwrite one of `inputs` or another output.
    pub fn check(&self, output: &OutputArgs, inputs: &[PathBuf]) -> Result<()> {
        self.template()?;
        if self.prints_commands() && output.json && output.path().is_none() {
            bail!("the commands and the JSON would both be printed; give --commands FILE or --output FILE");
        }
        let (list, commands) = (self.write_tests.as_deref(), self.commands.as_deref());
        protect(list, "--write-tests", inputs.iter().cloned())
            .map_err(|error| anyhow::anyhow!("{error}, or give --in-place to change the list itself"))?;
        protect(commands, "--commands", inputs.iter().cloned())?;
        let outputs: Vec<_> = [list, commands, output.path()].into_iter().flatten().map(resolved).collect();
        if let Some(twice) = (1..outputs.len()).find(|&index| outputs[..index].contains(&outputs[index])) {
            bail!("{} is named for two outputs; give each its own file", outputs[twice].display());
        }
        Ok(())
    }

    /// Writes what was asked for. Nothing is written unless all of it could be made.
    pub fn deliver(
        &self,
        history: &History,
        notes: &mut Notes,
        listed: Option<&ListedTests>,
        plan: &[u64],
    ) -> Result<()> {
        let script =
            self.template()?.map(|template| self.script(history, notes, listed, &template, plan)).transpose()?;
        if let Some(listed) = listed.filter(|_| self.writes_list()) {
            self.write_list(notes, listed, &listed.runs_in(plan))?;
        }
        match (script, &self.commands) {
            (None, _) => Ok(()),
            (Some(script), None) => output::print(script.as_bytes()),
            (Some(script), Some(path)) => output::write(path, script.as_bytes()),
        }
    }

    fn script(
        &self,
        history: &History,
        notes: &mut Notes,
        listed: Option<&ListedTests>,
        template: &Template,
        plan: &[u64],
    ) -> Result<String> {
        let seed = self.seed.unwrap_or_else(|| {
            let seed = RandomState::new().hash_one(()) >> 32;
            notes.add(format!("--seed {seed} gives these commands again"));
            seed
        });
        if self.command.iter().any(|word| word.contains("{dir}")) {
            notes.add("only `run` fills in {dir}; here, write a folder such as out/{test}/{seed}".into());
        }
        let fixed: Vec<_> = listed.iter().flat_map(|listed| listed.list.fixed_seeds()).collect();
        let used = history.runs().iter().filter_map(|run| run.seed.as_deref());
        let seeds = FreshSeeds::new(seed, used.chain(fixed.iter().map(|fixed| fixed.seed)));
        let plan: Vec<_> = history.tests().iter().map(|(_, name)| name).zip(plan.iter().copied()).collect();
        Ok(template.script_with(&plan, &fixed, seeds)?)
    }

    fn write_list(&self, notes: &mut Notes, ListedTests { list, .. }: &ListedTests, runs: &[u64]) -> Result<()> {
        let mut files = list.with_runs(runs)?;
        if let Some(path) = &self.write_tests {
            let own = std::mem::replace(&mut files[0].path, path.clone());
            if list.depends_on_its_folder() && resolved(path).parent() != resolved(&own).parent() {
                notes.add(format!("move {} beside {}, or it will miss its imports", path.display(), own.display()));
            }
        } else {
            files.retain(|file| file.after != file.before);
            files.iter().try_for_each(check_replaceable)?;
        }
        for Rewritten { path, after, .. } in &files {
            output::write(path, after)?;
            let is_intact = !path.is_file() || fs::read(path).is_ok_and(|written| written == *after);
            ensure!(is_intact, "{} does not hold what was just written; check what else writes it", path.display());
        }
        let changed = list.tests().iter().zip(runs).filter(|(test, runs)| test.runs != **runs).count();
        let paths: Vec<_> = files.iter().map(|file| file.path.display().to_string()).collect();
        notes.add(match &paths[..] {
            [] => "the list already holds this plan".into(),
            paths => format!("wrote {}, with new counts for {}", paths.join(" and "), counted(changed, "test")),
        });
        Ok(())
    }
}

/// Refuses a file that was edited while the plan was made, or that version control keeps read-only.
fn check_replaceable(Rewritten { path, before, .. }: &Rewritten) -> Result<()> {
    let name = path.display();
    let metadata = fs::metadata(path).with_context(|| format!("cannot replace {name}"))?;
    ensure!(metadata.is_file(), "{name} is not a file that can be replaced; use --write-tests");
    ensure!(!metadata.permissions().readonly(), "{name} is read-only; make it writable, or use --write-tests");
    ensure!(fs::read(path).is_ok_and(|now| now == *before), "{name} has changed since it was read; plan again");
    Ok(())
}
