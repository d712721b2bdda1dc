//! What the results of tools say of other sessions.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::disk::json;
use crate::facts::{Outcome, Receipt, Reported};
use crate::key::{RunId, SessionKey};
use crate::stores::loose::present;

/// Some releases leave a failed call unmarked, and only its text says so.
pub fn is_refusal(text: &str) -> bool {
    let start: String = text.chars().filter(|letter| !letter.is_whitespace()).take(17).collect();
    start == r#"{"status":"error""#
}

pub fn of(tool: &str, text: &str) -> Option<Receipt> {
    let accepted = || serde_json::from_str::<Value>(text).ok().filter(|receipt| receipt["status"] == "accepted");
    match tool {
        "sessions_spawn" => {
            let receipt = accepted()?;
            Some(Receipt::Spawn(receipt["childSessionKey"].as_str()?.into(), receipt["runId"].as_str()?.into()))
        }
        "sessions_send" => Some(Receipt::Send(accepted()?["sessionKey"].as_str()?.into())),
        // Tool Search wraps the result of the tool that it ran.
        "tool_call" if text[..text.floor_char_boundary(200)].contains("sessions_") => {
            let wrapper: Value = serde_json::from_str(text).ok()?;
            let inner = wrapper["tool"]["name"].as_str().filter(|name| *name != "tool_call")?;
            of(inner, wrapper["result"]["content"][0]["text"].as_str()?)
        }
        // Over MCP the server's name comes first.
        _ if tool.ends_with("sessions_wait") || tool.ends_with("sessions_check") => {
            reported(text).map(Receipt::Reports)
        }
        _ => None,
    }
}

/// The ends whose answers one of our own replies gave. A listing has no `result`, and a glimpse is marked `unread`.
fn reported(reply: &str) -> Option<Vec<Reported>> {
    #[derive(Deserialize)]
    struct WrittenReport<'a> {
        session_key: Option<SessionKey>,
        run_id: Option<RunId>,
        outcome: Option<Outcome>,
        #[serde(default, borrow, deserialize_with = "present")]
        result: Option<&'a RawValue>,
        #[serde(default)]
        unread: bool,
        #[serde(default)]
        sessions: Vec<WrittenReport<'a>>,
    }
    let mut reply = json::object::<WrittenReport>(reply).ok()?;
    let all = std::mem::take(&mut reply.sessions)
        .into_iter()
        .chain([reply])
        .filter(|one| one.result.is_some() && !one.unread);
    Some(
        all.filter_map(|one| Some(Reported { key: one.session_key?, run_id: one.run_id, outcome: one.outcome? }))
            .collect(),
    )
}
