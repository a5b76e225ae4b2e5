//! Everything that ccrecover writes goes through here.

pub mod deliver;
mod plan;
pub mod receipt;
pub mod writer;

/// Whether the owner may run a file. Never, where the system has no such bit.
pub fn is_executable(metadata: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    {
        let _ = metadata;
        false
    }
}
