//! Extracts links and times from a line's bytes, which is many times faster than parsing it. Any
//! line that might hold more is left to the parser.

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use memchr::memmem::{Finder, FinderRev};
use regex::Regex;

use super::record::{Link, parse_time};

const LINKED: &str = r#"{"parentUuid":"#;
const ID: &str = r#","uuid":""#;
const BASH: &str = r#"Bash",""#;
/// Pieces of a file that overlap by this much split no mark that [`latest_time`] looks for.
pub const OVERLAP: u64 = 64;

// A bare quote cannot occur inside a JSON string, so text that merely discusses these is passed
// over.
static MARKERS: LazyLock<Regex> = LazyLock::new(|| {
    let markers = [
        ID,
        BASH,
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
    Regex::new(&markers.join("|")).expect("a fixed pattern")
});

/// For a line that looks whole and holds nothing notable, returns the text after `start` and the
/// offset of the record's id in it.
fn plain_after<'l>(
    start: &str,
    line: &'l str,
    commands: &Regex,
) -> Option<(&'l str, Option<usize>)> {
    let rest = line
        .strip_prefix(start)
        .filter(|rest| rest.ends_with('}'))?;
    let (mut id, mut calls_bash) = (None, false);
    for found in MARKERS.find_iter(rest) {
        match found.as_str() {
            // A tool's input, or a nested record, can have a second.
            ID if id.is_none() => id = Some(found.end()),
            BASH => calls_bash = true,
            _ => return None,
        }
    }
    let is_plain =
        !(calls_bash && commands.is_match(rest)) && memchr::memchr(0, rest.as_bytes()).is_none();
    is_plain.then_some((rest, id))
}

/// Whether a line is one of the client's frequent notes to itself, which have no link and no event.
pub fn is_bookkeeping(line: &str, commands: &Regex) -> bool {
    const STARTS: [&str; 4] = [
        r#"{"type":"file-history-snapshot","#,
        r#"{"type":"last-prompt","#,
        r#"{"type":"permission-mode","#,
        r#"{"type":"mode","#,
    ];
    let is_alone =
        |(rest, id): (&str, Option<usize>)| id.is_none() && !rest.contains(r#"{"type":"#);
    STARTS
        .iter()
        .any(|start| plain_after(start, line, commands).is_some_and(is_alone))
}

/// The link of a line that looks whole and needs no parsing. Such a line holds at most a prompt, a
/// tool call or a result. `None` for a call to Workflow, and for a call to Bash in a line that
/// `commands` matches.
pub fn plain_link<'l>(line: &'l str, commands: &Regex) -> Option<Link<'l>> {
    static MESSAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#","message":{"#));

    let (rest, Some(at)) = plain_after(LINKED, line, commands)? else {
        return None;
    };
    let (parent, after) = match rest.strip_prefix('"') {
        Some(quoted) => quoted
            .split_once('"')
            .map(|(parent, after)| (Some(parent), after))?,
        None => (None, rest.strip_prefix("null")?),
    };
    let sidechain = after
        .strip_prefix(r#","isSidechain":"#)?
        .starts_with("true");
    let (id, after_id) = rest[at..].split_once('"')?;
    let is_message = MESSAGE.find(&rest.as_bytes()[..at]).is_some();
    after_id.starts_with(r#","timestamp":""#).then_some(Link {
        id,
        parent,
        is_message,
        starts_turn: false,
        sidechain,
    })
}

/// The latest time from the last linked record of `piece` on, and whether that record starts in
/// `piece`. If it does not, the time may be one that a tool's result holds.
pub fn latest_time(piece: &[u8]) -> (Option<DateTime<Utc>>, bool) {
    static LAST_LINKED: LazyLock<FinderRev<'static>> = LazyLock::new(|| FinderRev::new(LINKED));
    static TIME: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""timestamp":""#));
    let start = LAST_LINKED.rfind(piece);
    let last_records = &piece[start.unwrap_or(0)..];
    let time_at = |at: usize| {
        let value = &last_records[at + TIME.needle().len()..];
        parse_time(str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok()?)
    };
    (
        TIME.find_iter(last_records).filter_map(time_at).max(),
        start.is_some(),
    )
}

#[cfg(test)]
mod tests {
    use super::super::Record;
    use super::*;
    use crate::base::text::pattern;

    const PLAIN: &str = r#"{"parentUuid":"p","isSidechain":false,"type":"user","message":{"content":"say \"name\":\"Bash\",\"x\""},"uuid":"u","timestamp":"2026-01-02T03:04:05Z"}"#;

    fn plain_link(line: &str) -> Option<Link<'_>> {
        super::plain_link(line, pattern!("say"))
    }

    #[test]
    fn a_plain_line_gives_the_link_that_parsing_gives() {
        let record = Record::parse(PLAIN).unwrap();
        let mut parsed = record.link().unwrap();
        // Only `repair` needs this, and it parses every line.
        parsed.starts_turn = false;
        assert_eq!(plain_link(PLAIN), Some(parsed));
    }

    #[test]
    fn damaged_and_notable_lines_are_left_to_the_parser() {
        let nested = PLAIN.replace(
            r#""content""#,
            r#""a":1,"uuid":"x","timestamp":"y","content""#,
        );
        let call = PLAIN.replace(r#""content""#, r#""name":"Bash","content""#);
        for line in [
            &PLAIN[..90],
            &format!("{}{PLAIN}", &PLAIN[..90]),
            &PLAIN.replace("say", "\0"),
            &nested,
            &call,
        ] {
            assert_eq!(plain_link(line), None, "{line}");
        }
    }

    #[test]
    fn a_note_with_a_record_glued_to_it_is_no_bookkeeping() {
        let note = r#"{"type":"mode","mode":"normal"}"#;
        let lines = [
            note.to_owned(),
            format!("{note}{PLAIN}"),
            format!(r#"{note}{{"type":"ai-title"}}"#),
        ];
        assert_eq!(
            lines.map(|line| is_bookkeeping(&line, pattern!("say"))),
            [true, false, false]
        );
    }

    #[test]
    fn the_end_of_a_long_record_says_nothing_about_the_time() {
        assert!(!latest_time(&PLAIN.as_bytes()[20..]).1);
        assert_eq!(
            latest_time(PLAIN.as_bytes()),
            (parse_time("2026-01-02T03:04:05Z"), true)
        );
    }
}
