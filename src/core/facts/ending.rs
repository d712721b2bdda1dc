//! How a run ended, what it answered, and what it spent.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::time::Time;

/// What a model says to have nothing delivered.
const SILENT_WORDS: [&str; 4] = ["NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP", "HEARTBEAT_OK"];

/// How a run ended. `lost`: its gateway is gone. `unknown`: the only record of it holds no outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Failed,
    TimedOut,
    Cancelled,
    Lost,
    Unknown,
}

impl Outcome {
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::Ok | Self::Unknown)
    }

    /// For a status that no known release writes. With an error beside it, it is no success.
    pub fn of_unknown_status(error: Option<&str>) -> Self {
        if error.is_some() { Self::Failed } else { Self::Unknown }
    }

    /// A run's time limit and a kill both abort the model's stream, and only the reason tells which.
    pub fn of_abort(reason: Option<&str>) -> Self {
        let is_timeout = reason.is_some_and(|reason| reason.contains("timeout") || reason.contains("timed out"));
        if is_timeout { Self::TimedOut } else { Self::Cancelled }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct End {
    pub at: Option<Time>,
    pub outcome: Outcome,
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Whole(Arc<str>),
    /// Its writer cut it short.
    Cut(Arc<str>),
    /// The child chose to say nothing.
    Silent,
    Empty,
}

impl Answer {
    pub fn new(text: Arc<str>, is_cut: bool) -> Self {
        let word = text.trim_matches(|letter: char| letter.is_whitespace() || letter.is_ascii_punctuation());
        if SILENT_WORDS.iter().any(|silent| word.eq_ignore_ascii_case(silent)) {
            Self::Silent
        } else if text.trim().is_empty() {
            Self::Empty
        } else if is_cut {
            Self::Cut(text)
        } else {
            Self::Whole(text)
        }
    }

    pub fn text(&self) -> Option<&Arc<str>> {
        match self {
            Self::Whole(text) | Self::Cut(text) => Some(text),
            Self::Silent | Self::Empty => None,
        }
    }

    pub fn is_cut(&self) -> bool {
        matches!(self, Self::Cut(_))
    }
}

/// What the run spent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The host's estimate, where it knows the model's prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// `None` unless some tokens were counted.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a count is a JavaScript number")]
    pub fn new(input_tokens: Option<f64>, output_tokens: Option<f64>, cost_usd: Option<f64>) -> Option<Self> {
        let (input_tokens, output_tokens) = (input_tokens?.round() as u64, output_tokens?.round() as u64);
        let cost_usd = cost_usd.filter(|cost| *cost > 0.0);
        (input_tokens > 0 || output_tokens > 0).then_some(Self { input_tokens, output_tokens, cost_usd })
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|sum, cost| sum + cost),
        }
    }
}
