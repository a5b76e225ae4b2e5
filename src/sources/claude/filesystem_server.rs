//! The tools of the reference filesystem MCP server. A user may give the server any name, so each
//! call is recognised by the tool's name and the exact form of its result.

use serde::Deserialize;
use serde_json::Value;

use super::edit::hunks_fit;
use super::other_tools::Effect;
use crate::base::limits::FILE_BYTES;
use crate::base::patch;
use crate::base::paths::is_absolute;
use crate::base::text::{pattern, shell_word};
use crate::facts::reason::FileReason;
use crate::facts::{Change, Edit, Fact, Replacement, Sighting, Write};
use crate::sources::file_tools::{Edited, Misfit};

/// The client cuts a longer result, or moves it to a file.
const LONGEST_SURELY_WHOLE_RESULT: usize = 40_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextEdit {
    old_text: String,
    new_text: String,
}

/// What a successful call did. `None` if it is not a call of this server.
pub fn effects(tool: &str, input: &Value, result: &str) -> Option<Vec<Effect>> {
    let name = tool.strip_prefix("mcp__")?.rsplit("__").next()?;
    let wrapped = serde_json::from_str::<Value>(result).ok();
    let unwrapped = wrapped
        .as_ref()
        .filter(|value| value.as_object().is_some_and(|fields| fields.len() == 1))
        .and_then(|value| value["content"].as_str());
    let text = unwrapped.unwrap_or(result);
    if name == "move_file" {
        let (from, to) = (input["source"].as_str()?, input["destination"].as_str()?);
        let is_ours = text == format!("Successfully moved {from} to {to}");
        let command = format!("mv -- {} {}", shell_word(from), shell_word(to));
        return (is_ours && is_absolute(from) && is_absolute(to))
            .then(|| vec![Effect::SameAsCommand(command)]);
    }
    let path = input["path"].as_str()?;
    let fact = match name {
        "write_file" if text == format!("Successfully wrote to {path}") => {
            Fact::Change(Change::Write(Write {
                content: input["content"].as_str()?.to_owned(),
                ..Write::default()
            }))
        }
        "edit_file" if input["dryRun"] == true => return Some(Vec::new()),
        "edit_file" => Fact::Change(Change::Edit(requested_edit(input, text)?)),
        // Other servers have tools of these names, but do not wrap the bare text in this way.
        "read_file" | "read_text_file" if input.as_object()?.len() == 1 && is_absolute(path) => {
            let is_whole = result.len() <= LONGEST_SURELY_WHOLE_RESULT;
            Fact::Saw(Sighting::Text(unwrapped.filter(|_| is_whole)?.to_owned()))
        }
        _ => return None,
    };
    let mut effects = vec![Effect::File(path.to_owned(), fact)];
    // A relative path starts from a folder that only the server's configuration names.
    if !is_absolute(path) {
        let tool = tool.to_owned();
        let doubt = Fact::Doubt(FileReason::GivenToTool { tool });
        effects.push(Effect::File(path.to_owned(), doubt));
    }
    Some(effects)
}

fn requested_edit(input: &Value, result: &str) -> Option<Edit> {
    let edits = Vec::<TextEdit>::deserialize(&input["edits"]).ok()?;
    if !pattern!(r"^```+diff\nIndex: ").is_match(result)
        || edits.iter().any(|edit| edit.old_text.is_empty())
    {
        return None;
    }
    let replacement = |edit: TextEdit| Replacement {
        old: edit.old_text.replace("\r\n", "\n"),
        new: edit.new_text.replace("\r\n", "\n"),
        ..Replacement::default()
    };
    Some(Edit {
        replacements: edits.into_iter().map(replacement).collect(),
        hunks: patch::parse(result).pop()?.hunks,
        ..Edit::default()
    })
}

/// The server turns CRLF into LF, and replaces the first match of each edit.
///
/// Its releases differ in how they match loosely, but its diff is exact. So the diff decides
/// wherever it fits.
pub fn edit(old: &[u8], edit: &Edit) -> Result<Edited, Misfit> {
    let mut text = String::from_utf8_lossy(old).replace("\r\n", "\n");
    let patched = patch::apply(text.as_bytes(), &edit.hunks, patch::Placement::Stated);
    let bytes = match patched {
        Some(bytes) => bytes,
        None => {
            for Replacement { old, new, .. } in &edit.replacements {
                let start = text.find(old).ok_or(Misfit::NotFound)?;
                text.replace_range(start..start + old.len(), new);
            }
            text.into_bytes()
        }
    };
    if bytes.len() > FILE_BYTES {
        return Err(Misfit::TooLarge);
    }
    Ok(Edited {
        fits_hunks: hunks_fit(old, &bytes, &edit.hunks),
        ambiguous: false,
        bytes,
    })
}
