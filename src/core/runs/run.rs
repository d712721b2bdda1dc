//! One run: a job from its prompt to its end, through any yields, steers and restarts.

use std::sync::Arc;

use crate::facts::{
    AcpxRecord, AgentLog, Audit, Body, End, Lifecycle, Message, Outcome, Prompt, QueuedInput, RegistryRow, Speech,
    Stage, Status, Stop, Task, TaskKind, Usage,
};
use crate::key::RunId;
use crate::time::Time;

/// The records are those of its last turn, since an earlier turn's end is not the run's.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Run {
    /// Every id that names it.
    pub ids: Vec<RunId>,
    /// An id that a search will still find when the session has had other runs.
    pub lasting_id: Option<RunId>,
    /// What began it, if that is known.
    pub opening: Option<Prompt>,
    /// When the host accepted or started it, by the earliest record.
    pub accepted_at: Option<Time>,
    pub messages: Vec<Message>,
    /// How many of the messages are from before its last turn.
    pub earlier_messages: usize,
    /// The start of an earlier turn that was joined to it by rows alone. That turn's messages may say otherwise.
    pub unread_turn_at: Option<Time>,
    pub registry: Option<RegistryRow>,
    /// The most trusted first.
    pub tasks: Vec<Task>,
    pub lifecycle: Option<Lifecycle>,
    pub queued: Option<QueuedInput>,
    pub record: Option<Arc<AcpxRecord>>,
    pub log: Option<AgentLog>,
    /// Read only when the run has no other record left.
    pub audit: Option<Audit>,
    /// The entry's usage and model, while this is the session's latest run.
    pub usage: Option<Usage>,
    pub model: Option<Arc<str>>,
    pub next_turn: Option<NextTurn>,
    /// When the run after it wrote its first message.
    pub next_began_at: Option<Time>,
    /// The host may take its timeout for a crash, and start it again.
    pub may_be_revived: bool,
    /// Why its last turn was aborted, by the host's note. The aborted message reads the same for a stop and a timeout.
    pub noted_abort: Option<Outcome>,
    /// It is its session's latest, and the host holds the lock on the transcript.
    pub is_being_written: bool,
    /// At this time the entry was given a transcript that is still blank, so a reset may be half done.
    pub displaced_at: Option<Time>,
}

/// How far the session's next turn has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NextTurn {
    /// Only the sender's transcript shows its message.
    Sent,
    /// Only acpx shows its prompt.
    Prompted(Time),
    /// It has started, and has no message yet.
    Started(Time),
    Written,
}

impl Run {
    pub fn last_turn(&self) -> &[Message] {
        &self.messages[self.earlier_messages..]
    }

    /// The last thing that the last turn did. A reset only follows it.
    pub fn last_message(&self) -> Option<&Message> {
        self.last_turn().iter().rfind(|message| message.body != Body::Reset)
    }

    pub fn task(&self, kind: TaskKind) -> Option<&Task> {
        self.tasks.iter().find(|task| task.kind == kind)
    }

    pub fn stage(&self) -> Option<Stage> {
        self.registry.as_ref().map(|row| row.stage)
    }

    pub fn status(&self) -> Option<Status> {
        self.lifecycle.as_ref().map(|lifecycle| lifecycle.status)
    }

    pub fn first_message_at(&self) -> Option<Time> {
        self.messages.iter().find_map(|message| message.at)
    }

    pub fn last_message_at(&self) -> Option<Time> {
        self.messages.iter().rev().filter(|message| message.body != Body::Reset).find_map(|message| message.at)
    }

    pub fn started_at(&self) -> Option<Time> {
        self.accepted_at.into_iter().chain(self.first_message_at()).min()
    }

    /// Whether the messages that were read go back to its prompt.
    pub fn has_its_prompt(&self) -> bool {
        self.messages.first().is_some_and(|first| first.prompt().is_some())
    }

    pub fn has_row(&self) -> bool {
        self.registry.is_some() || !self.tasks.is_empty()
    }

    /// Whether its last turn is past the queue.
    pub fn has_begun(&self) -> bool {
        !self.last_turn().is_empty() || self.lifecycle.is_some() || self.record.is_some()
    }

    /// The ends in its registry row and its task rows.
    pub fn row_ends(&self) -> impl Iterator<Item = &End> {
        let of_tasks = self.tasks.iter().filter_map(|task| task.end.as_ref());
        self.registry.iter().filter_map(|row| row.end.as_ref()).chain(of_tasks)
    }

    /// The latest end on record.
    pub fn ended_at(&self) -> Option<Time> {
        let of_entry = self.lifecycle.as_ref().filter(|lifecycle| lifecycle.status != Status::Running);
        self.row_ends().filter_map(|end| end.at).chain(of_entry.and_then(|lifecycle| lifecycle.ended_at)).max()
    }

    /// Whether anything says that its last turn is over. The verdict may still doubt that.
    pub fn has_stopped(&self) -> bool {
        self.row_ends().next().is_some()
            || self.status().is_some_and(|status| status != Status::Running)
            || self.last_turn().last().is_some_and(Message::can_end_turn)
    }

    pub fn was_reset(&self) -> bool {
        self.last_turn().iter().any(|message| message.body == Body::Reset)
    }

    pub(super) fn was_stopped(&self) -> bool {
        self.noted_abort == Some(Outcome::Cancelled)
    }

    /// Up to 2026.7 no message says which run it is of.
    pub(super) fn has_unnamed_messages(&self) -> bool {
        self.messages.iter().all(|message| message.run_id.is_none())
    }

    pub(super) fn was_aborted(&self) -> bool {
        self.was_stopped() || matches!(self.last_message().and_then(Message::stop), Some(Stop::Aborted(_)))
    }

    pub fn ends_in_yield(&self) -> bool {
        self.last_turn().last().is_some_and(|last| last.body == Body::Yield)
    }

    /// What it asked, if its last turn ended by pausing for a message. That may be nothing at all.
    pub fn question(&self) -> Option<Arc<str>> {
        let reply = self.last_turn().iter().rev().find_map(Message::reply).filter(|_| self.ends_in_yield());
        let asked = reply.and_then(|reply| {
            reply.calls.iter().find_map(|call| match &call.speech {
                Some(Speech::Question(_)) if !reply.text.trim().is_empty() => Some(reply.text.clone()),
                Some(Speech::Question(text)) => Some(text.clone()),
                _ => None,
            })
        });
        let noted =
            self.registry.as_ref().filter(|row| row.stage == Stage::Paused).and_then(|row| row.question.clone());
        asked.clone().filter(|text| !text.is_empty()).or(noted).or(asked)
    }

    pub(super) fn add_id(&mut self, id: &RunId) {
        if !self.ids.contains(id) {
            self.ids.push(id.clone());
        }
    }

    pub(super) fn accept_by(&mut self, at: Option<Time>) {
        self.accepted_at = self.accepted_at.into_iter().chain(at).min();
    }

    /// The id on the last turn's replies, which from 2026.8 is the host's own for that turn.
    pub(super) fn reply_id(&self) -> Option<&RunId> {
        let mut replies = self.last_turn().iter().rev().filter(|message| message.prompt().is_none());
        replies.find_map(|message| message.run_id.as_ref())
    }
}
