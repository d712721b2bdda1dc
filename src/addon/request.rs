//! Turns what JavaScript asked for into work for the core.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sessions_wait_core::disk::json;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::{Choice, Environment, Home};
use sessions_wait_core::wait::options::{Mode, Options, parse};
use sessions_wait_core::wait::{self, Progress, Targets};
use sessions_wait_core::{Error, Result};

use crate::link::Link;
use crate::tool::Description;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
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
    One(Mode),
    Several,
    List,
    Tool {
        name: String,
        gateway: Box<Description>,
    },
    /// The watch over the children in `target`.
    Guard(Box<Description>),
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
    let Request { operation, target, options, wants_progress } = from_js(request)?;
    let locate =
        |state_dir: Option<&str>| Home::locate(state_dir.map_or(Choice::Default, Choice::StateDir), environment);
    let progress = wants_progress.then(|| progress(link.clone()));
    let mode = match operation {
        Operation::Tool { name, gateway } => {
            return gateway.open(environment, engine, link)?.call(&name, options, wants_progress);
        }
        Operation::Guard(gateway) => return Ok(gateway.open(environment, engine, link)?.watch(parse(target)?)),
        Operation::One(mode) => mode,
        Operation::Several => Mode::Wait,
        Operation::List => Mode::Check,
    };
    let options = parse::<Option<Options>>(options)?.unwrap_or_default();
    let call = options
        .call(wait::Setting { progress, ..wait::Setting::new(engine, locate(options.state_dir.as_deref())?) }, mode)?;
    let invalid = |message: &str| Error::InvalidArgument(message.into());
    let targets = match operation {
        Operation::List => {
            let parent = options.parent.as_deref().map(|parent| options.target(parent, "parent")).transpose()?;
            return Ok(Box::pin(async move { to_js(&wait::list(&call, parent, options.active == Some(true)).await?) }));
        }
        Operation::Several => {
            let typed: Vec<String> =
                serde_json::from_value(target).map_err(|_| invalid("targets must be an array of strings."))?;
            options.targets(&typed, "targets")?
        }
        _ => {
            let typed = target
                .as_str()
                .ok_or_else(|| invalid("target must be a string: a session key, a run id or a label."))?;
            Targets::One(options.target(typed, "target")?)
        }
    };
    Ok(Box::pin(async move {
        let mut reply = wait::run(&call, targets).await?;
        options.page(&mut reply)?;
        to_js(&reply)
    }))
}

fn progress(link: Arc<Link>) -> Progress {
    Box::new(move |_, mut report| {
        report.shorten();
        if let Ok(json) = to_js(&report) {
            link.tell("progress", json);
        }
    })
}
