//! A worktree to lose, and an account of it that owes nothing to ccrecover.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::harness::sha256_hex;
use serde_json::Value;

use crate::harness::{Run, Sandbox};

pub const VERIFY: &str = "verify";

const FIRST_COMMIT: &str = r"
    mkdir src docs; printf 'one\ntwo\nthree\n' > a.txt; echo b > b.txt; echo c > src/c.txt; echo d > docs/d.txt
    printf '\0\1\2' > data.bin; echo 'echo hi' > run.sh; chmod +x run.sh; ln -s a.txt link
    printf '.env\n*.log\nnode_modules/\n' > .gitignore
    git add -A; git commit -qm first";

/// Every kind of change to a file that the index can hold.
pub const EDITS: &str = r"
    echo staged >> a.txt; printf '\0staged' > data.bin; git add a.txt data.bin
    echo working >> a.txt; printf '\0working\377' > data.bin
    echo index-only > b.txt; git add b.txt; git show HEAD:b.txt > b.txt
    git rm -q src/c.txt
    git rm -q --cached docs/d.txt
    echo gone > gone.txt; git add gone.txt; rm gone.txt
    head -c 70000 /dev/urandom > untracked.bin; chmod -x run.sh
    ln -sfn b.txt link; ln -s /nowhere dangling; echo : > new.sh; chmod +x new.sh";

/// `origin` is the remote, and `w` a clone of it. `init` holds options for `git init`.
pub fn clone_with(init: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "git init -q {init} w; git init -q --bare {init} origin; cd w; {FIRST_COMMIT}
         git remote add origin ~/origin; git push -q -u origin main"
    ));
    sandbox
}

pub fn clone() -> Sandbox {
    clone_with("")
}

/// `w` is a linked worktree of `repo`, which is a clone of `origin`.
pub fn linked() -> Sandbox {
    let sandbox = clone();
    sandbox.sh("mv w repo; git -C repo worktree add -q -b task ../w");
    sandbox
}

pub fn inside(sandbox: &Sandbox, folder: &str, script: &str) -> String {
    sandbox.sh(&format!("export GIT_EDITOR=true; cd {folder}\n{script}"))
}

fn each_path(root: &Path, with_git: bool) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    let paths = walk.map(|entry| entry.unwrap().into_path());
    let wanted = move |path: &PathBuf| with_git || path.iter().all(|name| name != ".git");
    paths
        .filter(wanted)
        .map(|path| (path.clone(), path.symlink_metadata().unwrap()))
}

/// The kind, mode and bytes of every path.
pub fn files(root: &Path) -> BTreeMap<PathBuf, String> {
    let describe = |(path, metadata): (PathBuf, fs::Metadata)| {
        let content = match metadata.file_type() {
            kind if kind.is_symlink() => format!("-> {:?}", path.read_link().unwrap()),
            kind if kind.is_file() => sha256_hex(&fs::read(&path).unwrap()),
            _ => String::new(),
        };
        (
            path.strip_prefix(root).unwrap().to_owned(),
            format!("{:o} {content}", metadata.mode()),
        )
    };
    each_path(root, false).map(describe).collect()
}

/// What any write below these folders would change, `.git` included.
pub fn footprint(sandbox: &Sandbox, folders: &[&str]) -> BTreeMap<PathBuf, [i64; 5]> {
    let roots: Vec<_> = folders
        .iter()
        .map(|folder| sandbox.path(folder))
        .filter(|root| root.exists())
        .collect();
    let stamp = |m: fs::Metadata| {
        [
            m.size() as i64,
            m.mtime(),
            m.mtime_nsec(),
            m.ctime(),
            m.ctime_nsec(),
        ]
    };
    roots
        .iter()
        .flat_map(|root| each_path(root, true))
        .map(|(path, metadata)| (path, stamp(metadata)))
        .collect()
}

/// Git's own account of a worktree and of each repository in it.
pub fn git_view(sandbox: &Sandbox, folder: &str) -> String {
    let script = "export GIT_OPTIONAL_LOCKS=0
        # Git 2.34 lacks this flag, and lists the files of a sparse folder instead.
        if git ls-files -h 2>&1 | grep -q sparse; then sparse=--sparse; else sparse=; fi
        for git in $(find . -name .git -prune | sort); do (cd $(dirname $git); echo \"== $git\"
            git ls-files --stage -v $sparse; git ls-files --resolve-undo; git status --porcelain -uall --no-renames
            git rev-parse -q --verify HEAD || true; git symbolic-ref -q HEAD || true
            git for-each-ref refs/heads refs/tags; git stash list --format='%H %gs'
        ) done";
    inside(sandbox, folder, script)
}

/// Salvages `w` into `b`, and checks that it is complete and that the source is untouched.
pub fn salvage(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let mut before = footprint(sandbox, &["w", "repo"]);
    let run = sandbox.run(&[&["salvage", "w", "--out", "b", "--json"], flags].concat());
    assert_eq!(
        (run.code, &run.json()["complete"]),
        (0, &Value::Bool(true)),
        "{run:#?}"
    );
    let mut after = footprint(sandbox, &["w", "repo"]);
    if after != before && renews_trees(sandbox) {
        for (path, stamp) in before.iter_mut().chain(&mut after) {
            if path.starts_with(sandbox.path("w/.git/objects")) {
                stamp[1..].fill(0);
            }
        }
    }
    assert_eq!(after, before, "the source was changed");
    run.json()
}

/// Git 2.34 expands a sparse index to list it, and that renews the times of its tree objects.
fn renews_trees(sandbox: &Sandbox) -> bool {
    let said = sandbox.sh("git --version; git -C w config index.sparse || true");
    said.starts_with("git version 2.34.") && said.ends_with("true")
}

pub fn restore(sandbox: &Sandbox, bundle: &str) -> Run {
    sandbox.run(&["restore", bundle, "--out", "out", "--json"])
}

/// Salvages `w`, deletes it and its repository, restores it as `out`, and compares the two.
pub fn round_trip(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let (files_before, git_before) = (files(&sandbox.path("w")), git_view(sandbox, "w"));
    let report = salvage(sandbox, flags);
    sandbox.sh("chmod -R u+w w; rm -rf w repo");
    let run = restore(sandbox, "b");
    assert_eq!(
        (run.code, &run.json()["complete"]),
        (0, &Value::Bool(true)),
        "{run:#?}"
    );
    assert_eq!(files(&sandbox.path("out")), files_before);
    assert_eq!(git_view(sandbox, "out"), git_before);
    inside(sandbox, "out", "git fsck --no-dangling");
    report
}

/// Whether the bundle's `status.z` is what git would say of `folder`.
pub fn assert_status_as_git(sandbox: &Sandbox, folder: &str) {
    let ours = sandbox.sh("tr '\\0' '\\n' < b/status.z | LC_ALL=C sort | cat -v");
    let script = "git --no-optional-locks status --porcelain -z -uall --no-renames --ignored | tr '\\0' '\\n' | LC_ALL=C sort | cat -v";
    assert_eq!(ours, inside(sandbox, folder, script));
}

/// How often a long test repeats: `usual`, unless the environment asks for more.
pub fn repetitions(variable: &str, usual: u32) -> u32 {
    std::env::var(variable).map_or(usual, |count| count.parse().unwrap())
}

/// Runs the hook as the client does. It must print nothing and exit 0, whatever happens.
pub fn hook(sandbox: &Sandbox, event: impl ToString) {
    let mut input = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut input, event.to_string().as_bytes()).unwrap();
    std::io::Seek::rewind(&mut input).unwrap();
    let run = Run::from(
        sandbox
            .ccrecover(&["guard", "hook"])
            .stdin(input)
            .output()
            .unwrap(),
    );
    assert_eq!(
        (run.code, run.stdout.as_str(), run.stderr.as_str()),
        (0, "", "")
    );
}

pub const SESSION: &str = "11111111-2222-4333-8444-555555555555";

pub fn stop(sandbox: &Sandbox, cwd: &str) {
    hook(
        sandbox,
        serde_json::json!({ "hook_event_name": "Stop", "session_id": SESSION, "cwd": sandbox.path(cwd) }),
    );
}

pub fn before_bash(sandbox: &Sandbox, cwd: &str, command: &str) {
    let input = serde_json::json!({ "command": command });
    let cwd = sandbox.path(cwd);
    hook(
        sandbox,
        serde_json::json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input, "cwd": cwd }),
    );
}

pub fn guard_status(sandbox: &Sandbox) -> Value {
    sandbox.run(&["guard", "status", "--json"]).json()
}

/// Newest first.
pub fn snapshots(sandbox: &Sandbox) -> Vec<Value> {
    guard_status(sandbox)["snapshots"]
        .as_array()
        .unwrap()
        .clone()
}
