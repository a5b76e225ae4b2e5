//! Decides whether a command needs a snapshot first, and of which worktrees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use crate::base::home::user_home;
use crate::base::paths::RealPath;
use crate::salvage::{Worktree, disk};
use crate::shell::destructive::{Syntax, first_risky};
use crate::shell::named_paths::{NamedPath, Role, named_paths};

/// No more words of a command than this are tried as paths.
const TRIED_WORDS: usize = 400;
/// The most paths that one glob is expanded to.
const MOST_MATCHES: usize = 200;
/// How far below a named folder other checkouts are looked for, and in how many folders.
const SEARCH_DEPTH: usize = 4;
const SEARCHED_FOLDERS: usize = 2_000;

pub(super) struct Risk {
    /// The part of the command that may lose work.
    pub command: String,
    pub worktrees: Vec<Worktree>,
}

/// `None` for a command that cannot lose work. That answer must be quick.
pub(super) fn assess(script: &str, syntax: Syntax, cwd: &Path) -> Option<Risk> {
    let script = match syntax {
        Syntax::Posix => script.to_owned(),
        Syntax::PowerShell => script.replace('\\', "/").replace("$env:", "$"),
    };
    let risky = first_risky(&script, syntax);
    if risky.is_none() && !script.contains('>') {
        return None;
    }
    let variable = |name: &str| match name {
        "PWD" => Some(cwd.to_string_lossy().into_owned()),
        _ => std::env::var(name).ok(),
    };
    let mut named = named_paths(&script, &variable);
    named.truncate(TRIED_WORDS);
    if risky.is_none() {
        named.retain(|path| path.role != Role::Operand);
    }
    let found = on_disk(&named, cwd);
    let overwritten = || {
        let is_lost = |(path, role): &&(PathBuf, Role)| {
            *role == Role::Overwritten && path.is_file() && Worktree::enclosing_root(path).is_some()
        };
        let (path, _) = found.iter().find(is_lost)?;
        Some(format!(
            "> {}",
            path.strip_prefix(cwd).unwrap_or(path).display()
        ))
    };
    Some(Risk {
        command: risky.or_else(overwritten)?,
        worktrees: worktrees(&script, cwd, &found),
    })
}

/// The existing paths that the words lead to.
fn on_disk(named: &[NamedPath], cwd: &Path) -> Vec<(PathBuf, Role)> {
    let home = user_home().unwrap_or_default();
    // Any folder that was named as a place may have been the target of a `cd`.
    let mut starts = vec![cwd.to_owned()];
    let mut found = Vec::new();
    for NamedPath { pattern, role } in named {
        let pattern = match Path::new(pattern).strip_prefix("~") {
            Ok(rest) => home.join(rest),
            Err(_) => pattern.into(),
        };
        let candidates: BTreeSet<PathBuf> =
            starts.iter().map(|start| start.join(&pattern)).collect();
        let matches = candidates
            .iter()
            .filter(|path| path.is_absolute())
            .flat_map(|path| expand_glob(path));
        for path in matches.filter_map(|path| path.real_path().ok()) {
            let is_new_place = *role == Role::Place && path.is_dir() && !starts.contains(&path);
            if is_new_place && starts.len() < MOST_MATCHES {
                starts.push(path.clone());
            }
            found.push((path, *role));
        }
    }
    found
}

fn expand_glob(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern.components() {
        let text = part.as_os_str().to_string_lossy();
        let is_glob = matches!(part, Component::Normal(_)) && text.contains(['*', '?', '[', '{']);
        let glob = is_glob.then(|| globset::Glob::new(&text).ok()).flatten();
        let Some(matcher) = glob.map(|glob| glob.compile_matcher()) else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let fits = |child: &PathBuf| {
            child
                .file_name()
                .is_some_and(|name| name == part.as_os_str() || matcher.is_match(name))
        };
        let children = paths.iter().flat_map(|folder| disk::children(folder));
        paths = children.filter(fits).take(MOST_MATCHES).collect();
    }
    paths
}

/// The worktree that the command runs in, those that it names, and those below what it names.
fn worktrees(script: &str, cwd: &Path, found: &[(PathBuf, Role)]) -> Vec<Worktree> {
    let named = found.iter().map(|(path, _)| path.as_path());
    let places = named.chain(cwd.is_absolute().then_some(cwd));
    let mut roots: BTreeSet<PathBuf> = places.filter_map(Worktree::enclosing_root).collect();
    let operands = found.iter().filter(|(_, role)| *role == Role::Operand);
    roots.extend(checkouts_below(operands.map(|(path, _)| path)));
    let mut worktrees: BTreeMap<PathBuf, Worktree> = roots
        .into_iter()
        .map(|root| (root.clone(), Worktree::at(root)))
        .collect();

    let may_reach_any = ["worktree remove", "worktree prune", "-ff", "$"]
        .iter()
        .any(|sign| script.contains(sign));
    let is_at_risk =
        |root: &Path| may_reach_any || found.iter().any(|(path, _)| root.starts_with(path));
    let siblings: Vec<Worktree> = worktrees
        .values()
        .flat_map(|worktree| worktree.linked_siblings(is_at_risk))
        .collect();
    for sibling in siblings {
        worktrees.entry(sibling.root.clone()).or_insert(sibling);
    }
    worktrees.into_values().collect()
}

/// The checkouts below those of `folders` that lie in none. A snapshot takes nested ones along.
fn checkouts_below<'p>(folders: impl Iterator<Item = &'p PathBuf>) -> Vec<PathBuf> {
    let mut level: BTreeSet<PathBuf> = folders
        .filter(|folder| folder.is_dir() && Worktree::enclosing_root(folder).is_none())
        .cloned()
        .collect();
    let (mut checkouts, mut allowance) = (Vec::new(), SEARCHED_FOLDERS);
    for _ in 0..SEARCH_DEPTH {
        let children = level.iter().flat_map(|folder| disk::children(folder));
        let folders = children.filter(|path| path.is_dir() && !path.is_symlink());
        let (own, others): (BTreeSet<_>, BTreeSet<_>) = folders
            .take(allowance)
            .partition(|folder| folder.join(".git").exists());
        allowance -= own.len() + others.len();
        checkouts.extend(own);
        level = others;
    }
    checkouts
}
