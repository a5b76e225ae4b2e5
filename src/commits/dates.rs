//! When a commit was made: within its call, or at a date that the command chose.

use chrono::{DateTime, NaiveDateTime, TimeDelta};

use crate::base::text::pattern;
use crate::facts::CallContext;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CommitTime {
    /// Some second from the first to the last, in the machine's zone.
    Within(i64, i64),
    Exactly {
        seconds: i64,
        zone_minutes: i32,
    },
    /// What a clock on the wall showed, counted as if it were UTC.
    Local(i64),
}

impl CommitTime {
    pub fn during(call_context: &CallContext) -> Self {
        // Git reads a coarser clock than the client, and the call's record may be stamped a moment
        // late.
        let first = call_context.started.min(call_context.time) - TimeDelta::milliseconds(100);
        Self::Within(
            first.timestamp(),
            call_context.time.max(call_context.started).timestamp(),
        )
    }

    /// The forms that git documents for `--date` and `GIT_AUTHOR_DATE`, and the one that it prints.
    pub fn parse(text: &str) -> Option<Self> {
        let parts =
            pattern!(r"^(.*?(?:\d:\d\d|\d{4}))(?:\.\d+)? ?(Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?$")
                .captures(text.trim())?;
        let number = |at: usize| {
            parts
                .get(at)
                .and_then(|digits| digits.as_str().parse::<i32>().ok())
                .unwrap_or(0)
        };
        let sign = if parts.get(3).is_some_and(|sign| sign.as_str() == "-") {
            -1
        } else {
            1
        };
        let zone = parts.get(2).map(|_| sign * (number(4) * 60 + number(5)));
        if let Ok(seconds) = parts[1].trim_start_matches('@').parse::<i64>() {
            DateTime::from_timestamp(seconds, 0)?;
            return Some(zone.map_or(Self::Within(seconds, seconds), |zone_minutes| {
                Self::Exactly {
                    seconds,
                    zone_minutes,
                }
            }));
        }
        let forms = [
            "%Y-%m-%dT%H:%M:%S",
            "%Y-%m-%d %H:%M:%S",
            "%Y-%m-%d %H:%M",
            "%Y.%m.%d %H:%M:%S",
            "%m/%d/%Y %H:%M:%S",
            "%d.%m.%Y %H:%M:%S",
            "%a, %d %b %Y %H:%M:%S",
            "%a %b %e %H:%M:%S %Y",
        ];
        let wall = forms
            .iter()
            .find_map(|form| NaiveDateTime::parse_from_str(&parts[1], form).ok())?
            .and_utc()
            .timestamp();
        Some(
            zone.map_or(Self::Local(wall), |zone_minutes| Self::Exactly {
                seconds: wall - i64::from(zone_minutes) * 60,
                zone_minutes,
            }),
        )
    }

    /// Its first and last possible second, and its zone, on a machine in `zone_minutes`.
    pub fn in_zone(self, zone_minutes: i32) -> (i64, i64, i32) {
        match self {
            Self::Within(first, last) => (first, last, zone_minutes),
            Self::Exactly {
                seconds,
                zone_minutes,
            } => (seconds, seconds, zone_minutes),
            Self::Local(wall) => {
                let seconds = wall - i64::from(zone_minutes) * 60;
                (seconds, seconds, zone_minutes)
            }
        }
    }

    pub fn admits(self, seconds: i64, zone_minutes: i32) -> bool {
        let (first, last, _) = self.in_zone(zone_minutes);
        (first..=last).contains(&seconds)
    }
}

/// The second at which a call's commit was probably made. Git reads the clock before it runs any
/// hook, and a shell takes a moment to start it.
pub fn likeliest_second(call_context: &CallContext) -> i64 {
    (call_context.started + TimeDelta::milliseconds(100)).timestamp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_moment_is_read() {
        let moment = Some(CommitTime::Exactly {
            seconds: 1_112_904_793,
            zone_minutes: 120,
        });
        for text in [
            "1112904793 +0200",
            "@1112904793 +0200",
            "Thu, 07 Apr 2005 22:13:13 +0200",
            "2005-04-07T22:13:13+02:00",
            "2005-04-07 22:13:13.019 +0200",
            "Thu Apr 7 22:13:13 2005 +0200",
        ] {
            assert_eq!(CommitTime::parse(text), moment, "{text}");
        }
    }

    #[test]
    fn a_date_without_a_zone_is_local_and_words_are_not_read() {
        assert_eq!(
            CommitTime::parse("2005-04-07T22:13:13")
                .unwrap()
                .in_zone(-210),
            (1_112_924_593, 1_112_924_593, -210)
        );
        assert_eq!(CommitTime::parse("two days ago"), None);
        assert_eq!(CommitTime::parse("@99999999999999999"), None);
    }
}
