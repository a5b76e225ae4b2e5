//! Who may have made a commit, and in which zone.

use std::sync::Arc;

use chrono::{Local, Offset, TimeZone};

use super::search::IdentityCandidate;
use crate::base::text::pattern;
use crate::git::object::{Commit, Signature};
use crate::git::output::people;
use crate::git::repository::global_user;
use crate::model::checkout::{CommitRef, Proof};
use crate::model::world::World;

/// How many ancestors are searched for names and time zones.
const NEIGHBOURS: usize = 60;
const MOST_NAMES: usize = 8;
/// The author of an approximate commit when no name is known.
const NOBODY: &str = "Unknown <unknown@example.invalid>";

/// Remembers the people that git's output names, for a repository that does not survive to name
/// them.
pub fn note_names(world: &mut World, output: &str) {
    let seen = &mut world.git.seen_authors;
    for who in people(output).into_iter().take(MOST_NAMES) {
        seen.retain(|other| other != who);
        seen.insert(0, who.to_owned());
        seen.truncate(MOST_NAMES);
    }
}

/// The commit itself, where it is known.
pub fn commit_at(world: &World, revision: CommitRef) -> Option<Arc<Commit>> {
    match revision {
        CommitRef::Session(index)
            if let Proof::Rebuilt(_, commit) = &world.git.commits[index].proof =>
        {
            Some(commit.clone())
        }
        _ => world
            .context
            .repository
            .as_ref()?
            .commit(world.git.id_of(revision)?),
    }
}

/// The known commits from `revision` back, newest first.
pub fn neighbours(world: &World, revision: CommitRef) -> Vec<Arc<Commit>> {
    let line = std::iter::successors(Some(revision), |&at| {
        Some(world.parent_of(at)).filter(|&parent| parent != CommitRef::Unknown)
    });
    line.take(NEIGHBOURS)
        .filter_map(|at| commit_at(world, at))
        .collect()
}

/// Adds the tip that each merge took in. Where work arrives by pull request, only those are the
/// user's own commits.
fn with_merged_tips(world: &World, commits: Vec<Arc<Commit>>) -> Vec<Arc<Commit>> {
    let with_tip = |commit: Arc<Commit>| {
        let merged = commit.parents.get(1);
        let tip = merged.and_then(|&id| commit_at(world, CommitRef::Real(id)));
        std::iter::once(commit).chain(tip)
    };
    commits.into_iter().flat_map(with_tip).collect()
}

/// Every name and zone worth trying for a commit on `parent`, likeliest first. Never empty.
pub fn identities(world: &World, parent: CommitRef, seconds: i64) -> Vec<IdentityCandidate> {
    let last_made = world.git.commit_indexes().rev().find_map(|index| {
        world.git.commits[index]
            .obstacle
            .is_none()
            .then(|| commit_at(world, CommitRef::Session(index)))?
    });
    let neighbours = with_merged_tips(world, neighbours(world, parent));
    let around = neighbours
        .iter()
        .flat_map(|commit| [&commit.committer, &commit.author]);
    let mut around: Vec<&Signature> = around
        .filter(|signature| is_person(&signature.who))
        .collect();
    // In a team's history, the user is likeliest to be the one whose name is that of the home
    // folder.
    let login = world
        .context
        .project
        .root
        .home()
        .map(|home| home.name().to_lowercase());
    around.sort_by_key(|signature| {
        !login
            .as_ref()
            .is_some_and(|login| signature.who.to_lowercase().contains(login))
    });
    let names = names(
        world,
        last_made.as_ref().map(|commit| &commit.committer),
        &around,
    );
    let here = Local
        .timestamp_opt(seconds, 0)
        .single()
        .map_or(0, |time| time.offset().fix().local_minus_utc() / 60);
    let mut identities = Vec::new();
    for (rank, who) in names.iter().enumerate() {
        let own = last_made
            .iter()
            .map(|commit| &commit.committer)
            .chain(around.iter().copied())
            .filter(|other| other.who == *who);
        let likely = distinct(
            own.map(|signature| signature.zone_minutes)
                .take(4)
                .chain([here]),
        );
        let odds = if rank == 0 { 1 } else { 4 * rank as i64 };
        let identity = |zone_minutes: i32, odds: i64| IdentityCandidate {
            who: who.clone(),
            zone_minutes,
            odds,
        };
        identities.extend(
            likely
                .iter()
                .enumerate()
                .map(|(at, &zone)| identity(zone, if at == 0 { odds } else { 4 * odds })),
        );
        let quarter_hours = (-12 * 60..=14 * 60)
            .step_by(15)
            .filter(|zone| !likely.contains(zone));
        identities.extend(quarter_hours.map(|zone| {
            identity(
                zone,
                odds * if zone % 60 == 0 {
                    UNLIKELY_ZONE
                } else {
                    2 * UNLIKELY_ZONE
                },
            )
        }));
    }
    identities
}

/// A forge commits the merges of its web pages under its own name.
fn is_person(who: &str) -> bool {
    !who.ends_with("<noreply@github.com>") && !who.contains("[bot]")
}

/// The odds against a zone that nothing points to.
pub const UNLIKELY_ZONE: i64 = 128;

fn names(world: &World, last_made: Option<&Signature>, around: &[&Signature]) -> Vec<String> {
    let [name, email] =
        ["user.name", "user.email"].map(|key| world.git.config.get(key).map(String::as_str));
    let configured = match &world.context.repository {
        Some(repository) => repository.user().clone(),
        None => global_user().clone(),
    };
    let joined = |name: Option<&str>, email: Option<&str>| {
        Some(format!("{} <{}>", sanitized(name?), sanitized(email?)))
    };
    let seen = world.git.seen_authors.iter().cloned();
    let known = (last_made.map(|signature| signature.who.clone()).into_iter())
        .chain(joined(configured[0].as_deref(), configured[1].as_deref()))
        .chain(around.iter().map(|signature| signature.who.clone()))
        .chain(seen);
    let known = distinct(known);
    let parts = |who: &'_ String| {
        who.strip_suffix('>')
            .and_then(|who| who.split_once(" <"))
            .map(|(name, email)| (name.to_owned(), email.to_owned()))
    };
    let agrees = |who: &&String| {
        parts(who).is_some_and(|(own_name, own_email)| {
            name.is_none_or(|name| name == own_name) && email.is_none_or(|email| email == own_email)
        })
    };
    // The transcript often gives the name alone. Its address is then among the known ones.
    let completed = known
        .iter()
        .take(2)
        .filter_map(parts)
        .filter_map(|(own_name, own_email)| {
            joined(name.or(Some(&own_name)), email.or(Some(&own_email)))
        });
    let all = joined(name, email)
        .into_iter()
        .chain(known.iter().filter(agrees).cloned())
        .chain(completed)
        .chain(known.iter().cloned());
    let mut names = distinct(all);
    names.truncate(MOST_NAMES);
    if names.is_empty() {
        names.push(
            joined(name, Some("unknown@example.invalid")).unwrap_or_else(|| NOBODY.to_owned()),
        );
    }
    names
}

/// The `Name <address>` that git stores for an `--author` value. Git takes a value without an
/// address as a pattern for an earlier author.
pub fn resolve_author(world: &World, parent: CommitRef, text: &str) -> Option<String> {
    if let Some(parts) = pattern!(r"^([^<]*)<([^>]*)>").captures(text) {
        return Some(format!(
            "{} <{}>",
            sanitized(&parts[1]),
            sanitized(&parts[2])
        ));
    }
    let authors = neighbours(world, parent)
        .into_iter()
        .map(|commit| commit.author.who.clone());
    authors
        .into_iter()
        .find(|who| who.to_lowercase().contains(&text.to_lowercase()))
}

/// Strips from a name what git strips. That also keeps it from adding a line to a commit's header.
fn sanitized(text: &str) -> String {
    let trimmed = text.trim_matches(|c: char| c <= ' ' || ",:;<>\"\\'".contains(c));
    trimmed.replace(['\n', '\0', '<', '>'], "")
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut unique = Vec::new();
    for item in items {
        if !unique.contains(&item) {
            unique.push(item);
        }
    }
    unique
}
