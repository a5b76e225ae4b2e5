//! How every command writes ids, ages, paths and the commands to run next.

use std::path::Path;
use std::sync::LazyLock;

use crate::api::quoting::below_home;
pub use crate::api::quoting::{path_to_paste, word};
use crate::base::home::outside_checkouts;
use crate::base::paths::AbsPath;
use crate::base::text::{escape_control_chars, one_line};
use crate::sessions::tabs::config_variable;
use anyhow::Result;
use chrono::{DateTime, Utc};
use unicode_width::UnicodeWidthStr;

use super::Common;
use super::ui::Ui;

const WARNINGS_SHOWN: usize = 5;
const COLUMNS_WHEN_PIPED: usize = 80;
/// The tables need this many. A narrower terminal breaks their lines itself.
const FEWEST_COLUMNS: usize = 50;

/// The columns that a line of standard output may fill.
pub fn screen_width() -> usize {
    static COLUMNS: LazyLock<usize> = LazyLock::new(|| {
        let terminal = terminal_size::terminal_size_of(std::io::stdout());
        terminal.map_or(COLUMNS_WHEN_PIPED, |(width, _)| {
            FEWEST_COLUMNS.max(width.0.into())
        })
    });
    *COLUMNS
}

/// The start of a session's id, which every command accepts in place of the whole.
pub fn short(id: &str) -> &str {
    id.get(..8)
        .filter(|_| uuid::Uuid::try_parse(id).is_ok())
        .unwrap_or(id)
}

/// `text` cut or padded to `columns`.
pub fn cell(text: &str, columns: usize) -> String {
    let text = one_line(text, columns);
    let padding = " ".repeat(columns.saturating_sub(text.width()));
    text + &padding
}

pub fn wrapped(text: &str, columns: usize) -> Vec<String> {
    wrapped_under(text, columns, columns)
}

/// Wraps `text`. A word that is too long stays whole, since it may be a path to copy. A number stays with its unit.
pub fn wrapped_under(text: &str, first_columns: usize, columns: usize) -> Vec<String> {
    let is_number = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_digit() || "(,.".contains(c))
    };
    let words: Vec<&str> = text.split(' ').collect();
    let mut lines: Vec<String> = Vec::new();
    for phrase in words
        .chunk_by(|word, _| is_number(word))
        .map(|words| words.join(" "))
    {
        let room = if lines.len() == 1 {
            first_columns
        } else {
            columns
        };
        match lines.last_mut() {
            Some(line) if line.width() + phrase.width() < room || line.trim().len() <= 2 => {
                line.extend([" ", &phrase])
            }
            _ => lines.push(phrase),
        }
    }
    lines
}

/// `40s`, `12m`, `30h`, `9d`.
pub fn age(time: DateTime<Utc>) -> String {
    match (Utc::now() - time).num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// A path for display. It is never cut, since the user may have to type it.
pub fn place(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let text = below_home(path).map_or_else(|| path.to_owned(), |rest| Path::new("~").join(rest));
    escape_control_chars(&text.to_string_lossy()).into_owned()
}

/// A path for a cell of `columns`. If it is too long, its start is cut off.
pub fn path_end(path: impl AsRef<Path>, columns: usize) -> String {
    let text = place(path);
    if text.width() <= columns {
        return text;
    }
    let end: String = one_line(&text.chars().rev().collect::<String>(), columns);
    end.chars().rev().collect()
}

/// A ccrecover command on the same Claude directory as this one.
pub fn ccrecover(common: &Common, arguments: &[impl AsRef<str>]) -> String {
    let words = arguments
        .iter()
        .map(|argument| word(short(argument.as_ref())));
    let directory = common
        .claude_dir
        .iter()
        .map(|directory| format!("--claude-dir {}", path_to_paste(directory)));
    ["ccrecover".to_owned()]
        .into_iter()
        .chain(words)
        .chain(directory)
        .chain(common.sources.to_paste())
        .collect::<Vec<_>>()
        .join(" ")
}

/// A `replay` of `project` into a folder outside any checkout.
pub fn replay(common: &Common, project: &str, flags: &[&str]) -> String {
    let out = out_flag(&format!("{}-recovered", AbsPath::new(project).name()));
    let mut words = vec!["replay", "--project", project];
    words.extend(flags);
    words.extend(out.iter().map(String::as_str));
    ccrecover(common, &words)
}

/// The `--out` for advice to give, if the default folder `name` would lie inside a checkout.
pub fn out_flag(name: &str) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let outside = outside_checkouts(&here);
    if outside == here {
        return Vec::new();
    }
    let out = outside.join(name);
    vec!["--out".to_owned(), out.to_string_lossy().into_owned()]
}

pub fn resume(common: &Common, session: &str, cwd: Option<&str>) -> Result<String> {
    let claude = common.claude_dir()?;
    let config = config_variable(&claude).filter(|_| common.claude_dir.is_some());
    let config = config
        .map(|root| format!("CLAUDE_CONFIG_DIR={} ", path_to_paste(root)))
        .unwrap_or_default();
    let enter = cwd
        .map(|cwd| format!("cd {} && ", word(cwd)))
        .unwrap_or_default();
    Ok(format!("{enter}{config}claude --resume {}", word(session)))
}

/// Says how to rebuild `cwd` if it is gone, since the resume command that follows needs it.
pub fn mention_if_gone(cwd: Option<&str>, common: &Common, ui: &mut Ui) {
    if let Some(cwd) = cwd.filter(|cwd| matches!(Path::new(cwd).try_exists(), Ok(false))) {
        ui.line("Its directory is gone. Rebuild that first:");
        ui.command(&ccrecover(
            common,
            &["replay", "--project", cwd, "--out", cwd, "--full"],
        ));
    }
}

pub fn warn(warnings: &[String], ui: &mut Ui) {
    warnings
        .iter()
        .take(WARNINGS_SHOWN)
        .for_each(|warning| ui.warn(warning));
    if warnings.len() > WARNINGS_SHOWN {
        ui.warn(format!(
            "and {} more; --json has them all",
            warnings.len() - WARNINGS_SHOWN
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_between_words_and_never_inside_a_path() {
        assert_eq!(
            wrapped_under("one two three four", 7, 10),
            ["one two", "three four"]
        );
        assert_eq!(wrapped_under("saved 9.93 kB", 10, 10), ["saved", "9.93 kB"]);
        assert_eq!(
            wrapped_under(" M a/very/long/path ends", 9, 9),
            [" M a/very/long/path", "ends"]
        );
    }
}
