//! Every limit on input, in one place. `docs/limits.md` explains them to users.

const MIB: usize = 1024 * 1024;

/// One transcript record. The longest seen in real transcripts is 13 MB.
pub const RECORD_BYTES: usize = 64 * MIB;

/// A shell command that is parsed to see whether it destroys work. A longer one is split into words.
pub const INSPECTED_COMMAND_BYTES: usize = MIB;
/// Commands inside commands, as in `sudo bash -c '…'`. Anything deeper counts as destructive.
pub const INSPECTED_COMMAND_DEPTH: usize = 8;

/// One git-ignored file that salvage keeps unasked.
pub const IGNORED_FILE_BYTES: u64 = 4 * MIB as u64;
/// All the git-ignored files of one worktree that salvage keeps unasked, by size and by number.
pub const IGNORED_TOTAL_BYTES: u64 = 64 * MIB as u64;
pub const IGNORED_FILES: usize = 2_000;
/// One file in a bundle's patches. Git holds it in memory; a larger one is saved all the same.
pub const PATCHED_FILE_BYTES: u64 = 16 * MIB as u64;
/// Repositories inside repositories.
pub const NESTED_REPOSITORIES: usize = 16;
/// A receipt, manifest, index, settings file or other record that salvage and guard read whole.
pub const METADATA_BYTES: u64 = 512 * MIB as u64;
/// What a bundle's archive may unpack to, by size and by number of files, and one header in it.
pub const ARCHIVE_BYTES: u64 = 256 * 1024 * MIB as u64;
pub const ARCHIVE_FILES: usize = 2_000_000;
pub const ARCHIVE_HEADER_BYTES: u64 = MIB as u64;

/// The files that one of guard's snapshots copies. The largest ones are left out first.
pub const SNAPSHOT_BYTES: u64 = 512 * MIB as u64;
/// All of guard's snapshots, by size and by age. The last ones of a vanished worktree are exempt.
pub const SNAPSHOT_STORE_BYTES: u64 = 2048 * MIB as u64;
pub const SNAPSHOT_DAYS: i64 = 14;

/// A registry entry, an agent's or a run's summary, a workflow script, or a result given to `splice`.
pub const SIDE_FILE_BYTES: usize = 16 * MIB;

/// The brief of a reopened session. It is one argument, and Windows allows 32 KiB for them all.
pub const BRIEF_BYTES: usize = 24 * 1024;
