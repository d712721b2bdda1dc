//! The hints that depend on who is calling. A report's own hint says only what is true for any caller.

use serde_json::Value;

use super::draft::{Draft, advise, text};
use super::{CallSite, orphans};
use crate::report::hints::WAIT_AGAIN;
use crate::report::{Reply, Report, WokeFor};

const MESSAGE: &str =
    "Someone has written to you: deal with that first. Your children are still at work, so do not respawn them.";
const IDLE: &str = "A child has done nothing for max_idle_seconds: see its activity, then wait again or stop it.";
const WILL_WAKE: &str = "If you end your turn, you will be woken when they finish.";
const WILL_NOT_WAKE: &str = "Nothing will wake you if you end your turn.";
const ANNOUNCED: &str = "OpenClaw will also announce these answers to you. If your user has had them by then, reply NO_REPLY. Spawn with expectsCompletionMessage: false to avoid this.";

pub fn add(draft: &mut Draft, reply: &Reply, gateway: Option<&CallSite>) {
    if draft.group.is_some() {
        say_once(draft);
    }
    let woke_for = reply.woke_for();
    // The host will not announce the end of a quiet child.
    let has_quiet = gateway.is_some_and(|gateway| orphans::quiet_children(reply, &gateway.caller).next().is_some());
    let top = draft.top();
    match woke_for {
        Some(WokeFor::Message) => drop(top.insert("hint".into(), MESSAGE.into())),
        Some(WokeFor::Idle) => advise(top, IDLE),
        _ => {}
    }
    let Some(gateway) = gateway else { return };
    let has_waited = reply.reports().iter().filter_map(Report::about).any(|about| about.waited_seconds.is_some());
    // After a plain timeout the model should wait again, and must not be tempted to end its turn.
    match (has_quiet && has_waited, gateway.will_wake(), woke_for) {
        (false, ..) | (_, _, Some(WokeFor::Queued)) | (_, true, None) => {}
        (_, true, _) => advise(top, WILL_WAKE),
        (_, false, _) => advise(top, WILL_NOT_WAKE),
    }
    let will_be_announced = |report: &Report| {
        let Report::Closed(one) = report else { return false };
        one.page.is_some() && one.about.announces && one.about.parent.as_ref() == Some(&gateway.caller)
    };
    if reply.reports().iter().any(will_be_announced) {
        advise(top, ANNOUNCED);
    }
}

/// Moves to the group what each of its reports would say alike.
fn say_once(draft: &mut Draft) {
    let mut waited = None;
    for entry in &mut draft.entries {
        // The group keeps the time: the host's loop detection would take two identical replies for a stuck model.
        waited = entry.fields.shift_remove("waited_seconds").or(waited);
        let Some(state) = text(&entry.fields, "hint").and_then(|hint| hint.strip_suffix(WAIT_AGAIN)) else { continue };
        // The group says to wait again, and `phase` gives the state. A further sentence or a remark stays.
        let rest = state.contains(['.', '(']).then(|| format!("{}.", state.trim_end_matches([':', ' '])));
        entry.fields.insert("hint".into(), rest.map_or(Value::Null, Value::from));
    }
    draft.top().extend(waited.map(|waited| ("waited_seconds".into(), waited)));
}
