//! Any bytes as a session's transcript, read as `scan` and `repair` read it.

use crate::base::home::ClaudeDir;
use crate::base::progress::Silent;
use crate::sessions::repair::{Forks, RepairMode, repair};
use crate::sessions::scan::{ScanOptions, Selection, scan};

use super::fixtures;

const SESSION: &str = "11111111-1111-4111-8111-111111111111";

pub fn run(input: &[u8]) -> bool {
    fixtures::scratch_file(
        format!("claude/projects/-home-dev-shop/{SESSION}.jsonl"),
        input,
    );
    let claude = ClaudeDir {
        root: fixtures::scratch().join("claude"),
    };
    // A session that is named is read closely, and one among all is skimmed.
    let selection = if input.len().is_multiple_of(2) {
        Selection::All
    } else {
        Selection::Named(vec![SESSION.into()])
    };
    scan(
        &claude,
        &ScanOptions {
            selection,
            project: None,
            grace: 0,
        },
        &Silent,
    )
    .unwrap();
    repair(&claude, SESSION, RepairMode::DryRun, Forks::Join).is_ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = fixtures::stretches("crashes");
    seeds.extend(fixtures::stretches("recordings").into_iter().step_by(8));
    seeds
}
