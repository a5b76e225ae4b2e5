//! grep, which mostly matters as a test and as the source of a list of files to edit.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::find::children;
use super::inputs::{LineUse, deliver, fails_on_missing_input, gather};
use super::operands::{Stdin, last_name, skip};
use super::sandbox::{self, ToolInput};
use super::sed_script::{RegexSyntax, alternatives_reversed};
use crate::base::paths::Platform;
use crate::base::text::pattern;
use crate::facts::GrepKind;
use crate::facts::reason::CommandProblem;
use crate::model::entry::Mode;
use crate::model::tree::HOLE;
use crate::shell::context::ToolContext;
use crate::shell::flags::Flags;
use crate::shell::globs::glob;
use crate::shell::state::{ExitStatus, Flow, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

const VALUED: &[&str] = &[
    "-e",
    "-f",
    "-m",
    "-A",
    "-B",
    "-C",
    "--include",
    "--exclude",
    "--exclude-dir",
];
const WALKING: &[&str] = &[
    "-r",
    "-R",
    "-I",
    "-Z",
    "--null",
    "--include",
    "--exclude",
    "--exclude-dir",
    IGNORE_FILES,
];
/// bashkit's disk takes longer to add a file the more it holds.
const BATCH_FILES: usize = 64;
/// The flag that the client's own grep adds.
const IGNORE_FILES: &str = "--ignore-files";

/// Adds `IGNORE_FILES` to a recursive grep, as the client's function of that name does. That
/// function leaves a search with `-z` or `-Z` to the system's grep.
pub fn as_clients_grep(words: &mut Vec<String>) {
    let [program, arguments @ ..] = &words[..] else {
        return;
    };
    let is_passed_on = |word: &String| pattern!(r"^-(?:[^-].*)?[zZ]|^--null").is_match(word);
    if program == "grep"
        && Flags::parse(arguments, VALUED).has(["-r", "-R"])
        && !arguments.iter().any(is_passed_on)
    {
        words.insert(1, IGNORE_FILES.to_owned());
    }
}

/// The `.gitignore` files that ugrep has met on its way down. Unlike git, it reads none above the
/// folder where it starts.
#[derive(Clone, Default)]
struct IgnoreFiles {
    /// Each with its folder as the search names it, outermost first.
    rules: Vec<(String, std::rc::Rc<Gitignore>)>,
    /// The content of one of them is not known.
    is_incomplete: bool,
}

impl IgnoreFiles {
    fn entering(&self, context: &impl ToolContext, folder: &str) -> Self {
        let mut inner = self.clone();
        let entry = context.entry(&context.file(&format!("{folder}/.gitignore")));
        inner.is_incomplete |= entry.exists() && entry.sure_bytes().is_none();
        if let Some(bytes) = entry.bytes() {
            let mut builder = GitignoreBuilder::new("");
            for line in String::from_utf8_lossy(bytes).lines() {
                inner.is_incomplete |= builder.add_line(None, line).is_err();
            }
            let rules = builder.build().unwrap_or_else(|_| Gitignore::empty());
            let folder = format!("{}/", folder.trim_end_matches('/'));
            inner.rules.push((folder, rules.into()));
        }
        inner
    }

    fn ignore(&self, (name, is_folder): &(String, bool)) -> bool {
        let mut verdicts = self.rules.iter().rev().map(|(folder, rules)| {
            rules.matched(name.strip_prefix(folder).unwrap_or(name), *is_folder)
        });
        let verdict = verdicts.find(|verdict| !verdict.is_none());
        verdict.is_some_and(|verdict| verdict.is_ignore())
    }
}

pub(super) fn grep(
    context: &mut impl ToolContext,
    name: &str,
    arguments: &[String],
    io: &Io,
) -> Flow {
    let mut flags = Flags::parse(arguments, VALUED);
    if !flags.has(["-e", "-f"]) && !flags.operands.is_empty() {
        flags
            .flags
            .push(("-e".to_owned(), flags.operands.remove(0)));
    }
    flags.flags.extend(
        [("egrep", "-E"), ("fgrep", "-F")]
            .iter()
            .filter(|(tool, _)| *tool == name)
            .map(|(_, flag)| ((*flag).to_owned(), String::new())),
    );
    let stdin = Stdin::read_if(
        (flags.operands.is_empty() && !flags.has(["-r", "-R"]))
            || flags.operands.iter().any(|word| word == "-"),
    );
    // `\d` is a digit on macOS and a letter on Linux.
    let is_portable = flags.has("-F")
        || flags
            .values("-e")
            .iter()
            .all(|text| !pattern!(r"\\[^\W_sSwWbB1-9]|\(\?|[*+?]\?").is_match(text));
    let lists = flags.has("-l")
        && flags.only(
            [&["-l", "-e", "-E", "-F", "-i", "-w", "-x", "-s"], WALKING]
                .concat()
                .as_slice(),
        )
        && !stdin.is_read();
    let filters = flags.only([
        "-e", "-E", "-F", "-i", "-w", "-x", "-s", "-v", "-n", "-c", "-q", "-o", "-h", "-H", "-m",
        "-A", "-B", "-C",
    ]);
    if !context.result_matters(io) || !is_portable || !(lists || filters) {
        return skip(context, io, stdin);
    }
    if fails_on_missing_input(context, &flags.operands, io)? {
        return Ok(ExitStatus::Code(2));
    }
    if lists {
        return list_matching(context, &flags, io);
    }
    let line_use = if flags.only(["-e", "-E", "-F", "-i", "-w", "-x", "-v"]) {
        LineUse::Selects
    } else {
        LineUse::Other
    };
    let Some(mut gathered) = gather(
        context,
        flags.words(VALUED),
        &flags.operands,
        stdin,
        line_use,
        io,
    ) else {
        return skip(context, io, stdin);
    };
    let ran = sandbox::run_in_both_locales("grep", &gathered.job, context.allowance())
        .filter(|(ran, _)| ran.code < 2);
    let Some((ran, agree)) = ran else {
        return skip(context, io, stdin);
    };
    let syntax = if flags.has("-E") {
        RegexSyntax::Extended
    } else {
        RegexSyntax::Basic
    };
    let has_choice = |text: &&str| alternatives_reversed(text, syntax) != *text;
    let picks = flags.has("-o")
        && (flags.values("-e").len() > 1 || flags.values("-e").iter().any(has_choice));
    let is_bsd = context.world().now.platform == Platform::MacOs && flags.has(["-A", "-B", "-C"]);
    if !agree || picks || is_bsd {
        gathered
            .doubt
            .get_or_insert_with(|| context.new_doubt(CommandProblem::UnportableFilter));
    }
    if stdin.is_read() && flags.has(["-q", "-m"]) {
        io.input.replace(Stream::hole());
    }
    deliver(context, ran, gathered, io)
}

/// `grep -l`. A file whose content is in doubt is listed under a name that is in doubt too.
fn list_matching(context: &mut impl ToolContext, flags: &Flags, io: &Io) -> Flow {
    if flags.flags.iter().any(|(_, value)| is_marked(value)) {
        return skip(context, io, Stdin::Unused);
    }
    let mut names = Vec::new();
    let starts = if flags.operands.is_empty() {
        &[".".to_owned()][..]
    } else {
        &flags.operands
    };
    let named = |flag: &str, name: &str| {
        flags
            .values(flag)
            .iter()
            .any(|text| glob(text).is_some_and(|glob| glob.is_match(last_name(name))))
    };
    let is_ugrep = flags.has(IGNORE_FILES)
        && (context.record().grep == GrepKind::Ignoring || context.choose());
    let mut may_be_ignored = std::collections::HashSet::new();
    for start in starts {
        let is_folder = context.world().is_folder(&context.file(start)) == Some(true);
        let mut pending = vec![(start.clone(), is_folder, IgnoreFiles::default())];
        while let Some((name, is_folder, ignore_files)) = pending.pop() {
            if ignore_files.is_incomplete {
                may_be_ignored.insert(name.clone());
            }
            if !is_folder {
                let is_wanted = !named("--exclude", &name)
                    && (!flags.has("--include") || named("--include", &name));
                let is_passed_link = name != *start
                    && !flags.has("-R")
                    && context.entry(&context.path(&name)).mode == Mode::Link;
                names.extend(
                    (name.contains([HOLE, UNLISTED_FILES]) || (is_wanted && !is_passed_link))
                        .then_some(name),
                );
            } else if flags.has(["-r", "-R"]) && !named("--exclude-dir", &name) {
                let ignore_files = if is_ugrep {
                    ignore_files.entering(context, &name)
                } else {
                    ignore_files
                };
                for child in children(context, &name)?.into_iter().rev() {
                    if !ignore_files.ignore(&child) {
                        pending.push((child.0, child.1, ignore_files.clone()));
                    }
                }
            }
        }
    }
    // GNU's grep leaves out the `./` of the folder that it assumes, and ugrep also that of `.`.
    let is_bare = if is_ugrep {
        starts == ["."]
    } else {
        flags.operands.is_empty() && context.world().now.platform != Platform::MacOs
    };
    let options = Flags {
        flags: flags
            .flags
            .iter()
            .filter(|(flag, _)| !WALKING.contains(&flag.as_str()))
            .cloned()
            .collect(),
        ..Flags::default()
    };
    let (mut listed, mut is_sure) = (String::new(), true);
    for (number, batch) in names.chunks(BATCH_FILES).enumerate() {
        let contents: Vec<Option<Stream>> =
            batch.iter().map(|name| context.read_file(name)).collect();
        let is_known = |content: &Stream| {
            content.is_sure()
                && !content.bytes.contains(&0)
                && str::from_utf8(&content.bytes).is_ok()
        };
        let known = contents.iter().enumerate().filter_map(|(index, content)| {
            Some((
                index.to_string(),
                content
                    .as_ref()
                    .filter(|content| is_known(content) && may_match(flags, content))?
                    .bytes
                    .clone(),
            ))
        });
        let mut job = ToolInput {
            arguments: options.words(VALUED),
            files: known.collect(),
            ..ToolInput::default()
        };
        job.arguments
            .extend(job.files.iter().map(|(name, _)| name.clone()));
        let mut matching = String::new();
        // The first run also shows whether the pattern is valid.
        if !job.files.is_empty() || number == 0 {
            let ran = sandbox::run_in_both_locales("grep", &job, context.allowance())
                .filter(|(ran, agree)| ran.code < 2 && *agree);
            let Some((ran, _)) = ran else {
                return skip(context, io, Stdin::Unused);
            };
            matching = String::from_utf8_lossy(&ran.output).into_owned();
        }
        for (index, (name, content)) in batch.iter().zip(&contents).enumerate() {
            let mark = match content {
                _ if name.contains([HOLE, UNLISTED_FILES]) => None,
                Some(content) if !is_known(content) && may_match(flags, content) => Some(HOLE),
                _ if matching.lines().any(|line| line == index.to_string()) => {
                    may_be_ignored.contains(name).then_some(HOLE)
                }
                _ => continue,
            };
            is_sure &= mark.is_none() && !name.contains([HOLE, UNLISTED_FILES]);
            listed += if is_bare {
                name.strip_prefix("./").unwrap_or(name)
            } else {
                name
            };
            listed.extend(mark.into_iter().chain([if flags.has(["-Z", "--null"]) {
                '\0'
            } else {
                '\n'
            }]));
        }
        is_sure &= contents.iter().all(Option::is_some);
    }
    let status = if is_sure {
        ExitStatus::of(!listed.is_empty())
    } else {
        ExitStatus::Unknown
    };
    context
        .write(&io.output, Stream::sure(listed))
        .map(|()| status)
}

/// False if the file is known, and lacks the plain text that each pattern starts with.
fn may_match(flags: &Flags, content: &Stream) -> bool {
    let holds = |text: &&str| {
        let start = pattern!(r"^[\w/ -]*")
            .find(text)
            .map_or("", |start| start.as_str());
        let required = if text.contains(['|', '\n']) || flags.has("-i") {
            ""
        } else {
            &start[..start.floor_char_boundary(start.len().saturating_sub(1))]
        };
        memchr::memmem::find(&content.bytes, required.as_bytes()).is_some()
    };
    !content.is_sure() || flags.values("-e").iter().any(holds)
}
