//! Collects the input of a tool that runs in the sandbox, and passes its output on.

use std::sync::Arc;

use super::operands::found;
use super::sandbox::{Job, Ran};
use crate::model::entry::Doubt;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::state::{Flow, Status, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

/// A tool's job, and what is doubted about its inputs.
pub struct Gathered {
    pub job: Job,
    pub doubt: Option<Arc<Doubt>>,
    /// Input lines that stand for unseen files, which were set aside.
    pub strangers: Vec<u8>,
}

/// Whether a tool's only input is a file that is not there, so that it prints nothing but an error.
pub(super) fn lacks_input(context: &mut impl ToolContext, files: &[String], io: &Io) -> Flow<bool> {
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
    reads_input: bool,
    keeps_lines: bool,
    io: &Io,
) -> Option<Gathered> {
    if arguments
        .iter()
        .any(|word| !files.contains(word) && is_marked(word))
    {
        return None;
    }
    let mut gathered = Gathered {
        job: Job {
            arguments,
            ..Job::default()
        },
        doubt: None,
        strangers: Vec::new(),
    };
    for word in files.iter().filter(|word| *word != "-") {
        let content = context
            .read_file(word)
            .filter(|content| !content.is_marked())?;
        gathered.doubt = gathered.doubt.or(content.doubt);
        gathered.job.files.push((word.clone(), content.bytes));
    }
    if reads_input {
        let mut input = io.input.borrow().clone();
        if keeps_lines && input.has(UNLISTED_FILES) {
            let lines = input.bytes.split_inclusive(|&byte| byte == b'\n');
            let (strangers, known): (Vec<&[u8]>, Vec<&[u8]>) =
                lines.partition(|line| Stream::sure(*line).has(UNLISTED_FILES));
            (gathered.strangers, input.bytes) = (strangers.concat(), known.concat());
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
    ran: Ran,
    gathered: Gathered,
    io: &Io,
) -> Flow {
    let is_sure = gathered.doubt.is_none() && gathered.strangers.is_empty();
    context.write(
        &io.output,
        Stream {
            bytes: [gathered.strangers, ran.output].concat(),
            doubt: gathered.doubt,
        },
    )?;
    if !ran.errors.is_empty() {
        context.write(&io.errors, Stream::hole())?;
    }
    Ok(if is_sure {
        Status::Code(ran.code)
    } else {
        Status::Unknown
    })
}
