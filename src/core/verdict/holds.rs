//! The moments at which a run looks finished and a write is still due. Each hold is counted from a time on
//! record, so an old end is never held. The manual's table of holds is made from these rows.

use std::time::Duration;

use super::answer;
use super::outcome::{EndSource, Ending};
use super::unfinished::{Children, Phase};
use crate::facts::{Answer, Audit, Collector, Message, Outcome, Prompt, Stage, Status, Stop};
use crate::runs::{NextTurn, Run};
use crate::time::Time;

/// For two writes that the host makes for one request. The longest lag seen under load was 350 ms.
const SAME_REQUEST: Duration = Duration::from_secs(2);
/// For one write that trails another. The longest lag seen under load was 6 s.
const NEXT_WRITE: Duration = Duration::from_secs(10);
/// For a write that the host has taken a lock for. A crash leaves the lock behind.
const LOCKED_WRITE: Duration = Duration::from_mins(1);
/// For a delivery that the host tries again. The longest lag seen under load was 37 s.
const RETRIED_DELIVERY: Duration = Duration::from_mins(3);
/// For the host to start a new turn.
const NEXT_TURN: Duration = Duration::from_secs(20);
/// For that turn to start or to fail: 2026.5 records a failure only after 15 s, in case a retry follows.
pub const NEXT_TURN_OR_FAILURE: Duration = Duration::from_secs(35);

pub struct Hold {
    pub name: &'static str,
    /// What is on disk, and the write that is still due.
    pub due: &'static str,
    pub releases: &'static str,
    pub window: Duration,
    phase: Phase,
    /// When the window opens, if the hold applies.
    since: fn(&Case) -> Option<Time>,
}

pub(super) struct Case<'a> {
    pub run: &'a Run,
    pub ending: &'a Ending,
    pub children: &'a Children,
}

pub const HOLDS: [Hold; 17] = [
    Hold {
        name: "resume",
        due: "A success ends in `sessions_yield`, and the host is still trying to tell it of a child's end.",
        releases: "up to 2026.7",
        window: RETRIED_DELIVERY,
        phase: Phase::Paused,
        since: |case| case.children.unannounced_since.filter(|_| case.is(Outcome::Ok) && case.run.ends_in_yield()),
    },
    Hold {
        name: "announce",
        due: "Its children have ended, and the turn that tells it so is to come.",
        releases: "all",
        window: NEXT_TURN,
        phase: Phase::Paused,
        since: |case| {
            let last_end = case
                .children
                .unannounced_since
                .filter(|_| super::unfinished::expects_children(case.run, &case.ending.end))?;
            Some(last_end).max(case.ending.end.at)
        },
    },
    Hold {
        name: "yield",
        due: "A success ends in `sessions_yield`, and the mark of the pause is to come.",
        releases: "up to 2026.7",
        window: NEXT_WRITE,
        phase: Phase::Paused,
        since: |case| {
            case.ended_if(case.is(Outcome::Ok) && case.run.ends_in_yield())
                .map(|at| at.max(case.children.last_end.unwrap_or(at)))
        },
    },
    Hold {
        name: "wake",
        due: "It has ended without a yield and so have its children, but it is marked to be woken for them.",
        releases: "up to 2026.7",
        window: NEXT_TURN_OR_FAILURE,
        phase: Phase::Paused,
        since: |case| {
            let ended_at = case.ended_if(super::unfinished::may_never_be_woken(case.run, case.children))?;
            Some(ended_at).max(case.children.last_end)
        },
    },
    Hold {
        name: "text",
        due: "A success has no final message yet.",
        releases: "all, mostly ACP",
        window: NEXT_WRITE,
        phase: Phase::Running,
        since: |case| {
            let ended_at = case.ended_if(case.is(Outcome::Ok) && !answer::is_written(case.run))?;
            Some(ended_at).max(case.run.last_message_at())
        },
    },
    Hold {
        name: "lock",
        due: "A success or a timeout has no last message, and the host still holds the transcript's lock.",
        releases: "up to 2026.7",
        window: LOCKED_WRITE,
        phase: Phase::Running,
        since: |case| {
            let is_open = (case.is(Outcome::Ok) && !answer::is_written(case.run))
                || (case.is(Outcome::TimedOut) && !case.has_last_message());
            case.ended_if(is_open && case.run.is_being_written)
        },
    },
    Hold {
        name: "reset",
        due: "The entry names a new transcript, and the old one has yet to be set aside, where it can be found.",
        releases: "up to 2026.7",
        window: SAME_REQUEST,
        phase: Phase::Running,
        since: |case| case.run.displaced_at,
    },
    Hold {
        name: "collector",
        due: "A collector has ended, and the host has yet to check its value.",
        releases: "from 2026.8",
        window: NEXT_WRITE,
        phase: Phase::Running,
        since: |case| {
            let row = case.run.registry.as_ref().filter(|row| !matches!(row.stage, Stage::CleanedUp(_)))?;
            case.ended_if(case.is(Outcome::Ok) && row.collector == Some(Collector::Unjudged))
        },
    },
    Hold {
        name: "fallback",
        due: "Only a provider's error says that it failed, and another model may be tried.",
        releases: "up to 2026.8",
        window: NEXT_TURN,
        phase: Phase::Running,
        since: |case| {
            let is_error = matches!(case.run.last_message().and_then(Message::stop), Some(Stop::Error(_)));
            case.ended_if(
                is_error
                    && case.ending.source == EndSource::Transcript
                    && case.run.next_turn != Some(NextTurn::Written),
            )
        },
    },
    Hold {
        name: "revival",
        due: "A child has timed out, and the host may take that for a crash and start it again.",
        releases: "up to 2026.7",
        window: NEXT_WRITE,
        phase: Phase::Running,
        since: |case| case.ended_if(case.is(Outcome::TimedOut) && case.run.may_be_revived),
    },
    Hold {
        name: "stop",
        due: "A timeout has no last message, and the note that it was really a stop may follow.",
        releases: "up to 2026.7",
        window: NEXT_WRITE,
        phase: Phase::Running,
        since: |case| {
            let awaits_note = case.run.lifecycle.as_ref()?.run_id.is_none() && case.run.noted_abort.is_none();
            case.ended_if(case.is(Outcome::TimedOut) && awaits_note && !case.has_last_message())
        },
    },
    Hold {
        name: "restart",
        due: "It is marked as steered or interrupted, and the turn that takes it up is to come.",
        releases: "where the host marks it",
        window: NEXT_TURN,
        phase: Phase::Running,
        since: |case| {
            case.ended_if(case.run.stage() == Some(Stage::Restarting) || case.run.status() == Some(Status::Interrupted))
        },
    },
    Hold {
        name: "recovery",
        due: "It was cut off and a new turn has started, whose prompt may say that it continues this run.",
        releases: "all",
        window: NEXT_TURN,
        phase: Phase::Running,
        since: |case| match case.run.next_turn {
            Some(NextTurn::Started(at)) if case.ending.source == EndSource::Transcript && !case.run.has_stopped() => {
                Some(at)
            }
            _ => None,
        },
    },
    Hold {
        name: "audit",
        due: "The next turn has begun after one that has no answer, and the audit log gets a failure 15 s late.",
        releases: "from 2026.8",
        window: NEXT_TURN,
        phase: Phase::Running,
        since: |case| {
            // 2026.9 can take a silent reply to `sessions_send` for a failure.
            let is_silent = matches!(case.run.opening, Some(Prompt::Sent(_)))
                && case.run.last_message().and_then(Message::answer) == Some(Answer::Silent);
            let is_open = case.run.audit == Some(Audit::NoEnd) && (is_silent || case.is(Outcome::Cancelled));
            case.run.next_began_at.filter(|_| is_open)
        },
    },
    Hold {
        name: "queued send",
        due: "Its parent has sent it a message that waits in the gateway's memory, and that turn is to start or fail.",
        releases: "up to 2026.7",
        window: NEXT_TURN_OR_FAILURE,
        phase: Phase::Running,
        since: |case| case.ended_if(case.run.next_turn == Some(NextTurn::Sent) && !case.is(Outcome::Cancelled)),
    },
    Hold {
        name: "acpx prompt",
        due: "acpx shows a new prompt, and the host has yet to record that turn.",
        releases: "all",
        window: NEXT_WRITE,
        phase: Phase::Running,
        since: |case| if let Some(NextTurn::Prompted(at)) = case.run.next_turn { Some(at) } else { None },
    },
    Hold {
        name: "empty record",
        due: "The only trace of an ACP spawn is a closed, empty record, and the real one is to come.",
        releases: "up to 2026.7",
        window: NEXT_WRITE,
        phase: Phase::Running,
        since: |case| {
            case.ended_if(case.ending.source == EndSource::AcpxRecord && case.run.record.as_ref()?.is_placeholder)
        },
    },
];

impl Case<'_> {
    fn is(&self, outcome: Outcome) -> bool {
        self.ending.end.outcome == outcome
    }

    fn has_last_message(&self) -> bool {
        self.run.last_message().is_some_and(Message::can_end_turn)
    }

    fn ended_if(&self, applies: bool) -> Option<Time> {
        self.ending.end.at.filter(|_| applies)
    }
}

/// The phase to show meanwhile, and when the hold is over.
pub(super) fn first_in_force(case: &Case, now: Time) -> Option<(Phase, Time)> {
    HOLDS.iter().find_map(|hold| {
        let since = (hold.since)(case).filter(|since| now.is_within(hold.window, *since))?;
        Some((hold.phase, since + hold.window))
    })
}
