//! Counts of how well interpretation did, for the receipt and the published figures.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// Shell calls that changed a file or raised a doubt.
    pub changing: usize,
    /// Those of them that raised no doubt.
    pub interpreted: usize,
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
