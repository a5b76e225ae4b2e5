//! The hooks that a `.pre-commit-config.yaml` sets up, and what each may do to a file.

use serde::Deserialize;

use crate::base::text::pattern;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    repos: Vec<Repo>,
    files: String,
    exclude: String,
    default_stages: Vec<String>,
    pub fail_fast: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repo {
    repo: String,
    rev: String,
    hooks: Vec<Listed>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    id: String,
    alias: String,
    name: String,
    entry: String,
    language: String,
    args: Vec<String>,
    files: Option<String>,
    exclude: String,
    types: Vec<String>,
    types_or: Vec<String>,
    stages: Vec<String>,
    pass_filenames: Option<bool>,
}

pub struct Hook<'c> {
    config: &'c Config,
    repo: &'c Repo,
    listed: &'c Listed,
    published: Option<&'static Published>,
}

pub enum HookAction {
    Checks,
    /// It changes exactly the files for which this is true.
    Tidies(fn(&[u8]) -> bool),
    /// A published hook runs these words.
    Runs(Vec<String>),
    /// The project's own hook runs this command.
    RunsLocally(String),
    Unknown,
}

/// A hook from a well-known repository, whose definition the project's configuration leaves out.
struct Published {
    ids: &'static [&'static str],
    /// The names that it prints, if they are not its id.
    names: &'static [&'static str],
    entry: &'static str,
    /// The default for `files`.
    files: &'static str,
}

const PYTHON: &str = r"\.(pyi?|ipynb)$";
const WEB: &str = r"\.([cm]?[jt]sx?|jsonc?|css|svelte|vue|astro|graphql|gql)$";

#[rustfmt::skip]
const PUBLISHED: &[Published] = &[
    Published { ids: &["ruff", "ruff-check"], names: &["ruff (legacy alias)"], entry: "ruff check --force-exclude", files: PYTHON },
    Published { ids: &["ruff-format"], names: &[], entry: "ruff format --force-exclude", files: PYTHON },
    Published { ids: &["black", "black-jupyter"], names: &[], entry: "black", files: PYTHON },
    Published { ids: &["isort"], names: &[], entry: "isort", files: PYTHON },
    Published { ids: &["pyupgrade"], names: &[], entry: "pyupgrade", files: PYTHON },
    Published { ids: &["prettier"], names: &[], entry: "prettier --write", files: "" },
    Published { ids: &["eslint"], names: &[], entry: "eslint", files: r"\.jsx?$" },
    Published { ids: &["biome-check"], names: &[], entry: "biome check --write", files: WEB },
    Published { ids: &["biome-format"], names: &[], entry: "biome format --write", files: WEB },
    Published { ids: &["biome-lint"], names: &[], entry: "biome lint --write", files: WEB },
    Published { ids: &["go-fmt"], names: &[], entry: "gofmt -w", files: r"\.go$" },
    Published { ids: &["go-imports"], names: &[], entry: "goimports -w", files: r"\.go$" },
    Published { ids: &["markdownlint"], names: &[], entry: "markdownlint", files: r"\.md$" },
    Published { ids: &["markdownlint-cli2"], names: &[], entry: "markdownlint-cli2", files: r"\.md$" },
    Published { ids: &["codespell"], names: &[], entry: "codespell", files: "" },
    Published { ids: &["trailing-whitespace"], names: &["trim trailing whitespace"], entry: "", files: "" },
    Published { ids: &["end-of-file-fixer"], names: &["fix end of files"], entry: "", files: "" },
    Published { ids: &["requirements-txt-fixer"], names: &["fix requirements.txt"], entry: "", files: r"(requirements|constraints).*\.txt$" },
];

impl Config {
    pub fn parse(text: &str) -> Option<Self> {
        serde_norway::from_str(text).ok()
    }

    pub fn hooks(&self) -> Vec<Hook<'_>> {
        let mut hooks = Vec::new();
        for repo in &self.repos {
            for listed in &repo.hooks {
                let published = PUBLISHED
                    .iter()
                    .find(|hook| repo.repo != "local" && hook.ids.contains(&listed.id.as_str()));
                hooks.push(Hook {
                    config: self,
                    repo,
                    listed,
                    published,
                });
            }
        }
        hooks
    }
}

impl Hook<'_> {
    pub fn has_id(&self, id: &str) -> bool {
        self.listed.id == id || self.listed.alias == id
    }

    /// The name on its line of the output, as far as we know it.
    pub fn name(&self) -> &str {
        match self.published.and_then(|hook| hook.names.first()) {
            _ if !self.listed.name.is_empty() => &self.listed.name,
            Some(name) => name,
            None => &self.listed.id,
        }
    }

    pub fn prints_as(&self, name: &str) -> bool {
        if !self.listed.name.is_empty() {
            return self.listed.name == name;
        }
        let as_id = name.to_lowercase().replace(' ', "-");
        self.listed.id == as_id
            || self.published.is_some_and(|hook| {
                hook.names.contains(&name.to_lowercase().as_str())
                    || hook.ids.contains(&as_id.as_str())
            })
    }

    pub fn runs_at(&self, stage: &str) -> bool {
        let stages = match &self.listed.stages[..] {
            [] => &self.config.default_stages[..],
            own => own,
        };
        let is_it =
            |own: &String| own.trim_start_matches("pre-") == stage.trim_start_matches("pre-");
        stages.is_empty() || stages.iter().any(is_it)
    }

    /// The version of the program that a published hook installs.
    pub fn version(&self) -> &str {
        self.repo.rev.trim_start_matches('v')
    }

    pub fn takes_filenames(&self) -> bool {
        self.listed.pass_filenames != Some(false)
    }

    /// pre-commit notices a change by comparing with the index, so it misses one that is staged.
    pub fn stages_its_changes(&self) -> bool {
        let mut words = self.listed.args.iter().chain([&self.listed.entry]);
        words.any(|text| text.contains("git add"))
    }

    pub fn action(&self) -> HookAction {
        let Listed {
            id, entry, args, ..
        } = self.listed;
        let checkers = pattern!(concat!(
            r"^(?:check|detect|forbid|no|validate|python-(?:check|no|use))-|^(?:debug-statements",
            r"|name-tests-test|flake8|mypy|pyright|pylint|pydocstyle|bandit|vulture|yamllint",
            r"|actionlint|shellcheck|hadolint|gitleaks|commitlint|commitizen|interrogate)\b",
        ));
        let published = self.published.map_or("", |hook| hook.entry);
        match id.as_str() {
            _ if matches!(self.listed.language.as_str(), "fail" | "pygrep") => HookAction::Checks,
            _ if !entry.is_empty() => {
                let arguments = args.iter().map(|word| crate::base::text::shell_word(word));
                let arguments = arguments.collect::<Vec<_>>().join(" ");
                HookAction::RunsLocally(format!("{} {arguments}", entry.trim_end()))
            }
            "trailing-whitespace" => HookAction::Tidies(has_trailing_whitespace),
            "end-of-file-fixer" => HookAction::Tidies(has_untidy_end),
            "mixed-line-ending" if !args.iter().any(|word| word.ends_with("crlf")) => {
                HookAction::Tidies(|bytes| bytes.contains(&b'\r'))
            }
            _ if !published.is_empty() => {
                let words = published.split(' ').map(str::to_owned);
                HookAction::Runs(words.chain(args.iter().cloned()).collect())
            }
            _ if checkers.is_match(id) => HookAction::Checks,
            _ => HookAction::Unknown,
        }
    }

    /// Makes the test of whether the hook is given a file, by its path from the checkout's top.
    /// A pattern or a type that we cannot read lets every file through.
    pub fn file_filter(&self) -> impl Fn(&str) -> bool + '_ {
        let compile = |pattern: &str| {
            fancy_regex::Regex::new(pattern)
                .ok()
                .filter(|_| !pattern.is_empty())
        };
        let has_types = !self.listed.types.is_empty() || !self.listed.types_or.is_empty();
        let default = self.published.filter(|_| !has_types).map(|hook| hook.files);
        let files = self.listed.files.as_deref().or(default).unwrap_or_default();
        let wanted = [compile(&self.config.files), compile(files)];
        let unwanted = [compile(&self.config.exclude), compile(&self.listed.exclude)];
        move |path| {
            let matches = |pattern: &fancy_regex::Regex| pattern.is_match(path).ok();
            let Listed {
                types, types_or, ..
            } = self.listed;
            let may_be = |tag: &String| may_have_type(path, tag);
            wanted
                .iter()
                .flatten()
                .all(|one| matches(one) != Some(false))
                && unwanted
                    .iter()
                    .flatten()
                    .all(|one| matches(one) != Some(true))
                && types.iter().all(may_be)
                && (types_or.is_empty() || types_or.iter().any(may_be))
        }
    }
}

/// Whether a file may have one of the types that pre-commit tells by the extension.
fn may_have_type(path: &str, tag: &str) -> bool {
    let extensions: &[&str] = match tag {
        "python" => &["py"],
        "jupyter" => &["ipynb"],
        "javascript" => &["js", "mjs", "cjs"],
        "ts" => &["ts", "mts", "cts"],
        "yaml" => &["yaml", "yml"],
        "markdown" => &["md", "markdown"],
        "rust" => &["rs"],
        "shell" => &["sh", "bash", "zsh", "bats"],
        "pyi" | "jsx" | "tsx" | "json" | "toml" | "css" | "scss" | "html" | "go" | "vue" => &[tag],
        _ => return true,
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    match name.rsplit_once('.') {
        Some((_, extension)) => extensions.contains(&extension),
        // A script is told by its first line.
        None => matches!(tag, "python" | "shell"),
    }
}

fn has_trailing_whitespace(bytes: &[u8]) -> bool {
    bytes.split(|&byte| byte == b'\n').any(|line| {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        line.last().is_some_and(u8::is_ascii_whitespace)
    })
}

fn has_untidy_end(bytes: &[u8]) -> bool {
    let text = bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n"));
    match text {
        Some(text) => text.last().is_none_or(|last| b"\r\n".contains(last)),
        None => !bytes.is_empty(),
    }
}
