//! What git bears out, and work at risk.

use serde_json::{Value, json};

use super::stage::{HOUR, StandIn, Talk, contents_below, items, session, succeed, text};
use crate::harness::Sandbox;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("git init -q shop && cd shop && echo a > a && echo b > b && echo '*.log' > .gitignore && git add . &&
        GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -qm Start");
    sandbox
}

fn commands(scan: &Value, sandbox: &Sandbox) -> Vec<String> {
    let line = |risk: &Value| {
        items(&risk["command"])
            .iter()
            .map(text)
            .collect::<Vec<_>>()
            .join(" ")
    };
    items(&scan["risks"])
        .iter()
        .map(|risk| line(risk).replace(sandbox.root.to_str().unwrap(), "~"))
        .collect()
}

#[test]
fn git_says_what_landed() {
    let sandbox = repository();
    let landed = sandbox.sh(
        "cd shop && echo 2 > a && git commit -qam 'Change a' && echo new > c && git rev-parse HEAD",
    );
    let mut honest = Talk::new(&sandbox, "honest", 30);
    honest.ask("Work");
    for name in ["a", "b", "c", "debug.log"] {
        honest
            .call(
                "Write",
                json!({ "file_path": sandbox.path("shop").join(name) }),
            )
            .result("ok", json!({}));
    }
    honest
        .bash("git commit -am 'Change a'")
        .result(&format!("[main {landed:.7}] Change a"), json!({}))
        .save(&sandbox);
    let mut boastful = Talk::new(&sandbox, "boastful", HOUR);
    boastful.ask("Delegate").answer("Done.").save(&sandbox);
    boastful
        .agent("a1")
        .ask("Work")
        .answer("I fixed it and committed it as 1234abc.")
        .save(&sandbox);

    let scan = succeed(&sandbox, &["scan", "--grace", "0"]);
    let expected = json!({
        "commits": [{ "id": landed, "subject": "Change a" }],
        "uncommitted": ["c"],
        "unconfirmed": ["it wrote b, but git shows no such change"],
    });
    assert_eq!(session(&scan, "honest")["git"], expected);
    let doubted = &session(&scan, "boastful")["git"];
    assert_eq!(doubted["commits"], json!([]));
    assert_eq!(
        doubted["unconfirmed"],
        json!(["agent a1 reports commit 1234abc, which git does not have"])
    );

    sandbox.sh("cd shop && git reset -q --hard HEAD~1");
    let scan = succeed(&sandbox, &["scan", "--grace", "0"]);
    assert_eq!(
        session(&scan, "honest")["git"]["unconfirmed"][0],
        format!("it made commit {landed:.7}, which is on no branch now")
    );
}

#[test]
fn asking_git_runs_nothing_of_the_repository_and_changes_nothing() {
    let sandbox = repository();
    sandbox.sh("cd shop && echo '* filter=a=b' > .git/info/attributes && git config filter.a=b.clean 'touch ~/ran; cat' &&
        git config filter.a=b.required true && git config core.fsmonitor 'touch ~/ran' && touch -t 202101010000 a && echo 2 > b");
    Talk::new(&sandbox, "s", HOUR).ask("Work").save(&sandbox);
    let before = contents_below(&sandbox.root);
    assert_eq!(
        session(&succeed(&sandbox, &["scan"]), "s")["git"]["uncommitted"],
        json!(["b"])
    );
    assert!(contents_below(&sandbox.root) == before);
}

#[test]
fn an_old_session_shows_each_kind_of_loss_and_its_background_command() {
    let git = [
        "reset -q --hard",
        "checkout -- a",
        "restore a",
        "clean -fd",
        "stash drop",
        "-C . stash clear",
    ];
    for command in git
        .map(|it| format!("git {it}"))
        .into_iter()
        .chain(["rm -r src".to_owned()])
    {
        let sandbox = Sandbox::new();
        let mut talk = Talk::new(&sandbox, "s", 200 * HOUR);
        // A scan never assesses the home folder, so there the command itself has to be noticed.
        talk.cwd = sandbox.root.clone();
        talk.ask("Undo")
            .bash(&command)
            .result("", json!({}))
            .save(&sandbox);
        assert_eq!(
            succeed(&sandbox, &["scan", "--all"])["risks"][0]["kind"],
            "loss-point",
            "{command}"
        );
    }
    let sandbox = Sandbox::new();
    let moved = json!({ "backgroundTaskId": "b1" });
    Talk::new(&sandbox, "s", 200 * HOUR)
        .ask("Test")
        .bash("make")
        .result("", moved)
        .answer("It runs.")
        .save(&sandbox);
    assert_eq!(
        succeed(&sandbox, &["scan", "--all"])["sessions"][0]["owed"][0]["command"],
        "make"
    );
}

#[test]
fn each_risk_ends_with_its_command() {
    let sandbox = repository();
    sandbox.sh("cd shop && git worktree add -q ../side && echo 2 > ../side/a");
    let mut gone = Talk::new(&sandbox, "gone", HOUR);
    gone.cwd = sandbox.path("removed");
    gone.ask("Work").answer("Done.").save(&sandbox);
    let at_home = || {
        let mut talk = Talk::new(&sandbox, "reset", HOUR);
        talk.cwd = sandbox.root.clone();
        talk
    };
    at_home()
        .ask("Undo")
        .bash("git reset --hard")
        .result("", json!({}))
        .save(&sandbox);
    let mut broken = Talk::new(&sandbox, "broken", HOUR);
    broken
        .ask("One")
        .answer("1")
        .ask("Two")
        .answer("2")
        .lines
        .remove(1);
    broken.save(&sandbox);
    let old = Talk::new(&sandbox, "old", 700 * HOUR)
        .ask("Work")
        .save(&sandbox);
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(690 * 3600);
    std::fs::File::open(old)
        .unwrap()
        .set_modified(long_ago)
        .unwrap();

    let all = [
        "locate ~/removed",
        "repair broken",
        "locate ~",
        "salvage ~/side",
        "guard install",
    ];
    assert_eq!(commands(&succeed(&sandbox, &["scan"]), &sandbox), all);

    sandbox.write("claude/settings.json", r#"{"cleanupPeriodDays":365}"#);
    let client = StandIn::client_of(&sandbox, "other");
    client.register(&sandbox, "other", json!({ "cwd": sandbox.path("side") }));
    at_home()
        .ask("Undo")
        .bash("git reset --hard")
        .error("The user refused")
        .save(&sandbox);
    assert_eq!(commands(&succeed(&sandbox, &["scan"]), &sandbox), all[..2]);
}
