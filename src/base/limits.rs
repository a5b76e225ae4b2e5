//! Every limit on input, in one place. `docs/limits.md` explains them to users.

const MIB: usize = 1024 * 1024;

/// One transcript record. The longest seen in real transcripts is 13 MB.
pub const RECORD_BYTES: usize = 64 * MIB;
/// Damaged places that are listed one by one for a transcript. Later ones count once between two
/// records.
pub const DAMAGED_PLACES: usize = 1_000;

/// A shell command that is parsed to see whether it destroys work. A longer one is split into
/// words.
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

/// A registry entry, an agent's or a run's summary, a workflow script, or a result given to
/// `splice`.
pub const SIDE_FILE_BYTES: usize = 16 * MIB;

/// The projects that one scan checks for lost work, and the size of their recent transcripts.
pub const SCANNED_PROJECTS: usize = 12;
pub const SCANNED_TRANSCRIPT_BYTES: u64 = 256 * MIB as u64;
/// If the scanned sessions are larger than that, projects that were idle this long are not checked.
pub const SCANNED_IDLE_DAYS: i64 = 7;

/// The brief of a reopened session. It is one argument, and Windows allows 32 KiB for them all.
pub const BRIEF_BYTES: usize = 24 * 1024;

/// Events that a replay keeps in memory. The rest wait in a temporary file.
pub const TIMELINE_MEMORY_BYTES: usize = 16 * MIB;
/// Each of a replay's caches of what git holds.
pub const CACHE_BYTES: usize = 8 * MIB;
/// One replayed file, and one value or stream in an interpreted command.
pub const FILE_BYTES: usize = 32 * MIB;
/// Everything that one interpreted command writes.
pub const COMMAND_WRITTEN_BYTES: usize = 96 * MIB;
/// The text of a command or script that is interpreted, and how deeply it may nest.
pub const SCRIPT_BYTES: usize = 4 * MIB;
pub const SCRIPT_DEPTH: usize = 48;
/// Simple commands that one recorded command may run, and words that one of them may have.
pub const COMMAND_STEPS: usize = 20_000;
pub const COMMAND_WORDS: usize = 100_000;
/// The work that one recorded command may cause, over all its execution paths. A unit is about a
/// microsecond, but it is counted and not timed. One tool or Python script gets half of what is left.
pub const COMMAND_WORK: usize = 20_000_000;
/// A last resort against work that is not counted. It is far above what `COMMAND_WORK` takes.
pub const COMMAND_SECONDS: u64 = 300;
/// Execution paths that are tried for a command that branches on something unknown.
pub const COMMAND_EXECUTION_PATHS: usize = 32;
/// The project's own modules that are read for one Python script.
pub const PYTHON_MODULES: usize = 64;
/// A Python script's memory.
#[cfg(feature = "python")]
pub const PYTHON_BYTES: usize = 192 * MIB;
/// One run of a formatter under `--run-formatters`.
pub const FORMATTER_SECONDS: u64 = 30;
/// Files that no session touched, and that one run of a formatter is given all the same.
pub const FORMATTED_FILES: usize = 1_000;
/// Guesses at a commit for each id of seven digits: a chance match stays below 1 in 10,000.
pub const GUESSES_PER_SHORT_ID: usize = 26_000;
/// Pairs of a removed and an added file that a patch compares to find a rename with changes.
pub const RENAME_PAIRS: usize = 2_500;
/// Commits that are walked for other versions of one file.
pub const HISTORY_COMMITS: usize = 2_000;
/// Objects in a repository that a replay searches for unreachable ones. `locate` has no such limit.
pub const SURVEYED_OBJECTS: usize = 300_000;
/// How long a file that only an editor's history shows is taken to have lasted after its last save.
pub const EDITOR_SAVE_DAYS: i64 = 30;
