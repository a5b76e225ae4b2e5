//! PowerShell on Windows, where it could not be recorded. The expected bytes follow Microsoft's
//! documentation of each edition.

use serde_json::json;

use super::{assert_doubted, on_commit, repository};
use crate::replay::story::Story;

pub fn ran<'s>(story: &'s mut Story, command: &str, code: i32, output: &str) -> &'s mut Story {
    story.ask("PowerShell", json!({"command": command}));
    match code {
        0 => story.answer(output, json!({"stdout": output, "stderr": ""})),
        _ => story.answer(&format!("Exit code {code}\n{output}"), json!("Error")),
    }
}

fn on_windows(commands: &[&str]) -> Story {
    let mut story = Story::at(r"C:\Users\dev\shop");
    story.write("a.txt", "old\n").write("src/b.js", "b\n");
    for command in commands {
        ran(&mut story, command, 0, "");
    }
    story
}

#[test]
fn aliases_backslashes_and_any_case_work_on_windows() {
    let replayed = on_windows(&[
        r"mkdir lib; cp A.TXT .\lib; mv C:\Users\dev\shop\SRC\b.js lib\c.js",
        r"ac lib\a.txt more; rm a.txt",
    ])
    .replay(&[]);
    assert_eq!(replayed.exact("lib/a.txt"), "old\nmore\r\n");
    assert_eq!(replayed.exact("lib/c.js"), "b\n");
    assert_eq!(replayed.status("a.txt"), "deleted");
    assert_eq!(replayed.status("src/b.js"), "deleted");
}

const ENCODED: &str = "Set-Content plain.txt x; Set-Content accent.txt é; 'x' > out.txt; Set-Content utf8.txt x -Encoding UTF8";

#[test]
fn bytes_on_which_the_editions_differ_are_doubted() {
    let replayed = on_windows(&[ENCODED]).replay(&[]);
    assert_eq!(replayed.exact("plain.txt"), "x\r\n");
    for path in ["accent.txt", "out.txt", "utf8.txt"] {
        assert_doubted(&replayed, path);
    }
}

#[test]
fn an_earlier_error_shows_the_edition() {
    let after_error = |error: &str| {
        let mut story = on_windows(&[]);
        ran(&mut story, "Get-Item x", 1, error);
        ran(&mut story, ENCODED, 0, "").replay(&[])
    };
    let core = after_error("Get-Item: Cannot find path 'x' because it does not exist.");
    assert_eq!(
        core.exact("accent.txt") + &core.exact("out.txt"),
        "é\r\nx\r\n"
    );
    let desktop =
        after_error("Get-Item : Cannot find path\n    + CategoryInfo          : ObjectNotFound");
    assert_eq!(desktop.exact("utf8.txt"), "\u{feff}x\r\n");
    assert_doubted(&desktop, "accent.txt");
}

#[test]
fn windows_powershell_started_from_bash_redirects_as_utf16() {
    let mut story = on_windows(&[]);
    story.bash(r#"powershell.exe -NoProfile -Command "'x' > out.txt; Remove-Item a.txt""#);
    let replayed = story.replay(&[]);
    assert_eq!(replayed.status("out.txt"), "exact");
    let bytes = std::fs::read(replayed.sandbox.path("out/out.txt")).unwrap();
    assert_eq!(bytes, b"\xff\xfex\0\r\0\n\0");
    assert_eq!(replayed.status("a.txt"), "deleted");
}

#[test]
fn a_script_that_was_refused_changes_nothing() {
    let error = "The token '&&' is not a valid statement separator in this version.\n    + CategoryInfo          : ParserError: (:) []";
    let mut story = on_windows(&[]);
    ran(&mut story, "del a.txt && echo done", 1, error);
    assert_eq!(story.replay(&[]).exact("a.txt"), "old\n");
}

#[test]
fn a_cmdlet_that_reported_an_error_is_not_believed() {
    let error =
        "del : The process cannot access the file because it is being used by another process.";
    let mut story = on_windows(&[]);
    ran(&mut story, "del a.txt", 1, error);
    assert_doubted(&story.replay(&[]), "a.txt");
}

#[test]
fn what_is_not_interpreted_doubts_what_it_could_reach() {
    for command in [
        "Get-ChildItem -Recurse -Filter *.txt | Remove-Item",
        "cmd /c del /q a.txt",
        r"xcopy C:\other\a.txt a.txt /Y",
        "Invoke-WebRequest https://example.com/a -OutFile a.txt",
        "Update-Something -Target a.txt",
        "$doc = [xml]'<a/>'; $doc.Save('a.txt')",
        "while ($true) { Add-Content a.txt x }",
    ] {
        let replayed = on_windows(&[command]).replay(&[]);
        let statuses = [replayed.status("a.txt"), replayed.status("src/b.js")];
        assert_eq!(statuses, ["uncertain", "exact"], "{command}");
    }
}

#[test]
fn reading_raises_no_doubt() {
    let replayed = on_windows(&[
        "Get-ChildItem -Recurse | Where-Object { $_.Length -gt 0 } | Select-Object Name, @{n='KB'; e={$_.Length / 1KB}} | Format-Table",
        "$lines = Get-Content a.txt; $lines[0..3]; (Get-Item a.txt).Length; Select-String -Path src\\*.js -Pattern 'b'",
        "git status --short 2>&1 | Select-Object -Last 5; npm test 2>$null",
        "try { Invoke-RestMethod http://localhost:3000 } catch { Write-Host $_.Exception.Message }",
        "Get-Process node -ErrorAction SilentlyContinue | Stop-Process -Force; Start-Sleep -Seconds 2",
    ])
    .replay(&[]);
    assert_eq!(
        replayed.exact("a.txt") + &replayed.exact("src/b.js"),
        "old\nb\n"
    );
}

#[test]
fn a_reset_through_powershell_is_a_loss_that_can_be_undone() {
    let mut story = Story::new();
    story.read("a.txt", "base\n").edit("a.txt", "base", "work");
    ran(&mut story, "git reset -q --hard", 0, "");
    let sandbox = repository(&[("a.txt", "base\n")]);
    let undone = story.replay_in(sandbox, &["--repo", "repo", "--undo-loss"]);
    assert_eq!(undone.exact("a.txt"), "work\n");
}

#[test]
fn a_script_past_the_limits_doubts_every_file() {
    let deep = format!("{}1{}", "(".repeat(5_000), ")".repeat(5_000));
    let doubling = format!("$a = 'x'; {}", "$a = $a + $a; ".repeat(64));
    let endless = "function f { f; f }; f".to_owned();
    for script in [deep, doubling, endless] {
        let mut story = Story::new();
        ran(story.write("a.txt", "x\n"), &script, 0, "");
        assert_doubted(&on_commit(&[("b.txt", "b\n")], &story), "a.txt");
    }
}
