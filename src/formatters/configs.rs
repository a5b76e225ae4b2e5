//! Gathers the configuration that a formatter reads.
//!
//! Data is taken from the replay, so that it is as it was at the time. A file that is code, or that
//! names code to load, is taken only from a commit that the repository has or from a surviving
//! checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::Problem;
use super::installed::{folders_up_to_top, surviving_copies};
use crate::base::limits::FILE_BYTES;
use crate::base::paths::{AbsPath, is_absolute};
use crate::base::text::pattern;
use crate::model::entry::{Body, Mode};
use crate::model::formatting::{Formatter, Input, Invocation};
use crate::model::tree::Base;
use crate::model::world::World;

#[rustfmt::skip]
const PRETTIER: &[&str] = &[
    "package.json", ".editorconfig", ".gitignore", ".prettierignore", ".prettierrc",
    ".prettierrc.json", ".prettierrc.yaml", ".prettierrc.yml", ".prettierrc.json5",
    ".prettierrc.toml", ".prettierrc.js", ".prettierrc.cjs", ".prettierrc.mjs", ".prettierrc.ts",
    "prettier.config.js", "prettier.config.cjs", "prettier.config.mjs", "prettier.config.ts",
    "prettier.config.mts",
];
#[rustfmt::skip]
const ESLINT: &[&str] = &[
    ".eslintignore", "tsconfig.json", "eslint.config.js", "eslint.config.mjs", "eslint.config.cjs",
    "eslint.config.ts", "eslint.config.mts", ".eslintrc", ".eslintrc.js", ".eslintrc.cjs",
    ".eslintrc.json", ".eslintrc.yaml", ".eslintrc.yml",
];
#[rustfmt::skip]
const BIOME: &[&str] = &[
    "biome.json", "biome.jsonc", "package.json", "tsconfig.json", ".editorconfig", ".gitignore",
];
const RUFF: &[&str] = &["ruff.toml", ".ruff.toml", "pyproject.toml", ".gitignore"];

fn names(formatter: Formatter) -> Vec<&'static str> {
    match formatter {
        Formatter::Prettier => PRETTIER.to_vec(),
        // Many projects run prettier as a rule of eslint.
        Formatter::Eslint => [ESLINT, PRETTIER].concat(),
        Formatter::Biome => BIOME.to_vec(),
        Formatter::RuffCheck | Formatter::RuffFormat => RUFF.to_vec(),
        Formatter::Black => vec!["pyproject.toml", ".gitignore"],
        Formatter::Rustfmt => vec!["rustfmt.toml", ".rustfmt.toml", "Cargo.toml"],
        Formatter::Goimports => vec!["go.mod", "go.sum"],
        Formatter::Gofmt => Vec::new(),
    }
}

pub struct Configs {
    pub files: BTreeMap<AbsPath, Vec<u8>>,
    /// Those that are code, each with where it comes from, in words for a person.
    pub code: Vec<String>,
    /// The files are known to be as they were when the session ran the formatter.
    pub is_sure: bool,
    pub hash: u64,
}

/// A copy of a file that the replay had no hand in.
struct TrustedCopy {
    bytes: Vec<u8>,
    place: String,
}

impl Configs {
    pub fn gather(
        world: &World,
        invocation: &Invocation,
        inputs: &[&Input],
    ) -> Result<Self, Problem> {
        let formatter = invocation.formatter;
        let parents: BTreeSet<AbsPath> = inputs
            .iter()
            .filter_map(|input| input.path.parent())
            .chain([invocation.folder.clone()])
            .collect();
        let folders: BTreeSet<AbsPath> = parents
            .iter()
            .flat_map(|folder| folders_up_to_top(world, folder))
            .collect();
        let mut configs = Self {
            files: BTreeMap::new(),
            code: Vec::new(),
            is_sure: true,
            hash: 0,
        };
        let names = names(formatter);
        for folder in &folders {
            for name in &names {
                configs.add(world, formatter, &folder.join(name), Role::ByName)?;
            }
        }
        for (flag, path) in &invocation.config_options {
            let role = match *flag {
                "--ignore-path" if path.ends_with("ignore") => Role::ByName,
                _ => Role::Settings,
            };
            configs.require(world, formatter, path, role)?;
        }
        // Without a base, a file that no call showed may have been there all the same.
        let top = &world.context.top;
        let could_miss_some = world.work.base == Base::Unknown
            && !names.is_empty()
            && surviving_copies(world, top).is_empty();
        configs.is_sure &= !could_miss_some;
        let mut hasher = DefaultHasher::new();
        configs.files.hash(&mut hasher);
        configs.hash = hasher.finish();
        Ok(configs)
    }

    fn require(
        &mut self,
        world: &World,
        formatter: Formatter,
        path: &AbsPath,
        role: Role,
    ) -> Result<(), Problem> {
        if world.context.in_checkout(path).is_some() {
            self.add(world, formatter, path, role)?;
        }
        match self.files.contains_key(path) {
            true => Ok(()),
            false => Err(Problem::ConfigNotAtHand(path.name().to_owned())),
        }
    }

    fn add(
        &mut self,
        world: &World,
        formatter: Formatter,
        path: &AbsPath,
        role: Role,
    ) -> Result<(), Problem> {
        let entry = world.get(path);
        if entry.is_absent() || (role == Role::ByName && self.files.contains_key(path)) {
            return Ok(());
        }
        let shown = path.below(&world.context.top).unwrap_or(path).to_owned();
        let needed_part = |bytes: &[u8]| needed_part(formatter, path, bytes);
        let replayed = entry.bytes().filter(|_| entry.mode != Mode::Link);
        let replayed = replayed.map(|bytes| needed_part(bytes));
        // A formatter that may have laid out a configuration has not changed its meaning.
        let is_doubted = entry
            .doubt
            .as_ref()
            .is_some_and(|doubt| !doubt.cause.is_formatter());
        self.is_sure &= !is_doubted || path.name() == "package.json";
        let bytes = match replayed {
            Some(bytes) if !is_code(formatter, path, &bytes, role) => bytes,
            _ => {
                let mut copies = trusted_copies(world, path);
                for copy in &mut copies {
                    copy.bytes = needed_part(&copy.bytes);
                }
                let is_same = |copy: &&TrustedCopy| Some(&copy.bytes) == replayed.as_ref();
                let Some(copy) = copies.iter().find(is_same).or(copies.first()) else {
                    return match entry.body {
                        Body::NoInformation => Ok(()),
                        _ if replayed.is_some() => Err(Problem::UntrustedCode(shown)),
                        _ => Err(Problem::ConfigNotAtHand(shown)),
                    };
                };
                self.is_sure &= is_same(&copy) || entry.body == Body::NoInformation;
                if is_code(formatter, path, &copy.bytes, role) {
                    self.code.push(format!("{shown} from {}", copy.place));
                }
                copy.bytes.clone()
            }
        };
        let extended = extended_files(formatter, path, &bytes)?;
        self.files.insert(path.clone(), bytes);
        extended
            .iter()
            .try_for_each(|path| self.require(world, formatter, path, Role::ByName))
    }
}

/// What tells a formatter how to read a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    ByName,
    /// A flag says that it holds the settings, whatever its name is.
    Settings,
}

fn trusted_copies(world: &World, path: &AbsPath) -> Vec<TrustedCopy> {
    let mut copies = Vec::new();
    for file in surviving_copies(world, path) {
        let is_small_file = file
            .metadata()
            .is_ok_and(|found| found.is_file() && found.len() <= FILE_BYTES as u64);
        if is_small_file && let Ok(bytes) = std::fs::read(&file) {
            let place = "the checkout".to_owned();
            copies.push(TrustedCopy { bytes, place });
        }
    }
    let in_commit = || {
        let (Base::Commit(commit), Some(repository)) = (world.work.base, &world.context.repository)
        else {
            return None;
        };
        let (bits, blob) = repository.entry(commit, world.context.in_checkout(path)?)?;
        Some(TrustedCopy {
            bytes: repository
                .blob(blob)
                .filter(|_| Mode::from_git(bits) != Mode::Link)?,
            place: format!("commit {}", commit.short()),
        })
    };
    copies.extend(in_commit());
    copies
}

/// Of a `package.json`, prettier and eslint get only their own settings. The rest could steer how
/// Node.js finds modules.
fn needed_part(formatter: Formatter, path: &AbsPath, bytes: &[u8]) -> Vec<u8> {
    let keys: &[&str] = match formatter {
        _ if path.name() != "package.json" => return bytes.to_vec(),
        Formatter::Prettier => &["type", "prettier"],
        Formatter::Eslint => &["type", "prettier", "eslintConfig"],
        _ => return bytes.to_vec(),
    };
    let mut manifest: serde_json::Map<String, Value> =
        serde_json::from_slice(bytes).unwrap_or_default();
    manifest.retain(|key, _| keys.contains(&key.as_str()));
    Value::Object(manifest).to_string().into_bytes()
}

/// Whether reading this file may make the formatter run code.
fn is_code(formatter: Formatter, path: &AbsPath, bytes: &[u8], role: Role) -> bool {
    let name = path.name();
    let is_script = pattern!(r"(?i)\.[cm]?[jt]s$").is_match(name);
    let holds_settings = role == Role::Settings
        || is_script
        || pattern!(r"(?i)^\.(?:prettier|eslint)rc|^package\.").is_match(name);
    if !matches!(formatter, Formatter::Prettier | Formatter::Eslint) || !holds_settings {
        return false;
    }
    let is_eslints = name.to_lowercase().contains("eslint")
        || (role == Role::Settings && formatter == Formatter::Eslint);
    let Ok(text) = str::from_utf8(bytes) else {
        return true;
    };
    let settings = match path.extension() {
        "toml" => toml::from_str::<Value>(text).ok(),
        _ => serde_json::from_str(text)
            .ok()
            .or_else(|| serde_norway::from_str(text).ok()),
    };
    // Settings that are a string name a module. An escape could spell any key.
    let is_plain = matches!(settings, Some(Value::Object(_) | Value::Null));
    let names_module =
        pattern!(r#"(?i)plugin|eslintConfig|\\|!!|"prettier":"|parser\W+[\w@-]*[./]"#);
    is_script || is_eslints || !is_plain || names_module.is_match(text)
}

/// The files in the project that a configuration of ruff or biome builds on.
fn extended_files(
    formatter: Formatter,
    path: &AbsPath,
    bytes: &[u8],
) -> Result<Vec<AbsPath>, Problem> {
    let setting = match formatter {
        Formatter::RuffCheck | Formatter::RuffFormat => {
            pattern!(r#"(?m)^[^#\n]*\bextend["']?\s*=([^#\n]*)"#)
        }
        Formatter::Biome if path.name().contains("biome") => {
            pattern!(r#""(?:extends|plugins)"\s*:\s*(\[[^\]]*\])"#)
        }
        _ => return Ok(Vec::new()),
    };
    let text = String::from_utf8_lossy(bytes);
    let mut files = Vec::new();
    for value in setting.captures_iter(&text) {
        for name in pattern!(r#"["']([^"']+)["']"#).captures_iter(&value[1]) {
            match path.parent() {
                // biome spells the project's root configuration `//`.
                _ if &name[1] == "//" => {}
                Some(folder) if !is_absolute(&name[1]) => files.push(folder.join(&name[1])),
                _ => return Err(Problem::ConfigNotAtHand(path.name().to_owned())),
            }
        }
    }
    Ok(files)
}
