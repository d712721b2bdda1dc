//! The tools' arguments. These types are the one source of their schemas.

use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::config::Config;
use super::schema;
use crate::targets::parse_agent;
use crate::time::Seconds;
use crate::wait::Targets;
use crate::wait::options::{Mode, Options};
use crate::{Error, Result, limits};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
// A host that checked for unknown names would refuse those that `tidy` knows, and word it worse.
#[schemars(!deny_unknown_fields)]
pub struct Arguments {
    /// One child: its label, childSessionKey or runId.
    session_key: Option<String>,
    /// Several children, up to 50.
    session_keys: Option<Vec<String>>,
    /// Rarely needed: the owner of a key without "agent:".
    agent_id: Option<String>,
    /// The longest to wait, 600 by default.
    timeout_seconds: Option<Seconds>,
    /// The longest to wait. Pass 570: the call returns as soon as the children finish.
    #[serde(rename = "timeoutSeconds")]
    #[schemars(with = "Option<u64>")]
    pub codex_timeout: Option<Seconds>,
    /// Return if a child has done nothing for this long.
    max_idle_seconds: Option<Seconds>,
    /// Rarely needed: seconds between safety re-reads.
    poll_interval: Option<Seconds>,
    /// Return once this many have finished. By default, all.
    min_finished: Option<usize>,
    /// Return as soon as one ends badly or is not found.
    fail_fast: Option<bool>,
    /// Globs, under the child's cwd, of files that it was to write. The reply says which it wrote.
    artifacts: Option<Vec<String>>,
    /// To read on in a long text: the next_offset of the last reply.
    pub result_offset: Option<usize>,
}

/// Codex lets a call last longer only if the model itself passes an integer under this name.
pub const CODEX_TIMEOUT: &str = "timeoutSeconds";

/// A model sees one name for the timeout. Under Codex it has to send it.
pub fn parameters(mode: Mode, needs_timeout: bool) -> Map<String, Value> {
    let is_offered = |name: &str| match (mode, name) {
        (Mode::Wait, CODEX_TIMEOUT) => needs_timeout,
        (Mode::Wait, "timeout_seconds") => !needs_timeout,
        (Mode::Wait, name) => name != "result_offset",
        (Mode::Check, name) => {
            name.starts_with("session_") || ["agent_id", "artifacts", "result_offset"].contains(&name)
        }
    };
    let mut schema = SCHEMA.clone();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| is_offered(name));
    }
    if is_offered(CODEX_TIMEOUT) {
        schema.insert("required".into(), [CODEX_TIMEOUT].into());
    }
    schema
}

pub static SCHEMA: LazyLock<Map<String, Value>> = LazyLock::new(schema::flat::<Arguments>);

impl Arguments {
    pub fn options(&self, config: &Config) -> Result<Options> {
        let given = |seconds: Option<Seconds>| seconds.filter(|seconds| !seconds.0.is_zero());
        Ok(Options {
            timeout_seconds: self.timeout()?.or(config.default_timeout_seconds),
            poll_interval: given(self.poll_interval).or(config.default_poll_interval),
            max_idle_seconds: given(self.max_idle_seconds),
            attention: Some(true),
            min_finished: self.min_finished.filter(|count| *count > 0),
            fail_fast: self.fail_fast,
            agent_id: self.agent_id.clone(),
            artifacts: self.artifacts.clone(),
            result_offset: self.result_offset,
            ..Options::default()
        })
    }

    fn timeout(&self) -> Result<Option<Seconds>> {
        match (self.timeout_seconds, self.codex_timeout) {
            (Some(a), Some(b)) if a != b && a.0.min(b.0) > Duration::ZERO => Err(Error::InvalidArgument(
                "timeout_seconds and timeoutSeconds are the same argument, and they differ. Pass only one.".into(),
            )),
            // Both are fillers, or were nulls: a host that skips `tidy` turns those into 0.
            (Some(a), Some(b)) if a.0.max(b.0).is_zero() => Ok(None),
            (a, b) => Ok(a.into_iter().chain(b).max_by_key(|seconds| seconds.0)),
        }
    }

    pub fn targets(&self, options: &Options) -> Result<Targets> {
        let invalid = |message: &str| Err(Error::InvalidArgument(message.into()));
        match (&self.session_key, &self.session_keys) {
            (Some(key), Some(keys)) if !keys.contains(key) => {
                invalid("Pass session_key or session_keys, not both: put every target in session_keys.")
            }
            (_, Some(keys)) if keys.len() > limits::TOOL_TARGETS => Err(Error::ArgumentLimit(
                "session_keys has more than the limit of 50 targets. Split them over several calls.".into(),
            )),
            (_, Some(keys)) => options.targets(keys, "session_keys"),
            (Some(_), None) if options.min_finished > Some(1) => {
                invalid("min_finished is more than the one target in session_key. Use session_keys, or leave it out.")
            }
            (Some(key), None) => options.target(key, "session_key").map(Targets::One),
            (None, None) if self.result_offset > Some(0) => {
                invalid("result_offset pages through one result: pass its run_id as session_key.")
            }
            (None, None) => self.agent_id.as_deref().map(parse_agent).transpose().map(|_| Targets::OwnChildren),
        }
    }
}
