//! Follows one target until its run is over, it needs the caller, or the call ends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::decision::{Decision, Judge};
use super::read::{self, GRACE};
use super::resolve::{self, Resolution};
use super::{Access, Call};
use crate::key::RunId;
use crate::look::{LookQuestion, RunAddress};
use crate::report::{Needs, Report, artifacts};
use crate::targets::Target;
use crate::verdict::Phase;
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

/// The fields of a report whose change counts as progress.
type Shown = Option<(Phase, Option<Needs>, Option<RunId>, usize, Option<String>, Option<String>)>;

/// Gives a member's position and its last report.
pub type Settling<'a> = BoxFuture<'a, (usize, Result<Report>)>;

impl<'a> Member<'a> {
    pub fn settle(mut self, subject: Subject) -> Settling<'a> {
        Box::pin(async move {
            let address = match subject {
                Subject::Known(address) => address,
                Subject::Named(ref target) => match Box::pin(self.find(target)).await {
                    Ok(Ok(address)) => address,
                    Ok(Err(report)) => return (self.position, Ok(report)),
                    Err(error) => return (self.position, Err(error)),
                },
            };
            let question = LookQuestion { home: self.call.home.clone(), address };
            let report = self.follow(&question).await;
            *self.phase.lock().unwrap_or_else(PoisonError::into_inner) = None;
            (self.position, Box::pin(async { with_artifacts(self.call, *report?).await }).await)
        })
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

    /// Reports are boxed here, as each sleeping wait would otherwise carry room for several.
    async fn follow(&mut self, question: &LookQuestion) -> Result<Box<Report>> {
        let call = self.call;
        let (mut judge, mut shown) = (Judge::new(call, &question.address.key), None);
        let (mut read_at, mut look) = (Instant::now(), read::now(call, question).await?);
        loop {
            let (report, look_at) = match judge.decide(&look, read_at) {
                Decision::Return(report) => return Ok(report),
                Decision::WaitUntil(look_at, report) => (report, look_at),
            };
            self.show(&report, &mut shown);
            let changed = tokio::select! {
                biased;
                _ = self.is_ending.wait_for(|is_ending| *is_ending) => return Ok(report),
                changed = read::next(call, question, &look) => Some(changed?),
                () = sleep_until(look_at) => None,
            };
            read_at = Instant::now();
            look = match changed {
                Some(changed) => changed,
                None => match timeout_at(call.deadline.max(read_at) + LAST_LOOK, read::now(call, question)).await {
                    Ok(look) => look?,
                    Err(_) => return Ok(report),
                },
            };
        }
    }

    fn show(&self, report: &Report, shown: &mut Shown) {
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) =
            report.unfinished().map(|unfinished| unfinished.phase);
        let _ = self.looks.as_ref().map(|looks| looks.send((self.position, report.clone())));
        if self.call.progress.is_none() {
            return;
        }
        let current = report.unfinished().map(|one| {
            (
                one.phase,
                one.needs,
                one.about.run_id.clone(),
                one.about.message_count,
                one.about.last_message.clone(),
                one.activity.clone(),
            )
        });
        if std::mem::replace(shown, current) != *shown {
            report_progress(self.call, self.position, report);
        }
    }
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
