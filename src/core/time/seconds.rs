//! Lengths of time, as callers give them and reports show them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

/// A length of time that is written as a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, JsonSchema)]
#[schemars(with = "f64", inline, description = "")]
pub struct Seconds(pub Duration);

impl Seconds {
    /// `None` for a negative or non-finite number.
    pub fn new(seconds: f64) -> Option<Self> {
        let valid = seconds.is_finite() && seconds >= 0.0;
        valid.then(|| Self(Duration::try_from_secs_f64(seconds.abs()).unwrap_or(Duration::MAX)))
    }

    pub fn rounded(length: Duration) -> Self {
        Self(Duration::new(length.as_secs(), length.subsec_millis() * 1_000_000))
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[expect(clippy::cast_precision_loss, reason = "one division prints 1.118, where `as_secs_f64` adds noise")]
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_nanos() as f64 / 1e9),
        }
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let seconds = value.as_f64().and_then(Self::new);
        seconds.ok_or_else(|| de::Error::custom(format!("expected a finite number of seconds, 0 or more, not {value}")))
    }
}
