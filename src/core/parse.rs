//! Reads a caller's JSON into argument types, with errors that name the argument.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

pub fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let reason = in_plain_words(error.inner());
        let path = error.path().to_string();
        Error::bad_argument(if path == "." { "Bad options" } else { &path }, reason)
    })
}

/// An option that `function` would ignore is an error. Null means "not given".
pub fn options_of<T: DeserializeOwned + JsonSchema>(function: &str, given: Value) -> Result<T> {
    let mut given = parse::<Option<Map<String, Value>>>(given)?.unwrap_or_default();
    given.retain(|_, value| !value.is_null());
    let schema = schemars::schema_for!(T);
    let known = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for (name, value) in &given {
        if !known.contains_key(name) {
            let names = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(Error::InvalidArgument(format!("{function} has no option {name}. It takes {names}.")));
        }
        // Each is tried alone, as serde does not name the field that fails in a flattened struct.
        if let Err(error) = T::deserialize(Value::from_iter([(name.clone(), value.clone())])) {
            return Err(Error::bad_argument(name, in_plain_words(&error)));
        }
    }
    parse(given.into())
}

fn in_plain_words(error: &serde_json::Error) -> String {
    error.to_string().replace("expected usize", "expected a whole number, 0 or more")
}
