//! Reads JSON whose shape differs between releases of the client.

use serde::Deserialize;
use serde_json::value::RawValue;

/// `None` if the value does not have the expected shape.
pub fn lenient<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}
