//! Turns what other programs recorded into facts. Each program has a module, which holds all of its quirks.

pub mod claude;
