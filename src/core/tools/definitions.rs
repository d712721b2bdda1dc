//! The tools' names, and what a model is told of them.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value};

use super::arguments::parameters;
use crate::wait::options::Mode;
use crate::{Error, Result};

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
