//! What is fuzzed. The targets call private code, so they are compiled as a module of the
//! ccrecover crate: for its unit tests, and under `--cfg fuzzing`.

mod bundle;
mod codex;
mod diff;
mod editor;
mod fixtures;
mod formatters;
mod powershell;
mod reads;
mod receipt;
mod session;
mod shell;
mod texts;
mod transcript;

pub struct Target {
    pub name: &'static str,
    /// Takes any bytes, and returns whether they got past the parser.
    pub run: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [Target; 12] = [
    Target {
        name: "transcript",
        run: transcript::run,
        seeds: transcript::seeds,
    },
    Target {
        name: "session",
        run: session::run,
        seeds: session::seeds,
    },
    Target {
        name: "reads",
        run: reads::run,
        seeds: reads::seeds,
    },
    Target {
        name: "diff",
        run: diff::run,
        seeds: diff::seeds,
    },
    Target {
        name: "shell",
        run: shell::run,
        seeds: shell::seeds,
    },
    Target {
        name: "bundle",
        run: bundle::run,
        seeds: bundle::seeds,
    },
    Target {
        name: "receipt",
        run: receipt::run,
        seeds: receipt::seeds,
    },
    Target {
        name: "powershell",
        run: powershell::run,
        seeds: powershell::seeds,
    },
    Target {
        name: "codex",
        run: codex::run,
        seeds: codex::seeds,
    },
    Target {
        name: "editor",
        run: editor::run,
        seeds: editor::seeds,
    },
    Target {
        name: "formatters",
        run: formatters::run,
        seeds: formatters::seeds,
    },
    Target {
        name: "texts",
        run: texts::run,
        seeds: texts::seeds,
    },
];

/// Runs what is set up on first use, so that it does not count as coverage of the first input.
#[cfg(fuzzing)]
pub fn warm_up() {
    shell::run(b"sort notes.txt");
}

/// Parts one step of an input from the next, and one field of a step from the next.
const STEP: &str = "\x1e";
const FIELD: &str = "\x1f";

/// The first `N` fields of a step. Those that it lacks are empty.
fn fields<const N: usize>(step: &str) -> [&str; N] {
    let mut fields = step.split(FIELD);
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}

#[test]
fn each_target_gets_a_seed_past_its_parser() {
    crate::test_support::sandbox::with_temporary_home(|| {
        for target in &TARGETS {
            let is_reached = (target.seeds)().iter().any(|seed| (target.run)(seed));
            assert!(is_reached, "{}", target.name);
        }
    });
}
