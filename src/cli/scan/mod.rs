//! `ccrecover scan`, and plain `ccrecover`.

mod lost;

use std::path::PathBuf;
use std::time::Duration;

use crate::api;
use crate::api::lost_work::LostWork;
use crate::base::text::{count, grouped, one_line};
use crate::sessions::report::{Owed, Risk, RiskKind, RunState, Scan, Session, SessionState};
use crate::sessions::scan::DEFAULT_MINUTES;
use anstyle::Style;
use anyhow::Result;
use chrono::Local;
use unicode_width::UnicodeWidthStr;

use crate::cli::ui::{BAD, BOLD, COMMAND, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{self, age, ccrecover, cell, place, screen_width, short};
use crate::cli::{Common, Outcome};
use lost::{FirstCommand, LostProject, LostScreen};

/// Up to this many sessions that owe work get a line for each unfinished item. With more,
/// each session gets one line.
const DETAILED: usize = 6;
/// Sessions that owe nothing are listed only while there are no more than this in all.
const WITH_IDLE: usize = 12;
const MOST_SESSIONS: usize = 30;
const MOST_DETAILS: usize = 3;
const MOST_RISKS: usize = 6;
const MOST_SWEPT: usize = 3;
const STATE_COLUMNS: usize = 13;

/// Show lost work, interrupted sessions, and what else is at risk
///
/// It changes nothing. A session is shown as `interrupted` (it stopped with work unfinished), `running`,
/// `running?` (it was just active, or could not be checked) or `finished`.
#[derive(clap::Args, Default, PartialEq)]
#[command(after_help = "Examples:
  ccrecover scan
  ccrecover scan --minutes 90 --project ~/shop
  ccrecover scan --all --json > scan.json")]
pub struct Args {
    /// Look back this many minutes [default: 1440, one day]
    #[arg(long, value_name = "N", conflicts_with = "all")]
    minutes: Option<u64>,
    /// Look at every transcript
    #[arg(long)]
    all: bool,
    /// Only sessions that worked in or below this directory
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// A session that was active this recently may still be running [default: 120]
    #[arg(long, value_name = "SECONDS")]
    grace: Option<u64>,
    /// List every session, unfinished task and risk in full
    #[arg(long, short)]
    verbose: bool,
}

#[derive(serde::Serialize)]
struct Document<'a> {
    /// The projects that lost work, the most important first.
    lost: Vec<LostProject<'a>>,
    /// The command for the first of them.
    next: Option<String>,
    /// The projects that were not checked for lost work.
    unchecked: &'a [PathBuf],
    #[serde(flatten)]
    scan: &'a Scan,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let mut scan = api::Scan::new();
    if let Some(directory) = &common.claude_dir {
        scan = scan.claude_dir(directory);
    }
    if let Some(project) = &args.project {
        scan = scan.project(project);
    }
    if let Some(minutes) = args.minutes {
        scan = scan.within(Duration::from_secs(minutes.saturating_mul(60)));
    }
    if args.all {
        scan = scan.all();
    }
    if let Some(seconds) = args.grace {
        scan = scan.grace(Duration::from_secs(seconds));
    }
    let mut scan = scan.run()?.0;
    let asked = args.project.as_ref().map(|path| path.to_string_lossy());
    let here = PathBuf::from(api::project::absolute(asked.as_deref().unwrap_or("."))?);
    let progress = ui.progress("Looking for lost work");
    let found = LostWork::of(
        &common.claude_dir()?,
        &common.sources.places(),
        &scan,
        &here,
        &progress,
    );
    drop(progress);
    for located in found.projects.iter().chain(&found.current) {
        ui.hide(&located.prompt_secrets);
    }
    scan.warnings.extend(found.warnings.iter().cloned());
    wording::warn(&scan.warnings, ui);
    lost::settle_risks(&mut scan.risks, &found);
    if ui.json {
        scan.risks.extend(lost::as_risks(&found, common));
        scan.risks.sort_by_key(|risk| risk.kind);
        let lost = found.projects.iter().map(|it| LostProject::of(it, common));
        let lost: Vec<LostProject> = lost.collect();
        ui.document(&Document {
            next: lost.first().map(|project| project.next.clone()),
            lost,
            unchecked: &found.unchecked,
            scan: &scan,
        })?;
    } else {
        let lost = LostScreen {
            found: &found,
            common,
            verbose: args.verbose,
        };
        Screen {
            scan: &scan,
            args,
            common,
            ui,
        }
        .show(&lost);
    }
    Ok(Outcome::Whole)
}

/// How much room each session gets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    OneLine,
    Detailed,
}

struct Screen<'a> {
    scan: &'a Scan,
    args: &'a Args,
    common: &'a Common,
    ui: &'a mut Ui,
}

fn needs_attention(session: &Session) -> bool {
    session.state != SessionState::Live && !session.owed.is_empty()
}

impl Screen<'_> {
    fn show(&mut self, lost: &LostScreen<'_>) {
        let is_owed = self.scan.sessions.iter().any(needs_attention);
        let ends_with_loss = !lost.found.projects.is_empty() && !is_owed;
        let first_command = match ends_with_loss {
            true => FirstCommand::AtTheEnd,
            false => FirstCommand::WithItsProject,
        };
        lost.projects(first_command, self.ui);
        if self.scan.sessions.is_empty() {
            self.no_sessions();
        } else {
            self.headline();
            if !ends_with_loss || self.args.verbose {
                self.sessions();
            }
        }
        self.swept_sessions();
        self.risks();
        lost.pointers(self.ui);
        if ends_with_loss {
            self.ui.line("");
            lost.first_command(self.ui);
        } else if self.scan.sessions.is_empty() {
            self.widen();
        } else {
            self.ui.line("");
            self.next_step();
        }
    }

    fn swept_sessions(&mut self) {
        let (swept, verbose) = (&self.scan.swept_sessions, self.args.verbose);
        let Some(newest) = swept.first() else {
            return;
        };
        self.ui.line("");
        let sessions = count(swept.len(), "session");
        let heading =
            format!("{sessions} with no transcript left; history.jsonl has only the prompts");
        self.ui.styled(&[(BOLD, &heading)]);
        for session in swept
            .iter()
            .take(if verbose { usize::MAX } else { MOST_SWEPT })
        {
            let (id, age) = (cell(short(&session.id), 8), age(session.last_active));
            let start = format!("  {id} {age:>4}  ");
            let folder = cell(&wording::path_end(&session.cwd, 20), 22);
            let prompt = one_line(&session.prompts[0], screen_width() - start.width() - 22);
            self.ui
                .styled(&[(DIM, &start), (PLAIN, &folder), (PLAIN, &prompt)]);
        }
        self.ui.line("To read a session's prompts:");
        self.ui
            .command(&ccrecover(self.common, &["locate", &newest.id]));
    }

    fn period(&self) -> String {
        let period = match self.args.minutes.unwrap_or(DEFAULT_MINUTES) {
            _ if self.args.all => String::new(),
            minutes if minutes > 60 && minutes % 60 == 0 => {
                format!(" in the last {} hours", minutes / 60)
            }
            minutes => format!(" in the last {}", count(minutes as usize, "minute")),
        };
        let project = self
            .args
            .project
            .as_ref()
            .map(|project| format!(" in {}", place(project)));
        project.unwrap_or_default() + &period
    }

    fn no_sessions(&mut self) {
        self.ui
            .styled(&[(BOLD, &format!("No session was active{}.", self.period()))]);
        if let Some(time) = self.scan.last_activity {
            let when = time.with_timezone(&Local).format("%Y-%m-%d %H:%M");
            let anywhere = if self.args.project.is_some() {
                " in any project"
            } else {
                ""
            };
            self.ui.line(format!(
                "The last activity{anywhere} was {} ago, at {when}.",
                age(time)
            ));
        }
    }

    fn widen(&mut self) {
        if self.scan.last_activity.is_some() && (!self.args.all || self.args.project.is_some()) {
            self.ui.line("");
            self.ui.line("To look at every session:");
            self.ui.command(&ccrecover(self.common, &["scan", "--all"]));
        }
    }

    fn in_state(&self, state: SessionState) -> usize {
        self.scan
            .sessions
            .iter()
            .filter(|session| session.state == state)
            .count()
    }

    /// How many sessions owe work, but wrote so recently that they may still be running.
    fn undecided(&self) -> usize {
        self.scan
            .sessions
            .iter()
            .filter(|session| session.state == SessionState::Writing && needs_attention(session))
            .count()
    }

    fn headline(&mut self) {
        let (answer, period, counted) = match (self.in_state(SessionState::Owed), self.undecided())
        {
            (0, 0) => ("No session was interrupted".to_owned(), self.period(), 0),
            (0, unsure) => (
                format!(
                    "{} may have just been interrupted",
                    count(unsure, "session")
                ),
                String::new(),
                unsure,
            ),
            (owed, _) => (
                format!("{} stopped with work unfinished", count(owed, "session")),
                self.period(),
                0,
            ),
        };
        let others = [
            (
                self.in_state(SessionState::Writing) - counted,
                if counted > 0 {
                    "more may be running"
                } else {
                    "may be running"
                },
            ),
            (self.in_state(SessionState::Live), "running"),
            (self.in_state(SessionState::Clean), "finished"),
        ];
        let others = others.into_iter().filter(|&(number, _)| number > 0);
        let others = others
            .map(|(number, name)| format!("{} {name}", grouped(number)))
            .collect::<Vec<_>>()
            .join(", ");
        let others = if others.is_empty() {
            others
        } else {
            format!(" ({others})")
        };
        self.ui
            .styled(&[(BOLD, &answer), (PLAIN, &(period + &others))]);
    }

    /// Lists sessions by directory.
    fn sessions(&mut self) {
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

    fn risks(&mut self) {
        let risks = &self.scan.risks;
        if risks.is_empty() {
            return;
        }
        self.ui.line("");
        self.ui.styled(&[(BOLD, "At risk")]);
        // One of each kind comes before a second of any.
        let mut shown: Vec<(usize, &Risk)> = risks
            .chunk_by(|a, b| a.kind == b.kind)
            .flat_map(|same| same.iter().enumerate())
            .collect();
        shown.sort_by_key(|&(rank, _)| rank);
        shown.truncate(if self.args.verbose {
            usize::MAX
        } else {
            MOST_RISKS
        });
        shown.sort_by_key(|&(_, risk)| risk.kind);
        shown.iter().for_each(|(_, risk)| self.risk(risk));
        if risks.len() > shown.len() {
            self.ui.styled(&[(
                DIM,
                &format!(
                    "  and {} more; --verbose lists them",
                    grouped(risks.len() - shown.len())
                ),
            )]);
        }
    }

    fn risk(&mut self, risk: &Risk) {
        let subject = match (risk.kind, risk.path.file_stem()) {
            (RiskKind::BrokenTranscript, Some(id)) => {
                format!("session {}", short(&id.to_string_lossy()))
            }
            _ => place(&risk.path),
        };
        let (what, command) = (
            format!("  {subject} {}: ", risk.detail),
            ccrecover(self.common, &risk.command),
        );
        if what.width() + command.width() <= screen_width() {
            return self.ui.styled(&[(PLAIN, &what), (COMMAND, &command)]);
        }
        self.ui.line(what.trim_end());
        self.ui.styled(&[(PLAIN, "    "), (COMMAND, &command)]);
    }

    fn next_step(&mut self) {
        let owed: Vec<_> = self
            .scan
            .sessions
            .iter()
            .filter(|session| needs_attention(session))
            .collect();
        let is_recent = |session: &&&Session| {
            (chrono::Utc::now() - session.last_active).num_minutes() < DEFAULT_MINUTES as i64
        };
        let recent = owed.iter().filter(is_recent).count();
        // Plain `open-tabs` takes the last day's sessions of every project. Any other choice is named.
        let is_default = self.args.project.is_none()
            && self
                .args
                .minutes
                .is_none_or(|minutes| minutes >= DEFAULT_MINUTES);
        let named = if is_default && recent > 0 {
            0
        } else if recent > 0 {
            recent
        } else {
            owed.len().min(5)
        };
        let grace = if self.undecided() > 0 {
            Some(0)
        } else {
            self.args.grace
        }
        .map(|grace| grace.to_string());
        let mut command = vec!["open-tabs"];
        command.extend(grace.iter().flat_map(|grace| ["--grace", grace]));
        command.extend(owed.iter().take(named).map(|session| session.id.as_str()));
        let opened = if named > 0 { named } else { recent };
        let which = match opened {
            0 => return self.nothing_owed(),
            _ if opened < owed.len() => format!("the latest {opened}"),
            1 => "it".to_owned(),
            _ => format!("all {opened}"),
        };
        if self.undecided() > 0 {
            self.ui
                .line("\"running?\" means that no process was found, but it may still be running.");
            self.ui.line(format!(
                "If you are sure that nothing is running, reopen {which}:"
            ));
        } else {
            self.ui.line(format!(
                "To reopen {which}, and have Claude carry on with the unfinished work:"
            ));
        }
        self.ui.command(&ccrecover(self.common, &command));
    }

    fn nothing_owed(&mut self) {
        if self.in_state(SessionState::Clean) + self.in_state(SessionState::Writing) == 0 {
            return self.ui.line("Every session is still running.");
        }
        self.ui.line("To reopen the last day's sessions anyway:");
        self.ui
            .command(&ccrecover(self.common, &["open-tabs", "--include-idle"]));
    }
}

fn in_brief(owed: &Owed) -> String {
    match owed {
        Owed::UnansweredCall { tool, subject } => format!("in {tool}: {subject}"),
        Owed::NoReply => "no reply yet".to_owned(),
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

/// The lines under a session: what it owes, its workflows, and what git says of its work.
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
