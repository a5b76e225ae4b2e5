//! The programs that make and edit files: coreutils, sed, perl, patch, find and Python.

mod awk;
mod copy;
mod files;
mod filters;
mod find;
mod grep;
mod in_place;
mod patch;
mod perl;
mod python;
pub mod sandbox;
mod sed;
mod sed_script;
mod views;
mod xargs;

pub use python::prepare_for;

use super::state::{Flow, Shell, Status};
use super::streams::{Io, Stream};
use crate::base::text::among;
use crate::facts::reason::CommandProblem;

/// Whether a tool cannot change a file with these arguments. `None` if it is not one of ours.
pub fn only_reads(name: &str, arguments: &[String]) -> Option<bool> {
    Some(match name {
        "cat" | "basename" | "dirname" | "grep" | "egrep" | "fgrep" => true,
        "tee" => arguments
            .iter()
            .all(|word| word.starts_with('-') || word.starts_with("/dev/")),
        "sed" | "gsed" => sed::only_reads(arguments),
        "awk" | "gawk" | "mawk" => awk::only_reads(arguments),
        "perl" => return perl::only_reads(arguments),
        "find" => find::only_reads(arguments),
        "xargs" => xargs::only_reads(arguments),
        _ if python::is_python(name) => return python::only_reads(arguments),
        _ if among(
            name,
            "cp mv install rsync rm unlink mkdir rmdir ln chmod touch mktemp truncate patch",
        ) =>
        {
            false
        }
        _ => return filters::only_reads(name, arguments),
    })
}

impl Shell<'_> {
    /// `None` if `name` is not one of ours, or is used in a way that another module judges.
    pub fn tool(&mut self, name: &str, arguments: &[String], io: &Io) -> Option<Flow> {
        if matches!(arguments, [only] if among(only, "--help --version"))
            && only_reads(name, &[]).is_some()
        {
            return Some(self.skip(io, false));
        }
        Some(match name {
            "cp" | "mv" | "install" => self.copy(name, arguments, io),
            "rsync" => self.rsync(arguments, io),
            "rm" | "unlink" => self.rm(arguments, io),
            "mkdir" => self.mkdir(arguments, io),
            "rmdir" => self.rmdir(arguments, io),
            "ln" => self.ln(arguments, io),
            "chmod" => self.chmod(arguments, io),
            "touch" => self.touch(arguments, io),
            "truncate" => self.truncate(arguments, io),
            "mktemp" => self.mktemp(arguments, io),
            "cat" => self.cat(arguments, io),
            "tee" => self.tee(arguments, io),
            "basename" | "dirname" => self.path_part(name, arguments, io),
            "grep" | "egrep" | "fgrep" => self.grep(name, arguments, io),
            "sed" | "gsed" => self.sed(name, arguments, io),
            "awk" | "gawk" | "mawk" => self.awk(arguments, io),
            "patch" => self.patch(arguments, io),
            "find" => self.find(arguments, io),
            "xargs" => self.xargs(arguments, io),
            "perl" => return self.perl(arguments, io),
            _ if python::is_python(name) => return self.python(arguments, io),
            _ => return self.filter(name, arguments, io),
        })
    }

    /// For a tool that is not run, because its result is not needed or cannot be known.
    fn skip(&mut self, io: &Io, reads_input: bool) -> Flow {
        let io = if reads_input {
            io.clone()
        } else {
            io.with_input(Stream::default())
        };
        self.unknown_output(&io).map(|()| Status::Unknown)
    }

    /// For a tool that is used in a way that we do not model: doubts the files that `words` name.
    fn doubt_operands(&mut self, words: &[String], io: &Io) -> Flow {
        let doubt = self.new_doubt(CommandProblem::UnmodelledUse);
        words.iter().for_each(|word| self.doubt_word(word, &doubt));
        self.skip(io, false)
    }

    /// Runs `each` on every operand, as a tool does that goes on after a failure.
    fn for_operands(
        &mut self,
        words: &[String],
        io: &Io,
        mut each: impl FnMut(&mut Self, &str) -> Flow,
    ) -> Flow {
        let mut status = Status::of(!words.is_empty());
        for word in words {
            self.check_time()?;
            status = status.and(each(self, word)?);
        }
        if status.succeeded() != Some(true) {
            self.write(&io.errors, Stream::hole())?;
        }
        Ok(status)
    }
}
