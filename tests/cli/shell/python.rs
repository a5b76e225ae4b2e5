//! Python scripts, with the feature that runs them and without it.

use super::{assert_doubted, on_commit};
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

/// Checks that `a.txt` became `1`, or in a build that cannot run Python, that it is doubted.
#[track_caller]
fn assert_edited(replayed: &crate::replay::story::Replayed, about: &str) {
    if cfg!(feature = "python") {
        assert_eq!(replayed.file("a.txt")["reason"].as_str(), None, "{about}");
        assert_eq!(replayed.exact("a.txt"), "1\ntwo\n", "{about}");
    } else {
        assert_doubted(replayed, "a.txt");
    }
}

#[test]
fn a_write_is_noticed_however_its_file_is_opened() {
    for opened in [
        "open(os.path.join(os.getcwd(), 'a.txt'), 'w')",
        "open(\n  str(pathlib.Path('a') .with_suffix('.txt')),\n  mode='w',\n)",
        "open('a.txt', 'rw'[1])",
        "pathlib.Path('a.txt').open(mode='w')",
        "list(map(open, ['a.txt'], ['w']))[0]",
    ] {
        let script = format!("import os, pathlib\nprint('1\\ntwo', file={opened})");
        assert_edited(&ran(&mut Story::new(), &script, ""), opened);
    }
}

#[test]
fn the_projects_own_modules_are_run() {
    let fix = format!(
        "from . import names\ndef main():\n  {}\n",
        EDIT.replace('\n', "\n  ")
    );
    for command in [
        "python3 -m tools.cli",
        "python3 -W ignore -m tools",
        "uv run -m tools.cli",
        "python3 -c 'import tools.fix; tools.fix.main()'",
        "python3 -c 'from tools import fix; fix.main()'",
        "uv run go.py",
    ] {
        let mut story = Story::new();
        story
            .write("a.txt", "one\ntwo\n")
            .write("tools/names.py", "ALL = {'a'}\n")
            .write("tools/fix.py", &fix)
            .write(
                "tools/cli.py",
                "from .fix import main\nif __name__ == '__main__': main()\n",
            )
            .write("tools/__main__.py", "from tools.fix import main\nmain()\n")
            .write("go.py", "from tools.fix import main\nmain()\n");
        assert_edited(&story.bash(command).replay(&[]), command);
    }
}

#[test]
fn a_module_that_cannot_be_run_doubts_what_it_could_reach() {
    let fix = "import yaml, pathlib\ndef main():\n  for p in pathlib.Path('src').glob('*.js'): p.write_text('')\nmain()\n";
    for command in ["python3 -m tools.fix", "python3 -c 'import tools.fix'"] {
        let mut story = Story::new();
        story
            .write("src/a.js", "a\n")
            .write("b.js", "b\n")
            .write("tools/fix.py", fix);
        let replayed = story.bash(command).replay(&[]);
        assert_doubted(&replayed, "src/a.js");
        assert_eq!(replayed.exact("b.js"), "b\n");
    }
}

#[test]
fn only_the_part_of_a_module_that_a_script_uses_raises_doubt() {
    let module = "import yaml\ndef show(): print(1)\ndef save(): open('a.txt', 'w')\ndef main(): save()\n\
        if __name__ == '__main__':\n  main()\n";
    for (call, status) in [("show", "exact"), ("main", "uncertain")] {
        let mut story = Story::new();
        story.write("a.txt", "a\n").write("app.py", module);
        story.bash(&format!("python3 -c 'import app; app.{call}()'"));
        assert_eq!(story.replay(&[]).status("a.txt"), status);
    }
}

#[test]
fn the_commands_that_a_script_starts_are_interpreted() {
    let each = "\n  s = open(name).read()\n  open(name, 'w').write(s.replace('one', '1'))";
    for script in [
        "subprocess.run(['sed', '-i', 's/one/1/', 'a.txt'], check=True)".to_owned(),
        "os.system('sed -i s/one/1/ *.txt')".to_owned(),
        "subprocess.call(['mv', '../b.md', '../a.txt'], cwd='sub')".to_owned(),
        format!(
            "for name in subprocess.run(['rg', '-l', '^one'], capture_output=True, text=True).stdout.split():{each}"
        ),
        format!(
            "for name in subprocess.check_output('ls *.md >/dev/null; echo a.txt', shell=True).split():{each}"
        ),
    ] {
        let mut story = Story::new();
        story.write("a.txt", "one\ntwo\n").write("sub/c", "c\n");
        story.bash(&format!(
            "python3 - <<'PY'\nimport os, subprocess\n{script}\nPY"
        ));
        let replayed = on_commit(&[("b.md", "1\ntwo\n")], &story);
        if cfg!(feature = "python") || !script.contains("cwd") {
            assert_edited(&replayed, &script);
        }
    }
}

#[test]
fn what_an_unknown_program_gave_a_script_never_becomes_exact() {
    for script in [
        "open('a.txt', 'w').write(subprocess.run(['date'], capture_output=True, text=True).stdout)",
        "if subprocess.call(['make']): open('a.txt', 'w').write('failed')",
        "for name in subprocess.check_output(['fd', 'txt']).split(): open(name, 'w')",
        "import yaml\nsubprocess.run(['sed', '-i', 's/one/1/', 'a.txt'])",
        "subprocess.run(['dos2unix', 'a.txt'])",
    ] {
        let script = format!("import subprocess\n{script}");
        assert_doubted(&ran(&mut Story::new(), &script, ""), "a.txt");
    }
}
