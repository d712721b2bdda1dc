//! The calls that the plugin makes for a session: its tools, and the wait for the children that it has left.

use std::collections::HashSet;
use std::future::pending;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::{Environment, Home, StateDirChoice};
use sessions_wait_core::key::SessionKey;
use sessions_wait_core::parse::parse;
use sessions_wait_core::tools::harness::Harness;
use sessions_wait_core::tools::{self, CallSite, orphans};
use sessions_wait_core::wait::{Access, CallSetup, Caller};
use sessions_wait_core::{Error, Result};

use crate::link::Link;
use crate::request::{Work, to_js};

/// What `describeGateway` in `js/host.js` gives.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewayDescription {
    caller: Option<SessionKey>,
    state_dir: Option<String>,
    connection: Option<String>,
    config: Option<Value>,
    harness: Harness,
    told: HashSet<String>,
    follows_turns: bool,
}

pub struct PluginCall {
    site: CallSite,
    setup: CallSetup,
    link: Arc<Link>,
}

impl GatewayDescription {
    pub fn open(self, environment: &Environment, engine: Engine, link: &Arc<Link>) -> Result<PluginCall> {
        let unnamed = || Error::Refused("The host did not say which session is calling, so none can be shown.".into());
        let caller = self.caller.ok_or_else(unnamed)?;
        let mut home = Home::locate(
            self.state_dir.as_deref().map_or(StateDirChoice::Default, StateDirChoice::StateDir),
            environment,
        )?;
        home.gateway_connection = self.connection;
        let access = Access::Caller(Caller { key: caller.clone(), visibility: link.clone() });
        let config = self.config.map(parse).transpose()?.unwrap_or_default();
        Ok(PluginCall {
            site: CallSite {
                caller,
                host: link.clone(),
                harness: self.harness,
                config,
                follows_turns: self.follows_turns,
            },
            setup: CallSetup { access, told: self.told, ..CallSetup::new(engine, home) },
            link: link.clone(),
        })
    }
}

impl PluginCall {
    pub fn call(self, name: &str, arguments: Value, wants_progress: bool) -> Result<Work> {
        let (Self { site, mut setup, link }, mode) = (self, tools::mode_of(name)?);
        let listener = link.clone();
        setup.interrupt = Some(Box::pin(async move {
            if listener.ask::<Option<bool>>("message", &()).await != Ok(Some(true)) {
                pending::<()>().await;
            }
        }));
        Ok(Box::pin(async move {
            let (progress, showing) =
                tools::progress::line(|line| link.tell("progress", Value::from(line).to_string()));
            setup.progress = Some(progress);
            tokio::select! {
                biased;
                answer = tools::call_in(&site, mode, arguments, setup) => to_js(&answer?),
                never = showing, if wants_progress => never,
            }
        }))
    }

    pub fn wait_for_orphans(self, children: Vec<String>) -> Work {
        Box::pin(async move { to_js(&orphans::wait_for(&self.site, &children, self.setup).await?) })
    }
}
