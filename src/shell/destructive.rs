//! Tells from its text alone whether a command may discard uncommitted work.
