//! Runs generated scripts in real bash and Python, and holds `replay` to what they left on disk.
//!
//! `CCRECOVER_SCRIPTS=5000:1` asks for 5,000 scripts from seed 1. With `--nocapture` it prints the share
//! vouched, and `CCRECOVER_SCRIPTS=1:SEED` shows one script and its report. It needs GNU's tools.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use rayon::prelude::*;

use super::contents::contents;
use super::scripts::{FILES, Generator};
use crate::harness::Sandbox;
use crate::replay::story::Story;

#[derive(Default)]
struct Outcome {
    has_unknown: bool,
    changed: usize,
    vouched: usize,
    /// The script, if a claim about it was false.
    failure: Option<String>,
}

fn compare(seed: u64, repository: &Path, is_alone: bool) -> Outcome {
    let mut generator = Generator::new(seed);
    let script = generator.script();
    let sandbox = Sandbox::new();
    let project = sandbox.path("shop");
    FILES
        .iter()
        .for_each(|(name, text)| sandbox.write(project.join(name), text));
    let before = contents(&project);

    let log = std::fs::File::create(sandbox.path("output")).unwrap();
    let mut bash = sandbox.program("bash");
    // As the client runs it, which makes `set -e` do nothing. A pipeline that feeds itself is ended by the limit.
    bash.args([
        "-c",
        &format!(
            "ulimit -f 1024; eval {} && :",
            shlex::try_quote(&script).unwrap()
        ),
    ]);
    bash.current_dir(&project).env("TMPDIR", &sandbox.root);
    let code = bash
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .status()
        .unwrap()
        .code()
        .unwrap();
    let output =
        String::from_utf8_lossy(&std::fs::read(sandbox.path("output")).unwrap()).into_owned();
    let after = contents(&project);
    std::fs::remove_dir_all(&project).unwrap();

    let mut story = Story::at(project.to_str().unwrap());
    story.ran(&script, code, &output);
    let replayed = story.replay_in(sandbox, &["--full", "--repo", repository.to_str().unwrap()]);
    let (ours, report) = (
        contents(&replayed.sandbox.path("out")),
        replayed.report["files"].as_array().unwrap(),
    );
    let listed: Vec<String> = report
        .iter()
        .map(|file| file["path"].as_str().unwrap().to_owned())
        .collect();
    let (mut outcome, mut notes) = (
        Outcome {
            has_unknown: generator.has_unknown,
            ..Outcome::default()
        },
        String::new(),
    );
    for path in before
        .keys()
        .chain(after.keys())
        .chain(&listed)
        .collect::<BTreeSet<_>>()
    {
        let (real, status) = (after.get(path), replayed.status(path));
        let is_changed = before.get(path) != real;
        let is_false = match status {
            "exact" => real.is_none() || ours.get(path) != real,
            "deleted" => real.is_some(),
            // A new file cannot be listed if nothing tells its name. A changed one must not pass for the commit's.
            "unlisted" => is_changed && before.contains_key(path),
            _ => false,
        };
        outcome.changed += usize::from(is_changed);
        outcome.vouched += usize::from(is_changed && matches!(status, "exact" | "deleted"));
        if is_false {
            writeln!(
                notes,
                "{path} is {status}\n  real: {real:?}\n  ours: {:?}",
                ours.get(path)
            )
            .unwrap();
        }
    }
    let story = format!("--- seed {seed}\n{script}\n--- exit {code}\n{output}");
    if is_alone {
        println!("{story}{}{}", replayed.run.stdout, replayed.run.stderr);
    } else if outcome.vouched < outcome.changed && !outcome.has_unknown {
        let reason = report.iter().find_map(|file| file["reason"].as_str());
        println!("seed {seed} is not vouched: {}", reason.unwrap_or_default());
    }
    outcome.failure = (!notes.is_empty()).then(|| story + &notes);
    outcome
}

#[test]
fn every_file_called_exact_equals_what_bash_left() {
    let wanted = std::env::var("CCRECOVER_SCRIPTS").unwrap_or_else(|_| "100".to_owned());
    let (count, first) = wanted.split_once(':').unwrap_or((&wanted, "1"));
    let (count, first): (u64, u64) = (count.parse().unwrap(), first.parse().unwrap());
    let base = Sandbox::new();
    FILES
        .iter()
        .for_each(|(name, text)| base.write(format!("shop/{name}"), text));
    base.sh("cd shop && git init -q && git add -A && export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00:00Z && git commit -qm Start");

    let outcomes: Vec<Outcome> = (first..first + count)
        .into_par_iter()
        .map(|seed| compare(seed, &base.path("shop"), count == 1))
        .collect();
    let share = |with_unknown: bool| {
        let counted = || {
            outcomes
                .iter()
                .filter(|outcome| with_unknown || !outcome.has_unknown)
        };
        let (vouched, changed): (usize, usize) = (
            counted().map(|one| one.vouched).sum(),
            counted().map(|one| one.changed).sum(),
        );
        let share = 100.0 * vouched as f64 / changed as f64;
        println!(
            "{} scripts: {vouched} of {changed} changed files vouched ({share:.1}%)",
            counted().count()
        );
        share
    };
    let (_, knowable) = (share(true), share(false));
    let failures: Vec<&str> = outcomes
        .iter()
        .filter_map(|outcome| outcome.failure.as_deref())
        .collect();
    assert!(
        failures.is_empty(),
        "{} scripts with a false claim:\n{}",
        failures.len(),
        failures[..failures.len().min(40)].join("\n")
    );
    assert!(
        count < 100 || knowable > 85.0,
        "doubting everything would pass too"
    );
}
