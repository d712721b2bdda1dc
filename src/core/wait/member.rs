//! Follows one target until it is settled, and decides how long bad news gets to turn out wrong.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Call;
use super::loss::Suspicion;
use super::resolve::Resolution;
use crate::engine::{Question, Reading};
use crate::facts::{Facts, Listing, Pin};
use crate::key::SessionKey;
use crate::report::{Report, artifacts};
use crate::stores::FactsQuestion;
use crate::target::Target;
use crate::time::Time;
use crate::verdict::{self, Focus, State, Verdict};
use crate::{Error, Result};

/// For a record to appear, or a store to become readable.
const GRACE: Duration = Duration::from_secs(5);
/// Even a check reads a half-written file again, and makes sure that a dead gateway has stopped writing.
pub(super) const SECOND_LOOK: Duration = Duration::from_millis(300);
const RETRY_EVERY: Duration = Duration::from_millis(100);

pub enum Subject {
    Named(Target),
    Known(SessionKey),
}

/// What to say of a target if the call has to end now.
#[derive(Default)]
pub struct Slot(Mutex<Option<Result<Report>>>);

impl Slot {
    pub fn with<T>(&self, use_it: impl FnOnce(&mut Option<Result<Report>>) -> T) -> T {
        use_it(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub struct Member<'a> {
    pub call: &'a Call,
    pub position: usize,
    pub slot: &'a Slot,
    pub first_word: &'a Notify,
}

impl Member<'_> {
    pub async fn settle(&self, subject: &Subject) -> Result<Report> {
        let (key, pin) = match subject {
            Subject::Known(key) => (key.clone(), None),
            Subject::Named(target) => match Box::pin(self.find(target)).await? {
                Ok(session) => session,
                Err(report) => return Ok(report),
            },
        };
        let mut report = self.follow(&FactsQuestion { home: self.call.home.clone(), key, pin }).await?;
        if let (Report::Closed(closed), false) = (&mut report, self.call.artifacts.is_empty()) {
            let (globs, run) = (self.call.artifacts.clone(), closed.about.clone());
            let collected = tokio::task::spawn_blocking(move || artifacts::collect(&globs, &run)).await;
            closed.artifacts = Some(collected.map_err(|error| Error::Internal(error.to_string()))??);
        }
        Ok(report)
    }

    /// The session, or else the report that says why there is none.
    async fn find(&self, target: &Target) -> Result<Result<(SessionKey, Option<Pin>), Report>> {
        let call = self.call;
        let appears_by = if call.after.is_some() { call.deadline } else { call.deadline.min(call.began + GRACE) };
        let mut failing_since = None;
        loop {
            let is_last_look = Instant::now() >= appears_by;
            match call.resolve(target, !is_last_look).await {
                Ok(Resolution::One(found)) => return Ok(Ok((found.listing.key, found.pin))),
                Ok(Resolution::Ambiguous(report)) => return Ok(Err(report)),
                Ok(Resolution::Nothing(..)) if is_last_look => return Ok(Err(call.not_found(target))),
                Ok(Resolution::Nothing(question, reading)) => {
                    failing_since = None;
                    // A loose match is taken at the last look, so the call must not end on "not found" before that.
                    if let Ok(Resolution::Nothing(..)) = call.resolve(target, false).await {
                        self.note(Ok(call.not_found(target)));
                    }
                    let _ = timeout_at(appears_by, call.engine.next(&question, &reading, call.poll)).await;
                }
                Err(error) => self.sit_out(error, &mut failing_since).await?,
            }
        }
    }

    async fn follow(&self, question: &FactsQuestion) -> Result<Report> {
        let call = self.call;
        let (mut failing_since, mut missing_since, mut loss) = (None, None, Suspicion::default());
        let (mut read_at, mut reading) = (Instant::now(), call.read(question).await);
        // A hold may expire only against facts that were read after it did.
        let mut now = Time::now() - read_at.elapsed();
        loop {
            let facts = match &reading.answer {
                Ok(facts) => facts,
                Err(error) => {
                    self.sit_out(error.clone(), &mut failing_since).await?;
                    (read_at, now, reading) = (Instant::now(), Time::now(), call.read(question).await);
                    continue;
                }
            };
            failing_since = None;
            let verdict = verdict::judge(facts, Focus { pin: question.pin.as_ref(), after: call.after }, now);
            let (report, final_at, look_at) = match &verdict {
                // An upgrade moves a session from one store to another.
                None => {
                    (vanished(call, facts), (*missing_since.get_or_insert(read_at) + GRACE).min(call.deadline), None)
                }
                Some(verdict) => {
                    missing_since = None;
                    self.weigh(facts, verdict, &mut loss, read_at)
                }
            };
            if read_at >= final_at {
                return Ok(report);
            }
            let provisional = match verdict.as_ref().map(|verdict| (verdict, &verdict.state)) {
                Some((verdict, State::Lost { phase, .. })) => Report::at_work(facts, verdict, *phase),
                _ => report,
            };
            Box::pin(self.tell(provisional)).await?;
            (read_at, now, reading) =
                self.next(question, &reading, look_at.map_or(final_at, |at| at.min(final_at))).await;
        }
    }

    /// The report, from when it is final, and when to look again even if nothing changes.
    fn weigh(
        &self,
        facts: &Facts,
        verdict: &Verdict,
        loss: &mut Suspicion,
        read_at: Instant,
    ) -> (Report, Instant, Option<Instant>) {
        let (report, deadline) = (Report::new(facts, verdict), self.call.deadline);
        match &verdict.state {
            State::Closed { .. } => (report, read_at, None),
            State::Unfinished { until, .. } => {
                *loss = Suspicion::default();
                let hold_ends = |until: Time| Instant::now() + until.since(Time::now()) + Duration::from_millis(2);
                (report, deadline, until.map(hold_ends))
            }
            State::Lost { phase, .. } => match loss.believed_at(facts.gateway, read_at, deadline) {
                Some(believed_at) => (report, believed_at, None),
                None => (Report::at_work(facts, verdict, *phase), deadline, None),
            },
        }
    }

    /// The next reading, with when it was asked for by both clocks: as soon as it changes, or at `latest`.
    async fn next<Q: Question>(
        &self,
        question: &Q,
        previous: &Arc<Reading<Q>>,
        latest: Instant,
    ) -> (Instant, Time, Arc<Reading<Q>>) {
        let changed = timeout_at(latest, self.call.engine.next(question, previous, self.call.poll)).await;
        let (read_at, now) = (Instant::now(), Time::now());
        (read_at, now, if let Ok(reading) = changed { reading } else { self.call.read(question).await })
    }

    /// Pauses before another try, or gives the error back once it has lasted too long.
    async fn sit_out(&self, error: Error, failing_since: &mut Option<Instant>) -> Result<()> {
        let since = *failing_since.get_or_insert_with(Instant::now);
        let give_up_at = (since + GRACE).min(self.call.deadline).max(self.call.began + SECOND_LOOK);
        if !error.may_pass() || Instant::now() >= give_up_at {
            return Err(error);
        }
        self.note(Err(error));
        // A file that was half written is whole a moment later.
        let pause = since.elapsed().clamp(Duration::from_millis(2), RETRY_EVERY);
        sleep_until((Instant::now() + pause).min(give_up_at)).await;
        Ok(())
    }

    async fn tell(&self, report: Report) -> Result<()> {
        let gist = |report: &Report| {
            report.unfinished().map(|one| {
                (one.phase, one.about.run_id.clone(), one.about.message_count, one.about.last_message.clone())
            })
        };
        if self.call.progress.is_some()
            && self.slot.with(|slot| slot.as_ref().and_then(|told| gist(told.as_ref().ok()?))) != gist(&report)
        {
            self.call.report_progress(self.position, report.clone()).await?;
        }
        self.note(Ok(report));
        Ok(())
    }

    fn note(&self, provisional: Result<Report>) {
        if self.slot.with(|slot| slot.replace(provisional)).is_none() {
            self.first_word.notify_one();
        }
    }
}

fn vanished(call: &Call, facts: &Facts) -> Report {
    let hint = format!(
        "The session has been removed from {}, and left no record of how it ended.",
        call.home.state_dir.display()
    );
    Report::NotFound { session_key: facts.key.to_string(), files_found: 0, hint: Some(hint) }
}

impl Call {
    /// One look at a session's newest run, with no grace for anything.
    pub(super) async fn look_once(&self, listing: &Listing) -> Result<Option<(Verdict, Report)>> {
        let now = Time::now();
        let reading = self.read(&FactsQuestion { home: self.home.clone(), key: listing.key.clone(), pin: None }).await;
        let facts = reading.answer.as_ref().map_err(Clone::clone)?;
        Ok(verdict::judge(facts, Focus::default(), now).map(|verdict| {
            let report = Report::new(facts, &verdict);
            (verdict, report)
        }))
    }

    pub(super) async fn report_progress(&self, position: usize, report: Report) -> Result<()> {
        let Some(progress) = &self.progress else { return Ok(()) };
        let mut reports = [report];
        Box::pin(self.present(&mut reports)).await?;
        let [report] = reports;
        progress(position, report);
        Ok(())
    }
}
