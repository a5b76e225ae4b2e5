//! What a replay learns from the recorded output of git commands.

use super::story::Story;

#[test]
fn removing_the_projects_own_worktree_is_never_applied() {
    let replayed = Story::new()
        .write("a.txt", "kept\n")
        .bash("cd ../main && git worktree remove --force ../shop")
        .replay(&[]);
    assert_eq!(replayed.exact("a.txt"), "kept\n");
}

#[test]
fn a_commits_summary_names_files_that_no_call_shows() {
    let summary = "[main 1a2b3c4] All\n 2 files changed, 2 insertions(+)\n create mode 100755 run.sh\n create mode 100644 \"caf\\303\\251.png\"";
    let replayed = Story::new()
        .write("run.sh", "true\n")
        .ran("git add -A && git commit -m All", 0, summary)
        .replay(&[]);
    assert_eq!(
        (replayed.status("run.sh"), replayed.status("café.png")),
        ("exact", "missing")
    );
}

#[test]
fn a_hook_that_formats_doubts_only_what_was_staged() {
    let output = "[STARTED] Applying modifications from tasks...\n[main 1a2b3c4] A\n 1 file changed\n create mode 100644 a.js";
    let mut story = Story::new();
    let replayed = story
        .write("a.js", "a\n")
        .write("b.js", "b\n")
        .ran("git add a.js && git commit -m A", 0, output)
        .replay(&[]);
    assert_eq!(
        (replayed.status("a.js"), replayed.status("b.js")),
        ("uncertain", "exact")
    );
}

#[test]
fn git_status_clears_the_files_that_a_formatter_left_alone() {
    let mut story = Story::new();
    story
        .write("a.go", "a\n")
        .write("b.go", "b\n")
        .bash("git add -A && git commit -qm Both")
        .bash("gofmt -w .");
    let (mut later, mut cut) = (story.clone(), story.clone());
    let statuses = |story: &mut Story, command: &str| {
        let replayed = story.ran(command, 0, " M b.go").replay(&[]);
        [replayed.status("a.go"), replayed.status("b.go")].join(" ")
    };
    assert_eq!(
        statuses(&mut story, "git status --short"),
        "exact uncertain"
    );
    assert_eq!(
        statuses(&mut cut, "git status --short | tail -1"),
        "uncertain uncertain"
    );
    later.time += chrono::TimeDelta::hours(1);
    assert_eq!(
        statuses(&mut later, "git status --short"),
        "uncertain uncertain"
    );
}
