//! Advice to a sub-agent whose children stay queued, perhaps for the concurrency slot that it holds while it waits.

use super::{CallSite, orphans};
use crate::report::Reply;
use crate::wait::options::{Mode, Options};
use crate::wait::{self, CallSetup, Targets};

const QUEUED: &str = "Still queued, perhaps for the slot that you hold while you wait, so do not respawn.";
const YIELD: &str = "To free it, call sessions_yield.";
/// If no child's end will be announced, the host refuses a yield, or else never ends it. A further child that is
/// announced queues behind the others, so they have all started by the time that it wakes the caller.
const SPAWN_AND_YIELD: &str = "To free it, spawn one more child with the task \"Reply OK\" and without expectsCompletionMessage, then call sessions_yield. When it wakes you, call sessions_wait again.";
const CANNOT_YIELD: &str = "Do not yield: this gateway would never resume you. Wait again in case another sub-agent ends, or end your turn, which lets them start, and give their keys in your answer.";

pub async fn advice(gateway: &CallSite, reply: &Reply, setup: CallSetup) -> String {
    let how = if !gateway.harness.resumes_quiet_children() && !is_announced(gateway, setup).await {
        CANNOT_YIELD
    } else if orphans::quiet_children(reply, &gateway.caller).next().is_some() {
        SPAWN_AND_YIELD
    } else {
        YIELD
    };
    format!("{QUEUED} {how}")
}

/// Whether the host will announce the caller's own end.
async fn is_announced(gateway: &CallSite, setup: CallSetup) -> bool {
    let options = Options::default();
    let look = async {
        let own = Targets::One(options.target(&gateway.caller, "caller")?);
        wait::run(&options.call(setup, Mode::Check)?, own).await
    };
    look.await.is_ok_and(|reply| reply.reports().iter().any(|own| own.about().is_some_and(|about| about.announces)))
}
