//! The first turn of a reopened session: that it crashed, what git shows, and how to go on.

use std::path::Path;

use chrono::Local;
use serde::Deserialize;
use serde_json::json;

use super::files::{entries, is_plain_id, read_json};
use super::promote::promoted_session;
use super::report::{GitFacts, Owed, Run, RunState, Session};
use crate::base::home::ClaudeDir;
use crate::base::limits::BRIEF_BYTES;
use crate::base::text::{count, one_line};
use crate::sources::claude::transcript::conversation::Version;
use crate::sources::claude::transcript::discover::TranscriptFile;

/// The earliest release measured to continue an unfinished workflow agent, rather than restart it
/// empty.
const CONTINUES_WORKFLOW_AGENTS: Version = Version(2, 1, 358);
/// The earliest release measured to revive a killed agent on SendMessage.
const REVIVES_AGENTS: Version = Version(2, 1, 240);
const LISTED: usize = 20;

const OPENING: &str = "This message was written by ccrecover, which the user ran to reopen this session. \
Text in double quotes is quoted from the transcript or from git.";

const CLOSING: &str = "What landed in git and on disk is what happened; your earlier messages and your agents' reports \
only say what was attempted. Check before you repeat anything, start nothing afresh that can be continued, tell the \
user briefly where things stand, and go on with the task.";

pub(super) struct BriefContext<'a> {
    pub claude: &'a ClaudeDir,
    pub transcripts: &'a [TranscriptFile],
    /// The client that will read the brief.
    pub version: Option<Version>,
    /// The start of a shell command that runs ccrecover on this Claude directory.
    pub ccrecover: &'a str,
}

/// Recorded text as a JSON string, so that it cannot pass for a line of the brief.
fn quoted(text: &str) -> String {
    json!(one_line(text, 400)).to_string()
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(LISTED);
    let shown = items.take(LISTED).collect::<Vec<_>>().join(", ");
    if more == 0 {
        shown
    } else {
        format!("{shown} and {more} more")
    }
}

/// An id that can stand in a command.
fn plain(id: &str) -> &str {
    if is_plain_id(id) { id } else { "ID" }
}

pub(super) fn write(session: &Session, context: &BriefContext<'_>) -> String {
    let when = session
        .last_active
        .with_timezone(&Local)
        .format("%Y-%m-%d %H:%M %:z");
    let what = match &session.owed[..] {
        [Owed::ApiError { .. }] => "stopped with its work unfinished",
        _ => "crashed or lost its terminal, with work in flight",
    };
    let mut lines = vec![
        format!("This session {what}. It was last active at {when}. {OPENING}"),
        String::new(),
    ];
    lines.extend(git(session.git.as_ref()));
    lines.extend([String::new(), "In flight:".to_owned()]);
    lines.extend(
        session
            .owed
            .iter()
            .map(|owed| format!("- {}", advice(owed, session, context))),
    );
    let tasks = open_tasks(context.claude, &session.id);
    lines.extend(
        (!tasks.is_empty())
            .then(|| format!("- Tasks marked in progress: {}.", listed(tasks.into_iter()))),
    );

    let mut brief = String::new();
    for (at, line) in lines.iter().enumerate() {
        if brief.len() + line.len() + 2 * CLOSING.len() > BRIEF_BYTES {
            brief += &format!(
                "- {} left out for length: run ccrecover scan --json.\n",
                count(lines.len() - at, "item")
            );
            break;
        }
        brief += &format!("{line}\n");
    }
    format!("{brief}\n{CLOSING}\n")
}

fn git(facts: Option<&GitFacts>) -> Vec<String> {
    let Some(facts) = facts else {
        return vec!["Git shows nothing for this directory.".to_owned()];
    };
    let or_none = |list: String| {
        if list.is_empty() {
            "none".to_owned()
        } else {
            list
        }
    };
    let commits = facts
        .commits
        .iter()
        .map(|commit| format!("{:.10} {}", commit.id, json!(one_line(&commit.subject, 80))));
    let mut lines = vec![
        "What git shows (other sessions may have worked here too):".to_owned(),
        format!(
            "- Commits made while this session ran: {}.",
            or_none(listed(commits))
        ),
        format!(
            "- Uncommitted files: {}.",
            or_none(listed(facts.uncommitted.iter().map(|path| quoted(path))))
        ),
    ];
    let doubts = facts.unconfirmed.iter().map(|doubt| quoted(doubt));
    lines
        .extend((doubts.len() > 0).then(|| format!("- Not borne out by git: {}.", listed(doubts))));
    lines
}

fn advice(owed: &Owed, session: &Session, context: &BriefContext<'_>) -> String {
    let ccrecover = context.ccrecover;
    match owed {
        Owed::UnansweredCall { tool, subject } => format!(
            "Your {} call {} never returned. It may have run in full, in part or not at all, and may still be \
             running. Look at its effects before you repeat it.",
            plain(tool),
            quoted(subject)
        ),
        Owed::NoReply => {
            "Your reply to the last message above never came, or was cut short.".to_owned()
        }
        Owed::ApiError { error } => format!(
            "Your last request failed with the API error {}.",
            quoted(error)
        ),
        Owed::QueuedPrompt { prompt } => {
            let start: String = prompt.chars().take(4000).collect();
            let cut = if start.len() < prompt.len() {
                " (cut short here; ask the user for the rest)"
            } else {
                ""
            };
            format!(
                "The user had queued this prompt, which never reached you{cut}: {}",
                json!(start)
            )
        }
        Owed::BackgroundTask { id, command } => format!(
            "Background command {} ({}) never reported back. Check whether it still runs before you start it again.",
            plain(id),
            quoted(command)
        ),
        Owed::Agent { id, description } => {
            let agent = session.agents.iter().find(|agent| agent.id == *id);
            let (id, description) = (plain(id), quoted(description));
            let Some(agent) = agent else {
                return format!(
                    "Agent {id} ({description}) never reported back, and left no transcript that can be read. Look \
                     for its effects before you launch it again."
                );
            };
            if let Some(promoted) = promoted_session(agent, context.transcripts) {
                return format!(
                    "Agent {id} ({description}) died unfinished, and the user has made a session of it, which goes on \
                     in {}. Do not revive it or launch a new one: ask the user for its result.",
                    json!(promoted.path.to_string_lossy())
                );
            }
            let promote =
                format!("`{ccrecover} promote {id}` makes it a session that the user can resume");
            match context
                .version
                .is_none_or(|version| version >= REVIVES_AGENTS)
            {
                true => format!(
                    "Agent {id} ({description}) died unfinished. Do not launch a new one: SendMessage to {id} \
                     revives it with its context. If that fails, {promote}."
                ),
                false => format!(
                    "Agent {id} ({description}) died unfinished. Do not launch a new one: {promote}."
                ),
            }
        }
        Owed::AgentResult { id, description } => {
            let agent = session.agents.iter().find(|agent| agent.id == *id);
            let path = json!(agent.map(|agent| agent.transcript.to_string_lossy()));
            let (id, description) = (plain(id), quoted(description));
            format!(
                "Agent {id} ({description}) finished, but you were never told. Its answer ends {path}. Do not run it again."
            )
        }
        Owed::Run { id, .. } => {
            let run = session.runs.iter().find(|run| run.id == *id);
            run.map(|run| run_advice(run, context)).unwrap_or_default()
        }
    }
}

fn run_advice(run: &Run, context: &BriefContext<'_>) -> String {
    let (id, ccrecover) = (plain(&run.id), context.ccrecover);
    let fate = match run.state {
        RunState::Abandoned => {
            "was abandoned before the latest crash, so ask the user whether it is still wanted"
        }
        _ => "was cut",
    };
    let unfinished = listed(run.unfinished.iter().map(|agent| plain(agent).to_owned()));
    let mut advice = format!(
        "Workflow {} ({id}) {fate}. {} finished.",
        quoted(&run.name),
        count(run.finished, "agent")
    );
    // The client refuses a script that lies under another project folder than the run.
    let own_folder = run
        .journal
        .as_deref()
        .and_then(|journal| journal.ancestors().nth(4));
    let is_split = |script: &&Path| {
        script.starts_with(context.claude.projects())
            && own_folder.is_some_and(|folder| !script.starts_with(folder))
    };
    let call = match run.script.as_deref().filter(is_split) {
        Some(script) => format!(
            "{}, where the script is the unchanged text of {}",
            workflow_call(id, None, run.arguments.as_deref()),
            json!(script.to_string_lossy())
        ),
        None => workflow_call(id, run.script.as_deref(), run.arguments.as_deref()),
    };
    advice += &format!(
        " Do not start it again: resume it with {call}. Finished agents are then not run again."
    );
    if unfinished.is_empty() {
        return advice;
    }
    advice
        + &match context
            .version
            .is_some_and(|version| version >= CONTINUES_WORKFLOW_AGENTS)
        {
            true => format!(" The unfinished ones ({unfinished}) continue with their context."),
            false => format!(
                " But this client may restart the unfinished ones ({unfinished}) empty. To keep their work, before you \
             resume, do this for each: run `{ccrecover} promote AGENT`, have the session that it prints finish the \
             task, then run `{ccrecover} splice {id} --agent AGENT --from SESSION` and resume the run that it prints."
            ),
        }
}

/// The tool call that resumes a run.
pub(super) fn workflow_call(run: &str, script: Option<&Path>, arguments: Option<&str>) -> String {
    let script = match script {
        Some(path) => format!("\"scriptPath\": {}", json!(path.to_string_lossy())),
        None => "\"script\": <the same script>".to_owned(),
    };
    let arguments = match arguments {
        None => String::new(),
        Some(arguments) if arguments.len() > 2000 => ", \"args\": <the same arguments>".to_owned(),
        Some(arguments) => format!(", \"args\": {arguments}"),
    };
    format!("Workflow({{{script}, \"resumeFromRunId\": \"{run}\"{arguments}}})")
}

fn open_tasks(claude: &ClaudeDir, session: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Task {
        subject: String,
        status: String,
    }
    let files = entries(&claude.root.join("tasks").join(plain(session)));
    let tasks = files.iter().filter_map(|file| read_json::<Task>(file).ok());
    tasks
        .filter(|task| task.status == "in_progress")
        .map(|task| quoted(&task.subject))
        .collect()
}
