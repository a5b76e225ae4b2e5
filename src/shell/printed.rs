//! Compares what an execution path printed with the recorded output. That can rule the path out,
//! and can show which part of the output is a file's content.

use std::collections::BTreeSet;

use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::Command;
use crate::model::checkout::CommitRef;
use crate::model::version_id::VersionId;
use crate::model::world::World;

pub enum Printed {
    /// `certain` says that the recorded output must have it.
    Text {
        text: String,
        certain: bool,
    },
    /// Lines of a file, from `cat`, `head` or `sed -n`.
    View {
        path: AbsPath,
        first: usize,
        most: Option<usize>,
        version: VersionId,
    },
    Unknown,
}

/// What a command's output shows about the state that it left.
#[derive(Clone, Default)]
pub struct Observed {
    pub files: Vec<Shown>,
    /// For each `git log` that ran: HEAD at that moment, if the log started there.
    pub logs: Vec<Option<CommitRef>>,
    /// For each `git diff` or `git show`: the state at that moment, if it shows the working files.
    pub(super) diffs: Vec<Option<World>>,
    pub(super) statuses: Vec<Option<World>>,
    /// Its diffs, and its lines of `git status --short`, describe the state that it left.
    pub diff_is_current: bool,
    pub status_is_current: bool,
    /// A guessed branch or a wrapper makes it unclear what printed what.
    pub(super) ambiguous: bool,
    /// How many `[branch id]` lines have been matched to commits.
    pub(super) commits_matched: usize,
    pub(super) stashed_nothing: bool,
}

#[derive(Clone)]
pub struct Shown {
    pub path: AbsPath,
    pub first: usize,
    /// The most lines that were asked for.
    pub most: Option<usize>,
    pub text: String,
    /// The client trims blank lines from the start of output, and all white space from its end.
    pub trimmed_start: bool,
    pub trimmed_end: bool,
}

/// The recorded lines that an execution path accounts for. `None` if it printed a line that the
/// record lacks.
pub fn explained(printed: &[Printed], record: &Command) -> Option<BTreeSet<String>> {
    let mut lines = BTreeSet::new();
    for part in printed {
        let Printed::Text {
            text,
            certain: true,
        } = part
        else {
            continue;
        };
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if record.output.contains(line) {
                lines.insert(line.to_owned());
            } else if record.output_whole {
                return None;
            }
        }
    }
    Some(lines)
}

/// The recorded lines, without colours, that are neither in `printed` nor in the command's own text.
pub fn unexplained(printed: &[Printed], record: &Command) -> Vec<String> {
    let mut known = BTreeSet::new();
    for part in printed {
        if let Printed::Text { text, .. } = part {
            known.extend(text.lines().map(str::trim));
        }
    }
    let plain = pattern!(r"\x1b\[[\d;]*m").replace_all(&record.output, "");
    let is_known = |line: &&str| known.contains(line.trim()) || record.text.contains(line.trim());
    plain
        .lines()
        .filter(|line| !is_known(line))
        .map(str::to_owned)
        .collect()
}

impl Observed {
    /// Keeps only the observations that still hold for `world`, the state at the command's end.
    pub(super) fn finalize(&mut self, printed: &[Printed], record: &Command, world: &World) {
        let is_current = |states: &[Option<World>]| {
            let unchanged = |state: &World| state.touched.len() == world.touched.len();
            !states.is_empty()
                && !self.ambiguous
                && states
                    .iter()
                    .all(|state| state.as_ref().is_some_and(unchanged))
        };
        self.diff_is_current = is_current(&self.diffs);
        self.status_is_current = is_current(&self.statuses)
            && self
                .statuses
                .iter()
                .flatten()
                .all(|state| state.git.head == world.git.head);
        (self.diffs, self.statuses) = (Vec::new(), Vec::new());
        if record.output_whole
            && !self.ambiguous
            && printed
                .iter()
                .any(|part| matches!(part, Printed::View { .. }))
        {
            self.files = views(printed, record, world).unwrap_or_default();
        }
    }
}

/// Finds the lines of files in the recorded output. That works only where they are bordered by an
/// end of the output, or by known text that occurs exactly once.
fn views(printed: &[Printed], record: &Command, world: &World) -> Option<Vec<Shown>> {
    let is_trimmed = !record.output_untrimmed;
    let is_text = |part: &Printed| matches!(part, Printed::Text { .. });
    let groups: Vec<&[Printed]> = printed.chunk_by(|a, b| is_text(a) == is_text(b)).collect();
    let text_of = |group: &[Printed]| {
        group
            .iter()
            .map(|part| {
                if let Printed::Text { text, .. } = part {
                    text.as_str()
                } else {
                    ""
                }
            })
            .collect::<String>()
    };
    let (mut shown, mut rest) = (Vec::new(), record.output.as_str());
    for (index, group) in groups.iter().enumerate() {
        if is_text(&group[0]) {
            let text = text_of(group);
            let text = if index == 0 && is_trimmed {
                text.trim_start_matches('\n')
            } else {
                &text
            };
            rest = rest
                .strip_prefix(text)
                .or_else(|| (index + 1 == groups.len()).then_some(""))?;
            continue;
        }
        let border = groups
            .get(index + 1)
            .map(|group| text_of(group))
            .unwrap_or_default();
        let is_last = border.trim().is_empty() && index + 2 >= groups.len();
        let length = match rest
            .match_indices(border.trim_end())
            .map(|found| found.0)
            .take(2)
            .collect::<Vec<_>>()[..]
        {
            _ if is_last => rest.len(),
            [only] if !border.trim().is_empty() => only,
            _ => return Some(shown),
        };
        let (text, after) = rest.split_at(length);
        rest = after;
        let is_error = ["cat: ", "head: ", "sed: "]
            .iter()
            .any(|start| text.starts_with(start));
        if let [
            Printed::View {
                path,
                first,
                most,
                version,
            },
        ] = group
            && world.get(path).version == *version
            && !is_error
            && !text.trim().is_empty()
        {
            let trimmed_start = index == 0 && is_trimmed;
            let trimmed_end = is_last && (is_trimmed || !border.is_empty());
            shown.push(Shown {
                path: path.clone(),
                first: *first,
                most: *most,
                text: text.to_owned(),
                trimmed_start,
                trimmed_end,
            });
        }
    }
    Some(shown)
}
