//! Everything that `npm run generate` needs, straight from the types that implement it.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use sessions_wait_core::report::Group;
use sessions_wait_core::tools;
use sessions_wait_core::wait::options::Options;

pub fn all() -> Value {
    let mut replies = SchemaSettings::draft07().for_serialize().into_generator();
    replies.subschema_for::<Group>();
    json!({
        "tools": tools::definitions(),
        "config": tools::config_schema(),
        "options": schemars::schema_for!(Options),
        "replies": replies.definitions(),
    })
}
