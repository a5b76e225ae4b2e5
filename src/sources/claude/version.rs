//! Compares releases of Claude Code.

/// The numbers that a version string begins with. A version without any is unknown, and sorts
/// first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientVersion(Vec<u32>);

impl ClientVersion {
    pub fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self(vec![major, minor, patch])
    }

    pub fn parse(text: &str) -> Self {
        let parts = text.split(['.', '-', ' ']);
        Self(parts.map_while(|part| part.parse().ok()).collect())
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }
}
