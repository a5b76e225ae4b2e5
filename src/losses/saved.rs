//! Takes lost files from guard's snapshots and from salvage bundles, which hold real bytes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::assessment::{Cause, Content, MergeBase, Source};
use super::dangling::{author_time, base_in, was_written_after};
use super::disposable::has_generated_name;
use super::present::{DiskFile, Present};
use super::suspects::{Incident, Suspect, Weight};
use crate::base::home::data_dir;
use crate::facts::Time;
use crate::guard::Snapshot;
use crate::salvage::{Bundle, Contents, UncommittedFile, disk, is_bundle};

/// The newest snapshots and bundles of a folder that are looked at.
const MOST_STATES: usize = 200;

/// A folder as a snapshot or a bundle saved it.
#[derive(Clone, Debug, Serialize)]
pub struct SavedState {
    pub bundle: PathBuf,
    pub time: Time,
    pub complete: bool,
    pub contents: Contents,
    #[serde(skip)]
    source: Source,
    /// The command that was about to run when guard took it.
    #[serde(skip)]
    next_command: Option<String>,
}

impl SavedState {
    /// Those of `snapshots` that show the folder at `root` as it is now, or was until it vanished.
    pub fn of_snapshots(root: &Path, snapshots: &[Snapshot]) -> Vec<Self> {
        let exists = super::folder_exists(root);
        let own = snapshots.iter().filter(|snapshot| {
            is_same_folder(&snapshot.worktree.to_path(), root) && snapshot.vanished != exists
        });
        let state = |snapshot: &Snapshot| Self {
            bundle: snapshot.bundle.to_path(),
            time: snapshot.time,
            complete: snapshot.complete,
            contents: snapshot.contents.clone(),
            source: Source::Snapshot(snapshot.bundle.to_path()),
            next_command: snapshot.next_command(),
        };
        own.map(state).collect()
    }

    /// The bundles of `root` that `salvage` wrote to its default folder, newest first.
    pub fn of_bundles(root: &Path) -> Result<Vec<Self>> {
        let mut paths = Vec::new();
        for path in disk::children(&data_dir()?.join("bundles")) {
            // `salvage --all` writes one folder with a bundle for each worktree.
            match is_bundle(&path) {
                true => paths.push(path),
                false => paths.extend(disk::children(&path)),
            }
        }
        let letters = |name: &Path| {
            let name = name.file_name().unwrap_or_default().to_string_lossy();
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "")
        };
        // An archive has to be unpacked to be read, so its name must promise something.
        paths.retain(|path| path.is_dir() || letters(path).contains(&letters(root)));
        let read = |path: PathBuf| {
            let receipt = Bundle::open(&path).ok()?.receipt;
            is_same_folder(&receipt.worktree.to_path(), root).then(|| Self {
                time: receipt.created,
                complete: receipt.complete,
                contents: receipt.contents,
                source: Source::Bundle(path.clone()),
                next_command: None,
                bundle: path,
            })
        };
        let mut bundles: Vec<Self> = paths.into_iter().filter_map(read).collect();
        bundles.sort_by_key(|bundle| std::cmp::Reverse(bundle.time));
        Ok(bundles)
    }
}

fn is_same_folder(saved: &Path, root: &Path) -> bool {
    saved == root || crate::base::paths::resolve_on_disk(root).is_ok_and(|real| real == saved)
}

/// A saved state that could be opened, with its uncommitted files.
struct Opened<'a> {
    state: &'a SavedState,
    bundle: Bundle,
    files: Vec<UncommittedFile>,
}

/// Improves and completes `incidents` from `states`, which are sorted oldest first.
pub(super) fn add(present: &Present<'_>, states: &[SavedState], incidents: &mut Vec<Incident>) {
    let states = &states[states.len().saturating_sub(MOST_STATES)..];
    let mut opened = states.iter().filter_map(Opened::of);
    let mut current = opened.next();
    while let Some(earlier) = current {
        current = opened.next();
        earlier.add_to(present, current.as_ref(), incidents);
    }
}

impl<'a> Opened<'a> {
    fn of(state: &'a SavedState) -> Option<Self> {
        let bundle = Bundle::open(&state.bundle).ok()?;
        Some(Self {
            state,
            files: bundle.uncommitted_files().ok()?,
            bundle,
        })
    }

    fn add_to(&self, present: &Present<'_>, next: Option<&Self>, incidents: &mut Vec<Incident>) {
        let time = self.state.time;
        let until = next.map_or(Time::MAX_UTC, |next| next.state.time);
        let still_there: HashSet<&str> = (next.iter().flat_map(|next| &next.files))
            .map(|file| file.path.as_str())
            .collect();
        let is_next = |incident: &Incident| match incident.is_witnessed {
            true => time <= incident.time && incident.time <= until,
            false => next.is_none() && incident.cause != Cause::DroppedStash,
        };
        let mut unplaced = Vec::new();
        for file in &self.files {
            let Some(relative) = present.in_project(&file.path) else {
                continue;
            };
            let replayed = incidents.iter_mut().find_map(|incident| {
                let suspects = is_next(incident).then_some(&incident.suspects)?;
                let own = suspects.iter().find(|it| it.file.path == relative)?;
                let is_newer = own.file.content.bytes().is_some() && own.changed > time;
                Some((incident, is_newer))
            });
            match replayed {
                Some((_, true)) => {}
                Some((incident, false)) => {
                    if let Some(saved) = self.suspect(present, file, relative) {
                        incident.take(saved);
                    }
                }
                None if still_there.contains(file.path.as_str())
                    || has_generated_name(relative) => {}
                None => unplaced.extend(self.suspect(present, file, relative)),
            }
        }
        let witnessed = |it: &Incident| it.is_witnessed && is_next(it) && it.point.is_some();
        let host = incidents.iter().position(witnessed).or_else(|| {
            let is_open = |it: &Incident| !it.is_witnessed && is_next(it);
            let unwitnessed = incidents.iter().rposition(is_open);
            unwitnessed.filter(|_| self.state.next_command.is_none() || !present.exists)
        });
        unplaced.retain(|suspect| self.is_news(present, suspect));
        match host {
            Some(host) => incidents[host].suspects.extend(unplaced),
            None if unplaced.is_empty() => {}
            None => incidents.push(self.own_incident(present, unplaced)),
        }
    }

    /// Whether the replay has nothing to say of the file after this state. If a session went on to
    /// rewrite or remove a file that it had made, that has been judged already.
    fn is_news(&self, present: &Present<'_>, suspect: &Suspect) -> bool {
        let path = &suspect.file.path;
        let is_draft =
            || !suspect.file.is_users_own && matches!(present.after_replay(path), DiskFile::Absent);
        !was_written_after(present, path, self.state.time) && !is_draft()
    }

    fn own_incident(&self, present: &Present<'_>, mut suspects: Vec<Suspect>) -> Incident {
        let mut incident = Incident::unwitnessed(present, self.state.time);
        incident.branch = self.state.contents.branch.clone();
        match &self.state.next_command {
            Some(command) if present.exists => incident.cause = Cause::command(command, None),
            // People delete their own new files all the time.
            None if present.exists => (suspects.iter_mut())
                .filter(|suspect| matches!(suspect.file.base, MergeBase::Absent))
                .for_each(|suspect| suspect.weight = Weight::Slight),
            _ => {}
        }
        incident.suspects = suspects;
        incident
    }

    fn suspect(
        &self,
        present: &Present<'_>,
        file: &UncommittedFile,
        relative: &str,
    ) -> Option<Suspect> {
        let content = Content::Whole(self.bundle.content_of(file, present.repository)?.into());
        let (source, time) = (self.state.source.clone(), self.state.time);
        let mut suspect = Suspect::new(relative.to_owned(), content, source, time);
        suspect.file.mode = file.mode;
        suspect.file.is_users_own = author_time(present, relative).is_none();
        if let Some(repository) = present.repository {
            suspect.set_base(base_in(repository, file.base_commit, &file.path));
        }
        Some(suspect)
    }
}
