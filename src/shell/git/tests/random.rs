//! Random git and file operations, against real git. `GIT_SEEDS=0..2000` runs more of them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::twin::{Given, Tally, Twin};
use crate::test_support::sandbox::{fixture, with_temporary_home};

const FILES: &[&str] = &[
    "a.txt",
    "a.txt",
    "src/b.txt",
    "src/b.txt",
    "src/deep/c.txt",
    "new.txt",
    "src/new.txt",
    "x.log",
];
const PLACES: &[&str] = &[
    ".",
    "src",
    "src/deep",
    "'*.txt'",
    "a.txt",
    "src/b.txt",
    "new.txt",
    "a.txt src/new.txt",
];
const BRANCHES: &[&str] = &["main", "main", "side", "topic"];
/// What hides a command's complaints, or some of them.
const ENDINGS: &[&str] = &["", "", "", "", "", "", " 2>/dev/null", " 2>&1 | tail -3"];

/// `%f` is a file, `%p` a pathspec, `%b` a branch, `%l` a line, `%n` a new number and `%q` perhaps `-q`.
const EDITS: &[&str] = &[
    "sed -i '%ls/$/ %n/' %f",
    "sed -i '%ls/$/ %n/' %f",
    "sed -i '%ld' %f",
    "echo %n >> %f",
    "seq %n1 %n9 > %f",
    "rm -f %f",
    "chmod +x %f",
];
/// Many fail, which is part of the game.
const COMMANDS: &[&str] = &[
    "git add -A",
    "git add -A && git commit%q -m 'Step %n'",
    "git add -A && git commit%q -m 'Step %n'",
    "git add %p",
    "git add -u",
    "git add -f %f",
    "git -C src add .",
    "git commit%q -m 'Step %n'",
    "git commit%q -am 'Step %n'",
    "git commit%q -m 'Step %n' %f",
    "git commit%q --amend --no-edit",
    "git mv %f %f",
    "git rm%q %f",
    "git rm%q -rf %p",
    "git rm%q --cached %f",
    "git checkout%q -- %p",
    "git checkout%q %b -- %p",
    "git checkout%q %b",
    "git checkout%q -f %b",
    "git checkout%q -b %b",
    "git switch%q %b",
    "git restore %p",
    "git restore --staged %p",
    "git restore --source HEAD~1 --staged --worktree %p",
    "git reset%q",
    "git reset%q -- %p",
    "git reset%q --hard",
    "git reset%q --hard %b",
    "git reset%q --soft HEAD~1",
    "git reset%q HEAD~1",
    "git clean%q -fd",
    "git clean%q -fdx",
    "git stash%q",
    "git stash%q -u",
    "git stash push%q -- %p",
    "git stash push%q --keep-index",
    "git stash pop%q",
    "git stash pop%q",
    "git stash apply%q",
    "git stash drop%q",
    "git merge%q --no-edit %b",
    "git merge --abort",
    "git rebase%q %b",
    "git rebase --abort",
    "git cherry-pick %b",
    "git revert --no-edit HEAD",
    "git diff > ../own.patch && git checkout -- . && git apply ../own.patch",
    "git diff HEAD > ../own.patch; git apply -R ../own.patch",
    "git show HEAD:%f > copy.txt",
];

/// A small generator of our own, so that a seed means the same commands for ever.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn command(&mut self) -> String {
        let template = if self.below(5) < 2 {
            self.pick(EDITS).to_owned()
        } else {
            format!("{}{}", self.pick(COMMANDS), self.pick(ENDINGS))
        };
        let number = (100 + self.below(9_900)).to_string();
        let mut parts = template.split('%');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |text, part| {
            let value = match &part[..1] {
                "f" => self.pick(FILES).to_owned(),
                "p" => self.pick(PLACES).to_owned(),
                "b" => self.pick(BRANCHES).to_owned(),
                "l" => (1 + self.below(20)).to_string(),
                "q" => self.pick(&["", "", " -q"]).to_owned(),
                _ => number.clone(),
            };
            text + &value + &part[1..]
        })
    }

    fn call(&mut self) -> String {
        let first = self.command();
        if self.below(4) == 0 {
            format!("{first}{}{}", self.pick(&[" && ", "; "]), self.command())
        } else {
            first
        }
    }
}

fn play(seed: u64, given: Given) -> Tally {
    let (mut dice, mut twin) = (Dice(seed), Twin::new(given));
    for _ in 0..16 {
        twin.run(&dice.call());
    }
    let tally = twin.tally;
    twin.replay(
        (given == Given::Repository).then_some(if seed.is_multiple_of(2) {
            "start.git"
        } else {
            "work"
        }),
    );
    tally
}

/// The seeds that `GIT_SEEDS` names, or else a few.
fn chosen_seeds() -> Range<u64> {
    let seeds = std::env::var("GIT_SEEDS").unwrap_or("0..12".into());
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// The seeds that `known-failures.txt` lists for this kind of start.
fn known_failures(given: Given) -> BTreeSet<u64> {
    let kind = match given {
        Given::Repository => " with-repository",
        Given::FilesOnly => " without-repository",
    };
    let list = std::fs::read_to_string(fixture("known-failures.txt")).unwrap();
    list.lines()
        .filter_map(|line| line.strip_prefix("git-history ")?.strip_suffix(kind))
        .map(|seed| seed.parse().unwrap())
        .collect()
}

/// Plays each seed. Exactly the known failures must fail, and the model must vouch for a fair share
/// of the files, since doubting everything would never be wrong.
fn assert_agreement(seeds: Range<u64>, given: Given) {
    let (mut total, mut failed) = (Tally::default(), BTreeSet::new());
    for seed in seeds.clone() {
        match std::panic::catch_unwind(|| play(seed, given)) {
            Ok(tally) => {
                total.files += tally.files;
                total.vouched += tally.vouched;
            }
            Err(_) => {
                println!("Seed {seed} failed.");
                failed.insert(seed);
            }
        }
    }
    println!(
        "{given:?}: vouched for {} of {} files",
        total.vouched, total.files
    );
    let mut known = known_failures(given);
    known.retain(|seed| seeds.contains(seed));
    assert_eq!(
        failed, known,
        "the seeds that failed are not those in known-failures.txt"
    );
    let least_percent = match given {
        Given::Repository => 80,
        Given::FilesOnly => 40,
    };
    assert!(total.vouched * 100 > total.files * least_percent);
}

#[test]
fn with_a_repository_the_model_agrees_with_git() {
    with_temporary_home(|| assert_agreement(chosen_seeds(), Given::Repository));
}

#[test]
fn without_a_repository_the_model_agrees_with_git() {
    with_temporary_home(|| assert_agreement(chosen_seeds(), Given::FilesOnly));
}

#[test]
#[ignore = "it takes minutes"]
fn two_hundred_histories_agree_with_git() {
    with_temporary_home(|| {
        assert_agreement(1000..1200, Given::Repository);
        assert_agreement(1000..1200, Given::FilesOnly);
    });
}

#[test]
fn seeds_that_once_failed_agree_with_git() {
    with_temporary_home(|| {
        // A missing file in doubt, a stash that broke off, silent failures, and `rm` and `commit` of named files.
        for seed in [47, 75, 84, 131, 168, 220, 316] {
            assert!(play(seed, Given::Repository).vouched > 0);
        }
        // Files that a forced move or an unknown commit may have taken away or brought back.
        for (seed, given) in [
            (150, Given::Repository),
            (458, Given::Repository),
            (344, Given::FilesOnly),
            (398, Given::FilesOnly),
            (408, Given::FilesOnly),
            (450, Given::FilesOnly),
        ] {
            assert!(play(seed, given).vouched > 0);
        }
        // An error of `restore` beside a `checkout`, and the revert of an amended unknown commit.
        for (seed, given) in [(5107, Given::Repository), (5775, Given::FilesOnly)] {
            assert!(play(seed, given).vouched > 0);
        }
    });
}
