//! A call's arguments as callers give them, and the checks that turn them into a [`Call`].

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::Terms;
use super::{Call, Setting, Targets};
use crate::report::artifacts::Glob;
use crate::report::page::{self, Budget};
use crate::report::{Reply, Report};
use crate::target::Target;
use crate::time::{Seconds, Time};
use crate::{Error, Result, limits};

pub const DEFAULT_TIMEOUT: Seconds = Seconds(Duration::from_mins(10));
pub const DEFAULT_POLL: Seconds = Seconds(Duration::from_secs(5));
const FASTEST_POLL: Duration = Duration::from_millis(10);

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Options {
    /// The state folder. By default, the one that OpenClaw would use.
    pub state_dir: Option<String>,
    /// Scopes a key that does not start with `agent:`.
    pub agent_id: Option<String>,
    /// How long to wait: 600 by default, and 0 looks once.
    pub timeout_seconds: Option<Seconds>,
    /// Seconds between safety re-reads, 5 by default. File events wake a wait without them.
    pub poll_interval: Option<Seconds>,
    /// In a group, return once this many are closed. By default, all.
    pub min_finished: Option<usize>,
    /// In a group, return as soon as one ends badly or cannot be found.
    pub fail_fast: Option<bool>,
    /// Return when a child needs an answer or an approval.
    pub attention: Option<bool>,
    /// Return when a child has done nothing for this many seconds. Off by default.
    pub max_idle_seconds: Option<Seconds>,
    /// An RFC 3339 time or `now`: take the first run that starts after it, even of a session that does not exist yet.
    pub after: Option<String>,
    /// Globs, under the child's `cwd`, of the files that it was to write.
    pub artifacts: Option<Vec<String>>,
    /// Where in the result to start, in code points.
    pub result_offset: Option<usize>,
    /// The most code points of result to return, shared across a group.
    pub max_result_chars: Option<usize>,
    /// In a list, only the children of this session.
    pub parent: Option<String>,
    /// In a list, only unfinished sessions.
    pub active: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Wait,
    Check,
}

/// Deserializes, with errors that name the argument.
pub fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let reason = error.inner().to_string().replace("expected usize", "expected a whole number, 0 or more");
        Error::InvalidArgument(match error.path().to_string().as_str() {
            "." => format!("Bad options: {reason}."),
            name => format!("{name}: {reason}."),
        })
    })
}

impl Options {
    pub fn call(&self, setting: Setting, mode: Mode) -> Result<Call> {
        let timeout = self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT);
        if timeout.0 > limits::TIMEOUT {
            return Err(Error::ArgumentLimit("The timeout is over the limit of 7 days (604800 seconds).".into()));
        }
        if let Some((name, _)) = [("minFinished", self.min_finished), ("maxResultChars", self.max_result_chars)]
            .iter()
            .find(|(_, count)| *count == Some(0))
        {
            return Err(Error::InvalidArgument(format!("{name} must be 1 or more.")));
        }
        let globs = self.artifacts.as_deref().unwrap_or_default();
        if globs.len() > limits::ARTIFACTS {
            return Err(Error::ArgumentLimit("artifacts has more globs than the limit of 1,000.".into()));
        }
        let terms = Terms {
            timeout: (mode == Mode::Wait).then_some(timeout),
            poll: self.poll_interval.unwrap_or(DEFAULT_POLL).0.clamp(FASTEST_POLL, limits::TIMEOUT),
            after: self.after.as_deref().map(parse_after).transpose()?,
            min_finished: self.min_finished,
            fail_fast: self.fail_fast == Some(true),
            artifacts: globs.iter().map(|glob| Glob::parse(glob)).collect::<Result<_>>()?,
            attention: self.attention == Some(true),
            max_idle: self.max_idle_seconds.map(|idle| idle.0).filter(|idle| !idle.is_zero()),
        };
        Ok(Call::new(setting, terms))
    }

    pub fn target(&self, typed: &str, argument: &str) -> Result<Target> {
        Target::parse(typed, self.agent_id.as_deref(), argument)
    }

    pub fn targets(&self, typed: &[String], argument: &str) -> Result<Targets> {
        if typed.len() > limits::TARGETS {
            return Err(Error::ArgumentLimit(format!("{argument} has more than the limit of 10,000 targets.")));
        }
        if typed.len() > 1 && self.result_offset.is_some_and(|offset| offset > 0) {
            return Err(Error::InvalidArgument(
                "A result offset pages through one result: name only that session.".into(),
            ));
        }
        let parse = |(index, typed): (usize, &String)| self.target(typed, &format!("{argument}[{index}]"));
        typed.iter().enumerate().map(parse).collect::<Result<_>>().map(Targets::Several)
    }

    /// Shortens the reports. Results stay whole unless a page was asked for.
    pub fn page(&self, reply: &mut Reply) -> Result<()> {
        reply.reports_mut().iter_mut().for_each(Report::shorten);
        if self.result_offset.is_none() && self.max_result_chars.is_none() {
            return Ok(());
        }
        let budget = Budget { total: self.max_result_chars.unwrap_or(usize::MAX), cost: |_| 1 };
        let advise =
            |target: &str, offset| Some(format!("The result goes on: check {target:?} with resultOffset {offset}."));
        page::cut(reply.reports_mut(), self.result_offset.unwrap_or(0), budget, advise)
    }
}

fn parse_after(typed: &str) -> Result<Time> {
    let typed = typed.trim();
    let time = if typed.eq_ignore_ascii_case("now") { Some(Time::now()) } else { Time::parse(typed) };
    time.ok_or_else(|| {
        Error::InvalidArgument(format!(
            "after must be \"now\" or a time with its zone, such as 2026-05-22T02:00:00Z, not {typed:?}."
        ))
    })
}
