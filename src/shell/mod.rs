//! Replays recorded shell commands against the model, in memory.
//!
//! bashkit parses the script and supplies the text tools and Python. Control flow and expansion are
//! ours, because they must carry what is unknown: it never turns into bytes, and a branch on it is
//! followed both ways until the recorded exit status and output rule one out.

mod arithmetic;
mod assumptions;
mod ast;
mod braces;
mod budget;
mod builtins;
mod child_shells;
mod conditions;
mod context;
mod control_flow;
pub mod destructive;
mod dispatch;
mod execution_paths;
mod flags;
mod git;
mod globs;
pub mod named_paths;
mod outcome;
mod panic_guard;
mod pipeline_reads;
mod pipes;
mod powershell;
mod printed;
mod programs;
mod recorded_errors;
mod redirects;
mod side_effects;
mod state;
mod streams;
mod syntax;
mod tools;
mod variables;
mod word_parts;

mod words;

pub use execution_paths::{Replayed, replay};
pub use panic_guard::is_in_guarded_call;
pub use printed::{Observed, Shown};
pub use programs::formatters::{HookScript, Reach, may_format, previews_in};
pub use tools::prepare_for;
