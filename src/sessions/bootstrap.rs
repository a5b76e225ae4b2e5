//! The script that runs in a new tab, and the client that it starts.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::files::{name_of, read_json};
use crate::base::home::{ClaudeDir, user_home};
use crate::base::paths::RealPath;
use crate::base::text::shell_word;
use crate::sources::claude::transcript::conversation::Version;

pub(super) const SCRIPT: &str = if cfg!(windows) {
    "resume.ps1"
} else {
    "resume.sh"
};
pub(super) const BRIEF: &str = "brief.txt";
/// Holds the client's exit status once it has exited.
pub(super) const ENDED: &str = "ended";

/// A client that inherits these variables assumes that another client started it, and saves no
/// transcript.
const INHERITED: [&str; 3] = [
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
];

pub(super) struct Client {
    pub program: PathBuf,
}

impl Client {
    /// The `claude` on PATH, or where its installers put it.
    pub fn find() -> Option<Self> {
        let names: &[&str] = if cfg!(windows) {
            &["claude.exe", "claude.cmd"]
        } else {
            &["claude"]
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let installed = user_home()
            .into_iter()
            .flat_map(|home| [home.join(".local/bin"), home.join(".claude/local")]);
        let folders = env::split_paths(&path)
            .filter(|folder| folder.is_absolute())
            .chain(installed);
        let mut programs =
            folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        programs
            .find(|program| program.is_file())
            .map(|program| Self { program })
    }

    /// Reads the version from the installation. Running `claude --version` is unsafe, because
    /// starting a client cleans up what a crash left behind.
    pub fn version(&self) -> Option<Version> {
        #[derive(Deserialize)]
        struct Package {
            name: String,
            version: String,
        }
        let program = self.program.real_path().ok()?;
        program.ancestors().take(3).find_map(|path| {
            let package = read_json::<Package>(&path.join("package.json")).ok();
            let package =
                package.filter(|package| package.name.starts_with("@anthropic-ai/claude-code"));
            Version::parse(
                package
                    .as_ref()
                    .map_or(name_of(path), |package| &package.version),
            )
        })
    }
}

/// The value that `CLAUDE_CONFIG_DIR` needs, if any. Setting it to the default would move the
/// client's login.
pub fn config_variable(claude: &ClaudeDir) -> Option<&Path> {
    let is_default = user_home().is_ok_and(|home| home.join(".claude") == claude.root);
    let is_set =
        env::var_os("CLAUDE_CONFIG_DIR").is_some_and(|value| Path::new(&value) == claude.root);
    (is_set || !is_default).then_some(&claude.root)
}

pub(super) struct Bootstrap<'a> {
    pub claude: &'a ClaudeDir,
    pub ccrecover: &'a Path,
    pub client: &'a Path,
    pub session: &'a str,
    pub cwd: &'a str,
    /// Holds the script, the brief and the claim.
    pub folder: &'a Path,
    pub has_brief: bool,
    pub arguments: &'a [String],
    pub grace: u64,
}

impl Bootstrap<'_> {
    pub fn script(&self) -> String {
        if cfg!(windows) {
            self.powershell()
        } else {
            self.posix()
        }
    }

    fn claim(&self, quote: impl Fn(&str) -> String) -> String {
        let [ccrecover, root, folder] =
            [self.ccrecover, &self.claude.root, self.folder].map(|it| quote(&it.to_string_lossy()));
        format!(
            "{ccrecover} --claude-dir {root} claim-tab {folder} --grace {} --pid",
            self.grace
        )
    }

    /// The brief goes before the user's arguments, since a list such as `--allowedTools` would
    /// swallow it.
    fn resume(&self, quote: impl Fn(&str) -> String, brief: String) -> String {
        let start = [
            quote(&self.client.to_string_lossy()),
            "--resume".to_owned(),
            quote(self.session),
        ];
        let words = start.into_iter().chain(self.has_brief.then_some(brief));
        words
            .chain(self.arguments.iter().map(|argument| quote(argument)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn posix(&self) -> String {
        let quote = |text: &str| shell_word(text).into_owned();
        let file = |name: &str| quote(&self.folder.join(name).to_string_lossy());
        let config = match config_variable(self.claude) {
            Some(root) => format!(
                "export CLAUDE_CONFIG_DIR={}",
                quote(&root.to_string_lossy())
            ),
            None => "unset CLAUDE_CONFIG_DIR".to_owned(),
        };
        let lines = [
            "#!/bin/sh".to_owned(),
            "# Written by ccrecover open-tabs. Resumes one session, unless it is running already."
                .to_owned(),
            r#"stop() { printf 'Press Enter to close this tab. '; read -r _; exit "$1"; }"#
                .to_owned(),
            format!("unset {}", INHERITED.join(" ")),
            config,
            format!(
                "export PATH={}",
                quote(&env::var("PATH").unwrap_or_default())
            ),
            format!("cd -- {} || stop 1", quote(self.cwd)),
            format!("{} $$ || stop 1", self.claim(quote)),
            self.resume(quote, format!("\"$(cat {})\"", file(BRIEF))),
            "status=$?".to_owned(),
            format!("echo $status > {}", file(ENDED)),
            "[ $status -eq 0 ] || stop $status\n".to_owned(),
        ];
        lines.join("\n")
    }

    fn powershell(&self) -> String {
        let file = |name: &str| powershell_word(&self.folder.join(name).to_string_lossy());
        let config =
            config_variable(self.claude).map(|root| powershell_word(&root.to_string_lossy()));
        // Windows PowerShell does not escape the quotes in an argument that it passes to a program.
        let brief = format!(
            r#"((Get-Content -Raw -Encoding UTF8 -LiteralPath {}) -replace '(\\*)"', '$1$1\"')"#,
            file(BRIEF)
        );
        // cmd.exe would end the brief at its first line, and take parts of it for commands.
        let is_batch_file = self
            .client
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("cmd"));
        let pointer = format!(
            "This session was interrupted. Read the file {} and follow it.",
            self.folder.join(BRIEF).display()
        );
        let brief = if is_batch_file {
            powershell_word(&pointer)
        } else {
            brief
        };
        let lines = [
            "\u{feff}# Written by ccrecover open-tabs. Resumes one session, unless it is running already.".to_owned(),
            "function Stop-Tab($status) { Read-Host 'Press Enter to close this tab'; exit $status }".to_owned(),
            INHERITED.map(|name| format!("$env:{name} = $null")).join("; "),
            format!("$env:CLAUDE_CONFIG_DIR = {}", config.as_deref().unwrap_or("$null")),
            format!(
                "try {{ Set-Location -LiteralPath {} -ErrorAction Stop }} catch {{ Stop-Tab 1 }}",
                powershell_word(self.cwd)
            ),
            format!("& {} $PID", self.claim(powershell_word)),
            "if ($LASTEXITCODE -ne 0) { Stop-Tab 1 }".to_owned(),
            format!("& {}", self.resume(powershell_word, brief)),
            format!("Set-Content -LiteralPath {} $LASTEXITCODE", file(ENDED)),
            "if ($LASTEXITCODE -ne 0) { Stop-Tab $LASTEXITCODE }\r\n".to_owned(),
        ];
        lines.join("\r\n")
    }
}

/// PowerShell also ends a string at a curly single quote.
fn powershell_word(text: &str) -> String {
    let times = |c: char| {
        if matches!(c, '\'' | '\u{2018}'..='\u{201b}') {
            2
        } else {
            1
        }
    };
    format!(
        "'{}'",
        text.chars()
            .flat_map(|c| std::iter::repeat_n(c, times(c)))
            .collect::<String>()
    )
}

/// The command that runs a bootstrap script.
pub fn launcher(script: &Path) -> Vec<String> {
    let shell: &[&str] = if cfg!(windows) {
        &[
            "powershell.exe",
            "-NoProfile",
            "-ExecutionPolicy",
            "Bypass",
            "-File",
        ]
    } else {
        &["/bin/sh"]
    };
    shell
        .iter()
        .map(|&word| word.to_owned())
        .chain([script.to_string_lossy().into_owned()])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_powershell_script_keeps_text_as_text() {
        let bootstrap = Bootstrap {
            claude: &ClaudeDir { root: "/c".into() },
            ccrecover: Path::new("ccrecover"),
            client: Path::new("claude"),
            session: "s1",
            cwd: "it's $(x) \u{2019}",
            folder: Path::new("tab"),
            has_brief: false,
            arguments: &["--model".into(), "a;b".into()],
            grace: 0,
        };
        let through_cmd = Bootstrap {
            client: Path::new("claude.cmd"),
            has_brief: true,
            ..bootstrap
        };
        assert!(
            through_cmd
                .powershell()
                .contains("'s1' 'This session was interrupted. Read the file tab")
        );
        let script = bootstrap.powershell();
        assert!(
            script.contains("-LiteralPath 'it''s $(x) \u{2019}\u{2019}' "),
            "{script}"
        );
        assert!(
            script.contains("\r\n& 'claude' --resume 's1' '--model' 'a;b'\r\n"),
            "{script}"
        );
        assert!(
            script.contains("$env:CLAUDE_CODE_CHILD_SESSION = $null"),
            "{script}"
        );
    }
}
