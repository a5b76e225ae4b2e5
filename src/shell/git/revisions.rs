//! The revisions that a command's words and output name.

use super::Git;
use super::history::Resolved;
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::output::new_head_ids;
use crate::model::checkout::CommitRef;

impl Git<'_, '_> {
    /// The commit that git said HEAD had moved to.
    pub(super) fn announced_head(&self) -> Option<CommitRef> {
        let ids = new_head_ids(self.output());
        let is_ours = ids.len() == 1 && self.is_only_run() && !self.is_quiet();
        self.world()
            .commit_with_id(ids.first().filter(|_| is_ours)?)
    }

    /// The commit that a word names. For an unknown one, it adds a placeholder commit whose files
    /// are in doubt.
    pub(super) fn resolve_or_placeholder(&mut self, word: &str) -> Resolved {
        self.history().resolve(word).unwrap_or_else(|| {
            let doubt = self.doubt(GitEffect::TakenFromMissingCommit);
            Resolved::sure(self.shell.world.foreign_commit(word, &doubt))
        })
    }

    /// Whether a word before any `--` is a revision and not a path.
    pub(super) fn is_revision(&self, word: &str) -> bool {
        let path = self.shell.path(word);
        let is_there = self.world().get(&path).exists()
            || self.staged(&path).exists()
            || self.world().is_folder(&path) == Some(true);
        let looks_like_a_file = pattern!(r"^[./:]|\.[A-Za-z]\w*$|[*?]|/$").is_match(word);
        let is_range = pattern!(r"[^./]\.\.\.?(?:[^/]|$)").is_match(word);
        is_range || self.history().resolve(word).is_some() || !(is_there || looks_like_a_file)
    }
}
