//! Bash and PowerShell calls: whether and how they ended, and what their results recorded.

use serde::Deserialize;

use super::json::lenient;
use super::transcript::calls::{ToolResult, ToolUse};
use super::version::ClientVersion;
use super::{approved_sed, quoting};
use crate::base::patch::Hunk;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::{Command, Ending, FileDiff, RecordedDiff};

/// The client cuts output at 30,000 characters.
const LONGEST_SURELY_WHOLE_OUTPUT: usize = 29_000;
/// The client lists at most this many files in `changedFiles`.
const MOST_NAMED_FILES: usize = 200;

#[derive(Deserialize)]
struct Input {
    command: String,
    #[serde(default, deserialize_with = "crate::facts::loose_bool")]
    run_in_background: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    stdout: Option<String>,
    stderr: Option<String>,
    interrupted: Option<bool>,
    background_task_id: Option<String>,
    return_code_interpretation: Option<String>,
    persisted_output_path: Option<String>,
    bash_edit_diff: Option<Diff>,
    /// Our own mark on the result of a `!` command whose output cannot be read with certainty.
    is_ambiguous: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Diff {
    files: Vec<DiffFile>,
    changed_files: Vec<String>,
    screened: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DiffFile {
    file_path: String,
    hunks: Vec<Hunk>,
    created: bool,
    deleted: bool,
}

/// False for a command that only went to the background because it took too long.
pub fn asks_for_background(request: &ToolUse) -> bool {
    let input: Option<Input> = lenient(&request.input);
    request.name == "Monitor" || input.is_some_and(|input| input.run_in_background)
}

/// `None` for a command that never ran. `resolve` reads a path from where the command left the
/// shell.
pub fn command(
    request: &ToolUse,
    answer: Option<&ToolResult>,
    resolve: impl Fn(&str) -> AbsPath,
) -> Option<Command> {
    let input: Input = lenient(&request.input)?;
    let text = answer.map_or("", |answer| answer.text());
    let detail: Detail = answer
        .and_then(|answer| lenient(answer.detail.as_ref()?))
        .unwrap_or_default();
    let ending = match answer {
        None => Ending::Unfinished,
        Some(answer) if answer.is_error => failure(answer)?,
        Some(_)
            if input.run_in_background
                || request.name == "Monitor"
                || is_still_running(text, &detail) =>
        {
            Ending::Unfinished
        }
        // The client passes a "no match" from grep or diff as a success.
        Some(_) if request.name == "Typed" || detail.return_code_interpretation.is_some() => {
            Ending::Ended
        }
        Some(_)
            if detail.stdout.is_none()
                && pattern!(r"\b(grep|rg|diff|find|test)\b[^;&\n]*$|\]\s*$")
                    .is_match(&input.command) =>
        {
            Ending::Ended
        }
        Some(_) => Ending::Succeeded,
    };
    let hint = pattern!(
        r"\[This command modified \d+ files? you've previously read: (.+?)(?: and \d+ more)?\. Call Read[^\]]*\]"
    );
    let stale = hint
        .captures(text)
        .map(|found| found[1].split(", ").map(&resolve).collect())
        .unwrap_or_default();
    let first_remarks =
        pattern!(r"^(?:\((?:Bash|PowerShell) completed with no output\)$|Exit code \d+\n?)");
    let later_remarks =
        pattern!(r"\n?Shell cwd was reset to .*|(?s:\n*<system-reminder>.*</system-reminder>\n*$)");
    let printed = match (detail.stdout, detail.stderr) {
        (Some(stdout), Some(stderr)) if !stderr.is_empty() => {
            format!("{stdout}\n{}", stderr.trim_start_matches('\n'))
        }
        (Some(stdout), _) => stdout,
        (None, _) => hint.replace(text, "").into_owned(),
    };
    let mut output = printed;
    output.drain(..first_remarks.find(&output).map_or(0, |found| found.end()));
    if output.contains("Shell cwd was reset to ") || output.contains("</system-reminder>") {
        output = later_remarks.replace_all(&output, "").into_owned();
    }
    let cut = output.len() > LONGEST_SURELY_WHOLE_OUTPUT
        || detail.persisted_output_path.is_some()
        || detail.is_ambiguous
        || output.contains("truncated]")
        || output.starts_with("<persisted-output>");
    let diff = detail.bash_edit_diff.map(|diff| RecordedDiff {
        names_all: !diff.screened
            && !diff.changed_files.is_empty()
            && diff.changed_files.len() < MOST_NAMED_FILES,
        changed: diff
            .changed_files
            .iter()
            .map(|path| resolve(path))
            .collect(),
        files: (diff.files.into_iter())
            .map(|file| FileDiff {
                path: resolve(&file.file_path),
                hunks: file.hunks,
                created: file.created,
                deleted: file.deleted,
            })
            .collect(),
    });
    let substitution = answer
        .filter(|_| request.name == "Bash" && ending == Ending::Succeeded)
        .and_then(|answer| approved_sed::substitution(&input.command, answer, &resolve));
    let quoting::Passed { text, may_differ } = match &*request.name {
        "PowerShell" => quoting::Passed {
            text: input.command,
            may_differ: false,
        },
        _ => quoting::passed(input.command, &request.at.version),
    };
    Some(Command {
        text,
        may_differ,
        ignores_errexit: true,
        ending,
        output,
        output_whole: !cut && ending != Ending::Unfinished,
        output_untrimmed: false,
        diff,
        stale,
        substitution,
        ..Command::default()
    })
}

fn is_still_running(text: &str, detail: &Detail) -> bool {
    let said = pattern!(
        r"^Command (?:running in background|did not complete|was manually backgrounded|exceeded)"
    );
    detail.interrupted == Some(true) || detail.background_task_id.is_some() || said.is_match(text)
}

/// How a command with an error result ended. `None` if it was refused before it ran.
fn failure(answer: &ToolResult) -> Option<Ending> {
    let cut_off = pattern!(
        r"^(?:Exit code (?:124|130|137|143)\b|(?:Exit code \d+\n)?(?:Command timed out|\[Request interrupted|Interrupted by user)|<tool_use_error>Cancelled)|<error>Command was aborted|outcome (?:is )?unknown"
    );
    let refused = pattern!(
        r"^(?:<tool_use_error>|The user doesn't want|Permission (?:to use|for this)|This (?:Bash )?command (?:requires approval|contains multiple)|Claude requested permissions|PreToolUse|Hook PreToolUse|Working directory .* was deleted|[^\n]* (?:was|operation) blocked)"
    );
    let version = ClientVersion::parse(&answer.at.version);
    let says_exit_codes = version.is_unknown() || version >= ClientVersion::new(2, 1, 0);
    if cut_off.is_match(answer.text()) {
        Some(Ending::Unfinished)
    } else if answer.text().starts_with("Exit code ") {
        Some(Ending::Failed)
    } else if refused.is_match(answer.text()) || (says_exit_codes && !answer.at.version.is_empty())
    {
        None
    } else {
        // Older clients word a failure and a user's own refusal alike.
        Some(Ending::Failed)
    }
}
