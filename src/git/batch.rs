//! Reads objects through one long-lived `git cat-file`, where git2 cannot read them.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};
use std::sync::{Mutex, PoisonError};

use super::object::{Id, Kind};
use super::runner::Git;

#[derive(Default)]
pub(super) struct Batch {
    headers: Mutex<Option<CatFile>>,
    contents: Mutex<Option<CatFile>>,
}

struct CatFile {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    Header,
    Content,
}

struct Answer {
    kind: Kind,
    size: usize,
    /// Empty if only the header was asked for.
    content: Vec<u8>,
}

impl Batch {
    pub fn size(&self, git: impl FnOnce() -> Git, id: Id) -> Option<usize> {
        ask(
            &self.headers,
            || git().args(["cat-file", "--batch-check"]),
            id,
            Request::Header,
        )
        .map(|answer| answer.size)
    }

    pub fn read(&self, git: impl FnOnce() -> Git, id: Id) -> Option<(Kind, Vec<u8>)> {
        ask(
            &self.contents,
            || git().args(["cat-file", "--batch"]),
            id,
            Request::Content,
        )
        .map(|answer| (answer.kind, answer.content))
    }
}

fn ask(
    slot: &Mutex<Option<CatFile>>,
    git: impl FnOnce() -> Git,
    id: Id,
    request: Request,
) -> Option<Answer> {
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    // A git that dies on a damaged object is not put back, so the next question starts another.
    let mut running = slot.take().or_else(|| {
        let mut child = git().spawn_interactive().ok()?;
        Some(CatFile {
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
            if request == Request::Content {
                running
                    .answers
                    .by_ref()
                    .take(size as u64 + 1)
                    .read_to_end(&mut content)
                    .ok()?;
                content.pop().filter(|_| content.len() == size)?;
            }
            Some(Answer {
                kind: Kind::named(kind)?,
                size,
                content,
            })
        }
        [_, "missing"] => None,
        _ => return None,
    };
    *slot = Some(running);
    answer
}
