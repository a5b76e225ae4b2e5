//! Chooses one of an assessment's losses, and plans to undo it.

use std::path::Path;

use anyhow::Result;

use super::journal::Journals;
use super::plan::{MergeBase, Plan, Wanted};
use crate::base::error::hinted;
use crate::base::text::{count, sha256_hex, shell_word};
use crate::git::runner::Git;
use crate::losses::{self, Assessment, Cause, Content, Loss, LostFile};

/// Chooses files by their path from the checkout's root.
pub type Filter<'a> = &'a dyn Fn(&str) -> bool;

/// The loss with this id, or else the first-ranked one that has a chosen file.
pub fn choose_loss<'a>(
    assessment: &'a Assessment,
    id: Option<&str>,
    filter: Filter<'_>,
) -> Result<Option<&'a Loss>> {
    if let Some(id) = id {
        return assessment.find(id).map(Some);
    }
    let is_chosen = |loss: &&Loss| loss.files.iter().any(|file| filter(&file.path));
    let Some(loss) = assessment.losses.iter().find(is_chosen) else {
        return Ok(None);
    };
    match &loss.branch {
        Some(branch) if is_other_branch(&assessment.root, branch) => Err(hinted(
            format!("the work was lost on the branch {branch}, which is not checked out"),
            format!(
                "run `git switch {}` first, or give the loss's id to undo it here: {}",
                shell_word(branch),
                loss.id
            ),
        )),
        _ => Ok(Some(loss)),
    }
}

/// Drops from `assessment` what an undo replaced, such as the stub that had overwritten a file. The
/// user chose that and the journal has it, so it is no new loss.
pub fn forget_replaced(assessment: &mut Assessment) {
    let Ok(journals) = Journals::of(&assessment.root) else {
        return;
    };
    let replaced = journals.replaced_versions();
    if replaced.is_empty() {
        return;
    }
    let was_replaced = |file: &LostFile| {
        let bytes = file.content.bytes();
        bytes.is_some_and(|bytes| replaced.contains(&(file.path.clone(), sha256_hex(bytes))))
    };
    assessment.losses.retain_mut(|loss| {
        if loss.cause == Cause::Outside {
            loss.files.retain(|file| !was_replaced(file));
        }
        !loss.files.is_empty()
    });
}

/// A branch that was renamed or deleted does not count, since the work has no better place to go.
fn is_other_branch(checkout: &Path, branch: &str) -> bool {
    let name = format!("refs/heads/{branch}");
    let ask = |words: [&str; 3]| Git::at(checkout).args(words).text().ok();
    ask(["show-ref", "--verify", &name]).is_some()
        && ask(["symbolic-ref", "--quiet", "HEAD"]).as_ref() != Some(&name)
}

pub fn plan_loss(checkout: &Path, loss: &Loss, filter: Filter<'_>) -> Result<Plan> {
    let files = || loss.files.iter().filter(|file| filter(&file.path));
    let size = match loss.lines() {
        0 => format!("work in {}", count(loss.files.len(), "file")),
        lines => format!(
            "{} in {}",
            count(lines, "line"),
            count(loss.files.len(), "file")
        ),
    };
    let description = format!("{} discarded {size}.", loss.cause);
    let mut plan = Plan::new(checkout, &description, files().filter_map(wanted).collect())?;
    for file in files() {
        match file.content {
            Content::Whole(_) => {}
            Content::Partial(_) => plan.add_gone(
                &file.path,
                "only some of its lines were recorded; `ccrecover history` shows them",
            ),
            Content::Gone => plan.add_gone(&file.path, "no copy of the lost content was found"),
        }
    }
    Ok(plan)
}

fn wanted(file: &LostFile) -> Option<Wanted> {
    let Content::Whole(bytes) = &file.content else {
        return None;
    };
    Some(Wanted {
        path: file.path.clone(),
        bytes: bytes.clone(),
        mode: (!file.is_mode_assumed).then_some(file.mode),
        base: match &file.base {
            losses::MergeBase::Bytes(bytes) => MergeBase::Bytes(bytes.clone()),
            losses::MergeBase::Absent => MergeBase::Absent,
            losses::MergeBase::Unknown => MergeBase::Unknown,
        },
        doubt: file.doubt.clone(),
    })
}
