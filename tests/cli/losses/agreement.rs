//! For every staged loss, all commands advise the same command, and that command works.

use super::staged::{self, Staging};
use super::{ask, paste, run_in, shop};

/// What the user may have done between the loss and asking. None of it may change the answer.
const AFTERWARDS: [&str; 2] = [
    "true",
    "echo '# later' >> shop/stock.py; echo new > shop/later.md",
];

fn check((name, stage): &Staging, afterwards: &str) -> Result<(), String> {
    let sandbox = shop();
    let owed = stage(&sandbox);
    sandbox.sh(afterwards);
    let stock = sandbox.read("shop/stock.py");
    let fail = |what: String| Err(format!("{name} (then `{afterwards}`): {what}"));

    let located = ask(&sandbox, &["locate"]);
    let next = located["next"].as_str().unwrap();
    if located["lost"] != true {
        return fail(format!("locate sees no loss, and advises {next}"));
    }
    let scanned = ask(&sandbox, &[]);
    if scanned["next"] != next {
        return fail(format!(
            "locate advises {next}, and scan {}",
            scanned["next"]
        ));
    }
    let mut screens = vec![&["locate"][..], &["--grace", "0"]];
    if next.starts_with("ccrecover undo") && !located["transcripts"].is_null() {
        screens.push(&["replay", "--out", "../out"]);
    }
    for arguments in screens {
        let printed = run_in(&sandbox, "shop", arguments).stdout;
        if !printed.lines().any(|line| line.trim() == next) {
            return fail(format!("{arguments:?} does not advise {next}:\n{printed}"));
        }
    }

    let run = paste(&sandbox, next);
    for (path, text) in &owed {
        if std::fs::read_to_string(sandbox.path(path)).ok().as_ref() != Some(text) {
            return fail(format!("{path} is not back after {next}: {run:#?}"));
        }
    }
    if run.code == 2 || sandbox.read("shop/stock.py") != stock {
        return fail(format!("{next} failed, or changed another file: {run:#?}"));
    }
    let again = ask(&sandbox, &["locate"]);
    if again["lost"] != false {
        return fail(format!(
            "after {next}, locate still advises {}",
            again["next"]
        ));
    }
    Ok(())
}

fn check_all(stagings: &[Staging]) {
    let mut failures = Vec::new();
    for staging in stagings {
        failures.extend(AFTERWARDS.iter().filter_map(|it| check(staging, it).err()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_loss_in_a_checkout_gets_one_command_that_brings_it_back() {
    check_all(&staged::in_the_checkout());
}

#[test]
fn every_lost_folder_gets_one_command_that_brings_it_back() {
    check_all(&staged::of_a_folder());
}
