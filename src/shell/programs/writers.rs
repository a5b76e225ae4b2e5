//! Programs whose job is to write the files that their words name: downloads, archives, editors and
//! the like.

use super::ProgramCall;
use super::marks::{doubt_existing, made_by_program, written_by_program};
use super::read_only::is_cluster_with;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, LauncherContext};
use crate::shell::state::Flow;
use crate::shell::streams::Io;

/// They may change or remove any file that they are given.
#[rustfmt::skip]
const EDITORS: &[&str] = &[
    "ast-grep", "awk", "chmod", "comby", "cp", "del", "del-cli", "ed", "emacs", "ex", "gawk",
    "gsed", "gzip", "gunzip", "bzip2", "xz", "zstd", "install", "ln", "mogrify", "mv", "nano",
    "nvim", "optipng", "patch", "rename", "rimraf", "rm", "rmdir", "sd", "sed", "shred", "sips",
    "sponge", "svgo", "tee", "touch", "trash", "truncate", "unlink", "vi", "vim", "yq",
];
/// They write their last word.
const CONVERTERS: &[&str] = &[
    "convert", "cpx", "ditto", "ffmpeg", "magick", "ncp", "rsync", "scp", "uniq", "xxd",
];
const AGENTS: &[&str] = &[
    "aider",
    "amp",
    "codex",
    "cursor-agent",
    "gemini",
    "goose",
    "opencode",
];

/// Doubts what such a program writes. Returns false if the program is not one of them.
pub(super) fn write_files(
    context: &mut impl LauncherContext,
    call: ProgramCall<'_>,
    io: &Io,
) -> Flow<bool> {
    let (doubt, last) = (
        context.new_doubt(CommandProblem::MayHaveChanged),
        call.words().last().unwrap_or_default(),
    );
    match call.name {
        "curl" | "wget" => download(context, call),
        "tar" | "bsdtar" | "gtar" => tar(context, call),
        "unzip" if call.has(["-l", "-t", "-p", "-v", "-Z"]) => {}
        "unzip" => context.doubt_word(call.value("-d").unwrap_or("."), &doubt),
        "zip" => made_by_program(context, call.word(0)),
        "json.tool" => made_by_program(context, last),
        "dd" => written_by_program(context, call.value("of").unwrap_or_default()),
        "sqlite3"
            if pattern!(
                r"(?i)\b(?:insert|update|delete|create|drop|alter)\b|\.(?:read|import)"
            )
            .is_match(&context.record().text) =>
        {
            written_by_program(context, call.word(0))
        }
        "docker" | "kubectl" if call.word(0) == "cp" && !last.contains(':') => {
            context.doubt_word(last, &doubt)
        }
        "gh" => return github(context, call, io),
        "sed" | "gsed" | "awk" | "gawk"
            if !call.arguments.iter().any(|word| {
                word.starts_with("--in-place")
                    || word.starts_with("-i")
                    || is_cluster_with(word, ['i'])
            }) => {}
        "ast-grep" if !call.has(["-U", "--update-all"]) => {}
        "ast-grep" | "comby" | "fd" => doubt_existing(context, ".", None, &doubt),
        name if EDITORS.contains(&name) => {
            let is_path = |word: &&str| {
                !word.contains(HOLE)
                    || !matches!(name, "sed" | "gsed" | "awk" | "gawk" | "sd" | "yq")
                    || *word == last
            };
            let paths: Vec<&str> = call
                .words()
                .filter(is_path)
                .filter(|word| !word.is_empty())
                .collect();
            paths
                .into_iter()
                .for_each(|word| context.doubt_word(word, &doubt));
        }
        name if CONVERTERS.contains(&name) && last.contains(':') => {}
        "rsync" | "scp" | "ditto" | "cpx" | "ncp" => context.doubt_word(last, &doubt),
        name if CONVERTERS.contains(&name) => {
            made_by_program(context, if last.contains('.') { last } else { "" })
        }
        name if AGENTS.contains(&name) => {
            let may_write = name == "aider"
                || call.has([
                    "--full-auto",
                    "--yolo",
                    "-y",
                    "--force",
                    "--dangerously-bypass-approvals-and-sandbox",
                ])
                || call
                    .value(["-s", "--sandbox"])
                    .is_some_and(|mode| mode != "read-only");
            let only_reviews = call
                .words()
                .any(|word| pattern!(r"(?i)\A(?:you are |please )?review").is_match(word));
            if may_write && !only_reviews {
                context.doubt_word(".", &doubt);
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn download(context: &mut impl FileContext, call: ProgramCall<'_>) {
    let (names, keeps_name) = if call.name == "curl" {
        (
            'o',
            call.has("--remote-name")
                || call
                    .arguments
                    .iter()
                    .any(|word| is_cluster_with(word, ['O'])),
        )
    } else {
        ('O', !call.has("--spider"))
    };
    let flag = call
        .arguments
        .iter()
        .position(|word| is_cluster_with(word, [names]) && word.ends_with(names));
    let is_piped = call.arguments.iter().any(|word| word.ends_with("O-"));
    let named = flag
        .and_then(|at| call.arguments.get(at + 1))
        .map(String::as_str)
        .or_else(|| call.value(["--output", "--output-document"]));
    let from_address = call
        .words()
        .find(|word| word.contains("://"))
        .and_then(|address| address.split(['?', '#']).next()?.rsplit('/').next());
    let from_address = from_address
        .filter(|_| keeps_name && !is_piped)
        .map(|name| {
            format!(
                "{}/{name}",
                call.value(["-P", "--output-dir"]).unwrap_or(".")
            )
        });
    if let Some(word) = named
        .map(str::to_owned)
        .or(from_address.filter(|word| !word.ends_with('/')))
    {
        made_by_program(context, &word);
    }
}

fn tar(context: &mut impl FileContext, call: ProgramCall<'_>) {
    let letters = call
        .arguments
        .first()
        .filter(|word| !word.starts_with("--"))
        .map_or("", String::as_str);
    if letters.contains('O') || call.has(["-O", "--to-stdout"]) {
        return;
    }
    if letters.contains('x')
        || call.has(["-x", "--extract"])
        || call
            .arguments
            .iter()
            .any(|word| is_cluster_with(word, ['x']))
    {
        let doubt = context.new_doubt(CommandProblem::MayHaveUnpacked);
        context.doubt_word(call.value(["-C", "--directory"]).unwrap_or("."), &doubt);
    } else if letters.contains('c') || call.has(["-c", "--create"]) {
        let after_letters = call
            .arguments
            .get(1)
            .filter(|_| letters.ends_with('f'))
            .map(String::as_str);
        made_by_program(
            context,
            call.value(["-f", "--file"])
                .or(after_letters)
                .unwrap_or_default(),
        );
    }
}

/// The commands of `gh` that run git.
fn github(context: &mut impl LauncherContext, call: ProgramCall<'_>, io: &Io) -> Flow<bool> {
    let output = context.record().output.clone();
    let branch = pattern!(r"(?i)switched to (?:a new )?branch '?([^'\s]+)|Already on '(.+)'")
        .captures(&output);
    let branch = branch
        .as_ref()
        .and_then(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    let commands: Vec<Vec<&str>> = match (call.word(0), call.word(1), branch) {
        ("pr", "checkout", Some(branch)) => vec![vec!["checkout", branch]],
        ("pr", "checkout", None) => vec![vec!["checkout", "--detach", "PULL_REQUEST_HEAD"]],
        ("pr", "merge", Some(branch)) if call.has(["-d", "--delete-branch"]) => {
            vec![vec!["checkout", branch], vec!["pull"]]
        }
        ("repo", "clone", _) => vec![
            ["clone"]
                .into_iter()
                .chain(call.words().skip(2).take(2))
                .collect(),
        ],
        _ => Vec::new(),
    };
    for command in commands {
        context.git(
            &command.into_iter().map(str::to_owned).collect::<Vec<_>>(),
            io,
        )?;
    }
    Ok(true)
}
