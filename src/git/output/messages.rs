//! Messages that tell how a git command went.

use regex::Regex;

use crate::base::text::pattern;

/// Something that git says, in any of its wordings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// Any `fatal:` or `error:` line.
    Error,
    /// Something stopped git before it changed anything, whatever the subcommand.
    CannotStart,
    /// The short answer of rtk, a wrapper that replaces git's output.
    Condensed,
    /// A line that only `git status` prints.
    Status,
    NewRepository,
    NothingToCommit,
    /// A hook that formats the staged files ran.
    HookRewroteFiles,
    /// Words with which a hook may say that it rejects a commit.
    Objection,
    /// The last line of a refused checkout or merge, which may be all that a `tail` left.
    Aborting,
    RestoredFromIndex,
    /// A merge or rebase had nothing to do.
    UpToDate,
    /// A merge or rebase went through.
    MergeDone,
    /// A rebase ran, whether or not it finished.
    Rebased,
    /// A merge, rebase or pick stopped part of the way.
    MergeStopped,
    /// `git stash pop` could not apply all of the stash.
    StashKept,
    /// `git stash push PATH` saved the changes, but could not take them off the disk.
    StashCleanupFailed,
}

impl Message {
    pub fn is_in(self, output: &str) -> bool {
        self.pattern().is_match(output)
    }

    fn pattern(self) -> &'static Regex {
        match self {
            Self::Error => pattern!(r"(?m)^(?:fatal|error): "),
            Self::CannotStart => pattern!(concat!(
                r"(?m)^fatal: (?:Unable to create '.*\.lock'|detected dubious ownership",
                r"|cannot change to|this operation must be run in a work tree",
                r"|unable to write|cannot lock ref)",
            )),
            Self::Condensed => pattern!(r"(?mR)^ok( ✓| [0-9a-f]{7}|$)"),
            Self::Status => pattern!(r"(?m)^(?:On branch |HEAD detached |[ MAD?][ MD?] \S)"),
            Self::NewRepository => pattern!(r"Initialized empty|\(root-commit\)"),
            Self::NothingToCommit => pattern!(concat!(
                r"(?m)^(?:nothing to commit|no changes added to commit",
                r"|nothing added to commit)",
            )),
            Self::HookRewroteFiles => pattern!(concat!(
                r"(?i)files were modified by this hook|Applying modifications from tasks",
                r"|lint-staged|\breformatted \S|^Fixing \S|stage_fixed",
            )),
            Self::Objection => pattern!(concat!(
                r"(?im)(?:^|[^0o\s]\s*|[1-9]0+\s+)\b(?:fail(?:ed|s|ure)?|errors?|problems?)\b",
                r"|\b(?:reject|abort|refus|block)(?:e?d|e?s|ing)?\b|not allowed|forbidden|[✖✗❌]",
            )),
            Self::Aborting => pattern!(r"(?mR)^Aborting$"),
            Self::RestoredFromIndex => pattern!(r"(?m)^Updated \d+ paths? from the index"),
            Self::UpToDate => {
                pattern!(r"(?m)^(?:Already up.to.date|Current branch \S+ is up to date)")
            }
            Self::MergeDone => {
                pattern!(r"(?m)^(?:Merge made by|Successfully rebased|Fast-forward)")
            }
            Self::Rebased => pattern!(r"(?m)^Successfully rebased|git rebase --"),
            Self::MergeStopped => pattern!(concat!(
                r"(?mi)^CONFLICT \(|^Automatic merge failed|could not (?:apply",
                r"|revert) [0-9a-f]{7}|git \S+ --abort|^Stopped at |^Patch failed at",
            )),
            Self::StashKept => {
                pattern!(r"(?m)^The stash entry is kept|^error: could not restore untracked files")
            }
            Self::StashCleanupFailed => pattern!(concat!(
                r"(?m)^error: .*(already exists in|patch does not apply",
                r"|does not match index)",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_is_found_among_other_lines() {
        for (message, line) in [
            (Message::Error, "error: no"),
            (
                Message::CannotStart,
                "fatal: Unable to create '/a/.git/index.lock': File exists.",
            ),
            (Message::Condensed, "ok 1a2b3c4"),
            (Message::Status, "On branch main"),
            (
                Message::NewRepository,
                "Initialized empty Git repository in /a/.git/",
            ),
            (
                Message::NothingToCommit,
                "nothing to commit, working tree clean",
            ),
            (
                Message::HookRewroteFiles,
                "- files were modified by this hook",
            ),
            (Message::Objection, "lint failed"),
            (Message::Aborting, "Aborting"),
            (Message::RestoredFromIndex, "Updated 2 paths from the index"),
            (Message::UpToDate, "Already up to date."),
            (Message::MergeDone, "Merge made by the 'ort' strategy."),
            (
                Message::Rebased,
                "Successfully rebased and updated refs/heads/a.",
            ),
            (
                Message::MergeStopped,
                "CONFLICT (content): Merge conflict in a",
            ),
            (
                Message::StashKept,
                "The stash entry is kept in case you need it again.",
            ),
            (
                Message::StashCleanupFailed,
                "error: a: does not match index",
            ),
        ] {
            assert!(
                message.is_in(&format!("before\n{line}\nafter\n")),
                "{message:?}"
            );
            assert!(!message.is_in("before\nafter\n"), "{message:?}");
        }
    }
}
