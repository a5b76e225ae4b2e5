//! The small parsers. A JSON object is read as undo's journal, and any other text as git's output,
//! as a typed time and as text with secrets.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;

use crate::base::home::data_dir;
use crate::base::secrets;
use crate::base::text::sha256_hex;
use crate::cli::moment::{self, Moment};
use crate::facts::Time;
use crate::git::output;
use crate::undo::Journals;

use super::fixtures;

const ARCHIVE: &str = "formats/undo-1.tar.gz";

/// The fixture's checkout, and the folder of its journals, which has their saved files.
static UNDONE: LazyLock<(Journals, PathBuf)> = LazyLock::new(|| {
    let files = fixtures::files_in(&fixtures::path(ARCHIVE));
    for (name, bytes) in &files {
        fixtures::scratch_file(name, bytes);
    }
    let journals = Journals::of(&fixtures::scratch().join("shop")).unwrap();
    let name = sha256_hex(journals.checkout().as_os_str().as_encoded_bytes());
    let folder = data_dir().unwrap().join("undo").join(&name[..16]);
    for (name, bytes) in &files {
        if let Ok(saved) = name.strip_prefix("journals/contents") {
            fixtures::scratch_file(folder.join("contents").join(saved), bytes);
        }
    }
    (journals, folder)
});

pub fn run(input: &[u8]) -> bool {
    if input.starts_with(b"{") {
        return read_journal(input);
    }
    let text = String::from_utf8_lossy(input);
    read_git_output(&text);
    read_time(&text);
    let typed = BTreeSet::from_iter(secrets::in_prompt(&text));
    secrets::find(input, &typed);
    secrets::mask_tokens(&secrets::mask_prompt(&text), &typed);
    // Plain text has no parser to get past, so only a journal counts.
    false
}

fn read_journal(input: &[u8]) -> bool {
    let (journals, folder) = &*UNDONE;
    let journal = fixtures::scratch_file(folder.join("000001.json"), input);
    let plans = [journals.plan_finish(), journals.plan_revert()];
    fs::remove_file(journal).unwrap();
    let patches = plans.iter().flatten().flatten().map(|plan| plan.patch());
    patches.flatten().count() > 0
}

fn read_git_output(text: &str) {
    output::commits_in(text);
    output::made_commits_in(text);
    output::new_head_ids(text);
    output::bare_ids(text);
    output::fast_forward_id(text);
    output::id_before_fast_forward(text);
    output::stashed_on(text);
    output::dropped_stash_id(text);
    output::pushed(text);
    output::initial_branch(text);
    output::people(text);
    output::commit_settings(text);
    output::unquoted(text);
    output::modified_files(text);
    output::files_in_long_status(text);
    output::eol_warnings(text);
    output::removed_files(text);
    output::cleaned_paths(text);
    output::unmoved_paths(text);
    output::conflicted_files(text);
    output::diffstat_suffixes(text);
    output::refused_name(text);
    output::totals_in(text);
    output::stat_rows(text);
    output::Rename::parse(text);
    output::CommitSummary::parse(text);
}

fn read_time(text: &str) {
    let Ok(typed) = Moment::parse(text) else {
        return;
    };
    let span = (Time::UNIX_EPOCH, chrono::Utc::now());
    let (start, end) = (typed.start(span), typed.end(span));
    assert!(start <= end, "it ends before it starts");
    moment::precise(start);
    moment::precise(end);
}

pub fn seeds() -> Vec<Vec<u8>> {
    let cases = include_str!("texts.txt").split("\n\n");
    let mut seeds: BTreeSet<String> = cases.map(str::to_owned).collect();
    for record in fixtures::transcripts("recordings").iter().flatten() {
        let printed = record["toolUseResult"]["stdout"].as_str();
        seeds.extend(printed.filter(|text| text.len() < 1024).map(str::to_owned));
    }
    for (name, bytes) in fixtures::files_in(&fixtures::path(ARCHIVE)) {
        if name.extension().is_some_and(|it| it == "json") {
            let journal: Value = serde_json::from_slice(&bytes).unwrap();
            seeds.insert(journal.to_string());
        }
    }
    seeds.into_iter().map(String::into_bytes).collect()
}
