//! Tells from a rollout's raw bytes whether a search should replay its project.

use std::io;

use serde_json::Value;

use super::discover::{self, Rollout};
use super::reader::prompt_in;
use super::session::text;
use crate::sources::claude::transcript::hits::{CallHit, FoundPrompt, Hits, RawPattern};
use crate::sources::claude::transcript::lines;

impl Rollout {
    /// The calls and the prompts that `pattern` matches.
    pub fn hits(&self, pattern: &RawPattern) -> io::Result<Hits> {
        let mut hits = Hits::default();
        if !pattern.is_in_stream(discover::open(&self.path)?)? {
            return Ok(hits);
        }
        let cwd = self.first_cwd().unwrap_or_default();
        lines::read(discover::open(&self.path)?, |_, line| {
            if pattern.is_in(line)
                && let Ok(record) = serde_json::from_str::<Value>(line)
            {
                self.add_hit(&record, &cwd, &mut hits);
            }
            true
        })?;
        Ok(hits)
    }

    fn add_hit(&self, record: &Value, cwd: &str, hits: &mut Hits) {
        let payload = &record["payload"];
        let payload = payload.get("item").unwrap_or(payload);
        if let Some(prompt) = prompt_in(payload) {
            return hits.prompts.push(FoundPrompt {
                cwd: cwd.to_owned(),
                session: self.id.clone(),
                time: text(&record["timestamp"]).parse().unwrap_or_default(),
                text: prompt,
            });
        }
        let is_in_request = match text(&payload["type"]) {
            "function_call" | "custom_tool_call" | "local_shell_call" => true,
            "FileChange" | "patch_apply_end" => true,
            "function_call_output" | "custom_tool_call_output" => false,
            "CommandExecution" | "exec_command_end" => false,
            _ => return,
        };
        hits.calls.insert(CallHit {
            cwd: cwd.to_owned(),
            file: None,
            is_in_request,
        });
    }
}
