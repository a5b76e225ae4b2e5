//! Any bytes as a rollout of Codex CLI: through its calls and patches to a planned replay.

use crate::base::paths::Project;
use crate::sources::codex::{self, CodexSource};

use super::fixtures;
use super::transcript::{PROJECT, replay_sources};

pub fn run(input: &[u8]) -> bool {
    let path = fixtures::scratch_file("rollout-fuzzed.jsonl", input);
    let rollouts = [codex::describe(&path).unwrap()];
    let _ = rollouts[0].first_cwd();
    let project = Project::new(PROJECT);
    let source = CodexSource::new(&project, &rollouts).unwrap();
    replay_sources(&[&source], &[], None).is_some()
}

/// Each rollout in stretches of a few records, each after the record that says where it ran.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for mut records in fixtures::transcripts("codex") {
        records.retain(|record| {
            let text = record.to_string();
            record["payload"].is_object() && !text.contains("_tokens") && !text.contains("python")
        });
        let Some((first, rest)) = records.split_first() else {
            continue;
        };
        for stretch in rest.chunks(6) {
            let lines = [first].into_iter().chain(stretch);
            let text: String = lines.map(|record| format!("{record}\n")).collect();
            seeds.push(text.into_bytes());
        }
    }
    seeds
}
