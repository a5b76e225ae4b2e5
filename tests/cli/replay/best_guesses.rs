//! A file that stays in doubt is still brought as near to the truth as the record allows, and is
//! listed only if it is work.

use super::story::Story;
use crate::commits::session::{Session, shop};
use crate::shell::on_commit;

#[test]
fn added_packages_go_into_the_manifest_if_the_output_shows_their_versions() {
    let manifest = |runtime: &str, development: &str| {
        format!(
            "{{\n  \"files\": [\"src\"],\n  \"dependencies\": {{\n{runtime}    \"m\": \"^1.0.0\"\n  }},\n  \"devDependencies\": {{\n    \"t\": \"{development}\"\n  }}\n}}\n"
        )
    };
    let old = manifest("", "^1.0.0");
    let after = |command: &str, output: &str| {
        let mut story = Story::new();
        story.write("package.json", &old).ran(command, 0, output);
        let replayed = story.replay(&[]);
        assert_eq!(replayed.status("package.json"), "uncertain");
        replayed.text("package.json")
    };
    assert_eq!(
        after("bun add @s/a", "installed @s/a@2.1.0"),
        manifest("    \"@s/a\": \"^2.1.0\",\n", "^1.0.0")
    );
    assert_eq!(
        after("pnpm add -D -E t", "+ t 3.0.0"),
        manifest("", "3.0.0")
    );
    assert_eq!(after("npm install a", "added 1 package"), old);
}

#[test]
fn a_rename_through_grep_reaches_a_file_that_a_formatter_left_in_doubt() {
    let mut story = Story::new();
    story
        .write("a.go", "old\n")
        .bash("gofmt -w a.go")
        .bash("grep -rl old . | xargs sed -i s/old/new/");
    let replayed = on_commit(&[("b.txt", "old\n")], &story);
    assert_eq!(replayed.exact("b.txt"), "new\n");
    assert_eq!(replayed.status("a.go"), "uncertain");
    assert_eq!(replayed.text("a.go"), "new\n");
}

#[test]
fn the_hunks_of_a_diff_that_was_cut_short_mend_a_doubted_file() {
    let lines = |middle: &str| format!("1\n2\n3\n{middle}\n5\n6\n7\n8\n9\n");
    let diff = "diff --git a/a.py b/a.py\nindex 1111111..2222222 100644\n--- a/a.py\n+++ b/a.py
@@ -1,7 +1,7 @@\n 1\n 2\n 3\n-4\n+x = 1\n 5\n 6\n 7";
    let mut story = Story::new();
    story
        .edit("a.py", "4", "x=1")
        .bash("ruff format a.py")
        .ran("git diff | head -13", 0, diff);
    let replayed = on_commit(&[("a.py", &lines("4"))], &story);
    assert_eq!(replayed.status("a.py"), "uncertain");
    assert_eq!(replayed.text("a.py"), lines("x = 1"));
}

#[test]
fn a_diff_still_proves_a_file_when_grep_dropped_other_lines() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session.by_hand("echo typed >> src/cart.js");
    session.bash("git diff 2>&1 | grep -v warning");
    session.replay(&["--out", "out"]);
    assert_eq!(sandbox.read("out/src/cart.js"), "cart\ntyped\n");
}

#[test]
fn a_file_that_git_names_is_listed_among_the_many_that_a_formatter_may_have_changed() {
    let files = [("a.go", "a\n"), ("b.go", "b\n"), ("sub/b.go", "b\n")];
    let stat = " a.go | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)";
    for (command, output) in [
        ("gofmt -w .; git status --short | head", " M a.go"),
        ("git status --short | head", " M a.go"),
        ("git status --short", " M a.go"),
        ("git diff --stat", stat),
    ] {
        let mut story = Story::new();
        story.bash("gofmt -w .").ran(command, 0, output);
        let replayed = on_commit(&files, &story);
        assert_eq!(replayed.status("a.go"), "uncertain", "{command}");
        assert_eq!(replayed.status("b.go"), "unlisted", "{command}");
    }
}

#[test]
fn a_status_clears_a_file_whose_name_only_ends_another_path() {
    let mut story = Story::new();
    story.read("b.go", "b\n").bash("gofmt -w .").ran(
        "git status",
        0,
        "On branch main\nChanges not staged for commit:\n\tmodified:   sub/b.go",
    );
    let replayed = on_commit(&[("b.go", "b\n"), ("sub/b.go", "b\n")], &story);
    assert_eq!(replayed.status("b.go"), "unlisted");
}

#[test]
fn a_file_that_was_only_seen_is_listed_until_its_branch_has_it() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session.write("new.js", "new\n");
    session.by_hand("echo typed >> src/cart.js");
    session.read("src/cart.js");
    let lists_it = |session: &Session<'_>| {
        let report = session.replay(&["--dry-run", "--json"]).json();
        let mut files = report["files"].as_array().unwrap().iter();
        files.any(|file| file["path"] == "src/cart.js")
    };
    assert!(lists_it(&session));
    session.by_hand("git commit -qam Typed");
    assert!(!lists_it(&session));
}
