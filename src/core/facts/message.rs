//! A transcript's messages, with only as much of each as it takes to follow a run.

use std::sync::Arc;

use super::{Answer, Outcome, Usage};
use crate::key::{RunId, SessionKey};
use crate::time::Time;

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Transcript {
    /// The part of the conversation that was read, oldest first.
    pub messages: Vec<Message>,
    /// How many the whole conversation has.
    pub message_count: usize,
    /// Whether a search can find a run by the id on its prompt.
    pub has_searchable_prompts: bool,
    /// The host holds the lock that it takes to write to it.
    pub is_locked: bool,
    /// What the entry's own file lacks. Where it is missing, that is also said of an earlier one that was read instead.
    pub blank: Option<Blank>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blank {
    NoFile,
    NoMessage,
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
    Reply(ModelReply),
    ToolResult(ToolResult),
    /// The result of `sessions_yield`.
    Yield,
    /// The host's note of what the `message` tool delivered to the session's own conversation.
    Delivered(Arc<str>),
    /// The host's note that it aborted the turn: for a stop, or at its time limit.
    AbortNote(Outcome),
    /// The session was reset.
    Reset,
    /// A message that is damaged, or archived without its body. It may have been the answer.
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Prompt {
    /// From a person, a script or a cron job.
    Fresh,
    /// From another session, by `sessions_send`.
    Sent(SessionKey),
    /// Given to the run in progress.
    Steer,
    /// The host tells of a child's end.
    Announce,
    /// The host takes a run up again after a restart.
    Restart,
    /// A heartbeat, or the exit of a background command.
    Background,
    /// A step of the exchange that releases up to 2026.8 run by themselves after `sessions_send`.
    Exchange,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ModelReply {
    pub stop: Stop,
    pub text: Arc<str>,
    pub calls: Vec<ToolCall>,
    pub model: Option<Arc<str>>,
    pub usage: Option<Usage>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    Done,
    /// Like `Done`, but written by the host from a run's output rather than by the model's stream.
    Copied,
    /// The model ran out of output tokens.
    Length,
    ToolUse,
    /// A provider's error, after which the host may try again.
    Error(Option<String>),
    /// An error that the host has given up on.
    Failure(Option<String>),
    Aborted(Option<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    pub name: Arc<str>,
    /// Equal for calls with equal arguments.
    pub digest: u64,
    pub speech: Option<Speech>,
}

/// What a tool call says to someone.
#[derive(Debug, Clone, PartialEq)]
pub enum Speech {
    /// It pauses for a message. The text may be empty.
    Question(Arc<str>),
    /// It writes to the session's own conversation.
    Message(Arc<str>),
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct ToolResult {
    pub is_error: bool,
    pub receipt: Option<Receipt>,
}

/// What a tool's result says of other sessions.
#[derive(Debug, Clone, PartialEq)]
pub enum Receipt {
    Spawn(SessionKey, RunId),
    Send(SessionKey),
    Reports(Vec<Reported>),
}

/// An end that `sessions_wait` or `sessions_check` has told its caller of.
#[derive(Debug, Clone, PartialEq)]
pub struct Reported {
    pub key: SessionKey,
    pub run_id: Option<RunId>,
    pub outcome: Outcome,
}

impl ModelReply {
    pub fn new(stop: Stop, text: &str) -> Self {
        Self { stop, text: text.into(), calls: Vec::new(), model: None, usage: None }
    }
}

impl Message {
    pub const GAP: Self = Self { at: None, run_id: None, body: Body::Gap };

    pub fn prompt(&self) -> Option<&Prompt> {
        if let Body::Prompt(prompt, _) = &self.body { Some(prompt) } else { None }
    }

    pub fn reply(&self) -> Option<&ModelReply> {
        if let Body::Reply(reply) = &self.body { Some(reply) } else { None }
    }

    pub fn stop(&self) -> Option<&Stop> {
        self.reply().map(|reply| &reply.stop)
    }

    pub fn is_copy(&self) -> bool {
        self.stop() == Some(&Stop::Copied)
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        if let Body::ToolResult(result) = &self.body { result.receipt.as_ref() } else { None }
    }

    /// The text of a message that ends a turn in good order.
    pub fn final_text(&self) -> Option<&Arc<str>> {
        let reply = self.reply()?;
        matches!(reply.stop, Stop::Done | Stop::Copied | Stop::Length).then_some(&reply.text)
    }

    pub fn answer(&self) -> Option<Answer> {
        Some(Answer::new(self.final_text()?.clone(), self.stop() == Some(&Stop::Length)))
    }

    pub fn can_end_turn(&self) -> bool {
        self.prompt().is_none() && !self.is_tool_traffic()
    }

    pub fn is_tool_traffic(&self) -> bool {
        matches!(self.body, Body::Yield | Body::ToolResult(_) | Body::Delivered(_))
            || self.stop() == Some(&Stop::ToolUse)
    }

    pub fn is_before(&self, time: Time) -> bool {
        self.at.is_some_and(|at| at < time)
    }
}
