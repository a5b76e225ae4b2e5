//! Checks the model against what git printed about a change: its totals, the rows of a diffstat,
//! and the blob ids of a patch.

use std::sync::Arc;

use super::{Git, Location};
use crate::base::patch::{self, FilePatch, Placement};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::line_counts::Counting;
use crate::git::output::{Rename, StatRow, Totals, stat_rows, totals_in};
use crate::model::checkout::CommitRef;
use crate::model::entry::{Blob, Body, Doubt, Entry, Source};
use crate::model::hints::Hint;
use crate::model::line_counts::ComparedFile;
use crate::model::tree::{HOLE, Tree};

/// With fewer digits, a blob id could match by chance.
const SHORTEST_ID: usize = 7;

/// Where the new side of a diff lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Disk,
    Index,
    Commit(CommitRef),
}

/// The two sides of a diff.
pub struct Comparison {
    pub old: Tree,
    pub new: Side,
}

impl Git<'_, '_> {
    /// Checks the commit at HEAD, which was just made.
    pub(super) fn check_commit_totals(&mut self, printed: Totals, renames: &[Rename]) {
        let head = self.world().git.head;
        let CommitRef::Session(index) = head else {
            return;
        };
        let comparison = Comparison {
            old: self.world().tree_of(self.world().parent_of(head)),
            new: Side::Commit(head),
        };
        let unseen_files = self.check_totals(&comparison, printed, renames);
        let git = &mut self.shell.world.git;
        git.update_commit(index, |commit| commit.unseen_files = unseen_files);
    }

    /// Returns how many more files git counted than the model has.
    fn check_totals(
        &mut self,
        comparison: &Comparison,
        printed: Totals,
        renames: &[Rename],
    ) -> usize {
        let new = self.tree_at(comparison.new);
        let world = &mut self.shell.world;
        let mismatch = world.compare_totals(&comparison.old, &new, printed, renames);
        let doubt = self.doubt(GitEffect::CountedOtherTotals);
        for file in mismatch.suspects.iter().filter(|file| file.new.exists()) {
            self.doubt_on_side(comparison.new, &file.path, &doubt);
        }
        mismatch.unseen_files
    }

    /// The line of totals in the record, if only this command can have printed one.
    pub(super) fn own_totals(&self) -> Option<Totals> {
        let others = pattern!(r"stat\b|\bgit (?:\S+ )*?(?:merge|pull|cherry-pick|revert)\s");
        let [totals] = totals_in(self.output())[..] else {
            return None;
        };
        let is_own = self.is_only_run() && !others.is_match(&self.shell.record.text);
        is_own.then_some(totals)
    }

    /// Uses the output of a `git diff` or `git show`.
    pub(super) fn check_printed_diff(&mut self) {
        let is_usable = self.location == Location::Ours
            && !self.shell.control.is_unsure()
            && !self.flags.operands.iter().any(|word| word.contains(HOLE));
        if !is_usable {
            return;
        }
        let (has_stat, has_patch) = (self.is_only_stat(), self.is_only_patch());
        let Some(comparison) = (has_stat || has_patch).then(|| self.comparison()).flatten() else {
            return;
        };
        // A patch of the working files is checked after the call, along with its other sightings.
        if has_patch && comparison.new != Side::Disk {
            for patch in patch::parse(self.output()) {
                self.check_blob_id(&comparison, &patch);
            }
        }
        if has_stat {
            self.check_stat(&comparison);
        }
    }

    fn is_only_stat(&self) -> bool {
        let prints_rows = pattern!(concat!(
            r"--(?:num)?stat\b|\bdone\b|\bxargs\b",
            r"|\bgit (?:-C \S+ )?(?:merge|pull|rebase|stash show)(?:\s|$)",
        ));
        self.flags.has(["--stat", "--numstat"])
            && prints_rows.find_iter(&self.shell.record.text).count() == 1
    }

    fn is_only_patch(&self) -> bool {
        let prints_patch = pattern!(r"\bgit (?:-C \S+ )?(?:diff|show|log .*-p)\b|\bgh pr diff\b");
        self.is_only_run()
            && self.output().contains("\nindex ")
            && prints_patch.find_iter(&self.shell.record.text).count() == 1
    }

    /// `None` if a side is not known, or if a flag changes what git counts.
    fn comparison(&self) -> Option<Comparison> {
        let is_plain = self.flags.only([
            "--cached",
            "--staged",
            "--stat",
            "--numstat",
            "--summary",
            "-p",
            "--patch",
            "--oneline",
            "--format",
            "--pretty",
            "--no-color",
            "--no-ext-diff",
        ]);
        if !is_plain {
            return None;
        }
        let (revisions, _) = self.split_operands(|_, word| self.is_revision(word));
        if self.name == "diff" {
            return self.compared_sides(revisions);
        }
        let commit = match revisions {
            [] => self.world().git.head,
            [word] => self.history().resolve_exactly(word)?,
            _ => return None,
        };
        let [parent] = self.history().parents(commit)[..] else {
            return None;
        };
        Some(Comparison {
            old: self.world().tree_of(parent),
            new: Side::Commit(commit),
        })
    }

    pub(super) fn tree_at(&self, side: Side) -> Tree {
        match side {
            Side::Disk => self.world().work.clone(),
            Side::Index => self.world().git.index.clone(),
            Side::Commit(commit) => self.world().tree_of(commit),
        }
    }

    fn check_stat(&mut self, comparison: &Comparison) {
        let (old, new) = (&comparison.old, self.tree_at(comparison.new));
        let rows = stat_rows(self.output());
        let known = new.candidates(old, &self.world().context);
        let mut listed = Vec::new();
        for row in &rows {
            let path = if row.is_shortened {
                let mut fitting = known.iter().filter(|path| path.ends_with(&row.name));
                fitting.next().filter(|_| fitting.next().is_none()).cloned()
            } else {
                Some(self.world().context.top.join(&row.name))
            };
            if let Some(path) = path {
                let file = self.world().file_change(old, &new, &path);
                self.check_row(comparison.new, &file, row);
                listed.push(path);
            }
        }
        let is_complete = totals_in(self.output())
            .iter()
            .any(|totals| totals.files == rows.len());
        let (_, words) = self.split_operands(|_, word| self.is_revision(word));
        let spec = self.pathspec_or_all(words);
        let may_be_listed = |path: &AbsPath| rows.iter().any(|row| path.ends_with(&row.name));
        for path in known.iter().filter(|_| is_complete) {
            if spec.matches(path) && !listed.contains(path) && !may_be_listed(path) {
                let file = self.world().file_change(old, &new, path);
                if !file.is_change() {
                    self.shell.world.counts_agree(&file);
                }
            }
        }
    }

    fn check_row(&mut self, side: Side, file: &ComparedFile, row: &StatRow) {
        let Some(lines) = row.lines.filter(|lines| *lines > 0) else {
            return;
        };
        let is_ours = self.world().context.in_checkout(&file.path).is_some()
            && !self.world().is_in_other_repository(&file.path);
        if !is_ours || file.counts(Counting::Default).is_none() {
            return;
        }
        let is_match = |counting| {
            file.counts(counting)
                .is_some_and(|own| own.added + own.removed == lines)
        };
        if Counting::ALL.into_iter().any(is_match) {
            return self.shell.world.counts_agree(file);
        }
        // After a commit that we missed, `HEAD~2` is another commit than the model takes it for.
        if self
            .flags
            .operands
            .iter()
            .any(|word| word.contains(['~', '^']))
        {
            return;
        }
        if file.new.doubt.is_some() {
            let world = &mut self.shell.world;
            world.note_hint(&file.path, &file.new, Hint::Differs);
            if world.get(&file.path).version == file.new.version {
                world.single_out(&file.path);
            }
        } else if file.is_sure() && (file.new.exists() || file.old.is_absent()) {
            let doubt = self.doubt(GitEffect::CountedOtherLines);
            self.doubt_on_side(side, &file.path, &doubt);
        }
    }

    /// Doubts a file that git showed to be wrong, and all that was made of it since: later commits,
    /// the index and the working file.
    fn doubt_on_side(&mut self, side: Side, path: &AbsPath, doubt: &Arc<Doubt>) {
        let wrong = self.entry_in(&self.tree_at(side), path);
        let mut doubted = wrong.doubted(doubt);
        if !doubted.exists() {
            doubted.body = Body::ExistsUnread;
        }
        let corrected = |entry: Entry| {
            if entry.same_as(&wrong) {
                doubted.clone()
            } else {
                entry.doubted(doubt)
            }
        };
        let world = &mut self.shell.world;
        if let Side::Commit(commit) = side {
            let line: Vec<_> = world.git.made_line(world.git.head).collect();
            let Some(depth) = line.iter().position(|&at| CommitRef::Session(at) == commit) else {
                return;
            };
            let is_proven = |&at: &_| world.git.id_of(CommitRef::Session(at)).is_some();
            if line[..=depth].iter().any(is_proven) {
                return;
            }
            for &at in &line[..=depth] {
                let entry = corrected(world.git.commits[at].tree.get(&world.context, path));
                world.git.update_commit(at, |commit| {
                    commit.tree.changes.insert_mut(path.clone(), entry);
                });
            }
        }
        if side != Side::Disk {
            let staged = corrected(world.git.index.get(&world.context, path));
            world.git.index.changes.insert_mut(path.clone(), staged);
        }
        let work = world.get(path);
        // A later version that was seen whole does not inherit the fault.
        if work.same_as(&wrong) || (work.exists() && !work.confirmed) {
            let work = corrected(work);
            world.note_hint(path, &work, Hint::Differs);
            world.set(path, work);
        }
    }

    /// A patch's `index` line names the blob of its new side, which proves every byte of it.
    fn check_blob_id(&mut self, comparison: &Comparison, patch: &FilePatch) {
        let name = patch.new.as_deref().and_then(|new| new.strip_prefix("b/"));
        let (Some(name), Some((_, digits))) = (name, &patch.blobs) else {
            return;
        };
        let (context, new) = (self.world().context.clone(), self.tree_at(comparison.new));
        let path = context.top.join(name);
        let (own, work) = (self.entry_in(&new, &path), self.world().get(&path));
        let is_open = own.version.is_changed() && own.version == work.version;
        if digits.len() < SHORTEST_ID || !is_open || work.sure_bytes().is_some() {
            return;
        }
        let old = self.entry_in(&comparison.old, &path);
        let old = old.bytes().map_or(&[][..], |bytes| bytes);
        let patched = patch::apply(old, &patch.hunks, Placement::Stated).map(Blob::from);
        let mut candidates = work.bytes().cloned().into_iter().chain(patched);
        let Some(bytes) = candidates.find(|bytes| bytes.id(context.format()).starts_with(digits))
        else {
            return;
        };
        // The blob lacks the carriage returns that the working file may have.
        if work
            .bytes()
            .is_some_and(|own| *own != bytes && own.contains(&b'\r'))
        {
            return;
        }
        let is_own = work.bytes() == Some(&bytes);
        let learned = Entry {
            source: if is_own {
                work.source
            } else {
                Source::Sighting
            },
            body: Body::Bytes(bytes),
            ..work.confirmed()
        };
        self.shell.world.refine_version(&path, learned);
    }

    /// The wrapper rtk answers `git add` with the totals of all that is staged.
    pub(super) fn check_staged_totals(&mut self) {
        let has_own_answer = pattern!(r"(?m)^ok(?: ✓)? \d+ files? changed").is_match(self.output());
        if let Some(printed) = self.own_totals().filter(|_| has_own_answer) {
            let comparison = Comparison {
                old: self.world().head_tree(),
                new: Side::Index,
            };
            self.check_totals(&comparison, printed, &[]);
        }
    }
}
