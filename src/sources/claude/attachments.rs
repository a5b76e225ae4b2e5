//! What the client attaches to a conversation by itself: files, notices, git's status and its system.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::environment::Described;
use super::json::lenient;
use super::reads;
use crate::base::text::pattern;
use crate::facts::{ExternalChange, GitStatus, Sighting};
use crate::git::output::commits_in;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: String,
    filename: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    snapshot: Option<&'a RawValue>,
    snippet: Option<String>,
    reread_entry: Option<Reread>,
    context: Option<SessionContext>,
    #[serde(rename = "toolUseID")]
    call: Option<String>,
    hook_event: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reread {
    content_hash: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionContext {
    git_status: Option<String>,
}

pub enum Attached {
    File(String, Sighting),
    Status(GitStatus),
    Environment(Described),
    /// A hook changed the file that the call with this id had just written.
    ChangedByHook(String),
}

pub fn read(body: &RawValue) -> Option<Attached> {
    let attachment: Attachment<'_> = lenient(body)?;
    match attachment.kind.as_str() {
        "file" => reads::structured(attachment.content?)
            .map(|(path, sighting)| Attached::File(path, sighting)),
        "edited_text_file" => {
            let mut notice = regions(&attachment.snippet.unwrap_or_default());
            notice.hash = attachment
                .reread_entry
                .and_then(|entry| u64::from_str_radix(&entry.content_hash?, 36).ok());
            Some(Attached::File(
                attachment.filename?,
                Sighting::ExternalChange(notice),
            ))
        }
        "hook_additional_context" if attachment.hook_event.as_deref() == Some("PostToolUse") => {
            // A redacted text, such as `[redacted]`, may have been that message.
            let says_so = pattern!(r"^PostToolUse hook modified |^[(\[<][\w ]{1,20}[)\]>]$");
            let texts: Vec<String> = lenient(attachment.content?)?;
            attachment
                .call
                .filter(|_| texts.iter().any(|text| says_so.is_match(text)))
                .map(Attached::ChangedByHook)
        }
        "environment" => lenient(attachment.snapshot?).map(Attached::Environment),
        "session_context" => Some(Attached::Status(git_status(
            &attachment.context?.git_status?,
        ))),
        _ => None,
    }
}

fn regions(snippet: &str) -> ExternalChange {
    let mut notice = ExternalChange {
        cut: snippet.is_empty(),
        ..ExternalChange::default()
    };
    let mut in_region = false;
    for line in snippet.split('\n') {
        match (reads::numbered(line), notice.regions.last_mut()) {
            (Some((_, text)), Some((_, region))) if in_region => *region += &format!("\n{text}"),
            (Some((number, text)), _) => notice.regions.push((number, text.to_owned())),
            (None, _) => notice.cut |= line.contains("truncated"),
        }
        in_region = reads::numbered(line).is_some();
    }
    notice
}

fn git_status(text: &str) -> GitStatus {
    let section = |title: &str| {
        text.split_once(title)
            .map(|(_, rest)| rest.split("\n\n").next().unwrap_or_default())
    };
    let status = section("\nStatus:\n");
    let is_entry = |line: &&str| *line != "(clean)" && !line.starts_with("...");
    GitStatus {
        user: section("\nGit user: ").map(str::to_owned),
        dirty: status
            .unwrap_or_default()
            .lines()
            .filter(is_entry)
            .map(str::to_owned)
            .collect(),
        dirty_whole: status.is_some_and(|status| !status.contains("(truncated")),
        log: commits_in(section("\nRecent commits:\n").unwrap_or_default()),
    }
}
