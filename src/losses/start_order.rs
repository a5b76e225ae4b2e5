//! Keeps a commit that may be later than the lost work from becoming the base of its merge.
//!
//! Git's times are whole seconds, so a commit from the very second in which the sessions began may
//! have been made after them. A merge from that commit would drop its lines. A merge from the commit
//! before it keeps them, whichever came first.

use super::assessment::{Loss, MergeBase};
use super::dangling::base_in;
use crate::model::checkout::CommitRef;
use crate::replay::Replay;

pub(super) fn move_bases_before_start(replay: &Replay, losses: &mut [Loss]) {
    let context = &replay.world.context;
    let (CommitRef::Real(start), Some(repository)) = (replay.start, &context.repository) else {
        return;
    };
    let began = replay.span.0.timestamp();
    let earlier = repository
        .first_parents(start)
        .find(|(_, commit)| commit.committer.seconds != began);
    let Some((earlier, _)) = earlier.filter(|(id, _)| *id != start) else {
        return;
    };
    for file in losses.iter_mut().flat_map(|loss| &mut loss.files) {
        let place = context.project.root.join(&file.path);
        if let (MergeBase::Bytes(base), Some(path)) = (&file.base, context.in_checkout(&place))
            && let MergeBase::Bytes(committed) = base_in(repository, Some(start), path)
            && committed == *base
        {
            file.base = base_in(repository, Some(earlier), path);
        }
    }
}
