//! Work that is known to have existed, and that no record has.

use serde_json::json;

use super::{ask, cart_with_tax, run_in, says, screen, shop, source};
use crate::commits::session::Session;

#[test]
fn the_users_files_that_git_clean_removed_are_named() {
    for commands in [
        &["git clean -fd"][..],
        &["git status --short", "git clean -fdq"],
        &["git status", "git clean -fdq"],
    ] {
        let sandbox = shop();
        sandbox.sh("cd shop; echo mine > ideas.md; echo mine > draft.py; echo 1 > run.log");
        let mut session = Session::new(&sandbox, "shop");
        for command in commands {
            session.bash(command);
        }
        for arguments in [&["locate"][..], &[], &["replay", "--out", "../out"]] {
            let text = screen(&sandbox, arguments);
            says(&text, "cannot be recovered");
            says(&text, "draft.py and ideas.md");
            assert!(!text.contains("and run.log"), "{text}");
        }
        let code = |arguments: &[&str]| run_in(&sandbox, "shop", arguments).code;
        let commands = [
            &["scan"][..],
            &["locate"],
            &["replay", "--dry-run"],
            &["undo", "--yes"],
        ];
        assert_eq!(commands.map(code), [0, 0, 1, 1]);
    }
}

#[test]
fn the_committed_text_never_stands_in_for_the_users_edit() {
    let sandbox = shop();
    sandbox.write("shop/stock.py", source("stock", 20) + "# mine\n");
    let mut session = Session::new(&sandbox, "shop");
    session.write("cart.py", &cart_with_tax());
    session.bash("git status --short").bash("git checkout .");
    let files = &ask(&sandbox, &["locate"])["losses"][0]["files"];
    assert_eq!(
        [
            &files[0]["content"],
            &files[1]["content"],
            &files[1]["users_own"]
        ],
        [&json!("whole"), &json!("gone"), &json!(true)]
    );
    let run = run_in(
        &sandbox,
        "shop",
        &["replay", "--undo-loss", "--out", "../out"],
    );
    assert_eq!(run.code, 1);
    says(&run.stdout, "stock.py");
    assert!(!sandbox.path("out/stock.py").exists());
    let versions = ask(&sandbox, &["history", "stock.py"])["versions"].clone();
    let statuses = Vec::from_iter(versions.as_array().unwrap().iter().map(|it| &it["status"]));
    assert!(statuses.contains(&&json!("missing")), "{versions:#}");
}

#[test]
fn an_edit_that_the_user_committed_is_not_gone() {
    let sandbox = shop();
    sandbox.write("shop/stock.py", source("stock", 20) + "# mine\n");
    let mut session = Session::new(&sandbox, "shop");
    session
        .bash("git status --short")
        .by_hand("git commit -qam Mine");
    session.bash("git checkout .");
    assert_eq!(ask(&sandbox, &["locate"])["losses"], json!([]));
}

#[test]
fn an_overwritten_file_that_a_replay_leaves_out_gets_a_command_that_writes_it() {
    let sandbox = shop();
    let mine = source("mine", 40);
    sandbox.write("shop/cart.py", &mine);
    let mut session = Session::new(&sandbox, "shop");
    session.bash("cat cart.py");
    session.bash("echo pass > cart.py");
    let printed = run_in(&sandbox, "shop", &["replay", "--dry-run"]).stdout;
    let command = printed.lines().find(|line| line.contains("ccrecover diff"));
    super::paste(&sandbox, command.expect(&printed).trim());
    assert_eq!(sandbox.sh("cat shop-lost-*/cart.py"), mine.trim());
}

#[test]
fn undo_in_a_folder_above_the_checkout_changes_nothing_and_names_the_checkout() {
    let sandbox = shop();
    let mut session = Session::new(&sandbox, "shop");
    session.bash("seq 40 > tax.txt");
    session.bash("git clean -fd");
    let run = run_in(&sandbox, "", &["undo", "--yes"]);
    assert_eq!(run.code, 2, "{run:?}");
    says(&run.stderr, "ccrecover undo --project ~/shop");
    assert!(!sandbox.path("shop/tax.txt").exists());
}
