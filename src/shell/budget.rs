//! The time, steps, nesting and output that one execution path may use before we give up on it.

use std::time::Instant;

use super::state::{Flow, Shell, Stop};
use crate::base::limits::{COMMAND_STEPS, COMMAND_WRITTEN_BYTES, FILE_BYTES, SCRIPT_DEPTH};
use crate::facts::reason::GiveUpReason;

pub struct Budget {
    deadline: Instant,
    steps: usize,
    depth: usize,
    written_bytes: usize,
}

impl Budget {
    pub fn until(deadline: Instant) -> Self {
        Self {
            deadline,
            steps: 0,
            depth: 0,
            written_bytes: 0,
        }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Counts one command, loop pass or folder visit.
    pub fn step(&mut self) -> Flow<()> {
        self.steps += 1;
        self.check_time()
    }

    pub fn check_time(&self) -> Flow<()> {
        if self.steps > COMMAND_STEPS || Instant::now() > self.deadline {
            return Err(Stop::GaveUp(GiveUpReason::TooSlow));
        }
        Ok(())
    }

    /// Counts bytes that the command has produced.
    pub fn spend(&mut self, bytes: usize) -> Flow<()> {
        self.written_bytes += bytes;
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
