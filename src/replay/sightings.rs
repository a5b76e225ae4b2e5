//! Checks the model against what was seen of a file, and learns from it.

use std::sync::Arc;

use super::engine::Engine;
use super::shell_stats::Contradiction;
use super::{approximate, fit};
use crate::base::paths::AbsPath;
use crate::facts::reason::FileReason;
use crate::facts::{ExternalChange, Sighting, Window};
use crate::model::entry::{Assumed, Blob, Body, Cause, Entry, Mode, Source};
use crate::model::tree::Base;
use crate::sources::text_view;

/// Clocks can step back this far, so a smaller step does not show that records are out of order.
const CLOCK_SLACK: chrono::TimeDelta = chrono::TimeDelta::seconds(30);

impl Engine<'_> {
    pub fn see(&mut self, path: &AbsPath, sighting: &Sighting) {
        match sighting {
            Sighting::Text(text) => self.see_text(path, text),
            Sighting::Window(window) => self.see_window(path, window),
            Sighting::ExternalChange(notice) if notice.refused => {
                return self.see_external_change(path, notice);
            }
            Sighting::ExternalChange(notice) => self.see_external_change(path, notice),
            Sighting::Raw { bytes, executable } => {
                self.see_bytes(path, bytes.clone().into(), Source::Backup);
                let (entry, mode) = (self.world.get(path), Mode::executable_if(*executable));
                if entry.assumed.mode {
                    self.world.set(
                        path,
                        Entry {
                            mode,
                            assumed: Assumed::default(),
                            ..entry
                        },
                    );
                }
                return;
            }
            Sighting::Lacks(text) => {
                let entry = self.world.get(path);
                if entry
                    .sure_bytes()
                    .is_some_and(|bytes| text_view::shown(bytes).contains(text))
                {
                    self.contradict(path, FileReason::EditRefused);
                }
                return;
            }
            // This may be the very loss that is being recovered, so the file keeps its bytes.
            Sighting::NotFound
                if self.world.get(path).version.is_changed() && self.world.get(path).exists() =>
            {
                if self.world.removed_by.is_none() {
                    self.doubt(path, FileReason::FoundGone);
                }
                return;
            }
            Sighting::NotFound => return self.found_absent(path),
        }
        self.note_view(path);
    }

    /// The client found no file at `path`.
    pub fn found_absent(&mut self, path: &AbsPath) {
        let entry = self.world.get(path);
        if matches!(entry.body, Body::NoInformation | Body::NotInGit) {
            self.learn(path, Entry::of(Body::Absent));
        }
    }

    /// The whole file as the client shows it.
    pub fn see_text(&mut self, path: &AbsPath, text: &str) {
        let old = self.world.get(path);
        if old
            .bytes()
            .is_some_and(|bytes| text_view::shows(bytes, text))
        {
            self.see_first_line(path, text);
            return self.confirm(path);
        }
        let is_untouched = old.version.is_original() || old.bytes().is_none();
        if is_untouched && let Some(raw) = self.raw_from_git(path, text) {
            return self.learn(path, raw);
        }
        // Read garbles UTF-16, and shows any byte that is not UTF-8 as U+FFFD.
        let is_lossy = text.contains('\u{fffd}')
            && old
                .bytes()
                .is_none_or(|bytes| str::from_utf8(bytes).is_err());
        if is_lossy && text.contains('\0') {
            return self.found_present(path);
        }
        let doubt = is_lossy.then(|| self.world.new_doubt(FileReason::NotUtf8, Cause::Other));
        let bytes = text_view::bytes_behind(text, old.bytes().map_or(&[], |bytes| bytes));
        let assumed = Assumed {
            line_endings: !text.contains('\r'),
            mode: old.assumed.mode || !old.exists(),
        };
        let seen = Entry {
            mode: old.mode,
            source: Source::Sighting,
            assumed,
            doubt,
            ..Entry::of(Body::Bytes(bytes.into()))
        };
        let seen = self.apply_hints(path, seen);
        self.learn(path, seen);
    }

    /// The whole file as a diff shows it, where two spaces at the start of a line may have been a
    /// tab. `successor` is the text that replaced it.
    pub fn see_text_from_diff(&mut self, path: &AbsPath, text: &str, successor: &str) {
        let with_tabs = text_view::with_tabs_restored(text);
        if with_tabs == text {
            return self.see_text(path, text);
        }
        let old = self.world.get(path);
        let known = old.bytes().map(|bytes| text_view::shown(bytes));
        let shown = text_view::shown(text.as_bytes());
        if known
            .as_ref()
            .is_some_and(|known| text_view::with_tabs_as_in_diff(known) == shown)
        {
            return;
        }
        let glimpsed = old.fragments.as_ref().map(|fragments| fragments.render());
        let sample = known.as_deref().or(glimpsed.as_deref());
        let uses_tabs = sample.unwrap_or(successor).contains("\n\t");
        self.see_text(path, if uses_tabs { &with_tabs } else { text });
        let doubt = self
            .world
            .new_doubt(FileReason::IndentationUnknown, Cause::Other);
        let seen = self.world.get(path);
        let doubted = Entry {
            version: seen.version,
            ..seen.doubted(&doubt)
        };
        self.world.set(path, doubted);
    }

    /// The whole file, byte for byte.
    pub fn see_bytes(&mut self, path: &AbsPath, bytes: Blob, source: Source) {
        let old = self.world.get(path);
        let assumed = Assumed {
            line_endings: false,
            mode: old.assumed.mode || !old.exists(),
        };
        if old.bytes().is_some_and(|own| {
            *own == bytes
                || (old.assumed.line_endings && text_view::shown(own) == text_view::shown(&bytes))
        }) {
            self.world.set(
                path,
                Entry {
                    body: Body::Bytes(bytes),
                    assumed,
                    ..old
                },
            );
            return self.confirm(path);
        }
        self.learn(
            path,
            Entry {
                mode: old.mode,
                source,
                assumed,
                confirmed: true,
                ..Entry::of(Body::Bytes(bytes))
            },
        );
    }

    pub fn confirm(&mut self, path: &AbsPath) {
        let entry = self.world.get(path);
        self.shell_stats.confirmed +=
            usize::from(entry.interpreted && !entry.confirmed && entry.doubt.is_none());
        if !entry.confirmed || entry.doubt.is_some() {
            self.world.refine_version(
                path,
                Entry {
                    interpreted: entry.interpreted && entry.doubt.is_none(),
                    ..entry.confirmed()
                },
            );
        }
    }

    /// Replaces what the model had with what the file was seen to hold.
    pub fn learn(&mut self, path: &AbsPath, seen: Entry) {
        let old = self.world.get(path);
        let was_sure = old.sure_bytes().is_some() || old.body == Body::Absent;
        let now = self.world.now.time + CLOCK_SLACK;
        if was_sure
            && self
                .version_log
                .last_change(path)
                .is_some_and(|change| change.time > now)
        {
            return self.doubt(path, FileReason::SeenOutOfOrder);
        }
        // An untracked file is work that git does not have, whoever made it.
        if was_sure || (old.body == Body::NotInGit && seen.exists()) {
            self.note_contradiction(path, &old);
            self.suspect_formatter(path, &old, &seen);
            let before = self.world.clone();
            let is_revert = seen.bytes().is_some()
                && self.world.head_tree().get(&self.world.context, path).body == seen.body;
            self.world.change(path, seen);
            if is_revert {
                self.world
                    .note_loss("something outside the sessions", &before, [path.clone()]);
            }
            return;
        }
        if old.version.is_original()
            && self.world.work.base == Base::Unknown
            && self
                .world
                .first_seen
                .get(path)
                .is_none_or(|first| first.bytes().is_none())
        {
            self.world.first_seen.insert_mut(path.clone(), seen.clone());
        }
        self.world.refine_version(path, seen);
    }

    /// The file exists, whatever it holds.
    pub fn found_present(&mut self, path: &AbsPath) {
        let old = self.world.get(path);
        if !old.exists() {
            let assumed = Assumed {
                line_endings: false,
                mode: true,
            };
            self.learn(
                path,
                Entry {
                    assumed,
                    doubt: old.doubt,
                    ..Entry::of(Body::ExistsUnread)
                },
            );
        }
    }

    pub fn see_window(&mut self, path: &AbsPath, window: &Window) {
        let old = self.world.get(path);
        match old.bytes().map(|bytes| fit::window(bytes, window)) {
            Some(true) if old.doubt.is_none() => return,
            Some(false) if old.version.is_original() && self.find_base(path) => return,
            Some(false) if old.doubt.is_none() || old.was_formatted_by_us() => {
                self.contradict(path, FileReason::SeenLinesDiffer)
            }
            Some(_) => {}
            None => self.found_present(path),
        }
        let mut entry = self.world.get(path);
        if let Some(bytes) = entry
            .bytes()
            .and_then(|bytes| approximate::with_window(bytes, window))
        {
            entry.body = Body::Bytes(bytes.into());
        }
        let fragments = Arc::make_mut(entry.fragments.get_or_insert_default());
        fragments.add(window);
        match fragments.whole() {
            Some(text) => self.see_text(path, &text),
            None => self.world.set(path, entry),
        }
    }

    /// The client noticed that the file is not as it last had it.
    pub fn see_external_change(&mut self, path: &AbsPath, notice: &ExternalChange) {
        let tools = self.file_tools();
        let old = self.world.get(path);
        let Some(bytes) = old.bytes() else {
            self.found_present(path);
            return self.doubt(path, FileReason::ChangeNoticed);
        };
        if notice.hash.is_some_and(|hash| tools.has_hash(bytes, hash)) {
            return self.confirm(path);
        }
        let is_known_change =
            self.viewed.get(&(self.world.now.transcript, path.clone())) != Some(&old.version);
        let has_regions = fit::regions(bytes, notice);
        if notice.hash.is_none() && is_known_change && has_regions {
            return;
        }
        let patched = tools
            .apply_external_change(&text_view::shown(bytes), notice)
            .filter(|_| !notice.regions.is_empty());
        let endings = patched.iter().flat_map(|text| {
            [
                text.clone(),
                text.trim_end_matches('\n').to_owned(),
                format!("{text}\n"),
            ]
        });
        if let Some(text) = endings.into_iter().find(|text| {
            notice
                .hash
                .is_some_and(|hash| tools.has_hash(text.as_bytes(), hash))
        }) {
            self.see_text(path, &text);
            return self.confirm(path);
        }
        let patched = patched
            .map(|text| text_view::bytes_behind(&text, bytes))
            .filter(|_| !has_regions);
        if old.doubt.is_none() || old.was_formatted_by_us() || !is_known_change {
            self.contradict(path, FileReason::UnrecordedChangeNoticed);
        }
        if let Some(bytes) = patched {
            self.world.set(
                path,
                Entry {
                    body: Body::Bytes(bytes.into()),
                    ..self.world.get(path)
                },
            );
        }
    }

    /// The evidence disagrees with the model, and does not say what is right.
    pub fn contradict(&mut self, path: &AbsPath, reason: FileReason) {
        self.note_contradiction(path, &self.world.get(path));
        self.doubt(path, reason);
    }

    pub fn note_contradiction(&mut self, path: &AbsPath, entry: &Entry) {
        if entry.interpreted && !entry.confirmed && entry.sure_bytes().is_some() {
            self.shell_stats.contradicted.push(Contradiction {
                path: path.to_string(),
                call: self.world.now.call_id.clone(),
            });
        }
    }
}
