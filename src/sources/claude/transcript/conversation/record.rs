//! One record's fields, and its part in the conversation.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use serde_json::value::RawValue;

use crate::sources::claude::transcript::raw::{
    AnyShape, Content, Raw, RawBlock, RawMessage, RawRecord, decode,
};

/// A client release, such as 2.1.358.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
    }
}

/// Earlier clients often leave `stop_reason` null on a finished answer; later ones only in
/// mid-answer.
const RECORDS_STOP_REASON: Version = Version(2, 1, 120);

/// A record's place in the chain that a resume follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    pub id: &'a str,
    pub parent: Option<&'a str>,
    /// A user or assistant record, rather than an attachment or a note.
    pub is_message: bool,
    /// A user record that is no tool result. The skimmer never sets it.
    pub starts_turn: bool,
    pub sidechain: bool,
}

/// What a record does to the conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Turn {
    /// Something that the model should answer.
    Prompt,
    ToolResult,
    /// One block of a model's message. `ends` if nothing more was to come.
    Answer {
        message: String,
        text: String,
        ends: bool,
    },
    ApiError(String),
    Interrupted,
    /// The client's own mark that a turn is over.
    Over,
    Exit,
    Neutral,
}

/// A record whose fields have the types that the client is known to give them.
#[derive(Default)]
pub struct Record<'a> {
    pub(super) kind: &'a str,
    subtype: Option<&'a str>,
    uuid: Option<&'a str>,
    parent_uuid: Option<&'a str>,
    is_sidechain: Option<bool>,
    timestamp: Option<&'a str>,
    pub session_id: Option<&'a str>,
    pub version: Option<&'a str>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    compact_metadata: Option<Compaction<'a>>,
    is_api_error_message: Option<bool>,
    api_error_status: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    pub(super) message: Option<Message<'a>>,
    pub(super) tool_use_result: Option<&'a RawValue>,
    pub(super) attachment: Option<&'a RawValue>,
    pub(super) operation: Option<&'a str>,
    pub(super) content: Option<&'a RawValue>,
    pub(super) tool_use_id: Option<&'a str>,
    pub(super) name: Option<&'a RawValue>,
    pub(super) input: Option<&'a RawValue>,
    pub(super) custom_title: Option<String>,
    pub(super) ai_title: Option<String>,
    pub(super) relocated_cwd: Option<String>,
}

#[derive(Deserialize)]
struct Compaction<'a> {
    trigger: Option<&'a str>,
}

pub(super) struct Message<'a> {
    id: Option<&'a str>,
    model: Option<&'a str>,
    stop_reason: Option<&'a str>,
    content: Vec<Block<'a>>,
}

#[derive(Default)]
pub(super) struct Block<'a> {
    pub kind: &'a str,
    pub text: Cow<'a, str>,
    pub id: &'a str,
    pub name: &'a str,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: &'a str,
    pub is_error: Option<bool>,
    pub content: Option<&'a RawValue>,
}

/// `Some(None)` for a missing field, and `None` for one of another type.
fn optional<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<Option<T>> {
    match raw {
        None => Some(None),
        raw => decode(raw).map(Some),
    }
}

impl<'a> Message<'a> {
    fn from_raw(raw: RawMessage<'a>) -> Option<Self> {
        Some(Self {
            id: optional(raw.id)?,
            model: optional(raw.model)?,
            stop_reason: optional(raw.stop_reason)?,
            content: blocks_of(raw.content)?,
        })
    }
}

impl<'a> Block<'a> {
    fn from_raw(raw: RawBlock<'a>) -> Option<Self> {
        let text = match raw.text {
            AnyShape::Missing => Cow::default(),
            AnyShape::Text(text) => text,
            _ => return None,
        };
        Some(Self {
            kind: optional(raw.kind)?.unwrap_or_default(),
            id: optional(raw.id)?.unwrap_or_default(),
            name: optional(raw.name)?.unwrap_or_default(),
            tool_use_id: optional(raw.tool_use_id)?.unwrap_or_default(),
            is_error: optional(raw.is_error)?,
            text,
            input: raw.input,
            content: raw.content,
        })
    }
}

/// Plain text counts as one text block. `None` for content of an unknown shape.
fn blocks_of(content: Content<'_>) -> Option<Vec<Block<'_>>> {
    match content {
        AnyShape::Missing => Some(Vec::new()),
        AnyShape::Text(text) => Some(vec![Block {
            kind: "text",
            text,
            ..Block::default()
        }]),
        AnyShape::List(items) => items
            .into_iter()
            .map(|item| match item {
                AnyShape::Object(block) => Block::from_raw(block),
                _ => None,
            })
            .collect(),
        AnyShape::Object(_) | AnyShape::Other => None,
    }
}

/// All the text of a `content` field.
pub(super) fn text_of(content: Raw<'_>) -> Option<String> {
    let blocks = blocks_of(decode(content)?)?;
    Some(blocks.iter().map(|block| &*block.text).collect())
}

impl<'a> Record<'a> {
    /// `None` only for text that is no JSON object. A record of an unknown shape keeps its link to
    /// its parent, so that `repair` does not take it for damage.
    pub fn parse(text: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Links<'a> {
            #[serde(borrow)]
            uuid: Option<&'a RawValue>,
            #[serde(rename = "parentUuid")]
            parent: Option<&'a RawValue>,
        }
        RawRecord::parse(text).and_then(Self::from_raw).or_else(|| {
            let links: Links<'a> = serde_json::from_str(text).ok()?;
            Some(Self {
                uuid: decode(links.uuid),
                parent_uuid: decode(links.parent),
                ..Self::default()
            })
        })
    }

    fn from_raw(raw: RawRecord<'a>) -> Option<Self> {
        let message = match raw.message {
            None => None,
            Some(AnyShape::Object(message)) => Some(Message::from_raw(message)?),
            Some(_) => return None,
        };
        Some(Self {
            kind: optional(raw.kind)?.unwrap_or_default(),
            subtype: optional(raw.subtype)?,
            uuid: optional(raw.uuid)?,
            parent_uuid: optional(raw.parent_uuid)?,
            is_sidechain: optional(raw.is_sidechain)?,
            timestamp: optional(raw.timestamp)?,
            session_id: optional(raw.session_id)?,
            version: optional(raw.version)?,
            cwd: optional(raw.cwd)?,
            git_branch: optional(raw.git_branch)?,
            is_meta: optional(raw.is_meta)?,
            is_compact_summary: optional(raw.is_compact_summary)?,
            compact_metadata: optional(raw.compact_metadata)?,
            is_api_error_message: optional(raw.is_api_error_message)?,
            operation: optional(raw.operation)?,
            tool_use_id: optional(raw.tool_use_id)?,
            custom_title: optional(raw.custom_title)?,
            ai_title: optional(raw.ai_title)?,
            relocated_cwd: optional(raw.relocated_cwd)?,
            api_error_status: raw.api_error_status,
            error: raw.error,
            tool_use_result: raw.tool_use_result,
            attachment: raw.attachment,
            content: raw.content,
            name: raw.name,
            input: raw.input,
            message,
        })
    }

    pub fn link(&self) -> Option<Link<'a>> {
        Some(Link {
            id: self.uuid?,
            parent: self.parent_uuid,
            is_message: matches!(self.kind, "user" | "assistant"),
            starts_turn: self.kind == "user"
                && self
                    .blocks()
                    .iter()
                    .all(|block| block.kind != "tool_result"),
            sidechain: self.is_sidechain(),
        })
    }

    pub fn is_sidechain(&self) -> bool {
        self.is_sidechain == Some(true)
    }

    pub fn time(&self) -> Option<DateTime<Utc>> {
        parse_time(self.timestamp?)
    }

    pub(super) fn blocks(&self) -> &[Block<'a>] {
        self.message
            .as_ref()
            .map_or(&[], |message| &message.content)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks()
            .iter()
            .filter(|block| block.kind == "text")
            .map(|block| &*block.text)
    }

    pub fn turn(&self) -> Turn {
        match (self.kind, self.subtype) {
            ("user", _) => self.user_turn(),
            ("assistant", _) => self.assistant_turn(),
            ("system", Some("turn_duration")) => Turn::Over,
            // The client compacts automatically only just before a request, so a reply is still
            // due.
            ("system", Some("compact_boundary")) => {
                match self.compact_metadata.as_ref().and_then(|it| it.trigger) {
                    Some("auto") => Turn::Prompt,
                    _ => Turn::Over,
                }
            }
            _ => Turn::Neutral,
        }
    }

    fn user_turn(&self) -> Turn {
        const LOCAL: [&str; 4] = [
            "<command-name>",
            "<local-command-",
            "<bash-input>",
            "<bash-std",
        ];
        let starts = |prefix: &str| {
            self.texts()
                .any(|text| text.trim_start().starts_with(prefix))
        };
        if starts("[Request interrupted by user") {
            Turn::Interrupted
        } else if self
            .blocks()
            .iter()
            .any(|block| block.kind == "tool_result")
        {
            Turn::ToolResult
        } else if starts("<command-name>/exit<") {
            Turn::Exit
        } else if self.is_meta == Some(true)
            || self.is_compact_summary == Some(true)
            || LOCAL.into_iter().any(starts)
        {
            Turn::Neutral
        } else {
            Turn::Prompt
        }
    }

    fn assistant_turn(&self) -> Turn {
        if self.is_api_error_message == Some(true) {
            let kind = decode::<&str>(self.error).unwrap_or("unknown");
            return Turn::ApiError(match decode::<u16>(self.api_error_status) {
                Some(status) => format!("{kind}, {status}"),
                None => kind.to_owned(),
            });
        }
        // A resume fills an unanswered prompt with a synthetic answer that did no work.
        let Some(message) = self
            .message
            .as_ref()
            .filter(|message| message.model != Some("<synthetic>"))
        else {
            return Turn::Neutral;
        };
        let ends = match message.stop_reason {
            Some(reason) => !matches!(reason, "tool_use" | "max_tokens" | "pause_turn"),
            None => {
                message
                    .content
                    .last()
                    .is_some_and(|block| block.kind == "text")
                    && self
                        .version
                        .and_then(Version::parse)
                        .is_none_or(|version| version < RECORDS_STOP_REASON)
            }
        };
        let id = message.id.or(self.uuid).unwrap_or_default();
        Turn::Answer {
            message: id.to_owned(),
            text: self.texts().collect::<Vec<_>>().join("\n\n"),
            ends,
        }
    }
}

pub(super) fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    DateTime::parse_from_rfc3339(text)
        .ok()
        .map(|time| time.to_utc())
}
