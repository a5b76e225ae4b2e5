//! Programs whose code is not read, and signs of writing that mislead.

use super::{FILES, check, in_doubt, project};
use crate::replay::story::Story;
use crate::shell::on_commit;

fn after(command: &str, output: &str) -> String {
    let script = "const { build } = require('generator');\nbuild();\n";
    let mut story = project(&[("s/client.js", script)]);
    in_doubt(&story.ran(command, 0, output).replay(&[])).replace(" s/client.js", "")
}

#[test]
fn a_program_that_names_what_it_wrote_is_believed() {
    for (command, output, doubted) in [
        ("./s/release.sh", "Updated web/app.js", "web/app.js"),
        (
            "node s/client.js",
            "\x1b[32m✔\x1b[0m a.json regenerated",
            "data/a.json",
        ),
        (
            "npm run api",
            "[api] Client written to web/api.ts",
            "web/api.ts?",
        ),
        (
            "python3 -m tools.bump",
            "Done. Wrote lib.py (12 lines)",
            "lib.py",
        ),
        (
            "swag init",
            "2026/02/24 17:16:53 create a.json at data/a.json",
            "api.pb.go data/a.json",
        ),
        ("orval", "created web/app.js in 2s", "web/app.js"),
    ] {
        assert_eq!(after(command, output), doubted, "{command}");
    }
}

#[test]
fn a_script_that_says_that_it_wrote_but_not_what_may_have_written_anything() {
    for (command, output) in [
        ("./s/release.sh", "Updated version to 1.2.0"),
        ("node s/client.js", "Generated API client"),
        ("make sync", "12 files updated"),
        ("codemod", "Rewrote 3 files"),
    ] {
        assert_eq!(after(command, output), FILES.join(" "), "{command}");
    }
}

#[test]
fn other_lines_are_no_report_of_a_write() {
    for (command, output) in [
        (
            "./s/release.sh",
            "No files updated\nWould have updated lib.py",
        ),
        ("./s/release.sh && echo Updated lib.py", "Updated lib.py"),
        ("./s/run-tests.sh", "updated lib.py"),
        ("tracker update 7", "Updated issue 7"),
        (
            "./s/status.sh; grep -n created lib.py web/app.js",
            "lib.py:3: created",
        ),
    ] {
        assert_eq!(after(command, output), "", "{command}");
    }
}

#[test]
fn a_program_whose_name_is_not_known_may_do_anything() {
    let script = ("s/fix.py", "open('lib.py', 'w')\n");
    check(
        &[script],
        &[
            (
                "cd web && $TOOL",
                "web/app.js web/site.css web/test/app.snap",
            ),
            ("${PYTHON:-python3} s/fix.py", "lib.py"),
            ("$(which gofmt) -w cmd", "cmd/main.go"),
            ("$GO test ./...; $PY -m pytest", ""),
        ],
    );
}

#[test]
fn a_path_from_the_environment_is_the_projects_only_if_the_command_set_it() {
    let files = [
        ("s/a.js", "fs.appendFileSync(process.env.SUMMARY, text);\n"),
        (
            "s/b.js",
            "fs.writeFileSync(process.env.OUT || 'lib.py', text);\n",
        ),
        ("s/c.sh", "echo passed >> \"$GITHUB_OUTPUT\"\n"),
    ];
    check(
        &files,
        &[
            ("node s/a.js; sh s/c.sh", ""),
            ("SUMMARY=README.md node s/a.js", "README.md"),
            ("node s/b.js", "lib.py"),
        ],
    );
    let replayed = project(&files)
        .bash(". ./unseen.env; sh s/c.sh")
        .replay(&[]);
    assert_eq!(replayed.status("lib.py"), "uncertain");
}

#[test]
fn paths_and_commands_are_followed_through_a_scripts_functions_and_helpers() {
    let copy = "function copy(from: string, to: string) {\n  for (const name of fs.readdirSync(from)) {\n    \
        const next = path.join(to, name);\n    if (isFolder(name)) copy(name, next);\n    \
        else fs.copyFileSync(name, next);\n  }\n}\ncopy('assets', 'web/test');\n";
    check(
        &[
            ("s/copy.ts", copy),
            ("s/main.js", "const save = require('./save');\n"),
            ("s/save.js", "fs.writeFileSync('lib.py', text);\n"),
            (
                "s/fmt.js",
                "const run = (line) => execSync(line);\nrun('gofmt -w cmd');\n",
            ),
        ],
        &[
            ("bun s/copy.ts", "web/test/app.snap"),
            ("node s/main.js", "lib.py"),
            ("node s/fmt.js", "cmd/main.go"),
        ],
    );
}

#[test]
fn inputs_are_not_taken_for_outputs() {
    check(
        &[
            ("t/golden_test.go", "const suffix = \".golden\"\n"),
            ("t/testdata/in.txt", "in\n"),
            ("ui/components/ui/card.tsx", "card\n"),
        ],
        &[
            ("tailwindcss -i web/site.css -o out.css", "out.css?"),
            ("sponger -i web/site.css", "web/site.css"),
            ("go test ./t -update", "web/test/app.snap"),
            ("npx shadcn add badge", ""),
            ("npx shadcn add badge -o", "ui/components/ui/card.tsx"),
        ],
    );
}

#[test]
fn a_file_is_not_listed_for_having_been_read_before_a_command_that_doubts_all() {
    let files = [("a.txt", "a\n"), ("b.txt", "b\n"), ("c.txt", "c\n")];
    let mut story = Story::new();
    story.read("a.txt", "a\n").read("b.txt", "b\n");
    let replayed = on_commit(&files, story.bash("tar xf all.tar; ./bump.sh b.txt"));
    assert_eq!(in_doubt(&replayed), "b.txt");
    assert_eq!(replayed.status("a.txt"), "unlisted");
    assert!(
        replayed.report["unlisted_doubts"][0]
            .as_str()
            .unwrap()
            .contains("tar xf")
    );

    story.ran("git status --short", 0, " M a.txt");
    assert_eq!(on_commit(&files, &story).status("a.txt"), "uncertain");

    let mut story = Story::new();
    story.read("a.txt", "a\n").bash("tar xf all.tar");
    assert_eq!(on_commit(&files, &story).report["whole"], false);
}
