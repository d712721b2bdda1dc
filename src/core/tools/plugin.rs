//! A call of one of the plugin's tools, from a session's turn.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::arguments::Arguments;
use super::draft::Draft;
use super::fit::{FittedReply, Fitter};
use super::notation::Notation;
use super::{CallSite, advice, orphans, queue_advice, redact, tidy};
use crate::Result;
use crate::key::SessionKey;
use crate::parse::parse;
use crate::report::WokeFor;
use crate::time::Seconds;
use crate::wait::options::Mode;
use crate::wait::{self, CallSetup};

/// The longest to wait for the spawns and sends in the same model message. A send may block for longer, but has sent
/// its message by then.
const SIBLINGS_AT_MOST: Duration = Duration::from_mins(2);
/// How far a call may overrun its `timeoutSeconds`, counted from its start. Codex aborts it at 30 s.
const PAST_CODEX_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Serialize)]
pub struct ToolReply {
    plain: FittedReply,
    /// For a gateway whose masking would change `plain`: see [`super::notation`].
    escaped: Option<FittedReply>,
    /// The children to wait for if the caller ends its turn.
    left: Vec<SessionKey>,
}

/// The host still has to mask the secrets in an error's message.
pub async fn call_in(gateway: &CallSite, mode: Mode, arguments: Value, mut setup: CallSetup) -> Result<ToolReply> {
    let arguments: Arguments = parse(tidy(arguments, false))?;
    setup.longest = wait_for_siblings(gateway, arguments.codex_timeout).await?;
    setup.interrupt = setup.interrupt.filter(|_| gateway.harness.can_be_steered());
    let for_own_run = CallSetup::new(setup.engine.clone(), setup.home.clone());
    let options = arguments.options(&gateway.config)?;
    let targets = arguments.targets(&options)?;
    let reply = wait::run(&options.call(setup, mode)?, targets).await?;

    let (mut draft, offset) = (Draft::new(&reply)?, arguments.result_offset.unwrap_or(0));
    advice::add(&mut draft, &reply, Some(gateway));
    if reply.woke_for() == Some(WokeFor::Queued) {
        draft.top().insert("hint".into(), queue_advice::advice(gateway, &reply, for_own_run).await.into());
    }
    redact::secrets(&mut draft, &*gateway.host, offset > 0).await?;
    let write = |notation| Fitter { room: gateway.harness.room(), notation, offset }.fit(&draft);
    let waits_for_orphans = mode == Mode::Wait && gateway.will_wake();
    let left = orphans::quiet_children(&reply, &gateway.caller).filter(|_| waits_for_orphans).cloned().collect();
    Ok(ToolReply { plain: write(Notation::Plain)?, escaped: write(Notation::Escaped).ok(), left })
}

/// Waits for the spawns and sends in the same model message, and gives how long the call may last after that.
async fn wait_for_siblings(gateway: &CallSite, codex_timeout: Option<Seconds>) -> Result<Duration> {
    let (began, longest) = (Instant::now(), gateway.harness.time_limit().longest_call(codex_timeout));
    timeout(SIBLINGS_AT_MOST.min(longest / 2), gateway.host.siblings()).await.unwrap_or(Ok(()))?;
    let asked = codex_timeout.filter(|asked| !asked.0.is_zero()).map_or(longest, |asked| asked.0.min(longest));
    let spent = Duration::from_secs(began.elapsed().as_secs());
    Ok((asked + PAST_CODEX_TIMEOUT).min(longest).saturating_sub(spent))
}
