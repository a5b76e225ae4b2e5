//! Finds the user's copy of a formatter: in a surviving checkout, or else on PATH.

use std::path::{Path, PathBuf};

use crate::base::paths::AbsPath;
use crate::base::writer::{is_executable, refusal};
use crate::model::formatting::{Formatter, Invocation};
use crate::model::world::World;

/// Where package managers put a project's programs.
const PROGRAM_FOLDERS: &[&str] = &[
    "node_modules/.bin",
    ".venv/bin",
    "venv/bin",
    ".venv/Scripts",
];

pub struct Installed {
    pub formatter: Formatter,
    pub path: PathBuf,
    pub is_in_checkout: bool,
}

impl Installed {
    pub fn find(world: &World, invocation: &Invocation) -> Option<Self> {
        let formatter = invocation.formatter;
        let in_checkout = folders_up_to_top(world, &invocation.folder)
            .iter()
            .flat_map(|folder| surviving_copies(world, folder))
            .flat_map(|folder| PROGRAM_FOLDERS.iter().map(move |name| folder.join(name)))
            .find_map(|folder| program_in(&folder, formatter.program()));
        Some(Self {
            formatter,
            is_in_checkout: in_checkout.is_some(),
            path: in_checkout.or_else(|| on_path(formatter.program()))?,
        })
    }
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    search_path()
        .iter()
        .find_map(|folder| program_in(folder, name))
}

/// PATH without its relative folders, which would lead into the temporary copy.
pub fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path);
    folders.filter(|folder| folder.is_absolute()).collect()
}

/// On Windows only an `.exe` counts, since a `.cmd` is run by a shell.
pub fn program_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let path = folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    let metadata = path.metadata().ok()?;
    (metadata.is_file() && (cfg!(windows) || is_executable(&metadata))).then_some(path)
}

/// `folder` and those above it in the checkout, nearest first. For a folder outside, only the top.
pub fn folders_up_to_top(world: &World, folder: &AbsPath) -> Vec<AbsPath> {
    let top = &world.context.top;
    if !folder.is_within(top) {
        return vec![top.clone()];
    }
    let all = std::iter::once(folder.clone()).chain(folder.ancestors());
    all.take_while(|folder| folder.is_within(top)).collect()
}

/// Where a recorded path would be in each checkout that is still on this machine: the project's
/// own, and the repository's main one.
pub fn surviving_copies(world: &World, path: &AbsPath) -> Vec<PathBuf> {
    let context = &world.context;
    let levels = context.project.root.below(&context.top).unwrap_or_default();
    let levels = levels.split('/').filter(|name| !name.is_empty()).count();
    let own = Path::new(&context.project.spelled).ancestors().nth(levels);
    let repository = context.repository.as_ref();
    let main = repository.and_then(|repository| repository.main.work_dir.as_deref());
    let Some(relative) = path.below(&context.top) else {
        return Vec::new();
    };
    let mut copies: Vec<PathBuf> = own
        .filter(|own| own.is_absolute())
        .into_iter()
        .chain(main)
        .filter(|top| top.is_dir() && refusal(Path::new(relative)).is_none())
        .filter_map(|top| std::path::absolute(top.join(relative)).ok())
        .collect();
    copies.dedup();
    copies
}
