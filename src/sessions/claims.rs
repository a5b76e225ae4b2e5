//! What a transcript says was written and committed. `reconcile` checks it against git.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::Time;
use super::ending::Ending;
use super::summary::{CommitCall, TranscriptSummary};

/// What one conversation says that it did.
pub(super) struct Claims {
    pub agent: Option<String>,
    pub cwd: Option<String>,
    pub written: BTreeMap<String, Time>,
    pub last_commit: Option<CommitCall>,
    pub commit_claim: Option<CommitClaim>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum CommitClaim {
    Committed,
    Commit(String),
}

impl Claims {
    pub fn new(
        agent: Option<String>,
        cwd: Option<String>,
        summary: TranscriptSummary,
        ending: &Ending,
    ) -> Self {
        Self {
            agent,
            cwd,
            written: summary.written,
            last_commit: summary.last_commit,
            commit_claim: commit_claim(&ending.answer),
        }
    }

    pub fn directories(&self) -> impl Iterator<Item = &String> {
        self.cwd
            .iter()
            .chain(self.last_commit.iter().flat_map(|commit| &commit.cwd))
    }
}

/// What a final answer says of a commit. Only plain statements count: a false alarm costs trust.
fn commit_claim(answer: &str) -> Option<CommitClaim> {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let statement = r"(?m)(?:^|[.!] )Committed\b|\b(?:I|I've|I have|and) committed\b";
        Regex::new(&format!(
            r"(?:{statement})(?:[^.\n]{{0,60}}?\b([0-9a-f]{{7,40}})\b)?"
        ))
        .expect("a fixed pattern")
    });
    let sentences = answer
        .split_inclusive(['.', '\n'])
        .filter(|sentence| sentence.contains("ommitted"));
    let hedged = |sentence: &&str| {
        ["not ", "n't ", "if ", "If ", "nothing"]
            .iter()
            .any(|word| sentence.contains(word))
    };
    let found = sentences
        .filter(|it| !hedged(it))
        .find_map(|it| STATEMENT.captures(it.trim_start()))?;
    Some(found.get(1).map_or(CommitClaim::Committed, |id| {
        CommitClaim::Commit(id.as_str().to_owned())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_statement_claims_a_commit() {
        assert_eq!(
            commit_claim("Done. Committed as `1a2b3c4`."),
            Some(CommitClaim::Commit("1a2b3c4".into()))
        );
        assert_eq!(
            commit_claim("I fixed the bug and committed it."),
            Some(CommitClaim::Committed)
        );
        for answer in [
            "Nothing is committed yet.",
            "I have not staged and committed it.",
            "It is uncommitted.",
        ] {
            assert_eq!(commit_claim(answer), None, "{answer}");
        }
    }
}
