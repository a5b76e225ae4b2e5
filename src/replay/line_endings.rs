//! Works out CRLF line endings and a BOM, which the client's text of a file hides.

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::Command;
use crate::facts::reason::FileReason;
use crate::git::attributes::Eol;
use crate::model::entry::{Body, Cause, Entry};
use crate::model::tree::Tree;
use crate::model::world::World;
use crate::sources::text_view::{self, BOM};

/// The files that a successful command's output shows to have CRLF, as the command names them.
pub(super) fn shown_with_crlf(command: &Command) -> Vec<String> {
    let (text, output) = (command.text.trim(), &command.output);
    let mut names = Vec::new();
    if text.starts_with("file ") {
        let described = pattern!(r"(?m)^([^\s:]+): .*with CRLF line terminators");
        names.extend(
            described
                .captures_iter(output)
                .map(|found| found[1].to_owned()),
        );
    }
    let prints_one_file = pattern!(r"^(?:grep|rg|head|tail|sed -n|cat) [^|;&<>\n]*?([\w./-]+)$");
    if let Some(found) = prints_one_file.captures(text)
        && is_all_crlf(output)
    {
        names.push(found[1].to_owned());
    }
    names
}

impl Engine<'_> {
    /// Adds a BOM to the file if `text` starts with one. A Read hides it, but an Edit's record does
    /// not.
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

/// Gives a file that was only seen as text the line endings that its attributes ask for.
pub fn as_on_disk(world: &World, path: &AbsPath, entry: Entry) -> Entry {
    let has_lf_only = entry.bytes().is_some_and(|bytes| !bytes.contains(&b'\r'));
    if !has_lf_only || !entry.assumed.line_endings || !is_checked_out_with_crlf(world, path) {
        return entry;
    }
    let doubt = || world.new_doubt(FileReason::ReplayedOnLf, Cause::Other);
    let doubt = entry
        .doubt
        .clone()
        .or_else(|| entry.interpreted.then(doubt));
    Entry {
        doubt,
        ..entry.with_eol(Eol::Crlf)
    }
}

/// Whether the repository has the file, and its attributes have git write it with CRLF.
pub(super) fn is_checked_out_with_crlf(world: &World, path: &AbsPath) -> bool {
    let (context, base) = (&world.context, Tree::of(world.work.base));
    base.attributes(context, path).checks_out_crlf() && base.get(context, path).exists()
}
