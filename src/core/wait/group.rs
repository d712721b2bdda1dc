//! Runs the members of a call together, and ends it when its condition is met or its time is up.

use std::time::Duration;

use foldhash::HashSet;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::Call;
use super::member::{Member, Slot, Subject};
use crate::Result;
use crate::report::{Group, GroupStatus, Report};
use crate::time::{Seconds, Time};
use crate::verdict::Phase;

/// How long after the deadline the members' last looks may take.
const LAST_LOOK: Duration = Duration::from_millis(600);
/// A sub-agent holds a slot while it waits, which may be the very one that its child is queued for.
const STARVED_AFTER: Duration = Duration::from_secs(20);
const QUEUE_CHECK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    ConditionMet,
    TimeUp,
    Starved,
}

impl Call {
    /// Fails only if every subject does.
    pub(super) async fn gather(&self, subjects: Vec<Subject>) -> Result<Group> {
        let slots: Vec<_> = subjects.iter().map(|_| Slot::default()).collect();
        let ending = self.run_members(&subjects, &slots).await?;
        let results: Vec<_> =
            slots.iter().map(|slot| slot.with(Option::take).unwrap_or_else(|| Err(self.stalled()))).collect();
        if let (Some(Err(first)), true) = (results.first(), results.iter().all(Result::is_err)) {
            return Err(first.clone());
        }
        // A last look that came too late has left an earlier word standing, which counts all the same.
        let mut closed = HashSet::default();
        let is_met = results.iter().any(|result| self.meets_condition(result, &mut closed));
        let finish = |(result, subject): (Result<Report>, &Subject)| match (result, subject) {
            (Ok(report), _) => self.finish(report, ending),
            (Err(error), Subject::Named(target)) => Report::of_error(&target.text, &error),
            (Err(error), Subject::Known(key)) => Report::of_error(key, &error),
        };
        let sessions: Vec<_> = results.into_iter().zip(&subjects).map(finish).collect();
        let pending: Vec<_> =
            sessions.iter().filter_map(Report::unfinished).map(|one| one.about.session_key.clone()).collect();
        let status = match self.timeout {
            _ if is_met || pending.is_empty() => GroupStatus::Closed,
            Some(_) => GroupStatus::Timeout,
            None => GroupStatus::Running,
        };
        let hint = match ending {
            _ if pending.is_empty() => None,
            Ending::Starved => Some(STARVED_HINT),
            _ => Some("Those in pending are still at work: wait again for them, and do not respawn them."),
        };
        Ok(Group { status, sessions, pending, hint: hint.map(String::from) })
    }

    async fn run_members(&self, subjects: &[Subject], slots: &[Slot]) -> Result<Ending> {
        let first_word = &Notify::new();
        let settle = |(position, (subject, slot))| async move {
            (position, Member { call: self, position, slot, first_word }.settle(subject).await)
        };
        // Unboxed, the set would hold a spare as large as a member.
        let mut members: FuturesUnordered<_> =
            subjects.iter().zip(slots).enumerate().map(settle).map(Box::pin).collect();
        let (mut ending, mut closed, mut heard_from) = (None, HashSet::default(), 0);
        let is_instant = self.deadline == self.began;
        let time_up_at = if is_instant { self.last_moment() } else { self.deadline + LAST_LOOK };
        let may_starve = self.caller().is_some_and(|caller| caller.child_id().is_some());
        let (mut queue_check_at, mut queued_since) = (self.began + QUEUE_CHECK, self.began);
        loop {
            // An early end still waits for a first word on everyone, so that no finished result is left out.
            heard_from += slots[heard_from..].iter().take_while(|slot| slot.with(|word| word.is_some())).count();
            if let Some(ending) = ending.filter(|_| heard_from == slots.len()) {
                return Ok(ending);
            }
            let give_up_at = if ending.is_none() { time_up_at } else { self.last_moment() + LAST_LOOK };
            tokio::select! {
                biased;
                next = members.next() => {
                    let Some((position, result)) = next else { return Ok(ending.unwrap_or(Ending::TimeUp)) };
                    if self.meets_condition(&result, &mut closed) {
                        ending = Some(Ending::ConditionMet);
                    }
                    let is_news = |report: &&Report| self.progress.is_some() && report.unfinished().is_none();
                    if let Some(report) = result.as_ref().ok().filter(is_news).filter(|_| slots.len() > 1) {
                        Box::pin(self.report_progress(position, report.clone())).await?;
                    }
                    slots[position].with(|slot| *slot = Some(result));
                }
                () = first_word.notified(), if ending.is_some() => {}
                () = sleep_until(give_up_at) => match ending {
                    Some(ending) => return Ok(ending),
                    None => ending = Some(Ending::TimeUp),
                },
                () = sleep_until(queue_check_at), if may_starve && ending.is_none() => {
                    queue_check_at += QUEUE_CHECK;
                    if !are_all_queued(slots) {
                        queued_since = Instant::now();
                    }
                    ending = (queued_since.elapsed() >= STARVED_AFTER).then_some(Ending::Starved);
                }
            }
        }
    }

    /// `closed` gathers the distinct runs that have ended, so that naming one twice does not count twice.
    fn meets_condition(&self, result: &Result<Report>, closed: &mut HashSet<String>) -> bool {
        match result {
            Ok(Report::Closed(one)) => {
                closed.insert(one.about.lasting_name.clone());
                (self.fail_fast && one.outcome.is_bad())
                    || self.min_finished.is_some_and(|wanted| closed.len() >= wanted)
            }
            Ok(Report::Running(_) | Report::Timeout { .. }) => false,
            _ => self.fail_fast,
        }
    }

    fn finish(&self, mut report: Report, ending: Ending) -> Report {
        let Some(timeout_seconds) = self.timeout else { return report };
        if let Some(about) = report.about_mut() {
            about.waited_seconds = Some(Seconds::rounded(self.began.elapsed()));
            about.idle_seconds = about.last_used_at.map(|at| Time::now().since(at).as_secs());
        }
        let Report::Running(mut unfinished) = report else { return report };
        if ending == Ending::Starved {
            unfinished.about.hint = Some(STARVED_HINT.into());
        } else if let Some(after) = self.after {
            // A new "now" would pass over a run that starts in between.
            unfinished.about.hint = unfinished.about.hint.map(|hint| format!("{hint} Keep after at {after}."));
        } else if timeout_seconds.0.is_zero() {
            unfinished.about.hint = unfinished.about.hint.map(|hint| format!("A timeout of 0 only looks. {hint}"));
        } else if ending == Ending::TimeUp && self.deadline < self.began + timeout_seconds.0 {
            let reason = "The host limits how long one call may take, so this one returned early.";
            unfinished.about.hint = unfinished.about.hint.map(|hint| format!("{reason} {hint}"));
        }
        Report::Timeout { unfinished, timeout_seconds, last_closed: false }
    }
}

const STARVED_HINT: &str = "Still queued, perhaps for the slot that you hold while you wait: call sessions_yield to free it, and do not respawn.";

fn are_all_queued(slots: &[Slot]) -> bool {
    let phases: Vec<_> = slots
        .iter()
        .filter_map(|slot| slot.with(|word| Some(word.as_ref()?.as_ref().ok()?.unfinished()?.phase)))
        .collect();
    !phases.is_empty() && phases.iter().all(|phase| *phase == Phase::Queued)
}
