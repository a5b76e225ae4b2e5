//! The temporary copy in which a formatter runs, and the arguments that each formatter gets.
//!
//! prettier and eslint load code, so the replayed files reach them only as input and never lie
//! where an import could find them. rustfmt reads its input too, so that it follows no `mod`.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use super::installed::{folders_up_to_top, surviving_copies};
use super::process::{self, Finished};
use super::{Job, Problem};
use crate::base::limits::FORMATTED_FILES;
use crate::base::paths::{AbsPath, RealPath};
use crate::base::text::pattern;
use crate::base::writer::{Writer, mode, refusal};
use crate::model::entry::Blob;
use crate::model::formatting::{Formatter, Input};
use crate::model::world::World;

const PROJECT: &str = "project";
const SCRATCH: &str = "scratch";

/// These lie above the copy, and end each formatter's upward search for a configuration.
const BARRIERS: &[(&str, &str)] = &[
    (".editorconfig", "root = true\n"),
    (".prettierrc", "{}\n"),
    (".eslintrc.json", "{\"root\": true}\n"),
    (
        "eslint.config.mjs",
        "throw new Error('no configuration');\n",
    ),
    ("package.json", "{}\n"),
];

type FileResult = Result<Blob, Problem>;

pub struct Workspace<'a> {
    job: &'a Job<'a>,
    writer: Writer,
    /// The real path, since some formatters compare it with their working directory.
    root: PathBuf,
    _folder: TempDir,
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl<'a> Workspace<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self, Problem> {
        let folder = tempfile::Builder::new()
            .prefix("ccrecover-format-")
            .tempdir()?;
        let workspace = Self {
            job,
            writer: Writer::open(folder.path())?,
            root: folder.path().real_path()?,
            _folder: folder,
        };
        for (name, text) in BARRIERS {
            workspace.writer.write(name, text.as_bytes(), mode::PLAIN)?;
        }
        workspace.writer.create_dir(SCRATCH)?;
        let cwd = workspace.relative(&workspace.cwd())?;
        workspace.writer.create_dir(cwd)?;
        // Several formatters take the folder with a `.git` for the project's top.
        std::fs::create_dir(workspace.root.join(PROJECT).join(".git"))?;
        match job.invocation.formatter {
            Formatter::RuffCheck => workspace.write_python_outline()?,
            Formatter::Eslint if !workspace.has_config("eslint") => {
                return Err(Problem::ConfigNotAtHand("eslint.config.js".to_owned()));
            }
            _ => {}
        }
        for (path, bytes) in &job.configs.files {
            workspace.write(path, bytes)?;
        }
        if !job.configs.code.is_empty() {
            workspace.link_installed_packages();
        }
        Ok(workspace)
    }

    /// Gives one result for each input.
    pub fn format(&self, inputs: &[&Input]) -> Vec<FileResult> {
        let one_by_one = matches!(
            self.job.invocation.formatter,
            Formatter::Prettier | Formatter::Eslint | Formatter::Rustfmt
        );
        if one_by_one {
            // The first file shows whether the formatter works here at all.
            let mut results: Vec<_> = inputs.iter().take(1).map(|one| self.pipe(one)).collect();
            if let [Err(Problem::TimedOut)] = results[..] {
                return vec![Err(Problem::TimedOut); inputs.len()];
            }
            results.par_extend(inputs.par_iter().skip(1).map(|input| self.pipe(input)));
            return results;
        }
        let read = |input: &&Input| {
            let file = File::open(self.place(&input.path)?)?;
            process::read_whole(file).map(Blob::from)
        };
        match self.format_in_place(inputs) {
            Ok(()) => inputs.iter().map(read).collect(),
            Err(problem) => vec![Err(problem); inputs.len()],
        }
    }

    fn pipe(&self, input: &Input) -> FileResult {
        let formatter = self.job.invocation.formatter;
        let (mut command, place) = (self.command()?, self.place(&input.path)?);
        match formatter {
            Formatter::Prettier => command
                .args(["--ignore-unknown", "--stdin-filepath"])
                .arg(place),
            Formatter::Eslint => command
                .args([
                    "--fix-dry-run",
                    "--format",
                    "json",
                    "--stdin",
                    "--stdin-filename",
                ])
                .arg(place)
                .env(
                    "ESLINT_USE_FLAT_CONFIG",
                    (!self.has_only_eslintrc()).to_string(),
                ),
            _ => command.args(self.rustfmt_arguments(&input.path)?),
        };
        let finished = process::run(&mut command, &input.bytes)?;
        match (formatter, finished.code) {
            (Formatter::Eslint, Some(0 | 1)) => fixed_by_eslint(&finished, &input.bytes),
            // prettier prints nothing for a kind of file that it does not know.
            (_, Some(0)) if finished.output.is_empty() && !input.bytes.trim_ascii().is_empty() => {
                Ok(input.bytes.clone())
            }
            (_, Some(0)) => Ok(finished.output.into()),
            _ => Err(finished.failure()),
        }
    }

    fn format_in_place(&self, inputs: &[&Input]) -> Result<(), Problem> {
        let formatter = self.job.invocation.formatter;
        if formatter == Formatter::Goimports {
            self.write_go_packages(inputs)?;
        }
        let mut operands = BTreeSet::new();
        let top = &self.job.world.context.top;
        for input in inputs {
            self.write(&input.path, &input.bytes)?;
            operands.insert(match &input.found_in {
                Some(folder) if folder.is_within(top) => self.place(folder)?,
                Some(_) => self.place(top)?,
                None => self.place(&input.path)?,
            });
        }
        let mut command = self.command()?;
        command.args(match formatter {
            Formatter::Biome => &["--no-errors-on-unmatched", "--max-diagnostics=1"][..],
            Formatter::RuffCheck | Formatter::RuffFormat => &["--no-cache"],
            Formatter::Black => &["--workers", "1"],
            _ => &["-w"],
        });
        let finished = process::run(command.args(operands), b"")?;
        // A linter also exits with 1 for the problems that it could not fix.
        let worked = match (formatter, finished.code) {
            (Formatter::Biome, Some(1)) => {
                pattern!(r"(?m)^Checked \d+ file").is_match(&finished.messages())
            }
            (Formatter::RuffCheck, Some(1)) | (_, Some(0)) => true,
            _ => false,
        };
        worked.then_some(()).ok_or_else(|| finished.failure())
    }

    fn command(&self) -> Result<Command, Problem> {
        let invocation = self.job.invocation;
        let mut command = process::command(&self.job.installed.path, &self.root.join(SCRATCH));
        command.current_dir(self.place(&self.cwd())?);
        command.args(&invocation.options);
        for (flag, path) in &invocation.config_options {
            command.arg(flag).arg(self.place(path)?);
        }
        Ok(command)
    }

    /// What `cargo fmt` would pass, and the configuration that rustfmt would find from the file.
    fn rustfmt_arguments(&self, file: &AbsPath) -> Result<Vec<PathBuf>, Problem> {
        let (invocation, configs) = (self.job.invocation, &self.job.configs.files);
        let folders = folders_up_to_top(self.job.world, file);
        let nearest = |names: &'static [&str]| {
            let paths = folders.iter();
            let paths = paths.flat_map(move |folder| names.iter().map(|name| folder.join(name)));
            paths.filter_map(|path| configs.get_key_value(&path))
        };
        let edition_in = |(_, manifest): (_, &Vec<u8>)| {
            let text = String::from_utf8_lossy(manifest);
            Some(pattern!(r#"(?m)^edition *= *"(\d{4})""#).captures(&text)?[1].to_owned())
        };
        let mut arguments = Vec::new();
        if invocation.is_through_cargo
            && !invocation.options.iter().any(|flag| flag == "--edition")
            && let Some(edition) = nearest(&["Cargo.toml"]).find_map(edition_in)
        {
            arguments.extend(["--edition".into(), edition.into()]);
        }
        if invocation.config_options.is_empty()
            && let Some((path, _)) = nearest(&[".rustfmt.toml", "rustfmt.toml"]).next()
        {
            arguments.extend(["--config-path".into(), self.place(path)?]);
        }
        Ok(arguments)
    }

    fn has_config(&self, part_of_name: &str) -> bool {
        let is_it = |(path, bytes): (&AbsPath, &Vec<u8>)| {
            let in_manifest = path.name() == "package.json"
                && String::from_utf8_lossy(bytes).contains(part_of_name);
            in_manifest || (path.name().contains(part_of_name) && !path.ends_with("ignore"))
        };
        !self.job.invocation.config_options.is_empty() || self.job.configs.files.iter().any(is_it)
    }

    fn has_only_eslintrc(&self) -> bool {
        let mut paths = self.job.configs.files.keys();
        !paths.any(|path| path.name().starts_with("eslint.config."))
    }

    /// ruff sorts imports by which modules the project has, so each gets an empty file.
    fn write_python_outline(&self) -> Result<(), Problem> {
        let world = self.job.world;
        let files = world.work.files_in(&world.context, &world.context.top);
        let is_module = |path: &&AbsPath| {
            matches!(path.extension(), "py" | "pyi") && self.relative(path).is_ok()
        };
        for path in files.iter().filter(is_module).take(FORMATTED_FILES) {
            let place = self.place(path)?;
            place.parent().map(std::fs::create_dir_all).transpose()?;
            File::create(place)?;
        }
        Ok(())
    }

    /// goimports looks for a name in the rest of its package before it adds an import.
    fn write_go_packages(&self, inputs: &[&Input]) -> Result<(), Problem> {
        let world = self.job.world;
        let folders: BTreeSet<_> = inputs.iter().filter_map(|one| one.path.parent()).collect();
        for folder in &folders {
            for path in world.work.files_in(&world.context, folder) {
                if path.extension() == "go"
                    && path.parent().as_ref() == Some(folder)
                    && let Some(bytes) = world.get(&path).bytes()
                {
                    self.write(&path, bytes)?;
                }
            }
        }
        Ok(())
    }

    /// A configuration that is code imports the packages that the user has installed. Where a link
    /// cannot be made, the formatter reports what it misses.
    fn link_installed_packages(&self) {
        let configs = self.job.configs.files.keys();
        let folders: BTreeSet<AbsPath> = configs.filter_map(AbsPath::parent).collect();
        for folder in folders {
            let packages = folder.join("node_modules");
            let copies = surviving_copies(self.job.world, &packages);
            let installed = copies.iter().find(|copy| copy.is_dir());
            if let (Some(installed), Ok(link)) = (installed, self.place(&folder)) {
                #[cfg(unix)]
                let _ = std::os::unix::fs::symlink(installed, link.join("node_modules"));
                #[cfg(windows)]
                let _ = std::os::windows::fs::symlink_dir(installed, link.join("node_modules"));
            }
        }
    }

    /// The recorded working directory, or the checkout's top if that lay outside.
    fn cwd(&self) -> AbsPath {
        let folder = &self.job.invocation.folder;
        match self.relative(folder) {
            Ok(_) => folder.clone(),
            Err(_) => self.job.world.context.top.clone(),
        }
    }

    fn write(&self, path: &AbsPath, bytes: &[u8]) -> Result<(), Problem> {
        let relative = self.relative(path)?;
        Ok(self.writer.write(relative, bytes, mode::PLAIN)?)
    }

    fn place(&self, path: &AbsPath) -> Result<PathBuf, Problem> {
        Ok(self.root.join(self.relative(path)?))
    }

    /// Where a recorded path lies in the temporary folder.
    fn relative(&self, path: &AbsPath) -> Result<PathBuf, Problem> {
        match inside_copy(self.job.world, path) {
            Some("") => Ok(PROJECT.into()),
            Some(rest) => Ok(Path::new(PROJECT).join(rest)),
            None => Err(Problem::Failed(
                "a path lies outside the project".to_owned(),
            )),
        }
    }
}

/// The path from the checkout's top, if the file may be part of a temporary copy.
pub fn inside_copy<'p>(world: &World, path: &'p AbsPath) -> Option<&'p str> {
    let is_packages = |name: &str| name.eq_ignore_ascii_case("node_modules");
    path.below(&world.context.top)
        .filter(|rest| refusal(Path::new(rest)).is_none() && !rest.split('/').any(is_packages))
}

/// eslint's report has the new text only if there is a fix.
fn fixed_by_eslint(finished: &Finished, old: &Blob) -> FileResult {
    let report: Value = serde_json::from_slice(&finished.output).map_err(|_| finished.failure())?;
    let file = &report[0];
    if file["fatalErrorCount"]
        .as_u64()
        .is_some_and(|count| count > 0)
    {
        return Err(Problem::Failed("it could not parse a file".to_owned()));
    }
    Ok(file["output"].as_str().map_or(old.clone(), Blob::from))
}
