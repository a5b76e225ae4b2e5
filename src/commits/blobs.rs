//! Fills files that were seen only in part from what `git add` left behind.

use crate::base::limits::HISTORY_COMMITS;
use crate::facts::reason::GitReason;
use crate::model::entry::{Body, Cause, Entry, Source};
use crate::model::world::World;

/// Fewer lines than this fit too many files to name one.
pub const TELLING_LINES: usize = 3;

/// A dangling blob has no name, so it is taken only when it alone has every line that was seen.
pub fn fill_from_dangling(world: &mut World) {
    let context = world.context.clone();
    let Some(repository) = &context.repository else {
        return;
    };
    let is_wanted = |entry: &Entry| {
        entry.body == Body::ExistsUnread
            && entry.version.is_changed()
            && entry
                .fragments
                .as_ref()
                .is_some_and(|fragments| fragments.known_lines() >= TELLING_LINES)
    };
    // If some commit or index has this path, the replay prefers that version.
    let has_no_version = |path| {
        context
            .in_checkout(path)
            .is_some_and(|relative| repository.versions(relative).is_empty())
    };
    let wanted = world
        .work
        .changes
        .iter()
        .filter(|(path, entry)| is_wanted(entry) && has_no_version(path));
    let mut wanted: Vec<_> = wanted
        .map(|(path, entry)| (path.clone(), entry.clone(), Vec::new()))
        .collect();
    if wanted.is_empty() {
        return;
    }
    for &id in repository
        .lost()
        .blobs(repository)
        .iter()
        .take(HISTORY_COMMITS)
    {
        let Some(text) = repository
            .blob(id)
            .and_then(|bytes| String::from_utf8(bytes).ok())
        else {
            continue;
        };
        for (_, entry, fitting) in &mut wanted {
            fitting.extend(
                entry
                    .fragments
                    .as_ref()
                    .filter(|fragments| fragments.fit(&text))
                    .map(|_| id),
            );
        }
    }
    for (path, entry, fitting) in wanted {
        if let [id] = fitting[..]
            && let Some(bytes) = repository.blob(id)
        {
            let doubt = world.new_doubt(
                GitReason::TakenFromDanglingBlob { id: id.short() },
                Cause::Other,
            );
            world.set(
                &path,
                Entry {
                    body: Body::Bytes(bytes.into()),
                    doubt: Some(doubt),
                    source: Source::Git,
                    ..entry
                },
            );
        }
    }
}
