//! `rg`, whose choice of files is its own. The expected lists are those of ripgrep 13.

use super::{assert_doubted, on_commit};
use crate::replay::story::Story;

const FILES: &[(&str, &str)] = &[
    (".gitignore", "dist/\n"),
    (".hidden.js", "total\n"),
    ("dist/a.js", "total\n"),
    ("notes.md", "Total\n"),
    ("src/a.js", "total\n"),
    ("src/b.py", "subtotal\n"),
    ("src/c.js", "other\n"),
];

#[test]
fn it_lists_the_files_that_the_real_one_does() {
    for (arguments, listed) in [
        ("-l total", "src/a.js src/b.py"),
        ("-l total .", "./src/a.js ./src/b.py"),
        ("-lw total src/", "src/a.js"),
        ("-il '^total'", "notes.md src/a.js"),
        ("-l --hidden total", ".hidden.js src/a.js src/b.py"),
        ("-l total -t py", "src/b.py"),
        ("-l total -g '*.js'", ".hidden.js src/a.js"),
        ("-l total --glob '!*.js'", "src/b.py"),
        ("-l total dist/a.js", "dist/a.js"),
        ("-lF -e 'o.her' -e sub", "src/b.py"),
        ("--files src", "src/a.js src/b.py src/c.js"),
    ] {
        let command = format!("echo $(rg {arguments} | LC_ALL=C sort) > list");
        let replayed = on_commit(FILES, Story::new().bash(&command));
        assert_eq!(replayed.exact("list").trim(), listed, "{arguments}");
    }
}

#[test]
fn the_listed_files_are_edited_but_their_order_is_not_known() {
    let command = "rg -l total > .list; rg -l total | xargs sed -i s/total/sum/";
    let replayed = on_commit(FILES, Story::new().bash(command));
    assert_eq!(replayed.exact("src/b.py"), "subsum\n");
    assert_eq!(replayed.status("dist/a.js"), "unlisted");
    assert_doubted(&replayed, ".list");
}

#[test]
fn it_serves_as_a_test_and_as_a_filter() {
    let command = "rg -q other src && printf 'a\\nb' | rg -v a > kept; true";
    assert_eq!(
        on_commit(FILES, Story::new().bash(command)).exact("kept"),
        "b\n"
    );
}

#[test]
fn what_is_not_modelled_doubts_the_files_that_it_may_list() {
    for command in [
        "rg -lU total | xargs sed -i s/total/sum/",
        "echo a.js > .ignore; rg -l total | xargs sed -i s/total/sum/",
    ] {
        let mut story = Story::new();
        story.write("src/a.js", "a total\n").bash(command);
        assert_doubted(&on_commit(FILES, &story), "src/a.js");
    }
}

#[test]
fn a_file_may_be_ignored_where_the_rules_were_never_seen() {
    let mut story = Story::new();
    story.write("out/a.js", "total\n").write("b.js", "total\n");
    let replayed = story
        .bash("rg -l total out b.js | xargs sed -i s/total/sum/")
        .replay(&[]);
    assert_doubted(&replayed, "out/a.js");
    assert_eq!(replayed.exact("b.js"), "sum\n");
}
