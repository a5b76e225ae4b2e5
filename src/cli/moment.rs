//! Times as a user types them, and as a user reads them.

use chrono::{
    DateTime, Datelike, Days, FixedOffset, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta,
    TimeZone, Utc, Weekday,
};
use interim::Dialect;

use crate::base::text::pattern;
use crate::facts::Time;

/// Parts of a day, each with its first hour and its length in hours.
const PARTS_OF_DAY: [(&str, u32, i64); 4] = [
    ("morning", 0, 12),
    ("afternoon", 12, 6),
    ("evening", 18, 6),
    ("night", 18, 12),
];

/// A stretch of time that is as long as it was vague: `yesterday` is a day, and `14:05` a minute.
#[derive(Clone, Debug)]
pub struct Moment {
    /// As it was typed, to repeat in a command.
    pub text: String,
    start: Start,
    length: TimeDelta,
}

#[derive(Clone, Copy, Debug)]
enum Start {
    At(Time),
    /// A time of day, on the day of the work.
    Clock(Clock),
}

#[derive(Clone, Copy, Debug)]
struct Clock {
    time: NaiveTime,
    length: TimeDelta,
    /// `None` is the local zone.
    zone: Option<FixedOffset>,
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_at(text, Local::now()).ok_or_else(|| {
            "write it as 14:05, '2h ago', 'yesterday 2pm', 'last friday' or 2026-03-01T14:05".into()
        })
    }

    /// Exactly `time`.
    pub fn at(time: Time) -> Self {
        Self {
            text: precise(time),
            start: Start::At(time),
            length: TimeDelta::zero(),
        }
    }

    fn parse_at(typed: &str, now: DateTime<Local>) -> Option<Self> {
        let moment = |start, length| {
            let text = typed.to_owned();
            Some(Self {
                text,
                start,
                length,
            })
        };
        let text = normalised(typed);
        if let Some(age) = age(&text) {
            let time = now.to_utc().checked_sub_signed(age)?;
            return moment(Start::At(time), TimeDelta::zero());
        }
        let (day, clock) = split_off_clock(&text)?;
        match clock {
            Some(clock) if day.is_empty() => moment(Start::Clock(clock), clock.length),
            Some(clock) => moment(Start::At(clock.on(date(&day, now)?)?), clock.length),
            None => {
                let date = date(&day, now)?;
                let [start, end] = [date, date.succ_opt()?].map(start_of_day);
                moment(Start::At(start?), end? - start?)
            }
        }
    }

    /// Its first instant, for `--since`. `span` is when the recorded work began and ended.
    pub fn start(&self, (first, last): (Time, Time)) -> Time {
        match self.start {
            Start::At(time) => time,
            Start::Clock(clock) => {
                let day = last.with_timezone(&Local).date_naive();
                let [that_day, day_before] =
                    [0, 1].map(|back| clock.on(day.checked_sub_days(Days::new(back))?));
                // If the work ran past midnight, a time such as 23:00 means the day before it ended.
                let is_evening = that_day.is_some_and(|time| time > last + TimeDelta::hours(12))
                    && day_before >= Some(first);
                (if is_evening { day_before } else { that_day }).unwrap_or(last)
            }
        }
    }

    /// Its last instant, for `--until`. So a time that we printed includes what it stood beside.
    pub fn end(&self, span: (Time, Time)) -> Time {
        let rest = (self.length - TimeDelta::nanoseconds(1)).max(TimeDelta::zero());
        let end = self.start(span).checked_add_signed(rest);
        end.unwrap_or(Time::MAX_UTC)
    }
}

impl Clock {
    fn on(self, date: NaiveDate) -> Option<Time> {
        let time = date.and_time(self.time);
        match self.zone {
            Some(zone) => Some(zone.from_local_datetime(&time).single()?.to_utc()),
            None => local(time),
        }
    }
}

/// A time that the clocks skip in spring is read as an hour later.
fn local(time: NaiveDateTime) -> Option<Time> {
    let find = |time| Local.from_local_datetime(&time).earliest();
    let found = find(time).or_else(|| find(time.checked_add_signed(TimeDelta::hours(1))?));
    Some(found?.to_utc())
}

fn start_of_day(date: NaiveDate) -> Option<Time> {
    local(date.and_time(NaiveTime::MIN))
}

/// Lower case with single spaces, and with one spelling for what has several.
fn normalised(text: &str) -> String {
    let text = text.to_lowercase().replace("last night", "yesterday night");
    let text = pattern!(r"(\d)t(\d)").replace(&text, "$1 $2");
    let words = text.split_whitespace().filter_map(|word| match word {
        "at" | "on" => None,
        "a" | "an" => Some("1"),
        "noon" => Some("12:00"),
        "midnight" => Some("0:00"),
        "now" => Some("0s"),
        "tonight" => Some("today night"),
        _ => Some(word),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// `2h ago`, `1.5 hours ago`, `3d`. interim reads no fractions, and takes `3d` for the future.
fn age(text: &str) -> Option<TimeDelta> {
    const UNITS: [(&str, f64); 8] = [
        ("seconds", 1.0),
        ("secs", 1.0),
        ("minutes", 60.0),
        ("mins", 60.0),
        ("hours", 3600.0),
        ("hrs", 3600.0),
        ("days", 86_400.0),
        ("weeks", 604_800.0),
    ];
    let found = pattern!(r"^([0-9.]+) ?([a-z]+?)(?: ?ago)?$").captures(text)?;
    let (_, unit) = UNITS.iter().find(|(name, _)| name.starts_with(&found[2]))?;
    let seconds = found[1].parse::<f64>().ok()? * unit;
    TimeDelta::from_std(std::time::Duration::try_from_secs_f64(seconds).ok()?).ok()
}

/// The words that name a day, and the time of day if there is one. `None` for an impossible time.
///
/// The clock is read here because interim takes `yesterday 12pm` for midnight, and 25:00 for a time.
fn split_off_clock(text: &str) -> Option<(String, Option<Clock>)> {
    let clock = pattern!(
        r"\b(?<digits>\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?)?)(?: ?(?<half>[ap]m))?(?: ?(?<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?))?\b"
    );
    // A bare number is a part of the date.
    let is_clock =
        |found: &regex::Captures<'_>| found["digits"].contains(':') || found.name("half").is_some();
    if let Some(found) = clock.captures_iter(text).find(is_clock) {
        let range = found.get(0)?.range();
        let day = format!("{} {}", &text[..range.start], &text[range.end..]);
        return Some((day.trim().to_owned(), Some(read_clock(&found)?)));
    }
    for (name, hour, hours) in PARTS_OF_DAY {
        if let Some(day) = text.strip_suffix(name) {
            let clock = Clock {
                time: NaiveTime::from_hms_opt(hour, 0, 0)?,
                length: TimeDelta::hours(hours),
                zone: None,
            };
            return Some((day.trim().replace("this", "today"), Some(clock)));
        }
    }
    Some((text.to_owned(), None))
}

fn read_clock(found: &regex::Captures<'_>) -> Option<Clock> {
    let digits = &found["digits"];
    let (missing, length) = match digits.matches(':').count() {
        0 => (":00:00", TimeDelta::minutes(1)),
        1 => (":00", TimeDelta::minutes(1)),
        _ if digits.contains('.') => ("", TimeDelta::zero()),
        _ => ("", TimeDelta::seconds(1)),
    };
    let (half, format) = match found.name("half") {
        Some(half) => (half.as_str(), "%I:%M:%S%.f%p"),
        None => ("", "%T%.f"),
    };
    let time = NaiveTime::parse_from_str(&format!("{digits}{missing}{half}"), format).ok()?;
    let zone = match found.name("zone").map(|zone| zone.as_str()) {
        None => None,
        Some("z" | "utc" | "gmt") => Some(FixedOffset::east_opt(0)?),
        Some(hours) if hours.len() == 3 => Some(format!("{hours}00").parse().ok()?),
        Some(offset) => Some(offset.parse().ok()?),
    };
    Some(Clock { time, length, zone })
}

/// The day that some words name. A weekday, or a date with no year, is the latest one so far.
fn date(words: &str, now: DateTime<Local>) -> Option<NaiveDate> {
    let words = words.trim_end_matches(',');
    // interim takes a lone number for a year, and panics on a word of 16 letters.
    if pattern!(r"^\d*$|[a-z]{16}").is_match(words) {
        return None;
    }
    let today = now.date_naive();
    if let Ok(weekday) = words.trim_start_matches("last ").parse::<Weekday>() {
        let back = match today.weekday().days_since(weekday) {
            0 if words.starts_with("last ") => 7,
            back => back,
        };
        return today.checked_sub_days(Days::new(back.into()));
    }
    // Only the day is wanted, and UTC has no day without a midnight.
    let base = now.naive_local().and_utc();
    let read = |words: &str| {
        let time = interim::parse_date_string::<DateTime<Utc>>(words, base, Dialect::Us);
        Some(time.ok()?.date_naive())
    };
    let date = read(words)?;
    if date <= today {
        return Some(date);
    }
    let earlier = read(&format!("last {words}")).or_else(|| read(&format!("{words} ago")));
    Some(earlier.unwrap_or(date))
}

/// `14:02` today, `Mar 1 14:02` this year, else with the year.
pub fn short(time: Time) -> String {
    let (time, now) = (time.with_timezone(&Local), Local::now());
    let format = if time.date_naive() == now.date_naive() {
        "%R"
    } else if time.year() == now.year() {
        "%b %-d %R"
    } else {
        "%F %R"
    };
    time.format(format).to_string()
}

/// `14:02` today, and else only the day.
pub fn day_or_clock(time: Time) -> String {
    let text = short(time);
    text.rsplit_once(' ')
        .map_or(&*text, |(day, _)| day)
        .to_owned()
}

/// As `short`, with seconds.
pub fn precise(time: Time) -> String {
    short(time) + &time.format(":%S").to_string()
}

/// A column of times. It has seconds if two neighbours would look alike without them.
pub fn column(times: &[Time]) -> Vec<String> {
    let minute = |time: Time| time.timestamp().div_euclid(60);
    let needs_seconds = times.windows(2).any(|two| minute(two[0]) == minute(two[1]));
    let format = if needs_seconds { precise } else { short };
    let texts: Vec<String> = times.iter().copied().map(format).collect();
    let width = texts.iter().map(String::len).max().unwrap_or(0);
    texts.iter().map(|text| format!("{text:>width$}")).collect()
}
