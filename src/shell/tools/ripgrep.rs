//! `rg`, as the source of a list of files to edit, as a test, and as a filter of lines.

use std::path::Path;

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use regex::bytes::{Regex, RegexBuilder};

use super::find::children;
use super::operands::{Stdin, found, last_name, skip};
use crate::base::paths::{AbsPath, Platform};
use crate::base::text::pattern;
use crate::model::entry::Mode;
use crate::model::tree::HOLE;
use crate::shell::context::ToolContext;
use crate::shell::flags::Flags;
use crate::shell::state::{ExitStatus, Flow, GUESS, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

/// Each modelled flag, with its long name.
const FLAGS: &[(&str, &str)] = &[
    ("-e", "--regexp"),
    ("-F", "--fixed-strings"),
    ("-g", "--glob"),
    ("-i", "--ignore-case"),
    ("-l", "--files-with-matches"),
    ("-N", "--no-line-number"),
    ("-q", "--quiet"),
    ("-t", "--type"),
    ("-T", "--type-not"),
    ("-v", "--invert-match"),
    ("-w", "--word-regexp"),
    ("-x", "--line-regexp"),
    ("-0", "--null"),
    ("-.", "--hidden"),
];
const VALUED: &[&str] = &[
    "-e",
    "--regexp",
    "-g",
    "--glob",
    "-t",
    "--type",
    "-T",
    "--type-not",
];

/// The flags under their short names, with the pattern as `-e`. `None` if one is not modelled.
fn parse(arguments: &[String]) -> Option<Flags> {
    let mut flags = Flags::parse(arguments, VALUED);
    let lists = flags.has(["-l", "--files-with-matches"]);
    for (flag, _) in &mut flags.flags {
        let has_no_effect = flag == "--no-messages" || (flag == "-n" && lists);
        match FLAGS
            .iter()
            .find(|names| *flag == names.0 || *flag == names.1)
        {
            Some((short, _)) => *flag = (*short).to_owned(),
            None if flag == "--files" || has_no_effect => {}
            None => return None,
        }
    }
    if !flags.has(["-e", "--files"]) {
        let text = flags.operands.first()?.clone();
        flags.operands.remove(0);
        flags.flags.push(("-e".to_owned(), text));
    }
    let is_known = flags.flags.iter().all(|(_, value)| !is_marked(value));
    is_known.then_some(flags)
}

pub(super) fn ripgrep(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = parse(arguments).filter(|_| context.result_matters(io));
    let Some(search) = flags.as_ref().and_then(Search::new) else {
        return skip(context, io, Stdin::Read);
    };
    let has_input = !io.input.borrow().bytes.is_empty();
    let operands = &search.flags.operands;
    if search.flags.has(["-l", "-q", "--files"]) && !(operands.is_empty() && has_input) {
        return search.list_files(context, io);
    }
    let text = match &operands[..] {
        [] if has_input && !search.flags.has(["-l", "--files"]) => Some(io.input.take()),
        [file] if file != "-" => context.read_file(file),
        _ => None,
    };
    match text.filter(|text| text.is_sure() && is_plain(&text.bytes)) {
        Some(text) => search.filter_lines(context, &text.bytes, io),
        None => skip(context, io, Stdin::Read),
    }
}

/// Whether `rg` searches these bytes as they are. It decodes a file that starts with a byte order
/// mark, and may stop at a NUL.
fn is_plain(bytes: &[u8]) -> bool {
    let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    !bytes.contains(&0) && !marks.iter().any(|mark| bytes.starts_with(mark))
}

struct Search<'f> {
    flags: &'f Flags,
    regex: Regex,
    globs: Override,
    types: Types,
}

impl<'f> Search<'f> {
    /// `None` if `rg` would refuse the pattern, a glob or a type. It is built on the same crates.
    fn new(flags: &'f Flags) -> Option<Self> {
        let mut choices = Vec::new();
        for text in flags.values("-e") {
            if flags.has("-F") && !text.contains('\n') {
                choices.push(regex::escape(text));
            } else if pattern!(r"\n|\\[nAz<>]").is_match(text) {
                return None;
            } else {
                choices.push(format!("(?:{text})"));
            }
        }
        let (before, after) = match (flags.has("-x"), flags.has("-w")) {
            (true, true) => return None,
            (true, false) => ("^", "$"),
            (false, true) => (r"\b{start-half}", r"\b{end-half}"),
            (false, false) => ("", ""),
        };
        let regex = RegexBuilder::new(&format!("{before}(?:{}){after}", choices.join("|")))
            .case_insensitive(flags.has("-i"))
            .build()
            .ok()?;

        let mut globs = OverrideBuilder::new("");
        for glob in flags.values("-g") {
            globs.add(glob).ok()?;
        }
        let mut types = TypesBuilder::new();
        types.add_defaults();
        for (flag, name) in &flags.flags {
            match flag.as_str() {
                "-t" => types.select(name),
                "-T" => types.negate(name),
                _ => continue,
            };
        }
        Some(Self {
            flags,
            regex,
            globs: globs.build().ok()?,
            types: types.build().ok()?,
        })
    }

    fn selected_lines<'t>(&self, bytes: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        let inverts = self.flags.has("-v");
        bytes
            .split_inclusive(|&byte| byte == b'\n')
            .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
            .filter(move |line| self.regex.is_match(line) != inverts)
    }

    fn filter_lines(&self, context: &mut impl ToolContext, bytes: &[u8], io: &Io) -> Flow {
        let mut output = Vec::new();
        for line in self.selected_lines(bytes) {
            output.extend(line);
            output.push(b'\n');
        }
        let status = ExitStatus::of(!output.is_empty());
        if !self.flags.has("-q") {
            context.write(&io.output, Stream::sure(output))?;
        }
        Ok(status)
    }

    fn list_files(&self, context: &mut impl ToolContext, io: &Io) -> Flow {
        let (mut names, mut is_sure) = (Vec::new(), true);
        let here = [".".to_owned()];
        let is_bare = self.flags.operands.is_empty();
        for start in if is_bare {
            &here[..]
        } else {
            &self.flags.operands
        } {
            is_sure &= found(context, start, io).succeeded() == Some(true);
            let Some(files) = self.files_at(context, start)? else {
                return skip(context, io, Stdin::Unused);
            };
            for file in files {
                let Some(mut marks) = self.marks_if_listed(context, &file) else {
                    continue;
                };
                if marks.is_empty()
                    && file != *start
                    && !file.contains(UNLISTED_FILES)
                    && !knows_ignore_rules(context)
                {
                    marks.extend([GUESS, HOLE]);
                }
                is_sure &= marks.is_empty() && !file.contains([HOLE, UNLISTED_FILES]);
                let name = file.strip_prefix("./").filter(|_| is_bare).unwrap_or(&file);
                names.push(format!("{name}{marks}"));
            }
        }
        // It searches in parallel, so any order is possible.
        names.sort();
        if names.len() > 1 && context.lists_backwards() {
            names.reverse();
        }
        if !self.flags.has("-q") {
            let end = if self.flags.has("-0") { "\0" } else { "\n" };
            // Windows prints backslashes, so there a name is good only as a path.
            let is_respelled = context.world().now.platform == Platform::Windows;
            let guess = if is_respelled {
                GUESS.to_string()
            } else {
                String::new()
            };
            for name in &names {
                context.write(&io.output, Stream::sure(format!("{name}{guess}{end}")))?;
            }
        }
        if is_sure {
            return Ok(ExitStatus::of(!names.is_empty()));
        }
        context.write(&io.errors, Stream::hole())?;
        Ok(ExitStatus::Unknown)
    }

    /// `None` for a file that is not listed. One that may be gets a `HOLE` after its name, and also
    /// a `GUESS` if our doubted bytes do match.
    fn marks_if_listed(&self, context: &mut impl ToolContext, file: &str) -> Option<String> {
        if file.contains([HOLE, UNLISTED_FILES]) || self.flags.has("--files") {
            return Some(String::new());
        }
        let content = context.read_file(file)?;
        let matches = self.selected_lines(&content.bytes).next().is_some();
        let is_decoded = !is_plain(&content.bytes[..content.bytes.len().min(3)]);
        if content.is_sure() && (is_plain(&content.bytes) || !(matches || is_decoded)) {
            matches.then(String::new)
        } else if matches {
            Some(format!("{GUESS}{HOLE}"))
        } else {
            Some(HOLE.to_string())
        }
    }

    /// The files that are searched for one operand. `None` if rules that we do not model choose them.
    fn files_at(&self, context: &mut impl ToolContext, start: &str) -> Flow<Option<Vec<String>>> {
        let path = context.file(start);
        match context.world().is_folder(&path) {
            Some(true) if context.world().is_ignored_folder(&path) => return Ok(None),
            Some(true) => {}
            None if !path.contains([HOLE, UNLISTED_FILES]) => {
                return Ok(Some(vec![format!("{start}{HOLE}")]));
            }
            _ => return Ok(Some(vec![start.to_owned()])),
        }
        if path.ancestors().any(|above| has_own_rules(context, &above)) {
            return Ok(None);
        }
        let (mut files, mut folders) = (Vec::new(), vec![start.to_owned()]);
        while let Some(folder) = folders.pop() {
            let path = context.file(&folder);
            if has_own_rules(context, &path) {
                return Ok(None);
            }
            for (name, is_folder) in children(context, &folder)? {
                if name.ends_with(UNLISTED_FILES) {
                    // A folder that is otherwise known can only hide what `rg` ignores too.
                    files.extend((!context.world().list(&path).complete).then_some(name));
                } else if is_folder {
                    folders.extend(self.enters(context, &name).then_some(name));
                } else if self.searches(context, &name) {
                    files.push(name);
                }
            }
        }
        Ok(Some(files))
    }

    fn enters(&self, context: &impl ToolContext, name: &str) -> bool {
        let chosen = self.globs.matched(glob_path(context, name), true);
        let is_passed =
            self.is_hidden(name) || context.world().is_ignored_folder(&context.path(name));
        chosen.is_whitelist() || !(chosen.is_ignore() || is_passed)
    }

    fn searches(&self, context: &impl ToolContext, name: &str) -> bool {
        let path = context.path(name);
        let chosen = self.globs.matched(glob_path(context, name), false);
        let typed = self.types.matched(Path::new(name), false);
        let is_passed = context.world().is_ignored(&path)
            || typed.is_ignore()
            || (self.is_hidden(name) && !typed.is_whitelist());
        context.entry(&path).mode != Mode::Link
            && (chosen.is_whitelist() || !(chosen.is_ignore() || is_passed))
    }

    fn is_hidden(&self, name: &str) -> bool {
        last_name(name).starts_with('.') && !self.flags.has("-.")
    }
}

/// A path as `-g` sees it: relative to the current folder, where it is below that.
fn glob_path(context: &impl ToolContext, name: &str) -> String {
    let path = context.path(name);
    path.below(context.cwd()).unwrap_or(name).to_owned()
}

/// Without the checkout's `.gitignore`, any file that a walk finds may have been left out.
fn knows_ignore_rules(context: &impl ToolContext) -> bool {
    let rules = context.entry(&context.world().context.top.join(".gitignore"));
    rules.bytes().is_some() || rules.is_absent()
}

fn has_own_rules(context: &impl ToolContext, folder: &AbsPath) -> bool {
    [".ignore", ".rgignore"]
        .iter()
        .any(|name| context.entry(&folder.join(name)).exists())
}
