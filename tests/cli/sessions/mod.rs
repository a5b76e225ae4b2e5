//! The commands for after a crash.
