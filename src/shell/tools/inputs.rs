//! Collects the input of a tool that runs in the sandbox, and passes its output on.

use std::sync::Arc;

use super::operands::{Stdin, found};
use super::sandbox::{ToolInput, ToolOutput};
use crate::model::entry::Doubt;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::state::{ExitStatus, Flow, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

/// What a tool does to the lines of its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineUse {
    /// It only drops or reorders whole lines, so a line that stands for unknown files can bypass
    /// it.
    Selects,
    Other,
}

/// A tool's job, and what is doubted about its inputs.
pub struct GatheredInput {
    pub job: ToolInput,
    pub doubt: Option<Arc<Doubt>>,
    /// Input lines that stand for unlisted files. They bypass the tool and go straight to its
    /// output.
    pub unlisted_lines: Vec<u8>,
}

/// Whether a tool's only input is a file that is not there, so that it prints nothing but an error.
pub(super) fn fails_on_missing_input(
    context: &mut impl ToolContext,
    files: &[String],
    io: &Io,
) -> Flow<bool> {
    let lacks = matches!(files, [file] if file != "-" && context.result_matters(io) && found(context, file, io).succeeded() == Some(false));
    if lacks {
        context.write(&io.errors, Stream::hole())?;
    }
    Ok(lacks)
}

/// Collects what a tool reads. `None` if some of it is not known.
pub(super) fn gather(
    context: &mut impl FileContext,
    arguments: Vec<String>,
    files: &[String],
    stdin: Stdin,
    line_use: LineUse,
    io: &Io,
) -> Option<GatheredInput> {
    if arguments
        .iter()
        .any(|word| !files.contains(word) && is_marked(word))
    {
        return None;
    }
    let mut gathered = GatheredInput {
        job: ToolInput {
            arguments,
            ..ToolInput::default()
        },
        doubt: None,
        unlisted_lines: Vec::new(),
    };
    for word in files.iter().filter(|word| *word != "-") {
        let content = context
            .read_file(word)
            .filter(|content| !content.is_marked())?;
        gathered.doubt = gathered.doubt.or(content.doubt);
        gathered.job.files.push((word.clone(), content.bytes));
    }
    if stdin.is_read() {
        let mut input = io.input.borrow().clone();
        if line_use == LineUse::Selects && input.has(UNLISTED_FILES) {
            let lines = input.bytes.split_inclusive(|&byte| byte == b'\n');
            let (unlisted_lines, known): (Vec<&[u8]>, Vec<&[u8]>) =
                lines.partition(|line| Stream::sure(*line).has(UNLISTED_FILES));
            (gathered.unlisted_lines, input.bytes) = (unlisted_lines.concat(), known.concat());
        }
        if input.is_marked() {
            return None;
        }
        io.input.take();
        gathered.doubt = gathered.doubt.or(input.doubt);
        gathered.job.input = input.bytes;
    }
    Some(gathered)
}

pub(super) fn deliver(
    context: &mut impl ToolContext,
    ran: ToolOutput,
    gathered: GatheredInput,
    io: &Io,
) -> Flow {
    let is_sure = gathered.doubt.is_none() && gathered.unlisted_lines.is_empty();
    context.write(
        &io.output,
        Stream {
            bytes: [gathered.unlisted_lines, ran.output].concat(),
            doubt: gathered.doubt,
        },
    )?;
    if !ran.errors.is_empty() {
        context.write(&io.errors, Stream::hole())?;
    }
    Ok(if is_sure {
        ExitStatus::Code(ran.code)
    } else {
        ExitStatus::Unknown
    })
}
