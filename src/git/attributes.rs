//! The parts of `.gitattributes` that make a file on disk differ from its blob, and the
//! conversion of line endings that they ask for.

use ignore::gitignore::GitignoreBuilder;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Eol {
    Lf,
    Crlf,
}

/// The attributes of one file that decide its line endings, and whether git counts its lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    eol: Option<Eol>,
    /// `None` leaves it to `core.autocrlf`.
    text: Option<bool>,
    undiffable: bool,
}

impl Attributes {
    /// Applies one `.gitattributes` to the file at `path`, which is relative to that file's folder.
    /// Later rules win, so apply the outermost folder's first.
    pub fn apply(&mut self, gitattributes: &[u8], path: &str) {
        let text = String::from_utf8_lossy(gitattributes);
        for rule in rules(&text) {
            let mut applied = *self;
            for attribute in &rule.attributes {
                applied.set(attribute);
            }
            // Compiling a pattern is the slow part, so it is left until last.
            if applied != *self && may_match(rule.pattern, path) && matches([rule.pattern], path) {
                *self = applied;
            }
        }
    }

    fn set(&mut self, attribute: &str) {
        match attribute {
            "eol=crlf" => self.eol = Some(Eol::Crlf),
            "eol=lf" => self.eol = Some(Eol::Lf),
            "!eol" => self.eol = None,
            "text" | "text=auto" => self.text = Some(true),
            "-text" => self.text = Some(false),
            "binary" => (self.text, self.undiffable) = (Some(false), true),
            "-diff" => self.undiffable = true,
            "diff" => self.undiffable = false,
            _ => {}
        }
    }

    pub fn checks_out_crlf(self) -> bool {
        self.checked_out_eol(None) == Some(Eol::Crlf)
    }

    /// The line endings that git gives the file on a system whose own are LF. `autocrlf` is what
    /// that setting asks for. `None` if git leaves them alone.
    pub fn checked_out_eol(self, autocrlf: Option<Eol>) -> Option<Eol> {
        match self.text {
            Some(false) => None,
            Some(true) => self.eol.or(autocrlf).or(Some(Eol::Lf)),
            None => self.eol.or(autocrlf),
        }
    }

    pub fn is_undiffable(self) -> bool {
        self.undiffable
    }
}

/// False where a pattern such as `*.png` plainly cannot match.
fn may_match(pattern: &str, path: &str) -> bool {
    let end = pattern.rsplit(['*', '?', ']', '/', '\\']).next();
    path.ends_with(end.unwrap_or_default())
}

/// Whether any rule may make the blob of `path` differ from the file. A later rule that turns the
/// conversion off again is ignored, which errs on the side of doubt.
pub fn may_convert(gitattributes: &[u8], path: &str) -> bool {
    let converts = |attribute: &&str| {
        matches!(*attribute, "ident" | "eol=crlf")
            || attribute.starts_with("filter=")
            || attribute.starts_with("working-tree-encoding=")
    };
    let text = String::from_utf8_lossy(gitattributes);
    let converting = rules(&text).filter(|rule| rule.attributes.iter().any(converts));
    matches(converting.map(|rule| rule.pattern), path)
}

/// The filter driver that the last matching rule names for `path`.
pub fn filter_for(gitattributes: &[u8], path: &str) -> Option<String> {
    let text = String::from_utf8_lossy(gitattributes);
    let mut driver = None;
    for rule in rules(&text) {
        for attribute in rule.attributes {
            let named = attribute.strip_prefix("filter=");
            let concerns_filter = named.is_some() || matches!(attribute, "-filter" | "!filter");
            if concerns_filter && matches([rule.pattern], path) {
                driver = named.map(str::to_owned);
            }
        }
    }
    driver
}

struct Rule<'a> {
    pattern: &'a str,
    attributes: Vec<&'a str>,
}

fn rules(text: &str) -> impl Iterator<Item = Rule<'_>> {
    text.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        Some(Rule {
            pattern: words.next()?,
            attributes: words.collect(),
        })
    })
}

/// Attributes use the patterns of `.gitignore`. One that is not valid matches nothing.
fn matches<'a>(patterns: impl IntoIterator<Item = &'a str>, path: &str) -> bool {
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        let _ = builder.add_line(None, pattern);
    }
    builder
        .build()
        .is_ok_and(|matcher| matcher.matched(path, false).is_ignore())
}

/// Turns each CRLF into LF, as git does when it stores a text file.
pub fn without_crlf(bytes: &[u8]) -> Vec<u8> {
    let starts_crlf = |at: usize| bytes[at..].starts_with(b"\r\n");
    (0..bytes.len())
        .filter(|&at| !starts_crlf(at))
        .map(|at| bytes[at])
        .collect()
}

/// Turns each LF into CRLF. `None` unless the bytes are UTF-8 without a carriage return.
pub fn with_crlf(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok()?;
    (!text.contains('\r')).then(|| text.replace('\n', "\r\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_rules_and_deeper_folders_win() {
        let root = b"* text eol=crlf\n*.sh eol=lf\n*.png binary\n# *.bat eol=lf\n";
        let of = |path: &str| {
            let mut attributes = Attributes::default();
            attributes.apply(root, path);
            attributes
        };
        assert!(of("a/run.bat").checks_out_crlf());
        assert!(!of("a/run.sh").checks_out_crlf());
        assert!(!of("logo.png").checks_out_crlf());
        let mut nested = of("a/run.bat");
        nested.apply(b"/run.bat !eol\n", "run.bat");
        assert!(!nested.checks_out_crlf());
    }

    #[test]
    fn only_converting_attributes_count() {
        let text = b"*.psd filter=lfs -text\n*.rs diff=rust\n";
        assert!(may_convert(text, "art/logo.psd"));
        assert!(!may_convert(text, "main.rs"));
    }

    #[test]
    fn a_lone_carriage_return_is_not_a_line_ending() {
        assert_eq!(without_crlf(b"a\r\nb\rc\r"), b"a\nb\rc\r");
        assert_eq!(with_crlf(b"a\nb\n").as_deref(), Some("a\r\nb\r\n"));
        assert_eq!(with_crlf(b"a\rb\n"), None);
    }
}
