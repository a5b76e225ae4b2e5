//! Tells git-ignored paths from untracked ones.

use crate::base::paths::RealPath;
use std::fs::FileType;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::disk;
use super::raw_path::RawPath;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Sensitive,
    Insensitive,
}

/// The ignore patterns of one folder, which take precedence over its parent's. They are compiled
/// when first needed.
pub(super) struct IgnoreRules {
    parent: Option<Arc<IgnoreRules>>,
    folder: RawPath,
    file: PathBuf,
    case: Case,
    patterns: OnceLock<Gitignore>,
}

impl IgnoreRules {
    /// `files` apply to the whole tree. Later ones win.
    pub fn from_files(files: impl IntoIterator<Item = PathBuf>, case: Case) -> Arc<Self> {
        let none = Self {
            parent: None,
            folder: RawPath::default(),
            file: PathBuf::new(),
            case,
            patterns: OnceLock::new(),
        };
        // Unlike a .gitignore, these may be links.
        let files = files.into_iter().filter_map(|file| file.real_path().ok());
        files.fold(Arc::new(none), |rules, file| {
            rules.with(RawPath::default(), file)
        })
    }

    pub fn with(self: &Arc<Self>, folder: RawPath, file: PathBuf) -> Arc<Self> {
        let parent = Some(Arc::clone(self));
        Arc::new(Self {
            parent,
            folder,
            file,
            case: self.case,
            patterns: OnceLock::new(),
        })
    }

    pub fn ignores(&self, path: &RawPath, file_type: FileType) -> bool {
        let mut verdicts = std::iter::successors(Some(self), |rules| rules.parent.as_deref())
            .filter_map(|rules| {
                let found = rules
                    .patterns()
                    .matched(path.below(&rules.folder)?.to_path(), file_type.is_dir());
                (!found.is_none()).then(|| found.is_ignore())
            });
        verdicts.next().unwrap_or(false)
    }

    /// A pattern that cannot be read ignores nothing, so more is saved.
    fn patterns(&self) -> &Gitignore {
        self.patterns.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            let _ = builder.case_insensitive(self.case == Case::Insensitive);
            let bytes = disk::read(&self.file).unwrap_or_default();
            for line in String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .lines()
            {
                // To git a brace is an ordinary character.
                let _ = builder.add_line(None, &line.replace('{', "\\{").replace('}', "\\}"));
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}
