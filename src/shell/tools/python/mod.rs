//! Python scripts that edit files. With the `python` feature they run in a sandboxed CPython.

#[cfg(feature = "python")]
mod disk;
#[cfg(feature = "python")]
mod run;

use std::sync::{Arc, Once};

use crate::base::text::pattern;
use crate::model::entry::{Body, Doubt, Entry};
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::programs::{doubt_mentions, targets};
use crate::shell::state::{Flow, Value, is_marked};
use crate::shell::streams::Io;
use crate::shell::tools::operands::Stdin;
use crate::shell::tools::operands::skip;

#[cfg(feature = "python")]
use run::run_python;

pub fn is_python(name: &str) -> bool {
    name.starts_with("py") && pattern!(r"^(python(3(\.\d+)?)?|py)$").is_match(name)
}

/// The words after Python's own options. `None` if an option changes what runs.
fn after_options(arguments: &[String]) -> Option<&[String]> {
    let own = arguments
        .iter()
        .take_while(|word| pattern!("^-[uBIEsS3]+$").is_match(word))
        .count();
    Some(&arguments[own..]).filter(|rest| {
        rest.first()
            .is_none_or(|first| !first.starts_with('-') || first == "-" || first == "-c")
    })
}

fn may_write(source: &str) -> bool {
    let signs = pattern!(
        r#"(?x) \b(open|ZipFile|FileIO)\s*\((?:[^()\n]|\([^()\n]*\))*?(["'][rbt]*[wax+][bt+]*["']|\bmode\s*=\s*[^"'\s]|,\s*[A-Za-z_]\w*\s*[,)])
        | \b(write_text|write_bytes|writelines|unlink|rename|renames|rmtree|copyfile|copytree|touch|symlink|symlink_to|chmod|truncate|mkdir|makedirs|rmdir
            |fileinput|shutil|subprocess|extractall|to_csv|to_json|savefig|save|exec)\b
        | \bos\.(remove|replace|system|popen|open|link)\b | \bfrom\s+os\s+import\b | \.replace\(\s*[\w.]+\s*\)"#
    );
    let writes = |found: regex::Match<'_>| {
        !pattern!(r"std(out|err)(\.buffer)?$").is_match(
            &source[source.floor_char_boundary(found.start().saturating_sub(16))..found.start()],
        )
    };
    signs.is_match(source) || pattern!(r"\.write\(").find_iter(source).any(writes)
}

/// Starts to load the sandbox on another thread if `command` looks as if it will need it.
pub fn prepare_for(command: &str) {
    static LOADING: Once = Once::new();
    if cfg!(feature = "python")
        && !LOADING.is_completed()
        && command.contains("python")
        && may_write(command)
    {
        // If that fails, the script's own run says so.
        LOADING.call_once(|| drop(std::thread::Builder::new().spawn(bashkit::warm_up)));
    }
}

/// `None` unless the script is among the words.
pub fn only_reads(arguments: &[String]) -> Option<bool> {
    match after_options(arguments)? {
        [flag, source, ..] if flag == "-c" => Some(!may_write(source)),
        [first, ..] if first != "-" => None,
        _ => Some(false),
    }
}

struct Script {
    source: Value,
    /// `sys.argv`.
    arguments: Vec<String>,
}

/// `None` for a module, or a script whose text we do not hold.
pub(super) fn python(
    context: &mut impl ToolContext,
    arguments: &[String],
    io: &Io,
) -> Option<Flow> {
    let script = match after_options(arguments)? {
        [flag, source, rest @ ..] if flag == "-c" => Script {
            source: Value::sure(source),
            arguments: [std::slice::from_ref(flag), rest].concat(),
        },
        words @ [file, ..] if file != "-" => {
            let source = context.read_file(file)?.into_value();
            (source.text != HOLE.to_string()
                && (may_write(&source.text) || context.result_matters(io)))
            .then(|| Script {
                source,
                arguments: words.to_vec(),
            })?
        }
        words => Script {
            source: io.input.take().into_value(),
            arguments: if words.is_empty() {
                vec![String::new()]
            } else {
                words.to_vec()
            },
        },
    };
    let output_matters = context.effects_ahead() && io.output.is_kept();
    if !may_write(&script.source.text) && !output_matters {
        return Some(skip(context, io, Stdin::Read));
    }
    Some(run_python(context, &script, io))
}

#[cfg(not(feature = "python"))]
fn run_python(context: &mut impl ToolContext, script: &Script, io: &Io) -> Flow {
    let reason = crate::facts::reason::CommandReason::Command {
        shown: context.shown(),
        problem: crate::facts::reason::CommandProblem::NoPythonInBuild,
    };
    let doubt = context
        .world()
        .new_doubt(reason, crate::model::entry::Cause::NeedsPython);
    doubt_script(context, script, &doubt);
    if io.output.is_kept() {
        context.write(
            &io.output,
            crate::shell::streams::Stream {
                bytes: Vec::new(),
                doubt: Some(doubt),
            },
        )?;
    }
    skip(context, io, Stdin::Read)
}

/// Doubts the files that a script which was not followed to its end could have written.
fn doubt_script(context: &mut impl FileContext, script: &Script, doubt: &Arc<Doubt>) {
    let (text, (name, arguments)) = (
        &script.source.text,
        script
            .arguments
            .split_first()
            .unwrap_or((&script.source.text, &[])),
    );
    if !may_write(text) {
        return;
    }
    let targets = targets::Script {
        text,
        path: if name.starts_with('-') { "" } else { name },
        arguments,
    }
    .targets();
    let (unknown, named): (Vec<_>, Vec<_>) = targets
        .iter()
        .partition(|target| target.path.starts_with(HOLE));
    for target in &named {
        let path = context.file(&target.path);
        if target.creates
            && !is_marked(&path)
            && context.world().is_folder(&path) != Some(true)
            && !context.world().get(&path).exists()
        {
            context.world_mut().change(
                &path,
                Entry {
                    doubt: Some(doubt.clone()),
                    ..Entry::of(Body::ExistsUnread)
                },
            );
        } else {
            context.doubt_word(&target.path, doubt);
        }
    }
    let has_other_ways = pattern!(
        r"\b(subprocess|system|popen|exec|fileinput|shutil|symlink|chmod|touch|rename|extractall|mode)\b|\.replace\([\w.]+\)|from os import"
    );
    if named.is_empty() || !unknown.is_empty() || has_other_ways.is_match(text) {
        doubt_mentions(context, &format!("{text}\n{}", arguments.join(" ")), doubt);
    }
    // Paths that it finds or builds are not among the words that it mentions.
    let finds_paths = pattern!(
        r#"\b(r?glob|iglob|walk|listdir|iterdir|scandir|stdin|check_output|with_suffix)\b|path\.join|\) */ *\w|\bf["'][^"'\n]*(/\{|\}\.\w+["'])"#
    );
    if (!unknown.is_empty() && finds_paths.is_match(text)) || context.cwd().contains(HOLE) {
        context.doubt_word(".", doubt);
    }
    context.world_mut().program_ran();
}
