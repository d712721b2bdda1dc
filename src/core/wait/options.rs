//! A call's arguments as callers give them, and the checks that turn them into a [`Call`].

use std::time::Duration;

use super::call::Terms;
use super::{Call, CallSetup, Targets, Watched};
use crate::report::artifacts::Glob;
use crate::targets::Target;
use crate::time::{Seconds, Time};
use crate::{Error, Result, limits};

const DEFAULT_TIMEOUT: Seconds = Seconds(Duration::from_mins(10));
const DEFAULT_POLL: Seconds = Seconds(Duration::from_secs(5));
/// For a watch without a timeout.
const FOREVER: Seconds = Seconds(Duration::from_hours(24 * 365 * 25));
const FASTEST_POLL: Duration = Duration::from_millis(10);

/// Each front end has argument types of its own, which take only what applies and fill this in.
#[derive(Debug, Default)]
pub struct Options {
    pub agent_id: Option<String>,
    pub timeout_seconds: Option<Seconds>,
    pub poll_interval: Option<Seconds>,
    pub min_finished: Option<usize>,
    pub fail_fast: Option<bool>,
    pub attention: Option<bool>,
    pub max_idle_seconds: Option<Seconds>,
    pub after: Option<Time>,
    pub tree: bool,
    pub artifacts: Option<Vec<String>>,
    pub result_offset: Option<usize>,
    pub max_result_chars: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Wait,
    Check,
}

impl Options {
    pub fn call(&self, setup: CallSetup, mode: Mode) -> Result<Call> {
        let timeout = (mode == Mode::Wait).then(|| self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT));
        Ok(Call::new(setup, self.terms(timeout)?))
    }

    pub fn watch(&self, setup: CallSetup) -> Result<Call> {
        let terms = self.terms(Some(self.timeout_seconds.unwrap_or(FOREVER)))?;
        Ok(Call::new(CallSetup { longest: FOREVER.0, ..setup }, terms))
    }

    fn terms(&self, timeout: Option<Seconds>) -> Result<Terms> {
        if self.timeout_seconds.is_some_and(|timeout| timeout.0 > limits::TIMEOUT) {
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
        if self.tree && self.result_offset > Some(0) {
            return Err(Error::InvalidArgument("A result offset pages through one result, and not a tree.".into()));
        }
        Ok(Terms {
            timeout,
            poll: self.poll_interval.unwrap_or(DEFAULT_POLL).0.clamp(FASTEST_POLL, limits::TIMEOUT),
            after: self.after,
            tree: self.tree,
            min_finished: self.min_finished,
            fail_fast: self.fail_fast == Some(true),
            artifacts: globs.iter().map(|glob| Glob::parse(glob)).collect::<Result<_>>()?,
            attention: self.attention == Some(true),
            max_idle: self.max_idle_seconds.map(|idle| idle.0).filter(|idle| !idle.is_zero()),
        })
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

    /// For a watch without targets.
    pub fn sessions(&self, parent: Option<Target>) -> Result<Watched> {
        if parent.is_none() && (self.tree || self.agent_id.is_some()) {
            let option = if self.tree { "tree" } else { "An agent" };
            return Err(Error::InvalidArgument(format!(
                "{option} needs a target or a parent. Without one, every session is watched."
            )));
        }
        Ok(Watched::Sessions { parent })
    }
}
