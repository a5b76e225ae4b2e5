//! Whether a git command failed, as far as the recorded output shows.

use super::Git;
use crate::base::text::pattern;
use crate::facts::Ending;
use crate::git::output::{Message, Refusal, refused_name};
use crate::shell::outcome::{Complaint, Prospect};
use crate::shell::streams::Sink;

impl<'a> Git<'_, 'a> {
    pub(super) fn output(&self) -> &'a str {
        &self.shell.record.output
    }

    /// Whether all that this command sent to `sink` is in the record, in git's own words.
    fn reached_record(&self, sink: &Sink) -> bool {
        let is_condensed =
            self.shell.record.text.contains("rtk ") || Message::Condensed.is_in(self.output());
        self.shell.errors().shows(sink) && !is_condensed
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
        let verb = Some(self.operand(0))
            .filter(|verb| self.name == "stash" && ["pop", "apply", "drop"].contains(verb));
        let is_alike = |run: &(&str, Option<&str>)| *run == (self.name, verb);
        subcommands(text).filter(is_alike).count() <= 1
            && !pattern!(r"\bdone\b|\bxargs\b").is_match(text)
    }

    /// Whether the output shows that git refused this command. Where the call ran the subcommand
    /// several times, an error that names a path or branch belongs to the run that was given that
    /// name. If that does not decide it, both outcomes are replayed.
    pub(super) fn was_refused(&mut self, refusal: Refusal) -> bool {
        let words = || {
            self.flags
                .operands
                .iter()
                .chain(self.flags.flags.iter().map(|(_, value)| value))
                .filter(|word| !word.is_empty())
        };
        // Git says on its standard output that a conflict is unresolved.
        let can_be_own = |line: &&str| {
            !matches!(self.io.errors, Sink::Null)
                || line.ends_with("needs merge")
                || line.starts_with("You must edit")
        };
        let lines = self.output().lines().filter(|line| refusal.matches(line));
        let mut complaint = Complaint::None;
        for line in lines.filter(can_be_own) {
            let names_a_word = line.contains("pathspec") || line.contains("ambiguous");
            let is_own = self.is_only_run() && !names_a_word && !self.may_be_from_another(line);
            match refused_name(line) {
                _ if is_own => complaint = Complaint::Own,
                Some(name) if words().any(|word| word == name) => complaint = Complaint::Own,
                None if complaint == Complaint::None => complaint = Complaint::Shared,
                _ => {}
            }
        }
        !self.shell.did_run(Prospect::Works, complaint, self.io)
    }

    /// Whether several commands of the call could have printed this error.
    fn may_be_from_another(&self, line: &str) -> bool {
        let could_print = |(name, verb): &(&str, Option<&str>)| {
            let refusals = Refusal::shared_by(name, *verb);
            refusals.iter().any(|refusal| refusal.matches(line))
        };
        let runs = subcommands(&self.shell.record.text);
        runs.filter(could_print).count() > 1
    }

    /// Whether a command that may fail did so. Where its errors are hidden, both outcomes are
    /// replayed.
    pub(super) fn failed_unseen(&mut self) -> bool {
        !self
            .shell
            .did_run(Prospect::MayFail, Complaint::None, self.io)
    }

    /// Whether the end of a refusal is in the record, and its start was cut off. It may be another
    /// command's, so both outcomes are replayed.
    pub(super) fn was_aborted(&mut self) -> bool {
        self.stderr_not_recorded() && Message::Aborting.is_in(self.output()) && !self.shell.choose()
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
        let needs_repository = !["init", "clone", "apply"].contains(&self.name);
        // A script that runs `git init` gets this error only from the commands before that.
        let lacks_repository = needs_repository
            && output.contains("fatal: not a git repository")
            && !self.shell.record.text.contains("git init");
        let is_alone = self.shell.record.text.matches("git ").count() == 1;
        (Message::CannotStart.is_in(output) || lacks_repository)
            && (is_alone || !self.shell.choose())
    }

    /// Whether this is the last command of a call that failed, with an error from git or with no
    /// output at all. This catches the refusals that `Refusal` does not list.
    pub(super) fn ended_the_call_in_error(&self) -> bool {
        let record = self.shell.record;
        let last = record
            .text
            .trim_end()
            .rsplit(['&', ';', '|', '\n'])
            .next()
            .unwrap_or_default();
        let is_last = last.split_whitespace().take(2).eq(["git", self.name]) && self.is_only_run();
        let said_error = record.ending == Ending::Failed && Message::Error.is_in(self.output());
        let said_nothing = self.may_have_failed_silently() && record.output.trim().is_empty();
        is_last && (said_error || said_nothing)
    }

    /// Whether the call failed while this command's errors went to `/dev/null`. The exit status is
    /// then the only sign that git refused.
    pub(super) fn may_have_failed_silently(&self) -> bool {
        self.shell.record.ending == Ending::Failed && matches!(self.io.errors, Sink::Null)
    }

    /// Whether an error would be missing from the record. Only then do we trust the model's
    /// prediction that a command fails. Otherwise the absence of an error shows that it worked.
    pub(super) fn stderr_not_recorded(&self) -> bool {
        !self.errors_are_shown()
    }
}

/// Each git subcommand in a script, with the verb that follows `stash`.
fn subcommands(script: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let command = pattern!(
        r#"\bgit(?: +-[cC] +(?:"[^"]*"|'[^']*'|[^\s"'])+| +--[\w=./-]+)* +([a-z-]+)(?: +(pop|apply|drop|list|show)\b)?"#
    );
    command.captures_iter(script).filter_map(|found| {
        let verb = found.get(2).map(|verb| verb.as_str());
        Some((found.get(1)?.as_str(), verb))
    })
}
