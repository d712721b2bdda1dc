//! The transcripts that `cleanup: "delete"` leaves behind.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use super::{Reach, Tail, event, jsonl};
use crate::disk::Disk;
use crate::disk::sqlite::{Cell, Database};
use crate::facts::{Answer, Body, Message, Task, Transcript};
use crate::key::SessionKey;
use crate::time::Time;
use crate::{Error, Result, limits};

/// How much of an archive's end is kept while it is unpacked from its start.
const KEPT_MESSAGES: usize = 1000;
/// The host deletes a session once it has announced the end, and tries that for half an hour.
const DELETED_WITHIN: Duration = Duration::from_hours(1);
/// An ACP transcript is written a few seconds after its run has ended.
const WRITTEN_WITHIN: Duration = Duration::from_secs(15);

/// `session_transcript_archives`: 2026.8 and later.
pub fn in_table(disk: &mut Disk, database: &Database, key: &SessionKey, reach: Reach) -> Result<Option<Transcript>> {
    if !database.has_table("session_transcript_archives") {
        return Ok(None);
    }
    let sql = "SELECT encoding, archive_blob FROM session_transcript_archives WHERE session_key = ?1 ORDER BY created_at DESC LIMIT 1";
    let found = disk.query(database, sql, &[Cell::from(&**key)])?;
    let Some(row) = found.rows.first() else { return Ok(None) };
    let blob = row[1].bytes().unwrap_or_default();
    let lines: Box<dyn Read> = match row[0].bytes() {
        Some(b"zstd") => {
            Box::new(zstd::Decoder::with_buffer(blob).map_err(|error| Error::unreadable(&database.path, error))?)
        }
        _ => Box::new(blob),
    };
    read_forwards(&database.path, lines, reach).map(Some)
}

fn read_forwards(path: &Path, lines: impl Read, reach: Reach) -> Result<Transcript> {
    let mut lines = BufReader::new(lines.take(limits::JSON_STORE_BYTES));
    let (mut tail, mut last, mut count, mut line) = (Tail::new(reach), VecDeque::new(), 0, Vec::new());
    loop {
        line.clear();
        match (&mut lines).take(limits::EVENT_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(length) if length > limits::EVENT_BYTES => return Err(Error::event_too_large(path)),
            Ok(0) if lines.get_ref().limit() > 0 => break,
            Ok(0) => {
                return Err(Error::StoreLimit { path: path.into(), limit: "an archive is over the limit of 512 MiB" });
            }
            Ok(_) => {}
            // Its end is what matters, and that is lost.
            Err(_) => return Ok(Transcript { tail: vec![Message::GAP], message_count: count }),
        }
        if let Ok(Some(message)) = event::parse(&line) {
            count += 1;
            last.push_back(message);
            last.drain(..last.len().saturating_sub(KEPT_MESSAGES));
        }
    }
    let _ = last.into_iter().rev().try_for_each(|message| tail.push(message));
    Ok(tail.finish(count))
}

/// `<session id>.jsonl.deleted.<time>`: up to 2026.7. Nothing maps the key to the id any more, so the file
/// is recognised by its task's times and prompt, and then by the start of its answer.
pub fn in_folder(disk: &mut Disk, folder: &Path, tasks: &[Task], reach: Reach) -> Result<Option<Transcript>> {
    let Some(task) = tasks.iter().min_by_key(|task| (task.kind, task.created_at)) else { return Ok(None) };
    let Some(ended_at) = tasks.iter().filter_map(|task| task.end.as_ref()?.at).max() else { return Ok(None) };
    let mut matching = Vec::new();
    for name in disk.names(folder, "")? {
        if deleted_at(&name).is_some_and(|at| at >= task.created_at && at < ended_at + DELETED_WITHIN) {
            let path = folder.join(&*name);
            let opening = disk.derived(&path, |file, _| Ok(first_message(file)))?;
            if opening.is_some_and(|opening| Option::as_ref(&opening).is_some_and(|first| opens(first, task, ended_at)))
            {
                matching.extend(jsonl::read(disk, &path, reach)?);
            }
        }
    }
    if matching.len() > 1 {
        matching.retain(|transcript| agrees_with_copy(transcript, task));
    }
    Ok(matching.pop().filter(|_| matching.is_empty()))
}

/// The name's time is RFC 3339 with dashes for colons.
fn deleted_at(name: &str) -> Option<Time> {
    let (day, clock) = name.split_once(".jsonl.deleted.")?.1.split_once('T')?;
    Time::parse(&format!("{day}T{}", clock.replace('-', ":")))
}

fn first_message(file: impl Read) -> Option<Message> {
    let lines = BufReader::new(file.take(limits::EVENT_BYTES as u64)).split(b'\n');
    lines.map_while(Result::ok).find_map(|line| event::parse(&line).ok()?)
}

fn opens(first: &Message, task: &Task, ended_at: Time) -> bool {
    let in_run = first.at.is_some_and(|at| at >= task.created_at && at < ended_at + WRITTEN_WITHIN);
    in_run && matches!(&first.body, Body::Prompt(_, text) if text.contains(task.prompt.trim()))
}

fn agrees_with_copy(transcript: &Transcript, task: &Task) -> bool {
    let Some(copy) = task.copy.as_ref().and_then(Answer::text) else { return false };
    let copied = copy.split("...(truncated)...").next().unwrap_or_default().trim();
    transcript.tail.iter().rev().find_map(Message::final_text).is_some_and(|answer| answer.trim().starts_with(copied))
}
