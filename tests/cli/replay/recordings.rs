//! The losses that were staged with the real client, compared byte for byte with what was lost.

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

fn faults(name: &str) -> Vec<String> {
    let sandbox = Sandbox::unpack(&format!("recordings/{name}"));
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
    let mut faults = Vec::new();
    for (path, evidence) in case["files"].as_object().unwrap() {
        let is_owed = evidence != "none" && (evidence != "python" || cfg!(feature = "python"));
        if is_owed && !(is_back(path) && replayed.status(path) == "exact") {
            faults.push(format!(
                "{name}: {path} is not back and exact: {}",
                replayed.file(path)["reason"]
            ));
        }
    }
    for file in replayed.report["files"].as_array().unwrap() {
        let path = file["path"].as_str().unwrap();
        if (file["status"] == "exact" && !is_back(path))
            || (file["status"] == "deleted" && truth(path).is_some())
        {
            faults.push(format!(
                "{name}: {path} is falsely called {}",
                file["status"]
            ));
        }
    }
    faults
}

#[test]
fn every_file_that_the_evidence_holds_comes_back_and_no_claim_is_false() {
    let entries = fs::read_dir(fixture("recordings")).unwrap();
    let names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(names.len() >= 49);
    assert_eq!(
        names
            .iter()
            .flat_map(|name| faults(name))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
