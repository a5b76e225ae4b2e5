//! Detects uncommitted work that was thrown away outside the sessions.

use std::collections::HashSet;

use super::engine::Engine;
use super::fit;
use super::repository::is_other_checkout;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{Action, Change, Command, Ending, Fact, Sighting};
use crate::model::entry::{Cause, Entry};
use crate::model::version_cause::VersionCause;

/// How much of a new session is searched for what became of the work before it.
const EVENTS_AHEAD: usize = 200;

impl Engine<'_> {
    /// The files with bytes that are known, and that HEAD does not have.
    fn known_uncommitted_files(&self) -> Vec<AbsPath> {
        let head = self.world.head_tree();
        let differs = |path: &AbsPath| {
            let (own, committed) = (self.world.get(path), head.get(&self.world.context, path));
            let is_known = committed.sure_bytes().is_some() || committed.is_absent();
            own.version.is_changed()
                && own.sure_bytes().is_some()
                && is_known
                && own.body != committed.body
        };
        self.world
            .uncommitted()
            .into_iter()
            .filter(differs)
            .collect()
    }

    fn is_committed(&self, path: &AbsPath) -> bool {
        self.world
            .head_tree()
            .get(&self.world.context, path)
            .exists()
    }

    /// Puts files back as HEAD has them. That is a loss point, so the discarded work can still be
    /// had.
    fn discard(&mut self, paths: Vec<AbsPath>) {
        let (before, head) = (self.world.clone(), self.world.head_tree());
        for path in &paths {
            self.world.unstage(path);
            self.world.put_back(path, before.checked_out(&head, path));
        }
        self.world
            .note_loss("something outside the sessions", &before, paths);
    }

    /// Treats changed files that `status` leaves out as discarded. The status must be complete, and
    /// taken at the commit that the model has as HEAD.
    pub fn check_status_omissions(&mut self, status: &str) {
        let context = self.world.context.clone();
        let words: HashSet<&str> = status.split_whitespace().collect();
        let is_omitted = |path: &AbsPath| {
            let Some(name) = context.in_checkout(path) else {
                return false;
            };
            let is_in_named_folder = name
                .match_indices('/')
                .any(|(at, _)| words.contains(&name[..=at]));
            // Git quotes any other name.
            let is_plain = name
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
            is_plain
                && !words.contains(name)
                && !is_in_named_folder
                && !self.world.is_in_other_repository(path)
        };
        let is_assumed_discarded = |entry: &Entry| {
            let reason = entry.doubt.as_ref().map(|doubt| &doubt.reason);
            reason == Some(&FileReason::DiscardedWithOtherWork.into())
        };
        let assumed = self.world.work.changes.iter();
        let now_proved: Vec<AbsPath> = assumed
            .filter(|(path, entry)| is_assumed_discarded(entry) && is_omitted(path))
            .map(|(path, _)| path.clone())
            .collect();
        let (tracked, new): (Vec<_>, Vec<_>) = self
            .known_uncommitted_files()
            .into_iter()
            .filter(is_omitted)
            .partition(|path| self.is_committed(path));
        for path in &now_proved {
            let entry = Entry {
                doubt: None,
                ..self.world.get(path)
            };
            self.world.set(path, entry);
        }
        // A new file may only be hidden, by a rule or a setting that we have not seen.
        let lists_new_files = !tracked.is_empty() || self.knows_what_git_hides();
        let (hidden, gone): (Vec<_>, Vec<_>) = new.into_iter().partition(|path| {
            !lists_new_files || self.world.is_often_ignored(path) || self.world.may_be_ignored(path)
        });
        for path in &hidden {
            self.doubt(path, FileReason::OmittedFromGitStatus);
        }
        self.discard([tracked, gone].concat());
    }

    /// Whether the repository is the one that the sessions worked in, so that we have its settings.
    fn knows_what_git_hides(&self) -> bool {
        let (context, git) = (&self.world.context, &self.world.git);
        let Some((repository, branch)) = context.repository.as_ref().zip(git.branch.as_ref())
        else {
            return false;
        };
        let now = self.world.now.time.timestamp();
        let logged = repository.logged_at(&format!("refs/heads/{branch}"), now);
        let shown = repository.main.config("status.showUntrackedFiles");
        logged.is_some()
            && !is_other_checkout(context, branch)
            && shown.is_none_or(|shown| matches!(shown.as_str(), "normal" | "all"))
    }

    /// Does the same for a `git status` that a command printed, if the branch's reflog shows that
    /// we missed no commit.
    pub fn check_printed_status_omissions(&mut self, command: &Command) {
        let whole = pattern!(
            r"^(?:ls[ \w-]*&& )?git status(?: -s| --short| --porcelain| -sb| -b)*(?: *(?:&&|;) *git (?:diff|log|branch)[^|;&<>\n]*)*$"
        );
        if command.ending != Ending::Succeeded
            || !command.output_whole
            || !whole.is_match(command.text.trim())
        {
            return;
        }
        let Some((repository, branch)) = self
            .world
            .context
            .repository
            .as_ref()
            .zip(self.world.git.branch.as_ref())
        else {
            return;
        };
        let log = repository.reflog(&format!("refs/heads/{branch}"));
        let began_here = log
            .first()
            .is_some_and(|first| first.message.starts_with("branch: Created"))
            && repository.default_branch().as_ref() != Some(branch);
        let tip = log
            .iter()
            .rfind(|entry| entry.seconds <= self.world.now.time.timestamp())
            .map(|entry| entry.id);
        if began_here
            && tip.is_some()
            && tip == self.world.git.id_of(self.world.git.head)
            && !command.output.contains('\x1b')
        {
            self.check_status_omissions(&command.output);
        }
    }

    /// Call when a session begins on another branch. If some earlier work is seen to be gone and
    /// none is seen to remain, all of it is taken to have been discarded.
    pub fn detect_fresh_checkout(&mut self) {
        let at_risk = self.known_uncommitted_files();
        let Some(gone) = self
            .found_discarded(&at_risk)
            .filter(|gone| !gone.is_empty())
        else {
            return;
        };
        // `git clean` removes only new files, and `git checkout .` reverts only tracked ones. So a
        // file of the kind that was not seen to be gone stays in doubt.
        let kinds: HashSet<bool> = gone.iter().map(|path| self.is_committed(path)).collect();
        let likely: Vec<AbsPath> = at_risk
            .iter()
            .filter(|path| !kinds.contains(&self.is_committed(path)))
            .cloned()
            .collect();
        self.discard(at_risk);
        let reason = FileReason::DiscardedWithOtherWork;
        let doubt = self.world.new_doubt(reason, Cause::Other);
        for path in likely {
            let entry = self.world.get(&path);
            if entry.exists() {
                self.world.set(
                    &path,
                    Entry {
                        doubt: Some(doubt.clone()),
                        ..entry
                    },
                );
            }
        }
        self.record_changes(VersionCause::Discarded);
    }

    /// Those of `paths` that the next events show to be as HEAD has them. `None` if one still has
    /// its changes.
    fn found_discarded(&self, paths: &[AbsPath]) -> Option<Vec<AbsPath>> {
        let may_discard = pattern!(
            r"\b(?:rm|mv|cp|sed|perl|python3?|sh|bash|checkout|switch|restore|reset|clean|stash)\b|[^2]>"
        );
        let (mut open, mut gone): (HashSet<&AbsPath>, _) = (paths.iter().collect(), Vec::new());
        let head = self.world.head_tree();
        for position in self.position
            ..self
                .evidence
                .timeline
                .count_until(None)
                .min(self.position + EVENTS_AHEAD)
        {
            let event = self.evidence.timeline.get(position).ok()?;
            let (path, fact) = match &event.action {
                Action::Command(command) if may_discard.is_match(&command.text) => break,
                Action::File(path, fact) if open.remove(path) => (path, fact),
                _ => continue,
            };
            let fits = |entry: Entry| match (fact, entry.bytes()) {
                (Fact::Change(Change::Write(write)), bytes) => write.created == bytes.is_none(),
                (Fact::Saw(Sighting::NotFound), bytes) => bytes.is_none(),
                (_, bytes) => bytes.is_some_and(|bytes| {
                    fit::consistent_event_count(
                        self.evidence,
                        bytes,
                        self.evidence.timeline.about(path, position),
                    ) == usize::MAX
                }),
            };
            match (
                fits(self.world.get(path)),
                fits(head.get(&self.world.context, path)),
            ) {
                (true, false) => return None,
                (false, true) => gone.push(path.clone()),
                _ => {}
            }
        }
        Some(gone)
    }
}
