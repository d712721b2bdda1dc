//! `sessions_wait` and `sessions_check`, as the plugin and the MCP server both offer them.

mod arguments;
mod fit;
mod notation;
pub mod patience;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::arguments::tidy;
use self::arguments::{Arguments, CheckArguments, schema};
use self::notation::Notation;
use crate::engine::Engine;
use crate::home::Home;
use crate::report::Report;
use crate::time::Seconds;
use crate::wait::options::{Mode, Options, parse};
use crate::wait::{self, Access, Progress};
use crate::{Error, Result};

#[derive(Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub label: &'static str,
    pub description: &'static str,
    pub parameters: Map<String, Value>,
}

pub fn definitions() -> [Tool; 2] {
    [
        Tool {
            name: "sessions_wait",
            label: "Wait for sessions",
            description: "Block until child agents started with sessions_spawn have finished, then return how each ended and \
                its whole final answer. Use this instead of sleeping or polling. Pass the childSessionKey (or runId, or label) \
                as session_key, several as session_keys, or neither to wait for all of your children. Returns JSON. \
                status \"closed\": read outcome (ok, failed, timed_out, cancelled, lost, unknown), then result or error. \
                status \"timeout\": the child is still at work, so call this again and do not respawn it. \
                If next_offset is present, read on with sessions_check. Waiting never stops or changes a child.",
            parameters: schema::<Arguments>(),
        },
        Tool {
            name: "sessions_check",
            label: "Check sessions",
            description: "Look at child agents started with sessions_spawn, without waiting. Returns JSON: status \"running\" \
                with the phase and latest text, or \"closed\" with outcome and result. Pass session_key or session_keys, or \
                neither to list your children. With result_offset it reads the next page of a long result. \
                To wait for a child, call sessions_wait once instead of calling this in a loop.",
            parameters: schema::<CheckArguments>(),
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

/// Where a tool is being called.
pub struct Setting {
    pub engine: Engine,
    pub home: Home,
    pub access: Access,
    pub config: Config,
    pub patience: patience::Patience,
    pub progress: Option<Progress>,
}

/// A reply as JSON that the host will not cut.
#[derive(Serialize)]
pub struct Text {
    pub plain: String,
    /// For a gateway whose masking would change `plain`: see [`notation`].
    pub guarded: Option<String>,
}

pub async fn call(mode: Mode, arguments: Value, setting: Setting) -> Result<Text> {
    let arguments: Arguments = parse(tidy(arguments))?;
    let options = Options {
        timeout_seconds: arguments.timeout()?.or(setting.config.default_timeout_seconds),
        poll_interval: arguments
            .poll_interval
            .filter(|poll| poll.0 > Duration::ZERO)
            .or(setting.config.default_poll_interval),
        min_finished: arguments.min_finished.filter(|count| *count > 0),
        fail_fast: arguments.fail_fast,
        agent_id: arguments.agent_id.clone(),
        artifacts: arguments.artifacts.clone(),
        result_offset: arguments.result_offset,
        ..Options::default()
    };
    let targets = arguments.targets(&options)?;
    let host = if let Access::Caller(caller) = &setting.access { Some(caller.host.clone()) } else { None };
    let longest = setting.patience.longest_call(arguments.camel_case_timeout);
    // Progress is not redacted, so it carries none of a child's text.
    let progress = setting.progress.map(|progress| -> Progress {
        Box::new(move |position, mut report| {
            report.about_mut().into_iter().for_each(|about| about.last_message = None);
            report.unfinished_mut().into_iter().for_each(|unfinished| unfinished.question = None);
            progress(position, report.without_result());
        })
    });
    let access = setting.access;
    let call = options
        .call(wait::Setting { access, progress, longest, ..wait::Setting::new(setting.engine, setting.home) }, mode)?;
    let (mut reply, offset) = (wait::run(&call, targets).await?, arguments.result_offset.unwrap_or(0));
    if let Some(host) = &host {
        let reports = reply.reports_mut();
        let texts: Vec<_> = reports.iter_mut().flat_map(Report::texts_mut).map(std::mem::take).collect();
        let redacted = if texts.is_empty() { texts } else { host.redact(texts).await? };
        reports.iter_mut().flat_map(Report::texts_mut).zip(redacted).for_each(|(text, clean)| *text = clean);
    }
    for report in reply.reports_mut() {
        report.shorten();
        if let Report::Closed(closed) = report {
            closed.structured = None;
        }
    }
    let is_in_gateway = host.is_some();
    let guarded = is_in_gateway.then(|| fit::to_text(reply.clone(), offset, Notation::Guarded).ok()).flatten();
    Ok(Text { plain: fit::to_text(reply, offset, Notation::Plain)?, guarded })
}
