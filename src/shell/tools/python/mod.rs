//! Python scripts that edit files. With the `python` feature they run in a sandboxed CPython.

#[cfg(feature = "python")]
mod children;
#[cfg(feature = "python")]
mod disk;
mod doubts;
mod imports;
#[cfg(feature = "python")]
mod run;

use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, LauncherContext};
use crate::shell::state::{Flow, GUESS, Value};
use crate::shell::streams::Io;
use crate::shell::tools::operands::{Stdin, skip};
use doubts::may_write;
use imports::{Modules, imported_names};

#[cfg(feature = "python")]
use run::run_python;

pub fn is_python(name: &str) -> bool {
    name.starts_with("py") && pattern!(r"^(python(3(\.\d+)?)?|py)$").is_match(name)
}

/// The words after Python's own options. `None` if an option changes what runs.
fn after_options(arguments: &[String]) -> Option<&[String]> {
    let mut rest = arguments;
    loop {
        rest = match rest {
            [flag, _, rest @ ..] if flag == "-W" => rest,
            [flag, rest @ ..] if pattern!(r"^-(?:[uBIEsS3]+|W.+)$").is_match(flag) => rest,
            [first, ..]
                if first.starts_with('-') && !matches!(first.as_str(), "-" | "-c" | "-m") =>
            {
                return None;
            }
            _ => return Some(rest),
        };
    }
}

/// Starts to load the sandbox on another thread if `command` looks as if it will need it.
#[cfg(feature = "python")]
pub fn prepare_for(command: &str) {
    static LOADING: std::sync::Once = std::sync::Once::new();
    if !LOADING.is_completed() && command.contains("python") && may_write(command) {
        // If that fails, the script's own run says so.
        LOADING.call_once(|| drop(std::thread::Builder::new().spawn(run::compiled_driver)));
    }
}

#[cfg(not(feature = "python"))]
pub fn prepare_for(_command: &str) {}

/// `None` unless the script is among the words.
pub fn only_reads(arguments: &[String]) -> Option<bool> {
    match after_options(arguments)? {
        [flag, source, ..] if flag == "-c" => {
            let names = imported_names(source, "");
            Some(!may_write(source) && names.iter().all(|name| imports::is_standard(name)))
        }
        [first, ..] if first != "-" => None,
        _ => Some(false),
    }
}

struct Script {
    source: Value,
    /// `sys.argv`.
    arguments: Vec<String>,
    /// With `-m`, the package that it belongs to.
    #[cfg_attr(
        not(feature = "python"),
        expect(dead_code, reason = "only the sandbox needs it")
    )]
    package: String,
    modules: Modules,
}

/// `None` for a script or a module whose text we do not hold, or that shows no sign of writing.
pub(super) fn python(
    context: &mut impl LauncherContext,
    arguments: &[String],
    io: &Io,
) -> Option<Flow> {
    let words = after_options(arguments)?;
    let (mut home, mut package) = (context.cwd().clone(), String::new());
    let (source, arguments) = match words {
        [flag, source, rest @ ..] if flag == "-c" => (
            Value::sure(source),
            [std::slice::from_ref(flag), rest].concat(),
        ),
        [flag, name, rest @ ..] if flag == "-m" => {
            let folders = search_path(context, &home, "");
            let (name, path) = [format!("{name}.__main__"), name.clone()]
                .into_iter()
                .find_map(|name| {
                    let path = imports::locate(context, &folders, &name)?;
                    Some((name, path))
                })?;
            package = name
                .rsplit_once('.')
                .map_or("", |(package, _)| package)
                .to_owned();
            (
                context.read_file(&path)?.into_value(),
                [&[context.spelled(&path).text], rest].concat(),
            )
        }
        [file, ..] if file != "-" => {
            home = context.file(file).parent()?;
            (context.read_file(file)?.into_value(), words.to_vec())
        }
        [] => (io.input.take().into_value(), vec![String::new()]),
        _ => (io.input.take().into_value(), words.to_vec()),
    };
    let is_file = !matches!(arguments[0].as_str(), "" | "-" | "-c");
    if is_file && source.text == HOLE.to_string() {
        return None;
    }
    let mut names = imported_names(&source.text, &package);
    names.push(package.clone());
    let folders = search_path(context, &home, &source.text);
    let modules = imports::gather(context, &folders, names);
    let writes = may_write(&source.text)
        || modules
            .values()
            .any(|module| may_write(&module.source.text));
    let script = Script {
        source,
        arguments,
        package,
        modules,
    };
    if writes || (context.effects_ahead() && io.output.is_kept()) {
        Some(run_python(context, &script, io))
    } else {
        (!is_file).then(|| skip(context, io, Stdin::Read))
    }
}

/// The folders in which a script's imports are looked for. A script that changes `sys.path`, and a
/// project that is installed, mostly add the usual ones.
fn search_path(context: &impl FileContext, home: &AbsPath, source: &str) -> Vec<AbsPath> {
    let mut folders = vec![home.clone()];
    if let Some(listed) = context.environment().get("PYTHONPATH") {
        folders.extend(
            listed
                .replace(GUESS, "")
                .split(':')
                .map(|folder| context.file(folder)),
        );
    }
    if source.contains("sys.path") {
        let added =
            pattern!(r#"sys\.path\.\w+\((?:\d+, *)?["']([^"']+)["']"#).captures_iter(source);
        folders.extend(added.map(|found| context.file(&found[1])));
        folders.extend([context.cwd().clone()].into_iter().chain(home.parent()));
    }
    folders.push(context.file("src"));
    folders
}

#[cfg(not(feature = "python"))]
fn run_python(context: &mut impl LauncherContext, script: &Script, io: &Io) -> Flow {
    let reason = crate::facts::reason::CommandReason::Command {
        shown: context.shown(),
        problem: crate::facts::reason::CommandProblem::NoPythonInBuild,
    };
    let doubt = context
        .world()
        .new_doubt(reason, crate::model::entry::Cause::NeedsPython);
    doubts::doubt_script(context, script, doubts::Progress::Stopped, &doubt, io)?;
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
