//! Takes a tool's arguments as they were meant: models fill unused ones with blanks, quote numbers and lists, and use
//! the names of the host's own tools.

use serde_json::{Map, Value};

use super::arguments::{CODEX_TIMEOUT, SCHEMA};

/// Marks a `timeoutSeconds` that was filled in to satisfy the schema, and that Codex never saw.
const FILLED_IN: &str = "timeoutSecondsIsFilledIn";
/// Stands for a `timeoutSeconds` whose value Codex ignores, until it becomes `timeout_seconds`.
const IGNORED_TIMEOUT: &str = "timeoutSecondsThatCodexIgnores";

/// With `needs_timeout`, a call that leaves the timeout out still passes the host's check, and only lasts less long.
pub fn tidy(arguments: Value, needs_timeout: bool) -> Value {
    let mut arguments = match arguments {
        Value::Null => Map::new(),
        Value::Object(arguments) => arguments,
        other => return other,
    };
    tidy_timeouts(&mut arguments);
    let mut tidied = Map::new();
    for (name, value) in arguments {
        // The host's own tools spell a target in these ways.
        let meant = match (&*name, &value) {
            ("session_key" | "sessionKey", Value::Array(_)) | ("sessionKeys" | "ids", _) => "session_keys",
            ("sessionKey" | "childSessionKey" | "runId" | "run_id", _) => "session_key",
            (IGNORED_TIMEOUT, _) => "timeout_seconds",
            (name, _) => name,
        };
        let Some(value) = as_meant(value, SCHEMA["properties"][meant]["type"].as_str().unwrap_or("string")) else {
            continue;
        };
        // If two names for one argument disagree, the second gets a name that is refused as unknown.
        if let Some(other) = tidied.insert(meant.into(), value).filter(|other| *other != tidied[meant]) {
            tidied.insert(format!("second {meant}"), other);
        }
    }
    if needs_timeout && !tidied.contains_key(CODEX_TIMEOUT) {
        tidied.extend([(CODEX_TIMEOUT.into(), 0.into()), (FILLED_IN.into(), true.into())]);
    }
    Value::Object(tidied)
}

fn tidy_timeouts(arguments: &mut Map<String, Value>) {
    // Before 2026.9 the host turns a null into 0, but only under the name that the schema shows.
    let timeouts = ["timeout_seconds", CODEX_TIMEOUT];
    let has = |is_so: fn(&Value) -> bool| timeouts.iter().any(|name| arguments.get(*name).is_some_and(is_so));
    if has(Value::is_null) && has(|timeout| *timeout == 0) {
        arguments.retain(|name, _| !timeouts.contains(&&**name));
    }
    if arguments.shift_remove(FILLED_IN).is_some() {
        arguments.shift_remove(CODEX_TIMEOUT);
    }
    // Codex ignores a quoted or fractional value, so it must not count as telling Codex to wait.
    let is_ignored = |value: &Value| value.as_f64().is_none_or(|seconds| seconds.fract() != 0.0);
    if let Some(ignored) = arguments
        .get(CODEX_TIMEOUT)
        .filter(|value| is_ignored(value))
        .and_then(|value| as_meant(value.clone(), "number"))
    {
        arguments.retain(|name, value| name != CODEX_TIMEOUT && !(name == "timeout_seconds" && *value == 0));
        arguments.insert(IGNORED_TIMEOUT.into(), ignored);
    }
}

/// The value as the schema's type `kind`, where it can be that. `None` for a blank.
fn as_meant(value: Value, kind: &str) -> Option<Value> {
    match (value, kind) {
        (Value::Null, _) => None,
        (Value::String(text), _) if matches!(text.trim(), "" | "null" | "undefined") => None,
        (Value::Array(items), _) => {
            let items: Vec<_> = items.into_iter().filter_map(|item| as_meant(item, "string")).collect();
            (!items.is_empty()).then_some(items.into())
        }
        (Value::String(text), "array") => {
            as_meant(serde_json::from_str(&text).map_or_else(|_| vec![text].into(), Value::Array), kind)
        }
        (Value::String(text), "number" | "integer" | "boolean") => match serde_json::from_str(&text.to_lowercase()) {
            Ok(value @ (Value::Number(_) | Value::Bool(_))) => as_meant(value, kind),
            _ => Some(text.into()),
        },
        (Value::Number(number), "integer")
            if let Some(whole) = number.as_f64().and_then(|float| float.to_string().parse::<u64>().ok()) =>
        {
            Some(whole.into())
        }
        (Value::Number(number), "string") => Some(number.to_string().into()),
        (value, _) => Some(value),
    }
}
