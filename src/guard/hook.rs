//! What happens when the client calls the hook.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::cause::Cause;
use super::store::Store;
use super::{archive, at_risk, failures, prune};
use crate::base::home::ClaudeDir;
use crate::base::limits::RECORD_BYTES;
use crate::base::text::one_line;
use crate::salvage::{AtStake, Worktree};
use crate::shell::destructive::Syntax;

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookEvent {
    hook_event_name: String,
    session_id: String,
    cwd: PathBuf,
    tool_name: String,
    tool_input: ToolInput,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolInput {
    #[serde(deserialize_with = "lossy")]
    command: String,
}

/// A command may hold half a surrogate pair, which is no reason to let it pass unguarded.
fn lossy<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    struct Bytes;
    impl serde::de::Visitor<'_> for Bytes {
        type Value = String;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    deserializer.deserialize_bytes(Bytes)
}

/// Handles the event in `input`. It cannot fail: what goes wrong is kept for `guard status`.
pub fn on_hook(claude: Result<ClaudeDir>, input: impl Read) {
    let handled = catch_unwind(AssertUnwindSafe(|| handle(&claude?, input)));
    let errors = handled
        .unwrap_or_else(|_| Err(anyhow!("the hook crashed")))
        .unwrap_or_else(|error| vec![error]);
    for error in errors.iter().take(5) {
        let _ = failures::record(&format!("{error:#}"));
    }
}

fn handle(claude: &ClaudeDir, input: impl Read) -> Result<Vec<anyhow::Error>> {
    let mut bytes = Vec::new();
    input.take(RECORD_BYTES as u64).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() < RECORD_BYTES,
        "Claude Code sent an event of {} MiB or more",
        RECORD_BYTES >> 20
    );
    let event: HookEvent =
        serde_json::from_slice(&bytes).context("cannot read what Claude Code sent")?;
    let here = || Worktree::enclosing(&event.cwd).filter(|_| event.cwd.is_absolute());
    let cause = match (event.hook_event_name.as_str(), event.tool_name.as_str()) {
        ("PreToolUse", tool @ ("Bash" | "Monitor" | "PowerShell")) => {
            let syntax = if tool == "PowerShell" {
                Syntax::PowerShell
            } else {
                Syntax::Posix
            };
            let Some(risk) = at_risk::assess(&event.tool_input.command, syntax, &event.cwd) else {
                return Ok(Vec::new());
            };
            let cause = Cause::Before(one_line(&risk.command, 60));
            return Ok(snapshot_all(
                claude,
                risk.worktrees,
                &cause,
                AtStake::Repository,
            ));
        }
        ("PreToolUse", "ExitWorktree") => {
            return Ok(snapshot_all(
                claude,
                here(),
                &Cause::Before("ExitWorktree".to_owned()),
                AtStake::Worktree,
            ));
        }
        ("Stop", _) => Cause::TurnEnded,
        ("SubagentStop", _) => Cause::SubagentEnded,
        ("StopFailure", _) => Cause::TurnFailed,
        // No hook runs when the user interrupts a turn, so this may be the first chance since.
        ("SessionEnd", _) => Cause::SessionEnded,
        _ => return Ok(Vec::new()),
    };
    let mut errors = snapshot_all(claude, here(), &cause, AtStake::Worktree);
    // The client may give a session's end only 1.5 seconds.
    let has_time = !matches!(cause, Cause::SessionEnded);
    let archived = if has_time && archive::is_pass_due(claude) {
        Store::locate().iter().for_each(prune::prune);
        archive::archive_all(claude)
    } else {
        archive::archive_session(claude, &event.session_id)
    };
    errors.extend(archived.unwrap_or_else(|error| vec![error]));
    Ok(errors)
}

fn snapshot_all(
    claude: &ClaudeDir,
    sources: impl IntoIterator<Item = Worktree>,
    cause: &Cause,
    at_stake: AtStake,
) -> Vec<anyhow::Error> {
    let take = |source: Worktree| {
        let store = Store::locate()?;
        // A worktree can contain these, as when the home directory is kept in git. Its snapshot
        // would then copy credentials, or the store itself.
        for own in [
            &crate::base::paths::resolve_on_disk(&claude.root)?,
            &store.root,
        ] {
            if own.starts_with(&source.root) {
                bail!("none was taken, because it holds {}", own.display());
            }
        }
        store.take(source, cause, at_stake)
    };
    let failed = |source: Worktree| {
        let context = format!("snapshot of {}", source.root.display());
        take(source).context(context).err()
    };
    sources.into_iter().filter_map(failed).collect()
}
