//! Where the history goes, and what is left alone.

use super::session::{Session, fingerprint, history, in_each_kind_of_repository, shop, statuses};
use crate::harness::Sandbox;

const VIEW: &str = "git rev-parse HEAD --abbrev-ref HEAD; git status --short; git diff; git diff --cached; ls -lL bin/run | cut -c1-4";

/// Two commits, then staged, unstaged, untracked and removed files, in the worktree `task` of `repository`.
pub fn task<'a>(sandbox: &'a Sandbox, repository: &str) -> Session<'a> {
    sandbox.sh(&format!(
        "git -C {repository} worktree add -q ../task -b feature/tax"
    ));
    let mut session = Session::new(sandbox, "task");
    session
        .write("src/tax.js", "rate\n")
        .write("bin/run", "#!/bin/sh\n")
        .bash("chmod +x bin/run && git add -A && git commit -m 'Add the tax'");
    session
        .write("src/cart.js", "cart with tax\n")
        .bash("git commit -am 'Use it in the cart'");
    session
        .write("src/tax.js", "staged\n")
        .bash("git add src/tax.js && rm src/old.js");
    session
        .write("src/tax.js", "not staged\n")
        .write("notes.md", "untracked\n");
    session
}

/// Removes the worktree, its branch and every object that only they had.
pub fn reclaim(sandbox: &Sandbox, repository: &str) {
    sandbox.sh(&format!(
        "cd {repository}; git worktree remove --force ../task; git branch -qD feature/tax; git gc -q --prune=now"
    ));
}

pub fn view(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.sh(&format!("cd {folder}; {VIEW}"))
}

fn a_worktree_comes_back_as_it_was(flags: &str) {
    let sandbox = shop(flags);
    let session = task(&sandbox, "origin");
    let before = view(&sandbox, "task");
    reclaim(&sandbox, "origin");
    sandbox.sh("echo mine >> origin/src/cart.js");
    let checkout =
        || sandbox.sh("cd origin; cksum .git/index src/*; git rev-parse HEAD --abbrev-ref HEAD");
    let untouched = checkout();
    let run = session.replay(&["--repo", "origin", "--worktree", "task"]);
    assert_eq!(
        (run.code, view(&sandbox, "task"), checkout()),
        (0, before, untouched),
        "{flags} {run:#?}"
    );
    assert_eq!(sandbox.sh("git -C origin fsck --strict --no-dangling; git -C origin worktree list | wc -l; ls -A | grep -c tmp || true"), "2\n0");
}
in_each_kind_of_repository!(a_worktree_comes_back_as_it_was);

#[test]
fn no_hook_or_filter_runs() {
    let sandbox = shop("");
    let session = task(&sandbox, "shop");
    reclaim(&sandbox, "shop");
    sandbox.write("trap", "#!/bin/sh\ntouch ~/ran\ncat\n");
    sandbox.sh("chmod +x trap; cd shop; mkdir -p .git/hooks .git/info; echo '* filter=x' > .git/info/attributes
        for hook in post-checkout reference-transaction post-index-change; do cp ~/trap .git/hooks/$hook; done
        for key in filter.x.clean filter.x.smudge core.fsmonitor; do git config $key ~/trap; done");
    assert_eq!(
        session
            .replay(&["--repo", "shop", "--worktree", "task"])
            .code,
        0
    );
    assert_eq!(sandbox.run(&["locate", "task"]).code, 0);
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_partial_clone_is_never_fetched_into() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    let head = session
        .write("a", "1\n")
        .bash("git add a && git commit -m One")
        .lose();
    sandbox.sh("git -C origin config uploadpack.allowFilter true; git clone -q --no-checkout --filter=blob:none file://$PWD/origin partial");
    let missing = || {
        sandbox.sh("git -C partial rev-list --objects --missing=print origin/main | grep -c '^?'")
    };
    assert_eq!(missing(), "3");
    let run = session.replay(&["--repo", "partial", "--worktree", "back", "--json"]);
    assert_eq!(
        (
            run.code,
            sandbox.sh("git -C back rev-parse HEAD"),
            missing()
        ),
        (1, head, "3".to_owned()),
        "{run:#?}"
    );
    assert_eq!(
        history(&run)["unwritten"][1],
        serde_json::json!({ "path": "src/cart.js", "reason": "this clone never fetched it" })
    );
    assert_eq!(
        sandbox.sh("git -C back restore -- . && cat back/src/cart.js back/a"),
        "cart\n1"
    );
}

#[test]
fn a_branch_that_exists_is_never_moved() {
    let sandbox = shop("");
    let session = task(&sandbox, "shop");
    reclaim(&sandbox, "shop");
    let start = sandbox.sh("git -C shop branch feature/tax; git -C shop rev-parse feature/tax");
    for (name, problem) in [
        ("feature/tax", "already exists"),
        ("feature", "already exists"),
        ("a..b", "does not allow"),
    ] {
        let run = session.replay(&["--repo", "shop", "--branch", name]);
        assert!(
            run.code == 2 && run.stderr.contains(problem) && run.stderr.contains("hint:"),
            "{run:#?}"
        );
    }
    let run = session.replay(&["--repo", "shop", "--worktree", "task"]);
    assert!(
        run.stdout
            .contains("The original branch was left alone: feature/tax exists at another commit."),
        "{run:#?}"
    );
    assert_eq!(
        sandbox.sh("git -C task branch --show-current; git -C shop rev-parse feature/tax"),
        format!("recovered/feature/tax\n{start}")
    );
}

#[test]
fn a_branch_alone_writes_no_files_and_leaves_uncommitted_work_out() {
    let sandbox = shop("");
    let session = task(&sandbox, "shop");
    let head = session.by_hand("git rev-parse HEAD");
    reclaim(&sandbox, "shop");
    let before = fingerprint(&sandbox, ".");
    let dry = session.replay(&[
        "--repo",
        "shop",
        "--branch",
        "back",
        "--worktree",
        "task",
        "--dry-run",
        "--json",
    ]);
    assert_eq!(
        (statuses(&dry).len(), fingerprint(&sandbox, ".")),
        (2, before)
    );
    let listing = sandbox.sh("ls -A . shop");
    for is_new in [true, false] {
        let run = session.replay(&["--repo", "shop", "--branch", "back", "--json"]);
        assert_eq!(
            (
                run.code,
                &history(&run)["branch_is_new"],
                &history(&run)["tip"]
            ),
            (0, &is_new.into(), &history(&dry)["tip"])
        );
    }
    assert_eq!(
        (
            sandbox.sh("git -C shop rev-parse back"),
            sandbox.sh("ls -A . shop")
        ),
        (head, listing)
    );
}

#[test]
fn the_old_index_is_pinned_before_a_new_worktree_takes_its_path() {
    let sandbox = shop("");
    let session = task(&sandbox, "shop");
    session.by_hand("echo 'only here' > own && git add own && git worktree lock .");
    session.lose();
    let run = session.replay(&["--repo", "shop", "--worktree", "task", "--json"]);
    assert_eq!(statuses(&run), ["found", "found"]);
    let pin = history(&run)["pinned"][0].as_str().unwrap().to_owned();
    assert_eq!(
        sandbox.sh(&format!(
            "cd task; git gc -q --prune=now; git show {pin}:own; git branch --show-current"
        )),
        "only here\nfeature/tax"
    );
}

#[test]
fn a_folder_with_files_is_refused() {
    let sandbox = shop("");
    let session = task(&sandbox, "shop");
    let before = fingerprint(&sandbox, ".");
    let run = session.replay(&["--worktree", "task"]);
    assert!(
        run.code == 2 && run.stderr.contains("task is not an empty folder"),
        "{run:#?}"
    );
    assert_eq!(fingerprint(&sandbox, "."), before);
}

#[test]
fn a_history_that_began_with_init_goes_into_the_output_folder() {
    let sandbox = Sandbox::new();
    let mut session = Session::new(&sandbox, "fresh");
    session
        .bash("git init -q -b trunk")
        .write("bin/run", "1\n")
        .bash("git add -A && git commit -m First");
    session
        .write("b", "2\n")
        .bash("git add -A && git commit -m Second");
    session
        .write("b", "staged\n")
        .bash("git add b")
        .write("c", "untracked\n");
    let before = view(&sandbox, "fresh");
    session.lose();
    let run = session.replay(&["--commits", "--out", "out"]);
    assert_eq!((run.code, view(&sandbox, "out")), (0, before), "{run:#?}");
    sandbox.sh("rm -rf out");
    let run = session.replay(&["--worktree", "back"]);
    assert!(
        run.code == 2 && run.stderr.contains("use --commits --out back"),
        "{run:#?}"
    );
}

#[test]
fn commits_are_copied_from_a_second_repository() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .bash("date +%N > stamp && git add -A && git commit -m Stamp")
        .by_hand("git clone -q . ../copy");
    let head = session
        .write("a", "1\n")
        .bash("git add a && git commit -m Next")
        .lose();
    let run = session.replay(&[
        "--repo", "origin", "--repo", "copy", "--branch", "back", "--json",
    ]);
    assert_eq!(statuses(&run), ["found", "rebuilt"]);
    assert_eq!(
        sandbox.sh("rm -rf copy; git -C origin fsck --strict; git -C origin rev-parse back"),
        head
    );
}

#[test]
fn a_branch_that_was_left_comes_back_and_a_second_one_is_pointed_to() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    let first = session
        .bash("git checkout -b one")
        .write("a", "1\n")
        .bash("git add a && git commit -m One")
        .by_hand("git rev-parse HEAD");
    session
        .bash("git checkout main && git checkout -b two")
        .write("b", "2\n")
        .bash("git add b && git commit -m Two");
    let second = session.by_hand("git rev-parse HEAD");
    session.bash("git checkout main").lose();
    let run = session.replay(&["--repo", "origin", "--branch", "back", "--json"]);
    let until = history(&run)["other_lines"][0]["until"]
        .as_str()
        .unwrap()
        .to_owned();
    session.replay(&["--repo", "origin", "--branch", "other", "--until", &until]);
    assert_eq!(
        (run.code, sandbox.sh("git -C origin rev-parse other back")),
        (1, format!("{first}\n{second}"))
    );
}

#[test]
fn a_project_that_lived_in_two_worktrees_is_one_history() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q ../first -b feature");
    Session::new(&sandbox, "first")
        .write("a", "1\n")
        .bash("git add a && git commit -m One");
    sandbox.sh("git -C shop worktree move ../first ../second");
    let mut session = Session::new(&sandbox, "second");
    let head = session
        .write("b", "2\n")
        .bash("git add b && git commit -m Two")
        .lose();
    session.replay(&[
        "--also",
        sandbox.path("first").to_str().unwrap(),
        "--repo",
        "origin",
        "--worktree",
        "back",
    ]);
    assert_eq!(
        sandbox.sh("git -C back rev-parse HEAD --abbrev-ref HEAD"),
        format!("{head}\nfeature")
    );
}

#[test]
fn a_branch_name_from_a_transcript_stays_a_name() {
    for name in ["--orphan", "../../HEAD", "a b"] {
        let sandbox = shop("");
        let session = task(&sandbox, "shop");
        reclaim(&sandbox, "shop");
        sandbox.sh(&format!(
            "sed -i.old 's|feature/tax|{name}|g' claude/projects/*/*.jsonl"
        ));
        let run = session.replay(&["--repo", "shop", "--worktree", "task"]);
        assert_eq!(
            sandbox.sh("git -C task branch --show-current; cat shop/.git/HEAD"),
            "recovered/work\nref: refs/heads/main",
            "{run:#?}"
        );
    }
}
