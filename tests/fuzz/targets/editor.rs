//! An index of an editor's local history and an unsaved buffer, beside the fixture's saved copies.

use std::sync::LazyLock;

use crate::base::paths::Project;
use crate::sources::editor::{DataFolder, EditorSource};

use super::fixtures;
use super::transcript::{PROJECT, replay_sources};

const ARCHIVE: &str = "editor-history.tar.gz";
const HISTORY: &str = "Code/User/History/6dd8ab15";

static FOLDERS: LazyLock<[DataFolder; 1]> = LazyLock::new(|| {
    for (path, bytes) in fixtures::files_in(&fixtures::path(ARCHIVE)) {
        let name = path.file_name().unwrap().to_str().unwrap();
        fixtures::scratch_file(format!("{HISTORY}/{name}"), &bytes);
    }
    [DataFolder::named(&fixtures::scratch().join("Code")).unwrap()]
});

/// The first line is the index, and the rest is the buffer.
pub fn run(input: &[u8]) -> bool {
    let folders = &*FOLDERS;
    let (index, buffer) = input.split_at(memchr::memchr(b'\n', input).map_or(0, |end| end + 1));
    fixtures::scratch_file(format!("{HISTORY}/entries.json"), index);
    fixtures::scratch_file("Code/Backups/workspace/file/copy", buffer);
    let project = Project::new(PROJECT);
    replay_sources(&[&EditorSource::new(&project, folders)], &[], None).is_some()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let files = fixtures::files_in(&fixtures::path(ARCHIVE));
    let buffer = files.iter().find(|(path, _)| path.starts_with("Backups"));
    let (_, buffer) = buffer.unwrap();
    files
        .iter()
        .filter(|(path, _)| path.ends_with("entries.json"))
        .map(|(_, index)| [&index[..], b"\n", buffer].concat())
        .collect()
}
