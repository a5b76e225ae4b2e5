//! Any bytes as a replay's receipt, and `verify` over it.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::base::progress::Silent;
use crate::deliver::receipt::{self, Receipt};
use crate::verify;
use crate::verify::against::Baseline;

use super::fixtures;

const ARCHIVE: &str = "formats/receipt-1.tar.gz";

static OUT: LazyLock<PathBuf> = LazyLock::new(|| {
    for (name, bytes) in fixtures::files_in(&fixtures::path(ARCHIVE)) {
        fixtures::scratch_file(name, &bytes[..bytes.len().min(256)]);
    }
    fixtures::scratch().join("out")
});

pub fn run(input: &[u8]) -> bool {
    let Ok(mut receipt) = Receipt::parse(input) else {
        return false;
    };
    // Node's start would take nearly all the time.
    receipt
        .files
        .iter_mut()
        .for_each(|file| file.path = file.path.replace(".js", ".json"));
    let other = Baseline::find(OUT.to_str().unwrap(), &[]).unwrap();
    serde_json::to_string(&verify::check(&OUT, &receipt, Some(&other), &Silent).unwrap()).is_ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let files = fixtures::files_in(&fixtures::path(ARCHIVE));
    let (_, stored) = files
        .into_iter()
        .find(|(name, _)| name.ends_with(receipt::PATH))
        .unwrap();
    let mut receipt = Receipt::parse(&stored).ok().unwrap();
    let one_line = serde_json::to_vec(&receipt).unwrap();
    let files = std::mem::take(&mut receipt.files);
    receipt.aside.push(receipt::AsideRecord {
        name: "stash".into(),
        folder: "data".into(),
        files: files[..1].into(),
    });
    vec![stored, one_line, serde_json::to_vec(&receipt).unwrap()]
}
