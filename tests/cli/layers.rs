//! Keeps the modules in the order that `docs/maintainers/architecture.md` gives.

use std::fs;
use std::path::Path;

use regex::Regex;

/// From the bottom up. A module may import only those before it.
const LAYERS: [&str; 20] = [
    "base",
    "git",
    "facts",
    "sources",
    "model",
    "shell",
    "commits",
    "replay",
    "formatters",
    "deliver",
    "salvage",
    "guard",
    "verify",
    "terminal",
    "losses",
    "undo",
    "sessions",
    "history",
    "api",
    "cli",
];

/// The top-level modules that `source` names, when it stands `depth` modules below the crate's root.
fn imported_modules(source: &str, depth: usize) -> Vec<String> {
    let root = format!(r"(?:\bcrate::|(?:super::){{{depth}}})");
    let path = Regex::new(&format!(r"{root}(\{{|\w+)")).unwrap();
    let code = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let mut in_tests = false;
    let mut modules = Vec::new();
    for line in code {
        in_tests |= line.starts_with("mod tests {");
        // Inside a test module, `super` is the file itself.
        let line = line.replacen("super::", "", usize::from(in_tests));
        modules.extend(path.captures_iter(&line).map(|found| found[1].to_owned()));
    }
    modules
}

/// The imports in `source` that go upward. One through the crate's root counts, since it hides its layer.
fn upward_imports(module: &str, depth: usize, source: &str) -> Vec<String> {
    let layer = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let own = layer(module).unwrap_or_else(|| panic!("add `{module}` to LAYERS"));
    let may_use_root = module == "cli";
    let mut imports = imported_modules(source, depth);
    imports.retain(|name| layer(name).map_or(!may_use_root, |other| other > own));
    imports
}

#[test]
fn no_module_imports_one_above_it() {
    let source_folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in walkdir::WalkDir::new(&source_folder).min_depth(2) {
        let path = file.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&source_folder).unwrap();
        // A test may check its module through the layers above it.
        if relative.iter().any(|name| name == "tests") {
            continue;
        }
        let module = relative.iter().next().unwrap().to_str().unwrap();
        let depth = relative.iter().count() - usize::from(relative.ends_with("mod.rs"));
        for import in upward_imports(module, depth, &fs::read_to_string(&path).unwrap()) {
            faults.push(format!("{} imports {import}", relative.display()));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn an_upward_import_is_noticed_in_each_spelling() {
    let upward = |source| upward_imports("model", 2, source);
    assert_eq!(upward("use crate::shell::replay;"), ["shell"]);
    assert_eq!(upward("let x = super::super::replay::run();"), ["replay"]);
    assert_eq!(upward("use crate::{base, shell};"), ["{"]);
    assert_eq!(
        upward("use crate::git::Id;\nuse super::tree::Tree;"),
        [""; 0]
    );
}
