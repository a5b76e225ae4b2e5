//! Applies the client's hooks that may format a file after an edit: those that a transcript
//! records, and those that only the project's settings show.

use std::collections::HashMap;
use std::path::Path;

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::facts::HookRun;
use crate::facts::reason::FileReason;
use crate::model::entry::{Body, Entry};
use crate::model::version_id::VersionId;
use crate::shell::{self, HookScript, Reach};
use crate::sources::file_tools::{ConfiguredHook, HookTime};

/// The hooks that were applied to each file after its last edit.
#[derive(Default)]
pub(super) struct AppliedHooks(HashMap<AbsPath, Applied>);

struct Applied {
    /// The file as the edit left it.
    edited: Entry,
    runs: Vec<(HookRun, Reach)>,
    /// The file's version after them.
    version: VersionId,
}

pub fn may_rewrite(hook: &HookRun) -> bool {
    shell::may_format(&hook.command)
}

impl Engine<'_> {
    /// Call after a Write or an Edit.
    pub fn run_configured_hooks(&mut self, path: &AbsPath) {
        let runs = self.configured_hooks().into_iter().map(|hook| {
            let run = HookRun {
                command: hook.command,
                output: String::new(),
            };
            // Later edits in the same turn still see the unformatted file.
            let reach = match hook.time {
                HookTime::AfterEdit => Reach::Sure,
                HookTime::EndOfTurn => Reach::Unlikely,
            };
            (run, reach)
        });
        let runs: Vec<_> = runs.filter(|(run, _)| may_rewrite(run)).collect();
        if !runs.is_empty() {
            self.apply_hooks(path, self.world.get(path), runs);
        }
    }

    /// A recorded run takes the place of the one that the settings led us to assume, since its
    /// output may say that it changed nothing.
    pub fn hook_ran(&mut self, path: &AbsPath, hook: &HookRun) {
        let now = self.world.get(path);
        let applied = self.applied_hooks.0.remove(path);
        let (edited, mut runs) = match applied {
            Some(applied) if applied.version == now.version && !now.confirmed => {
                if applied.edited.version != now.version {
                    self.world.set(path, applied.edited.clone());
                }
                (applied.edited, applied.runs)
            }
            _ => (now, Vec::new()),
        };
        let recorded = (hook.clone(), Reach::Sure);
        match runs.iter_mut().find(|(run, _)| run.command == hook.command) {
            Some(assumed) => *assumed = recorded,
            None => runs.push(recorded),
        }
        self.apply_hooks(path, edited, runs);
    }

    /// The client says that a hook changed the file. That is no news if we applied a formatter's
    /// change, or doubt the file for one.
    pub fn hook_changed(&mut self, path: &AbsPath) {
        let now = self.world.get(path);
        let is_explained = self.applied_hooks.0.get(path).is_some_and(|applied| {
            let awaits_formatter = now.awaited_formatter().is_some();
            applied.version == now.version && (applied.edited.body != now.body || awaits_formatter)
        });
        if !is_explained {
            self.applied_hooks.0.remove(path);
            self.doubt(path, FileReason::HookChanged);
        }
    }

    fn apply_hooks(&mut self, path: &AbsPath, edited: Entry, runs: Vec<(HookRun, Reach)>) {
        let root = self.world.context.project.root.clone();
        for (run, reach) in &runs {
            let command = secrets::mask(&run.command).into_owned();
            let reason = FileReason::HookMayFormat { command }.into();
            let files = std::slice::from_ref(path);
            let script = HookScript::read(&self.world, &run.command, &root);
            script.apply(&mut self.world, files, &run.output, &reason, *reach);
        }
        let applied = Applied {
            edited,
            runs,
            version: self.world.get(path).version,
        };
        self.applied_hooks.0.insert(path.clone(), applied);
    }

    /// The hooks that the project's settings attach to the current call.
    fn configured_hooks(&mut self) -> Vec<ConfiguredHook> {
        let (tools, project) = (self.file_tools(), &self.world.context.project);
        if project.relative(&self.world.now.cwd).is_none() {
            return Vec::new();
        }
        let read = |name: &&'static str| match self.world.get(&project.root.join(name)).body {
            Body::Bytes(bytes) => Some(bytes.to_vec()),
            Body::Absent => None,
            // Local settings are not in git, so only a surviving checkout has them.
            _ => {
                let file = || {
                    self.host
                        .regular_file(&Path::new(&project.spelled).join(name))
                };
                let known = self.settings_on_disk.entry(name);
                known.or_insert_with(|| Some(file()?.bytes)).clone()
            }
        };
        let settings: Vec<Vec<u8>> = tools.settings_files().iter().filter_map(read).collect();
        tools.hooks_after(&self.world.now, &settings)
    }
}
