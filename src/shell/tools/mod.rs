//! The tools that we model: coreutils, sed, perl, patch, find and Python. To add one, write a
//! function of a `ToolContext`, and list it in both `run` and `only_reads`.

mod awk;
mod copy;
mod files;
mod filters;
mod find;
mod grep;
mod in_place;
mod inputs;
mod modes;
mod operands;
mod patch;
mod perl;
mod perl_script;
mod python;
mod ripgrep;
pub mod sandbox;
mod sed;
mod sed_script;
mod views;
mod xargs;

pub use grep::as_clients_grep;
pub use python::prepare_for;

use super::state::Flow;
use super::streams::Io;
use crate::shell::context::LauncherContext;
use crate::shell::tools::operands::{Stdin, skip};

/// Whether a tool cannot change a file with these arguments. `None` if it is not one of ours.
pub fn only_reads(name: &str, arguments: &[String]) -> Option<bool> {
    Some(match name {
        "cat" | "basename" | "dirname" | "grep" | "egrep" | "fgrep" | "rg" => true,
        "tee" => arguments
            .iter()
            .all(|word| word.starts_with('-') || word.starts_with("/dev/")),
        "sed" | "gsed" => sed::only_reads(arguments),
        "awk" | "gawk" | "mawk" => awk::only_reads(arguments),
        "perl" => return perl::only_reads(arguments),
        "find" => find::only_reads(arguments),
        "xargs" => xargs::only_reads(arguments),
        _ if python::is_python(name) => return python::only_reads(arguments),
        "cp" | "mv" | "install" | "rsync" | "rm" | "unlink" | "mkdir" | "rmdir" | "ln"
        | "chmod" | "touch" | "mktemp" | "truncate" | "patch" => false,
        _ => return filters::only_reads(name, arguments),
    })
}

/// Runs a modelled tool. Returns `None` if `name` is none, or if `programs` must judge this use of
/// it.
pub fn run(
    context: &mut impl LauncherContext,
    name: &str,
    arguments: &[String],
    io: &Io,
) -> Option<Flow> {
    if matches!(arguments, [only] if matches!(only.as_str(), "--help" | "--version"))
        && only_reads(name, &[]).is_some()
    {
        return Some(skip(context, io, Stdin::Unused));
    }
    Some(match name {
        "cp" | "mv" | "install" => copy::copy(context, name, arguments, io),
        "rsync" => copy::rsync(context, arguments, io),
        "rm" | "unlink" => files::rm(context, arguments, io),
        "mkdir" => files::mkdir(context, arguments, io),
        "rmdir" => files::rmdir(context, arguments, io),
        "ln" => files::ln(context, arguments, io),
        "chmod" => modes::chmod(context, arguments, io),
        "touch" => files::touch(context, arguments, io),
        "truncate" => files::truncate(context, arguments, io),
        "mktemp" => files::mktemp(context, arguments, io),
        "cat" => views::cat(context, arguments, io),
        "tee" => views::tee(context, arguments, io),
        "basename" | "dirname" => views::path_part(context, name, arguments, io),
        "grep" | "egrep" | "fgrep" => grep::grep(context, name, arguments, io),
        "rg" => ripgrep::ripgrep(context, arguments, io),
        "sed" | "gsed" => sed::sed(context, name, arguments, io),
        "awk" | "gawk" | "mawk" => awk::awk(context, arguments, io),
        "patch" => patch::patch(context, arguments, io),
        "find" => find::find(context, arguments, io),
        "xargs" => xargs::xargs(context, arguments, io),
        "perl" => return perl::perl(context, arguments, io),
        _ if python::is_python(name) => return python::python(context, arguments, io),
        _ => return filters::filter(context, name, arguments, io),
    })
}
