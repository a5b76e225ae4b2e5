//! salvage, restore and guard.

mod damaged;
mod faults;
mod formats;
mod guard;
mod hook;
mod limits;
mod linked;
mod moments;
mod random;
mod refusals;
pub mod scene;
mod screens;
mod states;
mod systems;
