//! Decides whether a command ran to its end, where the exit status may hide that it did not.

use super::dispatch::program_name;
use super::printed::Printed;
use super::state::{ExitStatus, Flow, Shell};
use super::streams::{Io, Sink, Stream};
use crate::base::paths::Platform;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::facts::{Command, Ending};

/// What the model foresees for a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prospect {
    Works,
    MayFail,
    Fails,
}

/// Whether the record holds an error about a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Complaint {
    None,
    Own,
    /// The error may be about another run of the same program.
    Shared,
}

impl Complaint {
    pub fn own_if(condition: bool) -> Self {
        if condition { Self::Own } else { Self::None }
    }
}

/// Whether zsh refused the whole command. Unlike bash, it parses all of it before it runs any.
pub fn was_never_started(record: &Command) -> bool {
    record.ending == Ending::Failed
        && pattern!(r"\A\(eval\):\d+: (?:unmatched .|parse error near .*)\s*\z")
            .is_match(&record.output)
        && !pattern!(r"\beval\b").is_match(&record.text)
}

impl Shell<'_> {
    /// Whether a step did its work. The record outranks the model, and where neither decides, the
    /// execution path forks.
    pub fn did_run(&mut self, prospect: Prospect, complaint: Complaint, io: &Io) -> bool {
        let would_complain = matches!(io.errors, Sink::Terminal) || self.errors().shows(&io.errors);
        match (complaint, prospect) {
            (Complaint::Own, _) => false,
            (Complaint::Shared, _) => self.choose(),
            (Complaint::None, Prospect::Works) => true,
            (Complaint::None, _) if would_complain => true,
            (Complaint::None, Prospect::MayFail) => self.choose(),
            (Complaint::None, Prospect::Fails) => false,
        }
    }

    /// Whether the shell found a program.
    pub fn is_installed(&mut self, program: &str, io: &Io) -> bool {
        let output = &self.record.output;
        let says_not_found = |line: &str| {
            line.ends_with(&format!(": {program}: command not found"))
                || line.ends_with(&format!("command not found: {program}"))
                || line.ends_with(&format!(": {program}: not found"))
        };
        let complaint =
            Complaint::own_if(output.contains("not found") && output.lines().any(says_not_found));
        let is_optional = match program {
            "gsed" | "gawk" | "gtimeout" => true,
            "python" | "timeout" => self.world.now.platform == Platform::MacOs,
            _ => false,
        };
        // That error would be the only line, so a pipe into `tail` or `head` would pass it on.
        let prospect = if is_optional && !matches!(io.errors, Sink::Buffer(_)) {
            Prospect::MayFail
        } else {
            Prospect::Works
        };
        self.did_run(prospect, complaint, io)
    }

    /// Runs a command under `timeout`. If it may have taken that long, one execution path assumes
    /// that it was stopped part of the way.
    pub fn under_timeout(&mut self, limit: &str, inner: &[String], io: &Io) -> Flow {
        const UNITS_PER_SECOND: f64 = 1e6;
        const STARTUP_SECONDS: f64 = 0.2;
        let (before, printed) = (self.world.clone(), self.printed.len());
        let work_left = self.budget.allowance().left();
        let outer_wait = std::mem::take(&mut self.waited_seconds);
        let status = self.run(inner, io)?;
        let worked = (work_left - self.budget.allowance().left()) as f64 / UNITS_PER_SECOND;
        let taken = STARTUP_SECONDS + worked + self.waited_seconds;
        self.waited_seconds += outer_wait;

        let is_in_time = seconds(limit).is_some_and(|limit| limit == 0.0 || taken < limit);
        let is_at_stake = |path| self.entry(path).doubt.is_none();
        // Git's own output tells how far it got.
        if is_in_time
            || program_name(&inner[0]) == "git"
            || !self.world.touched_since(&before).iter().any(is_at_stake)
            || self.choose()
        {
            return Ok(status);
        }
        let doubt = self.new_doubt(CommandProblem::TimedOut);
        self.world.doubt_since(&before, &doubt);
        let output = &self.record.output;
        for part in &mut self.printed[printed..] {
            if !matches!(part, Printed::Text { text, .. } if output.contains(text.trim())) {
                *part = Printed::Unknown;
            }
        }
        self.write(&io.output, Stream::hole())?;
        Ok(ExitStatus::Code(124))
    }

    pub fn sleep(&mut self, arguments: &[String]) {
        for word in arguments {
            self.waited_seconds += seconds(word).unwrap_or(f64::INFINITY);
        }
    }
}

/// A duration as `sleep` and `timeout` take it.
fn seconds(word: &str) -> Option<f64> {
    let found = pattern!(r"^([\d.]+)([smhd]?)$").captures(word)?;
    let unit = match &found[2] {
        "m" => 60.0,
        "h" => 3_600.0,
        "d" => 86_400.0,
        _ => 1.0,
    };
    Some(found[1].parse::<f64>().ok()? * unit)
}
