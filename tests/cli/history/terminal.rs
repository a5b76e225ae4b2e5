//! A real terminal: a tmux server of the test's own, on a socket in the sandbox.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::harness::{Run, Sandbox};

pub struct Terminal<'s> {
    sandbox: &'s Sandbox,
    socket: String,
}

impl<'s> Terminal<'s> {
    /// Runs a line of shell at 80 by 24, and then prints `[exit N]`.
    pub fn run(sandbox: &'s Sandbox, line: &str) -> Self {
        let programs = Path::new(env!("CARGO_BIN_EXE_ccrecover")).parent().unwrap();
        let script = format!(
            "export PATH='{}':$PATH CLAUDE_CONFIG_DIR=~/claude\n{line}\necho \"[exit $?]\"\nread -r _",
            programs.display()
        );
        let socket = format!("tmux-{}", &uuid::Uuid::new_v4().to_string()[..8]);
        let terminal = Self { sandbox, socket };
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "bash",
            "-c",
            &script,
        ]);
        terminal
    }

    fn command(&self) -> std::process::Command {
        let mut command = self.sandbox.program("tmux");
        command
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.sandbox.path(&self.socket));
        command
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        let run = Run::from(self.command().args(arguments).output().unwrap());
        assert_eq!(run.code, 0, "{run:?}");
        run.stdout
    }

    /// Each is a key's name in tmux, or text to type.
    pub fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    /// The screen, once it shows `text` and nothing is loading.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut previous = String::new();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            // A screen that is half drawn differs from the next.
            if screen.contains(text) && !screen.contains("Loading…") && screen == previous {
                return screen;
            }
            assert!(Instant::now() < deadline, "{text:?} never came:\n{screen}");
            previous = screen;
            std::thread::sleep(Duration::from_millis(40));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}
