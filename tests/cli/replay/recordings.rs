//! The losses that were staged with the real client, compared byte for byte with what was lost.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use super::story::Replayed;
use crate::harness::{Sandbox, fixture};

/// A link's target, or a file's bytes and run bit.
fn state(path: &Path) -> Option<(Vec<u8>, bool)> {
    let link = fs::read_link(path)
        .ok()
        .map(|target| (target.into_os_string().into_encoded_bytes(), false));
    link.or_else(|| {
        Some((
            fs::read(path).ok()?,
            path.metadata().ok()?.permissions().mode() & 0o100 != 0,
        ))
    })
}

/// What is wrong with each file of one recording, by `NAME PATH`.
fn faults(name: &str) -> BTreeMap<String, String> {
    let sandbox = Sandbox::unpack(&format!("recordings/{name}.tar.gz"));
    let case: Value = serde_json::from_str(&sandbox.read("case.json")).unwrap();
    let mut arguments = vec!["--project", case["project"].as_str().unwrap()];
    arguments.extend(
        case["flags"]
            .as_array()
            .unwrap()
            .iter()
            .map(|flag| flag.as_str().unwrap()),
    );
    arguments.extend(
        sandbox
            .path("repo")
            .exists()
            .then_some(["--repo", "repo"])
            .into_iter()
            .flatten(),
    );
    let replayed = Replayed::of(sandbox, &arguments);
    let truth = |path: &str| state(&replayed.sandbox.path("truth").join(path));
    let is_back = |path: &str| {
        truth(path).is_some() && state(&replayed.sandbox.path("out").join(path)) == truth(path)
    };
    let mut faults = BTreeMap::new();
    for (path, evidence) in case["files"].as_object().unwrap() {
        let is_owed = evidence != "none" && (evidence != "python" || cfg!(feature = "python"));
        let is_exact = || is_back(path) && replayed.status(path) == "exact";
        if is_owed && !is_exact() {
            faults.insert(format!("{name} {path}"), "not back and exact".to_owned());
        }
    }
    let deleted = case["deleted"].as_array().cloned().unwrap_or_default();
    for file in replayed.report["files"].as_array().unwrap() {
        let path = file["path"].as_str().unwrap();
        let is_written = state(&replayed.sandbox.path("out").join(path)).is_some();
        if (file["status"] == "exact" && !is_back(path))
            || (file["status"] == "deleted" && truth(path).is_some())
            || (is_written && deleted.contains(&file["path"]))
        {
            faults.insert(
                format!("{name} {path}"),
                format!("falsely called {}", file["status"]),
            );
        }
    }
    faults
}

#[test]
fn every_recording_comes_back_whole_but_for_the_known_failures() {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(fixture("recordings")).unwrap() {
        let file_name = entry.unwrap().file_name().into_string().unwrap();
        found.extend(faults(file_name.strip_suffix(".tar.gz").unwrap()));
    }
    let list = fs::read_to_string(fixture("known-failures.txt")).unwrap();
    let known = list
        .lines()
        .filter_map(|line| line.strip_prefix("recording "));
    let mended: Vec<&str> = known.filter(|file| found.remove(*file).is_none()).collect();
    assert!(found.is_empty(), "these files are newly wrong: {found:#?}");
    assert!(
        mended.is_empty(),
        "these are right now; remove them from known-failures.txt: {mended:#?}"
    );
}
