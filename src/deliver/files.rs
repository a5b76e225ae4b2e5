//! Writes a replay's files and its receipt.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::permissions;
pub use super::plan::OnConflict;
use super::plan::{NameComparison, Planner, Step};
use super::receipt::{AsideRecord, FOLDER, Receipt};
use crate::base::error::hinted;
use crate::base::writer::{Existing, Writer, mode, permission_bits, refusal};
use crate::model::entry::Mode;
use crate::replay::{Recovered, Replay};

/// Whether a plan is carried out, or only reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    DryRun,
    Write,
}

pub struct Options<'a> {
    /// `None` when only the receipt's contents are wanted.
    pub out: Option<&'a Path>,
    pub on_conflict: OnConflict,
    pub effect: Effect,
    pub prompt_secrets: &'a BTreeSet<String>,
}

pub struct Delivery {
    pub receipt: Receipt,
    /// Where the files that `--force` replaced are saved.
    pub saved_in: Option<PathBuf>,
}

pub fn deliver(replay: &Replay, files: &[Recovered], options: &Options<'_>) -> Result<Delivery> {
    let aside = replay.shelved_work();
    let has_content = !files.is_empty() || !aside.is_empty();
    let writes = has_content && options.effect == Effect::Write;
    let writer = options
        .out
        .map(|out| {
            check_output(out)?;
            if writes {
                Writer::create(out).map(Some)
            } else {
                out.is_dir().then(|| Writer::open(out)).transpose()
            }
        })
        .transpose()?
        .flatten();
    let _lock = writer
        .as_ref()
        .filter(|_| writes)
        .map(lock_output)
        .transpose()?;
    // We have just written `.gitignore`, so finding it in capitals shows that the disk ignores case.
    let folds_case = match &writer {
        Some(writer) if writes => writer.root().join(FOLDER).join(".GITIGNORE").exists(),
        _ => cfg!(any(target_os = "macos", windows)),
    };
    let mut planner = Planner::new(
        writer.as_ref(),
        options.on_conflict,
        if folds_case {
            NameComparison::Folded
        } else {
            NameComparison::Exact
        },
        options.prompt_secrets,
    );
    let files = files.iter().map(|file| planner.place(file)).collect();
    let set_aside = |aside: &crate::replay::report::ShelvedWork| {
        let folder = format!(
            "aside/{}",
            aside
                .name
                .replace(|c: char| !c.is_alphanumeric() && c != '_', "-")
        );
        let files = aside
            .files
            .iter()
            .map(|file| planner.place_aside(&folder, file))
            .collect();
        AsideRecord {
            name: aside.name.clone(),
            folder: format!("{FOLDER}/{folder}"),
            files,
        }
    };
    let mut receipt = Receipt {
        aside: aside.iter().map(set_aside).collect(),
        ..Receipt::new(replay, files)
    };
    let steps = planner.steps;
    let Some(writer) = writer.filter(|_| writes) else {
        return Ok(Delivery {
            receipt,
            saved_in: None,
        });
    };
    let saved = format!(
        "{FOLDER}/replaced/{}",
        chrono::Local::now().format("%Y%m%d-%H%M%S%.3f")
    );
    receipt.write(&writer)?;
    // Every old file is saved before any is replaced.
    steps
        .iter()
        .try_for_each(|step| back_up_replaced(&writer, &saved, step))?;
    steps
        .iter()
        .try_for_each(|step| write_step(&writer, replay, step))?;
    receipt.complete = true;
    receipt.write(&writer)?;
    let saved_in = steps
        .iter()
        .any(|step| step.replaces.is_some())
        .then(|| writer.root().join(saved));
    Ok(Delivery { receipt, saved_in })
}

fn check_output(out: &Path) -> Result<()> {
    let absolute = std::path::absolute(out)?;
    if absolute.iter().any(|name| {
        name != ".." && Path::new(name).is_relative() && refusal(Path::new(name)).is_some()
    }) {
        return Err(hinted(
            format!("{} lies inside a .git", out.display()),
            "choose another --out",
        ));
    }
    if out.exists() && !out.is_dir() {
        return Err(hinted(
            format!("{} is a file", out.display()),
            "give --out a folder",
        ));
    }
    Ok(())
}

/// Waits for any other ccrecover that is writing here, then makes the `.ccrecover` folder.
/// Returns no lock on Windows, which cannot lock a folder.
fn lock_output(writer: &Writer) -> Result<Option<File>> {
    let lock = File::open(writer.root())
        .ok()
        .filter(|folder| folder.lock().is_ok());
    writer.write(format!("{FOLDER}/.gitignore"), b"*\n", mode::PLAIN)?;
    Ok(lock)
}

fn back_up_replaced(writer: &Writer, folder: &str, step: &Step) -> Result<()> {
    let path = format!("{folder}/{}", step.path);
    match &step.replaces {
        // A hard link keeps its permissions and costs no space; a copy serves where there are none.
        Some(Existing::File { bytes, executable }) => writer
            .hard_link(&path, &writer.root().join(&step.path))
            .or_else(|_| {
                writer.write_durably(
                    &path,
                    bytes,
                    if *executable { 0o700 } else { mode::PRIVATE },
                )
            }),
        Some(Existing::Link(target)) => writer.link(path, target),
        Some(Existing::Other) | None => Ok(()),
    }
}

fn write_step(writer: &Writer, replay: &Replay, step: &Step) -> Result<()> {
    if step.mode == Mode::Link {
        return writer.link(
            &step.path,
            Path::new(&*String::from_utf8_lossy(&step.bytes)),
        );
    }
    let place = replay.world.context.project.root.join(&step.path);
    let bits = permissions::for_new_file(
        &replay.world,
        &place,
        &step.bytes,
        step.mode,
        &replay.prompt_secrets,
    );
    match step.replaces {
        None => writer.write(&step.path, &step.bytes, bits),
        Some(Existing::File { .. }) => {
            let old = permission_bits(&writer.root().join(&step.path).symlink_metadata()?);
            writer.write_durably(&step.path, &step.bytes, mode::PRIVATE)?;
            writer.set_mode(&step.path, permissions::for_replacement(old, step.mode))
        }
        Some(_) => writer.write_durably(&step.path, &step.bytes, bits),
    }
}
