//! `<session id>.trajectory.jsonl`: the trace of each turn, which the host keeps beside a transcript up to 2026.7.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;

use super::event::{ANNOUNCE_STEP, abort_note};
use crate::disk::{Disk, json};
use crate::facts::{Body, Message, Prompt, Stop};
use crate::key::RunId;
use crate::time::Time;

/// The host lets no trace grow larger.
const TRACE_BYTES: u64 = 50 << 20;

/// Setting a transcript aside renames it, and leaves its trace as it is.
pub fn path_beside(transcript: &Path) -> Option<PathBuf> {
    let (id, _) = transcript.file_name()?.to_str()?.split_once(".jsonl")?;
    Some(transcript.with_file_name(format!("{id}.trajectory.jsonl")))
}

/// After `sessions_send` the host asks for an announcement, and 2026.7 leaves that prompt out of the transcript.
/// Its reply would pass for the answer of whichever turn came before, so the prompt is put back.
pub fn restore_prompts(disk: &mut Disk, transcript: &Path, messages: &mut Vec<Message>) {
    for index in (0..messages.len()).rev() {
        let (earlier, message) = (messages[..index].last(), &messages[index]);
        if message.stop().is_none_or(|stop| *stop == Stop::Copied) || earlier.is_some_and(|last| !last.can_end_turn()) {
            continue;
        }
        let lies_between = |at: &Time| earlier.is_none_or(|last| last.is_before(*at)) && Some(*at) <= message.at;
        if let Some(at) = read(disk, transcript).announce_steps.iter().copied().rfind(lies_between) {
            let body = Body::Prompt(Prompt::Exchange, "".into());
            messages.insert(index, Message { at: Some(at), run_id: None, body });
        }
    }
}

/// The host's note of each abort, oldest first. The transcript lacks it if the turn had no reply yet, or was taken over.
pub fn abort_notes(disk: &mut Disk, transcript: &Path) -> Vec<Message> {
    read(disk, transcript).abort_notes.clone()
}

#[derive(Default)]
struct Trace {
    /// When each was asked for.
    announce_steps: Vec<Time>,
    abort_notes: Vec<Message>,
}

/// Traces can be turned off, so one that cannot be read shows nothing.
fn read(disk: &mut Disk, transcript: &Path) -> Rc<Trace> {
    let trace = path_beside(transcript).map(|path| disk.derived(&path, |file, _| Ok(parse(file))));
    trace.and_then(|trace| trace.ok()?).unwrap_or_default()
}

fn parse(file: File) -> Trace {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Event {
        ts: Time,
        run_id: Option<RunId>,
        data: Details,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Details {
        prompt: Option<String>,
        prompt_error: Option<String>,
    }
    let kinds = [&br#""type":"prompt.submitted""#[..], br#""type":"session.ended""#];
    let lines = BufReader::new(file.take(TRACE_BYTES)).split(b'\n').map_while(Result::ok);
    let lines = lines.filter(|line| kinds.iter().any(|kind| memchr::memmem::find(line, kind).is_some()));
    let mut trace = Trace::default();
    for Event { ts, run_id, data } in lines.filter_map(|line| json::object(&json::text(&line)).ok()) {
        trace.announce_steps.extend(data.prompt.filter(|prompt| prompt.ends_with(ANNOUNCE_STEP)).map(|_| ts));
        let note = data.prompt_error.as_deref().and_then(abort_note);
        trace.abort_notes.extend(note.map(|body| Message { at: Some(ts), run_id, body }));
    }
    trace
}
