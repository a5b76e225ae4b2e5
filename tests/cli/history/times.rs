//! Times as people type them.

use chrono::{DateTime, Datelike, NaiveTime, TimeDelta, Utc};

use super::column;
use crate::harness::Sandbox;
use crate::support::story::{PROJECT, Story};

/// One prompt at each time, whose text is its position.
fn prompts_at(times: &[DateTime<Utc>]) -> Sandbox {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    for (position, time) in times.iter().enumerate() {
        story.time = *time - TimeDelta::seconds(1);
        story.prompt(&position.to_string());
        story.write("a.txt", &position.to_string());
    }
    story.save(&sandbox);
    sandbox
}

/// The prompts that fall within `time`.
fn within(sandbox: &Sandbox, time: &str) -> String {
    let flags = ["--since", time, "--until", time];
    let run = sandbox.run(&[&["history", "--json", "--project", PROJECT], &flags[..]].concat());
    assert_eq!(run.code, 0, "{time}: {}", run.stderr);
    column(&run.json()["turns"], "prompt").concat()
}

#[test]
fn each_spelling_of_a_fixed_time_means_the_same_stretch() {
    let times = ["12:00:30", "14:00:00", "14:05:07", "14:05:59", "14:06:00"];
    let sandbox = prompts_at(&times.map(|it| format!("2020-03-01T{it}Z").parse().unwrap()));
    for (time, expected) in [
        ("14:05", "23"),
        ("2:05 PM", "23"),
        ("14:05:07", "2"),
        ("2pm", "1"),
        ("noon", "0"),
        ("2020-03-01", "01234"),
        ("2020-03-01 12PM", "0"),
        ("2020-03-01T14:05", "23"),
        ("2020-03-01 14:05 UTC", "23"),
        ("2020-03-01 15:05:07 +0100", "2"),
        ("2020-03-01T09:05:07.000-05:00", "2"),
        ("2020-03-01T15:05+01", "23"),
        ("March 1, 2020 at 14:06", "4"),
        ("1 mar 2020 14:06", "4"),
    ] {
        assert_eq!(within(&sandbox, time), expected, "{time}");
    }
}

#[test]
fn days_are_counted_back_from_today() {
    let today = Utc::now().date_naive().and_time(NaiveTime::MIN).and_utc();
    let at = |days, hour| today - TimeDelta::days(days) + TimeDelta::hours(hour);
    let sandbox = prompts_at(&[
        at(7, 9),
        at(3, 9),
        at(1, 9),
        at(1, 12),
        at(1, 14),
        at(1, 22),
    ]);
    for (time, expected) in [
        ("yesterday".to_owned(), "2345"),
        ("Yesterday 14:00".to_owned(), "4"),
        ("yesterday at 12pm".to_owned(), "3"),
        ("2PM yesterday".to_owned(), "4"),
        ("yesterday afternoon".to_owned(), "34"),
        ("last night".to_owned(), "5"),
        (format!("last {}", today.format("%A")), "0"),
        (at(3, 0).weekday().to_string(), "1"),
        (at(3, 9).format("%b %-d %R").to_string(), "1"),
        (at(3, 9).format("%b %-d %T").to_string(), "1"),
    ] {
        assert_eq!(within(&sandbox, &time), expected, "{time}");
    }
}

#[test]
fn ages_are_read_with_fractions_and_in_any_case() {
    let ago = |minutes| Utc::now() - TimeDelta::minutes(minutes);
    let sandbox = prompts_at(&[ago(100_000), ago(150), ago(100), ago(75), ago(10)]);
    for (time, expected) in [
        ("90 minutes ago", "34"),
        ("1.5h ago", "34"),
        ("2 Hours ago", "234"),
        ("an hour ago", "4"),
        ("30h", "1234"),
        ("1 month ago", "1234"),
        ("last week", "1234"),
    ] {
        let run = sandbox.run(&["history", "--json", "--project", PROJECT, "--since", time]);
        assert_eq!(
            column(&run.json()["turns"], "prompt").concat(),
            expected,
            "{time}"
        );
    }
}

#[test]
fn a_time_of_day_falls_within_work_that_ran_past_midnight() {
    let times = ["01T22:00", "01T23:30", "02T01:00"];
    let sandbox = prompts_at(&times.map(|it| format!("2020-03-{it}:00Z").parse().unwrap()));
    assert_eq!(
        [within(&sandbox, "23:30"), within(&sandbox, "1am")],
        ["1", "2"]
    );
}

#[test]
fn a_printed_time_includes_the_version_that_it_stood_beside() {
    let mut story = Story::new();
    story.time += TimeDelta::milliseconds(400);
    story.write("a.txt", "one\n").edit("a.txt", "one", "two");
    let sandbox = Sandbox::new();
    story.save(&sandbox);
    let listed = sandbox
        .run(&["history", "a.txt", "--project", PROJECT])
        .stdout;
    assert!(listed.contains("1  2020-03-01 10:00:02  exact"), "{listed}");
    let replayed = story.replay(&["--until", "2020-03-01 10:00:02"]);
    assert_eq!(replayed.exact("a.txt"), "one\n");
}

#[test]
fn what_is_no_time_is_refused_with_examples() {
    let sandbox = Sandbox::new();
    let long_word = format!("friday 3 {}", "a".repeat(16));
    for time in [
        "soon",
        "",
        "14",
        "25:00",
        "13pm",
        "99999999999999999d",
        "2020-02-30",
        "3 é",
        &long_word,
    ] {
        let run = sandbox.run(&["history", "--since", time]);
        assert!(
            run.code == 2 && run.stderr.contains("write it as"),
            "{time}: {run:?}"
        );
    }
}
