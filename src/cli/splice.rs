//! `ccrecover splice`.

use std::path::PathBuf;

use crate::base::text::{count, one_line};
use crate::sessions::splice::{self, ResultFormat, ResultSource, RunCalls, Splice};
use anyhow::{Context, Result};
use serde_json::Value;

use crate::cli::ui::{BOLD, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{
    self, ccrecover, cell, mention_if_gone, resume, screen_width, short, word,
};
use crate::cli::{Common, Outcome};

/// Give an interrupted workflow the result of a promoted agent
///
/// The result goes into a copy of the run, word for word. Resuming that copy does not run the agent again.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").required(true).args(["from", "result_file", "list"]),
    after_help = "Examples:
  ccrecover splice wf_052951ec-328 --list
  ccrecover splice wf_052951ec-328 --agent adea2556a6652ed71 --from 7e84ba36
  ccrecover splice wf_052951ec-328 --agent adea2556a6652ed71 --result-file findings.json"
)]
pub struct Args {
    /// The run's id, or the start of it
    run: String,
    /// The unfinished agent whose result this is
    #[arg(long, required_unless_present = "list", conflicts_with = "list")]
    agent: Option<String>,
    /// Take the final answer of this session, which `promote` made of the agent
    #[arg(long, value_name = "SESSION")]
    from: Option<String>,
    /// Take this file's content
    #[arg(long, value_name = "FILE")]
    result_file: Option<PathBuf>,
    /// Take the result as text or as structured data [default: a file that holds a JSON object or array is structured]
    #[arg(long = "as", value_name = "FORM", conflicts_with = "list")]
    form: Option<ResultFormat>,
    /// Show the run's calls and their results, and change nothing
    #[arg(long)]
    list: bool,
}

pub fn run(args: Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let claude = common.claude_dir()?;
    let Some(source) = args
        .from
        .map(ResultSource::Session)
        .or(args.result_file.map(ResultSource::File))
    else {
        let calls = splice::list(&claude, &args.run)?;
        match ui.json {
            true => ui.document(&calls)?,
            false => show_calls(&calls, common, ui),
        }
        return Ok(Outcome::Whole);
    };
    let splice = splice::splice(
        &claude,
        &args.run,
        &args.agent.context("--agent is missing")?,
        &source,
        args.form,
    )?;
    wording::warn(&splice.warnings, ui);
    match ui.json {
        true => ui.document(&splice)?,
        false => show(&splice, common, ui)?,
    }
    Ok(if splice.script.is_some() {
        Outcome::Whole
    } else {
        Outcome::Gaps
    })
}

fn show_calls(calls: &RunCalls, common: &Common, ui: &mut Ui) {
    let finished = calls.calls.iter().filter(|call| call.finished).count();
    let (run, agents) = (&calls.run, count(calls.calls.len(), "agent"));
    ui.styled(&[(
        BOLD,
        &format!(
            "Run {run} of session {}: {finished} of {agents} finished",
            short(&calls.session)
        ),
    )]);
    ui.line("");
    for call in &calls.calls {
        let (style, state) = if call.finished {
            (GOOD, "finished")
        } else {
            (DOUBT, "unfinished")
        };
        let result = match &call.result {
            Some(Value::String(text)) => text.clone(),
            result => result.as_ref().map(Value::to_string).unwrap_or_default(),
        };
        let about = call
            .label
            .iter()
            .map(String::as_str)
            .chain(call.finished.then_some(&*result))
            .collect::<Vec<_>>();
        let rest = format!(
            "{}  {}",
            call.agent,
            one_line(&about.join(": "), screen_width() - 33)
        );
        ui.styled(&[
            (PLAIN, "  "),
            (style, &cell(state, 12)),
            (PLAIN, rest.trim_end()),
        ]);
    }
    if let Some(owed) = calls.calls.iter().find(|call| !call.finished) {
        ui.line("");
        ui.line("To let an unfinished agent carry on with its context:");
        ui.command(&ccrecover(common, &["promote", &owed.agent]));
    }
}

fn show(splice: &Splice, common: &Common, ui: &mut Ui) -> Result<()> {
    ui.styled(&[(
        BOLD,
        &format!(
            "Recorded the result of {} in the new run {}",
            splice.agent, splice.run
        ),
    )]);
    ui.line("The original run is unchanged.");
    if !splice.unfinished.is_empty() {
        ui.line(format!(
            "Still unfinished: {}",
            splice.unfinished.join(", ")
        ));
    }
    ui.line("");
    mention_if_gone(splice.cwd.as_deref(), common, ui);
    ui.line(format!(
        "If session {} is open, give it the quoted text. If not:",
        short(&splice.session)
    ));
    ui.command(&format!(
        "{} {}",
        resume(common, &splice.session, splice.cwd.as_deref())?,
        word(&splice.prompt)
    ));
    Ok(())
}
