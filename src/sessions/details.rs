//! What is known of a session beyond the `--json` report.

use super::Time;
use super::claims::Claims;
use super::liveness::ClientState;
use super::summary::Loss;

/// What the other steps need to know about a session, beyond the report.
#[derive(Default)]
pub(super) struct SessionDetails {
    pub client_state: Option<ClientState>,
    pub wrote: Time,
    pub started: Option<Time>,
    pub version: Option<String>,
    pub archived: bool,
    pub lost: usize,
    pub damaged_lines: Vec<u64>,
    pub losses: Vec<Loss>,
    /// The session's own first, then each agent's.
    pub claims: Vec<Claims>,
}

impl std::fmt::Debug for SessionDetails {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("SessionDetails")
            .finish_non_exhaustive()
    }
}
