//! The sources other than Claude Code.

mod codex;
mod editor;
mod places;
mod rollout;
mod snapshots;
mod traces;

use serde_json::Value;

use crate::harness::Sandbox;
use crate::replay::story::Replayed;

fn replay(sandbox: Sandbox, project: &str) -> Replayed {
    Replayed::of(sandbox, &["--project", project])
}

/// The versions that `history --json` lists for one file.
fn versions(sandbox: &Sandbox, project: &str, file: &str) -> Vec<Value> {
    let run = sandbox.run(&["history", file, "--project", project, "--json"]);
    let listed = run.json()["versions"].as_array().cloned();
    listed.unwrap_or_else(|| panic!("{run:#?}"))
}

fn field<'a>(items: &'a [Value], name: &str) -> Vec<&'a str> {
    let text = |item: &'a Value| item[name].as_str().unwrap();
    items.iter().map(text).collect()
}

/// Makes the repository `shop` with one commit of `app.js`, long before any story, and returns its path.
fn make_shop(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "git init -q shop; cd shop; printf 'one\\ntwo\\n' > app.js; git add .
         GIT_COMMITTER_DATE=2019-01-01T00:00:00Z git commit -qm first",
    );
    sandbox.path("shop").to_str().unwrap().to_owned()
}

/// Runs `undo` in `shop`, which must succeed.
fn undo(sandbox: &Sandbox) {
    let run = sandbox.run(&["undo", "--yes", "--project", "shop"]);
    assert!(run.code < 2, "{run:#?}");
}
