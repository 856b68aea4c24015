//! Reads a file of settings, and checks it against the flags that commands have.

use std::error::Error;
use std::ffi::OsString;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, ValueHint};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::{can_be_set, key_of};
use crate::text::shortened;

const MAX_BYTES: usize = 1 << 20;

/// One key of the file.
pub struct Setting<'a> {
    pub key: &'a str,
    pub flag: &'a Arg,
    /// As they would be typed. A switch that is on has an empty one.
    pub values: Vec<OsString>,
    /// Its key's first byte in the file.
    start: usize,
}

impl Setting<'_> {
    /// Whether it is other than `false` or `[]`.
    pub fn is_on(&self) -> bool {
        !self.values.is_empty()
    }

    /// What would be typed for it.
    pub fn words(&self) -> Vec<OsString> {
        let word = |value: &OsString| match self.flag.get_long() {
            Some(long) if self.flag.get_action().takes_values() => {
                [format!("--{long}=").as_ref(), &**value].into_iter().collect()
            }
            Some(long) => format!("--{long}").into(),
            None => value.clone(),
        };
        self.values.iter().map(word).collect()
    }
}

/// What a file says to one command.
pub struct SettingsFile<'a> {
    /// From the command's own table.
    pub own: Vec<Setting<'a>>,
    /// From the top of the file.
    pub shared: Vec<Setting<'a>>,
    path: &'a Path,
    text: String,
}

type Entry<'a> = (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>);

impl<'a> SettingsFile<'a> {
    /// Reads the settings of the command `name`. Mistakes in other commands' tables are errors too, so that they
    /// show now and not in the night.
    pub fn read(path: &'a Path, cli: &'a Command, name: &str) -> Result<Self> {
        let text = read_text(path).with_context(|| format!("cannot read the settings in {}", path.display()))?;
        let file = Self { own: Vec::new(), shared: Vec::new(), path, text };
        let top = DeTable::parse(&file.text).map_err(|error| {
            let start = error.span().unwrap_or_default().start;
            let line = file.text.split('\n').nth(file.line_at(start) - 1).unwrap_or_default();
            anyhow!("{}: `{}` is not TOML: {}", file.place_at(start), shortened(line.trim()), error.message())
        })?;
        let commands: Vec<_> = cli.get_subcommands().filter(|command| find_flag(command, "config").is_some()).collect();
        let (mut own, mut shared) = (Vec::new(), Vec::new());
        for entry @ (key, value) in in_order(top.get_ref()) {
            let Some(table) = value.get_ref().as_table() else {
                file.check_key(key, &commands)?;
                let command = commands.iter().find(|command| command.get_name() == name);
                shared.extend(command.map(|command| file.setting(entry, command)).transpose()?.flatten());
                continue;
            };
            let Some(command) = commands.iter().find(|command| command.get_name() == key.get_ref()) else {
                let remedy = remedy(key.get_ref(), commands.iter().map(|command| command.get_name()));
                bail!("{}: [{}] is not a command; {remedy}", file.place_at(key.span().start), shortened(key.get_ref()));
            };
            for entry @ (key, _) in in_order(table) {
                file.check_key(key, &[command])?;
                own.extend(file.setting(entry, command)?.filter(|_| command.get_name() == name));
            }
        }
        Ok(Self { own, shared, ..file })
    }

    /// `seedplan.toml:3`.
    pub fn place_of(&self, setting: &Setting) -> String {
        self.place_at(setting.start)
    }

    fn place_at(&self, byte: usize) -> String {
        format!("{}:{}", self.path.display(), self.line_at(byte))
    }

    fn line_at(&self, byte: usize) -> usize {
        1 + self.text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
    }

    /// Refuses a key that none of `commands` takes from a file.
    fn check_key(&self, key: &Spanned<DeString>, commands: &[&Command]) -> Result<()> {
        let (place, key) = (self.place_at(key.span().start), key.get_ref().as_ref());
        if !commands.iter().any(|command| find_flag(command, key).is_some()) {
            let flags = commands.iter().flat_map(|command| command.get_arguments()).filter(|flag| !flag.is_hide_set());
            let remedy = remedy(key, flags.filter_map(key_of));
            let owner = if let [command] = commands { command.get_name() } else { "any command" };
            bail!("{place}: `{}` is not a flag of {owner}; {remedy}", shortened(key));
        }
        ensure!(can_be_set(key), "{place}: `{key}` cannot be a setting; remove it, and type --{key} when you mean it");
        Ok(())
    }

    /// An entry as a setting of `command`, if that has the flag.
    fn setting(&self, (key, value): Entry, command: &'a Command) -> Result<Option<Setting<'a>>> {
        let Some((name, flag)) = find_flag(command, key.get_ref()) else { return Ok(None) };
        let start = key.span().start;
        let setting = self.values(flag, value.get_ref()).map(|values| Setting { key: name, flag, values, start });
        setting.and_then(|setting| check(command, &setting).map(|()| Some(setting))).with_context(|| {
            let value = shortened(self.text.get(value.span()).unwrap_or_default());
            format!("{}: {} cannot take `{name} = {value}`", self.place_at(start), command.get_name())
        })
    }

    fn values(&self, flag: &Arg, value: &DeValue) -> Result<Vec<OsString>> {
        let values = match (flag.get_action(), value) {
            (ArgAction::SetTrue, DeValue::Boolean(on)) => return Ok(Vec::from_iter(on.then(OsString::new))),
            (ArgAction::SetTrue, _) => bail!("write true or false, without quotes"),
            (ArgAction::Append, DeValue::Array(values)) => values.iter().map(Spanned::get_ref).collect(),
            _ if flag.is_last_set() => bail!(r#"write its words as a list, such as ["./sim", "{{test}}", "{{seed}}"]"#),
            _ => vec![value],
        };
        values.into_iter().map(|value| Ok(self.located(flag, &as_typed(value)?))).collect()
    }

    /// A flag's value, which starts from the file's folder if it is a path.
    fn located(&self, flag: &Arg, value: &str) -> OsString {
        let path = self.path.parent().unwrap_or(Path::new("")).join(value);
        let may_be_pairs = flag.get_value_names().is_some_and(|names| names == ["FILE|PAIRS"]);
        let is_path = match flag.get_value_hint() {
            ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath => !value.is_empty(),
            _ => may_be_pairs && (path.exists() || path.extension().is_some() && !value.contains('=')),
        };
        match is_path {
            true if path.to_string_lossy().starts_with('-') => Path::new(".").join(path).into(),
            true => path.into(),
            false => value.into(),
        }
    }
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BYTES, "it is over the limit of 1 MiB; move long lists to files of their own");
    String::from_utf8(bytes).map_err(|_| anyhow!("TOML must be UTF-8; save it that way"))
}

fn in_order<'a>(table: &'a DeTable<'a>) -> Vec<Entry<'a>> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}

fn find_flag<'a>(command: &'a Command, key: &str) -> Option<(&'a str, &'a Arg)> {
    let shown = command.get_arguments().filter(|flag| !flag.is_hide_set());
    shown.filter_map(|flag| Some((key_of(flag)?, flag))).find(|(name, _)| *name == key)
}

fn as_typed(value: &DeValue) -> Result<String> {
    Ok(match value {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())?.to_string(),
        DeValue::Float(number) => number.as_str().into(),
        DeValue::Datetime(date) => date.to_string(),
        DeValue::Boolean(_) | DeValue::Array(_) | DeValue::Table(_) => bail!("write one number, or one text in quotes"),
    })
}

/// Has clap judge a flag's words by themselves.
fn check(command: &Command, setting @ Setting { flag, .. }: &Setting) -> Result<()> {
    let start = [command.get_name()].into_iter().chain(flag.is_last_set().then_some("--")).map(OsString::from);
    let Err(error) = command.clone().try_get_matches_from(start.chain(setting.words())) else { return Ok(()) };
    let choices: Vec<_> = flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    match (error.kind(), error.source()) {
        (ErrorKind::MissingRequiredArgument, _) => Ok(()),
        _ if !choices.is_empty() => bail!("write one of {}", choices.join(", ")),
        (_, Some(why)) if why.is::<std::num::ParseIntError>() => bail!("write a whole number that is not negative"),
        (_, Some(why)) => bail!("{why}"),
        (_, None) => bail!("write a value that is not empty, or remove the line"),
    }
}

/// What to do about a name that is not among the `known` ones.
fn remedy<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    const ALIKE: f64 = 0.8;
    let name = shortened(name).to_lowercase();
    let likeness = known.map(|known| (strsim::jaro(&name, known), known));
    match likeness.max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((ALIKE.., nearest)) => format!("write `{nearest}`, or remove it"),
        _ => "remove it, or take a name from --help".into(),
    }
}
