//! Tells whose history a folder holds while it has no index. Its name is a hash of the file's URI,
//! so we try every name that the project is known to have.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::data_folder::project_file;
use crate::base::paths::{AbsPath, Project, is_windows};

/// The most files of a project that are listed to find a name.
const MOST_LISTED_FILES: usize = 50_000;
/// Files that git usually ignores and agents seldom read, so that nothing else would name them.
const USUAL_NAMES: [&str; 5] = [
    ".env",
    ".env.local",
    ".env.development",
    ".env.production",
    ".envrc",
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The project's files, by the name that a folder of their history would have.
///
/// `prefixes` are the ways in which a URI may start, as in `file://`.
pub fn files_by_folder_name(
    project: &Project,
    known: &HashSet<AbsPath>,
    prefixes: &BTreeSet<String>,
) -> HashMap<String, AbsPath> {
    let usual = USUAL_NAMES.iter().map(|name| project.root.join(name));
    let files = known.iter().cloned().chain(usual).chain(on_disk(project));
    let mut by_name = HashMap::new();
    for file in files {
        let Some(relative) = project.relative(&file) else {
            continue;
        };
        for place in project.places() {
            let mut path = format!("{place}/{relative}");
            if is_windows(&project.spelled) && path.is_char_boundary(2) {
                path.insert(2, ':');
            }
            let path = utf8_percent_encode(&path, ESCAPED).to_string();
            for prefix in prefixes {
                by_name.insert(folder_name(&format!("{prefix}{path}")), file.clone());
            }
        }
    }
    by_name
}

fn on_disk(project: &Project) -> impl Iterator<Item = AbsPath> {
    ignore::WalkBuilder::new(Path::new(&project.spelled))
        .hidden(false)
        .git_global(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build()
        .flatten()
        .take(MOST_LISTED_FILES)
        .filter_map(|entry| project_file(entry.path().to_str()?, project))
}

fn folder_name(uri: &str) -> String {
    let hash = uri.encode_utf16().fold(149_417_i32, |hash, unit| {
        hash.wrapping_mul(31).wrapping_add(i32::from(unit))
    });
    let sign = if hash < 0 { "-" } else { "" };
    format!("{sign}{:x}", hash.unsigned_abs())
}
