//! Tells from its bytes, without parsing them, whether a transcript may concern a project.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};

use crate::base::paths::{AbsPath, Platform, Project, is_windows};
use crate::base::text::pattern;

const CHUNK_BYTES: usize = 128 * 1024;
/// Longer than any path that is searched for, so that none is split between two chunks.
const OVERLAP_BYTES: usize = 2048;
const SEPARATOR: &str = r"(?:/|\\/|\\\\)+";

pub struct Mentions {
    places: Vec<AbsPath>,
    /// The project's whole path.
    whole: Regex,
    /// Its last name, which a session nearby may reach by a relative path.
    name: Regex,
}

impl Mentions {
    pub fn of(project: &Project) -> anyhow::Result<Self> {
        let windows = is_windows(&project.spelled);
        let search = |pattern: &dyn Fn(&AbsPath) -> String| {
            let patterns: Vec<String> = project.places().map(pattern).collect();
            RegexBuilder::new(&patterns.join("|"))
                .unicode(false)
                .case_insensitive(Platform::of(&project.spelled) != Platform::Linux)
                .build()
        };
        // The drive is left out, since it has three spellings.
        let whole = |place: &AbsPath| {
            place
                .split('/')
                .skip(1 + usize::from(windows))
                .map(in_json)
                .collect::<Vec<_>>()
                .join(SEPARATOR)
        };
        Ok(Self {
            places: project.places().cloned().collect(),
            whole: search(&whole)?,
            name: search(&|place| in_json(place.name()))?,
        })
    }

    pub fn found_in(&self, path: &Path) -> io::Result<bool> {
        self.found_in_stream(File::open(path)?)
    }

    pub fn found_in_stream(&self, mut file: impl Read) -> io::Result<bool> {
        let mut buffer = Vec::with_capacity(CHUNK_BYTES + OVERLAP_BYTES);
        let mut nearby = None;
        while file
            .by_ref()
            .take(CHUNK_BYTES as u64)
            .read_to_end(&mut buffer)?
            > 0
        {
            let is_utf16 = buffer.starts_with(b"\xff\xfe") || buffer.starts_with(b"\xfe\xff");
            nearby = nearby.or_else(|| first_cwd(&buffer).map(|cwd| self.is_near(&cwd)));
            if is_utf16
                || (if nearby == Some(false) {
                    &self.whole
                } else {
                    &self.name
                })
                .is_match(&buffer)
            {
                return Ok(true);
            }
            buffer.drain(..buffer.len().saturating_sub(OVERLAP_BYTES));
        }
        Ok(false)
    }

    /// Whether `cwd` is above the project or shares its first two folders, as one user's projects
    /// do.
    fn is_near(&self, cwd: &AbsPath) -> bool {
        self.places.iter().any(|place| {
            let shared = place
                .split('/')
                .zip(cwd.split('/'))
                .skip(1)
                .take_while(|(a, b)| a.eq_ignore_ascii_case(b))
                .count();
            place.is_within(cwd) || shared >= place.matches('/').count().saturating_sub(1).min(2)
        })
    }
}

/// A pattern for `name` inside a JSON string, where anything but plain ASCII may be escaped.
fn in_json(name: &str) -> String {
    let one = |c: char| match c {
        '"' | '\\' | '<' | '>' | '&' | '\'' => r".{1,6}".to_owned(),
        ' '..='~' => regex::escape(&c.to_string()),
        _ => r".{2,12}".to_owned(),
    };
    name.chars().map(one).collect()
}

/// The first working directory that some bytes of a transcript record, as it is spelled there.
pub fn recorded_cwd(bytes: &[u8]) -> Option<String> {
    let start = memchr::memmem::find(bytes, b"\"cwd\"")?;
    let text = String::from_utf8_lossy(&bytes[start..bytes.len().min(start + OVERLAP_BYTES)]);
    serde_json::from_str(&pattern!(r#"^"cwd"\s*:\s*("(?:[^"\\]|\\.)*")"#).captures(&text)?[1]).ok()
}

fn first_cwd(bytes: &[u8]) -> Option<AbsPath> {
    recorded_cwd(bytes).map(|cwd| AbsPath::new(&cwd))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mentions(project: &str, text: &str) -> bool {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Mentions::of(&Project::new(project))
            .unwrap()
            .found_in(file.path())
            .unwrap()
    }

    #[test]
    fn a_relative_path_counts_only_from_nearby() {
        assert!(mentions(
            "/home/dev/shop",
            r#"{"cwd":"/home/dev/api","c":"rm ../shop/a"}"#
        ));
        assert!(!mentions("/home/dev/shop", r#"{"cwd":"/home/other/shop"}"#));
        assert!(mentions(
            "/home/dev/shop",
            r#"{"cwd":"/srv/x","c":"rm /home/dev/shop/a"}"#
        ));
    }

    #[test]
    fn escapes_and_windows_spellings_are_seen_through() {
        assert!(mentions(
            "E:\\wörk\\Shop",
            r#"{"cwd":"/srv/x","p":"e:\\w\u00f6rk\\shop"}"#
        ));
    }

    #[test]
    fn a_path_across_two_chunks_is_found() {
        let padding = " ".repeat(CHUNK_BYTES - 24);
        assert!(mentions(
            "/home/dev/shop",
            &format!(r#"{{"cwd":"/srv/x"{padding}/home/dev/shop"#)
        ));
    }
}
