//! Believes a program that says in its output that it wrote something.

use super::generators::ProgramKind;
use super::marks::written_by_program;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, ToolContext};

/// Whether a line of output reports a write, as `Updated src/a.js` and `3 files generated` do.
fn reports_a_write(line: &str) -> bool {
    const DONE: &str = "(?:re)?generated|(?:re)?wrote|(?:re)?written|updated|created|saved|synced|bumped|patched|migrated|replaced|renamed|fixed|converted";
    const PREFIX: &str = r"^[\W\d]*(?:\[?[\w -]{1,20}[\]:.!] +)?(?:successfully )?";
    let starts_so = pattern!(&format!(
        r"(?i){PREFIX}(?:{DONE}|writing|generating|updating|creating|create)\b"
    ));
    let ends_so = pattern!(&format!(
        r"(?i)\b(?:{DONE})(?: successfully)?(?:\W*$| (?:to|in|at):? )"
    ));
    let is_something_else = pattern!(
        r"(?i)\b(?:no|not|nothing|would|already|unchanged|skipp\w+|0 \w+)\b|^\S*[^\s\d:]\S*:\d+[:-]|^\d+[:-]\D|^\s*(?:create mode|renamed:)|^Updat\w+ (?:\d+ paths?|\w+\.\.\w+)|^\s*(?://|#|[0-9a-f]{7,} )"
    );
    line.len() < 300
        && (starts_so.is_match(line) || ends_so.is_match(line))
        && !is_something_else.is_match(line)
}

/// The words of a line that look like the path of a file.
fn paths_in(context: &impl FileContext, line: &str) -> Vec<AbsPath> {
    let words = pattern!(r"[\w@./\[\]-]*[\w\]]\.[a-zA-Z]\w*").find_iter(line);
    let paths = words.map(|word| context.file(word.as_str()));
    paths.filter(|path| !path.contains(HOLE)).collect()
}

/// Doubts the files that the output says were written. A script that says so without naming a file
/// may have written any, and so may another program that counts the files.
pub(super) fn heed_claims(context: &mut impl ToolContext, kind: ProgramKind) {
    let is_vague = heed_named_claims(context).iter().any(|line| {
        let is_finished = !pattern!(r"(?i)ing\b|\bcreate|\bsaved|\bfixed").is_match(line);
        pattern!(r"\b\d+ (?:\w+ )?files?\b").is_match(line)
            || (kind == ProgramKind::Script && is_finished)
    });
    if is_vague {
        let doubt = context.new_doubt_with_command(CommandProblem::SaidItWrote);
        context.doubt_word(".", &doubt);
    }
}

/// Doubts only the files that the output names. If it names none, this gives its reports of writes.
pub(super) fn heed_named_claims(context: &mut impl ToolContext) -> Vec<String> {
    let mut claims = context.unexplained_output();
    claims.retain(|line| reports_a_write(line));
    let mut names_files = false;
    for line in &claims {
        let paths = paths_in(context, line);
        names_files |= !paths.is_empty();
        for path in &paths {
            let is_new_here = paths.len() == 1
                && line.contains('/')
                && path
                    .parent()
                    .is_some_and(|folder| context.world().is_folder(&folder) == Some(true));
            if context.world().context.in_checkout(path).is_some()
                && (context.entry(path).exists() || is_new_here)
            {
                written_by_program(context, path);
            } else if !line.contains('/') {
                // A bare name may be that of a file in any folder.
                let doubt = context.new_doubt_with_command(CommandProblem::SaidItWrote);
                super::marks::doubt_mentions(context, path.name(), &doubt);
            }
        }
    }
    if names_files { Vec::new() } else { claims }
}
