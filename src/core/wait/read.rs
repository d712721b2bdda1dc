//! How a call reads: every read has a time limit, and the same rule for trying again.

use std::ops::Deref;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use super::Call;
use crate::engine::{Cadence, Question, ReadingOf};
use crate::look::{Look, LookQuestion, RunAddress, SearchQuestion};
use crate::report::Report;
use crate::stores::Search;
use crate::time::Time;
use crate::{Error, Result, verdict};

/// How long a wait allows for a session to appear, or for a store to become readable.
pub const GRACE: Duration = Duration::from_secs(5);
/// Even a check may take this long, to read a half-written file again or to see that a dead gateway writes no more.
pub const SECOND_LOOK: Duration = Duration::from_millis(300);
const RETRY_EVERY: Duration = Duration::from_millis(100);
/// How long a read may take on a stalled disk, even past the call's deadline.
const SLOWEST_READ: Duration = Duration::from_secs(15);
/// Followed scans get one part in this many of the time. With the file events between them, that is 1/80.
const SCAN_SHARE: u32 = 120;
/// Stores date their rows a little before they write them.
pub const WRITTEN_WITHIN: Duration = Duration::from_mins(1);
/// Bounds the answers that are in memory at once.
pub const LOOKS_AT_ONCE: usize = 64;

/// A reading that is no error.
pub struct Answered<Q: Question>(ReadingOf<Q>);

impl<Q: Question> Answered<Q> {
    fn new(reading: ReadingOf<Q>) -> Result<Self> {
        reading.answer.as_ref().map_err(Clone::clone)?;
        Ok(Self(reading))
    }

    pub fn read_at(&self) -> Time {
        self.0.began_at
    }
}

impl<Q: Question> Clone for Answered<Q> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Q: Question> Deref for Answered<Q> {
    type Target = Q::Answer;
    fn deref(&self) -> &Q::Answer {
        self.0.answer.as_ref().expect("it was checked when it was made")
    }
}

/// Tries again for as long as a failure may only be a store that is busy, half written or half migrated.
pub async fn retrying<T, Attempt: Future<Output = Result<T>>>(call: &Call, attempt: impl Fn() -> Attempt) -> Result<T> {
    let began = Instant::now();
    let give_up_at = (began + GRACE).min(call.deadline).max(call.began + SECOND_LOOK);
    loop {
        match attempt().await {
            Err(error) if error.may_pass() && Instant::now() < give_up_at => {
                // A file that was half written is whole a moment later.
                let pause = began.elapsed().clamp(Duration::from_millis(2), RETRY_EVERY);
                sleep_until((Instant::now() + pause).min(give_up_at)).await;
            }
            result => return result,
        }
    }
}

/// One attempt.
pub async fn once<Q: Question>(call: &Call, question: &Q) -> Result<Answered<Q>> {
    let reading = timeout_at(call.deadline.max(Instant::now() + SLOWEST_READ), call.engine.read(question)).await;
    Answered::new(reading.map_err(|_| Error::Slow { path: call.home.state_dir.clone() })?)
}

/// The present answer, with retries.
pub async fn now<Q: Question>(call: &Call, question: &Q) -> Result<Answered<Q>> {
    // Boxed, so that a wait does not carry room for it while it sleeps.
    Box::pin(retrying(call, || once(call, question))).await
}

/// The first answer that differs from `previous`.
pub async fn next<Q: Question>(call: &Call, question: &Q, previous: &Answered<Q>) -> Result<Answered<Q>> {
    next_resting(call, question, previous, |cost| cost * SCAN_SHARE).await
}

/// Like `next`, with another rest between scans.
pub async fn next_resting<Q: Question>(
    call: &Call,
    question: &Q,
    previous: &Answered<Q>,
    rest_after_scan: fn(Duration) -> Duration,
) -> Result<Answered<Q>> {
    let cadence = Cadence { poll: call.terms.poll, rest_after_scan };
    match Answered::new(call.engine.next(question, &previous.0, cadence).await) {
        Err(error) if error.may_pass() => now(call, question).await,
        answered => answered,
    }
}

pub fn search(call: &Call, search: Search, agent: Option<String>) -> SearchQuestion {
    SearchQuestion { home: call.home.clone(), search, agent }
}

/// Like `now`, and a store that all agents share must be among those that were searched.
pub async fn sessions(call: &Call, question: &SearchQuestion) -> Result<Answered<SearchQuestion>> {
    retrying(call, || async {
        let found = once(call, question).await?;
        found.check_shared_stores()?;
        Ok(found)
    })
    .await
}

/// One look at a run, with no grace for a gateway that is gone. `None` if there is no such session.
pub async fn report(call: &Call, address: RunAddress) -> Result<Option<Report>> {
    let answered = now(call, &LookQuestion { home: call.home.clone(), address }).await?;
    Ok(answered.as_ref().map(|Look { session, evidence }| match evidence {
        Some(evidence) => Report::new(session, evidence, &verdict::judge(evidence, answered.read_at())),
        None => Report::awaited(session.key.clone(), Some(session)),
    }))
}

/// Like `report`, with an error as a report too.
pub async fn report_or_error(call: &Call, address: RunAddress) -> Option<Report> {
    let key = address.key.clone();
    report(call, address).await.unwrap_or_else(|error| Some(Report::of_error(&key, &error)))
}
