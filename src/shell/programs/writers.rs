//! Programs whose job is to write the files that their words name: downloads, archives, editors and the like.

use super::Call;
use super::read_only::is_cluster_with;
use crate::base::text::{among, pattern};
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::state::{Flow, Shell};
use crate::shell::streams::Io;

/// They may change or remove any file that they are given.
const EDITORS: &str = "ast-grep awk chmod comby cp del del-cli ed emacs ex gawk gsed gzip gunzip bzip2 xz zstd install ln mogrify mv nano nvim optipng \
    patch rename rimraf rm rmdir sd sed shred sips sponge svgo tee touch trash truncate unlink vi vim yq";
/// They write their last word.
const CONVERTERS: &str = "convert cpx ditto ffmpeg magick ncp rsync scp uniq xxd";
const AGENTS: &str = "aider amp codex cursor-agent gemini goose opencode";

impl Shell<'_> {
    /// False if the program is none of them.
    pub(super) fn write_files(&mut self, call: Call<'_>, io: &Io) -> Flow<bool> {
        let (doubt, last) = (
            self.new_doubt(CommandProblem::MayHaveChanged),
            call.words().last().unwrap_or_default(),
        );
        match call.name {
            "curl" | "wget" => self.download(call),
            "tar" | "bsdtar" | "gtar" => self.tar(call),
            "unzip" if call.has("-l -t -p -v -Z") => {}
            "unzip" => self.doubt_word(call.value("-d").unwrap_or("."), &doubt),
            "zip" => self.made_by_program(call.word(0)),
            "dd" => self.written_by_program(call.value("of").unwrap_or_default()),
            "sqlite3"
                if pattern!(
                    r"(?i)\b(?:insert|update|delete|create|drop|alter)\b|\.(?:read|import)"
                )
                .is_match(&self.record.text) =>
            {
                self.written_by_program(call.word(0))
            }
            "docker" | "kubectl" if call.word(0) == "cp" && !last.contains(':') => {
                self.doubt_word(last, &doubt)
            }
            "pre-commit" | "prek" | "lefthook" | "lint-staged" if call.word(0) != "install" => {
                self.run_hooks()
            }
            "gh" => return self.github(call, io),
            "sed" | "gsed" | "awk" | "gawk"
                if !call.arguments.iter().any(|word| {
                    word.starts_with("--in-place")
                        || word.starts_with("-i")
                        || is_cluster_with(word, ['i'])
                }) => {}
            "ast-grep" if !call.has("-U --update-all") => {}
            "ast-grep" | "comby" | "fd" => self.doubt_existing(".", None, &doubt),
            name if among(name, EDITORS) => {
                let is_path = |word: &&str| {
                    !word.contains(HOLE) || !among(name, "sed gsed awk gawk sd yq") || *word == last
                };
                let paths: Vec<&str> = call
                    .words()
                    .filter(is_path)
                    .filter(|word| !word.is_empty())
                    .collect();
                paths
                    .into_iter()
                    .for_each(|word| self.doubt_word(word, &doubt));
            }
            name if among(name, CONVERTERS) && last.contains(':') => {}
            "rsync" | "scp" | "ditto" | "cpx" | "ncp" => self.doubt_word(last, &doubt),
            name if among(name, CONVERTERS) => {
                self.made_by_program(if last.contains('.') { last } else { "" })
            }
            name if among(name, AGENTS) => {
                let may_write = name == "aider"
                    || call.has(
                        "--full-auto --yolo -y --force --dangerously-bypass-approvals-and-sandbox",
                    )
                    || call
                        .value("-s --sandbox")
                        .is_some_and(|mode| mode != "read-only");
                let only_reviews = call
                    .words()
                    .any(|word| pattern!(r"(?i)\A(?:you are |please )?review").is_match(word));
                if may_write && !only_reviews {
                    self.doubt_word(".", &doubt);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn download(&mut self, call: Call<'_>) {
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
            .or_else(|| call.value("--output --output-document"));
        let from_address = call
            .words()
            .find(|word| word.contains("://"))
            .and_then(|address| address.split(['?', '#']).next()?.rsplit('/').next());
        let from_address = from_address
            .filter(|_| keeps_name && !is_piped)
            .map(|name| format!("{}/{name}", call.value("-P --output-dir").unwrap_or(".")));
        if let Some(word) = named
            .map(str::to_owned)
            .or(from_address.filter(|word| !word.ends_with('/')))
        {
            self.made_by_program(&word);
        }
    }

    fn tar(&mut self, call: Call<'_>) {
        let letters = call
            .arguments
            .first()
            .filter(|word| !word.starts_with("--"))
            .map_or("", String::as_str);
        if letters.contains('O') || call.has("-O --to-stdout") {
            return;
        }
        if letters.contains('x')
            || call.has("-x --extract")
            || call
                .arguments
                .iter()
                .any(|word| is_cluster_with(word, ['x']))
        {
            let doubt = self.new_doubt(CommandProblem::MayHaveUnpacked);
            self.doubt_word(call.value("-C --directory").unwrap_or("."), &doubt);
        } else if letters.contains('c') || call.has("-c --create") {
            let after_letters = call
                .arguments
                .get(1)
                .filter(|_| letters.ends_with('f'))
                .map(String::as_str);
            self.made_by_program(
                call.value("-f --file")
                    .or(after_letters)
                    .unwrap_or_default(),
            );
        }
    }

    /// pre-commit fails when a hook changes a file, so a run that shows only passes changed none.
    fn run_hooks(&mut self) {
        let output = &self.record.output;
        let is_whole = self.record.output_whole && !self.record.text.contains('|');
        if !is_whole || !output.contains("..Passed") || output.contains("..Failed") {
            let (doubt, top) = (
                self.new_doubt(CommandProblem::RanHooks),
                self.world.context.top.clone(),
            );
            self.doubt_existing(&top, None, &doubt);
        }
    }

    /// The commands of `gh` that run git.
    fn github(&mut self, call: Call<'_>, io: &Io) -> Flow<bool> {
        let record = self.record;
        let branch = pattern!(r"(?i)switched to (?:a new )?branch '?([^'\s]+)|Already on '(.+)'")
            .captures(&record.output);
        let branch = branch
            .as_ref()
            .and_then(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        let commands: Vec<Vec<&str>> = match (call.word(0), call.word(1), branch) {
            ("pr", "checkout", Some(branch)) => vec![vec!["checkout", branch]],
            ("pr", "checkout", None) => vec![vec!["checkout", "--detach", "PULL_REQUEST_HEAD"]],
            ("pr", "merge", Some(branch)) if call.has("-d --delete-branch") => {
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
            self.git(
                &command.into_iter().map(str::to_owned).collect::<Vec<_>>(),
                io,
            )?;
        }
        Ok(true)
    }
}
