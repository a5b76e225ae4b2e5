//! The list of commands in `ccrecover --help`. clap can only print them as one list.

use clap::Command;

use super::wording::{screen_width, wrapped};

/// A command that is in none of these is listed under `OTHER`.
const JOBS: [(&str, &[&str]); 5] = [
    ("Find out what happened", &["scan", "locate"]),
    ("Get files and commits back", &["undo", "replay", "verify"]),
    (
        "Find an earlier version",
        &["history", "diff", "search", "browse"],
    ),
    (
        "Resume sessions after a crash",
        &["open-tabs", "promote", "splice", "repair", "orphans"],
    ),
    (
        "Protect work before it is lost",
        &["guard", "salvage", "restore"],
    ),
];
const OTHER: &str = "Set up";
const NAME_COLUMNS: usize = 15;

/// `program`, with its commands listed under a heading for each job.
pub fn grouped_by_job(program: Command) -> Command {
    let has_a_job = |name: &&str| JOBS.iter().any(|(_, names)| names.contains(name));
    let visible = program.get_subcommands().filter(|it| !it.is_hide_set());
    let others: Vec<&str> = visible
        .map(Command::get_name)
        .filter(|name| !has_a_job(name))
        .collect();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n\n".to_owned();
    for (job, names) in JOBS.into_iter().chain([(OTHER, &others[..])]) {
        template += &section(&program, job, names);
    }
    program
        .help_template(template + "{all-args}{after-help}")
        .override_usage("ccrecover [OPTIONS] [COMMAND]")
        .mut_subcommands(|command| command.hide(true))
}

fn section(program: &Command, job: &str, names: &[&str]) -> String {
    let styles = program.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut text = format!("{header}{job}:{header:#}\n");
    for command in names
        .iter()
        .filter_map(|name| program.find_subcommand(name))
    {
        let name = command.get_name();
        let about = command
            .get_about()
            .map(ToString::to_string)
            .unwrap_or_default();
        let about = wrapped(&about, screen_width() - NAME_COLUMNS);
        let about = about.join(&format!("\n{:NAME_COLUMNS$}", ""));
        text += &format!(
            "  {literal}{name:<0$}{literal:#}{about}\n",
            NAME_COLUMNS - 2
        );
    }
    text + "\n"
}
