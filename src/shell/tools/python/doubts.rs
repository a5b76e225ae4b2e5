//! What a Python script may have written, judged from its text where it was not run to its end.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Script;
use super::imports::used_part;
use crate::base::text::pattern;
use crate::model::entry::{Body, Doubt, Entry};
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, LauncherContext};
use crate::shell::programs::targets::{self, Language, Target};
use crate::shell::programs::{doubt_mentions, doubt_started_commands};
use crate::shell::state::{Flow, is_marked};
use crate::shell::streams::Io;

/// How far the replay of a script got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// It ran to its end, but on files that are in doubt.
    #[cfg(feature = "python")]
    Finished,
    Stopped,
}

/// Whether a source can write in a way whose paths we cannot find in its text.
fn hides_writes(source: &str) -> bool {
    pattern!(
        r"(?x) (?:^|[^.\w])exec\( | \b(?:runpy|ctypes)\b | \b(?:getattr|__import__)\(\W*(?:os|shutil|builtins|subprocess)\b
        | \bimport\s+(?:os|shutil|subprocess)\s+as\b | \bfrom\s+(?:shutil|subprocess|fileinput)\s+import\b
        | \bfrom\s+os\s+import\b.*(?:\*|remove|unlink|rename|replace|system|open|link|chmod|truncate)
        | [=,(]\s*open\s*[,)\n;] | \bos\.(?:exec|spawn)\w+ | \bshutil\.(?:make|unpack)_archive"
    )
    .is_match(source)
}

/// False only if nothing in the source can change a file. What it imports is judged apart.
pub fn may_write(source: &str) -> bool {
    let script = targets::Script {
        text: source,
        language: Language::Python,
        path: "",
        arguments: &[],
        environment: &BTreeMap::new(),
    };
    let other_signs = pattern!(r"\b(?:mkdir|makedirs|rmdir|shutil|subprocess|system|popen)\b");
    other_signs.is_match(source) || hides_writes(source) || script.has_writing_call()
}

/// Doubts the files that a script and its own modules could have written.
pub fn doubt_script(
    context: &mut impl LauncherContext,
    script: &Script,
    progress: Progress,
    doubt: &Arc<Doubt>,
    io: &Io,
) -> Flow<()> {
    let environment = context.environment();
    let (name, arguments) = (&script.arguments[0], &script.arguments[1..]);
    let own = if name.starts_with('-') { "" } else { name };
    let mut sources = vec![(own, script.source.text.clone())];
    for module in script.modules.values().filter(|module| module.is_direct) {
        sources.push((
            &module.path,
            used_part(&module.source.text, &script.source.text),
        ));
    }
    for (path, text) in sources.into_iter().filter(|(_, text)| may_write(text)) {
        let source = targets::Script {
            text: &text,
            language: Language::Python,
            path,
            arguments,
            environment: &environment,
        };
        doubt_source(context, &source, progress, doubt);
        if progress == Progress::Stopped {
            doubt_started_commands(context, &source, doubt, io)?;
        }
        context.world_mut().program_ran();
    }
    Ok(())
}

fn doubt_source(
    context: &mut impl FileContext,
    source: &targets::Script<'_>,
    progress: Progress,
    doubt: &Arc<Doubt>,
) {
    let (unknown, named): (Vec<Target>, Vec<Target>) = source
        .targets()
        .into_iter()
        .partition(|target| target.path.starts_with(HOLE));
    for target in &named {
        let path = context.file(&target.path);
        let is_new = target.creates
            && !is_marked(&path)
            && context.world().is_folder(&path) != Some(true)
            && !context.world().get(&path).exists();
        if is_new {
            let doubt = Some(doubt.clone());
            context.world_mut().change(
                &path,
                Entry {
                    doubt,
                    ..Entry::of(Body::ExistsUnread)
                },
            );
        } else {
            context.doubt_word(&target.path, doubt);
        }
    }
    if unknown.is_empty() && !hides_writes(source.text) {
        return;
    }
    let before = context.world().clone();
    doubt_mentions(
        context,
        &format!("{}\n{}", source.text, source.arguments.join(" ")),
        doubt,
    );
    let mentions_files = !context.world().touched_since(&before).is_empty();

    // Paths that it reads, finds or builds are not among the words that it mentions.
    let reads_paths = pattern!(r"\b(?:\w*loads?|readlines|stdin|environ)\b");
    let finds_paths = pattern!(
        r#"\b(?:r?glob|iglob|walk|listdir|iterdir|scandir|subprocess|popen|with_suffix|with_name)\b|path\.join|\) */ *\w|\bf["'][^"'\n]*(?:/\{|\}\.\w+["'])"#
    );
    let may_be_anywhere = reads_paths.is_match(source.text)
        || (progress == Progress::Stopped
            && (finds_paths.is_match(source.text) || !mentions_files));
    if may_be_anywhere || context.cwd().contains(HOLE) {
        context.doubt_word(".", doubt);
    }
}
