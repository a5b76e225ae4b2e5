//! Shows a patch as git does: plain in a pipe, and coloured and paged on a terminal.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use anstyle::Style;

use super::ui::{BAD, BOLD, COMMAND, GOOD, PLAIN, Ui};

/// What a line of a patch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Header,
    HunkStart,
    Added,
    Removed,
    Context,
}

impl LineKind {
    fn style(self) -> Style {
        match self {
            Self::Header => BOLD,
            Self::HunkStart => COMMAND,
            Self::Added => GOOD,
            Self::Removed => BAD,
            Self::Context => PLAIN,
        }
    }
}

/// The lines of a patch that a person would read. The data of a binary file is left out.
pub fn readable_lines(patch: &str) -> Vec<(LineKind, &str)> {
    let mut lines = Vec::new();
    let (mut in_header, mut in_binary_data) = (true, false);
    for line in patch.split_terminator('\n') {
        if line.starts_with("diff --git ") {
            (in_header, in_binary_data) = (true, false);
        }
        match line.bytes().next() {
            _ if in_binary_data => {}
            _ if line == "GIT binary patch" => {
                in_binary_data = true;
                lines.push((LineKind::Context, "This binary file differs."));
            }
            Some(b'@') => {
                in_header = false;
                lines.push((LineKind::HunkStart, line));
            }
            _ if in_header => lines.push((LineKind::Header, line)),
            Some(b'+') => lines.push((LineKind::Added, line)),
            Some(b'-') => lines.push((LineKind::Removed, line)),
            _ => lines.push((LineKind::Context, line)),
        }
    }
    lines
}

/// Prints `patch`, and returns once the user has left the pager.
pub fn show_patch(patch: &[u8], ui: &mut Ui) {
    show_patch_below(&[], patch, ui);
}

/// The same, with lines from `Ui::render` above the patch.
pub fn show_patch_below(preface: &[String], patch: &[u8], ui: &mut Ui) {
    if !io::stdout().is_terminal() {
        ui.rendered(preface);
        return ui.bytes(patch);
    }
    let patch = String::from_utf8_lossy(patch);
    let mut lines = preface.to_vec();
    for (kind, line) in readable_lines(&patch) {
        lines.push(ui.render_content(&[(kind.style(), line)]));
    }
    if !lines.is_empty() && !run_pager(&(lines.join("\n") + "\n")) {
        ui.rendered(&lines);
    }
}

/// False if there is no pager, or it failed.
fn run_pager(text: &str) -> bool {
    let Some(pager) = chosen_pager() else {
        return false;
    };
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    // These are git's defaults. With K, Ctrl-C ends less too, so it is not left holding the terminal.
    for (name, default) in [("LESS", "FRXK"), ("LV", "-c")] {
        if std::env::var_os(name).is_none() {
            command.env(name, default);
        }
    }
    let Ok(mut child) = command.spawn() else {
        return false;
    };
    if let Some(mut input) = child.stdin.take() {
        // The user may leave the pager before it has read everything.
        let _ = input.write_all(text.as_bytes());
    }
    // The shell exits with one of these if it cannot run the pager.
    child
        .wait()
        .is_ok_and(|status| !matches!(status.code(), Some(126 | 127)))
}

/// Git's choice, except that a repository's own configuration never names a program for us to run.
fn chosen_pager() -> Option<String> {
    let variable = |name| std::env::var(name).ok();
    let configured = || {
        git2::Config::open_default()
            .and_then(|config| config.get_string("core.pager"))
            .ok()
    };
    let pager = variable("GIT_PAGER")
        .or_else(configured)
        .or_else(|| variable("PAGER"))
        .unwrap_or_else(|| "less".to_owned());
    (!["", "cat"].contains(&pager.trim())).then_some(pager)
}
