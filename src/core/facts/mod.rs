//! What the stores say of one session, in terms that no longer depend on a format.

mod ending;
mod listing;
mod message;
mod records;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::ending::{Answer, End, Outcome, Usage};
pub use self::listing::Listing;
pub use self::message::{
    Blank, Body, Message, ModelReply, Prompt, Receipt, Reported, Speech, Stop, ToolCall, ToolResult, Transcript,
};
pub use self::records::{
    AcpxRecord, AgentLog, AgentTurn, Announce, Audit, Collector, Gateway, Lifecycle, Origin, QueuedInput, RegistryRow,
    Session, Stage, Status, Task, TaskKind,
};
use crate::key::SessionKey;
use crate::time::Time;

#[derive(Debug, Clone)]
pub struct Facts {
    pub key: SessionKey,
    /// The store that says the most about the session.
    pub file: Option<PathBuf>,
    /// Newest first.
    pub registry: Vec<RegistryRow>,
    /// Newest first.
    pub tasks: Vec<Task>,
    pub session: Option<Session>,
    pub transcript: Transcript,
    /// From outside the transcript. They are read only for the turns that a record calls timed out.
    pub abort_notes: Vec<Message>,
    /// The acpx records, the likeliest last.
    pub records: Vec<Arc<AcpxRecord>>,
    /// Its parent has sent it a message that has not reached its transcript.
    pub has_unread_send: bool,
    /// Its registry row is marked to be woken for its children, and the rows of all of those have ended.
    pub awaits_no_one: bool,
}

impl Facts {
    pub fn new(key: SessionKey) -> Self {
        Self {
            key,
            file: None,
            registry: Vec::new(),
            tasks: Vec::new(),
            session: None,
            transcript: Transcript::default(),
            abort_notes: Vec::new(),
            records: Vec::new(),
            has_unread_send: false,
            awaits_no_one: false,
        }
    }

    /// Whether OpenClaw's own stores, rather than acpx alone, know the session.
    pub fn is_known_to_host(&self) -> bool {
        !self.registry.is_empty()
            || !self.tasks.is_empty()
            || self.session.is_some()
            || !self.transcript.messages.is_empty()
    }

    /// When the entry was last written, if it names a transcript that is blank.
    pub fn displaced_at(&self) -> Option<Time> {
        self.session.as_ref()?.updated_at.filter(|_| self.transcript.blank.is_some())
    }

    /// When each turn began that a record calls timed out.
    pub fn timeouts(&self) -> Vec<Time> {
        let of_tasks = self.tasks.iter().map(|task| (task.created_at, &task.end));
        let rows = self.registry.iter().map(|row| (row.created_at, &row.end)).chain(of_tasks);
        let rows = rows.filter(|(_, end)| end.as_ref().is_some_and(|end| end.outcome == Outcome::TimedOut));
        let of_entry = self.lifecycle().filter(|lifecycle| lifecycle.status == Status::Ended(Outcome::TimedOut));
        rows.map(|(at, _)| at).chain(of_entry.and_then(|lifecycle| lifecycle.started_at)).collect()
    }

    pub fn lifecycle(&self) -> Option<&Lifecycle> {
        self.session.as_ref()?.lifecycle.as_ref()
    }

    pub fn parent(&self) -> Option<&SessionKey> {
        let of_registry = self.registry.iter().filter_map(|row| row.parent.as_ref());
        let of_entry = self.session.iter().filter_map(|session| session.parent.as_ref());
        of_registry.chain(of_entry).chain(self.tasks.iter().filter_map(|task| task.parent.as_ref())).next()
    }
}
