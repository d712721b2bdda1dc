//! When a call on several runs is over, and the group that it then gives.

use foldhash::HashSet;

use super::{Call, access};
use crate::Result;
use crate::key::SessionKey;
use crate::report::{Group, GroupStatus, Report, WokeFor};
use crate::time::{Seconds, Time};

/// Why a call ends before its deadline, while runs may still be unfinished.
#[derive(Clone, Copy, PartialEq)]
pub enum EarlyEnd {
    /// That of `min_finished` or `fail_fast`.
    ConditionMet,
    Woken(WokeFor),
}

/// Whether this result ends the call. `closed` gathers the distinct runs that have ended, so that naming one twice
/// does not count twice.
pub fn early_end(call: &Call, result: &Result<Report>, closed: &mut HashSet<String>) -> Option<EarlyEnd> {
    let terms = &call.terms;
    let is_met = match result {
        Ok(Report::Closed(one)) => {
            closed.insert(one.about.lasting_name.clone());
            (terms.fail_fast && one.outcome.is_bad()) || terms.min_finished.is_some_and(|wanted| closed.len() >= wanted)
        }
        Ok(report) if let Some(unfinished) = report.unfinished() => return unfinished.woke_for.map(EarlyEnd::Woken),
        _ => terms.fail_fast,
    };
    is_met.then_some(EarlyEnd::ConditionMet)
}

/// With `after`, the runs that the caller waits for may be yet to start.
pub fn expects_more(call: &Call, runs_found: usize) -> bool {
    call.terms.after.is_some() && runs_found < call.terms.min_finished.unwrap_or(1)
}

/// Builds the group from each target's result. `also_pending` are closed sessions that are about to get another turn.
/// Fails only if every target has.
pub fn group(
    call: &Call,
    results: Vec<(String, Result<Report>)>,
    early_end: Option<EarlyEnd>,
    also_pending: Vec<SessionKey>,
    expects_more: bool,
) -> Result<Group> {
    if let Some((_, Err(first))) = results.first()
        && results.iter().all(|(_, result)| result.is_err())
    {
        return Err(first.clone());
    }
    let finish = |(target, result): (String, Result<Report>)| match result {
        Ok(report) => finish(call, report, early_end),
        Err(error) => Report::of_error(&target, &access::hide_path(call, error)),
    };
    let Group { sessions, mut pending, .. } = Group::of(results.into_iter().map(finish).collect());
    for key in also_pending {
        pending.extend((!pending.contains(&key)).then_some(key));
    }
    let (status, woke_for) = match early_end {
        Some(EarlyEnd::ConditionMet) => (GroupStatus::Closed, None),
        _ if pending.is_empty() && !expects_more => (GroupStatus::Closed, None),
        Some(EarlyEnd::Woken(reason)) => (GroupStatus::Running, Some(reason)),
        None if call.is_wait() => (GroupStatus::Timeout, None),
        None => (GroupStatus::Running, None),
    };
    let hint = (!pending.is_empty())
        .then(|| "Those in pending are still at work: wait again for them, and do not respawn them.".into());
    Ok(Group { status, woke_for, sessions, pending, hint })
}

/// Adds what only the end of the wait can tell.
fn finish(call: &Call, mut report: Report, early_end: Option<EarlyEnd>) -> Report {
    let Some(timeout_seconds) = call.terms.timeout else { return report };
    if let Some(about) = report.about_mut() {
        about.waited_seconds = Some(Seconds::rounded(call.began.elapsed()));
        about.idle_seconds = about.last_used_at.map(|at| Time::now().since(at).as_secs());
    }
    let Report::Running(mut unfinished) = report else { return report };
    let hint = unfinished.about.hint.take();
    unfinished.about.hint = hint.map(|hint| match call.terms.after {
        // A new "now" would pass over a run that starts in between.
        Some(after) => format!("{hint} Keep after at {after}."),
        None if timeout_seconds.0.is_zero() => format!("A timeout of 0 only looks. {hint}"),
        None if early_end.is_none() && call.deadline < call.began + timeout_seconds.0 => {
            format!("The host limits how long one call may take, so this one returned early. {hint}")
        }
        None => hint,
    });
    if matches!(early_end, Some(EarlyEnd::Woken(_))) {
        return Report::Running(unfinished);
    }
    Report::Timeout { unfinished, timeout_seconds, last_closed: false }
}
