//! What became of each session, and how to bring it back.
