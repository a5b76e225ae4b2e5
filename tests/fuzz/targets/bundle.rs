//! A bundle's archive, or its receipt, manifest and index, opened and checked.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::base::progress::Silent;
use crate::base::text::sha256_hex;
use crate::salvage::{self, Bundle};
use flate2::Compression;
use serde_json::Value;

use super::fixtures;

const ARCHIVE: &str = "formats/bundle-1.tar.gz";
const BLOCK: usize = 512;
/// An input that is no archive holds these, a line each.
const PARTS: [&str; 4] = [
    "receipt.json",
    "manifest.json",
    "nested/0/manifest.json",
    "index-entries.z",
];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    for (name, bytes) in fixtures::files_in(&fixtures::path(ARCHIVE)) {
        fixtures::scratch_file(name, &bytes);
    }
    fixtures::scratch().join("bundle")
});

pub fn run(input: &[u8]) -> bool {
    let path = match input.first() {
        Some(b'{') => folder(input),
        Some(0x1f) => fixtures::scratch_file("bundle.tar.gz", input),
        _ => fixtures::scratch_file("bundle.tar.gz", &gzip(&with_sound_checksums(input))),
    };
    salvage::is_bundle(&path);
    let Ok(bundle) = Bundle::open(&path) else {
        return false;
    };
    bundle.receipt.bytes();
    bundle.receipt.contents.changes();
    // A restore checks the bundle first. A repository that is not there then stops it before it starts git.
    let absent = fixtures::scratch().join("absent");
    let refusal = salvage::restore(
        &bundle,
        &absent,
        salvage::RestoreAs::Repository,
        std::slice::from_ref(&absent),
        &Silent,
    )
    .unwrap_err();
    refusal.to_string().contains("is no repository")
}

/// Puts right the hashes of the parts, which no fuzzer could.
fn folder(input: &[u8]) -> PathBuf {
    let mut lines = input.splitn(PARTS.len(), |&byte| byte == b'\n');
    let text = lines.next().unwrap_or_default();
    let mut receipt = serde_json::from_slice::<Value>(text).ok();
    for name in &PARTS[1..] {
        let bytes = lines.next().unwrap_or_default();
        fixtures::scratch_file(FOLDER.join(name), bytes);
        let files = receipt
            .as_mut()
            .and_then(|receipt| receipt.get_mut("files")?.as_array_mut());
        for file in files
            .into_iter()
            .flatten()
            .filter(|file| file["path"] == *name)
        {
            file["sha256"] = sha256_hex(bytes).into();
        }
    }
    fixtures::scratch_file(
        FOLDER.join(PARTS[0]),
        &receipt.map_or(text.into(), |it| it.to_string().into_bytes()),
    );
    FOLDER.clone()
}

fn with_sound_checksums(tar: &[u8]) -> Vec<u8> {
    let mut tar = tar.to_vec();
    for block in tar
        .chunks_exact_mut(BLOCK)
        .filter(|block| block[257..].starts_with(b"ustar"))
    {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    tar
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let part = |name: &str| {
        let bytes = std::fs::read(FOLDER.join(Path::new(name))).unwrap();
        serde_json::from_slice::<Value>(&bytes)
            .map_or(bytes, |value| value.to_string().into_bytes())
    };
    let archive = std::fs::read(fixtures::path(ARCHIVE)).unwrap();
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(&archive[..])
        .read_to_end(&mut tar)
        .unwrap();
    let mut seeds = vec![PARTS.map(part).join(&b'\n'), archive];
    seeds.extend([1, 10, 16].map(|blocks| tar[..blocks * BLOCK].to_vec()));
    seeds
}
