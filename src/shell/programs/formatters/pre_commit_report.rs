//! What the output of `pre-commit` or `prek` shows about each hook.
//!
//! A hook that changes a file fails. So a hook changed nothing if its line says that it passed, if
//! the run succeeded, or if the output went through a filter that would have let a failure through.

use regex::{Regex, RegexBuilder};

use super::call_steps::{Step, steps_of};
use super::pre_commit_config::Hook;
use crate::base::text::pattern;
use crate::facts::{Command, Ending};
use crate::shell::flags::Flags;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Unchanged,
    Changed,
    Unknown,
}

struct Line {
    name: String,
    verdict: Verdict,
}

#[derive(Default)]
pub struct HookReport {
    output: String,
    is_output_whole: bool,
    lines: Vec<Line>,
    /// The steps of the call that may have run the hooks. Empty if that is not known.
    runs: Vec<Step>,
    all_passed: bool,
}

impl HookReport {
    pub fn of(record: &Command) -> Self {
        let colours = pattern!(r"\x1b\[[0-9;]*m");
        let output = colours.replace_all(&record.output, "").replace('\r', "");
        let lines = pattern!(
            r"(?m)^(\S.*?)\.{2,}(?:\([^)\n]*\))?(Passed|Skipped|Failed)$((?:\n- .*)*)(\n\n|\n[^-\n])?"
        );
        let mut parsed = Vec::new();
        let mut start = 0;
        while let Some(line) = lines.captures_at(&output, start) {
            start = line.get(3).map_or(output.len(), |details| details.end());
            // The details end with this message if there was a change, and a filter may cut them.
            let are_details_whole = line[3].contains("- exit code")
                && line.get(4).is_some_and(|end| end.as_str() == "\n\n");
            let verdict = match &line[2] {
                "Failed" if line[3].contains("files were modified") => Verdict::Changed,
                "Failed" if !are_details_whole => Verdict::Unknown,
                _ => Verdict::Unchanged,
            };
            let name = line[1].to_owned();
            parsed.push(Line { name, verdict });
        }
        let steps = steps_of(record).unwrap_or_default();
        let is_direct = |step: &Step| step.starts("pre-commit") || step.starts("prek");
        let is_run_directly = steps.iter().any(is_direct);
        let may_run = |step: &Step| {
            is_direct(step) || (!is_run_directly && (step.is_launcher() || step.is_commit()))
        };
        Self {
            output,
            is_output_whole: record.output_whole && record.ending != Ending::Unfinished,
            lines: parsed,
            runs: steps.into_iter().filter(may_run).collect(),
            all_passed: false,
        }
    }

    /// For the hooks of a commit that git went on to make.
    pub fn all_passed() -> Self {
        Self {
            all_passed: true,
            ..Self::default()
        }
    }

    pub fn shows_hooks(&self) -> bool {
        !self.lines.is_empty()
    }

    pub(super) fn shows_that_hooks_ran(&self) -> bool {
        self.all_passed || self.shows_hooks()
    }

    /// Whether no hook changed a file, whichever hooks there are.
    pub(super) fn shows_no_change(&self) -> bool {
        self.lines
            .iter()
            .all(|line| line.verdict == Verdict::Unchanged)
            && self.would_show_failure_of("hook")
    }

    /// `all` are the hooks of the configuration.
    pub(super) fn verdict(&self, hook: &Hook<'_>, all: &[Hook<'_>]) -> Verdict {
        let own: Vec<Verdict> = self
            .lines
            .iter()
            .filter(|line| hook.prints_as(&line.name))
            .map(|line| line.verdict)
            .collect();
        let namesakes = all
            .iter()
            .filter(|other| other.prints_as(hook.name()))
            .count();
        let may_be_own_failure = |line: &Line| {
            line.verdict != Verdict::Unchanged && !all.iter().any(|hook| hook.prints_as(&line.name))
        };
        let is_shown_for_each_run =
            !self.runs.is_empty() && own.len() >= self.runs.len() * namesakes.max(1);
        if own.contains(&Verdict::Changed) {
            Verdict::Changed
        } else if own.contains(&Verdict::Unknown) || hook.stages_its_changes() {
            Verdict::Unknown
        } else if is_shown_for_each_run
            || (self.would_show_failure_of(hook.name())
                && !self.lines.iter().any(may_be_own_failure))
        {
            Verdict::Unchanged
        } else {
            Verdict::Unknown
        }
    }

    fn would_show_failure_of(&self, name: &str) -> bool {
        let would_show = |step: &Step| {
            // A task may hide both the output and the status of what it runs.
            let is_direct = !step.is_launcher() || self.shows_hooks();
            is_direct && (step.succeeded || self.lets_failure_through(step, name))
        };
        self.all_passed || (!self.runs.is_empty() && self.runs.iter().all(would_show))
    }

    fn lets_failure_through(&self, step: &Step, name: &str) -> bool {
        if step.is_redirected || !self.is_output_whole || step.starts("rtk") {
            return false;
        }
        let mut greps: Vec<Grep> = Vec::new();
        for filter in &step.filters {
            let Some((program, arguments)) = filter.split_first() else {
                return false;
            };
            let keeps = |line: &str| greps.iter().all(|grep| grep.keeps(line));
            match program.as_str() {
                "cat" | "tee" => {}
                "head" | "tail" => {
                    let shown = self.output.lines().filter(|line| keeps(line)).count();
                    let is_uncut = line_limit(arguments).is_some_and(|limit| shown < limit);
                    // If only failures get this far, the first of them is on the first line.
                    let would_come_first = program == "head"
                        && greps.iter().any(|grep| !grep.is_inverted)
                        && !keeps(&format!("{name}....Passed"))
                        && self.lines.is_empty()
                        && shown == 0;
                    if !is_uncut && !would_come_first {
                        return false;
                    }
                }
                _ => match Grep::parse(program, arguments) {
                    Some(grep) if !grep.keeps(&format!("{name}....Failed")) => return false,
                    Some(grep) if grep.counts => return self.shows_a_count_of_zero(),
                    Some(grep) => greps.push(grep),
                    None => return false,
                },
            }
        }
        true
    }

    fn shows_a_count_of_zero(&self) -> bool {
        let counts = self.output.lines().filter_map(|line| line.parse().ok());
        let counts: Vec<u64> = counts.collect();
        !counts.is_empty() && counts.iter().all(|&count| count == 0)
    }
}

struct Grep {
    pattern: Regex,
    is_inverted: bool,
    counts: bool,
}

impl Grep {
    fn parse(program: &str, arguments: &[String]) -> Option<Self> {
        let flags = Flags::parse(arguments, ["-A", "-B", "-C"]);
        let [pattern] = &flags.operands[..] else {
            return None;
        };
        if !matches!(program, "grep" | "egrep" | "rg")
            || !flags.only(["-E", "-i", "-v", "-c", "-A", "-B", "-C"])
        {
            return None;
        }
        let pattern = if program != "grep" || flags.has("-E") {
            pattern.clone()
        } else if pattern
            .replace(r"\|", "")
            .contains(['|', '(', '+', '?', '{'])
        {
            return None;
        } else {
            pattern.replace(r"\|", "|")
        };
        let mut builder = RegexBuilder::new(&pattern);
        Some(Self {
            pattern: builder.case_insensitive(flags.has("-i")).build().ok()?,
            is_inverted: flags.has("-v"),
            counts: flags.has("-c"),
        })
        .filter(|_| !flags.has(["-A", "-B", "-C"]) || !flags.has("-v"))
    }

    fn keeps(&self, line: &str) -> bool {
        self.pattern.is_match(line) != self.is_inverted
    }
}

/// The most lines that `head` or `tail` lets through.
fn line_limit(arguments: &[String]) -> Option<usize> {
    match pattern!(r"^(?:-n ?|-)(\d+)$").captures(&arguments.join(" ")) {
        Some(limit) => limit[1].parse().ok(),
        None => arguments.is_empty().then_some(10),
    }
}
