//! A scan's list of sessions, each with what it left unfinished.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Args;
use super::screen::{Screen, needs_attention};
use crate::base::text::{count, one_line};
use crate::cli::ui::{BAD, BOLD, DIM, DOUBT, GOOD, PLAIN};
use crate::cli::wording::{self, age, ccrecover, cell, place, screen_width, short};
use crate::sessions::report::{Owed, RunState, Session, SessionState};

/// Up to this many interrupted sessions get a line for each unfinished item. With more,
/// each session gets one line.
const DETAILED: usize = 6;
/// Finished and running sessions are listed only while there are no more than this in all.
const WITH_IDLE: usize = 12;
const MOST_SESSIONS: usize = 30;
const MOST_DETAILS: usize = 3;
const STATE_COLUMNS: usize = 13;

/// How much room each session gets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    OneLine,
    Detailed,
}

impl Screen<'_> {
    /// Lists sessions by directory.
    pub fn sessions(&mut self) {
        let (all, verbose) = (&self.scan.sessions, self.args.verbose);
        let has_doubts = |session: &Session| {
            session
                .git
                .as_ref()
                .is_some_and(|git| !git.unconfirmed.is_empty())
        };
        let worth_a_line = |session: &&Session| {
            verbose
                || all.len() <= WITH_IDLE
                || needs_attention(session)
                || has_doubts(session)
                || dead_agents(session).next().is_some()
        };
        let shown: Vec<&Session> = all
            .iter()
            .filter(worth_a_line)
            .take(if verbose { usize::MAX } else { MOST_SESSIONS })
            .collect();
        let detailed = verbose
            || shown
                .iter()
                .filter(|session| needs_attention(session))
                .count()
                <= DETAILED;
        let layout = if detailed {
            Layout::Detailed
        } else {
            Layout::OneLine
        };
        let mut groups: Vec<Vec<&Session>> = Vec::new();
        for &session in &shown {
            match groups
                .iter_mut()
                .find(|group| (&group[0].cwd, &group[0].branch) == (&session.cwd, &session.branch))
            {
                Some(group) => group.push(session),
                None => groups.push(vec![session]),
            }
        }
        for (index, group) in groups.iter().enumerate() {
            if detailed || index == 0 {
                self.ui.line("");
            }
            self.directory(group);
            for session in group {
                self.session(session, layout);
                if verbose {
                    self.commands(session);
                }
            }
        }
        let left_out = match (all.len() - shown.len(), detailed) {
            (0, true) => return,
            (0, false) => "every detail".to_owned(),
            (hidden, true) => count(hidden, "more session"),
            (hidden, false) => format!("every detail, and {}", count(hidden, "more session")),
        };
        self.ui
            .styled(&[(DIM, &format!("Add --verbose for {left_out}."))]);
    }

    /// The commands that take up a session which is not running, or one of its agents.
    fn commands(&mut self, session: &Session) {
        if !matches!(session.state, SessionState::Owed | SessionState::Clean) {
            return;
        }
        let promote =
            dead_agents(session).map(|agent| ccrecover(self.common, &["promote", &agent.id]));
        let resume = session
            .transcript
            .as_ref()
            .and_then(|_| wording::resume(self.common, &session.id, session.cwd.as_deref()).ok());
        for command in promote.chain(resume).collect::<Vec<_>>() {
            self.ui
                .styled(&[(PLAIN, "      "), (crate::cli::ui::COMMAND, &command)]);
        }
    }

    fn directory(&mut self, group: &[&Session]) {
        let branch = group[0]
            .branch
            .as_ref()
            .map(|branch| format!(" on {}", one_line(branch, 24)))
            .unwrap_or_default();
        let facts = group.iter().filter_map(|session| session.git.as_ref());
        let commits: std::collections::HashSet<_> = facts
            .clone()
            .flat_map(|git| &git.commits)
            .map(|it| &it.id)
            .collect();
        let git = facts.map(|git| match (commits.len(), git.uncommitted.len()) {
            (0, 0) => ": nothing uncommitted".to_owned(),
            (0, files) => format!(": {} uncommitted", count(files, "file")),
            (commits, 0) => format!(": {}", count(commits, "commit")),
            (commits, files) => format!(
                ": {}, {} uncommitted",
                count(commits, "commit"),
                count(files, "file")
            ),
        });
        let rest = branch + &git.take(1).collect::<String>();
        self.ui.styled(&[
            (
                BOLD,
                &place(group[0].cwd.as_deref().unwrap_or("(no directory)")),
            ),
            (PLAIN, &rest),
        ]);
    }

    fn session(&mut self, session: &Session, layout: Layout) {
        let (style, state) = match session.state {
            SessionState::Owed => (BAD, "interrupted"),
            SessionState::Writing => (DOUBT, "running?"),
            SessionState::Live => (GOOD, "running"),
            SessionState::Clean => (DIM, "finished"),
        };
        let start = format!(
            "  {} {:>4}  ",
            cell(short(&session.id), 8),
            age(session.last_active)
        );
        let details = details(session, self.args);
        if layout == Layout::OneLine {
            let debt = session
                .owed
                .first()
                .filter(|_| needs_attention(session))
                .map(|owed| (DOUBT, in_brief(owed)));
            let (first_style, first) = debt.or(details.first().cloned()).unwrap_or_default();
            let more = if details.len() > 1 {
                format!(" +{}", details.len() - 1)
            } else {
                String::new()
            };
            let room = screen_width() - start.width().min(20) - STATE_COLUMNS;
            let title_columns = room * 4 / 9;
            let first = one_line(
                &first,
                (room - title_columns).saturating_sub(2 + more.len()).max(1),
            ) + &more;
            let title = if first.is_empty() {
                one_line(&session.title, room)
            } else {
                cell(&session.title, title_columns) + "  "
            };
            return self.ui.styled(&[
                (DIM, &start),
                (style, &cell(state, STATE_COLUMNS)),
                (PLAIN, &title),
                (first_style, &first),
            ]);
        }
        self.ui.styled(&[
            (DIM, &start),
            (style, &cell(state, STATE_COLUMNS)),
            (
                PLAIN,
                &one_line(&session.title, screen_width() - 17 - STATE_COLUMNS),
            ),
        ]);
        let (most, room) = if self.args.verbose {
            (usize::MAX, 400)
        } else {
            (MOST_DETAILS, screen_width() - 6)
        };
        for (style, text) in details.iter().take(most) {
            self.ui
                .styled(&[(PLAIN, "      "), (*style, &one_line(text, room))]);
        }
        if details.len() > most {
            self.ui.styled(&[(
                DIM,
                &format!(
                    "      and {} more; --verbose lists them",
                    details.len() - most
                ),
            )]);
        }
    }
}

fn in_brief(owed: &Owed) -> String {
    match owed {
        Owed::UnansweredCall { tool, subject } => format!("in {tool}: {subject}"),
        Owed::NoReply => "prompt unanswered".to_owned(),
        Owed::ApiError { error } if error.starts_with("rate_limit") => "usage limit".to_owned(),
        Owed::ApiError { error } => format!("API error: {error}"),
        Owed::QueuedPrompt { prompt } => format!("queued: {prompt}"),
        Owed::BackgroundTask { command, .. } => format!("background: {command}"),
        Owed::Agent { description, .. } => format!("agent: {description}"),
        Owed::AgentResult { description, .. } => format!("unread result: {description}"),
        Owed::Run { name, .. } => format!("workflow: {name}"),
    }
}

/// The agents that died although their session went on to a clean end.
fn dead_agents(session: &Session) -> impl Iterator<Item = &crate::sessions::report::Agent> {
    let is_in_a_run = |id: &String| session.runs.iter().any(|run| run.unfinished.contains(id));
    session.agents.iter().filter(move |agent| {
        session.state == SessionState::Clean
            && agent.state == crate::sessions::report::AgentState::Unfinished
            && !is_in_a_run(&agent.id)
    })
}

/// The lines under a session: what is unfinished, its workflows, and what git says of its work.
fn details(session: &Session, args: &Args) -> Vec<(Style, String)> {
    let verbose = args.verbose;
    let mut details = Vec::new();
    for owed in session
        .owed
        .iter()
        .filter(|_| session.state != SessionState::Live)
    {
        details.extend((!matches!(owed, Owed::Run { .. })).then(|| (DOUBT, owed.to_string())));
    }
    for agent in dead_agents(session) {
        details.push((
            DOUBT,
            format!("agent {} did not finish: {}", agent.id, agent.description),
        ));
    }
    for run in &session.runs {
        let (style, fate) = match run.state {
            RunState::Cut => (DOUBT, "interrupted"),
            RunState::Abandoned => (DIM, "abandoned earlier"),
            RunState::Running | RunState::Ended => continue,
        };
        let agents = count(run.finished + run.unfinished.len(), "agent");
        details.push((
            style,
            format!(
                "workflow {} ({}) {fate}: {} of {agents} done",
                run.name, run.id, run.finished
            ),
        ));
    }
    if let Some(git) = &session.git {
        details.extend(git.unconfirmed.iter().map(|doubt| (BAD, doubt.clone())));
        let commits = git
            .commits
            .iter()
            .filter(|_| verbose || needs_attention(session));
        details.extend(
            commits.map(|commit| (GOOD, format!("commit {:.7} {}", commit.id, commit.subject))),
        );
        details.extend(
            git.uncommitted
                .iter()
                .filter(|_| verbose)
                .map(|path| (PLAIN, format!("uncommitted: {path}"))),
        );
    }
    details
}
