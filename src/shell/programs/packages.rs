//! Package managers. They doubt their manifests and lock files.

use serde_json::Value;

use super::ProgramCall;
use super::manifests::with_added_packages;
use super::marks::{doubt_existing, doubt_unlisted, written_by_program};
use super::restoring::{note_restoring_command, pinned};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Entry};
use crate::model::tree::{HOLE, Tree};
use crate::shell::context::FileContext;

struct Manager {
    name: &'static str,
    manifest: &'static str,
    /// The first is the one that it makes when there is none.
    locks: &'static [&'static str],
    /// Subcommands that change the manifest, and those that change it only when given a package.
    edits: &'static [&'static str],
    installs: &'static [&'static str],
    /// The arguments that bring the lock file up to date.
    updates_lock: &'static [&'static str],
}

const NODE_EDITS: &[&str] = &[
    "add",
    "remove",
    "rm",
    "uninstall",
    "un",
    "update",
    "up",
    "upgrade",
    "init",
    "version",
    "pkg",
    "link",
    "unlink",
];

const MANAGERS: &[Manager] = &[
    Manager {
        name: "npm",
        manifest: "package.json",
        locks: &["package-lock.json", "npm-shrinkwrap.json"],
        edits: NODE_EDITS,
        installs: &["install", "i", "dedupe", "prune"],
        updates_lock: &["install"],
    },
    Manager {
        name: "pnpm",
        manifest: "package.json",
        locks: &["pnpm-lock.yaml"],
        edits: NODE_EDITS,
        installs: &["install", "i", "dedupe"],
        updates_lock: &["install"],
    },
    Manager {
        name: "yarn",
        manifest: "package.json",
        locks: &["yarn.lock"],
        edits: NODE_EDITS,
        installs: &["install", "dedupe"],
        updates_lock: &["install"],
    },
    Manager {
        name: "bun",
        manifest: "package.json",
        locks: &["bun.lock", "bun.lockb"],
        edits: NODE_EDITS,
        installs: &["install", "i"],
        updates_lock: &["install"],
    },
    Manager {
        name: "cargo",
        manifest: "Cargo.toml",
        locks: &["Cargo.lock"],
        edits: &["add", "remove", "rm", "upgrade", "set-version"],
        installs: &["update", "generate-lockfile"],
        updates_lock: &["update", "--workspace"],
    },
    Manager {
        name: "go",
        manifest: "go.mod",
        locks: &["go.sum"],
        edits: &["get", "mod"],
        installs: &[],
        updates_lock: &["mod", "tidy"],
    },
    Manager {
        name: "uv",
        manifest: "pyproject.toml",
        locks: &["uv.lock"],
        edits: &["add", "remove", "version"],
        installs: &["lock", "sync"],
        updates_lock: &["lock"],
    },
    Manager {
        name: "poetry",
        manifest: "pyproject.toml",
        locks: &["poetry.lock"],
        edits: &["add", "remove", "version", "init"],
        installs: &["install", "lock", "update"],
        updates_lock: &["lock"],
    },
    Manager {
        name: "pdm",
        manifest: "pyproject.toml",
        locks: &["pdm.lock"],
        edits: &["add", "remove", "init"],
        installs: &["install", "lock", "update"],
        updates_lock: &["lock"],
    },
    Manager {
        name: "pipenv",
        manifest: "Pipfile",
        locks: &["Pipfile.lock"],
        edits: &["install", "uninstall"],
        installs: &["lock", "update"],
        updates_lock: &["lock"],
    },
    Manager {
        name: "bundle",
        manifest: "Gemfile",
        locks: &["Gemfile.lock"],
        edits: &["add", "remove", "init"],
        installs: &["install", "update", "lock"],
        updates_lock: &["lock"],
    },
    Manager {
        name: "composer",
        manifest: "composer.json",
        locks: &["composer.lock"],
        edits: &["require", "remove", "init"],
        installs: &["install", "update"],
        updates_lock: &["update", "--lock"],
    },
    Manager {
        name: "mix",
        manifest: "mix.exs",
        locks: &["mix.lock"],
        edits: &[],
        installs: &["deps.get", "deps.update", "deps.unlock"],
        updates_lock: &["deps.get"],
    },
    Manager {
        name: "pod",
        manifest: "Podfile",
        locks: &["Podfile.lock"],
        edits: &["init"],
        installs: &["install", "update"],
        updates_lock: &["install"],
    },
    Manager {
        name: "mise",
        manifest: "mise.toml",
        locks: &[],
        edits: &["use"],
        installs: &[],
        updates_lock: &["install"],
    },
];

pub const NAMES_FOLDER: &[&str] = &[
    "--prefix",
    "-C",
    "--dir",
    "--cwd",
    "--directory",
    "--project",
];
pub const NAMES_MEMBER: &[&str] = &[
    "-w",
    "--workspace",
    "--workspaces",
    "-ws",
    "-F",
    "--filter",
    "-r",
    "--recursive",
    "-p",
    "--package",
];

/// The words of a call that are neither flags nor the values of those that choose a package.
pub fn plain_words<'w>(call: ProgramCall<'w>) -> Vec<&'w str> {
    let is_value = |at: usize| {
        at > 0
            && (NAMES_FOLDER.contains(&call.arguments[at - 1].as_str())
                || matches!(
                    call.arguments[at - 1].as_str(),
                    "--workspace" | "-F" | "--filter" | "-p" | "--package"
                ))
    };
    let words = call
        .arguments
        .iter()
        .enumerate()
        .take_while(|(_, word)| *word != "--");
    words
        .filter(|(at, word)| !word.starts_with(['-', '+']) && !is_value(*at))
        .map(|(_, word)| word.as_str())
        .collect()
}

/// Doubts manifests and lock files. Returns false if the command does not manage packages.
pub(super) fn manage_packages(context: &mut impl FileContext, call: ProgramCall<'_>) -> bool {
    let Some(manager) = MANAGERS.iter().find(|manager| manager.name == call.name) else {
        return false;
    };
    let words = plain_words(call);
    let verb = words
        .first()
        .copied()
        .unwrap_or(if matches!(call.name, "yarn" | "bundle") {
            "install"
        } else {
            ""
        });
    let folder = context.file(call.value(NAMES_FOLDER).unwrap_or("."));
    let manifest = nearest(context, &folder, manager.manifest)
        .unwrap_or_else(|| folder.join(manager.manifest));
    let lock = manager
        .locks
        .iter()
        .find_map(|name| nearest(context, &folder, name));
    // Cargo brings its lock file up to date before it builds, and the others before they install.
    let is_stale = lock.as_ref().is_none_or(|lock| {
        context.entry(lock).version < context.entry(&manifest).version
            && may_have_other_dependencies(context, &manifest)
    });
    if call.name == "cargo"
        && matches!(
            verb,
            "build"
                | "check"
                | "test"
                | "run"
                | "clippy"
                | "doc"
                | "bench"
                | "nextest"
                | "tree"
                | "metadata"
        )
    {
        if let Some(lock) = lock.filter(|_| is_stale && !call.has(["--locked", "--frozen"])) {
            mark_lock(context, manager, &lock, &[]);
        }
        return verb != "run";
    }
    let only_reads = call.is("go mod")
        && (matches!(call.word(1), "download" | "verify" | "graph" | "why") || call.has("-diff"))
        || call.is("npm pkg get")
        || (verb == "version" && words.len() == 1);
    let adds = matches!(verb, "install" | "i")
        && words.len() > 1
        && manager.manifest == "package.json"
        && !call.has("--no-save");
    let edits = manager.edits.contains(&verb) || adds || call.is("npm audit fix");
    if (verb == "init" && words.len() > 1) || !(edits || manager.installs.contains(&verb)) {
        return matches!(
            verb,
            "ci" | "ls"
                | "list"
                | "view"
                | "info"
                | "why"
                | "outdated"
                | "audit"
                | "publish"
                | "pack"
                | "cache"
                | "tool"
                | "pip"
                | "install"
                | "uninstall"
        );
    }
    if only_reads
        || call.has([
            "-g",
            "--global",
            "--frozen-lockfile",
            "--frozen",
            "--locked",
            "--immutable",
        ])
    {
        return true;
    }
    // Tidying is routine, and as a rule it says so when it adds a module.
    if call.is("go mod tidy")
        && lock.is_some()
        && is_as_committed(context, &manifest)
        && !pattern!(r"(?m)^go: (?:finding|found|downloading|added|upgraded)")
            .is_match(&context.record().output)
    {
        let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
        for path in lock.iter().chain([&manifest]) {
            doubt_unlisted(context, path, &doubt);
        }
        return true;
    }
    let again = pinned(context, call);
    if edits && call.has(NAMES_MEMBER) && verb != "init" {
        let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
        doubt_existing(
            context,
            &format!("{folder}/{HOLE}{}", manager.manifest),
            None,
            &doubt,
        );
    } else if edits {
        let path = if verb == "init" {
            folder.join(manager.manifest)
        } else {
            manifest.clone()
        };
        let earlier = context.entry(&path);
        written_by_program(context, &path);
        note_restoring_command(context, &path, &earlier, &again);
        let old = earlier
            .bytes()
            .filter(|_| manager.manifest == "package.json");
        if let Some(new) =
            old.and_then(|old| with_added_packages(old, call, &context.record().output))
        {
            let body = Body::Bytes(new.into());
            let entry = Entry {
                body,
                ..context.entry(&path)
            };
            context.world_mut().change(&path, entry);
        }
    }
    let locks = !matches!(verb, "init" | "pkg")
        && !call.has(["--no-package-lock", "--no-save"])
        && !call.is("go mod init");
    let usual = || Some(manifest.parent()?.join(manager.locks.first()?));
    if let Some(lock) = lock.or_else(usual).filter(|_| {
        locks && (edits || is_stale || !matches!(verb, "install" | "i" | "sync" | "deps.get"))
    }) {
        let is_in_manifest = edits && !call.has(NAMES_MEMBER);
        mark_lock(
            context,
            manager,
            &lock,
            if is_in_manifest { &[] } else { &again },
        );
    }
    true
}

/// Doubts a lock file. `again` makes it anew, or if that is empty, the command that brings it up to
/// date with its manifest.
fn mark_lock(context: &mut impl FileContext, manager: &Manager, lock: &AbsPath, again: &[String]) {
    let arguments: Vec<String> = manager
        .updates_lock
        .iter()
        .map(|word| (*word).to_owned())
        .collect();
    let usual = pinned(
        context,
        ProgramCall {
            name: manager.name,
            arguments: &arguments,
        },
    );
    // A later update of the lock file covers the earlier ones.
    let earlier = if again.is_empty() {
        Entry::default()
    } else {
        context.entry(lock)
    };
    written_by_program(context, lock);
    note_restoring_command(
        context,
        lock,
        &earlier,
        if again.is_empty() { &usual } else { again },
    );
}

/// Whether no call has changed a file, or named it as one that it may have.
fn is_as_committed(context: &impl FileContext, path: &AbsPath) -> bool {
    let (world, entry) = (context.world(), context.entry(path));
    let committed = Tree::of(world.work.base).get(&world.context, path);
    entry.body == committed.body && (entry.doubt.is_none() || entry.doubted_in_bulk)
}

/// False only if the sessions left alone all in a manifest that its lock file records.
fn may_have_other_dependencies(context: &impl FileContext, manifest: &AbsPath) -> bool {
    let world = context.world();
    let committed = Tree::of(world.work.base).get(&world.context, manifest);
    let locked = |entry: Entry| {
        let text = str::from_utf8(entry.sure_bytes()?).ok()?;
        let parsed = serde_json::from_str(text)
            .ok()
            .or_else(|| serde_json::to_value(text.parse::<toml::Table>().ok()?).ok());
        Some(locked_parts(parsed?))
    };
    locked(committed).is_none_or(|old| Some(old) != locked(context.entry(manifest)))
}

fn locked_parts(manifest: Value) -> Vec<(String, Value)> {
    let is_locked = pattern!(
        r"(?i)depend|^(?:require.*|name|version|license|engines|overrides|resolutions|workspaces?|patch|features|uv|pnpm|source)$"
    );
    let mut parts = Vec::new();
    if let Value::Object(fields) = manifest {
        for (key, value) in fields {
            if is_locked.is_match(&key) {
                parts.push((key, value));
            } else {
                parts.extend(locked_parts(value));
            }
        }
    }
    parts
}

/// The file of this name in `folder` or the nearest folder above it, within the checkout.
pub(super) fn nearest(context: &impl FileContext, folder: &AbsPath, name: &str) -> Option<AbsPath> {
    let above = folder
        .ancestors()
        .take_while(|above| above.is_within(&context.world().context.top));
    std::iter::once(folder.clone())
        .chain(above)
        .map(|place| place.join(name))
        .find(|path| context.entry(path).exists())
}
