//! Reads objects through one long-lived `git cat-file`, where git2 cannot read them.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};
use std::sync::{Mutex, PoisonError};

use super::object::{Id, Kind};
use super::runner::Git;

#[derive(Default)]
pub(super) struct Batch {
    headers: Mutex<Option<Running>>,
    contents: Mutex<Option<Running>>,
}

struct Running {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

type Answer = (Kind, usize, Vec<u8>);

impl Batch {
    pub fn size(&self, git: impl FnOnce() -> Git, id: Id) -> Option<usize> {
        ask(
            &self.headers,
            || git().args(["cat-file", "--batch-check"]),
            id,
            false,
        )
        .map(|answer| answer.1)
    }

    pub fn read(&self, git: impl FnOnce() -> Git, id: Id) -> Option<(Kind, Vec<u8>)> {
        ask(
            &self.contents,
            || git().args(["cat-file", "--batch"]),
            id,
            true,
        )
        .map(|answer| (answer.0, answer.2))
    }
}

fn ask(
    slot: &Mutex<Option<Running>>,
    git: impl FnOnce() -> Git,
    id: Id,
    with_content: bool,
) -> Option<Answer> {
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    // A git that dies on a damaged object is not put back, so the next question starts another.
    let mut running = slot.take().or_else(|| {
        let mut child = git().converse().ok()?;
        Some(Running {
            answers: BufReader::new(child.stdout.take()?),
            child,
        })
    })?;
    running
        .child
        .stdin
        .as_mut()?
        .write_all(format!("{id}\n").as_bytes())
        .ok()?;
    let mut header = String::new();
    running.answers.read_line(&mut header).ok()?;
    let answer = match header.split_whitespace().collect::<Vec<_>>()[..] {
        [_, kind, size] => {
            let (size, mut content) = (size.parse().ok()?, Vec::new());
            if with_content {
                running
                    .answers
                    .by_ref()
                    .take(size as u64 + 1)
                    .read_to_end(&mut content)
                    .ok()?;
                content.pop().filter(|_| content.len() == size)?;
            }
            Some((Kind::named(kind)?, size, content))
        }
        [_, "missing"] => None,
        _ => return None,
    };
    *slot = Some(running);
    answer
}
