//! `--commit-rest`, `verify` of a worktree, and the trailer of a commit that lacks files.

use super::landing::{reclaim, task};
use super::session::{Session, fingerprint, history, in_each_kind_of_repository, shop};
use crate::harness::Run;

const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";

fn commit_rest(session: &Session<'_>, flags: &[&str]) -> Run {
    let start = ["--repo", "shop", "--worktree", "task", "--commit-rest"];
    session.replay(&[&start, flags].concat())
}

fn the_rest_becomes_one_commit_on_the_original_branch(flags: &str) {
    let sandbox = shop(flags);
    let mut session = task(&sandbox, "shop");
    session
        .write("debug.log", "ignored\n")
        .write("mine.swp", "x\n");
    session
        .write("src/tax.js", "const rate = 19;\n")
        .write("src/cart.js", "let cart;\n");
    sandbox.write(".config/git/ignore", "*.swp\n");
    let expected = session.by_hand("git rev-parse HEAD; git add -A; git write-tree");
    reclaim(&sandbox, "shop");
    sandbox.write("trap", "#!/bin/sh\ntouch ~/ran\ncat\n");
    sandbox.sh("chmod +x trap; cd shop; mkdir -p .git/hooks .git/info; echo '* filter=x' > .git/info/attributes
        for hook in pre-commit commit-msg post-commit reference-transaction; do cp ~/trap .git/hooks/$hook; done
        git config filter.x.clean ~/trap");
    let remote = fingerprint(&sandbox, "origin");

    let run = commit_rest(&session, &["Finish the tax"]);
    assert_eq!(run.code, 0, "{run:#?}");
    assert!(!sandbox.path("ran").exists());
    let git = |words: &str| sandbox.sh(&format!("git -C task {words}"));
    assert_eq!(git("rev-parse HEAD^ 'HEAD^{tree}'"), expected);
    assert_eq!(git("status --short --branch"), "## feature/tax");
    assert_eq!(git("log -1 --format='%s by %an'"), "Finish the tax by Dev");
    let message = git("log -1 --format=%b");
    assert!(
        message.contains("- notes.md") && message.contains("1 session"),
        "{message}"
    );
    assert_eq!(sandbox.read("task/debug.log"), "ignored\n");
    assert_eq!(git("fsck --strict --no-dangling"), "");
    assert_eq!(fingerprint(&sandbox, "origin"), remote);

    assert_eq!(sandbox.run(&["verify", "task"]).code, 0);
    sandbox.write("task/notes.md", "changed\n");
    let changed = sandbox.run(&["verify", "task"]);
    assert!(
        changed.code == 1 && changed.stdout.contains("notes.md has changed"),
        "{changed:#?}"
    );
}
in_each_kind_of_repository!(the_rest_becomes_one_commit_on_the_original_branch);

#[test]
fn a_surviving_branch_gets_the_commit_unless_it_has_moved_or_is_in_use() {
    for (meanwhile, branch) in [
        (":", "feature/tax"),
        ("git switch -q feature/tax", "recovered/feature/tax"),
        ("git branch -qf feature/tax main", "recovered/feature/tax"),
    ] {
        let sandbox = shop("");
        let session = task(&sandbox, "shop");
        let tip = session.by_hand("git rev-parse HEAD");
        let before = sandbox.sh(&format!(
            "cd shop; git worktree remove --force ../task; {meanwhile}; git rev-parse feature/tax"
        ));
        let run = commit_rest(&session, &["--json"]);
        assert_eq!(history(&run)["branch"], branch, "{run:#?}");
        assert_eq!(sandbox.sh(&format!("git -C shop rev-parse {branch}^")), tip);
        let after = sandbox.sh("git -C shop rev-parse feature/tax");
        assert_eq!(after == before, branch != "feature/tax");
    }
}

#[test]
fn the_rest_can_be_committed_later_unless_the_worktree_has_changed() {
    for (meanwhile, code) in [
        (":", 0),
        ("echo mine >> notes.md", 2),
        ("git add notes.md", 2),
    ] {
        let sandbox = shop("");
        let session = task(&sandbox, "shop");
        reclaim(&sandbox, "shop");
        let made = session.replay(&["--repo", "shop", "--worktree", "task"]);
        assert!(
            made.stdout.contains("--worktree ~/task --commit-rest"),
            "{made:#?}"
        );
        let status = || session.by_hand("git status --short");
        session.by_hand(meanwhile);
        let expected = if code == 0 { String::new() } else { status() };
        let run = commit_rest(&session, &[]);
        assert_eq!((run.code, status()), (code, expected), "{run:#?}");
    }
}

#[test]
fn a_secret_is_refused_and_can_be_left_out() {
    let sandbox = shop("");
    let mut session = task(&sandbox, "shop");
    session
        .write("src/[key].js", &format!("// key\nconst key = '{TOKEN}';\n"))
        .write(".env", "PASSWORD=hunter2\n");
    reclaim(&sandbox, "shop");
    let untouched = fingerprint(&sandbox, "shop");

    let refused = commit_rest(&session, &[]);
    assert_eq!(
        (refused.code, fingerprint(&sandbox, "shop")),
        (2, untouched)
    );
    assert!(refused.stderr.contains("src/[key].js: line 2") && !refused.stderr.contains(TOKEN));
    assert!(!sandbox.path("task").exists());

    let advised = shlex::split(refused.stderr.lines().last().unwrap()).unwrap();
    let run = commit_rest(
        &session,
        &advised.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    assert_eq!(run.code, 0, "{run:#?}");
    assert_eq!(
        sandbox.sh("git -C task status --short"),
        "?? .env\n?? src/[key].js"
    );
}

#[test]
fn a_file_for_a_required_filter_stays_uncommitted() {
    let sandbox = shop("");
    let mut session = task(&sandbox, "shop");
    session
        .write(".gitattributes", "*.key filter=crypt\n")
        .write("src/site.key", "plain text\n");
    reclaim(&sandbox, "shop");
    sandbox.sh("git -C shop config filter.crypt.required true");
    let run = commit_rest(&session, &["--json"]);
    assert_eq!(run.code, 1, "{run:#?}");
    assert_eq!(history(&run)["rest"]["needs_filter"][0], "src/site.key");
    assert_eq!(sandbox.sh("git -C task ls-tree HEAD src/site.key"), "");
    assert_eq!(sandbox.read("task/src/site.key"), "plain text\n");
}

#[test]
fn commits_name_the_files_that_they_lack() {
    let sandbox = shop("");
    let mut session = task(&sandbox, "shop");
    session
        .bash("head -c 9 /dev/urandom > one.bin")
        .bash("git add -A && git commit -m 'Add a seed' -m 'Reviewed-by: Dev'")
        .bash("head -c 9 /dev/urandom > two.bin")
        .write("last.md", "last\n");
    reclaim(&sandbox, "shop");
    assert_eq!(commit_rest(&session, &["--dry-run"]).code, 1);
    assert!(!sandbox.path("task").exists());
    assert_eq!(commit_rest(&session, &[]).code, 1);
    let log = |words: &str| sandbox.sh(&format!("git -C task log -1 {words}"));
    assert_eq!(
        log("--format='%(trailers)' HEAD^"),
        "Reviewed-by: Dev\nCcrecover-Missing: one.bin"
    );
    let message = log("--format=%B");
    assert!(message.contains("Missing:\n- two.bin: "), "{message}");
}
