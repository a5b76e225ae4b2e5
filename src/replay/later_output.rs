//! Looks ahead in the timeline for output that shows which commit is checked out now.
//!
//! That must be known before an edit is applied. A log that is read only at its own turn comes too
//! late to take back the doubt about the edit's base.

use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::{Action, CallContext, Command};
use crate::git::object::Id;
use crate::git::output::{
    Logged, bare_ids, commits_in, id_before_fast_forward, made_commits_in, stashed_on,
};
use crate::git::repository::Repository;
use crate::model::context::ReplayContext;
use crate::sources::Evidence;

/// How many git commands ahead are read.
const COMMANDS_AHEAD: usize = 200;

/// The moment from which to look ahead.
pub struct Outlook<'a> {
    pub context: &'a ReplayContext,
    pub evidence: &'a Evidence,
    /// The first event to read.
    pub position: usize,
    /// The call at that moment. A commit that is younger cannot have been checked out.
    pub now: &'a CallContext,
    pub branch: Option<&'a str>,
}

/// What one event says about HEAD.
enum Finding {
    Head(Id),
    Nothing,
    /// HEAD has moved, so nothing later tells where it was.
    Moved,
}

struct Search<'a> {
    repository: &'a Repository,
    seconds: i64,
    branch: Option<String>,
    /// The commands that have committed since.
    commits: Vec<String>,
}

impl Outlook<'_> {
    /// The commit that the first telling output shows HEAD to have been at.
    pub fn head(&self) -> Option<Id> {
        let mut search = Search {
            repository: self.context.repository.as_ref()?,
            seconds: self.now.time.timestamp(),
            branch: self.branch.map(str::to_owned),
            commits: Vec::new(),
        };
        let mut recorded = self.now.branch.clone();
        let events = self.evidence.timeline.about_git_from(self.position);
        for (_, event) in events.take(COMMANDS_AHEAD) {
            let call = &event.call_context;
            let is_here = self.context.in_checkout(&call.cwd).is_some();
            if is_here && call.agent.is_none() && !["", "HEAD", &recorded].contains(&&*call.branch)
            {
                recorded = call.branch.clone();
                let is_own = |command: &Command| command.text.contains(&*recorded);
                let is_expected = search.branch.as_deref() == Some(&recorded)
                    || matches!(&event.action, Action::Command(command) if is_own(command));
                if !is_expected {
                    return None;
                }
            }
            let finding = match &event.action {
                Action::Status(status) if is_here && call.agent.is_none() => {
                    search.in_log(&status.log)
                }
                Action::Command(command) => match self.runs_here(command, call) {
                    Some(true) => search.in_command(command),
                    Some(false) => Finding::Nothing,
                    None if steps(command).any(|(name, _)| name != "log") => Finding::Moved,
                    None => Finding::Nothing,
                },
                _ => Finding::Nothing,
            };
            match finding {
                Finding::Head(id) => return Some(id),
                Finding::Moved => return None,
                Finding::Nothing => {}
            }
        }
        None
    }

    /// Whether a later `git diff` of the checkout shows `blob` as the old side of `name`.
    pub fn diffs_against(&self, name: &str, blob: Id) -> bool {
        let header = format!(" b/{name}\nindex {}", blob.short());
        let names_a_revision = pattern!(concat!(
            r"\bgit (?:-C \S+ )?(?:show|log .*-p|stash|diff[^\n;&|]*",
            r"(?:\.\.|[~^]|\b(?:main|master|develop|origin|upstream|[0-9a-f]{7,})(?:[\s/]|$)))",
        ));
        let events = self.evidence.timeline.about_git_from(self.position);
        events.take(COMMANDS_AHEAD).any(|(_, event)| {
            matches!(&event.action, Action::Command(command)
                if command.output.contains(&header)
                    && !names_a_revision.is_match(&command.text)
                    && self.runs_here(command, &event.call_context) == Some(true))
        })
    }

    /// Whether the command's git runs in the checkout. `None` if it may, or if only a part does.
    fn runs_here(&self, command: &Command, call: &CallContext) -> Option<bool> {
        let is_here = |folder: &AbsPath| self.context.in_checkout(folder).is_some();
        let entered =
            pattern!(r#"(?m)(?:(?:^|[;&(] *)(?:cd|pushd)|\bgit -C) +["']?([^\s;&|)"']+)"#);
        let mut places = Vec::new();
        for found in entered.captures_iter(&command.text) {
            let folder = match found[1].strip_prefix("~/") {
                Some(rest) => call.cwd.home()?.join(rest),
                None if found[1].contains(['$', '`']) => return None,
                None => self
                    .context
                    .project
                    .resolve(&found[1], &call.cwd, call.platform),
            };
            places.push(is_here(&folder));
        }
        if !pattern!(r"^\s*(?:cd|git -C) ").is_match(&command.text) {
            places.push(is_here(&call.cwd));
        }
        let first = *places.first()?;
        places.iter().all(|&place| place == first).then_some(first)
    }
}

/// The subcommands that move or show HEAD, in order, each with the words after it.
fn steps(command: &Command) -> impl Iterator<Item = (&str, &str)> {
    let step = pattern!(concat!(
        r"(?m)\b(?:git(?: +-[Cc] +\S+| +--no-pager)*|gh pr) +(commit|checkout|switch|reset|merge",
        r"|rebase|pull|cherry-pick|revert|am|init|bisect|log|stash|rev-parse)(?: +([^\n;&]*)|$|[;&])",
    ));
    step.captures_iter(&command.text).filter_map(|found| {
        let words = found.get(2).map_or("", |words| words.as_str());
        Some((found.get(1)?.as_str(), words.trim_end()))
    })
}

/// The commit that a command's own output shows HEAD to have been at before the command ran.
pub fn head_before(command: &Command) -> Option<Logged> {
    let mut moves = steps(command).filter(|(name, _)| !["log", "rev-parse"].contains(name));
    let is_elsewhere = pattern!(r"\bcd |\bpushd |git -C").is_match(&command.text);
    let is_stash = moves.next().is_some_and(|(name, _)| name == "stash");
    let saves = command.output.matches("Saved working directory").count();
    let is_only_save =
        saves == 1 && moves.all(|(name, words)| name != "stash" || words.starts_with("pop"));
    stashed_on(&command.output).filter(|_| is_stash && is_only_save && !is_elsewhere)
}

impl Search<'_> {
    fn in_command(&mut self, command: &Command) -> Finding {
        let plain_log = pattern!(
            r"^(?:(?:--oneline|--decorate|--stat|-n ?\d+|-\d+|2>\S*|HEAD) *)*(?:\| *(?:head|cat)\b.*)?$"
        );
        let creates_branch = pattern!(r"^(?:-q )?-[bc] (\S+)(?: -q)?(?: 2>\S*)? *(?:\|.*)?$");
        let leaves_head = pattern!(r"(?:^| )-- |^(?:(?:-q|--hard|\.|HEAD) *)*$");
        let output = &command.output;
        let logs = steps(command).filter(|(name, _)| *name == "log").count();
        let mut has_logged = false;
        for (name, words) in steps(command) {
            let finding = match name {
                "log" if std::mem::replace(&mut has_logged, true) => Finding::Nothing,
                "log" if plain_log.is_match(words) => {
                    let log = commits_in(output);
                    // With several logs, only the first line surely belongs to the first of them.
                    self.in_log(
                        &log[..if logs == 1 {
                            log.len()
                        } else {
                            log.len().min(1)
                        }],
                    )
                }
                "commit" if words.contains("--amend") && self.commits.is_empty() => Finding::Moved,
                "commit" => self.in_commit(command),
                "checkout" | "switch" if let Some(found) = creates_branch.captures(words) => {
                    self.branch = Some(found[1].to_owned());
                    Finding::Nothing
                }
                "checkout" | "reset" if leaves_head.is_match(words) => Finding::Nothing,
                "stash" => self.in_log(stashed_on(output).as_slice()),
                "rev-parse"
                    if self.commits.is_empty() && ["HEAD", "--short HEAD"].contains(&words) =>
                {
                    match bare_ids(output)[..] {
                        [id] => self.at(id),
                        _ => Finding::Nothing,
                    }
                }
                "log" | "rev-parse" => Finding::Nothing,
                "pull" | "merge" if self.commits.is_empty() => {
                    id_before_fast_forward(output).map_or(Finding::Moved, |id| self.at(id))
                }
                _ => Finding::Moved,
            };
            if !matches!(finding, Finding::Nothing) {
                return finding;
            }
        }
        Finding::Nothing
    }

    /// If the repository has the first commit that is made, its parent is the one that we want.
    fn in_commit(&mut self, command: &Command) -> Finding {
        let parent = || {
            let made = made_commits_in(&command.output).into_iter().next()?;
            let commit = self
                .repository
                .commit(self.repository.expand_commit(&made.id)?)?;
            commit.parents.first().copied()
        };
        if let Some(parent) = parent().filter(|_| self.commits.is_empty()) {
            return self.at(&parent.to_string());
        }
        self.commits.push(command.text.clone());
        Finding::Nothing
    }

    fn in_log(&self, log: &[Logged]) -> Finding {
        let is_made_since = |logged: &&Logged| {
            let subject = &logged.subject;
            let start = &subject[..subject.floor_char_boundary(40)];
            self.commits.iter().any(|text| text.contains(start))
        };
        // Each command is taken for one commit, so that an older one with the same subject stays.
        let made = log
            .iter()
            .take(self.commits.len())
            .take_while(is_made_since);
        log.get(made.count())
            .map_or(Finding::Nothing, |older| self.at(&older.id))
    }

    fn at(&self, digits: &str) -> Finding {
        let id = self.repository.expand_commit(digits);
        id.filter(|&id| self.repository.seconds_of(id) <= self.seconds)
            .map_or(Finding::Moved, Finding::Head)
    }
}
