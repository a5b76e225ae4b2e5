//! Everything that ccrecover writes goes through here.

pub mod writer;
