//! Finds where a script that we do not run may write, and which commands it may start, from its text
//! alone.

use std::collections::BTreeMap;

use super::expressions::{arguments, receiver};
use super::values::{FROM_ENVIRONMENT, ITEM, Resolver};
use crate::base::text::{pattern, shell_word};
use crate::model::tree::HOLE;

#[derive(Debug, PartialEq)]
pub struct Target {
    /// It has a `HOLE` where it is computed.
    pub path: String,
    /// The call makes a file there, rather than changing or removing one.
    pub creates: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Other,
}

pub struct Script<'t> {
    pub text: &'t str,
    pub language: Language,
    /// Where it is, or empty for one that is given on the command line.
    pub path: &'t str,
    pub arguments: &'t [String],
    /// The variables that the command passed to it.
    pub environment: &'t BTreeMap<String, String>,
}

/// The calls that write, grouped by where their path is.
fn writing_calls() -> &'static regex::Regex {
    pattern!(
        r"(?x)
        (?: (?P<first> \b(?: (?:write|append|output)(?:File|Text[Ff]ile|Json|JSON)(?:Sync)? | createWriteStream
                | Bun\.write | File\.(?:bin)?write!? | IO\.write | (?:os|ioutil)\.(?:WriteFile|Create|OpenFile)
                | file_put_contents | fs::write | File::create | toFile | savefig
                | to_(?:csv|json|parquet|excel|pickle) | (?:np|numpy)\.save\w* | imwrite | FileHandler ))
          | (?P<second> \b(?: copyFile(?:Sync)? | cpSync | copySync | fs\.(?:cp|copy) | shutil\.copy\w*
                | FileUtils\.cp\w* | torch\.save | os\.(?:sym)?link | urlretrieve ))
          | (?P<both> \b(?: renameSync | fs\w*\.(?:rename|move) | promises\.rename | os\.(?:[rR]enames?|replace)
                | shutil\.move | File\.rename | FileUtils\.mv ))
          | (?P<changes> \b(?: unlink(?:Sync)? | rmSync | fs\w*\.rm | os\.(?:[rR]emove(?:All)?|unlink|truncate|chmod)
                | shutil\.rmtree | File\.delete | FileUtils\.rm\w* | truncateSync | fileinput\.(?:input|FileInput) ))
          | (?P<opens> \b(?: f?open(?:Sync)? | ZipFile | FileIO ))
          | (?P<method> \.write_(?:text|bytes) )
          | \.(?P<python> touch | symlink_to | chmod | rename | replace | save | write | extractall )
        ) \x20?\("
    )
}

impl Script<'_> {
    pub fn targets(&self) -> Vec<Target> {
        let (mut resolver, mut targets) = (Resolver::new(self), Vec::new());
        for found in writing_calls().captures_iter(self.text) {
            let creates = found.name("changes").is_none() && found.name("both").is_none();
            for expression in self.written_by(&found) {
                for path in resolver.values(expression) {
                    // A path that only the environment gives, such as a CI job's summary, is not the
                    // project's.
                    if path != FROM_ENVIRONMENT.to_string() {
                        let path = path.replace([FROM_ENVIRONMENT, ITEM], &HOLE.to_string());
                        targets.push(Target { path, creates });
                    }
                }
            }
        }
        targets
    }

    pub fn has_writing_call(&self) -> bool {
        let mut calls = writing_calls().captures_iter(self.text);
        calls.any(|found| !self.written_by(&found).is_empty())
    }

    /// The expressions for the paths that one call writes.
    fn written_by(&self, found: &regex::Captures<'_>) -> Vec<&str> {
        let whole = found.get_match();
        let passed = arguments(&self.text[whole.end()..]);
        let subject = receiver(self.text[..whole.start()].trim_end_matches('.'));
        let is = |group: &str| found.name(group).is_some();
        if let Some(method) = found.name("python") {
            return self.written_by_method(method.as_str(), subject, &passed);
        }
        match passed[..] {
            _ if is("method") => vec![subject],
            _ if is("opens") => self.opened_to_write(subject, &passed).into_iter().collect(),
            [] if is("changes") => vec![subject],
            [only] if is("changes") && only.starts_with("missing_ok") => vec![subject],
            [first, ..] if is("first") && is_keyword(first) && !first.starts_with("path") => {
                Vec::new()
            }
            [_, second, ..] if is("second") => vec![second],
            [first, second, ..] if is("both") => vec![first, second],
            [first, ..] => vec![first],
            [] => Vec::new(),
        }
    }

    fn opened_to_write<'t>(&self, subject: &'t str, passed: &[&'t str]) -> Option<&'t str> {
        let is_write_mode = |argument: &&str| {
            pattern!(r#"^(?:mode *= *)?["'](?:[bt]?[wax>]|r[bt]?\+)[\w+>:|-]{0,8}["']"#)
                .is_match(argument)
        };
        let is_computed_mode = |(at, argument): (usize, &&str)| {
            let mode = argument.strip_prefix("mode=");
            let mode = mode.or((at == 1 && !is_keyword(argument)).then_some(*argument));
            self.language == Language::Python
                && mode.is_some_and(|mode| !pattern!(r#"^["'][^"']*["']$"#).is_match(mode))
        };
        match passed {
            [first, ..]
                if pattern!(r#"^["'][rwaxbt+]{1,3}["']$|^mode"#).is_match(first)
                    && !subject.is_empty() =>
            {
                is_write_mode(first).then_some(subject)
            }
            [_, mode, path, ..] if mode.contains('>') => Some(path),
            [first, rest @ ..] => {
                let writes = rest.iter().any(is_write_mode)
                    || passed.iter().enumerate().any(is_computed_mode);
                writes.then_some(first)
            }
            [] => None,
        }
    }

    /// These names are methods of strings and of much else too, so the form of the call must fit.
    fn written_by_method<'t>(
        &self,
        method: &str,
        subject: &'t str,
        passed: &[&'t str],
    ) -> Vec<&'t str> {
        match (method, passed) {
            _ if self.language != Language::Python => Vec::new(),
            ("touch" | "symlink_to" | "chmod", _) => vec![subject],
            ("extractall", []) => vec!["'.'"],
            ("extractall", [folder, ..]) => vec![folder],
            (_, [first, ..]) if is_keyword(first) => Vec::new(),
            ("rename" | "replace", [target]) => vec![subject, target],
            ("save", [path, ..]) if pattern!(r"(?i)[./]|path|file|out|dest").is_match(path) => {
                vec![path]
            }
            ("write", [path, ..]) if subject.to_lowercase().contains("tree") => vec![path],
            _ => Vec::new(),
        }
    }

    /// The commands that it may start in its own folder, as shell code with `HOLE`s.
    pub fn commands(&self) -> Vec<String> {
        let calls = pattern!(
            r"\b(?:subprocess\.(?:run|call|check_call|check_output|Popen|getoutput)|os\.(?:system|popen)|exec(?:File|a)?Sync|execa|spawn(?:Sync)?|exec\.Command)\("
        );
        let (mut resolver, mut commands) = (Resolver::new(self), Vec::new());
        for found in calls.find_iter(self.text) {
            let passed = arguments(&self.text[found.end()..]);
            let expression = match passed[..] {
                [] => continue,
                _ if passed
                    .iter()
                    .any(|text| pattern!(r"\bcwd\b").is_match(text)) =>
                {
                    "unknown()".to_owned()
                }
                _ if found.as_str().starts_with("exec.") => format!("[{}]", passed.join(",")),
                [program, rest, ..] if rest.starts_with('[') => format!("[{program}] + {rest}"),
                [first, ..] => first.to_owned(),
            };
            for value in resolver.values(&expression) {
                let value = value.replace(FROM_ENVIRONMENT, &HOLE.to_string());
                commands.push(match value.strip_prefix(ITEM) {
                    Some(words) => words
                        .split(ITEM)
                        .map(shell_word)
                        .collect::<Vec<_>>()
                        .join(" "),
                    None => value,
                });
            }
        }
        commands
    }
}

fn is_keyword(argument: &str) -> bool {
    pattern!(r"^\w+ *=[^=>]").is_match(argument)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        let script = Script {
            text,
            language: Language::Other,
            environment: &BTreeMap::new(),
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
