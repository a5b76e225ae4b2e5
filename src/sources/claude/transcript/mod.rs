//! Finds transcripts and turns their bytes, damaged or not, into records and calls.

pub mod calls;
pub mod conversation;
pub mod discover;
pub mod lines;
pub mod mentions;

use serde::Deserialize;
use serde_json::value::RawValue;

/// A field that was left raw. `None` if it is missing or has another shape.
fn decode<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}
