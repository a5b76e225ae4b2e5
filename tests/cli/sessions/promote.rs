//! `promote`, in each layout.

use std::fs;

use serde_json::{Value, json};

use super::stage::{
    Crash, HOUR, StandIn, Talk, VERSIONS, contents_below, records, refuse, session, succeed, text,
};
use crate::harness::Sandbox;

/// Checks that the promoted session is one unbroken main conversation, and returns its messages.
fn conversation(promotion: &Value) -> String {
    let mut parent = Value::Null;
    let mut messages = String::new();
    for record in records(&promotion["transcript"]) {
        assert_eq!(record["sessionId"], promotion["session"]);
        assert!(
            record.get("isSidechain").is_none() && record.get("agentId").is_none(),
            "{record}"
        );
        if let Some(id) = record.get("uuid") {
            assert_eq!(
                record["parentUuid"],
                std::mem::replace(&mut parent, id.clone())
            );
            messages += &record["message"].to_string();
        }
    }
    messages
}

#[test]
fn a_recorded_agent_becomes_a_session_and_nothing_else_changes() {
    for version in VERSIONS {
        let crash = Crash::load(version, HOUR);
        let (sandbox, agent) = (
            &crash.sandbox,
            text(&crash.case("killed-subagent")["agents"][0]["id"]),
        );
        let before = contents_below(&sandbox.path("claude"));
        let promotion = succeed(sandbox, &["promote", &agent[..8]]);
        assert!(conversation(&promotion).contains("PERIWINKLE-4471"));
        let found = session(&succeed(sandbox, &["scan"]), text(&promotion["session"])).clone();
        assert_eq!(
            (&found["state"], &found["cwd"]),
            (&json!("owed"), &promotion["cwd"])
        );
        fs::remove_file(text(&promotion["transcript"])).unwrap();
        assert!(contents_below(&sandbox.path("claude")) == before);
    }
}

#[test]
fn agents_beside_and_inside_a_session_are_found_and_promoted() {
    let sandbox = Sandbox::new();
    let mut parent = Talk::new(&sandbox, "s", HOUR);
    parent.ask("PARENT").call("Task", json!({}));
    let [flat, mut one, mut two] = ["flat", "one", "two"].map(|name| {
        let mut agent = parent.agent(name);
        agent
            .ask(&format!("Task {name}"))
            .bash("cat")
            .result(&format!("FACT-{name}"), json!({}));
        agent
    });
    sandbox.write("claude/projects/p/agent-flat.jsonl", flat.bytes());
    let interleaved = one
        .lines
        .drain(..)
        .zip(two.lines.drain(..))
        .flat_map(<[String; 2]>::from);
    parent.lines.extend(interleaved);
    let file = parent.save(&sandbox);

    let scan = succeed(&sandbox, &["scan"]);
    assert_eq!(session(&scan, "s")["agents"].as_array().unwrap().len(), 3);
    for (id, name) in [
        ("flat", "flat"),
        ("one-0", "one"),
        ("claude/projects/p/agent-flat.jsonl", "flat"),
    ] {
        let messages = conversation(&succeed(&sandbox, &["promote", id]));
        assert!(
            messages.contains(&format!("FACT-{name}"))
                && !messages.contains("two")
                && !messages.contains("PARENT")
        );
    }
    refuse(
        &sandbox,
        &["promote", file.to_str().unwrap()],
        "name one: one-0, two-0",
    );
    refuse(&sandbox, &["promote", "s"], "is a session, not an agent");
    refuse(&sandbox, &["promote", "nobody"], "no agent is named nobody");
}

#[test]
fn damage_is_mended() {
    let sandbox = Sandbox::new();
    let mut agent = Talk::new(&sandbox, "s", HOUR).agent("a1");
    agent.ask("EARLY").answer("lost").ask("LATE").answer("torn");
    agent.lines[1] = "\0\0\0".into();
    agent.lines[3].truncate(60);
    agent.save(&sandbox);
    let promotion = succeed(&sandbox, &["promote", "a1"]);
    let messages = conversation(&promotion);
    assert!(messages.contains("EARLY") && messages.contains("LATE"));
    assert_eq!(promotion["damaged_lines"], json!([2, 4]));
}

#[test]
fn a_live_agent_is_refused_but_not_one_whose_session_was_resumed_without_it() {
    let sandbox = Sandbox::new();
    let mut parent = Talk::new(&sandbox, "s", HOUR);
    parent
        .ask("Delegate")
        .call("Agent", json!({}))
        .save(&sandbox);
    parent.agent("a1").ask("Work").save(&sandbox);
    refuse(&sandbox, &["promote", "a1", "--grace", "7200"], "--grace 0");
    let _client = StandIn::client_of(&sandbox, "s");
    refuse(
        &sandbox,
        &["promote", "a1", "--grace", "0"],
        "it is running",
    );
    parent.later(2 * HOUR).ask("You crashed").save(&sandbox);
    assert!(conversation(&succeed(&sandbox, &["promote", "a1"])).contains("Work"));
}
