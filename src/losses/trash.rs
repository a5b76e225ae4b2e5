//! Looks for a project, or files of it, in the trash. Nothing there is moved.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use chrono::{Local, NaiveDateTime};
use percent_encoding::percent_decode_str;
use serde::Serialize;

use crate::base::home::{user_home, variable};
use crate::facts::Time;
use crate::salvage::disk::children;

/// The record of one trashed item is three short lines.
const MOST_INFO_BYTES: u64 = 64 * 1024;

#[derive(Clone, Debug, Serialize)]
pub struct Trashed {
    /// Where it was: the project's folder, or something in it.
    pub path: PathBuf,
    /// Where it is now.
    pub location: PathBuf,
    /// `None` on macOS, whose trash tells only the name.
    pub deleted: Option<Time>,
}

/// What the trash has of the project at `root`: the whole folder first, and then the newest first.
pub fn find(root: &Path) -> Vec<Trashed> {
    let Ok(home) = user_home() else {
        return Vec::new();
    };
    let shared = variable("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"));
    let mut found = in_trash(&shared.join("Trash"), &shared, root);
    for volume in root.ancestors() {
        for trash in volume_trashes(volume) {
            found.extend(in_trash(&trash, volume, root));
        }
    }
    let by_name = root.file_name().map(|name| home.join(".Trash").join(name));
    if let Some(location) = by_name.filter(|it| it.is_dir() && !root.exists()) {
        found.push(Trashed {
            path: root.to_owned(),
            location,
            deleted: None,
        });
    }
    found.sort_by_key(|item| (item.path != root, Reverse(item.deleted)));
    found
}

/// Where this user's trash would be if `volume` were the top of a disk.
#[cfg(unix)]
fn volume_trashes(volume: &Path) -> Vec<PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let names = [format!(".Trash-{user}"), format!(".Trash/{user}")];
    names.iter().map(|name| volume.join(name)).collect()
}

#[cfg(not(unix))]
fn volume_trashes(_: &Path) -> Vec<PathBuf> {
    Vec::new()
}

/// Reads a trash in the freedesktop.org layout. Relative paths in it start from `top`.
fn in_trash(trash: &Path, top: &Path, root: &Path) -> Vec<Trashed> {
    let read = |info: &PathBuf| {
        let is_plain = |it: &fs::Metadata| it.is_file() && it.len() <= MOST_INFO_BYTES;
        info.metadata().ok().filter(is_plain)?;
        let text = fs::read_to_string(info).ok()?;
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        let path = top.join(&*percent_decode_str(value("Path=")?).decode_utf8().ok()?);
        let location = trash.join("files").join(info.file_stem()?);
        let (path, location) = match root.strip_prefix(&path) {
            _ if path.starts_with(root) => (path, location),
            // A folder that held the project was trashed.
            Ok(below) => (root.to_owned(), location.join(below)),
            Err(_) => return None,
        };
        location.symlink_metadata().ok()?;
        let deleted = value("DeletionDate=").and_then(|date| date.parse::<NaiveDateTime>().ok());
        let deleted = deleted.and_then(|date| date.and_local_timezone(Local).earliest());
        Some(Trashed {
            path,
            location,
            deleted: deleted.map(Time::from),
        })
    };
    children(&trash.join("info"))
        .iter()
        .filter_map(read)
        .collect()
}
