//! One test for each kind of git command. They run beside real git, which `Twin` compares them with.

use crate::model::checkout::CommitRef;

use super::twin::{Given, Twin, path};
use crate::Target;
use crate::test_support::sandbox::with_temporary_home;

/// Runs each command, and expects the model to be sure of every file after it.
#[track_caller]
fn all_known(commands: &[&str]) -> Twin {
    let mut twin = Twin::new(Given::Repository);
    for command in commands {
        twin.run(command).assert_all_known();
    }
    twin
}

fn lost_files(twin: &Twin) -> Vec<&str> {
    twin.world
        .losses
        .iter()
        .flat_map(|loss| &loss.files)
        .map(|file| file.path.name())
        .collect()
}

#[test]
fn staging_follows_pathspecs_and_ignores() {
    with_temporary_home(|| {
        all_known(&[
            "echo 1 > n.txt; echo 2 > src/m.md; echo 3 > x.log; echo 4 >> a.txt; rm src/b.txt",
            "git add ':!src' '*.txt' && git commit -m One",
            "git add x.log src/m.md; git commit -qm Two",
            "git -C src add -u . && git add -f x.log && git commit -m Three",
            "git mv src/deep lib && git rm -q a.txt && git rm --cached n.txt && git commit -m Four",
            "echo 5 >> lib/c.txt; echo 6 >> src/m.md; git add src; git commit -m Five lib",
        ]);
    });
}

#[test]
fn commits_come_back_under_their_original_ids() {
    with_temporary_home(|| {
        let twin = all_known(&[
            "echo 1 >> a.txt; git commit -am 'Subject  ' -m '' -m '# not a comment'",
            "echo 2 >> a.txt; git commit -a -F - <<'E'\n\nFrom input\n\n\n\nBody\nE",
            "echo 3 >> a.txt; git commit -qsam \"$(cat <<'E'\nHeredoc\n\nCo-Authored-By: A <a@b>\nE\n)\"",
            "git commit --allow-empty --author 'Other <o@p>' --date '2019-05-06T07:08:09+02:00' -m Empty",
            "echo 4 >> a.txt; git commit -a --amend --no-edit",
            "git commit -m Nothing",
            "echo 5 >> a.txt; git -c user.name=Bot -c user.email=bot@b commit -am Bot",
            "echo 6 >> a.txt; GIT_AUTHOR_NAME=Env GIT_AUTHOR_EMAIL=e@b git commit -am Env",
            "git revert --no-edit HEAD",
            "git cherry-pick side",
        ]);
        let recovery = twin.replay(Some("start.git"));
        recovery
            .plan(Target::Branch("rebuilt".into()))
            .apply()
            .unwrap();
        let log = |place: &str| twin.sandbox.sh(&format!("git -C {place} --format='%H %s'"));
        assert_eq!(log("start.git log rebuilt"), log("work log"));
    });
}

#[test]
fn what_discards_work_is_a_loss_point() {
    with_temporary_home(|| {
        for (command, lost) in [
            ("git reset --hard", vec!["a.txt"]),
            ("git checkout -- .", vec!["a.txt"]),
            ("git restore a.txt", vec!["a.txt"]),
            ("git clean -fdq", vec!["n.txt"]),
            ("git checkout -f side", vec!["a.txt"]),
            ("git stash -u && git stash drop", vec!["a.txt", "n.txt"]),
            ("git stash -u && git stash apply && git stash drop", vec![]),
            ("git reset --soft HEAD", vec![]),
        ] {
            let twin = all_known(&["echo 1 >> a.txt; mkdir d; echo 2 > d/n.txt", command]);
            assert_eq!(lost_files(&twin), lost, "{command}");
        }
    });
}

#[test]
fn work_stays_on_the_branch_and_in_the_stash_where_it_was_left() {
    with_temporary_home(|| {
        let twin = all_known(&[
            "git switch -c topic && echo 1 > t.txt && git add . && git commit -m Topic",
            "echo 2 >> a.txt; git stash; git checkout main; git branch -D topic",
        ]);
        let (world, git) = (&twin.world, &twin.world.git);
        assert_eq!(
            &**world
                .tree_of(git.branches["topic"])
                .get(&world.context, &path("t.txt"))
                .bytes()
                .unwrap(),
            b"1\n"
        );
        assert!(
            git.stashes[0].files[0]
                .work
                .bytes()
                .unwrap()
                .ends_with(b"120\n2\n")
        );
    });
}

#[test]
fn a_stash_is_merged_into_the_branch_where_it_is_popped() {
    with_temporary_home(|| {
        all_known(&[
            "sed -i 2d src/b.txt; echo 1 > n.txt; git add n.txt",
            "git stash && git checkout side && git stash pop",
        ]);
    });
}

#[test]
fn clean_merges_and_rebases_are_worked_out() {
    with_temporary_home(|| {
        for command in [
            "git merge --no-edit side",
            "git rebase side",
            "git merge --squash side",
            "git cherry-pick main..side",
        ] {
            all_known(&["sed -i 2d src/b.txt; git commit -am Mine", command]);
        }
    });
}

#[test]
fn a_conflict_doubts_only_its_file_until_it_is_aborted() {
    with_temporary_home(|| {
        for command in ["merge", "rebase", "cherry-pick"] {
            let mut twin = all_known(&["sed -i s/218/mine/ src/b.txt; git commit -am Mine"]);
            twin.run(&format!("git {command} side"));
            assert!(
                !twin.is_sure_of("src/b.txt") && twin.is_sure_of("a.txt"),
                "{command}"
            );
            twin.run(&format!("git {command} --abort"))
                .assert_all_known();
        }
    });
}

#[test]
fn a_merge_that_the_repository_has_is_taken_from_it() {
    with_temporary_home(|| {
        let mut twin = all_known(&["sed -i s/218/mine/ src/b.txt; git commit -am Mine"]);
        twin.run("git merge -X theirs --no-edit side");
        assert!(!twin.is_sure_of("src/b.txt"));
        let files = twin.replay(Some("work")).files();
        let merged = files
            .iter()
            .find(|file| file.path() == "src/b.txt")
            .unwrap();
        assert_eq!(merged.status(), crate::FileStatus::Exact);
        assert!(String::from_utf8_lossy(merged.content().unwrap()).contains("side"));
    });
}

#[test]
fn an_unknown_merge_doubts_only_the_files_that_it_lists() {
    with_temporary_home(|| {
        let mut twin = Twin::new(Given::FilesOnly);
        twin.run("sed -i 2d a.txt src/b.txt; git add a.txt src; git commit -m Mine")
            .run("git merge --no-edit side");
        assert!(twin.is_sure_of("a.txt") && !twin.is_sure_of("src/b.txt"));
    });
}

#[test]
fn without_a_repository_work_survives_a_stash_and_a_visit_to_another_branch() {
    with_temporary_home(|| {
        let mut twin = Twin::new(Given::FilesOnly);
        twin.run("git checkout -b topic; echo 1 >> a.txt; git add a.txt; git commit -m Mine; echo 2 >> src/b.txt");
        twin.run("git stash; git checkout side");
        assert!(!twin.is_sure_of("a.txt"));
        twin.run("git checkout - && git stash pop");
        assert!(twin.is_sure_of("a.txt") && twin.is_sure_of("src/b.txt"));
    });
}

#[test]
fn our_own_diff_applies_as_gits_did_but_is_not_vouched_for() {
    with_temporary_home(|| {
        let mut twin =
            all_known(&["sed -i '2d;19d' a.txt; chmod +x src/b.txt; git rm -q src/deep/c.txt"]);
        twin.run("git diff HEAD > ../all.patch; git reset -q --hard")
            .run("git apply ../all.patch")
            .assert_all_known();
        twin.run("git diff > saved.patch");
        let saved = twin.world.get(&path("saved.patch"));
        assert_eq!(
            &**saved.bytes().unwrap(),
            twin.sandbox.read("work/saved.patch").as_bytes()
        );
        assert!(saved.doubt.is_some());
    });
}

#[test]
fn what_git_lists_and_shows_feeds_other_commands() {
    with_temporary_home(|| {
        all_known(&[
            "git show side:side.txt > copy.txt",
            "git ls-files src | xargs sed -i 1d",
            "git diff --name-only | xargs sed -i 2d",
            "cd \"$(git rev-parse --show-toplevel)/src\" && git branch --show-current > branch.txt",
        ]);
    });
}

#[test]
fn commands_in_another_repository_leave_ours_alone() {
    with_temporary_home(|| {
        let twin = all_known(&[
            "echo 1 >> a.txt; git worktree add -q ../other side",
            "cd ../other && git reset --hard && git checkout -b x && git commit --allow-empty -m Theirs",
            "git clone -q . ../clone && git -C ../clone clean -fd",
        ]);
        assert!(
            matches!(twin.world.git.head, CommitRef::Real(_))
                && twin.world.git.branch.as_deref() == Some("main")
        );
    });
}

#[test]
fn an_add_that_may_not_have_run_is_not_trusted_by_a_later_restore() {
    with_temporary_home(|| {
        let mut twin = all_known(&["echo 1 >> a.txt"]);
        twin.run("uname | grep -q Plan9 && git add a.txt; true")
            .run("echo 2 >> a.txt; git restore a.txt");
        assert!(!twin.is_sure_of("a.txt"));
    });
}
