//! The `package.json` that adding packages most likely left. It stays in doubt.

use serde_json::Value;

use super::ProgramCall;
use super::packages::plain_words;
use super::restoring::{EXACT, installed_version};

const SECTIONS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
const FOR_DEVELOPMENT: &[&str] = &["-D", "-d", "--dev", "--save-dev", "--development"];

/// `None` unless `output` shows the version of every package, which npm's does not.
pub(super) fn with_added_packages(
    manifest: &[u8],
    call: ProgramCall<'_>,
    output: &str,
) -> Option<Vec<u8>> {
    let words = plain_words(call);
    let (&("add" | "install" | "i"), packages) = words.split_first()? else {
        return None;
    };
    let mut flags = call.arguments.iter().filter(|word| word.starts_with('-'));
    if !flags.all(|flag| FOR_DEVELOPMENT.contains(&&**flag) || EXACT.contains(&&**flag)) {
        return None;
    }
    let mut text = str::from_utf8(manifest).ok()?.to_owned();
    let mut fields: Value = serde_json::from_str(&text).ok()?;
    let range = if call.has(EXACT) { "" } else { "^" };
    for package in packages {
        let package = package.strip_suffix("@latest").unwrap_or(package);
        let version = installed_version(output, package)?;
        let has_it = |section: &&str| fields[*section].get(package).is_some();
        let asked = SECTIONS[usize::from(call.has(FOR_DEVELOPMENT))];
        let section = SECTIONS.into_iter().find(has_it).unwrap_or(asked);
        let listed = fields.get_mut(section)?.as_object_mut()?;
        listed.insert(package.to_owned(), format!("{range}{version}").into());
        listed.sort_keys();
        text = with_section(&text, section, &fields[section])?;
    }
    Some(text.into_bytes())
}

/// Writes one top-level section anew, and leaves the layout of the others alone.
fn with_section(text: &str, name: &str, packages: &Value) -> Option<String> {
    let second_line = text.lines().nth(1)?;
    let indent = second_line.strip_suffix(second_line.trim_start())?;
    let opening = format!("\n{indent}\"{name}\": {{\n");
    let (before, rest) = text.split_once(&opening)?;
    let after = &rest[rest.find(&format!("\n{indent}}}"))?..];
    let line = |(name, range): (&String, &Value)| {
        format!("{indent}{indent}{}: {range}", Value::from(name.as_str()))
    };
    let lines: Vec<String> = packages.as_object()?.iter().map(line).collect();
    Some([before, &opening, &lines.join(",\n"), after].concat())
}
