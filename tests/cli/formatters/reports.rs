//! A formatter's own report is believed only where it must be about that run.

use super::{check, in_doubt, wrote};

const MANIFEST: &str = r#"{"scripts": {"fix": "biome check --write src", "lint": "biome check"}}"#;
const NO_FIXES: &str = "Checked 2 files in 9ms. No fixes applied.";

#[test]
#[rustfmt::skip]
fn a_report_of_no_change_counts_unless_another_run_may_have_printed_it() {
    let story = wrote(&[("package.json", MANIFEST), ("src/a.ts", "a\n"), ("b.py", "b\n")]);
    check(&story, &[
        ("npm run fix", 0, NO_FIXES, ""),
        ("npm run fix 2>&1 | tail -5", 0, NO_FIXES, ""),
        ("npm run fix", 0, "Checked 2 files in 9ms. Fixed 1 file.", "src/a.ts"),
        ("npm run fix >/dev/null; npm run lint", 0, NO_FIXES, "src/a.ts"),
        ("ruff check --fix .", 1, "Found 2 errors.", ""),
        ("ruff check --fix .", 1, "Found 2 errors (1 fixed, 1 remaining).", "b.py"),
        ("ruff check --fix -q .; ruff check .", 0, "All checks passed!", "b.py"),
        ("for d in . src; do ruff format $d | tail -0; done", 0, "1 file left unchanged", "b.py"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_list_of_changed_files_clears_the_others_if_it_is_whole() {
    let story = wrote(&[("a.go", "a\n"), ("b.go", "b\n"), ("c.js", "c\n"), ("d.js", "d\n"), ("e.js", "e\n")]);
    let listed = "c.js 3ms (unchanged)\nd.js 2ms";
    check(&story, &[
        ("gofmt -l -w .", 0, "b.go", "b.go"),
        ("go fmt ./...", 0, "", ""),
        ("gofmt -l -w . | head -1", 0, "a.go", "a.go b.go"),
        ("gofmt -w .", 0, "", "a.go b.go"),
        ("prettier --write .", 0, listed, "d.js"),
        ("prettier --write . | tail -2", 0, listed, "d.js e.js"),
    ]);
}

#[test]
fn a_formatter_leaves_its_own_output_alone_until_its_settings_change() {
    let mut story = wrote(&[("a.py", "a=1\n")]);
    story.bash("black -q .").read("a.py", "a = 1\n");
    assert_eq!(in_doubt(&story.clone().bash("black -q .").replay(&[])), "");
    let other_flags = story.clone().bash("black -q -l 60 .").replay(&[]);
    assert_eq!(in_doubt(&other_flags), "a.py");
    story.write("pyproject.toml", "[tool.black]\nline-length = 60\n");
    assert_eq!(in_doubt(&story.bash("black -q .").replay(&[])), "a.py");
}
