//! Turns what JavaScript asked for into work for the core.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sessions_wait_core::disk::json;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::Environment;
use sessions_wait_core::parse::parse;
use sessions_wait_core::{Error, Result};

use crate::library::{Function, LibraryCall};
use crate::link::Link;
use crate::tool::GatewayDescription;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsRequest {
    operation: Operation,
    #[serde(default)]
    target: Value,
    /// A library call's options, or a tool's arguments.
    #[serde(default)]
    options: Value,
    wants_progress: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Operation {
    Library(Function),
    Tool {
        name: String,
        gateway: Box<GatewayDescription>,
    },
    /// The wait for the orphans in `target`.
    WaitForOrphans(Box<GatewayDescription>),
}

pub type Work = BoxFuture<'static, Result<String>>;

pub fn from_js<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(&json::text(text.as_bytes()))
        .map_err(|error| Error::InvalidArgument(format!("Bad arguments: {error}.")))
}

pub fn to_js(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}

/// Runs on the JavaScript thread, so that `now` and the environment are those of the moment of the call.
pub fn prepare(request: &str, environment: &Environment, engine: Engine, link: &Arc<Link>) -> Result<Work> {
    let JsRequest { operation, target, options, wants_progress } = from_js(request)?;
    match operation {
        Operation::Library(function) => {
            LibraryCall { environment, engine, link, wants_progress }.prepare(function, target, options)
        }
        Operation::Tool { name, gateway } => {
            gateway.open(environment, engine, link)?.call(&name, options, wants_progress)
        }
        Operation::WaitForOrphans(gateway) => {
            Ok(gateway.open(environment, engine, link)?.wait_for_orphans(parse(target)?))
        }
    }
}
