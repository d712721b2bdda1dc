//! One transcript event, which is the same JSON in a file's line and in a table's row.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{receipt, visible};
use crate::disk::json;
use crate::facts::{Body, Message, ModelReply, Outcome, Prompt, Speech, Stop, ToolCall, ToolResult, Usage};
use crate::key::{RunId, SessionKey};
use crate::stores::loose::Loose;
use crate::time::Time;

/// Only this much of a prompt is kept, which is enough to recognise it.
const PROMPT_BYTES: usize = 8192;
/// From 2026.7 a prompt's idempotency key is its run's id and this.
pub const PROMPT_KEY_SUFFIX: &str = ":user";
/// How the prompt ends with which the host asks for an announcement after `sessions_send`.
pub const ANNOUNCE_STEP: &str = "\nAgent-to-agent announce step.";
/// Up to 2026.7 only these words mark a prompt that nobody sent.
const BACKGROUND_PROMPTS: [&str; 3] =
    ["[OpenClaw heartbeat poll]", "[OpenClaw exec completion]", "Read HEARTBEAT.md if it exists"];

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct WrittenEvent<'a> {
    #[serde(rename = "type")]
    kind: Loose<String>,
    custom_type: Loose<String>,
    timestamp: Option<Time>,
    #[serde(borrow)]
    details: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    message: Option<WrittenMessage<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct WrittenMessage<'a> {
    role: Cow<'a, str>,
    #[serde(borrow)]
    content: Content<'a>,
    timestamp: Option<Time>,
    stop_reason: Option<String>,
    error_message: Loose<Value>,
    api: Loose<String>,
    model: Loose<Arc<str>>,
    usage: Loose<Value>,
    tool_name: Loose<String>,
    is_error: Loose<bool>,
    provenance: Loose<Provenance>,
    idempotency_key: Loose<String>,
    openclaw_abort: Option<de::IgnoredAny>,
    #[serde(rename = "__openclaw")]
    host: Loose<HostNotes>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Provenance {
    kind: Option<String>,
    source_tool: Option<String>,
    source_session_key: Option<SessionKey>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct HostNotes {
    run_id: Option<RunId>,
    steer_target_run_id: Option<RunId>,
    error: Option<String>,
}

#[derive(Default)]
struct Content<'a>(Vec<ContentBlock<'a>>);

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct ContentBlock<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    text: Cow<'a, str>,
    text_signature: Loose<String>,
    name: Loose<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// `None` for an event that is no part of the conversation.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Option<Message>> {
    let text = json::text(bytes);
    let mut event: WrittenEvent = json::object(&text)?;
    let Some(mut written) = event.message.take() else { return Ok(note(&event)) };
    let (key, host) = (written.idempotency_key.0.take().unwrap_or_default(), written.host.0.take().unwrap_or_default());
    let at = event.timestamp.or(written.timestamp);
    let in_key = key.strip_suffix(PROMPT_KEY_SUFFIX).or_else(|| key.strip_prefix("cli-assistant:")).map(RunId::from);
    let run_id = host.run_id.or(in_key);
    let body = match (&*written.role, written.model.0.as_deref()) {
        ("user", _) if host.steer_target_run_id.is_some() => Body::Prompt(Prompt::Steer, "".into()),
        ("user", _) => prompt(written),
        ("assistant", Some("delivery-mirror")) if key.contains(":message-tool:") => {
            Body::Delivered(written.content.text().into())
        }
        ("assistant", Some("gateway-injected")) if written.openclaw_abort.is_some() => {
            Body::AbortNote(Outcome::Cancelled)
        }
        // The host also notes in the transcript what else it delivered to a channel, and its own remarks.
        ("assistant", Some("delivery-mirror" | "gateway-injected")) => return Ok(None),
        ("assistant", _) => Body::Reply(reply(written, &key, run_id.is_some())),
        ("toolResult", _) => tool_result(&written),
        ("", _) => return Err(de::Error::missing_field("role")),
        _ => return Ok(None),
    };
    Ok(Some(Message { at, run_id, body }))
}

/// The events that are no messages, and yet end a run.
fn note(event: &WrittenEvent) -> Option<Message> {
    let (run_id, body) = match (event.kind.0.as_deref()?, event.custom_type.0.as_deref()) {
        ("reset", _) => (None, Body::Reset),
        ("custom_message", Some("run-failed-before-reply")) => {
            let HostNotes { run_id, error, .. } = json::as_form(event.details?)?;
            (run_id, Body::Reply(ModelReply::new(Stop::Failure(error), "")))
        }
        ("custom", Some("openclaw:prompt-error")) => {
            let HostNotes { error, .. } = json::as_form(event.data?)?;
            (None, abort_note(&error?)?)
        }
        _ => return None,
    };
    Some(Message { at: event.timestamp, run_id, body })
}

/// `None` if a prompt's error is of another kind.
pub fn abort_note(error: &str) -> Option<Body> {
    let outcome = Outcome::of_abort(Some(error));
    (outcome == Outcome::TimedOut || error.starts_with("This operation was aborted"))
        .then_some(Body::AbortNote(outcome))
}

fn prompt(written: WrittenMessage) -> Body {
    let text = written.content.text();
    let start = &text[..text.floor_char_boundary(PROMPT_BYTES)];
    let from = written.provenance.0.unwrap_or_default();
    let kind = match (from.source_tool.as_deref(), from.source_session_key) {
        (Some("sessions_send"), _) if text.ends_with(ANNOUNCE_STEP) => Prompt::Exchange,
        (Some("sessions_send"), Some(sender)) => return Body::Prompt(Prompt::Sent(sender), text.into()),
        (Some(tool), _)
            if tool == "restart" || tool.ends_with("_recovery") || tool == "subagent_interrupted_resume" =>
        {
            Prompt::Restart
        }
        (Some(tool), _) if tool.starts_with("subagent_") => Prompt::Announce,
        (Some("cron"), _) if !start.starts_with("[OpenClaw ") => Prompt::Fresh,
        _ if from.kind.as_deref() == Some("internal_system") => Prompt::Background,
        // 2026.5 gives its own restart of a run no provenance.
        _ if start.contains("[System] Your previous turn was interrupted by a gateway") => Prompt::Restart,
        // Nor does it give one to an announce that it hands to a turn under way.
        _ if start.starts_with("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>")
            && text.contains("\n[Internal task completion event]\n") =>
        {
            Prompt::Announce
        }
        _ if BACKGROUND_PROMPTS.iter().any(|words| start.starts_with(words)) => Prompt::Background,
        _ => Prompt::Fresh,
    };
    Body::Prompt(kind, start.into())
}

fn reply(written: WrittenMessage, key: &str, names_run: bool) -> ModelReply {
    let calls: Vec<_> = written.content.0.iter().filter(|block| block.kind == "toolCall").map(tool_call).collect();
    let error = written.error_message.error_text();
    let stop = match written.stop_reason.as_deref() {
        Some("error") if key.ends_with(":terminal-error") => Stop::Failure(error),
        Some("error") => Stop::Error(error),
        Some("aborted") => Stop::Aborted(error),
        Some("length") => Stop::Length,
        reason if !calls.is_empty() || reason == Some("toolUse") => Stop::ToolUse,
        // The host stores what Codex says on its way as if it were a final message.
        _ if key.starts_with("codex-app-server:") && key.contains(":commentary:") => Stop::ToolUse,
        _ if written.api.0.as_deref() == Some("cli") && !names_run => Stop::Copied,
        _ => Stop::Done,
    };
    let spent = written.usage.0.unwrap_or_default();
    let usage = Usage::new(spent["input"].as_f64(), spent["output"].as_f64(), spent["cost"]["total"].as_f64());
    let model = written.model.0.filter(|model| &**model != "acp-runtime");
    ModelReply { stop, text: visible::text(&written.content.text()).into(), calls, model, usage }
}

fn tool_call(block: &ContentBlock) -> ToolCall {
    #[derive(Deserialize)]
    struct Deferred<'a> {
        id: String,
        #[serde(borrow)]
        args: Option<&'a RawValue>,
    }
    let name = block.name.0.as_deref().unwrap_or_default();
    // Tool Search, the default from 2026.9, keeps most tools behind this one.
    let deferred = block.arguments.filter(|_| name == "tool_call").and_then(json::as_form::<Deferred>);
    let (name, arguments) = deferred
        .as_ref()
        .map_or((name, block.arguments), |call| (call.id.rsplit(':').next().unwrap_or(name), call.args));
    let digest = foldhash::fast::FixedState::default().hash_one((name, arguments.map(RawValue::get)));
    ToolCall { name: name.into(), digest, speech: arguments.and_then(|arguments| speech(name, arguments)) }
}

fn speech(tool: &str, arguments: &RawValue) -> Option<Speech> {
    let arguments: Value = matches!(tool, "sessions_yield" | "message").then(|| json::as_form(arguments))??;
    let first_of =
        |names: &[&str]| names.iter().find_map(|name| arguments[name].as_str().filter(|text| !text.is_empty()));
    if tool == "sessions_yield" {
        let question = first_of(&["acknowledgment", "message"]).unwrap_or_default();
        return (arguments["waitFor"] == "message").then(|| Speech::Question(question.into()));
    }
    let is_to_own_conversation = first_of(&["target", "to", "channelId"]).is_none() && arguments["targets"].is_null();
    let text = first_of(&["message"]).filter(|_| arguments["action"] == "send" && is_to_own_conversation)?;
    Some(Speech::Message(visible::text(text).into()))
}

fn tool_result(written: &WrittenMessage) -> Body {
    let (tool, is_error) = (written.tool_name.0.as_deref().unwrap_or_default(), written.is_error.0 == Some(true));
    let text = || written.content.text();
    if tool == "sessions_yield" && !is_error && !receipt::is_refusal(&text()) {
        return Body::Yield;
    }
    Body::ToolResult(ToolResult {
        is_error: is_error || receipt::is_refusal(&text()),
        receipt: receipt::of(tool, &text()),
    })
}

impl Content<'_> {
    /// Leaves out what the model marked as commentary, if it said anything else.
    fn text(&self) -> Cow<'_, str> {
        let texts = || self.0.iter().filter(|block| block.kind == "text" && !block.text.is_empty());
        let is_commentary = |block: &ContentBlock| {
            block.text_signature.0.as_ref().is_some_and(|tag| tag.contains(r#""phase":"commentary""#))
        };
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
                Ok(Content(vec![ContentBlock {
                    kind: "text".into(),
                    text: text.to_owned().into(),
                    ..ContentBlock::default()
                }]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks)).map(Content)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
