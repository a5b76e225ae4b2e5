//! The rows that come from the assessment: what is lost, and what is only worth a note.

use super::rows::{Row, Rows};
use super::what_is_lost;
use crate::api::locate::Located;
use crate::base::text::{count, one_line};
use crate::cli::advice::{Advice, event_of, recoverable_files, some_of, unrecoverable_files};
use crate::cli::ui::{BAD, DIM, DOUBT, GOOD, PLAIN};
use crate::cli::wording::{place, short};
use crate::cli::{Common, moment};
use crate::losses::assessment::Place;
use crate::losses::{Loss, Next};

/// How many of each kind are shown, so that the whole fits one screen.
const SHOWN: usize = 3;
const PROMPT_COLUMNS: usize = 60;

/// The losses that raise an alarm, in the project and in its vanished worktrees and clones.
pub fn losses(located: &Located, common: &Common) -> Vec<Row> {
    let (mut rows, assessment) = (Rows::default(), &located.report.assessment);
    let (advised, next) = located.next();
    let alarms = assessment
        .alarms()
        .filter(|_| located.report.moved_to.is_none());
    let alarms: Vec<&Loss> = alarms.collect();
    for loss in alarms.iter().take(SHOWN) {
        rows.add(BAD, "lost", event_of(loss));
        if let Some(files) = recoverable_files(loss) {
            let is_advised = matches!(next, Next::Undo(first) if first.id == loss.id);
            if assessment.exists && !is_advised {
                let command = Advice::undo(located, loss, common).command;
                rows.add_command(GOOD, "", format!("{files}:"), command);
            } else {
                rows.add(GOOD, "", files);
            }
        }
        (unrecoverable_files(loss).into_iter()).for_each(|text| rows.add(BAD, "", text));
    }
    rows.more(alarms.len().saturating_sub(SHOWN), "losses");
    for relative in located.relatives.iter().take(SHOWN) {
        let (report, path) = (&relative.report, &relative.report.path);
        let text = format!("{} is gone, with {}", place(path), what_is_lost(report));
        if *path != advised.report.path {
            rows.add_command(
                BAD,
                "lost",
                text + ":",
                Advice::of(relative, common).command,
            );
            continue;
        }
        rows.add(BAD, "lost", text);
        for loss in report.assessment.alarms().take(SHOWN) {
            let files = recoverable_files(loss).into_iter();
            (files.chain(unrecoverable_files(loss))).for_each(|text| rows.add(PLAIN, "", text));
        }
    }
    rows.more(
        located.relatives.len().saturating_sub(SHOWN),
        "deleted folders",
    );
    for aside in assessment.set_aside.iter().take(SHOWN) {
        let holder = match &aside.place {
            Place::Stash(number) => format!("stash@{{{number}}}"),
            Place::Branch(name) => format!("the branch {name}"),
            Place::Worktree(path) => place(path),
        };
        let files = some_of(&aside.files, SHOWN);
        rows.add(
            GOOD,
            "elsewhere",
            format!("{holder} has the work in {files}"),
        );
    }
    rows.0
}

/// Small reverts, files outside the project and deleted transcripts. None of them is an alarm.
/// `name` is the folder or the session that the user asked about.
pub fn notes(located: &Located, name: &str, common: &Common) -> Vec<Row> {
    let (mut rows, assessment) = (Rows::default(), &located.report.assessment);
    let minor = assessment.losses.iter().filter(|loss| loss.is_minor);
    let minor: Vec<&Loss> = minor.collect();
    for loss in minor.iter().take(SHOWN) {
        let names: Vec<&str> = loss.files.iter().map(|file| file.path.as_str()).collect();
        let text = format!("{} ({})", event_of(loss), some_of(&names, 2));
        if assessment.exists && loss.is_recoverable() {
            rows.add_command(
                DIM,
                "discarded",
                text,
                Advice::undo(located, loss, common).command,
            );
        } else {
            rows.add(DIM, "discarded", text);
        }
    }
    rows.more(minor.len().saturating_sub(SHOWN), "that look deliberate");
    if !assessment.outside.is_empty() {
        let paths = assessment
            .outside
            .iter()
            .map(|file| file.path.to_string_lossy());
        let text = format!(
            "sessions wrote {} outside the project, now gone: {}. To export:",
            count(assessment.outside.len(), "file"),
            some_of(&Vec::from_iter(paths), 2)
        );
        rows.add_command(
            DOUBT,
            "outside",
            text,
            Advice::export(located, common).command,
        );
    }
    add_swept(&mut rows, located, name);
    rows.0
}

fn add_swept(rows: &mut Rows, located: &Located, name: &str) {
    let asked_for = located.swept.iter().find(|it| it.id.starts_with(name));
    let (sessions, most_prompts) = match asked_for {
        Some(session) => (vec![session], usize::MAX),
        None => (located.swept.iter().take(SHOWN).collect(), 1),
    };
    for session in &sessions {
        let (id, time) = (short(&session.id), moment::short(session.last_active));
        let prompts = count(session.prompts.len(), "prompt");
        let text =
            format!("session {id} ({time}) has no transcript now; history.jsonl has {prompts}");
        rows.add(DOUBT, "prompts", text);
        for prompt in session.prompts.iter().take(most_prompts) {
            let columns = asked_for.map_or(PROMPT_COLUMNS, |_| usize::MAX);
            rows.add(PLAIN, "", format!("> {}", one_line(prompt, columns)));
        }
    }
    if let Some(session) = sessions.iter().find(|it| it.prompts.len() > most_prompts) {
        let text = format!("`ccrecover locate {}` shows them all", short(&session.id));
        rows.add(DIM, "", text);
    }
    if asked_for.is_none() {
        rows.more(located.swept.len() - sessions.len(), "such sessions");
    }
}
