//! What is known of one path.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::formatting::Formatter;
use super::fragments::Fragments;
use super::version_id::VersionId;
use crate::facts::Time;
use crate::facts::reason::Reason;
use crate::git::object::{Format, Id, Kind, mode};

/// Shared bytes that remember their git id.
#[derive(Clone, Debug)]
pub struct Blob(Arc<(Vec<u8>, OnceLock<Id>)>);

impl Blob {
    pub(super) fn with_id(bytes: Vec<u8>, id: Id) -> Self {
        Self(Arc::new((bytes, id.into())))
    }

    pub fn id(&self, format: Format) -> Id {
        *self.0.1.get_or_init(|| Id::of(format, Kind::Blob, self))
    }
}

impl<T: Into<Vec<u8>>> From<T> for Blob {
    fn from(bytes: T) -> Self {
        Self(Arc::new((bytes.into(), OnceLock::new())))
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.0
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Body {
    /// A file's content, or a link's target.
    Bytes(Blob),
    /// It exists, and its content is not known.
    ExistsUnread,
    Absent,
    /// Git does not have it and nothing showed it, so it is probably absent.
    NotInGit,
    /// Nothing is known, not even whether it exists.
    #[default]
    NoInformation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Plain,
    Executable,
    Link,
}

impl Mode {
    pub fn from_git(bits: u32) -> Self {
        match bits {
            mode::LINK => Self::Link,
            mode::EXECUTABLE => Self::Executable,
            _ => Self::Plain,
        }
    }

    pub fn executable_if(executable: bool) -> Self {
        if executable {
            Self::Executable
        } else {
            Self::Plain
        }
    }

    pub fn to_git(self) -> u32 {
        match self {
            Self::Plain => mode::PLAIN,
            Self::Executable => mode::EXECUTABLE,
            Self::Link => mode::LINK,
        }
    }
}

/// Where the bytes came from that later changes were applied to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// A Write, Edit or NotebookEdit call.
    #[default]
    Tool,
    /// The client's text of the file: Reads, attachments, or an Edit's copy of it.
    Sighting,
    Backup,
    Git,
    Shell,
    Disk,
}

/// Which properties of a file are a guess, because no record shows them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumed {
    pub line_endings: bool,
    pub mode: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    #[default]
    Other,
    /// A build with the `python` feature could have replayed it.
    NeedsPython,
    /// The command that made it, to run again.
    MadeBy(String),
    /// A package manager. `restore` holds the commands that make the file again, from the project's root.
    Packages {
        made_by: String,
        restore: Vec<String>,
    },
    /// A diff of our own making: it applies as git's did, but may be laid out differently.
    OwnDiff,
    /// `--run-formatters` could have run this formatter on it.
    FormatterNotRun(Formatter),
    /// We ran its formatter, but perhaps not quite as the session did.
    FormatterRan,
}

impl Cause {
    pub fn is_formatter(&self) -> bool {
        matches!(self, Self::FormatterNotRun(_) | Self::FormatterRan)
    }

    /// Whether a later doubt takes this one's place. A formatter's doubt is lifted more easily
    /// than others, so it must not hide one.
    fn gives_way_to(&self, later: &Self) -> bool {
        match self {
            Self::FormatterRan => true,
            Self::FormatterNotRun(_) => !later.is_formatter(),
            _ => false,
        }
    }
}

/// Why the modelled bytes of a file may not be the real ones.
#[derive(Debug)]
pub struct Doubt {
    pub reason: Reason,
    pub cause: Cause,
    pub time: Time,
    /// Shows whether the doubt arose before or after a version of a file.
    pub version: VersionId,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub body: Body,
    pub mode: Mode,
    pub doubt: Option<Arc<Doubt>>,
    /// The lines seen since the doubt arose, or of a file that was never seen whole.
    pub fragments: Option<Arc<Fragments>>,
    pub source: Source,
    pub assumed: Assumed,
    /// Only commands that may have changed many files have doubted it, and none of them named it.
    pub doubted_in_bulk: bool,
    /// Some of its bytes come from interpreting a command.
    pub interpreted: bool,
    /// A hash or a whole sighting matched after its last change.
    pub confirmed: bool,
    /// Changes whenever the real file did or may have, and not when we only learn more about it.
    pub version: VersionId,
}

impl Entry {
    pub fn of(body: Body) -> Self {
        Self {
            body,
            ..Self::default()
        }
    }

    pub fn bytes(&self) -> Option<&Blob> {
        match &self.body {
            Body::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Its bytes, if no doubt is left about them.
    pub fn sure_bytes(&self) -> Option<&Blob> {
        self.bytes().filter(|_| self.doubt.is_none())
    }

    /// The formatter that `--run-formatters` would run on it, if that is its only doubt.
    pub fn awaited_formatter(&self) -> Option<Formatter> {
        match self.doubt.as_ref()?.cause {
            Cause::FormatterNotRun(formatter) if self.bytes().is_some() => Some(formatter),
            _ => None,
        }
    }

    /// Whether the only doubt is that we may have formatted it otherwise than the session did.
    pub fn was_formatted_by_us(&self) -> bool {
        let doubt = self.doubt.as_ref();
        doubt.is_some_and(|doubt| doubt.cause == Cause::FormatterRan)
    }

    pub fn exists(&self) -> bool {
        matches!(self.body, Body::Bytes(_) | Body::ExistsUnread)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.body, Body::Absent | Body::NotInGit)
    }

    /// Whether both stand for the same real content.
    pub fn same_as(&self, other: &Self) -> bool {
        let alike = (self.is_absent() && other.is_absent())
            || (self.body == other.body && self.mode == other.mode);
        match (self.version, other.version) {
            (VersionId::ORIGINAL, VersionId::ORIGINAL) => {
                alike || self.body == Body::NoInformation || other.body == Body::NoInformation
            }
            (own, others) => {
                own == others
                    || (alike
                        && self.doubt.is_none()
                        && other.doubt.is_none()
                        && (self.bytes().is_some() || self.is_absent()))
            }
        }
    }

    /// Whether both hold the same changed version, with no doubt about it.
    pub fn is_same_sure_version(&self, other: &Self) -> bool {
        self.version.is_changed()
            && self.version == other.version
            && self.mode == other.mode
            && self.sure_bytes().is_some()
            && self.sure_bytes() == other.sure_bytes()
    }

    /// The same file after something may have changed it.
    pub fn doubted(&self, doubt: &Arc<Doubt>) -> Self {
        // Lines seen of a file that has no bytes are all that the user can get, so they stay.
        let fragments = self
            .fragments
            .as_ref()
            .filter(|_| self.bytes().is_none())
            .map(Fragments::outdated);
        let body = if self.is_absent() {
            Body::NoInformation
        } else {
            self.body.clone()
        };
        let doubt = self
            .doubt
            .clone()
            .filter(|old| self.exists() && !old.cause.gives_way_to(&doubt.cause))
            .or_else(|| Some(doubt.clone()));
        Self {
            body,
            doubt,
            fragments,
            confirmed: false,
            doubted_in_bulk: false,
            version: VersionId::next(),
            ..self.clone()
        }
    }

    /// The same file once a hash or a whole sighting has matched.
    pub fn confirmed(&self) -> Self {
        Self {
            doubt: None,
            fragments: None,
            confirmed: true,
            ..self.clone()
        }
    }
}
