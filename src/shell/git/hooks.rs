//! Pre-commit hooks that may rewrite the staged files.

use super::Git;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::output::Message;
use crate::model::tree::Tree;
use crate::shell::programs::formatters::{
    HookFiles, HookReport, HookScript, Reach, lint_staged_ran, run_lint_staged, run_pre_commit,
};
use crate::shell::state::{Flow, OK};

/// Whether git went on to make the commit after its hook.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CommitResult {
    Made,
    Refused,
}

/// What a hook did with the staged files.
#[derive(Clone, Copy, PartialEq, Eq)]
enum HookEffect {
    /// The model has its changes to the working files, and it staged them.
    Staged,
    /// The model has its changes to the working files, and the commit lacks them.
    LeftUnstaged,
    Unknown,
}

struct InstalledHook {
    text: String,
    /// It is husky's, which runs only where someone has set husky up.
    may_be_inactive: bool,
}

impl Git<'_, '_> {
    /// Follows the pre-commit hook, and updates `tree` with what it staged.
    pub(super) fn run_commit_hook(&mut self, tree: &mut Tree, result: CommitResult) {
        if self.flags.has(["-n", "--no-verify"]) {
            return;
        }
        let hook = self.installed_hook();
        let (output, report) = (self.output(), HookReport::of(self.shell.record));
        let has_sign = Message::HookRewroteFiles.is_in(output) || lint_staged_ran(output);
        if hook.is_none() && !has_sign && !report.shows_hooks() {
            return;
        }
        let before = self.world().clone();
        let mut staged = tree.differences(&before.head_tree(), &before.context);
        staged.retain(|path| self.entry_in(tree, path).exists());
        let effect = self
            .follow_hook(hook, report, &staged, result)
            .unwrap_or(HookEffect::Unknown);
        if effect == HookEffect::LeftUnstaged {
            return;
        }
        let doubt = self.doubt(GitEffect::HookMayHaveRewritten);
        for path in staged {
            if effect == HookEffect::Unknown {
                self.shell.world.doubt(&path, &doubt);
            }
            let (was, is) = (before.get(&path), self.world().get(&path));
            if was.version == is.version {
                continue;
            }
            let committed = self.entry_in(tree, &path);
            let rewritten = if was.same_as(&committed) {
                is
            } else {
                // A hook that sets the unstaged part aside formats other bytes than we have.
                self.shell.world.doubt(&path, &doubt);
                committed.doubted(&doubt)
            };
            self.set_staged(&path, rewritten.clone());
            tree.changes.insert_mut(path, rewritten);
        }
    }

    fn follow_hook(
        &mut self,
        hook: Option<InstalledHook>,
        report: HookReport,
        staged: &[AbsPath],
        result: CommitResult,
    ) -> Flow<HookEffect> {
        let top = self.world().context.top.clone();
        let text = hook.as_ref().map_or("", |hook| &hook.text);
        let script = HookScript::read(self.world(), text, &top);
        let has = |sign: &regex::Regex| sign.is_match(script.text());
        let is_active = hook.as_ref().is_some_and(|hook| !hook.may_be_inactive);
        let effect_if = |was_followed| match was_followed {
            true => HookEffect::Staged,
            false => HookEffect::Unknown,
        };
        let (output, io) = (self.output(), self.io);

        if lint_staged_ran(output) {
            return run_lint_staged(self.shell, staged, io).map(effect_if);
        }
        if has(pattern!(r"(?m)^[^#\n]*lint-staged")) {
            let would_show =
                self.errors_are_shown() && !has(pattern!(r"lint-staged.* (?:-q|--quiet)"));
            if would_show && !is_active {
                return Ok(HookEffect::LeftUnstaged);
            }
            return self.run_unseen_lint_staged(staged).map(effect_if);
        }
        if report.shows_hooks() || has(pattern!(r"hook-impl|(?:pre-commit|prek) run")) {
            let report = match result {
                CommitResult::Made => HookReport::all_passed(),
                CommitResult::Refused => report,
            };
            let files = HookFiles::These(staged.to_vec());
            return Ok(match run_pre_commit(self.shell, &files, &report, io)? {
                true if result == CommitResult::Refused => HookEffect::LeftUnstaged,
                was_followed => effect_if(was_followed),
            });
        }
        let stages = has(pattern!(r"(?m)^[^#\n]*\bgit (?:add|update-index)\b"));
        if script.has_only_known_writers() {
            let reason = self.doubt(GitEffect::HookMayHaveRewritten).reason.clone();
            // The script picks its own files, so we only guess that they are the staged ones.
            script.apply(&mut self.shell.world, staged, "", &reason, Reach::Likely);
            return Ok(match stages {
                true => HookEffect::Staged,
                false => HookEffect::LeftUnstaged,
            });
        }
        let may_rewrite = stages
            || has(pattern!(r"(?m)^[^#\n]*(?:--write|--fix)"))
            || Message::HookRewroteFiles.is_in(output);
        Ok(match may_rewrite {
            true => HookEffect::Unknown,
            false => HookEffect::LeftUnstaged,
        })
    }

    /// Follows a lint-staged that the hook names, and of which the output shows nothing.
    fn run_unseen_lint_staged(&mut self, staged: &[AbsPath]) -> Flow<bool> {
        let (doubt, io) = (self.doubt(GitEffect::HookMayHaveRewritten), self.io);
        let mut was_followed = false;
        self.shell.uncertainly(&doubt, |shell| {
            was_followed = run_lint_staged(shell, staged, io)?;
            Ok(OK)
        })?;
        Ok(was_followed)
    }

    fn installed_hook(&self) -> Option<InstalledHook> {
        let world = self.world();
        let in_model = |folder: &str| {
            let path = world.context.top.join(folder).join("pre-commit");
            Some(world.get(&path).bytes()?.to_vec())
        };
        let active = self
            .config("core.hookspath")
            .and_then(in_model)
            .or_else(|| in_model(".git/hooks"))
            .or_else(|| self.repository()?.hook("pre-commit"));
        let may_be_inactive = active.is_none();
        let bytes = active.or_else(|| in_model(".husky"))?;
        Some(InstalledHook {
            text: String::from_utf8_lossy(&bytes).into_owned(),
            may_be_inactive,
        })
    }
}
