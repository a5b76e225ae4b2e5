//! Whatever git operations came before, a worktree comes back as it was.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::scene::{self, assert_status_as_git, inside, round_trip};

const PATHS: [&str; 8] = [
    "a.txt",
    "b.txt",
    "src",
    "src/c.txt",
    "link",
    "'new dir/é.bin'",
    "x.log",
    "src/deep/er.txt",
];
/// `P` and `Q` are paths, and `N` is a number. Many fail, which is part of the game.
const OPERATIONS: [&str; 27] = [
    "put P; echo N >> P",
    "put P; echo N >> P",
    "put P; printf '\\0N' > P",
    "put P; echo N > P; git add -f P",
    "rm -rf P",
    "rm -rf P; put P; ln -s Q P",
    "chmod +x P",
    "git add -A",
    "git add -N P",
    "git rm -rq --cached P",
    "git mv P Q",
    "git reset -q P",
    "git commit -qm N",
    "git commit -qam N",
    "git stash -qu",
    "git stash pop",
    "git checkout -q --detach",
    "git checkout -qm -b branchN HEAD~",
    "git merge side",
    "git rebase --autostash side",
    "git cherry-pick side",
    "git revert --no-edit HEAD",
    "git reset -q --hard HEAD~",
    "git push -q origin HEAD:main",
    "git update-index --split-index",
    "echo '!x.log' > src/.gitignore; echo 'deep/' >> src/.gitignore",
    "git tag -am N tagN",
];

fn operation() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(&PATHS[..]);
    (
        prop::sample::select(&OPERATIONS[..]),
        path(),
        path(),
        0..100_u8,
    )
        .prop_map(|(operation, p, q, n)| {
            operation
                .replace(" P", &format!(" {p}"))
                .replace(" Q", &format!(" {q}"))
                .replace('N', &n.to_string())
                .replace(&format!("add -{n}"), "add -N")
        })
}

proptest! {
    #![proptest_config(Config {
        cases: scene::repetitions("CCRECOVER_TEST_CASES", 6),
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    })]

    #[test]
    fn any_history_comes_back(is_linked: bool, operations in prop::collection::vec(operation(), 1..25)) {
        let sandbox = if is_linked { scene::linked() } else { scene::clone() };
        let start = "git checkout -qb side; echo side | tee a.txt src/c.txt; git commit -qam side; git checkout -q -
            put() { mkdir -p \"$(dirname \"$1\")\"; }; set +e";
        inside(&sandbox, "w", &format!("{start}\n{}\ntrue", operations.join("\n")));
        round_trip(&sandbox, &[]);
        assert_status_as_git(&sandbox, "out");
    }
}
