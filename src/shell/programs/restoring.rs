//! The commands that make a manifest and a lock file again, as nearly as the record allows.

use std::sync::Arc;

use super::ProgramCall;
use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::base::text::{pattern, shell_word};
use crate::model::entry::{Cause, Doubt, Entry};
use crate::shell::context::FileContext;
use crate::shell::state::is_marked;

/// The flags that save a version as it is, and not as a range.
pub(super) const EXACT: &[&str] = &["-E", "--exact", "--save-exact"];

/// The call again, with each package held to the version that the output shows.
pub(super) fn pinned(context: &impl FileContext, call: ProgramCall<'_>) -> Vec<String> {
    let mut words = vec![call.name.to_owned()];
    let adds = matches!(call.word(0), "add" | "install" | "i" | "get" | "require");
    for word in call.arguments {
        let package = word.strip_suffix("@latest").unwrap_or(word);
        let version = installed_version(&context.record().output, package)
            .filter(|_| adds && !word.starts_with('-') && word != call.word(0));
        let is_exact = call.has(EXACT);
        words.push(match (version, call.name) {
            (None, _) => word.clone(),
            (Some(version), "go") => format!("{package}@v{version}"),
            (Some(version), "uv" | "pdm") => format!("{package}>={version}"),
            (Some(version), "composer") => format!("{package}:^{version}"),
            (Some(version), name) if is_exact || name == "cargo" => format!("{package}@{version}"),
            (Some(version), "npm" | "pnpm" | "yarn" | "bun" | "poetry") => {
                format!("{package}@^{version}")
            }
            (Some(_), _) => word.clone(),
        });
    }
    // npm prints no versions, but it can choose them as it did at the time.
    if call.name == "npm" && matches!(call.word(0), "add" | "install" | "i" | "update") {
        let time = context.world().now.time.format("%Y-%m-%dT%H:%M:%SZ");
        words.extend(["--before".to_owned(), time.to_string()]);
    }
    words
}

/// The version of a package in a line such as `installed x@1.2.3`, `+ x 1.2.3` or `Adding x v1.2.3`.
pub(super) fn installed_version<'o>(output: &'o str, package: &str) -> Option<&'o str> {
    let lines = pattern!(
        r"(?:installed|\+|─|Adding|added|upgraded|Installing|Locking) (@?[^\s@=]+)(?:@|==| \(?)(?:\S+ => )?[v^]?([0-9][0-9A-Za-z_.+-]*)"
    );
    let found = lines
        .captures_iter(output)
        .find(|found| &found[1] == package)?;
    Some(found.get(2)?.as_str())
}

/// Notes on a doubted file that `words` make it again, after the commands that `earlier` had.
pub(super) fn note_restoring_command(
    context: &mut impl FileContext,
    path: &AbsPath,
    earlier: &Entry,
    words: &[String],
) {
    let entry = context.entry(path);
    let folder = context.world().context.project.relative(context.cwd());
    let (Some(doubt), Some(folder)) = (&entry.doubt, folder) else {
        return;
    };
    if is_marked(folder) || words.iter().any(|word| is_marked(word)) {
        return;
    }
    let mut command = words
        .iter()
        .map(|word| shell_word(word))
        .collect::<Vec<_>>()
        .join(" ");
    if !folder.is_empty() {
        command = format!("(cd {} && {command})", shell_word(&format!("./{folder}")));
    }
    let mut restore = match earlier.doubt.as_ref().map(|doubt| &doubt.cause) {
        Some(Cause::Packages { restore, .. }) => restore.clone(),
        _ => Vec::new(),
    };
    restore.push(secrets::mask(&command).into_owned());
    restore.dedup();
    let doubt = Doubt {
        reason: doubt.reason.clone(),
        cause: Cause::Packages {
            made_by: secrets::mask(&context.record().text).into_owned(),
            restore,
        },
        ..**doubt
    };
    let doubt = Some(Arc::new(doubt));
    context.world_mut().set(path, Entry { doubt, ..entry });
}
