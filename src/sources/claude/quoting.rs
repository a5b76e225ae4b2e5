//! Early clients quoted a command for `eval` in a way that changed it.

use super::version::ClientVersion;
use crate::base::text::pattern;

/// What the shell was given.
pub struct Passed {
    pub text: String,
    /// It may have been altered in a way that `text` does not show.
    pub may_differ: bool,
}

/// Measured at 1.0.128 and 2.0.77. 2.1.100 passes every command as it is.
pub fn passed(command: String, version: &str) -> Passed {
    let version = ClientVersion::parse(version);
    let has_heredoc = || pattern!(r#"<<-?\s*['"\\]?\w"#).is_match(&command);
    if version.is_unknown() || version >= ClientVersion::new(2, 1, 100) || has_heredoc() {
        return Passed {
            text: command,
            may_differ: false,
        };
    }
    if was_split_into_words(&command) {
        return Passed {
            may_differ: is_altered_by_splitting(&command),
            text: command,
        };
    }
    // A command that contains a single quote was put in double quotes, where `\!` keeps its
    // backslash.
    let spans_lines = || {
        pattern!(r#"'(?:[^'\\]|\\.)*\n(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\n(?:[^"\\]|\\.)*""#)
            .is_match(&command)
    };
    let escapes = command.contains('!') && command.contains('\'') && !spans_lines();
    if escapes
        && version >= ClientVersion::new(1, 0, 128)
        && version <= ClientVersion::new(2, 0, 77)
    {
        return Passed {
            text: command.replace('!', "\\!"),
            may_differ: false,
        };
    }
    Passed {
        text: command,
        may_differ: escapes,
    }
}

/// Early clients split a pipeline into words and joined it again, to close the input of its first
/// stage.
fn was_split_into_words(command: &str) -> bool {
    let bare = pattern!(r#"(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\."#).replace_all(command, "x");
    bare.replace("||", "").contains('|') && !pattern!(r"(?:^|[\s;&|])<[^<(]").is_match(command)
}

/// Splitting a pipeline emptied variables, joined lines, quoted braces and escaped each `!`.
fn is_altered_by_splitting(command: &str) -> bool {
    let parts =
        pattern!(r#"(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\[^\n]|[$\n{]"#).find_iter(command.trim());
    let is_lost = |part: &str| {
        part.len() == 1 || (part.starts_with('"') && part.replace("\\$", "").contains('$'))
    };
    command.contains('!') || parts.map(|part| part.as_str()).any(is_lost)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_measured_clients_are_known_to_escape_a_bang() {
        let of = |version| passed("echo 'a!' > b".into(), version);
        assert_eq!(
            (of("2.0.77").text.as_str(), of("2.0.77").may_differ),
            ("echo 'a\\!' > b", false)
        );
        assert_eq!(
            (of("2.1.7").text.as_str(), of("2.1.7").may_differ),
            ("echo 'a!' > b", true)
        );
        assert_eq!(
            (of("2.1.100").text.as_str(), of("2.1.100").may_differ),
            ("echo 'a!' > b", false)
        );
    }

    #[test]
    fn an_early_pipeline_is_trusted_only_without_variables_and_line_breaks() {
        let differs = |command: &str| passed(command.into(), "2.0.77").may_differ;
        assert!(differs("echo \"$X\" | cat > a") && differs("echo a | cat > a\necho b >> a"));
        assert!(!differs("cat a | sed 's/$/|/' > b") && !differs("echo $X > a || true"));
    }
}
