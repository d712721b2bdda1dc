//! One run in, its verdict out. Nothing here knows a format or a release, or touches the disk.
//!
//! 1. `outcome`: has it ended, and how? The sources speak in a fixed order.
//! 2. `holds`: is a write still due that would change that?
//! 3. `unfinished`: if it is not over, is it queued, running, paused or lost?
//! 4. `answer`: if it is, what did it say?

mod answer;
pub mod holds;
mod narration;
mod outcome;
#[cfg(test)]
mod tests;
mod unfinished;

use std::sync::Arc;

pub use self::answer::structured;
use self::unfinished::Children;
pub use self::unfinished::{Need, Phase};
use crate::facts::{Answer, End, Gateway, RegistryRow};
use crate::key::SessionKey;
use crate::runs::Run;
use crate::time::Time;

/// A run, and what else its verdict can depend on.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    pub run: Run,
    pub children: Vec<Child>,
    pub gateway: Gateway,
    /// The pending approvals of its session: the id of each, and when it expires.
    pub approvals: Vec<(Arc<str>, Time)>,
    /// Whether OpenClaw still has an entry for its session.
    pub has_session: bool,
}

/// A child that is at work, or whose end the host has yet to deal with.
#[derive(Debug, Clone, PartialEq)]
pub struct Child {
    pub row: RegistryRow,
    /// If its row shows no end, or a pause.
    pub evidence: Option<Evidence>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// With `until`, this may change with no further write: judge again by then.
    Unfinished { phase: Phase, need: Option<Need>, until: Option<Time> },
    /// Unfinished, and nothing is left to finish it, unless a restart takes it up.
    Lost { phase: Phase, reason: String },
    /// `answer` is `None` after a bad end, and if the text is known to be missing.
    Closed { end: End, answer: Option<Answer>, pending_children: Vec<SessionKey> },
}

pub fn judge(evidence: &Evidence, now: Time) -> Verdict {
    let run = &evidence.run;
    let children = Children::new(
        evidence
            .children
            .iter()
            .map(|child| (&child.row, child.evidence.as_ref().map(|evidence| judge(evidence, now)))),
    );
    let ending = outcome::of(run, evidence.has_session);
    let Some(ending) = ending.filter(|ending| !unfinished::is_paused(run, &ending.end, &children)) else {
        return unfinished::judge(evidence, &children, now);
    };
    if let Some((phase, until)) = holds::first_in_force(&holds::Case { run, ending: &ending, children: &children }, now)
    {
        return Verdict::Unfinished { phase, need: None, until: Some(until) };
    }
    let answer = if ending.end.outcome.is_bad() { None } else { answer::of(run) };
    Verdict::Closed { end: ending.end, answer, pending_children: children.at_work }
}

/// Whether the run's own records say that it is over. If not, its gateway and its approvals are worth reading.
pub fn is_over(run: &Run, has_session: bool) -> bool {
    outcome::of(run, has_session).is_some()
}
