//! Reads the shell commands of a task out of a `package.json`, Makefile, justfile or `mise.toml`.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::limits::{SCRIPT_BYTES, SCRIPT_DEPTH};
use crate::base::text::pattern;
use crate::model::tree::HOLE;

/// The program that reads a file of rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Make,
    Just,
}

/// A script of `package.json`, `composer.json` or `deno.json`, between those that npm runs around
/// it.
pub fn from_json(text: &str, name: &str, arguments: &str) -> Option<Vec<String>> {
    let manifest: serde_json::Value = serde_json::from_str(text).ok()?;
    let scripts = manifest.get("scripts").or_else(|| manifest.get("tasks"))?;
    let script = |name: &str| scripts.get(name)?.as_str().map(str::to_owned);
    let own = format!("{} {arguments}", script(name)?);
    Some(
        [
            script(&format!("pre{name}")),
            Some(own),
            script(&format!("post{name}")),
        ]
        .into_iter()
        .flatten()
        .collect(),
    )
}

pub fn from_mise(text: &str, name: &str, arguments: &str) -> Option<Vec<String>> {
    let table: toml::Table = text.parse().ok()?;
    let task = table.get("tasks")?.get(name)?;
    let strings = |value: Option<&toml::Value>| -> Vec<String> {
        let values = value.into_iter().flat_map(|value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        });
        values
            .filter_map(toml::Value::as_str)
            .map(|text| {
                pattern!(r"\{\{.*?\}\}")
                    .replace_all(text, HOLE.to_string())
                    .into_owned()
            })
            .collect()
    };
    let needed = strings(task.get("depends"))
        .into_iter()
        .map(|needed| format!("mise run {needed}"));
    let folder = strings(task.get("dir"))
        .pop()
        .map_or(String::new(), |folder| format!("cd {folder}\n"));
    let mut own: Vec<String> = strings(task.get("run").or(task.get("file")).or(Some(task)))
        .into_iter()
        .map(|script| format!("{folder}{script}"))
        .collect();
    own.last_mut()
        .into_iter()
        .for_each(|last| *last = format!("{} {arguments}", last.trim_end()));
    Some(needed.chain(own).collect())
}

#[derive(Default)]
struct Rule {
    needs: Vec<String>,
    lines: Vec<String>,
}

/// A Makefile or a justfile. Both sides of a condition count, since either may have run.
#[derive(Default)]
pub struct Rules {
    is_just: bool,
    variables: BTreeMap<String, String>,
    rules: BTreeMap<String, Rule>,
    pub first: Option<String>,
}

impl Rules {
    pub fn parse(text: &str, runner: Runner) -> Self {
        let is_just = runner == Runner::Just;
        let mut parsed = Self {
            is_just,
            ..Self::default()
        };
        let mut current: Vec<String> = Vec::new();
        for line in text.replace("\\\n", " ").lines() {
            if line.starts_with('\t') || (is_just && line.starts_with(' ')) {
                let command = line.trim_start().trim_start_matches(['@', '-', '+']);
                current.iter().for_each(|name| {
                    parsed
                        .rules
                        .entry(name.clone())
                        .or_default()
                        .lines
                        .push(command.to_owned())
                });
            } else if let Some(found) =
                pattern!(r"^\s*(?:export +|override +)?([\w.-]+) *([:?+!]*)= *([^#]*)")
                    .captures(line)
            {
                let value = if is_just {
                    found[3].trim().trim_matches(['"', '\''])
                } else {
                    found[3].trim()
                };
                let old = parsed.variables.remove(&found[1]);
                let value = match (&found[2], old) {
                    ("+", Some(old)) => format!("{old} {value}"),
                    ("?", Some(old)) => old,
                    ("!", _) => HOLE.to_string(),
                    _ => value.to_owned(),
                };
                parsed.variables.insert(found[1].to_owned(), value);
            } else if let Some(found) =
                pattern!(r"^@?([^\s#:][^#:]*)::?([^#;]*)(?:;(.*))?").captures(line)
            {
                current = found[1]
                    .split_whitespace()
                    .take(if is_just { 1 } else { usize::MAX })
                    .map(str::to_owned)
                    .collect();
                parsed.first = parsed.first.or(current
                    .first()
                    .filter(|name| !name.starts_with('.'))
                    .cloned());
                for name in &current {
                    let rule = parsed.rules.entry(name.clone()).or_default();
                    rule.needs
                        .extend(found[2].split_whitespace().map(str::to_owned));
                    rule.lines
                        .extend(found.get(3).map(|inline| inline.as_str().to_owned()));
                }
            }
        }
        parsed
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.to_owned(), value.to_owned());
    }

    /// The commands of a target, after those of the targets that it needs. `None` if there is no
    /// such target.
    pub fn commands(&self, target: &str) -> Option<Vec<String>> {
        let mut commands = Vec::new();
        self.rules
            .contains_key(target)
            .then(|| self.gather(target, &mut BTreeSet::new(), &mut commands, 0))?;
        Some(commands)
    }

    fn gather<'r>(
        &'r self,
        target: &'r str,
        done: &mut BTreeSet<&'r str>,
        commands: &mut Vec<String>,
        depth: usize,
    ) {
        let Some(rule) = self
            .rules
            .get(target)
            .filter(|_| depth < SCRIPT_DEPTH && done.insert(target))
        else {
            return;
        };
        rule.needs
            .iter()
            .for_each(|needed| self.gather(needed, done, commands, depth + 1));
        let lines = rule
            .lines
            .iter()
            .map(|line| self.expanded(line, target, rule));
        if rule
            .lines
            .first()
            .is_some_and(|line| line.starts_with("#!"))
        {
            commands.push(lines.collect::<Vec<_>>().join("\n"));
        } else {
            commands.extend(lines);
        }
    }

    fn expanded(&self, line: &str, target: &str, rule: &Rule) -> String {
        /// Holds the place of `$$` while the variables around it are expanded.
        const DOLLAR: &str = "\0";
        let reference = if self.is_just {
            pattern!(r"\{\{ *([^{}]*?) *\}\}()")
        } else {
            pattern!(r"\$[({]([^(){}]*)[)}]|\$([@<^*?])")
        };
        let mut text = line.to_owned();
        for _ in 0..SCRIPT_DEPTH {
            if !self.is_just {
                text = text.replace("$$", DOLLAR);
            }
            if !reference.is_match(&text) || text.len() > SCRIPT_BYTES {
                break;
            }
            let mut room = SCRIPT_BYTES;
            let value = |found: &regex::Captures<'_>| {
                let name = found
                    .get(1)
                    .or(found.get(2))
                    .map_or("", |name| name.as_str());
                let value = match name {
                    "@" => target.to_owned(),
                    "<" | "^" => rule
                        .needs
                        .iter()
                        .take(if name == "<" { 1 } else { usize::MAX })
                        .cloned()
                        .collect::<Vec<_>>()
                        .join(" "),
                    "MAKE" => "make".to_owned(),
                    "CURDIR" | "PWD" => ".".to_owned(),
                    _ => self
                        .variables
                        .get(name)
                        .filter(|value| value.len() < room)
                        .cloned()
                        .unwrap_or_else(|| HOLE.to_string()),
                };
                room = room.saturating_sub(value.len());
                value
            };
            text = reference.replace_all(&text, value).into_owned();
        }
        text.replace(DOLLAR, "$")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_runs_after_what_it_needs_with_its_variables_expanded() {
        let rules = Rules::parse(
            "GO ?= go\nFMT := $(GO)fmt\n.PHONY: all\nall: fmt\n\t@echo $$HOME $@\nfmt:\n\t$(FMT) -w \\\n $(shell ls)\n",
            Runner::Make,
        );
        assert_eq!(rules.first.as_deref(), Some("all"));
        assert_eq!(
            rules.commands("all").unwrap(),
            [format!("gofmt -w   {HOLE}"), "echo $HOME all".to_owned()]
        );
        assert_eq!(rules.commands("other"), None);
    }

    #[test]
    fn a_variable_that_doubles_itself_stays_within_the_limit() {
        let rules = Rules::parse("A = $(A)$(A)$(A)$(A)\nx:\n\techo $(A)\n", Runner::Make);
        assert!(rules.commands("x").unwrap()[0].len() < 4 * SCRIPT_BYTES);
    }
}
