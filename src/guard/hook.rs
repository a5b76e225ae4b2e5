//! What happens when the client calls the hook.

use std::collections::BTreeMap;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::cause::Cause;
use super::store::Store;
use super::{archive, failures, prune};
use crate::base::home::{ClaudeDir, user_home};
use crate::base::limits::RECORD_BYTES;
use crate::base::text::one_line;
use crate::salvage::{AtStake, Worktree};
use crate::shell::destructive::{first_destructive, literal_arguments};

/// No more words of a command than this are tried as paths.
const TRIED_WORDS: usize = 200;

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
        "the client sent an event of {} MiB or more",
        RECORD_BYTES >> 20
    );
    let event: HookEvent =
        serde_json::from_slice(&bytes).context("cannot read what the client sent")?;
    let here = || Worktree::enclosing(&event.cwd).filter(|_| event.cwd.is_absolute());
    let cause = match (event.hook_event_name.as_str(), event.tool_name.as_str()) {
        ("PreToolUse", "Bash") => {
            let script = &event.tool_input.command;
            let Some(command) = first_destructive(script) else {
                return Ok(Vec::new());
            };
            let cause = Cause::Before(one_line(&command, 60));
            return Ok(snapshot_all(
                claude,
                worktrees_at_risk(&event.cwd, script),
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
        // The client gives this hook too little time for a snapshot.
        ("SessionEnd", _) => return archive::archive_session(claude, &event.session_id),
        _ => return Ok(Vec::new()),
    };
    let mut errors = snapshot_all(claude, here(), &cause, AtStake::Worktree);
    let archived = if archive::is_pass_due(claude) {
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

/// The worktrees that `script` may harm: the one it runs in, those it names, and those below what
/// it names.
fn worktrees_at_risk(cwd: &Path, script: &str) -> Vec<Worktree> {
    let (home, mut folder) = (user_home().unwrap_or_default(), cwd.to_owned());
    let mut named = Vec::new();
    for word in literal_arguments(script)
        .iter()
        .filter(|word| !word.starts_with('-'))
        .take(TRIED_WORDS)
    {
        // A pattern stands for anything in the folder before it.
        let word = word.find(['*', '?', '[']).map_or(word.as_str(), |at| {
            word[..at].trim_end_matches(|c| c != '/')
        });
        let word = word
            .strip_prefix("~/")
            .map_or_else(|| word.into(), |rest| home.join(rest));
        // Any folder that was named may have been the target of a `cd`.
        let paths = [cwd.join(&word), folder.join(&word)]
            .into_iter()
            .filter_map(|path| path.canonicalize().ok());
        for path in paths.collect::<Vec<_>>() {
            if path.is_dir() {
                folder.clone_from(&path);
            }
            named.push(path);
        }
    }
    let roots = std::iter::once(cwd)
        .chain(named.iter().map(PathBuf::as_path))
        .filter(|path| path.is_absolute());
    let mut sources = BTreeMap::new();
    for root in roots.filter_map(Worktree::enclosing_root) {
        sources
            .entry(root.clone())
            .or_insert_with(|| Worktree::at(root));
    }
    let any_sibling = ["worktree remove", "worktree prune", "-ff", "$"]
        .iter()
        .any(|sign| script.contains(sign));
    let at_risk = |root: &Path| any_sibling || named.iter().any(|path| root.starts_with(path));
    let siblings: Vec<Worktree> = sources
        .values()
        .flat_map(|source| source.linked_siblings(at_risk))
        .collect();
    for sibling in siblings {
        sources.entry(sibling.root.clone()).or_insert(sibling);
    }
    sources.into_values().collect()
}
