//! Decides where each recovered file goes, without writing. A dry run prints the plan that a real run carries out.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path};

use unicode_normalization::UnicodeNormalization;

use super::receipt::{FOLDER, FileRecord, Outcome};
use crate::base::text::sha256_hex;
use crate::base::writer::{Existing, Writer, refusal};
use crate::model::entry::{Blob, Entry, Mode};
use crate::replay::Recovered;

const LONGEST_NAME_BYTES: usize = 255;
const LONGEST_PATH_BYTES: usize = 3000;

/// What to do when the output already has a different file under a recovered file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Keep,
    Replace,
}

/// How the output's file system compares names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameComparison {
    Exact,
    /// It ignores case and Unicode normalisation, so `a.txt` and `A.txt` are one file.
    Folded,
}

/// One file to write.
pub struct Step {
    pub path: String,
    pub bytes: Blob,
    pub mode: Mode,
    /// What is there now, to be saved first.
    pub replaces: Option<Existing>,
}

pub struct Planner<'a> {
    /// `None` while the output does not exist.
    pub existing: Option<&'a Writer>,
    on_conflict: OnConflict,
    names: NameComparison,
    pub prompt_secrets: &'a BTreeSet<String>,
    pub steps: Vec<Step>,
    files: HashSet<String>,
    folders: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(
        existing: Option<&'a Writer>,
        on_conflict: OnConflict,
        names: NameComparison,
        prompt_secrets: &'a BTreeSet<String>,
    ) -> Self {
        Self {
            existing,
            on_conflict,
            names,
            prompt_secrets,
            steps: Vec::new(),
            files: HashSet::new(),
            folders: HashSet::new(),
        }
    }

    /// Plans one of the project's files.
    pub fn place(&mut self, file: &Recovered) -> FileRecord {
        let mut record = FileRecord::of(file, self.prompt_secrets);
        let fragments = file.entry.fragments.as_ref().filter(|fragments| {
            if file.entry.bytes().is_some() {
                !fragments.unapplied.is_empty()
            } else {
                !fragments.is_empty()
            }
        });
        record.fragments = fragments.map(|fragments| {
            self.place_in_own_folder(
                "fragments",
                &file.path,
                fragments.render().into(),
                Mode::Plain,
            )
        });
        let Some(bytes) = file.entry.bytes() else {
            return record;
        };
        let mode = file.entry.mode;
        let is_in_own_folder = file
            .path
            .split('/')
            .next()
            .is_some_and(|first| first.eq_ignore_ascii_case(FOLDER));
        let found = self
            .existing
            .map_or(Ok(None), |writer| writer.existing(&file.path));
        let (outcome, replaces) = match found {
            _ if mode == Mode::Link && !stays_inside(&file.path, bytes) => {
                (Outcome::UnsafeLink, None)
            }
            _ if is_in_own_folder || !self.claim(&file.path) => (Outcome::NameTaken, None),
            Err(_) | Ok(Some(Existing::Other)) => (Outcome::NameTaken, None),
            Ok(None) => (Outcome::Created, None),
            Ok(Some(existing)) if is_same_file(&existing, bytes, &file.entry) => {
                (Outcome::AlreadyThere, None)
            }
            Ok(Some(existing)) if self.on_conflict == OnConflict::Replace => {
                (Outcome::Replaced, Some(existing))
            }
            Ok(Some(_)) => (Outcome::Kept, None),
        };
        record.outcome = Some(outcome);
        record.written = Some(match outcome {
            Outcome::AlreadyThere => file.path.clone(),
            Outcome::Created | Outcome::Replaced => {
                self.steps.push(Step {
                    path: file.path.clone(),
                    bytes: bytes.clone(),
                    mode,
                    replaces,
                });
                file.path.clone()
            }
            Outcome::Kept | Outcome::NameTaken | Outcome::UnsafeLink => {
                self.place_in_own_folder("displaced", &file.path, bytes.clone(), mode)
            }
        });
        record
    }

    /// Plans a file of a stash or another branch, below `.ccrecover/<folder>`.
    pub fn place_aside(&mut self, folder: &str, file: &Recovered) -> FileRecord {
        let written = file.entry.bytes().map(|bytes| {
            self.place_in_own_folder(folder, &file.path, bytes.clone(), file.entry.mode)
        });
        FileRecord {
            written,
            outcome: Some(Outcome::Created),
            ..FileRecord::of(file, self.prompt_secrets)
        }
    }

    /// Plans a file below `.ccrecover/<folder>`: under its path if that is free, else under a name made from it.
    fn place_in_own_folder(&mut self, folder: &str, path: &str, bytes: Blob, mode: Mode) -> String {
        let mut place = format!("{FOLDER}/{folder}/{path}");
        let is_blocked = |place: &str| {
            self.existing.is_some_and(|writer| {
                matches!(writer.existing(place), Err(_) | Ok(Some(Existing::Other)))
            })
        };
        if is_blocked(&place) || !self.claim(&place) {
            let name = path
                .rsplit('/')
                .next()
                .unwrap_or(path)
                .chars()
                .filter(|c| c.is_alphanumeric() || ".-_".contains(*c));
            place = format!(
                "{FOLDER}/{folder}/{}-{}",
                &sha256_hex(path.as_bytes())[..12],
                name.take(40).collect::<String>()
            );
        }
        // The user may have edited what an earlier run left there.
        let is_taken = |place: &String| {
            let found = self
                .existing
                .and_then(|writer| writer.existing(place).ok()?);
            found.is_some_and(
                |found| !matches!(found, Existing::File { bytes: own, .. } if own == *bytes),
            )
        };
        let numbered = (2..).map(|number| format!("{place}.{number}"));
        let free = std::iter::once(place.clone())
            .chain(numbered)
            .find(|place| !is_taken(place));
        let place = free.unwrap_or(place);
        self.steps.push(Step {
            path: place.clone(),
            bytes,
            mode: if mode == Mode::Link {
                Mode::Plain
            } else {
                mode
            },
            replaces: None,
        });
        place
    }

    /// Reserves `path`. Fails if the name is not allowed, or clashes with a file or folder planned earlier.
    fn claim(&mut self, path: &str) -> bool {
        let is_usable = |name: &str| {
            name.len() <= LONGEST_NAME_BYTES
                && !(cfg!(windows) && name.contains(['<', '>', ':', '"', '|', '?', '*', '\\']))
        };
        let key: String = if self.names == NameComparison::Folded {
            path.to_lowercase().nfc().collect()
        } else {
            path.to_owned()
        };
        let folders: Vec<String> = key
            .match_indices('/')
            .map(|(at, _)| key[..at].to_owned())
            .collect();
        let is_free = !self.files.contains(&key)
            && !self.folders.contains(&key)
            && folders.iter().all(|folder| !self.files.contains(folder));
        let is_claimed = is_free
            && refusal(Path::new(path)).is_none()
            && path.split('/').all(is_usable)
            && path.len() < LONGEST_PATH_BYTES;
        if is_claimed {
            self.files.insert(key);
            self.folders.extend(folders);
        }
        is_claimed
    }
}

/// Whether `existing` already has the recovered bytes and, unless it was only assumed, the mode.
fn is_same_file(existing: &Existing, own: &[u8], entry: &Entry) -> bool {
    let (mode, any_mode) = (entry.mode, entry.assumed.mode);
    match existing {
        Existing::File { bytes, executable } => {
            bytes == own
                && (cfg!(not(unix))
                    || (mode != Mode::Link
                        && (any_mode || Mode::executable_if(*executable) == mode)))
        }
        Existing::Link(target) => {
            mode == Mode::Link && target.as_os_str().as_encoded_bytes() == own
        }
        Existing::Other => false,
    }
}

/// Whether a link at `path` stays in the output and out of any `.git`, whatever other links it passes.
fn stays_inside(path: &str, target: &[u8]) -> bool {
    let Ok(target) = str::from_utf8(target) else {
        return false;
    };
    let parts: Vec<Component<'_>> = Path::new(target)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    let climbs = parts
        .iter()
        .take_while(|part| **part == Component::ParentDir)
        .count();
    !target.is_empty()
        && climbs <= path.matches('/').count()
        && refusal(&parts[climbs..].iter().collect::<std::path::PathBuf>()).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::entry::{Body, Entry};
    use crate::model::status::FileStatus;

    #[test]
    fn names_that_one_disk_cannot_tell_apart_all_get_a_place() {
        let secrets = BTreeSet::new();
        let mut planner = Planner::new(None, OnConflict::Keep, NameComparison::Folded, &secrets);
        let places = ["É.md", "é.md", "e\u{301}.md", "É.MD/x"].map(|path| {
            let entry = Entry::of(Body::Bytes(path.into()));
            planner
                .place(&Recovered {
                    formatted_by: Vec::new(),
                    path: path.into(),
                    status: FileStatus::Exact,
                    entry,
                    probably_right: false,
                    git: None,
                    calls: vec![],
                })
                .written
                .unwrap()
        });
        assert_eq!(places[..2], ["É.md", ".ccrecover/displaced/é.md"]);
        assert_eq!(
            places
                .iter()
                .map(|place| place.to_lowercase().nfc().collect())
                .collect::<HashSet<String>>()
                .len(),
            4
        );
    }

    #[test]
    fn a_link_may_climb_only_to_the_top_and_only_at_its_start() {
        assert!(stays_inside("a/b", b"../c") && stays_inside("a", b"./b/c"));
        for target in [
            "../c",
            "/etc/passwd",
            "b/../../c",
            "b/..",
            ".git/config",
            "",
        ] {
            assert!(!stays_inside("a", target.as_bytes()), "{target}");
        }
    }
}
