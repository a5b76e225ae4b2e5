//! A shell command: interprets it, then lets what was recorded about it overrule the result.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::engine::Engine;
use super::shell_stats::ShellCall;
use crate::base::patch::{self, Placement};
use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::base::text::one_line;
use crate::commits;
use crate::facts::reason::FileReason;
use crate::facts::{Command, Ending, FileDiff, RecordedDiff, Substitution};
use crate::git::output::commits_in;
use crate::model::entry::{Blob, Body, Cause, Entry, Source};
use crate::model::version_cause::VersionCause;
use crate::model::version_id::VersionId;
use crate::model::world::World;
use crate::shell;

impl Engine<'_> {
    pub fn command(&mut self, command: &Command) {
        let overlapped = self.end_command();
        self.see_head_before(command);
        let (before, began) = (self.world.clone(), VersionId::next());
        let Some(shell::Replayed {
            world,
            mut observed,
        }) = self.interpret(&before, command)
        else {
            return self.doubt_everything(FileReason::InterpreterFailed {
                command: summary(command),
            });
        };
        self.world = world;
        if command.may_differ {
            self.doubt_written(&before, command);
        }
        self.count_shell_call(&before, began);
        for path in self.world.touched_since(&before) {
            let (was, is) = (before.get(&path), self.world.get(&path));
            // The client reports a file as changed even if the same bytes were put back, as by a
            // stash and a pop.
            self.viewed
                .remove(&(self.world.now.transcript, path.clone()));
            let builds_on_it = was.version.is_original()
                && is.version.is_changed()
                && is
                    .sure_bytes()
                    .zip(was.bytes())
                    .is_some_and(|(new, old)| shares_lines(new, old));
            if builds_on_it && let Some(reason) = self.other_fitting_base(&path, &was) {
                self.doubt(&path, reason);
            }
        }
        if let Some(diff) = &command.diff {
            let own = overlapped.as_ref().map(|running| running.own_part_of(diff));
            self.recorded_diff(own.as_ref().unwrap_or(diff), command, &before);
        }
        for path in &command.stale {
            let path = self.world.follow_links(path);
            self.world.single_out(&path);
            if !self.world.touched_since(&before).contains(&path)
                && self.world.get(&path).doubt.is_none()
                && !self.changed_in_same_second(&path)
            {
                self.doubt(
                    &path,
                    FileReason::ChangedDuringCommand {
                        command: summary(command),
                    },
                );
            }
        }
        if let Some(running) = &overlapped {
            self.settle(running, &before);
            running.drop_outdated(&mut observed);
        }
        self.keep_jobs(command, &before);
        if !self.world.touched.is_empty() || !self.world.losses.is_empty() {
            self.record_changes(VersionCause::Command(command.shell, summary(command)));
        }
        self.see_output(&observed, command);
        if command.text.contains("git") {
            commits::note_names(&mut self.world, &command.output);
            commits::observe(
                &mut self.world,
                &observed.logs,
                &commits_in(&command.output),
            );
        }
        if (self.world.git.head, &self.world.git.branch) != (before.git.head, &before.git.branch) {
            self.head_tracker
                .note_head_moved(&self.world.now, self.position);
        }
        self.record_changes(VersionCause::SeenInOutput);
        if self.world.git.head != before.git.head {
            self.confirm_head_by_later_output();
        }
    }

    /// What a command makes of `before`. `None` if the interpreter panicked, since a fault in one
    /// command must not cost every other file.
    pub fn interpret(&self, before: &World, command: &Command) -> Option<shell::Replayed> {
        let mut ran = catch_unwind(AssertUnwindSafe(|| shell::replay(before, command))).ok()?;
        if let Some(substitution) = &command.substitution {
            self.substitute(substitution, command, before, &mut ran.world);
        }
        if command.is_through_tool {
            let reason = FileReason::RanThroughTool {
                tool: before.now.kind.to_string(),
                command: summary(command),
            };
            ran.world
                .doubt_since(before, &before.new_doubt(reason, Cause::Other));
            ran.observed = shell::Observed::default();
        }
        Some(ran)
    }

    /// Overrules the real sed's result with the client's own, or doubts it if they may differ.
    fn substitute(
        &self,
        substitution: &Substitution,
        command: &Command,
        before: &World,
        after: &mut World,
    ) {
        let path = before.follow_links(&substitution.path);
        let old = before.get(&path);
        let tools = self.evidence.file_tools(&before.now);
        let result = old
            .bytes()
            .and_then(|old| tools.substitute(old, substitution));
        match result.map(|bytes| Body::Bytes(bytes.into())) {
            Some(body) if substitution.is_certain => {
                *after = before.clone();
                if body != old.body {
                    after.change(
                        &path,
                        Entry {
                            body,
                            interpreted: true,
                            fragments: None,
                            ..old
                        },
                    );
                }
            }
            body => {
                let mut differing = after.touched_since(before);
                differing.insert(path.clone());
                if body == Some(after.get(&path).body) {
                    differing.remove(&path);
                }
                let command = summary(command);
                let doubt = after.new_doubt(FileReason::SedMayNotHaveRun { command }, Cause::Other);
                differing.iter().for_each(|path| after.doubt(path, &doubt));
            }
        }
    }

    /// The client rounds a command's start down to a second, so it also blames the command for a
    /// change that came just before.
    fn changed_in_same_second(&self, path: &AbsPath) -> bool {
        let second = self.world.now.started.timestamp();
        let last_change = self.version_log.last_change(path);
        last_change.is_some_and(|change| change.time.timestamp() >= second)
    }

    fn doubt_written(&mut self, before: &World, command: &Command) {
        for path in self.world.touched_since(before) {
            let entry = self.world.get(&path);
            if entry.source == Source::Shell
                && entry.sure_bytes().is_some()
                && entry.body != before.get(&path).body
            {
                self.doubt(
                    &path,
                    FileReason::QuotingMayHaveAltered {
                        command: summary(command),
                    },
                );
            }
        }
    }

    /// Adds a call that changed the project to the statistics. `began` is an id from just before it
    /// ran.
    fn count_shell_call(&mut self, before: &World, began: VersionId) {
        let project = &self.world.context.project;
        let touched = self
            .world
            .touched_since(before)
            .into_iter()
            .filter(|path| project.relative(path).is_some());
        let entries: Vec<Entry> = touched.map(|path| self.world.get(&path)).collect();
        let pending_doubts = self
            .world
            .work
            .pending_doubts
            .iter()
            .filter(|pending| pending.scope.folder().is_within(&project.root));
        let mut doubts = entries
            .iter()
            .filter_map(|entry| entry.doubt.as_ref())
            .chain(pending_doubts.map(|pending| &pending.doubt));
        let doubt = doubts
            .find(|doubt| doubt.version > began)
            .map(|doubt| doubt.reason.to_string());
        if doubt.is_some() || !entries.is_empty() {
            self.shell_stats.calls.push(ShellCall {
                call: self.world.now.call_id.clone(),
                doubt,
            });
        }
    }

    fn recorded_diff(&mut self, diff: &RecordedDiff, command: &Command, before: &World) {
        let touched = self.world.touched_since(before);
        if diff.names_all
            && command.ending == Ending::Succeeded
            && self.world.git.head == before.git.head
        {
            self.world.work.pending_doubts = before.work.pending_doubts.clone();
            for path in touched.iter().filter(|path| !diff.changed.contains(path)) {
                let is_watched =
                    self.world.context.in_checkout(path).is_some() && !self.world.is_ignored(path);
                let (was, is) = (before.get(path), self.world.get(path));
                if is_watched && is.doubt.is_some() && is.mode == was.mode {
                    self.world.set(path, was);
                }
            }
        }
        for path in &diff.changed {
            let file = diff.files.iter().find(|file| file.path == *path);
            if file.is_some_and(|file| self.recorded_change(file, before)) {
                continue;
            }
            let (was, is) = (before.get(path), self.world.get(path));
            if was.body == is.body && was.mode == is.mode || is.body == Body::NoInformation {
                let reason = FileReason::ChangedWithoutDiff {
                    command: summary(command),
                };
                let doubt = self.world.new_doubt(
                    reason,
                    Cause::MadeBy(secrets::mask(&command.text).into_owned()),
                );
                let entry = is.doubted(&doubt);
                self.world.set(
                    path,
                    if entry.exists() {
                        entry
                    } else {
                        Entry {
                            body: Body::ExistsUnread,
                            ..entry
                        }
                    },
                );
            }
        }
    }

    /// Applies the client's diff of one file. False if it cannot be.
    fn recorded_change(&mut self, file: &FileDiff, before: &World) -> bool {
        let (was, is) = (before.get(&file.path), self.world.get(&file.path));
        if file.deleted {
            if !is.is_absent() {
                self.world.remove(&file.path);
            }
            return true;
        }
        let Some(old) = (if file.created {
            Some(Blob::from(""))
        } else {
            was.bytes().cloned()
        }) else {
            return false;
        };
        let Some((bytes, end_known)) = patched(&old, file) else {
            return false;
        };
        let same_text = |own: &Blob| {
            **own == *bytes
                || (!end_known
                    && own.strip_suffix(b"\n").unwrap_or(own)
                        == bytes.strip_suffix(b"\n").unwrap_or(&bytes))
        };
        let base_doubt = was.doubt.clone().filter(|_| !file.created);
        if is.sure_bytes().is_some_and(same_text) {
            if end_known && base_doubt.is_none() {
                self.confirm(&file.path);
            }
            return true;
        }
        self.note_contradiction(&file.path, &is);
        let unsure_end = || {
            self.world
                .new_doubt(FileReason::FinalNewlineUnknown, Cause::Other)
        };
        let doubt: Option<Arc<_>> = base_doubt.or_else(|| (!end_known).then(unsure_end));
        let source = if file.created {
            Source::Sighting
        } else {
            was.source
        };
        let mut entry = Entry {
            body: Body::Bytes(bytes.into()),
            mode: is.mode,
            doubt,
            fragments: None,
            source,
            ..was
        };
        entry.assumed.mode |= file.created;
        self.world.change(&file.path, entry);
        true
    }
}

/// Applies a recorded diff. Also returns whether the end of the file is certain, since these diffs
/// do not mark a missing final newline.
fn patched(old: &[u8], file: &FileDiff) -> Option<(Vec<u8>, bool)> {
    let ends_bare = crate::base::text::is_unfinished(old);
    let padded = [old, if ends_bare { b"\n" } else { b"" }].concat();
    let mut bytes = patch::apply(&padded, &file.hunks, Placement::Stated)?;
    let end_known = file.hunks.last()?.lines.last()?.starts_with(' ');
    bytes.truncate(bytes.len().saturating_sub(usize::from(ends_bare)));
    Some((bytes, end_known))
}

/// The start of a command. A `cd` before it is left out, since its path would fill the line.
pub(super) fn summary(command: &Command) -> String {
    let start = &command.text[..command.text.floor_char_boundary(1000)];
    let start = crate::base::text::pattern!(r"^cd /\S* && ").replace(start, "");
    one_line(&secrets::mask(&start), 60)
}

/// Whether changed bytes look built on the old ones, rather than written over them.
fn shares_lines(new: &Blob, old: &Blob) -> bool {
    fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        let all = bytes.split(|&byte| byte == b'\n');
        all.filter(|line| !line.is_empty())
    }
    if new == old {
        return false;
    }
    let known: HashSet<&[u8]> = lines(old).collect();
    known.len() < 4 || lines(new).any(|line| known.contains(line))
}
