//! Python scripts, with the feature that runs them and without it.

use super::assert_doubted;
use crate::replay::story::Story;

fn ran(story: &mut Story, script: &str, output: &str) -> crate::replay::story::Replayed {
    story
        .write("a.txt", "one\ntwo\n")
        .write("other.txt", "other\n");
    story
        .ran(&format!("python3 - <<'PY'; true\n{script}\nPY"), 0, output)
        .replay(&[])
}

const EDIT: &str = "s = open('a.txt').read()\nopen('a.txt', 'w').write(s.replace('one', '1'))";

#[test]
fn an_edit_is_exact_with_the_feature_and_doubted_without() {
    let replayed = ran(&mut Story::new(), EDIT, "");
    if cfg!(feature = "python") {
        assert_eq!(replayed.exact("a.txt"), "1\ntwo\n");
    } else {
        assert!(
            replayed.file("a.txt")["reason"]
                .as_str()
                .unwrap()
                .contains("cannot replay Python")
        );
    }
    assert_eq!(replayed.exact("other.txt"), "other\n");
}

#[test]
fn a_script_that_only_reads_doubts_nothing() {
    let replayed = ran(
        &mut Story::new(),
        "import yaml\nprint(yaml.safe_load(open('a.txt')))",
        "one two",
    );
    assert_eq!(replayed.exact("a.txt"), "one\ntwo\n");
}

#[test]
fn nothing_of_the_machine_becomes_exact_bytes() {
    let values = [
        "__import__('time').time()",
        "__import__('datetime').date.today()",
        "__import__('random').random()",
        "__import__('os').environ.get('USER')",
        "__import__('sys').version",
        "__import__('yaml').dump(1)",
        "{'a', 'b', 'c'}",
        "hash('a')",
        "object()",
        "open('unseen.txt').read()",
        "__import__('os').path.exists('unseen.txt')",
    ];
    for value in values {
        assert_doubted(
            &ran(
                &mut Story::new(),
                &format!("open('a.txt', 'w').write(str({value}))"),
                "",
            ),
            "a.txt",
        );
    }
}

#[test]
fn a_script_that_failed_only_in_the_record_is_doubted() {
    let traceback = "  File \"<stdin>\", line 2\nSyntaxError: invalid syntax";
    assert_doubted(&ran(&mut Story::new(), EDIT, traceback), "a.txt");
}

#[test]
fn a_script_that_failed_only_in_the_replay_is_doubted() {
    assert_doubted(
        &ran(
            &mut Story::new(),
            &format!("assert 'three' in open('a.txt').read()\n{EDIT}"),
            "",
        ),
        "a.txt",
    );
}

#[test]
#[cfg(feature = "python")]
fn text_mode_writes_crlf_on_windows() {
    let replayed = Story::at(r"C:\Users\dev\shop")
        .bash("python -c \"open('a.txt', 'w').write('a\\n')\"")
        .replay(&[]);
    assert_eq!(replayed.exact("a.txt"), "a\r\n");
}
