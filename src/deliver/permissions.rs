//! The permissions that a recovered file gets.

use crate::base::secrets;
use crate::base::writer::mode;
use crate::model::entry::Mode;
use crate::replay::Replay;

const OWNER_ONLY: u32 = 0o700;

/// For a new file, before the umask. One that was private, or may hold a credential, is for its
/// owner alone. `path` is relative to the project.
pub(super) fn for_new_file(replay: &Replay, path: &str, bytes: &[u8], file_mode: Mode) -> u32 {
    let place = replay.world.context.project.root.join(path);
    let is_private = replay.world.is_private(&place)
        || secrets::is_usually_private(place.name())
        || !secrets::find(bytes, &replay.prompt_secrets).is_empty();
    let bits = if file_mode == Mode::Executable {
        mode::EXECUTABLE
    } else {
        mode::PLAIN
    };
    if is_private { bits & OWNER_ONLY } else { bits }
}

/// For a file that takes the place of one with the bits `old`. Only the run bits may change.
pub(super) fn for_replacement(old: u32, file_mode: Mode) -> u32 {
    match (file_mode == Mode::Executable, old & 0o100 != 0) {
        (true, false) => old | (old & 0o444) >> 2,
        (false, true) => old & !0o111,
        _ => old,
    }
}
