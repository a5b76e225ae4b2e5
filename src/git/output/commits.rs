//! The commits, ids, branches and people that git's output names.

use serde::{Deserialize, Serialize};

use super::{captured, first_captured};
use crate::base::text::pattern;

/// A commit as some output named it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Logged {
    pub id: String,
    pub subject: String,
}

/// The commits that `git log` output names, in either its one-line or its usual form.
pub fn commits_in(output: &str) -> Vec<Logged> {
    let entry = pattern!(
        r"(?mR)^(?:\* )?([0-9a-f]{7,64}) (?:\((?:HEAD|origin/|tag: )[^)\n]*\) )?(.+)|^commit ([0-9a-f]{40,64}).*\r?\n(?:\w+:.*\r?\n)+\r?\n    (.+)"
    );
    let logged = |found: regex::Captures<'_>| {
        let (id, subject) = found
            .get(1)
            .zip(found.get(2))
            .or(found.get(3).zip(found.get(4)))?;
        Some(Logged {
            id: id.as_str().to_owned(),
            subject: subject.as_str().trim_end().to_owned(),
        })
    };
    entry.captures_iter(output).filter_map(logged).collect()
}

/// The commits that `git commit` reported making, as in `[main 1a2b3c4] Subject`.
pub fn made_commits_in(output: &str) -> Vec<Logged> {
    let entry =
        pattern!(r"(?mR)^\[(?:detached HEAD|\S+)(?: \(root-commit\))? ([0-9a-f]{7,64})\] ?(.*)");
    entry
        .captures_iter(output)
        .map(|found| Logged {
            id: found[1].to_owned(),
            subject: found[2].trim_end().to_owned(),
        })
        .collect()
}

/// The id in each `HEAD is now at 1a2b3c4`.
pub fn new_head_ids(output: &str) -> Vec<&str> {
    captured(pattern!(r"(?mR)^HEAD is now at ([0-9a-f]{7,64})\b"), output)
}

/// The ids that stand alone on a line, as `git rev-parse` prints them.
pub fn bare_ids(output: &str) -> Vec<&str> {
    captured(pattern!(r"(?mR)^([0-9a-f]{7,64})$"), output)
}

/// The commit that a merge fast-forwarded to.
pub fn fast_forward_id(output: &str) -> Option<&str> {
    first_captured(
        pattern!(r"(?mR)^Updating [0-9a-f]+\.\.([0-9a-f]+)\r?\nFast-forward"),
        output,
    )
}

/// Where HEAD stood before a merge fast-forwarded it, or tried to.
pub fn id_before_fast_forward(output: &str) -> Option<&str> {
    first_captured(pattern!(r"(?mR)^Updating ([0-9a-f]{7,64})\.\."), output)
}

/// The commit that `git stash` said it stashed changes to.
pub fn stashed_on(output: &str) -> Option<Logged> {
    let saved = pattern!(r"(?mR)^Saved working directory .* WIP on [^:]+: ([0-9a-f]{7,64}) (.*)");
    saved.captures(output).map(|found| Logged {
        id: found[1].to_owned(),
        subject: found[2].trim_end().to_owned(),
    })
}

/// The commit of the stash that `git stash pop` or `drop` removed.
pub fn dropped_stash_id(output: &str) -> Option<&str> {
    first_captured(pattern!(r"(?mR)^Dropped \S+ \(([0-9a-f]{40,64})\)"), output)
}

/// A remote branch that `git push` moved.
#[derive(Debug, PartialEq, Eq)]
pub struct Pushed<'a> {
    /// The local branch, or `HEAD`.
    pub source: &'a str,
    pub id: &'a str,
}

pub fn pushed(output: &str) -> Vec<Pushed<'_>> {
    pattern!(r"(?mR)^ [ +] [0-9a-f]{7,}\.\.\.?([0-9a-f]{7,}) +(\S+) -> ")
        .captures_iter(output)
        .map(|found| {
            let (_, [id, source]) = found.extract();
            Pushed { source, id }
        })
        .collect()
}

/// The branch of a new repository, from `git init` or from the first commit.
pub fn initial_branch(output: &str) -> Option<&str> {
    first_captured(
        pattern!(r"(?mR)^\[(\S+) \(root-commit\)|Using '(\S+)' as the name"),
        output,
    )
}

/// Each author and committer, as `Name <address>`.
pub fn people(output: &str) -> Vec<&str> {
    captured(
        pattern!(r"(?mR)^ ?(?:Author|Commit|Committer): +([^<>\n]+ <[^<>\n]*>)$"),
        output,
    )
}

/// The keys and values, in a listing by `git config`, that affect a commit's id.
pub fn commit_settings(output: &str) -> Vec<(String, String)> {
    pattern!(r"(?mR)^(?:\S+\t)?(user\.name|user\.email|commit\.gpgsign)[= ](.+)")
        .captures_iter(output)
        .map(|found| (found[1].to_owned(), found[2].to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_read_in_each_form() {
        let id = "1a2b3c4d".repeat(5);
        let logged = |id: &str| {
            [Logged {
                id: id.to_owned(),
                subject: "Fix it".to_owned(),
            }]
        };
        let long = format!("commit {id}\nAuthor: A B <a@b>\nDate:   today\n\n    Fix it\n");
        assert_eq!(commits_in(&long), logged(&id));
        assert_eq!(people(&long), ["A B <a@b>"]);
        assert_eq!(
            commits_in("1a2b3c4 (HEAD -> main) Fix it\n"),
            logged("1a2b3c4")
        );
        let made = "[main (root-commit) 1a2b3c4] Fix it\n";
        assert_eq!(made_commits_in(made), logged("1a2b3c4"));
        assert_eq!(initial_branch(made), Some("main"));
    }

    #[test]
    fn each_id_is_taken_from_its_own_line() {
        let stash = "5".repeat(40);
        let output = format!(
            "HEAD is now at 1111111 Fix it\n2222222\nUpdating 1111111..3333333\nFast-forward\n \
             + 1111111...4444444 topic -> other (forced update)\nDropped refs/stash@{{0}} ({stash})\n"
        );
        assert_eq!(new_head_ids(&output), ["1111111"]);
        assert_eq!(bare_ids(&output), ["2222222"]);
        assert_eq!(fast_forward_id(&output), Some("3333333"));
        assert_eq!(
            pushed(&output),
            [Pushed {
                source: "topic",
                id: "4444444"
            }]
        );
        assert_eq!(dropped_stash_id(&output), Some(&*stash));
    }

    #[test]
    fn a_setting_may_follow_its_origin() {
        let settings = commit_settings("file:.git/config\tuser.name=A B\ncore.bare=false\n");
        assert_eq!(settings, [("user.name".to_owned(), "A B".to_owned())]);
    }
}
