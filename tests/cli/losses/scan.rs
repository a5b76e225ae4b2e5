//! How losses are ranked, and what a scan claims.

use serde_json::{Value, json};

use super::{ask, cart_with_tax, run_in, says, screen, shop, source};
use crate::commits::session::Session;
use crate::harness::Sandbox;
use crate::support::story::Story;

/// A project in which a session wrote `functions` functions and `git clean` removed them.
fn cleaned_project(sandbox: &Sandbox, name: &str, number: usize, functions: usize) {
    sandbox.sh(&format!("git clone -q shop {name}"));
    let mut story = Story::at(sandbox.path(name).to_str().unwrap());
    story.session = format!("{number:08}-1111-4111-8111-111111111111");
    story.time = chrono::Utc::now() - chrono::TimeDelta::hours(1);
    story
        .prompt("Work")
        .write("tax.py", &source("tax", functions));
    story
        .ran("git clean -f", 0, "Removing tax.py")
        .save(sandbox);
}

fn names(projects: &Value) -> Vec<&str> {
    let paths = projects.as_array().unwrap().iter();
    let paths = paths.map(|project| project["path"].as_str().unwrap());
    paths.map(|path| path.rsplit('/').next().unwrap()).collect()
}

#[test]
fn the_current_project_comes_first_and_then_the_largest_loss() {
    let sandbox = shop();
    cleaned_project(&sandbox, "small", 1, 5);
    cleaned_project(&sandbox, "large", 2, 50);
    Session::new(&sandbox, "shop")
        .write("cart.py", &cart_with_tax())
        .bash("git reset --hard");
    assert_eq!(
        names(&ask(&sandbox, &[])["lost"]),
        ["shop", "large", "small"]
    );
    assert_eq!(
        names(&sandbox.run(&["--json"]).json()["lost"]),
        ["large", "small", "shop"]
    );
    assert!(screen(&sandbox, &[]).starts_with("Work was lost in 3 projects ~/shop At "));
    assert_eq!(names(&ask(&sandbox, &["--minutes", "5"])["lost"]), ["shop"]);
    assert_eq!(
        names(&ask(&sandbox, &["--project", "../small"])["lost"]),
        ["small"]
    );
}

#[test]
fn a_scans_option_before_another_command_is_refused() {
    let run = run_in(&shop(), "shop", &["--all", "locate"]);
    assert_eq!(run.code, 2);
    says(&run.stderr, "put each option after the command's name");
}

#[test]
fn a_project_past_the_limit_is_said_to_be_unchecked() {
    let sandbox = shop();
    (0..13).for_each(|number| cleaned_project(&sandbox, &format!("p{number}"), number, 5));
    let scan = sandbox.run(&["--json"]).json();
    assert_eq!(names(&scan["lost"]).len(), 12);
    let unchecked = scan["unchecked"][0].as_str().unwrap();
    assert!(
        scan["lost"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["path"] != unchecked)
    );
    let name = unchecked.rsplit('/').next().unwrap();
    says(
        &sandbox.run(&[]).stdout,
        &format!("ccrecover locate ~/{name} "),
    );
}

#[test]
fn an_idle_project_is_checked_only_while_the_transcripts_are_small() {
    let sandbox = shop();
    cleaned_project(&sandbox, "recent", 1, 5);
    let mut idle = Story::at(sandbox.path("idle").to_str().unwrap());
    idle.time = chrono::Utc::now() - chrono::TimeDelta::days(8);
    idle.prompt("Work").write("tax.py", &source("tax", 5));
    idle.save(&sandbox);
    let scan = || sandbox.run(&["scan", "--all", "--json"]).json();
    assert_eq!(names(&scan()["lost"]), ["recent", "idle"]);

    let size = crate::limits::limit("SCANNED_TRANSCRIPT_BYTES") as u64;
    let mut other = Story::at(sandbox.path("other").to_str().unwrap());
    other.session = "00000002-1111-4111-8111-111111111111".to_owned();
    other.time = idle.time;
    other.prompt("Work").write("a.py", "a\n").save(&sandbox);
    let large = std::fs::File::options()
        .write(true)
        .open(sandbox.path(other.file()));
    large.unwrap().set_len(size + 1).unwrap();
    let scan = scan();
    assert_eq!(names(&scan["lost"]), ["recent"]);
    assert_eq!(scan["unchecked"].as_array().unwrap().len(), 2);
}

#[test]
fn the_users_own_work_outranks_a_larger_loss_and_ids_stay() {
    let sandbox = shop();
    sandbox.write("shop/notes.md", source("note", 4));
    let mut session = Session::new(&sandbox, "shop");
    session.read("notes.md").write("notes.md", "# Notes\n");
    session
        .write("cart.py", &source("new", 90))
        .bash("git checkout cart.py");
    let losses = ask(&sandbox, &["locate"])["losses"].clone();
    assert_eq!(
        [&losses[0]["cause"], &losses[1]["cause"]],
        [&json!("a Write"), &json!("`git checkout cart.py`")]
    );
    session.write("later.py", "pass\n");
    assert_eq!(ask(&sandbox, &["locate"])["losses"], losses);
}
