//! Applies the timeline's events to the model, one at a time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::bases::Bases;
use super::ledger::Ledger;
use super::losses::LossPoint;
use super::moves::Moves;
use super::reformats::Reformats;
use super::tally::Tally;
use crate::evidence::timeline::Timeline;
use crate::evidence::{Action, Event, Fact};
use crate::model::entry::{Cause, Entry};
use crate::model::tree::{Reach, Tree};
use crate::model::world::World;
use crate::paths::AbsPath;

pub(super) struct Engine<'a> {
    pub timeline: &'a Timeline,
    /// Of the event that is being applied.
    pub position: usize,
    pub world: World,
    /// The state that the ledger has last been told of.
    settled: World,
    pub ledger: Ledger<'a>,
    pub losses: Vec<LossPoint>,
    pub bases: Bases,
    pub moves: Moves,
    pub reformats: Reformats,
    /// The revision of each file that each transcript's client last had in view.
    pub viewed: HashMap<(usize, AbsPath), u64>,
    pub sessions: BTreeSet<Arc<str>>,
    pub tally: Tally,
}

impl<'a> Engine<'a> {
    pub fn new(timeline: &'a Timeline, world: World, ledger: Ledger<'a>) -> Self {
        let (losses, bases, moves, reformats, viewed, sessions, tally) = Default::default();
        Self {
            timeline,
            position: 0,
            settled: world.clone(),
            world,
            ledger,
            losses,
            bases,
            moves,
            reformats,
            viewed,
            sessions,
            tally,
        }
    }

    pub fn run(&mut self, events: usize) -> Result<()> {
        for position in 0..events {
            self.position = position;
            self.apply(&*self.timeline.get(position)?);
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event) {
        self.world.now = event.stamp.clone();

        let is_here = self.world.setting.in_checkout(&event.stamp.cwd).is_some();
        if self.world.setting.project.relative(&event.stamp.cwd).is_some() {
            self.sessions.insert(event.stamp.session.clone());
        }
        if is_here {
            self.follow_checkout();
        }
        match &event.action {
            Action::File(path, fact) => self.file(&self.world.locate(path, true), fact),
            Action::Command(command) => {
                self.reformats.last_command = Some(self.position);
                self.command(command);
            }
            Action::Status(status) if is_here => self.opening_status(status),
            Action::Status(_) => {}
            Action::Gap(reason) => self.doubt_everything(reason),
        }
    }

    fn file(&mut self, path: &AbsPath, fact: &Fact) {
        let tool = self.world.now.tool.clone();
        match fact {
            Fact::Change(change) => self.change(path, change),
            Fact::Unanswered(change) => self.unanswered(path, change),
            Fact::Saw(sighting) => self.see(path, sighting),
            Fact::Doubt(reason) => self.doubt(path, reason),
        }
        let cause = match (fact, tool.as_str()) {
            (Fact::Saw(_), "backup") => "seen in the client's backup".to_owned(),
            (Fact::Saw(_), "attachment") => "seen by the client".to_owned(),
            (Fact::Saw(_), _) => format!("seen by {tool}"),
            _ => tool,
        };
        self.settle(&cause);
    }

    pub fn doubt(&mut self, path: &AbsPath, reason: impl Into<String>) {
        let doubt = self.world.new_doubt(reason, Cause::Other);
        self.world.doubt(path, &doubt);
    }

    pub fn doubt_everything(&mut self, reason: &str) {
        let doubt = self.world.new_doubt(reason, Cause::Other);
        self.world.doubt_reach(&Reach::all_of(self.world.setting.project.root.clone()), &doubt);
        self.settle(reason);
    }

    /// Notes that the current transcript's client has the file as it is now.
    pub fn note_view(&mut self, path: &AbsPath) {
        self.viewed.insert((self.world.now.transcript, path.clone()), self.world.get(path).revision);
    }

    /// The old and the new HEAD, if it moved other than by a commit of the sessions' own. Files that only went with it are no work.
    fn heads_if_moved(&self) -> Option<[Tree; 2]> {
        let (old, new) = (&self.settled.git, &self.world.git);
        let committed = new.commits.iter().skip(old.commits.len()).any(|commit| commit.obstacle.is_none());
        (old.head != new.head && !committed).then(|| [self.settled.head_tree(), self.world.head_tree()])
    }

    /// Records what has changed since the last time, and why.
    pub fn settle(&mut self, cause: &str) {
        let touched: BTreeSet<AbsPath> = std::mem::take(&mut self.world.touched).iter().cloned().collect();
        let heads = self.heads_if_moved();
        for path in &touched {
            let (was, is) = (self.settled.get(path), self.world.get(path));
            let follows = |entry: &Entry, head: &Tree| entry.same_as(&head.get(&self.world.setting, path));
            let was_carried = heads.as_ref().is_some_and(|[old, new]| follows(&was, old) && follows(&is, new));
            let is_work = was.revision != is.revision && !was_carried;
            if is_work && self.world.setting.project.relative(path).is_some() {
                self.sessions.insert(self.world.now.session.clone());
            }
            self.losses.iter_mut().for_each(|point| point.notice(path, &is));
            self.ledger.record(path, [&was, &is], is_work, &self.world.now, cause);
        }
        let now = self.world.now.clone();
        self.losses.extend(std::mem::take(&mut self.world.losses).into_iter().map(|loss| LossPoint::new(loss, &now)));
        self.settled = self.world.clone();
    }
}
