//! The options of the Node API: a type for each function, from which its TypeScript type is made too.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::facts::Outcome;
use crate::time::{Seconds, Time};
use crate::wait::Filter;
use crate::wait::options::Options;
use crate::{Error, Result};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonOptions {
    /// The state folder. By default, the one that OpenClaw would use.
    pub state_dir: Option<String>,
    /// Scopes a key that does not start with `agent:`.
    agent_id: Option<String>,
    /// Take the target and all its descendants, later ones too.
    tree: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunOptions {
    /// Count only what starts after this time, even in a session that does not exist yet.
    #[schemars(extend("tsType" = "string | Date"))]
    after: Option<String>,
    /// Globs, under the child's `cwd`, of the files that it was to write.
    #[schemars(extend("tsType" = "readonly string[]"))]
    artifacts: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckOptions {
    #[serde(flatten)]
    pub common: CommonOptions,
    #[serde(flatten)]
    runs: RunOptions,
    /// Where in the result to start, in code points.
    result_offset: Option<usize>,
    /// The most code points of result to return, shared across a group.
    max_result_chars: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitOptions {
    #[serde(flatten)]
    pub check: CheckOptions,
    /// How long to wait: 600 by default, and 0 looks once.
    timeout_seconds: Option<Seconds>,
    /// Seconds between safety re-reads, 5 by default. File events wake a wait without them.
    poll_interval: Option<Seconds>,
    /// Return when a child needs an answer or an approval. Each need wakes this process once.
    attention: Option<bool>,
    /// Return when a child has done nothing for this many seconds. Off by default.
    max_idle_seconds: Option<Seconds>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupOptions {
    #[serde(flatten)]
    pub wait: WaitOptions,
    /// Return once this many are closed. By default, all.
    min_finished: Option<usize>,
    /// Return as soon as one ends badly or cannot be found.
    fail_fast: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WatchOptions {
    #[serde(flatten)]
    pub common: CommonOptions,
    #[serde(flatten)]
    runs: RunOptions,
    /// In place of targets: follow this session's children, or with `tree` its whole tree, until stopped.
    pub parent: Option<String>,
    /// Stop after this long. By default, never.
    timeout_seconds: Option<Seconds>,
    /// Seconds between safety re-reads, 5 by default.
    poll_interval: Option<Seconds>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListOptions {
    #[serde(flatten)]
    pub common: CommonOptions,
    /// Only this session's children or, with `tree`, itself and its descendants.
    parent: Option<String>,
    /// Only unfinished sessions.
    active: Option<bool>,
    /// Only sessions that were at work at some time since this.
    #[schemars(extend("tsType" = "string | Date"))]
    since: Option<String>,
    /// Only sessions that ended in this way, or in one of these.
    #[schemars(with = "Option<String>", extend("tsType" = "Outcome | readonly Outcome[]"))]
    outcome: Option<Value>,
}

impl CommonOptions {
    fn options(&self) -> Options {
        Options { agent_id: self.agent_id.clone(), tree: self.tree == Some(true), ..Options::default() }
    }
}

impl RunOptions {
    fn options(&self, common: &CommonOptions) -> Result<Options> {
        let after = self.after.as_deref().map(|typed| named("after", Time::typed(typed))).transpose()?;
        Ok(Options { after, artifacts: self.artifacts.clone(), ..common.options() })
    }
}

impl CheckOptions {
    pub fn options(&self) -> Result<Options> {
        let Self { result_offset, max_result_chars, .. } = *self;
        Ok(Options { result_offset, max_result_chars, ..self.runs.options(&self.common)? })
    }
}

impl WaitOptions {
    pub fn options(&self) -> Result<Options> {
        let Self { timeout_seconds, poll_interval, attention, max_idle_seconds, .. } = *self;
        Ok(Options { timeout_seconds, poll_interval, attention, max_idle_seconds, ..self.check.options()? })
    }
}

impl GroupOptions {
    pub fn options(&self) -> Result<Options> {
        Ok(Options { min_finished: self.min_finished, fail_fast: self.fail_fast, ..self.wait.options()? })
    }
}

impl WatchOptions {
    pub fn options(&self) -> Result<Options> {
        let Self { timeout_seconds, poll_interval, .. } = *self;
        Ok(Options { timeout_seconds, poll_interval, ..self.runs.options(&self.common)? })
    }
}

impl ListOptions {
    pub fn options(&self) -> Result<(Options, Filter)> {
        let options = self.common.options();
        if self.parent.is_none() && options.agent_id.is_some() {
            return Err(Error::InvalidArgument("agentId only scopes parent, and does not filter a list.".into()));
        }
        let outcomes = match self.outcome.clone() {
            Some(several @ Value::Array(_)) => several,
            one => Value::from_iter(one),
        };
        let filter = Filter {
            parent: self.parent.as_deref().map(|parent| options.target(parent, "parent")).transpose()?,
            active: self.active == Some(true),
            since: self.since.as_deref().map(|typed| named("since", Time::typed_past(typed))).transpose()?,
            outcomes: named("outcome", Vec::<Outcome>::deserialize(outcomes).map_err(|error| error.to_string()))?,
        };
        if filter.active && !filter.outcomes.is_empty() {
            return Err(Error::InvalidArgument(
                "An active session has no outcome yet: pass only one of the two.".into(),
            ));
        }
        Ok((options, filter))
    }
}

fn named<T>(name: &str, parsed: Result<T, String>) -> Result<T> {
    parsed.map_err(|reason| Error::bad_argument(name, reason))
}
