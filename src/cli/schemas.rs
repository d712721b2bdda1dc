//! Everything that `npm run generate` needs, straight from the types that implement it.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use sessions_wait_core::library::{CheckOptions, GroupOptions, ListOptions, WaitOptions, WatchOptions};
use sessions_wait_core::report::Group;
use sessions_wait_core::{Error, tools};

pub fn all() -> Value {
    let mut replies = SchemaSettings::draft07().for_serialize().into_generator();
    replies.subschema_for::<Group>();
    let mut options = SchemaSettings::draft07().into_generator();
    options.subschema_for::<(CheckOptions, WaitOptions, GroupOptions, WatchOptions, ListOptions)>();
    json!({
        "tools": tools::definitions(),
        "config": tools::config_schema(),
        "options": options.definitions(),
        "replies": replies.definitions(),
        "errorCodes": Error::CODES,
    })
}
