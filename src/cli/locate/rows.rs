//! A report as rows: a label for each place that was searched, and a sentence or two about it.

use crate::api::locate::Located;
use crate::base::text::{count, one_line};
use crate::guard::Snapshot;
use crate::losses::branch::{Branch, Merged, Reflog};
use crate::losses::transcripts::Transcripts;
use crate::losses::{Match, Moment, Report, Sign};
use anstyle::Style;
use chrono::Local;

use crate::cli::advice;
use crate::cli::ui::{DIM, DOUBT, GOOD, PLAIN};
use crate::cli::wording::{path_to_paste, place, short};

/// How many of each kind are shown, so that the whole fits one screen.
const SHOWN: usize = 2;
const SUBJECT_COLUMNS: usize = 34;

pub struct Row {
    pub style: Style,
    pub label: &'static str,
    pub text: String,
    /// A command to paste, on a line of its own.
    pub command: Option<String>,
}

#[derive(Default)]
pub struct Rows(pub Vec<Row>);

pub fn rows(located: &Located) -> Vec<Row> {
    let (report, mut rows) = (&located.report, Rows::default());
    rows.folder(report, &located.aliases);
    report
        .branches
        .iter()
        .for_each(|branch| rows.branch(branch));
    rows.remote(report);
    rows.commits(report);
    rows.stashes(report);
    rows.staged(report);
    rows.saved(report);
    match &report.transcripts {
        Some(transcripts) => {
            rows.transcripts(transcripts);
            let is_told = rows.0.iter().any(|row| row.label == "merged");
            if let Some(into) = transcripts.squashed.as_ref().filter(|_| !is_told) {
                rows.add(
                    GOOD,
                    "merged",
                    format!("their commits are gone, but {}", merged(into)),
                );
            }
        }
        None => rows.add(
            DIM,
            "transcripts",
            "no session worked in this folder".to_owned(),
        ),
    }
    rows.0
}

fn time(time: Moment) -> String {
    time.with_timezone(&Local)
        .format("%b %-d %H:%M")
        .to_string()
}

fn some_of(names: &[impl AsRef<str>]) -> String {
    advice::some_of(names, SHOWN)
}

fn tie(session: Option<&Match>) -> String {
    let sign = |sign: &Sign| match sign {
        Sign::Id => "id",
        Sign::Branch => "branch",
        Sign::Time => "time",
        Sign::Content => "content",
    };
    let signs = |found: &Match| found.by.iter().map(sign).collect::<Vec<_>>().join(", ");
    session
        .map(|found| {
            format!(
                "; from session {} (matched by {})",
                short(&found.id),
                signs(found)
            )
        })
        .unwrap_or_default()
}

fn pinned(is_pinned: bool) -> &'static str {
    if is_pinned { "; safe from git gc" } else { "" }
}

fn merged(merged: &Merged) -> String {
    match merged.as_commit {
        Some(id) => format!("{} has the same files, as {}", merged.into, id.short()),
        None => format!("{} has all of its commits", merged.into),
    }
}

fn reflog(log: &Reflog) -> String {
    let start = log.created.map_or_else(
        || "starts after the branch was made".to_owned(),
        |created| format!("created {}", time(created)),
    );
    let moves = [(log.commits, "commit"), (log.other_moves, "other update")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    let moves: Vec<String> = moves.map(|(number, what)| count(number, what)).collect();
    let story = match (moves.is_empty(), log.created.is_some()) {
        (true, _) => format!("{start} and never moved, so nothing was committed"),
        (false, true) if log.commits == 0 => {
            format!("{start}; {}, and nothing was committed", moves[0])
        }
        (false, true) => format!("{start}, then {}", moves.join(" and ")),
        (false, false) => format!("records {}", moves.join(" and ")),
    };
    let reset = log
        .reset
        .map(|(at, left)| format!("; a reset on {} left {} behind", time(at), left.short()));
    story + &reset.unwrap_or_default()
}

impl Rows {
    pub fn add(&mut self, style: Style, label: &'static str, text: String) {
        self.0.push(Row {
            style,
            label,
            text,
            command: None,
        });
    }

    pub fn add_command(
        &mut self,
        style: Style,
        label: &'static str,
        text: String,
        command: String,
    ) {
        self.0.push(Row {
            style,
            label,
            text,
            command: Some(command),
        });
    }

    pub fn more(&mut self, hidden: usize, what: &str) {
        if hidden > 0 {
            self.add(
                DIM,
                "",
                format!("and {hidden} more {what}; --json lists them"),
            );
        }
    }

    fn folder(&mut self, report: &Report, aliases: &[String]) {
        let folder = place(&report.path);
        match (report.exists, &report.removed_by) {
            (true, _) if !aliases.is_empty() => {
                let text = format!("{folder} is there, and was once {}", some_of(aliases));
                self.add(PLAIN, "folder", text)
            }
            (true, _) => self.add(PLAIN, "folder", format!("{folder} is there")),
            (false, None) => self.add(DOUBT, "folder", format!("{folder} is gone")),
            (false, Some((session, at))) => self.add(
                DOUBT,
                "folder",
                format!(
                    "{folder} is gone: session {} removed it on {}",
                    short(session),
                    time(*at)
                ),
            ),
        }
        match &report.repository {
            None if let Some(likely) = &report.likely_repository => self.add(
                DOUBT,
                "repository",
                format!(
                    "not known; if it was {}, name that with --repo",
                    place(likely)
                ),
            ),
            None => self.add(
                DOUBT,
                "repository",
                "none was found; if a clone survives, name it with --repo".to_owned(),
            ),
            Some(repository) if *repository != report.path => {
                self.add(PLAIN, "repository", place(repository))
            }
            Some(_) => {}
        }
        let gone: Vec<String> = report.gone_worktrees.iter().map(place).collect();
        if !gone.is_empty() {
            self.add(
                DOUBT,
                "worktrees",
                format!(
                    "{} {} gone",
                    some_of(&gone),
                    if gone.len() == 1 { "is" } else { "are" }
                ),
            );
        }
    }

    fn branch(&mut self, branch: &Branch) {
        let name = &branch.name;
        let work = match (&branch.base, branch.fork_point) {
            (Some(base), Some(_)) if branch.commits == 0 => format!("no commits ahead of {base}"),
            (Some(base), Some(fork)) => {
                format!(
                    "{} ({}) since it left {base} at {}",
                    count(branch.commits, "commit"),
                    count(branch.files, "file"),
                    fork.short()
                )
            }
            _ => count(branch.commits, "commit"),
        };
        match (branch.exists, branch.tip) {
            (true, _) => self.add(PLAIN, "branch", format!("{name} has {work}")),
            (false, Some(_)) => self.add(
                DOUBT,
                "branch",
                format!("{name} is gone; the remote's copy has {work}"),
            ),
            (false, None) => self.add(
                DOUBT,
                "branch",
                format!("{name} is gone, and its reflog with it"),
            ),
        }
        if let Some(stale) = &branch.stale_base {
            let (local, commits) = (&stale.local, count(stale.commits, "commit"));
            self.add(
                DOUBT,
                "stale base",
                format!(
                    "{local} is behind {}, so a diff against it also shows {commits} from outside this branch",
                    stale.remote
                ),
            );
        }
        if let Some(log) = &branch.reflog {
            self.add(
                if log.reset.is_some() { DOUBT } else { PLAIN },
                "reflog",
                reflog(log),
            );
        }
        match (&branch.merged, &branch.pushed_to) {
            (Some(into), _) => self.add(GOOD, "merged", merged(into)),
            (None, Some(remote)) => {
                self.add(GOOD, "pushed", format!("{remote} has all of its commits"))
            }
            (None, None) if (1..branch.commits).contains(&branch.unpushed) => {
                self.add(
                    PLAIN,
                    "pushed",
                    format!("all but {}", count(branch.unpushed, "commit")),
                );
            }
            (None, None) => {}
        }
    }

    fn remote(&mut self, report: &Report) {
        if let Some((stale, repository)) =
            report.stale_remote.as_ref().zip(report.repository.as_ref())
        {
            let when = stale.fetched.map_or_else(
                || "not fetched lately".to_owned(),
                |at| format!("last fetched {}", time(at)),
            );
            self.add_command(
                PLAIN,
                "remote",
                format!("{when}; to see later pushes and merges:"),
                format!("git -C {} fetch --all", path_to_paste(repository)),
            );
        }
    }

    fn commits(&mut self, report: &Report) {
        let (work, others): (Vec<_>, Vec<_>) =
            report.lost_commits.iter().partition(|tip| tip.is_work());
        for tip in work.iter().take(SHOWN) {
            let before = if tip.commits > 1 {
                format!(" and {} before it", tip.commits - 1)
            } else {
                String::new()
            };
            let branch = tip
                .branch
                .as_ref()
                .map(|name| format!(" on {name}"))
                .unwrap_or_default();
            let what = format!(
                "{} \"{}\"{before}",
                tip.id.short(),
                one_line(&tip.subject, SUBJECT_COLUMNS)
            );
            self.add(
                DOUBT,
                "lost commit",
                format!(
                    "{what}, made {}{branch}{}{}",
                    time(tip.time),
                    tie(tip.session.as_ref()),
                    pinned(tip.pinned)
                ),
            );
        }
        self.more(work.len().saturating_sub(SHOWN), "on no branch");
        let landed = others
            .iter()
            .filter(|tip| tip.session.is_some())
            .find_map(|tip| Some((tip, tip.merged.as_ref()?)));
        if let Some((tip, into)) =
            landed.filter(|_| report.branches.iter().all(|branch| branch.merged.is_none()))
        {
            self.add(
                GOOD,
                "merged",
                format!("no branch has {}, but {}", tip.id.short(), merged(into)),
            );
        }
        if work.is_empty() && report.repository.is_some() {
            let old = if others.is_empty() {
                ""
            } else {
                ", apart from ones that were amended, rebased or merged"
            };
            self.add(DIM, "lost commit", format!("none found in git{old}"));
        }
    }

    fn stashes(&mut self, report: &Report) {
        let stashes: Vec<_> = report
            .stashes
            .iter()
            .filter(|stash| !stash.applied)
            .collect();
        for stash in stashes.iter().take(SHOWN) {
            let (style, name) = stash.listed.map_or_else(
                || (DOUBT, format!("{} (dropped)", stash.id.short())),
                |at| (PLAIN, format!("stash@{{{at}}}")),
            );
            let untracked = Some(format!("untracked {}", some_of(&stash.untracked)))
                .filter(|_| !stash.untracked.is_empty());
            let files: Vec<String> = Some(some_of(&stash.files))
                .filter(|_| !stash.files.is_empty())
                .into_iter()
                .chain(untracked)
                .collect();
            self.add(
                style,
                "stash",
                format!(
                    "{name} of {} has {}{}{}",
                    time(stash.time),
                    files.join(", and "),
                    tie(stash.session.as_ref()),
                    pinned(stash.pinned)
                ),
            );
        }
        self.more(stashes.len().saturating_sub(SHOWN), "in stashes");
    }

    fn staged(&mut self, report: &Report) {
        let indexes: Vec<_> = report
            .indexes
            .iter()
            .filter(|index| !index.staged.is_empty())
            .collect();
        for index in indexes.iter().take(SHOWN) {
            let whose = if index.worktree == report.path {
                "its index".to_owned()
            } else {
                format!("the index of {}", place(&index.worktree))
            };
            let danger = if index.pinned {
                "pinned"
            } else {
                "git worktree prune would destroy it"
            };
            self.add(
                DOUBT,
                "staged",
                format!("{whose} still has {}; {danger}", some_of(&index.staged)),
            );
        }
        self.more(indexes.len().saturating_sub(SHOWN), "indexes");
        let named: Vec<String> = report
            .blobs
            .iter()
            .filter_map(|blob| Some(format!("{} ({})", blob.path.as_ref()?, blob.id.short())))
            .collect();
        let unnamed = report.blobs.len() - named.len();
        let unnamed = Some(format!(
            "{} that no transcript names",
            count(unnamed, "file")
        ))
        .filter(|_| unnamed > 0);
        let parts: Vec<String> = Some(some_of(&named))
            .filter(|_| !named.is_empty())
            .into_iter()
            .chain(unnamed)
            .collect();
        if !parts.is_empty() {
            let all_pinned = report.blobs.iter().all(|blob| blob.pinned);
            self.add(
                PLAIN,
                "blobs",
                format!(
                    "staged once and never committed: {}{}",
                    parts.join("; "),
                    pinned(all_pinned)
                ),
            );
        }
    }

    fn saved(&mut self, report: &Report) {
        if let Some(best) = Snapshot::likeliest(&report.snapshots) {
            let text = format!(
                "guard saved {} on {}, {}",
                count(best.contents.changes(), "change"),
                time(best.time),
                one_line(&best.cause, SUBJECT_COLUMNS)
            );
            self.add(GOOD, "snapshot", format!("{text}; its id is {}", best.id));
        }
        if let Some(newest) = report.bundles.first() {
            let changes = count(newest.contents.changes(), "change");
            let text = format!("salvage saved {changes} on {}", time(newest.time));
            self.add(GOOD, "bundle", text);
        }
    }

    fn transcripts(&mut self, work: &Transcripts) {
        let latest: Vec<&str> = work.sessions.iter().rev().map(|it| short(&it.id)).collect();
        let mut text = count(latest.len(), "session");
        if !latest.is_empty() {
            text += &format!(" ({})", some_of(&latest));
        }
        if work.commits_only_here > 0 {
            let commits = count(work.commits_only_here, "commit");
            text += &format!(", with {commits} no longer in git");
        }
        self.add(PLAIN, "transcripts", text);
        if let Some(first) = work.kept_files.first() {
            let on_branch = || {
                work.kept_files
                    .iter()
                    .filter(|file| file.branch == first.branch)
            };
            let names: Vec<&str> = on_branch().map(|file| file.path.as_str()).collect();
            let only_there: Vec<&str> = on_branch()
                .filter(|file| file.only_there)
                .map(|file| file.path.as_str())
                .collect();
            let note = if only_there.is_empty() {
                String::new()
            } else {
                format!("; take {} from there", some_of(&only_there))
            };
            self.add(
                GOOD,
                "committed",
                format!("{} has {}{note}", first.branch, some_of(&names)),
            );
        }
    }
}
