//! What a transcript has shown so far of the system and the shell that its commands run in.

use serde::Deserialize;

use super::transcript::calls::{RecordContext, ToolResult, ToolUse};
use super::version::ClientVersion;
use crate::base::paths::Platform;
use crate::base::text::pattern;
use crate::facts::{Edition, GrepKind, ShellKind};

/// The client's own description, from its `environment` attachment.
#[derive(Deserialize)]
pub struct Described {
    platform: Option<String>,
    shell: Option<String>,
}

#[derive(Default)]
pub struct Environment {
    platform: Option<Platform>,
    shell: ShellKind,
    edition: Edition,
    /// A client that offers its own Grep tool leaves the shell's `grep` alone.
    offers_grep_tool: Option<bool>,
}

impl Environment {
    pub fn describe(&mut self, described: &Described) {
        self.platform = match described.platform.as_deref() {
            Some("darwin") => Some(Platform::MacOs),
            Some("win32") => Some(Platform::Windows),
            Some("linux") => Some(Platform::Linux),
            _ => self.platform,
        };
        // The client falls back to bash or zsh if the user's shell is any other.
        self.shell = match described.shell.as_deref() {
            Some("bash") => ShellKind::Bash,
            Some("zsh") => ShellKind::Zsh,
            Some(_) => ShellKind::BashOrZsh,
            None => self.shell,
        };
    }

    /// Notes the tools that were offered to the model. A subagent may get only some of them.
    pub fn see_offered_tools(&mut self, names: &[String], at: &RecordContext) {
        let offers = |wanted: &str| names.iter().any(|name| name == wanted);
        if offers("Grep") || offers("Glob") {
            self.offers_grep_tool = Some(true);
        } else if offers("Bash") && at.agent.is_none() {
            self.offers_grep_tool = Some(false);
        }
    }

    pub fn see_call(&mut self, request: &ToolUse, answer: &ToolResult) {
        match &*request.name {
            "Grep" | "Glob" if !answer.is_error => self.offers_grep_tool = Some(true),
            // The editions lay out an error differently. A command that starts PowerShell itself
            // may show the other edition's.
            "PowerShell" if !pattern!(r"(?i)pwsh|powershell").is_match(request.input.get()) => {
                if pattern!(r"(?m)^\s+\+ CategoryInfo +:").is_match(answer.text()) {
                    self.edition = Edition::Desktop;
                } else if pattern!(r"(?m)^[A-Z][a-z]+-[A-Z]\w+: \S").is_match(answer.text())
                    && answer.is_error
                {
                    self.edition = Edition::Core;
                }
            }
            _ => {}
        }
    }

    /// Older clients do not record the platform, and then only the directory hints at it.
    pub fn platform(&self, cwd: &str) -> Platform {
        self.platform.unwrap_or_else(|| Platform::of(cwd))
    }

    pub fn shell_of(&self, tool: &str, platform: Platform) -> ShellKind {
        match (tool, platform) {
            ("PowerShell", Platform::Windows) => ShellKind::PowerShell(self.edition),
            ("PowerShell", _) => ShellKind::PowerShell(Edition::Core),
            _ => self.shell,
        }
    }

    /// Native clients have replaced `grep` since 2.1.117, except on Windows.
    pub fn grep(&self, version: &str, platform: Platform) -> GrepKind {
        let is_old = ClientVersion::parse(version) < ClientVersion::new(2, 1, 117);
        match self.offers_grep_tool {
            _ if is_old || platform == Platform::Windows => GrepKind::System,
            Some(true) => GrepKind::System,
            Some(false) => GrepKind::Ignoring,
            None => GrepKind::Either,
        }
    }
}
