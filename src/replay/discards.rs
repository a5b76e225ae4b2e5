//! Notes each uncommitted version of a file that left the disk during a replay, and who had made it.
//!
//! This only collects. `losses` decides which of these versions are lost work.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::line_endings::as_on_disk;
use crate::base::line_changes::LineChanges;
use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::base::text::{common_ends, line_count, pattern};
use crate::facts::reason::{FileReason, Reason};
use crate::facts::{Action, CallContext, Change, Command, Event, Fact, Time};
use crate::git::output::{cleaned_paths, files_in_long_status};
use crate::model::entry::{Body, Entry};
use crate::model::version_cause::VersionCause;
use crate::model::world::World;

/// Overwritten versions that are kept for one file, apart from the user's own.
const MOST_OVERWRITTEN: usize = 4;
/// A session that replaces fewer of its own lines than this is only editing.
const FEWEST_LINES: usize = 5;
/// How many commands are remembered, and how much of each, to see whether a file was used.
const RECENT_COMMANDS: usize = 200;
const COMMAND_BYTES: usize = 2000;

/// What took a version off the disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    /// The text of the command, with secrets masked.
    Command(String),
    Write,
    /// Only a later sighting showed that the version was gone.
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// Git put another version in its place.
    Reverted,
    Overwritten,
    Removed,
}

pub struct Discard {
    pub call_context: Arc<CallContext>,
    pub branch: Option<String>,
    pub actor: Actor,
    pub manner: Manner,
    pub lost: Entry,
    /// What took its place.
    pub left: Entry,
    /// What HEAD had.
    pub committed: Entry,
    /// The call that last wrote the file. `None` if no session did, so that it is the user's own.
    pub author: Option<Arc<CallContext>>,
    /// The call that removed it gave its name, and not just a folder or a pattern.
    pub is_named: bool,
    /// A command named it after it was last written.
    pub was_used: bool,
}

#[derive(Default)]
pub struct Discards {
    /// The versions that never came back during the replay, oldest first.
    pub files: BTreeMap<AbsPath, Vec<Discard>>,
    /// The call that last wrote each file.
    pub authors: HashMap<AbsPath, Arc<CallContext>>,
    /// Newest last.
    commands: VecDeque<(Time, String)>,
    /// The untracked files that the latest long `git status` listed.
    untracked: Vec<AbsPath>,
    /// An Edit spells out what it removes, so it is never an accident.
    is_editing: bool,
}

/// The states before and after one step of a replay.
pub(super) struct Step<'a> {
    pub before: &'a World,
    pub after: &'a World,
    pub cause: &'a VersionCause,
}

/// Whether `entry` is only the committed text, standing in for changes that no record holds.
pub fn hides_changes(entry: &Entry, committed: &Entry) -> bool {
    has_changes_by_status(entry) && entry.body == committed.body
}

fn has_changes_by_status(entry: &Entry) -> bool {
    let reason = entry.doubt.as_ref().map(|doubt| &doubt.reason);
    reason == Some(&Reason::File(FileReason::GitStatusShowedChanges))
}

/// `entry` as a version to show. The model keeps the committed text so that later edits can be
/// applied, but that text is not the user's version.
pub(super) fn as_known(world: &World, path: &AbsPath, mut entry: Entry) -> Entry {
    if has_changes_by_status(&entry) && hides_changes(&entry, &committed(world, path)) {
        entry.body = Body::ExistsUnread;
    }
    entry
}

/// Whether `entry` may be uncommitted work. In a checkout whose commits are not at hand, a file
/// that was only read is taken to be committed.
pub fn may_be_work(world: &World, path: &AbsPath, entry: &Entry, committed: &Entry) -> bool {
    if !entry.exists() {
        return false;
    }
    if committed.body == Body::NoInformation && entry.version.is_original() {
        return world.git.branch.is_none() || world.is_ignored(path);
    }
    let is_committed = (entry.bytes().is_some() && entry.body == committed.body)
        || (committed.exists() && entry.version == committed.version && entry.bytes().is_none());
    !is_committed || hides_changes(entry, committed)
}

impl Discards {
    pub(super) fn begin(&mut self, event: &Event) {
        self.is_editing = matches!(
            &event.action,
            Action::File(_, Fact::Change(change) | Fact::Unanswered(change))
                if !matches!(change, Change::Write(_))
        );
        let text: &str = match &event.action {
            Action::Command(command) => &command.text,
            // A patch that deletes a file names it, as `rm` does.
            Action::File(path, Fact::Removed) => path,
            _ => return,
        };
        if self.commands.len() == RECENT_COMMANDS {
            self.commands.pop_front();
        }
        let start = &text[..text.floor_char_boundary(COMMAND_BYTES)];
        self.commands
            .push_back((event.call_context.time, start.to_owned()));
    }

    /// Looks at what one step did to the paths that it touched.
    pub(super) fn record(&mut self, step: &Step<'_>) {
        for path in BTreeSet::from_iter(step.after.touched.iter()) {
            let (was, is) = (step.before.get(path), step.after.get(path));
            self.see_later_version(path, &is);
            if step.after.context.project.relative(path).is_some()
                && let Some(discard) = self
                    .discard_by_loss_point(step, path)
                    .or_else(|| self.discard_by_change(step, path, &was, &is))
            {
                self.keep(path, discard);
            }
            self.note_author(step, path, &was, &is);
        }
        // Dropping a stash discards work without touching a file.
        for file in step.after.losses.iter().flat_map(|loss| &loss.files) {
            if !self.has_from(&file.path, &step.after.now)
                && let Some(discard) = self.discard_by_loss_point(step, &file.path)
            {
                self.keep(&file.path, discard);
            }
        }
    }

    /// Notes the files that `git clean` removed, and that the model did not know.
    pub(super) fn record_cleaned(&mut self, command: &Command, before: &World, after: &World) {
        let listing = pattern!(r"(?m)^Untracked files:\n(?:  \(.*\n)*((?:\t.*\n?)+)");
        if command.text.contains("status")
            && let Some(found) = listing.captures(&command.output)
        {
            let names = files_in_long_status(&found[1]);
            let place = |name: &String| after.resolve(name, &after.now.cwd);
            self.untracked = names.iter().map(place).collect();
        }
        let clean = pattern!(r"\bgit +(?:-C +\S+ +)?clean\b[^;&|\n]*");
        let Some(clean) = clean.find(&command.text) else {
            return;
        };
        let actor = Actor::Command(secrets::mask(clean.as_str().trim()).into_owned());
        // Git prints the names from the directory that it ran in.
        let target = pattern!(r#"(?:\bcd|-C) +["']?([^\s"';&]+)"#);
        let folder = match target.captures(&command.text[..clean.end()]) {
            Some(found) => after.resolve(&found[1], &after.now.cwd),
            None => after.now.cwd.clone(),
        };
        let cause = VersionCause::SeenInOutput;
        let step = Step {
            before,
            after,
            cause: &cause,
        };
        let named = cleaned_paths(&command.output);
        let mut paths: Vec<AbsPath> = named.iter().map(|it| after.resolve(it, &folder)).collect();
        // A quiet one names nothing. Whether a listed file really went is later read from the disk.
        if pattern!(r" (?:-[a-mo-z]*q[a-mo-z]*\b|--quiet)").is_match(clean.as_str()) {
            paths.append(&mut self.untracked);
        }
        for path in paths {
            let is_known = before.work.changes_in(&path).any(|(_, it)| it.exists());
            if !is_known && after.context.project.relative(&path).is_some() {
                let (lost, left) = (Entry::of(Body::ExistsUnread), Entry::of(Body::Absent));
                let discard = self.describe(&step, &path, actor.clone(), lost, left);
                self.keep(&path, discard);
            }
        }
    }

    fn has_from(&self, path: &AbsPath, call: &Arc<CallContext>) -> bool {
        let last = self.files.get(path).and_then(|discards| discards.last());
        last.is_some_and(|discard| Arc::ptr_eq(&discard.call_context, call))
    }

    fn see_later_version(&mut self, path: &AbsPath, entry: &Entry) {
        let Some(discards) = self.files.get_mut(path) else {
            return;
        };
        discards.retain(|discard| {
            let lost = &discard.lost;
            let has_same_bytes = lost.bytes().is_some()
                && lost.body == entry.body
                && !hides_changes(lost, &discard.committed);
            !(has_same_bytes || (lost.version.is_changed() && lost.version == entry.version))
        });
        // A sighting may show what a program had written over the file.
        if let Some(last) = discards.last_mut()
            && last.left.version == entry.version
            && last.left.bytes().is_none()
        {
            last.left = entry.clone();
        }
    }

    fn note_author(&mut self, step: &Step<'_>, path: &AbsPath, was: &Entry, is: &Entry) {
        if was.body == is.body || !is.exists() {
            return;
        }
        let is_written = matches!(
            step.cause,
            VersionCause::ChangedBy(_) | VersionCause::Command(..)
        );
        let may_be_generated = !was.exists()
            && (was.doubt.as_ref()).is_some_and(|doubt| doubt.reason.names_a_command());
        if is_written || may_be_generated {
            self.authors.insert(path.clone(), step.after.now.clone());
        } else if was.version != is.version && was.same_as(&committed(step.before, path)) {
            // Whatever the sessions wrote is committed, so this change is the user's alone.
            self.authors.remove(path);
        }
    }

    fn discard_by_loss_point(&self, step: &Step<'_>, path: &AbsPath) -> Option<Discard> {
        let loss = step.after.losses.last()?;
        let index = loss.files.binary_search_by(|file| file.path.cmp(path));
        let file = &loss.files[index.ok()?];
        // Stashed work was made on the stash's commit, whatever the disk has come to hold since.
        let stashes = step.before.git.stashes.iter();
        let stashed = stashes
            .flat_map(|stash| &stash.files)
            .find(|stashed| stashed.path == *path && stashed.work.body == file.lost.body)
            .filter(|_| step.before.get(path).body != file.lost.body);
        let left = stashed.map_or(&file.left, |stashed| &stashed.head).clone();
        let mut discard = self.describe(step, path, actor_of(step)?, file.lost.clone(), left);
        if discard.left.exists() || stashed.is_some() {
            discard.manner = Manner::Reverted;
        }
        Some(discard)
    }

    fn discard_by_change(
        &self,
        step: &Step<'_>,
        path: &AbsPath,
        was: &Entry,
        is: &Entry,
    ) -> Option<Discard> {
        let lost_its_doubt = was.doubt.is_some() && is.doubt.is_none();
        let is_replaced = was.version != is.version && (was.body != is.body || lost_its_doubt);
        if !was.exists() || !is_replaced || self.is_editing || went_elsewhere(step, path, was) {
            return None;
        }
        let mut discard = self.describe(step, path, actor_of(step)?, was.clone(), is.clone());
        if !may_be_work(step.before, path, was, &discard.committed) {
            return None;
        }
        let is_hidden = hides_changes(was, &discard.committed);
        // As in `git show HEAD:a > a`, which the model of git does not see as a discard.
        let is_by_git = matches!(&discard.actor, Actor::Command(text) if text.contains("git "));
        if (is_hidden && was.body == is.body)
            || (is_by_git && is.bytes().is_some() && discard.left.body == discard.committed.body)
        {
            discard.manner = Manner::Reverted;
        }
        let is_worth_keeping = match (discard.manner, &discard.author) {
            _ if is_hidden => discard.actor != Actor::Outside,
            (Manner::Removed, Some(author)) => {
                let is_own_draft = author.session == step.after.now.session
                    && (discard.is_named || discard.was_used);
                was.bytes().is_some() && !is_own_draft
            }
            (Manner::Removed, None) | (Manner::Reverted, _) => true,
            _ => is_drastic(&discard),
        };
        is_worth_keeping.then_some(discard)
    }

    fn describe(
        &self,
        step: &Step<'_>,
        path: &AbsPath,
        actor: Actor,
        lost: Entry,
        left: Entry,
    ) -> Discard {
        let now = &step.after.now;
        let author = self.authors.get(path).cloned();
        let written = author.as_ref().map_or(Time::MAX_UTC, |author| author.time);
        let mut naming = (self.commands.iter()).filter(|(_, text)| text.contains(path.name()));
        let on_disk = |entry| as_on_disk(step.before, path, entry);
        Discard {
            call_context: now.clone(),
            branch: step.before.git.branch.clone(),
            actor,
            manner: if left.is_absent() {
                Manner::Removed
            } else {
                Manner::Overwritten
            },
            lost: on_disk(lost),
            left: on_disk(left),
            committed: on_disk(committed(step.before, path)),
            author,
            is_named: naming.clone().any(|(time, _)| *time == now.time),
            was_used: naming.any(|(time, _)| written < *time && *time < now.time),
        }
    }

    fn keep(&mut self, path: &AbsPath, discard: Discard) {
        let discards = self.files.entry(path.clone()).or_default();
        discards.push(discard);
        let is_draft = |it: &Discard| it.manner == Manner::Overwritten && it.author.is_some();
        if discards.iter().filter(|it| is_draft(it)).count() > MOST_OVERWRITTEN
            && let Some(oldest) = discards.iter().position(is_draft)
        {
            discards.remove(oldest);
        }
    }
}

fn committed(world: &World, path: &AbsPath) -> Entry {
    world.head_tree().get(&world.context, path)
}

/// `None` for a step that only moves files along with git, or corrects what the model held.
fn actor_of(step: &Step<'_>) -> Option<Actor> {
    let loss = step.after.losses.last();
    match step.cause {
        VersionCause::Command(_, whole) => {
            let part = loss.map_or(whole, |loss| &loss.what);
            Some(Actor::Command(secrets::mask(part).into_owned()))
        }
        VersionCause::ChangedBy(_) => Some(Actor::Write),
        VersionCause::SeenBy(_) | VersionCause::SeenInOutput => Some(Actor::Outside),
        _ => loss.map(|_| Actor::Outside),
    }
}

/// Whether the same step put the version into a stash, a commit or another file.
fn went_elsewhere(step: &Step<'_>, path: &AbsPath, was: &Entry) -> bool {
    let (before, after) = (step.before, step.after);
    let was_saved = after.git.stashes.len() > before.git.stashes.len()
        || after.git.commits.len() > before.git.commits.len();
    if was_saved && after.get(path).same_as(&committed(after, path)) {
        return true;
    }
    let is_moved_here = |other: &AbsPath| {
        let entry = after.get(other);
        other != path && entry.body == was.body && entry.version != before.get(other).version
    };
    after.get(path).is_absent() && after.touched.iter().take(MOST_MOVED).any(is_moved_here)
}

/// How many of the paths that one step touched are searched for a file that it moved.
const MOST_MOVED: usize = 200;

/// Whether an overwrite took most of the file's uncommitted lines, and was no ordinary rewrite.
fn is_drastic(discard: &Discard) -> bool {
    let is_users_own = discard.author.is_none();
    let is_by_call = discard.actor != Actor::Outside;
    let Some(lost) = discard.lost.bytes() else {
        return is_users_own && is_by_call && discard.left.bytes().is_some();
    };
    let committed = Vec::from_iter(discard.committed.bytes().map(|bytes| &bytes[..]));
    let left = discard.left.bytes().map_or(&[][..], |bytes| bytes);
    let is_emptied = discard.left.bytes().is_some_and(|left| left.is_empty());
    let (start, end) = common_ends(lost, left);
    let changed_lines = line_count(&lost[start..lost.len() - end]) + 1;
    if changed_lines < FEWEST_LINES && !is_emptied && !(is_users_own && is_by_call) {
        return false;
    }
    let changes = LineChanges::measure(&committed, lost, left);
    let is_large = is_emptied || changes.missing.total() >= FEWEST_LINES;
    !changes.keeps_most() && ((is_users_own && is_by_call) || (is_large && changes.is_unreplaced()))
}
