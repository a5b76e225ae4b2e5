//! Quotes paths and words for the commands that hints and screens suggest.

use std::path::Path;

use crate::base::home::user_home;
use crate::base::text::{escape_control_chars, shell_word};

/// `path` relative to the home directory, if it lies there and a shell would expand `~`.
pub fn below_home(path: &Path) -> Option<&Path> {
    path.strip_prefix(
        user_home()
            .ok()
            .filter(|home| cfg!(unix) && home.parent().is_some())?,
    )
    .ok()
}

/// One word of a command to paste. A control character is spelled so that bash and zsh read it back.
pub fn word(text: &str) -> String {
    if escape_control_chars(text) != text {
        let escape = |byte: u8| match byte {
            b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
            _ => format!(r"\x{byte:02x}"),
        };
        return format!("$'{}'", text.bytes().map(escape).collect::<String>());
    }
    match below_home(Path::new(text))
        .and_then(Path::to_str)
        .filter(|rest| !rest.is_empty())
    {
        Some(rest) => format!("~/{}", shell_word(rest)),
        None => shell_word(text).into_owned(),
    }
}

pub fn path_to_paste(path: &Path) -> String {
    word(&path.to_string_lossy())
}
