//! What the later stages of a pipeline mean for an earlier one: whether its messages reach the
//! record, and whether `head` may have killed it by closing the pipe.

use std::rc::Rc;

use super::ast::Command;
use super::state::{Flow, Shell};
use super::streams::{Io, Shared, Stream};
use crate::base::text::{line_count, pattern};
use crate::facts::reason::CommandProblem;
use crate::model::world::World;

/// A pipe that a running stage writes to.
pub struct Pipe {
    buffer: Shared,
    /// All that is written to it is in the record.
    is_shown: bool,
    /// How many more lines its reader takes before it exits.
    lines_wanted: Option<usize>,
    /// The state at the first write that may have found the pipe closed.
    at_break: Option<World>,
}

impl Pipe {
    pub fn shows(&self, buffer: &Shared) -> bool {
        self.is_shown && Rc::ptr_eq(&self.buffer, buffer)
    }
}

/// What a stage passes on of its input.
#[derive(Clone, Copy)]
enum Passes {
    All,
    First(usize),
    Last(usize),
    Other,
}

fn passes(stage: &Command) -> Passes {
    let Command::Simple(simple) = stage else {
        return Passes::Other;
    };
    let words = std::iter::once(&simple.name).chain(&simple.arguments);
    let Some(words) = words.map(|word| word.literal()).collect::<Option<Vec<_>>>() else {
        return Passes::Other;
    };
    let line = words.join(" ");
    let is_redirected = !simple.redirects.is_empty();
    match pattern!(r"^(head|tail)(?: -(?:n ?)?(\d+))?$").captures(&line) {
        Some(found) if !is_redirected => {
            let count = found.get(2).map_or(Ok(10), |count| count.as_str().parse());
            match count {
                Ok(count) if &found[1] == "head" => Passes::First(count),
                Ok(count) => Passes::Last(count),
                Err(_) => Passes::Other,
            }
        }
        None if !is_redirected && (line == "cat" || words[0] == "tee") => Passes::All,
        _ => Passes::Other,
    }
}

impl Shell<'_> {
    /// Runs a stage that writes to `buffer`. `readers` are the stages after it, and `io` is the whole
    /// pipeline's.
    pub fn writing_to_pipe(
        &mut self,
        buffer: &Shared,
        readers: &[Command],
        io: &Io,
        run: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        // The client trims the output, so a blank last line may be missing from the count.
        let recorded_lines = line_count(self.record.output.as_bytes()) + 1;
        let drops_nothing = |reader: &Command| match passes(reader) {
            Passes::All => true,
            Passes::First(count) | Passes::Last(count) => recorded_lines < count,
            Passes::Other => false,
        };
        let is_shown = self.errors().shows(&io.output) && readers.iter().all(drops_nothing);
        let lines_wanted = match readers.first().map(passes) {
            Some(Passes::First(count)) if !is_shown => Some(count),
            _ => None,
        };
        self.pipes.push(Pipe {
            buffer: buffer.clone(),
            is_shown,
            lines_wanted,
            at_break: None,
        });
        let result = run(self);
        let at_break = self.pipes.pop().and_then(|pipe| pipe.at_break);
        if let Some(earlier) = at_break.filter(|_| result.is_ok()) {
            let doubt = self.new_doubt(CommandProblem::PipeClosed);
            self.world.doubt_since(&earlier, &doubt);
        }
        result
    }

    pub fn note_written_to_pipe(&mut self, buffer: &Shared, data: &Stream) {
        let is_it = |pipe: &&mut Pipe| Rc::ptr_eq(&pipe.buffer, buffer);
        let Some(pipe) = self.pipes.iter_mut().find(is_it) else {
            return;
        };
        match pipe.lines_wanted {
            _ if data.bytes.is_empty() => {}
            None => {}
            Some(0) => {
                pipe.at_break.get_or_insert_with(|| self.world.clone());
            }
            Some(_) if data.has_hole() => pipe.lines_wanted = Some(0),
            Some(wanted) => {
                let lines = memchr::memchr_iter(b'\n', &data.bytes).count();
                pipe.lines_wanted = Some(wanted.saturating_sub(lines));
            }
        }
    }
}
