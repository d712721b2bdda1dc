//! Decides from each look at a run whether its wait returns, or until when it goes on.

use std::time::Duration;

use tokio::time::Instant;

use super::Call;
use super::read::{Answered, GRACE};
use super::restart_grace::RestartGrace;
use crate::key::SessionKey;
use crate::limits;
use crate::look::{Look, LookQuestion};
use crate::report::{Needs, Report, WokeFor};
use crate::time::Time;
use crate::verdict::{self, Phase, Verdict};

pub enum Decision {
    Return(Box<Report>),
    /// When to look again even if nothing is written, and what to say if the call ends sooner.
    WaitUntil(Instant, Box<Report>),
}

/// Remembers, from one look to the next, since when the gateway or the session has been missing.
pub struct Judge<'a> {
    call: &'a Call,
    key: &'a SessionKey,
    grace: RestartGrace,
    missing_since: Option<Instant>,
}

/// The current report, and when it becomes final.
struct Provisional {
    report: Report,
    /// From this moment on, a reading that says the same is final.
    final_at: Instant,
    /// What to say instead if the call ends sooner.
    meanwhile: Option<Report>,
    /// When the verdict may change with no further write.
    changes_at: Option<Time>,
}

impl<'a> Judge<'a> {
    pub fn new(call: &'a Call, key: &'a SessionKey) -> Self {
        Self { call, key, grace: RestartGrace::default(), missing_since: None }
    }

    pub fn decide(&mut self, look: &Answered<LookQuestion>, read_at: Instant) -> Decision {
        // A hold may expire only against facts that were read after it did.
        let now = look.read_at();
        self.missing_since = self.missing_since.or(Some(read_at)).filter(|_| look.is_none());
        let Provisional { report, final_at, meanwhile, changes_at } = match &**look {
            Some(look) => found(self.call, look, &mut self.grace, read_at, now),
            // An upgrade moves a session from one store to another.
            None => vanished(self.call, self.key, self.missing_since.unwrap_or(read_at)),
        };
        let (report, idle_at) = with_reason_to_wake(self.call, report, now);
        if read_at >= final_at || report.unfinished().is_some_and(|unfinished| unfinished.woke_for.is_some()) {
            return Decision::Return(Box::new(report));
        }
        let just_after =
            |at: Time| Instant::now() + at.since(Time::now()).min(limits::TIMEOUT) + Duration::from_millis(2);
        let look_at = changes_at.into_iter().chain(idle_at).map(just_after).fold(final_at, Instant::min);
        Decision::WaitUntil(look_at, Box::new(meanwhile.unwrap_or(report)))
    }
}

fn found(call: &Call, look: &Look, grace: &mut RestartGrace, read_at: Instant, now: Time) -> Provisional {
    let until_deadline = |report| Provisional { report, final_at: call.deadline, meanwhile: None, changes_at: None };
    let Look { session, evidence: Some(evidence) } = look else {
        return until_deadline(Report::awaited(look.session.key.clone(), Some(&look.session)));
    };
    let verdict = verdict::judge(evidence, now);
    let report = Report::new(session, evidence, &verdict);
    match verdict {
        Verdict::Closed { .. } => Provisional { final_at: read_at, ..until_deadline(report) },
        Verdict::Unfinished { until, .. } => {
            *grace = RestartGrace::default();
            Provisional { changes_at: until, ..until_deadline(report) }
        }
        Verdict::Lost { phase, .. } => {
            let in_doubt = Report::in_doubt(session, evidence, phase);
            match grace.ends_at(evidence.gateway, read_at, call.deadline) {
                Some(final_at) => Provisional { report, final_at, meanwhile: Some(in_doubt), changes_at: None },
                None => until_deadline(in_doubt),
            }
        }
    }
}

fn vanished(call: &Call, key: &SessionKey, since: Instant) -> Provisional {
    let folder = call.home.state_dir.display();
    let hint = Some(format!("The session has been removed from {folder}, and left no record of how it ended."));
    let report = Report::NotFound { session_key: key.to_string(), files_found: 0, hint };
    let meanwhile = Some(Report::awaited(key.clone(), None));
    Provisional { report, final_at: (since + GRACE).min(call.deadline), meanwhile, changes_at: None }
}

/// Sets `woke_for` if the caller asked to hear of this and has not yet. Otherwise gives the time at which it will be idle.
fn with_reason_to_wake(call: &Call, mut report: Report, now: Time) -> (Report, Option<Time>) {
    let Some(unfinished) = report.unfinished().filter(|_| call.is_wait()) else { return (report, None) };
    let is_at_work = unfinished.phase == Phase::Running && unfinished.needs.is_none();
    let idle_at =
        unfinished.about.last_used_at.zip(call.terms.max_idle).map(|(at, idle)| at + idle).filter(|_| is_at_work);
    let reason = match unfinished.needs.filter(|_| call.terms.attention) {
        Some(Needs::Answer) => WokeFor::Question,
        Some(Needs::Approval) => WokeFor::Approval,
        None if idle_at.is_some_and(|at| at <= now) => WokeFor::Idle,
        None => return (report, idle_at),
    };
    let set = |report: &mut Report, reason| {
        report.unfinished_mut().into_iter().for_each(|unfinished| unfinished.woke_for = reason)
    };
    set(&mut report, Some(reason));
    if report.news_id().is_some_and(|news_id| call.told.contains(&news_id)) {
        set(&mut report, None);
    }
    (report, None)
}
