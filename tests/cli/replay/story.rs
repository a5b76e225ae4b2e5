//! Replays a small transcript with the real program.

use serde_json::Value;

use crate::harness::{Run, Sandbox};
pub use crate::support::story::{PROJECT, Story};

impl Story {
    /// Saves it in a new sandbox and replays it there.
    pub fn replay(&self, flags: &[&str]) -> Replayed {
        self.replay_in(Sandbox::new(), flags)
    }

    pub fn replay_in(&self, sandbox: Sandbox, flags: &[&str]) -> Replayed {
        self.save(&sandbox);
        Replayed::of(sandbox, &[&["--project", &self.cwd], flags].concat())
    }
}

/// A replay into `out`, with its JSON report.
pub struct Replayed {
    pub sandbox: Sandbox,
    pub run: Run,
    pub report: Value,
}

impl Replayed {
    pub fn of(sandbox: Sandbox, arguments: &[&str]) -> Self {
        let run = sandbox.run(&[&["replay", "--json", "--out", "out"], arguments].concat());
        Self {
            report: run.json(),
            sandbox,
            run,
        }
    }

    /// The report's entry for a file; null if it is not listed.
    pub fn file(&self, path: &str) -> &Value {
        let files = self.report["files"]
            .as_array()
            .unwrap_or_else(|| panic!("{:#?}", self.run));
        files
            .iter()
            .find(|file| file["path"] == path)
            .unwrap_or(&Value::Null)
    }

    pub fn status(&self, path: &str) -> &str {
        self.file(path)["status"].as_str().unwrap_or("unlisted")
    }

    pub fn text(&self, path: &str) -> String {
        self.sandbox.read(format!("out/{path}"))
    }

    /// The text of a file that must be exact.
    #[track_caller]
    pub fn exact(&self, path: &str) -> String {
        assert_eq!(self.status(path), "exact", "{path}: {:#}", self.file(path));
        self.text(path)
    }
}
