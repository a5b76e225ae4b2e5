//! Seeded random histories, whole and damaged, against a plain model of them.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::story::{PROJECT, Replayed, Story};
use crate::harness::Sandbox;

type Files = BTreeMap<String, String>;
/// A kind of call, a file, where in it, how much of it, and new text.
type Step = (u8, u8, usize, usize, String);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(
        (
            0..5_u8,
            0..3_u8,
            0..200_usize,
            1..12_usize,
            "([a-d \t$&\\\\\"'é😀]|\n){0,24}",
        ),
        1..25,
    )
}

/// The transcript, and the files as they stood after each of its records.
fn play(steps: &[Step]) -> (Story, Vec<Files>) {
    let (mut story, mut files) = (Story::new(), Files::new());
    story.prompt("Begin");
    let mut states = vec![files.clone()];
    for (kind, file, at, length, new) in steps {
        let (name, before) = (format!("f{file}"), files.clone());
        let text = files.entry(name.clone()).or_default();
        let old: String = text
            .chars()
            .skip(at % (text.chars().count() + 1))
            .take(*length)
            .collect();
        match kind {
            1..=3 if !old.is_empty() && text.matches(&old).count() == 1 => {
                story.edit(&name, &old, new);
                let with_newline = format!("{old}\n");
                let takes_newline =
                    new.is_empty() && !old.ends_with('\n') && text.contains(&with_newline);
                *text = text.replacen(if takes_newline { &with_newline } else { &old }, new, 1);
            }
            4 if !text.is_empty() => drop(story.read(&name, text)),
            _ => {
                *text = format!("{new}{at}\n");
                story.write(&name, text);
            }
        }
        states.extend([before, files.clone()]);
    }
    (story, states)
}

fn replay_bytes(story: &Story, bytes: &[u8]) -> Replayed {
    let sandbox = Sandbox::new();
    sandbox.write(story.file(), bytes);
    Replayed::of(sandbox, &["--project", PROJECT])
}

/// The exact files whose bytes are not the true ones.
fn false_claims(replayed: &Replayed, truth: &Files) -> Vec<String> {
    let listed = replayed.report["files"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|file| file["status"] == "exact");
    let names = listed.map(|file| file["path"].as_str().unwrap().to_owned());
    names
        .filter(|name| truth.get(name) != Some(&replayed.text(name)))
        .collect()
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_history_replays_to_the_models_bytes(steps in steps()) {
        let (story, states) = play(&steps);
        let replayed = story.replay(&[]);
        for (name, text) in states.last().unwrap() {
            prop_assert_eq!(&replayed.exact(name), text);
        }
    }

    #[test]
    fn a_cut_anywhere_is_only_an_early_end(steps in steps(), cut in any::<prop::sample::Index>()) {
        let (story, states) = play(&steps);
        let text = story.text();
        let kept = &text.as_bytes()[..cut.index(text.len())];
        let whole_records = text.as_bytes()[..=kept.len()].iter().filter(|&&byte| byte == b'\n').count();
        let replayed = replay_bytes(&story, kept);
        prop_assert_eq!(false_claims(&replayed, &states[whole_records.saturating_sub(1)]), [""; 0]);
    }

    #[test]
    fn damage_in_mid_file_never_leaves_a_wrong_file_exact(
        steps in steps(),
        (line, column) in any::<(prop::sample::Index, prop::sample::Index)>(),
        (kind, lines_lost) in (0..3_u8, 1..4_usize),
    ) {
        let (mut story, states) = play(&steps);
        let text = story.prompt("One").prompt("Two").prompt("Three").prompt("Done").text();
        let mut lines: Vec<Vec<u8>> = text.lines().map(|line| line.as_bytes().to_vec()).collect();
        let first = 1 + line.index(states.len() - 1);
        for line in &mut lines[first..first + lines_lost] {
            let kept = 1 + column.index(line.len() - 1);
            match kind {
                0 => line.truncate(kept),
                1 => line.fill(0),
                _ => line[kept..].fill(0xff),
            }
        }
        let replayed = replay_bytes(&story, &lines.join(&b'\n'));
        prop_assert_eq!(false_claims(&replayed, states.last().unwrap()), [""; 0]);
        let warning = format!(".jsonl:{}: skipped", first + 1);
        prop_assert!(replayed.run.code == 2 || replayed.run.stderr.contains(&warning));
    }
}
