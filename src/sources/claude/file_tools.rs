//! Claude Code's Write, Edit and NotebookEdit, as each release that may have made a call behaves.

use super::client::Client;
use super::{approved_sed, edit, filesystem_server, hooks, notebook, notice};
use crate::facts::{
    CallContext, CallKind, CellEdit, Edit, ExternalChange, Replacement, Substitution, Write,
};
use crate::sources::file_tools::{ConfiguredHook, Edited, FileTools, Misfit, Rewritten, Written};

pub struct ClaudeFileTools;

fn is_mcp_tool(call: &CallContext) -> bool {
    matches!(&call.kind, CallKind::Tool(name) if name.starts_with("mcp__"))
}

impl FileTools for ClaudeFileTools {
    fn write(&self, call: &CallContext, old: &[u8], write: &Write) -> Written {
        if is_mcp_tool(call) {
            return Written {
                bytes: write.content.clone().into_bytes(),
                ambiguous: false,
                may_copy_line_endings: false,
            };
        }
        let clients = Client::of(&call.client_version);
        let mut results = clients.iter().map(|client| client.write(write, old));
        let bytes = results.next().unwrap_or_default();
        Written {
            ambiguous: results.any(|other| other != bytes),
            may_copy_line_endings: clients.contains(&Client::Early),
            bytes,
        }
    }

    fn edit(&self, call: &CallContext, old: &[u8], edit: &Edit) -> Result<Edited, Misfit> {
        if is_mcp_tool(call) {
            return filesystem_server::edit(old, edit);
        }
        edit::apply(old, edit, Client::of(&call.client_version))
    }

    fn replace(&self, call: &CallContext, text: &str, replacement: &Replacement) -> Option<String> {
        edit::replace(text, replacement, Client::of(&call.client_version)[0]).ok()
    }

    fn edit_cell(&self, call: &CallContext, old: &[u8], edit: &CellEdit) -> Option<Rewritten> {
        let clients = Client::of(&call.client_version).iter();
        let mut results = clients.filter_map(|&client| notebook::apply(old, edit, client));
        let mut first = results.next()?;
        first.ambiguous = first.ambiguous || results.any(|other| other.text != first.text);
        Some(first)
    }

    fn substitute(&self, old: &[u8], substitution: &Substitution) -> Option<Vec<u8>> {
        approved_sed::apply(old, substitution)
    }

    fn has_hash(&self, bytes: &[u8], hash: u64) -> bool {
        notice::has_hash(bytes, hash)
    }

    fn apply_external_change(&self, old: &str, change: &ExternalChange) -> Option<String> {
        notice::with_regions(old, change)
    }

    fn settings_files(&self) -> &'static [&'static str] {
        &[".claude/settings.json", ".claude/settings.local.json"]
    }

    fn hooks_after(&self, call: &CallContext, settings: &[Vec<u8>]) -> Vec<ConfiguredHook> {
        hooks::configured(&call.kind.to_string(), settings)
    }
}
