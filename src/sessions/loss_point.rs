//! Finds the commands in a transcript that may have discarded uncommitted work.

use std::sync::LazyLock;

use regex::Regex;

use crate::shell::destructive::first_destructive;

/// The part of a Bash command that may have discarded uncommitted work.
///
/// `first_destructive` says yes in doubt and parses the whole script, so it only confirms what a
/// pattern finds.
pub(super) fn loss_point(command: &str) -> Option<String> {
    static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
        let git = r"reset +(?:-q +)?--hard|checkout +(?:\S+ +)?(?:--|-f|\.)(?:\s|$)|restore |clean +-|stash +(?:drop|clear)";
        let source =
            format!(r"(?-u:\b)(?:git +(?:-C +\S+ +)?(?:{git})|rm +(?:-f +)?-f?[rR])[^;&|\n]*");
        Regex::new(&source).expect("a fixed pattern")
    });
    let mut suspects = SUSPECT
        .find_iter(command)
        .map(|found| found.as_str())
        .filter(|it| !removes_only_scratch(it));
    suspects
        .find_map(first_destructive)
        .filter(|_| first_destructive(command).is_some())
}

fn removes_only_scratch(statement: &str) -> bool {
    const TEMPORARY: [&str; 6] = ["/tmp/", "/private/tmp/", "/var/folders/", "$", "2>", ">"];
    const BUILT: [&str; 8] = [
        "node_modules",
        "target",
        "dist",
        "build",
        "__pycache__",
        ".venv",
        ".next",
        "coverage",
    ];
    let Some(arguments) = statement.strip_prefix("rm ") else {
        return false;
    };
    let mut targets = arguments
        .split_whitespace()
        .filter(|word| !word.starts_with('-'));
    targets.all(|target| {
        let target = target.trim_matches(['"', '\'']);
        TEMPORARY.iter().any(|start| target.starts_with(start))
            || target.split('/').any(|part| BUILT.contains(&part))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_point_discards_work_and_not_scratch() {
        let found = |command| loss_point(command).unwrap_or_default();
        assert_eq!(
            found("rm -rf /tmp/x && git reset --hard HEAD~1; ls"),
            "git reset --hard HEAD~1"
        );
        assert_eq!(
            found("git checkout -- src/a.js"),
            "git checkout -- src/a.js"
        );
        assert_eq!(found("rm -rf src"), "rm -rf src");
        for harmless in [
            "rm -rf node_modules dist",
            "echo 'git reset --hard'",
            "git checkout -b topic",
            "cargo test",
        ] {
            assert_eq!(found(harmless), "", "{harmless}");
        }
    }
}
