//! Every version that each file went through. Contents are kept only when asked for, and as changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entry::{Blob, Entry};
use super::status::FileStatus;
use crate::base::paths::AbsPath;
use crate::facts::CallContext;

/// Changes between two whole copies. It bounds the work to get one version back.
const CHECKPOINT_EVERY: usize = 1000;

pub type Wanted<'a> = &'a (dyn Fn(&AbsPath) -> bool + Sync);

pub struct VersionLog<'a> {
    wanted: Wanted<'a>,
    pub files: BTreeMap<AbsPath, Versions>,
}

#[derive(Default)]
pub struct Versions {
    pub list: Vec<Version>,
    /// The content of the last version that had any.
    latest: Option<Blob>,
}

pub struct Version {
    pub call_context: Arc<CallContext>,
    pub cause: Arc<str>,
    pub status: FileStatus,
    pub size: Option<usize>,
    /// The work changed the file here, or may have. Otherwise it was only seen, or checked out.
    pub is_change: bool,
    content: Content,
}

enum Content {
    None,
    Whole(Blob),
    /// The content before it, with all but `start` leading and `end` trailing bytes replaced.
    Spliced {
        start: usize,
        end: usize,
        middle: Vec<u8>,
    },
}

impl<'a> VersionLog<'a> {
    pub fn new(wanted: Wanted<'a>) -> Self {
        Self {
            wanted,
            files: BTreeMap::new(),
        }
    }

    pub fn record(
        &mut self,
        path: &AbsPath,
        [was, is]: [&Entry; 2],
        is_change: bool,
        call_context: &Arc<CallContext>,
        cause: &str,
    ) {
        let keep = (self.wanted)(path);
        let is_first = !self.files.contains_key(path);
        let differs =
            was.body != is.body || was.mode != is.mode || FileStatus::of(was) != FileStatus::of(is);
        if !(differs || is_change || is_first) || !(was.exists() || is.exists()) {
            return;
        }
        let versions = self.files.entry(path.clone()).or_default();
        if is_first && was.bytes().is_some() && is_change {
            versions.push(was, call_context, "as it was before".into(), false, keep);
        }
        versions.push(is, call_context, cause.into(), is_change, keep);
    }

    pub fn last_change(&self, path: &AbsPath) -> Option<Arc<CallContext>> {
        Some(
            self.files
                .get(path)?
                .list
                .iter()
                .rfind(|version| version.is_change)?
                .call_context
                .clone(),
        )
    }
}

impl Versions {
    fn push(
        &mut self,
        entry: &Entry,
        call_context: &Arc<CallContext>,
        cause: Arc<str>,
        is_change: bool,
        keep: bool,
    ) {
        let content = match entry.bytes().filter(|_| keep) {
            None => Content::None,
            Some(new) => match self.latest.replace(new.clone()) {
                Some(old) if !self.list.len().is_multiple_of(CHECKPOINT_EVERY) => {
                    spliced(&old, new)
                }
                _ => Content::Whole(new.clone()),
            },
        };
        let size = entry.bytes().map(|bytes| bytes.len());
        self.list.push(Version {
            call_context: call_context.clone(),
            cause,
            status: FileStatus::of(entry),
            size,
            is_change,
            content,
        });
    }

    /// The bytes of one version, if it has any and they were kept.
    pub fn bytes(&self, index: usize) -> Option<Vec<u8>> {
        let versions = self
            .list
            .get(..=index)
            .filter(|_| !matches!(self.list[index].content, Content::None))?;
        let checkpoint = versions
            .iter()
            .rposition(|version| matches!(version.content, Content::Whole(_)))?;
        let mut bytes = Vec::new();
        for version in &versions[checkpoint..] {
            match &version.content {
                Content::None => {}
                Content::Whole(whole) => bytes = whole.to_vec(),
                Content::Spliced { start, end, middle } => {
                    drop(bytes.splice(*start..bytes.len() - end, middle.iter().copied()))
                }
            }
        }
        Some(bytes)
    }
}

fn spliced(old: &[u8], new: &[u8]) -> Content {
    let start = old
        .iter()
        .zip(new)
        .take_while(|(old, new)| old == new)
        .count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    Content::Spliced {
        start,
        end,
        middle: new[start..new.len() - end].to_vec(),
    }
}
