//! Marks the files that a program made or may have changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Doubt, Entry};
use crate::model::tree::Extensions;
use crate::model::tree::{HOLE, PathScope, PendingDoubt};
use crate::shell::context::FileContext;
use crate::shell::state::{GUESS, UNLISTED_FILES};

/// What a program does to a file that already exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    Replaces,
    MayChange,
}

/// Replaces each wildcard in a word with a `HOLE`. Braces give several words.
pub fn wildcards_to_holes(word: &str) -> Vec<String> {
    let word = word
        .strip_suffix("...")
        .map_or(word, |folder| if folder.is_empty() { "." } else { folder });
    let choices = pattern!(r"^(.*)\{([^{}]*)\}([^{}]*)$").captures(word);
    let words = choices.map_or_else(
        || vec![word.to_owned()],
        |found| {
            found[2]
                .split(',')
                .map(|choice| format!("{}{choice}{}", &found[1], &found[3]))
                .collect()
        },
    );
    let hole = |word: String| {
        let wildcards_to_holes =
            pattern!(r"\*\*/\*?|\*+|\?|\{[^{}]*\}").replace_all(&word, HOLE.to_string());
        // A word that starts with a hole could be anywhere, but a wildcard stays below the current
        // folder.
        if word.starts_with(['*', '?', '{']) {
            format!("./{wildcards_to_holes}")
        } else {
            wildcards_to_holes.into_owned()
        }
    };
    words.into_iter().map(hole).collect()
}

/// The running program wrote this file anew.
pub fn made_by_program(context: &mut impl FileContext, word: &str) {
    mark_written(context, word, Overwrite::Replaces);
}

/// The running program made this file, or changed it if it was there.
pub(super) fn written_by_program(context: &mut impl FileContext, word: &str) {
    mark_written(context, word, Overwrite::MayChange);
}

fn mark_written(context: &mut impl FileContext, word: &str, overwrite: Overwrite) {
    if word.is_empty() || word == "-" || word.starts_with("/dev/") || word.contains(UNLISTED_FILES)
    {
        return;
    }
    let path = context.file(word);
    let old = context.entry(&path);
    let is_folder = word.ends_with('/') || context.world().is_folder(&path) == Some(true);
    if path.contains(HOLE)
        || is_folder
        || (old.bytes().is_some() && overwrite == Overwrite::MayChange)
    {
        let doubt = context.new_doubt_with_command(CommandProblem::MayHaveWritten);
        return context.doubt_word(word, &doubt);
    }
    let doubt = Some(context.new_doubt_with_command(CommandProblem::Made));
    // Build products that git ignores are no loss, so they are not listed as missing.
    let body = if !old.exists() && context.world().is_ignored(&path) {
        Body::NoInformation
    } else {
        Body::ExistsUnread
    };
    context.world_mut().change(
        &path,
        Entry {
            doubt,
            mode: old.mode,
            ..Entry::of(body)
        },
    );
}

/// Doubts the files that are there already. `word` may be a file, a folder or a pattern.
pub(super) fn doubt_existing(
    context: &mut impl FileContext,
    word: &str,
    extensions: Extensions,
    doubt: &Arc<Doubt>,
) {
    for word in wildcards_to_holes(word)
        .iter()
        .filter(|word| !word.contains(UNLISTED_FILES))
    {
        let path = context.file(word);
        let entry = context.entry(&path);
        if entry.exists() {
            context.world_mut().doubt(&path, doubt);
        } else if entry.body != Body::Absent || context.world().is_folder(&path) != Some(false) {
            context.world_mut().doubt_scope(
                &PathScope {
                    path,
                    extensions,
                    creates: false,
                },
                doubt,
            );
        }
    }
}

/// Doubts a file that a routine command seldom changes. It is not listed for that alone.
pub(super) fn doubt_unlisted(context: &mut impl FileContext, path: &AbsPath, doubt: &Arc<Doubt>) {
    let world = context.world_mut();
    if world.work.changes.contains_key(path) {
        world.doubt_in_bulk(path, doubt);
    }
    world.work.add_pending_doubt(PendingDoubt {
        scope: PathScope {
            path: path.clone(),
            extensions: None,
            creates: false,
        },
        doubt: doubt.clone(),
    });
}

/// The files that calls have shown or changed below `folder`.
pub(super) fn known_files(context: &impl FileContext, folder: &AbsPath) -> Vec<(AbsPath, Entry)> {
    let folder = PathScope::all_of(folder.clone()).folder();
    context
        .world()
        .work
        .changes_in(&folder)
        .filter(|(_, entry)| entry.exists())
        .map(|(path, entry)| (path.clone(), entry.clone()))
        .collect()
}

/// Doubts the files that a text names. It may have been in another folder, so a path's end is
/// enough.
pub fn doubt_mentions(context: &mut impl FileContext, text: &str, doubt: &Arc<Doubt>) {
    let text = text.replace([GUESS, HOLE, UNLISTED_FILES], " ");
    let bare = pattern!(r"[\w@+~./\[\]-]+")
        .find_iter(&text)
        .map(|found| found.as_str().trim_end_matches('.'));
    let quoted = pattern!(r#""([^"\n]{1,200})"|'([^'\n]{1,200})'"#)
        .captures_iter(&text)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    let words: BTreeSet<&str> = bare
        .chain(quoted)
        .filter(|word| !word.is_empty() && !word.starts_with("/dev/"))
        .collect();
    let reaches_into_folders = pattern!(r"(?i)\b(?:rm|mv|cp|rsync|find|tar|unzip|git)\b|fmt|format|--write|--fix|glob|walk|listdir|iterdir|readdir|scandir|shutil|[*$]\S*/|/\S*[*${]").is_match(&text);
    let mut paths = BTreeSet::new();
    for word in &words {
        let path = context.file(word);
        let is_inner_folder = reaches_into_folders
            && word.contains('/')
            && !context.cwd().is_within(&path)
            && !context.world().context.top.is_within(&path)
            && &*path != "/tmp";
        if context.entry(&path).exists() {
            paths.insert(path);
        } else if is_inner_folder
            && !path.contains(HOLE)
            && context.world().is_folder(&path) == Some(true)
        {
            context
                .world_mut()
                .doubt_scope(&PathScope::all_of(path), doubt);
        }
    }
    let ends: BTreeSet<&str> = words
        .iter()
        .map(|word| word.trim_start_matches("./").trim_start_matches('/'))
        .filter(|word| word.contains('.'))
        .collect();
    let is_named = |path: &&AbsPath| {
        path.match_indices('/')
            .any(|(at, _)| ends.contains(&path[at + 1..]))
    };
    paths.extend(
        context
            .world()
            .work
            .changes
            .iter()
            .filter(|(_, entry)| entry.exists())
            .map(|(path, _)| path)
            .filter(is_named)
            .cloned(),
    );
    paths
        .iter()
        .for_each(|path| context.world_mut().doubt(path, doubt));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_become_holes_below_the_current_folder() {
        assert_eq!(
            wildcards_to_holes("**/*.{ts,js}"),
            [format!("./{HOLE}.ts"), format!("./{HOLE}.js")]
        );
        assert_eq!(wildcards_to_holes("./pkg/..."), ["./pkg/"]);
    }
}
