//! Reads one session's files and decides what it owes.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::Time;
use super::agents::{self, Sidechain};
use super::claims::Claims;
use super::details::SessionDetails;
use super::ending::{self, Ending, StopReason};
use super::files::{Owner, SessionFiles, entries, folder_name, last_write, name_of};
use super::liveness::{ClientState, Liveness, within};
use super::report::{Agent, AgentState, Owed, Run, RunState, Session, SessionState};
use super::runs::{self, RunFiles};
use super::summary::{self, Launched, ReadDepth, TranscriptSummary};
use crate::base::text::{count, one_line};
use crate::sources::claude::transcript::conversation::{TaskStatus, Work};
use crate::sources::claude::transcript::discover::TranscriptFile;

/// Background work counts as abandoned, rather than cut off by the crash, if its session went on
/// for this long after the work's last record. This uses the transcript's times, so the answer does
/// not depend on when the scan runs.
const ABANDONED_AFTER: TimeDelta = TimeDelta::hours(6);

pub(super) struct ReadOptions<'a> {
    pub liveness: &'a Liveness,
    pub grace: u64,
    /// The session's `projects/*/<id>/`.
    pub folders: &'a [PathBuf],
    pub depth: ReadDepth,
}

struct SessionTranscripts {
    ending: Ending,
    summary: TranscriptSummary,
    agents: Vec<Sidechain>,
    last_active: Time,
}

/// `None` for a session in which nothing was ever asked.
pub(super) fn read(
    files: &SessionFiles,
    options: &ReadOptions<'_>,
    warnings: &mut Vec<String>,
) -> Option<Session> {
    let mut parts = SessionTranscripts::read(files, options.depth, warnings)?;
    let wrote = files
        .main
        .iter()
        .map(|main| last_write(main, parts.ending.time));
    let wrote = wrote
        .chain(parts.agents.iter().map(|agent| agent.wrote))
        .max()?;
    let cwd = files
        .main
        .as_ref()
        .and_then(|main| directory(main, &parts.summary, &parts.ending));
    let cwd = cwd.or_else(|| {
        parts
            .agents
            .iter()
            .find_map(|agent| agent.summary.first_cwd.clone())
    });
    let cwd = cwd.or_else(|| options.liveness.registered_cwd(&files.id));
    let cwd = cwd.or_else(|| {
        parts
            .ending
            .time
            .and_then(|_| directory_of_folder(files.main.as_ref()?.path.parent()?))
    });
    let client_state = options.liveness.of(&files.id, cwd.as_deref(), wrote);

    let mut owed = parts.own_unfinished_work();
    let (mut runs, journalled) = parts.runs(options.folders, warnings);
    let agents = parts.agents(&journalled, &mut owed);
    let cut = runs.iter().filter(|run| run.state == RunState::Cut);
    owed.extend(cut.map(|run| Owed::Run {
        id: run.id.clone(),
        name: run.name.clone(),
    }));
    let state = match client_state {
        ClientState::Running { .. } => SessionState::Live,
        _ if owed.is_empty() && agents.is_empty() && parts.ending.stop == StopReason::Empty => {
            return None;
        }
        ClientState::Unknown(_) => SessionState::Writing,
        _ if within(wrote, options.grace) => SessionState::Writing,
        _ if owed.is_empty() => SessionState::Clean,
        _ => SessionState::Owed,
    };
    if state == SessionState::Live {
        runs.iter_mut()
            .filter(|run| run.state == RunState::Cut)
            .for_each(|run| run.state = RunState::Running);
    }
    let title = parts.summary.title.take().map(|(_, title)| title);
    Some(Session {
        id: files.id.clone(),
        state,
        title: title
            .or_else(|| Some(agents.first()?.description.clone()))
            .unwrap_or_else(|| "(untitled)".to_owned()),
        branch: parts.ending.branch.take(),
        last_active: parts.last_active,
        transcript: files.main.as_ref().map(|main| main.path.clone()),
        owed,
        agents,
        runs,
        git: None,
        details: SessionDetails {
            client_state: Some(client_state),
            wrote,
            archived: files.main.as_ref().is_some_and(|main| main.archived),
            ..parts.into_details(cwd.as_deref())
        },
        cwd,
    })
}

impl Session {
    pub(super) fn damage(&self) -> Option<String> {
        let lines = &self.details.damaged_lines;
        let (id, first) = (&self.id, lines.first()?);
        Some(format!(
            "session {id:.8} has {}, starting at line {first}",
            count(lines.len(), "damaged line")
        ))
    }

    pub(super) fn unchecked_client(&self) -> Option<String> {
        (self.state == SessionState::Owed
            && self.details.client_state == Some(ClientState::Elsewhere))
        .then(|| {
            format!(
                "session {:.8} ran in a container or on another machine, and may still be running",
                self.id
            )
        })
    }
}

/// Where to resume a session: where it started, or the worktree that it moved to, and not where
/// `cd` took it.
pub(super) fn directory(
    main: &TranscriptFile,
    summary: &TranscriptSummary,
    ending: &Ending,
) -> Option<String> {
    let folder = main.path.parent().map(name_of);
    let mut started = [&summary.relocated, &summary.first_cwd]
        .into_iter()
        .flatten()
        .map(String::as_str);
    let last = ending
        .cwd
        .iter()
        .flat_map(|cwd| Path::new(cwd).ancestors())
        .filter_map(Path::to_str);
    let filed_under = started
        .clone()
        .chain(last)
        .find(|cwd| folder_name(cwd).as_deref() == folder);
    filed_under.or_else(|| started.next()).map(str::to_owned)
}

/// The directory that a project folder is named after, as its other sessions recorded it.
fn directory_of_folder(folder: &Path) -> Option<String> {
    let is_transcript = |path: &PathBuf| name_of(path).ends_with(".jsonl") && path.is_file();
    entries(folder)
        .into_iter()
        .filter(is_transcript)
        .find_map(|path| {
            let cwd = ending::read(&path, Owner::Session).ok()?.cwd?;
            let mut above = Path::new(&cwd).ancestors().filter_map(Path::to_str);
            above
                .find(|cwd| folder_name(cwd).as_deref() == Some(name_of(folder)))
                .map(str::to_owned)
        })
}

fn or_warn<T>(result: io::Result<T>, path: &Path, warnings: &mut Vec<String>) -> Option<T> {
    result
        .map_err(|error| warnings.push(format!("cannot read {}: {error}", path.display())))
        .ok()
}

impl SessionTranscripts {
    fn read(files: &SessionFiles, depth: ReadDepth, warnings: &mut Vec<String>) -> Option<Self> {
        let (mut ending, mut summary, mut agents) =
            (Ending::default(), TranscriptSummary::default(), Vec::new());
        if let Some(main) = &files.main {
            ending = or_warn(
                ending::read(&main.path, Owner::Session),
                &main.path,
                warnings,
            )?;
            summary = or_warn(
                summary::read(&main.path, Owner::Session, depth),
                &main.path,
                warnings,
            )?;
            if summary.has_inline_agents {
                agents = or_warn(agents::read_inline(main), &main.path, warnings)?;
            }
        }
        // A spliced run holds copies of the original's agents.
        let mut seen = HashSet::new();
        for file in files.agents.iter().filter(|file| seen.insert(&file.agent)) {
            agents.extend(or_warn(Sidechain::read(file, depth), &file.path, warnings));
        }
        agents.retain(|agent| !agent.is_warm_up() && agent.ending.stop != StopReason::Empty);
        agents.sort_by_key(|agent| agent.summary.started.or(agent.ending.time));
        let recorded = agents
            .iter()
            .map(|agent| agent.ending.time)
            .chain([ending.time])
            .max()
            .flatten();
        let last_active =
            recorded.or_else(|| files.all().map(|file| file.modified.into()).max())?;
        Some(Self {
            ending,
            summary,
            agents,
            last_active,
        })
    }

    fn is_abandoned(&self, last_sign: Option<Time>) -> bool {
        last_sign.is_some_and(|time| self.last_active - time > ABANDONED_AFTER)
    }

    /// The status that was reported to the model for a background task. `None` if the task was
    /// active again after that report.
    fn reported_status(&self, task: &str, last_sign: Option<Time>) -> Option<TaskStatus> {
        let listeners = self.agents.iter().map(|agent| &agent.summary);
        let (status, time) = [&self.summary]
            .into_iter()
            .chain(listeners)
            .find_map(|summary| summary.ended.get(task))?;
        let went_on = last_sign
            .zip(*time)
            .is_some_and(|(sign, reported_status)| sign - reported_status > TimeDelta::seconds(2));
        (!went_on).then_some(*status)
    }

    fn own_unfinished_work(&self) -> Vec<Owed> {
        let mut owed = match &self.ending.stop {
            StopReason::Cut(owed) => owed.clone(),
            _ => Vec::new(),
        };
        if self.ending.exited {
            return owed;
        }
        let in_mid_turn = !owed.is_empty();
        let waiting = self
            .summary
            .queue
            .iter()
            .filter(|queued| in_mid_turn || !queued.overtaken);
        owed.extend(waiting.filter_map(|queued| {
            Some(Owed::QueuedPrompt {
                prompt: crate::base::secrets::mask_prompt(queued.prompt.as_ref()?),
            })
        }));
        for Launched {
            launch,
            time,
            input,
        } in &self.summary.launches
        {
            if self.reported_status(&launch.task, None).is_some() || self.is_abandoned(*time) {
                continue;
            }
            let id = launch.task.clone();
            match &launch.work {
                Work::Command => {
                    owed.push(Owed::BackgroundTask {
                        command: one_line(input.as_deref().unwrap_or(&id), 400),
                        id,
                    });
                }
                // It died before its first write, or its transcript cannot be read.
                Work::Agent { description } if self.agents.iter().all(|agent| agent.id != id) => {
                    owed.push(Owed::Agent {
                        id,
                        description: one_line(description, 120),
                    });
                }
                _ => {}
            }
        }
        owed
    }

    /// The runs, and the agents that have a result in a journal.
    fn runs(&self, folders: &[PathBuf], warnings: &mut Vec<String>) -> (Vec<Run>, HashSet<String>) {
        let mut found = runs::find(folders);
        for launched in &self.summary.launches {
            let Work::Run { id, script } = &launched.launch.work else {
                continue;
            };
            if found.iter().all(|run| run.id != *id) {
                found.push(RunFiles::launched(id, folders));
            }
            // A script of the user's own stays where it is.
            for run in found
                .iter_mut()
                .filter(|run| run.id == *id && run.script.is_none())
            {
                run.script = script
                    .as_ref()
                    .map(PathBuf::from)
                    .filter(|script| script.is_file());
            }
        }
        let mut journalled = HashSet::new();
        let describe = |files: &RunFiles| {
            let journal = files.journal.clone();
            let calls = or_warn(
                files.calls(),
                journal.as_deref().unwrap_or(Path::new("")),
                warnings,
            );
            let (finished, unfinished): (Vec<_>, Vec<_>) = calls
                .into_iter()
                .flatten()
                .partition(|call| call.result.is_some());
            journalled.extend(finished.iter().map(|call| call.agent.clone()));
            let lineage = std::iter::successors(Some(files), |run| {
                found
                    .iter()
                    .find(|original| Some(&original.id) == run.copy_of.as_ref())
            });
            let launch = lineage
                .take(found.len())
                .find_map(|run| self.launch_of(&run.id));
            let copied = found
                .iter()
                .any(|copy| copy.copy_of.as_ref() == Some(&files.id));
            Run {
                id: files.id.clone(),
                name: files.name(),
                state: if copied {
                    RunState::Ended
                } else {
                    self.run_state(files)
                },
                script: files.script.clone(),
                journal,
                unfinished: unfinished.into_iter().map(|call| call.agent).collect(),
                finished: finished.len(),
                arguments: launch.and_then(|launch| launch.input.clone()),
            }
        };
        (found.iter().map(describe).collect(), journalled)
    }

    fn launch_of(&self, run: &str) -> Option<&Launched> {
        self.summary
            .launches
            .iter()
            .rfind(|it| matches!(&it.launch.work, Work::Run { id, .. } if id == run))
    }

    fn run_state(&self, files: &RunFiles) -> RunState {
        let launched = self.launch_of(&files.id);
        let of_agents = self
            .agents
            .iter()
            .filter(|agent| agent.run() == Some(&files.id))
            .map(|agent| agent.ending.time);
        let last_sign = of_agents
            .chain(launched.map(|launched| launched.time))
            .max()
            .flatten();
        let reported_status =
            launched.and_then(|launched| self.reported_status(&launched.launch.task, None));
        if files.has_ended() || reported_status.is_some_and(TaskStatus::is_final) {
            RunState::Ended
        } else if self.is_abandoned(last_sign) && (files.copy_of.is_none() || launched.is_some()) {
            RunState::Abandoned
        } else {
            RunState::Cut
        }
    }

    fn agents(&self, journalled: &HashSet<String>, owed: &mut Vec<Owed>) -> Vec<Agent> {
        let launches = self
            .agents
            .iter()
            .flat_map(|agent| &agent.summary.launches)
            .chain(&self.summary.launches);
        let mut in_background: HashSet<&str> = launches
            .map(|launched| launched.launch.task.as_str())
            .collect();
        let own_launches = in_background.clone();
        // Only background work is ever reported as stopped, and SendMessage revives an agent in the
        // background.
        in_background.extend(self.summary.ended.keys().map(String::as_str));
        let describe = |agent: &Sidechain| {
            let (id, description) = (agent.id.clone(), agent.description.clone());
            let reported_status = self.reported_status(&id, agent.ending.time);
            let finished = agent.ending.stop == StopReason::Finished
                || reported_status == Some(TaskStatus::Completed)
                || journalled.contains(&id);
            // A parent waits for a foreground agent, so if it has spoken since, it has had its
            // answer.
            let awaited =
                in_background.contains(&*id) || agent.ending.time >= self.ending.last_answer_time;
            let open = awaited
                && !reported_status.is_some_and(TaskStatus::is_final)
                && agent.run().is_none()
                && !self.ending.exited;
            if open
                && agent.ending.stop != StopReason::Interrupted
                && !self.is_abandoned(agent.ending.time)
            {
                let (id, description) = (id.clone(), description.clone());
                match finished {
                    false => owed.push(Owed::Agent { id, description }),
                    true if own_launches.contains(&*id) => {
                        owed.push(Owed::AgentResult { id, description })
                    }
                    true => {}
                }
            }
            let state = if finished {
                AgentState::Finished
            } else {
                AgentState::Unfinished
            };
            Agent {
                id,
                state,
                description,
                transcript: agent.path.clone(),
            }
        };
        self.agents.iter().map(describe).collect()
    }

    fn into_details(mut self, cwd: Option<&str>) -> SessionDetails {
        let mut losses = std::mem::take(&mut self.summary.losses);
        losses.extend(
            self.agents
                .iter_mut()
                .flat_map(|agent| std::mem::take(&mut agent.summary.losses)),
        );
        let (started, lost, version) = (
            self.summary.started,
            self.summary.lost,
            self.ending.version.take(),
        );
        let damaged_lines = std::mem::take(&mut self.summary.damaged_lines);
        let mut claims = vec![Claims::new(
            None,
            cwd.map(str::to_owned),
            self.summary,
            &self.ending,
        )];
        for mut agent in self.agents {
            let cwd = agent.summary.first_cwd.take();
            claims.push(Claims::new(
                Some(agent.id),
                cwd,
                agent.summary,
                &agent.ending,
            ));
        }
        SessionDetails {
            started,
            lost,
            damaged_lines,
            version,
            losses,
            claims,
            ..SessionDetails::default()
        }
    }
}
