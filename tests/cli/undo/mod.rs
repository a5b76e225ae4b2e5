//! `undo`, and taking it back.

mod faults;
mod merging;
mod random;
mod scene;
mod screens;
