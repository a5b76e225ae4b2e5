//! Every test of the command line, linked as one program.

#![cfg(unix)]

mod commits;
mod findings;
mod formatters;
mod harness;
mod history;
mod layers;
mod library;
mod limits;
mod locate;
mod losses;
mod programs;
mod reference;
mod replay;
mod salvage;
mod sessions;
mod shell;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod undo;

#[test]
fn the_version_is_printed() {
    let run = harness::Sandbox::new().run(&["--version"]);
    assert_eq!(
        (run.code, run.stdout.trim()),
        (0, concat!("ccrecover ", env!("CARGO_PKG_VERSION")))
    );
}
