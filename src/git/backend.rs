//! Raw objects and refs: through git2, or through git for the formats that git2 cannot open.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use git2::{ObjectType, Odb, Oid};

use super::object::{Format, Id, Kind};
use super::runner::Git;
use crate::error::hinted;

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
                let ask = |flag: &str| Git::at(path).args(["rev-parse", "--path-format=absolute", flag]).text();
                let git_dir = ask("--git-common-dir")
                    .with_context(|| format!("cannot open {}: {}", path.display(), error.message()))?;
                let format = if ask("--show-object-format")? == "sha256" { Format::Sha256 } else { Format::Sha1 };
                (git_dir.into(), ask("--show-toplevel").ok().map(PathBuf::from), format, None)
            }
        };
        let tidy = |path: PathBuf| path.components().collect::<PathBuf>();
        let objects = git_dir.join("objects").to_str().filter(|_| format == Format::Sha1).and_then(|folder| {
            let objects = Odb::new().ok()?;
            objects.add_disk_alternate(folder).ok().map(|()| objects)
        });
        Ok(Self { git_dir: tidy(git_dir), work_dir: work_dir.map(tidy), format, library, objects })
    }

    pub fn git(&self) -> Git {
        Git::at(&self.git_dir).arg("--git-dir=.")
    }

    fn library(&self) -> Option<MutexGuard<'_, git2::Repository>> {
        self.library.as_ref().map(|library| library.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn read(&self, id: Id, kind: Kind) -> Option<Vec<u8>> {
        match &self.objects {
            Some(objects) => {
                let object = objects.read(Oid::from_bytes(id.as_bytes()).ok()?).ok()?;
                (kind_of(object.kind()) == Some(kind)).then(|| object.data().to_vec())
            }
            None => self.git().args(["cat-file", kind.name(), &id.to_string()]).run().ok(),
        }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        match &self.objects {
            Some(objects) => Some(objects.read_header(Oid::from_bytes(id.as_bytes()).ok()?).ok()?.0),
            None => self.git().args(["cat-file", "-s", &id.to_string()]).text().ok()?.parse().ok(),
        }
    }

    /// The one object whose id starts with these hexadecimal digits.
    pub fn expand(&self, digits: &str) -> Option<Id> {
        if digits.len() < 4 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        match &self.objects {
            Some(objects) => Some(id_of(objects.exists_prefix(Oid::from_str(digits).ok()?, digits.len()).ok()?)),
            None => Id::parse(&self.git().args(["rev-parse", &format!("--disambiguate={digits}")]).text().ok()?),
        }
    }

    /// Every object, reachable or not. `None` if there are more than `most`.
    pub fn all_objects(&self, most: usize) -> Option<Vec<(Id, Kind)>> {
        let Some(objects) = &self.objects else {
            let listing = self
                .git()
                .args(["cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)"])
                .text()
                .ok()?;
            let entry = |line: &str| line.split_once(' ').and_then(|(id, kind)| Id::parse(id).zip(Kind::named(kind)));
            return Some(listing.lines().filter_map(entry).collect::<Vec<_>>()).filter(|all| all.len() <= most);
        };
        let mut ids = Vec::new();
        let keep = |id: &Oid| {
            ids.push(*id);
            ids.len() <= most
        };
        objects.foreach(keep).ok()?;
        ids.sort_unstable();
        ids.dedup();
        Some(ids.into_iter().filter_map(|id| Some((id_of(id), kind_of(objects.read_header(id).ok()?.1)?))).collect())
    }

    /// Each ref's commit, by full name.
    pub fn refs(&self) -> BTreeMap<String, Id> {
        if let Some(library) = self.library() {
            let tip = |found: git2::Reference<'_>| {
                Some((found.name().ok()?.to_owned(), id_of(found.peel_to_commit().ok()?.id())))
            };
            return library.references().into_iter().flatten().flatten().filter_map(tip).collect();
        }
        let listing = self
            .git()
            .args(["for-each-ref", "--format=%(refname) %(*objectname) %(objectname)"])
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
            Some(library) => Some(library.find_reference(name).ok()?.symbolic_target().ok()??.to_owned()),
            None => self.git().args(["symbolic-ref", "-q", "--", name]).text().ok(),
        }
    }

    /// Oldest first. `name` is a full ref name.
    pub fn reflog(&self, name: &str) -> Vec<ReflogEntry> {
        // git2 creates the log of a ref that has none.
        let has_log = || git2::Reference::is_valid_name(name) && self.git_dir.join("logs").join(name).is_file();
        let mut entries: Vec<ReflogEntry> = match self.library() {
            Some(library) => {
                let entry = |entry: git2::ReflogEntry<'_>| ReflogEntry {
                    id: id_of(entry.id_new()),
                    seconds: entry.committer().when().seconds(),
                    message: String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into_owned(),
                };
                has_log()
                    .then(|| library.reflog(name).ok())
                    .flatten()
                    .map(|log| log.iter().map(entry).collect())
                    .unwrap_or_default()
            }
            None => {
                let flags = [
                    "log",
                    "--walk-reflogs",
                    "--no-show-signature",
                    "--date=unix",
                    "--format=%H %gd %gs",
                    "--end-of-options",
                    name,
                    "--",
                ];
                let entry = |line: &str| {
                    let mut words = line.splitn(3, ' ');
                    let id = Id::parse(words.next()?)?;
                    let seconds = words.next()?.rsplit_once('{')?.1.trim_end_matches('}').parse().ok()?;
                    Some(ReflogEntry { id, seconds, message: words.next().unwrap_or_default().to_owned() })
                };
                self.git().args(flags).text().unwrap_or_default().lines().filter_map(entry).collect()
            }
        };
        entries.reverse();
        entries
    }

    pub fn config(&self, key: &str) -> Option<String> {
        match self.library() {
            Some(library) => library.config().ok()?.get_string(key).ok(),
            None => self.git().args(["config", "--get", key]).text().ok(),
        }
    }

    pub fn write(&self, kind: Kind, bytes: &[u8]) -> Result<()> {
        let written = match self.library() {
            Some(library) => {
                let kind = ObjectType::from_str(kind.name()).unwrap_or(ObjectType::Blob);
                library
                    .odb()
                    .and_then(|objects| objects.write(kind, bytes))
                    .map(drop)
                    .map_err(|error| anyhow::anyhow!("{}", error.message()))
            }
            None => self
                .git()
                .args(["hash-object", "-w", "--no-filters", "--stdin", "-t", kind.name()])
                .input(bytes)
                .run()
                .map(drop),
        };
        written.map_err(|error| {
            hinted(
                format!("cannot write to {}: {error:#}", self.git_dir.display()),
                "check its free space and permissions",
            )
        })
    }

    /// Fails if the ref exists, so it can never move one.
    pub fn create_ref(&self, name: &str, id: Id, message: &str) -> Result<()> {
        let created = match self.library() {
            Some(library) => Oid::from_bytes(id.as_bytes())
                .and_then(|id| library.reference(name, id, false, message).map(drop))
                .map_err(|error| anyhow::anyhow!("{}", error.message())),
            None => self.git().args(["update-ref", "-m", message, "--", name, &id.to_string(), ""]).run().map(drop),
        };
        created.map_err(|error| {
            hinted(
                format!("cannot create {name}: {error:#}"),
                "choose another name, and check that you can write to the repository",
            )
        })
    }
}

fn id_of(id: Oid) -> Id {
    Id::from_bytes(id.as_bytes())
}

fn kind_of(kind: ObjectType) -> Option<Kind> {
    Kind::named(kind.str())
}
