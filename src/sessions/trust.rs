//! Whether the client will first ask if the user trusts a folder.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::bootstrap::config_variable;
use super::files::read_json;
use crate::base::home::{ClaudeDir, user_home};

/// The one part of the client's `.claude.json` that is read.
#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    projects: HashMap<String, ProjectConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProjectConfig {
    #[serde(default)]
    has_trust_dialog_accepted: bool,
}

/// True if the client's settings can be read, and trust neither `cwd` nor a folder above it.
pub(super) fn may_ask(claude: &ClaudeDir, cwd: &str) -> bool {
    let folder = config_variable(claude)
        .map(Path::to_owned)
        .or_else(|| user_home().ok());
    let config = folder.and_then(|folder| read_json::<Config>(&folder.join(".claude.json")).ok());
    config.is_some_and(|config| {
        let mut trusted = config
            .projects
            .iter()
            .filter(|(_, project)| project.has_trust_dialog_accepted);
        !trusted.any(|(folder, _)| Path::new(cwd).starts_with(folder))
    })
}
