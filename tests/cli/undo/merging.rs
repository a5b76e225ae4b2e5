//! What `undo` and `--revert` make of each kind of file, and what they leave alone.

use super::scene::{
    COMMIT_LATER, Session, action, lines, lose_work, reset, shop_with, state, undo, with_work,
};
use crate::harness::{Sandbox, with_temporary_home};
use crate::salvage::scene::footprint;

#[test]
fn a_commit_from_the_second_in_which_the_session_began_keeps_its_lines() {
    let sandbox = reset();
    sandbox.sh(
        r#"began=$(head -n1 claude/projects/*/*.jsonl | sed 's/.*"timestamp":"\([^.]*\).*/\1Z/')
        cd shop; echo committed >> tax.txt; GIT_COMMITTER_DATE=$began git commit -qam Later"#,
    );

    let run = undo(&sandbox, &["--yes"]);
    assert_eq!(run.code, 0, "{run:#?}");
    assert_eq!(
        sandbox.read("shop/tax.txt"),
        with_work("tax.txt") + "committed\n"
    );
    assert_eq!(sandbox.read("shop/cart.txt"), with_work("cart.txt"));
}

#[test]
fn later_edits_and_commits_are_kept_and_git_is_untouched() {
    let sandbox = reset();
    sandbox.sh(&format!(
        "cd shop; echo committed >> tax.txt; {COMMIT_LATER}
        echo typed >> cart.txt; chmod 600 cart.txt; echo mine >> other.txt"
    ));
    let (before, untouched) = (state(&sandbox), || {
        footprint(&sandbox, &["shop/.git", "claude"])
    });
    let git = untouched();

    let run = undo(&sandbox, &["--yes"]);
    assert_eq!(run.code, 0, "{run:#?}");
    assert_eq!(
        sandbox.read("shop/cart.txt"),
        with_work("cart.txt") + "typed\n"
    );
    assert_eq!(
        sandbox.read("shop/tax.txt"),
        with_work("tax.txt") + "committed\n"
    );
    assert_eq!(
        sandbox.read("shop/other.txt"),
        lines("other.txt", 20) + "mine\n"
    );
    assert_eq!(
        sandbox.sh("cd shop; ls -l cart.txt | cut -c1-10; test -x new/deep/coupon.txt"),
        "-rw-------"
    );
    assert_eq!(untouched(), git);
    assert_eq!(
        undo(&sandbox, &["--yes", "--json"]).json()["loss"],
        serde_json::Value::Null
    );

    assert_eq!(undo(&sandbox, &["--revert", "--yes"]).code, 0);
    assert_eq!(state(&sandbox), before);
    assert_eq!(undo(&sandbox, &["--revert", "--yes"]).code, 2);
}

#[test]
fn without_consent_nothing_is_written() {
    let sandbox = reset();
    let before = footprint(&sandbox, &["shop", ".local"]);
    for (flags, code) in [(&[][..], 1), (&["--dry-run"], 0), (&["--json"], 1)] {
        let run = undo(&sandbox, flags);
        assert!(
            run.code == code && run.stdout.contains("+work on cart.txt line 1."),
            "{run:#?}"
        );
    }
    assert_eq!(footprint(&sandbox, &["shop", ".local"]), before);
}

#[test]
fn a_revert_keeps_what_was_typed_after_the_undo() {
    let sandbox = reset();
    undo(&sandbox, &["--yes"]);
    sandbox.sh("cd shop; echo typed | tee -a cart.txt >> new/deep/coupon.txt; sed -i.old 's/work on tax.txt line 3/mine/' tax.txt");
    let run = undo(&sandbox, &["--revert", "--yes", "--json"]);
    assert_eq!(run.code, 1);
    assert_eq!(
        sandbox.read("shop/cart.txt"),
        lines("cart.txt", 20) + "typed\n"
    );
    assert_eq!(
        sandbox.read("shop/new/deep/coupon.txt"),
        lines("coupon", 12) + "typed\n"
    );
    assert_eq!(action(&run, "tax.txt"), "conflict");
    assert!(sandbox.read("shop/tax.txt").contains("mine.\n"));
}

#[test]
fn line_endings_that_changed_since_are_no_conflict() {
    let sandbox = reset();
    sandbox.write(
        "shop/cart.txt",
        (lines("cart.txt", 20) + "typed\n").replace('\n', "\r\n"),
    );
    assert_eq!(undo(&sandbox, &["--yes"]).code, 0);
    assert_eq!(
        sandbox.read("shop/cart.txt"),
        (with_work("cart.txt") + "typed\n").replace('\n', "\r\n")
    );
}

#[test]
fn nothing_is_written_through_a_link_or_over_a_binary_file() {
    let sandbox = reset();
    sandbox.sh("mkdir outside; echo theirs > outside/file; cd shop
        ln -s ../outside new; ln -sf ../outside/file cart.txt; printf '\\0binary' > tax.txt");
    let (before, outside) = (state(&sandbox), footprint(&sandbox, &["outside"]));
    let run = undo(&sandbox, &["--yes", "--json"]);
    assert_eq!(run.code, 1);
    let actions = ["cart.txt", "tax.txt", "new/deep/coupon.txt"].map(|path| action(&run, path));
    assert_eq!(actions, ["beside", "beside", "blocked"]);
    assert_eq!(sandbox.read("shop/tax.txt.recovered"), with_work("tax.txt"));
    assert_eq!(sandbox.read("shop/tax.txt"), "\0binary");
    assert_eq!(footprint(&sandbox, &["outside"]), outside);
    undo(&sandbox, &["--revert", "--yes"]);
    assert_eq!(state(&sandbox), before);
}

#[test]
fn undos_of_single_files_are_taken_back_newest_first() {
    let sandbox = reset();
    let mut states = vec![state(&sandbox)];
    for glob in ["cart.txt", "new"] {
        assert_eq!(undo(&sandbox, &["--include", glob, "--yes"]).code, 0);
        states.push(state(&sandbox));
    }
    assert_eq!(sandbox.read("shop/tax.txt"), lines("tax.txt", 20));
    assert_eq!(undo(&sandbox, &["--include", "absent", "--yes"]).code, 2);
    for earlier in states.iter().rev().skip(1) {
        undo(&sandbox, &["--revert", "--yes"]);
        assert_eq!(state(&sandbox), *earlier);
    }
}

#[test]
fn on_another_branch_the_id_is_needed() {
    let sandbox = reset();
    sandbox.sh("git -C shop switch -qc elsewhere");
    let before = state(&sandbox);
    let refused = undo(&sandbox, &["--yes"]);
    assert_eq!((refused.code, state(&sandbox)), (2, before), "{refused:#?}");
    let id = refused.stderr.split_whitespace().last().unwrap();
    assert_eq!(undo(&sandbox, &[id, "--yes"]).code, 0);
    assert_eq!(sandbox.read("shop/cart.txt"), with_work("cart.txt"));
}

#[test]
fn work_that_no_record_has_is_named() {
    let sandbox = shop_with(&["cart.txt"]);
    sandbox.write("shop/ideas.md", "mine\n");
    Session::new(&sandbox, "shop")
        .write("tax.txt", &lines("tax", 30))
        .bash("git status")
        .bash("git clean -fd");
    let run = undo(&sandbox, &["--yes", "--json"]);
    assert_eq!(run.code, 1);
    assert_eq!(
        [action(&run, "ideas.md"), action(&run, "tax.txt")],
        ["gone", "restore"]
    );
}

#[test]
fn the_stub_that_an_undo_replaces_is_no_new_loss() {
    let sandbox = shop_with(&["cart.txt"]);
    Session::new(&sandbox, "shop")
        .write("tax.txt", &lines("tax", 90))
        .write("tax.txt", &lines("stub", 3));
    assert_eq!(undo(&sandbox, &["--yes"]).code, 0);
    assert!(
        undo(&sandbox, &["--yes"])
            .stdout
            .starts_with("No lost files")
    );
    assert_eq!(sandbox.read("shop/tax.txt"), lines("tax", 90));
}

#[test]
fn a_vanished_folder_is_not_made_again() {
    let sandbox = reset();
    sandbox.sh("rm -rf shop");
    let run = sandbox.run(&["undo", "--project", "shop", "--yes"]);
    assert!(
        run.code == 2 && run.stderr.contains("ccrecover locate ~/shop"),
        "{run:#?}"
    );
    assert!(!sandbox.path("shop").exists());
}

#[test]
fn the_library_plans_applies_and_reverts() {
    with_temporary_home(|| {
        let sandbox: Sandbox = shop_with(&["cart.txt", "tax.txt"]);
        lose_work(&sandbox);
        let start =
            || ccrecover::Undo::new(sandbox.path("shop")).claude_dir(sandbox.path("claude"));
        let stale = start().plan().unwrap().unwrap();
        sandbox.sh("echo typed >> shop/tax.txt");
        let before = state(&sandbox);
        assert!(stale.apply().unwrap_err().message().contains("tax.txt"));
        assert_eq!(state(&sandbox), before);

        let plan = start().plan().unwrap().unwrap();
        assert!(plan.is_whole() && plan.description().contains("git reset --hard"));
        sandbox.write("undo.patch", plan.patch().unwrap());
        plan.apply().unwrap();
        assert_eq!(
            sandbox.read("shop/tax.txt"),
            with_work("tax.txt") + "typed\n"
        );
        sandbox.sh("git -C shop apply --check --reverse ../undo.patch");
        assert!(start().plan().unwrap().is_none());
        start().plan_revert().unwrap().unwrap().apply().unwrap();
        assert_eq!(state(&sandbox), before);
    });
}
