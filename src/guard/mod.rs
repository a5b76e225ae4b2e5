//! Takes snapshots through the client's hooks.
