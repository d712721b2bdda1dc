//! Facts in, verdict out. Nothing here knows a format or touches the disk.
//!
//! `turn` (with `pinned`) picks the run in question and says what its records claim, `ending` holds that claim against the
//! rest of the facts, and `answer` finds the run's text.

mod answer;
mod ending;
mod pinned;
#[cfg(test)]
mod tests;
mod turn;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::ending::possible_sender;
use self::turn::Turn;
use crate::facts::{Answer, End, Facts, Gateway, Pin};
use crate::key::RunId;
use crate::time::Time;

/// What an unfinished child is doing. `paused`: it yielded to its own children.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Queued,
    Running,
    Paused,
}

#[derive(Debug, Clone, PartialEq)]
pub enum State {
    /// With `until`, an end is on record and may still be rewritten or completed: judge again by then.
    Unfinished { phase: Phase, until: Option<Time> },
    /// Unfinished, and nothing is left to finish it, unless a restart takes it up.
    Lost { phase: Phase, evidence: String },
    /// `answer` is `None` if the text is known to be missing.
    Closed { end: End, answer: Option<Answer> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub state: State,
    pub run_id: Option<RunId>,
    /// Whether `run_id` will still find this run later.
    pub has_lasting_id: bool,
    /// The time of a message from which the run's answer can be found again.
    pub anchor: Option<Time>,
    pub started_at: Option<Time>,
    pub last_text: Option<Arc<str>>,
    pub last_active_at: Option<Time>,
    /// Whether the host has told the parent of this end.
    pub announced: bool,
    /// Whether the session's entry is about this run.
    pub is_newest: bool,
}

/// Which run of the session is meant.
#[derive(Debug, Clone, Copy, Default)]
pub struct Focus<'a> {
    /// The newest, if there is none.
    pub pin: Option<&'a Pin>,
    /// A run that began before this does not count.
    pub after: Option<Time>,
}

/// `None` if no store knows the session.
pub fn judge(facts: &Facts, focus: Focus, now: Time) -> Option<Verdict> {
    let turn = Turn::pick(facts, focus.pin)?;
    let last_active_at = turn.last_active_at(facts);
    if focus.after.is_some_and(|after| !turn.began_after(after)) {
        let state = State::Unfinished { phase: Phase::Queued, until: None };
        let (run_id, started_at, last_text) = (None, None, None);
        return Some(Verdict {
            state,
            run_id,
            has_lasting_id: false,
            anchor: None,
            started_at,
            last_text,
            last_active_at,
            announced: false,
            is_newest: false,
        });
    }
    let state = match ending::state(facts, &turn, now) {
        State::Unfinished { phase, until: None } if let Some(evidence) = evidence_of_loss(facts, now) => {
            State::Lost { phase, evidence }
        }
        state => state,
    };
    Some(Verdict {
        state,
        last_text: answer::last_text(facts, &turn),
        last_active_at,
        has_lasting_id: turn.has_lasting_id,
        anchor: answer::anchor(&turn),
        started_at: turn.started_at,
        announced: turn.announced,
        is_newest: turn.is_newest,
        run_id: turn.id,
    })
}

/// Whether this id names the session's newest run, whose messages are the transcript's last.
pub fn is_newest(facts: &Facts, run_id: &RunId) -> bool {
    Turn::newest(facts).is_some_and(|turn| turn.answers_to(run_id))
}

/// Whether the gateway's health can matter to the verdict, now or later.
pub fn may_be_lost(facts: &Facts, pin: Option<&Pin>) -> bool {
    let once_holds_expire = Time(i64::MAX);
    Turn::pick(facts, pin)
        .is_some_and(|turn| matches!(ending::state(facts, &turn, once_holds_expire), State::Unfinished { .. }))
}

fn evidence_of_loss(facts: &Facts, now: Time) -> Option<String> {
    match facts.gateway {
        Gateway::Dead { pid, .. } => Some(format!("The gateway (pid {pid}) is dead, and the run has not ended.")),
        // A gateway that started in the future shows only that the clock was set back.
        Gateway::Alive { pid, since: Some(since) } if since <= now && last_sign_of_life(facts)? < since => Some(
            format!("The run is older than the live gateway (pid {pid}, up since {since}), which has not taken it up."),
        ),
        Gateway::Alive { .. } | Gateway::Unknown => None,
    }
}

/// Bookkeeping also touches a dead run's entry, so `updated_at` counts only where there is nothing else.
fn last_sign_of_life(facts: &Facts) -> Option<Time> {
    let runs = facts.runs.iter().chain(facts.children.iter().filter(|child| child.end.is_none()));
    let session = facts
        .session
        .iter()
        .flat_map(|session| [session.started_at, session.waiting_input.as_ref().map(|(_, at)| *at)]);
    runs.flat_map(|run| [Some(run.created_at), run.started_at])
        .chain(session)
        .chain(facts.tasks.iter().map(|task| Some(task.created_at)))
        .chain(facts.transcript.tail.iter().map(|message| message.at))
        .chain(facts.record.iter().map(|record| record.prompted_at.or(record.used_at)))
        .flatten()
        .max()
        .or_else(|| facts.session.as_ref()?.updated_at)
}
