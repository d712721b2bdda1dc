//! What the stores know of one session, in terms that no longer depend on the release that wrote it.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::key::{RunId, SessionKey};
use crate::time::Time;

#[derive(Debug, Clone, PartialEq)]
pub struct Facts {
    pub key: SessionKey,
    /// The store that says the most about the session.
    pub file: Option<PathBuf>,
    /// Newest first.
    pub runs: Vec<Run>,
    /// The runs that this session spawned.
    pub children: Vec<Run>,
    /// Newest first.
    pub tasks: Vec<Task>,
    pub session: Option<Session>,
    pub transcript: Transcript,
    /// Its parent has sent it a message that has not reached its transcript.
    pub has_unread_send: bool,
    pub record: Option<Arc<Record>>,
    pub gateway: Gateway,
}

impl Facts {
    pub fn new(key: SessionKey) -> Self {
        Self {
            key,
            file: None,
            runs: Vec::new(),
            children: Vec::new(),
            tasks: Vec::new(),
            session: None,
            transcript: Transcript::default(),
            has_unread_send: false,
            record: None,
            gateway: Gateway::Unknown,
        }
    }

    /// Whether OpenClaw's own stores, rather than acpx alone, know the session.
    pub fn is_known_to_host(&self) -> bool {
        !self.runs.is_empty() || !self.tasks.is_empty() || self.session.is_some()
    }
}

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
        if ["NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP"].iter().any(|token| word.eq_ignore_ascii_case(token)) {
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
}

/// One row of the run registry.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub id: RunId,
    /// The id that `sessions_spawn` returned, if this row replaced that run's and remembers it.
    pub spawn_id: Option<RunId>,
    pub origin: Origin,
    pub label: Option<String>,
    pub cwd: Option<String>,
    pub created_at: Time,
    pub spawned_at: Time,
    pub started_at: Option<Time>,
    pub stage: Stage,
    pub end: Option<End>,
    pub announce: Announce,
    /// The host's own reading of the final message (2026.8 on).
    pub reply: Option<Answer>,
    /// Some text of the child's. Before 2026.8 it may be narration, or an earlier run's answer.
    pub copy: Option<Answer>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Spawn,
    /// Woken after a yield.
    Resume,
    FollowUp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Queued,
    Active,
    /// The host means to wake it when its children have ended.
    Paused,
    /// It is being steered: a new run is about to replace it.
    Restarting,
    /// Cut off, and left without an end even if another run takes its place.
    Interrupted,
    /// The host has nothing more to do for it.
    CleanedUp,
}

/// The host's own message to the parent about a child's end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Announce {
    Off,
    Pending,
    Delivered,
}

/// One row of the task ledger.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub kind: TaskKind,
    pub run_id: Option<RunId>,
    pub label: Option<String>,
    /// The start of the prompt.
    pub prompt: String,
    pub created_at: Time,
    pub end: Option<End>,
    pub announced: bool,
    pub copy: Option<Answer>,
}

/// In order of trust, where several rows describe one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKind {
    Subagent,
    Acp,
    Turn,
}

/// A session's own entry, which describes its latest turn.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Session {
    pub parent: Option<SessionKey>,
    pub label: Option<String>,
    pub cwd: Option<String>,
    pub status: Option<Status>,
    pub run_id: Option<RunId>,
    pub ended_run_id: Option<RunId>,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub error: Option<String>,
    pub aborted: bool,
    pub usage: Option<Usage>,
    /// A message that was accepted and whose turn has not begun.
    pub waiting_input: Option<(RunId, Time)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Cut off by a restart, after which the host may take the turn up again.
    Interrupted,
    Ended(Outcome),
}

/// Tokens that the run spent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Transcript {
    /// The end of the conversation, oldest first.
    pub tail: Vec<Message>,
    pub message_count: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub at: Option<Time>,
    pub run_id: Option<RunId>,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    Prompt(Prompt, Arc<str>),
    Reply(Stop, Arc<str>),
    /// The result of `sessions_yield`.
    Yield,
    /// The result of any other tool, with the ends that it reported if the tool is one of ours.
    ToolResult(Vec<Reported>),
    /// The result of a `sessions_send` that the host accepted for this session.
    Receipt(SessionKey),
    /// A message that is damaged, or archived without its body. It may have been the answer.
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Prompt {
    Fresh,
    /// From another session, by `sessions_send`.
    Sent(SessionKey),
    /// The host takes an unfinished job up again, after a yield or a restart.
    Resume,
    /// A step of the exchange that the host runs by itself after `sessions_send`.
    Automatic,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    Done,
    /// Like `Done`, but written by the host from a run's output rather than by the model's stream.
    Copied,
    /// The model ran out of output tokens.
    Length,
    ToolUse,
    Error(Option<String>),
    Aborted(Option<String>),
}

impl Message {
    pub const GAP: Self = Self { at: None, run_id: None, body: Body::Gap };

    /// The text of a message that ends a turn in good order.
    pub fn final_text(&self) -> Option<&Arc<str>> {
        match &self.body {
            Body::Reply(Stop::Done | Stop::Copied | Stop::Length, text) => Some(text),
            _ => None,
        }
    }

    pub fn is_tool_traffic(&self) -> bool {
        matches!(self.body, Body::Reply(Stop::ToolUse, _) | Body::Yield | Body::ToolResult(_) | Body::Receipt(_))
    }

    pub fn is_before(&self, time: Time) -> bool {
        self.at.is_some_and(|at| at < time)
    }
}

/// An end that `sessions_wait` or `sessions_check` has told its caller of.
#[derive(Debug, Clone, PartialEq)]
pub struct Reported {
    pub key: SessionKey,
    pub run_id: Option<RunId>,
    pub outcome: Outcome,
}

/// An acpx session record.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Record {
    pub closed: bool,
    /// As written.
    pub closed_at: Option<String>,
    /// Never prompted, and of the kind that the host makes and discards beside the real one.
    pub is_placeholder: bool,
    pub prompted_at: Option<Time>,
    pub used_at: Option<Time>,
    pub cwd: Option<String>,
    pub pid: Option<i64>,
    pub message_count: usize,
    /// What the agent said after the last prompt.
    pub answer: Option<Answer>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gateway {
    /// There is no lock file, or none that can be judged from here.
    Unknown,
    Alive {
        pid: u32,
        since: Option<Time>,
    },
    /// `last_write` is the latest change to its stores: if that moves on, the process only looks dead.
    Dead {
        pid: u32,
        last_write: Option<Time>,
    },
}

/// A session that a search turned up.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    pub key: SessionKey,
    pub parent: Option<SessionKey>,
    pub label: Option<String>,
    /// Its known runs, each with a time no later than its first message.
    pub runs: Vec<(RunId, Time)>,
    /// When its newest known run began.
    pub began_at: Time,
    /// When its session entry says that the latest turn ended.
    pub ended_at: Option<Time>,
}

/// One run of a session.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Pin {
    pub run_id: RunId,
    pub since: Time,
    /// It was named by the time of its prompt, so it has begun, and no message bears its id.
    pub is_by_time: bool,
}
