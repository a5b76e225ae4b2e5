//! Captures a worktree whole, and restores it.
