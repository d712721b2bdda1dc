//! What is on record beside the transcript: the host's rows and entries, and the agents' own files.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Answer, End, Outcome, Usage};
use crate::key::{RunId, SessionKey};
use crate::time::Time;

/// One row of the registry, in which the host tracks the runs of spawned children.
#[derive(Debug, Clone, PartialEq)]
pub struct RegistryRow {
    pub id: RunId,
    pub key: SessionKey,
    pub parent: Option<SessionKey>,
    /// The id that `sessions_spawn` returned, if this row replaced that run's and remembers it.
    pub spawn_id: Option<RunId>,
    pub origin: Origin,
    pub label: Option<String>,
    pub task_name: Option<String>,
    pub cwd: Option<String>,
    pub created_at: Time,
    pub spawned_at: Time,
    pub stage: Stage,
    pub end: Option<End>,
    /// The host had already told of an end, a kill, when it recorded this one.
    pub has_ended_twice: bool,
    /// In seconds, and 0 for none.
    pub time_limit: Option<f64>,
    /// Its pause is only the host's plan to wake it once its descendants have ended (up to 2026.7).
    pub awaits_descendants: bool,
    pub announce: Announce,
    /// On 2026.9 a parent may get one more turn once all its children have ended. That is still to come.
    pub may_wake_parent: bool,
    pub collector: Option<Collector>,
    /// What it asked when it paused for a message (after 2026.9.6).
    pub question: Option<Arc<str>>,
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
    /// It has yielded, and the host means to wake it.
    Paused,
    /// It is being steered: a new run is about to replace it.
    Restarting,
    /// Cut off, and left without an end even if another run takes its place.
    Interrupted,
    /// Since this time, the host has nothing more to do for it.
    CleanedUp(Time),
}

/// The host's own message to the parent about a child's end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Announce {
    Off,
    Pending,
    Delivered,
}

/// A child that was spawned with `collect: true`, which the host judges once more after its end.
#[derive(Debug, Clone, PartialEq)]
pub enum Collector {
    Unjudged,
    /// `structured` is the JSON that it submitted for its `outputSchema`.
    Judged {
        outcome: Outcome,
        error: Option<String>,
        structured: Option<Arc<str>>,
    },
}

/// One row of the task ledger.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub kind: TaskKind,
    pub run_id: RunId,
    pub parent: Option<SessionKey>,
    pub label: Option<String>,
    /// The start of the prompt.
    pub prompt: String,
    pub created_at: Time,
    pub end: Option<End>,
    pub announced: bool,
    pub copy: Option<Answer>,
    pub tool_calls: Option<usize>,
    /// For a cron run, which has a transcript of its own: that transcript's id.
    pub session_id: Option<Arc<str>>,
    /// For a cron run: the id that `cron.run` returned.
    pub request_id: Option<RunId>,
    pub model: Option<Arc<str>>,
    pub usage: Option<Usage>,
}

/// In order of trust, where several rows describe one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKind {
    Cron,
    Subagent,
    Acp,
    Turn,
}

/// A session's own entry.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Session {
    pub parent: Option<SessionKey>,
    pub label: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<Arc<str>>,
    /// What its latest turn spent.
    pub usage: Option<Usage>,
    /// The id of the log that a CLI backend keeps of it.
    pub agent_session_id: Option<String>,
    /// Its model is Claude, which may be run through the `claude` program.
    pub is_run_by_claude: bool,
    /// When it was made, or last reset.
    pub begun_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub lifecycle: Option<Lifecycle>,
    /// The messages that await their turn, oldest first. `None` where the host keeps them only in memory.
    pub queue: Option<Vec<QueuedInput>>,
}

/// What an entry says of the latest turn that a gateway ran.
#[derive(Debug, Clone, PartialEq)]
pub struct Lifecycle {
    pub run_id: Option<RunId>,
    pub status: Status,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub error: Option<String>,
    pub aborted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// At work, or stopped by a restart that has promised to take it up again.
    Running,
    Yielded,
    /// Cut off by a restart, after which the host may take the turn up again.
    Interrupted,
    Ended(Outcome),
}

#[derive(Debug, Clone, PartialEq)]
pub struct QueuedInput {
    pub run_id: RunId,
    pub accepted_at: Time,
    /// The host has dropped it, so its turn will never come.
    pub is_dropped: bool,
}

/// An acpx session record.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct AcpxRecord {
    pub path: PathBuf,
    pub closed: bool,
    /// As written.
    pub closed_at: Option<String>,
    /// Never prompted, and of the kind that the host makes and discards beside the real one.
    pub is_placeholder: bool,
    pub run_id: Option<RunId>,
    /// The id of the agent's own log.
    pub agent_session_id: Option<String>,
    pub prompted_at: Option<Time>,
    pub used_at: Option<Time>,
    pub cwd: Option<String>,
    pub pid: Option<i64>,
    pub message_count: usize,
    pub usage: Option<Usage>,
    /// One for each prompt, oldest first.
    pub turns: Vec<AgentTurn>,
}

/// What an ACP agent did in reply to one prompt.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct AgentTurn {
    /// How many characters it said before its answer, not counting white space.
    pub narration_chars: usize,
    /// Its last text, joined to any texts before it with no tool call in between.
    pub answer: Option<Answer>,
    /// Its very last block of text.
    pub last_text: Option<Arc<str>>,
    /// The tool that it called after its last text.
    pub activity: Option<Arc<str>>,
    pub tool_calls: usize,
}

/// What the host's audit log says of a turn.
#[derive(Debug, Clone, PartialEq)]
pub enum Audit {
    NoEnd,
    /// It failed or timed out.
    EndedBadly(End),
    /// The log calls a yield a success too, and gives no reasons, so the transcript says more.
    EndedOtherwise,
}

/// What Codex's or Claude's own log says of one run.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct AgentLog {
    /// Why the run failed, if its log ends in a failure.
    pub error: Option<String>,
    /// The text after its last tool call.
    pub answer: Option<Arc<str>>,
    pub last_text: Option<Arc<str>>,
    pub last_active_at: Option<Time>,
    pub activity: Option<String>,
    pub tool_calls: Option<usize>,
    pub usage: Option<Usage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gateway {
    /// There is no lock file, or none that can be judged from here.
    Unknown,
    Alive {
        pid: u32,
        since: Option<Time>,
    },
    /// `last_write` is the latest change to its stores: if that still advances, the process is not really dead.
    Dead {
        pid: u32,
        last_write: Option<Time>,
    },
}
