//! Applies one run of a formatter to the model: as new bytes if we may run it, and else as a doubt.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::base::limits::FORMATTED_FILES;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::{FileReason, FormatterCaveat, Reason};
use crate::model::entry::{Blob, Body, Cause, Doubt, Entry, Mode};
use crate::model::formatting::{Formatted, Formatter, Input, Invocation};
use crate::model::tree::{Base, PathScope, PendingDoubt, Tree};
use crate::model::world::World;

/// Whether a formatter got to a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    No,
    /// The file is doubted, and its bytes stay.
    Unlikely,
    /// The file is formatted, and a change to it is not exact.
    Likely,
    Sure,
}

#[derive(Clone)]
pub struct Rewrite<'a> {
    /// Why a file is in doubt if the formatter is not run on it.
    pub reason: Reason,
    /// `None` if we cannot run this formatter, or not with these flags.
    pub invocation: Option<Invocation>,
    pub named: Vec<AbsPath>,
    /// The folders and patterns that it searched for files.
    pub scopes: Vec<PathScope>,
    pub reach: &'a dyn Fn(&World, &AbsPath) -> Reach,
}

struct Reached {
    reach: Reach,
    found_in: Option<AbsPath>,
}

type Files = BTreeMap<AbsPath, Reached>;

impl Rewrite<'_> {
    pub fn apply(&self, world: &mut World) {
        let untouched = self.untouched_files(world);
        let has_recorded_version = untouched.is_some();
        let settings = self.settings_hash(world);
        let mut files = self.known_files(world, settings);
        files.extend(
            (untouched.into_iter().flatten())
                .filter(|(path, _)| !is_formatted(world, path, &world.get(path), settings)),
        );
        let formatter = self.invocation.as_ref().map(|run| run.formatter);
        let cause = formatter.map_or(Cause::Other, Cause::FormatterNotRun);
        let doubt = world.new_doubt(self.reason.clone(), cause);
        let run = self.run(world, &files).zip(formatter);
        let mut has_gaps = !has_recorded_version;
        for (path, reached) in &files {
            // Another version may restyle a file that was in order, so we take no such change.
            let is_taken = |bytes: &&Blob| {
                let entry = world.get(path);
                has_recorded_version
                    || reached.found_in.is_none()
                    || entry.bytes() == Some(bytes)
                    || is_work(world, path, &entry)
            };
            if let Some((formatted, formatter)) = &run
                && let Some(bytes) = formatted.files.get(path).filter(is_taken)
            {
                take_result(world, path, bytes, reached, formatted, *formatter);
                continue;
            }
            has_gaps = true;
            if let Some(bytes) = self.previewed(world, path, reached) {
                let entry = Entry {
                    body: Body::Bytes(bytes.into()),
                    ..world.get(path).doubted(&doubt)
                };
                world.change(path, entry);
            } else if reached.found_in.is_none() {
                world.doubt(path, &doubt);
            } else if world.work.changes.contains_key(path) {
                world.doubt_in_bulk(path, &doubt);
            }
        }
        if has_gaps {
            self.doubt_unloaded_files(world, &doubt);
        }
    }

    /// Notes that the formatter has worked on the files as they are now. It does not change its own
    /// output, so its next run skips each one that is still the same.
    pub fn remember(&self, world: &mut World) {
        let Some(settings) = self.settings_hash(world) else {
            return;
        };
        for (path, reached) in self.known_files(world, Some(settings)) {
            if reached.reach == Reach::Sure {
                let version = world.get(&path).version;
                world.formatted.insert_mut((path, settings), version);
            }
        }
    }

    fn previewed(&self, world: &World, path: &AbsPath, reached: &Reached) -> Option<Vec<u8>> {
        let invocation = self.invocation.as_ref();
        world.as_previewed(path, invocation.filter(|_| reached.reach >= Reach::Likely)?)
    }

    fn settings_hash(&self, world: &World) -> Option<u64> {
        Some(settings_hash(world, self.invocation.as_ref()?))
    }

    fn doubt_unloaded_files(&self, world: &mut World, doubt: &Arc<Doubt>) {
        for scope in &self.scopes {
            world.work.add_pending_doubt(PendingDoubt {
                scope: scope.clone(),
                doubt: doubt.clone(),
            });
        }
    }

    /// The named files, and those in the scopes that calls have shown or changed. Those that it
    /// has already formatted with these settings are left out.
    fn known_files(&self, world: &World, settings: Option<u64>) -> Files {
        let mut files = Files::new();
        for scope in &self.scopes {
            let folder = scope.folder();
            for (path, entry) in world.work.changes_in(&folder) {
                if !is_formatted(world, path, entry, settings) && scope.covers(path) {
                    self.add(world, path, Some(&folder), &mut files);
                }
            }
        }
        for path in &self.named {
            if !is_formatted(world, path, &world.get(path), settings) {
                self.add(world, path, None, &mut files);
            }
        }
        files
    }

    /// The other files in the scopes. They are formatted only by the very version that the session
    /// ran, since any other would restyle files that nobody touched.
    fn untouched_files(&self, world: &World) -> Option<Files> {
        let runner = world.context.formatters.as_ref()?;
        if self.scopes.is_empty()
            || world.work.base == Base::Unknown
            || !runner.has_recorded_version(world, self.invocation.as_ref()?)
        {
            return None;
        }
        let mut files = Files::new();
        for scope in &self.scopes {
            let folder = scope.folder();
            for path in world.work.files_in(&world.context, &folder) {
                let is_known = world.work.changes.contains_key(&path) || self.named.contains(&path);
                if !is_known && scope.covers(&path) {
                    self.add(world, &path, Some(&folder), &mut files);
                }
                if files.len() > FORMATTED_FILES {
                    return None;
                }
            }
        }
        Some(files)
    }

    fn add(&self, world: &World, path: &AbsPath, found_in: Option<&AbsPath>, files: &mut Files) {
        let entry = world.get(path);
        if !entry.exists() || entry.mode == Mode::Link {
            return;
        }
        let reach = (self.reach)(world, path);
        if reach != Reach::No {
            let found_in = found_in.cloned();
            files.insert(path.clone(), Reached { reach, found_in });
        }
    }

    fn run(&self, world: &World, files: &Files) -> Option<Formatted> {
        let runner = world.context.formatters.as_ref()?;
        let invocation = self.invocation.as_ref()?;
        let mut inputs = Vec::new();
        for (path, reached) in files {
            let entry = world.get(path);
            if let Some(bytes) = entry.bytes()
                && reached.reach >= Reach::Likely
                && world.context.in_checkout(path).is_some()
            {
                inputs.push(Input {
                    path: path.clone(),
                    bytes: bytes.clone(),
                    found_in: reached.found_in.clone(),
                });
            }
        }
        if inputs.is_empty() {
            return None;
        }
        runner.format(world, invocation, &inputs)
    }
}

fn is_formatted(world: &World, path: &AbsPath, entry: &Entry, settings: Option<u64>) -> bool {
    settings.and_then(|settings| world.formatted.get(&(path.clone(), settings)))
        == Some(&entry.version)
}

/// Whether the sessions changed the file, and did not merely look at it.
pub fn is_work(world: &World, path: &AbsPath, entry: &Entry) -> bool {
    let first = match world.first_seen.get(path) {
        Some(first) => first.clone(),
        None => Tree::of(world.work.base).get(&world.context, path),
    };
    entry.version.is_changed() && entry.body != first.body
}

fn take_result(
    world: &mut World,
    path: &AbsPath,
    bytes: &Blob,
    reached: &Reached,
    formatted: &Formatted,
    formatter: Formatter,
) {
    let old = world.get(path);
    let is_unchanged = old.bytes() == Some(bytes);
    let was_only_swept = old.doubt.is_none() || old.doubted_in_bulk;
    // This run makes up for an earlier one of the same formatter that passed the file over.
    let was_passed_over = old.awaited_formatter() == Some(formatter);
    let may_not_match_run = was_passed_over || (reached.reach != Reach::Sure && !is_unchanged);
    let caveat = formatted
        .caveat
        .or(may_not_match_run.then_some(FormatterCaveat::RunUnsure));
    if is_unchanged && caveat.is_none() {
        return;
    }
    let new_doubt = caveat.map(|caveat| {
        let release = formatted.release.clone();
        world.new_doubt(
            FileReason::Formatted { release, caveat },
            Cause::FormatterRan,
        )
    });
    let entry = Entry {
        body: Body::Bytes(bytes.clone()),
        doubt: old.doubt.clone().filter(|_| !was_passed_over).or(new_doubt),
        fragments: None,
        ..old
    };
    world.change(path, entry);
    if is_unchanged && reached.found_in.is_some() && was_only_swept {
        let entry = Entry {
            doubted_in_bulk: true,
            ..world.get(path)
        };
        world.set(path, entry);
    }
}

/// Changes when the flags do, or any file that may set a formatter's style or version.
fn settings_hash(world: &World, invocation: &Invocation) -> u64 {
    let names = pattern!(
        r"prettier|biome|eslint|ruff|rustfmt|editorconfig|gitignore|pyproject|^package\.json|lock\b"
    );
    let mut hasher = DefaultHasher::new();
    invocation.hash(&mut hasher);
    for (path, entry) in &world.work.changes {
        let is_given = invocation.config_options.iter().any(|(_, own)| own == path);
        if (is_given || names.is_match(path.name())) && is_work(world, path, entry) {
            path.hash(&mut hasher);
            match entry.bytes() {
                Some(bytes) => bytes[..].hash(&mut hasher),
                None => entry.version.hash(&mut hasher),
            }
        }
    }
    hasher.finish()
}
