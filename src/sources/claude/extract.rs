//! Turns the records of one transcript into events.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::attachments::{self, Attached};
use super::background::{self, TaskEnd};
use super::checkpoints::{self, NewCopy, TrackedFiles};
use super::environment::Environment;
use super::hooks::{self, Hook};
use super::json::lenient;
use super::other_tools::{self, Effect};
use super::transcript::calls::{self, Item, RecordContext, Summary, ToolResult, ToolUse};
use super::{bash, files, reads};
use crate::base::paths::{AbsPath, Platform, Project};
use crate::base::secrets;
use crate::facts::reason::FileReason;
use crate::facts::timeline::{Completeness, Place};
use crate::facts::{
    Action, CallContext, CallKind, Checkpoint, Command, Comparison, Ending, Event, Fact, Lifetime,
    Prompt, SessionId, Time,
};
use crate::sources::source::EventSink;

/// How many changes are remembered for later hook records. It is more than one turn makes.
const RECENT_CHANGES: usize = 64;

/// A prompt's attachments may be dated this much earlier than the prompt itself.
const NOTICE_LEAD: chrono::TimeDelta = chrono::TimeDelta::milliseconds(100);

pub struct Extractor<'a, 'store> {
    project: &'a Project,
    roots: &'a [PathBuf],
    sink: &'a mut EventSink<'store>,
    /// Backup records name their files from where the session started.
    first_cwd: Option<Arc<str>>,
    environment: Environment,
    tracked_files: TrackedFiles,
    /// A snapshot may be recorded before or after its prompt, so it waits for the next call.
    last_comparison: Option<(RecordContext, Comparison)>,
    /// When the user gave a prompt, if no call has followed it yet.
    asked_at: Option<Time>,
    /// The conversation has gone back to an earlier prompt since the last call.
    was_rewound: bool,
    /// The commands that are still running in the background, by their task ids.
    background_commands: BTreeMap<String, BackgroundCommand>,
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

struct BackgroundCommand {
    call_id: String,
    kind: CallKind,
    began: RecordContext,
    /// The record that said that it had gone to the background.
    answered: RecordContext,
    completeness: u8,
    command: Command,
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
        let (early_backups, recent_changes, changed_in_turn, early_hooks, found) =
            Default::default();
        Self {
            project,
            roots,
            sink,
            first_cwd: None,
            environment: Environment::default(),
            tracked_files: TrackedFiles::default(),
            last_comparison: None,
            asked_at: None,
            was_rewound: false,
            background_commands: BTreeMap::new(),
            early_backups,
            recent_changes,
            changed_in_turn,
            early_hooks,
            found,
        }
    }

    pub fn read(mut self, path: &Path) -> io::Result<(Extracted, Summary)> {
        let summary = calls::read(path, |item| self.item(&item))?;
        self.push_comparison();
        for running in std::mem::take(&mut self.background_commands).into_values() {
            self.push_at_start(running);
        }
        Ok((self.found, summary))
    }

    fn item(&mut self, item: &Item) {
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
                self.asked_at = Some(at.time);
                self.found.prompt_secrets.extend(secrets::in_prompt(text));
            }
            Item::Rewound => self.was_rewound = true,
            Item::Notification { record, at } => {
                for end in background::announced_ends(record) {
                    self.end_task(&end, at);
                }
            }
            Item::Tools { names, at } => self.environment.see_offered_tools(names, at),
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
                    Some(Attached::Environment(described)) => self.environment.describe(&described),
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
        self.push_comparison();
        (self.asked_at, self.was_rewound) = (None, false);
        if let Some((request, answer)) = request.zip(answer) {
            self.environment.see_call(request, answer);
            if let Some(end) = background::reported_end(request, answer) {
                self.end_task(&end, ended);
            }
        }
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
            ("Bash" | "PowerShell" | "Typed" | "Monitor", Some(request)) => {
                self.command(&call_context, request, answer, completeness);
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

    fn command(
        &mut self,
        call: &Arc<CallContext>,
        request: &ToolUse,
        answer: Option<&ToolResult>,
        completeness: u8,
    ) {
        let ended = answer.map_or(&request.at, |answer| &answer.at);
        let cwd = self.cwd_of(ended).0;
        let resolve = |path: &str| self.project.resolve(path, &cwd, call.platform);
        let Some(mut command) = bash::command(request, answer, resolve) else {
            return;
        };
        command.shell = self.environment.shell_of(&request.name, call.platform);
        command.grep = self.environment.grep(&call.client_version, call.platform);
        let unfinished = answer.filter(|_| command.ending == Ending::Unfinished);
        let Some(task) = unfinished.and_then(background::task_started_by) else {
            return self.push(
                call,
                ended,
                completeness,
                Action::Command(Box::new(command)),
            );
        };
        command.lifetime = Lifetime::RunsOn;
        let mut began = request.at.clone();
        // It may have waited for permission, or for the calls that were requested with it.
        if answer.is_some_and(background::began_with_result) && bash::asks_for_background(request) {
            began.time = ended.time;
        }
        let running = BackgroundCommand {
            call_id: call.call_id.clone(),
            kind: call.kind.clone(),
            began,
            answered: ended.clone(),
            completeness,
            command,
        };
        // Old clients count their ids anew each time that a session is resumed.
        if let Some(earlier) = self.background_commands.insert(task, running) {
            self.push_at_start(earlier);
        }
    }

    fn end_task(&mut self, end: &TaskEnd, at: &RecordContext) {
        let Some(mut running) = self.background_commands.remove(&end.task) else {
            return;
        };
        let ended = RecordContext {
            time: at.time.max(running.answered.time),
            ..at.clone()
        };
        background::finish(&mut running.command, end, ended.time);
        running.completeness += 1;
        if running.command.lifetime != Lifetime::EndedInBackground {
            return self.push_at_start(running);
        }
        // The replay follows the branch that each event names, so it must be the current one.
        running.began.branch = ended.branch.clone();
        let event = Event {
            call_context: self.call_context(&running.call_id, running.kind, &running.began, &ended),
            action: Action::Command(Box::new(running.command)),
        };
        self.push_event(event, place_by_time(&ended), running.completeness);
    }

    fn push_at_start(&mut self, running: BackgroundCommand) {
        let at = &running.answered;
        let call = self.call_context(&running.call_id, running.kind, &running.began, at);
        let action = Action::Command(Box::new(running.command));
        self.push(&call, at, running.completeness, action);
    }

    fn other_tool(
        &mut self,
        call: &Arc<CallContext>,
        request: &ToolUse,
        answer: Option<&ToolResult>,
        completeness: u8,
    ) {
        let at = answer.map_or(&request.at, |answer| &answer.at);
        for effect in other_tools::effects(request, answer) {
            let action = match effect {
                Effect::File(path, fact) => {
                    Action::File(self.project.resolve(&path, &call.cwd, call.platform), fact)
                }
                Effect::SameAsCommand(text) => Action::Command(Box::new(Command {
                    text,
                    ending: Ending::Succeeded,
                    output_whole: true,
                    ..Command::default()
                })),
                Effect::GivenCommand(text) => Action::Command(Box::new(Command {
                    text,
                    is_through_tool: true,
                    ..Command::default()
                })),
                Effect::AnyFile(_) if !call.cwd.is_within(&self.project.root) => continue,
                Effect::AnyFile(reason) => Action::Gap(reason),
            };
            self.push(call, at, completeness, action);
        }
        self.push_no_effect(call, at, completeness);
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
        let at = RecordContext {
            cwd: self.first_cwd.clone().unwrap_or_default(),
            ..at.clone()
        };
        let ((cwd, platform), project) = (self.cwd_of(&at), self.project);
        let listed = self.tracked_files.read(record, |tracked, real_folder| {
            let path = project.resolve(tracked, &cwd, platform);
            let real_path =
                real_folder.map(|folder| project.resolve(folder, &cwd, platform).join(path.name()));
            let mut candidates = real_path.into_iter().chain([path]);
            candidates.find(|path| path.is_within(&project.root))
        });
        for copy in listed.copies {
            self.push_copy(copy, &at);
        }
        if let Some((time, comparison)) = listed.comparison {
            self.push_comparison();
            self.last_comparison = Some((RecordContext { time, ..at }, comparison));
        }
    }

    fn push_copy(&mut self, copy: NewCopy, at: &RecordContext) {
        let sighting = checkpoints::read_copy(self.roots, &at.session, &copy.name);
        let saved = Checkpoint::Saved {
            path: copy.path.clone(),
            replaces: copy.replaces,
            has_survived: sighting.is_some(),
        };
        // A resumed session lists the same copy, and only one of them may have its file.
        let completeness = u8::from(sighting.is_some());
        let seen = sighting.map(|sighting| Action::File(copy.path, Fact::Saw(sighting)));
        for action in seen.into_iter().chain([Action::Checkpoint(saved)]) {
            self.push_backup_event(&copy.name, copy.time, at, completeness, action);
        }
    }

    fn push_comparison(&mut self) {
        if let Some((at, mut comparison)) = self.last_comparison.take() {
            comparison.follows_rewind = self.was_rewound;
            let action = Action::Checkpoint(Checkpoint::Compared(comparison));
            // What it shows was so before the prompt, and explains the notices that come with that.
            let before_prompt = self.asked_at.map(|time| time - NOTICE_LEAD);
            let time = before_prompt.map_or(at.time, |time| time.min(at.time));
            self.push_backup_event("snapshot", time, &at, 0, action);
        }
    }

    /// A backup is listed long after it was made, so only its own time places it.
    fn push_backup_event(
        &mut self,
        name: &str,
        time: Time,
        listed_at: &RecordContext,
        completeness: u8,
        action: Action,
    ) {
        let at = RecordContext {
            time,
            ..listed_at.clone()
        };
        let mut place = place_by_time(&at);
        if checkpoints::may_copy_after_edit(&at.version) {
            // A copy with the very time of an edit's result holds the edited file.
            place.time += chrono::TimeDelta::microseconds(1);
        }
        let event = Event {
            call_context: self.call_context(&format!("{name} {time}"), CallKind::Backup, &at, &at),
            action,
        };
        self.sink.push(event, place, Completeness(completeness));
    }

    /// The directory that a record names, and its platform.
    fn cwd_of(&self, at: &RecordContext) -> (AbsPath, Platform) {
        let cwd = if at.cwd.is_empty() {
            &self.project.spelled
        } else {
            &*at.cwd
        };
        let platform = self.environment.platform(cwd);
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
        let event = Event {
            call_context: call_context.clone(),
            action,
        };
        self.push_event(event, place_of(at), completeness);
    }

    fn push_event(&mut self, event: Event, place: Place, completeness: u8) {
        let is_relevant = event.concerns(self.project);
        let was_kept = self.sink.push(event, place, Completeness(completeness));
        self.found.relevant |= was_kept && is_relevant;
    }
}

fn place_by_time(at: &RecordContext) -> Place {
    Place {
        stream: None,
        ..place_of(at)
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
            reads::numbered(answer.text()).is_none()
                && !answer.text().starts_with("<tool_use_error>")
        }
    }
}
