//! One NotebookEdit: the client parses the notebook, changes a cell and prints it all again.

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::client::Client;
use crate::facts::{CellEdit, CellOperation};
use crate::sources::file_tools::Rewritten;
use crate::sources::text_view;

/// `None` if `bytes` is no notebook, or lacks the cell.
pub fn apply(bytes: &[u8], edit: &CellEdit, client: Client) -> Option<Rewritten> {
    let text = text_view::shown(bytes);
    let mut notebook: Value = serde_json::from_str(&text).ok()?;
    let has_ids = (
        notebook["nbformat"].as_u64(),
        notebook["nbformat_minor"].as_u64(),
    ) >= (Some(4), Some(5));
    let cells = notebook.get_mut("cells")?.as_array_mut()?;
    let place = match &edit.cell {
        Some(id) => {
            let numbered = || {
                id.strip_prefix("cell-")?
                    .parse::<usize>()
                    .ok()
                    .filter(|&index| index < cells.len())
            };
            Some(
                cells
                    .iter()
                    .position(|cell| cell["id"] == **id)
                    .or_else(numbered)?,
            )
        }
        None => None,
    };
    match edit.operation {
        CellOperation::Delete => drop(cells.remove(place?)),
        CellOperation::Insert => {
            cells.insert(place.map_or(0, |index| index + 1), new_cell(edit, has_ids))
        }
        CellOperation::Replace => {
            let cell = cells[place?].as_object_mut()?;
            cell.insert("source".into(), json!(edit.source));
            if cell.get("cell_type").is_some_and(|kind| kind == "code") {
                cell.extend([
                    ("execution_count".into(), Value::Null),
                    ("outputs".into(), json!([])),
                ]);
            }
            cell.extend(
                edit.cell_type
                    .iter()
                    .map(|kind| ("cell_type".into(), json!(kind))),
            );
            if client == Client::Late && edit.cell_type.as_deref() == Some("markdown") {
                cell.retain(|key, _| key != "execution_count" && key != "outputs");
            }
        }
    }
    normalize_like_javascript(&mut notebook);
    let mut printed = Vec::new();
    notebook
        .serialize(&mut Serializer::with_formatter(
            &mut printed,
            PrettyFormatter::with_indent(b" "),
        ))
        .ok()?;
    printed.extend((client == Client::Late && text.ends_with('\n')).then_some(b'\n'));
    let ambiguous = prints_differently(&notebook)
        || (edit.operation == CellOperation::Insert && has_ids && edit.new_cell.is_none());
    Some(Rewritten {
        text: String::from_utf8(printed).ok()?,
        ambiguous,
    })
}

fn new_cell(edit: &CellEdit, has_ids: bool) -> Value {
    let kind = edit.cell_type.as_deref().unwrap_or("code");
    let mut fields = vec![("cell_type", json!(kind))];
    fields.extend(
        edit.new_cell
            .iter()
            .filter(|_| has_ids)
            .map(|id| ("id", json!(id))),
    );
    fields.extend([("source", json!(edit.source)), ("metadata", json!({}))]);
    if kind == "code" {
        fields.extend([("execution_count", Value::Null), ("outputs", json!([]))]);
    }
    fields.into_iter().collect()
}

/// JavaScript has one kind of number, and puts keys that are array indexes first, in order.
fn normalize_like_javascript(value: &mut Value) {
    match value {
        Value::Number(number) => {
            let whole = number
                .as_f64()
                .filter(|float| number.is_f64() && float.fract() == 0.0 && float.abs() < 1e15);
            if let Some(whole) = whole {
                *value = json!(whole as i64);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize_like_javascript),
        Value::Object(fields) => {
            let index = |key: &str| {
                key.parse::<u32>()
                    .ok()
                    .filter(|index| index.to_string() == key)
            };
            let mut sorted: Vec<(String, Value)> = std::mem::take(fields).into_iter().collect();
            sorted.sort_by_key(|(key, _)| index(key).unwrap_or(u32::MAX));
            sorted
                .iter_mut()
                .for_each(|(_, value)| normalize_like_javascript(value));
            fields.extend(sorted);
        }
        _ => {}
    }
}

fn prints_differently(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            let text = number.to_string();
            // Both print a number below 1e-6 with an exponent.
            let is_tiny = number.as_f64().is_some_and(|float| float.abs() < 1e-6);
            text.ends_with(".0") || (text.contains('e') && !is_tiny) || text.len() > 15
        }
        Value::Array(items) => items.iter().any(prints_differently),
        Value::Object(fields) => fields.values().any(prints_differently),
        _ => false,
    }
}
