//! The names and dates that a command gives to a commit.

use super::Git;
use crate::model::checkout::{CommitRef, SessionCommit, SignatureOverrides};
use crate::model::tree::HOLE;
use crate::shell::state::GUESS;

impl Git<'_, '_> {
    /// The names and dates that flags and variables set for `commit`.
    pub(super) fn signature_overrides(&self, commit: &SessionCommit) -> SignatureOverrides {
        let flag = |name: &str| {
            self.flags
                .value(name)
                .filter(|value| !value.contains(HOLE))
                .map(str::to_owned)
        };
        // An amended or copied commit keeps its author, whatever the variables say.
        let unless_kept = |value: Option<String>| value.filter(|_| commit.amends.is_none());
        SignatureOverrides {
            author: flag("--author")
                .filter(|author| author.contains('<'))
                .or_else(|| unless_kept(self.identity("AUTHOR"))),
            author_date: flag("--date")
                .or_else(|| unless_kept(self.environment("GIT_AUTHOR_DATE"))),
            committer: self.identity("COMMITTER"),
            committer_date: self.environment("GIT_COMMITTER_DATE"),
        }
    }

    /// The `Name <address>` of a `role`, which is `AUTHOR` or `COMMITTER`. `None` unless the
    /// command set at least one half and the other half is known.
    pub(super) fn identity(&self, role: &str) -> Option<String> {
        let chosen = |variable: &str, key: &str| {
            self.environment(&format!("GIT_{role}_{variable}"))
                .or_else(|| self.settings.get(key).cloned())
        };
        let usual = |key: &str| self.config_or_repository(key);
        let (name, email) = (chosen("NAME", "user.name"), chosen("EMAIL", "user.email"));
        name.as_ref().or(email.as_ref())?;
        Some(format!(
            "{} <{}>",
            name.or_else(|| usual("user.name"))?.trim(),
            email.or_else(|| usual("user.email"))?.trim()
        ))
    }

    /// The name for `--signoff`. A wrong guess is safe: the commit's id then fails to match.
    pub(super) fn likely_committer(&self) -> String {
        let configured = || {
            let value = |key: &str| self.config_or_repository(key);
            Some(format!(
                "{} <{}>",
                value("user.name")?,
                value("user.email")?
            ))
        };
        let of_last_commit = || {
            let git = &self.world().git;
            let first = git
                .made_line(git.head)
                .last()
                .map_or(git.head, |index| git.commits[index].parent);
            let CommitRef::Real(id) = first else {
                return None;
            };
            Some(self.repository()?.commit(id)?.author.who.clone())
        };
        self.identity("COMMITTER")
            .or_else(configured)
            .or_else(of_last_commit)
            .unwrap_or_else(|| HOLE.to_string())
    }

    fn environment(&self, name: &str) -> Option<String> {
        let value = self.shell.scope.variables.get(name)?.first()?;
        (value.is_sure() && !value.text.is_empty()).then(|| value.text.replace(GUESS, ""))
    }

    fn config_or_repository(&self, key: &str) -> Option<String> {
        self.config(key)
            .map(str::to_owned)
            .or_else(|| self.repository()?.main.config(key))
    }
}
