//! Reads what git printed.

use serde::{Deserialize, Serialize};

use crate::base::text::pattern;

/// A commit as some output named it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Logged {
    pub id: String,
    pub subject: String,
}

/// The commits that `git log` output names, in either its one-line or its usual form.
pub fn commits_in(output: &str) -> Vec<Logged> {
    let entry = pattern!(
        r"(?m)^(?:\* )?([0-9a-f]{7,64}) (?:\((?:HEAD|origin/|tag: )[^)\n]*\) )?(.+)|^commit ([0-9a-f]{40,64}).*\n(?:\w+:.*\n)+\n    (.+)"
    );
    let logged = |found: regex::Captures<'_>| {
        let (id, subject) = found
            .get(1)
            .zip(found.get(2))
            .or(found.get(3).zip(found.get(4)))?;
        Some(Logged {
            id: id.as_str().to_owned(),
            subject: subject.as_str().trim_end().to_owned(),
        })
    };
    entry.captures_iter(output).filter_map(logged).collect()
}

/// The commits that `git commit` reported making, as in `[main 1a2b3c4] Subject`.
pub fn made_commits_in(output: &str) -> Vec<Logged> {
    let entry =
        pattern!(r"(?m)^\[(?:detached HEAD|\S+)(?: \(root-commit\))? ([0-9a-f]{7,64})\] ?(.*)");
    entry
        .captures_iter(output)
        .map(|found| Logged {
            id: found[1].to_owned(),
            subject: found[2].trim_end().to_owned(),
        })
        .collect()
}
