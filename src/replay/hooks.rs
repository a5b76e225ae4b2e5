//! Decides what a hook that ran after an edit may have done to the file.

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::facts::HookRun;
use crate::facts::reason::FileReason;
use crate::shell;

pub fn may_rewrite(path: &AbsPath, hook: &HookRun) -> bool {
    shell::may_format(&hook.command, &hook.output, path.extension())
}

impl Engine<'_> {
    /// Only hooks that pass `may_rewrite` enter the timeline, so each one raises a doubt.
    pub fn hook_ran(&mut self, path: &AbsPath, hook: &HookRun) {
        let command = hook.command.clone();
        self.doubt(path, FileReason::HookMayFormat { command });
    }
}
