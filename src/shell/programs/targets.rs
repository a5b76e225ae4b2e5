//! Finds where a script in a language that we cannot run may write, from its text alone.

use regex::Regex;

use crate::base::text::pattern;
use crate::model::tree::HOLE;

/// How many variables are followed from one path, and how many values one path may have.
const MOST_LOOKUPS: usize = 6;
const MOST_VALUES: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Target {
    /// It has a `HOLE` where it is computed.
    pub path: String,
    /// The call makes a file there, rather than changing or removing one.
    pub creates: bool,
}

pub struct Script<'t> {
    pub text: &'t str,
    /// Where it is, or empty for one that is given on the command line.
    pub path: &'t str,
    pub arguments: &'t [String],
}

impl Script<'_> {
    pub fn targets(&self) -> Vec<Target> {
        let calls = pattern!(
            r"(?P<first>\b(?:(?:write|append|output)(?:File|Text[Ff]ile|Json|JSON)(?:Sync)?|createWriteStream|Bun\.write|File\.(?:bin)?write!?|IO\.write|(?:os|ioutil)\.(?:WriteFile|Create|OpenFile)|file_put_contents|fs::write|File::create|toFile|savefig|to_(?:csv|json|parquet|excel)|(?:np|numpy)\.save\w*|imwrite))\(|(?P<second>\b(?:copyFile(?:Sync)?|cpSync|fs\.cp|shutil\.copy\w*|FileUtils\.cp\w*|torch\.save))\(|(?P<both>\b(?:renameSync|fs\w*\.rename|promises\.rename|os\.(?:[rR]ename|replace)|shutil\.move|File\.rename|FileUtils\.mv))\(|(?P<removes>\b(?:unlink(?:Sync)?|rmSync|fs\w*\.rm|os\.(?:[rR]emove(?:All)?|unlink)|shutil\.rmtree|File\.delete|FileUtils\.rm\w*|truncateSync|fileinput\.input))\(|(?P<opens>\bf?open(?:Sync)?)\(|(?P<method>\.write_(?:text|bytes))\("
        );
        let mut targets = Vec::new();
        for found in calls.captures_iter(self.text) {
            let Some(whole) = found.get(0) else { continue };
            let arguments = split(enclosed(&self.text[whole.end()..]), ',');
            let is = |name: &str| found.name(name).is_some();
            let is_mode = |argument: &&str| {
                pattern!(r#"^\s*(?:mode *= *)?["'](?:[wax>]|r[bt]?\+)[\w+>:-]{0,8}["']"#)
                    .is_match(argument)
            };
            let subject = receiver(self.text[..whole.start()].trim_end_matches('.'));
            let written: Vec<&str> = match arguments[..] {
                _ if is("method") => vec![subject],
                [first, ..] if is("opens") && is_mode(&first) && !subject.is_empty() => {
                    vec![subject]
                }
                [_, mode, path, ..] if is("opens") && mode.contains('>') => vec![path],
                [first, ..] if is("opens") => Some(first)
                    .filter(|_| arguments[1..].iter().any(is_mode))
                    .into_iter()
                    .collect(),
                [first, ..] if is("removes") && first.trim().is_empty() => vec![subject],
                [first, ..] if first.trim().is_empty() => Vec::new(),
                [_, second, ..] if is("second") => vec![second],
                [first, second, ..] if is("both") => vec![first, second],
                [first, ..] => vec![first],
                [] => Vec::new(),
            };
            let creates = !is("removes") && !is("both");
            targets.extend(
                written
                    .into_iter()
                    .flat_map(|expression| self.values(expression, MOST_LOOKUPS))
                    .map(|path| Target { path, creates }),
            );
        }
        targets
    }

    /// The paths that an expression may give.
    fn values(&self, expression: &str, lookups: usize) -> Vec<String> {
        let (expression, unknown) = (expression.trim(), vec![HOLE.to_string()]);
        let Some(fewer) = lookups.checked_sub(1).filter(|_| expression.len() < 400) else {
            return unknown;
        };
        for (operator, joint) in [('+', ""), ('/', "/")] {
            let parts = split(expression, operator);
            if parts.len() > 1 {
                return joined(parts.iter().map(|part| self.values(part, lookups)), joint);
            }
        }
        if let Some(found) =
            pattern!(r#"^(f?)r?(?:"([^"]*)"|'([^']*)'|`([^`]*)`)$"#).captures(expression)
        {
            let text = found
                .iter()
                .skip(2)
                .flatten()
                .next()
                .map_or("", |text| text.as_str());
            let slots = if found[1].is_empty() {
                pattern!(r"[$#]\{([^}]*)\}|\$(\w+)")
            } else {
                pattern!(r"\{([^}]*)\}")
            };
            return self.filled(text, slots, fewer);
        }
        if let Some(found) =
            pattern!(r"^(?:process\.argv\[(\d)\]|sys\.argv\[(\d)\]|os\.Args\[(\d)\])$")
                .captures(expression)
        {
            let before = if found.get(1).is_some() && !self.path.is_empty() {
                2
            } else {
                1
            };
            let number = found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .and_then(|digit| digit.as_str().parse::<usize>().ok());
            return number
                .and_then(|number| self.arguments.get(number.checked_sub(before)?))
                .map_or(unknown, |word| vec![word.clone()]);
        }
        let own = |end: &str| {
            if self.path.is_empty() {
                ".".to_owned()
            } else {
                format!("{}{end}", self.path)
            }
        };
        let call = pattern!(r"(?s)^(?:new )?(?:[\w.]+\.)?(\w*)\((.*)\)$")
            .captures(expression)
            .filter(|found| enclosed(&found[2]).len() == found[2].len());
        match (expression, call) {
            (
                "__dirname" | "__dir__" | "__DIR__" | "import.meta.dir" | "import.meta.dirname",
                _,
            ) => vec![own("/..")],
            ("__file__" | "__filename" | "import.meta.url", _) => vec![own("")],
            _ if pattern!(
                r"^[\w.]*(?:mkdtemp|[tT]mpdir|TempDir|MkdirTemp|Temporary|gettempdir)"
            )
            .is_match(expression) =>
            {
                vec![format!("/tmp/{HOLE}")]
            }
            (_, Some(found)) if matches!(&found[1], "cwd" | "getcwd") => vec![".".to_owned()],
            (_, Some(found))
                if matches!(
                    &found[1],
                    "join" | "Join" | "resolve" | "Path" | "str" | "abspath" | "fileURLToPath"
                ) || found[1].is_empty() =>
            {
                joined(
                    split(&found[2], ',')
                        .iter()
                        .map(|part| self.values(part, lookups)),
                    "/",
                )
            }
            (_, Some(found)) if &found[1] == "dirname" => joined(
                [self.values(&found[2], lookups), vec!["..".to_owned()]].into_iter(),
                "/",
            ),
            _ if expression.ends_with(".parent") => joined(
                [
                    self.values(&expression[..expression.len() - 7], lookups),
                    vec!["..".to_owned()],
                ]
                .into_iter(),
                "/",
            ),
            _ if expression.ends_with(".resolve()") => {
                self.values(&expression[..expression.len() - 10], lookups)
            }
            _ if pattern!(r"^\$?\w+$").is_match(expression) => {
                self.assigned(expression, fewer).unwrap_or(unknown)
            }
            _ => unknown,
        }
    }

    fn filled(&self, text: &str, slots: &Regex, lookups: usize) -> Vec<String> {
        let mut values = slots.captures_iter(text).map(|slot| {
            self.values(
                slot.iter()
                    .skip(1)
                    .flatten()
                    .next()
                    .map_or("", |name| name.as_str()),
                lookups,
            )
        });
        let parts = slots
            .split(text)
            .flat_map(|part| [Some(vec![part.to_owned()]), values.next()])
            .flatten();
        joined(parts.collect::<Vec<_>>().into_iter(), "")
    }

    /// Every value that the script gives a variable. `None` if one of them is not written out.
    fn assigned(&self, name: &str, lookups: usize) -> Option<Vec<String>> {
        let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let mut values = Vec::new();
        for (at, _) in self.text.match_indices(name) {
            let (before, after) = (&self.text[..at], &self.text[at + name.len()..]);
            if before.ends_with(is_word) || after.starts_with(is_word) {
                continue;
            }
            let line = &before[before.rfind(['\n', ';']).map_or(0, |end| end + 1)..];
            if let Some(found) = pattern!(r"^ *(?:: *\w+ *)?:?= *([^=>\n;][^\n;]*)").captures(after)
            {
                values.extend(self.values(split(enclosed(&found[1]), ',').first()?, lookups));
            } else if let Some(found) = pattern!(r"^ +(?:of|in) +[\[(]")
                .find(after)
                .filter(|_| line.contains("for"))
            {
                let items = split(enclosed(&after[found.end()..]), ',');
                values.extend(
                    items
                        .iter()
                        .filter(|item| !item.trim().is_empty())
                        .flat_map(|item| self.values(item, lookups)),
                );
            } else if pattern!(r"^ *(?:\+=|=>)|^[\w, ]*\) *=>").is_match(after)
                || pattern!(r"\b(?:def|function|func|for|lambda|as)\b[^={:)]*$").is_match(line)
            {
                return None;
            }
            if values.len() > MOST_VALUES {
                return None;
            }
        }
        Some(values).filter(|values| !values.is_empty())
    }
}

/// Every way to take one value of each part.
fn joined(parts: impl Iterator<Item = Vec<String>>, joint: &str) -> Vec<String> {
    let join = |start: &String, end: &String| {
        if joint == "/" && end.starts_with('/') && start.starts_with('.') {
            end.clone()
        } else {
            format!("{start}{joint}{end}")
        }
    };
    let all = parts.reduce(|starts, ends| {
        let ends = if starts.len() * ends.len() > MOST_VALUES {
            vec![HOLE.to_string()]
        } else {
            ends
        };
        starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| join(start, end)))
            .collect()
    });
    all.unwrap_or_default()
}

/// The places in `text` that are outside quotes, each with how deep in brackets it is. It ends at a
/// bracket that it never opened.
fn outside_quotes(text: &str) -> impl Iterator<Item = (usize, char, isize)> {
    let (mut quote, mut depth, mut escaped) = (None, 0, false);
    text.char_indices().filter_map(move |(at, c)| {
        let was_quoted = quote.is_some();
        match (quote, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if open == c => quote = None,
            (None, '"' | '\'' | '`') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        (!was_quoted).then_some((at, c, depth))
    })
}

/// The text up to the bracket that closes the one before it. A path is short, so a long rest is
/// cut.
fn enclosed(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(2_000)];
    &text[..outside_quotes(text)
        .find(|(_, _, depth)| *depth < 0)
        .map_or(text.len(), |(at, ..)| at)]
}

fn split(text: &str, separator: char) -> Vec<&str> {
    let cuts = outside_quotes(text)
        .filter(|(_, c, depth)| *c == separator && *depth == 0)
        .map(|(at, ..)| at);
    let mut start = 0;
    cuts.chain([text.len()])
        .map(|end| &text[std::mem::replace(&mut start, end + 1)..end])
        .collect()
}

/// The expression that ends `text`, as the `Path("a")` of `Path("a").write_text(…)`.
fn receiver(text: &str) -> &str {
    let mut depth = 0;
    let is_inside = |&(_, c): &(usize, char)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth > 0 || (depth == 0 && (c.is_alphanumeric() || "_.(".contains(c)))
    };
    &text[text
        .char_indices()
        .rev()
        .take(400)
        .take_while(is_inside)
        .last()
        .map_or(text.len(), |(at, _)| at)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        let script = Script {
            text,
            path: "bin/run.js",
            arguments: &["given.txt".to_owned()],
        };
        script
            .targets()
            .into_iter()
            .map(|target| target.path.replace(HOLE, "?"))
            .collect()
    }

    #[test]
    fn a_path_is_followed_through_variables_and_joins() {
        let text = "const dir = path.join(__dirname, 'data');\nfs.writeFileSync(`${dir}/${id}.json`, f(a, b));";
        assert_eq!(paths(text), ["bin/run.js/../data/?.json"]);
        assert_eq!(
            paths("for (const f of ['a', 'b']) fs.appendFileSync(f + '.md', x)"),
            ["a.md", "b.md"]
        );
        assert_eq!(
            paths("fs.copyFileSync('a', process.argv[2])"),
            ["given.txt"]
        );
        assert_eq!(paths("(Path('x') / 'y.txt').write_text(s)"), ["x/y.txt"]);
    }

    #[test]
    fn a_parameter_is_unknown_even_if_a_variable_shares_its_name() {
        assert_eq!(
            paths("const p = 'a';\nfunction save(p) { fs.writeFileSync(p, '') }"),
            ["?"]
        );
    }

    #[test]
    fn opening_a_file_to_read_it_is_no_write() {
        assert_eq!(
            paths("open('a').read(); open('b', 'rb'); File.open('c', 'w') { }"),
            ["c"]
        );
    }
}
