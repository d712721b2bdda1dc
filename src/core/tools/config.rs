//! The plugin's own settings in `openclaw.json`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::schema;
use crate::time::Seconds;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Config {
    /// How long sessions_wait waits when the call does not say. The default is 600.
    #[schemars(range(min = 0, max = 604_800))]
    pub default_timeout_seconds: Option<Seconds>,
    /// Seconds between safety re-reads when the call does not say. The default is 5.
    #[schemars(range(min = 0))]
    pub default_poll_interval: Option<Seconds>,
}

pub fn config_schema() -> Map<String, Value> {
    schema::flat::<Config>()
}
