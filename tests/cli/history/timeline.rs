//! `history`, of a project and of one file.

use insta::assert_snapshot;
use serde_json::json;

use super::{COUPON, SECOND, STUB, column, repository, screen, shop_with_an_overwritten_function};
use crate::harness::Sandbox;
use crate::support::story::{PROJECT, Story};

#[test]
fn the_timeline_marks_a_loss_and_the_hint_offers_the_version_before_it() {
    let sandbox = shop_with_an_overwritten_function();
    let timeline = screen(&sandbox, &["history", "--project", "shop"]);
    let versions = screen(&sandbox, &["history", "coupon.js", "--project", "shop"]);
    assert_snapshot!(format!("{timeline}\n{versions}"));
}

#[test]
fn only_what_the_user_typed_is_a_prompt_and_its_secrets_are_masked() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    let token = "9f8e7d6c5b4a39281706abcd";
    let note = |flag: &str| json!({"type": "user", flag: true, "message": {"content": "a note"}});
    story
        .prompt(&format!("Try {token}"))
        .prompt("<local-command-stdout>done</local-command-stdout>")
        .prompt(&format!("The API key is {token}"))
        .record(note("isMeta"))
        .record(note("isSidechain"))
        .prompt("<command-name>/clear</command-name><command-args></command-args>")
        .prompt("<task-notification>over</task-notification>")
        .write("a.txt", "1\n2\n")
        .record(json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Commit it"}}))
        .ran("git add a.txt && git commit -m 'Add a'", 0, "[main 1a2b3c4] Add a\n 1 file changed, 2 insertions(+)")
        .save(&sandbox);
    let turns = &sandbox
        .run(&["history", "--json", "--project", PROJECT])
        .json()["turns"];
    assert_eq!(
        column(turns, "prompt"),
        ["Try 9f8e7d****", "The API key is 9f8e7d****", "Commit it"]
    );
    assert_eq!(
        turns[1]["files"][0]["lines"],
        json!({"added": 2, "removed": 0})
    );
    assert_eq!(
        turns[2]["commits"],
        json!([{"id": "1a2b3c4", "subject": "Add a"}])
    );
    for arguments in [
        &["history", "a.txt", "--project", PROJECT][..],
        &["search", "api key"],
    ] {
        let shown = sandbox.run(arguments).stdout;
        assert!(
            shown.contains("9f8e7d****") && !shown.contains(token),
            "{shown}"
        );
    }
}

#[test]
fn a_forked_session_does_not_repeat_its_parents_prompts() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story.prompt("One").write("a", "1\n").save(&sandbox);
    let mut fork = story.next(SECOND);
    fork.records = story.records.clone();
    fork.records
        .iter_mut()
        .for_each(|it| it["sessionId"] = SECOND.into());
    fork.prompt("<command-name>/goal</command-name><command-args>Two</command-args>")
        .write("b", "2\n")
        .save(&sandbox);
    let run = sandbox.run(&["history", "--json", "--project", PROJECT]);
    assert_eq!(column(&run.json()["turns"], "prompt"), ["One", "/goal Two"]);
}

#[test]
fn any_two_versions_or_the_disk_can_be_compared() {
    let sandbox = Sandbox::new();
    let mut story = repository(&sandbox, "shop", "echo zero > a");
    story
        .edit("a", "zero", "one")
        .edit("a", "one", "two")
        .save(&sandbox);
    sandbox.write("shop/a", "mine\n");
    let change = |range: &str| {
        let run = sandbox.run(&["history", "a", "--project", "shop", "--diff", range]);
        run.stdout
            .split("@@\n")
            .nth(1)
            .map_or(run.stderr.clone(), str::to_owned)
    };
    assert_eq!(change("1..3"), "-zero\n+two\n");
    assert_eq!(change("3..2"), "-two\n+one\n");
    assert_eq!(change("disk..2"), "-mine\n+one\n");
    assert!(change("1..4").contains("choose one from 1 to 3"));
    assert!(change("1..").contains("write it as"));
}

#[test]
fn a_version_is_restored_only_with_consent_and_can_be_taken_back() {
    let sandbox = shop_with_an_overwritten_function();
    let restore = [
        "history",
        "coupon.js",
        "--project",
        "shop",
        "--restore",
        "1",
    ];
    sandbox.run(&restore);
    assert_eq!(sandbox.read("shop/src/coupon.js"), STUB);
    assert_eq!(sandbox.run(&[&restore[..], &["--yes"]].concat()).code, 0);
    assert_eq!(sandbox.read("shop/src/coupon.js"), COUPON);
    sandbox.run(&["undo", "--revert", "--yes", "--project", "shop"]);
    assert_eq!(sandbox.read("shop/src/coupon.js"), STUB);
}

#[test]
fn an_export_replaces_nothing() {
    let sandbox = shop_with_an_overwritten_function();
    let export = |out| {
        sandbox.run(&[
            "history",
            "coupon.js",
            "--project",
            "shop",
            "--show",
            "1",
            "--out",
            out,
        ])
    };
    assert_eq!(export("new").code, 0);
    assert_eq!(sandbox.read("new/src/coupon.js"), COUPON);
    assert_eq!(export("shop").code, 2);
    assert_eq!(sandbox.read("shop/src/coupon.js"), STUB);
}

#[test]
fn a_name_that_this_project_lacks_is_looked_for_in_all() {
    let sandbox = Sandbox::new();
    let mut shop = Story::new();
    shop.write("src/tax.js", "tax\n")
        .write("README.md", "shop\n")
        .save(&sandbox);
    let mut blog = Story {
        cwd: "/home/dev/blog".into(),
        ..shop.next(SECOND)
    };
    blog.bash("echo blog > README.md").save(&sandbox);
    let listed = sandbox.run(&["history", "tax.js"]).stdout;
    assert!(
        listed.starts_with("src/tax.js in /home/dev/shop has 1 version"),
        "{listed}"
    );
    assert_eq!(
        sandbox.run(&["history", "ta*.js", "--show", "1"]).stdout,
        "tax\n"
    );
    let several = sandbox.run(&["history", "README.md"]).stderr;
    for project in ["blog", "shop"] {
        assert!(
            several.contains(&format!("README.md --project /home/dev/{project}")),
            "{several}"
        );
    }
    assert!(
        sandbox
            .run(&["history", "none.js"])
            .stderr
            .contains("or any other project")
    );
}

#[test]
fn from_a_parent_folder_two_repositories_stay_apart() {
    let sandbox = Sandbox::new();
    let mut api = repository(&sandbox, "code/api", "echo old > server.js");
    api.prompt("Serve")
        .edit("server.js", "old", "new")
        .save(&sandbox);
    let shop = repository(&sandbox, "code/shop", "echo old > cart.js");
    let mut shop = Story {
        cwd: shop.cwd,
        ..api.next(SECOND)
    };
    shop.prompt("Reset")
        .edit("cart.js", "old", "new")
        .bash("git reset --hard")
        .save(&sandbox);
    for _ in ["on the disk", "gone"] {
        let file = sandbox
            .run(&["history", "server.js", "--json", "--project", "code"])
            .json();
        assert_eq!(file["project"], api.cwd);
        assert_eq!(column(&file["versions"], "cause").last().unwrap(), "Edit");
        let timeline = sandbox
            .run(&["history", "--json", "--project", "code"])
            .json();
        assert_eq!(timeline["turns"], json!([]));
        assert_eq!(timeline["nested_projects"], json!([api.cwd, shop.cwd]));
        sandbox.sh("rm -rf code");
    }
}

#[test]
fn from_a_subfolder_the_timeline_is_that_of_the_checkout() {
    let sandbox = shop_with_an_overwritten_function();
    let mut command = sandbox.ccrecover(&["history", "--json"]);
    let run: crate::harness::Run = command
        .current_dir(sandbox.path("shop/src"))
        .output()
        .unwrap()
        .into();
    assert_eq!(
        column(&run.json()["turns"][0]["files"], "path"),
        ["src/cart.js", "src/coupon.js"]
    );
}
