//! The only way that tests start ccrecover: in a temporary home, with nothing inherited but PATH.

use std::os::unix::process::CommandExt;
use std::process::Command;

use sha2::{Digest, Sha256};

pub use crate::support::sandbox::{Run, Sandbox, fixture, with_temporary_home};

impl Sandbox {
    pub fn ccrecover(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ccrecover"));
        command
            .arg("--claude-dir")
            .arg(self.path("claude"))
            .args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.ccrecover(arguments).output().unwrap().into()
    }

    /// Runs as the current user, or as nobody where that is root, whom no permission stops.
    pub fn run_unprivileged(&self, arguments: &[&str]) -> Run {
        const NOBODY: u32 = 65534;
        // The build directory may be closed to that user.
        self.sh(&format!(
            "chmod go+rx .; [ -e ccrecover ] || cp '{}' ccrecover",
            env!("CARGO_BIN_EXE_ccrecover")
        ));
        let mut command = self.program(self.path("ccrecover").to_str().unwrap());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
            .args(["--claude-dir", "claude"])
            .args(arguments)
            .output()
            .unwrap()
            .into()
    }
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
