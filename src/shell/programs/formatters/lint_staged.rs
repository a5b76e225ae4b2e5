//! `lint-staged`: gives the staged files to the commands that its configuration lists for them.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use serde_json::{Map, Value};

use super::{run_hook_command, text_of};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::world::World;
use crate::shell::context::LauncherContext;
use crate::shell::state::Flow;
use crate::shell::streams::Io;

/// Patterns of files, each with a command or a list of commands.
type Tasks = Map<String, Value>;

enum Config {
    Tasks(Tasks),
    /// It is code, or a file that we do not have.
    Unreadable,
}

/// Whether `output` has the progress messages of lint-staged.
pub fn lint_staged_ran(output: &str) -> bool {
    pattern!(r"Running tasks for staged files|Applying modifications from tasks|(?i:backed up original state)")
        .is_match(output)
}

/// Returns false if it is not known what the tasks may have changed.
pub fn run_lint_staged(
    context: &mut impl LauncherContext,
    staged: &[AbsPath],
    io: &Io,
) -> Flow<bool> {
    let output = &context.record().output;
    // When a task fails, lint-staged takes back what all of them changed.
    if output.contains("Reverting to original state") && output.matches("Backed up").count() <= 1 {
        return Ok(true);
    }
    let mut by_folder: BTreeMap<AbsPath, (Tasks, Vec<AbsPath>)> = BTreeMap::new();
    for path in staged {
        let world = context.world();
        let mut folders = path
            .ancestors()
            .take_while(|folder| folder.is_within(&world.context.top));
        match folders.find_map(|folder| Some((config_in(world, &folder)?, folder))) {
            Some((Config::Tasks(tasks), folder)) => {
                let (_, files) = by_folder.entry(folder).or_insert((tasks, Vec::new()));
                files.push(path.clone());
            }
            _ => return Ok(false),
        }
    }
    for (folder, (tasks, files)) in &by_folder {
        for (pattern, commands) in tasks {
            let Some(matching) = matching(pattern, folder, files) else {
                return Ok(false);
            };
            let commands = commands
                .as_array()
                .map_or(std::slice::from_ref(commands), Vec::as_slice);
            for command in commands.iter().filter(|_| !matching.is_empty()) {
                let Some(command) = command.as_str() else {
                    return Ok(false);
                };
                run_hook_command(context, command, &matching, folder, io)?;
            }
        }
    }
    Ok(true)
}

fn config_in(world: &World, folder: &AbsPath) -> Option<Config> {
    let as_tasks = |value: Option<Value>| match value {
        Some(Value::Object(tasks)) => Config::Tasks(tasks),
        _ => Config::Unreadable,
    };
    let in_manifest = text_of(world, &folder.join("package.json"))
        .and_then(|text| serde_json::from_str::<Value>(&text).ok())
        .and_then(|manifest| manifest.get("lint-staged").cloned());
    if in_manifest.is_some() {
        return Some(as_tasks(in_manifest));
    }
    let data = ["", ".json", ".yaml", ".yml"].map(|end| format!(".lintstagedrc{end}"));
    let code = ["js", "mjs", "cjs", "ts"].into_iter().flat_map(|end| {
        [
            format!(".lintstagedrc.{end}"),
            format!("lint-staged.config.{end}"),
        ]
    });
    let path = data
        .into_iter()
        .chain(code)
        .map(|name| folder.join(&name))
        .find(|path| world.get(path).exists())?;
    // A module that only exports a literal object is also YAML, once its first words are gone.
    let parse = |text: String| {
        let export = pattern!(
            r"(?s)\A(?:\s*(?://[^\n]*|/\*.*?\*/))*\s*(?:export default|module\.exports =)"
        );
        let object = export.replace(&text, "").replace('\t', " ");
        let is_literal = !object.contains("=>") && !object.contains("function");
        serde_norway::from_str(object.trim_end().trim_end_matches(';'))
            .ok()
            .filter(|_| is_literal)
    };
    Some(as_tasks(text_of(world, &path).and_then(parse)))
}

/// The files that match a pattern. `None` if it uses syntax that we do not read.
fn matching(pattern: &str, folder: &AbsPath, files: &[AbsPath]) -> Option<Vec<AbsPath>> {
    // `*.(js|ts)` and `*.@(js|ts)` mean the same as `*.{js,ts}`.
    let choices = |found: &regex::Captures<'_>| format!("{{{}}}", found[1].replace('|', ","));
    let pattern = pattern!(r"[@+]?\(([\w|]+)\)").replace_all(pattern, choices);
    if pattern.contains(['(', '!']) || pattern.contains("?{") {
        return None;
    }
    let anchored = match pattern.contains('/') {
        true => pattern.trim_start_matches("./").to_owned(),
        false => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
    let glob = glob.ok()?.compile_matcher();
    let is_match = |path: &&AbsPath| path.below(folder).is_some_and(|rest| glob.is_match(rest));
    Some(files.iter().filter(is_match).cloned().collect())
}
