//! What a report says beside its answer. A model pays for each character of each child, so a group leaves out
//! timing, usage and paths, which a check of one child still gives.

use serde_json::Value;

use super::draft::{DraftReport, Fields, text};
use crate::report::{LAST_MESSAGE_CHARS, clip};

/// The most characters that a child takes in a group beside what it said, its place in `pending` included.
const CLOSED_CHARS: usize = 200;
/// The same for an unfinished child. With its share of the hint in a group of 20, that makes 270.
const AT_WORK_CHARS: usize = 258;
/// A text that would have to be cut shorter than this is left out.
const SHORTEST_TEXT: usize = 10;

/// The fields that a group keeps, and that count against a child's allowance.
const STATE_FIELDS: &[&str] = &[
    "status",
    "outcome",
    "phase",
    "needs",
    "session_key",
    "run_id",
    "label",
    "task_name",
    "activity",
    "tool_calls",
    "idle_seconds",
    "silent",
    "result_partial",
    "code",
    "files_found",
];
/// The others that it keeps: what the child said or wrote.
const CONTENT_FIELDS: &[&str] = &[
    "result",
    "error",
    "question",
    "last_message",
    "candidates",
    "pending_children",
    "artifacts",
    "missing_artifacts",
    "more_artifacts",
];

/// How much is kept of errors, questions and lists. Each level keeps less than the one before it.
#[derive(Clone, Copy)]
pub struct Detail {
    pub chars: usize,
    items: usize,
    keeps_names: bool,
}

pub const DETAILS: [Detail; 5] = [
    Detail { chars: 2000, items: usize::MAX, keeps_names: true },
    Detail { chars: 400, items: 40, keeps_names: true },
    Detail { chars: 100, items: 5, keeps_names: true },
    Detail { chars: 24, items: 2, keeps_names: true },
    Detail { chars: 24, items: 0, keeps_names: false },
];

/// A report's fields, with an empty string in the field `paged`, whose text is fitted in later.
pub fn frame(entry: &DraftReport, paged: Option<&str>, in_group: bool, detail: Detail) -> Fields {
    let is_kept = |name: &str| !in_group || STATE_FIELDS.contains(&name) || CONTENT_FIELDS.contains(&name);
    let copy =
        |(name, value): (&String, &Value)| (name.clone(), if paged == Some(name) { "".into() } else { value.clone() });
    let mut fields: Fields = entry.fields.iter().filter(|(name, _)| is_kept(name)).map(copy).collect();
    shorten(&mut fields, detail);
    if in_group {
        trim_to_allowance(&mut fields, detail);
    }
    fields
}

fn shorten(fields: &mut Fields, detail: Detail) {
    cut(fields, "error", detail.chars);
    cut(fields, "question", detail.chars * 4);
    cut(fields, "label", detail.chars.max(60));
    let is_closed = fields.contains_key("outcome");
    if let Some((length, kept)) =
        cut(fields, "last_message", detail.chars.min(LAST_MESSAGE_CHARS)).filter(|_| is_closed)
    {
        // A page joins the next one exactly, so it has no ellipsis.
        if let Some(Value::String(page)) = fields.get_mut("last_message") {
            page.pop();
        }
        fields.extend([("result_chars".into(), length.into()), ("next_offset".into(), kept.into())]);
    }
    if !is_closed && !fields.contains_key("phase") {
        // This is the target as it was typed.
        cut(fields, "session_key", detail.chars + 40);
    }
    for name in ["candidates", "pending_children", "missing_artifacts"] {
        if let Some(Value::Array(items)) = fields.get_mut(name) {
            items.truncate(detail.items.max(1));
        }
    }
    if let Some(Value::Array(found)) = fields.get_mut("artifacts") {
        let dropped = found.drain(detail.items.min(found.len())..).count() as u64;
        let left_out = dropped + fields.get("more_artifacts").and_then(Value::as_u64).unwrap_or(0);
        fields.extend((left_out > 0).then(|| ("more_artifacts".into(), left_out.into())));
    }
}

/// Gives up what matters least until the child is within its allowance.
fn trim_to_allowance(fields: &mut Fields, detail: Detail) {
    let is_at_work = fields.contains_key("phase");
    let in_pending = text(fields, "session_key").map_or(0, str::len) + r#""","#.len();
    let allowance = if is_at_work { AT_WORK_CHARS.saturating_sub(in_pending) } else { CLOSED_CHARS };
    if fields.contains_key("label") && fields.get("label") == fields.get("task_name") {
        fields.shift_remove("task_name");
    }
    if is_at_work {
        fields.shift_remove("run_id");
    }
    if !detail.keeps_names {
        fields.retain(|name, _| !["run_id", "label", "task_name"].contains(&&**name));
    }
    for name in ["last_message", "run_id", "tool_calls", "label", "task_name", "activity"] {
        let excess = size(fields, is_at_work).saturating_sub(allowance);
        if excess == 0 || (name == "last_message" && !is_at_work) {
            continue;
        }
        let left = text(fields, name).map_or(0, |text| text.chars().count()).saturating_sub(excess + 1);
        if left >= SHORTEST_TEXT && name != "run_id" {
            cut(fields, name, left);
        } else {
            fields.shift_remove(name);
        }
    }
}

/// The characters of a report and the comma after it, but for what the child said.
fn size(fields: &Fields, is_at_work: bool) -> usize {
    let of_field = |(name, value): (&String, &Value)| match &**name {
        "result" => r#""result":null,"#.len(),
        "last_message" if is_at_work => name.len() + value.to_string().encode_utf16().count() + 4,
        name if STATE_FIELDS.contains(&name) => name.len() + value.to_string().encode_utf16().count() + 4,
        _ => 0,
    };
    fields.iter().map(of_field).sum::<usize>() + 2
}

/// Gives the text's length and how much was kept, if it was too long.
fn cut(fields: &mut Fields, name: &str, chars: usize) -> Option<(usize, usize)> {
    let Value::String(text) = fields.get_mut(name)? else { return None };
    let length = text.chars().count();
    clip(text, chars);
    (length > chars).then_some((length, chars))
}

/// Each distinct hint of a group's reports, once. One that is about a few children names them.
pub fn hints(entries: &[DraftReport], detail: Detail) -> Vec<String> {
    let mut hints: Vec<(&str, Vec<&str>)> = Vec::new();
    for DraftReport { fields, .. } in entries {
        let Some(hint) = text(fields, "hint") else { continue };
        let name =
            ["label", "task_name", "session_key"].into_iter().find_map(|name| text(fields, name)).unwrap_or_default();
        match hints.iter_mut().find(|(known, _)| *known == hint) {
            Some((_, names)) => names.push(name),
            None => hints.push((hint, vec![name])),
        }
    }
    let word = |(hint, names): (&str, Vec<&str>)| {
        let (mut names, count) = (names.join(", "), names.len());
        clip(&mut names, detail.chars.min(200));
        if count == entries.len() { hint.into() } else { format!("{names}: {hint}") }
    };
    hints.into_iter().take(detail.items.clamp(1, 50)).map(word).collect()
}
