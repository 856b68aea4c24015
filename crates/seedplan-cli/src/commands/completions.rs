//! `seedplan completions`: a script that makes a shell complete commands and flags.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  seedplan completions bash > ~/.local/share/bash-completion/completions/seedplan\n  \
                        seedplan completions fish > ~/.config/fish/completions/seedplan.fish"
)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::definition(), "seedplan", &mut script);
    output::print(&script)
}
