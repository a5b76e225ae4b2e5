//! What the user reads after a scan: the answer first, then the risks, and the next command last.

use chrono::Local;
use unicode_width::UnicodeWidthStr;

use super::Args;
use super::lost::{FirstCommand, LostScreen};
use crate::base::text::{count, grouped, one_line};
use crate::cli::Common;
use crate::cli::ui::{BOLD, COMMAND, DIM, PLAIN, Ui};
use crate::cli::wording::{self, age, ccrecover, cell, place, screen_width, short};
use crate::sessions::report::{Risk, RiskKind, Scan, Session, SessionState};
use crate::sessions::scan::DEFAULT_MINUTES;

const MOST_RISKS: usize = 6;
const MOST_SWEPT: usize = 3;

pub(super) struct Screen<'a> {
    pub scan: &'a Scan,
    pub args: &'a Args,
    pub common: &'a Common,
    pub ui: &'a mut Ui,
}

pub(super) fn needs_attention(session: &Session) -> bool {
    session.state != SessionState::Live && !session.owed.is_empty()
}

impl Screen<'_> {
    pub fn show(&mut self, lost: &LostScreen<'_>) {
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
            .styled(&[(BOLD, &format!("{answer}{period}{others}"))]);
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
            2 => "both".to_owned(),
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
