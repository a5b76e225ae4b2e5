//! Adds guard's hooks to the client's `settings.json`, and takes them out again.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::events::{self, BASIC_EVENTS, Event};
use super::folder::{LOCK_TIMEOUT, lock, open_versioned, state_folder};
use super::hooks_json::{EMPTY, Hook, SIGNATURE, hooks_of, members, own_command, with_hooks};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::text::shell_word;
use crate::base::writer::{Writer, mode};
use crate::salvage::disk::{self, FileStat};

const BACKUP: &str = "settings.json.before-ccrecover";

#[derive(Debug, Serialize)]
pub struct SettingsChange {
    pub settings: PathBuf,
    pub added: Vec<Hook>,
    pub removed: Vec<Hook>,
    /// A copy of the file as it was before.
    pub backup: Option<PathBuf>,
}

/// Makes the client run `program` as guard's hook.
pub fn install(claude: &ClaudeDir, program: &Path) -> Result<SettingsChange> {
    let word = |path: &Path| {
        let text = path.to_str().ok_or_else(|| {
            hinted(
                format!("{} is not UTF-8, so JSON cannot hold it", path.display()),
                "move it to a plainer path",
            )
        });
        text.map(|text| shell_word(text).into_owned())
    };
    // Status 2 would block the agent's call, and a missing program or a usage error must not.
    let command = format!(
        "{}{SIGNATURE}{} >/dev/null 2>&1 || true",
        word(program)?,
        word(&claude.root)?
    );
    let hook = |(event, matcher): Event| Hook {
        event: event.into(),
        matcher: matcher.map(Into::into),
        command: command.clone(),
    };
    let hooks: Vec<Hook> = events::supported(claude).into_iter().map(hook).collect();
    set_hooks(claude, &hooks)
}

pub fn uninstall(claude: &ClaudeDir) -> Result<SettingsChange> {
    set_hooks(claude, &[])
}

#[derive(Default)]
pub(super) struct Installation {
    pub installed: bool,
    /// Installing again would add, change or remove a hook.
    pub out_of_date: bool,
    /// What would keep the hooks from working.
    pub problems: Vec<String>,
}

pub(super) fn inspect(claude: &ClaudeDir) -> Result<Installation> {
    let file = SettingsFile::read(claude)?;
    let hooks = file.own_hooks()?;
    let Some(first) = hooks.first() else {
        return Ok(Installation::default());
    };
    let missing = BASIC_EVENTS
        .iter()
        .filter(|(event, _)| hooks.iter().all(|hook| hook.event != *event));
    let mut problems: Vec<String> = missing
        .map(|(event, _)| format!("the {event} hook is missing"))
        .collect();
    let program = shlex::Shlex::new(&first.command).next().unwrap_or_default();
    if Path::new(&program).is_absolute() && !Path::new(&program).is_file() {
        problems.push(format!("the hooks run {program}, which is gone"));
    }
    if members(file.text())?
        .get("disableAllHooks")
        .is_some_and(|value| value.get() == "true")
    {
        problems.push(format!("disableAllHooks is set in {}", file.path.display()));
    }
    let present: BTreeSet<_> = hooks
        .iter()
        .map(|hook| (hook.event.as_str(), hook.matcher.as_deref()))
        .collect();
    let out_of_date = present != events::supported(claude).into_iter().collect();
    Ok(Installation {
        installed: true,
        out_of_date,
        problems,
    })
}

fn set_hooks(claude: &ClaudeDir, wanted: &[Hook]) -> Result<SettingsChange> {
    // Hooks must come out even when guard's own disk is full or read-only.
    let locked = open_versioned(&state_folder()?).and_then(|own| lock(own.root(), LOCK_TIMEOUT));
    let _lock = if wanted.is_empty() {
        locked.ok()
    } else {
        Some(locked?)
    };
    let file = SettingsFile::read(claude)?;
    let present = file.own_hooks()?;
    let only_in = |a: &[Hook], b: &[Hook]| {
        a.iter()
            .filter(|hook| !b.contains(hook))
            .cloned()
            .collect::<Vec<_>>()
    };
    let (added, removed) = (only_in(wanted, &present), only_in(&present, wanted));
    let mut change = SettingsChange {
        settings: file.path.clone(),
        added,
        removed,
        backup: None,
    };
    if change.added.is_empty() && change.removed.is_empty() {
        return Ok(change);
    }
    let folder = Writer::create_private(&claude.root)?;
    let edited = with_hooks(file.text(), wanted)?;
    if !wanted.is_empty() {
        if let Some(original) = file.original.as_ref().filter(|_| present.is_empty()) {
            folder.write_durably(BACKUP, original.as_bytes(), mode::PRIVATE)?;
            change.backup = Some(claude.root.join(BACKUP));
        }
        return file.replace(Some(&edited)).map(|()| change);
    }
    // If the file has no other edits since the install, restore its original bytes.
    let backup = disk::read(&claude.root.join(BACKUP))
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    let became_this =
        |before: &str| with_hooks(before, &present).is_ok_and(|after| after == file.text());
    match backup {
        Some(backup) if became_this(&backup) => file
            .replace(Some(&backup))
            .and_then(|()| folder.remove(BACKUP))?,
        None if became_this(EMPTY) => file.replace(None)?,
        _ => file.replace(Some(&edited))?,
    }
    Ok(change)
}

struct SettingsFile {
    /// Through any link, so that a file kept among the user's dotfiles stays there.
    path: PathBuf,
    original: Option<String>,
}

impl SettingsFile {
    fn read(claude: &ClaudeDir) -> Result<Self> {
        let path = crate::base::paths::resolve_on_disk(&claude.root.join("settings.json"))?;
        let original = match disk::read(&path)
            .and_then(|bytes| String::from_utf8(bytes).map_err(std::io::Error::other))
        {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(|error| unusable(&path, &error.into()))?),
        };
        Ok(Self { path, original })
    }

    fn text(&self) -> &str {
        self.original.as_deref().unwrap_or(EMPTY)
    }

    fn own_hooks(&self) -> Result<Vec<Hook>> {
        let events = hooks_of(self.text()).map_err(|error| unusable(&self.path, &error))?;
        let mut found = Vec::new();
        for (event, groups) in &events {
            for group in groups.as_array().into_iter().flatten() {
                let commands = group["hooks"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(own_command);
                let matcher = group["matcher"].as_str().map(str::to_owned);
                found.extend(commands.map(|command| Hook {
                    event: event.clone(),
                    matcher: matcher.clone(),
                    command: command.into(),
                }));
            }
        }
        Ok(found)
    }

    /// Writes the file anew with its old mode, or removes it.
    fn replace(&self, text: Option<&str>) -> Result<()> {
        let (folder, name) = self
            .path
            .parent()
            .zip(self.path.file_name())
            .context("the settings have no folder")?;
        let (writer, metadata) = (Writer::open(folder)?, self.path.metadata().ok());
        if metadata
            .as_ref()
            .is_some_and(|metadata| metadata.permissions().readonly())
        {
            bail!(hinted(
                format!("{} is read-only", self.path.display()),
                "make it writable, then run it again"
            ));
        }
        // The client writes this file too, and takes no lock of ours.
        if disk::read(&self.path).ok().as_deref() != self.original.as_ref().map(String::as_bytes) {
            bail!(hinted(
                format!("{} changed while it was being edited", self.path.display()),
                "run it again"
            ));
        }
        let Some(text) = text else {
            return writer.remove(name);
        };
        writer.write_durably(name, text.as_bytes(), mode::PRIVATE)?;
        metadata.map_or(Ok(()), |metadata| {
            writer.set_mode(name, FileStat::of(&metadata).mode)
        })
    }
}

fn unusable(path: &Path, error: &anyhow::Error) -> anyhow::Error {
    hinted(
        format!("cannot use {}: {error:#}", path.display()),
        "fix the file, then run it again; it was not changed",
    )
}
