//! The work, steps, nesting and output that a command may use before we give up on it.
//!
//! Everything is counted and not timed, so that a busy machine gives the same result. The clock is
//! only a last resort, for work that no count sees.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::state::{Flow, Shell, Stop};
use crate::base::limits::{
    COMMAND_SECONDS, COMMAND_STEPS, COMMAND_WORK, COMMAND_WRITTEN_BYTES, FILE_BYTES, SCRIPT_DEPTH,
};
use crate::facts::reason::GiveUpReason;

/// The cost of one simple command, and of one pass of a tool's own loop.
const STEP_WORK: usize = 50;
const TICK_WORK: usize = 5;
/// The bytes that can be copied for one unit of work.
const BYTES_PER_UNIT: usize = 1024;

/// The work that is left to one recorded command, over all its execution paths. One unit stands for
/// about a microsecond. Clones share the count.
#[derive(Clone)]
pub struct Allowance {
    used: Arc<AtomicUsize>,
    deadline: Instant,
}

impl Allowance {
    pub fn for_command() -> Self {
        Self {
            used: Arc::default(),
            deadline: Instant::now() + Duration::from_secs(COMMAND_SECONDS),
        }
    }

    pub fn left(&self) -> usize {
        COMMAND_WORK.saturating_sub(self.used.load(Ordering::Relaxed))
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Counts work. If that is too much, the next `spend` says so.
    pub fn charge(&self, units: usize) {
        self.used.fetch_add(units, Ordering::Relaxed);
    }

    pub fn charge_copy(&self, bytes: usize) {
        self.charge(bytes / BYTES_PER_UNIT);
    }

    /// Counts work, and gives up if none is left.
    pub fn spend(&self, units: usize) -> Flow<()> {
        self.charge(units);
        if self.left() == 0 {
            Err(Stop::GaveUp(GiveUpReason::TooManySteps))
        } else if self.time_left().is_zero() {
            Err(Stop::GaveUp(GiveUpReason::TooSlow))
        } else {
            Ok(())
        }
    }
}

/// What one execution path has used.
pub struct Budget {
    allowance: Allowance,
    steps: usize,
    depth: usize,
    written_bytes: usize,
}

impl Budget {
    pub fn within(allowance: Allowance) -> Self {
        Self {
            allowance,
            steps: 0,
            depth: 0,
            written_bytes: 0,
        }
    }

    pub fn allowance(&self) -> &Allowance {
        &self.allowance
    }

    /// Counts one command or one pass of a loop.
    pub fn step(&mut self) -> Flow<()> {
        self.steps += 1;
        if self.steps > COMMAND_STEPS {
            return Err(Stop::GaveUp(GiveUpReason::TooManySteps));
        }
        self.allowance.spend(STEP_WORK)
    }

    /// Counts one operand, word or folder.
    pub fn tick(&self) -> Flow<()> {
        self.allowance.spend(TICK_WORK)
    }

    /// Counts bytes that the command has produced.
    pub fn spend(&mut self, bytes: usize) -> Flow<()> {
        self.written_bytes += bytes;
        self.allowance.charge_copy(bytes);
        if self.written_bytes > COMMAND_WRITTEN_BYTES {
            return Err(Stop::GaveUp(GiveUpReason::TooMuchWritten));
        }
        Ok(())
    }
}

impl Shell<'_> {
    /// Calls `run` one level deeper, unless that passes the limit on nesting.
    pub fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.budget.depth >= SCRIPT_DEPTH {
            return Err(Stop::GaveUp(GiveUpReason::TooDeep));
        }
        self.budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        result
    }
}

/// Gives up if one value or file would be larger than the limit.
pub fn check_size(bytes: usize) -> Flow<()> {
    if bytes > FILE_BYTES {
        return Err(Stop::GaveUp(GiveUpReason::TooMuchText));
    }
    Ok(())
}
