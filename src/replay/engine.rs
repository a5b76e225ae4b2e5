//! Applies the timeline's events to the model, one at a time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::bases::Bases;
use super::ledger::Ledger;
use super::losses::LossPoint;
use super::moves::Moves;
use super::tally::Tally;
use crate::evidence::timeline::Timeline;
use crate::evidence::{Action, Event, Fact};
use crate::model::entry::Cause;
use crate::model::tree::Reach;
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
    /// The revision of each file that each transcript's client last had in view.
    pub viewed: HashMap<(usize, AbsPath), u64>,
    pub sessions: BTreeSet<Arc<str>>,
    pub tally: Tally,
}

impl<'a> Engine<'a> {
    pub fn new(timeline: &'a Timeline, world: World, ledger: Ledger<'a>) -> Self {
        let (losses, bases, moves, viewed, sessions, tally) = Default::default();
        Self {
            timeline,
            position: 0,
            settled: world.clone(),
            world,
            ledger,
            losses,
            bases,
            moves,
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
        let root = self.world.setting.project.root.clone();
        let is_here = self.world.setting.in_checkout(&event.stamp.cwd).is_some();
        if self.world.setting.project.relative(&event.stamp.cwd).is_some() {
            self.sessions.insert(event.stamp.session.clone());
        }
        if is_here {
            self.follow_checkout();
        }
        match &event.action {
            Action::File(path, fact) => self.file(&self.world.locate(path, true), fact),
            Action::Command(command) => self.command(command),
            Action::Status(status) if is_here => self.opening_status(status),
            Action::Status(_) => {}
            Action::Gap(reason) => {
                let doubt = self.world.new_doubt(reason, Cause::Other);
                self.world.doubt_reach(&Reach::all_of(root), &doubt);
                self.settle(reason);
            }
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

    /// Notes that the current transcript's client has the file as it is now.
    pub fn note_view(&mut self, path: &AbsPath) {
        self.viewed.insert((self.world.now.transcript, path.clone()), self.world.get(path).revision);
    }

    /// Records what has changed since the last time, and why.
    pub fn settle(&mut self, cause: &str) {
        let touched: BTreeSet<AbsPath> = std::mem::take(&mut self.world.touched).iter().cloned().collect();
        for path in &touched {
            let (was, is) = (self.settled.get(path), self.world.get(path));
            if was.revision != is.revision && self.world.setting.project.relative(path).is_some() {
                self.sessions.insert(self.world.now.session.clone());
            }
            self.losses.iter_mut().for_each(|point| point.notice(path, &is));
            self.ledger.record(path, &was, &is, &self.world.now, cause);
        }
        let now = self.world.now.clone();
        self.losses.extend(std::mem::take(&mut self.world.losses).into_iter().map(|loss| LossPoint::new(loss, &now)));
        self.settled = self.world.clone();
    }
}
