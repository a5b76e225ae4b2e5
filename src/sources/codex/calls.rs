//! Pairs the model's calls with their answers. This tells what happened where Codex left no record
//! of its own.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::command::{self, Invocation};
use super::output::{Output, is_refusal};
use super::script::{self, LiteralCommand, Step};
use super::session::{ANSWERED, Call, Position, RECORDED, Session, UNFINISHED, text};
use super::{mcp, patch};
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{Action, CallKind, Ending, Fact, Time};

/// How many steps of scripts are remembered for a late record. It is more than run at once.
const RECENT_STEPS: usize = 256;

#[derive(Default)]
pub struct Calls {
    /// The calls that have no answer yet, by id.
    open: BTreeMap<String, (Call, Request)>,
    /// The commands that outlasted their call, by process number.
    running: HashMap<u64, Running>,
    /// The steps of recent scripts that Codex has not recorded, newest first.
    unrecorded: VecDeque<ScriptStep>,
    /// The open commands that only read, and that run beside one which may write.
    racing: HashSet<String>,
    /// This release records commands, so one without a record did not reach its end.
    records_commands: bool,
}

enum Request {
    Run(Invocation),
    /// Its steps are in `Calls::unrecorded`.
    Script,
    /// It waits for more output of a running command, and may type something first.
    Continue {
        process: u64,
        typed: String,
    },
    /// An MCP tool that may write, with the paths that it was given.
    Tool(Vec<String>),
}

struct Running {
    call: Call,
    invocation: Invocation,
    output: Output,
}

struct ScriptStep {
    script_id: String,
    /// Codex's record of a step has an id of its own, so each step gets one that can be overruled.
    id: String,
    step: Step,
}

impl Calls {
    pub fn open(&mut self, record: &Value, at: Position) {
        let (id, name) = (text(&record["call_id"]), text(&record["name"]));
        let arguments: Value = serde_json::from_str(text(&record["arguments"]))
            .unwrap_or_else(|_| record["action"].clone());
        let input = record["input"].as_str().or(arguments["input"].as_str());
        let request = match (name, input) {
            (patch::TOOL, Some(input)) => Some(Request::Run(Invocation::patch(input))),
            ("exec", Some(input)) => Some(self.open_script(id, input)),
            (command::TOOL, _) => Invocation::of(&arguments["cmd"]).map(Request::Run),
            ("shell" | "shell_command" | "container.exec" | "", _) => {
                Invocation::of(&arguments["command"]).map(Request::Run)
            }
            ("write_stdin", _) => arguments["session_id"].as_u64().map(|process| {
                let typed = text(&arguments["chars"]).to_owned();
                Request::Continue { process, typed }
            }),
            _ => paths_given_to_writer(record, &arguments).map(Request::Tool),
        };
        let Some(request) = request else { return };
        let kind = match &request {
            Request::Run(invocation) => invocation.kind(),
            _ => CallKind::Tool(name.to_owned()),
        };
        let mut call = Call::new(id, kind, at, UNFINISHED);
        let cwd = arguments["workdir"].as_str();
        call.cwd = cwd.unwrap_or(text(&arguments["working_directory"])).into();
        self.open.insert(id.to_owned(), (call, request));
        self.note_races();
    }

    /// The commands of one turn of the model run at once, and are answered in the order of their
    /// calls. So what one of them prints of a file may be from before or after another changed it.
    fn note_races(&mut self) {
        let (mut readers, mut has_writer) = (Vec::new(), false);
        for (id, (_, request)) in self.open.iter().take(RECENT_STEPS) {
            match request {
                Request::Run(invocation) if invocation.plainly_reads() => readers.push(id.clone()),
                Request::Run(_) => has_writer = true,
                _ => {}
            }
        }
        if has_writer {
            self.racing.extend(readers);
        }
    }

    fn open_script(&mut self, id: &str, script: &str) -> Request {
        self.unrecorded.truncate(RECENT_STEPS);
        for (number, step) in script::steps(script).into_iter().enumerate().rev() {
            self.unrecorded.push_front(ScriptStep {
                script_id: id.to_owned(),
                id: format!("{id}#{number}"),
                step,
            });
        }
        Request::Script
    }

    /// Adds the calls that never got an answer. Call it when a turn begins, and at the end.
    pub fn close_all(&mut self, session: &mut Session<'_, '_>) {
        for (call, request) in std::mem::take(&mut self.open).into_values() {
            match request {
                Request::Run(invocation) => {
                    let actions = invocation.actions(session, &call, &Output::unknown());
                    session.push(&call, actions);
                }
                Request::Script => self.push_script(session, &call, &call, &[]),
                Request::Tool(paths) => doubt_paths(session, &call, &paths, given_to(&call)),
                Request::Continue { .. } => {}
            }
        }
        self.racing.clear();
    }

    pub fn answer(&mut self, session: &mut Session<'_, '_>, record: &Value, at: Position) {
        let Some((asked, request)) = self.open.remove(text(&record["call_id"])) else {
            return;
        };
        let parts: Vec<&str> = match &record["output"] {
            Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
            whole => vec![text(whole)],
        };
        let call = Call {
            ended: at,
            completeness: ANSWERED,
            ..asked.clone()
        };
        match request {
            Request::Run(invocation) => match Output::parse(&parts.concat()) {
                None => session.push(&call, Vec::new()),
                Some(mut output) => {
                    output.is_whole &= !self.racing.remove(&call.id);
                    let running = Running {
                        call,
                        invocation,
                        output,
                    };
                    self.push_run(session, running);
                }
            },
            Request::Script => self.push_script(session, &asked, &call, &parts),
            Request::Continue { process, typed } => {
                // Words typed into a shell or an interpreter can do anything. A key or two cannot.
                if typed.trim().contains([' ', '(']) {
                    session.push(&call, vec![Action::Gap(FileReason::TypedIntoProgram)]);
                }
                if let Some((mut running, later)) =
                    (self.running.remove(&process)).zip(Output::parse(&parts.concat()))
                {
                    running.output.continue_with(later);
                    running.call.ended = at;
                    self.push_run(session, running);
                }
            }
            Request::Tool(paths) => doubt_paths(session, &call, &paths, given_to(&call)),
        }
    }

    /// Adds a command that has ended. One that still runs is added once, in case it never ends.
    fn push_run(&mut self, session: &mut Session<'_, '_>, mut running: Running) {
        let (call, output) = (&mut running.call, &running.output);
        let was_pushed = call.completeness == UNFINISHED;
        call.completeness = match output.process {
            Some(_) => UNFINISHED,
            None => ANSWERED,
        };
        if !was_pushed || output.ending != Ending::Unfinished {
            let actions = running.invocation.actions(session, call, output);
            session.push(call, actions);
        }
        if let Some(process) = output.process {
            self.running.insert(process, running);
        }
    }

    /// Adds the steps of a script that have no record so far. `answer` is empty if there is none.
    fn push_script(
        &self,
        session: &mut Session<'_, '_>,
        asked: &Call,
        call: &Call,
        answer: &[&str],
    ) {
        let own: Vec<&ScriptStep> = (self.unrecorded.iter())
            .filter(|step| step.script_id == call.id)
            .collect();
        let was_refused = is_refusal(&answer.concat());
        for ScriptStep { id, step, .. } in &own {
            let mut call = Call {
                id: id.clone(),
                ..call.clone()
            };
            match step {
                Step::Patches(_) if was_refused => session.push(&call, Vec::new()),
                _ if was_refused && own.len() == 1 => session.push(&call, Vec::new()),
                Step::Command(command) => {
                    (call.kind, call.cwd) = (command.invocation.kind(), command.cwd.clone());
                    if command.precedes_patch {
                        call.ended = asked.ended;
                    }
                    let output = self.output_of(command, answer);
                    let actions = command.invocation.actions(session, &call, &output);
                    session.push(&call, actions);
                }
                Step::ComputedCommands => {
                    session.push(&call, vec![Action::Gap(FileReason::CommandTextLost)]);
                }
                Step::Patches(paths) if paths.is_empty() => {
                    session.push(&call, vec![Action::Gap(patch::unanswered())]);
                }
                Step::Patches(paths) => doubt_paths(session, &call, paths, patch::unanswered()),
            }
        }
    }

    /// What a script's answer shows of one of its commands. It never shows the exit status.
    fn output_of(&self, command: &LiteralCommand, answer: &[&str]) -> Output {
        let completed = pattern!(r"^Script completed\nWall time:? ([\d.]+) seconds");
        let seconds =
            (answer.first()).and_then(|header| completed.captures(header)?[1].parse::<f64>().ok());
        // The time is rounded to a tenth of a second.
        let ended_in_time =
            seconds.is_some_and(|seconds| 1000.0 * seconds + 50.0 < command.wait_milliseconds);
        match answer {
            _ if self.records_commands || !command.runs_once || !ended_in_time => Output::unknown(),
            [_, printed] if command.is_printed => Output::ended(Ending::Ended, printed),
            _ => Output {
                ending: Ending::Ended,
                ..Output::unknown()
            },
        }
    }

    pub fn patch_was_recorded(&mut self, session: &mut Session<'_, '_>, record: &Call) {
        if self.open.remove(&record.id).is_none() {
            self.overrule_step(session, record, |step| matches!(step, Step::Patches(_)));
        }
    }

    /// Returns when the model asked for the command, if that call still had no answer.
    pub fn command_was_recorded(
        &mut self,
        session: &mut Session<'_, '_>,
        record: &Call,
        invocation: Option<&Invocation>,
    ) -> Option<Time> {
        if let Some((asked, _)) = self.open.remove(&record.id) {
            return Some(asked.started);
        }
        let has_its_text = |step: &Step| match step {
            Step::Command(own) => Some(own.invocation.text()) == invocation.map(Invocation::text),
            _ => false,
        };
        let is_computed = |step: &Step| matches!(step, Step::ComputedCommands);
        self.records_commands |= self.overrule_step(session, record, has_its_text)
            || self.overrule_step(session, record, is_computed);
        None
    }

    /// Lets `record` stand in for the newest step that fits, and returns whether one did.
    fn overrule_step(
        &mut self,
        session: &mut Session<'_, '_>,
        record: &Call,
        fits: impl Fn(&Step) -> bool,
    ) -> bool {
        let position = self.unrecorded.iter().position(|own| fits(&own.step));
        let Some(step) = position.and_then(|position| self.unrecorded.remove(position)) else {
            return false;
        };
        let call = Call::new(&step.id, record.kind.clone(), record.ended, RECORDED);
        session.push(&call, Vec::new());
        true
    }
}

/// The paths that an MCP tool was given, if its name suggests that it writes.
fn paths_given_to_writer(record: &Value, arguments: &Value) -> Option<Vec<String>> {
    let name = format!("{}{}", text(&record["namespace"]), text(&record["name"]));
    let paths = mcp::paths_to_doubt(&name, arguments.as_object()?);
    (!paths.is_empty()).then_some(paths)
}

fn given_to(call: &Call) -> FileReason {
    FileReason::GivenToTool {
        tool: call.kind.to_string(),
    }
}

fn doubt_paths(session: &mut Session<'_, '_>, call: &Call, paths: &[String], reason: FileReason) {
    let doubt =
        |path: &String| Action::File(session.resolve(call, path), Fact::Doubt(reason.clone()));
    let actions = paths.iter().map(doubt).collect();
    session.push(call, actions);
}
