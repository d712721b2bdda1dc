//! `<session id>.jsonl`, one event a line: up to 2026.7.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use super::{Reach, Tail, event, trace};
use crate::disk::{Disk, file};
use crate::facts::Transcript;
use crate::time::Time;
use crate::{Error, Result, limits};

/// How much of the end of the counted part is kept to recognise it.
const LANDMARK_BYTES: u64 = 256;
/// 2026.7 rewrites a file by emptying it first. A busy machine can leave it so for this long.
const REWRITTEN_WITHIN: Duration = Duration::from_secs(4);
/// The same for a file that was never seen whole, since 2026.5 leaves a new one empty until the first reply.
const NEW_FILE_REWRITTEN_WITHIN: Duration = Duration::from_millis(200);

/// What is cached of a file between readings.
struct FileSummary {
    last_answer: FileTail,
    has_had_reply: bool,
    counted: Counted,
}

#[derive(Clone)]
struct FileTail {
    transcript: Transcript,
    /// The file ended in a line break.
    is_whole: bool,
}

/// How far the messages have been counted, so that an append costs only its own length.
#[derive(Clone, Default)]
struct Counted {
    messages: usize,
    bytes: u64,
    /// 2026.7 rewrites these files, which shows as other bytes at the same place.
    last_bytes: Vec<u8>,
}

pub fn read(disk: &mut Disk, path: &Path, reach: Reach) -> Result<Option<Transcript>> {
    let summary = disk.derived(path, |file, previous: Option<&FileSummary>| {
        let mut last_answer = tail(&file, path, Reach::LastAnswer)?;
        let (counted, unfinished) =
            count(&file, previous.map(|summary| &summary.counted)).map_err(|error| Error::unreadable(path, error))?;
        last_answer.transcript.message_count = counted.messages + unfinished;
        let has_had_reply = previous.is_some_and(|summary| summary.has_had_reply)
            || last_answer.transcript.messages.iter().any(|message| message.reply().is_some());
        Ok(FileSummary { last_answer, has_had_reply, counted })
    })?;
    let Some(summary) = summary else { return Ok(None) };
    let file_tail = match reach {
        Reach::LastAnswer => Some(summary.last_answer.clone()),
        _ => file::open(path)?.map(|file| tail(&file, path, reach)).transpose()?,
    };
    let Some(FileTail { mut transcript, is_whole }) = file_tail else { return Ok(None) };
    let is_locked = is_locked(disk, path)?;
    let window = if summary.has_had_reply { REWRITTEN_WITHIN } else { NEW_FILE_REWRITTEN_WITHIN };
    if is_locked && !is_whole && disk.stat(path)?.is_some_and(|now| now.modified_at().is_within(window, Time::now())) {
        return Err(disk.spoil_reading(Error::unreadable(path, "OpenClaw is rewriting it")));
    }
    trace::restore_prompts(disk, path, &mut transcript.messages);
    Ok(Some(Transcript { message_count: summary.last_answer.transcript.message_count, is_locked, ..transcript }))
}

pub fn is_locked(disk: &mut Disk, path: &Path) -> Result<bool> {
    Ok(disk.stat(&file::side_file(path, ".lock"))?.is_some())
}

fn tail(file: &File, path: &Path, reach: Reach) -> Result<FileTail> {
    let mut tail = Tail::new(reach);
    let mut start = file.metadata().map_err(|error| Error::unreadable(path, error))?.len();
    // The bytes from `start` up to the oldest line that was taken.
    let mut rest = Vec::new();
    let (mut is_last, mut is_whole) = (true, None);
    let mut take = |line: &[u8]| match line.len() {
        length if length > limits::EVENT_BYTES => Err(Error::event_too_large(path)),
        // A last line without its line break may still be on its way, and other debris hides no answer.
        _ if (std::mem::take(&mut is_last) || !looks_like_message(line)) && event::parse(line).is_err() => {
            Ok(ControlFlow::Continue(()))
        }
        _ => Ok(tail.take(Some(line))),
    };
    'reading: while start > 0 && rest.len() <= limits::EVENT_BYTES {
        let length = rest.len().clamp(8 << 10, 16 << 20) as u64;
        let earlier = read_before(file, start, length).map_err(|error| Error::unreadable(path, error))?;
        // A file that has shrunk meanwhile gives too few bytes.
        is_whole = is_whole
            .or(Some(earlier.ends_with(b"\n")))
            .filter(|_| earlier.len() as u64 == length.min(start))
            .or(Some(false));
        start -= length.min(start);
        let breaks: Vec<_> = memchr::memrchr_iter(b'\n', &earlier).collect();
        rest.splice(..0, earlier);
        for line_break in breaks {
            if take(&rest[line_break + 1..])?.is_break() {
                rest.clear();
                break 'reading;
            }
            rest.truncate(line_break);
        }
    }
    let _ = take(&rest)?;
    Ok(FileTail { transcript: tail.finish(0), is_whole: is_whole == Some(true) })
}

/// Judges by the start alone, as an event's `type` is among its first fields.
fn looks_like_message(line: &[u8]) -> bool {
    let head = &line[..line.len().min(256)];
    [&br#""type":"message""#[..], br#""type": "message""#]
        .iter()
        .any(|field| memchr::memmem::find(head, field).is_some())
}

fn read_before(mut file: &File, end: u64, length: u64) -> io::Result<Vec<u8>> {
    let length = length.min(end);
    let mut bytes = Vec::with_capacity(usize::try_from(length).unwrap_or(0));
    file.seek(SeekFrom::Start(end - length))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The count of whole lines, and 1 if a last line without a line break is a whole message too.
fn count(mut file: &File, previous: Option<&Counted>) -> io::Result<(Counted, usize)> {
    let mut counted = match previous {
        Some(previous) if read_before(file, previous.bytes, LANDMARK_BYTES)? == previous.last_bytes => previous.clone(),
        _ => Counted::default(),
    };
    file.seek(SeekFrom::Start(counted.bytes))?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut line = Vec::new();
    loop {
        line.clear();
        (&mut reader).take(limits::EVENT_BYTES as u64).read_until(b'\n', &mut line)?;
        let is_message = looks_like_message(&line);
        if !line.ends_with(b"\n") && line.len() < limits::EVENT_BYTES {
            counted.last_bytes = read_before(file, counted.bytes, LANDMARK_BYTES)?;
            return Ok((counted, (is_message && event::parse(&line).is_ok()).into()));
        }
        counted.messages += usize::from(is_message);
        counted.bytes += line.len() as u64;
    }
}
