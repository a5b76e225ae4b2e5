//! The answer that the model got to a command or a patch, in each release's wording.

use serde_json::Value;

use crate::base::text::pattern;
use crate::facts::Ending;

/// Codex keeps about 1 MiB of a process's output, and some releases drop the rest without a mark.
const LONGEST_SURELY_WHOLE_OUTPUT: usize = 500_000;

#[derive(Clone)]
pub struct Output {
    pub ending: Ending,
    pub text: String,
    pub is_whole: bool,
    /// The number by which later calls ask about a command that is still running.
    pub process: Option<u64>,
}

impl Output {
    /// For a call whose answer is missing, or says nothing of how it went.
    pub fn unknown() -> Self {
        Self {
            ending: Ending::Unfinished,
            text: String::new(),
            is_whole: false,
            process: None,
        }
    }

    pub fn exited(code: Option<i64>, text: &str) -> Self {
        let ending = match code {
            Some(0) => Ending::Succeeded,
            // A timeout, or a signal.
            None | Some(..0 | 124 | 130 | 137 | 143) => Ending::Unfinished,
            Some(_) => Ending::Failed,
        };
        Self::ended(ending, text)
    }

    pub fn ended(ending: Ending, text: &str) -> Self {
        let cut = pattern!(
            r"(?m)\d \w+ truncated…|\[\.\.\. (?:omitted|removed|output truncated)|truncated for persistence|\d bytes omitted|^Total output lines: \d|^Warning: truncated output"
        );
        Self {
            ending,
            text: text.to_owned(),
            is_whole: text.len() <= LONGEST_SURELY_WHOLE_OUTPUT && !cut.is_match(text),
            process: None,
        }
    }

    /// `None` if the call was refused, so that nothing ran.
    pub fn parse(answer: &str) -> Option<Self> {
        if let Some((header, text)) = answer.split_once("\nOutput:")
            && pattern!(r"^(?:Chunk ID|Command|Exit code|Wall time)").is_match(header)
        {
            return Self::after_header(header, text.strip_prefix('\n').unwrap_or(text));
        }
        Self::of_json(answer).or_else(|| Self::without_status(answer))
    }

    fn of_json(answer: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(answer).ok()?;
        let code = json["metadata"]["exit_code"].as_i64();
        Some(Self::exited(code, json["output"].as_str()?))
    }

    fn without_status(answer: &str) -> Option<Self> {
        if is_refusal(answer) {
            return None;
        }
        // The command ran, and failed when the sandbox stopped it.
        if pattern!(r"^\w+ failed for (?s:.*)Sandbox\(?Denied").is_match(answer) {
            return Some(Self {
                is_whole: false,
                ..Self::ended(Ending::Failed, answer)
            });
        }
        Some(Self::unknown())
    }

    fn after_header(header: &str, text: &str) -> Option<Self> {
        let code = pattern!(r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)$")
            .captures(header)
            .and_then(|found| found[1].parse().ok());
        let process = pattern!(r"(?m)^Process running with session ID (\d+)$")
            .captures(header)
            .and_then(|found| found[1].parse().ok());
        if code.is_none() && process.is_none() {
            // A patch that was sent as a command has its own answer inside the command's.
            return Self::of_json(text).or_else(|| Self::without_status(text));
        }
        let mut output = Self::exited(code, text);
        output.is_whole &= !header.contains("Total output lines");
        output.process = process;
        Some(output)
    }

    /// Adds what a running command has printed since, and how it stands now.
    pub fn continue_with(&mut self, later: Self) {
        self.text.push_str(&later.text);
        self.is_whole &= later.is_whole;
        (self.ending, self.process) = (later.ending, later.process);
    }
}

/// Whether Codex or the user turned a call down before it changed anything.
pub fn is_refusal(answer: &str) -> bool {
    pattern!(
        r"(?m)^(?:apply_patch verification failed|error: [A-Z]\w+[({]|failed to parse function|unsupported (?:custom tool )?call|(?:patch|exec command) rejected|approval policy is)|^\w+ failed for .*Rejected\("
    )
    .is_match(answer)
}
