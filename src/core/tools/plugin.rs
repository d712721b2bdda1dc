//! A call of one of the plugin's tools, from a session's turn.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::arguments::Arguments;
use super::bookmark::Bookmark;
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
    let arguments = tidy(arguments, false);
    let bookmark = Bookmark::new(setup.home.state_dir.clone(), Some(gateway.caller.clone()), arguments.clone());
    let arguments: Arguments = parse(arguments)?;
    setup.longest = wait_for_siblings(gateway, arguments.codex_timeout).await?;
    setup.interrupt = setup.interrupt.filter(|_| gateway.harness.can_be_steered());
    let for_own_run = CallSetup::new(setup.engine.clone(), setup.home.clone());
    let options = arguments.options(&gateway.config)?;
    let (targets, call) = (arguments.targets(&options)?, options.call(setup, mode)?);
    let (mut left, offset) = (Vec::new(), arguments.result_offset.unwrap_or(0));
    let read = async {
        let reply = wait::run(&call, targets).await?;
        let mut draft = Draft::new(&reply)?;
        advice::add(&mut draft, &reply, Some(gateway));
        if reply.woke_for() == Some(WokeFor::Queued) {
            draft.top().insert("hint".into(), queue_advice::advice(gateway, &reply, for_own_run).await.into());
        }
        redact::secrets(&mut draft, &*gateway.host).await?;
        if mode == Mode::Wait && gateway.will_wake() {
            left.extend(orphans::quiet_children(&reply, &gateway.caller).cloned());
        }
        Ok(draft)
    };
    let draft = bookmark.open(offset, read).await?;
    let write = |notation| Fitter { room: gateway.harness.room(), notation, offset }.fit(&draft);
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
