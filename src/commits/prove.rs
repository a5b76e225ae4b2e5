//! Proves a commit that a command made: by finding it in the repository, or by searching for its
//! id.

use std::hash::BuildHasher;

use super::dates::CommitTime;
use super::search::{Chain, Draft, search};
use super::trees::Objects;
use super::{FIRST_GUESSES, LATER_GUESSES, adopt, names, trees};
use crate::git::attributes;
use crate::git::object::{Id, Kind, subject};
use crate::model::checkout::{CommitIndex, CommitRef, SessionCommit};
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::Tree;
use crate::model::world::World;

/// The most commits in a row, none with a printed id, that one later id can prove.
const LONGEST_CHAIN: usize = 64;

/// Tries to prove a commit, and then retries its descendants, which needed its full id. Children in
/// `due` are skipped, since the caller tries them next.
pub fn with_descendants(world: &mut World, index: CommitIndex, due: &[CommitIndex]) {
    let is_proven =
        |world: &World, index: CommitIndex| world.git.id_of(CommitRef::Session(index)).is_some();
    if is_proven(world, index)
        || !(in_repository(world, index) || by_search(world, index, FIRST_GUESSES))
    {
        return;
    }
    for later in world
        .git
        .commit_indexes_from(index.next())
        .filter(|later| !due.contains(later))
    {
        if world.git.commits[later].parent == CommitRef::Session(index)
            && by_search(world, later, LATER_GUESSES)
        {
            with_children(world, later);
        }
    }
}

/// Commits that could not be searched for before, since their parent had a short id only.
fn with_children(world: &mut World, mut parent: CommitIndex) {
    for later in world.git.commit_indexes_from(parent.next()) {
        if world.git.commits[later].parent == CommitRef::Session(parent)
            && by_search(world, later, LATER_GUESSES)
        {
            parent = later;
        }
    }
}

fn in_repository(world: &mut World, index: CommitIndex) -> bool {
    let made = &world.git.commits[index];
    let found = || {
        let repository = world.context.repository.as_ref()?;
        let id = repository.expand_commit(made.printed.as_ref()?)?;
        let real = repository.commit(id)?;
        // In a large repository, seven digits also begin the ids of other commits.
        let is_it = subject(&real.message) == subject(&made.message)
            || committed(made).admits(real.committer.seconds, real.committer.zone_minutes);
        is_it.then_some(id)
    };
    found()
        .inspect(|&id| adopt::record_found(world, index, id))
        .is_some()
}

pub fn by_search(world: &mut World, index: CommitIndex, guesses: usize) -> bool {
    let made = world.git.commits[index].clone();
    let Some(digits) = made
        .printed
        .as_ref()
        .filter(|_| world.git.id_of(CommitRef::Session(index)).is_none())
    else {
        return false;
    };
    let is_open = |at: &CommitIndex| {
        world.git.commits[*at].printed.is_none()
            && !world.git.commits[*at].is_placeholder()
            && world.git.id_of(CommitRef::Session(*at)).is_none()
    };
    let mut line: Vec<CommitIndex> = world
        .git
        .made_line(made.parent)
        .take_while(is_open)
        .take(LONGEST_CHAIN)
        .collect();
    line.reverse();
    line.push(index);
    let is_hopeless = |made: &SessionCommit| {
        made.obstacle.is_some()
            || made
                .merges
                .is_some_and(|merged| id_as_parent(world, merged).is_none())
    };
    if line.iter().any(|&at| is_hopeless(&world.git.commits[at])) {
        return false;
    }
    let first = world.git.commits[line[0]].clone();
    let (mut chains, mut candidates): (Vec<Chain>, Vec<(CommitRef, Vec<Tree>)>) =
        (Vec::new(), Vec::new());
    for (parent, parent_odds) in parents(world, &first) {
        let Some(parent_id) = id_as_parent(world, parent) else {
            continue;
        };
        for (variant, odds) in STORED_VARIANTS {
            let trees = trees_as_stored(world, &line, parent, variant);
            let draft = |(&at, tree): (&CommitIndex, &Tree)| {
                draft(
                    world,
                    &world.git.commits[at],
                    trees::hash(&world.context, tree, &mut Objects::default()),
                )
            };
            let drafts: Vec<Draft> = line.iter().zip(&trees).map(draft).collect();
            if !chains
                .iter()
                .any(|chain| chain.parent == parent_id && chain.drafts == drafts)
            {
                chains.push(Chain {
                    parent: parent_id,
                    drafts,
                    odds: odds * parent_odds,
                });
                candidates.push((parent, trees));
            }
        }
    }
    if chains.is_empty() {
        return false;
    }
    let identities = names::identities(world, first.parent, made.call_context.time.timestamp());
    let question =
        foldhash::quality::FixedState::default().hash_one((digits, &chains, &identities));
    let failures = &world.context.failed_commit_searches;
    if failures.get(&question) >= Some(guesses) {
        return false;
    }
    let Some((matched, commits)) = search(
        world.context.format(),
        digits,
        &chains,
        &identities,
        guesses,
    ) else {
        failures.keep(question, guesses, 0);
        return false;
    };
    let (parent, trees) = candidates.swap_remove(matched);
    if parent != first.parent {
        adopt::reparent(world, line[0], parent);
    }
    for ((at, commit), tree) in line.into_iter().zip(commits).zip(trees) {
        let id = Id::of(world.context.format(), Kind::Commit, &commit.to_bytes());
        adopt::record_rebuilt(world, at, id, commit, &tree);
    }
    true
}

/// The parents to try, each with the odds against it: the modelled one, and the branch's tip in the
/// repository at that time, in case the user moved the branch unseen.
fn parents(world: &World, made: &SessionCommit) -> Vec<(CommitRef, i64)> {
    let mut parents = vec![(made.parent, 1)];
    let Some(repository) = world
        .context
        .repository
        .as_ref()
        .filter(|_| made.amends.is_none())
    else {
        return parents;
    };
    let since = names::commit_at(world, made.parent).map(|parent| parent.committer.seconds);
    let is_real = match made.parent {
        CommitRef::Real(_) | CommitRef::Unknown => true,
        // A pull whose result was not shown.
        CommitRef::Session(parent) => world.git.commits[parent].is_placeholder(),
        CommitRef::Unborn => false,
    };
    let branches = [
        world.git.branch.clone(),
        Some(made.call_context.branch.to_string()),
        repository.default_branch(),
    ];
    for (name, _) in branches
        .iter()
        .flatten()
        .filter_map(|branch| repository.branch_ref(branch))
    {
        let stood = repository.ref_at(name, made.call_context.started.timestamp() - 1);
        let stood = stood
            .filter(|&id| is_real || since.is_some_and(|since| repository.seconds_of(id) > since));
        if let Some(id) = stood.filter(|&id| {
            parents
                .iter()
                .all(|(parent, _)| world.git.id_of(*parent) != Some(id))
        }) {
            parents.push((CommitRef::Real(id), 4));
        }
    }
    parents
}

/// The full id that a child of `revision` has as its parent: `Some(None)` for a root commit, and
/// `None` if it is not known.
pub fn id_as_parent(world: &World, revision: CommitRef) -> Option<Option<Id>> {
    let printed_whole = || match revision {
        CommitRef::Session(index) => Id::parse(world.git.commits[index].printed.as_ref()?),
        _ => None,
    };
    if revision == CommitRef::Unborn {
        Some(None)
    } else {
        world.git.id_of(revision).or_else(printed_whole).map(Some)
    }
}

/// A way in which git may have stored a file other than as the model has it.
type StoredVariant = fn(&Entry, &Entry) -> Option<Entry>;

const STORED_VARIANTS: [(StoredVariant, i64); 6] = [
    (|_, _| None, 1),
    (|file, _| with_lf(file), 2),
    (|file, old| with_old_mode(file, old), 4),
    (|file, old| with_old_mode(&with_lf(file)?, old), 4),
    (|file, _| with_crlf(file), 4),
    (|file, _| as_script(file), 4),
];

/// `core.autocrlf`, or `text=auto`.
fn with_lf(file: &Entry) -> Option<Entry> {
    let bytes = file.bytes().filter(|bytes| {
        memchr::memchr(b'\r', bytes).is_some() && memchr::memchr(0, bytes).is_none()
    })?;
    Some(Entry {
        body: Body::Bytes(attributes::without_crlf(bytes).into()),
        ..file.clone()
    })
}

/// `core.fileMode` is off.
fn with_old_mode(file: &Entry, old: &Entry) -> Option<Entry> {
    let mode = if old.exists() { old.mode } else { Mode::Plain };
    (file.mode != Mode::Link && mode != Mode::Link).then(|| Entry {
        mode,
        ..file.clone()
    })
}

/// The client showed the file with LF, whatever it had.
fn with_crlf(file: &Entry) -> Option<Entry> {
    let text = attributes::with_crlf(file.bytes().filter(|_| file.assumed.line_endings)?)?;
    Some(Entry {
        body: Body::Bytes(text.into()),
        ..file.clone()
    })
}

/// Nothing showed the mode of what looks like a script.
fn as_script(file: &Entry) -> Option<Entry> {
    (file.assumed.mode && file.bytes()?.starts_with(b"#!")).then(|| Entry {
        mode: Mode::Executable,
        ..file.clone()
    })
}

/// The trees of `line` on top of `parent`, with `variant` applied to each file that they change.
fn trees_as_stored(
    world: &World,
    line: &[CommitIndex],
    parent: CommitRef,
    variant: StoredVariant,
) -> Vec<Tree> {
    let context = &world.context;
    let modelled_parent = world.git.commits[line[0]].parent;
    let (old, new) = (world.tree_of(modelled_parent), world.tree_of(parent));
    let mut trees: Vec<Tree> = Vec::new();
    for &at in line {
        let modelled = &world.git.commits[at].tree;
        let moved = if parent == modelled_parent {
            modelled.clone()
        } else {
            trees::rebased(context, modelled, &old, &new)
        };
        let previous = trees.last().unwrap_or(&new);
        let filled = trees::filled(context, &moved, previous);
        let mut tree = filled.clone();
        for (path, file) in
            trees::own_changes(&filled, &new).filter(|(_, file)| file.bytes().is_some())
        {
            if let Some(read) = variant(file, &previous.get(context, path)) {
                tree.changes.insert_mut(path.clone(), read);
            }
        }
        trees.push(tree);
    }
    trees
}

pub fn committed(made: &SessionCommit) -> CommitTime {
    made.overrides
        .committer_date
        .as_ref()
        .and_then(|date| CommitTime::parse(date))
        .unwrap_or_else(|| CommitTime::during(&made.call_context))
}

pub fn draft(world: &World, made: &SessionCommit, tree: Id) -> Draft {
    let (author, authored) = author(world, made);
    let is_by_clock = authored == CommitTime::during(&made.call_context)
        && authored == committed(made)
        && made.amends.is_none();
    Draft {
        tree,
        merges: made.merges.and_then(|merged| id_as_parent(world, merged)?),
        message: made.message.replace('\0', ""),
        author,
        committer: made
            .overrides
            .committer
            .as_ref()
            .and_then(|who| names::resolve_author(world, made.parent, who)),
        authored: Some(authored).filter(|_| !is_by_clock),
        committed: committed(made),
    }
}

/// An amended commit keeps its author and date, unless the command chose others.
pub fn author(world: &World, made: &SessionCommit) -> (Option<String>, CommitTime) {
    let (mut who, mut when, mut made) = (None, None, made);
    loop {
        who = who
            .or_else(|| names::resolve_author(world, made.parent, made.overrides.author.as_ref()?));
        when = when.or_else(|| CommitTime::parse(made.overrides.author_date.as_ref()?));
        match (
            made.amends,
            made.amends
                .and_then(|amended| names::commit_at(world, amended)),
        ) {
            (_, Some(amended)) => {
                let surviving = CommitTime::Exactly {
                    seconds: amended.author.seconds,
                    zone_minutes: amended.author.zone_minutes,
                };
                return (
                    who.or_else(|| Some(amended.author.who.clone())),
                    when.unwrap_or(surviving),
                );
            }
            (Some(CommitRef::Session(earlier)), None) => made = &world.git.commits[earlier],
            _ => {
                return (
                    who,
                    when.unwrap_or_else(|| CommitTime::during(&made.call_context)),
                );
            }
        }
    }
}
