//! Finds the file that a user means by a path, a bare name or a glob.

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{FileHistory, History};
use crate::base::error::hinted;
use crate::base::paths::{AbsPath, Platform};

pub struct FileName {
    pub typed: String,
    /// What it means as a path from the current directory.
    from_here: AbsPath,
    glob: GlobSet,
}

/// How well a file fits a name, from the best to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    FromRoot,
    FromHere,
    NameInProject,
    NameOutside,
}

impl FileName {
    pub fn new(typed: &str, from_here: AbsPath) -> Self {
        // A name that is no valid glob, such as one with an open bracket, can still match literally.
        let glob = globs(&[format!("**/{}", typed.trim_start_matches('/'))]);
        Self {
            typed: typed.to_owned(),
            from_here,
            glob: glob.unwrap_or_default(),
        }
    }

    pub fn matches(&self, path: &AbsPath) -> bool {
        let folder = path.strip_suffix(&self.typed);
        *path == self.from_here
            || folder.is_some_and(|folder| folder.ends_with('/'))
            || self.glob.is_match(&path[1..])
    }

    /// Text that the path of every matching file holds.
    pub fn required_text(&self) -> &str {
        let name = self.typed.trim_end_matches('/').rsplit(['/', '\\']).next();
        let before_choices = name.and_then(|name| name.split(['[', '{']).next());
        let parts = before_choices.unwrap_or_default().split(['*', '?']);
        parts.max_by_key(|part| part.len()).unwrap_or_default()
    }

    /// The files that fit it best.
    pub fn files_in<'h>(&self, history: &'h History) -> Vec<FileHistory<'h>> {
        let project = history.project();
        let platform = Platform::of(&project.spelled);
        let from_root = project.resolve(&self.typed, &project.root, platform);
        let fit = |file: &FileHistory<'_>| {
            if *file.path == from_root {
                Some(Fit::FromRoot)
            } else if *file.path == self.from_here {
                Some(Fit::FromHere)
            } else if !self.matches(file.path) {
                None
            } else if file.is_inside() {
                Some(Fit::NameInProject)
            } else {
                Some(Fit::NameOutside)
            }
        };
        let Some(best) = history.all_files().filter_map(|file| fit(&file)).min() else {
            return Vec::new();
        };
        let is_best = |file: &FileHistory<'_>| fit(file).is_some_and(|fit| fit == best);
        history.all_files().filter(is_best).collect()
    }
}

/// As in `.gitignore`: a pattern without a slash matches in any folder, and one that names a folder matches all in it.
pub fn globs(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let bare = pattern.trim_end_matches('/');
        let anchored = if bare.contains('/') {
            bare.trim_start_matches("./")
                .trim_start_matches('/')
                .to_owned()
        } else {
            format!("**/{bare}")
        };
        for form in [format!("{anchored}/**"), anchored] {
            let glob = GlobBuilder::new(&form).literal_separator(true).build();
            set.add(glob.map_err(|error| {
                hinted(
                    format!("{pattern} is not a glob: {}", error.kind()),
                    "write it as 'src/**/*.js'",
                )
            })?);
        }
    }
    Ok(set.build()?)
}
