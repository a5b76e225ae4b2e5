//! Times as a user types them, and as a user reads them.

use crate::facts::Time;
use chrono::{
    DateTime, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc,
};

#[derive(Clone, Debug)]
pub struct Moment {
    /// As it was typed, to repeat in a command.
    pub text: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    At(Time),
    /// A time of day, on the day of the work.
    Clock(NaiveTime),
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self, String> {
        let spaced = text.trim().replacen('T', " ", 1);
        let zoned = || {
            ["%F %T%.f%#z", "%F %R%#z"]
                .iter()
                .find_map(|format| DateTime::parse_from_str(&spaced, format).ok())
                .map(|time| time.to_utc())
        };
        let naive = || {
            ["%F %T%.f", "%F %R"]
                .iter()
                .find_map(|format| NaiveDateTime::parse_from_str(&spaced, format).ok())
        };
        let midnight = || Some(spaced.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN));
        let clock = || {
            ["%T", "%R", "%I:%M%p", "%I:%M %p"]
                .iter()
                .find_map(|format| NaiveTime::parse_from_str(&spaced, format).ok())
        };
        let at = zoned()
            .or_else(|| local(naive().or_else(midnight)?))
            .or_else(|| Utc::now().checked_sub_signed(ago(&spaced)?));
        let kind = at.map(Kind::At).or_else(|| clock().map(Kind::Clock));
        kind.map(|kind| Self {
            text: text.to_owned(),
            kind,
        })
        .ok_or_else(|| "write it as 14:05, '2h ago' or 2026-03-01T14:05".to_owned())
    }

    /// `span` is when the recorded work began and ended.
    pub fn resolve(&self, (first, last): (Time, Time)) -> Time {
        match self.kind {
            Kind::At(time) => time,
            Kind::Clock(clock) => {
                let day = last.with_timezone(&Local).date_naive();
                let [that_day, day_before] = [0, 1]
                    .map(|back| local(day.checked_sub_days(Days::new(back))?.and_time(clock)));
                // If the work ran past midnight, a time such as 23:00 means the day before it ended.
                let is_evening = that_day.is_some_and(|time| time > last + TimeDelta::hours(12))
                    && day_before >= Some(first);
                (if is_evening { day_before } else { that_day }).unwrap_or(last)
            }
        }
    }
}

fn local(time: NaiveDateTime) -> Option<Time> {
    Local
        .from_local_datetime(&time)
        .earliest()
        .map(|time| time.to_utc())
}

/// `2h ago`, `90 minutes ago`, `3d`.
fn ago(text: &str) -> Option<TimeDelta> {
    let text = text.strip_suffix("ago").unwrap_or(text).trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let units = [
        ("seconds", 1),
        ("secs", 1),
        ("minutes", 60),
        ("mins", 60),
        ("hours", 3600),
        ("hrs", 3600),
        ("days", 86_400),
        ("weeks", 604_800),
    ];
    let (_, seconds) = units
        .iter()
        .find(|(name, _)| name.starts_with(unit.trim()))?;
    TimeDelta::try_seconds(number.parse::<i64>().ok()?.checked_mul(*seconds)?)
}

/// `14:02` today, `Mar 1 14:02` this year, else with the year.
pub fn short(time: Time) -> String {
    let (time, now) = (time.with_timezone(&Local), Local::now());
    let same = |format: &str| time.format(format).to_string() == now.format(format).to_string();
    time.format(if same("%F") {
        "%R"
    } else if same("%Y") {
        "%b %-d %R"
    } else {
        "%F %R"
    })
    .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Time {
        Moment::parse(text)
            .unwrap()
            .resolve((Time::MIN_UTC, Time::MIN_UTC))
    }

    #[test]
    fn zones_fractions_and_ages_are_read() {
        assert_eq!(at("2026-03-01T14:05:00.000+01:00"), at("2026-03-01 13:05Z"));
        assert_eq!(ago("2h ago"), ago("120 minutes"));
        assert!(
            ["soon", "25:00", "99999999999999999d", "3 months ago"]
                .iter()
                .all(|text| Moment::parse(text).is_err())
        );
    }

    #[test]
    fn a_time_of_day_falls_within_work_that_ran_past_midnight() {
        let span = (at("2026-03-01 22:00"), at("2026-03-02 01:00"));
        assert_eq!(
            Moment::parse("23:30").unwrap().resolve(span),
            at("2026-03-01 23:30")
        );
        assert_eq!(
            Moment::parse("01:30").unwrap().resolve(span),
            at("2026-03-02 01:30")
        );
    }
}
