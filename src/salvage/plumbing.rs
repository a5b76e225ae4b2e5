//! The input and output formats of git's plumbing commands.

use std::fmt;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, bail};

use crate::git::object::Id;
use crate::git::runner::Git;

/// The records of a NUL-terminated list.
pub(crate) fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
}

pub(crate) fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

/// One line for each item, as git's `--stdin` options want.
pub(crate) fn lines(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| format!("{item}\n")).collect()
}

/// Streams each blob to `receive` with its position in `ids`, or `None` for one that is missing.
pub(super) fn read_blobs<'a>(
    git: Git,
    ids: impl IntoIterator<Item = &'a Id>,
    mut receive: impl FnMut(usize, Option<&mut dyn Read>) -> Result<()>,
) -> Result<()> {
    let ids: Vec<_> = ids.into_iter().collect();
    git.args(["cat-file", "--batch=%(objectsize)", "--buffer"])
        .input(lines(&ids))
        .stream(|output| {
            let mut output = BufReader::with_capacity(64 * 1024, output);
            for (position, id) in ids.iter().enumerate() {
                let mut header = String::new();
                output.read_line(&mut header)?;
                let Ok(size) = header.trim_end().parse::<u64>() else {
                    receive(position, None)?;
                    continue;
                };
                let mut content = (&mut output).take(size);
                receive(position, Some(&mut content))?;
                std::io::copy(&mut content, &mut std::io::sink())?;
                if output.read_exact(&mut [0]).is_err() {
                    bail!("git could not read all of blob {id}");
                }
            }
            Ok(())
        })
}
