//! Quotes paths and words for the commands that hints and screens suggest.

use std::path::Path;

use crate::base::home::user_home;
use crate::base::text::word_to_paste;

/// `path` relative to the home directory, if it lies there and a shell would expand `~`.
pub fn below_home(path: &Path) -> Option<&Path> {
    path.strip_prefix(
        user_home()
            .ok()
            .filter(|home| cfg!(unix) && home.parent().is_some())?,
    )
    .ok()
}

/// One word of a command to paste.
pub fn word(text: &str) -> String {
    path_to_paste(Path::new(text))
}

pub fn path_to_paste(path: &Path) -> String {
    let quoted = |path: &Path| word_to_paste(path.as_os_str().as_encoded_bytes());
    match below_home(path).filter(|rest| !rest.as_os_str().is_empty()) {
        Some(rest) => format!("~/{}", quoted(rest)),
        None => quoted(path),
    }
}
