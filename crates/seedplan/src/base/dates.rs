//! Reads dates as people and spreadsheets write them. A time without a zone is taken as UTC.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::error::Complaint;

/// The order of day and month in a date such as `01/02/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

const NOT_A_DATE: Complaint = Complaint::Other("is not a date; write it as 2026-01-31 or 2026-01-31 18:30");
const WITH_MONTH_NAMES: [&str; 10] = [
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%B %d %Y",
    "%d/%b/%y",
    "%d/%b/%Y",
];
const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// A date, with or without a time, in seconds since 1970.
pub fn parse_date(text: &str, order: Option<DayOrder>) -> Result<i64, Complaint> {
    let has_zone = text.bytes().skip(10).any(|byte| matches!(byte, b'Z' | b'z' | b'+' | b'-'));
    if has_zone && let Ok(instant) = text.parse::<Timestamp>() {
        return Ok(instant.as_second());
    }
    let civil = match (text.parse::<DateTime>(), text.parse::<f64>()) {
        (Ok(civil), _) if civil.year() >= 1900 => civil,
        (_, Ok(seconds @ 1e8..1e10)) => return Ok(seconds as i64),
        // Spreadsheets count days from the end of 1899.
        (_, Ok(days @ 2e4..1e5)) => {
            DateTime::from(Date::constant(1899, 12, 30)) + SignedDuration::from_secs((days * 86400.0).round() as i64)
        }
        _ => spelled(text, order)?,
    };
    Offset::UTC.to_timestamp(civil).map(Timestamp::as_second).map_err(|_| NOT_A_DATE)
}

/// The order that a date such as `25/01/2026` must be in.
pub(crate) fn order_shown_by(text: &str) -> Option<DayOrder> {
    let start = text.trim_start_matches(|c: char| c.is_ascii_digit());
    if !(1..=2).contains(&(text.len() - start.len())) || !start.starts_with(['/', '-']) {
        return None;
    }
    match [DayOrder::DayFirst, DayOrder::MonthFirst].map(|order| spelled(text, Some(order)).ok().map(|_| order)) {
        [Some(order), None] | [None, Some(order)] => Some(order),
        _ => None,
    }
}

fn spelled(text: &str, order: Option<DayOrder>) -> Result<DateTime, Complaint> {
    let hours = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T']));
    let (date, time) = match hours {
        Some(space) => {
            let clock = text[space + 1..].trim_end_matches("UTC").trim_end();
            (&text[..space], TIMES.iter().find_map(|format| Time::strptime(format, clock).ok()).ok_or(NOT_A_DATE)?)
        }
        None => (text, Time::midnight()),
    };
    let date = date.trim_end_matches([',', ' ']);
    let named = WITH_MONTH_NAMES.iter().find_map(|format| Date::strptime(format, date).ok());
    let named = named.and_then(|date| date_of(date.year(), date.month().into(), date.day().into()));
    Ok(named.map_or_else(|| numeric(date, order), Ok)?.to_datetime(time))
}

/// A year of two digits is in this century. Any other before 1900 is a slip.
fn date_of(year: i16, month: i16, day: i16) -> Option<Date> {
    let year = if (0..100).contains(&year) { year + 2000 } else { year };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok().filter(|_| year >= 1900)
}

fn numeric(text: &str, order: Option<DayOrder>) -> Result<Date, Complaint> {
    let parts: Option<Vec<i16>> = text.split(['/', '.', '-']).map(|part| part.parse().ok()).collect();
    let Some(&[first, second, third]) = parts.as_deref() else { return Err(NOT_A_DATE) };
    if first > 31 {
        return date_of(first, second, third).ok_or(NOT_A_DATE);
    }
    // Nobody puts the month first between dots.
    match (
        order.or(text.contains('.').then_some(DayOrder::DayFirst)),
        date_of(third, second, first),
        date_of(third, first, second),
    ) {
        (Some(DayOrder::DayFirst), date, _) | (Some(DayOrder::MonthFirst), _, date) => date.ok_or(NOT_A_DATE),
        (None, Some(one), Some(other)) if one != other => Err(Complaint::AmbiguousDate),
        (None, one, other) => one.or(other).ok_or(NOT_A_DATE),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_day_agree() {
        let day = 1_769_817_600;
        let spellings =
            ["2026-01-31", "2026/01/31", "31.01.2026", "31/01/26", "1/31/2026", "31 Jan 2026", "January 31, 2026"];
        for text in spellings.into_iter().chain(["31-Jan-26", "31 Jan 26", "46053", "20260131", "1769817600"]) {
            assert_eq!(parse_date(text, None), Ok(day), "{text}");
        }
        for text in ["2026-01-31 18:30", "2026-01-31T19:30:00+01:00", "1/31/2026 6:30 PM", "31.01.2026 18:30:00"] {
            assert_eq!(parse_date(text, None), Ok(day + 66_600), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_day_is_not_guessed() {
        assert_eq!(parse_date("01/02/2026", None), Err(Complaint::AmbiguousDate));
        assert_eq!(parse_date("01/02/2026", Some(DayOrder::DayFirst)), parse_date("2026-02-01", None));
        assert_eq!(parse_date("01/02/2026", Some(DayOrder::MonthFirst)), parse_date("2026-01-02", None));
        assert_eq!(["31/02/2026", "31/01/202"].map(|text| parse_date(text, None)), [Err(NOT_A_DATE); 2]);
    }
}
