//! What the differential test cannot run: other systems, unseen files, and records that disagree.

use super::assert_doubted;
use crate::replay::story::Story;

fn on_a_mac() -> Story {
    let mut story = Story::at("/Users/dev/shop");
    story.write("a.txt", "one total\n");
    story
}

#[test]
fn sed_takes_an_empty_suffix_on_a_mac() {
    let replayed = on_a_mac()
        .bash("sed -i '' -e 's/total/sum/' a.txt")
        .replay(&[]);
    assert_eq!(replayed.exact("a.txt"), "one sum\n");
}

#[test]
fn what_only_gnu_sed_knows_is_doubted_on_a_mac() {
    for script in [
        r"s/\btotal/x/",
        r"s/o\+/x/",
        r"s/[ \t]/x/",
        r"s/one/\U&/",
        "1a text",
        "0,/o/d",
    ] {
        assert_doubted(
            &on_a_mac()
                .bash(&format!("sed -i '' '{script}' a.txt"))
                .replay(&[]),
            "a.txt",
        );
    }
}

#[test]
fn sed_that_was_given_the_other_systems_flag_changed_nothing() {
    let replayed = on_a_mac()
        .ran(
            "sed -i 's/one/two/' a.txt",
            1,
            "sed: 1: \"a.txt\": command a expects \\",
        )
        .replay(&[]);
    assert_eq!(replayed.exact("a.txt"), "one total\n");
    let complaint = "sed: can't read s/one/two/: No such file or directory";
    let replayed = Story::new()
        .write("a.txt", "one\n")
        .ran("sed -i '' 's/one/two/' a.txt", 2, complaint)
        .replay(&[]);
    assert_eq!(replayed.exact("a.txt"), "one\n");
}

#[test]
fn what_bash_and_zsh_do_differently_is_doubted_on_a_mac() {
    let replayed = on_a_mac()
        .bash(r"echo 'a\tb' > b.txt; v='1 2'; printf '%s\n' $v > c.txt; echo $v > d.txt")
        .replay(&[]);
    assert_doubted(&replayed, "b.txt");
    assert_doubted(&replayed, "c.txt");
    assert_eq!(replayed.exact("d.txt"), "1 2\n");
}

#[test]
fn what_depends_on_the_locale_is_doubted() {
    let mut story = Story::new();
    story.write("a.txt", "b\nC\né\n");
    let replayed = story
        .bash(
            "sort a.txt > b; sed 's/./x/' a.txt > c; LC_ALL=C sort a.txt > d; sed s/é/e/ a.txt > e",
        )
        .replay(&[]);
    assert_doubted(&replayed, "b");
    assert_doubted(&replayed, "c");
    assert_eq!(
        (replayed.exact("d"), replayed.exact("e")),
        ("C\nb\né\n".into(), "b\nC\ne\n".into())
    );
}

#[test]
fn an_unseen_file_stays_unknown_wherever_it_goes() {
    let replayed = Story::new()
        .bash("cp old.txt a.txt; sort old.txt > b.txt; echo known > c.txt")
        .replay(&[]);
    assert_doubted(&replayed, "a.txt");
    assert_doubted(&replayed, "b.txt");
    assert_eq!(replayed.exact("c.txt"), "known\n");
}

#[test]
fn a_failing_test_after_a_heredoc_leaves_it_exact() {
    let replayed = Story::new()
        .ran("cat > a <<'E' && cargo test\n$text\nE", 101, "1 failed")
        .replay(&[]);
    assert_eq!(replayed.exact("a"), "$text\n");
}

#[test]
fn the_record_decides_a_branch_on_an_unknown_program() {
    let command = "cargo test && echo passed > a.txt";
    assert_eq!(
        Story::new()
            .write("a.txt", "old\n")
            .bash(command)
            .replay(&[])
            .exact("a.txt"),
        "passed\n"
    );
    assert_eq!(
        Story::new()
            .write("a.txt", "old\n")
            .ran(command, 101, "")
            .replay(&[])
            .exact("a.txt"),
        "old\n"
    );
    assert_doubted(
        &Story::new()
            .write("a.txt", "old\n")
            .bash(&format!("{command}; true"))
            .replay(&[]),
        "a.txt",
    );
}

#[test]
fn a_step_that_replay_skipped_is_doubted_when_the_record_says_that_it_ran() {
    let mut story = Story::new();
    story
        .write("a.txt", "a\n")
        .write("b.txt", "b\n")
        .bash("grep -q other a.txt && sed -i s/b/c/ b.txt");
    assert_doubted(&story.replay(&[]), "b.txt");
}

#[test]
fn a_file_that_a_pipeline_both_reads_and_writes_is_doubted() {
    assert_doubted(
        &Story::new()
            .write("a.txt", "a\n")
            .bash("cat a.txt | tr a b > a.txt")
            .replay(&[]),
        "a.txt",
    );
}

#[test]
fn removing_the_project_is_not_replayed() {
    assert_eq!(
        Story::new()
            .write("a.txt", "a\n")
            .bash("cd .. && rm -rf shop")
            .replay(&[])
            .exact("a.txt"),
        "a\n"
    );
}

#[test]
fn what_depends_on_a_race_or_on_a_tools_own_corner_is_doubted() {
    for command in [
        "while read l; do echo $l; done < new/a > new/a",
        "rm new/a; find new -type f | sort > new/a",
        "rm new/a; echo new/* | tee new/a",
        "cat <(head new/a) new/b > new/a",
        "cat < new/b >> new/b || echo z > new/a",
        "cat new/b | tee -a new/a new/b",
        "cp -n new/b new/b || echo z > new/a",
        "printf y > new/b; sed -i '1r new/b' new/a",
        "echo 'YQ==!' | base64 -d > new/a",
    ] {
        assert_doubted(
            &Story::new()
                .bash("mkdir new; echo x > new/a; echo y > new/b")
                .bash(command)
                .replay(&[]),
            "new/a",
        );
    }
}

#[test]
fn a_write_that_failed_makes_no_file_and_one_that_may_have_is_doubted() {
    let mut story = Story::new();
    story.bash("touch a; rm a").ran(
        "sort -o a a",
        2,
        "sort: cannot read: a: No such file or directory",
    );
    story.ran(
        "f() { echo x > no/b; }; f; true",
        0,
        "environment: line 1: no/b: No such file or directory",
    );
    let replayed = story.bash("echo x 2>/dev/null > maybe/c; true").replay(&[]);
    assert!(
        ["a", "no/b"]
            .iter()
            .all(|path| !replayed.sandbox.path("out").join(path).exists())
    );
    assert_doubted(&replayed, "maybe/c");
}

#[test]
fn an_error_that_either_of_two_runs_may_have_given_decides_neither() {
    let error = "mkdir: cannot create directory 'd': File exists";
    assert_doubted(
        &Story::new()
            .ran("mkdir d || echo x > a; mkdir d", 1, error)
            .replay(&[]),
        "a",
    );
    let error = "ln: failed to create symbolic link 'l': File exists";
    assert_doubted(
        &Story::new()
            .ran("ln -s t l || echo x > a; ln -s t l", 1, error)
            .replay(&[]),
        "a",
    );
}
