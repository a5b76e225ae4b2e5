//! Counts how well shell commands were interpreted, for the report and the published figures.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct ShellStats {
    /// The shell calls that changed a file of the project, or may have.
    pub calls: Vec<ShellCall>,
    /// Whole sightings and hashes that matched an interpreted file.
    pub confirmed: usize,
    /// The interpreted files that a later sighting proved wrong.
    pub contradicted: Vec<Contradiction>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Contradiction {
    pub path: String,
    /// The call that showed it.
    pub call: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ShellCall {
    pub call: String,
    /// A doubt that it raised; `None` if all that it did was interpreted.
    pub doubt: Option<String>,
}
