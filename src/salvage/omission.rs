//! Why a path was left out of a bundle.

use std::fmt;

use super::format::Omission;
use super::raw_path::RawPath;

/// A receipt stores the wording, so it is part of the bundle format.
pub(super) enum OmitReason {
    IgnoredAndLarge,
    IgnoredPastLimit,
    IgnoredBuildFolder,
    SpecialFile,
    LinkNamedLikeGit { target: RawPath },
    SiblingWorktree,
    NestedTooDeep,
    TooLargeForSnapshot,
}

impl fmt::Display for OmitReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::IgnoredAndLarge => "ignored and large",
            Self::IgnoredPastLimit => "ignored, past the limit on ignored files",
            Self::IgnoredBuildFolder => "ignored build or dependency folder",
            Self::SpecialFile => "a FIFO, socket or device",
            Self::LinkNamedLikeGit { target } => {
                return write!(formatter, "a link to {target}, named like or inside a .git");
            }
            Self::SiblingWorktree => "another worktree of this repository",
            Self::NestedTooDeep => "nested too deep",
            Self::TooLargeForSnapshot => "too large for a snapshot",
        })
    }
}

impl Omission {
    pub(super) fn new(path: RawPath, reason: &OmitReason) -> Self {
        Self {
            path,
            reason: reason.to_string(),
        }
    }

    fn is(&self, reason: &OmitReason) -> bool {
        self.reason == reason.to_string()
    }

    /// Whether it is a git-ignored path that cannot simply be built again.
    pub(super) fn may_be_work(&self) -> bool {
        self.is(&OmitReason::IgnoredAndLarge) || self.is(&OmitReason::IgnoredPastLimit)
    }

    /// Whether it is a git-ignored path, which keeping all ignored files would have saved.
    pub fn is_ignored(&self) -> bool {
        self.may_be_work() || self.is(&OmitReason::IgnoredBuildFolder)
    }
}
