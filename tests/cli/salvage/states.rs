//! Round trips through every state that a worktree can be in.

use std::os::unix::fs::MetadataExt;

use super::scene::{
    self, EDITS, VERIFY, assert_status_as_git, clone, clone_with, files, inside, linked, round_trip,
};
use crate::harness::Sandbox;

const ODD_NAMES: &str = r#"
    for name in $'new\nline' $'bad\xff\xfe' ' space ' '-rf' ':(top)x' '"quoted"' 'back\slash' '*' 'é日本' '{a,b}'; do
        echo staged > "./$name"; git --literal-pathspecs add -- "$name"; echo more >> "./$name"; echo x > "./$name.new"
    done"#;

/// `side` and `main` both change the second line of a.txt.
const DIVERGED: &str = r"
    git checkout -qb side; sed -i s/two/side/ a.txt; git commit -qam side; echo e > e.txt; git add e.txt; git commit -qm more
    git checkout -q -; sed -i s/two/ours/ a.txt; git commit -qam ours";

fn trip(sandbox: Sandbox, script: &str) -> Sandbox {
    inside(&sandbox, "w", script);
    round_trip(&sandbox, &[]);
    sandbox
}

#[test]
fn staged_and_working_versions_come_back() {
    let sandbox = trip(linked(), EDITS);
    assert_eq!(
        inside(
            &sandbox,
            "out",
            "git show :a.txt | tail -1; tail -1 a.txt; git show :b.txt :gone.txt"
        ),
        "staged\nworking\nindex-only\ngone"
    );
    assert_status_as_git(&sandbox, "out");
    assert_eq!(
        sandbox.sh("find b ! -type d -perm /077; stat -c %a b"),
        "700"
    );
}

#[test]
fn odd_names_come_back() {
    assert_status_as_git(&trip(clone(), ODD_NAMES), "out");
}

#[test]
fn an_archive_is_one_private_file() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        &format!(
            "{EDITS}\n{ODD_NAMES}\nmkdir {0}; echo long > {0}/{0}",
            "n".repeat(200)
        ),
    );
    round_trip(&sandbox, &["--archive"]);
    assert_eq!(sandbox.path("b").metadata().unwrap().mode(), 0o100_600);
    assert_eq!(
        sandbox.sh("ls -d b*; tar -xzf b; ls bundle/receipt.json"),
        "b\nbundle/receipt.json"
    );
    assert_eq!(
        [
            sandbox.run(&[VERIFY, "b"]).code,
            sandbox.run(&[VERIFY, "bundle"]).code
        ],
        [0, 0]
    );
}

#[test]
fn plain_git_rebuilds_it_from_the_note() {
    let unpushed = format!("echo x > x; git add x; git commit -qm x\n{EDITS}\n{ODD_NAMES}");
    let retyped = "rm b.txt run.sh link; mkdir b.txt; echo in > b.txt/in; ln -s a.txt run.sh; echo file > link; rm -r src; echo f > src";
    let unborn = "rm -rf .git; git init -q; git add a.txt link; echo more >> a.txt";
    for script in [&unpushed, retyped, unborn] {
        let sandbox = clone();
        inside(&sandbox, "w", script);
        let view = |folder| {
            let bytes = files(&sandbox.path(folder))
                .into_iter()
                .map(|(path, found)| (path, found[found.find(' ').unwrap()..].to_owned()));
            (
                bytes.collect::<Vec<_>>(),
                inside(
                    &sandbox,
                    folder,
                    "git ls-files -s; git status --porcelain -uall; find . -name '*.sh' -perm -100 | sort",
                ),
            )
        };
        let before = view("w");
        scene::salvage(&sandbox, &[]);
        sandbox.sh(
            "rm -rf w; BUNDLE=~/b OUT=out REPO=origin bash -ec \"$(grep '^    ' b/README.md)\"",
        );
        assert_eq!(view("out"), before);
    }
}

#[test]
fn modes_and_empty_folders_come_back() {
    let script = "mkdir -p empty/deeper; mkdir -m 700 secret; echo s > secret/s; chmod 640 a.txt; chmod 444 b.txt; chmod 555 docs";
    inside(&trip(clone(), script), "out", "chmod u+w docs");
}

#[test]
fn a_conflicted_merge_can_be_continued() {
    for sandbox in [clone(), linked()] {
        let sandbox = trip(sandbox, &format!("{DIVERGED}; ! git merge side"));
        assert_status_as_git(&sandbox, "out");
        let parents = inside(
            &sandbox,
            "out",
            "git add a.txt; git merge --continue >&2; git log -1 --format=%p | wc -w",
        );
        assert_eq!(parents, "2");
    }
}

#[test]
fn a_resolved_conflict_can_be_brought_back() {
    let sandbox = trip(
        clone(),
        &format!("{DIVERGED}; ! git merge side; echo done > a.txt; git add a.txt"),
    );
    assert!(inside(&sandbox, "out", "git checkout -m a.txt; cat a.txt").contains("<<<<<<<"));
}

#[test]
fn a_rebase_continues_and_its_autostash_comes_back() {
    for backend in ["--merge", "--apply"] {
        let sandbox = trip(
            linked(),
            &format!("{DIVERGED}; echo parked > b.txt; ! git rebase {backend} --autostash side"),
        );
        assert_eq!(
            inside(
                &sandbox,
                "out",
                "git add a.txt; git rebase --continue >&2; cat b.txt; git branch --show-current"
            ),
            "parked\ntask"
        );
    }
}

#[test]
fn a_cherry_pick_continues_though_its_branch_is_gone() {
    continue_cherry_pick("");
}

#[test]
#[ignore = "needs git 2.45 or newer"]
fn a_repository_with_a_reftable_comes_back() {
    let init = "--ref-format=reftable";
    continue_cherry_pick(init);
    let script = format!("echo s > a.txt; git stash -q\n{EDITS}");
    assert_status_as_git(&trip(clone_with(init), &script), "out");
}

fn continue_cherry_pick(init: &str) {
    let script = format!(
        "{DIVERGED}; ! git cherry-pick side~ side; git branch -D side; git reflog expire --expire=now --all"
    );
    let sandbox = trip(clone_with(init), &script);
    let finish = "git add a.txt; git cherry-pick --continue >&2; cat e.txt";
    assert_eq!(inside(&sandbox, "out", finish), "e");
}

#[test]
fn stashes_tags_and_a_commit_lost_to_a_reset_come_back() {
    let script = "echo 1 > a.txt; git stash push -qm one; echo 2 > new; git stash push -qum two; git tag -am note v1
        git checkout -q --detach; echo lost > a.txt; git commit -qam lost; git reset -q --hard HEAD~";
    let sandbox = trip(clone(), script);
    assert_eq!(
        inside(
            &sandbox,
            "out",
            "git show HEAD@{1}:a.txt stash@{1}:a.txt; git stash pop -q >&2; cat new"
        ),
        "lost\n1\n2"
    );
}

#[test]
fn edits_that_git_hides_come_back() {
    let script = "git update-index --assume-unchanged a.txt; git update-index --skip-worktree b.txt
        echo hidden | tee a.txt b.txt intended; git add -N intended; touch empty; git add -N empty";
    assert_eq!(
        trip(clone(), script).sh("cat out/a.txt out/b.txt"),
        "hidden\nhidden"
    );
}

#[test]
fn an_edit_that_keeps_its_size_and_mtime_is_seen() {
    let script = "touch -d 2020-01-01 b.txt; git status -s; touch -d tomorrow .git/index; sleep 0.02; echo B > b.txt; touch -d 2020-01-01 b.txt";
    let sandbox = clone();
    inside(&sandbox, "w", script);
    scene::salvage(&sandbox, &[]);
    assert_eq!(sandbox.read("b/files/b.txt"), "B\n");
}

#[test]
fn raw_bytes_come_back_and_nothing_configured_runs() {
    let sandbox = clone();
    let script = r#"
        git config filter.lossy.clean 'tr a-z A-Z'; echo 'b.txt filter=lossy diff=x' > .git/info/attributes
        echo Mixed > b.txt; git add b.txt; touch -d tomorrow .git/index
        printf '#!/bin/sh\necho "$0" >> ~/ran; cat\n' > ~/spy; chmod +x ~/spy
        for key in filter.lossy.clean filter.lossy.smudge core.fsmonitor diff.external diff.x.textconv core.pager gpg.program; do
            git config --global $key ~/spy; git config $key ~/spy
        done
        git config log.showSignature true; echo '* filter=lossy' > .gitattributes
        for name in post-index-change reference-transaction post-checkout; do cp ~/spy .git/hooks/$name; done"#;
    inside(&sandbox, "w", script);
    let before = files(&sandbox.path("w"));
    scene::salvage(&sandbox, &[]);
    assert_eq!(scene::restore(&sandbox, "b").code, 0);
    assert_eq!(files(&sandbox.path("out")), before);
    assert!(!sandbox.path("ran").exists(), "{}", sandbox.read("ran"));
    assert!(!sandbox.read("out/.git/config").contains("spy"));
    assert_eq!(inside(&sandbox, "out", "git cat-file blob :b.txt"), "MIXED");
}

#[test]
fn line_endings_come_back_though_git_calls_the_file_clean() {
    for setup in [
        "git config core.autocrlf true",
        "echo '*.txt text eol=crlf' > .gitattributes",
    ] {
        let sandbox = trip(
            clone(),
            &format!("{setup}; rm b.txt; git checkout -q b.txt; touch -d tomorrow .git/index"),
        );
        assert_eq!(sandbox.read("out/b.txt"), "b\r\n");
    }
}

#[test]
fn lfs_keeps_its_staged_and_working_content() {
    let script =
        "git lfs install >&2; git lfs track '*.big' >&2; echo committed > x.big; git add -A; git commit -qm lfs
        echo staged > x.big; git add x.big; echo working > x.big";
    let sandbox = trip(clone(), script);
    let shown = inside(
        &sandbox,
        "out",
        "cat x.big; git checkout -q x.big; cat x.big; git checkout -q HEAD x.big; cat x.big",
    );
    assert_eq!(shown, "working\nstaged\ncommitted");
}

#[test]
fn submodules_and_nested_repositories_come_back() {
    let script = "git -c protocol.file.allow=always submodule -q add ~/origin sub; git commit -qm sub
        (cd sub; echo unpushed > a.txt; git commit -qam unpushed; echo dirty > b.txt; git add b.txt; echo u > u)
        git init -q deep/unborn; (cd deep/unborn; echo x > x; git add x; git init -q inner; echo y > inner/y)";
    let sandbox = trip(linked(), script);
    assert_eq!(
        inside(
            &sandbox,
            "out/sub",
            "git log -1 --format=%s; git show :b.txt"
        ),
        "unpushed\ndirty"
    );
    assert_status_as_git(&sandbox, "out");
}

#[test]
fn every_format_of_index_and_repository_comes_back() {
    for (init, setup) in [
        ("", "git update-index --split-index"),
        (
            "",
            "git config feature.manyFiles true; git update-index --index-version 4",
        ),
        (
            "--object-format=sha256",
            "git commit -q --allow-empty -m more",
        ),
    ] {
        assert_status_as_git(&trip(clone_with(init), &format!("{setup}\n{EDITS}")), "out");
    }
}

#[test]
fn sparse_checkouts_stay_sparse() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let sandbox = trip(
            clone(),
            &format!(
                "git sparse-checkout init --cone {index}; git sparse-checkout set src
                echo x >> src/c.txt; git add src; echo y >> a.txt"
            ),
        );
        assert_status_as_git(&sandbox, "out");
        assert_eq!(
            inside(
                &sandbox,
                "out",
                "test ! -e docs; git sparse-checkout disable; cat docs/d.txt"
            ),
            "d"
        );
    }
}

#[test]
fn shallow_and_partial_clones_come_back() {
    for option in ["--depth=1", "--filter=blob:none"] {
        let sandbox = clone();
        sandbox.sh(&format!(
            "(cd w; echo 2 > b.txt; git commit -qam second; git push -q); rm -rf w
             git -C origin config uploadpack.allowFilter true; git clone -q {option} file://$HOME/origin w"
        ));
        trip(
            sandbox,
            &format!("git commit -q --allow-empty -m own\n{EDITS}"),
        );
    }
}

#[test]
fn an_unborn_head_needs_no_repository() {
    for init in ["", "--object-format=sha256"] {
        trip(
            clone(),
            &format!(
                "rm -rf .git ~/origin; git init -q {init}; git add a.txt link; echo more >> a.txt"
            ),
        );
    }
}

#[test]
fn a_self_contained_bundle_needs_no_repository() {
    let sandbox = linked();
    inside(&sandbox, "w", &format!("{EDITS}; rm -rf ~/origin"));
    round_trip(&sandbox, &["--self-contained"]);
}

#[test]
fn a_topic_branch_is_packed_though_its_remote_has_it() {
    trip(
        linked(),
        "echo x > a.txt; git commit -qam topic; git push -q origin task; git -C ~/origin branch -qD task; git -C ~/origin gc -q --prune=now",
    );
}

#[test]
fn small_ignored_files_are_kept_and_each_omission_is_listed() {
    let sandbox = clone();
    let script = "(umask 077; echo KEY=1 > .env); mkdir -p node_modules/x target; echo x > node_modules/x/i.js; echo mine > target/t
        truncate -s 5M big.log; echo small > small.log; git remote set-url origin https://me:hunter2@example.com/r.git";
    inside(&sandbox, "w", script);
    let report = scene::salvage(&sandbox, &[]);
    let omitted: Vec<_> = report["omitted"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["path"].as_str().unwrap())
        .collect();
    assert_eq!(omitted, ["big.log", "node_modules"]);
    assert_eq!(scene::restore(&sandbox, "b").code, 0);
    assert_eq!(
        sandbox.sh("cat out/small.log out/target/t; stat -c %a out/.env; ! grep -r hunter2 b"),
        "small\nmine\n600"
    );
    sandbox.sh("rm -rf b out; git -C w remote set-url origin ~/origin");
    assert_eq!(
        round_trip(&sandbox, &["--all-ignored"])["omitted"],
        serde_json::json!([])
    );
}

#[test]
fn all_does_not_pass_over_a_large_ignored_file_in_silence() {
    let sandbox = linked();
    sandbox.sh("truncate -s 5M w/results.log; mkdir repo/node_modules");
    let report = sandbox
        .run(&["salvage", "w", "--all", "--out", "b", "--json"])
        .json();
    assert_eq!(
        report["nothing_to_lose"],
        serde_json::json!([sandbox.path("repo")])
    );
    assert_eq!(report["worktrees"][0]["omitted"][0]["path"], "results.log");
}

#[test]
fn all_takes_each_worktree_with_something_to_lose() {
    let sandbox = linked();
    let script =
        "git worktree add -q ../clean; git worktree add -q .claude/worktrees/w -b inner; git worktree add -q ../gone
        echo dirty > ../w/a.txt; git -C .claude/worktrees/w commit -q --allow-empty -m own
        echo staged > ../gone/a.txt; git -C ../gone add a.txt; rm -rf ../gone";
    inside(&sandbox, "repo", script);
    let run = sandbox.run(&["salvage", "clean", "--all", "--out", "b", "--json"]);
    assert_eq!(
        (run.code, &run.json()["nothing_to_lose"]),
        (0, &serde_json::json!([sandbox.path("clean")])),
        "{run:#?}"
    );
    assert_eq!(sandbox.sh("ls b"), "gone\nrepo\nw\nw_");
    assert_eq!(scene::restore(&sandbox, "b/gone").code, 0);
    assert_eq!(sandbox.read("out/a.txt"), "staged\n");
}
