//! Formatters and hooks: what the record shows of them, and `--run-formatters`.

mod hooks;
mod previews;
mod reports;
mod running;

use crate::replay::story::{Replayed, Story};

/// A session that wrote these files.
fn wrote(files: &[(&str, &str)]) -> Story {
    let mut story = Story::new();
    for (path, text) in files {
        story.write(path, text);
    }
    story
}

/// The files that are not exact.
fn in_doubt(replayed: &Replayed) -> String {
    let files = replayed.report["files"].as_array().unwrap().iter();
    let doubted = files.filter(|file| file["status"] != "exact");
    let paths: Vec<&str> = doubted.map(|file| file["path"].as_str().unwrap()).collect();
    paths.join(" ")
}

/// Each case is a command, its exit code, its output, and the files that it leaves in doubt.
#[track_caller]
fn check(story: &Story, cases: &[(&str, i32, &str, &str)]) {
    let mut wrong = Vec::new();
    for &(command, code, output, expected) in cases {
        let found = in_doubt(&story.clone().ran(command, code, output).replay(&[]));
        if found != expected {
            wrong.push(format!(
                "{command}\n{output}\n=> {found:?}, not {expected:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
