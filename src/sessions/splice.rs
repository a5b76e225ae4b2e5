//! Records an agent's real result in a copy of its workflow run, so that a resume does not run it
//! again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::agents::{Sidechain, first_record};
use super::ending::{self, StopReason};
use super::files::{self, Owner, entries, name_of, read_small};
use super::runs::{self, JOURNAL, JournalCall, ORIGIN, Origin, RunFiles};
use super::summary::{self, ReadDepth};
use super::{brief, promote, session};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::writer::{Writer, mode};
use crate::sources::claude::transcript::conversation::Work;
use crate::sources::claude::transcript::{discover, lines};

pub enum ResultSource {
    Session(String),
    File(PathBuf),
}

/// How to take a result, where its source leaves that open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ResultFormat {
    Text,
    Json,
}

#[derive(Debug, Serialize)]
pub struct RunCalls {
    pub run: String,
    pub session: String,
    pub calls: Vec<RunCall>,
}

#[derive(Debug, Serialize)]
pub struct RunCall {
    pub agent: String,
    pub label: Option<String>,
    pub finished: bool,
    pub result: Option<Value>,
}

#[derive(Debug, Serialize)]
pub struct Splice {
    /// The copy, to be resumed in place of the original.
    pub run: String,
    pub journal: PathBuf,
    pub script: Option<PathBuf>,
    pub session: String,
    pub cwd: Option<String>,
    pub agent: String,
    pub unfinished: Vec<String>,
    /// What to tell the session.
    pub prompt: String,
    pub warnings: Vec<String>,
}

struct LocatedRun {
    session: String,
    /// The run that the client launched, then each spliced copy up to the one to work on.
    lineage: Vec<String>,
    files: RunFiles,
    folder: PathBuf,
}

/// Finds a run's latest spliced copy, or the run itself. Successive splices thus build on each
/// other, whichever id the user gives.
fn locate(claude: &ClaudeDir, given: &str) -> Result<LocatedRun> {
    let path = Path::new(given);
    let given = name_of(if path.ends_with(JOURNAL) {
        path.parent().unwrap_or(path)
    } else {
        path
    });
    let sessions = runs::session_folders(claude);
    let all: Vec<(&String, RunFiles)> = sessions
        .iter()
        .flat_map(|(id, folders)| runs::find(folders).into_iter().map(move |run| (id, run)))
        .collect();
    let id = files::complete(
        "workflow run",
        given,
        all.iter().map(|(_, run)| run.id.as_str()),
    )?;
    let named = all.iter().find(|(_, run)| run.id == id);
    let copies = std::iter::successors(named, |(_, run)| {
        all.iter()
            .find(|(_, it)| it.copy_of.as_ref() == Some(&run.id))
    });
    let latest = copies.take(all.len()).last();
    let originals = std::iter::successors(latest, |(_, run)| {
        all.iter()
            .find(|(_, it)| Some(&it.id) == run.copy_of.as_ref())
    });
    let lineage = originals
        .take(all.len())
        .map(|(_, run)| run.id.clone())
        .collect();
    let (session, files) = latest.cloned().context("the run has no files")?;
    let folder = files
        .journal
        .as_deref()
        .and_then(Path::parent)
        .context("the run has no journal")?
        .to_owned();
    Ok(LocatedRun {
        session: session.clone(),
        lineage,
        files,
        folder,
    })
}

impl LocatedRun {
    fn calls(&self) -> Result<Vec<JournalCall>> {
        self.files
            .calls()
            .with_context(|| format!("cannot read {}", self.folder.join(JOURNAL).display()))
    }

    fn transcript_of(&self, agent: &str) -> PathBuf {
        self.folder.join(format!("agent-{agent}.jsonl"))
    }
}

pub fn list(claude: &ClaudeDir, run: &str) -> Result<RunCalls> {
    let run = locate(claude, run)?;
    let call = |call: JournalCall| RunCall {
        agent: call.agent,
        label: call.label,
        finished: call.result.is_some(),
        result: call.result,
    };
    Ok(RunCalls {
        calls: run.calls()?.into_iter().map(call).collect(),
        run: run.files.id,
        session: run.session,
    })
}

pub fn splice(
    claude: &ClaudeDir,
    run: &str,
    agent: &str,
    source: &ResultSource,
    form: Option<ResultFormat>,
) -> Result<Splice> {
    let _lock = files::lock(files::own_folder(claude, "splices")?.root())?;
    let run = locate(claude, run)?;
    let calls = run.calls()?;
    let call = owed_call(&run, &calls, agent)?;
    let listed = discover::list(claude)?.files;
    if let Some(file) = listed
        .iter()
        .find(|file| file.path == run.transcript_of(&call.agent))
        && let Ok(sidechain) = Sidechain::read(file, ReadDepth::Skim)
        && let Some(blocker) = promote::blocker(claude, &listed, &run.session, &sidechain, 0)
    {
        let message = format!(
            "agent {} belongs to session {}, and {}",
            call.agent, run.session, blocker.why
        );
        return Err(hinted(
            message,
            "let the run finish, or leave its session with /exit, then run this again",
        ));
    }
    let mut warnings = Vec::new();
    let result = match source {
        ResultSource::File(path) => from_file(path, form)?,
        ResultSource::Session(session) => {
            from_session(claude, session, form, (&run, &calls, call), &mut warnings)?
        }
    };
    if is_empty(&result) {
        return Err(hinted(
            "the result is empty",
            "let the agent finish its work, or give a file that holds its result",
        ));
    }

    let parent = Parent::read(claude, &run);
    let script = run.files.script.clone().or(parent.script);
    let id = new_run_id();
    let (journal, script) =
        write_copy(&run, script.as_deref(), &id, call, &result).map_err(files::in_claude_dir)?;
    warnings.extend(
        script
            .is_none()
            .then(|| "the run's script is gone, so the session must give it again".to_owned()),
    );
    let others = calls
        .iter()
        .filter(|other| other.result.is_none() && other.key != call.key);
    Ok(Splice {
        prompt: format!(
            "Resume the workflow with {}",
            brief::workflow_call(&id, script.as_deref(), parent.arguments.as_deref())
        ),
        unfinished: others.map(|other| other.agent.clone()).collect(),
        agent: call.agent.clone(),
        session: run.session,
        cwd: parent.cwd,
        run: id,
        journal,
        script,
        warnings,
    })
}

fn owed_call<'c>(
    run: &LocatedRun,
    calls: &'c [JournalCall],
    given: &str,
) -> Result<&'c JournalCall> {
    let hint = format!(
        "ccrecover splice {} --list shows which agents are unfinished",
        run.files.id
    );
    let given = given.strip_prefix("agent-").unwrap_or(given);
    let agent = files::complete("agent", given, calls.iter().map(|call| call.agent.as_str()));
    let call = agent
        .ok()
        .and_then(|agent| calls.iter().find(|call| call.agent == agent));
    match call {
        None => Err(hinted(
            format!("{given} does not name one agent of run {}", run.files.id),
            hint,
        )),
        Some(call) if call.result.is_some() => Err(hinted(
            format!(
                "agent {} has finished: run {} already has its result",
                call.agent, run.files.id
            ),
            hint,
        )),
        Some(call) => Ok(call),
    }
}

fn as_json(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| {
        hinted(
            format!("the result is not JSON: {error}"),
            "fix it, or add --as text",
        )
    })
}

fn from_file(path: &Path, form: Option<ResultFormat>) -> Result<Value> {
    let bytes = read_small(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = String::from_utf8(bytes).map_err(|_| {
        hinted(
            format!("{} is not UTF-8 text", path.display()),
            "save it as UTF-8, then run this again",
        )
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let named_json = path
        .extension()
        .is_some_and(|extension| extension == "json")
        && !text.trim().is_empty();
    match form.or(named_json.then_some(ResultFormat::Json)) {
        Some(ResultFormat::Json) => as_json(text),
        Some(ResultFormat::Text) => Ok(json!(text)),
        None => Ok(as_json(text)
            .ok()
            .filter(|value| value.is_object() || value.is_array())
            .unwrap_or_else(|| json!(text))),
    }
}

fn from_session(
    claude: &ClaudeDir,
    session: &str,
    form: Option<ResultFormat>,
    (run, calls, call): (&LocatedRun, &[JournalCall], &JournalCall),
    warnings: &mut Vec<String>,
) -> Result<Value> {
    let file = files::find_session(claude, session)?;
    let id = file.session.as_deref().unwrap_or(session);
    let ending = ending::read(&file.path, Owner::Session)
        .with_context(|| format!("cannot read {}", file.path.display()))?;
    if ending.stop != StopReason::Finished {
        let hint = format!("let it give its final answer first: claude --resume {id}");
        return Err(hinted(format!("session {id} has not finished"), hint));
    }
    let start = |path: &Path| first_record(path).ok().flatten().map(|(record, _)| record);
    let began = start(&file.path);
    let promoted_from = calls
        .iter()
        .find(|other| began.is_some() && start(&run.transcript_of(&other.agent)) == began);
    let hint = format!(
        "ccrecover promote {} makes a session of that agent",
        call.agent
    );
    match promoted_from {
        Some(other) if other.key != call.key => {
            return Err(hinted(
                format!(
                    "session {id} continues agent {}, not {}",
                    other.agent, call.agent
                ),
                hint,
            ));
        }
        None if id == run.session => {
            return Err(hinted(
                format!("session {id} is the one that started the run"),
                hint,
            ));
        }
        None => warnings.push(format!(
            "session {id} was not promoted from agent {}: check its answer",
            call.agent
        )),
        Some(_) => {}
    }
    match (form, ending.structured) {
        (None | Some(ResultFormat::Json), Some(structured)) => as_json(&structured),
        (Some(ResultFormat::Json), None) => as_json(&ending.answer),
        _ => Ok(json!(ending.answer)),
    }
}

fn is_empty(result: &Value) -> bool {
    match result {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// What the transcript of the run's session adds.
#[derive(Default)]
struct Parent {
    cwd: Option<String>,
    script: Option<PathBuf>,
    arguments: Option<String>,
}

impl Parent {
    fn read(claude: &ClaudeDir, run: &LocatedRun) -> Self {
        let Ok(main) = files::find_session(claude, &run.session) else {
            return Self::default();
        };
        let summary =
            summary::read(&main.path, Owner::Session, ReadDepth::Skim).unwrap_or_default();
        let cwd = session::directory(
            &main,
            &summary,
            &ending::read(&main.path, Owner::Session).unwrap_or_default(),
        );
        let launch =
            summary
                .launches
                .into_iter()
                .rev()
                .find_map(|launched| match launched.launch.work {
                    Work::Run { id, script } if run.lineage.contains(&id) => {
                        Some((script, launched.input))
                    }
                    _ => None,
                });
        let (script, arguments) = launch.unwrap_or_default();
        Self {
            cwd,
            script: script.map(PathBuf::from).filter(|script| script.is_file()),
            arguments,
        }
    }
}

/// In the client's own form, `wf_12345678-abc`.
fn new_run_id() -> String {
    format!("wf_{}", &uuid::Uuid::new_v4().to_string()[..12])
}

/// The journal is written last: a folder without one is no run, to the client or to us.
fn write_copy(
    run: &LocatedRun,
    script: Option<&Path>,
    id: &str,
    call: &JournalCall,
    result: &Value,
) -> Result<(PathBuf, Option<PathBuf>)> {
    let session = Writer::open(
        run.folder
            .ancestors()
            .nth(3)
            .context("the run lies in no session's folder")?,
    )?;
    let folder = Path::new("subagents/workflows").join(id);
    let name = RunFiles {
        script: script.map(Path::to_owned),
        ..run.files.clone()
    }
    .name();
    let script = script.map(|from| {
        (
            from,
            Path::new("workflows/scripts").join(format!("{name}-{id}.js")),
        )
    });
    let copy = |from: &Path, to: &Path| {
        let mut source =
            File::open(from).with_context(|| format!("cannot read {}", from.display()))?;
        session.write_with(to, mode::PRIVATE, |out| {
            io::copy(&mut source, out).and_then(|_| out.sync_all())
        })
    };
    let written = (|| {
        // Without their files, the other unfinished agents would start again empty.
        for file in entries(&run.folder)
            .iter()
            .filter(|file| name_of(file).starts_with("agent-") && file.is_file())
        {
            copy(file, &folder.join(name_of(file)))?;
        }
        script.iter().try_for_each(|(from, to)| copy(from, to))?;
        let origin = Origin {
            version: 1,
            run: run.files.id.clone(),
            agent: call.agent.clone(),
        };
        session.write_durably(
            folder.join(ORIGIN),
            &serde_json::to_vec(&origin)?,
            mode::PRIVATE,
        )?;
        session.write_with(folder.join(JOURNAL), mode::PRIVATE, |out| {
            let mut copied = Ok(());
            lines::read_file(&run.folder.join(JOURNAL), |_, line| {
                let whole = serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok();
                if whole && copied.is_ok() {
                    copied = writeln!(out, "{line}");
                }
                whole
            })?;
            copied?;
            let line = json!({ "type": "result", "key": call.key, "agentId": call.agent, "result": result });
            out.write_all(format!("{line}\n").as_bytes()).and_then(|()| out.sync_all())
        })
    })();
    if written.is_err() {
        let _ = fs::remove_dir_all(session.root().join(&folder));
        let _ = script.as_ref().map(|(_, to)| session.remove(to));
    }
    written.map(|()| {
        (
            session.root().join(folder).join(JOURNAL),
            script.map(|(_, to)| session.root().join(to)),
        )
    })
}
