//! Whether some bytes agree with what was seen of a file.

use std::borrow::Cow;

use wyhash_final4::generics::WyHashVariant;
use wyhash_final4::wyhash64::WyHash64;

use super::client::{self, Client};
use super::edit;
use crate::facts::{Action, Change, Event, ExternalChange, Fact, Sighting, Window};

/// Later events that a candidate for a file's content is tried against.
const EVENTS_AHEAD: usize = 100;
/// Unchanged lines on each side of a region in the client's notice of a change.
const NOTICE_CONTEXT: usize = 8;

pub fn window(bytes: &[u8], window: &Window) -> bool {
    let has_lines = |text: &str| {
        let mut own = text.split('\n').skip(window.start.saturating_sub(1));
        let agrees = |seen: &Option<String>| {
            let own = own.next().map(|own| own.trim_end_matches('\r'));
            own.is_some_and(|own| {
                seen.as_ref().is_none_or(|seen| {
                    seen.trim_start_matches(client::BOM).trim_end_matches('\r') == own
                })
            })
        };
        window.lines.iter().all(agrees)
            && window.total.is_none_or(|total| {
                total == memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1
            })
    };
    has_lines(&client::shown(bytes))
        || (client::is_utf16(bytes) && has_lines(&String::from_utf8_lossy(bytes)))
}

pub fn hash(bytes: &[u8], hash: u64) -> bool {
    let wyhash = |bytes: &[u8]| WyHash64::with_seed(0).hash(bytes);
    wyhash(bytes) == hash || wyhash(client::shown(bytes).as_bytes()) == hash
}

/// Whether every region of a notice is somewhere in the file. Their line numbers are those of an older text.
pub fn regions(bytes: &[u8], notice: &ExternalChange) -> bool {
    let squeezed = |text: &str| text.replace([' ', '\t', '\r'], "");
    let text = squeezed(&client::shown(bytes));
    notice
        .regions
        .iter()
        .all(|(_, region)| text.contains(&squeezed(region)))
}

/// `old` with a notice's regions put in. A region does not say what it replaces: its closing context shows that.
pub fn with_regions(old: &str, notice: &ExternalChange) -> Option<String> {
    let old_lines: Vec<&str> = old.strip_suffix('\n').unwrap_or(old).split('\n').collect();
    let (mut lines, mut done) = (Vec::new(), 0);
    for (index, (first, region)) in notice.regions.iter().enumerate() {
        let (start, new) = (
            first.saturating_sub(1),
            region.split('\n').collect::<Vec<_>>(),
        );
        let context = &new[new.len().saturating_sub(NOTICE_CONTEXT)..];
        let closes = |end: &usize| {
            context.len() == NOTICE_CONTEXT && old_lines[start..*end].ends_with(context)
        };
        let nearest = (start..=old_lines.len())
            .filter(closes)
            .min_by_key(|end| end.abs_diff(start + new.len()));
        let reaches_end = index + 1 == notice.regions.len() && !notice.cut;
        lines.extend_from_slice(old_lines.get(done..start)?);
        lines.extend(new);
        done = nearest.or(reaches_end.then_some(old_lines.len()))?;
    }
    lines.extend(&old_lines[done..]);
    Some(
        lines.join("\n")
            + if old.ends_with('\n') || old.is_empty() {
                "\n"
            } else {
                ""
            },
    )
}

/// How many of a file's later Reads and Edits agree with it, before one does not or a Write makes it moot.
pub fn consistent_event_count<'e>(
    bytes: &[u8],
    events: impl Iterator<Item = Cow<'e, Event>>,
) -> usize {
    let mut bytes = Cow::Borrowed(bytes);
    for (survived, event) in events.take(EVENTS_AHEAD).enumerate() {
        let Action::File(_, fact) = &event.action else {
            continue;
        };
        let agrees = match fact {
            Fact::Saw(Sighting::Text(text)) => client::shows(&bytes, text),
            Fact::Saw(Sighting::Raw { bytes: raw, .. }) => *bytes == **raw,
            Fact::Saw(Sighting::Window(seen)) => window(&bytes, seen),
            Fact::Saw(Sighting::Lacks(text)) => !client::shown(&bytes).contains(text),
            Fact::Change(Change::Edit(change)) => {
                let was_so = change
                    .original
                    .as_ref()
                    .is_none_or(|text| client::shows(&bytes, text));
                let edited = edit::apply(
                    &bytes,
                    change,
                    Client::of(&event.call_context.client_version),
                )
                .ok();
                edited
                    .filter(|edited| was_so && edited.fits_hunks)
                    .map(|edited| bytes = edited.bytes.into())
                    .is_some()
            }
            _ => break,
        };
        if !agrees {
            return survived;
        }
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_clients() {
        assert!(hash(
            b"seed\n4e42127a",
            u64::from_str_radix("3m0q7yl5nlsd7", 36).unwrap()
        ));
    }

    #[test]
    fn a_region_replaces_the_lines_up_to_its_closing_context() {
        let numbers = |range: std::ops::RangeInclusive<u8>| {
            range.map(|n| format!("{n}\n")).collect::<String>()
        };
        let region = numbers(3..=10) + "new\n" + numbers(14..=21).trim_end();
        let notice = ExternalChange {
            regions: vec![(3, region)],
            ..ExternalChange::default()
        };
        assert_eq!(
            with_regions(&numbers(1..=30), &notice).unwrap(),
            numbers(1..=10) + "new\n" + &numbers(14..=30)
        );
    }
}
