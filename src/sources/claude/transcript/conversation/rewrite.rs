//! Changes a record's own fields, and leaves their order and every other byte of their values
//! alone.

use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// A record's fields, each value as its JSON text.
pub struct Fields<'a>(Vec<(String, Cow<'a, str>)>);

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::Deserializer::from_str(text).deserialize_map(Fields(Vec::new()))
    }

    pub fn set_parent(&mut self, parent: Option<&str>) {
        self.set("parentUuid", &json!(parent));
    }

    /// Makes an agent's record one of the main conversation of `session`.
    pub fn move_to_session(&mut self, session: &str) {
        self.0
            .retain(|(name, _)| name != "isSidechain" && name != "agentId");
        self.set("sessionId", &json!(session));
    }

    fn set(&mut self, name: &str, value: &Value) {
        match self.0.iter_mut().find(|(existing, _)| existing == name) {
            Some((_, old)) => *old = value.to_string().into(),
            None => self.0.push((name.to_owned(), value.to_string().into())),
        }
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a record")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            self.0.push((name, value.get().into()));
        }
        Ok(self)
    }
}

impl fmt::Display for Fields<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("{")?;
        for (index, (name, value)) in self.0.iter().enumerate() {
            write!(
                formatter,
                "{}{}:{value}",
                if index == 0 { "" } else { "," },
                json!(name)
            )?;
        }
        formatter.write_str("}")
    }
}

/// The record that names a session in the client's picker.
pub fn title_record(session: &str, title: &str) -> String {
    json!({ "type": "custom-title", "customTitle": title, "sessionId": session }).to_string()
}

/// A user's message that starts a conversation.
pub fn opening_record(session: &str, cwd: &str, time: DateTime<Utc>, text: &str) -> String {
    json!({
        "parentUuid": null, "isSidechain": false, "type": "user", "message": { "role": "user", "content": text },
        "uuid": uuid::Uuid::new_v4().to_string(), "timestamp": time.to_rfc3339_opts(SecondsFormat::Millis, true),
        "cwd": cwd, "sessionId": session,
    })
    .to_string()
}
