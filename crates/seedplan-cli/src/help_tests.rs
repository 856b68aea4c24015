//! What must hold for the help of every command, including those yet to be written.

use clap::{Arg, Command};

use crate::{definition, examples, settings};

fn commands() -> Vec<Command> {
    let mut cli = definition().disable_help_subcommand(true);
    cli.build();
    cli.get_subcommands().chain([&cli]).cloned().collect()
}

fn help(flag: &Arg) -> String {
    flag.get_help().map(ToString::to_string).unwrap_or_default()
}

#[test]
fn every_command_has_examples_that_parse() {
    for command in commands() {
        assert!(!examples(&command).is_empty(), "{} has no example", command.get_name());
        for example in examples(&command) {
            let words = shlex::split(&example).unwrap().into_iter().take_while(|word| word != "|" && word != ">");
            let parsed = definition().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}\n{error}"));
            assert!(example.starts_with("seedplan "), "{example}");
            assert!(command.has_subcommands() || parsed.subcommand_name() == Some(command.get_name()), "{example}");
        }
    }
}

#[test]
fn every_flag_is_explained() {
    for command in commands() {
        for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
            assert!(!help(flag).is_empty(), "{} {flag}", command.get_name());
        }
    }
}

#[test]
fn no_flag_that_writes_is_a_setting() {
    for command in commands() {
        for flag in command.get_arguments() {
            let writes =
                ["Write ", "Also write ", "Change ", "Remove "].iter().any(|verb| help(flag).starts_with(verb));
            assert!(!writes || !flag.get_long().is_some_and(settings::can_be_set), "{} {flag}", command.get_name());
        }
    }
}
