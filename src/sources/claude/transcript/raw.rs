//! The one parser of transcript records, which both replay and the session commands build on.
//!
//! An unknown record type may use a familiar field name for anything. So no field's shape can make
//! parsing fail: each stays raw JSON, or is [`AnyShape`], until its reader needs it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A field that is not decoded yet. `None` if it is missing or null.
pub(super) type Raw<'a> = Option<&'a RawValue>;

/// `None` if the field is missing or has another shape.
pub(super) fn decode<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct RawRecord<'a> {
    #[serde(rename = "type")]
    pub kind: Raw<'a>,
    pub subtype: Raw<'a>,
    pub uuid: Raw<'a>,
    pub parent_uuid: Raw<'a>,
    pub timestamp: Raw<'a>,
    pub cwd: Raw<'a>,
    pub session_id: Raw<'a>,
    pub agent_id: Raw<'a>,
    pub is_sidechain: Raw<'a>,
    pub version: Raw<'a>,
    pub git_branch: Raw<'a>,
    /// Parsed at once, because it is most of a record's bytes and nearly always needed.
    pub message: Option<AnyShape<'a, RawMessage<'a>>>,
    pub tool_use_result: Raw<'a>,
    pub attachment: Raw<'a>,
    pub data: Raw<'a>,
    pub tool_use_id: Raw<'a>,
    pub name: Raw<'a>,
    pub input: Raw<'a>,
    pub is_meta: Raw<'a>,
    pub is_compact_summary: Raw<'a>,
    pub compact_metadata: Raw<'a>,
    pub is_api_error_message: Raw<'a>,
    pub api_error_status: Raw<'a>,
    pub error: Raw<'a>,
    pub operation: Raw<'a>,
    pub content: Raw<'a>,
    pub custom_title: Raw<'a>,
    pub ai_title: Raw<'a>,
    pub relocated_cwd: Raw<'a>,
}

impl<'a> RawRecord<'a> {
    /// `None` for text that is no JSON object, or that repeats a key.
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct RawMessage<'a> {
    pub id: Raw<'a>,
    pub model: Raw<'a>,
    pub stop_reason: Raw<'a>,
    #[serde(default)]
    pub content: Content<'a>,
}

/// The content of a message or a tool result: plain text, or a list of blocks.
pub(super) type Content<'a> = AnyShape<'a, RawBlock<'a>>;

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct RawBlock<'a> {
    #[serde(rename = "type")]
    pub kind: Raw<'a>,
    pub id: Raw<'a>,
    pub name: Raw<'a>,
    pub input: Raw<'a>,
    pub tool_use_id: Raw<'a>,
    pub content: Raw<'a>,
    pub is_error: Raw<'a>,
    #[serde(default)]
    pub text: AnyShape<'a, IgnoredAny>,
}

/// A JSON value of any shape, whose objects are parsed as `T`.
#[derive(Default)]
pub(super) enum AnyShape<'a, T> {
    #[default]
    Missing,
    Text(Cow<'a, str>),
    Object(T),
    List(Vec<Self>),
    /// Null, a boolean, a number, or a list inside a list.
    Other,
}

impl<T> AnyShape<'_, T> {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&T> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The items of a list that holds only objects. Empty for any other value.
    pub fn objects(&self) -> Vec<&T> {
        let Self::List(items) = self else {
            return Vec::new();
        };
        let objects: Option<_> = items.iter().map(Self::as_object).collect();
        objects.unwrap_or_default()
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for AnyShape<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ShapeVisitor::at(Level::Field).deserialize(deserializer)
    }
}

#[derive(PartialEq, Eq)]
enum Level {
    Field,
    ListItem,
}

struct ShapeVisitor<'a, T> {
    level: Level,
    shape: PhantomData<AnyShape<'a, T>>,
}

impl<T> ShapeVisitor<'_, T> {
    fn at(level: Level) -> Self {
        Self {
            level,
            shape: PhantomData,
        }
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> DeserializeSeed<'de> for ShapeVisitor<'a, T> {
    type Value = AnyShape<'a, T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for ShapeVisitor<'a, T> {
    type Value = AnyShape<'a, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(AnyShape::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(AnyShape::Text(text.to_owned().into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(AnyShape::Object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        // Skipping does not recurse, so no depth of nesting can cost the record.
        if self.level == Level::ListItem {
            return IgnoredAny.visit_seq(items).map(|_| AnyShape::Other);
        }
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(Self::at(Level::ListItem))? {
            list.push(item);
        }
        Ok(AnyShape::List(list))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shape_of_a_field_costs_the_record() {
        for odd in ["null", "true", "-1", "1", "1.5", r#""x""#, "[1]", "{}"] {
            for message in [
                odd.to_owned(),
                format!(r#"{{"content":{odd}}}"#),
                format!(r#"{{"content":[{odd},{{"type":{odd},"text":{odd}}}]}}"#),
            ] {
                let text = format!(r#"{{"cwd":{odd},"message":{message},"uuid":"u"}}"#);
                let id = RawRecord::parse(&text).and_then(|record| decode(record.uuid));
                assert_eq!(id, Some("u"), "{text}");
            }
        }
    }
}
