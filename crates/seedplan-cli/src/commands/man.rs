//! `seedplan man`: the help as man pages.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::output;
use crate::text::counted;

const EXIT_STATUS: &[(&str, &str)] = &[
    ("0", "Done."),
    ("1", "A test failed under seedplan run."),
    ("2", "Bad usage or input."),
    ("3", "The goal cannot be reached."),
];
const FILES: &[(&str, &str)] = &[
    (
        "seedplan.toml",
        "Flags that are written once, here or in a folder above. A key is a long flag's name, or input, or command. \
         Keys at the top apply to every command that has the flag, and a table such as [plan] to that command. \
         The command line wins, and paths start from the file's folder.",
    ),
    (".seedplan/history.db", "The store, which commands read when given no input."),
];
const ENVIRONMENT: &[(&str, &str)] = &[
    ("SEEDPLAN_CONFIG", "The file to take in place of seedplan.toml."),
    ("RAYON_NUM_THREADS", "The threads to work with. By default there is one for each core."),
];

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seedplan man plan | man -l -\n  seedplan man --out ~/.local/share/man/man1")]
pub struct Args {
    /// The command whose page is printed [default: the overview]
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Write every page into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "name")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut cli = crate::definition().disable_help_subcommand(true);
    cli.build();
    let Some(folder) = &args.out else {
        let named =
            |name| cli.find_subcommand(name).with_context(|| format!("`{name}` is not a command; see seedplan --help"));
        return output::print(&page(args.name.as_ref().map_or(Ok(&cli), named)?)?.1);
    };
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let pages = cli.get_subcommands().chain([&cli]).map(page).collect::<Result<Vec<_>>>()?;
    pages.iter().try_for_each(|(name, page)| output::write(&folder.join(name), page))?;
    output::print(format!("Wrote {} to {}.\n", counted(pages.len(), "page"), folder.display()).as_bytes())
}

/// A command's page, with the name of its file.
fn page(command: &Command) -> Result<(String, Vec<u8>)> {
    // Left to itself, the synopsis would list every flag.
    let usage = command.clone().render_usage().to_string().replacen("Usage:", "", 1);
    let man = Man::new(command.clone().override_usage(usage))
        .date(env!("CARGO_PKG_VERSION"))
        .source("seedplan")
        .manual("seedplan manual");
    let mut page = Vec::new();
    for section in [Man::render_title, Man::render_name_section, Man::render_synopsis_section] {
        section(&man, &mut page)?;
    }
    if command.get_long_about().is_some() {
        man.render_description_section(&mut page)?;
    }
    man.render_options_section(&mut page)?;
    let mut rest = Roff::new();
    rest.control("SH", ["EXAMPLES"]).control("nf", []);
    for example in crate::examples(command) {
        rest.text([roman(example)]);
    }
    rest.control("fi", []);
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
        for (heading, entries) in [("EXIT STATUS", EXIT_STATUS), ("FILES", FILES), ("ENVIRONMENT", ENVIRONMENT)] {
            rest.control("SH", [heading]);
            for &(name, meaning) in entries {
                rest.control("TP", []).text([bold(name)]).text([roman(meaning)]);
            }
        }
    } else {
        rest.control("SH", ["SEE ALSO"]).text([bold("seedplan"), roman("(1)")]);
    }
    page.write_all(rest.render().as_bytes())?;
    Ok((man.get_filename(), page))
}
