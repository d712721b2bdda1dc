//! `<session id>.trajectory.jsonl`: the trace of each turn, which the host keeps beside a transcript up to 2026.7.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::event::ANNOUNCE_STEP;
use crate::disk::{Disk, json};
use crate::facts::{Body, Message, Prompt, Stop};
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
        if let Some(at) = announce_steps(disk, transcript).into_iter().rfind(lies_between) {
            let body = Body::Prompt(Prompt::Exchange, "".into());
            messages.insert(index, Message { at: Some(at), run_id: None, body });
        }
    }
}

/// When each was asked for. Traces can be turned off, so one that cannot be read shows none.
fn announce_steps(disk: &mut Disk, transcript: &Path) -> Vec<Time> {
    #[derive(Deserialize)]
    struct Event {
        ts: Time,
        data: Submitted,
    }
    #[derive(Deserialize)]
    struct Submitted {
        prompt: String,
    }
    let steps = path_beside(transcript).map(|path| {
        disk.derived(&path, |file, _| {
            let lines = BufReader::new(file.take(TRACE_BYTES)).split(b'\n').map_while(Result::ok);
            let prompts = lines.filter(|line| memchr::memmem::find(line, br#""type":"prompt.submitted""#).is_some());
            let events = prompts.filter_map(|line| json::object::<Event>(&json::text(&line)).ok());
            Ok(events.filter(|event| event.data.prompt.ends_with(ANNOUNCE_STEP)).map(|event| event.ts).collect())
        })
    });
    steps.and_then(|steps| steps.ok()?).map_or_default(|steps| Vec::clone(&steps))
}
