//! What `locate` says of the trash, and of JetBrains' local history.

use serde_json::json;

use super::make_shop;
use crate::harness::Sandbox;
use crate::replay::story::Story;

/// Moves a file or a folder to the trash as `gio trash` does, at a time after any story.
fn trash(sandbox: &Sandbox, path: &str, name: &str) {
    let original = sandbox.path(path).to_str().unwrap().replace(' ', "%20");
    sandbox.write(
        format!(".local/share/Trash/info/{name}.trashinfo"),
        format!("[Trash Info]\nPath={original}\nDeletionDate=2020-03-02T09:00:00\n"),
    );
    sandbox.sh(&format!(
        "mkdir -p .local/share/Trash/files; mv '{path}' '.local/share/Trash/files/{name}'"
    ));
}

#[test]
fn a_trashed_project_is_found_and_the_next_command_brings_it_back() {
    let sandbox = Sandbox::new();
    let shop = make_shop(&sandbox);
    Story::at(&shop).write("cart.js", "agent\n").save(&sandbox);
    sandbox.write("shop/cart.js", "agent\nhand\n");
    trash(&sandbox, "shop", "shop.2");
    let run = sandbox.run(&["locate", &shop]);
    assert!(
        run.stdout.starts_with("The folder is in the trash"),
        "{run:#?}"
    );
    let report = sandbox.run(&["locate", &shop, "--json"]).json();
    sandbox.sh(report["next"].as_str().unwrap());
    assert_eq!(sandbox.read("shop/cart.js"), "agent\nhand\n");
}

#[test]
fn only_this_projects_items_in_the_trash_are_named() {
    let sandbox = Sandbox::new();
    let shop = make_shop(&sandbox);
    for (path, name) in [
        ("shop/my notes.md", "my notes.md"),
        ("shop-two/secret", "secret"),
    ] {
        sandbox.write(path, "text");
        trash(&sandbox, path, name);
    }
    sandbox.write(".local/share/Trash/info/damaged.trashinfo", b"\xff");
    let report = sandbox.run(&["locate", &shop, "--json"]).json();
    let expected = json!([{
        "path": sandbox.path("shop/my notes.md"),
        "location": sandbox.path(".local/share/Trash/files/my notes.md"),
        "deleted": "2020-03-02T09:00:00Z",
    }]);
    assert_eq!(report["trash"], expected);
    assert!(
        sandbox
            .run(&["locate", &shop])
            .stdout
            .contains("my notes.md was trashed")
    );
}

#[test]
fn the_trash_of_macos_is_matched_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write(".Trash/shop/cart.js", "text");
    let run = sandbox.run(&["locate", sandbox.path("shop").to_str().unwrap()]);
    assert!(
        run.stdout.contains("a folder of the same name is at"),
        "{run:#?}"
    );
}

#[test]
fn jetbrains_is_mentioned_only_for_a_project_that_has_its_folder() {
    let sandbox = Sandbox::new();
    let shop = make_shop(&sandbox);
    let mentions_it = || sandbox.run(&["locate", &shop]).stdout.contains("JetBrains");
    assert!(!mentions_it());
    sandbox.write("shop/.idea/workspace.xml", "");
    assert!(mentions_it());
}
