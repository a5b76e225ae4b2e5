//! What agents and people do all day, which must raise no alarm.

use serde_json::{Value, json};

use super::{ask, cart_with_tax, paste, says, screen, shop, source};
use crate::commits::session::Session;

/// Stages something after a session has written `tax.py`, and returns the report of `locate`.
#[track_caller]
fn raises_no_alarm(stage: impl FnOnce(&mut Session<'_>)) -> Value {
    let sandbox = shop();
    stage(Session::new(&sandbox, "shop").write("tax.py", &source("tax", 30)));
    let report = ask(&sandbox, &["locate"]);
    assert_eq!(report["lost"], false, "{report:#}");
    assert_eq!(ask(&sandbox, &["scan"])["lost"], json!([]));
    report
}

#[test]
fn a_rewrite_is_no_loss() {
    raises_no_alarm(|session| _ = session.write("tax.py", &source("levy", 25)));
    raises_no_alarm(|session| _ = session.write("tax.py", &source("tax", 20)));
    raises_no_alarm(|session| _ = session.by_hand("sed -i 's/tax/levy/' tax.py"));
    raises_no_alarm(|session| _ = session.by_hand("sed -i 's/    /\\t/; s/()$/();/' tax.py"));
}

#[test]
fn a_stub_that_later_work_built_on_is_only_noted() {
    let report = raises_no_alarm(|session| {
        session
            .write("tax.py", "pass\n")
            .write("tax.py", &source("levy", 3));
    });
    assert_eq!(report["losses"][0]["minor"], true);
}

#[test]
fn scratch_files_and_build_output_are_no_loss() {
    raises_no_alarm(|session| _ = session.bash("wc -l tax.py").bash("rm tax.py"));
    raises_no_alarm(|session| {
        session
            .write("tmp/try.py", &source("try", 30))
            .bash("rm -rf tmp");
    });
    raises_no_alarm(|session| {
        session.write("check/run.py", &source("run", 30));
        session.bash("wc -l check/run.py").bash("rm -rf check");
    });
    let report = raises_no_alarm(|session| {
        session.write("dist/app.js", &source("app", 30));
        session.write("node_modules/a/index.js", &source("a", 30));
        session.bash("rm -rf dist").by_hand("rm -rf node_modules");
    });
    assert_eq!(report["losses"], json!([]));
}

#[test]
fn a_rename_or_code_that_moved_is_no_loss() {
    raises_no_alarm(|session| _ = session.bash("mv tax.py levy.py"));
    raises_no_alarm(|session| _ = session.by_hand("mkdir lib; mv tax.py lib/levy.py"));
    raises_no_alarm(|session| _ = session.by_hand("cat tax.py >> cart.py; rm tax.py"));
    raises_no_alarm(|session| {
        session.write("rates.py", &format!("import math\n{}", source("tax", 30)));
        session.write("tax.py", "from rates import *\n");
    });
}

#[test]
fn work_that_was_committed_and_then_changed_is_no_loss() {
    raises_no_alarm(|session| {
        session.by_hand("git add -A; git commit -qm Tax; git rm -q tax.py; git commit -qm Undo");
    });
}

#[test]
fn work_in_a_stash_a_branch_or_a_worktree_is_said_to_be_there() {
    for (script, place) in [
        ("git stash -qu", json!({ "stash": 0 })),
        (
            "git checkout -qb side; git add -A; git commit -qm Tax; git checkout -q main",
            json!({ "branch": "side" }),
        ),
    ] {
        let report = raises_no_alarm(|session| _ = session.by_hand(script));
        assert_eq!(
            report["set_aside"],
            json!([{ "place": place, "files": ["tax.py"] }])
        );
    }
    let report = raises_no_alarm(|session| _ = session.bash("git stash -u"));
    assert_eq!(report["set_aside"][0]["place"], json!({ "stash": 0 }));
    let report = raises_no_alarm(|session| {
        session.by_hand("git worktree add -q ../side; mv tax.py ../side");
    });
    says(
        report["set_aside"][0]["place"]["worktree"]
            .as_str()
            .unwrap(),
        "/side",
    );
}

#[test]
fn a_small_revert_that_work_followed_gets_a_line_and_a_command_that_works() {
    let sandbox = shop();
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("cart.py", &cart_with_tax())
        .bash("git checkout cart.py");
    session.write("tax.py", &source("tax", 3));
    let report = ask(&sandbox, &["locate"]);
    assert_eq!(report["lost"], false);
    let command = format!(
        "ccrecover undo {}",
        report["losses"][0]["id"].as_str().unwrap()
    );
    says(
        &screen(&sandbox, &["locate"]),
        &format!("1 line in 1 file (cart.py) {command}"),
    );
    paste(&sandbox, &format!("{command} --claude-dir ~/claude"));
    assert_eq!(sandbox.read("shop/cart.py"), cart_with_tax());
}
