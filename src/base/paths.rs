//! Paths as transcripts record them, perhaps on another machine and another system.

use std::borrow::Borrow;
use std::fmt;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An absolute path with `/`, and no `.`, `..` or trailing slash. `E:\a` is `/e/a`, as in Git Bash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AbsPath(Arc<str>);

impl AbsPath {
    /// A path that is taken to be absolute, in any system's spelling.
    pub fn new(text: &str) -> Self {
        if is_normal(text) {
            return Self(text.into());
        }
        let text = text.strip_prefix(r"\\?\").unwrap_or(text);
        let spelled = match text.as_bytes() {
            [drive, b':', ..] if is_windows(text) => {
                format!(
                    "/{}/{}",
                    drive.to_ascii_lowercase() as char,
                    text[2..].replace('\\', "/")
                )
            }
            _ if is_windows(text) => text.replace('\\', "/"),
            _ => text.to_owned(),
        };
        let mut parts: Vec<&str> = Vec::new();
        for part in spelled.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        let aliased = matches!(parts[..], ["private", "tmp" | "var" | "etc", ..]);
        Self(format!("/{}", parts[usize::from(aliased)..].join("/")).into())
    }

    pub fn join(&self, relative: &str) -> Self {
        Self::new(&[self, "/", relative].concat())
    }

    pub fn parent(&self) -> Option<Self> {
        let (parent, name) = self.split_name();
        (!name.is_empty()).then(|| Self(if parent.is_empty() { "/" } else { parent }.into()))
    }

    /// The folders above this path, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    pub fn name(&self) -> &str {
        self.split_name().1
    }

    fn split_name(&self) -> (&str, &str) {
        // Names are short, so a plain loop is quicker than `rsplit_once`.
        match self.bytes().rposition(|byte| byte == b'/') {
            Some(at) => (&self[..at], &self[at + 1..]),
            None => ("", self),
        }
    }

    pub fn extension(&self) -> &str {
        self.name()
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension)
    }

    /// The rest of this path below `folder`; empty for the folder itself.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.strip_prefix(folder.strip_suffix('/').unwrap_or(folder))?;
        if rest.is_empty() {
            Some(rest)
        } else {
            rest.strip_prefix('/')
        }
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// The home directory that this path suggests.
    pub fn home(&self) -> Option<Self> {
        let parts: Vec<&str> = self.split('/').skip(1).take(3).collect();
        let depth = match parts[..] {
            ["root", ..] => 1,
            ["home" | "Users", _, ..] => 2,
            [_, "Users", _] => 3,
            _ => return None,
        };
        Some(Self::new(&parts[..depth].join("/")))
    }
}

/// Whether `text` is spelled as an `AbsPath` is, which nearly every path is.
fn is_normal(text: &str) -> bool {
    let mut names = text.as_bytes().split(|&byte| byte == b'/').skip(1);
    text.starts_with('/')
        && !text.starts_with("/private/")
        && names.all(|name| !matches!(name, b"" | b"." | b".."))
}

impl Deref for AbsPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for AbsPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

pub fn is_windows(text: &str) -> bool {
    matches!(text.as_bytes(), [drive, b':'] | [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
        || text.starts_with(r"\\")
}

pub fn is_absolute(text: &str) -> bool {
    text.starts_with('/') || is_windows(text)
}

pub(crate) trait RealPath {
    /// Like `canonicalize`, but without the `\\?\` that Windows adds and that git and the client reject.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// Like `real_path`, for a path whose last parts may not exist.
pub(crate) fn resolve_on_disk(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            std::path::Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        resolved = resolved.real_path().unwrap_or(resolved);
    }
    Ok(resolved)
}

/// The system that a session ran on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Platform {
    Linux,
    MacOs,
    Windows,
}

const MACOS_FOLDERS: [&str; 7] = [
    "/Users/",
    "/private/",
    "/Volumes/",
    "/Applications/",
    "/Library/",
    "/opt/homebrew/",
    "/var/folders/",
];

impl Platform {
    /// A guess, for a record that does not name its platform.
    pub fn of(recorded_cwd: &str) -> Self {
        if is_windows(recorded_cwd) {
            Self::Windows
        } else if MACOS_FOLDERS
            .iter()
            .any(|start| recorded_cwd.starts_with(start))
        {
            Self::MacOs
        } else {
            Self::Linux
        }
    }
}

/// The directory to recover, and other places where the same project lived.
#[derive(Clone, Debug)]
pub struct Project {
    pub root: AbsPath,
    /// As the user or the transcript wrote it, for messages and commands.
    pub spelled: String,
    pub aliases: Vec<AbsPath>,
}

impl Project {
    pub fn new(spelled: &str) -> Self {
        Self {
            root: AbsPath::new(spelled),
            spelled: spelled.to_owned(),
            aliases: Vec::new(),
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &AbsPath> {
        std::iter::once(&self.root).chain(&self.aliases)
    }

    /// What `text` meant in the directory `cwd`, with any alias of the project turned into its
    /// root.
    pub fn resolve(&self, text: &str, cwd: &AbsPath, platform: Platform) -> AbsPath {
        let windows = platform == Platform::Windows;
        let slashed = if windows && !is_windows(text) {
            text.replace('\\', "/")
        } else {
            text.to_owned()
        };
        let in_home = slashed
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let path =
            match in_home.and_then(|rest| Some((rest, cwd.home().or_else(|| self.root.home())?))) {
                Some((rest, home)) => home.join(rest),
                None if is_absolute(&slashed) => AbsPath::new(&slashed),
                None => cwd.join(&slashed),
            };
        let holds = |place: &&AbsPath| {
            let Some((head, rest)) = path.split_at_checked(place.len()) else {
                return false;
            };
            let same = head == &***place
                || (platform != Platform::Linux && head.eq_ignore_ascii_case(place));
            same && (rest.is_empty() || rest.starts_with('/'))
        };
        match self.places().filter(holds).max_by_key(|place| place.len()) {
            Some(place) if !path.is_within(&self.root) || *place != self.root => {
                self.root.join(&path[place.len()..])
            }
            _ => path,
        }
    }

    /// The client's own worktree inside the project that holds `path`. It is a project of its own.
    pub fn inner_worktree(&self, path: &AbsPath) -> Option<AbsPath> {
        let name = path
            .below(&self.root)?
            .strip_prefix(".claude/worktrees/")?
            .split('/')
            .next()?;
        Some(self.root.join(".claude/worktrees").join(name))
    }

    /// The path relative to the root, if it belongs to the project.
    pub fn relative<'p>(&self, path: &'p AbsPath) -> Option<&'p str> {
        path.below(&self.root)
            .filter(|relative| !relative.starts_with(".claude/worktrees/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_windows_spelling_names_the_same_file() {
        let project = Project::new(r"E:\Work\shop");
        for text in [
            r"E:\Work\shop\src\a.js",
            "e:/work/SHOP/src/a.js",
            "/e/Work/shop/src/a.js",
            r"src\x\..\a.js",
        ] {
            assert_eq!(
                &*project.resolve(text, &project.root, Platform::Windows),
                "/e/Work/shop/src/a.js"
            );
        }
    }

    #[test]
    fn unix_paths_keep_case_and_backslashes() {
        let project = Project::new("/home/dev/shop");
        let resolve = |text| {
            project
                .resolve(text, &project.root, Platform::Linux)
                .to_string()
        };
        assert_eq!(resolve(r"a\b"), r"/home/dev/shop/a\b");
        assert_eq!(resolve("~/Shop/a"), "/home/dev/Shop/a");
        assert_eq!(resolve("../../../../private/tmp/x"), "/tmp/x");
    }

    #[test]
    fn a_sibling_with_a_longer_name_is_outside() {
        let project = Project::new("/home/dev/shop");
        assert_eq!(project.relative(&AbsPath::new("/home/dev/shop-v2/a")), None);
        assert_eq!(
            project.relative(&AbsPath::new("/home/dev/shop/.claude/worktrees/x/a")),
            None
        );
    }

    #[test]
    fn an_alias_inside_the_root_is_folded_into_it() {
        let mut project = Project::new("/r");
        project.aliases.push(AbsPath::new("/r/.claude/worktrees/x"));
        assert_eq!(
            &*project.resolve("/r/.claude/worktrees/x/a", &project.root, Platform::Linux),
            "/r/a"
        );
    }
}
