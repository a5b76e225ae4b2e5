//! Pre-commit hooks that may rewrite the staged files.

use super::Git;
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::output::Message;
use crate::model::tree::Tree;

impl Git<'_, '_> {
    /// Doubts the staged files, where there is a sign of a hook that formats them.
    pub(super) fn doubt_hook_rewrites(&mut self, tree: &mut Tree) {
        let rewrites = |text: &[u8]| {
            let signs = pattern!(
                r"(?m)^[^#\n]*(?:--write|--fix|(?:gofmt|goimports|gofumpt)[^\n]* -w|\bgit add\b)"
            );
            signs.is_match(&String::from_utf8_lossy(text))
        };
        let world = self.world();
        let folders = self
            .config("core.hookspath")
            .into_iter()
            .chain([".git/hooks"]);
        let in_model = folders.filter_map(|folder| {
            world
                .get(&world.context.top.join(folder).join("pre-commit"))
                .bytes()
                .cloned()
        });
        let is_held = in_model.into_iter().any(|text| rewrites(&text));
        let is_installed = || {
            self.repository()
                .and_then(|repository| repository.hook("pre-commit"))
                .is_some_and(|text| rewrites(&text))
        };
        if self.flags.has(["-n", "--no-verify"])
            || !(Message::HookRewroteFiles.is_in(self.output()) || is_held || is_installed())
        {
            return;
        }
        let doubt = self.doubt(GitEffect::HookMayHaveRewritten);
        for path in tree.differences(&world.head_tree(), &world.context) {
            let committed = self.entry_in(tree, &path);
            if !committed.exists() {
                continue;
            }
            let was_whole = self.world().get(&path).same_as(&committed);
            self.shell.world.doubt(&path, &doubt);
            let rewritten = if was_whole {
                self.world().get(&path)
            } else {
                committed.doubted(&doubt)
            };
            self.set_staged(&path, rewritten.clone());
            tree.changes.insert_mut(path, rewritten);
        }
    }
}
