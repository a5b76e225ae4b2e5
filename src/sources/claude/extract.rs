//! Turns the records of one transcript into events.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::attachments::{self, Attached};
use super::hooks::{self, Hook};
use super::json::lenient;
use super::transcript::calls::{self, Item, RecordContext, Summary, ToolResult, ToolUse};
use super::{bash, files, reads};
use crate::base::paths::{AbsPath, Platform, Project};
use crate::base::secrets;
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::timeline::{Completeness, Place};
use crate::facts::{Action, CallContext, CallKind, Event, Fact, Prompt, SessionId};
use crate::sources::source::EventSink;

/// How many changes are remembered for later hook records. It is more than one turn makes.
const RECENT_CHANGES: usize = 64;

pub struct Extractor<'a, 'store> {
    project: &'a Project,
    roots: &'a [PathBuf],
    sink: &'a mut EventSink<'store>,
    /// Backup records name their files from where the session started.
    first_cwd: Option<Arc<str>>,
    backups_seen: HashSet<String>,
    /// Records from before the first that named the session.
    early_backups: Vec<String>,
    /// The id and the file of each of the last calls that changed one.
    recent_changes: VecDeque<(String, String)>,
    /// The files that were edited since a turn last ended with hooks.
    changed_in_turn: BTreeSet<String>,
    /// Some clients record a hook before the result of the call that it follows.
    early_hooks: VecDeque<Hook>,
    found: Extracted,
}

#[derive(Default)]
pub struct Extracted {
    pub prompt_secrets: BTreeSet<String>,
    pub prompts: Vec<Prompt>,
    /// Some call ran in the project, or named it.
    pub relevant: bool,
}

impl<'a, 'store> Extractor<'a, 'store> {
    pub fn new(
        project: &'a Project,
        roots: &'a [PathBuf],
        sink: &'a mut EventSink<'store>,
    ) -> Self {
        let (backups_seen, early_backups, recent_changes, changed_in_turn, early_hooks, found) =
            Default::default();
        Self {
            project,
            roots,
            sink,
            first_cwd: None,
            backups_seen,
            early_backups,
            recent_changes,
            changed_in_turn,
            early_hooks,
            found,
        }
    }

    pub fn read(mut self, path: &Path) -> io::Result<(Extracted, Summary)> {
        let summary = calls::read(path, |item| self.item(item))?;
        Ok((self.found, summary))
    }

    fn item(&mut self, item: Item<'_>) {
        match item {
            Item::Call {
                id,
                request,
                answer,
            } => self.call(id, request.as_ref(), answer.as_ref()),
            Item::Prompt(text) => self.found.prompt_secrets.extend(secrets::in_prompt(text)),
            Item::Asked { text, at } => {
                let (session, (cwd, _)) = (SessionId::new(at.session.clone()), self.cwd_of(at));
                let prompt = Prompt::new(session, at.time, cwd, text);
                self.found.prompts.push(prompt);
                self.found.prompt_secrets.extend(secrets::in_prompt(text));
            }
            Item::Backups { record, at } => self.backups(record, at),
            Item::Hook { id, record, at } => self.hooks(id, hooks::read(record), at),
            Item::Gap { at } => self.push(
                &self.call_context("", CallKind::Damaged, at, at),
                at,
                0,
                Action::Gap(FileReason::DamagedLine),
            ),
            Item::Attachment { id, body, at } => {
                let call_context = self.call_context(id, CallKind::Attachment, at, at);
                match attachments::read(body) {
                    Some(Attached::File(path, sighting)) => {
                        self.file(&call_context, at, 0, &path, vec![Fact::Saw(sighting)])
                    }
                    Some(Attached::Status(status)) => {
                        self.push(&call_context, at, 0, Action::Status(status))
                    }
                    Some(Attached::ChangedByHook(call)) => {
                        if let Some(path) = self.changed_by(&call) {
                            let doubt = Fact::Doubt(FileReason::HookChanged);
                            self.file(&call_context, at, 0, &path, vec![doubt]);
                        }
                    }
                    None => {}
                }
            }
        }
    }

    /// The file that a recent call changed.
    fn changed_by(&self, call: &str) -> Option<String> {
        self.recent_changes
            .iter()
            .find(|(id, _)| id == call)
            .map(|(_, path)| path.clone())
    }

    fn hooks(&mut self, id: &str, hooks: Vec<Hook>, at: &RecordContext) {
        let ends_turn = hooks.iter().any(|hook| hook.call.is_none());
        let changed_in_turn = if ends_turn {
            std::mem::take(&mut self.changed_in_turn)
        } else {
            BTreeSet::new()
        };
        let call_context = self.call_context(id, CallKind::Hook, at, at);
        for hook in hooks {
            let edited = hook.call.as_deref().and_then(|call| self.changed_by(call));
            for path in changed_in_turn.iter().chain(&edited) {
                self.file(&call_context, at, 0, path, vec![hook.to_fact()]);
            }
            if hook.call.is_some() && edited.is_none() {
                self.early_hooks.truncate(RECENT_CHANGES);
                self.early_hooks.push_front(hook);
            }
        }
    }

    fn call(&mut self, id: &str, request: Option<&ToolUse>, answer: Option<&ToolResult>) {
        let Some(began) = request
            .map(|request| &request.at)
            .or(answer.map(|answer| &answer.at))
        else {
            return;
        };
        let ended = answer.map_or(began, |answer| &answer.at);
        self.started_in(began);
        let tool = request.map_or("", |request| &request.name);
        let call_context = self.call_context(id, CallKind::Tool(tool.to_owned()), began, ended);
        // The same call may stand in several files. The most complete copy is kept.
        let detailed = answer.is_some_and(|answer| answer.detail.is_some());
        let completeness =
            2 * u8::from(request.is_some()) + 3 * u8::from(answer.is_some()) + u8::from(detailed);
        let saw = || {
            reads::sighting(request, answer?)
                .map(|(path, sighting)| (path, vec![Fact::Saw(sighting)]))
        };
        let mut found = match (tool, request) {
            ("Write" | "Edit" | "MultiEdit" | "NotebookEdit", _) => files::facts(request, answer),
            ("Read", _) => saw(),
            ("Bash" | "Typed" | "Monitor", Some(request)) => {
                let cwd = self.cwd_of(ended).0;
                let command = bash::command(request, answer, |path| {
                    self.project.resolve(path, &cwd, call_context.platform)
                });
                if let Some(command) = command {
                    self.push(
                        &call_context,
                        ended,
                        completeness,
                        Action::Command(Box::new(command)),
                    );
                }
                None
            }
            (_, Some(request)) => {
                return self.other_tool(&call_context, request, answer, completeness);
            }
            (_, None) => files::facts(None, answer).or_else(saw).or_else(|| {
                if answer.is_some_and(may_be_a_command) {
                    self.push(
                        &call_context,
                        ended,
                        completeness,
                        Action::Gap(FileReason::CommandTextLost),
                    );
                }
                None
            }),
        };
        if let Some((path, facts)) = found
            .as_mut()
            .filter(|(_, facts)| matches!(facts.first(), Some(Fact::Change(_))))
        {
            let hooks = self
                .early_hooks
                .iter()
                .filter(|hook| hook.call.as_deref() == Some(id));
            facts.extend(hooks.map(Hook::to_fact));
            self.changed_in_turn.insert(path.clone());
            self.recent_changes.truncate(RECENT_CHANGES);
            self.recent_changes
                .push_front((id.to_owned(), path.clone()));
        }
        match found {
            Some((path, facts)) if !facts.is_empty() => {
                self.file(&call_context, ended, completeness, &path, facts)
            }
            // The call changed nothing. That must overrule a copy of it that has no result.
            _ => self.push_no_effect(&call_context, ended, completeness),
        }
    }

    /// Handles PowerShell and MCP tools. If the name of an MCP tool suggests that it writes, each
    /// path that it was given is doubted.
    fn other_tool(
        &mut self,
        call_context: &Arc<CallContext>,
        request: &ToolUse,
        answer: Option<&ToolResult>,
        completeness: u8,
    ) {
        let at = answer.map_or(&request.at, |answer| &answer.at);
        let writes = pattern!(
            r"(?i)^mcp__.*(write|edit|replace|insert|patch|rename|move|delete|create|format)"
        );
        if request.name == "PowerShell" {
            let cmdlets = pattern!(
                r"(?i)\b((Set|Add|Clear)-Content|Out-File|(New|Remove|Move|Copy|Rename)-Item|WriteAll\w+)\b|git (reset|checkout|restore|clean|stash)|[^2]> *[\w.]"
            );
            if cmdlets.is_match(request.input.get()) {
                return self.push(
                    call_context,
                    at,
                    completeness,
                    Action::Gap(FileReason::PowerShellWrote),
                );
            }
        } else if writes.is_match(&request.name) && !answer.is_some_and(|answer| answer.is_error) {
            let input: serde_json::Map<String, Value> = lenient(&request.input).unwrap_or_default();
            let names_path =
                |key: &str| pattern!(r"(?i)path|^file|^source$|^destination$").is_match(key);
            for path in input
                .iter()
                .filter(|(key, _)| names_path(key))
                .filter_map(|(_, value)| value.as_str())
            {
                self.file(
                    call_context,
                    at,
                    completeness,
                    path,
                    vec![Fact::Doubt(FileReason::GivenToTool {
                        tool: request.name.clone(),
                    })],
                );
            }
        }
        self.push_no_effect(call_context, at, completeness);
    }

    fn started_in(&mut self, at: &RecordContext) {
        if self.first_cwd.is_none() && !at.cwd.is_empty() {
            self.first_cwd = Some(at.cwd.clone());
            std::mem::take(&mut self.early_backups)
                .iter()
                .for_each(|record| self.backups(record, at));
        }
    }

    fn backups(&mut self, record: &str, at: &RecordContext) {
        if at.session.is_empty() {
            return self.early_backups.push(record.to_owned());
        }
        self.started_in(at);
        let folders = attachments::backup_folders(self.roots, &at.session);
        if folders.is_empty() {
            return;
        }
        for (tracked, backup) in attachments::backups(record) {
            let Some(name) = backup
                .backup_file_name
                .filter(|name| self.backups_seen.insert(name.clone()))
            else {
                continue;
            };
            let cwd = self.first_cwd.clone().unwrap_or_default();
            let at = RecordContext {
                time: backup.backup_time,
                cwd,
                ..at.clone()
            };
            let call_context =
                self.call_context(&format!("{name} {}", at.time), CallKind::Backup, &at, &at);
            let mut path = self
                .project
                .resolve(&tracked, &call_context.cwd, call_context.platform);
            if let Some(folder) = backup.real_parent_dir.map(|folder| {
                self.project
                    .resolve(&folder, &call_context.cwd, call_context.platform)
            }) && folder.is_within(&self.project.root)
            {
                path = folder.join(path.name());
            }
            if path.is_within(&self.project.root)
                && let Some(sighting) = attachments::read_backup(&folders, &name)
            {
                let event = Event {
                    call_context,
                    action: Action::File(path, Fact::Saw(sighting)),
                };
                // A backup is listed long after it was made, so only its own time places it.
                let place = Place {
                    stream: None,
                    ..place_of(&at)
                };
                self.sink.push(event, place, Completeness::default());
            }
        }
    }

    /// The directory that a record names, and the platform that its spelling shows.
    fn cwd_of(&self, at: &RecordContext) -> (AbsPath, Platform) {
        let cwd = if at.cwd.is_empty() {
            &self.project.spelled
        } else {
            &*at.cwd
        };
        let platform = Platform::of(cwd);
        (
            self.project.resolve(cwd, &AbsPath::new("/"), platform),
            platform,
        )
    }

    fn push_no_effect(&mut self, call: &CallContext, at: &RecordContext, completeness: u8) {
        // A record of the same call that is as complete, and shows an effect, is to win.
        let completeness = Completeness(completeness.saturating_sub(1));
        self.sink.push_no_effect(call, place_of(at), completeness);
    }

    fn call_context(
        &self,
        call: &str,
        kind: CallKind,
        began: &RecordContext,
        ended: &RecordContext,
    ) -> Arc<CallContext> {
        let (cwd, platform) = self.cwd_of(began);
        Arc::new(CallContext {
            call_id: call.to_owned(),
            kind,
            source: self.sink.source,
            session: SessionId::new(began.session.clone()),
            agent: began.agent.clone(),
            transcript: self.sink.transcript,
            line: ended.line,
            started: began.time.min(ended.time),
            time: ended.time,
            cwd,
            platform,
            branch: began.branch.clone(),
            client_version: began.version.clone(),
        })
    }

    fn file(
        &mut self,
        call_context: &Arc<CallContext>,
        at: &RecordContext,
        completeness: u8,
        path: &str,
        facts: Vec<Fact>,
    ) {
        let path = self
            .project
            .resolve(path, &call_context.cwd, call_context.platform);
        for fact in facts {
            self.push(
                call_context,
                at,
                completeness,
                Action::File(path.clone(), fact),
            );
        }
    }

    fn push(
        &mut self,
        call_context: &Arc<CallContext>,
        at: &RecordContext,
        completeness: u8,
        action: Action,
    ) {
        let is_relevant = match &action {
            _ if call_context.cwd.is_within(&self.project.root) => true,
            Action::File(path, _) => path.is_within(&self.project.root),
            Action::Command(command) => self
                .project
                .places()
                .any(|place| command.text.contains(place.name())),
            Action::Gap(_) | Action::Status(_) => false,
        };
        let event = Event {
            call_context: call_context.clone(),
            action,
        };
        let was_kept = self
            .sink
            .push(event, place_of(at), Completeness(completeness));
        self.found.relevant |= was_kept && is_relevant;
    }
}

fn place_of(at: &RecordContext) -> Place {
    Place {
        time: at.time,
        order: at.order,
        stream: Some(at.lane),
    }
}

/// Whether a result whose call is lost could be a shell command's.
fn may_be_a_command(answer: &ToolResult) -> bool {
    match answer
        .detail
        .as_ref()
        .and_then(|detail| lenient::<Value>(detail))
    {
        Some(Value::Object(detail)) => {
            detail.contains_key("stdout") || detail.contains_key("new_source")
        }
        Some(Value::Array(_)) => false,
        _ => {
            reads::numbered(&answer.text).is_none() && !answer.text.starts_with("<tool_use_error>")
        }
    }
}
