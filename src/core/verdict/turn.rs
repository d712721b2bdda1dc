//! Picks the run in question, and the record that speaks for it.

use super::Phase;
use crate::facts::{
    Announce, Body, End, Facts, Message, Origin, Outcome, Pin, Prompt, Run, Session, Stage, Status, Stop, Task,
    TaskKind,
};
use crate::key::RunId;
use crate::time::Time;

/// One job of a session, from its prompt to its end, through any yields.
pub struct Turn<'a> {
    pub id: Option<RunId>,
    pub has_lasting_id: bool,
    pub started_at: Option<Time>,
    pub claim: Claim,
    pub witness: Witness<'a>,
    /// From the start of the tail, or of the turn, to the turn's end.
    pub messages: &'a [Message],
    pub announced: bool,
    pub is_newest: bool,
}

pub enum Claim {
    Unfinished(Phase),
    Ended(End),
}

#[derive(Clone, Copy)]
pub enum Witness<'a> {
    Registry(&'a Run),
    Session(&'a Session),
    Task,
    Record,
    Transcript,
}

impl<'a> Turn<'a> {
    pub fn new(
        facts: &'a Facts,
        witness: Witness<'a>,
        id: Option<RunId>,
        started_at: Option<Time>,
        claim: Claim,
    ) -> Self {
        Self {
            id,
            has_lasting_id: true,
            started_at,
            claim,
            witness,
            messages: &facts.transcript.tail,
            announced: false,
            is_newest: true,
        }
    }

    pub fn pick(facts: &'a Facts, pin: Option<&Pin>) -> Option<Self> {
        let newest = Self::newest(facts)?;
        Some(match pin {
            Some(pin) if !newest.answers_to(&pin.run_id) => super::pinned::turn(facts, pin).unwrap_or(newest),
            _ => newest,
        })
    }

    pub fn newest(facts: &'a Facts) -> Option<Self> {
        let session = facts.session.as_ref().filter(|session| session.status.is_some() || session.started_at.is_some());
        let recorded = match (facts.runs.first(), session) {
            (Some(run), Some(session)) if has_moved_on(facts, session, run) => Self::of_session(facts, session),
            (Some(run), _) => Self::of_run(facts, run),
            (None, Some(session)) => Self::of_session(facts, session),
            (None, None) => Self::of_task(facts, facts.tasks.first().and_then(|task| task.run_id.as_ref()))
                .or_else(|| Self::of_record(facts))
                .or_else(|| Self::of_leftovers(facts))?,
        };
        Some(recorded.next_in_line(facts).unwrap_or(recorded))
    }

    pub fn answers_to(&self, id: &RunId) -> bool {
        self.id.as_ref() == Some(id) || matches!(self.witness, Witness::Registry(run) if run.id == *id)
    }

    pub fn began_after(&self, after: Time) -> bool {
        match (self.started_at, &self.claim) {
            (Some(started), _) => started >= after,
            // A record in its short form has only an end.
            (None, Claim::Ended(end)) => end.at >= Some(after),
            (None, Claim::Unfinished(_)) => true,
        }
    }

    /// The clock was set back meanwhile, so its times cannot tell its messages from earlier ones.
    pub fn ended_before_it_began(&self) -> bool {
        matches!(&self.claim, Claim::Ended(End { at: Some(at), .. }) if Some(*at) < self.started_at)
    }

    pub fn last_active_at(&self, facts: &Facts) -> Option<Time> {
        let recorded = facts.record.as_ref().and_then(|record| record.used_at);
        let started = facts.session.as_ref().filter(|_| self.is_newest).and_then(|session| session.started_at);
        [self.started_at, started, recorded, self.messages.last().and_then(|message| message.at)]
            .into_iter()
            .flatten()
            .max()
    }

    pub fn tasks(&self, facts: &'a Facts) -> impl Iterator<Item = &'a Task> {
        facts.tasks.iter().filter(|task| task.run_id.as_ref().is_some_and(|id| self.answers_to(id)))
    }

    pub fn of_run(facts: &'a Facts, run: &'a Run) -> Self {
        let has_begun =
            facts.session.as_ref().is_none_or(|session| session.status.is_some() || session.started_at.is_some());
        let claim = match (&run.end, run.stage) {
            (Some(end), _) => Claim::Ended(end.clone()),
            (None, Stage::Paused) => Claim::Unfinished(Phase::Paused),
            // A child that waits for a free slot is written as running, but its session has not begun.
            (None, stage) if stage == Stage::Queued || !has_begun => Claim::Unfinished(Phase::Queued),
            (None, _) => Claim::Unfinished(Phase::Running),
        };
        let spawn_task = || facts.tasks.iter().find(|task| task.kind == TaskKind::Subagent)?.run_id.clone();
        let (id, started_at) = match run.origin {
            Origin::Resume => {
                (run.spawn_id.clone().or_else(spawn_task).unwrap_or_else(|| run.id.clone()), run.spawned_at)
            }
            Origin::Spawn | Origin::FollowUp => (run.id.clone(), run.created_at),
        };
        Self {
            has_lasting_id: run.origin != Origin::FollowUp,
            announced: run.announce == Announce::Delivered,
            ..Self::new(facts, Witness::Registry(run), Some(id), Some(started_at), claim)
        }
    }

    fn of_session(facts: &'a Facts, session: &'a Session) -> Self {
        let end = |outcome| End { at: session.ended_at.or(session.updated_at), outcome, error: session.error.clone() };
        let claim = match session.status {
            Some(Status::Ended(outcome)) => Claim::Ended(end(outcome)),
            Some(Status::Interrupted) => Claim::Ended(end(Outcome::Failed)),
            // A yield ends the turn and sets no outcome.
            _ if session.started_at.is_some() && session.ended_at >= session.started_at => {
                Claim::Unfinished(Phase::Paused)
            }
            _ => Claim::Unfinished(Phase::Running),
        };
        // Up to 2026.7 the entry names no run, but a task row may span its start.
        let spans_start = |task: &&Task| {
            let (started, ended) = (session.started_at, task.end.as_ref().and_then(|end| end.at));
            facts.runs.is_empty()
                && Some(task.created_at) <= started
                && ended.is_none_or(|ended| Some(ended) >= started)
        };
        let id = session.run_id.clone().or_else(|| facts.tasks.first().filter(spans_start)?.run_id.clone());
        let has_lasting_id = facts.tasks.iter().any(|task| task.run_id == id);
        Self { has_lasting_id, ..Self::new(facts, Witness::Session(session), id, session.started_at, claim) }
    }

    pub fn of_task(facts: &'a Facts, id: Option<&RunId>) -> Option<Self> {
        let rows = facts.tasks.iter().filter(|task| task.run_id.as_ref() == id);
        let task = rows.min_by_key(|task| (task.kind, task.created_at))?;
        let claim = task.end.clone().map_or(Claim::Unfinished(Phase::Running), Claim::Ended);
        let mut turn = Self::new(facts, Witness::Task, id.cloned(), Some(task.created_at), claim);
        // The row of a deleted session is the last word only if it ended: from 2026.9.7 rows are frozen.
        if facts.session.is_none() && task.end.is_none() && !turn.messages.is_empty() {
            turn.claim = Claim::Ended(end_in(turn.messages));
        }
        Some(Self { announced: task.announced, ..turn })
    }

    fn of_record(facts: &'a Facts) -> Option<Self> {
        let record = facts.record.as_ref()?;
        let end = End { at: record.closed_at.as_deref().and_then(Time::parse), outcome: Outcome::Unknown, error: None };
        let claim = if record.closed { Claim::Ended(end) } else { Claim::Unfinished(Phase::Running) };
        Some(Self::new(facts, Witness::Record, None, record.prompted_at, claim))
    }

    /// An entry that no run has touched, or the archive of a session that left no other trace.
    fn of_leftovers(facts: &'a Facts) -> Option<Self> {
        let tail = &facts.transcript.tail;
        let claim = match (&facts.session, tail.last()) {
            (None, None) => return None,
            (Some(_), last) if last.and_then(Message::final_text).is_none() => Claim::Unfinished(Phase::Queued),
            _ => Claim::Ended(end_in(tail)),
        };
        let prompt = tail.iter().rfind(|message| matches!(message.body, Body::Prompt(..)));
        let id = tail.last().and_then(|message| message.run_id.clone());
        Some(Self {
            has_lasting_id: false,
            ..Self::new(facts, Witness::Transcript, id, prompt.and_then(|prompt| prompt.at), claim)
        })
    }

    /// After `sessions_send` the old end stays on record until the new turn starts, which a task row or a
    /// waiting input announces.
    fn next_in_line(&self, facts: &'a Facts) -> Option<Self> {
        let Claim::Ended(end) = &self.claim else { return None };
        let session = facts.session.as_ref()?;
        let latest_start = facts.runs.first().map(|run| run.created_at).max(session.started_at);
        let is_new = |id: &RunId, at: Time| {
            Some(at) > latest_start && !self.answers_to(id) && session.ended_run_id.as_ref() != Some(id)
        };
        let task = facts.tasks.iter().find(|task| {
            let is_still_news = task.end.is_none() || Some(task.created_at) > end.at;
            task.kind != TaskKind::Subagent
                && is_still_news
                && task.run_id.as_ref().is_some_and(|id| is_new(id, task.created_at))
        });
        if let Some(task) = task {
            return Self::of_task(facts, task.run_id.as_ref());
        }
        let (id, at) = session.waiting_input.as_ref().filter(|(id, at)| is_new(id, *at))?;
        Some(Self::new(facts, Witness::Task, Some(id.clone()), Some(*at), Claim::Unfinished(Phase::Running)))
    }
}

/// Whether the session has had a turn that the registry does not track. A pause outlasts such a turn.
fn has_moved_on(facts: &Facts, session: &Session, run: &Run) -> bool {
    let ended_at = run.end.as_ref().and_then(|end| end.at);
    // A queued turn can begin before this run's end is recorded, and its start is later dated back further still.
    let is_queued_turn = match &session.run_id {
        Some(id) => *id != run.id && run.spawn_id.as_ref() != Some(id) && session.started_at > Some(run.created_at),
        // On a busy 2026.5 it can die on the session's lock, before it has written its start or its prompt.
        None if facts.has_unread_send && failed_after_success(session, run) => true,
        None => !facts.key.is_acp() && shows_next_turn(&facts.transcript.tail, session, run),
    };
    let is_later = match ended_at {
        Some(_) => is_queued_turn || session.started_at > ended_at.max(run.started_at),
        None => is_queued_turn && run.stage == Stage::Interrupted,
    };
    is_later && !(run.stage == Stage::Paused && matches!(session.status, Some(Status::Ended(_))))
}

pub fn failed_after_success(session: &Session, run: &Run) -> bool {
    session.status == Some(Status::Ended(Outcome::Failed))
        && run.end.as_ref().is_some_and(|end| end.outcome == Outcome::Ok && session.ended_at > end.at)
}

/// Up to 2026.7 nothing names its run, so the transcript has to tell.
fn shows_next_turn(messages: &[Message], session: &Session, run: &Run) -> bool {
    let is_sent_after_answer = |[before, message]: &[Message; 2]| {
        let is_own_answer = before.final_text().is_some() && !before.is_before(run.created_at);
        run.origin == Origin::Spawn && is_own_answer && matches!(message.body, Body::Prompt(Prompt::Sent(_), _))
    };
    let is_further_work = |message: &Message| {
        // A run's error, abort or copy may be written after its end.
        let is_work = matches!(message.body, Body::Reply(Stop::Done | Stop::Length | Stop::ToolUse, _));
        session.started_at > run.started_at && run.end.as_ref().is_some_and(|end| message.at > end.at) && is_work
    };
    messages.array_windows().any(is_sent_after_answer) || messages.iter().any(is_further_work)
}

/// How a turn that is over ended, by its last message.
pub fn end_in(messages: &[Message]) -> End {
    let last = messages.last();
    let (outcome, error) = match last.map(|message| &message.body) {
        Some(Body::Reply(Stop::Done | Stop::Copied | Stop::Length, _)) => (Outcome::Ok, None),
        Some(Body::Reply(Stop::Error(error), _)) => (Outcome::Failed, error.clone()),
        Some(Body::Reply(Stop::Aborted(error), _)) => (super::ending::of_abort(error.as_deref()), error.clone()),
        Some(Body::Gap) => (Outcome::Unknown, None),
        _ => (Outcome::Cancelled, Some("The run was cut off before it answered.".into())),
    };
    End { at: last.and_then(|message| message.at), outcome, error }
}
