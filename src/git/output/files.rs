//! The files that git's output names.

use super::{Rename, Totals, captured, first_captured, totals_in};
use crate::base::text::pattern;
use crate::git::attributes::Eol;

/// A path as git prints it, without the quotes and escapes that it puts on unusual ones.
pub fn unquoted(text: &str) -> String {
    let Some(inner) = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return text.to_owned();
    };
    let mut bytes = Vec::new();
    for found in pattern!(r"\\([0-7]{3})|\\(.)|[^\\]+").captures_iter(inner) {
        match (found.get(1), found.get(2).map(|letter| letter.as_str())) {
            (Some(octal), _) => bytes.push(u8::from_str_radix(octal.as_str(), 8).unwrap_or(b'?')),
            (_, Some("t")) => bytes.push(b'\t'),
            (_, Some("n")) => bytes.push(b'\n'),
            (_, Some(letter)) => bytes.extend(letter.bytes()),
            _ => bytes.extend(found[0].bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn all_unquoted(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(unquoted).collect()
}

/// The tracked files that `git status` lists as changed, in its long or its short form.
pub fn modified_files(output: &str) -> Vec<String> {
    let line = pattern!(r"(?mR)^(?:\t[a-z ]+: +|[ MTARC][MT] )(?:.* -> )?(.+)$");
    all_unquoted(captured(line, output))
}

/// Every file in the long form of `git status`, also untracked ones and both names of a rename.
pub fn files_in_long_status(output: &str) -> Vec<String> {
    all_unquoted(captured(pattern!(r"(?mR)^\t(?:[a-z ]+: +)?(.+)$"), output))
        .iter()
        .flat_map(|name| name.split(" -> "))
        .map(str::to_owned)
        .collect()
}

/// The files whose line endings git warned that it would replace, each with its new ones.
pub fn eol_warnings(output: &str) -> Vec<(&str, Eol)> {
    let warning = pattern!(
        r"(?mR)^warning: (?:in the working copy of '(.+)', )?(?:CR)?LF will be replaced by (CR)?LF (?:the next time|in (.+)\.$)"
    );
    let mut warnings = Vec::new();
    for found in warning.captures_iter(output) {
        let eol = found.get(2).map_or(Eol::Lf, |_| Eol::Crlf);
        let name = found.get(1).or(found.get(3));
        warnings.extend(name.map(|name| (name.as_str(), eol)));
    }
    warnings
}

/// The files that `git rm` removed.
pub fn removed_files(output: &str) -> Vec<&str> {
    captured(pattern!(r"(?mR)^rm '(.+)'$"), output)
}

/// The files and folders that `git clean` removed.
pub fn cleaned_paths(output: &str) -> Vec<String> {
    all_unquoted(captured(pattern!(r"(?mR)^Removing (.+)$"), output))
}

/// The sources that `git mv` refused to move.
pub fn unmoved_paths(output: &str) -> Vec<&str> {
    captured(
        pattern!(r"(?mR)^fatal: (?:.*, source=(.+), destination=|renaming '(.+)' failed)"),
        output,
    )
}

pub fn conflicted_files(output: &str) -> Vec<&str> {
    captured(
        pattern!(r"(?mR)^CONFLICT \([^)]*\): (?:Merge conflict in (.+)|(\S+) )"),
        output,
    )
}

/// How each path in a diffstat ends, since git shortens long ones. A rename gives both names.
/// `None` unless the diffstat is complete.
pub fn diffstat_suffixes(output: &str) -> Option<Vec<String>> {
    let total: usize = first_captured(pattern!(r"(?mR)^ (\d+) files? changed"), output)?
        .parse()
        .ok()?;
    let names = captured(pattern!(r"(?mR)^ (\S.*?) +\| +(?:\d|Bin)"), output);
    if names.len() != total {
        return None;
    }
    let mut suffixes = Vec::new();
    for name in all_unquoted(names) {
        let name = name
            .strip_prefix("...")
            .map_or_else(|| format!("/{name}"), str::to_owned);
        match pattern!(r"^(?:(.*)\{)?(.*) => (.*?)(?:\}(.*))?$").captures(&name) {
            Some(rename) => {
                let rest = rename.get(4).map_or("", |rest| rest.as_str());
                suffixes.extend([2, 3].map(|side| format!("{}{rest}", &rename[side])));
            }
            None => suffixes.push(name),
        }
    }
    Some(suffixes)
}

/// The indented lines that follow `[main 1a2b3c4] Subject`.
#[derive(Debug, PartialEq, Eq)]
pub struct CommitSummary {
    /// The files that the commit created, deleted or gave another mode.
    pub files: Vec<SummaryFile>,
    /// It has the line of totals, and no rename or copy that could hide a new file.
    pub lists_all_new_files: bool,
    /// `None` also if git counted a rewritten or a copied file in a way that we do not.
    pub totals: Option<Totals>,
    pub renames: Vec<Rename>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct SummaryFile {
    pub path: String,
    /// `None` for a deleted file.
    pub mode: Option<u32>,
}

impl CommitSummary {
    /// `text` starts on the line that has the commit's id.
    pub fn parse(text: &str) -> Self {
        let lines: Vec<&str> = text
            .lines()
            .skip(1)
            .take_while(|line| line.starts_with(' '))
            .collect();
        let file = |line: &&str| {
            let found = pattern!(r"^ (create mode|delete mode|mode change \d+ =>) (1[02]\d+) (.+)")
                .captures(line)?;
            let mode = u32::from_str_radix(&found[2], 8).unwrap_or_default();
            Some(SummaryFile {
                path: unquoted(&found[3]),
                mode: (&found[1] != "delete mode").then_some(mode),
            })
        };
        let has_totals = lines.iter().any(|line| line.contains(" changed"));
        let has_renames = lines
            .iter()
            .any(|line| line.starts_with(" rename ") || line.starts_with(" copy "));
        let counts_otherwise = lines
            .iter()
            .any(|line| line.starts_with(" rewrite ") || line.starts_with(" copy "));
        let totals = lines.iter().flat_map(|line| totals_in(line)).next();
        Self {
            totals: totals.filter(|_| !counts_otherwise),
            renames: lines
                .iter()
                .filter_map(|line| Rename::parse(line))
                .collect(),
            files: lines.iter().filter_map(file).collect(),
            lists_all_new_files: has_totals && !has_renames,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_path_gets_its_bytes_back() {
        assert_eq!(unquoted(r#""caf\303\251 \"x\".md""#), "café \"x\".md");
        assert_eq!(unquoted(r"a\b"), r"a\b");
    }

    #[test]
    fn a_status_is_read_in_both_forms() {
        let long = "\tmodified:   a\n\trenamed:    b -> c\n\nUntracked files:\n\td\n";
        assert_eq!(modified_files(long), ["a", "c"]);
        assert_eq!(files_in_long_status(long), ["a", "b", "c", "d"]);
        assert_eq!(modified_files(" M a\nRM b -> c\n?? d\n"), ["a", "c"]);
    }

    #[test]
    fn each_command_names_its_own_files() {
        let output = "rm 'a'\nRemoving b/\nfatal: bad source, source=c, destination=x\n\
            CONFLICT (content): Merge conflict in d e\nCONFLICT (modify/delete): f deleted in HEAD\n";
        assert_eq!(removed_files(output), ["a"]);
        assert_eq!(cleaned_paths(output), ["b/"]);
        assert_eq!(unmoved_paths(output), ["c"]);
        assert_eq!(conflicted_files(output), ["d e", "f"]);
    }

    #[test]
    fn a_diffstat_counts_only_when_it_is_complete() {
        let rows = " .../deep/a.rs | 2 +-\n src/{b => c}/d.rs | 0\n";
        let suffixes = diffstat_suffixes(&format!("{rows} 2 files changed")).unwrap();
        assert_eq!(suffixes, ["/deep/a.rs", "b/d.rs", "c/d.rs"]);
        assert_eq!(diffstat_suffixes(&format!("{rows} 3 files changed")), None);
    }

    #[test]
    fn a_summary_ends_at_the_first_unindented_line() {
        let summary = CommitSummary::parse(
            " Fix\n 2 files changed\n create mode 100755 a\n delete mode 100644 b\nok\n rename c => d\n",
        );
        let modes: Vec<_> = summary
            .files
            .iter()
            .map(|file| (&*file.path, file.mode))
            .collect();
        assert_eq!(modes, [("a", Some(0o100_755)), ("b", None)]);
        assert!(summary.lists_all_new_files);
    }
}
