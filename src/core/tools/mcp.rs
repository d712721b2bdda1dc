//! The two tools as the MCP server offers them. MCP does not say who is calling, so nobody has "own children".

use std::time::Duration;

use serde_json::{Value, json};

use super::arguments::Arguments;
use super::bookmark::Bookmark;
use super::config::Config;
use super::definitions::Tool;
use super::draft::Draft;
use super::fit::Fitter;
use super::notation::Notation;
use super::room::Room;
pub use super::schema::output_schema;
use super::{advice, tidy};
use crate::parse::parse;
use crate::report::{Group, Reply};
use crate::time::Time;
use crate::wait::options::{Mode, Options};
use crate::wait::{self, Access, Call, CallSetup, Filter, Targets};
use crate::{Error, Result, limits};

/// Less than OpenClaw's least cap on a tool's text, because its MCP client puts a wrapper around a reply.
const MCP_TEXT: usize = 15_800;
/// How far back a listing goes, unless `after` says.
const LISTED: Duration = Duration::from_hours(24);

/// `all_sessions`: the server shows every session, and not only the children whose id the caller knows.
pub fn definitions(all_sessions: bool, longest: Duration) -> [Tool; 2] {
    let (what, names) = if all_sessions {
        ("OpenClaw sessions", "its session key, run id or label, or a cron job's name")
    } else {
        ("child agents of OpenClaw", "the childSessionKey or runId that sessions_spawn returned")
    };
    let listing = if all_sessions { " With no target it lists the sessions of the last 24 hours." } else { "" };
    let [mut wait, mut check] = super::definitions();
    wait.description = format!(
        "Wait for {what}, and get how each ended and its whole answer. Use this instead of sleeping or polling. \
        Always name each, by {names}. Returns JSON. status \"closed\": read outcome (ok, failed, timed_out, cancelled, \
        lost, unknown), then result or error. \"timeout\": still at work, so call this again; a call lasts {} s at most. \
        woke_for: it returned early, as one needs an answer or an approval.",
        longest.as_secs()
    )
    .into();
    check.description = format!(
        "Look at {what} without waiting. Name each by {names}.{listing} Returns JSON: status \"running\" with what each \
        is doing, or \"closed\" with outcome and result. It also reads on in a long result. To wait, call sessions_wait."
    )
    .into();
    [wait, check].map(|mut tool| {
        let properties = &mut tool.parameters["properties"];
        properties["session_key"]["description"] = format!("One target: {names}.").into();
        properties["session_keys"]["description"] = "Several targets, up to 50.".into();
        if let Some(timeout) = properties.get_mut("timeout_seconds") {
            timeout["description"] = format!("The longest to wait, up to {}.", longest.as_secs()).into();
        }
        if all_sessions {
            let description = "Count only a run that starts after this: now, 8h (ago), or an RFC 3339 time.";
            properties["after"] = json!({ "type": "string", "description": description });
        }
        tool
    })
}

/// Gives the reply as JSON text, and the news ids of the needs that it woke for.
pub async fn call(mode: Mode, arguments: Value, setup: CallSetup) -> Result<(String, Vec<String>)> {
    let (mut arguments, sees_all) = (tidy(arguments, false), matches!(setup.access, Access::Everything));
    let bookmark = Bookmark::new(setup.home.state_dir.clone(), None, arguments.clone());
    let after = arguments.as_object_mut().filter(|_| sees_all).and_then(|arguments| arguments.shift_remove("after"));
    let after = after.map(|typed| Time::typed(typed.as_str().unwrap_or_default())).transpose();
    let after = after.map_err(|reason| Error::bad_argument("after", reason))?;
    let arguments: Arguments = parse(arguments)?;
    let options = Options { after, ..arguments.options(&Config::default())? };
    let (targets, call) = (arguments.targets(&options)?, options.call(setup, mode)?);
    let (mut wakes, offset) = (Vec::new(), arguments.result_offset.unwrap_or(0));
    let read = async {
        let reply = match targets {
            Targets::OwnChildren if sees_all && mode == Mode::Check => list(&call, after).await?,
            targets => wait::run(&call, targets).await?,
        };
        wakes.extend(reply.wakes());
        let mut draft = Draft::new(&reply)?;
        advice::add(&mut draft, &reply, None);
        Ok(draft)
    };
    let draft = bookmark.open(offset, read).await?;
    let text = Fitter { room: Room::in_any_harness(MCP_TEXT), notation: Notation::Plain, offset }.fit(&draft)?.text;
    Ok((text, wakes))
}

async fn list(call: &Call, after: Option<Time>) -> Result<Reply> {
    let filter = Filter { since: Some(after.unwrap_or_else(|| Time::now() - LISTED)), ..Filter::default() };
    let mut sessions: Vec<_> = wait::list(call, &filter).await?.into_iter().flatten().map(|one| one.report).collect();
    // What is at work comes first, so that it is never left out for what has ended.
    sessions.sort_by_key(|report| report.unfinished().is_none());
    let left_out = sessions.split_off(sessions.len().min(limits::TOOL_TARGETS)).len();
    let hint = (left_out > 0).then(|| format!("{left_out} older sessions are left out. Name one by its key or label."));
    Ok(Reply::Group(Group { hint, ..Group::of(sessions) }))
}
