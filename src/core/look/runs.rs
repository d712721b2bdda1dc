//! Names a session's runs, so that each can be followed by itself however many come after it.

use std::sync::Arc;

use super::RunAddress;
use super::session::SessionReader;
use crate::Result;
use crate::disk::Disk;
use crate::engine::Question;
use crate::facts::Prompt;
use crate::home::{Home, Layout};
use crate::key::{RunId, SessionKey};
use crate::runs::{self, Run, Which};
use crate::time::Time;

/// The runs of one session in which something has happened since a time, oldest first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RunsQuestion {
    pub home: Arc<Home>,
    pub key: SessionKey,
    pub since: Time,
}

/// What tells one run from the others of its session.
#[derive(Debug, Clone, PartialEq)]
pub struct RunName {
    /// Still picks this run when the session has had others.
    pub which: Which,
    pub started_at: Option<Time>,
    pub active_at: Option<Time>,
    pub opening: Option<Prompt>,
    ids: Vec<RunId>,
    accepted_at: Option<Time>,
    first_message_at: Option<Time>,
}

impl Question for RunsQuestion {
    type Answer = Vec<RunName>;

    fn ask(&self, disk: &mut Disk) -> Result<Vec<RunName>> {
        let layout = Layout::read(disk, &self.home);
        let address = RunAddress { key: self.key.clone(), which: Which::After(self.since), archive: None };
        let runs = runs::build(&SessionReader::open(disk, &layout, &address)?.facts);
        // A message in the queue is no run yet: the host may hand it to the turn that is under way.
        let is_run = |run: &&Run| run.opening != Some(Prompt::Exchange) && (run.has_begun() || run.has_row());
        Ok(runs.iter().filter(is_run).map(RunName::of).filter(|name| name.active_at >= Some(self.since)).collect())
    }
}

impl RunName {
    pub fn of(run: &Run) -> Self {
        let (started_at, first_message_at) = (run.started_at(), run.first_message_at());
        let by_id = run.lasting_id.clone().zip(started_at).map(|(id, at)| Which::Id(id, at));
        // From 2026.9 the turn for an announce has no prompt, and so no message until its first reply.
        let opening =
            run.opening.clone().or(run.ids.first().is_some_and(RunId::is_announce).then_some(Prompt::Announce));
        let by_message = first_message_at.filter(|_| run.has_its_prompt() || run.opening.is_some()).map(Which::At);
        let which = by_id.or(by_message).or(started_at.map(Which::During)).unwrap_or(Which::Newest);
        let used_at = run.record.as_ref().and_then(|record| record.used_at).filter(|_| !run.has_stopped());
        Self {
            which,
            started_at,
            active_at: [started_at, run.last_message_at(), run.ended_at(), used_at].into_iter().flatten().max(),
            opening,
            ids: run.ids.clone(),
            accepted_at: run.accepted_at,
            first_message_at,
        }
    }

    /// The host began it by itself, so it may well end with no answer.
    pub fn is_unasked(&self) -> bool {
        matches!(self.opening, Some(Prompt::Announce | Prompt::Background))
    }

    /// A run gains its ids and messages as it goes, and may lose its rows to the next one.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_shared = |own: Option<Time>, others: Option<Time>| own.is_some() && own == others;
        let lacks_ids = self.ids.is_empty() || other.ids.is_empty();
        self.which == other.which
            || self.ids.iter().any(|id| other.ids.contains(id))
            || is_shared(self.first_message_at, other.first_message_at)
            || (lacks_ids && is_shared(self.accepted_at, other.accepted_at))
    }
}
