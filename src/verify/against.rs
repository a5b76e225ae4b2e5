//! Another version of the project to compare with: a folder, or a commit.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::base::error::hinted;
use crate::base::writer::{Existing, Writer};
use crate::git::object::Id;
use crate::git::repository::Repository;

pub enum Baseline {
    Folder(Writer),
    Commit(Box<Repository>, Id),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    Same,
    Differs,
    NotThere,
}

impl Baseline {
    /// `name` as a folder, else as a revision in the first of `repositories` that has it.
    pub fn find(name: &str, repositories: &[&Path]) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self::Folder(Writer::open(Path::new(name))?));
        }
        let in_repository = |path: &&Path| {
            let repository = Repository::open(path, &[] as &[&Path]).ok()?;
            let asked = repository.main.git().args([
                "rev-parse",
                "--verify",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ]);
            let commit = Id::parse(&asked.text().ok()?)?;
            Some(Self::Commit(Box::new(repository), commit))
        };
        repositories.iter().find_map(in_repository).ok_or_else(|| {
            hinted(
                format!("{name} is neither a folder nor a commit that could be found"),
                "name its repository with --repo",
            )
        })
    }

    pub(super) fn compare(&self, path: &str, own: &[u8]) -> Comparison {
        let is_same = match self {
            Self::Folder(folder) => {
                folder
                    .existing(path)
                    .ok()
                    .flatten()
                    .map(|existing| match existing {
                        Existing::File { bytes, .. } => bytes == own,
                        Existing::Link(target) => target.as_os_str().as_encoded_bytes() == own,
                        Existing::Other => false,
                    })
            }
            Self::Commit(repository, commit) => repository
                .entry(*commit, path)
                .map(|(_, blob)| repository.blob(blob).is_some_and(|bytes| bytes == own)),
        };
        is_same.map_or(Comparison::NotThere, |is_same| {
            if is_same {
                Comparison::Same
            } else {
                Comparison::Differs
            }
        })
    }
}
