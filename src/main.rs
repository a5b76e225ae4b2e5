//! The `ccrecover` command.

#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    ccrecover::run_command_line()
}
