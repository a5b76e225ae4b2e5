//! A checkout in which a session loses work.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

pub use crate::commits::session::Session;
use crate::harness::{Run, Sandbox, sha256_hex};
use crate::salvage::scene::files;

/// A test is so quick that this commit often falls in the second in which the session began.
pub const COMMIT_LATER: &str = "git add -A; git commit -qm Later --allow-empty";

/// `count` lines that no other name gives.
pub fn lines(name: &str, count: usize) -> String {
    (1..=count)
        .map(|number| format!("{name} line {number}.\n"))
        .collect()
}

/// The repository `shop`, with 20 committed lines in each of `paths`.
pub fn shop_with(paths: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for path in paths {
        sandbox.write(format!("shop/{path}"), lines(path, 20));
    }
    sandbox.sh("cd shop; git init -q; git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00Z git commit -qm Start");
    sandbox
}

/// The committed text of `path`, with ten new lines in place of its second.
pub fn with_work(path: &str) -> String {
    lines(path, 20).replace(
        &format!("{path} line 2.\n"),
        &lines(&format!("work on {path}"), 10),
    )
}

/// A session changes `cart.txt` and `tax.txt`, adds `new/deep/coupon.txt`, and resets it all.
pub fn reset() -> Sandbox {
    let sandbox = shop_with(&["cart.txt", "tax.txt", "other.txt"]);
    lose_work(&sandbox);
    sandbox
}

pub fn lose_work(sandbox: &Sandbox) {
    Session::new(sandbox, "shop")
        .write("cart.txt", &with_work("cart.txt"))
        .write("tax.txt", &with_work("tax.txt"))
        .write("new/deep/coupon.txt", &lines("coupon", 12))
        .bash("chmod +x new/deep/coupon.txt && git add -A")
        .bash("git reset --hard");
}

/// `ccrecover undo`, run in `shop`.
pub fn undo(sandbox: &Sandbox, flags: &[&str]) -> Run {
    let mut command = sandbox.ccrecover(&[&["undo"], flags].concat());
    command.current_dir(sandbox.path("shop"));
    command.output().unwrap().into()
}

/// The kind, permissions and hash of everything in the checkout but `.git`.
pub fn state(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    files(&sandbox.path("shop"))
}

/// The folder of the checkout's journals.
pub fn journals(sandbox: &Sandbox) -> PathBuf {
    let name = sha256_hex(sandbox.path("shop").as_os_str().as_encoded_bytes());
    sandbox
        .path(".local/share/ccrecover/undo")
        .join(&name[..16])
}

/// What a run with `--json` did to one file.
pub fn action(run: &Run, path: &str) -> String {
    let report = run.json();
    let files: &[Value] = report["files"]
        .as_array()
        .unwrap_or_else(|| panic!("{run:#?}"));
    let file = files.iter().find(|file| file["path"] == path);
    file.map_or("unlisted", |file| file["action"].as_str().unwrap())
        .to_owned()
}
