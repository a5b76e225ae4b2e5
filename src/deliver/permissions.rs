//! The permissions that a recovered file gets.

use std::collections::BTreeSet;

use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::base::writer::mode;
use crate::model::entry::Mode;
use crate::model::world::World;

const OWNER_ONLY: u32 = 0o700;

/// For a new file, before the umask. One that was private, or may hold a credential, is for its
/// owner alone.
pub(super) fn for_new_file(
    world: &World,
    place: &AbsPath,
    bytes: &[u8],
    file_mode: Mode,
    prompt_secrets: &BTreeSet<String>,
) -> u32 {
    let is_private = world.is_private(place)
        || secrets::is_usually_private(place.name())
        || !secrets::find(bytes, prompt_secrets).is_empty();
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
