//! Fields that a release may write in a form that we do not know, and that must not spoil the record around them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::disk::json;

/// `None` if the field is absent, or has another type.
pub struct Loose<T>(pub Option<T>);

impl<T> Default for Loose<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        Ok(Self(json::as_form(<&RawValue>::deserialize(field)?)))
    }
}

impl Loose<Value> {
    /// An error in any form is still an error.
    pub fn error_text(self) -> Option<String> {
        match self.0? {
            Value::Null | Value::Bool(false) => None,
            Value::String(text) => Some(text).filter(|text| !text.is_empty()),
            other => Some(other["message"].as_str().map_or_else(|| other.to_string(), String::from)),
        }
    }
}

/// For `deserialize_with`: a field that is `null` counts as present.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
