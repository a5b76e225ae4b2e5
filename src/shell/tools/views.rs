//! Tools that pass text on unchanged. What they print to the terminal reveals a file's content.

use super::operands::{Stdin, for_operands, found, last_name, skip};
use crate::model::entry::Body;
use crate::model::tree::HOLE;
use crate::shell::context::ToolContext;
use crate::shell::flags::Flags;
use crate::shell::printed::Printed;
use crate::shell::redirects::OpenMode;
use crate::shell::state::{ExitStatus, Flow, GUESS, OK, UNLISTED_FILES};
use crate::shell::streams::{Io, Sink, Stream};

/// Notes that lines of a file went to the terminal. `None` if they went elsewhere.
pub(super) fn view(
    context: &mut impl ToolContext,
    word: &str,
    first: usize,
    most: Option<usize>,
    io: &Io,
) -> Option<ExitStatus> {
    let path = context.file(word);
    let is_plain =
        !path.contains([HOLE, UNLISTED_FILES]) && word != "-" && !word.starts_with("/dev/");
    if !matches!(io.output, Sink::Terminal)
        || !is_plain
        || context.world().is_folder(&path) == Some(true)
    {
        return None;
    }
    let entry = context.world().get(&path);
    let status = if entry.exists() || entry.body == Body::Absent || context.effects_ahead() {
        found(context, word, io)
    } else {
        ExitStatus::Unknown
    };
    let is_shown = status.succeeded() != Some(false) && !context.is_unsure();
    context.note_printed(if is_shown {
        Printed::View {
            path,
            first,
            most,
            version: entry.version,
        }
    } else {
        Printed::Unknown
    });
    Some(status)
}

pub(super) fn cat(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, []);
    let words = if flags.operands.is_empty() {
        vec!["-".to_owned()]
    } else {
        flags.operands.clone()
    };
    if !flags.flags.is_empty() {
        return skip(context, io, Stdin::read_if(flags.operands.is_empty()));
    }
    for_operands(context, &words, io, |context, word| {
        if word == "-" || word == "/dev/stdin" {
            return context.write(&io.output, io.input.take()).map(|()| OK);
        }
        if let Some(status) = view(context, word, 1, None, io) {
            return Ok(status);
        }
        let status = found(context, word, io);
        let content = context.read_file(word);
        // GNU's cat refuses to append a file to itself, and BSD's never ends.
        let feeds_itself = matches!(&io.output, Sink::File(path) if *path == context.file(word));
        match content {
            Some(content) if feeds_itself && !content.bytes.is_empty() => {
                skip(context, io, Stdin::Unused)
            }
            _ if status.succeeded() == Some(false) => Ok(status),
            Some(content) => context.write(&io.output, content).map(|()| status),
            None if context.world().is_folder(&context.file(word)) == Some(true) => {
                Ok(ExitStatus::Code(1))
            }
            None => skip(context, io, Stdin::Unused),
        }
    })
}

pub(super) fn tee(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, []);
    let mode = if flags.has(["-a", "--append"]) {
        OpenMode::Append
    } else {
        OpenMode::Truncate
    };
    let sinks: Vec<Option<Sink>> = flags
        .operands
        .iter()
        .map(|word| context.open(word, mode, io))
        .collect();
    let input = io.input.take();
    sinks
        .iter()
        .flatten()
        .chain([&io.output])
        .try_for_each(|sink| context.write(sink, input.clone()))?;
    if sinks.iter().any(Option::is_none) {
        return context
            .write(&io.errors, Stream::hole())
            .map(|()| ExitStatus::Code(1));
    }
    Ok(OK)
}

/// `basename` and `dirname`. bashkit's would lose the marks in a partly known path.
pub(super) fn path_part(
    context: &mut impl ToolContext,
    name: &str,
    arguments: &[String],
    io: &Io,
) -> Flow {
    let (word, suffix) = match arguments {
        [word] => (word, ""),
        [word, suffix] if name == "basename" => (word, suffix.as_str()),
        _ => return skip(context, io, Stdin::Unused),
    };
    let trimmed = word.trim_end_matches('/');
    let part = match trimmed.rsplit_once('/') {
        _ if word.starts_with('-') || last_name(word).contains(HOLE) || suffix.contains(HOLE) => {
            return skip(context, io, Stdin::Unused);
        }
        _ if trimmed.is_empty() && !word.is_empty() => "/",
        _ if name == "basename" => last_name(word)
            .strip_suffix(suffix)
            .filter(|rest| !rest.is_empty())
            .unwrap_or(last_name(word)),
        Some((folder, _)) => Some(folder.trim_end_matches('/'))
            .filter(|folder| !folder.is_empty())
            .unwrap_or("/"),
        None => ".",
    };
    let mark = [GUESS, UNLISTED_FILES]
        .into_iter()
        .filter(|mark| name == "dirname" && word.contains(*mark) && !part.contains(*mark));
    context
        .write(
            &io.output,
            Stream::sure(format!("{part}{}\n", mark.collect::<String>())),
        )
        .map(|()| OK)
}
