//! Reads `fixtures/` for seeds, and gives targets a place to write.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;

/// A longer seed slows every run that descends from it.
pub const SEED_BYTES: usize = 12 * 1024;

pub fn path(name: &str) -> PathBuf {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|folder| folder.join("fixtures"));
    folders.find(|folder| folder.is_dir()).unwrap().join(name)
}

/// The name and bytes of each regular file in an archive.
pub fn files_in(archive: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive).unwrap()));
    let files = tar
        .entries()
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.header().entry_type().is_file());
    let read = |mut entry: tar::Entry<'_, _>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().into_owned(), bytes)
    };
    files.map(read).collect()
}

/// The records of each transcript in the archives in `folder`.
pub fn transcripts(folder: &str) -> Vec<Vec<Value>> {
    let mut archives: Vec<PathBuf> = fs::read_dir(path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    archives.sort();
    let files = archives
        .iter()
        .filter(|path| path.to_string_lossy().ends_with(".tar.gz"))
        .flat_map(|at| files_in(at));
    let records = |bytes: &[u8]| {
        let lines = bytes
            .split(|&byte| byte == b'\n')
            .filter(|line| line.len() < SEED_BYTES / 2);
        lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    };
    files
        .filter(|(name, _)| name.extension().is_some_and(|it| it == "jsonl"))
        .map(|file| records(&file.1))
        .collect()
}

/// Each transcript in stretches of a few records.
pub fn stretches(folder: &str) -> Vec<Vec<u8>> {
    let text = |records: &[Value]| {
        records
            .iter()
            .flat_map(|record| format!("{record}\n").into_bytes())
            .collect()
    };
    transcripts(folder)
        .iter()
        .flat_map(|records| records.chunks(8))
        .map(text)
        .collect()
}

/// Writes a file in this process's own temporary folder, which `run` removes.
pub fn scratch_file(name: impl AsRef<Path>, bytes: &[u8]) -> PathBuf {
    let path = scratch().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Truncating a file that has content makes ext4 flush it.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}

/// Makes a folder of scratch files a repository with one commit.
pub fn commit_all(folder: &str) -> PathBuf {
    let repository = scratch().join(folder);
    for arguments in [
        "init -qb main",
        "add .",
        "-c user.name=Dev -c user.email=dev@example.com commit -qm Start",
    ] {
        let mut git = std::process::Command::new("git");
        git.current_dir(&repository)
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
            .args(arguments.split(' '));
        assert!(git.status().unwrap().success());
    }
    repository
}

pub fn scratch() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());
    &FOLDER
}
