//! What Reads and attachments show of one file, between edits to it, and the replay of all that.

use serde_json::{Value, json};

use super::transcript::{Records, replay};
use super::{FIELD, STEP, fields, fixtures};

const FILE: &str = "/home/dev/shop/file.txt";

pub fn run(input: &[u8]) -> bool {
    let mut records = Records::default();
    for step in String::from_utf8_lossy(input).split(STEP) {
        let [kind, text, second, third, fourth] = fields(step);
        let number = |text: &str| text.parse::<u64>().ok();
        let file = || json!({"filePath": FILE, "content": text, "startLine": number(second), "totalLines": number(third)});
        let attached = |body: Value| json!({"type": "attachment", "attachment": body});
        match kind {
            "T" => records.call(
                "Read",
                json!({"file_path": FILE, "limit": second}),
                text,
                Value::Null,
            ),
            "R" => records.call(
                "Read",
                json!({"file_path": FILE}),
                "",
                json!({"file": file()}),
            ),
            "A" => records.push(attached(
                json!({"type": "file", "content": {"file": file()}}),
            )),
            "N" => records.push(attached(
                json!({"type": "edited_text_file", "filename": FILE, "snippet": text}),
            )),
            "G" => records.push(attached(
                json!({"type": "session_context", "context": {"gitStatus": text}}),
            )),
            "W" => records.write(FILE, text),
            "E" | "F" => {
                let input = json!({"file_path": FILE, "old_string": text, "new_string": second, "replace_all": kind == "F"});
                let lines: Vec<&str> = fourth.lines().collect();
                let hunk = number(third)
                    .map(|start| json!({"oldStart": start, "newStart": start, "lines": lines}));
                records.call(
                    "Edit",
                    input,
                    "",
                    json!({"filePath": FILE, "structuredPatch": Vec::from_iter(hunk)}),
                );
            }
            _ => {}
        }
    }
    replay(records.text.as_bytes(), &[]).is_some()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let written = [
        "W|a\r\nb\r\n\tc\r\n~T|1\ta\n2\tb\n3\t\tc\n4\t~E|b|B\nb|1| a\n-b\n+B\n+b\n   c~N|1\ta\n2\tx\n...\n4\t\tc",
        "R|\u{feff}a\nb|1|5~E|b|b\nb2|2|-b\n+b\n+b2~A|c\n“d”\n|4|6~F|\"d\"|é~R|a|1|1",
        "T|  4294967295→a|1~E|x||18446744073709551615|-x\n\\ No newline~R|a\nb|4294967295|4294967295~N|0\ta",
    ];
    let mut seeds: Vec<String> = written
        .iter()
        .map(|seed| seed.replace('|', FIELD).replace('~', STEP))
        .collect();
    for records in fixtures::transcripts("recordings") {
        let steps: Vec<String> = records
            .iter()
            .filter_map(step)
            .filter(|step| step.len() < 1024)
            .collect();
        seeds.extend(steps.chunks(4).map(|steps| steps.join(STEP)));
    }
    seeds.into_iter().map(String::into_bytes).collect()
}

fn step(record: &Value) -> Option<String> {
    let (detail, attachment) = (&record["toolUseResult"], &record["attachment"]);
    let kinds = [
        ("N", &attachment["snippet"]),
        ("G", &attachment["context"]["gitStatus"]),
        ("W", &detail["content"]),
        ("E", &detail["oldString"]),
        (
            "T",
            if detail["file"].is_object() {
                &record["message"]["content"][0]["content"]
            } else {
                &Value::Null
            },
        ),
    ];
    let (kind, text) = kinds
        .into_iter()
        .find_map(|(kind, text)| Some((kind, text.as_str()?)))?;
    Some([kind, text, detail["newString"].as_str().unwrap_or_default()].join(FIELD))
}
