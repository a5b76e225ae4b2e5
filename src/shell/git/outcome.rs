//! Whether a git command failed, as far as the recorded output shows.

use regex::Regex;

use super::Git;
use crate::base::text::pattern;
use crate::facts::Ending;
use crate::shell::streams::Sink;

impl<'a> Git<'_, 'a> {
    pub(super) fn output(&self) -> &'a str {
        &self.shell.record.output
    }

    /// Whether all that this command sent to `sink` is in the record, in git's own words.
    fn reached_record(&self, sink: &Sink) -> bool {
        let is_condensed = self.shell.record.text.contains("rtk ")
            || pattern!(r"(?m)^ok( ✓| [0-9a-f]{7}|$)").is_match(self.output());
        matches!(sink, Sink::Terminal) && self.shell.record.output_whole && !is_condensed
    }

    pub(super) fn errors_are_shown(&self) -> bool {
        self.reached_record(&self.io.errors)
    }

    pub(super) fn output_is_shown(&self) -> bool {
        self.reached_record(&self.io.output)
    }

    /// Whether no other run of this subcommand can have printed into the same record.
    pub(super) fn is_only_run(&self) -> bool {
        let text = &self.shell.record.text;
        let commands = pattern!(
            r#"\bgit(?: +-[cC] +(?:"[^"]*"|'[^']*'|[^\s"'])+| +--[\w=./-]+)* +([a-z-]+)(?: +(pop|apply|drop|list|show)\b)?"#
        );
        let verb = Some(self.operand(0))
            .filter(|verb| self.name == "stash" && ["pop", "apply", "drop"].contains(verb));
        let is_alike = |found: &regex::Captures<'_>| {
            found[1] == *self.name && found.get(2).map(|verb| verb.as_str()) == verb
        };
        commands.captures_iter(text).filter(is_alike).count() <= 1
            && !pattern!(r"\bdone\b|\bxargs\b").is_match(text)
    }

    /// Whether the output has one of these refusals for this command. One that quotes a name is for the command that has it.
    pub(super) fn was_refused(&mut self, refusals: &Regex) -> bool {
        let words = || {
            self.flags
                .operands
                .iter()
                .chain(self.flags.flags.iter().map(|(_, value)| value))
                .filter(|word| !word.is_empty())
        };
        let mut is_unclear = false;
        for line in self.output().lines().filter(|line| refusals.is_match(line)) {
            let quoted = pattern!(
                r"(?:pathspec|named|reference:|branch|argument) '([^']+)'|reference: (\S+)"
            )
            .captures(line);
            match quoted.and_then(|found| found.get(1).or(found.get(2))) {
                _ if self.is_only_run()
                    && !line.contains("pathspec")
                    && !line.contains("ambiguous") =>
                {
                    return true;
                }
                Some(name) if words().any(|word| word == name.as_str()) => return true,
                Some(_) => {}
                None => is_unclear = true,
            }
        }
        is_unclear && !self.shell.choose()
    }

    /// Whether something stopped git before it did anything.
    pub(super) fn was_blocked(&mut self) -> bool {
        let output = self.output();
        if output.contains(&format!("usage: git {} ", self.name))
            && (self.is_only_run() || !self.shell.choose())
        {
            return true;
        }
        if output.contains(&format!("git: '{}' is not a git command", self.name)) {
            return true;
        }
        let anywhere = pattern!(
            r"(?m)^fatal: (?:Unable to create '.*\.lock'|detected dubious ownership|cannot change to|this operation must be run in a work tree|unable to write|cannot lock ref)"
        );
        let needs_repository = !["init", "clone", "apply"].contains(&self.name);
        // A command that goes on to `git init` expects that complaint from its first steps only.
        let lacks_repository = needs_repository
            && output.contains("fatal: not a git repository")
            && !self.shell.record.text.contains("git init");
        let is_alone = self.shell.record.text.matches("git ").count() == 1;
        (anywhere.is_match(output) || lacks_repository) && (is_alone || !self.shell.choose())
    }

    /// Whether the call failed with a complaint of git's, or in silence, and this is its last command. It catches refusals that we do not know.
    pub(super) fn ended_the_call_in_error(&self) -> bool {
        let record = self.shell.record;
        let last = record
            .text
            .trim_end()
            .rsplit(['&', ';', '|', '\n'])
            .next()
            .unwrap_or_default();
        let is_last = last.split_whitespace().take(2).eq(["git", self.name]) && self.is_only_run();
        let complained = pattern!(r"(?m)^(?:fatal|error): ").is_match(self.output())
            || (matches!(self.io.errors, Sink::Null) && record.output.trim().is_empty());
        is_last && record.ending == Ending::Failed && complained
    }

    /// For a command that the model expects to fail: a record that would show the complaint, and has none, knows better.
    pub(super) fn stderr_not_recorded(&self) -> bool {
        !self.errors_are_shown()
    }
}
