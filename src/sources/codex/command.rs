//! What Codex was asked to run, and the events that come of it.

use serde_json::Value;

use super::output::{Output, is_refusal};
use super::patch::{self, Outcome};
use super::session::{Call, Session};
use crate::base::text::{pattern, shell_word};
use crate::facts::reason::FileReason;
use crate::facts::{Action, CallKind, Command, Edition, Ending, ShellKind};

pub const TOOL: &str = "exec_command";

#[derive(Clone, PartialEq, Eq)]
pub enum Invocation {
    Shell {
        text: String,
        shell: ShellKind,
    },
    /// A patch, with the folder that a `cd` before it named.
    Patch {
        text: String,
        folder: String,
    },
}

impl Invocation {
    /// Reads a command that is given as text, or as a list of words.
    pub fn of(command: &Value) -> Option<Self> {
        if let Some(text) = command.as_str() {
            return Some(Self::of_text(text));
        }
        let words = command.as_array()?.iter().map(Value::as_str);
        let words: Vec<&str> = words.collect::<Option<_>>()?;
        let program = words.first()?.rsplit(['/', '\\']).next()?.to_lowercase();
        Some(match (program.trim_end_matches(".exe"), &words[1..]) {
            ("apply_patch" | "applypatch", [text]) => Self::patch(text),
            ("bash", ["-lc" | "-c", text]) => Self::in_shell(text, ShellKind::Bash),
            ("zsh", ["-lc" | "-c", text]) => Self::in_shell(text, ShellKind::Zsh),
            ("powershell", [.., text]) => {
                Self::in_shell(text, ShellKind::PowerShell(Edition::Desktop))
            }
            ("pwsh", [.., text]) => Self::in_shell(text, ShellKind::PowerShell(Edition::Core)),
            _ => {
                let quoted: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
                Self::in_shell(&quoted.join(" "), ShellKind::Bash)
            }
        })
    }

    /// Text for the user's own shell.
    pub fn of_text(text: &str) -> Self {
        Self::in_shell(text, ShellKind::Usual)
    }

    fn in_shell(text: &str, shell: ShellKind) -> Self {
        Self::heredoc_patch(text).unwrap_or_else(|| Self::Shell {
            text: text.to_owned(),
            shell,
        })
    }

    pub fn patch(text: &str) -> Self {
        Self::Patch {
            text: text.to_owned(),
            folder: String::new(),
        }
    }

    /// Codex applies such a command itself, and starts no shell for it.
    fn heredoc_patch(text: &str) -> Option<Self> {
        let whole = pattern!(
            r#"^\s*(?:cd ('[^']*'|"[^"]*"|[^\s;&|]+) *&& *)?apply_?patch *<< *['"]?(\w+)['"]? *\n((?s:.*))$"#
        );
        let found = whole.captures(text)?;
        let (body, after) = found[3].split_once(&format!("\n{}", &found[2]))?;
        let folder = found.get(1).map_or("", |folder| folder.as_str());
        after.trim().is_empty().then(|| Self::Patch {
            text: body.to_owned(),
            folder: folder.trim_matches(['\'', '"']).to_owned(),
        })
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Shell { text, .. } | Self::Patch { text, .. } => text,
        }
    }

    /// Whether it is one of the usual ways to look at files, with nothing else in it.
    pub fn plainly_reads(&self) -> bool {
        let reads = pattern!(
            r#"^(?:(?:sed -n|nl|cat|head|tail|rg|grep|ls|wc|pwd|git (?:status|diff|log|show|branch|rev-parse))\b(?:[^'"|&;>\n]|'[^']*'|"[^"]*")*(?:\| *|&& *|$))+$"#
        );
        reads.is_match(self.text())
    }

    /// The tool that versions are credited to, whatever a release calls it.
    pub fn kind(&self) -> CallKind {
        let is_patch = matches!(self, Self::Patch { .. });
        CallKind::Tool(if is_patch { patch::TOOL } else { TOOL }.to_owned())
    }

    pub fn actions(&self, session: &Session<'_, '_>, call: &Call, output: &Output) -> Vec<Action> {
        match self {
            Self::Patch { text, folder } => {
                let outcome = match output.ending {
                    Ending::Succeeded => Outcome::Applied,
                    Ending::Failed => Outcome::Failed(&output.text),
                    Ending::Ended | Ending::Unfinished => Outcome::Unsure(patch::unanswered()),
                };
                patch_in(session, call, folder, text, &outcome)
            }
            Self::Shell { text, shell } => {
                let shell = match shell {
                    ShellKind::Usual if session.is_on_windows() => {
                        ShellKind::PowerShell(Edition::Either)
                    }
                    named => *named,
                };
                let mut actions = vec![Action::Command(Box::new(command(text, shell, output)))];
                actions.extend(inner_patch(session, call, text, output));
                actions
            }
        }
    }
}

fn command(text: &str, shell: ShellKind, output: &Output) -> Command {
    // A login shell's profile often complains inside Codex's sandbox, before the command prints.
    let complaint = pattern!(
        r"(?i)^[^\n]*: [^\n]*(?:not permitted|permission denied|read-only file|not found|no such file|cannot |couldn't |warning)"
    );
    Command {
        text: text.to_owned(),
        shell,
        ending: output.ending,
        output: output.text.clone(),
        output_whole: output.is_whole && output.ending != Ending::Unfinished,
        // A terminal adds carriage returns, and the record does not always say if there was one.
        output_untrimmed: !output.text.contains('\r') && !complaint.is_match(&output.text),
        ..Command::default()
    }
}

/// A patch among other commands is applied by a real program, which leaves no record. Nothing
/// shows what the shell did to the patch before, or to the files afterwards.
fn inner_patch(session: &Session<'_, '_>, call: &Call, text: &str, output: &Output) -> Vec<Action> {
    let runs_it = pattern!(r"(?m)(?:^|[;&|(]) *apply_?patch\b").is_match(text);
    let was_not_found = pattern!(r"apply_patch: (?:command )?not found|not found: apply_patch");
    if !runs_it || was_not_found.is_match(&output.text) || is_refusal(&output.text) {
        return Vec::new();
    }
    match text.split_once(patch::BEGIN) {
        Some((before, _)) if !pattern!(r"\b(?:cd|pushd) ").is_match(before) => {
            let outcome = Outcome::Unsure(FileReason::PatchAmongCommands);
            patch_in(session, call, "", text, &outcome)
        }
        _ => vec![Action::Gap(FileReason::PatchAmongCommands)],
    }
}

fn patch_in(
    session: &Session<'_, '_>,
    call: &Call,
    folder: &str,
    text: &str,
    outcome: &Outcome<'_>,
) -> Vec<Action> {
    let in_folder = Call {
        cwd: session.resolve(call, folder).to_string(),
        ..call.clone()
    };
    patch::actions(session, &in_folder, patch::parse(text), outcome)
}
