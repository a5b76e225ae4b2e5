//! One more commit on top of a recovered history, with the work that was never committed.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use anyhow::Result;
use chrono::{Local, Offset};
use ignore::gitignore::Gitignore;
use serde::Serialize;

use super::receipt::reason_of_entry;
use crate::base::error::hinted;
use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::base::text::{count, one_line, shell_word};
use crate::commits::plan::Plan;
use crate::commits::trees::{self, Objects, is_known, same_content};
use crate::git::attributes::{filter_for, without_crlf};
use crate::git::object::{Commit, Id, Kind, Signature, subject};
use crate::git::repository::Repository;
use crate::model::entry::{Body, Entry};
use crate::model::world::World;
use crate::replay::Replay;

const DEFAULT_SUBJECT: &str = "Recover uncommitted work";
/// The author when git's configuration names nobody.
const FALLBACK_AUTHOR: &str = "ccrecover <ccrecover@example.invalid>";
/// The items of one list in the message, and the columns of each.
const ITEMS_LISTED: usize = 40;
const ITEM_COLUMNS: usize = 200;
const SECRETS_NAMED: usize = 10;

pub struct RestOptions<'a> {
    /// The start of the message. `None` gives a default subject.
    pub message: Option<&'a str>,
    /// Chooses files by their path from the project's root.
    pub filter: &'a dyn Fn(&str) -> bool,
    pub prompt_secrets: &'a BTreeSet<String>,
}

/// What the commit holds and lacks. It is the `rest` of `replay --json`.
#[derive(Default, Serialize)]
pub struct Rest {
    /// `None` when there was nothing to commit.
    pub id: Option<Id>,
    pub subject: String,
    pub files: Vec<String>,
    /// Those of `files` that may be wrong.
    pub doubted: Vec<Remark>,
    /// Changed files whose content is not known.
    pub missing: Vec<Remark>,
    /// Files that stay uncommitted in the worktree, because only a git filter may store them.
    pub needs_filter: Vec<String>,
    /// Files that stay uncommitted there, because the user left them out.
    pub excluded: Vec<String>,
}

#[derive(Serialize)]
pub struct Remark {
    pub path: String,
    pub reason: String,
}

/// The commit, in memory.
pub struct RestCommit {
    pub id: Id,
    pub tree: Id,
    pub objects: Objects,
}

/// Plans the commit on top of `plan`. Fails if it would add a likely secret.
pub fn plan_rest(
    replay: &Replay,
    repository: &Repository,
    plan: &Plan,
    options: &RestOptions<'_>,
) -> Result<(Rest, Option<RestCommit>)> {
    let (world, context) = (&replay.world, &replay.world.context);
    let (mut rest, mut tree, mut secrets) = (Rest::default(), plan.tree.clone(), Vec::new());
    // The model knows the repository's ignore rules, but not the user's own.
    let (user_ignores, _) = Gitignore::global();
    let stores_lf = repository
        .main
        .config("core.autocrlf")
        .is_some_and(|value| ["true", "input"].contains(&value.as_str()));
    for path in world.uncommitted() {
        let Some(name) = context.in_checkout(&path).filter(|name| !name.is_empty()) else {
            continue;
        };
        let (mut entry, old) = (world.get(&path), plan.tree.get(context, &path));
        let chosen_by = context.project.relative(&path).unwrap_or(name);
        if stores_lf && !old.bytes().is_some_and(|old| old.contains(&b'\r')) {
            entry = with_lf(entry);
        }
        let is_ignored = world.is_tracked(&path) != Some(true)
            && user_ignores
                .matched_path_or_any_parents(name, false)
                .is_ignore();
        if is_ignored || world.is_in_other_repository(&path) {
            continue;
        }
        let remark = reason_of_entry(&entry).map(|reason| Remark {
            path: name.to_owned(),
            reason,
        });
        if is_known(&entry) && same_content(&entry, &old) {
            // A doubt alone changes nothing in the commit.
        } else if !(options.filter)(chosen_by) {
            rest.excluded.push(name.to_owned());
        } else if !is_known(&entry) {
            rest.missing.extend(remark);
        } else if entry.exists() && needs_filter(world, repository, &path) {
            rest.needs_filter.push(name.to_owned());
        } else {
            secrets.extend(new_secret(chosen_by, &entry, &old, options.prompt_secrets));
            rest.doubted.extend(remark);
            rest.files.push(name.to_owned());
            tree.changes.insert_mut(path.clone(), entry);
        }
    }
    if !secrets.is_empty() {
        return Err(refusal(&secrets));
    }
    if rest.files.is_empty() {
        return Ok((rest, None));
    }
    let mut objects = Objects::default();
    let tree = trees::hash(context, &tree, &mut objects);
    let author = author(repository);
    let commit = Commit {
        tree,
        parents: plan.tip.into_iter().collect(),
        committer: author.clone(),
        author,
        message: rest.message(replay, options.message),
        signed: false,
    };
    let id = objects.add(context.format(), Kind::Commit, commit.to_bytes());
    (rest.id, rest.subject) = (Some(id), subject(&commit.message));
    Ok((rest, Some(RestCommit { id, tree, objects })))
}

fn with_lf(entry: Entry) -> Entry {
    match entry.bytes().filter(|bytes| !bytes.contains(&0)) {
        Some(bytes) => Entry {
            body: Body::Bytes(without_crlf(bytes).into()),
            ..entry
        },
        None => entry,
    }
}

/// Whether git itself would refuse to store the file unfiltered, as it does for LFS and git-crypt.
fn needs_filter(world: &World, repository: &Repository, path: &AbsPath) -> bool {
    let mut folders = path
        .ancestors()
        .take_while(|folder| folder.is_within(&world.context.top));
    let driver = folders.find_map(|folder| {
        let attributes = world.get(&folder.join(".gitattributes"));
        filter_for(attributes.bytes()?, path.below(&folder)?)
    });
    driver.is_some_and(|driver| {
        let required = repository.main.config(&format!("filter.{driver}.required"));
        required.as_deref() == Some("true")
    })
}

/// A likely secret that the parent commit does not have already.
fn new_secret(
    path: &str,
    entry: &Entry,
    old: &Entry,
    prompt_secrets: &BTreeSet<String>,
) -> Option<Remark> {
    let bytes = entry.bytes()?;
    let is_line_end = |byte: &u8| *byte == b'\n';
    let old_lines: HashSet<&[u8]> = old
        .bytes()
        .into_iter()
        .flat_map(|old| old.split(is_line_end))
        .collect();
    // Lines that are committed already are blanked, so that line numbers stay right.
    let added: Vec<&[u8]> = bytes
        .split(is_line_end)
        .map(|line| if old_lines.contains(line) { &[] } else { line })
        .collect();
    let is_private = secrets::is_usually_private(path.rsplit('/').next().unwrap_or(path));
    let reason = match secrets::find(&added.join(&b'\n'), prompt_secrets).first() {
        Some(secret) => format!("line {} has {}", secret.line, secret.masked),
        None if is_private && !old.exists() => "such a file usually holds secrets".to_owned(),
        None => return None,
    };
    Some(Remark {
        path: path.to_owned(),
        reason,
    })
}

fn refusal(secrets: &[Remark]) -> anyhow::Error {
    let mut message =
        "the commit seems to contain a secret, so no commit or worktree was made:".to_owned();
    for Remark { path, reason } in secrets.iter().take(SECRETS_NAMED) {
        let _ = write!(message, "\n{path}: {reason}");
    }
    let flags: Vec<String> = secrets
        .iter()
        .map(|secret| {
            let pattern = format!("/{}", globset::escape(&secret.path));
            format!("--exclude {}", shell_word(&pattern))
        })
        .collect();
    hinted(
        message,
        format!(
            "to get such files in the worktree but not in the commit, add:\n{}",
            flags.join(" ")
        ),
    )
}

fn author(repository: &Repository) -> Signature {
    let clean = |text: &str| text.trim().replace(['\n', '\0', '<', '>'], "");
    let who = match repository.user() {
        [Some(name), Some(email)] => format!("{} <{}>", clean(name), clean(email)),
        _ => FALLBACK_AUTHOR.to_owned(),
    };
    let now = Local::now();
    Signature {
        who,
        seconds: now.timestamp(),
        zone_minutes: now.offset().fix().local_minus_utc() / 60,
    }
}

impl Rest {
    pub fn is_whole(&self) -> bool {
        self.doubted.is_empty() && self.missing.is_empty() && self.needs_filter.is_empty()
    }

    fn message(&self, replay: &Replay, given: Option<&str>) -> String {
        let start = given.map(str::trim).filter(|text| !text.is_empty());
        let mut message = format!(
            "{}\n\nccrecover rebuilt the uncommitted changes to {} from the\ntranscripts of {}.\n",
            start.unwrap_or(DEFAULT_SUBJECT),
            count(self.files.len(), "file"),
            count(replay.sessions.len(), "session"),
        );
        if self.is_whole() {
            message += "No file is missing or in doubt.\n";
        }
        let described = |remarks: &[Remark]| -> Vec<String> {
            let describe = |Remark { path, reason }: &Remark| format!("{path}: {reason}");
            remarks.iter().map(describe).collect()
        };
        let sessions: Vec<String> = replay.sessions.iter().map(ToString::to_string).collect();
        let lists = [
            ("Recovered", &self.files),
            ("In doubt", &described(&self.doubted)),
            ("Missing", &described(&self.missing)),
            ("Left out, since they need a git filter", &self.needs_filter),
            ("Sessions", &sessions),
        ];
        for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            let _ = writeln!(message, "\n{heading}:");
            for item in items.iter().take(ITEMS_LISTED) {
                let _ = writeln!(
                    message,
                    "- {}",
                    one_line(&secrets::mask(item), ITEM_COLUMNS)
                );
            }
            if items.len() > ITEMS_LISTED {
                let _ = writeln!(message, "- and {} more", items.len() - ITEMS_LISTED);
            }
        }
        if !self.excluded.is_empty() {
            let files = count(self.excluded.len(), "file");
            let _ = writeln!(message, "\nLeft out on request: {files}.");
        }
        message
    }
}
