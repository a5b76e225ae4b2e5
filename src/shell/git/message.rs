//! A commit's message, as git puts it together and cleans it.

use super::Git;
use crate::base::text::pattern;
use crate::git::object::subject;
use crate::model::tree::HOLE;
use crate::shell::state::{GUESS, UNLISTED_FILES};

/// The values of `git commit --cleanup` that change a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cleanup {
    /// Drops trailing spaces and surplus blank lines.
    Whitespace,
    /// Also drops comment lines.
    Strip,
}

pub fn cleaned(text: &str, cleanup: Cleanup) -> String {
    let lines = text
        .split('\n')
        .filter(|line| !(cleanup == Cleanup::Strip && line.starts_with('#')));
    let lines: Vec<&str> = lines
        .map(|line| line.trim_end_matches([' ', '\t', '\r']))
        .collect();
    let paragraphs = lines
        .split(|line| line.is_empty())
        .filter(|paragraph| !paragraph.is_empty());
    paragraphs
        .map(|paragraph| paragraph.join("\n") + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}

/// Adds a line such as `Signed-off-by: …`, in the closing block of such lines if there is one.
pub fn with_trailer(message: &str, trailer: &str) -> String {
    let last = message.trim_end().rsplit_once("\n\n").map(|(_, last)| last);
    let is_block = last.is_some_and(|last| {
        last.lines()
            .all(|line| pattern!(r"^(?:[\w-]+: |\s|\(cherry picked from)").is_match(line))
    });
    match () {
        () if is_block && message.trim_end().ends_with(trailer) => message.to_owned(),
        () if is_block => format!("{message}{trailer}\n"),
        () => format!("{message}\n{trailer}\n"),
    }
}

/// The message, after a hook gave it the subject that git printed.
pub fn with_subject(message: &str, printed: &str) -> String {
    let own = subject(message);
    if own == printed {
        return message.to_owned();
    }
    // Git joins the lines of the first paragraph, so a trailer with no blank line above shows there.
    let added = printed
        .strip_prefix(&own)
        .and_then(|rest| rest.strip_prefix(' '));
    let trailer = added.filter(|added| pattern!(r"^\w+(?:-\w+)+: ").is_match(added));
    match (message.split_once("\n\n"), trailer) {
        (Some((_, body)), _) => format!("{printed}\n\n{body}"),
        (None, Some(trailer)) => format!("{message}{trailer}\n"),
        (None, None) => format!("{printed}\n"),
    }
}

impl Git<'_, '_> {
    /// The commit's message, with a `HOLE` for each unknown part. `kept` is the message that git
    /// starts from when the command gives none.
    pub(super) fn message(&mut self, kept: Option<String>) -> String {
        let flags = self.flags;
        let mut paragraphs: Vec<String> = Vec::new();
        for (flag, prefix) in [("--fixup", "fixup!"), ("--squash", "squash!")] {
            let fixed = flags.value(flag).map(|word| {
                self.history()
                    .resolve(word)
                    .and_then(|found| self.history().message_of(found.commit))
            });
            paragraphs.extend(fixed.map(|message| {
                format!(
                    "{prefix} {}",
                    message.map_or(HOLE.to_string(), |message| subject(&message))
                )
            }));
        }
        paragraphs.extend(
            flags
                .values(["-m", "--message"])
                .into_iter()
                .map(str::to_owned),
        );
        if let Some(file) = flags.value(["-F", "--file"]) {
            let stream = if file == "-" {
                Some(self.io.input.take())
            } else {
                self.shell.read_file(file)
            };
            paragraphs.push(stream.map_or(HOLE.to_string(), |stream| stream.into_value().text));
        }
        let is_given = !paragraphs.is_empty();
        let text = if is_given {
            paragraphs.join("\n\n")
        } else {
            kept.unwrap_or_else(|| HOLE.to_string())
        };
        let is_edited = flags.has(["-e", "--edit", "-c"])
            || (!is_given && !flags.has(["--no-edit", "-C", "--reuse-message"]));
        let mut message = match flags
            .value("--cleanup")
            .or_else(|| self.config("commit.cleanup"))
        {
            Some("verbatim") if flags.has(["-m", "--message"]) && !text.ends_with('\n') => {
                text + "\n"
            }
            Some("verbatim") => text,
            Some("strip") => cleaned(&text, Cleanup::Strip),
            Some("whitespace") => cleaned(&text, Cleanup::Whitespace),
            _ if is_edited => cleaned(&text, Cleanup::Strip),
            _ => cleaned(&text, Cleanup::Whitespace),
        };
        if flags.has(["-s", "--signoff"]) {
            message = with_trailer(
                &message,
                &format!("Signed-off-by: {}", self.likely_committer()),
            );
        }
        for trailer in flags.values("--trailer") {
            let (key, value) = trailer.split_once([':', '=']).unwrap_or((trailer, ""));
            message = with_trailer(&message, &format!("{}: {}", key.trim(), value.trim()));
        }
        message
            .replace(GUESS, "")
            .replace(UNLISTED_FILES, &HOLE.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_runs_shrink_and_comments_go_only_when_asked() {
        let text = "\n\nSubject  \n\n\n\n# kept\n  indented\t\n\n";
        assert_eq!(
            cleaned(text, Cleanup::Whitespace),
            "Subject\n\n# kept\n  indented\n"
        );
        assert_eq!(cleaned(text, Cleanup::Strip), "Subject\n\n  indented\n");
    }

    #[test]
    fn a_trailer_joins_other_trailers_but_never_the_subject() {
        assert_eq!(with_trailer("fix: it\n", "A-b: c"), "fix: it\n\nA-b: c\n");
        assert_eq!(
            with_trailer("S\n\nX-y: z\n", "A-b: c"),
            "S\n\nX-y: z\nA-b: c\n"
        );
        assert_eq!(with_trailer("S\n\nA-b: c\n", "A-b: c"), "S\n\nA-b: c\n");
    }
}
