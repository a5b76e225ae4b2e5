//! Raw objects and refs: through git2, or through git for the formats that git2 cannot open.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use git2::{ObjectType, Odb, Oid};

use super::batch::Batch;
use super::object::{Format, Id, Kind};
use super::runner::Git;
use crate::base::error::hinted;

#[derive(Clone, Debug)]
pub struct ReflogEntry {
    pub id: Id,
    pub seconds: i64,
    pub message: String,
}

pub struct Backend {
    /// The directory that all its worktrees share.
    pub git_dir: PathBuf,
    pub work_dir: Option<PathBuf>,
    pub format: Format,
    library: Option<Mutex<git2::Repository>>,
    /// git2 reads SHA-1 objects even where it cannot read the refs.
    objects: Option<Odb<'static>>,
    batch: Batch,
}

impl Backend {
    /// The repository that holds `path`.
    pub fn open(path: &Path) -> Result<Self> {
        let (git_dir, work_dir, format, library) = match git2::Repository::discover(path) {
            Ok(found) => (
                found.commondir().to_owned(),
                found.workdir().map(Path::to_owned),
                Format::Sha1,
                Some(Mutex::new(found)),
            ),
            Err(error) if error.code() == git2::ErrorCode::NotFound => {
                return Err(hinted(
                    format!("{} is not in a git repository", path.display()),
                    "give --repo a checkout or a .git directory",
                ));
            }
            Err(error) => {
                let ask = |flag: &str| {
                    Git::at(path)
                        .args(["rev-parse", "--path-format=absolute", flag])
                        .text()
                };
                let git_dir = ask("--git-common-dir").with_context(|| {
                    format!("cannot open {}: {}", path.display(), error.message())
                })?;
                let format = if ask("--show-object-format")? == "sha256" {
                    Format::Sha256
                } else {
                    Format::Sha1
                };
                (
                    git_dir.into(),
                    ask("--show-toplevel").ok().map(PathBuf::from),
                    format,
                    None,
                )
            }
        };
        let tidy = |path: PathBuf| path.components().collect::<PathBuf>();
        let objects = git_dir
            .join("objects")
            .to_str()
            .filter(|_| format == Format::Sha1)
            .and_then(|folder| {
                let objects = Odb::new().ok()?;
                objects.add_disk_alternate(folder).ok().map(|()| objects)
            });
        Ok(Self {
            git_dir: tidy(git_dir),
            work_dir: work_dir.map(tidy),
            format,
            library,
            objects,
            batch: Batch::default(),
        })
    }

    pub fn git(&self) -> Git {
        Git::at(&self.git_dir).arg("--git-dir=.")
    }

    pub(super) fn library(&self) -> Option<MutexGuard<'_, git2::Repository>> {
        self.library
            .as_ref()
            .map(|library| library.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn read(&self, id: Id, kind: Kind) -> Option<Vec<u8>> {
        match &self.objects {
            Some(_) if id.as_bytes().len() != 20 => None,
            Some(objects) => {
                let object = objects.read(Oid::from_bytes(id.as_bytes()).ok()?).ok()?;
                (kind_of(object.kind()) == Some(kind)).then(|| object.data().to_vec())
            }
            None => self
                .batch
                .read(|| self.git(), id)
                .filter(|found| found.0 == kind)
                .map(|found| found.1),
        }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        match &self.objects {
            Some(objects) => Some(
                objects
                    .read_header(Oid::from_bytes(id.as_bytes()).ok()?)
                    .ok()?
                    .0,
            ),
            None => self.batch.size(|| self.git(), id),
        }
    }

    /// The one object whose id starts with these hexadecimal digits.
    pub fn expand(&self, digits: &str) -> Option<Id> {
        if digits.len() < 4 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        match &self.objects {
            Some(objects) => Some(id_of(
                objects
                    .exists_prefix(Oid::from_str(digits).ok()?, digits.len())
                    .ok()?,
            )),
            None => Id::parse(
                &self
                    .git()
                    .args(["rev-parse", &format!("--disambiguate={digits}")])
                    .text()
                    .ok()?,
            ),
        }
    }

    /// Every object, reachable or not. `None` if there are more than `most`.
    pub fn all_objects(&self, most: usize) -> Option<Vec<(Id, Kind)>> {
        let Some(objects) = &self.objects else {
            let listing = self
                .git()
                .args([
                    "cat-file",
                    "--batch-all-objects",
                    "--batch-check=%(objectname) %(objecttype)",
                ])
                .text()
                .ok()?;
            let entry = |line: &str| {
                line.split_once(' ')
                    .and_then(|(id, kind)| Id::parse(id).zip(Kind::named(kind)))
            };
            return Some(listing.lines().filter_map(entry).collect::<Vec<_>>())
                .filter(|all| all.len() <= most);
        };
        let mut ids = Vec::new();
        let keep = |id: &Oid| {
            ids.push(*id);
            ids.len() <= most
        };
        objects.foreach(keep).ok()?;
        ids.sort_unstable();
        ids.dedup();
        Some(
            ids.into_iter()
                .filter_map(|id| Some((id_of(id), kind_of(objects.read_header(id).ok()?.1)?)))
                .collect(),
        )
    }

    /// Each ref's commit, or whatever else it points to, by full name.
    pub fn refs(&self) -> BTreeMap<String, Id> {
        if let Some(library) = self.library() {
            let tip = |found: git2::Reference<'_>| {
                let id = found
                    .peel_to_commit()
                    .map(|commit| commit.id())
                    .ok()
                    .or(found.target())?;
                Some((found.name().ok()?.to_owned(), id_of(id)))
            };
            return library
                .references()
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(tip)
                .collect();
        }
        let listing = self
            .git()
            .args([
                "for-each-ref",
                "--format=%(refname) %(*objectname) %(objectname)",
            ])
            .text()
            .unwrap_or_default();
        let entry = |line: &str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.to_owned(), Id::parse(words.next()?)?))
        };
        listing.lines().filter_map(entry).collect()
    }

    /// The ref that a symbolic one names.
    pub fn target_of(&self, name: &str) -> Option<String> {
        match self.library() {
            Some(library) => Some(
                library
                    .find_reference(name)
                    .ok()?
                    .symbolic_target()
                    .ok()??
                    .to_owned(),
            ),
            None => self
                .git()
                .args(["symbolic-ref", "-q", "--", name])
                .text()
                .ok(),
        }
    }

    /// What a ref points to now.
    pub fn resolve(&self, name: &str) -> Option<Id> {
        match self.library() {
            Some(library) => library.refname_to_id(name).ok().map(id_of),
            None => Id::parse(
                &self
                    .git()
                    .args(["show-ref", "--verify", "--hash", "--", name])
                    .text()
                    .ok()?,
            ),
        }
    }

    pub fn has_reftable(&self) -> bool {
        self.git_dir.join("reftable/tables.list").exists()
    }

    /// Oldest first. `name` is a full ref name, or `worktrees/NAME/HEAD`.
    pub fn reflog(&self, name: &str) -> Vec<ReflogEntry> {
        if name.split('/').any(|part| matches!(part, "" | "..")) {
            return Vec::new();
        }
        let (folder, name) = match name
            .strip_suffix("/HEAD")
            .filter(|folder| folder.starts_with("worktrees/"))
        {
            Some(folder) => (self.git_dir.join(folder), "HEAD"),
            None => (self.git_dir.clone(), name),
        };
        if self.has_reftable() {
            let flags = [
                "--git-dir=.",
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--date=unix",
                "--format=%H %gd %gs",
            ];
            let entry = |line: &str| {
                let mut words = line.splitn(3, ' ');
                let id = Id::parse(words.next()?)?;
                let seconds = words
                    .next()?
                    .rsplit_once('{')?
                    .1
                    .trim_end_matches('}')
                    .parse()
                    .ok()?;
                Some(ReflogEntry {
                    id,
                    seconds,
                    message: words.next().unwrap_or_default().to_owned(),
                })
            };
            let listing = Git::at(&folder)
                .args(flags)
                .args(["--end-of-options", name, "--"])
                .text();
            return listing
                .unwrap_or_default()
                .lines()
                .rev()
                .filter_map(entry)
                .collect();
        }
        // Read by hand, since git2 creates the log of a ref that has none.
        let entry = |line: &str| {
            let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
            let (id, seconds) = (
                Id::parse(fields.split(' ').nth(1)?)?,
                fields.rsplit(' ').nth(1)?.parse().ok()?,
            );
            Some(ReflogEntry {
                id,
                seconds,
                message: message.to_owned(),
            })
        };
        let text = std::fs::read(folder.join("logs").join(name)).unwrap_or_default();
        String::from_utf8_lossy(&text)
            .lines()
            .filter_map(entry)
            .collect()
    }

    pub fn config(&self, key: &str) -> Option<String> {
        match self.library() {
            Some(library) => library.config().ok()?.get_string(key).ok(),
            None => self.git().args(["config", "--get", key]).text().ok(),
        }
    }
}

fn id_of(id: Oid) -> Id {
    Id::from_bytes(id.as_bytes())
}

fn kind_of(kind: ObjectType) -> Option<Kind> {
    Kind::named(kind.str())
}
