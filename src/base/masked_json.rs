//! Writes JSON with its credentials masked. Every document and receipt goes through here.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

use super::secrets::mask_tokens;

/// Fields that hold a file's content, or name something that a program must find again.
const VERBATIM_FIELDS: [&str; 8] = [
    "content",
    "patch",
    "diff",
    "path",
    "written",
    "fragments",
    "id",
    "sha256",
];

/// Writes `value` indented. `tokens` are masked besides the credentials that `secrets` recognises.
pub fn write_masked(
    out: impl Write,
    value: &impl Serialize,
    tokens: &BTreeSet<String>,
) -> io::Result<()> {
    let formatter = Masking {
        layout: PrettyFormatter::new(),
        tokens,
        field: String::new(),
        is_in_key: false,
    };
    Ok(value.serialize(&mut Serializer::with_formatter(out, formatter))?)
}

struct Masking<'a> {
    layout: PrettyFormatter<'static>,
    tokens: &'a BTreeSet<String>,
    /// The last key that was written.
    field: String,
    is_in_key: bool,
}

/// Passes the formatter's methods for white space on to `layout`.
macro_rules! keep_layout {
    ($($method:ident($($argument:ident: $kind:ty)?)),*) => {$(
        fn $method<W: Write + ?Sized>(&mut self, out: &mut W $(, $argument: $kind)?) -> io::Result<()> {
            self.layout.$method(out $(, $argument)?)
        }
    )*};
}

impl Formatter for Masking<'_> {
    keep_layout!(
        begin_array(), end_array(), begin_array_value(first: bool), end_array_value(),
        begin_object(), end_object(), end_object_value()
    );

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.field.clear();
        self.is_in_key = true;
        self.layout.begin_object_key(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.is_in_key = false;
        self.layout.begin_object_value(out)
    }

    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if self.is_in_key {
            self.field.push_str(text);
        }
        if self.is_in_key || VERBATIM_FIELDS.contains(&self.field.as_str()) {
            return out.write_all(text.as_bytes());
        }
        out.write_all(mask_tokens(text, self.tokens).as_bytes())
    }
}
