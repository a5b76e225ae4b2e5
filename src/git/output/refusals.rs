//! The errors with which each subcommand says that it did nothing.

use regex::Regex;

use super::first_captured;
use crate::base::text::pattern;

/// A family of errors, named after the subcommand that prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Add,
    Apply,
    Branch,
    Clean,
    Clone,
    Commit,
    /// The remote could not be reached.
    Fetch,
    /// Also of `pull`, `rebase`, `cherry-pick`, `revert` and `am`.
    Merge,
    Move,
    /// `cherry-pick` or `revert` did not find the commit.
    Pick,
    Remove,
    Reset,
    /// Also of `git checkout -- PATH`.
    Restore,
    StashApply,
    StashDrop,
    StashPush,
    /// Local changes, a conflict or another worktree are in the way.
    SwitchBlocked,
    /// The branch could not be created.
    SwitchToNew,
    /// The branch or commit does not exist.
    SwitchToUnknown,
    Worktree,
}

impl Refusal {
    /// The errors of a subcommand that another subcommand may print too. `verb` is the word after
    /// `stash`.
    pub fn shared_by(name: &str, verb: Option<&str>) -> &'static [Self] {
        match (name, verb) {
            ("stash", Some("pop" | "apply")) => &[Self::StashApply],
            ("stash", Some("drop")) => &[Self::StashDrop, Self::StashApply],
            ("merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "am", _) => &[Self::Merge],
            ("checkout", _) => &[Self::SwitchBlocked, Self::Restore],
            ("switch", _) => &[Self::SwitchBlocked],
            ("restore", _) => &[Self::Restore],
            _ => &[],
        }
    }

    pub fn matches(self, line: &str) -> bool {
        self.pattern().is_match(line)
    }

    pub fn is_in(self, output: &str) -> bool {
        output.lines().any(|line| self.matches(line))
    }

    fn pattern(self) -> &'static Regex {
        match self {
            Self::Add => pattern!(concat!(
                r"^fatal: (?:pathspec |adding files failed|.* is outside repository",
                r"|.* is beyond a symbolic link)",
            )),
            Self::Apply => pattern!(concat!(
                r"^error: (?:.*: (?:patch does not apply|already exists in",
                r"|does not (?:exist in|match) index|No such file or directory)",
                r"|corrupt patch|No valid patches|can't open patch|unrecognized input",
                r"|patch fragment without header)",
            )),
            Self::Branch => pattern!(concat!(
                r"(?i)^fatal: (?:a branch named|not a valid object name",
                r"|cannot force update|no branch named|.* is not a valid branch name)",
            )),
            Self::Clean => pattern!(r"^fatal: clean\.requireForce"),
            Self::Clone => pattern!(concat!(
                r"^fatal: (?:destination path|repository .* (?:not found|does not exist)",
                r"|Could not read from remote|unable to access|Remote branch)",
            )),
            Self::Commit => pattern!(concat!(
                r"^(?:Author identity unknown|Aborting commit|error: (?:gpg failed",
                r"|pathspec|Committing is not possible)|fatal: (?:failed to write commit",
                r"|could not read log file|You have nothing to amend)|husky - .* \(code",
                r"|.*hook (?:failed|exited))",
            )),
            Self::Fetch => pattern!(r"^fatal: (?:Could not read from remote|unable to access)"),
            Self::Merge => pattern!(concat!(
                r"would be overwritten by (?:merge|checkout):|^error: (?:cannot (?:rebase",
                r"|pull with rebase)|\w+ is not possible because you have unmerged",
                r"|your local changes would be overwritten",
                r"|no cherry-pick or revert in progress|commit \w+ is a merge)",
                r"|not something we can merge|^There is no tracking information",
                r"|^fatal: (?:Not possible to fast-forward",
                r"|Need to specify how to reconcile|refusing to merge unrelated",
                r"|invalid upstream|[Nn]o rebase in progress|There is no merge",
                r"|You have not concluded your merge",
                r"|It seems that there is already a rebase|couldn't find remote ref)",
                r"|^You must edit all merge conflicts|^Merge with strategy \S+ failed",
                r"|^error: Please commit or stash them|before you merge\.$",
            )),
            Self::Move => pattern!(r"^fatal: destination '.*' is not a directory"),
            Self::Pick => pattern!(r"^fatal: bad (?:revision|object)"),
            Self::Remove => pattern!(concat!(
                r"^fatal: (?:pathspec |not removing |git rm)",
                r"|^error: the following files? ha",
            )),
            Self::Reset => pattern!(concat!(
                r"^fatal: (?:ambiguous argument|Cannot do (?:a )?\w+ reset",
                r"|Could not (?:reset index|parse object)|Failed to resolve)",
            )),
            Self::Restore => pattern!(concat!(
                r"^error: (?:pathspec |path '.*' (?:is unmerged|does not have))",
                r"|^fatal: (?:invalid reference|reference is not a tree|could not resolve",
                r"|you must specify path)",
            )),
            Self::StashApply => pattern!(concat!(
                r"^No stash entries found|is not a valid reference",
                r"|is not a stash-like commit|would be overwritten by merge",
                r"|^error: Cannot apply a stash|before you merge\.$",
            )),
            Self::StashDrop => {
                pattern!(r"is not a valid reference|^fatal: log for 'stash' only has")
            }
            Self::StashPush => pattern!(concat!(
                r"^error: pathspec |^You do not have the initial commit|: needs merge$",
                r"|^Cannot save the current",
            )),
            Self::SwitchBlocked => pattern!(concat!(
                r"would be (?:overwritten|removed) by checkout",
                r"|^error: you need to resolve your current index",
                r"|is already (?:checked out|used by worktree) at",
                r"|^fatal: cannot switch branch while|before you switch branches\.$",
            )),
            Self::SwitchToNew => pattern!(concat!(
                r"(?i)^fatal: (?:a branch named .* already exists",
                r"|.* is not a commit and a branch|.* is not a valid branch name)",
            )),
            Self::SwitchToUnknown => pattern!(concat!(
                r"^error: pathspec |^fatal: (?:invalid reference|reference is not a tree",
                r"|a branch is expected|unable to read tree)",
            )),
            Self::Worktree => pattern!(concat!(
                r"(?i)^fatal: (?:.* already exists|.* is already (?:checked out|used",
                r"|registered)|invalid reference|.* is not a working tree",
                r"|.* contains modified or untracked|.* is a main working tree",
                r"|cannot remove a locked|.* is a missing but)",
            )),
        }
    }
}

/// The path, branch or revision that an error is about.
pub fn refused_name(line: &str) -> Option<&str> {
    first_captured(
        pattern!(r"(?:pathspec|named|reference:|branch|argument) '([^']+)'|reference: (\S+)"),
        line,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_matches_its_error_and_not_a_warning() {
        for (refusal, line) in [
            (Refusal::Add, "fatal: pathspec 'a' did not match any files"),
            (Refusal::Apply, "error: a.txt: patch does not apply"),
            (Refusal::Branch, "fatal: a branch named 'a' already exists"),
            (
                Refusal::Clean,
                "fatal: clean.requireForce is true and -f not given",
            ),
            (Refusal::Clone, "fatal: destination path 'a' already exists"),
            (Refusal::Commit, "Author identity unknown"),
            (
                Refusal::Fetch,
                "fatal: Could not read from remote repository.",
            ),
            (
                Refusal::Merge,
                "fatal: refusing to merge unrelated histories",
            ),
            (Refusal::Move, "fatal: destination 'a' is not a directory"),
            (Refusal::Pick, "fatal: bad revision 'a'"),
            (
                Refusal::Remove,
                "error: the following file has local modifications:",
            ),
            (Refusal::Reset, "fatal: Cannot do hard reset with paths."),
            (Refusal::Restore, "error: path 'a' is unmerged"),
            (Refusal::StashApply, "No stash entries found."),
            (
                Refusal::StashDrop,
                "error: stash@{3} is not a valid reference",
            ),
            (Refusal::StashPush, "You do not have the initial commit yet"),
            (
                Refusal::SwitchBlocked,
                "fatal: 'a' is already used by worktree at '/b'",
            ),
            (
                Refusal::SwitchToNew,
                "fatal: 'a..b' is not a valid branch name",
            ),
            (Refusal::SwitchToUnknown, "fatal: invalid reference: a"),
            (Refusal::Worktree, "fatal: 'a' is not a working tree"),
        ] {
            assert!(refusal.matches(line), "{refusal:?}");
            assert!(!refusal.matches("warning: LF will be replaced by CRLF"));
        }
    }

    #[test]
    fn the_refused_name_may_be_quoted_or_bare() {
        assert_eq!(
            refused_name("error: pathspec 'a b' did not match"),
            Some("a b")
        );
        assert_eq!(
            refused_name("fatal: invalid reference: topic"),
            Some("topic")
        );
        assert_eq!(refused_name("fatal: adding files failed"), None);
    }
}
