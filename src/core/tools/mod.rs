//! `sessions_wait` and `sessions_check`, as the plugin and the MCP server both offer them.

mod advice;
mod arguments;
mod details;
mod draft;
mod fit;
pub mod harness;
pub mod mcp;
mod notation;
pub mod orphans;
pub mod progress;
mod queue_advice;
mod redact;
mod room;
pub mod time_limit;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout};

use self::arguments::{Arguments, schema};
pub use self::arguments::{parameters, tidy};
use self::draft::Draft;
use self::fit::{Fit, Wording};
use self::harness::Harness;
use self::notation::Notation;
use crate::key::SessionKey;
use crate::parse::parse;
use crate::report::{Reply, WokeFor};
use crate::time::Seconds;
use crate::wait::options::{Mode, Options};
use crate::wait::{self, CallSetup};
use crate::{Error, Result};

/// The longest to wait for the spawns and sends in the same model message. A send may block for longer, but has sent
/// its message by then.
const SIBLINGS_AT_MOST: Duration = Duration::from_mins(2);

#[derive(Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub label: &'static str,
    pub description: Cow<'static, str>,
    pub parameters: Map<String, Value>,
}

pub fn definitions() -> [Tool; 2] {
    [
        Tool {
            name: "sessions_wait",
            label: "Wait for sessions",
            description: "Wait for child agents, and get how each ended and its whole answer. Use this instead of \
                sessions_yield, sleeping or polling. Put it in the same message as your sessions_spawn or sessions_send \
                calls, after them, and spawn with expectsCompletionMessage: false so that each answer arrives once. \
                With no target it waits for all of your children. Returns JSON. \
                status \"closed\": read outcome (ok, failed, timed_out, cancelled, lost, unknown), then result or error. \
                \"timeout\": still at work, so call this again and do not respawn. \
                woke_for: it returned early, as your user wrote or a child needs you. Follow the hint.".into(),
            parameters: parameters(Mode::Wait, false),
        },
        Tool {
            name: "sessions_check",
            label: "Check sessions",
            description: "Look at child agents without waiting. Returns JSON: status \"running\" with what each is doing, or \
                \"closed\" with outcome and result. With no target it lists your children. It also reads on in a long \
                result. To wait, call sessions_wait once instead of calling this in a loop.".into(),
            parameters: parameters(Mode::Check, false),
        },
    ]
}

pub fn mode_of(tool: &str) -> Result<Mode> {
    match tool {
        "sessions_wait" => Ok(Mode::Wait),
        "sessions_check" => Ok(Mode::Check),
        _ => Err(Error::InvalidArgument(format!("There is no tool {tool:?}, only sessions_wait and sessions_check."))),
    }
}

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
    schema::<Config>()
}

/// What only the gateway's JavaScript can do for a tool.
pub trait Host: Send + Sync {
    /// Each text with its secrets masked, or `None` if it has none.
    fn redact<'a>(&'a self, texts: Vec<&'a str>) -> BoxFuture<'a, Result<Vec<Option<String>>>>;
    /// Resolves when the spawns and sends in the same model message have returned.
    fn siblings(&self) -> BoxFuture<'_, Result<()>>;
}

/// The gateway and the session from which a tool is called.
pub struct CallSite {
    pub caller: SessionKey,
    pub host: Arc<dyn Host>,
    pub harness: Harness,
    pub config: Config,
    /// Whether the plugin follows the host's turns, and so can wait for the children that their parent has left.
    pub follows_turns: bool,
}

#[derive(Serialize)]
pub struct ToolReply {
    plain: Wording,
    /// For a gateway whose masking would change `plain`: see [`notation`].
    escaped: Option<Wording>,
    /// The children to wait for if the caller ends its turn.
    left: Vec<SessionKey>,
}

/// A call from a session's turn. The host still has to mask an error's message.
pub async fn call_in(gateway: &CallSite, mode: Mode, arguments: Value, mut setup: CallSetup) -> Result<ToolReply> {
    let arguments: Arguments = parse(tidy(arguments, false))?;
    let (began, longest) = (Instant::now(), gateway.harness.time_limit().longest_call(arguments.codex_timeout));
    // Codex aborts a call 30 s after its `timeoutSeconds`, counted from the start, so the wait for siblings counts too.
    let asked =
        arguments.codex_timeout.filter(|asked| !asked.0.is_zero()).map_or(longest, |asked| asked.0.min(longest));
    timeout(SIBLINGS_AT_MOST.min(longest / 2), gateway.host.siblings()).await.unwrap_or(Ok(()))?;
    let held_back = Duration::from_secs(began.elapsed().as_secs());
    setup.longest = (asked + Duration::from_secs(20)).min(longest).saturating_sub(held_back);
    let for_own_run = CallSetup::new(setup.engine.clone(), setup.home.clone());
    let reply = run(mode, &arguments, &gateway.config, setup).await?;

    let (mut draft, offset) = (Draft::new(&reply)?, arguments.result_offset.unwrap_or(0));
    advice::add(&mut draft, &reply, Some(gateway));
    if advice::woke_for(&reply) == Some(WokeFor::Queued) {
        draft.top().insert("hint".into(), queue_advice::advice(gateway, &reply, for_own_run).await.into());
    }
    redact::secrets(&mut draft, &*gateway.host, offset > 0).await?;
    let word = |notation| Fit { room: gateway.harness.room(), notation, offset }.word(&draft);
    let is_left = mode == Mode::Wait && gateway.will_wake();
    let left = orphans::quiet_children(&reply, &gateway.caller).filter(|_| is_left).cloned().collect();
    Ok(ToolReply { plain: word(Notation::Plain)?, escaped: word(Notation::Escaped).ok(), left })
}

async fn run(mode: Mode, arguments: &Arguments, config: &Config, setup: CallSetup) -> Result<Reply> {
    let options = options(arguments, config)?;
    let targets = arguments.targets(&options)?;
    wait::run(&options.call(setup, mode)?, targets).await
}

fn options(arguments: &Arguments, config: &Config) -> Result<Options> {
    let given = |seconds: Option<Seconds>| seconds.filter(|seconds| !seconds.0.is_zero());
    Ok(Options {
        timeout_seconds: arguments.timeout()?.or(config.default_timeout_seconds),
        poll_interval: given(arguments.poll_interval).or(config.default_poll_interval),
        max_idle_seconds: given(arguments.max_idle_seconds),
        attention: Some(true),
        min_finished: arguments.min_finished.filter(|count| *count > 0),
        fail_fast: arguments.fail_fast,
        agent_id: arguments.agent_id.clone(),
        artifacts: arguments.artifacts.clone(),
        result_offset: arguments.result_offset,
        ..Options::default()
    })
}
