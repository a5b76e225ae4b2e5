//! Decides, from the disk and git as they are now, what became of one version of a file.

use super::assessment::{Content, MergeBase, Place};
use super::present::{DiskFile, Present, read_file};
use super::suspects::{Incident, Suspect};
use crate::base::line_changes::LineChanges;
use crate::facts::Time;
use crate::git::merge::{Sides, merge_diff3};
use crate::git::object::Id;
use crate::git::patch::is_binary;
use crate::sources::text_view;

/// Fewer lines than this may well occur in another file by chance.
const FEWEST_MOVED_LINES: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The file has the work, or another file of the project does.
    InFolder,
    Committed(Id),
    SetAside(Place),
    /// Other text took the place of these lines, as when someone carries the work on.
    Rewritten {
        lines: usize,
    },
    Missing {
        lines: usize,
    },
}

pub(super) fn judge(present: &Present<'_>, incident: &Incident, suspect: &Suspect) -> Verdict {
    let path = &suspect.file.path;
    let now = match incident.is_witnessed && !present.exists {
        true => present.after_replay(path),
        false => present.on_disk(path),
    };
    let now = match now {
        DiskFile::Unreadable => return Verdict::InFolder,
        DiskFile::Absent => None,
        DiskFile::Bytes(bytes) => Some(bytes),
    };
    let case = Case {
        present,
        incident,
        suspect,
        now: now.as_deref(),
    };
    match suspect.file.content.bytes() {
        Some(work) => case.judge_known(work),
        None => case.judge_unknown(),
    }
}

struct Case<'a> {
    present: &'a Present<'a>,
    incident: &'a Incident,
    suspect: &'a Suspect,
    /// What the file holds now.
    now: Option<&'a [u8]>,
}

/// Whether two versions are the same but for their line endings.
fn is_same(a: &[u8], b: &[u8]) -> bool {
    a == b || (!is_binary(a) && !is_binary(b) && text_view::shown(a) == text_view::shown(b))
}

impl Case<'_> {
    fn measure(&self, work: &[u8], later: &[u8]) -> LineChanges {
        let earlier: Vec<&[u8]> = (self.suspect.without_work.iter().map(|it| &it[..])).collect();
        LineChanges::measure(&earlier, work, later)
    }

    fn is_without_work(&self, version: &[u8]) -> bool {
        (self.suspect.without_work.iter()).any(|earlier| is_same(earlier, version))
    }

    /// Whether `version` is the work, or a later version that kept most of it.
    fn keeps(&self, work: &[u8], version: &[u8]) -> bool {
        if is_same(work, version) {
            return true;
        }
        if version.is_empty() || self.is_without_work(version) || is_binary(work) {
            return false;
        }
        let changes = self.measure(work, version);
        // A conflict that was left by an undo shows both the removed lines and their removal.
        changes.keeps_most() || (changes.added == 0 && has_conflict_marker(version))
    }

    fn judge_known(&self, work: &[u8]) -> Verdict {
        let (present, path) = (self.present, self.suspect.file.path.as_str());
        let keeps = |version: &[u8]| self.keeps(work, version);
        if self.now.is_some_and(keeps) {
            return Verdict::InFolder;
        }
        let commit = (present.commit_with(path, keeps))
            .or_else(|| present.commit_with_bytes(path, work))
            .or_else(|| self.successor().filter(|_| self.now.is_none()));
        if let Some(commit) = commit {
            return Verdict::Committed(commit);
        }
        if let Some(place) = present.shelf_with(path, keeps) {
            return Verdict::SetAside(place);
        }
        let changes = self.measure(work, self.now.unwrap_or_default());
        if self.has_moved(work, &changes) {
            return Verdict::InFolder;
        }
        let lines = self.lines_of(work);
        match self.now {
            Some(now) if !self.is_undone_in(work, now, &changes) => Verdict::Rewritten { lines },
            _ => Verdict::Missing { lines },
        }
    }

    /// A commit that took the file in while the work was on the disk.
    fn successor(&self) -> Option<Id> {
        let until = match self.incident.is_witnessed {
            true => self.incident.time,
            false => Time::MAX_UTC,
        };
        let suspect = self.suspect;
        (self.present).commit_changing(&suspect.file.path, suspect.changed, until)
    }

    /// Whether the work is simply absent from `now`, rather than replaced by other text.
    fn is_undone_in(&self, work: &[u8], now: &[u8], changes: &LineChanges) -> bool {
        if now.is_empty() || self.is_without_work(now) {
            return true;
        }
        if is_binary(work) || is_binary(now) {
            return false;
        }
        let applies_cleanly = || match &self.suspect.file.base {
            MergeBase::Bytes(base) => {
                let (ours, theirs) = (now, work);
                !merge_diff3(Sides { base, ours, theirs }).has_conflicts
            }
            MergeBase::Absent | MergeBase::Unknown => false,
        };
        changes.is_unreplaced() || changes.is_taken_back() || applies_cleanly()
    }

    /// Whether the file was renamed, or nearly all of its missing lines are in other files now.
    fn has_moved(&self, work: &[u8], changes: &LineChanges) -> bool {
        let elsewhere = match self.incident.is_witnessed {
            true => self.present.new_since_start(),
            false if self.present.exists => self.present.new_since_end(),
            false => return false,
        };
        let missing = changes.missing.total();
        let nowhere = changes.missing.without(&elsewhere.lines).total();
        elsewhere.has_file(work)
            || (missing >= FEWEST_MOVED_LINES && nowhere * 5 <= missing)
            || self.has_recovered_copy(work)
    }

    /// Whether `undo` has put the work beside a file that it could not merge it into. The search
    /// for moved code passes over ignored and large files, so it may not have seen that copy.
    fn has_recovered_copy(&self, work: &[u8]) -> bool {
        let file = self.present.root.join(&self.suspect.file.path);
        let beside = file.parent().and_then(|folder| folder.read_dir().ok());
        let mut copies = (beside.into_iter().flatten().flatten())
            .filter(|entry| entry.file_name().to_string_lossy().contains(".recovered"));
        copies.any(|copy| matches!(read_file(&copy.path()), DiskFile::Bytes(it) if it == work))
    }

    /// The lines that bringing the work back would add, or else remove.
    fn lines_of(&self, work: &[u8]) -> usize {
        let base = match &self.suspect.file.base {
            MergeBase::Bytes(base) if self.now.is_some() => base,
            _ => &[][..],
        };
        let counts = crate::git::patch::LineCounts::between(base, work);
        counts.map_or(0, |it| if it.added > 0 { it.added } else { it.removed })
    }

    fn judge_unknown(&self) -> Verdict {
        let file = &self.suspect.file;
        let was_removed = matches!(file.base, MergeBase::Absent);
        if was_removed && self.now.is_some() {
            return Verdict::InFolder;
        }
        if let Some(commit) = self.successor() {
            return Verdict::Committed(commit);
        }
        let is_changed = |version: &[u8]| !self.is_without_work(version);
        if !self.incident.is_witnessed
            && let Some(place @ Place::Stash(_)) = self.present.shelf_with(&file.path, is_changed)
        {
            return Verdict::SetAside(place);
        }
        let lines = match &file.content {
            Content::Partial(fragments) => fragments.known_lines() + fragments.unapplied.len(),
            Content::Whole(_) | Content::Gone => 0,
        };
        match self.now {
            Some(now) if is_changed(now) && !self.incident.is_witnessed => Verdict::InFolder,
            Some(now) if is_changed(now) => Verdict::Rewritten { lines },
            _ => Verdict::Missing { lines },
        }
    }
}

fn has_conflict_marker(bytes: &[u8]) -> bool {
    (bytes.split(|&byte| byte == b'\n')).any(|line| line.starts_with(b"<<<<<<< "))
}
