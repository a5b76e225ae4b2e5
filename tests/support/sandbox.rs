//! A temporary home for tests, with nothing inherited but PATH.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub struct Sandbox {
    _directory: tempfile::TempDir,
    /// HOME, and the directory that commands start in.
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let run = Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert!(!run.stderr.contains("panicked at"), "{}", run.stderr);
        run
    }
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("claude/projects")).unwrap();
        fs::write(
            root.join(".gitconfig"),
            "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        Self {
            _directory: directory,
            root,
        }
    }

    /// A sandbox that holds `fixtures/<archive>`, unpacked.
    pub fn unpack(archive: &str) -> Self {
        let sandbox = Self::new();
        let file = fs::File::open(fixture(archive)).unwrap();
        tar::Archive::new(flate2::read::GzDecoder::new(file))
            .unpack(&sandbox.root)
            .unwrap();
        sandbox
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Any program, confined to this sandbox's home.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", &self.root)
            .env("TZ", "UTC")
            .env("LANG", "C.UTF-8")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(&self.root).stdin(Stdio::null());
        command
    }

    /// Runs a bash script that must succeed, and returns what it printed.
    pub fn sh(&self, script: &str) -> String {
        let run = Run::from(self.program("bash").args(["-ec", script]).output().unwrap());
        assert_eq!(run.code, 0, "{script}\n{}", run.stderr);
        run.stdout.trim_end().to_owned()
    }

    /// What a user would see, with this sandbox's path as `~`, for snapshots.
    pub fn screen(&self, run: &Run) -> String {
        format!("{}{}[exit {}]", run.stderr, run.stdout, run.code)
            .replace(self.root.to_str().unwrap(), "~")
    }
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(path)
}

/// Runs `test` in a new process whose home is a sandbox. Every test that calls the library needs
/// this, because the library reads the environment and git's configuration.
pub fn with_temporary_home(test: impl FnOnce()) {
    const IS_INSIDE: &str = "CCRECOVER_TEST_INSIDE_SANDBOX";
    if std::env::var_os(IS_INSIDE).is_some() {
        return test();
    }
    let sandbox = Sandbox::new();
    // The test runner names each thread after its test.
    let name = std::thread::current().name().unwrap().to_owned();
    let output = sandbox
        .program(std::env::current_exe().unwrap().to_str().unwrap())
        .args([&name, "--exact", "--include-ignored", "--nocapture"])
        .envs(std::env::vars_os().filter(|(name, _)| name == "GIT_SEEDS"))
        .env(IS_INSIDE, "1")
        .env("TMPDIR", &sandbox.root)
        .output()
        .unwrap();
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    assert!(
        output.status.success() && printed.contains(" 1 passed"),
        "{printed}"
    );
    println!("{printed}");
}
