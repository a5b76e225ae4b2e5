//! Calls of .NET methods: a few on strings, and those of `[System.IO.File]` that handle text.

use super::Interpreter;
use super::content::Encoding;
use super::expressions::Data;
use super::syntax::{Kind, Script, Token};
use crate::base::paths::is_absolute;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::shell::budget::check_size;
use crate::shell::redirects::OpenMode;
use crate::shell::state::{Flow, Value, is_marked};

/// Whether a member may change a file. `before` ends with what it is a member of.
pub fn may_write(member: &str, before: &[Token]) -> bool {
    match before.last().map(|owner| &owner.kind) {
        Some(Kind::Type(owner)) => {
            is_file_type(owner) && !pattern!(r"^(?:read|get|exists|enumerate|openread)").is_match(member)
        }
        _ => pattern!(
            r"^(?:delete|moveto|copyto|save|saveas|create|createtext|appendtext|openwrite|downloadfile|invoke|extracttofile)$"
        )
        .is_match(member),
    }
}

fn is_file_type(name: &str) -> bool {
    pattern!(r"(?i)(?:file|directory|filestream|filesystem|streamwriter|xmlwriter|process)$")
        .is_match(name)
}

impl Interpreter<'_, '_> {
    /// A value, and the members and calls that follow it.
    pub(super) fn with_members(&mut self, tokens: &[Token]) -> Flow<Data> {
        let Some(first) = tokens.first() else {
            return Ok(Data::unknown());
        };
        let (mut value, mut done) = (self.primary(first)?, 1);
        while let Some(token) = tokens.get(done) {
            let Kind::Member(name) = &token.kind else {
                // It is a cast or an index. What is cast may be a call that writes.
                if matches!(first.kind, Kind::Type(_))
                    && done == 1
                    && !matches!(token.kind, Kind::Type(_))
                {
                    return self.with_members(&tokens[1..]).map(|_| Data::unknown());
                }
                return self
                    .run_nested_uncertainly(&tokens[done..])
                    .map(Data::collected);
            };
            let call = match tokens.get(done + 1).map(|next| &next.kind) {
                Some(Kind::Group(script)) => Some(self.method_arguments(script)?),
                _ => None,
            };
            let length = 1 + usize::from(call.is_some());
            let owner = &tokens[..done];
            value = match (&first.kind, call) {
                (Kind::Type(name_of_type), arguments) if done == 1 => {
                    self.static_member(name_of_type, name, arguments.unwrap_or_default(), owner)?
                }
                (_, Some(arguments)) if may_write(name, owner) => {
                    // A document or a client writes to its last argument, and a file acts on itself.
                    let own = (!pattern!("^(?:save|download)").is_match(name)).then_some(value);
                    self.doubt_paths(own.into_iter().chain(arguments.last().cloned()));
                    Data::unknown()
                }
                (_, Some(arguments)) => string_method(value, name, &arguments)?,
                (_, None) => property(value, name),
            };
            done += length;
        }
        Ok(value)
    }

    fn method_arguments(&mut self, script: &Script) -> Flow<Vec<Data>> {
        let mut arguments = Vec::new();
        for stage in script.iter().flat_map(|statement| &statement.stages) {
            for argument in stage.split(|token| matches!(token.kind, Kind::Comma)) {
                arguments.push(self.expression(argument)?);
            }
        }
        Ok(arguments)
    }

    fn doubt_paths(&mut self, paths: impl IntoIterator<Item = Data>) {
        for path in paths.into_iter().flat_map(Data::into_items) {
            self.doubt_path(&path.text);
        }
    }

    fn static_member(
        &mut self,
        owner: &str,
        name: &str,
        arguments: Vec<Data>,
        before: &[Token],
    ) -> Flow<Data> {
        let mode = if name == "appendalltext" {
            OpenMode::Append
        } else {
            OpenMode::Truncate
        };
        Ok(match (owner, name, &arguments[..]) {
            ("text.encoding", "utf8", []) => Data::Encoding(Encoding::Utf8WithBom),
            ("text.utf8encoding", "new", _) => utf8_encoding(&arguments),
            ("io.file", "readalltext", [Data::Text(path), ..]) => {
                let encoding = encoding_of(arguments.get(1));
                let path = self.process_path(path);
                Data::Text(self.read_text(&path, encoding).unwrap_or_else(Value::hole))
            }
            ("io.file", "writealltext" | "appendalltext", [Data::Text(path), text, ..]) => {
                let (path, encoding) = (self.process_path(path), encoding_of(arguments.get(2)));
                let mut text = text.clone().into_text();
                if pattern!(r"Exception calling|MethodException")
                    .is_match(&self.shell.record.output)
                {
                    text.doubt = Some(self.shell.new_doubt(CommandProblem::UnmodelledUse));
                }
                self.write_text(&path, text, encoding, mode)?;
                Data::List(Vec::new())
            }
            _ if may_write(name, before) => {
                let paths = if pattern!("^(?:write|append|new)").is_match(name) {
                    1
                } else {
                    2
                };
                for path in arguments.into_iter().take(paths) {
                    let path = self.process_path(&path.into_text());
                    self.doubt_path(&path.text);
                }
                Data::unknown()
            }
            _ => Data::unknown(),
        })
    }

    /// .NET starts a relative path from where the process began, whatever `Set-Location` did since.
    fn process_path(&self, path: &Value) -> Value {
        let mut path = path.clone();
        if !is_absolute(&path.text) && !is_marked(&path.text) {
            path.text = format!("{}/{}", self.shell.world.now.cwd, path.text);
        }
        path
    }

    /// `tokens` follow `New-Object`.
    pub(super) fn new_object(&mut self, tokens: &[Token]) -> Flow<Data> {
        let mut arguments = self
            .arguments(tokens)?
            .into_iter()
            .filter_map(|argument| argument.into_data());
        let name = arguments
            .next()
            .map_or_else(Value::hole, Data::into_text)
            .text;
        let arguments: Vec<Data> = arguments.collect();
        if name.to_lowercase().ends_with("text.utf8encoding") {
            return Ok(utf8_encoding(&arguments));
        }
        if is_file_type(&name) {
            self.doubt_paths(arguments);
        }
        Ok(Data::unknown())
    }
}

fn utf8_encoding(arguments: &[Data]) -> Data {
    Data::Encoding(match arguments {
        [] | [Data::Flag(false)] => Encoding::Utf8WithoutBom,
        [Data::Flag(true)] => Encoding::Utf8WithBom,
        _ => Encoding::Other,
    })
}

fn encoding_of(argument: Option<&Data>) -> Encoding {
    match argument {
        None => Encoding::Utf8WithoutBom,
        Some(Data::Encoding(encoding)) => *encoding,
        Some(_) => Encoding::Other,
    }
}

/// A marked text stands in for a file or a location, and is its path too.
fn property(value: Data, name: &str) -> Data {
    match value {
        Data::Text(path) if matches!(name, "fullname" | "path") && is_marked(&path.text) => {
            Data::Text(path)
        }
        _ => Data::unknown(),
    }
}

fn string_method(value: Data, name: &str, arguments: &[Data]) -> Flow<Data> {
    let whole = value.clone().into_text().text;
    let trim = match (name, arguments) {
        _ if is_marked(&whole) => return Ok(Data::unknown()),
        ("replace", [Data::Text(old), Data::Text(new)])
            if !old.text.is_empty() && !is_marked(&old.text) =>
        {
            check_size(
                whole
                    .matches(&old.text)
                    .count()
                    .saturating_mul(new.text.len()),
            )?;
            return Ok(value.map(|item| Value {
                text: item.text.replace(&old.text, &new.text),
                doubt: item.doubt.or(old.doubt.clone()).or(new.doubt.clone()),
            }));
        }
        ("trim", []) => str::trim,
        ("trimend", []) => str::trim_end,
        ("trimstart", []) => str::trim_start,
        _ => return Ok(Data::unknown()),
    };
    Ok(value.map(|item| Value {
        text: trim(&item.text).to_owned(),
        doubt: item.doubt,
    }))
}
