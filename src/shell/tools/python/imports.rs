//! Finds the project's own modules that a script imports.

use std::collections::{BTreeMap, VecDeque};

use crate::base::limits::PYTHON_MODULES;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::shell::context::FileContext;
use crate::shell::state::Value;

pub struct Module {
    pub path: AbsPath,
    pub source: Value,
    /// The script itself imports it.
    pub is_direct: bool,
}

impl Module {
    fn is_package(&self) -> bool {
        self.path.name() == "__init__.py"
    }
}

/// Modules by their dotted names.
pub type Modules = BTreeMap<String, Module>;

/// The dotted names that a source imports, or may: `from a import b` gives `a` and `a.b`. `package`
/// is where its relative imports start.
pub fn imported_names(source: &str, package: &str) -> Vec<String> {
    let statements = pattern!(
        r"(?m)(?:^|[;:])\s*(?:from\s+(\.*)([\w.]*)\s+import\s+(\([^)]*\)|[^\n;#]*)|import\s+([^\n;#]+))"
    );
    let listed = |list: &str| -> Vec<String> {
        let items = list.trim_matches(['(', ')']).split(',');
        items
            .filter_map(|item| Some(item.split_whitespace().next()?.to_owned()))
            .collect()
    };
    let mut names = Vec::new();
    for found in statements.captures_iter(source) {
        if let Some(list) = found.get(4) {
            names.extend(listed(list.as_str()));
            continue;
        }
        let mut parts: Vec<&str> = package.split('.').collect();
        parts.truncate(match found[1].len() {
            0 => 0,
            dots => (parts.len() + 1).saturating_sub(dots),
        });
        parts.push(&found[2]);
        parts.retain(|part| !part.is_empty());
        let origin = parts.join(".");
        names.extend(
            listed(&found[3])
                .iter()
                .map(|name| format!("{origin}.{name}")),
        );
        names.push(origin);
    }
    names
}

/// Whether a name is that of a common library. Any other may be that of a module of the project.
pub fn is_standard(name: &str) -> bool {
    pattern!(
        r"^(?:ast|collections|csv|datetime|glob|json|math|os|pathlib|re|sys|time|tomllib|yaml)\b"
    )
    .is_match(name)
}

/// The file that holds a module or a package, in the first of `folders` that has it.
pub fn locate(context: &impl FileContext, folders: &[AbsPath], name: &str) -> Option<AbsPath> {
    if is_standard(name) || !pattern!(r"^\w+(?:\.\w+)*$").is_match(name) {
        return None;
    }
    let stem = name.replace('.', "/");
    let files = [format!("{stem}/__init__.py"), format!("{stem}.py")];
    let mut paths = folders
        .iter()
        .flat_map(|folder| files.iter().map(|file| folder.join(file)));
    paths.find(|path| context.entry(path).bytes().is_some())
}

/// The known modules among `names`, with the packages above them and all that they import in turn.
pub fn gather(context: &mut impl FileContext, folders: &[AbsPath], names: Vec<String>) -> Modules {
    let mut modules = Modules::new();
    let mut wanted: VecDeque<(String, bool)> = names.into_iter().map(|name| (name, true)).collect();
    while let Some((name, is_direct)) = wanted.pop_front() {
        if modules.len() >= PYTHON_MODULES || modules.contains_key(&name) {
            continue;
        }
        let Some(path) = locate(context, folders, &name) else {
            continue;
        };
        let Some(source) = context.read_file(&path) else {
            continue;
        };
        let module = Module {
            path,
            source: source.into_value(),
            is_direct,
        };
        let parent = name.rsplit_once('.').map_or("", |(parent, _)| parent);
        let package = if module.is_package() { &name } else { parent };
        let above = name.match_indices('.').map(|(at, _)| name[..at].to_owned());
        let further = imported_names(&module.source.text, package)
            .into_iter()
            .chain(above);
        wanted.extend(further.map(|name| (name, false)));
        modules.insert(name, module);
    }
    modules
}

/// The code of a module that a script can reach: what runs when it is imported, and the functions and
/// classes that this or the script names.
pub fn used_part(module: &str, script: &str) -> String {
    let mut starts: Vec<usize> = pattern!(r"(?m)^[A-Za-z_]")
        .find_iter(module)
        .map(|found| found.start())
        .collect();
    starts.push(module.len());
    let (mut used, mut definitions) = (Vec::new(), BTreeMap::<&str, Vec<&str>>::new());
    for block in starts.windows(2).map(|ends| &module[ends[0]..ends[1]]) {
        let header = pattern!(r"^(?:async +def|def|class) +(\w+)").captures(block);
        match header.and_then(|found| found.get(1)) {
            Some(name) => definitions.entry(name.as_str()).or_default().push(block),
            None if block.starts_with("if __name__") => {}
            None => used.push(block),
        }
    }
    let mut unread = [&used[..], &[script]].concat();
    while let Some(text) = unread.pop() {
        for word in pattern!(r"\w+").find_iter(text) {
            let blocks = definitions.remove(word.as_str()).unwrap_or_default();
            used.extend(&blocks);
            unread.extend(blocks);
        }
    }
    used.join("\n")
}
