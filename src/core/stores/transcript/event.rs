//! One transcript event, which is the same JSON in a file's line and in a table's row.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};
use serde_json::value::RawValue;

use crate::disk::json;
use crate::facts::{Body, Message, Outcome, Prompt, Reported, Stop};
use crate::key::{RunId, SessionKey};
use crate::time::Time;

/// Text that is not an answer is kept only to show progress, and to recognise a prompt.
const KEPT_BYTES: usize = 8192;
/// From 2026.8 a prompt's idempotency key is its run's id and this.
pub const PROMPT_OF_RUN: &str = ":user";

#[derive(Deserialize)]
struct Event<'a> {
    timestamp: Option<Time>,
    #[serde(borrow)]
    message: Option<Written<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
    role: Cow<'a, str>,
    #[serde(default, borrow)]
    content: Content<'a>,
    timestamp: Option<Time>,
    stop_reason: Option<String>,
    error_message: Option<String>,
    api: Option<String>,
    model: Option<String>,
    tool_name: Option<String>,
    is_error: Option<bool>,
    provenance: Option<Provenance>,
    idempotency_key: Option<String>,
    #[serde(rename = "__openclaw")]
    host: Option<HostNotes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provenance {
    source_tool: Option<String>,
    source_session_key: Option<SessionKey>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HostNotes {
    run_id: Option<RunId>,
}

#[derive(Default)]
struct Content<'a>(Vec<Block<'a>>);

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Block<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    text: Cow<'a, str>,
    text_signature: Option<String>,
}

/// `None` for an event that is no part of the conversation.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Option<Message>> {
    let text = json::text(bytes);
    let Event { timestamp, message: Some(mut written) } = json::object(&text)? else { return Ok(None) };
    let prompted_run =
        written.idempotency_key.as_ref().and_then(|key| key.strip_suffix(PROMPT_OF_RUN)).map(RunId::from);
    let (at, run_id) =
        (timestamp.or(written.timestamp), written.host.take().and_then(|host| host.run_id).or(prompted_run));
    let body = match &*written.role {
        "user" => prompt(written),
        // The host also notes in the transcript what it delivered to a channel, and its own remarks.
        "assistant" if matches!(written.model.as_deref(), Some("delivery-mirror" | "gateway-injected")) => {
            return Ok(None);
        }
        "assistant" => reply(written),
        "toolResult" => tool_result(&written),
        _ => return Ok(None),
    };
    Ok(Some(Message { at, run_id, body }))
}

fn prompt(written: Written) -> Body {
    let text = written.content.text();
    let (tool, sender) = written.provenance.map_or((None, None), |from| (from.source_tool, from.source_session_key));
    let kind = match (tool.as_deref(), sender) {
        (Some("sessions_send"), _) if text.ends_with("\nAgent-to-agent announce step.") => Prompt::Automatic,
        (Some("sessions_send"), Some(sender)) => Prompt::Sent(sender),
        (Some(tool), _) if tool.starts_with("subagent_") || tool.ends_with("_recovery") => Prompt::Resume,
        // 2026.5 gives its own restart of a run no provenance.
        _ if start_of(&text).contains("[System] Your previous turn was interrupted by a gateway") => Prompt::Resume,
        _ => Prompt::Fresh,
    };
    let kept = if matches!(kind, Prompt::Sent(_)) { &text } else { start_of(&text) };
    Body::Prompt(kind, kept.into())
}

fn reply(written: Written) -> Body {
    let calls_tool = written.content.0.iter().any(|block| block.kind == "toolCall");
    let stop = match written.stop_reason.as_deref() {
        Some("error") => Stop::Error(written.error_message),
        Some("aborted") => Stop::Aborted(written.error_message),
        Some("length") => Stop::Length,
        reason if calls_tool || reason == Some("toolUse") => Stop::ToolUse,
        _ if written.api.as_deref() == Some("cli") => Stop::Copied,
        _ => Stop::Done,
    };
    let text = written.content.text();
    let text = without_thinking(&text);
    let kept = if matches!(stop, Stop::Done | Stop::Copied | Stop::Length) { text } else { start_of(text) };
    Body::Reply(stop, kept.into())
}

fn tool_result(written: &Written) -> Body {
    match written.tool_name.as_deref().unwrap_or_default() {
        "sessions_yield" if written.is_error != Some(true) => Body::Yield,
        "sessions_send" if let Some(recipient) = accepted_for(&written.content.text()) => Body::Receipt(recipient),
        // Over MCP the server's name comes first.
        name if name.ends_with("sessions_wait") || name.ends_with("sessions_check") => {
            Body::ToolResult(reported(&written.content.text()))
        }
        _ => Body::ToolResult(Vec::new()),
    }
}

fn accepted_for(receipt: &str) -> Option<SessionKey> {
    let receipt: serde_json::Value = serde_json::from_str(receipt).ok()?;
    receipt["sessionKey"].as_str().filter(|_| receipt["status"] == "accepted").map(SessionKey::from)
}

/// The ends in one of our own replies. A listing has no `result`, and so has told nobody an answer.
fn reported(reply: &str) -> Vec<Reported> {
    #[derive(Deserialize)]
    struct Reply<'a> {
        session_key: Option<SessionKey>,
        run_id: Option<RunId>,
        outcome: Option<Outcome>,
        #[serde(default, borrow, deserialize_with = "present")]
        result: Option<&'a RawValue>,
        #[serde(default)]
        sessions: Vec<Reply<'a>>,
    }
    fn present<'a, D: Deserializer<'a>>(field: D) -> Result<Option<&'a RawValue>, D::Error> {
        Deserialize::deserialize(field).map(Some)
    }
    let Ok(mut reply) = json::object::<Reply>(reply) else { return Vec::new() };
    let all = std::mem::take(&mut reply.sessions).into_iter().chain([reply]).filter(|one| one.result.is_some());
    all.filter_map(|one| Some(Reported { key: one.session_key?, run_id: one.run_id, outcome: one.outcome? })).collect()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(KEPT_BYTES)]
}

/// Some providers' models think aloud in their text, and OpenClaw has them tag the part to be shown.
fn without_thinking(text: &str) -> &str {
    let after_thinking =
        [("<think>", "</think>"), ("<thinking>", "</thinking>")].into_iter().find_map(|(open, close)| {
            let inside = text.trim_start().strip_prefix(open)?;
            Some(inside.split_once(close).map_or("", |(_, rest)| rest.trim_start()))
        });
    let text = after_thinking.unwrap_or(text);
    text.trim().strip_prefix("<final>").and_then(|inside| inside.strip_suffix("</final>")).map_or(text, str::trim)
}

impl Content<'_> {
    /// Leaves out what the model marked as commentary, if it said anything else.
    fn text(&self) -> Cow<'_, str> {
        let texts = || self.0.iter().filter(|block| block.kind == "text" && !block.text.is_empty());
        let is_commentary =
            |block: &Block| block.text_signature.as_ref().is_some_and(|tag| tag.contains(r#""phase":"commentary""#));
        let only_commentary = texts().all(is_commentary);
        match &texts()
            .filter(|block| only_commentary || !is_commentary(block))
            .map(|block| &*block.text)
            .collect::<Vec<_>>()[..]
        {
            [one] => Cow::Borrowed(one),
            several => Cow::Owned(several.join("\n")),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Content<'de>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("text, or a list of blocks")
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok(Content::default())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Content(vec![Block { kind: "text".into(), text: text.to_owned().into(), text_signature: None }]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks)).map(Content)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
