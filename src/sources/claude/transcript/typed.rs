//! The output of a command that the user ran with `!`.

use std::borrow::Cow;

use super::super::version::ClientVersion;
use crate::base::text::pattern;

pub struct TypedOutput {
    pub text: String,
    /// An `&amp;` in the record may have been printed as such, or as `&`.
    pub is_ambiguous: bool,
}

/// Reads a record's text from after `<bash-stdout>`.
///
/// 2.0.77 records output as it is. 2.1.100 escapes errors as XML, and 2.1.240 escapes everything.
pub fn output(recorded: &str, version: &str) -> TypedOutput {
    let recorded = recorded.strip_suffix("</bash-stderr>").unwrap_or(recorded);
    let (stdout, stderr) = recorded
        .rsplit_once("</bash-stdout><bash-stderr>")
        .unwrap_or((recorded, ""));
    let version = ClientVersion::parse(version);
    let is_measured_raw = !version.is_unknown() && version <= ClientVersion::new(2, 0, 77);
    let (plain_stdout, plain_stderr) = if is_measured_raw {
        (stdout.into(), stderr.into())
    } else {
        (unescaped(stdout), unescaped(stderr))
    };
    TypedOutput {
        is_ambiguous: (plain_stdout != stdout && version < ClientVersion::new(2, 1, 240))
            || (plain_stderr != stderr && version < ClientVersion::new(2, 1, 100)),
        text: format!("{plain_stdout}\n{plain_stderr}"),
    }
}

/// Text that has a bare `<`, `>` or `&` was not escaped, and stays as it is.
fn unescaped(text: &str) -> Cow<'_, str> {
    if !pattern!(r"^(?:[^<>&]|&(?:lt|gt|amp);)*$").is_match(text) {
        return text.into();
    }
    let text = text.replace("&lt;", "<").replace("&gt;", ">");
    text.replace("&amp;", "&").into()
}
