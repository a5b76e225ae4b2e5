//! What the words of a git command tell, before it is replayed.

use crate::shell::flags::Flags;
use crate::shell::state::GUESS;

/// Subcommands that change neither the files nor anything that we model.
#[rustfmt::skip]
pub const READERS: &[&str] = &[
    "annotate", "blame", "bugreport", "cat-file", "check-attr", "check-ignore", "check-mailmap",
    "check-ref-format", "cherry", "commit-graph", "commit-tree", "count-objects", "credential",
    "describe", "diff", "diff-files", "diff-index", "diff-tree", "difftool", "fetch",
    "for-each-ref", "fsck", "gc", "grep", "hash-object", "help", "index-pack", "interpret-trailers",
    "log", "ls-files", "ls-remote", "ls-tree", "maintenance", "merge-base", "merge-tree", "mktree",
    "name-rev", "notes", "pack-objects", "pack-refs", "patch-id", "prune", "push", "range-diff",
    "reflog", "remote", "repack", "replace", "request-pull", "rerere", "rev-list", "rev-parse",
    "shortlog", "show", "show-branch", "show-index", "show-ref", "status", "tag", "unpack-objects",
    "var", "verify-commit", "verify-pack", "verify-tag", "version", "whatchanged", "write-tree",
];

/// What a command can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Footprint {
    WorkingFiles,
    /// Refs, the index or settings.
    RepositoryOnly,
}

/// Flags that take a value in the next word, by subcommand.
fn valued_flags(name: &str) -> &'static [&'static str] {
    match name {
        "add" | "stage" => &["--chmod", "--pathspec-from-file"],
        "apply" => &[
            "-p",
            "-C",
            "--directory",
            "--include",
            "--exclude",
            "--whitespace",
        ],
        "archive" | "format-patch" => &[
            "-o",
            "--output",
            "--output-directory",
            "--format",
            "--prefix",
        ],
        "branch" => &["-u", "--set-upstream-to", "--sort", "--format"],
        "checkout" => &["-b", "-B", "--orphan"],
        "cherry-pick" | "revert" => &["-m", "--mainline", "-X", "--strategy", "--strategy-option"],
        "clean" => &["-e", "--exclude"],
        "clone" | "init" => &[
            "-b",
            "--branch",
            "--initial-branch",
            "-o",
            "--origin",
            "-c",
            "--depth",
            "--filter",
            "--reference",
            "--template",
        ],
        "commit" => &[
            "-m",
            "--message",
            "-F",
            "--file",
            "-C",
            "-c",
            "--reuse-message",
            "--reedit-message",
            "--author",
            "--date",
            "--cleanup",
            "--trailer",
            "--fixup",
            "--squash",
            "-t",
        ],
        "config" => &["-f", "--file", "--type", "--default"],
        "diff" | "log" | "show" => &[
            "-n",
            "-S",
            "-G",
            "-L",
            "--max-count",
            "--since",
            "--until",
            "--author",
            "--grep",
            "--skip",
            "--output",
        ],
        "merge" | "pull" | "rebase" => &[
            "-m",
            "--message",
            "-F",
            "-s",
            "--strategy",
            "-X",
            "--strategy-option",
            "--onto",
            "-x",
            "--exec",
            "--depth",
        ],
        "restore" => &["-s", "--source"],
        "stash" => &["-m", "--message"],
        "switch" => &["-c", "-C", "--create", "--force-create", "--orphan"],
        "worktree" => &["-b", "-B", "--reason"],
        _ => &[],
    }
}

/// A git command's words, split at the subcommand.
pub struct Invocation {
    pub options: Flags,
    pub name: String,
    pub flags: Flags,
}

impl Invocation {
    pub fn parse(arguments: &[String]) -> Self {
        const VALUED: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace"];
        let arguments: Vec<String> = arguments
            .iter()
            .map(|word| word.replace(GUESS, ""))
            .collect();
        let mut at = 0;
        while let Some(option) = arguments.get(at).filter(|word| word.starts_with('-')) {
            at += 1 + usize::from(VALUED.contains(&option.as_str()));
        }
        let (options, rest) = arguments.split_at(at.min(arguments.len()));
        let name = rest.first().map_or("version", String::as_str).to_owned();
        let flags = Flags::parse(rest.get(1..).unwrap_or_default(), valued_flags(&name));
        Self {
            options: Flags::parse(options, VALUED),
            name,
            flags,
        }
    }

    pub fn only_reads(&self) -> bool {
        let Self { name, flags, .. } = self;
        let first = flags.operands.first().map_or("", String::as_str);
        let reads = match name.as_str() {
            "add" | "clean" | "mv" | "rm" => flags.has(["-n", "--dry-run"]),
            "apply" => {
                flags.has(["--check", "--stat", "--numstat", "--summary"]) && !flags.has("--apply")
            }
            "archive" => !flags.has(["-o", "--output"]),
            "bisect" => matches!(first, "log" | "view" | "visualize" | "terms"),
            "branch" => {
                let lists = [
                    "-l",
                    "--list",
                    "-a",
                    "-r",
                    "--contains",
                    "--no-contains",
                    "--merged",
                    "--no-merged",
                    "--points-at",
                    "-u",
                    "--set-upstream-to",
                ];
                first.is_empty() || flags.has(lists)
            }
            "bundle" => first != "create",
            "commit" => flags.has("--dry-run"),
            "config" => {
                let asks = flags.has(["--get", "--get-all", "--get-regexp", "-l", "--list"])
                    || matches!(first, "get" | "list");
                asks || (flags.operands.len() < 2 && !flags.has("--unset"))
            }
            "format-patch" | "merge-file" => {
                flags.has("--stdout") || (name == "merge-file" && flags.has("-p"))
            }
            "lfs" => !matches!(first, "track" | "untrack" | "pull" | "checkout" | "migrate"),
            "sparse-checkout" => first == "list",
            "stash" => matches!(first, "list" | "show" | "create"),
            "submodule" => {
                first.is_empty() || matches!(first, "status" | "summary" | "init" | "sync")
            }
            "symbolic-ref" => flags.operands.len() < 2,
            "worktree" => matches!(first, "list" | "prune" | "lock" | "unlock" | "repair"),
            _ => READERS.contains(&name.as_str()) && !flags.has("--output"),
        };
        reads || flags.has(["-h", "--help"])
    }

    pub fn footprint(&self) -> Footprint {
        if self.changes_files() {
            Footprint::WorkingFiles
        } else {
            Footprint::RepositoryOnly
        }
    }

    fn changes_files(&self) -> bool {
        let Self { name, flags, .. } = self;
        match name.as_str() {
            "checkout" | "switch" => {
                !flags.operands.is_empty() || !flags.has(["-b", "-B", "-c", "-C"])
            }
            "reset" => flags.has(["--hard", "--merge", "--keep"]),
            "restore" => !flags.has(["-S", "--staged"]) || flags.has(["-W", "--worktree"]),
            "apply" | "rm" => !flags.has("--cached"),
            _ => !matches!(
                name.as_str(),
                "add"
                    | "stage"
                    | "branch"
                    | "commit"
                    | "config"
                    | "symbolic-ref"
                    | "update-index"
                    | "update-ref"
            ),
        }
    }
}

/// Whether a git command changes nothing that we model, judged from its words alone.
pub fn only_reads(arguments: &[String]) -> bool {
    Invocation::parse(arguments).only_reads()
}
