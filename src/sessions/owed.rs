//! The kinds of work that a session can leave unfinished.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Owed {
    UnansweredCall {
        tool: String,
        subject: String,
    },
    NoReply,
    ApiError {
        error: String,
    },
    QueuedPrompt {
        prompt: String,
    },
    BackgroundTask {
        id: String,
        command: String,
    },
    Agent {
        id: String,
        description: String,
    },
    /// It finished, but its parent never heard.
    AgentResult {
        id: String,
        description: String,
    },
    Run {
        id: String,
        name: String,
    },
}

impl fmt::Display for Owed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnansweredCall { tool, subject } => {
                write!(formatter, "interrupted during {tool}: {subject}")
            }
            Self::NoReply => formatter.write_str("interrupted before Claude replied"),
            Self::ApiError { error } if error.starts_with("rate_limit") => {
                write!(formatter, "hit a usage limit ({error})")
            }
            Self::ApiError { error } => write!(formatter, "stopped by an API error ({error})"),
            Self::QueuedPrompt { prompt } => write!(formatter, "queued prompt: {prompt}"),
            Self::BackgroundTask { command, .. } => {
                write!(formatter, "background command: {command}")
            }
            Self::Agent { id, description } => {
                write!(formatter, "unfinished agent {id}: {description}")
            }
            Self::AgentResult { id, description } => {
                write!(formatter, "unread result of agent {id}: {description}")
            }
            Self::Run { id, name } => write!(formatter, "unfinished workflow {name} ({id})"),
        }
    }
}
