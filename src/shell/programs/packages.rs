//! Package managers. They doubt their manifests and lock files.

use super::ProgramCall;
use super::marks::{doubt_existing, written_by_program};
use crate::base::paths::AbsPath;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::context::FileContext;

struct Manager {
    name: &'static str,
    manifest: &'static str,
    /// The first is the one that it makes when there is none.
    locks: &'static [&'static str],
    /// Subcommands that change the manifest, and those that change it only when given a package.
    edits: &'static [&'static str],
    installs: &'static [&'static str],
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
    },
    Manager {
        name: "pnpm",
        manifest: "package.json",
        locks: &["pnpm-lock.yaml"],
        edits: NODE_EDITS,
        installs: &["install", "i", "dedupe"],
    },
    Manager {
        name: "yarn",
        manifest: "package.json",
        locks: &["yarn.lock"],
        edits: NODE_EDITS,
        installs: &["install", "dedupe"],
    },
    Manager {
        name: "bun",
        manifest: "package.json",
        locks: &["bun.lock", "bun.lockb"],
        edits: NODE_EDITS,
        installs: &["install", "i"],
    },
    Manager {
        name: "cargo",
        manifest: "Cargo.toml",
        locks: &["Cargo.lock"],
        edits: &["add", "remove", "rm", "upgrade", "set-version"],
        installs: &["update", "generate-lockfile"],
    },
    Manager {
        name: "go",
        manifest: "go.mod",
        locks: &["go.sum"],
        edits: &["get", "mod"],
        installs: &[],
    },
    Manager {
        name: "uv",
        manifest: "pyproject.toml",
        locks: &["uv.lock"],
        edits: &["add", "remove", "version"],
        installs: &["lock", "sync"],
    },
    Manager {
        name: "poetry",
        manifest: "pyproject.toml",
        locks: &["poetry.lock"],
        edits: &["add", "remove", "version", "init"],
        installs: &["install", "lock", "update"],
    },
    Manager {
        name: "pdm",
        manifest: "pyproject.toml",
        locks: &["pdm.lock"],
        edits: &["add", "remove", "init"],
        installs: &["install", "lock", "update"],
    },
    Manager {
        name: "pipenv",
        manifest: "Pipfile",
        locks: &["Pipfile.lock"],
        edits: &["install", "uninstall"],
        installs: &["lock", "update"],
    },
    Manager {
        name: "bundle",
        manifest: "Gemfile",
        locks: &["Gemfile.lock"],
        edits: &["add", "remove", "init"],
        installs: &["install", "update", "lock"],
    },
    Manager {
        name: "composer",
        manifest: "composer.json",
        locks: &["composer.lock"],
        edits: &["require", "remove", "init"],
        installs: &["install", "update"],
    },
    Manager {
        name: "mix",
        manifest: "mix.exs",
        locks: &["mix.lock"],
        edits: &[],
        installs: &["deps.get", "deps.update", "deps.unlock"],
    },
    Manager {
        name: "pod",
        manifest: "Podfile",
        locks: &["Podfile.lock"],
        edits: &["init"],
        installs: &["install", "update"],
    },
    Manager {
        name: "mise",
        manifest: "mise.toml",
        locks: &[],
        edits: &["use"],
        installs: &[],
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
    let is_stale = lock
        .as_ref()
        .is_none_or(|lock| context.entry(lock).version < context.entry(&manifest).version);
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
            written_by_program(context, &lock);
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
    if edits && call.has(NAMES_MEMBER) && verb != "init" {
        let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
        doubt_existing(
            context,
            &format!("{folder}/{HOLE}{}", manager.manifest),
            None,
            &doubt,
        );
    } else if edits {
        written_by_program(
            context,
            &if verb == "init" {
                folder.join(manager.manifest)
            } else {
                manifest.clone()
            },
        );
    }
    let locks = !matches!(verb, "init" | "pkg")
        && !call.has(["--no-package-lock", "--no-save"])
        && !call.is("go mod init");
    let usual = || Some(manifest.parent()?.join(manager.locks.first()?));
    if let Some(lock) = lock.or_else(usual).filter(|_| {
        locks && (edits || is_stale || !matches!(verb, "install" | "i" | "sync" | "deps.get"))
    }) {
        written_by_program(context, &lock);
    }
    true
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
