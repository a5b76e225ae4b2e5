//! Each terminal's command for a new tab. Pure: nothing here runs anything.

use super::{Tab, Terminal};
use crate::base::text::shell_word;

pub(super) const LAYOUT: &str = "zellij.kdl";

pub(super) struct Host {
    pub macos: bool,
    /// The distribution's name, inside WSL.
    pub wsl: Option<String>,
    /// Ghostty's major and minor version, if it is known.
    pub ghostty: Option<(u32, u32)>,
}

// Values reach these scripts as arguments, never as source.
const GHOSTTY: &str = r#"on run argv
tell application "Ghostty"
set cfg to new surface configuration
set initial working directory of cfg to item 1 of argv
set command of cfg to item 2 of argv
if (count of windows) is 0 then
new window with configuration cfg
else
new tab in front window with configuration cfg
end if
end tell
end run"#;

const ITERM: &str = r#"on run argv
tell application "iTerm"
if (count of windows) is 0 then
create window with default profile
else
tell current window to create tab with default profile
end if
tell current session of current window to write text (item 1 of argv)
end tell
end run"#;

const TERMINAL_APP: &str = r#"on run argv
tell application "Terminal" to do script (item 1 of argv)
end run"#;

/// The commands to try, best first.
pub(super) fn commands(terminal: Terminal, tab: &Tab<'_>, host: &Host) -> Vec<Vec<String>> {
    let words = |words: &[&str]| {
        words
            .iter()
            .map(|&word| word.to_owned())
            .collect::<Vec<_>>()
    };
    let before = |start: &[&str]| [words(start), tab.command.to_vec()].concat();
    let line = tab
        .command
        .iter()
        .map(|word| shell_word(word))
        .collect::<Vec<_>>()
        .join(" ");
    let (directory, name) = (tab.directory, plain_name(tab.name));
    let working_directory = format!("--working-directory={directory}");
    match terminal {
        Terminal::Tmux => {
            let start = before(&[
                "tmux",
                "new-window",
                "-d",
                "-n",
                &name,
                "-c",
                &directory.replace('#', "##"),
                "--",
            ]);
            // tmux takes a `;` at the end of an argument for the end of its command.
            let escaped = |word: String| {
                word.strip_suffix(';')
                    .map_or(word.clone(), |start| format!(r"{start}\;"))
            };
            vec![start.into_iter().map(escaped).collect()]
        }
        Terminal::Zellij => {
            let layout = tab.scratch.join(LAYOUT);
            vec![words(&[
                "zellij",
                "action",
                "new-tab",
                "--name",
                &name,
                "--layout",
                &layout.to_string_lossy(),
            ])]
        }
        // kitty expands variables in a directory, so the script alone sets it.
        Terminal::Kitty => vec![
            before(&[
                "kitty",
                "@",
                "launch",
                "--type=tab",
                "--keep-focus",
                "--tab-title",
                &name,
                "--",
            ]),
            before(&["kitty", "--detach", "--title", &name, "--"]),
        ],
        Terminal::Wezterm => vec![
            before(&["wezterm", "cli", "spawn", "--cwd", directory, "--"]),
            before(&["wezterm", "start", "--cwd", directory, "--"]),
        ],
        Terminal::Ghostty if host.macos => {
            vec![words(&["osascript", "-e", GHOSTTY, directory, &line])]
        }
        // Before 1.3, `+new-window` ignores the command, opens an empty window and succeeds.
        Terminal::Ghostty if host.ghostty.is_none_or(|version| version < (1, 3)) => {
            vec![before(&["ghostty", &working_directory, "-e"])]
        }
        Terminal::Ghostty => vec![
            before(&["ghostty", "+new-tab", &working_directory, "-e"]),
            before(&["ghostty", "+new-window", &working_directory, "-e"]),
            before(&["ghostty", &working_directory, "-e"]),
        ],
        Terminal::Iterm2 => vec![words(&["osascript", "-e", ITERM, &line])],
        Terminal::Apple => vec![words(&["osascript", "-e", TERMINAL_APP, &line])],
        Terminal::Gnome => vec![before(&[
            "gnome-terminal",
            "--tab",
            "--title",
            &name,
            &working_directory,
            "--",
        ])],
        Terminal::Konsole => vec![before(&[
            "konsole",
            "--new-tab",
            "--workdir",
            directory,
            "-e",
        ])],
        Terminal::Windows => {
            let inside = host
                .wsl
                .iter()
                .flat_map(|distribution| ["wsl.exe", "-d", distribution, "--exec"]);
            let start: Vec<&str> = ["wt.exe", "-w", "0", "new-tab", "--title", &name]
                .into_iter()
                .chain(inside)
                .collect();
            // wt splits its commands at any `;`, even inside an argument.
            let escaped = |word: &String| word.replace(';', r"\;");
            let direct: Vec<String> = before(&start).iter().map(escaped).collect();
            // Microsoft's manual says that WSL can start `wt.exe` only through cmd, which would
            // give these characters a meaning.
            let is_plain = |word: &String| !word.contains(['&', '|', '<', '>', '^', '%', '!', '"']);
            let through_cmd = (host.wsl.is_some() && direct.iter().all(is_plain))
                .then(|| [words(&["cmd.exe", "/c"]), direct.clone()].concat());
            [direct].into_iter().chain(through_cmd).collect()
        }
    }
}

/// A title that no terminal can take for a flag, a format or a variable.
fn plain_name(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric() && !"…._".contains(c))
        .filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join(" "))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "claude".to_owned())
}

/// zellij before 0.44 takes a new tab's command only from a layout, which must also bring back the
/// usual bars.
pub(super) fn layout(tab: &Tab<'_>) -> String {
    // KDL 1 strings have the escapes of JSON, as far as a path needs them.
    let quoted: Vec<String> = tab
        .command
        .iter()
        .map(|word| serde_json::json!(word).to_string())
        .collect();
    let (program, arguments) = quoted
        .split_first()
        .map_or(("", &[][..]), |(first, rest)| (first, rest));
    let bar = |plugin| {
        format!(
            "    pane size=1 borderless=true {{\n        plugin location=\"zellij:{plugin}\"\n    }}\n"
        )
    };
    let pane = format!(
        "    pane command={program} close_on_exit=true {{\n        args {}\n    }}\n",
        arguments.join(" ")
    );
    format!(
        "layout {{\n{}{pane}{}}}\n",
        bar("tab-bar"),
        bar("status-bar")
    )
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    const DIRECTORY: &str = "/w/it's #1 $(x);";
    const SCRIPT: &str = "/h/a;b c/resume.sh";
    const LINE: &str = "/bin/sh '/h/a;b c/resume.sh'";

    fn on(terminal: Terminal, macos: bool, wsl: Option<&str>) -> Vec<Vec<String>> {
        let command = ["/bin/sh".to_owned(), SCRIPT.to_owned()];
        let tab = Tab {
            name: "-Fix #(it); $now",
            directory: DIRECTORY,
            command: &command,
            scratch: Path::new("/h"),
        };
        commands(
            terminal,
            &tab,
            &Host {
                macos,
                wsl: wsl.map(str::to_owned),
                ghostty: Some((1, 3)),
            },
        )
    }

    fn linux(terminal: Terminal) -> Vec<Vec<String>> {
        on(terminal, false, None)
    }

    #[test]
    fn multiplexers_and_kitty() {
        let directory = r"/w/it's ##1 $(x)\;";
        assert_eq!(
            linux(Terminal::Tmux),
            [[
                "tmux",
                "new-window",
                "-d",
                "-n",
                "Fix it now",
                "-c",
                directory,
                "--",
                "/bin/sh",
                SCRIPT
            ]]
        );
        assert_eq!(
            linux(Terminal::Zellij),
            [[
                "zellij",
                "action",
                "new-tab",
                "--name",
                "Fix it now",
                "--layout",
                "/h/zellij.kdl"
            ]]
        );
        assert_eq!(
            linux(Terminal::Kitty)[1],
            [
                "kitty",
                "--detach",
                "--title",
                "Fix it now",
                "--",
                "/bin/sh",
                SCRIPT
            ]
        );
    }

    #[test]
    fn linux_terminals() {
        let directory = &*format!("--working-directory={DIRECTORY}");
        let wezterm = linux(Terminal::Wezterm);
        assert_eq!(
            wezterm[0],
            [
                "wezterm", "cli", "spawn", "--cwd", DIRECTORY, "--", "/bin/sh", SCRIPT
            ]
        );
        assert_eq!(
            wezterm[1],
            [
                "wezterm", "start", "--cwd", DIRECTORY, "--", "/bin/sh", SCRIPT
            ]
        );
        let ghostty = linux(Terminal::Ghostty);
        assert_eq!(
            ghostty[0],
            ["ghostty", "+new-tab", directory, "-e", "/bin/sh", SCRIPT]
        );
        assert_eq!(
            ghostty[1],
            ["ghostty", "+new-window", directory, "-e", "/bin/sh", SCRIPT]
        );
        assert_eq!(ghostty[2], ["ghostty", directory, "-e", "/bin/sh", SCRIPT]);
        assert_eq!(
            linux(Terminal::Gnome),
            [[
                "gnome-terminal",
                "--tab",
                "--title",
                "Fix it now",
                directory,
                "--",
                "/bin/sh",
                SCRIPT
            ]]
        );
        assert_eq!(
            linux(Terminal::Konsole),
            [[
                "konsole",
                "--new-tab",
                "--workdir",
                DIRECTORY,
                "-e",
                "/bin/sh",
                SCRIPT
            ]]
        );
    }

    #[test]
    fn applescript_gets_values_as_arguments() {
        assert_eq!(
            on(Terminal::Ghostty, true, None),
            [["osascript", "-e", GHOSTTY, DIRECTORY, LINE]]
        );
        assert_eq!(
            on(Terminal::Iterm2, true, None),
            [["osascript", "-e", ITERM, LINE]]
        );
        assert_eq!(
            on(Terminal::Apple, true, None),
            [["osascript", "-e", TERMINAL_APP, LINE]]
        );
    }

    #[test]
    fn windows_terminal_natively_and_from_wsl() {
        let (start, end) = (
            ["wt.exe", "-w", "0", "new-tab", "--title", "Fix it now"],
            ["/bin/sh", r"/h/a\;b c/resume.sh"],
        );
        assert_eq!(linux(Terminal::Windows), [[&start[..], &end].concat()]);
        let wsl = ["wsl.exe", "-d", "Debian", "--exec"];
        let direct = [&start[..], &wsl, &end].concat();
        let through_cmd = [&["cmd.exe", "/c"][..], &direct].concat();
        assert_eq!(
            on(Terminal::Windows, false, Some("Debian")),
            [direct, through_cmd]
        );
        assert_eq!(on(Terminal::Windows, false, Some("a&b")).len(), 1);
    }
}
