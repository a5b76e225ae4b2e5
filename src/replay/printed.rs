//! Learns about files from a command's output: `cat` and similar tools, `git diff` and `git
//! status`.

use super::approximate;
use super::engine::Engine;
use crate::base::patch::{self, FilePatch, Placement};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{Command, Window};
use crate::git::object::{Id, Kind};
use crate::model::entry::{Assumed, Body, Cause, Entry, Source};
use crate::shell::{Observed, Shown, previews_in};
use crate::sources::text_view;

/// With fewer digits, a blob id could match by chance.
const SHORTEST_ID: usize = 7;

impl Engine<'_> {
    pub fn see_output(&mut self, observed: &Observed, command: &Command) {
        observed
            .files
            .iter()
            .for_each(|shown| self.see_printed(shown));
        self.see_metadata_hints(command);
        self.world.note_previews(previews_in(command));
        if observed.diff_is_current {
            patch::parse(&command.output)
                .iter()
                .for_each(|patch| self.see_diff(patch));
        }
        // Status names files from the current directory.
        let elsewhere = pattern!(r"\bcd |\bpushd |git -C");
        if observed.status_is_current
            && self.world.now.cwd == self.world.context.top
            && !elsewhere.is_match(&command.text)
        {
            let long = pattern!(r"(?m)^\tmodified: +(\S.*)$")
                .captures_iter(&command.output)
                .map(|found| format!(" M {}", &found[1]));
            self.see_status(
                &command
                    .output
                    .lines()
                    .map(str::to_owned)
                    .chain(long)
                    .collect::<Vec<_>>(),
            );
            self.check_printed_status_omissions(command);
        }
    }

    fn see_printed(&mut self, shown: &Shown) {
        let (path, old) = (&shown.path, self.world.get(&shown.path));
        let text = text_view::shown(shown.text.as_bytes());
        if text.contains(['\u{fffd}', '\0', '\x1b'])
            || old.bytes().is_some_and(|bytes| bytes.contains(&0x1b))
        {
            return;
        }
        let count = text.lines().count();
        // Fewer lines than were asked for show that the file ended, unless the client trimmed blank
        // ones.
        let is_whole = shown.first == 1
            && shown
                .most
                .is_none_or(|most| count < most && !shown.trimmed_start && !shown.trimmed_end);
        if is_whole && !shown.trimmed_start && !shown.trimmed_end {
            return self.see_bytes(path, shown.text.clone().into(), Source::Sighting);
        }
        let agrees = old.bytes().is_some_and(|bytes| {
            let own = text_view::shown(bytes);
            let lines = own
                .split_inclusive('\n')
                .skip(shown.first.saturating_sub(1))
                .take(shown.most.unwrap_or(usize::MAX));
            lines.collect::<String>().trim() == text.trim()
        });
        if agrees && old.doubt.is_none() {
            return;
        }
        if is_whole {
            let doubt = Some(
                self.world
                    .new_doubt(FileReason::OutputTrimmed, Cause::Other),
            );
            let body = if agrees {
                old.body.clone()
            } else {
                let end = if text_view::mostly_crlf(&shown.text) {
                    "\r\n"
                } else {
                    "\n"
                };
                Body::Bytes(format!("{}{end}", shown.text.trim_end_matches(['\r', '\n'])).into())
            };
            let assumed = Assumed {
                line_endings: false,
                mode: old.assumed.mode || !old.exists(),
            };
            return self.learn(
                path,
                Entry {
                    mode: old.mode,
                    source: Source::Sighting,
                    assumed,
                    doubt,
                    ..Entry::of(body)
                },
            );
        }
        if !agrees && old.sure_bytes().is_some() {
            self.contradict(path, FileReason::PrintedLinesDiffer);
        }
        if !shown.trimmed_start || shown.most == Some(count) {
            // Where the file ended, the empty line after its last newline is known too.
            let reaches_end = !shown.trimmed_end && shown.most.is_none_or(|most| count < most);
            let known = match reaches_end {
                true => text.split('\n').count(),
                false => count.saturating_sub(usize::from(shown.trimmed_end)),
            };
            let lines = text.split('\n').take(known);
            let lines = lines.map(|line| Some(line.to_owned()));
            self.see_window(
                path,
                &Window {
                    start: shown.first,
                    lines: lines.collect(),
                    total: reaches_end.then(|| shown.first + known - 1),
                },
            );
        }
    }

    /// The `index` line of a diff names the working file's blob, which proves or refutes every
    /// byte.
    fn see_diff(&mut self, patch: &FilePatch) {
        let Some(((old_id, new_id), name)) = patch.blobs.as_ref().zip(
            patch
                .new
                .as_deref()
                .and_then(|name| name.strip_prefix("b/")),
        ) else {
            return;
        };
        if new_id.len() < SHORTEST_ID || new_id.bytes().all(|digit| digit == b'0') {
            return;
        }
        let context = self.world.context.clone();
        let path = context.top.join(name);
        let is_it = |bytes: &[u8]| Id::of(context.format(), Kind::Blob, bytes).starts_with(new_id);
        let own = self.world.get(&path);
        // Git may have hashed it with LF for CRLF.
        if own.bytes().is_some_and(|bytes| {
            is_it(bytes) || is_it(text_view::with_lf(text_view::decode(bytes)).as_bytes())
        }) {
            return self.confirm(&path);
        }
        let stored = |digits: &str| {
            context
                .repository
                .as_ref()
                .and_then(|repository| repository.blob(repository.expand(digits)?))
        };
        let modelled = [
            self.world.head_tree().get(&context, &path),
            self.world.git.index.get(&context, &path),
            own.clone(),
        ];
        let olds = modelled
            .iter()
            .chain(self.world.first_seen.get(&path))
            .filter_map(|entry| Some(entry.bytes()?.to_vec()));
        let olds = stored(old_id).into_iter().chain(olds).chain([Vec::new()]);
        let mut news = stored(new_id)
            .into_iter()
            .chain(olds.filter_map(|old| patch::apply(&old, &patch.hunks, Placement::Stated)));
        match news.find(|bytes| is_it(bytes)) {
            Some(bytes) => self.see_bytes(&path, bytes.into(), Source::Sighting),
            None if own.sure_bytes().is_some() && !own.confirmed && !patch.incomplete => {
                self.contradict(&path, FileReason::GitDiffDiffers);
            }
            None => self.see_hunks(&path, patch),
        }
    }

    /// Puts the new side of each hunk into a doubted file, since the diff may have been cut short.
    fn see_hunks(&mut self, path: &AbsPath, patch: &FilePatch) {
        let entry = self.world.get(path);
        let Some(old) = entry.bytes().filter(|_| entry.doubt.is_some()) else {
            return;
        };
        let mut bytes = old.to_vec();
        for hunk in &patch.hunks {
            let window = Window {
                start: hunk.new_start,
                lines: hunk.new_lines().map(|line| Some(line.to_owned())).collect(),
                total: None,
            };
            bytes = approximate::with_window(&bytes, &window).unwrap_or(bytes);
        }
        if bytes != **old {
            let body = Body::Bytes(bytes.into());
            self.world.refine_version(path, Entry { body, ..entry });
        }
    }

    /// Lines of `git status --short`, with paths from the top of the checkout.
    pub fn see_status(&mut self, lines: &[String]) {
        let (context, head) = (self.world.context.clone(), self.world.head_tree());
        for (code, path) in lines
            .iter()
            .filter_map(|line| status_entry(line, &context.top))
        {
            let entry = self.world.get(&path);
            let looks_clean = entry.doubt.is_none()
                && entry.bytes().is_some()
                && entry.same_as(&head.get(&context, &path));
            match code {
                "??" | "A" if matches!(entry.body, Body::NotInGit | Body::Absent) => {
                    self.found_present(&path)
                }
                "M" | "MM"
                    if looks_clean && !entry.confirmed && head.get(&context, &path).exists() =>
                {
                    self.doubt(&path, FileReason::GitStatusShowedChanges);
                }
                "M" | "MM" => self.world.single_out(&path),
                "D" if entry.version.is_original()
                    && entry.exists()
                    && lines
                        .iter()
                        .all(|line| !line.starts_with("??") || !line.ends_with(path.name())) =>
                {
                    self.world.remove(&path);
                }
                _ => {}
            }
        }
    }
}

/// The status and the file of one line. Folders, renames and quoted names are passed over.
pub fn status_entry<'l>(line: &'l str, top: &AbsPath) -> Option<(&'l str, AbsPath)> {
    let found = pattern!(r#"^(\?\?| ?[MAD] ?|MM) ([^\s"]*[^\s"/])$"#).captures(line)?;
    Some((found.get(1)?.as_str().trim(), top.join(&found[2])))
}
