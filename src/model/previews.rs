//! The changes that a formatter's check printed, which a later run of that formatter then makes.
//!
//! They only bring a doubted file nearer to the truth. The output may lack some, so they never make
//! one exact.

use super::formatting::{Formatter, Invocation};
use super::world::World;
use crate::base::patch::{self, Hunk, Placement};
use crate::base::paths::AbsPath;

/// Older previews are dropped, since the run that they announce comes soon or never.
const MOST_KEPT: usize = 1000;

/// Changes that belong together: none of them adds or drops code.
#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    pub formatter: Formatter,
    /// A fix that a run which only formats does not make, such as sorting imports.
    pub is_fix: bool,
    /// The end of the file's path. `None` if a `tail` cut it off.
    pub name: Option<String>,
    pub hunks: Vec<Hunk>,
}

impl Preview {
    fn is_made_by(&self, invocation: &Invocation) -> bool {
        let left_out_by = if self.is_fix { "format" } else { "lint" };
        let subcommand = invocation.options.first().map(String::as_str);
        self.formatter == invocation.formatter && subcommand != Some(left_out_by)
    }

    /// Where its hunks may lie in the file at `path`. `None` if it is about another file.
    fn placement(&self, path: &AbsPath) -> Option<Placement> {
        let Some(name) = &self.name else {
            return Some(Placement::Stated);
        };
        let folder = path.strip_suffix(name.as_str())?;
        (folder.is_empty() || folder.ends_with('/')).then_some(Placement::Nearest)
    }
}

impl World {
    pub fn note_previews(&mut self, previews: Vec<Preview>) {
        for preview in previews {
            self.previews.push_back_mut(preview);
        }
        if self.previews.len() > MOST_KEPT {
            let newest = self
                .previews
                .iter()
                .skip(self.previews.len() - MOST_KEPT / 2);
            self.previews = newest.cloned().collect();
        }
    }

    /// The file with the printed changes that this run makes. `None` if none of them fits.
    pub fn as_previewed(&self, path: &AbsPath, invocation: &Invocation) -> Option<Vec<u8>> {
        let mut fitting = self.previews.iter().filter_map(|preview| {
            let placement = preview.placement(path)?;
            preview
                .is_made_by(invocation)
                .then_some((preview, placement))
        });
        let first = fitting.next()?;
        let old = self.get(path).bytes()?.to_vec();
        let mut bytes = old.clone();
        // Last to first, so that no change moves the lines of one that is still to come.
        let fitting: Vec<_> = std::iter::once(first).chain(fitting).collect();
        for (preview, placement) in fitting.into_iter().rev() {
            bytes = patch::apply(&bytes, &preview.hunks, placement).unwrap_or(bytes);
        }
        (bytes != old).then_some(bytes)
    }
}
