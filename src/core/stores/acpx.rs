//! acpx session records: one JSON file each, named for the session. They hold no outcome.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Search;
use crate::disk::{Disk, json};
use crate::facts::{Answer, Listing, Record};
use crate::home::Layout;
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Error, Result};

/// acpx cuts a text block to this many UTF-16 units, the last three of them dots.
const BLOCK_UNITS: usize = 8000;
const ONE_SHOT: &str = ":oneshot:";

/// One spawn leaves two or three records. The one that was prompted last is the real one.
pub fn read(disk: &mut Disk, layout: &Layout, key: &SessionKey) -> Result<Option<(PathBuf, Arc<Record>)>> {
    let mut records = Vec::new();
    for (folder, name, _) in files(disk, layout, &Search::Key(key.clone()))? {
        let path = folder.join(&*name);
        let is_one_shot = percent_decode_str(&name).decode_utf8_lossy().contains(ONE_SHOT);
        let parse =
            |bytes: Vec<u8>| parse(&json::text(&bytes), is_one_shot).map_err(|reason| Error::unreadable(&path, reason));
        if let Some(record) = disk.parsed(&path, |bytes| parse(bytes).map(Arc::new))? {
            records.push((path, Arc::clone(&record)));
        }
    }
    // Of equals the last wins, and the first folder is the likeliest.
    Ok(records
        .into_iter()
        .rev()
        .max_by_key(|(_, record)| (record.prompted_at, record.message_count > 0, !record.closed, record.used_at)))
}

pub fn search(disk: &mut Disk, layout: &Layout, search: &Search) -> Result<Vec<Listing>> {
    let listing =
        |(_, _, key)| Listing { key, parent: None, label: None, runs: Vec::new(), began_at: Time(0), ended_at: None };
    Ok(files(disk, layout, search)?.into_iter().map(listing).collect())
}

fn files(disk: &mut Disk, layout: &Layout, search: &Search) -> Result<Vec<(PathBuf, Arc<str>, SessionKey)>> {
    let (text, is_whole_key) = match search {
        Search::Key(key) => (key.to_lowercase(), true),
        Search::Text(text) => (text.clone(), false),
        Search::All => (String::new(), false),
        Search::Run(_) | Search::ChildrenOf(_) => return Ok(Vec::new()),
    };
    let mut files = Vec::new();
    for folder in layout.record_folders(disk)? {
        for name in if is_whole_key { disk.names(&folder, &text)? } else { disk.names_containing(&folder, &text)? } {
            let key = key_of(&name).filter(|key| !is_whole_key || key.to_lowercase() == text);
            files.extend(key.map(|key| (folder.clone(), name, key)));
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
struct Written<'a> {
    closed: Option<bool>,
    closed_at: Option<String>,
    cwd: Option<String>,
    pid: Option<i64>,
    last_prompt_at: Option<Time>,
    last_used_at: Option<Time>,
    #[serde(borrow)]
    messages: Option<Vec<&'a RawValue>>,
}

fn parse(text: &str, is_one_shot: bool) -> serde_json::Result<Record> {
    let written: Written = json::object(text)?;
    if written.closed.is_none() && written.messages.is_none() {
        return Err(serde::de::Error::custom("it has neither \"closed\" nor \"messages\", so it is no session record"));
    }
    let messages = written.messages.unwrap_or_default();
    let this_turn = messages.iter().rev().filter_map(|message| speech(message)).take_while(|(role, _)| role != "user");
    let blocks = this_turn
        .filter(|(role, _)| role == "agent" || role == "assistant")
        .map(|(_, content)| texts(content))
        .find(|blocks| !blocks.is_empty());
    let is_cut = |block: &String| block.ends_with("...") && block.encode_utf16().count() == BLOCK_UNITS;
    Ok(Record {
        closed: written.closed == Some(true),
        closed_at: written.closed_at,
        is_placeholder: is_one_shot && messages.is_empty() && written.last_prompt_at.is_none(),
        prompted_at: written.last_prompt_at,
        used_at: written.last_used_at,
        cwd: written.cwd,
        pid: written.pid,
        message_count: messages.len(),
        answer: blocks.map(|blocks| Answer::new(blocks.join("\n").into(), blocks.iter().any(is_cut))),
    })
}

type Fields<'a> = HashMap<String, &'a RawValue>;

/// A message's role, in lower case, and its content: from `{"Agent": {"content": …}}` or `{"role": …, "content": …}`.
fn speech(message: &RawValue) -> Option<(String, &RawValue)> {
    let fields: Fields = json::as_form(message)?;
    if let Some(role) = fields.get("role").and_then(|role| json::as_form::<String>(role)) {
        return Some((role.to_lowercase(), fields.get("content")?));
    }
    let tagged = fields.into_iter().map(|(tag, body)| (tag.to_lowercase(), body));
    let (role, body) = tagged.into_iter().find(|(tag, _)| matches!(&**tag, "user" | "agent" | "assistant"))?;
    Some((role, json::as_form::<Fields>(body).and_then(|body| body.get("content").copied()).unwrap_or(body)))
}

/// The text in a string, a block, or a list of either. Thinking and tool blocks have none.
fn texts(content: &RawValue) -> Vec<String> {
    let text = |block: &RawValue| {
        json::as_form(block).or_else(|| {
            let fields: Fields = json::as_form(block)?;
            let is_text = fields.get("type").is_none_or(|kind| kind.get() == r#""text""#);
            json::as_form(fields.get("Text").or(fields.get("text").filter(|_| is_text))?)
        })
    };
    json::as_form(content).unwrap_or_else(|| vec![content]).into_iter().filter_map(text).collect()
}
