//! Reopens sessions, each in its own tab and none twice.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::bootstrap::{BRIEF, Bootstrap, Client, ENDED, SCRIPT};
pub use super::bootstrap::{config_variable, launcher};
use super::files::{self, is_plain_id};
use super::report::{AgentState, Session, SessionState};
use super::scan::{self, Selection};
pub use super::tab_claim::claim;
use super::tab_claim::{CLAIM, REFUSED, is_claimed};
use super::{brief, risks, trust};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::progress::Silent;
use crate::base::text::{count, one_line, shell_word};
use crate::base::writer::{Writer, mode};
use crate::sources::claude::transcript::conversation::Version;
use crate::sources::claude::transcript::discover::{self, TranscriptFile};
use crate::terminal::{self, Terminal};

const TAB_WAIT: Duration = Duration::from_secs(15);
/// Long enough for a client that cannot start to say so.
const STARTUP_WAIT: Duration = Duration::from_millis(1000);
/// Long enough for a client that has started to save its brief.
const BRIEF_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(25);

/// Flags that would make the client open another session than the one named.
const REFUSED_FLAGS: [&str; 6] = [
    "--fork-session",
    "--session-id",
    "--resume",
    "-r",
    "--continue",
    "-c",
];

pub struct TabOptions {
    pub selection: Selection,
    pub grace: u64,
    pub include_idle: bool,
    /// `None` only writes the scripts.
    pub terminal: Option<Terminal>,
    pub claude_args: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Tabs {
    pub tabs: Vec<Tab>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TabStatus {
    Opened,
    /// Its script is ready to be run by hand.
    Written,
    /// It runs already, so there is nothing to do.
    Running,
    /// Something must be dealt with first.
    Held,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Tab {
    pub session: String,
    pub title: String,
    pub cwd: Option<String>,
    pub status: TabStatus,
    /// It is open, but the client waits for the user to trust the folder.
    pub waiting: bool,
    pub reason: Option<String>,
    /// The arguments of the ccrecover command that deals with `reason`.
    pub command: Option<Vec<String>>,
    pub script: Option<PathBuf>,
    pub brief: Option<PathBuf>,
}

impl Tab {
    fn stop(&mut self, status: TabStatus, reason: impl Into<String>, command: &[&str]) {
        (self.status, self.reason) = (status, Some(reason.into()));
        self.command =
            (!command.is_empty()).then(|| command.iter().map(|&word| word.to_owned()).collect());
    }
}

/// The session ids in a saved `scan --json`. Their states are ignored, since they may have changed.
pub fn sessions_of_scan(path: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Saved {
        sessions: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        id: String,
    }
    let bytes =
        files::read_small(path).with_context(|| format!("cannot read {}", path.display()))?;
    let saved: Saved = serde_json::from_slice(&bytes).map_err(|error| {
        hinted(
            format!("{} is not a scan: {error}", path.display()),
            "save one with: ccrecover scan --json > scan.json",
        )
    })?;
    Ok(saved.sessions.into_iter().map(|entry| entry.id).collect())
}

fn split_arguments(text: Option<&str>) -> Result<Vec<String>> {
    let words = shlex::split(text.unwrap_or_default()).ok_or_else(|| {
        hinted(
            "--claude-args has a quote that is not closed",
            "write it as you would in a shell",
        )
    })?;
    match words
        .iter()
        .find(|word| REFUSED_FLAGS.contains(&word.split('=').next().unwrap_or_default()))
    {
        None => Ok(words),
        Some(flag) => Err(hinted(
            format!(
                "--claude-args holds {flag}, which would cut a session off from its agents and runs"
            ),
            "leave it out: each session is resumed under its own id",
        )),
    }
}

pub fn open_tabs(claude: &ClaudeDir, request: TabOptions) -> Result<Tabs> {
    let arguments = split_arguments(request.claude_args.as_deref())?;
    let client = Client::find();
    if client.is_none() && request.terminal.is_some() {
        return Err(hinted(
            "cannot find the claude program",
            "put it on PATH, or add --dry-run to write the scripts",
        ));
    }
    let home = files::own_folder(claude, "tabs")?;
    let _lock = files::lock(home.root())?;
    let named = matches!(request.selection, Selection::Named(_));
    let scan = scan::scan(
        claude,
        &scan::ScanOptions {
            selection: request.selection,
            project: None,
            grace: request.grace,
        },
        &Silent,
    )?;
    let (transcripts, ccrecover) = (discover::list(claude)?.files, env::current_exe()?);
    let opener = Opener {
        claude,
        transcripts,
        home,
        client,
        ccrecover,
        arguments,
        grace: request.grace,
    };

    let is_wanted = |session: &&Session| named || request.include_idle || !session.owed.is_empty();
    let mut tabs = Vec::new();
    // Oldest first, so that the tab to look at first is the last one.
    for session in scan.sessions.iter().rev().filter(is_wanted) {
        let mut tab = opener.prepare(session);
        if let Some(terminal) = request
            .terminal
            .filter(|_| tab.status == TabStatus::Written)
        {
            opener.open(&mut tab, terminal);
        }
        tabs.push(tab);
    }
    opener.confirm(&mut tabs);
    opener.notice_trust_prompts(&mut tabs);
    Ok(Tabs {
        tabs,
        warnings: scan.warnings,
    })
}

struct Opener<'a> {
    claude: &'a ClaudeDir,
    transcripts: Vec<TranscriptFile>,
    home: Writer,
    client: Option<Client>,
    ccrecover: PathBuf,
    arguments: Vec<String>,
    grace: u64,
}

impl Opener<'_> {
    fn folder(&self, session: &str) -> PathBuf {
        self.home.root().join(session)
    }

    fn prepare(&self, session: &Session) -> Tab {
        let id = session.id.as_str();
        let mut tab = Tab {
            session: session.id.clone(),
            title: session.title.clone(),
            cwd: session.cwd.clone(),
            status: TabStatus::Written,
            waiting: false,
            reason: None,
            command: None,
            script: None,
            brief: None,
        };
        let blocker = session
            .details
            .client_state
            .as_ref()
            .and_then(|client_state| client_state.blocker(session.details.wrote, self.grace));
        let cwd = session.cwd.as_deref().unwrap_or_default();
        if !is_plain_id(id) {
            tab.stop(TabStatus::Held, "its file's name is not a session id", &[]);
        } else if session.state == SessionState::Live || is_claimed(&self.folder(id)) {
            tab.stop(TabStatus::Running, "it is running already", &[]);
        } else if let Some(blocker) = blocker {
            let waiver = ["open-tabs", "--grace", "0", id];
            tab.stop(
                TabStatus::Held,
                blocker.why,
                if blocker.waivable { &waiver } else { &[] },
            );
        } else if session.transcript.is_none() {
            let owed = session
                .agents
                .iter()
                .rfind(|agent| agent.state == AgentState::Unfinished);
            let promote = owed
                .map(|agent| vec!["promote", agent.id.as_str()])
                .unwrap_or_default();
            tab.stop(
                TabStatus::Held,
                "only its agents' transcripts are left",
                &promote,
            );
        } else if session.details.archived {
            tab.stop(
                TabStatus::Held,
                "Claude Code deleted its transcript",
                &["repair", id],
            );
        } else if cwd.is_empty() {
            tab.stop(TabStatus::Held, "its transcript names no directory", &[]);
        } else if risks::is_gone(cwd) {
            tab.stop(
                TabStatus::Held,
                "its directory is gone",
                &["replay", "--project", cwd, "--out", cwd, "--full"],
            );
        } else if session.details.lost > 0 {
            let reason = format!(
                "a resume would forget {}",
                count(session.details.lost, "message")
            );
            tab.stop(TabStatus::Held, reason, &["repair", id]);
        } else if let Err(error) = self.write(session, cwd, &mut tab) {
            tab.stop(
                TabStatus::Failed,
                format!("{error:#}; {}", files::OWN_FOLDER_HINT),
                &[],
            );
        }
        tab
    }

    fn write(&self, session: &Session, cwd: &str, tab: &mut Tab) -> Result<()> {
        let (inside, folder) = (Path::new(&session.id), self.folder(&session.id));
        // Remove the script first. If we were killed with only the brief removed, the script would
        // resume the session with an empty one.
        [SCRIPT, CLAIM, REFUSED, ENDED, BRIEF]
            .iter()
            .try_for_each(|name| self.home.remove(inside.join(name)))?;
        if !session.owed.is_empty() {
            let recorded = || session.details.version.as_deref().and_then(Version::parse);
            let version = self
                .client
                .as_ref()
                .and_then(Client::version)
                .or_else(recorded);
            let [program, root] = [&self.ccrecover, &self.claude.root]
                .map(|it| shell_word(&it.to_string_lossy()).into_owned());
            let ccrecover = &format!("{program} --claude-dir {root}");
            let context = brief::BriefContext {
                claude: self.claude,
                transcripts: &self.transcripts,
                version,
                ccrecover,
            };
            self.home.write(
                inside.join(BRIEF),
                brief::write(session, &context).as_bytes(),
                mode::PRIVATE,
            )?;
            tab.brief = Some(folder.join(BRIEF));
        }
        let bootstrap = Bootstrap {
            claude: self.claude,
            ccrecover: &self.ccrecover,
            client: self
                .client
                .as_ref()
                .map_or(Path::new("claude"), |client| &client.program),
            session: &session.id,
            cwd,
            folder: &folder,
            has_brief: tab.brief.is_some(),
            arguments: &self.arguments,
            grace: self.grace,
        };
        self.home
            .write(inside.join(SCRIPT), bootstrap.script().as_bytes(), 0o700)?;
        tab.script = Some(folder.join(SCRIPT));
        Ok(())
    }

    fn open(&self, tab: &mut Tab, terminal: Terminal) {
        let folder = self.folder(&tab.session);
        let request = terminal::Tab {
            name: &one_line(&tab.title, 24),
            directory: tab.cwd.as_deref().unwrap_or_default(),
            command: &launcher(&folder.join(SCRIPT)),
            scratch: &folder,
        };
        match terminal.open(&request) {
            Ok(()) => tab.status = TabStatus::Opened,
            Err(error) => tab.stop(TabStatus::Failed, format!("{error:#}"), &[]),
        }
    }

    /// A client that asks whether to trust its folder does nothing until it gets an answer.
    fn notice_trust_prompts(&self, tabs: &mut [Tab]) {
        let deadline = Instant::now() + BRIEF_WAIT;
        for tab in tabs
            .iter_mut()
            .filter(|tab| tab.status == TabStatus::Opened)
        {
            if !trust::may_ask(self.claude, tab.cwd.as_deref().unwrap_or_default()) {
                continue;
            }
            while tab.brief.is_some()
                && !self.has_written(&tab.session)
                && Instant::now() < deadline
            {
                thread::sleep(POLL);
            }
            if !self.has_written(&tab.session) {
                tab.waiting = true;
                tab.reason =
                    Some("claude asks whether you trust this folder; answer in its tab".to_owned());
            }
        }
    }

    /// Whether the session's transcript has grown since it was listed.
    fn has_written(&self, session: &str) -> bool {
        let mut own = self
            .transcripts
            .iter()
            .filter(|file| file.session.as_deref() == Some(session));
        own.any(|file| file.path.metadata().is_ok_and(|now| now.len() > file.bytes))
    }

    /// A terminal's own success proves little, so wait for each script to show that it runs.
    fn confirm(&self, tabs: &mut [Tab]) {
        let mut opened: Vec<_> = tabs
            .iter_mut()
            .filter(|tab| tab.status == TabStatus::Opened)
            .collect();
        let reported = |tab: &Tab| {
            [CLAIM, REFUSED]
                .iter()
                .any(|name| self.folder(&tab.session).join(name).exists())
        };
        let deadline = Instant::now() + TAB_WAIT;
        while Instant::now() < deadline && !opened.iter().all(|tab| reported(tab)) {
            thread::sleep(POLL);
        }
        let deadline = Instant::now() + STARTUP_WAIT;
        while Instant::now() < deadline
            && !opened
                .iter()
                .all(|tab| self.folder(&tab.session).join(ENDED).exists())
        {
            thread::sleep(POLL);
        }
        for tab in &mut opened {
            let read = |name| fs::read_to_string(self.folder(&tab.session).join(name)).ok();
            if let Some(why) = read(REFUSED) {
                tab.stop(TabStatus::Held, why, &[]);
            } else if read(CLAIM).is_none() {
                tab.stop(
                    TabStatus::Failed,
                    format!("its tab did not start within {} s", TAB_WAIT.as_secs()),
                    &[],
                );
            } else if let Some(status) =
                read(ENDED).filter(|status| !matches!(status.trim(), "" | "0"))
            {
                tab.stop(
                    TabStatus::Failed,
                    format!(
                        "claude exited with status {}; its tab says why",
                        status.trim()
                    ),
                    &[],
                );
            }
        }
    }
}
