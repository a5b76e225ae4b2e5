//! MCP tools, and other tools that are not the client's own.

use serde_json::{Value, json};

use super::story::{Replayed, Story};

fn after(tool: &str, input: Value, result: &str) -> Replayed {
    let mut story = Story::new();
    story.write("a.txt", "old\n").write("b.txt", "old\n");
    story.ask(tool, input).answer(result, json!([])).replay(&[])
}

#[test]
fn a_tool_that_may_write_doubts_only_what_its_input_reaches() {
    let patch = "*** Begin Patch\n*** Update File: a.txt\n-old\n+new\n";
    let calls = [
        ("mcp__acp__Bash", json!({"command": "echo new > a.txt"})),
        (
            "mcp__box__exec",
            json!({"cmd": ["rm", "../a.txt"], "cwd": "src"}),
        ),
        ("mcp__term__run", json!({"commands": ["ls", "mv a.txt c"]})),
        (
            "mcp__ide__executeCode",
            json!({"code": "open('a.txt', 'w').write('new')"}),
        ),
        (
            "mcp__serena__replace_regex",
            json!({"relative_path": "a.txt"}),
        ),
        (
            "mcp__ide__organizeImports",
            json!({"files": [{"uri": "file:///home/dev/shop/a.txt"}]}),
        ),
        ("mcp__tools__apply_patch", json!({"patch": patch})),
        ("FutureTool", json!({"file_path": "/home/dev/shop/a.txt"})),
    ];
    for (tool, input) in calls {
        let replayed = after(tool, input, "ok");
        assert_eq!(replayed.status("a.txt"), "uncertain", "{tool}");
        assert_eq!(replayed.status("b.txt"), "exact", "{tool}");
    }
}

#[test]
fn a_tool_that_changes_files_which_it_does_not_name_doubts_them_all() {
    let input = json!({"relative_path": "a.txt", "new_name": "total"});
    let replayed = after("mcp__serena__rename_symbol", input, "ok");
    assert_eq!(replayed.status("b.txt"), "uncertain");
}

#[test]
fn a_tool_that_reads_or_works_elsewhere_raises_no_doubt() {
    let remote = json!({"owner": "dev", "repo": "shop", "path": "a.txt", "content": "new"});
    let calls = [
        (
            "mcp__serena__find_symbol",
            json!({"relative_path": "a.txt"}),
        ),
        ("mcp__shell__run_command", json!({"command": "wc -l a.txt"})),
        ("mcp__github__create_or_update_file", remote),
        ("Grep", json!({"pattern": "old", "path": "a.txt"})),
    ];
    for (tool, input) in calls {
        assert_eq!(after(tool, input, "ok").exact("a.txt"), "old\n", "{tool}");
    }
}

#[test]
fn a_whole_text_is_exact_from_the_filesystem_server_and_a_guess_from_any_other() {
    let input = json!({"path": "/home/dev/shop/c.txt", "content": "new\r\n"});
    let result = "Successfully wrote to /home/dev/shop/c.txt";
    let known = after("mcp__fs__write_file", input.clone(), result);
    assert_eq!(known.exact("c.txt"), "new\r\n");

    let unknown = after("mcp__desktop__write_file", input, "Wrote 1 line");
    assert_eq!(unknown.status("c.txt"), "uncertain");
    assert_eq!(unknown.text("c.txt"), "new\r\n");
}
