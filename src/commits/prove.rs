//! Proves a commit that a command made: by finding it in the repository, or by searching for its id.

use super::dates::When;
use super::search::{Chain, Draft, search};
use super::trees::{self, Objects};
use super::{FIRST_GUESSES, LATER_GUESSES, adopt, names};
use crate::git::object::{Id, Kind, subject};
use crate::model::checkout::{CommitIndex, CommitRef, SessionCommit};
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::Tree;
use crate::model::world::World;

/// Commits in a row without a shown id that one later id can prove.
const LONGEST_CHAIN: usize = 64;

/// Also gives a second chance to the commits that waited for this one's id, unless they are `due` anyway.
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
        .inspect(|&id| adopt::found(world, index, id))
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
                .is_some_and(|merged| whole_id(world, merged).is_none())
    };
    if line.iter().any(|&at| is_hopeless(&world.git.commits[at])) {
        return false;
    }
    let first = world.git.commits[line[0]].clone();
    let (mut chains, mut readings): (Vec<Chain>, Vec<(CommitRef, Vec<Tree>)>) =
        (Vec::new(), Vec::new());
    for (parent, parent_odds) in parents(world, &first) {
        let Some(parent_id) = whole_id(world, parent) else {
            continue;
        };
        for (reading, odds) in READINGS {
            let trees = read_line(world, &line, parent, reading);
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
                readings.push((parent, trees));
            }
        }
    }
    if chains.is_empty() {
        return false;
    }
    let identities = names::identities(world, first.parent, made.call_context.time.timestamp());
    let Some((matched, commits)) = search(
        world.context.format(),
        digits,
        &chains,
        &identities,
        guesses,
    ) else {
        return false;
    };
    let (parent, trees) = readings.swap_remove(matched);
    if parent != first.parent {
        adopt::regraft(world, line[0], parent);
    }
    for ((at, commit), tree) in line.into_iter().zip(commits).zip(trees) {
        let id = Id::of(world.context.format(), Kind::Commit, &commit.to_bytes());
        adopt::rebuilt(world, at, id, commit, &tree);
    }
    true
}

/// The modelled parent, and where the repository says that the branch stood, in case the user moved it unseen.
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
    let is_real = matches!(made.parent, CommitRef::Real(_) | CommitRef::Unknown);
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

/// What a child of `revision` names as its parent. The outer `None` says that this is not known.
pub fn whole_id(world: &World, revision: CommitRef) -> Option<Option<Id>> {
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
type Reading = fn(&Entry, &Entry) -> Option<Entry>;

const READINGS: [(Reading, i64); 6] = [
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
        body: Body::Bytes(adopt::without_crlf(bytes).into()),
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
    let text = str::from_utf8(file.bytes().filter(|_| file.assumed.line_endings)?)
        .ok()
        .filter(|text| !text.contains('\r'))?;
    Some(Entry {
        body: Body::Bytes(text.replace('\n', "\r\n").into()),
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

/// The trees of `line` on top of `parent`, with each file that they change read in one way.
fn read_line(
    world: &World,
    line: &[CommitIndex],
    parent: CommitRef,
    reading: Reading,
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
            if let Some(read) = reading(file, &previous.get(context, path)) {
                tree.changes.insert_mut(path.clone(), read);
            }
        }
        trees.push(tree);
    }
    trees
}

pub fn committed(made: &SessionCommit) -> When {
    made.chosen
        .get("committer_date")
        .and_then(|date| When::parse(date))
        .unwrap_or_else(|| When::during(&made.call_context))
}

pub fn draft(world: &World, made: &SessionCommit, tree: Id) -> Draft {
    let (author, authored) = author(world, made);
    let is_by_clock = authored == When::during(&made.call_context)
        && authored == committed(made)
        && made.amends.is_none();
    Draft {
        tree,
        merges: made.merges.and_then(|merged| whole_id(world, merged)?),
        message: made.message.replace('\0', ""),
        author,
        committer: made
            .chosen
            .get("committer")
            .and_then(|who| names::chosen(world, made.parent, who)),
        authored: Some(authored).filter(|_| !is_by_clock),
        committed: committed(made),
    }
}

/// An amended commit keeps its author and date, unless the command chose others.
pub fn author(world: &World, made: &SessionCommit) -> (Option<String>, When) {
    let (mut who, mut when, mut made) = (None, None, made);
    loop {
        who = who.or_else(|| names::chosen(world, made.parent, made.chosen.get("author")?));
        when = when.or_else(|| When::parse(made.chosen.get("author_date")?));
        match (
            made.amends,
            made.amends
                .and_then(|amended| names::commit_at(world, amended)),
        ) {
            (_, Some(amended)) => {
                let surviving = When::Exactly {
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
                    when.unwrap_or_else(|| When::during(&made.call_context)),
                );
            }
        }
    }
}
