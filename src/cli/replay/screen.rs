//! What the user reads after a replay: the answer first, and the next command last.

use std::collections::HashSet;
use std::path::Path;

use crate::base::secrets::Secret;
use crate::base::text::{count, grouped, one_line};
use crate::deliver::receipt::{self, FileRecord, Outcome};
use crate::model::status::FileStatus;
use crate::replay::Replay;
use anstyle::Style;

use super::formatters::{Tense, offer_heading, print_formatters};
use super::table::{self, Detail, command_to_run_again};
use super::{Args, lost};
use crate::api::Recovery;
use crate::api::report::{LossRecord, LossState, Report};
use crate::cli::advice::UNDO_HEADING;
use crate::cli::ui::{BAD, BOLD, COMMAND, DIM, DOUBT, GOOD, Ui};
use crate::cli::wording::{self, path_to_paste, place, screen_width, wrapped};
use crate::cli::{Common, moment};

/// Lines of any one list.
const SHOWN: usize = 4;

struct Screen<'a> {
    report: &'a Report,
    /// The files that git has, and the others. Incidental files are in neither.
    committed: Vec<&'a FileRecord>,
    uncommitted: Vec<&'a FileRecord>,
    args: &'a Args,
    replay: &'a Replay,
    /// The command that puts lost work back into the project's own folder, if there is any.
    undo: Option<String>,
    common: &'a Common,
    ui: &'a mut Ui,
}

pub fn print(report: &Report, args: &Args, recovery: &Recovery, common: &Common, ui: &mut Ui) {
    let standing = &report.standing;
    let (committed, uncommitted) = report
        .receipt
        .files
        .iter()
        .filter(|file| !standing.incidental.contains(&file.path))
        .partition(|file| standing.committed.contains(&file.path));
    let mut screen = Screen {
        report,
        committed,
        uncommitted,
        args,
        replay: &recovery.replay,
        undo: lost::undo_command(recovery, args, common),
        common,
        ui,
    };
    let is_all_in_git = screen.is_all_in_git();
    if is_all_in_git {
        screen.reassure();
    } else if !screen.has_only_commits_to_show() {
        screen.losses();
        lost::print_unrecovered(report, args, screen.replay, common, screen.ui);
        screen.headline();
        screen.tables();
        screen.notes();
        screen.formatters();
        screen.commands_to_run_again();
    }
    screen.displaced();
    screen.elsewhere();
    if args.commits.wanted() {
        report.history.print(screen.ui);
        screen.offer_to_commit_the_rest();
    }
    if !is_all_in_git {
        screen.next_step();
    }
}

pub fn warn_of_secrets(path: &str, secrets: &[Secret], ui: &mut Ui) {
    if let Some(secret) = secrets
        .iter()
        .max_by_key(|secret| (secret.from_prompt, std::cmp::Reverse(secret.line)))
    {
        let what = if secret.from_prompt {
            "holds a secret that was typed into a prompt"
        } else {
            "seems to hold a secret"
        };
        ui.warn(format!(
            "{path}:{} {what} ({}); check before you commit it",
            secret.line, secret.masked
        ));
    }
}

pub fn style_of(status: FileStatus) -> Style {
    match status {
        FileStatus::Exact => GOOD,
        FileStatus::Uncertain | FileStatus::Partial => DOUBT,
        FileStatus::Missing => BAD,
        FileStatus::Deleted => DIM,
    }
}

impl Screen<'_> {
    fn files(&self, test: impl Fn(&FileRecord) -> bool) -> usize {
        self.report
            .receipt
            .files
            .iter()
            .filter(|file| test(file))
            .count()
    }

    /// Whether the user can stop reading: git has every file and commit, and nothing was discarded.
    fn is_all_in_git(&self) -> bool {
        let report = self.report;
        let is_deleted = |file: &&FileRecord| file.status == FileStatus::Deleted;
        !self.committed.is_empty()
            && self.uncommitted.iter().all(is_deleted)
            && report.losses.is_empty()
            && report.unrecovered.is_empty()
            && self.undo.is_none()
            && report.lost_commits == 0
            && report.receipt.aside.is_empty()
            && report.inner_worktrees.is_empty()
            && report.warnings.is_empty()
    }

    /// Whether only a branch was asked for, and "0 files" would be all there is to say of the files.
    fn has_only_commits_to_show(&self) -> bool {
        let report = self.report;
        report.out.is_none()
            && self.args.commits.worktree.is_none()
            && report.losses.is_empty()
            && report.unrecovered.is_empty()
            && self.files(|file| file.status != FileStatus::Deleted) == 0
    }

    fn is_filtered(&self) -> bool {
        let args = self.args;
        !args.include.is_empty() || !args.exclude.is_empty() || args.since.is_some()
    }

    fn reassure(&mut self) {
        let report = self.report;
        let files = match self.committed.len() {
            1 => "the file".to_owned(),
            all => format!("all {}", count(all, "file")),
        };
        let sessions = sessions_of(report);
        let headline = match &self.args.until {
            _ if self.is_filtered() => format!("Git has {files} that you chose."),
            Some(until) => format!("Nothing was lost by {}: git has {files}.", until.text),
            None => format!("Nothing was lost: git has {files} that {sessions} changed."),
        };
        self.ui.styled(&[(GOOD.bold(), &headline)]);
        if let Some(out) = &report.out {
            let verb = if report.dry_run { "would go" } else { "went" };
            let out = place(out);
            let out = out.trim_end_matches('/');
            self.ui.line(format!("A copy {verb} into {out}/ anyway."));
        }
        let doubted = self.doubted_but_committed();
        if report.dry_run {
            self.ui.line("");
            table::print(&self.committed, Detail::EveryFile, self.ui);
        } else if doubted > 0 {
            let files = count(doubted, "file");
            self.ui.line(format!(
                "{files} in that copy may be wrong, so use the versions in git."
            ));
        }
    }

    fn doubted_but_committed(&self) -> usize {
        let is_doubted = |file: &&&FileRecord| file.status != FileStatus::Exact;
        self.committed.iter().filter(is_doubted).count()
    }

    /// The files to lead with: those that git does not have, if there are any.
    fn leading_files(&self) -> Vec<&FileRecord> {
        if self.has_two_parts() {
            self.uncommitted.clone()
        } else {
            [&self.uncommitted[..], &self.committed].concat()
        }
    }

    fn has_two_parts(&self) -> bool {
        let is_kept = |file: &&FileRecord| file.status != FileStatus::Deleted;
        !self.committed.is_empty() && self.uncommitted.iter().any(is_kept)
    }

    fn losses(&mut self) {
        let mut lost: Vec<&LossRecord> = self
            .report
            .losses
            .iter()
            .filter(|loss| loss.state == LossState::Lost)
            .collect();
        if lost.is_empty() {
            return;
        }
        self.ui.styled(&[(
            DOUBT.bold(),
            "Uncommitted work was discarded, and is not in these files:",
        )]);
        lost.sort_by_key(|loss| std::cmp::Reverse(loss.lines));
        for loss in lost.iter().take(SHOWN) {
            let (time, size) = (moment::short(loss.time), size_of(loss));
            let what = one_line(
                &loss.what,
                screen_width().saturating_sub(time.len() + size.len() + 12),
            );
            self.ui
                .line(format!("  {:>2}  {time}  {what}  ({size})", loss.number));
        }
        self.more(lost.len(), 6);
        self.ui.line("");
    }

    fn headline(&mut self) {
        let report = self.report;
        let leading = self.leading_files();
        let back = leading.iter().filter(|file| file.sha256.is_some()).count();
        let is_kept = |file: &&&FileRecord| file.status != FileStatus::Deleted;
        let all = leading.iter().filter(is_kept).count();
        let sessions = sessions_of(report);
        let mut files = if back == all {
            count(all, "file")
        } else {
            format!("{} of {}", grouped(back), count(all, "file"))
        };
        if report.repository.is_some()
            && all > 0
            && (self.has_two_parts() || self.committed.is_empty())
        {
            files += " not in git";
        }
        let headline = match &report.out {
            _ if report.receipt.files.is_empty() && self.is_filtered() => {
                format!("None of the files that {sessions} changed match the filters")
            }
            _ if report.receipt.files.is_empty() => format!("{sessions} left no changed files"),
            None => format!("Replayed {files} from {sessions}"),
            Some(out) => format!(
                "{} {files} from {sessions} into {}/",
                if report.dry_run {
                    "Would recover"
                } else {
                    "Recovered"
                },
                place(out).trim_end_matches('/')
            ),
        };
        for line in wrapped(&headline, screen_width()) {
            self.ui.styled(&[(BOLD, &line)]);
        }
        for loss in &report.losses {
            let (what, time) = (one_line(&loss.what, 36), moment::short(loss.time));
            match loss.state {
                LossState::StoppedBefore => self.ui.line(format!(
                    "They are as they were just before {what} ({time})."
                )),
                LossState::Undone => self
                    .ui
                    .line(format!("What {what} discarded is back: {}.", size_of(loss))),
                LossState::Lost | LossState::Later => {}
            }
        }
        if !report.receipt.files.is_empty() {
            self.ui.line("");
        }
    }

    fn tables(&mut self) {
        // A dry run is there to show every file.
        let detail = if self.report.dry_run {
            Detail::EveryFile
        } else {
            Detail::Summary
        };
        if !self.has_two_parts() {
            let all = [&self.uncommitted[..], &self.committed].concat();
            return table::print(&all, detail, self.ui);
        }
        table::print(&self.uncommitted, detail, self.ui);
        if detail == Detail::EveryFile {
            self.ui.line("");
            self.ui.line("Already in git:");
            table::print(&self.committed, detail, self.ui);
        }
    }

    /// Notes under the table: what git has, where the fragments are, and what else is in doubt.
    fn notes(&mut self) {
        let report = self.report;
        let mut notes = Vec::new();
        if report.repository.is_none() && self.files(|file| file.status == FileStatus::Partial) > 0
        {
            notes.push(
                "No repository was found. Name a clone with --repo PATH, and git can complete the partial files.".to_owned(),
            );
        }
        let committed = count(self.committed.len(), "other file");
        match self.doubted_but_committed() {
            _ if self.committed.is_empty() => {}
            _ if !self.has_two_parts() => notes.push("All of these files are already in git.".to_owned()),
            _ if report.dry_run => {}
            0 => notes.push(format!("Also recovered: {committed}, already in git.")),
            doubted => notes.push(format!(
                "Also recovered: {committed}, already in git. {doubted} of those copies may be wrong, so use the versions in git."
            )),
        }
        if !report.standing.incidental.is_empty() && !self.args.full {
            notes.push(format!(
                "Not listed: {} that a checkout, an install or a build changed; --json has them.",
                count(report.standing.incidental.len(), "file")
            ));
        }
        if self.files(|file| file.fragments.is_some()) > 0
            && let Some(out) = &report.out
        {
            notes.push(format!(
                "The recorded lines and edits of incomplete files are in {}/",
                place(out.join(receipt::FOLDER).join("fragments"))
            ));
        }
        notes.extend(report.unlisted_doubts.first().map(|reason| {
            format!("Files that no session edited may have changed too. For each, {reason}.")
        }));
        let needing_python = self.files(|file| file.needs_python);
        if needing_python > 0 {
            notes.push(format!("Python scripts changed {}, and this build cannot replay those. Use a release binary, or install with `--features python`.", count(needing_python, "file")));
        }
        if !notes.is_empty() {
            self.ui.line("");
        }
        notes
            .iter()
            .flat_map(|note| wrapped(note, screen_width()))
            .for_each(|line| self.ui.line(line));
    }

    /// Whole and oldest first, since a later command may need what an earlier one made.
    fn commands_to_run_again(&mut self) {
        let mut made: Vec<_> = self
            .uncommitted
            .iter()
            .filter_map(|file| Some((file.reason_time, command_to_run_again(file)?)))
            .collect();
        made.sort();
        let mut seen = HashSet::new();
        made.retain(|(_, command)| seen.insert(*command));
        if made.is_empty() {
            return;
        }
        self.ui.line("");
        self.ui.line(if made.len() == 1 {
            "A session made the missing files with this command. Check it, then run it again:"
        } else {
            "These commands made the missing files. Check them, then run them in this order:"
        });
        for (_, command) in made {
            let mut lines = command.lines();
            self.ui.command(lines.next().unwrap_or_default());
            // An indent would become part of a here-document or a quoted string.
            lines.for_each(|line| self.ui.styled(&[(COMMAND, line)]));
        }
    }

    /// What the formatters did, or what they could do.
    fn formatters(&mut self) {
        let tense = match self.report.dry_run {
            true => Tense::WouldRun,
            false => Tense::Ran,
        };
        print_formatters(&self.report.receipt.formatters, tense, self.ui);
        let waiting = self.files(|file| file.needs_formatter.is_some());
        if waiting == 0 || self.args.run_formatters {
            return;
        }
        let mut flags = self.args.words_for_same_files();
        flags.push("--run-formatters".to_owned());
        if let Some(out) = &self.report.out {
            // The files in the first folder would differ, and stay.
            let root = &self.replay.world.context.project.root;
            let out = match out.file_name() {
                _ if self.report.dry_run => out.to_string_lossy().into_owned(),
                Some(_) => format!("{}-formatted", out.components().as_path().display()),
                None => format!("../{}-formatted", root.name()),
            };
            flags.extend(["--out".to_owned(), out]);
        }
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        self.step(&offer_heading(waiting), &self.again(&flags));
    }

    /// Files that could not take their own place, and those that `--force` replaced.
    fn displaced(&mut self) {
        let (report, Some(out)) = (self.report, &self.report.out) else {
            return;
        };
        let kinds = [
            (
                Outcome::Kept,
                "A different file was already there, and was kept (--force replaces it). The recovered one is in:",
            ),
            (
                Outcome::NameTaken,
                "A file could not be written under its own name. It is in:",
            ),
            (
                Outcome::UnsafeLink,
                "A link would lead out of that folder. Its target is noted in:",
            ),
        ];
        for (outcome, heading) in kinds {
            let files = report
                .receipt
                .files
                .iter()
                .filter(|file| file.outcome == Some(outcome));
            self.list(
                heading,
                &files
                    .filter_map(|file| Some(place(out.join(file.written.as_ref()?))))
                    .collect::<Vec<_>>(),
            );
        }
        let replaced = count(
            self.files(|file| file.outcome == Some(Outcome::Replaced)),
            "differing file",
        );
        match &report.saved_in {
            Some(saved) => self.step(
                &format!("Replaced {replaced}. To put the old files back:"),
                &format!("cp -RPp {}/. {}", path_to_paste(saved), path_to_paste(out)),
            ),
            None if !replaced.starts_with('0') => self.list(
                &format!("Would replace {replaced}, after saving the old files in:"),
                &[place(out.join(receipt::FOLDER).join("replaced"))],
            ),
            None => {}
        }
    }

    /// Work that is not part of the project's final state.
    fn elsewhere(&mut self) {
        let report = self.report;
        let out = report.out.as_deref();
        let aside = report.receipt.aside.iter().map(|aside| {
            let folder = out
                .map(|out| format!(" in {}/", place(out.join(&aside.folder))))
                .unwrap_or_default();
            format!(
                "{}: {}{folder}",
                aside.name,
                count(aside.files.len(), "file")
            )
        });
        self.list(
            "Other work was left in a stash, on another branch or unsaved:",
            &aside.collect::<Vec<_>>(),
        );
        self.package_commands();
        self.list(
            "Written outside the project, so not recovered (`ccrecover history` shows them):",
            &report.outside.iter().map(place).collect::<Vec<_>>(),
        );
        let replays = report
            .inner_worktrees
            .iter()
            .map(|path| wording::replay(self.common, path, &[]));
        self.list(
            "Work in Claude Code's own worktrees is recovered separately:",
            &replays.collect::<Vec<_>>(),
        );
    }

    fn next_step(&mut self) {
        let (report, args) = (self.report, self.args);
        let largest = report
            .losses
            .iter()
            .filter(|loss| loss.state == LossState::Lost)
            .max_by_key(|loss| loss.lines);
        let handled_one = report
            .losses
            .iter()
            .any(|loss| loss.state != LossState::Lost);
        let wants_commits = report.lost_commits > 0 && !args.commits.wanted();
        if wants_commits {
            let commits = if report.lost_commits == 1 {
                "1 commit was lost too. To rebuild it:".to_owned()
            } else {
                format!(
                    "{} commits were lost too. To rebuild them:",
                    report.lost_commits
                )
            };
            let branch = format!(
                "recovered/{}",
                self.replay
                    .world
                    .git
                    .branch
                    .as_deref()
                    .unwrap_or("work")
                    .rsplit('/')
                    .next()
                    .unwrap_or_default()
            );
            let out = report
                .out
                .as_deref()
                .map(Path::to_string_lossy)
                .unwrap_or_default();
            self.step(
                &commits,
                &self.again(&if report.repository.is_some() {
                    ["--commits", "--branch", &branch]
                } else {
                    ["--commits", "--out", &out]
                }),
            );
        }
        if let Some(undo) = self.undo.clone() {
            self.step(UNDO_HEADING, &undo);
        } else if let Some(loss) = largest.filter(|_| !handled_one) {
            let number = loss.number.to_string();
            let flags = &["--undo-loss", &number][..if report.losses.len() == 1 { 1 } else { 2 }];
            let name = self.replay.world.context.project.root.name();
            let out = wording::out_flag(&format!("{name}-loss-undone"));
            let out: Vec<&str> = out.iter().map(String::as_str).collect();
            self.step(
                "To bring the discarded work back and keep the later work:",
                &self.again(&[flags, &out].concat()),
            );
        } else if let Some(out) = report
            .out
            .as_ref()
            .filter(|_| report.receipt.complete && !wants_commits)
        {
            self.step(
                "To check the files:",
                &format!("ccrecover verify {}", path_to_paste(out)),
            );
        }
    }

    fn offer_to_commit_the_rest(&mut self) {
        let history = &self.report.history;
        let is_wanted = history.rest.is_none() && !self.report.dry_run;
        if let Some(worktree) = history.worktree.as_ref().filter(|_| is_wanted)
            && !self.replay.world.uncommitted().is_empty()
        {
            let mut flags = self.args.words_for_same_files();
            flags.extend(["--worktree", worktree, "--commit-rest"].map(str::to_owned));
            let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
            self.ui
                .line("Or to commit the uncommitted work as it is, ready for a pull request:");
            self.ui.command(&self.again(&flags));
        }
    }

    /// This replay's command, with other flags.
    fn again(&self, flags: &[&str]) -> String {
        let mut words = vec!["replay".to_owned()];
        words.extend(
            self.args
                .named
                .iter()
                .filter(|name| Path::new(name).is_file())
                .cloned(),
        );
        words.extend(
            self.args
                .selection
                .words(&self.replay.world.context.project),
        );
        words.extend(
            self.args
                .until
                .iter()
                .flat_map(|until| ["--until".to_owned(), until.text.clone()]),
        );
        words.extend(
            self.args
                .run_formatters
                .then(|| "--run-formatters".to_owned()),
        );
        words.extend(flags.iter().map(|flag| (*flag).to_owned()));
        wording::ccrecover(self.common, &words)
    }

    fn step(&mut self, heading: &str, command: &str) {
        self.ui.line("");
        self.ui.line(heading);
        self.ui.command(command);
    }

    /// Manifests come first, since a lock file is made from its manifest. No command is cut short.
    fn package_commands(&mut self) {
        let mut files: Vec<_> = self.report.receipt.files.iter().collect();
        files.sort_by_key(|file| file.path.contains("lock") || file.path.ends_with(".sum"));
        let mut commands: Vec<&String> = files.iter().flat_map(|file| &file.restore_with).collect();
        commands.dedup();
        if !commands.is_empty() {
            self.ui.line("");
            self.ui.line(
                "To regenerate the manifests and lock files, run these in the project's root:",
            );
        }
        for command in commands {
            self.ui.line(format!(
                "  {}",
                crate::base::text::escape_control_chars(command)
            ));
        }
    }

    fn list(&mut self, heading: &str, items: &[String]) {
        if !items.is_empty() {
            self.ui.line("");
            wrapped(heading, screen_width())
                .iter()
                .for_each(|line| self.ui.line(line));
            items
                .iter()
                .take(SHOWN)
                .for_each(|item| self.ui.line(format!("  {item}")));
            self.more(items.len(), 2);
        }
    }

    fn more(&mut self, all: usize, indent: usize) {
        if all > SHOWN {
            self.ui.styled(&[(
                DIM,
                &format!(
                    "{:indent$}and {} more; --json lists them",
                    "",
                    grouped(all - SHOWN)
                ),
            )]);
        }
    }
}

fn size_of(loss: &LossRecord) -> String {
    format!(
        "{}, {}",
        count(loss.files.len(), "file"),
        count(loss.lines, "line")
    )
}

/// As in `2 sessions`. With none, the replay rests on an editor's history alone.
fn sessions_of(report: &Report) -> String {
    match report.receipt.sessions.len() {
        0 => "your editor".to_owned(),
        sessions => count(sessions, "session"),
    }
}
