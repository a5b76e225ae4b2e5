//! Work that is not where the user asks: a moved project, files outside it, and deleted transcripts.

use serde_json::json;

use super::{ask, cart_with_tax, paste, run_in, says, screen, shop, source};
use crate::commits::session::{SESSION, Session};

#[test]
fn a_renamed_project_is_recognised_from_either_name() {
    for ending in ["git add -A && git commit -m Tax", "true"] {
        let sandbox = shop();
        sandbox.sh("mv shop webshop");
        Session::new(&sandbox, "webshop")
            .write("tax.py", &source("tax", 9))
            .bash(ending);
        sandbox.sh("mv webshop shop");
        says(
            &screen(&sandbox, &["locate"]),
            "~/shop is there, and was once ~/webshop",
        );
        says(
            &screen(&sandbox, &["locate", "../webshop"]),
            "The project was moved to ~/shop",
        );
        assert_eq!(ask(&sandbox, &["locate"])["lost"], false);
        assert_eq!(sandbox.run(&["--json"]).json()["lost"], json!([]));
    }
}

#[test]
fn work_from_before_a_rename_is_put_back_under_the_new_name() {
    let sandbox = shop();
    sandbox.sh("mv shop webshop");
    let mut session = Session::new(&sandbox, "webshop");
    session
        .write("tax.py", &source("tax", 9))
        .bash("git add -A && git commit -m Tax");
    session
        .write("cart.py", &cart_with_tax())
        .bash("git reset --hard");
    sandbox.sh("mv webshop shop");
    paste(
        &sandbox,
        ask(&sandbox, &["locate"])["next"].as_str().unwrap(),
    );
    assert_eq!(sandbox.read("shop/cart.py"), cart_with_tax());
}

#[test]
fn a_merged_worktree_and_a_strangers_folder_are_not_this_project() {
    let sandbox = shop();
    sandbox.sh("git -C shop worktree add -q ../task -b task");
    let mut session = Session::new(&sandbox, "task");
    session
        .write("tax.py", &source("tax", 9))
        .bash("git add -A && git commit -m Tax");
    sandbox.sh("cd shop; git merge -q task; git worktree remove ../task; git branch -qd task");
    Session::new(&sandbox, "other").write("cart.py", &source("other", 9));
    sandbox.sh("rm -r other");
    let report = ask(&sandbox, &["locate"]);
    assert_eq!(
        [&report["lost"], &report["also"], &report["related"]],
        [&json!(false), &json!([]), &json!([])]
    );
}

#[test]
fn a_sessions_id_stands_for_its_project() {
    let sandbox = shop();
    Session::new(&sandbox, "shop")
        .write("cart.py", &cart_with_tax())
        .bash("git reset --hard");
    let by_path = sandbox.run(&["locate", "shop", "--json"]).json();
    assert_eq!(by_path["lost"], true);
    assert_eq!(
        sandbox.run(&["locate", &SESSION[..8], "--json"]).json(),
        by_path
    );
}

#[test]
fn a_vanished_scratchpad_is_noted_and_exported_and_is_no_loss_of_the_projects() {
    let sandbox = shop();
    let mut session = Session::new(&sandbox, "shop");
    session.write(
        sandbox.path("pad/tools/pipeline.py").to_str().unwrap(),
        &source("stage", 9),
    );
    session.write(sandbox.path("pad/plan.md").to_str().unwrap(), "The plan.\n");
    session.write(sandbox.path("kept.md").to_str().unwrap(), "Still there.\n");
    sandbox.sh("rm -r pad");
    assert_eq!(ask(&sandbox, &["locate"])["lost"], false);
    says(
        &screen(&sandbox, &[]),
        "Sessions wrote 2 files outside ~/shop, now gone",
    );
    let printed = run_in(&sandbox, "shop", &["locate"]).stdout;
    let export = printed
        .lines()
        .find(|line| line.contains("--export"))
        .unwrap();
    assert_eq!(paste(&sandbox, export).code, 0);
    assert_eq!(
        sandbox.read("shop-outside-files/tools/pipeline.py"),
        source("stage", 9)
    );
    assert_eq!(sandbox.read("shop-outside-files/plan.md"), "The plan.\n");
    assert!(!sandbox.path("pad").exists());
    says(&paste(&sandbox, export).stderr, "is not empty");
}

#[test]
fn a_session_that_only_the_history_has_is_shown_with_its_prompts() {
    const SWEPT: &str = "0ddba110-0000-4000-8000-000000000002";
    let sandbox = shop();
    Session::new(&sandbox, "shop").read("cart.py");
    let row = |session: &str, prompt: &str| {
        let (project, time) = (sandbox.path("shop"), 1_600_000_000_000_i64);
        json!({ "display": prompt, "timestamp": time, "project": project, "sessionId": session })
    };
    let rows = [
        row(SWEPT, "Design the ledger").to_string(),
        "{torn".to_owned(),
        row(SWEPT, "Make refunds idempotent").to_string(),
        row(SESSION, "This one has its transcript").to_string(),
        row("0ddba110-0000-4000-8000-000000000003", "/exit").to_string(),
    ];
    sandbox.write("claude/history.jsonl", rows.join("\n") + "\n");
    let swept = &ask(&sandbox, &["--all"])["swept_sessions"];
    assert_eq!(swept.as_array().unwrap().len(), 1);
    assert_eq!(
        swept[0]["prompts"],
        json!(["Design the ledger", "Make refunds idempotent"])
    );
    says(&screen(&sandbox, &["--all"]), "Design the ledger");
    says(&screen(&sandbox, &["locate"]), "> Design the ledger");
    says(
        &screen(&sandbox, &["locate", &SWEPT[..8]]),
        "> Make refunds idempotent",
    );
    says(&sandbox.run(&["repair", SWEPT]).stderr, "history.jsonl");
}

#[test]
fn work_that_vanished_belongs_on_any_branch_at_the_same_commit() {
    let sandbox = shop();
    let mut session = Session::new(&sandbox, "shop");
    session.write("cart.py", &cart_with_tax());
    session.by_hand("git switch -qc topic; git checkout -q .");
    assert_eq!(ask(&sandbox, &["locate"])["losses"][0]["branch"], "topic");
    session.by_hand("git commit -q --allow-empty -m Elsewhere");
    assert_eq!(ask(&sandbox, &["locate"])["losses"][0]["branch"], "main");
}
