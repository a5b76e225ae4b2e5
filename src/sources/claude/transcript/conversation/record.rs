//! One record's fields, and its part in the conversation.

use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::sources::claude::transcript::decode;

/// A client release, such as 2.1.358.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
    }
}

/// Earlier clients often leave `stop_reason` null on a finished answer; later ones only in mid-answer.
const RECORDS_STOP_REASON: Version = Version(2, 1, 120);

/// A record's place in the chain that a resume follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    pub id: &'a str,
    pub parent: Option<&'a str>,
    /// A user or assistant record, rather than an attachment or a note.
    pub is_message: bool,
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(rename = "type", borrow)]
    pub(super) kind: Cow<'a, str>,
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message<'a> {
    id: Option<&'a str>,
    model: Option<&'a str>,
    stop_reason: Option<&'a str>,
    #[serde(deserialize_with = "text_or_blocks")]
    content: Vec<Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    #[serde(borrow)]
    pub text: Cow<'a, str>,
    pub id: &'a str,
    pub name: &'a str,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: &'a str,
    pub is_error: Option<bool>,
    pub content: Option<&'a RawValue>,
}

impl<'a> Record<'a> {
    /// `None` only for text that is no JSON object. A record of an unknown shape keeps its links.
    pub fn parse(text: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Links<'a> {
            #[serde(borrow)]
            uuid: Option<&'a RawValue>,
            #[serde(rename = "parentUuid")]
            parent: Option<&'a RawValue>,
        }
        serde_json::from_str(text).ok().or_else(|| {
            let links: Links<'a> = serde_json::from_str(text).ok()?;
            Some(Self {
                uuid: decode(links.uuid),
                parent_uuid: decode(links.parent),
                ..Self::default()
            })
        })
    }

    pub fn link(&self) -> Option<Link<'a>> {
        Some(Link {
            id: self.uuid?,
            parent: self.parent_uuid,
            is_message: matches!(&*self.kind, "user" | "assistant"),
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
        match (&*self.kind, self.subtype) {
            ("user", _) => self.user_turn(),
            ("assistant", _) => self.assistant_turn(),
            ("system", Some("turn_duration")) => Turn::Over,
            // The client compacts by itself only on its way to a request.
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

/// A message's content is either its text or a list of blocks.
pub(super) fn text_or_blocks<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Block<'de>>, D::Error> {
    struct Content;

    impl<'de> Visitor<'de> for Content {
        type Value = Vec<Block<'de>>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("text or blocks")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
            Ok(vec![Block {
                kind: "text",
                text: text.to_owned().into(),
                ..Block::default()
            }])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks))
        }
    }

    deserializer.deserialize_any(Content)
}
