//! What a tracker needs to know of a run before it takes it up.

use super::{Call, member, read};
use crate::Result;
use crate::look::{Look, LookQuestion, RunAddress, RunName};
use crate::report::Report;
use crate::time::Time;
use crate::verdict::{self, Phase, Verdict};

#[derive(Default)]
pub struct FirstLook {
    pub name: Option<RunName>,
    pub has_started: bool,
    pub is_at_work: bool,
    /// Set if the run has already closed, or could not be read.
    pub result: Option<Result<Report>>,
}

pub async fn first_look(call: &Call, address: RunAddress) -> (RunAddress, FirstLook) {
    let read_at = Time::now();
    let look = match read::now(call, &LookQuestion { home: call.home.clone(), address: address.clone() }).await {
        Ok(look) => look,
        Err(error) => return (address, FirstLook { result: Some(Err(error)), ..FirstLook::default() }),
    };
    let Some(Look { session, evidence: Some(evidence) }) = &*look else { return (address, FirstLook::default()) };
    let (name, verdict) = (RunName::of(&evidence.run), verdict::judge(evidence, read_at));
    let is_at_work = matches!(verdict, Verdict::Unfinished { .. });
    let (has_started, result) = match verdict {
        Verdict::Closed { .. } => {
            (true, Some(member::with_artifacts(call, Report::new(session, evidence, &verdict)).await))
        }
        Verdict::Unfinished { phase, .. } | Verdict::Lost { phase, .. } => (phase != Phase::Queued, None),
    };
    (address, FirstLook { name: Some(name), has_started, is_at_work, result })
}
