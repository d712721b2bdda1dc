//! acpx session records: one JSON file each, named for the session. They hold no outcome.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Search;
use super::loose::Loose;
use super::tokens::Tokens;
use crate::disk::{Disk, json};
use crate::facts::{AcpxRecord, AgentTurn, Answer, Listing};
use crate::home::Layout;
use crate::key::{RunId, SessionKey};
use crate::time::Time;
use crate::{Error, Result};

/// acpx cuts a text block to this many UTF-16 units, the last three of them dots.
const BLOCK_UNITS: usize = 8000;
const ONE_SHOT: &str = ":oneshot:";

/// The likeliest comes last: one spawn leaves two or three records, and the real one is the one that was prompted.
pub fn read(disk: &mut Disk, layout: &Layout, key: &SessionKey) -> Result<Vec<Arc<AcpxRecord>>> {
    let mut records = Vec::new();
    for (path, _) in files(disk, layout, &Search::Key(key.clone()))? {
        let parse =
            |bytes: Vec<u8>| parse(&json::text(&bytes), &path).map_err(|reason| Error::unreadable(&path, reason));
        records.extend(disk.parsed(&path, |bytes| parse(bytes).map(Arc::new))?.as_deref().cloned());
    }
    // Of equals, the one in the first folder is the likeliest.
    records.reverse();
    records.sort_by_key(|record| (record.prompted_at, record.message_count > 0, !record.closed, record.used_at));
    Ok(records)
}

/// A record's name tells nothing but its key.
pub fn search(disk: &mut Disk, layout: &Layout, search: &Search) -> Result<Vec<Listing>> {
    let listing = |(_, key)| Listing { is_open: true, ..Listing::new(key, Time(0)) };
    Ok(files(disk, layout, search)?.into_iter().map(listing).collect())
}

fn files(disk: &mut Disk, layout: &Layout, search: &Search) -> Result<Vec<(PathBuf, SessionKey)>> {
    let prefix = match search {
        Search::Key(key) => key.to_lowercase(),
        Search::Prefix(prefix) => prefix.clone(),
        Search::All | Search::Recent(_) => String::new(),
        _ => return Ok(Vec::new()),
    };
    let fits = |key: &SessionKey| !matches!(search, Search::Key(_)) || key.to_lowercase() == prefix;
    let mut files = Vec::new();
    for folder in layout.record_folders(disk)? {
        for name in disk.names(&folder, &prefix)? {
            files.extend(key_of(&name).filter(fits).map(|key| (folder.join(&*name), key)));
        }
    }
    Ok(files)
}

pub fn key_of(file_name: &str) -> Option<SessionKey> {
    let id = percent_decode_str(file_name.strip_suffix(".json")?).decode_utf8_lossy();
    let key = id.split(ONE_SHOT).next()?;
    key.contains(':').then(|| key.into())
}

#[derive(Deserialize)]
struct WrittenRecord<'a> {
    closed: Option<bool>,
    closed_at: Option<String>,
    cwd: Option<String>,
    pid: Option<i64>,
    #[serde(default)]
    acp_session_id: Loose<String>,
    #[serde(default)]
    last_request_id: Loose<RunId>,
    #[serde(default)]
    cumulative_token_usage: Loose<Tokens>,
    last_prompt_at: Option<Time>,
    last_used_at: Option<Time>,
    #[serde(borrow)]
    messages: Option<Vec<&'a RawValue>>,
}

enum AgentBlock {
    Text(String),
    ToolUse(Option<Arc<str>>),
}

fn parse(text: &str, path: &Path) -> serde_json::Result<AcpxRecord> {
    let written: WrittenRecord = json::object(text)?;
    if written.closed.is_none() && written.messages.is_none() {
        return Err(serde::de::Error::custom("it has neither \"closed\" nor \"messages\", so it is no session record"));
    }
    let messages = written.messages.unwrap_or_default();
    let mut turns = Vec::new();
    for (role, content) in messages.iter().filter_map(|message| role_and_content(message)) {
        if role == "user" || turns.is_empty() {
            turns.push(Vec::new());
        }
        if let Some(turn) = turns.last_mut().filter(|_| role == "agent" || role == "assistant") {
            turn.extend(blocks(content));
        }
    }
    let is_one_shot = percent_decode_str(&path.to_string_lossy()).decode_utf8_lossy().contains(ONE_SHOT);
    Ok(AcpxRecord {
        path: path.into(),
        closed: written.closed == Some(true),
        closed_at: written.closed_at,
        is_placeholder: is_one_shot && messages.is_empty() && written.last_prompt_at.is_none(),
        run_id: written.last_request_id.0,
        agent_session_id: written.acp_session_id.0,
        prompted_at: written.last_prompt_at,
        used_at: written.last_used_at,
        cwd: written.cwd,
        pid: written.pid,
        message_count: messages.len(),
        usage: written.cumulative_token_usage.0.as_ref().and_then(Tokens::usage),
        turns: turns.iter().map(|blocks| turn(blocks)).collect(),
    })
}

fn turn(blocks: &[AgentBlock]) -> AgentTurn {
    fn text(block: &AgentBlock) -> Option<&str> {
        if let AgentBlock::Text(text) = block { Some(text) } else { None }
    }
    let end = blocks.iter().rposition(|block| text(block).is_some()).map_or(0, |last| last + 1);
    let start = blocks[..end].iter().rposition(|block| text(block).is_none()).map_or(0, |call| call + 1);
    let answer: Vec<_> = blocks[start..end].iter().filter_map(text).collect();
    let is_cut = |block: &&str| block.ends_with("...") && block.encode_utf16().count() == BLOCK_UNITS;
    AgentTurn {
        narration_chars: blocks[..start]
            .iter()
            .filter_map(text)
            .flat_map(str::chars)
            .filter(|letter| !letter.is_whitespace())
            .count(),
        answer: (!answer.is_empty()).then(|| Answer::new(answer.join("\n").into(), answer.iter().any(is_cut))),
        last_text: answer.last().copied().map(Arc::from),
        activity: if let Some(AgentBlock::ToolUse(name)) = blocks.last() { name.clone() } else { None },
        tool_calls: blocks.iter().filter(|block| text(block).is_none()).count(),
    }
}

type RawFields<'a> = HashMap<String, &'a RawValue>;

/// A message's role, in lower case, and its content: from `{"Agent": {"content": …}}` or `{"role": …, "content": …}`.
fn role_and_content(message: &RawValue) -> Option<(String, &RawValue)> {
    let fields: RawFields = json::as_form(message)?;
    if let Some(role) = fields.get("role").and_then(|role| json::as_form::<String>(role)) {
        return Some((role.to_lowercase(), fields.get("content")?));
    }
    let tagged = fields.into_iter().map(|(tag, body)| (tag.to_lowercase(), body));
    let (role, body) = tagged.into_iter().find(|(tag, _)| matches!(&**tag, "user" | "agent" | "assistant"))?;
    Some((role, json::as_form::<RawFields>(body).and_then(|body| body.get("content").copied()).unwrap_or(body)))
}

/// From a string, a block, or a list of either. Thinking is left out.
fn blocks(content: &RawValue) -> Vec<AgentBlock> {
    let block = |block: &RawValue| {
        json::as_form(block).map(AgentBlock::Text).or_else(|| {
            let fields: RawFields = json::as_form(block)?;
            if let Some(call) = fields.get("ToolUse") {
                return Some(AgentBlock::ToolUse(
                    json::as_form::<RawFields>(call).and_then(|call| json::as_form(call.get("name")?)),
                ));
            }
            let is_text = fields.get("type").is_none_or(|kind| kind.get() == r#""text""#);
            json::as_form(fields.get("Text").or(fields.get("text").filter(|_| is_text))?).map(AgentBlock::Text)
        })
    };
    json::as_form(content).unwrap_or_else(|| vec![content]).into_iter().filter_map(block).collect()
}
