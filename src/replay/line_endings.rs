//! What the client's text of a file hides, and where else that shows: CRLF, a BOM and the run bit.

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{Command, Ending};
use crate::git::attributes::{self, EolAttributes};
use crate::model::entry::{Body, Cause, Entry, Mode, Source};
use crate::model::tree::Tree;
use crate::model::world::World;
use crate::sources::text_view::{self, BOM};

/// What commands have shown of a file, perhaps before its text was seen.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    crlf: bool,
    mode: Option<Mode>,
}

impl Engine<'_> {
    /// Reads the signs in a command that succeeded.
    pub fn see_signs(&mut self, command: &Command) {
        let moves_or_branches =
            pattern!(r"\bcd |\bpushd |<<|\|\||\b(?:if|for|while|chmod|ssh|docker) ");
        if command.ending != Ending::Succeeded || moves_or_branches.is_match(&command.text) {
            return;
        }
        let (text, output) = (command.text.trim(), &command.output);
        let mut signs: Vec<(String, Signs)> = Vec::new();
        let (crlf, with_mode) = (
            Signs {
                crlf: true,
                mode: None,
            },
            |mode| Signs {
                crlf: false,
                mode: Some(mode),
            },
        );
        let mut run = pattern!(r"(?:^|&& )(\.?/[\w./-]+)(?: |$)")
            .captures_iter(text)
            .peekable();
        if run.peek().is_some()
            && !text.contains("2>/")
            && !output.to_lowercase().contains("permission denied")
        {
            signs.extend(run.map(|found| (found[1].to_owned(), with_mode(Mode::Executable))));
        }
        if let Some(operands) = pattern!(r"^ls -[laAhtr]+((?: [\w./*-]+)*)$").captures(text) {
            let operands: Vec<&str> = operands[1].split_whitespace().collect();
            for found in pattern!(r"(?m)^-[r-][w-]([x-])\S{6,7} .* (\S+)$").captures_iter(output) {
                let name = match operands[..] {
                    [folder] if output.starts_with("total ") => format!("{folder}/{}", &found[2]),
                    [_, _, ..] if output.contains("\ntotal ") => break,
                    _ => found[2].to_owned(),
                };
                signs.push((name, with_mode(Mode::executable_if(&found[1] == "x"))));
            }
        }
        if text.starts_with("file ") {
            let named =
                pattern!(r"(?m)^([^\s:]+): .*with CRLF line terminators").captures_iter(output);
            signs.extend(named.map(|found| (found[1].to_owned(), crlf)));
        }
        let shows_one_file =
            pattern!(r"^(?:grep|rg|head|tail|sed -n|cat) [^|;&<>\n]*?([\w./-]+)$").captures(text);
        signs.extend(
            shows_one_file
                .filter(|_| is_all_crlf(output))
                .map(|found| (found[1].to_owned(), crlf)),
        );
        for (name, seen) in signs {
            let path = self
                .world
                .follow_links(&self.world.resolve(&name, &self.world.now.cwd));
            let known = self.bases.signs.entry(path.clone()).or_default();
            *known = Signs {
                crlf: known.crlf || seen.crlf,
                mode: seen.mode.or(known.mode),
            };
            let entry = self.world.get(&path);
            if entry.bytes().is_some() {
                let signed = self.with_signs(&path, entry.clone());
                if signed.assumed != entry.assumed {
                    self.world.set(&path, signed);
                }
            }
        }
    }

    /// Settles what `entry` only assumes. A sign is used once, since later calls may make it untrue.
    pub fn with_signs(&mut self, path: &AbsPath, mut entry: Entry) -> Entry {
        let signs = self.bases.signs.remove(path).unwrap_or_default();
        if let Some(mode) = signs.mode.filter(|_| entry.assumed.mode) {
            (entry.mode, entry.assumed.mode) = (mode, false);
        }
        if signs.crlf && entry.assumed.line_endings && !entry.interpreted {
            entry = with_crlf(entry);
            entry.assumed.line_endings = false;
        }
        entry
    }

    /// Read hides a BOM, and an Edit's copy of the file or of its first line does not.
    pub fn see_first_line(&mut self, path: &AbsPath, text: &str) {
        let entry = self.world.get(path);
        let lacks_it = |bytes: &[u8]| !text_view::decode(bytes).starts_with(BOM);
        if let Some(bytes) = entry
            .bytes()
            .filter(|bytes| text.starts_with(BOM) && lacks_it(bytes))
        {
            let body = Body::Bytes([BOM.to_string().as_bytes(), &bytes[..]].concat().into());
            self.world.set(path, Entry { body, ..entry });
        }
    }
}

fn is_all_crlf(text: &str) -> bool {
    text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count()
}

fn with_crlf(entry: Entry) -> Entry {
    let text = entry
        .bytes()
        .filter(|bytes| !bytes.contains(&0))
        .and_then(|bytes| attributes::with_crlf(bytes));
    match text {
        Some(text) => Entry {
            body: Body::Bytes(text.into()),
            ..entry
        },
        None => entry,
    }
}

/// The model keeps a tracked file as git does, so that commits can be proved. This gives it as the disk had it.
pub(super) fn as_on_disk(world: &World, path: &AbsPath, entry: Entry) -> Entry {
    let has_lf_only = entry
        .bytes()
        .is_some_and(|bytes| memchr::memchr2(b'\r', 0, bytes).is_none());
    let may_be_checked_out = match entry.source {
        Source::Git | Source::Shell => entry.mode != Mode::Link,
        _ => entry.assumed.line_endings,
    };
    if !has_lf_only || !may_be_checked_out || !is_checked_out_with_crlf(world, path) {
        return entry;
    }
    let doubt = || world.new_doubt(FileReason::ReplayedOnLf, Cause::Other);
    let doubt = entry
        .doubt
        .clone()
        .or_else(|| entry.interpreted.then(doubt));
    Entry {
        doubt,
        ..with_crlf(entry)
    }
}

/// Whether the repository has the file, and its attributes have git write it with CRLF.
pub(super) fn is_checked_out_with_crlf(world: &World, path: &AbsPath) -> bool {
    let context = &world.context;
    let base = Tree::of(world.work.base);
    let mut folders: Vec<AbsPath> = path
        .ancestors()
        .take_while(|folder| folder.is_within(&context.top))
        .collect();
    folders.reverse();
    let mut eol = EolAttributes::default();
    for folder in folders {
        if let Some(text) = base.get(context, &folder.join(".gitattributes")).bytes() {
            eol.apply(text, path.below(&folder).unwrap_or_default());
        }
    }
    eol.checks_out_crlf() && base.get(context, path).exists()
}
