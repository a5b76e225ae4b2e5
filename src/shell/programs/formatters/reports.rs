//! What a formatter said of its own run, where the record shows that the words are that run's.

use std::collections::BTreeSet;

use super::HOOK_VARIABLE;
use super::call_steps::{Step, steps_of};
use super::known::Known;
use super::rewrite::{Reach, Rewrite};
use super::targets::Targets;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::{Command, Ending};
use crate::model::world::World;
use crate::shell::context::FileContext;
use crate::shell::programs::ProgramCall;
use crate::shell::streams::{Io, Sink};

#[derive(Default)]
pub struct Report {
    /// Files that it changed.
    changed: BTreeSet<AbsPath>,
    /// It changed no others.
    is_complete: bool,
    unchanged: BTreeSet<AbsPath>,
}

/// The steps of a call that may have run one formatter.
struct Runs {
    steps: Vec<Step>,
    is_output_whole: bool,
}

impl Runs {
    fn of(record: &Command, program: &str) -> Option<Self> {
        let mut steps = steps_of(record)?;
        steps.retain(|step| step.starts(program) || step.is_launcher());
        let is_output_whole = record.output_whole && record.ending != Ending::Unfinished;
        (!steps.is_empty()).then_some(Self {
            steps,
            is_output_whole,
        })
    }

    fn show_all_output(&self) -> bool {
        self.is_output_whole && self.steps.iter().all(Step::is_unfiltered)
    }

    /// Whether this many summaries leave no run whose own summary could be hidden.
    fn are_all_in(&self, summaries: usize) -> bool {
        summaries > 0 && (self.show_all_output() || summaries >= self.steps.len())
    }
}

impl Report {
    pub(super) fn of_run(
        context: &impl FileContext,
        call: ProgramCall<'_>,
        known: Known,
        io: &Io,
    ) -> Self {
        let record = context.record();
        let is_silenced = call.has(["-q", "--quiet", "--silent", "--log-level", "--loglevel"])
            || context.variable_names().any(|name| name == HOOK_VARIABLE);
        let Some(runs) = Runs::of(record, call.name).filter(|_| !is_silenced) else {
            return Self::default();
        };
        let lists_changes = known.command == "go fmt"
            || (matches!(call.name, "gofmt" | "goimports" | "gofumpt") && call.has("-l"));
        if call.name == "prettier" {
            return Self::of_prettier(context, &runs);
        }
        if lists_changes && runs.show_all_output() && matches!(io.output, Sink::Terminal) {
            return Self::only(listed_go_files(context));
        }
        let counts = changed_counts(known, &record.output);
        if !runs.are_all_in(counts.len()) {
            return Self::default();
        }
        // The client names the files that it had read and that the call changed. If they are as
        // many as the formatter changed, and nothing else in the call wrote, they are those.
        let noticed: BTreeSet<AbsPath> = record.stale.iter().cloned().collect();
        let is_only_writer =
            context.world().touched.is_empty() && counts.len() == 1 && !has_other_writer(record);
        match counts.iter().copied().sum::<Option<usize>>() {
            Some(0) => Self::only(BTreeSet::new()),
            Some(count)
                if is_only_writer
                    && count == noticed.len()
                    && noticed.iter().all(|path| known.reads(path.extension())) =>
            {
                Self::only(noticed)
            }
            _ => Self::default(),
        }
    }

    fn only(changed: BTreeSet<AbsPath>) -> Self {
        Self {
            changed,
            is_complete: true,
            unchanged: BTreeSet::new(),
        }
    }

    /// prettier prints a line for each file. Since version 3 it marks those that it left alone.
    fn of_prettier(context: &impl FileContext, runs: &Runs) -> Self {
        let lines =
            pattern!(r"(?m)^(?:\x1b\[\d+m)?(.+?)(?:\x1b\[\d+m)? \d+ms( \(unchanged\))?\r?$");
        let mut report = Self::default();
        for line in lines.captures_iter(&context.record().output) {
            match line.get(2) {
                Some(_) => report.unchanged.insert(context.file(&line[1])),
                None => report.changed.insert(context.file(&line[1])),
            };
        }
        if report.unchanged.is_empty() || !runs.are_all_in(1) {
            return Self::default();
        }
        report.is_complete = runs.show_all_output();
        report
    }

    /// Applies a run to the files that the report leaves open.
    pub fn apply(&self, world: &mut World, run: &Rewrite<'_>, targets: &Targets) {
        let reach = |world: &World, path: &AbsPath| {
            if self.unchanged.contains(path) && !self.changed.contains(path) {
                Reach::No
            } else {
                (run.reach)(world, path)
            }
        };
        let mut narrowed = Rewrite {
            reach: &reach,
            ..run.clone()
        };
        if self.is_complete {
            narrowed.named.clear();
            narrowed.scopes.clear();
        }
        let changed = self.changed.iter().filter(|path| targets.covers(path));
        narrowed.named.extend(changed.cloned());
        narrowed.apply(world);
    }
}

/// For each summary of this formatter in `output`, how many files it changed. `None` stands for
/// some.
fn changed_counts(known: Known, output: &str) -> Vec<Option<usize>> {
    let summaries = match known.command {
        "black" | "ruff format" => {
            pattern!(r"(?m)^(?:(?P<files>\d+) files? reformatted|\d+ files? left unchanged)")
        }
        "ruff" | "ruff check" => pattern!(
            r"(?m)^(?:All checks passed!|Found \d+ errors?\.|(?P<some>Fixed \d+|Found .* fixed))"
        ),
        "biome" => pattern!(r"No fixes applied|Fixed (?P<files>\d+) file"),
        _ => return Vec::new(),
    };
    let count = |found: regex::Captures<'_>| match (found.name("files"), found.name("some")) {
        (Some(files), _) => files.as_str().parse().ok(),
        (_, Some(_)) => None,
        _ => Some(0),
    };
    summaries.captures_iter(output).map(count).collect()
}

/// Whether the whole output of a hook says that this formatter changed nothing.
pub fn says_no_change(known: Known, output: &str) -> bool {
    let counts = changed_counts(known, output);
    let prettier_left_it = known.command == "prettier"
        && output.contains("ms (unchanged)")
        && !pattern!(r"(?m) \d+ms\r?$").is_match(output);
    prettier_left_it || (!counts.is_empty() && counts.iter().all(|count| *count == Some(0)))
}

fn listed_go_files(context: &impl FileContext) -> BTreeSet<AbsPath> {
    pattern!(r"(?m)^(.+\.go)\r?$")
        .captures_iter(&context.record().output)
        .map(|line| context.file(&line[1]))
        .collect()
}

fn has_other_writer(record: &Command) -> bool {
    let writers =
        pattern!(r"--fix|--write|\b(?:sed|perl) .*-\w*i|<<|[^2&]> *[^/&\s]|\b(?:cp|mv)\b");
    writers.find_iter(&record.text).count() > usize::from(record.text.contains("biome"))
}
