//! What an orchestrator does when a task ends: it saves the task's worktree, and removes the
//! worktree only if the bundle is complete and can be restored.
//!
//!     cargo run --example salvage_before_cleanup -- WORKTREE NEW_BUNDLE

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ccrecover::{Salvage, Verify};

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [worktree, bundle] = &arguments[..] else {
        eprintln!("usage: salvage_before_cleanup WORKTREE NEW_BUNDLE");
        return ExitCode::from(2);
    };
    match clean_up(worktree, bundle) {
        Ok(()) => {
            println!(
                "Removed {}, which is saved in {}.",
                worktree.display(),
                bundle.display()
            );
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("Kept {}: {error}", worktree.display());
            ExitCode::FAILURE
        }
    }
}

fn clean_up(worktree: &Path, bundle: &Path) -> Result<(), Box<dyn Error>> {
    let saved = Salvage::new(worktree).run(bundle)?;
    if !saved.is_complete() {
        return Err(saved.problems().join("; ").into());
    }
    for path in saved.omitted() {
        println!("Left out on purpose: {}", path.display());
    }
    let verification = Verify::new(bundle).run()?;
    if !verification.passed() {
        return Err(verification.problems().join("; ").into());
    }
    let removal = Command::new("git")
        .arg("-C")
        .arg(worktree)
        .args(["worktree", "remove", "--force"])
        .arg(worktree.canonicalize()?)
        .status()?;
    if !removal.success() {
        return Err("git did not remove it".into());
    }
    Ok(())
}
