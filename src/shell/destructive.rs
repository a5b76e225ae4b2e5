//! Tells from its text alone whether a command may discard uncommitted work.
//!
//! A wrong yes costs one snapshot and a wrong no costs the work, so doubt means yes. What a script
//! in a file or a build tool does cannot be seen here.

use super::syntax::{is_command_wrapper, simple_command_words};
use crate::base::limits::{INSPECTED_COMMAND_BYTES, INSPECTED_COMMAND_DEPTH};
use crate::base::text::shell_word;

/// Stands for a word that is known only when the command runs.
const UNKNOWN: &str = "$…";
const REMOVERS: [&str; 7] = [
    "rm",
    "unlink",
    "shred",
    "truncate",
    "rimraf",
    "trash",
    "trash-put",
];
const SHELLS: [&str; 5] = ["bash", "sh", "zsh", "dash", "ksh"];
const RUNNERS: [&str; 7] = [
    "npx", "bunx", "busybox", "builtin", "parallel", "flock", "time",
];
const INTERPRETERS: [&str; 6] = ["python", "node", "ruby", "perl", "bun", "deno"];
const REMOVING_CALLS: [&str; 7] = [
    "rmtree",
    "os.remove",
    "unlink",
    "rmSync",
    "fs.rm",
    "rm_r",
    "Deno.remove",
];

/// Tools that replace a file which is in their way.
const OVERWRITERS: [&str; 8] = [
    "mv", "cp", "install", "rsync", "patch", "unzip", "ditto", "ln",
];
/// PowerShell's commands for removing and replacing files, with their aliases, in lower case.
#[rustfmt::skip]
const CMDLETS: [&str; 23] = [
    "remove-item", "ri", "rm", "del", "erase", "rd", "rmdir", "move-item", "mi", "move", "copy-item",
    "cpi", "copy", "set-content", "sc", "clear-content", "clc", "out-file", "new-item", "ni",
    "expand-archive", "robocopy", "xcopy",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Posix,
    PowerShell,
}

/// What a command is searched for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Harm {
    Discards,
    DiscardsOrOverwrites,
}

/// What stays the same while the commands inside a command are searched.
#[derive(Clone, Copy)]
struct Search<'s> {
    script: &'s str,
    depth: usize,
    harm: Harm,
}

impl Search<'_> {
    fn deeper(self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self
        }
    }

    fn finds_in(self, script: &str) -> bool {
        first_match(Search {
            script,
            depth: self.depth + 1,
            harm: self.harm,
        })
        .is_some()
    }
}

/// The first simple command in `script` that may discard work, with `$…` for computed words.
pub fn first_destructive(script: &str) -> Option<String> {
    first_match(Search {
        script,
        depth: 0,
        harm: Harm::Discards,
    })
}

/// Like `first_destructive`, but a command that may write over a file counts too.
pub fn first_risky(script: &str, syntax: Syntax) -> Option<String> {
    let search = Search {
        script,
        depth: 0,
        harm: Harm::DiscardsOrOverwrites,
    };
    if syntax == Syntax::Posix {
        return first_match(search);
    }
    let is_cmdlet = |word: &String| {
        let word = word.to_lowercase();
        CMDLETS.contains(&word.as_str()) || word.contains("]::")
    };
    let commands = split_roughly(&script.replace(['{', '}'], ";"));
    let is_risky = |words: &&Vec<String>| words.iter().any(is_cmdlet) || destroys(words, search);
    commands
        .iter()
        .find(is_risky)
        .map(|words| shown(words))
        .or_else(|| first_match(search))
}

fn first_match(search: Search<'_>) -> Option<String> {
    let commands = simple_commands(search.script);
    commands
        .iter()
        .find(|words| destroys(words, search))
        .map(|words| shown(words))
}

fn shown(words: &[String]) -> String {
    let quoted = words
        .iter()
        .map(|word| match word.contains(char::is_whitespace) {
            true => shell_word(word),
            false => word.into(),
        });
    quoted.collect::<Vec<_>>().join(" ")
}

fn overwrites(name: &str, arguments: &[String]) -> bool {
    match name {
        "tar" | "bsdtar" => {
            has_flag(arguments, 'x', "--extract")
                || arguments
                    .first()
                    .is_some_and(|letters| !letters.starts_with('-') && letters.contains('x'))
        }
        "git" => arguments.iter().any(|word| word == "mv") && has_flag(arguments, 'f', "--force"),
        _ => OVERWRITERS.contains(&name),
    }
}

fn simple_commands(script: &str) -> Vec<Vec<String>> {
    let parsed = (script.len() <= INSPECTED_COMMAND_BYTES)
        .then(|| simple_command_words(script))
        .flatten();
    let Some(commands) = parsed else {
        return split_roughly(script);
    };
    let known = |word: Option<String>| word.unwrap_or_else(|| UNKNOWN.to_owned());
    commands
        .into_iter()
        .map(|words| words.into_iter().map(known).collect())
        .collect()
}

/// For text that does not parse: every stretch between separators or quotes counts as a command.
fn split_roughly(script: &str) -> Vec<Vec<String>> {
    let leads_in = |word: &&str| {
        word.contains('=') || ["then", "do", "else", "if", "while", "!", "{"].contains(word)
    };
    script
        .split(['\n', ';', '&', '|', '(', ')', '`', '"', '\''])
        .map(|stretch| {
            stretch
                .split_whitespace()
                .skip_while(leads_in)
                .map(str::to_owned)
                .collect::<Vec<_>>()
        })
        .filter(|words| !words.is_empty())
        .collect()
}

fn destroys(words: &[String], search: Search<'_>) -> bool {
    let Some((name, arguments)) = words.split_first() else {
        return false;
    };
    if search.depth > INSPECTED_COMMAND_DEPTH {
        return true;
    }
    let has = |wanted: &str| arguments.iter().any(|word| word.starts_with(wanted));
    if search.harm == Harm::DiscardsOrOverwrites && overwrites(program(name), arguments) {
        return true;
    }
    match program(name) {
        "git" => git_destroys(arguments),
        "find" => has("-delete") || runs_destructive(arguments, search),
        "rsync" => has("--del") || has("--remove-source"),
        "dd" => has("of="),
        "mv" | "cp" => has_flag(arguments, 'f', "--force"),
        "eval" => has(UNKNOWN) || search.finds_in(&arguments.join(" ")),
        UNKNOWN => arguments.is_empty() || has("-rf") || git_destroys(arguments),
        name if SHELLS.contains(&name) => shell_destroys(arguments, search),
        name if is_command_wrapper(name) || RUNNERS.contains(&name) => {
            runs_destructive(arguments, search)
        }
        name if INTERPRETERS
            .iter()
            .any(|interpreter| name.starts_with(interpreter)) =>
        {
            REMOVING_CALLS
                .iter()
                .any(|call| search.script.contains(call))
        }
        name => REMOVERS.contains(&name),
    }
}

fn program(word: &str) -> &str {
    word.rsplit('/')
        .next()
        .unwrap_or(word)
        .trim_start_matches('\\')
        .trim_end_matches(".exe")
}

/// Each wrapper has options of its own, so any later word may start the wrapped command.
fn runs_destructive(arguments: &[String], search: Search<'_>) -> bool {
    let is_wrapper =
        |name: &str| is_command_wrapper(name) || RUNNERS.contains(&name) || name == "find";
    (0..arguments.len())
        .filter(|&start| arguments[start] != UNKNOWN && !is_wrapper(program(&arguments[start])))
        .any(|start| destroys(&arguments[start..], search.deeper()))
        || arguments.iter().any(|word| word == "-delete")
}

fn shell_destroys(arguments: &[String], search: Search<'_>) -> bool {
    if has_flag(arguments, 'c', "-c") {
        return arguments
            .iter()
            .any(|word| word == UNKNOWN || search.finds_in(word));
    }
    // Without a file, the script comes from a here-document or a pipe in the same text.
    let reads_input = arguments.iter().all(|word| word.starts_with('-'));
    let is_shell = |words: &&Vec<String>| words.iter().any(|word| SHELLS.contains(&program(word)));
    reads_input
        && split_roughly(search.script)
            .iter()
            .filter(|w| !is_shell(w))
            .any(|words| destroys(words, search.deeper()))
}

fn git_destroys(mut arguments: &[String]) -> bool {
    while let Some(option) = arguments.first().filter(|word| word.starts_with('-')) {
        let takes_value =
            ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option.as_str());
        arguments = arguments
            .get(1 + usize::from(takes_value)..)
            .unwrap_or_default();
    }
    let Some((subcommand, rest)) = arguments.split_first() else {
        return false;
    };
    let any_of = |wanted: &[&str]| {
        rest.iter()
            .any(|word| word == UNKNOWN || wanted.contains(&word.as_str()))
    };
    let forced = has_flag(rest, 'f', "--force");
    match subcommand.as_str() {
        "reset" => !rest.iter().any(|word| word == "--soft"),
        "restore" | "rm" | "read-tree" | "checkout-index" | "filter-branch" | "filter-repo"
        | "prune" | UNKNOWN => true,
        "clean" => !has_flag(rest, 'n', "--dry-run"),
        "checkout" => forced || !rest.iter().any(|word| word == "-b"),
        "switch" => forced || any_of(&["--discard-changes", "-C"]),
        "stash" => !rest
            .first()
            .is_some_and(|word| ["list", "show", "apply", "create"].contains(&word.as_str())),
        "worktree" => any_of(&["remove", "prune"]),
        "branch" => forced || has_flag(rest, 'D', "--delete") || any_of(&["-d", "-M"]),
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" => any_of(&["--abort", "--skip"]),
        "apply" => has_flag(rest, 'R', "--reverse"),
        "reflog" => any_of(&["expire", "delete"]),
        "update-ref" => any_of(&["-d"]),
        "sparse-checkout" => any_of(&["set", "reapply", "init"]),
        "submodule" => forced || any_of(&["deinit", "foreach"]),
        _ => false,
    }
}

/// Finds `-f` in `-xfd` too.
fn has_flag(arguments: &[String], short: char, long: &str) -> bool {
    let bundled = |word: &str| {
        word.strip_prefix('-')
            .is_some_and(|f| !f.starts_with('-') && f.contains(short))
    };
    arguments
        .iter()
        .take_while(|word| *word != "--")
        .any(|word| word == long || bundled(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_destructive_command_is_picked_out() {
        for (script, found) in [
            (
                "cargo test && git reset --hard && git clean -fd",
                "git reset --hard",
            ),
            ("cd x; rm -rf \"$dir\" 'a b'", "rm -rf $… 'a b'"),
            (
                "echo $(git -C ../w -c a=b checkout -- .)",
                "git -C ../w -c a=b checkout -- .",
            ),
            ("if true; then git stash drop", "git stash drop"),
        ] {
            assert_eq!(
                first_destructive(script).as_deref(),
                Some(found),
                "{script}"
            );
        }
    }

    #[test]
    fn wrapped_and_hidden_commands_count() {
        for script in [
            "sudo -u dev env A=1 /bin/rm -r x",
            "find . -name '*.o' -delete",
            "find . -type f -exec rm {} +",
            "ls | xargs -n1 rm",
            "bash -lc 'git clean -xfd'",
            "bash <<'EOF'\ngit reset --hard\nEOF",
            "echo 'rm -rf x' | sh",
            "eval \"$step\"",
            "$GIT worktree remove --force w",
            "python3 - <<'EOF'\nimport shutil\nshutil.rmtree('x')\nEOF",
            "git submodule foreach git reset --hard",
            "git rebase --abort",
            "git branch -D topic",
            "rsync -a --delete a/ b/",
            "for f in *; do \\rm $f; done",
        ] {
            assert!(first_destructive(script).is_some(), "{script}");
        }
    }

    #[test]
    fn everyday_commands_do_not() {
        for script in [
            "",
            "cargo test 2>&1 | tail -5",
            "git status && git add -A && git commit -m 'rm -rf and git reset --hard'",
            "git checkout -b topic",
            "git clean -nd; git stash list",
            "grep -rn 'rm -rf' .",
            "cat > a.sh <<'EOF'\nrm -rf x\nEOF",
            "source .venv/bin/activate && timeout 5 python3 x.py $ARG",
            "A=1; > log",
        ] {
            assert_eq!(first_destructive(script), None, "{script}");
        }
    }

    #[test]
    fn text_past_the_limits_is_still_judged() {
        let long = format!("echo {}; rm x", "a".repeat(INSPECTED_COMMAND_BYTES));
        assert_eq!(first_destructive(&long).as_deref(), Some("rm x"));
        assert!(first_destructive(&format!("{}true", "eval ".repeat(50))).is_some());
        assert!(
            first_destructive(&format!("{}rm x{}", "$(".repeat(5000), ")".repeat(5000))).is_some()
        );
        assert_eq!(
            first_destructive(&format!("{}true", "sudo ".repeat(500))),
            None
        );
    }
}
