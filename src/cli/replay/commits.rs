//! `replay --commits`, `--branch` and `--worktree`: their flags, and their part of the screen.

use std::path::PathBuf;

use crate::api::landing::{CommitTarget, Landed, RestMessage};
use crate::base::text::{count, one_line};
use crate::cli::ui::{BOLD, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{place, screen_width, word, wrapped};
use crate::commits::plan::CommitStatus;
use crate::deliver::rest::Rest;
use crate::deliver::worktree::WhyUnwritten;

const COMMITS_SHOWN: usize = 8;
const OTHERS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(next_help_heading = "Commits")]
pub struct CommitArgs {
    /// Rebuild the lost commits on a new branch, under their original ids where that can be proven
    #[arg(long)]
    pub commits: bool,
    /// The name of that new branch [default: recovered/ and the original name]; implies --commits
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Make a git worktree on the original branch, with the commits and the uncommitted work
    #[arg(long, value_name = "DIR")]
    pub worktree: Option<PathBuf>,
    /// Also commit the uncommitted work there, except for ignored and excluded files
    #[arg(long, value_name = "MESSAGE", requires = "worktree")]
    pub commit_rest: Option<Option<String>>,
}

impl CommitArgs {
    pub fn wanted(&self) -> bool {
        self.commits || self.branch.is_some() || self.worktree.is_some()
    }

    pub fn target(&self) -> Option<CommitTarget> {
        self.wanted().then(|| CommitTarget {
            branch: self.branch.clone(),
            worktree: self.worktree.clone(),
            rest: self.commit_rest.clone().map(RestMessage),
        })
    }
}

impl Landed {
    pub(super) fn print(&self, ui: &mut Ui) {
        ui.line("");
        wrapped(&self.headline(), screen_width())
            .iter()
            .for_each(|line| ui.styled(&[(BOLD, line)]));
        if let Some(detour) = &self.detour {
            wrapped(
                &format!("The original branch was left alone: {detour}."),
                screen_width(),
            )
            .iter()
            .for_each(|line| ui.line(line));
        }
        self.print_commits(ui);
        if let Some(rest) = &self.rest {
            self.print_rest(rest, ui);
        }
        self.print_leftovers(ui);
        if !self.dry_run {
            self.print_next_steps(ui);
        }
    }

    fn print_next_steps(&self, ui: &mut Ui) {
        let (Some(repository), Some(branch)) = (&self.repository, &self.branch) else {
            return;
        };
        ui.line("");
        let Some(worktree) = self.worktree.as_deref().map(word) else {
            ui.line("To look at them:");
            let (repository, branch, commits) =
                (word(repository), word(branch), self.commits.len());
            return ui.command(&format!(
                "git -C {repository} log --stat -{commits} {branch}"
            ));
        };
        ui.line("To check the files:");
        ui.command(&format!("ccrecover verify {worktree}"));
        if self.rest.as_ref().is_some_and(|rest| rest.id.is_some()) {
            ui.line("Nothing was pushed. To read the new commit first:");
            ui.command(&format!("cd {worktree} && git show --stat"));
        } else {
            ui.line("To carry on there:");
            ui.command(&format!("cd {worktree} && git status"));
        }
    }

    fn print_rest(&self, rest: &Rest, ui: &mut Ui) {
        if self.commits.is_empty() {
            ui.line("");
        }
        match rest.id {
            Some(id) => {
                // The id depends on the time, so a dry run cannot know it.
                let id = if self.dry_run {
                    String::new()
                } else {
                    id.short() + " "
                };
                let files = count(rest.files.len(), "file");
                let subject = one_line(&rest.subject, screen_width() - 26 - files.len());
                let row = format!("{id}{subject} ({files})");
                ui.styled(&[(GOOD, &format!("  {:<12} ", "new")), (PLAIN, &row)]);
            }
            None => ui.line("There was no uncommitted work to commit."),
        }
        let left_out = [
            (
                "since their content is not known",
                rest.missing.iter().map(|file| file.path.clone()).collect(),
            ),
            (
                "since they need a git filter such as LFS (use git add)",
                rest.needs_filter.clone(),
            ),
            ("as you asked", rest.excluded.clone()),
        ];
        for (why, paths) in left_out.iter().filter(|(_, paths)| !paths.is_empty()) {
            ui.line("");
            ui.line(format!("Left out of the commit, {why}:"));
            for line in wrapped(&paths.join(", "), screen_width() - 2) {
                ui.line(format!("  {line}"));
            }
        }
    }

    fn headline(&self) -> String {
        let Some(branch) = &self.branch else {
            return "The sessions made no commit, so no branch was made".to_owned();
        };
        let commits = count(self.commits.len(), "commit");
        match (&self.worktree, self.dry_run, self.branch_is_new) {
            (Some(path), dry_run, _) if self.worktree_was_there => format!(
                "{} the uncommitted work in {} on {branch}",
                if dry_run { "Would commit" } else { "Committed" },
                place(path)
            ),
            (Some(path), dry_run, _) => {
                format!(
                    "{} the worktree {} on {branch}",
                    if dry_run { "Would make" } else { "Made" },
                    place(path)
                )
            }
            (None, _, false) => format!("The branch {branch} already has {commits}"),
            (None, true, true) => format!("Would put {commits} on the new branch {branch}"),
            (None, false, true) => format!("Put {commits} on the new branch {branch}"),
        }
    }

    fn print_commits(&self, ui: &mut Ui) {
        if self.commits.is_empty() {
            return;
        }
        // The first approximate commit is the cause of all later ones, so it is always shown.
        let cause = self
            .commits
            .iter()
            .position(|commit| commit.status == CommitStatus::Approximate);
        let is_shown = |at: usize| at + COMMITS_SHOWN >= self.commits.len() || Some(at) == cause;
        let mut last_reason = None;
        ui.line("");
        for (_, commit) in self
            .commits
            .iter()
            .enumerate()
            .filter(|(at, _)| is_shown(*at))
        {
            let (style, label) = match commit.status {
                CommitStatus::Found => (GOOD, "found"),
                CommitStatus::Rebuilt => (GOOD, "original id"),
                CommitStatus::Approximate => (DOUBT, "approximate"),
            };
            let row = format!(
                "{} {}",
                commit.id.short(),
                one_line(&commit.subject, screen_width() - 23)
            );
            ui.styled(&[(style, &format!("  {label:<12} ")), (PLAIN, &row)]);
            if let Some(reason) = commit
                .reason
                .as_ref()
                .filter(|_| last_reason != commit.reason.as_ref())
            {
                let was = commit
                    .original
                    .as_ref()
                    .map(|id| format!("was {}; ", id.get(..7).unwrap_or(id)))
                    .unwrap_or_default();
                wrapped(&format!("{was}{reason}"), screen_width() - 15)
                    .iter()
                    .for_each(|line| ui.styled(&[(DIM, &format!("{:15}{line}", ""))]));
            }
            last_reason = commit.reason.as_ref();
        }
        if (0..self.commits.len()).any(|at| !is_shown(at)) {
            let [found, rebuilt, approximate] = [
                CommitStatus::Found,
                CommitStatus::Rebuilt,
                CommitStatus::Approximate,
            ]
            .map(|status| self.count(status));
            ui.styled(&[(
                DIM,
                &format!(
                    "  In all {found} found, {rebuilt} with original ids, {approximate} approximate; --json lists them"
                ),
            )]);
        }
    }

    fn print_leftovers(&self, ui: &mut Ui) {
        if let Some(first) = self.unwritten.first() {
            ui.line("");
            ui.styled(&[(
                DOUBT,
                &format!(
                    "{} could not be written, and git status calls them deleted:",
                    count(self.unwritten.len(), "file")
                ),
            )]);
            self.unwritten
                .iter()
                .take(OTHERS_SHOWN)
                .for_each(|file| ui.line(format!("  {}: {}", file.path, file.reason)));
            if let Some(worktree) = self
                .worktree
                .as_ref()
                .filter(|_| first.reason == WhyUnwritten::NotFetched)
            {
                ui.line("To fetch each one:");
                ui.command(&format!(
                    "git -C {} restore -- {}",
                    word(worktree),
                    word(&first.path)
                ));
            }
        }
        for name in &self.pinned {
            ui.line("");
            ui.line("The old worktree's index or HEAD held something else, and is kept:");
            ui.command(&format!("git show {name}"));
        }
        for line in self.other_lines.iter().take(OTHERS_SHOWN) {
            let branch = line
                .branch
                .as_ref()
                .map(|branch| format!(" on {branch}"))
                .unwrap_or_default();
            ui.line("");
            ui.styled(&[(
                DOUBT,
                &format!(
                    "Also lost: {}{branch}, up to \"{}\".",
                    count(line.commits, "commit"),
                    one_line(&line.subject, 30)
                ),
            )]);
            ui.line(format!(
                "For those, run it again with --commits --until {}",
                line.until
            ));
        }
    }
}
