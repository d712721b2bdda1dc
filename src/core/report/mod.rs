//! What callers get back, in the same shape through every interface.

mod activity;
pub mod artifacts;
pub mod family;
mod from_verdict;
pub mod hints;
pub mod page;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use self::artifacts::Artifacts;
use self::page::Page;
use crate::Error;
use crate::facts::{Outcome, Usage};
use crate::key::{RunId, SessionKey};
use crate::time::{Seconds, Time};
use crate::verdict::Phase;

pub(crate) const LAST_MESSAGE_CHARS: usize = 300;
const QUESTION_CHARS: usize = 2000;
const ERROR_CHARS: usize = 2000;

/// The state of one session. `timeout` comes from a wait and `running` from a check: both mean "still at work".
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Report {
    Closed(Box<Closed>),
    Timeout {
        #[serde(flatten)]
        unfinished: Box<Unfinished>,
        /// What was asked for. `waited_seconds` is what was spent.
        timeout_seconds: Seconds,
        last_closed: bool,
    },
    Running(Box<Unfinished>),
    NotFound {
        session_key: String,
        files_found: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        hint: Option<String>,
    },
    Ambiguous {
        session_key: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        candidates: Option<Vec<SessionKey>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        hint: Option<String>,
    },
    /// Only in a group or a list, where one bad target must not spoil the others.
    Error {
        session_key: String,
        #[schemars(extend("tsType" = "ErrorCode"))]
        code: &'static str,
        error: String,
    },
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Closed {
    pub outcome: Outcome,
    #[serde(flatten)]
    pub about: About,
    pub closed_at: Option<String>,
    /// Why it failed, or the evidence for `lost`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The child chose to say nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub silent: bool,
    /// Only a copy that its writer had cut could be found.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub result_partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The keys of its children that are still at work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending_children: Vec<SessionKey>,
    /// A collector's value for its `outputSchema`. `result` holds the same as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("tsType" = "unknown"))]
    pub structured: Option<Value>,
    #[serde(flatten)]
    pub artifacts: Option<Artifacts>,
    #[serde(flatten)]
    pub page: Option<Page>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Unfinished {
    pub phase: Phase,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub woke_for: Option<WokeFor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
    /// What it asked, if it needs an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The tool that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// How many tools it has called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<usize>,
    #[serde(flatten)]
    pub about: About,
    /// Tells this question or approval from the session's others.
    #[serde(skip)]
    pub need_id: Option<String>,
}

/// What a child cannot go on without.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Needs {
    Answer,
    Approval,
}

/// Why a wait returned early. `message`: someone wrote to the caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WokeFor {
    Message,
    Question,
    Approval,
    Idle,
    Queued,
}

/// What is said of every session that was found.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct About {
    pub session_key: SessionKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_name: Option<String>,
    /// The key of the session that spawned it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    pub message_count: usize,
    #[serde(flatten)]
    pub location: Option<Location>,
    /// The start of its latest text, while it is unfinished or after a bad end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_used_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited_seconds: Option<Seconds>,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip)]
    pub ended_at: Option<Time>,
    /// The target that still means this run when the session has had others: its run id, or else the session's key.
    #[serde(skip)]
    pub lasting_name: String,
    /// The host will tell the parent of this run's end, and has not yet.
    #[serde(skip)]
    pub announces: bool,
    /// The host has told the parent of this run's end.
    #[serde(skip)]
    pub was_announced: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Location {
    /// The record or store that was read.
    #[schemars(extend("x-nullable" = true))]
    pub file: Option<String>,
    #[schemars(extend("x-nullable" = true))]
    pub cwd: Option<String>,
    #[schemars(extend("x-nullable" = true))]
    pub pid: Option<i64>,
}

/// Several sessions, in the order in which they were named.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Group {
    pub status: GroupStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub woke_for: Option<WokeFor>,
    pub sessions: Vec<Report>,
    /// The keys of those still at work.
    pub pending: Vec<SessionKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// `closed`: all have settled, enough have finished, or one has failed fast.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum GroupStatus {
    Closed,
    Timeout,
    Running,
}

/// One report for one target, and a group for any other number.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Reply {
    One(Report),
    Group(Group),
}

impl Group {
    /// As a check would give it: closed unless one of the sessions is unfinished.
    pub fn of(sessions: Vec<Report>) -> Self {
        let unfinished = sessions.iter().filter_map(Report::unfinished);
        let pending: Vec<_> = unfinished.map(|one| one.about.session_key.clone()).collect();
        let status = if pending.is_empty() { GroupStatus::Closed } else { GroupStatus::Running };
        Self { status, woke_for: None, sessions, pending, hint: None }
    }
}

impl Reply {
    /// The news ids of the needs and the idleness for which the wait returned.
    pub fn wakes(&self) -> impl Iterator<Item = String> {
        let has_woken = |report: &&Report| report.unfinished().is_some_and(|one| one.woke_for.is_some());
        self.reports().iter().filter(has_woken).filter_map(Report::news_id)
    }

    pub fn woke_for(&self) -> Option<WokeFor> {
        match self {
            Self::One(report) => report.unfinished()?.woke_for,
            Self::Group(group) => group.woke_for,
        }
    }

    pub fn shorten(&mut self) {
        self.reports_mut().iter_mut().for_each(Report::shorten);
    }

    pub fn reports(&self) -> &[Report] {
        match self {
            Self::One(report) => std::slice::from_ref(report),
            Self::Group(group) => &group.sessions,
        }
    }

    pub fn reports_mut(&mut self) -> &mut [Report] {
        match self {
            Self::One(report) => std::slice::from_mut(report),
            Self::Group(group) => &mut group.sessions,
        }
    }
}

impl Report {
    pub fn of_error(target: &str, error: &Error) -> Self {
        Self::Error { session_key: target.into(), code: error.code(), error: error.to_string() }
    }

    pub fn key(&self) -> &str {
        match self {
            Self::Closed(closed) => &closed.about.session_key,
            Self::Timeout { unfinished, .. } | Self::Running(unfinished) => &unfinished.about.session_key,
            Self::NotFound { session_key, .. }
            | Self::Ambiguous { session_key, .. }
            | Self::Error { session_key, .. } => session_key,
        }
    }

    pub fn unfinished(&self) -> Option<&Unfinished> {
        if let Self::Timeout { unfinished, .. } | Self::Running(unfinished) = self { Some(unfinished) } else { None }
    }

    pub fn unfinished_mut(&mut self) -> Option<&mut Unfinished> {
        if let Self::Timeout { unfinished, .. } | Self::Running(unfinished) = self { Some(unfinished) } else { None }
    }

    pub fn about(&self) -> Option<&About> {
        if let Self::Closed(closed) = self { Some(&closed.about) } else { Some(&self.unfinished()?.about) }
    }

    pub fn about_mut(&mut self) -> Option<&mut About> {
        match self {
            Self::Closed(closed) => Some(&mut closed.about),
            Self::Timeout { unfinished, .. } | Self::Running(unfinished) => Some(&mut unfinished.about),
            _ => None,
        }
    }

    pub fn result(&self) -> Option<&str> {
        if let Self::Closed(closed) = self { closed.page.as_ref()?.result.as_deref() } else { None }
    }

    /// Identifies the end, need or idleness in this report, so that a caller who has had it is not woken for it again.
    pub fn news_id(&self) -> Option<String> {
        let about = self.about()?;
        let news = match (self, self.unfinished()) {
            (Self::Closed(closed), _) if closed.page.is_some() => {
                format!("{:?} {:?}", closed.outcome, about.ended_at.filter(|_| about.run_id.is_none()))
            }
            (_, Some(Unfinished { woke_for: Some(WokeFor::Idle), .. })) => format!("idle {:?}", about.last_used_at),
            (_, unfinished) => unfinished?.need_id.clone()?,
        };
        Some(format!("{} {} {news}", about.session_key, about.lasting_name))
    }

    /// Clips the long texts other than the result. This comes after redaction, which would not recognise half a token.
    pub fn shorten(&mut self) {
        if let Some(text) = self.about_mut().and_then(|about| about.last_message.as_mut()) {
            clip(text, LAST_MESSAGE_CHARS);
        }
        if let Some(question) = self.unfinished_mut().and_then(|unfinished| unfinished.question.as_mut()) {
            clip(question, QUESTION_CHARS);
        }
        if let Self::Closed(closed) = self
            && let Some(error) = &mut closed.error
        {
            clip(error, ERROR_CHARS);
        }
    }

    pub fn without_result(mut self) -> Self {
        if let Self::Closed(closed) = &mut self {
            (closed.page, closed.structured) = (None, None);
        }
        self
    }
}

pub fn clip(text: &mut String, chars: usize) {
    if let Some((end, _)) = text.char_indices().nth(chars) {
        text.replace_range(end.., "…");
    }
}
