//! `ccrecover promote`.

use crate::base::text::count;
use crate::sessions::promote::promote;
use crate::sessions::scan::DEFAULT_GRACE;
use anyhow::Result;

use crate::cli::ui::{BOLD, Ui};
use crate::cli::wording::{ccrecover, mention_if_gone, resume, short};
use crate::cli::{Common, Outcome};

/// Turn an interrupted subagent into a session that you can resume
///
/// The session has the agent's whole context. The agent's own transcript is not changed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover promote afbfadb8bdaf9737a
  ccrecover promote backup/agent-afbfadb8bdaf9737a.jsonl")]
pub struct Args {
    /// The agent's id, the start of it, or its transcript
    agent: String,
    /// Refuse an agent that was active this recently, since it may still be running
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_GRACE)]
    grace: u64,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let promotion = promote(&common.claude_dir()?, &args.agent, args.grace)?;
    if let [first, ..] = promotion.damaged_lines[..] {
        let lines = count(promotion.damaged_lines.len(), "damaged line");
        ui.warn(format!(
            "left out what could not be read of {lines}, starting at line {first}"
        ));
    }
    if ui.json {
        ui.document(&promotion)?;
        return Ok(Outcome::Whole);
    }
    let (agent, session) = (short(&promotion.agent), short(&promotion.session));
    let messages = count(promotion.messages, "message");
    ui.styled(&[(
        BOLD,
        &format!("Agent {agent} is now session {session}, with its {messages}"),
    )]);
    ui.line("");
    mention_if_gone(Some(&promotion.cwd), common, ui);
    ui.line("Resume it, and tell it to go on:");
    ui.command(&resume(common, &promotion.session, Some(&promotion.cwd))?);
    if let Some(run) = &promotion.run {
        ui.line("Once it has finished, give its result back to its workflow:");
        ui.command(&ccrecover(
            common,
            &["splice", run, "--agent", agent, "--from", session],
        ));
    }
    Ok(Outcome::Whole)
}
