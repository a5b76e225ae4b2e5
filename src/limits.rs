//! Every limit on input, in one place. `docs/limits.md` explains them to users.

const MIB: usize = 1024 * 1024;

/// One transcript record. The longest seen in real transcripts is 13 MB.
pub const RECORD_BYTES: usize = 64 * MIB;
