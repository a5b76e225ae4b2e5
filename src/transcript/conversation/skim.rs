//! Reads the little that most lines matter for from their bytes, many times faster than parsing them.

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use memchr::memmem::{Finder, FinderRev};
use regex::Regex;

use super::event::pattern;
use super::record::{Link, parse_time};

const LINKED: &str = r#"{"parentUuid":"#;

/// The link of a line that looks whole and can hold no [`Event`](super::Event) but a title from a prompt,
/// a result, or a call to a tool other than Bash and Workflow. Any other line must be parsed.
pub fn plain_link(line: &str) -> Option<Link<'_>> {
    // A bare quote cannot occur inside a JSON string, so text that merely discusses these is passed over.
    static NOTABLE: LazyLock<Regex> = LazyLock::new(|| {
        let markers = [
            r#"Bash",""#,
            r#"Workflow",""#,
            r#"TaskId":""#,
            r#"sult":\{"status""#,
            r#"_launched""#,
            r#"sk_id":""#,
            r#"llId":""#,
            r#"ll_id":""#,
            "<task-id>",
            r#"\{"parentUuid":"#,
        ];
        pattern(&markers.join("|"))
    });
    static ID: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#","uuid":""#));
    static MESSAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#","message":{"#));

    let rest = line.strip_prefix(LINKED).filter(|rest| rest.ends_with('}'))?;
    let bytes = rest.as_bytes();
    if NOTABLE.is_match(rest) || memchr::memchr(0, bytes).is_some() {
        return None;
    }
    let (parent, after) = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').map(|(parent, after)| (Some(parent), after))?,
        None => (None, rest.strip_prefix("null")?),
    };
    let sidechain = after.strip_prefix(r#","isSidechain":"#)?.starts_with("true");
    let mut ids = ID.find_iter(bytes);
    let at = ids.next()?;
    let (id, after_id) = rest[at + ID.needle().len()..].split_once('"')?;
    // A tool's input, or a nested record, can have a `uuid` of its own.
    if ids.next().is_some() || !after_id.starts_with(r#","timestamp":""#) {
        return None;
    }
    Some(Link { id, parent, is_message: MESSAGE.find(&bytes[..at]).is_some(), sidechain })
}

/// No record of the file that ends in `tail` is much later than this. `None` if `tail` is too short to say.
pub fn latest_time(tail: &[u8]) -> Option<DateTime<Utc>> {
    static LAST_LINKED: LazyLock<FinderRev<'static>> = LazyLock::new(|| FinderRev::new(LINKED));
    static TIME: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""timestamp":""#));
    let last_records = &tail[LAST_LINKED.rfind(tail)?..];
    let time_at = |at: usize| {
        let value = &last_records[at + TIME.needle().len()..];
        parse_time(str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok()?)
    };
    TIME.find_iter(last_records).filter_map(time_at).max()
}

#[cfg(test)]
mod tests {
    use super::super::Record;
    use super::*;

    const PLAIN: &str = r#"{"parentUuid":"p","isSidechain":false,"type":"user","message":{"content":"say \"name\":\"Bash\",\"x\""},"uuid":"u","timestamp":"2026-01-02T03:04:05Z"}"#;

    #[test]
    fn a_plain_line_gives_the_link_that_parsing_gives() {
        assert!(plain_link(PLAIN).is_some());
        assert_eq!(plain_link(PLAIN), Record::parse(PLAIN).unwrap().link());
    }

    #[test]
    fn damaged_and_notable_lines_are_left_to_the_parser() {
        let nested = PLAIN.replace(r#""content""#, r#""a":1,"uuid":"x","timestamp":"y","content""#);
        let call = PLAIN.replace(r#""content""#, r#""name":"Bash","content""#);
        for line in [&PLAIN[..90], &format!("{}{PLAIN}", &PLAIN[..90]), &PLAIN.replace("say", "\0"), &nested, &call] {
            assert_eq!(plain_link(line), None, "{line}");
        }
    }

    #[test]
    fn the_end_of_a_long_record_says_nothing_about_the_time() {
        assert_eq!(latest_time(&PLAIN.as_bytes()[20..]), None);
        assert_eq!(latest_time(PLAIN.as_bytes()), parse_time("2026-01-02T03:04:05Z"));
    }
}
