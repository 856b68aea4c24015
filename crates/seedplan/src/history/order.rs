//! The one order of cycles, and of the runs in them.
//!
//! Dates decide, where every cycle has one. Otherwise names do, if they are all dates or differ only in their
//! numbers. Otherwise the time of its files stands in for a cycle's date. Ties stay in input order.

use super::Run;
use crate::base::dates::parse_date;
use crate::base::names::natural_key;
use crate::base::{CycleId, Id, Names};

const NANOSECONDS: i64 = 1_000_000_000;
/// Git abbreviates a hash to no fewer digits.
const MIN_HASH_DIGITS: usize = 7;
/// A shorter number is that of a build, though a spreadsheet could mean a day by it.
const MIN_DATE_LENGTH: usize = 8;

/// When a run took place, or the last run of a cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Timing {
    /// As its input states, in seconds since 1970.
    pub date: Option<i64>,
    /// When its file was written, in nanoseconds since 1970, or 0 where that is not known.
    pub written: i64,
}

impl Timing {
    pub fn of(run: &Run) -> Self {
        Self { date: run.time, written: run.origin.written }
    }

    pub fn or_later(self, other: Self) -> Self {
        Self { date: self.date.max(other.date), written: self.written.max(other.written) }
    }

    /// The date, or else the time of the file, in seconds since 1970.
    pub fn seconds(self) -> i64 {
        self.date.unwrap_or(self.written / NANOSECONDS)
    }

    /// What has no time at all comes last.
    fn key(self) -> (i64, i64) {
        let is_known = self.date.is_some() || self.written != 0;
        (if is_known { self.seconds() } else { i64::MAX }, self.written)
    }
}

/// The places of cycles in a list, oldest first. Those without a name fall in between the others by their time.
pub(crate) fn oldest_first(cycles: &[(Option<&str>, Timing)]) -> Vec<usize> {
    let (mut named, mut nameless): (Vec<_>, Vec<_>) = (0..cycles.len()).partition(|&at| cycles[at].0.is_some());
    let time_of = |at: usize| (cycles[at].1.key(), at);
    nameless.sort_unstable_by_key(|&at| time_of(at));

    let names: Vec<&str> = cycles.iter().filter_map(|&(name, _)| name).collect();
    if let Some(name_keys) = keys_of_names(&names) {
        let all_are_dated = named.iter().all(|&at| cycles[at].1.date.is_some());
        let date_of = |at: usize| cycles[at].1.date.filter(|_| all_are_dated);
        let mut keys: Vec<_> = named.iter().zip(name_keys).map(|(&at, name)| (date_of(at), name, at)).collect();
        keys.sort_unstable();
        named = keys.into_iter().map(|(.., at)| at).collect();
    } else {
        named.sort_unstable_by_key(|&at| time_of(at));
    }

    let (mut order, mut nameless) = (Vec::with_capacity(cycles.len()), nameless.into_iter().peekable());
    for next_named in named {
        order.extend(std::iter::from_fn(|| nameless.next_if(|&at| time_of(at) < time_of(next_named))));
        order.push(next_named);
    }
    order.extend(nameless);
    order
}

/// Keys that sort names by age, if they are all dates, or differ in nothing but their numbers.
fn keys_of_names(names: &[&str]) -> Option<Vec<(i64, Vec<u8>)>> {
    let as_date = |name: &&str| parse_date(name, None).ok().filter(|_| name.len() >= MIN_DATE_LENGTH);
    if let Some(dates) = names.iter().map(as_date).collect::<Option<Vec<_>>>() {
        return Some(dates.into_iter().map(|date| (date, Vec::new())).collect());
    }
    let without_numbers = |name: &str| name.replace(|c: char| c.is_ascii_digit() || c == '.', "");
    let have_same_words = names.windows(2).all(|pair| without_numbers(pair[0]) == without_numbers(pair[1]));
    if !have_same_words || names.iter().all(|name| holds_hash(name)) {
        return None;
    }
    // A year at the end counts first: `Q4 2025` comes before `Q1 2026`.
    let numbers: Vec<Vec<i64>> = names.iter().map(|name| numbers_in(name)).collect();
    let year_of = |numbers: &Vec<i64>| numbers.last().copied().filter(|year| (1990..2100).contains(year));
    let years = match numbers.iter().map(year_of).collect::<Option<Vec<_>>>() {
        // Nothing says whether `01/02/2026` comes before `02/01/2026`.
        Some(_) if numbers.iter().any(|numbers| numbers.len() > 2) => return None,
        Some(years) => years,
        None => vec![0; names.len()],
    };
    Some(years.into_iter().zip(names.iter().map(|name| natural_key(name))).collect())
}

fn numbers_in(name: &str) -> Vec<i64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Two hashes may differ only in their digits by chance. A number with a letter before it, as in `b1234567`, is none.
fn holds_hash(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_ascii_hexdigit());
    words.any(|word| word.len() >= MIN_HASH_DIGITS && word[1..].contains(|c: char| c.is_ascii_alphabetic()))
}

/// By cycle: when its last run took place.
pub(super) fn timings(runs: &[Run], cycles: usize) -> Vec<Timing> {
    let mut timings = vec![Timing::default(); cycles];
    for run in runs {
        if let Some(cycle) = run.cycle {
            timings[cycle.index()] = timings[cycle.index()].or_later(Timing::of(run));
        }
    }
    timings
}

/// Numbers runs from the oldest: by cycle, and within one by time. A run without a cycle counts as one by itself.
pub(super) fn set_recency(runs: &mut [Run], names: &Names<CycleId>) {
    let mut cycles: Vec<_> = names.iter().map(|(_, name)| (Some(name), Timing::default())).collect();
    let mut keys = Vec::with_capacity(runs.len());
    for (index, run) in runs.iter().enumerate() {
        // Runs without a cycle mostly come in long stretches with one time, and those can stay together.
        let (timing, last) = (Timing::of(run), cycles.last().copied());
        if run.cycle.is_none() && last != Some((None, timing)) {
            cycles.push((None, timing));
        }
        let cycle = run.cycle.map_or_else(|| cycles.len() - 1, Id::index);
        cycles[cycle].1 = cycles[cycle].1.or_later(timing);
        keys.push((cycle as u32, timing.key(), index as u32));
    }
    let mut places = vec![0; cycles.len()];
    oldest_first(&cycles).into_iter().zip(0..).for_each(|(cycle, place)| places[cycle] = place);
    keys.iter_mut().for_each(|(cycle, ..)| *cycle = places[cycle.index()]);
    keys.sort();
    for (recency, (.., index)) in (0..).zip(keys) {
        runs[index.index()].recency = recency;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the first of two cycles is older, where its files were written later.
    fn is_older_by_name([first, second]: [&str; 2], dates: [Option<i64>; 2]) -> bool {
        let timing = |date, seconds| Timing { date, written: seconds * NANOSECONDS };
        oldest_first(&[(Some(first), timing(dates[0], 20)), (Some(second), timing(dates[1], 10))]) == [0, 1]
    }

    #[test]
    fn names_give_an_order_only_where_they_are_clear() {
        for names in [
            ["9", "10"],
            ["1989", "1990"],
            ["b1234567", "b1234568"],
            ["v1.9", "v1.10.1"],
            ["30.11.2026", "01.12.2026"],
            ["30-Nov-2026", "1-Dec-2026"],
            ["Q4 2025", "Q1 2026"],
        ] {
            assert!(is_older_by_name(names, [None; 2]), "{names:?}");
        }
        for names in
            [["Jan 27", "Nov 26"], ["01/02/2026", "02/01/2026"], ["1b7e4d0", "f3a9c21"], ["1a23b45", "9a87b65"]]
        {
            assert!(!is_older_by_name(names, [None; 2]), "{names:?}");
        }
    }

    #[test]
    fn dates_overrule_names_where_every_cycle_has_one() {
        assert!(!is_older_by_name(["week 1", "week 52"], [Some(2), Some(1)]));
        assert!(is_older_by_name(["week 1", "week 52"], [Some(2), None]));
    }

    #[test]
    fn a_run_without_a_cycle_leaves_the_order_of_cycles_alone() {
        let at = |written| Timing { date: None, written };
        assert_eq!(
            oldest_first(&[(None, at(9)), (Some("n2"), at(2)), (Some("n1"), at(3)), (None, at(1))]),
            [3, 2, 1, 0]
        );
    }
}
