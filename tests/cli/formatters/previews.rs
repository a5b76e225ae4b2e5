//! The diff that a formatter's check printed is what its next run makes of the file.

use super::wrote;

const CODE: &str = "start();\n\tcall(\n\t\tone, two,\n\t);\nend();\n";
const FORMATTED: &str = "start();\n\tcall(one, two);\nend();\n";
const BIOME_HEADER: &str = "src/a.ts format ━━━━━━━━\n\n";
const BIOME_DIFF: &str = "  × Formatter would have printed the following content:
  
    1 1 │   start();
    2   │ - → call(
    3   │ - → → one,·two,
    4   │ - → );
      2 │ + → call(one,·two);
    5 3 │   end();
";

/// The text of a file with `code` after a check that printed `output`, and then `command`.
#[track_caller]
fn after(name: &str, code: &str, (check, output): (&str, &str), command: &str) -> String {
    let mut story = wrote(&[(name, code)]);
    story.ran(check, 1, output);
    assert_eq!(story.replay(&[]).exact(name), code);
    let replayed = story.bash(command).replay(&[]);
    assert_eq!(replayed.status(name), "uncertain");
    replayed.text(name)
}

fn after_biome(name: &str, output: &str, command: &str) -> String {
    after(name, CODE, ("biome check", output), command)
}

#[test]
fn biomes_diff_applies_to_its_own_file_even_without_its_header() {
    let whole = format!("{BIOME_HEADER}{BIOME_DIFF}");
    let write = "biome check --write";
    assert_eq!(after_biome("src/a.ts", &whole, write), FORMATTED);
    assert_eq!(after_biome("src/a.ts", BIOME_DIFF, write), FORMATTED);
    assert_eq!(after_biome("src/b.ts", &whole, write), CODE);
    assert_eq!(after_biome("src/a.ts", &whole, "prettier --write ."), CODE);
}

#[test]
fn a_diff_that_was_cut_short_drops_no_code() {
    let (cut, _) = BIOME_DIFF.split_once("      2 │ +").unwrap();
    assert_eq!(after_biome("src/a.ts", cut, "biome check --write"), CODE);
}

#[test]
fn only_a_safe_fix_is_made_and_only_by_a_run_that_fixes() {
    let code = "import b;\nimport a;\nend();\n";
    let fix = |kind: &str, command: &str| {
        let output = format!(
            "a.ts:1:1 assist/source/organizeImports  FIXABLE  ━━━━

  i {kind} fix: Organize Imports (Biome)

    1   │ - import·b;
    2 1 │   import a;
      2 │ + import·b;
    3 3 │   end();"
        );
        after("a.ts", code, ("biome check", &output), command)
    };
    let sorted = "import a;\nimport b;\nend();\n";
    assert_eq!(fix("Safe", "biome check --write"), sorted);
    assert_eq!(fix("Safe", "biome format --write"), code);
    assert_eq!(fix("Unsafe", "biome check --write"), code);
}

#[test]
fn the_diffs_of_rustfmt_and_ruff_are_read_too() {
    let lines = " start();\n-\tcall(\n-\t\tone, two,\n-\t);\n+\tcall(one, two);\n end();";
    let coloured = lines.replace("\n-", "\n\x1b(B\x1b[m\x1b[31m-");
    let rustfmt = format!("Diff in /home/dev/shop/src/a.rs:1:\n{coloured}");
    let check = ("cargo fmt --check", rustfmt.as_str());
    assert_eq!(
        after("src/a.rs", CODE, check, "rustfmt src/a.rs"),
        FORMATTED
    );

    let ruff = format!("--- a.py\n+++ a.py\n@@ -1,5 +1,3 @@\n{lines}");
    let check = ("ruff format --diff .", ruff.as_str());
    assert_eq!(after("a.py", CODE, check, "ruff format ."), FORMATTED);
}
