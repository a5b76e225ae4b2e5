//! What most tools do with their operands, and what they do when they cannot be replayed.

use crate::base::paths::AbsPath;
use crate::facts::reason::CommandProblem;
use crate::model::entry::Body;
use crate::model::tree::HOLE;
use crate::model::world::FinalLink;
use crate::shell::context::ToolContext;
use crate::shell::flags::Flags;
use crate::shell::outcome::{Complaint, Prospect};
use crate::shell::recorded_errors::Reporter;
use crate::shell::state::{ExitStatus, Flow, OK, UNLISTED_FILES};
use crate::shell::streams::{Io, Stream};

/// Whether a tool reads its standard input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stdin {
    Read,
    Unused,
}

impl Stdin {
    pub fn read_if(condition: bool) -> Self {
        if condition { Self::Read } else { Self::Unused }
    }

    pub fn is_read(self) -> bool {
        self == Self::Read
    }
}

pub fn last_name(word: &str) -> &str {
    word.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default()
}

/// For a tool that is not run, because its result is not needed or cannot be known.
pub(super) fn skip(context: &mut impl ToolContext, io: &Io, stdin: Stdin) -> Flow {
    let io = if stdin.is_read() {
        io.clone()
    } else {
        io.with_input(Stream::default())
    };
    context.unknown_output(&io).map(|()| ExitStatus::Unknown)
}

/// For a tool that is used in a way that we do not model: doubts the files that `words` name.
pub(super) fn doubt_operands(context: &mut impl ToolContext, words: &[String], io: &Io) -> Flow {
    let doubt = context.new_doubt(CommandProblem::UnmodelledUse);
    words
        .iter()
        .for_each(|word| context.doubt_word(word, &doubt));
    skip(context, io, Stdin::Unused)
}

/// Runs `each` on every operand, as a tool does that goes on after a failure.
pub(super) fn for_operands<C: ToolContext>(
    context: &mut C,
    words: &[String],
    io: &Io,
    mut each: impl FnMut(&mut C, &str) -> Flow,
) -> Flow {
    let mut status = ExitStatus::of(!words.is_empty());
    for word in words {
        context.tick()?;
        status = status.and(attempt(context, word, io, |context| each(context, word))?);
    }
    if status.succeeded() != Some(true) {
        context.write(&io.errors, Stream::hole())?;
    }
    Ok(status)
}

/// Does a tool's work on one path, and takes it back if the record shows that the real tool refused.
pub(super) fn attempt<C: ToolContext>(
    context: &mut C,
    word: &str,
    io: &Io,
    work: impl FnOnce(&mut C) -> Flow,
) -> Flow {
    let complaint = context.errors().complaint_about(word, io);
    if complaint == Complaint::None {
        return work(context);
    }
    let (before, path) = (context.world().clone(), context.path(word));
    let status = work(context)?;
    let has_changed = !context.world().touched_since(&before).is_empty();
    if status != OK || !has_changed || context.did_run(Prospect::Works, complaint, io) {
        return Ok(status);
    }
    let doubt = context.new_doubt(CommandProblem::Refused);
    if before.is_folder(&path) == Some(true) || context.world().is_folder(&path) == Some(true) {
        // It may have done part of a folder.
        context.world_mut().doubt_since(&before, &doubt);
    } else {
        *context.world_mut() = before;
        if context.errors().says_is_missing(word) && context.entry(&path).exists() {
            context.world_mut().doubt(&path, &doubt);
        }
    }
    Ok(ExitStatus::Failed)
}

/// The path that a tool acts on, without following a last link. `None`, with a doubt, if it is not
/// known.
pub(super) fn operand(context: &mut impl ToolContext, word: &str) -> Option<AbsPath> {
    let path = context.path(word);
    if path.contains([HOLE, UNLISTED_FILES]) || context.errors().was_refused(word) {
        let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
        context.doubt_word(word, &doubt);
        return None;
    }
    Some(context.world().real_path(
        &path,
        FinalLink::follow_if(word.ends_with('/') || word.ends_with("/.")),
    ))
}

/// The status of a program that needs `word` to exist.
pub(super) fn found(context: &impl ToolContext, word: &str, io: &Io) -> ExitStatus {
    let path = context.file(word);
    let entry = context.entry(&path);
    match entry.body {
        _ if path.contains([HOLE, UNLISTED_FILES]) => ExitStatus::Unknown,
        _ if word.is_empty() => ExitStatus::Code(1),
        _ if entry.doubt.is_some() && context.errors().has_error_about(word) => ExitStatus::Unknown,
        _ if entry.exists()
            || word.starts_with("/dev/")
            || context.world().is_folder(&path) == Some(true) =>
        {
            OK
        }
        Body::NoInformation | Body::NotInGit
            if context.errors().has_error_about(word)
                && context
                    .errors()
                    .may_be_from_another_run(word, Reporter::Program) =>
        {
            ExitStatus::Unknown
        }
        _ if context.errors().has_error_about(word) => ExitStatus::Code(1),
        _ if context.errors().shows_errors(io) && !context.is_guessing() => {
            if entry.body == Body::Absent {
                ExitStatus::Code(1)
            } else {
                OK
            }
        }
        Body::Absent => ExitStatus::Code(1),
        _ => ExitStatus::Unknown,
    }
}

pub(super) fn write_verbose_output(
    context: &mut impl ToolContext,
    flags: &Flags,
    io: &Io,
) -> Flow<()> {
    if flags.has(["-v", "--verbose"]) {
        context.write(&io.output, Stream::hole())
    } else {
        Ok(())
    }
}
