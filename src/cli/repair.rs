//! `ccrecover repair`.

use crate::base::text::{count, grouped};
use crate::sessions::repair::{Forks, Repair, RepairMode, repair};
use anyhow::Result;

use crate::cli::ui::{BOLD, Ui};
use crate::cli::wording::{ccrecover, mention_if_gone, path_to_paste, resume, short};
use crate::cli::{Common, Outcome};

/// Repair a damaged transcript, so that a resume remembers all of it
///
/// One unreadable line makes Claude Code silently forget everything before it. The session keeps its id, and the
/// original is kept.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover repair e196be31 --dry-run
  ccrecover repair e196be31")]
pub struct Args {
    /// The session's id, the start of it, or its transcript
    session: String,
    /// Show how much a resume would lose, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also bring back the messages that a fork left behind, such as those before a /rewind
    #[arg(long)]
    join_forks: bool,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let mode = if args.dry_run {
        RepairMode::DryRun
    } else {
        RepairMode::Apply
    };
    let forks = if args.join_forks {
        Forks::Join
    } else {
        Forks::Keep
    };
    let repair = repair(&common.claude_dir()?, &args.session, mode, forks)?;
    if ui.json {
        ui.document(&repair)?;
        return Ok(Outcome::Whole);
    }
    ui.styled(&[(BOLD, &headline(&repair))]);
    match &repair.damaged_lines[..] {
        [] => {}
        [only] => ui.line(format!(
            "The unreadable part of line {only} cannot be brought back."
        )),
        [first, rest @ ..] => {
            ui.line(format!(
                "The unreadable parts of line {first} and {} more cannot be brought back.",
                rest.len()
            ));
        }
    }
    ui.line("");
    if repair.skipped_by_forks > 0 {
        ui.line(format!(
            "The conversation went on from an earlier message, so a resume skips {}.",
            count(repair.skipped_by_forks, "message")
        ));
        ui.line("That is what /rewind does. If you did not go back on purpose, bring them back:");
        ui.command(&ccrecover(
            common,
            &["repair", &args.session, "--join-forks"],
        ));
        ui.line("");
    }
    if repair.needed && args.dry_run {
        ui.line("To repair it, keeping the original:");
        let words = ["repair", &args.session]
            .into_iter()
            .chain(args.join_forks.then_some("--join-forks"));
        ui.command(&ccrecover(common, &words.collect::<Vec<_>>()));
        return Ok(Outcome::Whole);
    }
    if let Some(original) = &repair.original {
        let transcript = path_to_paste(&repair.transcript);
        ui.line("The original is kept. To undo this, before you resume:");
        match repair.from_archive {
            true => ui.command(&format!("rm {transcript}")),
            false => ui.command(&format!("cp {} {transcript}", path_to_paste(original))),
        }
        ui.line("");
    }
    mention_if_gone(repair.cwd.as_deref(), common, ui);
    ui.line("To resume it:");
    ui.command(&resume(common, &repair.session, repair.cwd.as_deref())?);
    Ok(Outcome::Whole)
}

fn headline(repair: &Repair) -> String {
    let (id, messages, lost) = (
        short(&repair.session),
        count(repair.messages, "message"),
        grouped(repair.lost),
    );
    match (repair.original.is_some(), repair.lost) {
        (false, _) if repair.from_archive => {
            format!("Session {id} and its {messages} are only in guard's archive")
        }
        (true, _) if repair.from_archive => {
            format!("Restored session {id} and its {messages} from guard's archive")
        }
        (false, 0) if repair.skipped_by_forks > 0 => format!(
            "A resume of session {id} loads {messages} and skips {}",
            grouped(repair.skipped_by_forks)
        ),
        (false, 0) => format!("A resume of session {id} loads its {messages} and loses none"),
        (false, _) => format!("A resume of session {id} would forget {lost} of its {messages}"),
        (true, 0) => format!("Repaired session {id}: a resume loads its {messages}"),
        (true, _) => {
            format!("Repaired session {id}: a resume loads its {messages}, {lost} more than before")
        }
    }
}
