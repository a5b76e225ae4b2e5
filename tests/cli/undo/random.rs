//! Whatever the work, the loss and the later edits: `undo` keeps all that was on the disk, and
//! `--revert` gives back the state before it. The same holds when either is killed.
//!
//! `UNDO_SEEDS` and `UNDO_KILLS` set the number of scenes and of kills.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::scene::{COMMIT_LATER, Session, journals, lines, shop_with, state, undo};
use crate::harness::Sandbox;
use crate::salvage::scene::footprint;

const TRACKED: [&str; 5] = [
    "a.txt",
    "b.txt",
    "src/c.txt",
    "src/d e.txt",
    "src/deep/é.txt",
];
const NEW: [&str; 3] = ["f.txt", "new/g.txt", "new/deep/h.txt"];
/// Only the user's own typing has this word.
const TYPED: &str = "typed";

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[derive(PartialEq)]
enum Ending {
    Killed,
    /// With the time that it took from its first write on.
    Finished(Duration),
    NothingSeen,
}

struct Scene {
    sandbox: Sandbox,
    random: TestRng,
    /// Makes every new line unlike all others.
    edits: usize,
    /// The text that the session left in each file.
    work: BTreeMap<&'static str, String>,
}

impl Scene {
    fn new(seed: u64) -> Self {
        let mut scene = Self {
            sandbox: shop_with(&TRACKED),
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)),
            edits: 0,
            work: BTreeMap::new(),
        };
        scene.work_and_lose_it();
        for _ in 0..scene.below(7) {
            scene.edit_by_hand();
        }
        scene
    }

    fn below(&mut self, end: usize) -> usize {
        self.random.next_u32() as usize % end
    }

    fn any_path(&mut self) -> &'static str {
        let index = self.below(TRACKED.len() + NEW.len());
        TRACKED.iter().chain(&NEW).nth(index).unwrap()
    }

    fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.sandbox.path("shop").join(path)).ok()
    }

    /// `text` with new lines at a random place, perhaps instead of some old ones.
    fn edited(&mut self, text: &str, author: &str, most: usize) -> String {
        self.edits += 1;
        let added = lines(&format!("{author} {}", self.edits), 1 + self.below(most));
        let mut all: Vec<&str> = text.split_inclusive('\n').collect();
        let start = self.below(all.len() + 1);
        let end = all.len().min(start + self.below(3));
        all.splice(start..end, [added.as_str()]);
        all.concat()
    }

    fn work_and_lose_it(&mut self) {
        let mut writes = Vec::new();
        for _ in 0..2 + self.below(8) {
            let path = self.any_path();
            let old = self.work.get(path).cloned().or_else(|| self.text(path));
            let new = self.edited(&old.unwrap_or_default(), "work", 25);
            self.work.insert(path, new.clone());
            writes.push((path, new));
        }
        let (kind, victim) = (self.below(9), writes[0].0);
        let mut session = Session::new(&self.sandbox, "shop");
        for (path, text) in &writes {
            session.write(path, text);
        }
        match kind {
            0 => drop(session.bash("git reset --hard")),
            1 => drop(session.bash(&format!(
                "chmod +x '{victim}'; git add -A; git reset --hard"
            ))),
            2 => drop(session.bash("git checkout . && git clean -fd")),
            3 => drop(session.bash("git stash -u").bash("git stash drop")),
            4 => drop(session.bash("rm -rf src new")),
            5 => drop(session.bash(&format!(": > '{victim}'"))),
            6 => drop(session.write(victim, "stub\n")),
            7 => drop(session.by_hand("git reset -q --hard; git clean -qfd")),
            _ => drop(session.bash("git restore .")),
        }
    }

    fn type_somewhere(&mut self) {
        let path = self.any_path();
        let place = self.sandbox.path("shop").join(path);
        if !place.is_symlink() && !place.is_dir() {
            let text = self.edited(&self.text(path).unwrap_or_default(), TYPED, 3);
            self.sandbox.write(place, text);
        }
    }

    fn edit_by_hand(&mut self) {
        let script = match self.below(14) {
            0 => "rm -rf \"$file\"",
            1 => "chmod 700 \"$file\" || true",
            2 => COMMIT_LATER,
            3 => "rm -rf \"$file\"; printf 'typed\\0' > \"$file\"",
            4 => "rm -rf \"$file\"; ln -s ~/outside \"$file\"",
            5 => "rm -rf \"$file\"; mkdir \"$file\"; echo typed > \"$file/inner\"",
            _ => return self.type_somewhere(),
        };
        let path = self.any_path();
        self.sandbox.sh(&format!(
            "cd shop; file='{path}'; mkdir -p \"$(dirname \"$file\")\"; {script}"
        ));
    }

    /// The bytes of each regular file.
    fn texts(&self) -> BTreeMap<String, String> {
        let is_file = |path: &String| {
            let place = self.sandbox.path("shop").join(path);
            place.is_file() && !place.is_symlink()
        };
        let paths = state(&self.sandbox).into_keys();
        paths
            .map(|path| path.to_str().unwrap().to_owned())
            .filter(|path| is_file(path) && !path.contains(".ccrecover-tmp-"))
            .map(|path| (path.clone(), self.text(&path).unwrap()))
            .collect()
    }

    #[track_caller]
    fn assert_keeps_typing(&self, earlier: &BTreeMap<String, String>) {
        for (path, old) in earlier {
            let new = self.text(path).unwrap_or_default();
            for line in old.lines().filter(|line| line.starts_with(TYPED)) {
                assert!(
                    new.lines().any(|kept| kept == line),
                    "{path} lost {line:?}:\n{new}"
                );
            }
        }
    }

    /// Any other line may go only if the recovered work itself was without it.
    #[track_caller]
    fn assert_keeps_everything(&self, earlier: &BTreeMap<String, String>) {
        self.assert_keeps_typing(earlier);
        for (path, old) in earlier {
            let new = self.text(path).unwrap_or_else(|| panic!("{path} is gone"));
            let Some(work) = self.work.get(path.as_str()) else {
                assert_eq!(new, *old, "{path} was not part of the loss");
                continue;
            };
            for line in old
                .lines()
                .filter(|line| work.lines().any(|own| own == *line))
            {
                assert!(
                    new.lines().any(|kept| kept == line),
                    "{path} lost {line:?}:\n{new}"
                );
            }
        }
    }

    fn revert_all(&self) {
        loop {
            let run = undo(&self.sandbox, &["--revert", "--yes"]);
            if run.code == 2 {
                return assert!(run.stderr.contains("no undo to take back"), "{run:#?}");
            }
        }
    }

    /// Runs `undo`, and kills it `delay` after it has begun to save.
    fn run_until(&self, flags: &[&str], delay: Duration) -> Ending {
        let lock = journals(&self.sandbox).join("lock");
        let _ = fs::remove_file(&lock);
        let mut command = self
            .sandbox
            .ccrecover(&[&["undo", "--project", "shop", "--yes"], flags].concat());
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut began: Option<Instant> = None;
        while child.try_wait().unwrap().is_none() {
            began = began.or_else(|| lock.exists().then(Instant::now));
            if began.is_some_and(|began| began.elapsed() >= delay) {
                child.kill().unwrap();
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        match (child.wait().unwrap().code(), began) {
            (None, _) => Ending::Killed,
            (_, Some(began)) => Ending::Finished(began.elapsed()),
            (_, None) => Ending::NothingSeen,
        }
    }

    /// Whether the newest journal says that its run did not end.
    fn is_interrupted(&self) -> bool {
        let entries = journals(&self.sandbox).read_dir().unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        let newest = paths
            .filter(|path| path.extension().is_some_and(|it| it == "json"))
            .max();
        newest.is_some_and(|path| self.sandbox.read(path).contains("\"finished\": false"))
    }
}

#[test]
fn undo_keeps_what_was_on_the_disk_and_revert_gives_it_back() {
    let mut actions: BTreeMap<String, usize> = BTreeMap::new();
    for seed in 0..setting("UNDO_SEEDS", 16) {
        println!("seed {seed}");
        let mut scene = Scene::new(seed);
        let (before, texts) = (state(&scene.sandbox), scene.texts());
        let git = footprint(&scene.sandbox, &["shop/.git"]);
        let run = undo(&scene.sandbox, &["--yes", "--json"]);
        assert!(run.code < 2, "{run:#?}");
        scene.assert_keeps_everything(&texts);
        assert_eq!(footprint(&scene.sandbox, &["shop/.git"]), git);
        assert!(!scene.sandbox.path("outside").exists());
        for file in run.json()["files"].as_array().unwrap() {
            let field = |name: &str| file[name].as_str();
            let (path, action) = (field("path").unwrap(), field("action").unwrap());
            *actions.entry(action.to_owned()).or_default() += 1;
            if let Some(work) = scene
                .work
                .get(path)
                .filter(|_| !["blocked", "gone"].contains(&action))
            {
                let back = scene.text(field("beside").unwrap_or(path)).unwrap();
                let mut lost = work.lines().filter(|line| line.starts_with("work"));
                let was_kept_before =
                    |line: &str| texts.get(path).is_some_and(|old| old.contains(line));
                assert!(
                    lost.all(|line| back.contains(line) || was_kept_before(line)),
                    "{path}:\n{back}"
                );
            }
        }
        scene.revert_all();
        assert_eq!(state(&scene.sandbox), before);

        undo(&scene.sandbox, &["--yes"]);
        scene.type_somewhere();
        scene.type_somewhere();
        let texts = scene.texts();
        scene.revert_all();
        scene.assert_keeps_typing(&texts);
    }
    println!("{actions:?}");
    assert!(
        ["restore", "merge"]
            .iter()
            .all(|action| actions.contains_key(*action))
    );
}

#[test]
fn a_killed_undo_or_revert_loses_nothing() {
    const KILLS_IN_A_SCENE: u64 = 5;
    let (wanted, mut kills, mut interrupted) = (setting("UNDO_KILLS", 20), 0, 0);
    for seed in 1000..1000 + wanted * 4 {
        println!("seed {seed}");
        let mut scene = Scene::new(seed);
        let Ending::Finished(window) = scene.run_until(&[], Duration::MAX) else {
            continue;
        };
        scene.revert_all();
        for _ in 0..KILLS_IN_A_SCENE {
            fs::remove_dir_all(journals(&scene.sandbox)).unwrap_or_default();
            let (before, texts) = (state(&scene.sandbox), scene.texts());
            let flags: &[&str] = if scene.below(3) == 0 {
                &["--revert"]
            } else {
                &[]
            };
            if !flags.is_empty() {
                undo(&scene.sandbox, &["--yes"]);
            }
            let delay = window * scene.below(100) as u32 / 110;
            if scene.run_until(flags, delay) != Ending::Killed {
                scene.revert_all();
                assert_eq!(state(&scene.sandbox), before);
                continue;
            }
            kills += 1;
            interrupted += u64::from(scene.is_interrupted());
            scene.assert_keeps_everything(&texts);

            let types = scene.below(4) == 0;
            if types {
                scene.type_somewhere();
            }
            let texts = scene.texts();
            if flags.is_empty() && scene.below(2) == 0 {
                let finished = undo(&scene.sandbox, &["--yes"]);
                assert!(
                    finished.code < 2 && !scene.is_interrupted(),
                    "{finished:#?}"
                );
            }
            scene.revert_all();
            scene.assert_keeps_typing(&texts);
            if types {
                break;
            }
            assert_eq!(state(&scene.sandbox), before);
        }
        if kills >= wanted {
            break;
        }
    }
    println!("{kills} kills, {interrupted} of them between the journal and its end");
    assert!(kills >= wanted && interrupted > 0);
}
