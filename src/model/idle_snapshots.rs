//! When the checkout's files changed, and how they stood while the sessions left them alone.
//!
//! Those pauses are when a user commits by hand.

use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

use super::tree::Tree;
use crate::base::paths::AbsPath;
use crate::facts::CallContext;

/// Each one keeps old versions of files in memory.
const MOST_PAUSES: usize = 16;
const SHORTEST_PAUSE_SECONDS: i64 = 2;

#[derive(Clone, Debug)]
pub struct Pause {
    pub from: i64,
    pub to: i64,
    pub work: Tree,
}

#[derive(Clone, Debug, Default)]
pub struct IdleSnapshots {
    changed: RedBlackTreeMapSync<AbsPath, i64>,
    quiet_since: Option<i64>,
    pauses: Arc<Vec<Pause>>,
}

impl IdleSnapshots {
    /// `work` is the state just before `path` changes.
    pub(super) fn note(&mut self, path: &AbsPath, now: &CallContext, work: &Tree) {
        let to = now.time.timestamp();
        if let Some(from) = self
            .quiet_since
            .filter(|from| to - from >= SHORTEST_PAUSE_SECONDS)
        {
            let pauses = Arc::make_mut(&mut self.pauses);
            pauses.push(Pause {
                from,
                to,
                work: work.clone(),
            });
            // Long pauses are worth more than short ones, and recent ones more than old ones.
            let worth =
                |pause: &Pause| (pause.to - pause.from) * 1000 / ((to - pause.to).max(0) + 600);
            if pauses.len() > MOST_PAUSES {
                (0..pauses.len())
                    .min_by_key(|&at| worth(&pauses[at]))
                    .map(|at| pauses.remove(at));
            }
        }
        self.quiet_since = Some(to);
        self.changed.insert_mut(path.clone(), to);
    }

    pub fn changed_after(&self, path: &AbsPath, seconds: i64) -> bool {
        self.changed
            .get(path)
            .is_some_and(|changed| *changed > seconds)
    }

    /// Oldest first, ending with the one that lasts until `now`.
    pub fn pauses(&self, now: &CallContext, work: &Tree) -> Vec<Pause> {
        let current = self.quiet_since.map(|from| Pause {
            from,
            to: now.time.timestamp(),
            work: work.clone(),
        });
        self.pauses.iter().cloned().chain(current).collect()
    }

    /// HEAD was seen, so no commit before `now` is still to be noticed.
    pub fn forget_pauses(&mut self, now: &CallContext) {
        self.pauses = Arc::default();
        self.quiet_since = self.quiet_since.map(|_| now.time.timestamp());
    }
}
