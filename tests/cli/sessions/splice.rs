//! `splice`, on recorded runs.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::stage::{
    Crash, HOUR, StandIn, Talk, VERSIONS, contents_below, items, records, refuse, session, succeed,
    text,
};

fn run_and_agent(crash: &Crash) -> (&str, &str) {
    let run = &crash.case("killed-workflow")["runs"][0];
    (text(&run["id"]), text(&run["unfinished"][0]))
}

/// Promotes `agent` and lets `play` go on from there. Returns the session.
fn continued(crash: &Crash, agent: &str, play: impl Fn(&mut Talk) -> &mut Talk) -> String {
    let promotion = succeed(&crash.sandbox, &["promote", agent]);
    let last = records(&promotion["transcript"])
        .into_iter()
        .rev()
        .find_map(|record| Some(text(record.get("uuid")?).to_owned()));
    let mut talk = Talk {
        parent: last,
        ..Talk::new(&crash.sandbox, text(&promotion["session"]), 600)
    };
    let path = text(&promotion["transcript"]);
    fs::write(
        path,
        fs::read_to_string(path).unwrap() + &play(talk.ask("Go on")).bytes(),
    )
    .unwrap();
    talk.id
}

fn spliced_result(splice: &Value) -> Value {
    records(&splice["journal"]).pop().unwrap()["result"].clone()
}

#[test]
fn a_promoted_sessions_answer_goes_into_a_copy_where_a_resume_finds_it() {
    for version in VERSIONS {
        let crash = Crash::load(version, HOUR);
        let (sandbox, (run, agent)) = (&crash.sandbox, run_and_agent(&crash));
        let original = &crash.case("killed-workflow")["runs"][0]["journal"];
        let folder = Path::new(text(original)).parent().unwrap();
        let before = contents_below(folder);
        let promoted = continued(&crash, agent, |talk| {
            talk.answer("It leaks \"twice\".\nFix both.")
        });
        let splice = succeed(
            sandbox,
            &["splice", run, "--agent", agent, "--from", &promoted],
        );

        let mut expected = records(original);
        let key = expected.last().unwrap()["key"].clone();
        expected.push(
            json!({ "type": "result", "key": key, "agentId": agent, "result": "It leaks \"twice\".\nFix both." }),
        );
        assert_eq!(records(&splice["journal"]), expected);
        let copy = folder.with_file_name(text(&splice["run"]));
        assert_eq!(
            Path::new(text(&splice["journal"])),
            copy.join("journal.jsonl")
        );
        assert!(
            copy.join(format!("agent-{agent}.jsonl")).exists() && contents_below(folder) == before
        );
        assert!(Path::new(text(&splice["script"])).starts_with(folder.ancestors().nth(3).unwrap()));

        let scan = succeed(sandbox, &["scan", "--grace", "0"]);
        let owed = items(&session(&scan, crash.id("killed-workflow"))["owed"]);
        assert_eq!(
            owed.iter().map(|owed| &owed["id"]).collect::<Vec<_>>(),
            [&splice["run"]]
        );
        refuse(
            sandbox,
            &["splice", run, "--agent", agent, "--from", &promoted],
            "already has its result",
        );
    }
}

#[test]
fn a_result_is_text_or_structured() {
    let cases = [
        ("a.txt", "42\n", None, json!("42\n")),
        ("a.txt", r#"{"n":1}"#, None, json!({ "n": 1 })),
        ("a.json", "42", None, json!(42)),
        ("a.json", "[1]", Some("text"), json!("[1]")),
    ];
    for (name, content, form, expected) in cases {
        let crash = Crash::load("2.1.240", HOUR);
        let (run, agent) = run_and_agent(&crash);
        crash.sandbox.write(name, content);
        let form = form.map(|form| vec!["--as", form]).unwrap_or_default();
        let arguments = [
            &["splice", run, "--agent", agent, "--result-file", name],
            &form[..],
        ]
        .concat();
        assert_eq!(
            spliced_result(&succeed(&crash.sandbox, &arguments)),
            expected
        );
    }
    let crash = Crash::load("2.1.240", HOUR);
    let (run, agent) = run_and_agent(&crash);
    let promoted = continued(&crash, agent, |talk| {
        talk.call("StructuredOutput", json!({ "n": 2 }))
            .result("ok", json!({}))
    });
    assert_eq!(
        spliced_result(&succeed(
            &crash.sandbox,
            &["splice", run, "--agent", agent, "--from", &promoted]
        )),
        json!({ "n": 2 })
    );
}

#[test]
fn results_add_up_whichever_run_is_named_and_a_torn_journal_takes_them() {
    let crash = Crash::load("2.1.240", HOUR);
    let (sandbox, (run, agent)) = (&crash.sandbox, run_and_agent(&crash));
    let journal = text(&crash.case("killed-workflow")["runs"][0]["journal"]);
    let third = r#"{"type":"started","key":"k3","agentId":"a3"}"#;
    fs::write(
        journal,
        format!(
            "{}{third}\n{{\"type\":\"res",
            fs::read_to_string(journal).unwrap()
        ),
    )
    .unwrap();
    sandbox.write("result", "real");
    for agent in [agent, "a3"] {
        let splice = succeed(
            sandbox,
            &["splice", run, "--agent", agent, "--result-file", "result"],
        );
        assert_eq!(spliced_result(&splice), "real");
    }
    let calls = succeed(sandbox, &["splice", run, "--list"]);
    let results: Vec<_> = items(&calls["calls"])
        .iter()
        .map(|call| &call["result"])
        .collect();
    assert_eq!(results, ["The routes are sound.", "real", "real"]);
}

#[test]
fn nothing_but_a_real_result_for_an_owed_agent_is_taken() {
    let crash = Crash::load("2.1.358", HOUR);
    let (sandbox, (run, agent)) = (&crash.sandbox, run_and_agent(&crash));
    let finished = text(&crash.case("killed-workflow")["agents"][0]["id"]);
    let from_file = |agent, content: &str, why| {
        sandbox.write("result.json", content);
        refuse(
            sandbox,
            &[
                "splice",
                run,
                "--agent",
                agent,
                "--result-file",
                "result.json",
            ],
            why,
        );
    };
    for empty in ["", " \n", "{}", "null", r#""""#] {
        from_file(agent, empty, "is empty");
    }
    from_file(agent, "{oops", "not JSON");
    from_file(finished, "1", "already has its result");
    from_file("stranger", "1", "does not name one agent");

    let from = |session: &str, why| {
        refuse(
            sandbox,
            &["splice", run, "--agent", agent, "--from", session],
            why,
        )
    };
    from(
        &continued(&crash, agent, |talk| talk.bash("ls")),
        "has not finished",
    );
    from(
        &continued(&crash, agent, |talk| talk.answer("")),
        "is empty",
    );
    from(
        &continued(&crash, finished, |talk| talk.answer("Sound.")),
        "continues agent",
    );
    from(crash.id("killed-workflow"), "started the run");
    let _client = StandIn::client_of(sandbox, crash.id("killed-workflow"));
    from_file(agent, "1", "it is running");
}
