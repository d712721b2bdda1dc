//! Follows one target until its run is over, it needs the caller, or the call ends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::read::{self, GRACE};
use super::resolve::{self, Resolution};
use super::restart_grace::RestartGrace;
use super::{Access, Call};
use crate::key::{RunId, SessionKey};
use crate::look::{Look, LookQuestion, RunAddress};
use crate::report::{Needs, Report, WokeFor, artifacts};
use crate::targets::Target;
use crate::time::Time;
use crate::verdict::{self, Phase, Verdict};
use crate::{Error, Result};

/// How long the look at a call's deadline may take. If it takes longer, the previous report is returned.
const LAST_LOOK: Duration = Duration::from_millis(600);

#[derive(Clone)]
pub enum Subject {
    Named(Target),
    Known(RunAddress),
}

pub struct Member<'a> {
    pub call: &'a Call,
    pub position: usize,
    /// Becomes true when the call ends early.
    pub is_ending: watch::Receiver<bool>,
    /// Its phase while it is unfinished, for the group to see.
    pub phase: Arc<Mutex<Option<Phase>>>,
    /// Gets its position and report at each look that finds it unfinished.
    pub looks: Option<mpsc::UnboundedSender<(usize, Report)>>,
}

/// The current report, and when it becomes final.
struct Standing {
    report: Report,
    /// From this moment on, a reading that says the same is final.
    final_at: Instant,
    /// What to say instead if the call ends sooner.
    meanwhile: Option<Report>,
    /// When the verdict may change with no further write.
    changes_at: Option<Time>,
}

/// The fields of a report whose change counts as progress.
type Gist = Option<(Phase, Option<Needs>, Option<RunId>, usize, Option<String>, Option<String>)>;

impl Member<'_> {
    pub async fn settle(mut self, subject: Subject) -> Result<Report> {
        let address = match subject {
            Subject::Known(address) => address,
            Subject::Named(target) => match Box::pin(self.find(&target)).await? {
                Ok(address) => address,
                Err(report) => return Ok(report),
            },
        };
        let report = self.follow(&LookQuestion { home: self.call.home.clone(), address }).await;
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) = None;
        with_artifacts(self.call, report?).await
    }

    /// The run, or else the report that says why there is none.
    pub async fn find(&mut self, target: &Target) -> Result<Result<RunAddress, Report>> {
        let call = self.call;
        let is_expected = call.terms.after.is_some() || target.is_cron_request();
        let appears_by = if is_expected { call.deadline } else { call.deadline.min(call.began + GRACE) };
        let mut known = Vec::new();
        loop {
            let is_overdue = Instant::now() >= appears_by;
            let is_last_look = is_overdue || *self.is_ending.borrow();
            match read::retrying(call, || resolve::resolve(call, target, !is_last_look)).await {
                Ok(Resolution::One(address)) => return Ok(Ok(address)),
                Ok(Resolution::Ambiguous(report)) => return Ok(Err(*report)),
                Ok(Resolution::Nothing) if is_overdue => return Ok(Err(resolve::not_found(call, target))),
                Ok(Resolution::Nothing) if is_last_look => {
                    return Ok(Err(Report::awaited(target.text.as_str().into(), None)));
                }
                Ok(Resolution::Nothing) => {}
                // It may yet appear in a store other than the one that cannot be read.
                Err(error) if error.may_pass() && is_expected && !is_last_look && !target.has_agent_prefix() => {}
                Err(error) => return Err(error),
            }
            tokio::select! {
                appeared = resolve::appears(call, target, &mut known) => appeared?,
                () = sleep_until(appears_by) => {}
                _ = self.is_ending.wait_for(|is_ending| *is_ending) => {}
            }
        }
    }

    async fn follow(&mut self, question: &LookQuestion) -> Result<Report> {
        let call = self.call;
        let (mut grace, mut missing_since, mut shown) = (RestartGrace::default(), None, None);
        let (mut read_at, mut look) = (Instant::now(), read::now(call, question).await?);
        loop {
            // A hold may expire only against facts that were read after it did.
            let now = look.read_at();
            missing_since = missing_since.or(Some(read_at)).filter(|_| look.is_none());
            let Standing { report, final_at, meanwhile, changes_at } = match &*look {
                Some(look) => standing(call, look, &mut grace, read_at, now),
                // An upgrade moves a session from one store to another.
                None => vanished(call, &question.address.key, missing_since.unwrap_or(read_at)),
            };
            let (report, idle_at) = with_reason_to_wake(call, report, now);
            if read_at >= final_at || report.unfinished().is_some_and(|unfinished| unfinished.woke_for.is_some()) {
                return Ok(report);
            }
            let report = meanwhile.unwrap_or(report);
            self.show(&report, &mut shown);
            let instant_of = |at: Time| {
                Instant::now() + at.since(Time::now()).min(crate::limits::TIMEOUT) + Duration::from_millis(2)
            };
            let look_at = changes_at.into_iter().chain(idle_at).map(instant_of).fold(final_at, Instant::min);
            let changed = tokio::select! {
                biased;
                _ = self.is_ending.wait_for(|is_ending| *is_ending) => return Ok(report),
                changed = read::next(call, question, &look) => Some(changed?),
                () = sleep_until(look_at) => None,
            };
            read_at = Instant::now();
            look = match changed {
                Some(changed) => changed,
                None => match timeout(
                    call.deadline.saturating_duration_since(read_at) + LAST_LOOK,
                    read::now(call, question),
                )
                .await
                {
                    Ok(look) => look?,
                    Err(_) => return Ok(report),
                },
            };
        }
    }

    fn show(&self, report: &Report, shown: &mut Gist) {
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) =
            report.unfinished().map(|unfinished| unfinished.phase);
        let _ = self.looks.as_ref().map(|looks| looks.send((self.position, report.clone())));
        if self.call.progress.is_none() {
            return;
        }
        let gist = report.unfinished().map(|one| {
            (
                one.phase,
                one.needs,
                one.about.run_id.clone(),
                one.about.message_count,
                one.about.last_message.clone(),
                one.activity.clone(),
            )
        });
        if std::mem::replace(shown, gist) != *shown {
            report_progress(self.call, self.position, report);
        }
    }
}

fn standing(call: &Call, look: &Look, grace: &mut RestartGrace, read_at: Instant, now: Time) -> Standing {
    let until_deadline = |report| Standing { report, final_at: call.deadline, meanwhile: None, changes_at: None };
    let Look { session, evidence: Some(evidence) } = look else {
        return until_deadline(Report::awaited(look.session.key.clone(), Some(&look.session)));
    };
    let verdict = verdict::judge(evidence, now);
    let report = Report::new(session, evidence, &verdict);
    match verdict {
        Verdict::Closed { .. } => Standing { final_at: read_at, ..until_deadline(report) },
        Verdict::Unfinished { until, .. } => {
            *grace = RestartGrace::default();
            Standing { changes_at: until, ..until_deadline(report) }
        }
        Verdict::Lost { phase, .. } => {
            let in_doubt = Report::in_doubt(session, evidence, phase);
            match grace.ends_at(evidence.gateway, read_at, call.deadline) {
                Some(final_at) => Standing { report, final_at, meanwhile: Some(in_doubt), changes_at: None },
                None => until_deadline(in_doubt),
            }
        }
    }
}

fn vanished(call: &Call, key: &SessionKey, since: Instant) -> Standing {
    let folder = call.home.state_dir.display();
    let hint = Some(format!("The session has been removed from {folder}, and left no record of how it ended."));
    let report = Report::NotFound { session_key: key.to_string(), files_found: 0, hint };
    let meanwhile = Some(Report::awaited(key.clone(), None));
    Standing { report, final_at: (since + GRACE).min(call.deadline), meanwhile, changes_at: None }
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

pub fn report_progress(call: &Call, position: usize, report: &Report) {
    let Some(progress) = &call.progress else { return };
    let mut report = report.clone();
    // Progress does not wait to ask the host which relatives the caller may see.
    if !matches!(call.access, Access::Everything) {
        report.about_mut().into_iter().for_each(|about| about.parent = None);
        if let Report::Closed(closed) = &mut report {
            closed.pending_children.clear();
        }
    }
    progress(position, report);
}

pub async fn with_artifacts(call: &Call, mut report: Report) -> Result<Report> {
    /// Ends the walk when the call is dropped.
    struct Wanted(Arc<AtomicBool>);
    impl Drop for Wanted {
        fn drop(&mut self) {
            self.0.store(false, Ordering::Relaxed);
        }
    }
    if let (Report::Closed(closed), false) = (&mut report, call.terms.artifacts.is_empty()) {
        let wanted = Wanted(Arc::new(AtomicBool::new(true)));
        let (globs, run, is_wanted) = (call.terms.artifacts.clone(), closed.about.clone(), wanted.0.clone());
        let collected = tokio::task::spawn_blocking(move || artifacts::collect(&globs, &run, &is_wanted)).await;
        closed.artifacts = Some(collected.map_err(|error| Error::Internal(error.to_string()))??);
    }
    Ok(report)
}
