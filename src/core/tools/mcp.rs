//! The two tools as the MCP server offers them. MCP does not say who is calling, so nobody has "own children".

use std::time::Duration;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::arguments::{Arguments, tidy};
use super::draft::Draft;
use super::fit::Fit;
use super::notation::Notation;
use super::room::Room;
use super::time_limit::TimeLimit;
use super::{Config, Tool, advice, definitions as plugin_tools, options};
use crate::parse::parse;
use crate::report::{Group, Reply, Report};
use crate::time::Time;
use crate::wait::options::{Mode, Options};
use crate::wait::{self, Access, Call, CallSetup, Filter, Targets};
use crate::{Error, Result, limits};

/// An MCP client may put a wrapper around a reply, and OpenClaw's does.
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
    let [mut wait, mut check] = plugin_tools();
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

/// One flat object, as MCP wants: the fields of every report and of a group. A reply leaves out what it can.
pub fn output_schema() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().for_serialize().with(|settings| settings.inline_subschemas = true);
    let mut generator = settings.into_generator();
    let (report, group) =
        (generator.root_schema_for::<Report>().to_value(), generator.root_schema_for::<Group>().to_value());
    let fields_of = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let mut fields: Map<_, _> = report["oneOf"].as_array().into_iter().flatten().flat_map(fields_of).collect();
    let statuses =
        report["oneOf"].as_array().into_iter().flatten().map(|one| one["properties"]["status"]["const"].clone());
    fields.insert("status".into(), json!({ "type": "string", "enum": statuses.collect::<Vec<_>>() }));
    fields.shift_remove("structured");
    let object = |fields: &Map<_, _>| json!({ "type": "object", "properties": fields, "required": ["status"] });
    let sessions = json!({ "type": "array", "items": object(&fields) });
    fields.extend([("sessions".into(), sessions), ("pending".into(), group["properties"]["pending"].clone())]);
    let mut schema = object(&fields);
    keep_standard_keywords(&mut schema);
    if let Value::Object(schema) = schema { schema } else { Map::new() }
}

/// A strict validator refuses a format or a keyword that it does not know.
fn keep_standard_keywords(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.retain(|name, _| !matches!(&**name, "format" | "tsType") && !name.starts_with("x-"));
            keywords.values_mut().for_each(keep_standard_keywords);
        }
        Value::Array(items) => items.iter_mut().for_each(keep_standard_keywords),
        _ => {}
    }
}

/// Gives the reply as JSON text, and the news ids of the needs that it woke for.
pub async fn call(
    mode: Mode,
    arguments: Value,
    mut setup: CallSetup,
    time_limit: TimeLimit,
) -> Result<(String, Vec<String>)> {
    let (mut arguments, sees_all) = (tidy(arguments, false), matches!(setup.access, Access::Everything));
    let after = arguments.as_object_mut().filter(|_| sees_all).and_then(|arguments| arguments.shift_remove("after"));
    let after = after.map(|typed| Time::typed(typed.as_str().unwrap_or_default())).transpose();
    let after = after.map_err(|reason| Error::bad_argument("after", reason))?;
    let arguments: Arguments = parse(arguments)?;
    setup.longest = time_limit.longest_call(arguments.codex_timeout);
    let options = Options { after, ..options(&arguments, &Config::default())? };
    let (targets, call) = (arguments.targets(&options)?, options.call(setup, mode)?);
    let reply = match targets {
        Targets::OwnChildren if sees_all && mode == Mode::Check => list(&call, after).await?,
        targets => wait::run(&call, targets).await?,
    };
    let mut draft = Draft::new(&reply)?;
    advice::add(&mut draft, &reply, None);
    let offset = arguments.result_offset.unwrap_or(0);
    let text = Fit { room: Room::in_any_harness(MCP_TEXT), notation: Notation::Plain, offset }.word(&draft)?.text;
    Ok((text, reply.wakes().collect()))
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
