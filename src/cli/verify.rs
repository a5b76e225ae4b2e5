//! `verify`: checks a replay's output, or a salvage bundle.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::api::verify::{Findings, Verify, problem};
use crate::base::error::hinted;
use crate::base::text::{count, grouped};
use crate::model::status::FileStatus;
use crate::salvage::is_bundle;
use crate::verify::against::Comparison;
use crate::verify::syntax::Syntax;
use crate::verify::{CheckedFile, Integrity};
use anyhow::{Context, Result};
use serde::Serialize;

use super::ui::{BAD, BOLD, DIM, DOUBT, GOOD, PLAIN, Ui};
use super::{Outcome, restore};

const SHOWN: usize = 8;

/// Check recovered files, or a salvage bundle
///
/// Checks that each file is as ccrecover wrote it, checks its syntax without running it, and looks for secrets.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover verify shop-recovered
  ccrecover verify shop-recovered --against origin/feature --repo ~/shop
  ccrecover verify shop-recovered --run 'npm test'")]
pub struct Args {
    /// A folder or worktree that ccrecover made, or a bundle that `salvage` wrote
    #[arg(value_name = "DIR|BUNDLE")]
    path: PathBuf,
    /// Also compare each file with this commit or folder
    #[arg(long, value_name = "REV|DIR")]
    against: Option<String>,
    /// The repository of that commit, or of the bundle
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// Also run this shell command of yours in the folder
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
}

#[derive(Serialize)]
struct Report<'a> {
    passed: bool,
    /// The replay that wrote the folder ran to its end.
    complete: bool,
    against: Option<&'a str>,
    run: Option<Run<'a>>,
    files: Vec<CheckedFile>,
}

#[derive(Serialize)]
struct Run<'a> {
    command: &'a str,
    exit_code: Option<i32>,
}

pub fn run(args: &Args, ui: &mut Ui) -> Result<Outcome> {
    if (args.against.is_some() || args.run.is_some()) && is_bundle(&args.path) {
        return Err(hinted(
            "--against and --run need a folder of files, and this is a bundle",
            "restore it with `ccrecover restore`, and check the result there",
        ));
    }
    let mut verify = args
        .repo
        .iter()
        .fold(Verify::new(&args.path), Verify::repository);
    if let Some(baseline) = &args.against {
        verify = verify.against(baseline);
    }
    let verification = verify.run()?;
    let checks_passed = verification.passed();
    let (complete, files) = match verification.0 {
        Findings::Bundle(restored) => {
            return restore::report(&args.path, *restored, None, ui);
        }
        Findings::Directory { is_finished, files } => (is_finished, files),
    };
    let run = args
        .run
        .as_deref()
        .map(|command| run_in(&args.path, command))
        .transpose()?;
    let passed = checks_passed && run.as_ref().is_none_or(|run| run.exit_code == Some(0));
    let report = Report {
        passed,
        complete,
        against: args.against.as_deref(),
        run,
        files,
    };
    if ui.json {
        ui.document(&report)?
    } else {
        report.print(&args.path, ui)
    }
    Ok(if passed {
        Outcome::Whole
    } else {
        Outcome::Gaps
    })
}

fn run_in<'a>(folder: &Path, command: &'a str) -> Result<Run<'a>> {
    let (shell, flag) = if cfg!(windows) {
        ("cmd", "/C")
    } else {
        ("sh", "-c")
    };
    // Standard output is for our own result.
    let status = Command::new(shell)
        .args([flag, command])
        .current_dir(folder)
        .stdout(Stdio::from(std::io::stderr()))
        .status();
    Ok(Run {
        command,
        exit_code: status
            .with_context(|| format!("cannot start {shell}"))?
            .code(),
    })
}

impl Report<'_> {
    fn print(&self, folder: &Path, ui: &mut Ui) {
        let problems: Vec<_> = self
            .files
            .iter()
            .filter_map(|file| Some((&file.path, problem(file)?)))
            .collect();
        let verdict = if self.passed {
            (GOOD.bold(), "passed every check that was run")
        } else {
            (BAD.bold(), "did not pass")
        };
        ui.styled(&[(BOLD, &format!("{} ", folder.display())), verdict]);
        if !self.complete {
            ui.line("The replay that wrote it did not finish. Run that again.");
        }
        ui.line("");
        for (path, problem) in problems.iter().take(SHOWN) {
            ui.styled(&[(BAD, &format!("  {path} ")), (PLAIN, problem)]);
        }
        if problems.len() > SHOWN {
            ui.styled(&[(
                DIM,
                &format!(
                    "  and {} more; --json lists them",
                    grouped(problems.len() - SHOWN)
                ),
            )]);
        }
        if !problems.is_empty() {
            ui.line("");
        }
        for (label, text) in self.checks() {
            ui.styled(&[
                (
                    if label == "not checked" { DOUBT } else { PLAIN },
                    &format!("  {label:<12} "),
                ),
                (PLAIN, &text),
            ]);
        }
        for file in &self.files {
            super::replay::warn_of_secrets(&file.path, &file.secrets, ui);
        }
    }

    /// What was checked, then what was not.
    fn checks(&self) -> Vec<(&'static str, String)> {
        let number = |test: &dyn Fn(&CheckedFile) -> bool| {
            self.files.iter().filter(|file| test(file)).count()
        };
        let share =
            |good: usize, all: usize| format!("{} of {}", grouped(good), count(all, "file"));
        let written = number(&|file| file.receipt.is_some());
        let parsed = number(&|file| matches!(file.syntax, Some(Syntax::Valid { .. })));
        let mut lines = vec![
            (
                "receipt",
                format!(
                    "{} unchanged since the recovery",
                    share(
                        number(&|file| file.receipt == Some(Integrity::Intact)),
                        written
                    )
                ),
            ),
            (
                "syntax",
                format!(
                    "{} parsed",
                    share(
                        parsed,
                        parsed
                            + number(&|file| matches!(file.syntax, Some(Syntax::Invalid { .. })))
                    )
                ),
            ),
            (
                "secrets",
                format!(
                    "{} seem to hold one",
                    share(number(&|file| !file.secrets.is_empty()), written)
                ),
            ),
        ];
        let same = number(&|file| file.against == Some(Comparison::Same));
        lines.extend(self.against.map(|name| {
            (
                "against",
                format!(
                    "{} the same in {name}",
                    share(same, number(&|file| file.against.is_some()))
                ),
            )
        }));
        lines.extend(self.run.as_ref().map(|run| match run.exit_code {
            Some(code) => ("command", format!("`{}` exited {code}", run.command)),
            None => ("command", format!("`{}` was killed", run.command)),
        }));
        let mut skipped: BTreeMap<String, usize> = BTreeMap::new();
        for file in &self.files {
            let syntax = match &file.syntax {
                Some(Syntax::NoChecker) => Some("of a kind with no syntax checker".to_owned()),
                Some(Syntax::NotInstalled { checker }) => Some(format!(
                    "whose syntax needs {checker}, which is not installed"
                )),
                _ => None,
            };
            let is_gap = !matches!(file.status, FileStatus::Exact | FileStatus::Deleted);
            for why in syntax.into_iter().chain(is_gap.then(|| {
                format!(
                    "still {}, which these checks cannot change",
                    file.status.name()
                )
            })) {
                *skipped.entry(why).or_default() += 1;
            }
        }
        lines.extend(
            skipped
                .into_iter()
                .map(|(why, files)| ("not checked", format!("{} {why}", count(files, "file")))),
        );
        lines.extend(self.run.is_none().then(|| {
            (
                "not checked",
                "whether the code works: try --run 'YOUR TEST COMMAND'".to_owned(),
            )
        }));
        lines
    }
}
