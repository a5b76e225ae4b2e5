//! Finds the content that an Edit of an unseen file started from, in git or on the disk.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::engine::Engine;
use super::host::HostFile;
use super::{fit, start};
use crate::base::paths::{AbsPath, Platform};
use crate::facts::reason::FileReason;
use crate::git::object::Id;
use crate::git::past::Version;
use crate::model::entry::{Assumed, Body, Cause, Entry, Mode, Source};
use crate::model::tree::{Base, Tree};
use crate::model::version_cause::VersionCause;
use crate::model::version_id::VersionId;
use crate::sources::text_view;

/// The newest versions of a file that are tried.
const MOST_CANDIDATES: usize = 60;
/// If nothing shows when the checkout was made, it is taken to be at most this old.
const STALE_CHECKOUT_SECONDS: i64 = 14 * 86_400;

#[derive(Default)]
pub(super) struct Bases {
    versions: HashMap<AbsPath, Arc<[Version]>>,
    /// The version of each file for which a base was last searched.
    searched: HashMap<AbsPath, VersionId>,
    /// The commits at which the work may have begun. They are worked out only if the start was
    /// guessed.
    starts: OnceCell<Option<Vec<Id>>>,
}

struct Candidate {
    entry: Entry,
    /// `None` for the disk.
    version: Option<Version>,
}

impl Engine<'_> {
    fn versions(&mut self, path: &AbsPath) -> Arc<[Version]> {
        let context = self.world.context.clone();
        let Some((repository, relative)) =
            context.repository.as_ref().zip(context.in_checkout(path))
        else {
            return Arc::new([]);
        };
        self.bases
            .versions
            .entry(path.clone())
            .or_insert_with(|| repository.versions(relative).into())
            .clone()
    }

    fn load(&self, path: &AbsPath, version: &Version) -> Option<Candidate> {
        let bytes = self.world.context.blob(version.blob)?;
        let assumed = Assumed {
            line_endings: self.world.now.platform == Platform::Windows,
            mode: false,
        };
        let entry = Entry {
            mode: Mode::from_git(version.mode),
            source: Source::Git,
            assumed,
            ..Entry::of(Body::Bytes(bytes))
        };
        let base = self.world.work.base;
        Some(Candidate {
            entry: base.converted_for_checkout(&self.world.context, path, entry),
            version: Some(version.clone()),
        })
    }

    /// The versions that git has, nearest in time first.
    fn nearest_versions(&mut self, path: &AbsPath) -> Vec<Version> {
        let (mut versions, now) = (
            self.versions(path).to_vec(),
            self.world.now.started.timestamp(),
        );
        versions.sort_by_key(|version| (version.seconds > now, version.seconds.abs_diff(now)));
        versions.truncate(MOST_CANDIDATES);
        versions
    }

    fn on_disk(&self, path: &AbsPath) -> Option<Candidate> {
        let project = &self.world.context.project;
        let file = Path::new(&project.spelled).join(project.relative(path)?);
        let HostFile { bytes, mode } = self.host.regular_file(&file)?;
        let entry = Entry {
            mode,
            source: Source::Disk,
            ..Entry::of(Body::Bytes(bytes.into()))
        };
        Some(Candidate {
            entry,
            version: None,
        })
    }

    fn consistent_event_count(&self, path: &AbsPath, entry: &Entry) -> usize {
        entry.bytes().map_or(0, |bytes| {
            fit::consistent_event_count(
                self.evidence,
                bytes,
                self.evidence.timeline.about(path, self.position),
            )
        })
    }

    /// The raw bytes behind the client's text of a file, if git has them.
    pub fn raw_from_git(&mut self, path: &AbsPath, text: &str) -> Option<Entry> {
        self.nearest_versions(path)
            .iter()
            .filter_map(|version| Some(self.load(path, version)?.entry))
            .find(|entry| {
                entry
                    .bytes()
                    .is_some_and(|bytes| text_view::shows(bytes, text))
            })
            .map(|entry| entry.confirmed())
    }

    /// Gives the file a content that agrees with the current event and with every later one.
    /// Returns false if there is none.
    pub fn find_base(&mut self, path: &AbsPath) -> bool {
        let old = self.world.get(path);
        let has_gaps = old
            .fragments
            .as_ref()
            .is_some_and(|fragments| !fragments.unapplied.is_empty());
        if has_gaps
            || self.bases.searched.insert(path.clone(), old.version) == Some(old.version)
                && old.bytes().is_some()
        {
            return false;
        }
        let versions = self.nearest_versions(path);
        let fits = |Candidate { entry, .. }: &Candidate| {
            let has_fragments = |bytes: &_| {
                old.fragments
                    .as_ref()
                    .is_none_or(|fragments| fragments.fit(&text_view::shown(bytes)))
            };
            entry.bytes().is_some_and(|bytes| has_fragments(bytes))
                && self.consistent_event_count(path, entry) == usize::MAX
        };
        // Earlier versions come first, so two are enough to tell whether only one of them fits.
        let fitting: Vec<Candidate> = versions
            .iter()
            .filter_map(|version| self.load(path, version))
            .chain(std::iter::once_with(|| self.on_disk(path)).flatten())
            .filter(fits)
            .take(2)
            .collect();
        let Some(best) = fitting.first() else {
            return false;
        };
        let now = self.world.now.started.timestamp();
        let is_earlier = |candidate: &&Candidate| {
            candidate
                .version
                .as_ref()
                .is_some_and(|version| version.seconds <= now)
        };
        let checkout_unknown = self.world.git.guessed || self.world.work.base == Base::Unknown;
        let is_the_checkout = old.version.is_original()
            && checkout_unknown
            && fitting.iter().filter(is_earlier).count() == 1;
        let reason = match &best.version {
            Some(version) => FileReason::BaseFromGit {
                place: version.place.to_string(),
            },
            None => FileReason::BaseFromDisk,
        };
        let doubt = (!is_the_checkout).then(|| self.world.new_doubt(reason, Cause::Other));
        let base = Entry {
            doubt,
            fragments: old.fragments.clone().filter(|_| !is_the_checkout),
            version: old.version,
            ..best.entry.clone()
        };
        self.world.set(path, base);
        self.record_changes(VersionCause::FoundAsBase);
        true
    }

    /// Doubts a file that is about to change, if its bytes come from a guessed commit and another
    /// fits as well.
    pub fn doubt_if_base_is_ambiguous(&mut self, path: &AbsPath) {
        if let Some(reason) = self.other_fitting_base(path, &self.world.get(path)) {
            self.doubt(path, reason);
        }
    }

    /// If the starting commit was guessed and another version fits as well as `own`, the reason to
    /// doubt `own`.
    pub fn other_fitting_base(&mut self, path: &AbsPath, own: &Entry) -> Option<FileReason> {
        if own.version.is_changed() || own.source != Source::Git || own.doubt.is_some() {
            return None;
        }
        if !self.world.git.guessed || own.confirmed {
            return self.pulled_version(path, own);
        }
        let now = self.world.now.started.timestamp();
        let earlier: Vec<Version> = self
            .versions(path)
            .iter()
            .filter(|version| version.seconds <= now)
            .cloned()
            .collect();
        // One more is added for the version that was current when that period began.
        let recent = earlier
            .iter()
            .take_while(|version| version.seconds > now - STALE_CHECKOUT_SECONDS)
            .count()
            + 1;
        let since = self.head_tracker.since;
        let consistent_event_count = |entry: &Entry| {
            entry.bytes().map_or(0, |bytes| {
                fit::consistent_event_count(
                    self.evidence,
                    bytes,
                    self.evidence.timeline.about(path, since),
                )
            })
        };
        let needed = consistent_event_count(own);
        let mut others = earlier
            .iter()
            .take(recent.min(MOST_CANDIDATES))
            .filter_map(|version| self.load(path, version));
        let other = others.find(|other| {
            other.entry.body != own.body
                && consistent_event_count(&other.entry) >= needed
                && self.may_have_started_with(path, other)
        })?;
        let place = other.version?.place;
        (!self.is_diffed_later(path, own)).then_some(FileReason::OtherBaseFits { place })
    }

    /// If the branch has gained a commit that changed the file, and no reflog shows whether the
    /// user pulled it, the reason to doubt `own`.
    fn pulled_version(&self, path: &AbsPath, own: &Entry) -> Option<FileReason> {
        let (context, now) = (&self.world.context, self.world.now.started.timestamp());
        let (repository, branch) = (
            context.repository.as_ref()?,
            self.world.git.branch.as_ref()?,
        );
        let (name, last) = repository.branch_ref(branch)?;
        let is_new = |id: Id| repository.seconds_of(id) > self.head_tracker.seconds;
        let is_logged =
            || name.starts_with("refs/heads/") && repository.logged_at(name, now).is_some();
        if !is_new(last) || is_logged() {
            return None;
        }
        let tip = repository.ref_at(name, now).filter(|&id| is_new(id))?;
        let pulled = Tree::of(Base::Commit(tip)).get(context, path);
        let fits = pulled.bytes().is_some()
            && pulled.body != own.body
            && self.consistent_event_count(path, &pulled) >= self.consistent_event_count(path, own)
            && !self.is_diffed_later(path, own);
        fits.then(|| FileReason::MayHaveBeenPulled {
            short_id: tip.short(),
        })
    }

    /// Whether a later `git diff` names these very bytes as the file's committed version.
    fn is_diffed_later(&self, path: &AbsPath, own: &Entry) -> bool {
        let context = &self.world.context;
        let known = context.in_checkout(path).zip(own.bytes());
        known.is_some_and(|(name, bytes)| {
            self.outlook(self.position)
                .diffs_against(name, bytes.id(context.format()))
        })
    }

    /// False where what was seen of other files rules out every commit that has this version.
    fn may_have_started_with(&self, path: &AbsPath, candidate: &Candidate) -> bool {
        let (context, now) = (&self.world.context, self.world.now.started.timestamp());
        let is_held = || {
            let Base::Commit(chosen) = self.world.work.base else {
                return None;
            };
            let (repository, relative) = (context.repository.as_ref()?, context.in_checkout(path)?);
            let blob = candidate.version.as_ref()?.blob;
            let starts = self
                .bases
                .starts
                .get_or_init(|| start::equally_likely_commits(context, self.evidence, chosen, now));
            Some(starts.as_ref()?.iter().any(|&id| {
                repository
                    .entry(id, relative)
                    .is_some_and(|entry| entry.1 == blob)
            }))
        };
        self.head_tracker.since > 0 || is_held().unwrap_or(true)
    }

    /// Fills each file that is known only by name or in part from the first version that git got
    /// afterwards.
    pub fn fill_from_git(&mut self) {
        let unknown =
            self.world.work.changes.iter().filter(|(_, entry)| {
                entry.body == Body::ExistsUnread && entry.version.is_changed()
            });
        for (path, old) in unknown
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect::<Vec<_>>()
        {
            let changed = self
                .version_log
                .last_change(&path)
                .map_or(i64::MAX, |call_context| call_context.started.timestamp());
            let fits = |candidate: &Candidate| {
                let has_fragments = |bytes: &_| {
                    old.fragments
                        .as_ref()
                        .is_none_or(|fragments| fragments.fit(&text_view::shown(bytes)))
                };
                candidate
                    .entry
                    .bytes()
                    .is_some_and(|bytes| has_fragments(bytes))
            };
            let versions = self.versions(&path);
            let later = versions
                .iter()
                .rev()
                .filter(|version| version.seconds >= changed)
                .take(MOST_CANDIDATES);
            if let Some(Candidate {
                entry,
                version: Some(version),
            }) = later
                .filter_map(|version| self.load(&path, version))
                .find(fits)
            {
                let doubt = self.world.new_doubt(
                    FileReason::TakenFromGit {
                        place: version.place.to_string(),
                    },
                    Cause::Other,
                );
                self.world.set(
                    &path,
                    Entry {
                        doubt: Some(doubt),
                        version: old.version,
                        ..entry
                    },
                );
            }
        }
        self.record_changes(VersionCause::TakenFromGit);
    }
}
