//! Runs the user's own formatters for `--run-formatters`. `docs/formatters.md` gives the rules.
//!
//! A run never involves a shell. Its program is one of `Formatter`, its arguments are our own, and
//! it works in a temporary copy that holds only the files to format and their configuration.

mod configs;
mod installed;
mod process;
mod versions;
mod workspace;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::limits::FORMATTER_SECONDS;
use crate::base::paths::AbsPath;
use crate::facts::reason::FormatterCaveat;
use crate::model::entry::Blob;
use crate::model::formatting::{
    Formatted, Formatter, FormatterRunner, Input, Invocation, ProgramRecord,
};
use crate::model::world::World;
use configs::Configs;
use installed::Installed;
use workspace::Workspace;

/// What a replay does about the formatters that the sessions ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FormatterUse {
    #[default]
    Ignore,
    /// Finds the programs and their configuration, and starts nothing.
    List,
    Run,
}

/// Why a formatter gave no result.
#[derive(Clone, Debug)]
enum Problem {
    NotInstalled,
    /// This configuration is code, and only the replay has it.
    UntrustedCode(String),
    ConfigNotAtHand(String),
    TimedOut,
    /// The start of its error message, or of ours.
    Failed(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInstalled => f.write_str("it is neither in the checkout nor on PATH"),
            Self::UntrustedCode(path) => {
                write!(f, "{path} is code, and no commit or checkout has it")
            }
            Self::ConfigNotAtHand(path) => write!(f, "its configuration {path} could not be found"),
            Self::TimedOut => write!(f, "it ran for more than {FORMATTER_SECONDS} seconds"),
            Self::Failed(message) => write!(f, "it failed: {message}"),
        }
    }
}

/// The formatters that are installed on this machine.
struct LocalFormatters {
    usage: FormatterUse,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    records: BTreeMap<(&'static str, Option<PathBuf>), ProgramRecord>,
    versions: HashMap<PathBuf, Result<String, Problem>>,
    /// The last result for each file, with a hash of all that it depends on. A command is replayed
    /// once for each of its execution paths, and most files are the same at the next run.
    results: HashMap<(Formatter, AbsPath), (u64, Option<Blob>)>,
    releases_by_file: BTreeMap<AbsPath, BTreeSet<String>>,
}

pub fn runner(usage: FormatterUse) -> Option<Arc<dyn FormatterRunner>> {
    let state = Mutex::default();
    (usage != FormatterUse::Ignore).then(|| Arc::new(LocalFormatters { usage, state }) as _)
}

impl LocalFormatters {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FormatterRunner for LocalFormatters {
    fn has_recorded_version(&self, world: &World, invocation: &Invocation) -> bool {
        let installed = Installed::find(world, invocation);
        let Some(installed) = installed.filter(|_| self.usage == FormatterUse::Run) else {
            return false;
        };
        let version = self.state().version(&installed);
        version.is_ok_and(|version| versions::is_recorded(world, invocation, &installed, &version))
    }

    fn format(
        &self,
        world: &World,
        invocation: &Invocation,
        inputs: &[Input],
    ) -> Option<Formatted> {
        let can_be_copied = |input: &&Input| workspace::inside_copy(world, &input.path).is_some();
        let inputs: &Vec<&Input> = &inputs.iter().filter(can_be_copied).collect();
        let mut state = self.state();
        let program = invocation.formatter.program();
        let installed = Installed::find(world, invocation);
        let path = installed.as_ref().map(|installed| installed.path.clone());
        let key = (program, path.clone());
        let mut record = state.records.remove(&key).unwrap_or(ProgramRecord {
            program: program.to_owned(),
            path,
            ..ProgramRecord::default()
        });
        let attempt = || {
            let installed = installed.ok_or(Problem::NotInstalled)?;
            let configs = Configs::gather(world, invocation, inputs)?;
            record.code.extend(configs.code.iter().cloned());
            if self.usage == FormatterUse::List {
                return Ok(None);
            }
            let job = Job {
                world,
                invocation,
                installed: &installed,
                configs: &configs,
            };
            state.run(&job, inputs, &mut record).map(Some)
        };
        let formatted = { attempt }().unwrap_or_else(|problem: Problem| {
            record.problem.get_or_insert(problem.to_string());
            None
        });
        state.records.insert(key, record);
        formatted
    }

    fn programs(&self) -> Vec<ProgramRecord> {
        self.state().records.values().cloned().collect()
    }

    fn releases_run_on(&self, path: &AbsPath) -> Vec<String> {
        let state = self.state();
        let releases = state.releases_by_file.get(path);
        releases.into_iter().flatten().cloned().collect()
    }
}

/// One run of a formatter, with all that it needs.
struct Job<'a> {
    world: &'a World,
    invocation: &'a Invocation,
    installed: &'a Installed,
    configs: &'a Configs,
}

impl Job<'_> {
    fn hash_with(&self, input: &Input) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.invocation, self.configs.hash).hash(&mut hasher);
        (&input.found_in, &input.bytes[..]).hash(&mut hasher);
        hasher.finish()
    }
}

impl State {
    fn version(&mut self, installed: &Installed) -> Result<String, Problem> {
        let known = self.versions.entry(installed.path.clone());
        known.or_insert_with(|| versions::ask(installed)).clone()
    }

    fn run(
        &mut self,
        job: &Job<'_>,
        inputs: &[&Input],
        record: &mut ProgramRecord,
    ) -> Result<Formatted, Problem> {
        let version = self.version(job.installed)?;
        record.version = Some(version.clone());
        let formatter = job.invocation.formatter;
        let key = |input: &Input| (formatter, input.path.clone());
        let is_new = |input: &&Input| {
            let last = self.results.get(&key(input));
            last.is_none_or(|(hash, _)| *hash != job.hash_with(input))
        };
        let new: Vec<&Input> = inputs.iter().copied().filter(is_new).collect();
        if !new.is_empty() {
            let results = Workspace::new(job)?.format(&new);
            for (input, result) in new.into_iter().zip(results) {
                if let Err(problem) = &result {
                    record.problem.get_or_insert(problem.to_string());
                }
                // A program that hangs once would cost the limit again at each later run.
                if let Err(Problem::TimedOut) = result {
                    let path = job.installed.path.clone();
                    self.versions.insert(path, Err(Problem::TimedOut));
                }
                let result = (job.hash_with(input), result.ok());
                self.results.insert(key(input), result);
            }
        }
        let release = format!("{} {version}", formatter.program());
        let mut files = BTreeMap::new();
        for input in inputs {
            if let Some((_, Some(bytes))) = self.results.get(&key(input)) {
                files.insert(input.path.clone(), bytes.clone());
                let releases = self.releases_by_file.entry(input.path.clone());
                releases.or_default().insert(release.clone());
            }
        }
        let caveat = if !job.configs.is_sure {
            Some(FormatterCaveat::ConfigUnsure)
        } else if !versions::is_recorded(job.world, job.invocation, job.installed, &version) {
            Some(FormatterCaveat::VersionUnsure)
        } else {
            None
        };
        Ok(Formatted {
            release,
            caveat,
            files,
        })
    }
}
