//! Parsers of the values that several flags take.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use seedplan::Cost;

/// Parses a flag that takes one of some named values.
pub fn choice<T: Copy + Send + Sync + 'static>(
    choices: &[(&'static str, T)],
) -> impl TypedValueParser<Value = T> + use<T> {
    let choices = choices.to_vec();
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).try_map(move |given| {
        choices.iter().find(|(name, _)| *name == given).map(|&(_, value)| value).ok_or("unknown value")
    })
}

/// Parses `95` or `95%` as 0.95.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|percent: &f64| (0.0..=100.0).contains(percent));
    percent.map(|percent| percent / 100.0).ok_or("write a percentage from 0 to 100")
}

/// Parses `0.9` or `90%` as 0.9.
pub fn probability(text: &str) -> Result<f64, &'static str> {
    let chance = if text.ends_with('%') { percentage(text).ok() } else { text.parse().ok() };
    chance.filter(|chance| (0.0..=1.0).contains(chance)).ok_or("write a probability such as 0.9 or 90%")
}

pub fn time_limit(text: &str) -> Result<Duration, String> {
    // Durations parse to seconds.
    text.parse().map(|limit: Cost| Duration::try_from_secs_f64(limit.amount).unwrap_or(Duration::MAX))
}
