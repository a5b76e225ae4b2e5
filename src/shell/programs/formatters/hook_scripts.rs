//! Finds the formatters in a hook. Its input is not recorded, and it may be written in any
//! language, so only its words tell what it runs.

use serde_json::Value;

use super::known::Known;
use super::reports::says_no_change;
use super::rewrite::{Reach, Rewrite};
use super::{options, text_of};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::Reason;
use crate::model::formatting::RecordedVersion;
use crate::model::world::World;
use crate::shell::dispatch::program_name;
use crate::shell::programs::ProgramCall;

/// How many scripts and tasks are followed from one hook, and how many commands are searched.
const MOST_SCRIPTS: usize = 8;
const MOST_COMMANDS: usize = 1_000;
const MOST_WORDS: usize = 40;

/// A hook's command, with the text of the project's scripts and tasks that it runs.
pub struct HookScript {
    text: String,
    /// The calls of formatters that write, each with the words after the program's name.
    calls: Vec<(Known, Vec<String>)>,
    /// It names no formatter that we know, but its own name suggests one.
    sounds_like_formatter: bool,
}

/// Whether a hook's command may rewrite files, or runs something in the project that may.
pub fn may_format(command: &str) -> bool {
    let script = HookScript::of_text(command, command.to_owned());
    script.may_write()
        || pattern!(r"CLAUDE_PROJECT_DIR|\.claude/hooks/|(?:^|\s)\./|\b(?:npm|pnpm|yarn|bun) ")
            .is_match(command)
}

impl HookScript {
    /// `folder` is where the hook runs.
    pub fn read(world: &World, command: &str, folder: &AbsPath) -> Self {
        let mut texts = vec![command.to_owned()];
        let mut at = 0;
        while at < texts.len() {
            for words in commands_in(&texts[at]) {
                let script = called_script(world, &words, folder);
                texts.extend(script.filter(|text| !texts.contains(text)));
            }
            texts.truncate(MOST_SCRIPTS);
            at += 1;
        }
        Self::of_text(command, texts.join("\n"))
    }

    fn of_text(command: &str, text: String) -> Self {
        let mut calls = Vec::new();
        for words in commands_in(&text) {
            let call_at = |at: usize| {
                let mut call = words[at..].to_vec();
                call[0] = program_name(&words[at]).to_owned();
                Some((Known::of(ProgramCall::new(&call[0], &call[1..]))?, call))
            };
            calls.extend((0..words.len()).find_map(call_at));
        }
        let names = pattern!(r"(?i)^(\w+[-_:])*(auto)?(format(ter)?|fmt|prettier|fix)([-_.:]|$)");
        let mut words = commands_in(command).into_iter().flatten();
        let sounds_like_formatter =
            calls.is_empty() && words.any(|word| names.is_match(program_name(&word)));
        calls.retain(|(known, _)| known.writes);
        Self {
            text,
            calls,
            sounds_like_formatter,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn may_write(&self) -> bool {
        self.sounds_like_formatter || !self.calls.is_empty()
    }

    /// Whether each flag in it that asks for a rewrite belongs to a formatter that we know.
    pub fn has_only_known_writers(&self) -> bool {
        let asks = |words: &[String]| {
            let mut words = words.iter();
            words.any(|word| matches!(word.as_str(), "--write" | "--fix"))
        };
        let commands = commands_in(&self.text);
        let asking = commands.iter().filter(|words| asks(words)).count();
        let known = self.calls.iter().filter(|(_, words)| asks(words)).count();
        !self.calls.is_empty() && asking == known
    }

    /// Applies each formatter to those of `files` that it reads. `output` is what the hook printed,
    /// and `reach` says how sure it is that the hook ran on them.
    pub fn apply(
        &self,
        world: &mut World,
        files: &[AbsPath],
        output: &str,
        reason: &Reason,
        reach: Reach,
    ) {
        let rewrite = |world: &mut World, invocation, reach: &dyn Fn(&World, &AbsPath) -> Reach| {
            let rewrite = Rewrite {
                reason: reason.clone(),
                invocation,
                named: files.to_vec(),
                scopes: Vec::new(),
                reach,
            };
            rewrite.apply(world);
        };
        if self.sounds_like_formatter {
            rewrite(world, None, &|_, _| reach);
        }
        let version = if pattern!(r"\b(?:uvx|pipx|dlx)\b|@latest").is_match(&self.text) {
            RecordedVersion::Unknown
        } else {
            RecordedVersion::OfProject
        };
        let folder = world.context.project.root.clone();
        for (known, words) in &self.calls {
            if !says_no_change(*known, output) {
                let call = ProgramCall::new(&words[0], &words[1..]);
                let invocation = options::invocation(call, *known, &folder, version.clone());
                rewrite(world, invocation, &|_, path| {
                    self.reach(*known, path.extension()).min(reach)
                });
            }
        }
    }

    /// Whether the script gives a file with this extension to a formatter. Scripts that branch
    /// mostly do so on the extension.
    fn reach(&self, known: Known, extension: &str) -> Reach {
        let branches = pattern!(r"\b(?:if|case|grep|switch)\b|\[\[|=~").is_match(&self.text);
        let lists = pattern!(r#"(?:\*|\\|["' (])\.\(?((?:\w+\??[|,]?)+)|\b(\w+(?:\|\w+)*)\)"#);
        let mut named: Vec<&str> = Vec::new();
        for list in lists.captures_iter(&self.text) {
            let list = list.get(1).or(list.get(2)).map_or("", |list| list.as_str());
            for name in list.split(['|', ',']) {
                // `tsx?` stands for both `tsx` and `ts`.
                let full = name.trim_end_matches('?');
                let short = full.get(..full.len().saturating_sub(1));
                named.push(full);
                named.extend(short.filter(|_| full != name));
            }
        }
        let is_same = |(other, _): &&(Known, Vec<String>)| other.command == known.command;
        let has_alternatives = self.calls.iter().filter(is_same).count() > 1;
        if !known.reads(extension) {
            Reach::No
        } else if has_alternatives {
            Reach::Likely
        } else if !branches || named.contains(&extension) {
            Reach::Sure
        } else if named.iter().any(|other| known.reads(other)) {
            Reach::Unlikely
        } else {
            Reach::Likely
        }
    }
}

/// The words of each command in a script, without those that only print or look a program up.
fn commands_in(text: &str) -> Vec<Vec<String>> {
    let joined = pattern!(r"([,\[])\s*\n|\\\n").replace_all(text, "$1 ");
    let lines = joined
        .lines()
        .filter(|line| !line.trim_start().starts_with('#') && !line.trim_start().starts_with("//"));
    let is_break = |c: char| c.is_whitespace() || "()[]`\"',".contains(c);
    let only_prints = pattern!(
        r#"^\W*(?:(?:if|then|else|elif)\W+)?(?:echo|printf|print|console\.\w+|which|type|hash|command -v|test)\b|^\W*(?:(?:el)?if\W+)?\[ |\bwhich\("#
    );
    let mut commands = Vec::new();
    for command in lines.flat_map(|line| line.split([';', '|', '&'])) {
        let words = command.split(is_break).filter(|word| !word.is_empty());
        let words: Vec<String> = words.take(MOST_WORDS).map(str::to_owned).collect();
        if !words.is_empty() && !only_prints.is_match(command) && commands.len() < MOST_COMMANDS {
            commands.push(words);
        }
    }
    commands
}

/// The text of the npm script, or of the project's own script file, that a command runs.
fn called_script(world: &World, words: &[String], folder: &AbsPath) -> Option<String> {
    let is_runner = |word: &String| matches!(word.as_str(), "npm" | "pnpm" | "yarn" | "bun");
    let npm_script = || {
        let rest = &words[words.iter().position(is_runner)? + 1..];
        let at = rest
            .iter()
            .position(|word| word != "run" && !word.starts_with('-'))?;
        let manifest: Value =
            serde_json::from_str(&text_of(world, &folder.join("package.json"))?).ok()?;
        let script = manifest.get("scripts")?.get(&rest[at])?.as_str()?;
        Some(format!("{script} {}", rest[at + 1..].join(" ")))
    };
    let script_file = |word: &String| {
        let relative = pattern!(r"^(?:\$\{?\w+\}?)?/?(.*/.*\.(?:sh|bash|py|[cm]?js|ts))$")
            .captures(word)?
            .get(1)?
            .as_str();
        text_of(world, &folder.join(relative)).or_else(|| text_of(world, &AbsPath::new(word)))
    };
    npm_script().or_else(|| words.iter().take(4).find_map(script_file))
}
