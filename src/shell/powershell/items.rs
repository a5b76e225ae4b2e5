//! The cmdlets that make, copy, move and remove files and folders.

use super::Interpreter;
use super::arguments::{Bound, Signature};
use super::cmdlets::Call;
use super::content::Encoding;
use super::expressions::{joined, unknown};
use super::syntax::Token;
use crate::base::text::pattern;
use crate::model::entry::Body;
use crate::model::tree::HOLE;
use crate::shell::globs;
use crate::shell::outcome::{Complaint, Prospect};
use crate::shell::redirects::OpenMode;
use crate::shell::state::{ExitStatus, Flow, GUESS, OK, Value};
use crate::shell::streams::{Io, Sink};

pub fn has_wildcard(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// The path with `/`, and with unknown text in place of each wildcard.
pub fn blurred(path: &str) -> String {
    let path = path.replace('\\', "/");
    pattern!(r"\[[^\]]*\]|[*?]+")
        .replace_all(&path, HOLE.to_string())
        .into_owned()
}

pub fn last_name(path: &str) -> &str {
    let path = path.trim_end_matches(['/', '\\']);
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Call {
    /// The paths that it acts on, named or piped.
    pub fn paths(&self) -> Vec<Value> {
        let names = ["path", "literalpath", "filepath"];
        let named = names.iter().find_map(|name| self.bound.items(name));
        named.or(self.input.clone()).unwrap_or_default()
    }
}

impl Interpreter<'_, '_> {
    /// Whether a file or a folder is there.
    fn exists(&self, path: &str) -> Option<bool> {
        let path = self.shell.file(path);
        let entry = self.shell.entry(&path);
        match entry.body {
            _ if path.contains(HOLE) => None,
            _ if entry.exists() || self.shell.world.is_folder(&path) == Some(true) => Some(true),
            Body::Absent => Some(false),
            _ => None,
        }
    }

    fn is_folder(&self, path: &str) -> bool {
        self.shell.world.is_folder(&self.shell.file(path)) == Some(true)
    }

    /// `tokens` follow `Test-Path`.
    pub(super) fn test_path(&mut self, tokens: &[Token]) -> Flow {
        let signature = Signature {
            valued: &["path", "literalpath"],
            positional: 1,
            switches: &[],
        };
        let bound = Bound::new(&signature, self.arguments(tokens)?);
        let paths = bound.items("path").or(bound.items("literalpath"));
        let exists = match paths.as_deref() {
            Some([path]) if path.is_sure() && !bound.is_unusual => {
                let path = blurred(&path.text);
                let is_doubted = self.shell.entry(&self.shell.file(&path)).doubt.is_some();
                self.exists(&path).filter(|_| !is_doubted)
            }
            _ => None,
        };
        Ok(exists.map_or(ExitStatus::Unknown, ExitStatus::of))
    }

    pub(super) fn join_path(&self, bound: &Bound) -> Vec<Value> {
        let parts = bound.items("path").zip(bound.items("childpath"));
        match parts.map(|(folder, name)| [folder, name].concat()) {
            // Its exact spelling is not modelled, so it serves only as a path.
            Some(parts) if parts.len() == 2 => vec![joined(parts, &format!("/{GUESS}"))],
            _ => unknown(),
        }
    }

    /// What `Get-ChildItem` or `Get-Item` finds, as patterns that cover it.
    pub(super) fn found_items(&mut self, call: &Call) -> Vec<Value> {
        self.state.status = ExitStatus::Unknown;
        let mut starts = call.paths();
        if starts.is_empty() {
            starts.push(Value::sure("."));
        }
        let names = call.bound.items("filter").or(call.bound.items("include"));
        let names = names.unwrap_or_else(|| vec![Value::default()]);
        let mut found = Vec::new();
        for start in &starts {
            let path = blurred(&start.text);
            if call.names[0] != "get-childitem" {
                found.push(Value::sure(format!("{path}{GUESS}")));
            } else if path.contains(HOLE) || self.shell.entry(&self.shell.file(&path)).exists() {
                // With `-Recurse`, the last name is looked for in every folder.
                let (folder, name) = path.rsplit_once('/').unwrap_or((".", &path));
                found.push(Value::sure(format!("{folder}/{HOLE}{name}")));
            } else {
                let below =
                    |name: &Value| Value::sure(format!("{path}/{HOLE}{}", blurred(&name.text)));
                found.extend(names.iter().map(below));
            }
        }
        found
    }

    pub(super) fn change_location(&mut self, call: &Call) -> Flow<Vec<Value>> {
        let path = blurred(&call.paths().pop().unwrap_or_else(Value::hole).text);
        self.shell.observed.ambiguous = true;
        if self.error_about(&call.names, last_name(&path)) && self.exists(&path) != Some(true) {
            self.state.status = ExitStatus::Failed;
            return Ok(Vec::new());
        }
        let stack = self.shell.scope.previous_folders.clone();
        match call.names[0].as_str() {
            "pop-location" if stack.is_empty() => {}
            "pop-location" => self.run_tool(&["popd"], &call.io)?,
            "push-location" => self.run_tool(&["pushd", "--", &path], &call.io)?,
            _ => {
                let path = if path == "-" { HOLE.to_string() } else { path };
                self.run_tool(&["cd", "--", &path], &call.io)?;
                self.shell.scope.previous_folders = stack;
            }
        }
        Ok(Vec::new())
    }

    /// Runs the Unix tool that does the same.
    fn run_tool(&mut self, words: &[&str], io: &Io) -> Flow<()> {
        let words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
        let io = Io {
            output: Sink::Null,
            ..io.clone()
        };
        self.state.status = self.shell.run(&words, &io)?;
        Ok(())
    }

    /// The paths that a cmdlet acts on, with the wildcards in their last names expanded. A path that
    /// is not known holds unknown text.
    fn expanded_paths(&mut self, call: &Call) -> Vec<String> {
        let mut paths = Vec::new();
        for given in call.paths() {
            let path = given.text.replace('\\', "/");
            let (folder, name) = path.rsplit_once('/').unwrap_or((".", &path));
            if given.doubt.is_some() {
                paths.push(format!("{path}{HOLE}"));
            } else if !has_wildcard(&path)
                || call.bound.has("literalpath")
                || call.names[0] == "new-item"
            {
                paths.push(path.clone());
            } else if let Some(names) = self.matching_names(folder, name) {
                paths.extend(names.iter().map(|name| format!("{folder}/{name}")));
            } else {
                paths.push(blurred(&path));
            }
        }
        paths
    }

    fn matching_names(&self, folder: &str, pattern: &str) -> Option<Vec<String>> {
        if has_wildcard(folder) || folder.contains(HOLE) || pattern.contains(['[', HOLE]) {
            return None;
        }
        let glob = globs::glob(&pattern.to_lowercase())?;
        let names = self
            .shell
            .world
            .list(&self.shell.file(folder))
            .names
            .into_keys();
        let names: Vec<String> = names
            .filter(|name| glob.is_match(&name.to_lowercase()))
            .collect();
        // Whether a hidden file counts depends on the system, the cmdlet and `-Force`.
        let has_hidden = !self.is_on_windows() && names.iter().any(|name| name.starts_with('.'));
        (!has_hidden).then_some(names)
    }

    pub(super) fn change_items(&mut self, call: &Call) -> Flow<Vec<Value>> {
        let (bound, mut status) = (&call.bound, OK);
        let mut paths = self.expanded_paths(call);
        if let Some(name) = bound.text("name") {
            let folder = paths.pop().unwrap_or_else(|| ".".to_owned());
            paths = vec![format!("{folder}/{}", name.text.replace('\\', "/"))];
        }
        // These are other drives than the disk.
        paths.retain(|path| !pattern!(r"^\w\w+:").is_match(path));
        for path in &paths {
            self.shell.budget.step()?;
            let target = self.target_of(call, path);
            let has_failed = |name: &str| self.error_about(&call.names, last_name(name));
            let has_error = has_failed(path) || target.as_deref().is_some_and(has_failed);
            let is_known =
                !path.contains(HOLE) && target.as_ref().is_none_or(|target| !target.contains(HOLE));
            if bound.is_unusual || !is_known {
                let own = (call.names[0] != "copy-item").then_some(path);
                let others = bound.others.iter().map(|other| &other.text);
                own.into_iter()
                    .chain(&target)
                    .chain(others)
                    .for_each(|path| self.doubt_path(path));
            } else if self.is_bound_to_fail(call, path, target.as_deref()) {
                self.state.status = ExitStatus::Failed;
            } else if has_error {
                self.uncertainly(|inner| inner.change_item(call, path, target.as_deref()))?;
            } else {
                self.change_item(call, path, target.as_deref())?;
            }
            status = status.and(self.state.status);
        }
        self.state.status = status;
        let prints = matches!(call.names[0].as_str(), "new-item" | "mkdir");
        Ok(if prints { unknown() } else { Vec::new() })
    }

    /// Where a copy, a move or a renaming is to put `path`.
    fn target_of(&self, call: &Call, path: &str) -> Option<String> {
        let given = |name: &str| {
            let value = call.bound.text(name)?;
            let mark = value.doubt.map(|_| HOLE.to_string()).unwrap_or_default();
            Some(value.text.replace('\\', "/") + &mark)
        };
        match call.names[0].as_str() {
            "rename-item" => {
                let folder = path
                    .trim_end_matches('/')
                    .rsplit_once('/')
                    .map_or(".", |(folder, _)| folder);
                let name = given("newname").unwrap_or_else(|| HOLE.to_string());
                Some(format!("{folder}/{}", last_name(&name)))
            }
            "copy-item" | "move-item" => {
                Some(given("destination").unwrap_or_else(|| ".".to_owned()))
            }
            _ => None,
        }
    }

    /// PowerShell refuses to replace a file in cases where the Unix tools do so.
    fn is_bound_to_fail(&mut self, call: &Call, path: &str, target: Option<&str>) -> bool {
        let (name, is_forced) = (call.names[0].as_str(), call.bound.has("force"));
        let needed_free = match (name, target) {
            ("new-item" | "mkdir", _) if is_forced => return false,
            ("new-item" | "mkdir", _) => path.to_owned(),
            _ if self.exists(path) == Some(false) => return true,
            (_, Some(target)) if self.shell.file(path) == self.shell.file(target) => return false,
            ("rename-item", Some(target)) => target.to_owned(),
            ("move-item", Some(_)) if is_forced => return false,
            ("move-item", Some(target)) if self.is_folder(target) => {
                format!("{target}/{}", last_name(path))
            }
            ("move-item", Some(target)) => target.to_owned(),
            _ => return false,
        };
        if self.error_about(&call.names, "") {
            return self.exists(&needed_free) == Some(true);
        }
        let prospect = match self.exists(&needed_free) {
            Some(true) => Prospect::Fails,
            Some(false) => Prospect::Works,
            None => Prospect::MayFail,
        };
        !self.shell.did_run(prospect, Complaint::None, &call.io)
    }

    fn change_item(&mut self, call: &Call, path: &str, target: Option<&str>) -> Flow<()> {
        let (bound, io) = (&call.bound, &call.io);
        let kind = bound.choice("itemtype") + &bound.choice("type");
        // A file keeps its own spelling in another folder, however the command spelled it.
        let real = self.shell.world.follow_parent_links(&self.shell.path(path));
        let is_respelled =
            real.name() != last_name(path) && real.name().eq_ignore_ascii_case(last_name(path));
        let path = if is_respelled && target.is_some() {
            &*real
        } else {
            path
        };
        let is_whole = bound.has("recurse") || !self.is_folder(path);
        match (call.names[0].as_str(), target) {
            ("mkdir", _) => self.run_tool(&["mkdir", "-p", "--", path], io),
            ("new-item", _) if kind.starts_with('d') => {
                self.run_tool(&["mkdir", "-p", "--", path], io)
            }
            ("new-item", _) if "file".starts_with(&kind) && call.input.is_none() => {
                if let Some((folder, _)) = path.rsplit_once('/').filter(|_| bound.has("force")) {
                    self.run_tool(&["mkdir", "-p", "--", folder], io)?;
                }
                self.state.status = OK;
                let text = bound.text("value").unwrap_or_default();
                self.write_text(
                    &Value::sure(path),
                    text,
                    Encoding::Utf8WithoutBom,
                    OpenMode::Truncate,
                )
            }
            // Without `-Force`, a hidden file stays, and so does the folder that holds it.
            ("remove-item", _) if !bound.has("force") && self.holds_hidden_file(path) => {
                self.doubt_path(path);
                Ok(())
            }
            ("remove-item", _) if bound.has("recurse") => {
                self.run_tool(&["rm", "-r", "--", path], io)
            }
            ("remove-item", _) if is_whole => self.run_tool(&["rm", "--", path], io),
            ("remove-item", _) => self.run_tool(&["rmdir", "--", path], io),
            ("copy-item", Some(target)) if is_whole => {
                let flag = if bound.has("recurse") { "-rp" } else { "-p" };
                self.run_tool(&["cp", flag, "--", path.trim_end_matches('/'), target], io)
            }
            ("copy-item", _) => Ok(()),
            (_, Some(target)) => self.run_tool(&["mv", "--", path, target], io),
            _ => {
                self.doubt_path(path);
                Ok(())
            }
        }
    }

    fn holds_hidden_file(&self, path: &str) -> bool {
        let (world, top) = (&self.shell.world, self.shell.file(path));
        let start = top.len() - top.name().len() - 1;
        let files = || world.work.files_in(&world.context, &top);
        !self.is_on_windows() && files().iter().any(|file| file[start..].contains("/."))
    }
}
