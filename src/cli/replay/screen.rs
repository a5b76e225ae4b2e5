//! What the user reads after a replay: the answer first, and the next command last.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::secrets::Secret;
use crate::base::text::{count, grouped, one_line};
use crate::deliver::receipt::{self, FileRecord, Outcome};
use crate::model::status::FileStatus;
use crate::replay::Replay;
use crate::replay::report::InGit;
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Args;
use crate::api::report::{LossRecord, LossState, Report};
use crate::cli::ui::{BAD, BOLD, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{self, WIDTH, path_to_paste, place, wrapped};
use crate::cli::{Common, moment};

/// Lines of any one list.
const SHOWN: usize = 4;
/// The columns of a row's status and count.
const LABEL_WIDTH: usize = 18;

struct Screen<'a> {
    report: &'a Report,
    args: &'a Args,
    replay: &'a Replay,
    common: &'a Common,
    ui: &'a mut Ui,
}

pub fn print(report: &Report, args: &Args, replay: &Replay, common: &Common, ui: &mut Ui) {
    let mut screen = Screen {
        report,
        args,
        replay,
        common,
        ui,
    };
    screen.losses();
    screen.headline();
    FileStatus::ALL
        .into_iter()
        .for_each(|status| screen.rows(status));
    screen.notes();
    screen.displaced();
    screen.elsewhere();
    if args.commits.wanted() {
        report.history.print(screen.ui);
    }
    screen.next_step();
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
                WIDTH.saturating_sub(time.len() + size.len() + 12),
            );
            self.ui
                .line(format!("  {:>2}  {time}  {what}  ({size})", loss.number));
        }
        self.more(lost.len(), 6);
        self.ui.line("");
    }

    fn headline(&mut self) {
        let report = self.report;
        let (back, all) = (
            self.files(|file| file.sha256.is_some()),
            self.files(|file| file.status != FileStatus::Deleted),
        );
        let sessions = count(report.receipt.sessions.len(), "session");
        let files = if back == all {
            count(all, "file")
        } else {
            format!("{} of {}", grouped(back), count(all, "file"))
        };
        let is_filtered = !self.args.include.is_empty()
            || !self.args.exclude.is_empty()
            || self.args.since.is_some();
        let headline = match &report.out {
            _ if report.receipt.files.is_empty() && is_filtered => {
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
                place(out, 200).trim_end_matches('/')
            ),
        };
        self.ui.styled(&[(BOLD, &headline)]);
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

    fn rows(&mut self, status: FileStatus) {
        let files: Vec<&FileRecord> = self
            .report
            .receipt
            .files
            .iter()
            .filter(|file| file.status == status)
            .collect();
        let mut label = format!("  {:<9} {:>4}  ", status.name(), grouped(files.len()));
        if files.is_empty() {
            return;
        }
        if status == FileStatus::Deleted || (status == FileStatus::Exact && !self.report.dry_run) {
            let names: Vec<&str> = files
                .iter()
                .take(WIDTH)
                .map(|file| file.path.as_str())
                .collect();
            return self.ui.styled(&[
                (style_of(status), &label),
                (DIM, &one_line(&names.join(", "), WIDTH - LABEL_WIDTH)),
            ]);
        }
        // A dry run is there to show every file.
        let shown = if self.report.dry_run {
            files.len()
        } else {
            SHOWN
        };
        for file in files.iter().take(shown) {
            let time = file
                .reason_time
                .map(|time| format!(" ({})", moment::short(time)))
                .unwrap_or_default();
            let reason = match (&file.made_by, &file.reason) {
                (Some(command), _) if status == FileStatus::Missing => {
                    format!("made by: {}", one_line(command, WIDTH - LABEL_WIDTH - 11))
                }
                (_, Some(reason)) => format!("{reason}{time}"),
                (_, None) => String::new(),
            };
            let fits = LABEL_WIDTH + file.path.width() + 2 + reason.width() <= WIDTH;
            let beside = if fits && !reason.is_empty() {
                format!("  {reason}")
            } else {
                String::new()
            };
            self.ui.styled(&[
                (style_of(status), &label),
                (PLAIN, &file.path),
                (DIM, &beside),
            ]);
            label = " ".repeat(LABEL_WIDTH);
            for line in if fits {
                Vec::new()
            } else {
                wrapped(&reason, WIDTH - LABEL_WIDTH - 2)
            } {
                self.ui.styled(&[(DIM, &format!("{label}  {line}"))]);
            }
        }
        if files.len() > shown {
            self.ui.styled(&[(
                DIM,
                &format!(
                    "{label}and {} more; --dry-run lists them",
                    grouped(files.len() - shown)
                ),
            )]);
        }
    }

    /// Notes under the table: what git has, where the fragments are, and what else is in doubt.
    fn notes(&mut self) {
        let report = self.report;
        let mut notes = Vec::new();
        let in_git =
            |state: InGit| self.files(|file| file.git == Some(state) && file.sha256.is_some());
        match (&report.repository, in_git(InGit::Same)) {
            (None, _) if self.files(|file| matches!(file.status, FileStatus::Partial)) > 0 => {
                notes.push(
                    "No repository was found. With --repo PATH, git can supply the rest of partial files.".to_owned(),
                );
            }
            (Some(_), same) if self.files(|file| file.sha256.is_some()) > 0 => notes.push(format!(
                "Git already has {same} of these, has other versions of {}, and never had {}.",
                in_git(InGit::OtherVersion),
                in_git(InGit::Never)
            )),
            _ => {}
        }
        if self.files(|file| file.fragments.is_some()) > 0
            && let Some(out) = &report.out
        {
            notes.push(format!(
                "Known pieces and unapplied edits are in {}/",
                place(out.join(receipt::FOLDER).join("fragments"), 200)
            ));
        }
        notes.extend(
            report.unlisted_doubts.first().map(|reason| {
                format!("Files that no session opened may have changed too: {reason}.")
            }),
        );
        let needing_python = self.files(|file| file.needs_python);
        if needing_python > 0 {
            notes.push(format!("Python scripts changed {}, and this build cannot replay those. Use a release binary, or install with `--features python`.", count(needing_python, "file")));
        }
        if !notes.is_empty() {
            self.ui.line("");
        }
        notes
            .iter()
            .flat_map(|note| wrapped(note, WIDTH))
            .for_each(|line| self.ui.line(line));
    }

    /// Files that could not take their own place, and those that `--force` replaced.
    fn displaced(&mut self) {
        let (report, Some(out)) = (self.report, &self.report.out) else {
            return;
        };
        let kinds = [
            (
                Outcome::Kept,
                "A differing file was already there, and was kept; --force replaces it. Ours is in:",
            ),
            (
                Outcome::NameTaken,
                "A name cannot be used in that folder. The file is in:",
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
                    .filter_map(|file| Some(place(out.join(file.written.as_ref()?), 200)))
                    .collect::<Vec<_>>(),
            );
        }
        let replaced = count(
            self.files(|file| file.outcome == Some(Outcome::Replaced)),
            "differing file",
        );
        match &report.saved_in {
            Some(saved) => self.step(
                &format!("Replaced {replaced}. To put the old back:"),
                &format!("cp -RPp {}/. {}", path_to_paste(saved), path_to_paste(out)),
            ),
            None if !replaced.starts_with('0') => self.list(
                &format!("Would replace {replaced}, after saving the old in:"),
                &[place(out.join(receipt::FOLDER).join("replaced"), 200)],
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
                .map(|out| format!(" in {}/", place(out.join(&aside.folder), 200)))
                .unwrap_or_default();
            format!(
                "{}: {}{folder}",
                aside.name,
                count(aside.files.len(), "file")
            )
        });
        self.list(
            "Other work was left in a stash or on another branch:",
            &aside.collect::<Vec<_>>(),
        );
        let made_by: BTreeSet<&String> = report
            .receipt
            .files
            .iter()
            .filter(|file| file.status == FileStatus::Missing)
            .filter_map(|file| file.made_by.as_ref())
            .collect();
        if self.files(|file| file.status == FileStatus::Missing) > SHOWN {
            self.list(
                "Run these again to make the missing files:",
                &made_by
                    .iter()
                    .map(|command| one_line(command, WIDTH - 2))
                    .collect::<Vec<_>>(),
            );
        }
        self.list(
            "Written outside the project, so not recovered (`ccrecover history` shows them):",
            &report
                .outside
                .iter()
                .map(|path| place(path, WIDTH - 2))
                .collect::<Vec<_>>(),
        );
        let replays = report
            .inner_worktrees
            .iter()
            .map(|path| wording::ccrecover(self.common, &["replay", "--project", path]));
        self.list(
            "Work in the client's own worktrees is recovered separately:",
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
        if let Some(loss) = largest.filter(|_| !handled_one) {
            let number = loss.number.to_string();
            let flags = &["--undo-loss", &number][..if report.losses.len() == 1 { 1 } else { 2 }];
            self.step(
                "To bring the discarded work back and keep the later work:",
                &self.again(flags),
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
        words.extend(flags.iter().map(|flag| (*flag).to_owned()));
        wording::ccrecover(self.common, &words)
    }

    fn step(&mut self, heading: &str, command: &str) {
        self.ui.line("");
        self.ui.line(heading);
        self.ui.command(command);
    }

    fn list(&mut self, heading: &str, items: &[String]) {
        if !items.is_empty() {
            self.ui.line("");
            wrapped(heading, WIDTH)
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
