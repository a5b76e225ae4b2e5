//! grep, which mostly matters as a test and as the source of a list of files to edit.

use super::find::children;
use super::inputs::{LineUse, deliver, fails_on_missing_input, gather};
use super::operands::{Stdin, last_name, skip};
use super::sandbox::{self, ToolInput};
use super::sed_script::{RegexSyntax, alternatives_reversed};
use crate::base::paths::Platform;
use crate::base::text::pattern;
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
];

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
    for start in starts {
        let mut pending = vec![(
            start.clone(),
            context.world().is_folder(&context.file(start)) == Some(true),
        )];
        while let Some((name, is_folder)) = pending.pop() {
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
                pending.extend(children(context, &name)?.into_iter().rev());
            }
        }
    }
    // GNU's grep leaves out the `./` of the folder that it assumes.
    let is_bare = flags.operands.is_empty() && context.world().now.platform != Platform::MacOs;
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
    for batch in names.chunks(256) {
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
                    .filter(|content| is_known(content))?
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
        let ran = sandbox::run_in_both_locales("grep", &job, context.allowance())
            .filter(|(ran, agree)| ran.code < 2 && *agree);
        let Some((ran, _)) = ran else {
            return skip(context, io, Stdin::Unused);
        };
        let matching = String::from_utf8_lossy(&ran.output);
        for (index, (name, content)) in batch.iter().zip(&contents).enumerate() {
            let mark = match content {
                _ if name.contains([HOLE, UNLISTED_FILES]) => None,
                Some(content) if !is_known(content) && may_match(flags, content) => Some(HOLE),
                _ if matching.lines().any(|line| line == index.to_string()) => None,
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

/// Whether a file that bashkit was not given could match: it is in doubt, or binary and not ruled
/// out.
fn may_match(flags: &Flags, content: &Stream) -> bool {
    let holds = |text: &&str| {
        let start = pattern!(r"^[\w/ -]*")
            .find(text)
            .map_or("", |start| start.as_str());
        let required = if text.contains('|') || flags.has("-i") {
            ""
        } else {
            &start[..start.floor_char_boundary(start.len().saturating_sub(1))]
        };
        memchr::memmem::find(&content.bytes, required.as_bytes()).is_some()
    };
    !content.is_sure() || flags.values("-e").iter().any(holds)
}
