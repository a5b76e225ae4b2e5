//! What `git status` proves by leaving a file out.

use std::sync::Arc;

use chrono::TimeDelta;

use super::Git;
use crate::model::entry::{Doubt, Entry};
use crate::model::tree::Cloud;
use crate::paths::AbsPath;
use crate::text::pattern;

/// After longer than this, the user may have committed a change without our seeing it, which also leaves a file clean.
const RECENT: TimeDelta = TimeDelta::minutes(15);

impl Git<'_, '_> {
    /// A file that a command may have changed is unchanged after all, if git finds it as it is in the index.
    pub(super) fn clear_what_status_omits(&mut self) {
        if !self.status_names_all() {
            return;
        }
        let (world, output) = (self.world(), self.output());
        let is_recent = |doubt: &Doubt| doubt.reason.starts_with('`') && world.now.time - doubt.time <= RECENT;
        let is_omitted = |path: &AbsPath| {
            world.setting.in_checkout(path).is_some_and(|name| name.is_ascii() && !output.contains(name))
        };
        let cleared = |(path, work): (&AbsPath, &Entry)| {
            let staged = work
                .doubt
                .as_deref()
                .filter(|doubt| is_recent(doubt) && is_omitted(path))
                .map(|_| self.staged(path))?;
            let is_same = staged.sure_bytes().is_some() && staged.body == work.body && staged.mode == work.mode;
            is_same
                .then(|| (path.clone(), Entry { doubt: None, pieces: None, revision: staged.revision, ..work.clone() }))
        };
        let cleared: Vec<(AbsPath, Entry)> = world.work.changes_in(&world.setting.top).filter_map(cleared).collect();
        let is_lifted = |cloud: &Cloud| {
            let is_staged = world.git.index.clouds.iter().any(|other| other.doubt.revision == cloud.doubt.revision);
            !cloud.reach.creates
                && is_recent(&cloud.doubt)
                && cloud.reach.folder().is_within(&world.setting.top)
                && !is_staged
        };
        let kept: Vec<Cloud> = world.work.clouds.iter().filter(|cloud| !is_lifted(cloud)).cloned().collect();
        // The files that it does name keep the doubt that hung over them.
        let named = pattern!(r"(?m)^(?:\t[a-z ]+: +|[ MTARC][MT] )(?:.* -> )?(.+)$").captures_iter(output);
        let named = named.map(|found| world.setting.top.join(&super::commit::unquoted(&found[1])));
        let named: Vec<(AbsPath, Entry)> = named
            .map(|path| (path.clone(), world.get(&path)))
            .filter(|(path, entry)| entry.doubt.is_some() && !world.work.changes.contains_key(path))
            .collect();
        self.shell.world.work.clouds = Arc::new(kept);
        cleared.into_iter().chain(named).for_each(|(path, entry)| self.shell.world.set(&path, entry));
    }

    /// Whether the record holds all that this `git status` printed, and no other one's lines.
    fn status_names_all(&self) -> bool {
        let is_plain = self.flags.operands.is_empty()
            && self.flags.only("-s --short --porcelain -b --branch -u -a -l -n -o --untracked-files");
        let has_run = pattern!(r"(?m)^(?:On branch |HEAD detached |[ MAD?][ MD?] \S)").is_match(self.output());
        let is_sure =
            has_run && !self.shell.unsure && !self.output().contains("fatal: ") && !self.output().contains('\x1b');
        is_plain
            && is_sure
            && self.flags.value("--porcelain") != Some("v2")
            && self.output_is_shown()
            && self.is_only_run()
    }
}
