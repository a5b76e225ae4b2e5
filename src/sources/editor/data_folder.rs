//! Finds where editors keep their data. New forks keep appearing, so the layout counts and not
//! the name.

use std::path::{Path, PathBuf};

use crate::base::home::{user_home, variable};
use crate::base::paths::{AbsPath, Platform, Project};
use crate::base::text::pattern;
use crate::sources::uri::Uri;

#[derive(Clone, Debug)]
pub struct DataFolder {
    /// The editor's name, as in `Code` or `Cursor`.
    pub editor: String,
    /// The folder that holds `History`. It is usually called `User`.
    user: PathBuf,
    /// It is on the remote side of SSH, WSL or a container, and the editor runs elsewhere.
    is_remote_side: bool,
}

impl DataFolder {
    pub fn under_home() -> Vec<Self> {
        let Ok(home) = user_home() else {
            return Vec::new();
        };
        let mut parents = vec![
            variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")),
            variable("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share")),
            variable("APPDATA").unwrap_or_else(|| home.join("AppData/Roaming")),
            home.join("Library/Application Support"),
        ];
        let flatpaks = children(&home.join(".var/app"));
        parents.extend(flatpaks.iter().map(|flatpak| flatpak.join("config")));
        let mut folders: Vec<PathBuf> = parents.iter().flat_map(|it| children(it)).collect();
        let servers = children(&home).into_iter().filter(|it| is_server(it));
        folders.extend(servers.map(|server| server.join("data")));
        let users = folders.iter().map(|folder| folder.join("User"));
        users.filter_map(Self::at).collect()
    }

    /// `path` may be the editor's folder, or any folder from there down to `History`.
    pub fn named(path: &Path) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        let above = path.parent().filter(|_| path.ends_with("History"));
        [path.join("User"), path.join("data/User"), path.clone()]
            .into_iter()
            .chain(above.map(Path::to_owned))
            .find_map(Self::at)
    }

    fn at(user: PathBuf) -> Option<Self> {
        let is_layout = |folder: &&Path| folder.ends_with("User") || folder.ends_with("data");
        let own = user.ancestors().find(|folder| !is_layout(folder))?;
        let folder = Self {
            editor: name_of(own).trim_start_matches('.').to_owned(),
            is_remote_side: is_server(own),
            user: user.clone(),
        };
        let has_data =
            || folder.history().is_dir() || folder.backups().iter().any(|backups| backups.is_dir());
        (user.is_dir() && has_data()).then_some(folder)
    }

    pub(super) fn history(&self) -> PathBuf {
        self.user.join("History")
    }

    /// Where unsaved buffers may be: under `User` in a browser, and beside it on the desktop.
    pub(super) fn backups(&self) -> Vec<PathBuf> {
        let beside = self.user.parent().filter(|_| self.user.ends_with("User"));
        let parents = [self.user.as_path()].into_iter().chain(beside);
        parents.map(|parent| parent.join("Backups")).collect()
    }

    /// Whether a URI in this folder means a file on the machine that holds the folder.
    pub(super) fn is_local(&self, uri: &Uri<'_>) -> bool {
        match uri.scheme {
            "file" => !self.is_remote_side && uri.authority.is_empty(),
            // A desktop names another machine as `ssh-remote+host` or `wsl+Ubuntu`. A browser
            // gives the address of the server that wrote this folder.
            "vscode-remote" => {
                self.is_remote_side || !pattern!(r"\+|%2[Bb]").is_match(uri.authority)
            }
            _ => false,
        }
    }

    /// The project's file that a URI in this folder stands for.
    pub(super) fn file_of(&self, uri: &str, project: &Project) -> Option<AbsPath> {
        let uri = Uri::parse(uri).filter(|uri| self.is_local(uri))?;
        project_file(&uri.path, project)
    }
}

/// `path` as a file of the project. Git's own, such as a commit message, are none.
pub(super) fn project_file(path: &str, project: &Project) -> Option<AbsPath> {
    let file = project.resolve(path, &project.root, Platform::of(&project.spelled));
    let mut names = project.relative(&file)?.split('/');
    let is_plain = names.all(|name| !name.is_empty() && name != ".git");
    is_plain.then_some(file)
}

/// Whether it has a name such as `.vscode-server` or `.cursor-server`.
fn is_server(folder: &Path) -> bool {
    pattern!(r"^\..+-server(?:-\w+)?$").is_match(name_of(folder))
}

/// The last part of a path. It is empty if that is not UTF-8.
pub(super) fn name_of(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// What a folder holds, sorted. It is empty if the folder cannot be listed.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
