//! Changes one value inside a line of JSON. Changing bytes blindly mostly makes lines that are skipped.

use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;

const EDGES: [u64; 8] = [0, 1, 2, 2000, i32::MAX as u64, u32::MAX as u64, i64::MAX as u64, u64::MAX];
const TIMES: [&str; 4] =
    ["-262143-01-01T00:00:00Z", "1969-12-31T23:59:60Z", "9999-12-31T23:59:59Z", "+262142-12-31T23:59:59Z"];

/// Returns the new size.
pub fn mutate(input: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut dice = Dice(seed.into());
    let changed = (dice.roll(4) > 0).then(|| with_changed_value(&input[..size], &mut dice)).flatten();
    match changed.filter(|changed| changed.len() <= most) {
        Some(changed) => {
            input[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(input, size, most),
    }
}

fn with_changed_value(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = input.split(|&byte| byte == b'\n').collect();
    let chosen = dice.roll(lines.len());
    let mut record = serde_json::from_slice(lines[chosen]).ok().filter(Value::is_object)?;
    let mut found = Vec::new();
    leaves(&mut record, &mut found);
    let leaf = dice.roll(found.len().max(1));
    change(found.get_mut(leaf)?, dice);
    let line = record.to_string();
    lines[chosen] = line.as_bytes();
    Some(lines.join(&b'\n'))
}

fn leaves<'v>(value: &'v mut Value, found: &mut Vec<&'v mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| leaves(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| leaves(field, found)),
        leaf => found.push(leaf),
    }
}

fn change(value: &mut Value, dice: &mut Dice) {
    *value = match (&*value, dice.roll(8)) {
        (_, 0) => Value::Null,
        (Value::String(text), 1..=3) if text.ends_with('Z') => TIMES[dice.roll(TIMES.len())].into(),
        (Value::String(text), _) => {
            let mut bytes = [text.as_bytes(), &[0; 64]].concat();
            let size = fuzzer_mutate(&mut bytes, text.len(), text.len() + 64);
            String::from_utf8_lossy(&bytes[..size]).replace('\u{fffd}', "é").into()
        }
        (Value::Number(_), 1..=4) => dice.roll(40).into(),
        (Value::Number(_), _) => EDGES[dice.roll(EDGES.len())].into(),
        (Value::Bool(was), _) => (!was).into(),
        _ => "".into(),
    }
}

/// libFuzzer needs the same mutation for the same seed.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % sides
    }
}
