//! Tells the files whose going is no news: what a tool makes again, and what was only scratch.

use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::entry::{Entry, Source};
use crate::model::tree::HOLE;
use crate::model::world::World;
use crate::salvage::REBUILDABLE;

/// Whether a path lies in a build or dependency folder, or is a by-product such as a log.
pub(super) fn has_generated_name(relative: &str) -> bool {
    let by_product = pattern!(r"(?:\.(?:log|pyc|o|class|swp|rej|pid|tsbuildinfo)|\.DS_Store)$");
    by_product.is_match(relative) || relative.split('/').any(|name| REBUILDABLE.contains(&name))
}

/// Whether `entry` is no work at all. Source code may live in a folder named `build` too, so a
/// file counts as work if git does not ignore it and it was either tracked or written with a tool.
pub(super) fn is_generated(world: &World, path: &AbsPath, entry: &Entry) -> bool {
    let Some(relative) = world.context.project.relative(path) else {
        return true;
    };
    if relative.contains(HOLE) || relative.split('/').any(|name| name == ".git") {
        return true;
    }
    let is_source = || {
        let is_written = entry.bytes().is_some() && entry.source == Source::Tool;
        let is_tracked = world.head_tree().get(&world.context, path).exists();
        (is_written || is_tracked) && !world.is_ignored(path)
    };
    has_generated_name(relative) && !is_source()
}

/// Whether the name of a file, or of a folder above it, says that it was not meant to stay.
pub(super) fn looks_like_scratch(relative: &str) -> bool {
    let word = pattern!(r"(?i)(?:^|[/._-])(?:tmp|temp|scratch|scratchpad|repro)\d*(?:$|[/._-])");
    let copy = pattern!(r"(?:\.(?:bak|backup|orig)|~)$");
    word.is_match(relative) || copy.is_match(relative)
}
