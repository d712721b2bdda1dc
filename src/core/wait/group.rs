//! Runs the members of a call together, and ends it when its condition is met, it is needed, or its time is up.

use std::future::pending;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashSet;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Call;
use super::children::Newcomers;
use super::member::{self, Member, Subject};
use crate::Result;
use crate::key::SessionKey;
use crate::report::{Group, GroupStatus, Report, WokeFor};
use crate::time::{Seconds, Time};
use crate::verdict::Phase;

/// A sub-agent holds a slot while it waits, which may be the very one that its child is queued for.
const STARVED_AFTER: Duration = Duration::from_secs(20);
const QUEUE_CHECK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    ConditionMet,
    Woken(WokeFor),
    /// The deadline passed, or every member has its final report.
    TimeUp,
}

/// Fails only if every subject does. `newcomers` join the group while it lasts.
pub async fn gather(call: &Call, mut subjects: Vec<Subject>, newcomers: Option<Newcomers>) -> Result<Group> {
    let (ending, results) = run_members(call, &mut subjects, newcomers).await?;
    let name = |subject: &Subject| match subject {
        Subject::Named(target) => target.text.clone(),
        Subject::Known(address) => address.key.to_string(),
    };
    let expects_more = call.terms.after.is_some() && results.len() < call.terms.min_finished.unwrap_or(1);
    conclude(call, subjects.iter().map(name).zip(results).collect(), ending, Vec::new(), expects_more)
}

/// Builds the group from each target's result. `also_pending` are closed sessions that are about to get another turn.
pub fn conclude(
    call: &Call,
    results: Vec<(String, Result<Report>)>,
    ending: Ending,
    also_pending: Vec<SessionKey>,
    expects_more: bool,
) -> Result<Group> {
    if let (Some((_, Err(first))), true) = (results.first(), results.iter().all(|(_, result)| result.is_err())) {
        return Err(first.clone());
    }
    let finish = |(target, result): (String, Result<Report>)| match result {
        Ok(report) => finish(call, report, ending),
        Err(error) => Report::of_error(&target, &error),
    };
    let sessions: Vec<_> = results.into_iter().map(finish).collect();
    let mut pending: Vec<_> =
        sessions.iter().filter_map(Report::unfinished).map(|one| one.about.session_key.clone()).collect();
    for key in also_pending {
        pending.extend((!pending.contains(&key)).then_some(key));
    }
    let (status, woke_for) = match ending {
        Ending::ConditionMet => (GroupStatus::Closed, None),
        _ if pending.is_empty() && !expects_more => (GroupStatus::Closed, None),
        Ending::Woken(reason) => (GroupStatus::Running, Some(reason)),
        Ending::TimeUp if call.is_wait() => (GroupStatus::Timeout, None),
        Ending::TimeUp => (GroupStatus::Running, None),
    };
    let hint = (!pending.is_empty())
        .then(|| "Those in pending are still at work: wait again for them, and do not respawn them.".into());
    Ok(Group { status, woke_for, sessions, pending, hint })
}

async fn run_members(
    call: &Call,
    subjects: &mut Vec<Subject>,
    mut newcomers: Option<Newcomers>,
) -> Result<(Ending, Vec<Result<Report>>)> {
    let (end, is_ending) = watch::channel(false);
    let (mut members, mut phases, mut results) = (FuturesUnordered::new(), Vec::new(), Vec::new());
    let (mut ending, mut closed) = (None, HashSet::default());
    let may_starve = call.caller().is_some_and(|caller| caller.child_id().is_some());
    let (mut queue_check_at, mut queued_since) = (call.began + QUEUE_CHECK, call.began);
    loop {
        if let Some(newcomers) =
            newcomers.as_mut().filter(|_| members.is_empty() && ending.is_none() && !phases.is_empty())
        {
            subjects.extend(newcomers.now(call).await?);
        }
        for (position, subject) in subjects.iter().cloned().enumerate().skip(phases.len()) {
            let member = Member { call, position, is_ending: is_ending.clone(), phase: Arc::default(), looks: None };
            phases.push(member.phase.clone());
            results.push(None);
            // Boxed, because `FuturesUnordered` allocates one spare node of its future's size.
            members.push(Box::pin(async move { (position, member.settle(subject).await) }));
        }
        let is_open = newcomers.is_some() && ending.is_none() && Instant::now() < call.deadline;
        let expects_more = is_open && subjects.len() < call.terms.min_finished.unwrap_or(1);
        // After an early end every member still gives its latest report, so that no finished result is left out.
        if members.is_empty() && !expects_more {
            return Ok((ending.unwrap_or(Ending::TimeUp), results.into_iter().flatten().collect()));
        }
        let ended = tokio::select! {
            biased;
            Some((position, result)) = members.next() => {
                if let Some(report) = result.as_ref().ok().filter(|report| report.unfinished().is_none() && (subjects.len() > 1 || newcomers.is_some())) {
                    member::report_progress(call, position, report);
                }
                let ended = ending_for(call, &result, &mut closed);
                results[position] = Some(result);
                ended
            }
            joined = async { match newcomers.as_mut() { Some(newcomers) => newcomers.next(call).await, None => pending().await } }, if is_open => {
                subjects.extend(joined?);
                None
            }
            () = sleep_until(call.deadline), if is_open => None,
            () = async { match call.interrupt.clone() { Some(interrupt) => interrupt.await, None => pending().await } }, if ending.is_none() && call.is_wait() => {
                Some(Ending::Woken(WokeFor::Message))
            }
            () = sleep_until(queue_check_at), if may_starve && ending.is_none() => {
                queue_check_at += QUEUE_CHECK;
                if !are_all_queued(&phases) {
                    queued_since = Instant::now();
                }
                (queued_since.elapsed() >= STARVED_AFTER).then_some(Ending::Woken(WokeFor::Queued))
            }
        };
        if ended.is_some() && ending != Some(Ending::ConditionMet) {
            ending = ending.filter(|_| ended != Some(Ending::ConditionMet)).or(ended);
            end.send_replace(true);
        }
    }
}

/// `closed` gathers the distinct runs that have ended, so that naming one twice does not count twice.
pub fn ending_for(call: &Call, result: &Result<Report>, closed: &mut HashSet<String>) -> Option<Ending> {
    let terms = &call.terms;
    let is_met = match result {
        Ok(Report::Closed(one)) => {
            closed.insert(one.about.lasting_name.clone());
            (terms.fail_fast && one.outcome.is_bad()) || terms.min_finished.is_some_and(|wanted| closed.len() >= wanted)
        }
        Ok(report) if let Some(unfinished) = report.unfinished() => return unfinished.woke_for.map(Ending::Woken),
        _ => terms.fail_fast,
    };
    is_met.then_some(Ending::ConditionMet)
}

fn are_all_queued(phases: &[Arc<Mutex<Option<Phase>>>]) -> bool {
    let mut phases = phases.iter().filter_map(|phase| *phase.lock().unwrap_or_else(PoisonError::into_inner)).peekable();
    phases.peek().is_some() && phases.all(|phase| phase == Phase::Queued)
}

/// Adds what only the end of the wait can tell.
fn finish(call: &Call, mut report: Report, ending: Ending) -> Report {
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
        None if ending == Ending::TimeUp && call.deadline < call.began + timeout_seconds.0 => {
            format!("The host limits how long one call may take, so this one returned early. {hint}")
        }
        None => hint,
    });
    if matches!(ending, Ending::Woken(_)) {
        return Report::Running(unfinished);
    }
    Report::Timeout { unfinished, timeout_seconds, last_closed: false }
}
