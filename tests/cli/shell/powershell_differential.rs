//! Runs the scripts of `powershell.txt` in the real PowerShell 7, and holds `replay` to what they
//! left on disk.

use std::collections::BTreeSet;

use super::contents::contents;
use super::powershell::ran;
use super::repository;
use crate::replay::story::Story;

const FILES: &[(&str, &str)] = &[
    ("a.txt", "alpha\nbeta\n"),
    ("b.txt", "b\n"),
    ("dos.txt", "one\r\ntwo\r\n"),
    (".env", "KEY=1\n"),
    ("src/one.js", "one\n"),
    ("src/two.js", "two\n"),
];
/// How the client ends each command.
const ENDING: &str =
    "\n; exit $(if ($null -ne $LASTEXITCODE) { $LASTEXITCODE } elseif ($?) { 0 } else { 1 })";

fn faults(pwsh: &str, script: &str) -> Vec<String> {
    let sandbox = repository(FILES);
    sandbox.sh("git clone -q repo shop");
    let project = sandbox.path("shop");
    let before = contents(&project);
    let run = sandbox
        .program(pwsh)
        .args([
            "-NoProfile",
            "-NonInteractive",
            "-Command",
            &format!("{script}{ENDING}"),
        ])
        .env("NO_COLOR", "1")
        .current_dir(&project)
        .output()
        .unwrap();
    let output = String::from_utf8([run.stdout, run.stderr].concat()).unwrap();
    let after = contents(&project);
    std::fs::remove_dir_all(&project).unwrap();

    let mut story = Story::at(project.to_str().unwrap());
    ran(&mut story, script, run.status.code().unwrap(), &output);
    let replayed = story.replay_in(sandbox, &["--full", "--repo", "repo"]);
    let ours = contents(&replayed.sandbox.path("out"));
    let paths: BTreeSet<&String> = before
        .keys()
        .chain(after.keys())
        .chain(ours.keys())
        .collect();
    let is_wrong = |path: &&String| match replayed.status(path) {
        "exact" => ours.get(*path) != after.get(*path),
        "deleted" => after.contains_key(*path),
        "unlisted" => before.get(*path) != after.get(*path),
        _ => !script.starts_with("# doubted"),
    };
    let describe = |path: &String| {
        let (file, real, own) = (replayed.file(path), after.get(path), ours.get(path));
        let (status, reason) = (&file["status"], &file["reason"]);
        format!("{script}\n{output}  {path}: {status} {own:?}, really {real:?}: {reason}")
    };
    paths.into_iter().filter(is_wrong).map(describe).collect()
}

#[test]
#[ignore = "needs PowerShell 7: set CCRECOVER_PWSH to its program"]
fn every_script_replays_as_the_real_powershell_runs_it() {
    let pwsh = std::env::var("CCRECOVER_PWSH").unwrap();
    let scripts = include_str!("powershell.txt").split("\n\n").skip(1);
    let faults: Vec<String> = scripts
        .flat_map(|script| faults(&pwsh, script.trim()))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
