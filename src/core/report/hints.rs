//! What a report tells a model to do next.

use super::activity;
use crate::facts::{Answer, Gateway, Outcome};
use crate::verdict::{Evidence, Need, Phase};

pub const WAIT_AGAIN: &str = "wait again, and do not respawn it.";

pub fn unfinished(evidence: &Evidence, phase: Phase, need: Option<&Need>, is_held: bool) -> String {
    match (need, activity::failing_call(&evidence.run)) {
        (Some(Need::Answer(_)), _) => {
            return "It has paused for a message: answer it with sessions_send, then wait again.".into();
        }
        (Some(Need::Approval(_)), _) => {
            return "It is waiting for a person's approval: tell your user, then wait again.".into();
        }
        (None, Some((tool, count))) if phase == Phase::Running => {
            return format!(
                "It has repeated the same failing call of {tool} {count} times, and may be stuck: steer it or stop it."
            );
        }
        _ => {}
    }
    let doing = match phase {
        Phase::Queued => "It has not started yet",
        Phase::Running => "It is still at work",
        Phase::Paused => "It is waiting for its own children",
    };
    let doubt = match evidence.gateway {
        Gateway::Unknown if !is_held => " (no lock file here shows whether its gateway is alive)",
        Gateway::Dead { .. } if !is_held => " (its gateway looks dead, but that is not certain yet)",
        _ => "",
    };
    format!("{doing}{doubt}: {WAIT_AGAIN}")
}

pub fn closed(outcome: Outcome, answer: Option<&Answer>) -> Option<&'static str> {
    match (outcome, answer) {
        (Outcome::Lost, _) => {
            Some("Its gateway went away mid-run: look at what it left behind before you spawn it again.")
        }
        (Outcome::Ok | Outcome::Unknown, None) => {
            Some("Its messages are gone or damaged, so its answer cannot be read.")
        }
        (_, Some(Answer::Cut(_))) => Some("Only a cut copy of the answer exists: ask the child for the rest."),
        (Outcome::Unknown, _) => Some("Its record does not say how it ended: judge by the result."),
        _ => None,
    }
}
