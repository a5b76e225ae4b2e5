//! A project's timeline: each prompt, with the files, commits and losses that came of it.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::changes::is_edit;
use super::{FileHistory, History, Scope};
use crate::base::secrets;
use crate::facts::{SessionId, Time};
use crate::git::object::subject;
use crate::git::patch::LineCounts;
use crate::losses::{Cause, Loss, LostFile};
use crate::model::checkout::CommitRef;

#[derive(Serialize)]
pub struct Turn {
    pub time: Time,
    /// `None` for a loss outside any session.
    pub session: Option<SessionId>,
    /// Its start, with secrets masked. `None` if no record has it.
    pub prompt: Option<String>,
    pub files: Vec<TurnFile>,
    pub commits: Vec<TurnCommit>,
    pub losses: Vec<TurnLoss>,
}

#[derive(Serialize)]
pub struct TurnFile {
    pub path: String,
    /// The number of the version that the turn left.
    pub version: usize,
    /// `None` for a binary file, or one that is not known whole.
    pub lines: Option<LineCounts>,
    pub deleted: bool,
}

#[derive(Serialize)]
pub struct TurnCommit {
    /// Short, and `None` if no output showed it.
    pub id: Option<String>,
    pub subject: String,
}

#[derive(Serialize)]
pub struct TurnLoss {
    pub id: String,
    pub cause: String,
    pub lines: usize,
    pub minor: bool,
}

/// A session, and the index of one of its prompts.
type TurnKey = (SessionId, Option<usize>);

struct Turns<'h> {
    history: &'h History,
    by_key: BTreeMap<TurnKey, Turn>,
}

impl History {
    /// The turns that began in `scope`, oldest first.
    pub fn turns(&self, scope: &Scope) -> Vec<Turn> {
        let mut turns = Turns {
            history: self,
            by_key: BTreeMap::new(),
        };
        for prompt in &self.prompts {
            if self.project().relative(&prompt.cwd).is_some() && !self.is_nested(&prompt.cwd) {
                turns.at(&prompt.session, prompt.time);
            }
        }
        self.own_files().for_each(|file| turns.add_edits(file));
        turns.add_commits();
        let mut outside = Vec::new();
        let root = &self.project().root;
        for loss in &self.assessment().losses {
            let is_own = |file: &LostFile| !self.is_nested(&root.join(&file.path));
            // That the folder is gone happened at no known time, and belongs to no turn.
            if loss.cause == Cause::FolderRemoved || !loss.files.iter().any(is_own) {
                continue;
            }
            match &loss.cause {
                Cause::Call {
                    session: Some(session),
                    ..
                } => turns.at(session, loss.time).add_loss(loss),
                _ => {
                    let mut turn = Turn::new(loss.time, None, None);
                    turn.add_loss(loss);
                    outside.push(turn);
                }
            }
        }
        let mut turns: Vec<Turn> = turns.by_key.into_values().chain(outside).collect();
        // A forked session repeats its parent's prompts. The copy with the work is kept.
        turns.sort_by_key(|turn| (turn.time, turn.session.is_none(), turn.is_idle()));
        let mut seen = HashSet::new();
        turns.retain(|turn| seen.insert((turn.time, turn.prompt.clone())) || !turn.is_idle());
        turns.retain(|turn| scope.holds(turn.session.as_ref(), turn.time));
        turns
    }
}

impl Turns<'_> {
    /// The turn that `session` was in at `time`.
    fn at(&mut self, session: &SessionId, time: Time) -> &mut Turn {
        let index = self.history.prompt_index(session, time);
        let prompt = index.map(|index| &self.history.prompts[index]);
        let turn = self
            .by_key
            .entry((session.clone(), index))
            .or_insert_with(|| {
                let text = prompt.map(|prompt| prompt.text().to_owned());
                Turn::new(
                    prompt.map_or(time, |it| it.time),
                    (!session.is_empty()).then(|| session.clone()),
                    text,
                )
            });
        turn.time = turn.time.min(time);
        turn
    }

    fn add_edits(&mut self, file: FileHistory<'_>) {
        let history = self.history;
        let key = |index: usize| {
            let call = &file.list()[index].call_context;
            (
                &call.session,
                history.prompt_index(&call.session, call.started),
            )
        };
        let edits: Vec<usize> = (0..file.list().len())
            .filter(|&index| is_edit(file.versions, index))
            .collect();
        let mut count_lines = file.line_counter();
        for run in edits.chunk_by(|&one, &next| key(one) == key(next)) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let mut changed = TurnFile {
                path: file.name().to_owned(),
                version: last + 1,
                lines: count_lines(first.checked_sub(1), last),
                deleted: file.is_deleted(last),
            };
            let call = &file.list()[first].call_context;
            let files = &mut self.at(&call.session, call.started).files;
            // Another session's edit came between two of this turn's.
            if let Some(earlier) = files.pop_if(|earlier| earlier.path == changed.path) {
                changed.lines = changed
                    .lines
                    .zip(earlier.lines)
                    .map(|(own, more)| own + more);
            }
            files.push(changed);
        }
    }

    fn add_commits(&mut self) {
        let git = &self.history.replay.world.git;
        for index in git.commit_indexes() {
            let commit = &git.commits[index];
            let proved = git.id_of(CommitRef::Session(index)).map(|id| id.short());
            let id = proved.or_else(|| commit.printed.clone());
            // The others only stand in for commits that came from elsewhere.
            if !commit.foreign && (commit.obstacle.is_none() || id.is_some()) {
                let subject = secrets::mask(&subject(&commit.message)).into_owned();
                let call = &commit.call_context;
                let turn = self.at(&call.session, call.started);
                turn.commits.push(TurnCommit { id, subject });
            }
        }
    }
}

impl Turn {
    fn new(time: Time, session: Option<SessionId>, prompt: Option<String>) -> Self {
        Self {
            time,
            session,
            prompt,
            files: Vec::new(),
            commits: Vec::new(),
            losses: Vec::new(),
        }
    }

    fn add_loss(&mut self, loss: &Loss) {
        self.losses.push(TurnLoss {
            id: loss.id.clone(),
            cause: loss.cause.to_string(),
            lines: loss.lines(),
            minor: loss.is_minor,
        });
    }

    fn is_idle(&self) -> bool {
        self.files.is_empty() && self.commits.is_empty() && self.losses.is_empty()
    }

    /// The sum over the files whose lines are known. `None` if there is no such file.
    pub fn lines(&self) -> Option<LineCounts> {
        let known = self.files.iter().filter_map(|file| file.lines);
        known.reduce(|sum, more| sum + more)
    }
}
