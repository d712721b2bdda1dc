//! The tools' arguments. These types are the one source of their schemas.

use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::targets::parse_agent;
use crate::time::Seconds;
use crate::wait::Targets;
use crate::wait::options::{Mode, Options};
use crate::{Error, Result, limits};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
// A host that checked for unknown names would refuse those that `tidy` knows, and word it worse.
#[schemars(!deny_unknown_fields)]
pub struct Arguments {
    /// One child: its label, childSessionKey or runId.
    session_key: Option<String>,
    /// Several children, up to 50.
    session_keys: Option<Vec<String>>,
    /// Rarely needed: the owner of a key without "agent:".
    pub agent_id: Option<String>,
    /// The longest to wait, 600 by default.
    timeout_seconds: Option<Seconds>,
    /// The longest to wait. Pass 570: the call returns as soon as the children finish.
    #[serde(rename = "timeoutSeconds")]
    #[schemars(with = "Option<u64>")]
    pub codex_timeout: Option<Seconds>,
    /// Return if a child has done nothing for this long.
    pub max_idle_seconds: Option<Seconds>,
    /// Rarely needed: seconds between safety re-reads.
    pub poll_interval: Option<Seconds>,
    /// Return once this many have finished. By default, all.
    pub min_finished: Option<usize>,
    /// Return as soon as one ends badly or is not found.
    pub fail_fast: Option<bool>,
    /// Globs, under the child's cwd, of files that it was to write. The reply says which it wrote.
    pub artifacts: Option<Vec<String>>,
    /// To read on in a long text: the next_offset of the last reply.
    pub result_offset: Option<usize>,
}

/// The only name, in the model's own arguments, for which Codex lets a call last. It has to be an integer.
const CODEX_TIMEOUT: &str = "timeoutSeconds";
/// Marks a `timeoutSeconds` that was filled in to satisfy the schema, and that Codex never saw.
const FILLED_IN: &str = "timeoutSecondsIsFilledIn";
const IGNORED_TIMEOUT: &str = "timeoutSecondsThatCodexIgnores";

/// A model sees one name for the timeout. Under Codex it has to send it.
pub fn parameters(mode: Mode, needs_timeout: bool) -> Map<String, Value> {
    let is_offered = |name: &str| match (mode, name) {
        (Mode::Wait, CODEX_TIMEOUT) => needs_timeout,
        (Mode::Wait, "timeout_seconds") => !needs_timeout,
        (Mode::Wait, name) => name != "result_offset",
        (Mode::Check, name) => {
            name.starts_with("session_") || ["agent_id", "artifacts", "result_offset"].contains(&name)
        }
    };
    let mut schema = SCHEMA.clone();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| is_offered(name));
    }
    if is_offered(CODEX_TIMEOUT) {
        schema.insert("required".into(), [CODEX_TIMEOUT].into());
    }
    schema
}

static SCHEMA: LazyLock<Map<String, Value>> = LazyLock::new(schema::<Arguments>);

/// A flat schema with no unions or formats, which some providers refuse.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let Value::Object(mut schema) = generator.into_root_schema_for::<T>().to_value() else { return Map::new() };
    schema.retain(|name, _| ["type", "properties", "additionalProperties"].contains(&&**name));
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
    for property in properties.filter_map(Value::as_object_mut) {
        property.shift_remove("format");
        if let Some(kind) = property.get_mut("type").filter(|kind| kind.is_array()) {
            *kind = kind[0].take();
        }
    }
    schema
}

/// Takes arguments as they were meant: models fill unused ones with blanks, and quote numbers and lists.
/// With `needs_timeout`, a call that leaves the timeout out still passes the host's check, and only lasts less long.
pub fn tidy(arguments: Value, needs_timeout: bool) -> Value {
    let mut arguments = match arguments {
        Value::Null => Map::new(),
        Value::Object(arguments) => arguments,
        other => return other,
    };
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
        // Of two that differ, neither may win in silence.
        if let Some(other) = tidied.insert(meant.into(), value).filter(|other| *other != tidied[meant]) {
            tidied.insert(format!("second {meant}"), other);
        }
    }
    if needs_timeout && !tidied.contains_key(CODEX_TIMEOUT) {
        tidied.extend([(CODEX_TIMEOUT.into(), 0.into()), (FILLED_IN.into(), true.into())]);
    }
    Value::Object(tidied)
}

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

impl Arguments {
    pub fn timeout(&self) -> Result<Option<Seconds>> {
        match (self.timeout_seconds, self.codex_timeout) {
            (Some(a), Some(b)) if a != b && a.0.min(b.0) > Duration::ZERO => Err(Error::InvalidArgument(
                "timeout_seconds and timeoutSeconds are the same argument, and they differ. Pass only one.".into(),
            )),
            // Both are fillers, or were nulls: a host that skips `tidy` turns those into 0.
            (Some(a), Some(b)) if a.0.max(b.0).is_zero() => Ok(None),
            (a, b) => Ok(a.into_iter().chain(b).max_by_key(|seconds| seconds.0)),
        }
    }

    pub fn targets(&self, options: &Options) -> Result<Targets> {
        let invalid = |message: &str| Err(Error::InvalidArgument(message.into()));
        match (&self.session_key, &self.session_keys) {
            (Some(key), Some(keys)) if !keys.contains(key) => {
                invalid("Pass session_key or session_keys, not both: put every target in session_keys.")
            }
            (_, Some(keys)) if keys.len() > limits::TOOL_TARGETS => Err(Error::ArgumentLimit(
                "session_keys has more than the limit of 50 targets. Split them over several calls.".into(),
            )),
            (_, Some(keys)) => options.targets(keys, "session_keys"),
            (Some(_), None) if options.min_finished > Some(1) => {
                invalid("min_finished is more than the one target in session_key. Use session_keys, or leave it out.")
            }
            (Some(key), None) => options.target(key, "session_key").map(Targets::One),
            (None, None) if self.result_offset > Some(0) => {
                invalid("result_offset pages through one result: pass its run_id as session_key.")
            }
            (None, None) => self.agent_id.as_deref().map(parse_agent).transpose().map(|_| Targets::OwnChildren),
        }
    }
}
