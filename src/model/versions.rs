//! The store of every version that each file went through.
//!
//! Contents are kept only for the files that the caller asks for. Most are stored as a change to
//! the version before, with a whole copy at intervals.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::entry::{Blob, Doubt, Entry, Mode};
use super::status::FileStatus;
use super::version_cause::VersionCause;
use super::version_id::VersionId;
use crate::base::paths::AbsPath;
use crate::base::text::common_ends;
use crate::facts::CallContext;

/// The most versions between two whole copies. It bounds the work to get any one version back.
const CHECKPOINT_EVERY: usize = 1000;

/// Says whether the contents of a file's versions are to be kept.
pub type Wanted<'a> = &'a (dyn Fn(&AbsPath) -> bool + Sync);

/// Collects versions while a replay runs.
pub struct VersionLog<'a> {
    wanted: Wanted<'a>,
    pub files: BTreeMap<AbsPath, Versions>,
}

/// The versions of one file.
#[derive(Default)]
pub struct Versions {
    /// Oldest first.
    pub list: Vec<Version>,
    /// What was at the path before the first version.
    pub origin: Origin,
    /// The content of the last version that had any.
    latest: Option<Blob>,
    /// The indexes in `list` of the whole copies, in ascending order.
    checkpoints: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    NoFile,
    /// A file whose content was never seen whole.
    UnseenFile,
    #[default]
    Unknown,
}

pub struct Version {
    /// Versions with the same id, other than the original one, are views of the same real content.
    pub id: VersionId,
    pub call_context: Arc<CallContext>,
    pub cause: Arc<VersionCause>,
    pub status: FileStatus,
    pub doubt: Option<Arc<Doubt>>,
    pub mode: Mode,
    /// No record shows the mode.
    pub is_mode_assumed: bool,
    pub size: Option<usize>,
    /// The work changed the file here, or may have. Otherwise it was only seen, or checked out.
    pub is_change: bool,
    content: Content,
}

enum Content {
    None,
    Whole(Blob),
    /// A change to the last version that had content.
    Changed(Splice),
}

/// Replaces one range of bytes with others.
struct Splice {
    range: Range<usize>,
    bytes: Vec<u8>,
}

/// What one step of a replay did to a file.
pub struct Transition<'a> {
    pub before: &'a Entry,
    pub after: &'a Entry,
    /// See `Version::is_change`.
    pub is_change: bool,
    pub call_context: &'a Arc<CallContext>,
    pub cause: &'a Arc<VersionCause>,
}

impl<'a> VersionLog<'a> {
    pub fn new(wanted: Wanted<'a>) -> Self {
        Self {
            wanted,
            files: BTreeMap::new(),
        }
    }

    /// Adds a version, unless the step left the file as the log already has it.
    pub fn record(&mut self, path: &AbsPath, step: &Transition<'_>) {
        let (before, after) = (step.before, step.after);
        let is_first = !self.files.contains_key(path);
        let differs = before.body != after.body
            || before.mode != after.mode
            || FileStatus::of(before) != FileStatus::of(after)
            || known_lines(after) != known_lines(before);
        if !(differs || step.is_change || is_first) || !(before.exists() || after.exists()) {
            return;
        }
        if is_first && before.bytes().is_some() && step.is_change {
            let cause = &Arc::new(VersionCause::Before);
            self.push(
                path,
                &Transition {
                    after: before,
                    is_change: false,
                    cause,
                    ..*step
                },
            );
        }
        self.push(path, step);
        if is_first && let Some(versions) = self.files.get_mut(path) {
            versions.origin = Origin::of(step);
        }
    }

    fn push(&mut self, path: &AbsPath, step: &Transition<'_>) {
        let versions = self.files.entry(path.clone()).or_default();
        let status = FileStatus::of(step.after);
        let content = match (step.after.bytes(), &step.after.fragments) {
            _ if !(self.wanted)(path) => Content::None,
            (Some(bytes), _) => versions.store(bytes),
            (None, Some(fragments)) if status == FileStatus::Partial => {
                versions.store(&fragments.render().into())
            }
            (None, _) => Content::None,
        };
        versions.list.push(Version {
            id: step.after.version,
            call_context: step.call_context.clone(),
            cause: step.cause.clone(),
            status,
            doubt: step.after.doubt.clone(),
            mode: step.after.mode,
            is_mode_assumed: step.after.assumed.mode,
            size: step.after.bytes().map(|bytes| bytes.len()),
            is_change: step.is_change,
            content,
        });
    }

    /// The call that last changed the file at `path`.
    pub fn last_change(&self, path: &AbsPath) -> Option<Arc<CallContext>> {
        let versions = &self.files.get(path)?.list;
        let last = versions.iter().rfind(|version| version.is_change)?;
        Some(last.call_context.clone())
    }
}

/// How many lines are known of a file whose bytes are not.
fn known_lines(entry: &Entry) -> usize {
    let fragments = entry.fragments.as_ref().filter(|_| entry.bytes().is_none());
    fragments.map_or(0, |fragments| fragments.known_lines())
}

impl Origin {
    fn of(first: &Transition<'_>) -> Self {
        // A file's mode is sure, though nothing had shown the file, only if this step made it.
        let was_created = first.after.bytes().is_some() && !first.after.assumed.mode;
        if first.before.exists() {
            Self::UnseenFile
        } else if first.before.is_absent() || was_created {
            Self::NoFile
        } else {
            Self::Unknown
        }
    }
}

impl Versions {
    /// Chooses how to keep the bytes of the version that is about to be added.
    fn store(&mut self, bytes: &Blob) -> Content {
        let index = self.list.len();
        let has_recent_copy = self
            .checkpoints
            .last()
            .is_some_and(|last| index - last < CHECKPOINT_EVERY);
        match self.latest.replace(bytes.clone()) {
            Some(old) if has_recent_copy => Content::Changed(Splice::between(&old, bytes)),
            _ => {
                self.checkpoints.push(index);
                Content::Whole(bytes.clone())
            }
        }
    }

    /// The bytes of one version, if it has any and they were kept. To read many, use `cursor`.
    pub fn bytes(&self, index: usize) -> Option<Vec<u8>> {
        self.cursor().seek(index).map(<[u8]>::to_vec)
    }

    /// Whether a version has the same content as the last one before it that had any.
    pub fn repeats(&self, index: usize) -> bool {
        matches!(&self.list[index].content, Content::Changed(splice) if splice.range.is_empty() && splice.bytes.is_empty())
    }

    pub fn cursor(&self) -> VersionCursor<'_> {
        VersionCursor {
            versions: self,
            checkpoint: None,
            bytes: Vec::new(),
            undo: Vec::new(),
        }
    }
}

/// Reads many versions of one file. A step to the next or the previous one applies a single change.
pub struct VersionCursor<'a> {
    versions: &'a Versions,
    /// The index of the whole copy that `bytes` was built from.
    checkpoint: Option<usize>,
    bytes: Vec<u8>,
    /// How to take back each version that was applied since that copy.
    undo: Vec<Option<Splice>>,
}

impl VersionCursor<'_> {
    /// Moves to a version, and returns its bytes if it has any and they were kept.
    pub fn seek(&mut self, index: usize) -> Option<&[u8]> {
        self.versions.list.get(index)?.size?;
        self.seek_known_text(index)
    }

    /// Like `seek`, but gives a partial version too: its known lines, with the gaps marked.
    pub fn seek_known_text(&mut self, index: usize) -> Option<&[u8]> {
        let Versions {
            list, checkpoints, ..
        } = self.versions;
        if matches!(list.get(index)?.content, Content::None) {
            return None;
        }
        let checkpoint = *checkpoints[..checkpoints.partition_point(|&at| at <= index)].last()?;
        if self.checkpoint != Some(checkpoint)
            && let Content::Whole(whole) = &list[checkpoint].content
        {
            self.checkpoint = Some(checkpoint);
            self.bytes = whole.to_vec();
            self.undo.clear();
        }
        while checkpoint + self.undo.len() > index {
            if let Some(splice) = self.undo.pop()? {
                splice.apply(&mut self.bytes);
            }
        }
        while checkpoint + self.undo.len() < index {
            let undo = match &list[checkpoint + self.undo.len() + 1].content {
                Content::Changed(splice) => Some(splice.apply(&mut self.bytes)),
                Content::None | Content::Whole(_) => None,
            };
            self.undo.push(undo);
        }
        Some(&self.bytes)
    }
}

impl Splice {
    /// The one replacement that turns `old` into `new`, leaving out their common start and end.
    fn between(old: &[u8], new: &[u8]) -> Self {
        let (start, end) = common_ends(old, new);
        Self {
            range: start..old.len() - end,
            bytes: new[start..new.len() - end].to_vec(),
        }
    }

    /// Changes `target`, and returns the splice that takes the change back.
    fn apply(&self, target: &mut Vec<u8>) -> Self {
        let removed = target[self.range.clone()].to_vec();
        target.splice(self.range.clone(), self.bytes.iter().copied());
        Self {
            range: self.range.start..self.range.start + self.bytes.len(),
            bytes: removed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::entry::Body;

    fn record(log: &mut VersionLog<'_>, path: &str, before: &Entry, after: &Entry) {
        let call_context = &Arc::new(CallContext::for_test("/p"));
        let cause = &Arc::new(VersionCause::SeenInOutput);
        log.record(
            &AbsPath::new(path),
            &Transition {
                before,
                after,
                is_change: true,
                call_context,
                cause,
            },
        );
    }

    /// Every hundredth version is a deletion, which has no content.
    fn content(index: usize) -> Option<Vec<u8>> {
        let padding = "x".repeat(index % 7);
        (index % 100 != 99).then(|| format!("start {index} {padding} end").into_bytes())
    }

    #[test]
    fn ten_thousand_versions_come_back_in_either_direction_and_singly() {
        let mut log = VersionLog::new(&|_| true);
        let mut before = Entry::of(Body::Absent);
        for index in 0..10_000 {
            let after =
                Entry::of(content(index).map_or(Body::Absent, |bytes| Body::Bytes(bytes.into())));
            record(&mut log, "/p/a", &before, &after);
            before = after;
        }
        let versions = &log.files[&AbsPath::new("/p/a")];
        let mut cursor = versions.cursor();
        for index in (0..10_000).chain((0..10_000).rev()) {
            assert_eq!(cursor.seek(index), content(index).as_deref());
        }
        for index in (0..10_000).step_by(333) {
            assert_eq!(versions.bytes(index), content(index));
        }
        assert_eq!(versions.bytes(10_000), None);
        assert_eq!(versions.checkpoints.len(), 10);
    }
}
