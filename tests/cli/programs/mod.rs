//! One test for each kind of program that replay cannot run.

mod packages;
mod unread;

use crate::replay::story::{Replayed, Story};

const FILES: [&str; 8] = [
    "README.md",
    "api.pb.go",
    "cmd/main.go",
    "data/a.json",
    "lib.py",
    "web/app.js",
    "web/site.css",
    "web/test/app.snap",
];

/// A project with `FILES`, and with these others.
fn project(others: &[(&str, &str)]) -> Story {
    let mut story = Story::new();
    for (path, text) in FILES
        .iter()
        .map(|path| (*path, "text\n"))
        .chain(others.iter().copied())
    {
        story.write(path, text);
    }
    story
}

/// The files that are not exact. One that is missing has a `?` after it.
fn in_doubt(replayed: &Replayed) -> String {
    let files = replayed.report["files"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|file| file["status"] != "exact");
    let names = files.map(|file| {
        format!(
            "{}{}",
            file["path"].as_str().unwrap(),
            if file["status"] == "missing" { "?" } else { "" }
        )
    });
    names.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(others: &[(&str, &str)], cases: &[(&str, &str)]) {
    let found: Vec<_> = cases
        .iter()
        .map(|(command, _)| {
            (
                *command,
                in_doubt(&project(others).bash(command).replay(&[])),
            )
        })
        .collect();
    let wrong: Vec<_> = found
        .iter()
        .zip(cases)
        .filter(|(found, case)| found.1 != case.1)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn builds_tests_and_readers_raise_no_doubt() {
    let commands = "go test ./... -run TestFormat; cargo build; pytest -q lib.py; npm test; make; jq . data/a.json; \
        curl -s -o /dev/null localhost; ./bin/tool show web/app.js; kubectl get pods -o yaml; npx tsc --noEmit; gh pr view";
    check(&[], &[(commands, "")]);
}

#[test]
fn formatters_doubt_what_they_were_pointed_at_and_can_read() {
    check(
        &[],
        &[
            ("gofmt -s -w cmd/main.go", "cmd/main.go"),
            ("go fmt ./... >/dev/null", "api.pb.go cmd/main.go"),
            ("npx prettier --write web", "web/app.js web/site.css"),
            ("cd web && prettier -w '**/*.{css,md}'", "web/site.css"),
            ("eslint --fix --config data/a.json", "web/app.js"),
            ("uv run python -m black .", "lib.py"),
            (
                "gofmt -l .; prettier --check .; black --check .; ruff check .; cargo fmt --check",
                "",
            ),
        ],
    );
}

#[test]
fn a_formatter_is_believed_when_it_reports_no_change() {
    let output = "web/app.js 12ms (unchanged)\nweb/site.css 3ms";
    assert_eq!(
        in_doubt(
            &project(&[])
                .ran("prettier --write web", 0, output)
                .replay(&[])
        ),
        "web/site.css"
    );
    assert_eq!(
        in_doubt(
            &project(&[])
                .ran("ruff format .", 0, "1 file left unchanged")
                .replay(&[])
        ),
        ""
    );
}

#[test]
fn package_managers_doubt_their_manifests_and_lock_files() {
    check(
        &[
            ("package.json", "{}\n"),
            ("go.mod", "module m\n"),
            ("go.sum", "\n"),
        ],
        &[
            ("npm install left-pad", "package-lock.json? package.json"),
            ("cd web && pnpm install", "pnpm-lock.yaml?"),
            ("go mod tidy", "go.mod go.sum"),
            (
                "npm ci; npm install -g x; go mod download; pip install y",
                "",
            ),
        ],
    );
}

#[test]
fn a_task_whose_text_we_hold_is_followed() {
    let files = [
        (
            "package.json",
            r#"{"scripts": {"lint": "eslint --fix web", "format": "echo no", "all": "npm run lint"}}"#,
        ),
        (
            "Makefile",
            "DIR = cmd\ncheck: tidy\n\tgo vet\ntidy:\n\t@gofmt -w $(DIR)\nfmt:\n\tgofmt -l .\n",
        ),
        ("justfile", "name := 'lib.py'\nci:\n    black {{name}}\n"),
        (
            "mise.toml",
            "[tasks.a]\ndepends = ['b']\n[tasks.b]\nrun = 'date >> README.md'\n",
        ),
    ];
    check(
        &files,
        &[
            ("npm run all", "web/app.js"),
            ("make", "cmd/main.go"),
            ("just ci", "lib.py"),
            ("mise run a", "README.md"),
            ("yarn format && make fmt", ""),
        ],
    );
}

#[test]
fn a_file_of_tasks_may_have_a_bom_or_crlf() {
    let files = [
        (
            "package.json",
            "\u{feff}{\"scripts\": {\"all\": \"eslint --fix web\"}}",
        ),
        (
            "Makefile",
            "\u{feff}DIR = cmd\r\ncheck:\r\n\tgofmt -w \\\r\n\t$(DIR)\r\n",
        ),
    ];
    let cases = [("npm run all", "web/app.js"), ("make", "cmd/main.go")];
    check(&files, &cases);
}

#[test]
fn a_task_that_we_do_not_hold_is_judged_by_its_name() {
    check(
        &[],
        &[
            (
                "npm run lint:fix",
                "README.md data/a.json web/app.js web/site.css",
            ),
            ("cd cmd && make fmt", "cmd/main.go"),
            ("task generate", "api.pb.go"),
            (
                "npm run format:check; mise run lint; make test; ./scripts/check.sh lib.py",
                "",
            ),
            ("./scripts/bump.sh lib.py", "lib.py"),
        ],
    );
}

#[test]
fn scaffolders_and_generators_leave_written_code_alone() {
    check(
        &[("z.go", "// Code generated by x. DO NOT EDIT.\n")],
        &[
            ("go generate ./...", "api.pb.go z.go"),
            (
                "npx create-next-app@latest web --yes",
                "web/app.js web/site.css web/test/app.snap",
            ),
            ("npx jest -u", "web/test/app.snap"),
        ],
    );
    let replayed = project(&[])
        .ran("mix ecto.gen.migration add", 0, "* creating priv/1_add.exs")
        .replay(&[]);
    assert_eq!(replayed.status("priv/1_add.exs"), "missing");
}

#[test]
fn a_script_in_another_language_doubts_what_it_writes() {
    let files = [
        (
            "s/make.js",
            "const out = path.join(__dirname, '../data/voice.json');\nfs.writeFileSync(out, fs.readFileSync('lib.py'));\n",
        ),
        (
            "s/each.rb",
            "names.each { |name| File.write(\"web/#{name}.css\", '') }\n",
        ),
        (
            "s/read.go",
            "package main\nfunc main() { os.ReadFile(\"lib.py\") }\n",
        ),
    ];
    check(
        &files,
        &[
            ("node s/make.js", "data/voice.json?"),
            ("ruby s/each.rb", "web/site.css"),
            ("go run s/read.go", ""),
            (
                "node -e \"fs.appendFileSync('README.md', 'x')\"",
                "README.md",
            ),
        ],
    );
    let anywhere = project(&[])
        .bash("node -e 'fs.writeFileSync(pick(), 1)'")
        .replay(&[]);
    assert_eq!(in_doubt(&anywhere), FILES.join(" "));
}

#[test]
fn a_named_output_is_missing_and_says_what_made_it() {
    check(
        &[],
        &[
            ("curl -sLo logo.png https://example.com/a", "logo.png?"),
            ("pandoc README.md -o book.pdf", "book.pdf?"),
            ("tar czf all.tgz web", "all.tgz?"),
            ("tar xzf all.tgz -C data", "data/a.json"),
        ],
    );
    let replayed = project(&[]).bash("dot -Tsvg g.dot -o g.svg").replay(&[]);
    assert!(
        replayed
            .file("g.svg")
            .to_string()
            .contains("dot -Tsvg g.dot -o g.svg"),
        "{}",
        replayed.file("g.svg")
    );
}
