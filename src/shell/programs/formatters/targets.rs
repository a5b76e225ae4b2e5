//! Finds the files that a formatter's arguments point it at.

use globset::{GlobBuilder, GlobMatcher};

use super::known::Known;
use super::options::takes_value;
use super::rewrite::Reach;
use super::text_of;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::entry::Body;
use crate::model::tree::{HOLE, PathScope};
use crate::model::world::World;
use crate::shell::context::FileContext;
use crate::shell::programs::ProgramCall;
use crate::shell::programs::marks::wildcards_to_holes;
use crate::shell::state::UNLISTED_FILES;

#[derive(Default)]
pub struct Targets {
    pub named: Vec<AbsPath>,
    /// They cover at least the files that the formatter searched. `searches` is more precise.
    pub scopes: Vec<PathScope>,
    searches: Vec<Search>,
}

/// How a formatter found files that it was not given by name.
enum Search {
    Folder(AbsPath),
    Pattern(GlobMatcher),
    /// A word that is not known, such as the output of another command.
    Unknown,
    /// eslint's `--ext` limits the files that it takes from a folder.
    FolderWithExtensions(AbsPath, String),
    /// Go's `./...`, which leaves out test data and vendored code.
    GoPackages(AbsPath),
    GoPackage(AbsPath),
    /// The Rust modules that are declared in the crates below this folder.
    RustModules(AbsPath, Reach),
}

impl Targets {
    pub(super) fn of(context: &impl FileContext, call: ProgramCall<'_>, known: Known) -> Self {
        let mut targets = Self::default();
        let world = context.world();
        if matches!(call.name, "cargo" | "dotnet") {
            // These find the project's top themselves, and their other words name packages.
            let top = match world.context.in_checkout(context.cwd()) {
                Some(_) => world.context.top.clone(),
                None => context.cwd().clone(),
            };
            targets.add_scope(top, known);
            targets.searches.push(cargo_search(context, call));
            return targets;
        }
        for word in operands(context, call, known) {
            targets.add(context, call, known, &word);
        }
        targets
    }

    fn add(&mut self, context: &impl FileContext, call: ProgramCall<'_>, known: Known, word: &str) {
        if word.contains(UNLISTED_FILES) {
            return;
        }
        let (world, path) = (context.world(), context.file(word));
        // A name such as `[id].tsx` is a file before it is a pattern.
        if context.entry(&path).exists() {
            // Given a file, rustfmt also formats the modules that it declares.
            if call.name == "rustfmt"
                && text_of(world, &path).is_some_and(|text| pattern!(r"\bmod \w+;").is_match(&text))
                && let Some(folder) = path.parent()
            {
                self.add_scope(folder.clone(), known);
                self.searches
                    .push(Search::RustModules(folder, Reach::Likely));
            }
            return self.named.push(path);
        }
        let searched = wildcards_to_holes(word);
        for word in &searched {
            let path = context.file(word);
            let entry = context.entry(&path);
            if entry.exists() {
                self.named.push(path);
            } else if entry.body != Body::Absent || world.is_folder(&path) != Some(false) {
                self.add_scope(path, known);
            }
        }
        let folder = context.file(searched.first().map_or(word, String::as_str));
        self.searches.push(match call.value("--ext") {
            _ if path.contains(HOLE) => Search::Unknown,
            _ if word.contains(['*', '?', '{']) => {
                let glob = GlobBuilder::new(&path).literal_separator(true).build();
                glob.map_or(Search::Unknown, |glob| {
                    Search::Pattern(glob.compile_matcher())
                })
            }
            _ if call.name == "go" && word.ends_with("...") => Search::GoPackages(folder),
            _ if call.name == "go" => Search::GoPackage(folder),
            Some(extensions) => Search::FolderWithExtensions(folder, extensions.to_owned()),
            None => Search::Folder(folder),
        });
    }

    fn add_scope(&mut self, path: AbsPath, known: Known) {
        self.scopes.push(PathScope {
            path,
            extensions: known.extensions,
            creates: false,
        });
    }

    pub fn covers(&self, path: &AbsPath) -> bool {
        self.named.contains(path) || self.scopes.iter().any(|scope| scope.covers(path))
    }

    /// Whether the formatter got to a file that `covers` includes.
    pub fn reach(&self, world: &World, path: &AbsPath) -> Reach {
        if self.named.contains(path) {
            return Reach::Sure;
        }
        let reaches = self.searches.iter().map(|search| search.reach(world, path));
        reaches.max().unwrap_or(Reach::Unlikely)
    }
}

impl Search {
    fn reach(&self, world: &World, path: &AbsPath) -> Reach {
        let is_found = match self {
            Self::Unknown => return Reach::Likely,
            Self::RustModules(folder, reach)
                if path.is_within(folder) && is_rust_module(world, path) =>
            {
                return *reach;
            }
            Self::RustModules(..) => false,
            Self::Folder(folder) => path.is_within(folder),
            Self::Pattern(glob) => glob.is_match(&**path),
            Self::FolderWithExtensions(folder, extensions) => {
                let mut extensions = extensions.split([',', '.']);
                path.is_within(folder) && extensions.any(|own| own == path.extension())
            }
            Self::GoPackages(folder) => path
                .below(folder)
                .is_some_and(|rest| !pattern!(r"(?:^|/)(?:testdata/|vendor/|[._])").is_match(rest)),
            Self::GoPackage(folder) => path.parent().as_ref() == Some(folder),
        };
        if is_found {
            Reach::Sure
        } else {
            Reach::Unlikely
        }
    }
}

/// The words that name files or folders, or the default for a call that has none.
fn operands(context: &impl FileContext, call: ProgramCall<'_>, known: Known) -> Vec<String> {
    let is_value = |at: usize| at > 0 && takes_value(known, &call.arguments[at - 1]);
    let words = call.arguments.iter().enumerate();
    let words = words.filter(|(at, word)| !word.starts_with(['-', '+', '!']) && !is_value(*at));
    let may_be_a_path = |word: &&String| {
        let path = context.file(word);
        !word.bytes().all(|byte| byte.is_ascii_alphanumeric())
            || context.entry(&path).exists()
            || context.world().is_folder(&path) == Some(true)
    };
    let subcommands = known.command.matches(' ').count() + usize::from(call.name == "biome");
    let named: Vec<String> = words
        .map(|(_, word)| word)
        .skip(subcommands)
        .filter(may_be_a_path)
        .cloned()
        .collect();
    match call.name {
        // Without a path these read their input.
        "gofmt" | "gofumpt" | "goimports" | "prettier" | "rustfmt" | "black" | "dos2unix"
            if call.words().next().is_none() =>
        {
            Vec::new()
        }
        _ if named.is_empty() => vec![".".to_owned()],
        _ => named,
    }
}

/// `cargo fmt` takes the package of the current folder, or the workspace if that is its root.
fn cargo_search(context: &impl FileContext, call: ProgramCall<'_>) -> Search {
    let (world, cwd) = (context.world(), context.cwd());
    let package = std::iter::once(cwd.clone())
        .chain(cwd.ancestors())
        .find(|folder| world.get(&folder.join("Cargo.toml")).exists());
    match package {
        Some(_) if call.has(["-p", "--package"]) => Search::RustModules(cwd.clone(), Reach::Likely),
        Some(package) if package != world.context.top && call.has("--all") => {
            Search::RustModules(world.context.top.clone(), Reach::Likely)
        }
        Some(package) => Search::RustModules(package, Reach::Sure),
        None => Search::RustModules(cwd.clone(), Reach::Likely),
    }
}

/// Whether a Rust file is the root of a crate, or a module that a file beside or above it declares.
fn is_rust_module(world: &World, path: &AbsPath) -> bool {
    let module = match (path.name(), path.parent()) {
        ("mod.rs", Some(folder)) => folder,
        _ => AbsPath::new(path.trim_end_matches(".rs")),
    };
    let Some(folder) = module.parent() else {
        return false;
    };
    let declaration = format!("mod {};", module.name());
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|name| folder.join(name));
    let mut parents = parents
        .into_iter()
        .chain([AbsPath::new(&format!("{folder}.rs"))]);
    matches!(module.name(), "lib" | "main" | "build")
        || matches!(folder.name(), "tests" | "examples" | "benches" | "bin")
        || parents
            .any(|parent| text_of(world, &parent).is_some_and(|text| text.contains(&declaration)))
}
