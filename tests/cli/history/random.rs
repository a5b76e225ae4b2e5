//! Seeded random sessions. Real bash gives each state, and real git applies the patch.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{SECOND, THIRD, overwrite, repository};
use crate::harness::Sandbox;
use crate::support::story::Story;

const NAMES: [&str; 7] = [
    "a.txt",
    "b.txt",
    "src/c.txt",
    "d e.txt",
    "é\"f.txt",
    "src/g\th",
    "data",
];
const SETUP: &str = r"mkdir src; touch src/keep; seq 20 > a.txt; printf 'x\r\ny' > 'd e.txt'; printf 'a\0\377b' > data";

/// A kind of call, two files, and new text.
type Step = (u8, usize, usize, String);

fn session() -> impl Strategy<Value = Vec<Step>> {
    let text = "([a-c +@\\\\é-]{0,4}\n){0,6}[a-c]?";
    prop::collection::vec((0..10_u8, 0..NAMES.len(), 0..NAMES.len(), text), 1..10)
}

/// Does the steps in `shop`, and records them in `story`.
fn play(steps: &[Step], story: &mut Story, sandbox: &Sandbox) {
    story.prompt("Work").bash("true");
    for (kind, file, other, text) in steps {
        let (name, other) = (NAMES[*file], NAMES[*other]);
        let place = sandbox.path("shop").join(name);
        let Ok(bytes) = fs::read(&place) else {
            story.write(name, text);
            fs::write(place, text).unwrap();
            continue;
        };
        let old = String::from_utf8(bytes)
            .ok()
            .filter(|old| !old.contains(['\r', '\0']));
        let command = match (kind, old) {
            (0, Some(old)) => {
                overwrite(story, name, &old, text);
                fs::write(place, text).unwrap();
                continue;
            }
            (1 | 2, Some(old)) if old.matches("1\n12").count() == 1 => {
                let new = format!("1\n{text}.");
                story.edit(name, "1\n12", &new);
                fs::write(place, old.replace("1\n12", &new)).unwrap();
                continue;
            }
            // Without the `rm`, nothing would show that the target is no folder.
            (3 | 4, _) if name != other => format!("rm -rf '{other}'; mv '{name}' '{other}'"),
            (5, _) if name != other => format!("rm -rf '{other}'; cp '{name}' '{other}'"),
            (6, _) => format!("rm '{name}'"),
            (7, _) => format!("chmod +x '{name}'"),
            (8, _) => format!("rm -rf link; ln -s '{name}' link"),
            _ => format!("printf %s '{text}' >> '{name}'"),
        };
        sandbox.sh(&format!("cd shop; {command}"));
        story.bash(&command);
    }
    story.save(sandbox);
}

/// Each file's kind and content.
fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let entries = walkdir::WalkDir::new(folder).into_iter();
    let mut files = BTreeMap::new();
    for entry in entries
        .filter_entry(|it| it.file_name() != ".git")
        .map(Result::unwrap)
    {
        let (path, metadata) = (entry.path(), entry.path().symlink_metadata().unwrap());
        let description = match fs::read_link(path) {
            _ if metadata.is_dir() => continue,
            Ok(target) => format!("link {target:?}"),
            Err(_) => {
                let run_bit = metadata.permissions().mode() & 0o100;
                format!("{run_bit:o} {}", fs::read(path).unwrap().escape_ascii())
            }
        };
        files.insert(path.strip_prefix(folder).unwrap().to_owned(), description);
    }
    files
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(13), failure_persistence: None, max_shrink_iters: 40, ..Config::default() })]

    #[test]
    fn a_sessions_patch_turns_the_state_before_into_the_state_after(
        (earlier, own, later) in (session(), session(), session()),
    ) {
        let sandbox = Sandbox::new();
        let mut story = repository(&sandbox, "shop", SETUP);
        play(&earlier, &mut story, &sandbox);
        sandbox.sh("cp -a shop before");
        story = story.next(SECOND);
        play(&own, &mut story, &sandbox);
        let after = tree(&sandbox.path("shop"));
        play(&later, &mut story.next(THIRD), &sandbox);

        let output = sandbox.ccrecover(&["diff", "--session", SECOND]).output().unwrap();
        prop_assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        sandbox.write("session.patch", output.stdout);
        sandbox.sh("cd before; git apply --allow-empty --whitespace=nowarn ../session.patch");
        prop_assert_eq!(tree(&sandbox.path("before")), after);
    }
}
