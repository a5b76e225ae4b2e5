//! The commands for after a crash.

mod faults;
mod open_tabs;
mod orphans;
mod promote;
mod recorded;
mod repair;
mod risks;
mod scan;
mod splice;
mod stage;
