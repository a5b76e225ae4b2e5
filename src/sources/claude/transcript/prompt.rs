//! Tells what the user typed from the other text that the client files under their name.

use serde::Deserialize;

use super::conversation::{slash_command, typed};
use super::raw::{AnyShape, Content, RawRecord, decode};

/// How the client's own notes start.
const NOTES: [&str; 3] = ["<local-command-", "<bash-", "[Request interrupted by user"];

/// The prompt in a record. What an agent was told by its parent is none.
pub(super) fn of(record: &RawRecord<'_>) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Queued<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
        prompt: Content<'a>,
    }
    let flags = [
        record.is_meta,
        record.is_sidechain,
        record.is_compact_summary,
    ];
    if flags.into_iter().any(|flag| decode(flag) == Some(true)) {
        return None;
    }
    match decode(record.kind)? {
        "user" => typed_in(&record.message.as_ref()?.as_object()?.content),
        // A prompt that arrives in mid-turn is attached to a tool's result.
        "attachment" => decode::<Queued<'_>>(record.attachment)
            .filter(|queued| queued.kind == "queued_command")
            .and_then(|queued| typed_in(&queued.prompt)),
        _ => None,
    }
}

fn typed_in(content: &Content<'_>) -> Option<String> {
    let texts: Vec<&str> = match content {
        AnyShape::Text(text) => vec![text],
        _ => {
            let blocks = content.objects();
            if blocks.iter().any(|block| block.tool_use_id.is_some()) {
                return None;
            }
            let texts = blocks.into_iter().map(|block| block.text.as_text());
            texts.flatten().collect()
        }
    };
    let own: Vec<String> = texts
        .into_iter()
        .filter(|text| !NOTES.iter().any(|note| text.starts_with(note)))
        .filter_map(|text| {
            // Of the commands that the client runs itself, one with arguments may set work going.
            if text.starts_with("<command-name>") {
                Some(slash_command(text).trim().to_owned()).filter(|it| it.contains(' '))
            } else {
                typed(text)
            }
        })
        .collect();
    (!own.is_empty()).then(|| own.join("\n"))
}
