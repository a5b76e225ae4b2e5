//! Whether some bytes agree with what was seen of a file.

use std::borrow::Cow;

use crate::facts::{Action, Change, Event, ExternalChange, Fact, Sighting, Window};
use crate::sources::Evidence;
use crate::sources::text_view;

/// Later events that a candidate for a file's content is tried against.
const EVENTS_AHEAD: usize = 100;
pub fn window(bytes: &[u8], window: &Window) -> bool {
    let has_lines = |text: &str| {
        let mut own = text.split('\n').skip(window.start.saturating_sub(1));
        let agrees = |seen: &Option<String>| {
            let own = own.next().map(|own| own.trim_end_matches('\r'));
            own.is_some_and(|own| {
                seen.as_ref().is_none_or(|seen| {
                    seen.trim_start_matches(text_view::BOM)
                        .trim_end_matches('\r')
                        == own
                })
            })
        };
        window.lines.iter().all(agrees)
            && window.total.is_none_or(|total| {
                total == memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1
            })
    };
    has_lines(&text_view::shown(bytes))
        || (text_view::is_utf16(bytes) && has_lines(&String::from_utf8_lossy(bytes)))
}

/// Whether every region of a notice is somewhere in the file. Their line numbers are those of an
/// older text.
pub fn regions(bytes: &[u8], notice: &ExternalChange) -> bool {
    let squeezed = |text: &str| text.replace([' ', '\t', '\r'], "");
    let text = squeezed(&text_view::shown(bytes));
    notice
        .regions
        .iter()
        .all(|(_, region)| text.contains(&squeezed(region)))
}

/// How many of a file's next events agree with `bytes` before one disagrees. Returns `usize::MAX`
/// if none does. An event that replaces the content, such as a Write, ends the comparison.
pub fn consistent_event_count<'e>(
    evidence: &Evidence,
    bytes: &[u8],
    events: impl Iterator<Item = Cow<'e, Event>>,
) -> usize {
    let mut bytes = Cow::Borrowed(bytes);
    for (survived, event) in events.take(EVENTS_AHEAD).enumerate() {
        let Action::File(_, fact) = &event.action else {
            continue;
        };
        let agrees = match fact {
            Fact::Saw(Sighting::Text(text)) => text_view::shows(&bytes, text),
            Fact::Saw(Sighting::Raw { bytes: raw, .. }) => *bytes == **raw,
            Fact::Saw(Sighting::Window(seen)) => window(&bytes, seen),
            Fact::Saw(Sighting::Lacks(text)) => !text_view::shown(&bytes).contains(text),
            Fact::Change(Change::Edit(change)) => {
                let was_so = change
                    .original
                    .as_ref()
                    .is_none_or(|text| text_view::shows(&bytes, text));
                let edited = evidence
                    .file_tools(&event.call_context)
                    .edit(&event.call_context, &bytes, change)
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
